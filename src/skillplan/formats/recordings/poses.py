"""Finds poses among a recording's signals."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from skillplan.errors import SkillplanError, listing
from skillplan.formats.recordings import conventions, naming
from skillplan.formats.recordings.options import Options
from skillplan.formats.recordings.orientations import Orientation, find_orientation
from skillplan.formats.recordings.recording import Recording, Signal, on_one_clock
from skillplan.formats.units import Quantity
from skillplan.geometry.arrays import Floats
from skillplan.geometry.pose import NO_TURN
from skillplan.skill.cleaning import continuous_signs

Group = dict[str, str]  # the name of the signal that holds each field of a pose

_PLAUSIBLE = {"length": 10.0, "angle": 2 * math.pi + 0.1}  # the most that an arm reaches, in metres and radians
_AXES = ("x", "y", "z")
_ANGLES = re.compile(rf"(?:.* )?(?:{naming.ROTATION_WORDS})")


@dataclass(frozen=True)
class Track:
    """A frame's motion, in metres and xyzw quaternions, with the recording's faults left in."""

    times: Floats  # (N,)
    positions: Floats  # (N, 3), or (N, 2) in a plane
    orientations: Floats | None  # (N, 4)
    frame: str = ""  # the tf frame that it is in, if known
    sources: tuple[str, ...] = ()  # the signals that it was read from

    def rows(self) -> Floats:
        """(N, 7): x y z qx qy qz qw. What was not recorded is zero."""
        positions = np.pad(self.positions, ((0, 0), (0, 3 - self.positions.shape[1])))
        return np.hstack(
            [positions, np.tile(NO_TURN, (len(positions), 1)) if self.orientations is None else self.orientations]
        )


def pose_groups(recording: Recording) -> dict[str, Group]:
    """Every topic or column prefix that has at least an x and a y."""
    groups: dict[str, Group] = {}
    spellings: dict[tuple[str, ...], str] = {}
    clashes: dict[str, list[str]] = {}
    for name in recording.signals:
        if (found := naming.pose_field(name)) and not naming.is_derived_topic(found[0]):
            prefix = spellings.setdefault(naming.words(found[0]), found[0])
            if (other := groups.setdefault(prefix, {}).setdefault(found[1], name)) != name:
                clashes[prefix] = [other, name]
    placed = {key: group for key, group in groups.items() if "x" in group and "y" in group}
    placed = {key: group for key, group in placed.items() if not _ANGLES.fullmatch(" ".join(naming.words(key)))}
    for prefix in placed.keys() & clashes.keys():
        first, second = clashes[prefix]
        raise SkillplanError(f"{first} and {second} name the same value; rename one with the `columns` option.")
    # As in `tool_x, tool_y, tool_z, qx, qy, qz, qw`.
    if len(placed) == 1 and "" in groups and "" not in placed:
        return {prefix: groups[""] | group for prefix, group in placed.items()}
    return placed


def read_track(
    recording: Recording, groups: Mapping[str, Group], prefix: str, options: Options, *, tool: bool
) -> Track:
    """The motion in one of the `groups`. The `tool` may also own orientation columns that lack its prefix."""
    group, scales = groups[prefix], options.scales
    names = [group[axis] for axis in _AXES if axis in group]
    signals = {name: _in_si(recording, name, "length", scales) for name in names}
    turn = find_orientation(group, _beside(recording, groups, prefix, tool), options.orientation)
    if turn is None:
        times, values = on_one_clock(signals)
        return Track(times, values, None, signals[names[0]].frame, tuple(signals))
    signals |= {name: _orientation_signal(recording, name, turn, scales) for name in turn.names}
    if len({len(signals[name].times) for name in turn.names}) > 1:
        raise SkillplanError(f"{listing(turn.names)} were not sampled together.")
    if np.array_equal(signals[names[0]].times, signals[turn.names[0]].times, equal_nan=True):
        times, values = on_one_clock(signals)
        orientations = conventions.quaternions(turn.convention, values[:, len(names) :])
    else:  # only quaternions of one sign can be interpolated part by part
        own_times, values = on_one_clock({name: signals[name] for name in turn.names})
        quaternions = conventions.quaternions(turn.convention, values)
        known = np.isfinite(quaternions).all(axis=1)
        parts = {
            f"{turn.names[0]} {at}": Signal(own_times[known], part)
            for at, part in enumerate(continuous_signs(quaternions[known]).T)
        }
        times, values = on_one_clock({name: signals[name] for name in names} | parts)
        orientations = values[:, len(names) :]
    return Track(times, values[:, : len(names)], orientations, signals[names[0]].frame, tuple(signals))


def _beside(recording: Recording, groups: Mapping[str, Group], prefix: str, tool: bool) -> dict[str, Signal]:
    """The signals that could be the orientation of a group."""
    positions = {group[axis] for group in groups.values() for axis in _AXES if axis in group}
    prefixes = sorted(map(naming.words, groups), key=len, reverse=True)
    beside = {}
    for name, signal in recording.signals.items():
        words = naming.words(name)
        owner = next((own for own in prefixes if own and words[: len(own)] == own), ())
        stray = "/" not in name and not (owner or naming.is_object(name) or naming.is_commanded(name))
        if name not in positions and ((owner and owner == naming.words(prefix)) or (tool and stray)):
            beside[name] = signal
    return beside


def _orientation_signal(recording: Recording, name: str, turn: Orientation, scales: Mapping[str, float]) -> Signal:
    signal = recording.signals[name].usable()
    if len(turn.names) > 3:
        return signal
    if turn.needs_unit and not signal.unit and "angle" not in scales:
        raise SkillplanError(
            f"The orientation {listing(turn.names)} has no unit; state deg or rad with the `units` option."
        )
    return _in_si(recording, name, "angle", scales)


def _in_si(recording: Recording, name: str, quantity: Quantity, scales: Mapping[str, float]) -> Signal:
    return recording.signals[name].in_si(name, quantity, scales.get(quantity), plausible=_PLAUSIBLE[quantity])
