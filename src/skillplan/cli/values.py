"""Numbers, poses and targets as they are typed in options, or written in a file of queries."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import click

import skillplan as sp
from skillplan.errors import SkillplanError
from skillplan.formats.documents import checked_list, checked_mapping, unique_keys
from skillplan.formats.typed import number as number
from skillplan.formats.typed import numbers as numbers

TARGET_HELP = """\b
A TARGET is one of
  Q1,Q2,...                  joint values
  position=X,Y,Z             of the tool
  pose=X,Y,Z,QX,QY,QZ,QW     of the tool
followed by any of :tolerance=METRES, :angle_tolerance=RADIANS
and, for a via-point, :phase=0..1."""

STEP_KEYS = ("goal", "via", "objects", "duration", "straight", "level", "fixed_orientation")

_PLACES = ("joints", "position", "orientation")
_FORMS = {3: "position", 7: "pose"}  # by their count of numbers
_SETTINGS = ("phase", "tolerance", "angle_tolerance")


def duration(value: Any) -> float | str:
    """Seconds, or the word fastest."""
    if isinstance(value, str) and value.strip().lower() == "fastest":
        return "fastest"
    try:
        return number(value)
    except SkillplanError as error:
        raise SkillplanError(f"A duration is a number of seconds or the word fastest, not {value!r}.") from error


def pose(value: Any) -> sp.Pose:
    """X,Y,Z or X,Y,Z,QX,QY,QZ,QW."""
    values = numbers(value)
    if len(values) not in (3, 7):
        raise SkillplanError(f"A pose is X,Y,Z or X,Y,Z,QX,QY,QZ,QW: 3 or 7 numbers, not {len(values)}.")
    return sp.Pose(values[:3], values[3:]) if values[3:] else sp.Pose(values)


def target(value: Any) -> sp.Target:
    """Joint values, or fields as a mapping or as text such as position=0.4,0,0.2:tolerance=0.01."""
    if isinstance(value, str):
        parts = (part.rpartition("=") for part in value.split(":"))
        value = unique_keys([(key.strip().replace("-", "_") or "joints", text) for key, _, text in parts])
    elif not isinstance(value, Mapping):
        value = {"joints": value}
    given = checked_mapping(value, "A target", ("pose", *_PLACES, *_SETTINGS))
    fields: list[tuple[str, Any]] = [(key, numbers(given[key])) for key in _PLACES if key in given]
    fields += [(key, number(given[key])) for key in _SETTINGS if key in given]
    if "pose" in given:
        values = numbers(given["pose"])
        if len(values) != 7:
            raise SkillplanError(f"pose= takes X,Y,Z,QX,QY,QZ,QW: 7 numbers, not {len(values)}.")
        fields += [("position", values[:3]), ("orientation", values[3:])]
    return sp.Target(**unique_keys(fields))


def step(entry: Mapping[str, Any]) -> dict[str, Any]:
    """What an entry of a file says under `STEP_KEYS`, as keyword arguments of `Step`."""
    readers: dict[str, Callable[[Any], Any]] = {
        "goal": target,
        "via": lambda points: [target(point) for point in checked_list(points, "via")],
        "objects": lambda placed: named(placed, pose, "objects") if isinstance(placed, Mapping) else pose(placed),
        "duration": duration,
        **dict.fromkeys(("straight", "level", "fixed_orientation"), number),
    }
    return {key: read(entry[key]) for key, read in readers.items() if key in entry}


def named(entries: Any, read: Callable[[Any], Any], what: str) -> dict[str, Any]:
    if not isinstance(entries, Mapping):
        raise SkillplanError(f"{what} must be a mapping of names to values, not {type(entries).__name__}.")
    return {str(name): read(value) for name, value in entries.items()}


def require_start(query: Mapping[str, Any]) -> None:
    if "start" not in query:
        raise SkillplanError("Say where the arm starts, with --start.")


def check_targets(query: Mapping[str, Any], robot: sp.Robot) -> None:
    """Bare numbers are joint values, so point out those that fit a position or a pose instead."""
    ends = [(key, query[key]) for key in ("start", "goal") if key in query]
    for name, place in [*ends, *(("via-point", point) for point in query.get("via", ()))]:
        count = len(place.joints or ())
        if count != len(robot.joint_names) and (form := _FORMS.get(count)):
            raise SkillplanError(
                f"The {name} needs {len(robot.joint_names)} joint values, not {count};"
                f" for the tool's {form}, write {form}={','.join(map(str, place.joints))}."
            )


def pair(text: str) -> tuple[str, str]:
    """NAME=VALUE, or NAME:=VALUE as ROS has it."""
    name, equals, value = text.partition("=")
    if not (equals and name):
        raise SkillplanError(f"{text!r} needs a name, then =, then a value.")
    return name.removesuffix(":").strip(), value.strip()


def objects(entries: Iterable[str]) -> dict[str, sp.Pose] | sp.Pose | None:
    """From NAME=POSE for each object, or one POSE alone for a skill with one object."""
    texts = list(entries)
    if len(texts) == 1 and "=" not in texts[0]:
        return pose(texts[0])
    return {name: pose(text) for name, text in unique_keys([pair(text) for text in texts]).items()} or None


def object_sources(entries: Iterable[str]) -> dict[str, Any]:
    """From NAME, NAME=SOURCE or NAME=POSE:POSE:..., as `load_demonstrations` takes them."""
    sources: list[tuple[str, Any]] = []
    for entry in entries:
        if "=" not in entry:
            sources += [(name, name) for name in entry.split(",")]
            continue
        name, source = pair(entry)
        poses = [pose(text) for text in source.split(":")] if "," in source else []
        sources.append((name, poses[0] if len(poses) == 1 else poses or source))
    return unique_keys(sources)


def kept(text: str) -> dict[str, Any]:
    """The arguments of `Skill.keep`, from BEGIN,END followed by any of :tolerance= and :angle_tolerance=."""
    times, *settings = text.split(":")
    given = unique_keys([(name.replace("-", "_"), number(value)) for name, value in map(pair, settings)])
    return {**_stretch(times), **checked_mapping(given, "A stretch to keep", ("tolerance", "angle_tolerance"))}


def freed(text: str) -> dict[str, Any]:
    """The arguments of `Skill.free`, from BEGIN,END or DIRECTION or DIRECTION:BEGIN,END."""
    if not text.strip()[:1].isalpha():
        return _stretch(text)
    names, colon, times = text.partition(":")
    return {"direction": [name.strip().lower() for name in names.split(",")], **(_stretch(times) if colon else {})}


def _stretch(text: str) -> dict[str, Any]:
    if len(times := numbers(text)) != 2:
        raise SkillplanError(f"A stretch is two times in seconds, such as 1.5,4; not {text!r}.")
    return {"begin": times[0], "end": times[1]}


def _option_type(name: str, parse: Callable[[str], Any]) -> Any:
    """An option's type from one of the functions above, so that a complaint names the option."""

    def convert(text: str) -> Any:
        try:
            return parse(text)
        except SkillplanError as error:
            raise click.BadParameter(str(error)) from error

    convert.__name__ = name
    return click.types.convert_type(convert)


POSE = _option_type("POSE", pose)
DURATION = _option_type("SECONDS|fastest", duration)
TARGET = _option_type("TARGET", target)
KEPT = _option_type("STRETCH", kept)
FREED = _option_type("STRETCH", freed)
PAIR = _option_type("NAME=VALUE", pair)
