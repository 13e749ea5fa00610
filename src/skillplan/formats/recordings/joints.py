"""Finds a robot's joints among a recording's signals, by name."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from skillplan.errors import SkillplanError
from skillplan.formats.recordings import naming
from skillplan.formats.recordings.options import PERCENT, Options
from skillplan.formats.recordings.poses import Track
from skillplan.formats.recordings.recording import Recording, Signal, on_one_clock, typical_peak
from skillplan.formats.units import Quantity, split_unit
from skillplan.geometry.arrays import Floats
from skillplan.robot.description import Joint

if TYPE_CHECKING:
    from skillplan.robot.robot import Robot

Sources = dict[str, str]  # the name of the signal that holds each joint

# How far past a limit a joint may be before it is noted, and before it is refused. A URDF's limits are seldom exact.
_EXCESS_RADIANS = (math.radians(2), math.radians(30))
_EXCESS_METRES = (0.005, 0.1)


def joint_groups(recording: Recording, robot: Robot) -> dict[str, Sources]:
    """The robot's joints that each topic or column prefix holds."""
    groups: dict[str, Sources] = {}
    for name in recording.signals:
        for joint in robot.joint_names:
            topic = _topic_of(name, joint)
            if topic is not None and not naming.is_derived_topic(topic):
                held = groups.setdefault(topic, {})
                if joint not in held or name in (joint, f"{topic}/{joint}/position"):
                    held[joint] = name
    return groups or _joint_arrays(recording, robot)


def _joint_arrays(recording: Recording, robot: Robot) -> dict[str, Sources]:
    """Arrays with an unnamed column for each joint.

    Programs list joints along the chain or alphabetically, so these count only for a robot on which the two agree.
    """
    arrays: dict[str, list[str]] = {}
    for name in recording.signals:
        if (array := naming.unnumbered(name)) != name and naming.is_joint_array(array):
            arrays.setdefault(array, []).append(name)
    joints = list(robot.joint_names)
    if sorted(joints) != joints:
        return {}
    return {array: dict(zip(joints, names)) for array, names in arrays.items() if len(names) == len(joints)}


def choose_joints(groups: dict[str, Sources], robot: Robot, topic: str | None) -> Sources:
    """The signals to use, which may lack some joints."""
    if topic is not None:
        found = naming.find(topic, groups)
        return {} if found is None else groups[found]
    complete = [name for name, sources in groups.items() if len(sources) == len(robot.joint_names)]
    if complete:
        measured = [name for name in complete if not naming.is_commanded(name)] or complete
        return groups["" if "" in complete else naming.only(measured, "sets of joints", "topic")]
    # A torso or a rail often has a topic of its own.
    holders = {joint: [name for name in groups if joint in groups[name]] for joint in robot.joint_names}
    return {
        joint: groups[naming.only(names, f"topics with {joint}", "topic")][joint]
        for joint, names in holders.items()
        if names
    }


def joint_values(
    recording: Recording, sources: Sources, robot: Robot, options: Options
) -> tuple[Floats, Floats, list[str]]:
    """Times (N,), the robot's joints (N, J) in radians and metres, and notes. Joints with no limits are unwrapped."""
    joints = {joint.name: joint for joint in robot.description.joints}
    signals = {name: _in_si(recording, sources[name], joints[name], options) for name in robot.joint_names}
    turning = frozenset(name for name in signals if joints[name].kind != "prismatic")
    times, values = on_one_clock(signals, turning=turning)
    known = np.isfinite(values).all(axis=1)
    notes = []
    for at, name in enumerate(signals):
        if joints[name].kind == "continuous":
            values[known, at] = np.unwrap(values[known, at])
        elif known.any():
            values[known, at], note = _checked_against_limits(joints[name], values[known, at])
            notes += [note] if note else []
    return times, values, notes


def tool_track(times: Floats, values: Floats, robot: Robot) -> Track:
    """The tool's poses in the world frame, for joints (N, J)."""
    known = np.isfinite(values).all(axis=1)
    positions, orientations = np.full((len(times), 3), np.nan), np.full((len(times), 4), np.nan)
    if known.any():
        positions[known], orientations[known] = robot.tool_poses(values[known])
    return Track(times, positions, orientations)


def _checked_against_limits(joint: Joint, values: Floats) -> tuple[Floats, str]:
    """The values, and a note if they pass a limit. A driver may report an angle one turn from the joint's range."""

    def excess(values: Floats) -> Floats:
        return np.maximum(np.maximum(joint.lower - values, values - joint.upper), 0.0)

    slides = joint.kind == "prismatic"
    noted, refused = _EXCESS_METRES if slides else _EXCESS_RADIANS
    if not slides and excess(values).any():
        turned = values - 2 * math.pi * np.sign(values - np.clip(values, joint.lower, joint.upper))
        values = np.where((excess(values) > refused) & (excess(turned) < noted), turned, values)
    worst = typical_peak(excess(values))
    if worst <= noted:
        return values, ""
    amount = f"{1000 * worst:.4g} mm" if slides else f"{math.degrees(worst):.4g}°"
    if worst > refused:
        raise SkillplanError(
            f"{joint.name} goes {amount} past its limits, {joint.lower:.4g} to {joint.upper:.4g}; check the `units` "
            "option and the joints' order and signs, and that this is the robot that was recorded."
        )
    return values, f"kept {joint.name} as recorded, {amount} past its limits"


def _topic_of(name: str, joint: str) -> str | None:
    """The topic or prefix under which signal `name` is the position of `joint`; None if it is something else."""
    wanted = naming.words(joint)
    for candidate in (name, f"{name}/position"):  # the second is for a joint whose own name ends in "angle"
        topic, plain = naming.scalar_name(candidate)
        # A joint's name may hold a slash or a dot too.
        for _ in range(joint.count("/") + joint.count(".")):
            topic, parent = naming.scalar_name(topic)
            plain = f"{parent}/{plain}"
        if "".join(naming.words(plain)) in ("".join(wanted), "".join(naming.words(split_unit(joint)[0]))):
            return topic
    return "" if naming.words(name) == wanted else None


def _in_si(recording: Recording, name: str, joint: Joint, options: Options) -> Signal:
    signal = recording.signals[name]
    quantity: Quantity = "length" if joint.kind == "prismatic" else "angle"
    if options.percent and not signal.unit:
        if not math.isfinite(joint.upper - joint.lower):
            raise SkillplanError(f"{joint.name} has no limits, so {PERCENT} of its range means nothing.")
        return replace(signal, values=joint.lower + (signal.usable().values + 100) / 200 * (joint.upper - joint.lower))
    if recording.needs_angle_unit and quantity == "angle" and not signal.unit and quantity not in options.scales:
        raise SkillplanError(
            f"{recording.format} does not record its units; state rad, deg or {PERCENT} "
            "(-100 to 100 across each joint's range) with the `units` option."
        )
    return signal.in_si(name, quantity, options.scales.get(quantity), plausible=_plausible(joint))


def _plausible(joint: Joint) -> float:
    """The largest value that can be taken for radians or metres."""
    reach = max(abs(joint.lower), abs(joint.upper))
    if joint.kind == "prismatic":
        return min(2 * reach + 0.1, 50.0)
    return max(reach, 2 * math.pi) + 0.5 if math.isfinite(reach) else 8 * math.pi  # it may have wound up a few turns
