"""The user's word on what a recording leaves open, checked once."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from skillplan.errors import SkillplanError
from skillplan.formats.documents import checked_mapping
from skillplan.formats.recordings.conventions import checked_convention
from skillplan.formats.units import unit_named
from skillplan.geometry.arrays import checked_size
from skillplan.geometry.pose import IDENTITY, Pose

Names = str | Iterable[str]
ObjectSource = str | Pose | Sequence[Pose]

PERCENT = "percent"  # LeRobot's -100..100 across a joint's range
_NAME_OPTIONS = ("topic", "tool_frame", "world_frame")
_OTHER_OPTIONS = ("origin", "columns", "orientation", "units", "rate", "channels", "objects")


@dataclass(frozen=True)
class Options:
    topic: str | None
    tool_frame: str | None
    world_frame: str | None
    origin: Pose
    orientation: str | None  # a convention
    headings: tuple[str, ...]
    renames: Mapping[str, str]
    scales: Mapping[str, float]  # to SI units, by quantity
    percent: bool
    rate: float | None
    channels: tuple[str, ...] | None
    objects: Mapping[str, ObjectSource] | None


def checked_options(**given: Any) -> Options:
    """From the keyword arguments of `load_demonstrations`."""
    checked_mapping(given, "The set of options", (*_NAME_OPTIONS, *_OTHER_OPTIONS))
    for option in _NAME_OPTIONS:
        if not isinstance(given.get(option), str | None):
            raise SkillplanError(f"The `{option}` option must be a name, not {given[option]!r}.")
    topic, tool_frame, world_frame = map(given.get, _NAME_OPTIONS)
    if topic is not None and tool_frame is not None:
        raise SkillplanError("The `topic` and `tool_frame` options both say where the tool's motion is; give one.")
    headings, renames = _columns(given.get("columns", ()))
    unit_names = [name.lower() for name in _names(given.get("units"), "units") if name]
    rate, channels, objects = map(given.get, ("rate", "channels", "objects"))
    origin, orientation = given.get("origin"), given.get("orientation")
    if not isinstance(origin, Pose | None):
        raise SkillplanError(f"The `origin` option must be a Pose, not {origin!r}.")
    return Options(
        topic=topic,
        tool_frame=tool_frame and tool_frame.lstrip("/"),
        world_frame=world_frame and world_frame.lstrip("/"),
        origin=origin or IDENTITY,
        orientation=None if orientation is None else checked_convention(orientation),
        headings=headings,
        renames=renames,
        scales=_scales(name for name in unit_names if name != PERCENT),
        percent=PERCENT in unit_names,
        rate=None if rate is None else checked_size(rate, "The `rate` option"),
        channels=None if channels is None else tuple(filter(None, _names(channels, "channels"))),
        objects=None if objects is None else _objects(objects),
    )


def _names(value: Names | None, option: str) -> tuple[str, ...]:
    """From a list, or from a string with commas."""
    if not value and isinstance(value, str | None):
        return ()
    names = value.split(",") if isinstance(value, str) else list(value) if isinstance(value, Iterable) else [value]
    if not all(isinstance(name, str) for name in names):
        raise SkillplanError(f"The `{option}` option must be a list of names, not {value!r}.")
    return tuple(str(name).strip() for name in names)


def _columns(columns: Names | Mapping[str, str]) -> tuple[tuple[str, ...], dict[str, str]]:
    if isinstance(columns, Mapping):
        return (), dict(zip(_names(list(columns), "columns"), _names(list(columns.values()), "columns")))
    names = _names(columns, "columns")
    pairs = [name.partition("=") for name in names if "=" in name]
    if pairs and len(pairs) < len(names):
        raise SkillplanError("The `columns` option takes a name for every column, or old=new pairs, but not a mix.")
    return ((), {old.strip(): new.strip() for old, _, new in pairs}) if pairs else (names, {})


def _scales(names: Iterable[str]) -> dict[str, float]:
    scales: dict[str, float] = {}
    for name in names:
        unit = unit_named(name)
        if unit is None:
            raise SkillplanError(f"{name!r} is not among the units: s, ms, us, ns, m, cm, mm, in, rad, deg, {PERCENT}.")
        if scales.setdefault(unit.quantity, unit.scale) != unit.scale:
            raise SkillplanError(f"The `units` option names two units of {unit.quantity}.")
    return scales


def _objects(objects: Names | Mapping[str, ObjectSource]) -> dict[str, ObjectSource]:
    if not isinstance(objects, Mapping):
        pairs = (name.partition("=") for name in _names(objects, "objects") if name)
        return {name.strip(): (source or name).strip() for name, _, source in pairs}
    for name, source in objects.items():
        poses = source if isinstance(source, Sequence) else [source]
        if not (isinstance(source, str) or all(isinstance(pose, Pose) for pose in poses)):
            raise SkillplanError(f"The object {name!r} needs a name to look for, a Pose, or a Pose per demonstration.")
    return dict(objects)
