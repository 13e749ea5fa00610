"""Units as people write them in headers and options."""

import math
import re
from typing import Literal, NamedTuple

Quantity = Literal["time", "length", "angle"]


class Unit(NamedTuple):
    quantity: Quantity
    scale: float  # multiply by this for seconds, metres or radians


_SPELLINGS = {
    "s sec secs second seconds": Unit("time", 1.0),
    "ms msec millis millisecond milliseconds": Unit("time", 1e-3),
    "us μs usec micros microsecond microseconds": Unit("time", 1e-6),
    "ns nsec nanos nanosecond nanoseconds": Unit("time", 1e-9),
    "m metre metres meter meters": Unit("length", 1.0),
    "cm centimetre centimetres centimeter centimeters": Unit("length", 1e-2),
    "mm millimetre millimetres millimeter millimeters": Unit("length", 1e-3),
    "in inch inches": Unit("length", 0.0254),
    "rad rads radian radians": Unit("angle", 1.0),
    "deg degs ° º degree degrees": Unit("angle", math.pi / 180),
}
_UNITS = {word: unit for words, unit in _SPELLINGS.items() for word in words.split()}

_BRACKETED = re.compile(r"(.*\S) ?[(\[] ?([^\d()\[\]][^()\[\]]*|1) ?[)\]]")
_SECOND_ENTRY = re.compile(r"(?!.*q[xyzw].1).*\S[(\[]1[)\]]", re.IGNORECASE)  # q[1], unlike qx [1], which has no unit
_TRAILING = re.compile(r"(.+?)(?: in |, | ?/ ?|[ _])([^\W\d_]+|°)", re.IGNORECASE)
# "joint_s" and "tool_in" are names, so these short words are units only after an axis or a time.
_ALSO_NAMES = ("s", "m", "in", "sec", "secs", "nsec")
_AXIS_OR_TIME = re.compile(r"(.*[\W_])?([pt]?[xyz]|t|time|timestamp|elapsed|position|pos)", re.IGNORECASE)


def unit_named(word: str) -> Unit | None:
    return _UNITS.get(word.strip().casefold())


def split_unit(label: str) -> tuple[str, str]:
    """The name and the unit, or "", of a heading such as `x [mm]`, `Time (s)` or `elbow_deg`."""
    label = " ".join(label.split())
    if (match := _BRACKETED.fullmatch(label)) and not _SECOND_ENTRY.fullmatch(label):
        return match[1], match[2].strip().removeprefix("in ")
    match = _TRAILING.fullmatch(label)
    if match and unit_named(match[2]) and (match[2].lower() not in _ALSO_NAMES or _AXIS_OR_TIME.fullmatch(match[1])):
        return match[1], match[2]
    return label, ""


def with_unit(label: str, unit: str) -> str:
    """A heading that states `unit`, unless it states one already."""
    return f"{label} [{unit}]" if unit and label.strip("_") and not split_unit(label)[1] else label
