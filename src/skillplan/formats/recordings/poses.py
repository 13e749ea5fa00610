"""Finds poses among a recording's signals."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from skillplan.errors import SkillplanError, listing
from skillplan.formats.recordings import naming
from skillplan.formats.recordings.recording import Recording, Signal, on_one_clock, typical_peak
from skillplan.formats.units import Quantity
from skillplan.geometry.arrays import Floats

Group = dict[str, str]  # the name of the signal that holds each field of a pose

_PLAUSIBLE = {"length": 10.0, "angle": 2 * math.pi + 0.1}  # the most that an arm reaches, in metres and radians
_AXES = ("x", "y", "z")
_EULER = ("roll", "pitch", "yaw")
_ROTVEC = ("rotvec_x", "rotvec_y", "rotvec_z")
_UNSTATED = ("rx", "ry", "rz")
_QUATERNIONS = (("qx", "qy", "qz", "qw"), ("rx", "ry", "rz", "rw"), ("qx", "qy", "qz", "w"))


@dataclass(frozen=True)
class Track:
    """A frame's motion, in metres and xyzw quaternions, with the recording's faults left in."""

    times: Floats  # (N,)
    positions: Floats  # (N, 3), or (N, 2) in a plane
    orientations: Floats | None  # (N, 4)
    frame: str = ""  # the tf frame that it is in, if known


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
    for prefix in placed.keys() & clashes.keys():
        first, second = clashes[prefix]
        raise SkillplanError(f"{first} and {second} name the same value; rename one with the `columns` option.")
    # As in `tool_x, tool_y, tool_z, qx, qy, qz, qw`.
    if len(placed) == 1 and "" in groups and "" not in placed:
        return {prefix: groups[""] | group for prefix, group in placed.items()}
    return placed


def read_track(recording: Recording, group: Group, scales: Mapping[str, float]) -> Track:
    axes = [axis for axis in _AXES if axis in group]
    turn = _orientation_fields(group)
    signals = {axis: _in_si(recording, group[axis], "length", scales) for axis in axes}
    for field in turn:
        signal = recording.signals[group[field]].usable()
        signals[field] = signal if len(turn) == 4 else _in_si(recording, group[field], "angle", scales)
    if len({len(signals[field].times) for field in turn}) > 1:
        raise SkillplanError(f"{listing(group[field] for field in turn)} were not sampled together.")
    times, values = on_one_clock(signals, turning=frozenset(_EULER))
    orientations = _quaternions(turn, values[:, len(axes) :]) if turn else None
    return Track(times, values[:, : len(axes)], orientations, signals["x"].frame)


def used_signals(group: Group) -> list[str]:
    return [group[field] for field in (*_AXES, *_orientation_fields(group)) if field in group]


def _in_si(recording: Recording, name: str, quantity: Quantity, scales: Mapping[str, float]) -> Signal:
    return recording.signals[name].in_si(name, quantity, scales.get(quantity), plausible=_PLAUSIBLE[quantity])


def _orientation_fields(group: Group) -> tuple[str, ...]:
    for fields in (*_QUATERNIONS, _ROTVEC, _EULER):
        if all(field in group for field in fields):
            return fields
    if all(field in group for field in _UNSTATED):
        raise SkillplanError(
            f"{listing(group[field] for field in _UNSTATED)} could be a rotation vector or Euler angles; "
            f"rename them to {listing(_ROTVEC)} or to {listing(_EULER)} with the `columns` option."
        )
    for fields in (_QUATERNIONS[0], _ROTVEC, _EULER):
        missing = [field for field in fields if field not in group]
        if len(missing) <= len(fields) - 2:
            raise SkillplanError(f"The orientation needs {listing(fields)}, and {listing(missing)} is missing.")
    return ()


def _quaternions(fields: tuple[str, ...], values: Floats) -> Floats:
    if len(fields) == 4:
        with np.errstate(over="ignore"):
            length = typical_peak(np.linalg.norm(values[:: 1 + len(values) // 5000], axis=1))
        if abs(length - 1) > 0.1:
            raise SkillplanError(f"The quaternions have length {length:.3g}, not 1; are the columns named correctly?")
        return values

    from scipy.spatial.transform import Rotation

    known = (np.abs(values) < 1e6).all(axis=1)
    quaternions = np.full((len(values), 4), np.nan)
    if known.any():
        turns = Rotation.from_rotvec(values[known]) if fields == _ROTVEC else Rotation.from_euler("xyz", values[known])
        quaternions[known] = turns.as_quat()
    return quaternions
