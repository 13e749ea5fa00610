"""Finds the signals that hold a pose's orientation, however they are spelt, so that none is dropped in passing."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from skillplan.errors import SkillplanError, listing
from skillplan.formats.recordings import conventions, naming
from skillplan.formats.recordings.recording import Signal
from skillplan.formats.units import unit_named
from skillplan.geometry.arrays import Floats

_RPY = ("roll", "pitch", "yaw")
_ROTVEC = ("rotvec_x", "rotvec_y", "rotvec_z")
_QUATERNION = ("qx", "qy", "qz", "qw")
# The fields of `naming.pose_field` that state their convention.
_PLAIN_FIELDS = {
    _QUATERNION: "xyzw",
    ("rx", "ry", "rz", "rw"): "xyzw",
    ("qx", "qy", "qz", "w"): "xyzw",
    _ROTVEC: "rotvec",
    _RPY: "xyz",
}
# Makers share these letters and mean different angles by them. Only Fanuc's W, P, R is one maker's alone.
_TRIPLES = {"w p r": "xyz"} | dict.fromkeys(
    (
        "a b c",
        "o a t",
        "u v w",
        "a e r",
        "r p y",
        "alpha beta gamma",
        "phi theta psi",
        "heading attitude bank",
        "roll pitch yaw",
    ),
    "",
)
_MATRICES = [[f"{row}{column}" for row in digits for column in digits] for digits in ("012", "123")]
_STEM_AND_PART = re.compile(r"(.*?) ?(\d+|(?<=\b\w)[xyzw]|(?<=theta)[xyz]|\b(?!\w[xyzw]$|theta[xyz]$)[a-z]+)")
_ROTATION_STEM = re.compile(rf"(?!.*(?:joint|axis$)).*\b(?:{naming.ROTATION_WORDS}|[rweo])\b.*")
_QUATERNION_STEM = re.compile(r".*\bq")
_SAMPLES = 50


class Orientation(NamedTuple):
    names: tuple[str, ...]  # of its signals, in the convention's order
    convention: str  # "" where the names leave it open
    axes: str = ""  # the axis of each signal, where the names say that much
    needs_unit: bool = False  # its maker writes degrees, so radians must not be assumed


def find_orientation(fields: Mapping[str, str], others: Mapping[str, Signal], told: str | None) -> Orientation | None:
    """The orientation among a pose's `fields` or the `others` beside them. `told` is the user's convention."""
    for wanted, convention in _PLAIN_FIELDS.items():
        if all(field in fields for field in wanted):
            return Orientation(tuple(fields[field] for field in wanted), convention)
    if told == conventions.NONE:
        return None
    found = next(_candidates(fields, others), None)
    if found is None or (found.convention and told is None):
        return found
    count = len(found.names)
    if told is None or conventions.width(told) != count:
        if found.convention:  # the user's word is about another pose
            return found
        raise SkillplanError(
            f"{listing(found.names)} may be an orientation, but the names do not say of which kind; give the "
            f"`orientation` option {conventions.CHOICES[count]}; or none, to do without."
        )
    names = found.names
    if found.axes and sorted(told.lower()) == sorted(found.axes):
        names = tuple(names[found.axes.index(axis)] for axis in told.lower())
    return Orientation(names, told, needs_unit=found.needs_unit)


def _candidates(fields: Mapping[str, str], others: Mapping[str, Signal]) -> Iterator[Orientation]:
    """Best first: by their names, then by their units, then by their values."""
    if all(f"r{axis}" in fields for axis in "xyz"):
        yield Orientation(tuple(fields[f"r{axis}"] for axis in "xyz"), "", axes="xyz")
    for wanted in (_QUATERNION, _ROTVEC, _RPY, ("rx", "ry", "rz")):
        missing = [field for field in wanted if field not in fields]
        if len(missing) <= len(wanted) - 2:
            raise SkillplanError(f"The orientation needs {listing(wanted)}, and {listing(missing)} is missing.")
    families: dict[str, dict[str, str]] = {}
    for name in others:
        if (match := _STEM_AND_PART.fullmatch(" ".join(naming.words(name)))) and not naming.is_derived(match[1]):
            families.setdefault(match[1], {})[match[2]] = name
    for stem, parts in families.items():
        yield from _spelt(stem, parts)
    plain = {name: signal for name, signal in others.items() if not (signal.fault or naming.is_derived(name))}
    angles = [name for name, signal in plain.items() if (unit := unit_named(signal.unit)) and unit.quantity == "angle"]
    if len(angles) == 3:
        yield Orientation(tuple(angles), "")
    yield from _valued(plain)
    for lone in (*(fields.get(field) for field in (*_RPY, "rx", "ry", "rz")), families.get("", {}).get("theta")):
        if lone:
            yield Orientation((lone,), "")


def _spelt(stem: str, parts: Mapping[str, str]) -> Iterator[Orientation]:
    """Among signals whose names differ only in their last part, such as `tcp_a` and `tcp_b`, or `q1` and `q2`."""
    for spelling, convention in _TRIPLES.items():
        triple = spelling.split()
        missing = [part.upper() for part in triple if part not in parts]
        if not missing:
            yield Orientation(tuple(parts[part] for part in triple), convention, needs_unit=len(triple[0]) == 1)
        elif convention and len(missing) == 1:
            raise SkillplanError(
                f"The orientation needs {listing(map(str.upper, triple))}, and {missing[0]} is missing."
            )
    numbered = sorted(filter(str.isdecimal, parts), key=int)
    names = tuple(parts[part] for part in numbered)
    if numbered in _MATRICES:
        yield Orientation(names, "matrix")
    if len(names) == 4 and _QUATERNION_STEM.fullmatch(stem):
        yield Orientation(names, "")
    if _ROTATION_STEM.fullmatch(stem):
        if len(names) in (3, 4, 9):
            yield Orientation(names, "")
        if all(axis in parts for axis in "xyz"):
            axes = "xyzw" if "w" in parts else "xyz"
            convention = "xyzw" if "w" in parts else "rotvec" if stem == "ee w" else ""  # LeRobot's ee.wx
            yield Orientation(tuple(parts[axis] for axis in axes), convention, axes)


def _valued(signals: Mapping[str, Signal]) -> Iterator[Orientation]:
    """Neighbouring signals, of any name, whose values are rotation matrices or unit quaternions."""
    names = list(signals)
    samples = [signal.values[:: 1 + len(signal.values) // _SAMPLES] for signal in signals.values()]
    for count in (9, 4):
        for first in range(len(names) - count + 1):
            if _are_rotations(samples[first : first + count]):
                yield Orientation(tuple(names[first : first + count]), "")


def _are_rotations(columns: Sequence[Floats]) -> bool:
    if len({len(column) for column in columns}) > 1:
        return False
    rows = np.column_stack(columns)
    rows = rows[np.isfinite(rows).all(axis=1)]
    if len(rows) == 0 or np.abs(rows).max() > 1.1 or (rows == rows.round()).all():  # switches are no rotations
        return False
    if len(columns) == 9:
        return bool(conventions.are_rotation_matrices(rows).mean() > 0.9)
    return bool((np.abs(np.linalg.norm(rows, axis=1) - 1) < 0.005).mean() > 0.9)
