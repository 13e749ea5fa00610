"""Limits files, as MoveIt and ros2_control read them, which override the URDF's limits."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from skillplan.errors import SkillplanError, listing
from skillplan.formats.documents import checked_mapping, likely_meant, reading
from skillplan.formats.yaml_files import read_yaml
from skillplan.geometry.arrays import checked_array, checked_size
from skillplan.robot.description import Description, Joint
from skillplan.storage import PathLike

_SCALINGS = ("default_velocity_scaling_factor", "default_acceleration_scaling_factor")
_SECTIONS = ("joint_limits", "cartesian_limits", *_SCALINGS)
_QUANTITIES = ("position", "velocity", "acceleration", "deceleration", "jerk", "effort")
_JOINT_KEYS = {
    *(key for quantity in _QUANTITIES for key in (f"has_{quantity}_limits", f"max_{quantity}")),
    *("min_position", "angle_wraparound"),
    *("has_soft_limits", "soft_lower_limit", "soft_upper_limit", "k_position", "k_velocity"),
}
_CARTESIAN_KEYS = ("max_trans_vel", "max_trans_acc", "max_trans_dec", "max_rot_vel", "max_rot_acc", "max_rot_dec")
_SUBSTITUTION = re.compile(r"\$\((?:arg|var) [^)]*\)")  # filled in by a launch file


def with_limits(description: Description, path: PathLike) -> Description:
    with reading(path):
        sections: dict[str, Any] = {}
        for key, value in _sections(read_yaml(path)):
            if sections.setdefault(key, value) != value:
                raise SkillplanError(f"It has several different {key}; keep the one for this robot.")
        if not sections:
            raise SkillplanError("It has no joint_limits section with an entry for each joint.")
        entries = _by_joint(sections["joint_limits"], description.joints) if "joint_limits" in sections else {}
        cartesian = checked_mapping(sections.get("cartesian_limits", {}), "cartesian_limits", _CARTESIAN_KEYS)
        velocity_scaling, acceleration_scaling = (_scaling(sections.get(key, 1.0), key) for key in _SCALINGS)
        return replace(
            description,
            joints=tuple(_overridden(j, entries[j.name]) if j.name in entries else j for j in description.joints),
            velocity_scaling=velocity_scaling,
            acceleration_scaling=acceleration_scaling,
            max_tool_speed=checked_size(cartesian["max_trans_vel"], "max_trans_vel")
            if "max_trans_vel" in cartesian
            else math.inf,
        )


def _sections(document: Any) -> Iterator[tuple[str, Any]]:
    """Sections at any depth, since a ROS 2 parameter file nests them under a node's name and ros__parameters."""
    for key, value in document.items() if isinstance(document, Mapping) else ():
        if key in _SECTIONS:
            yield key, value
        elif meant := likely_meant(str(key), _SECTIONS):
            raise SkillplanError(f"It has the unknown key {key!r}; did you mean {meant!r}?")
        elif key in _JOINT_KEYS or key in _CARTESIAN_KEYS:
            raise SkillplanError(f"It has {key} outside a joint_limits or cartesian_limits section.")
        else:
            yield from _sections(value)


def _scaling(value: Any, key: str) -> float:
    if (factor := checked_size(value, key)) > 1:
        raise SkillplanError(f"{key} must be at most 1, not {factor:g}.")
    return factor


def _by_joint(section: Any, joints: Sequence[Joint]) -> dict[str, Any]:
    """The entries under the robot's names for its joints."""
    if not isinstance(section, Mapping):
        raise SkillplanError("It has no joint_limits section with an entry for each joint.")
    names, movable = {joint.name for joint in joints}, [joint.name for joint in joints if joint.kind != "fixed"]
    entries = {}
    for key, entry in section.items():
        name = _substituted(str(key), movable)
        if name in entries:
            raise SkillplanError(f"It has two entries for the joint {name!r}.")
        entries[name] = entry
    unlisted = [name for name in movable if name not in entries]
    # One file often serves an arm with and without its gripper, but a misspelt joint would lose its limits.
    for name in entries.keys() - names:
        if unlisted == movable or likely_meant(name, unlisted):
            raise SkillplanError(f"The robot has no joint {name!r}; it has {listing(movable)}.")
    return entries


def _substituted(key: str, joints: Sequence[str]) -> str:
    """The joint that a key such as `$(arg prefix)joint_1` stands for."""
    literals = _SUBSTITUTION.split(key)
    if len(literals) != 2 or "".join(literals) in joints:
        return "".join(literals)
    matches = [name for name in joints if name.startswith(literals[0]) and name.endswith(literals[1])]
    if len(matches) > 1:
        raise SkillplanError(f"{key!r} could be any of {listing(matches)}; write the joint's name out.")
    return matches[0] if matches else key


def _overridden(joint: Joint, entry: Any) -> Joint:
    entry = checked_mapping(entry, f"Joint {joint.name!r}", _JOINT_KEYS)
    for quantity in ("velocity", "jerk", "effort"):
        if _switched_on(entry, quantity, f"max_{quantity}"):
            stated: dict[str, Any] = {f"max_{quantity}": _maximum(joint, entry, quantity)}
            joint = replace(joint, **stated)
    # One bound serves for speeding up and for slowing down, so the tighter holds.
    bounds = [_maximum(joint, entry, q) for q in ("acceleration", "deceleration") if _switched_on(entry, q, f"max_{q}")]
    if bounds:
        joint = replace(joint, max_acceleration=min(bounds))
    for quantity, *keys in (
        ("position", "min_position", "max_position"),
        ("soft", "soft_lower_limit", "soft_upper_limit"),
    ):
        if joint.kind != "fixed" and _switched_on(entry, quantity, *keys):
            span = [entry.get(keys[0], joint.lower), entry.get(keys[1], joint.upper)]
            lower, upper = checked_array(span, f"The position range of joint {joint.name!r}", (2,)).tolist()
            if lower > upper:
                raise SkillplanError(f"Joint {joint.name!r} has {keys[0]} above {keys[1]}.")
            joint = replace(joint, soft_lower=max(lower, joint.soft_lower), soft_upper=min(upper, joint.soft_upper))
            if joint.kind == "continuous":
                joint = replace(joint, kind="revolute", lower=lower, upper=upper)
            elif (
                quantity == "position"
            ):  # a narrower range moves no hard stop, and a wider one says that they lie beyond
                joint = replace(joint, lower=min(lower, joint.lower), upper=max(upper, joint.upper))
    return joint


def _switched_on(entry: Mapping[str, Any], quantity: str, *keys: str) -> bool:
    """A limit with no switch counts. One switched off leaves the URDF's in force, never no limit at all."""
    switch = entry.get(f"has_{quantity}_limits", any(key in entry for key in keys))
    if switch not in (True, False):
        raise SkillplanError(f"has_{quantity}_limits must be true or false, not {switch!r}.")
    return bool(switch)


def _maximum(joint: Joint, entry: Mapping[str, Any], quantity: str) -> float:
    value: Any = entry.get(f"max_{quantity}")
    if quantity == "deceleration" and isinstance(value, int | float):
        value = abs(value)  # written negative, by convention
    return checked_size(value, f"max_{quantity} of joint {joint.name!r}")
