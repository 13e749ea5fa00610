"""MoveIt's joint_limits.yaml, which overrides the URDF's limits."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from skillplan.errors import SkillplanError, listing
from skillplan.formats.documents import checked_mapping, likely_meant, reading
from skillplan.formats.yaml_files import read_yaml
from skillplan.geometry.arrays import checked_array, checked_size
from skillplan.robot.description import Joint
from skillplan.storage import PathLike

_QUANTITIES = ("position", "velocity", "acceleration", "deceleration", "jerk", "effort")
_KEYS = {"min_position", "angle_wraparound", *(key for q in _QUANTITIES for key in (f"has_{q}_limits", f"max_{q}"))}


def with_limits(joints: Sequence[Joint], path: PathLike) -> tuple[Joint, ...]:
    with reading(path):
        document = read_yaml(path)
        entries = document.get("joint_limits") if isinstance(document, Mapping) else None
        if not isinstance(entries, Mapping):
            raise SkillplanError("It has no joint_limits section with an entry for each joint.")
        movable = [joint.name for joint in joints if joint.kind != "fixed"]
        unlisted = [name for name in movable if name not in entries]
        # One file often serves an arm with and without its gripper, but a misspelt joint would lose its limits.
        for name in entries.keys() - {joint.name for joint in joints}:
            if unlisted == movable or likely_meant(str(name), unlisted):
                raise SkillplanError(f"The robot has no joint {name!r}; it has {listing(movable)}.")
        return tuple(_overridden(joint, entries[joint.name]) if joint.name in entries else joint for joint in joints)


def _overridden(joint: Joint, entry: Any) -> Joint:
    entry = checked_mapping(entry, f"Joint {joint.name!r}", _KEYS)
    if _switched_on(entry, "velocity"):
        joint = replace(joint, max_velocity=_maximum(joint, entry, "velocity"))
    # One bound serves for speeding up and for slowing down, so the tighter holds.
    bounds = [_maximum(joint, entry, q) for q in ("acceleration", "deceleration") if _switched_on(entry, q)]
    if bounds:
        joint = replace(joint, max_acceleration=min(bounds))
    if _switched_on(entry, "position") and joint.kind != "fixed":
        span = [entry.get("min_position", joint.lower), entry.get("max_position", joint.upper)]
        lower, upper = checked_array(span, f"The position range of joint {joint.name!r}", (2,)).tolist()
        if lower > upper:
            raise SkillplanError(f"Joint {joint.name!r} has min_position above max_position.")
        joint = replace(joint, lower=lower, upper=upper, kind="revolute" if joint.kind == "continuous" else joint.kind)
    return joint


def _switched_on(entry: Mapping[str, Any], quantity: str) -> bool:
    """A limit with no switch counts. One switched off leaves the URDF's in force, never no limit at all."""
    switch = entry.get(f"has_{quantity}_limits", f"max_{quantity}" in entry or f"min_{quantity}" in entry)
    if switch not in (True, False):
        raise SkillplanError(f"has_{quantity}_limits must be true or false, not {switch!r}.")
    return bool(switch)


def _maximum(joint: Joint, entry: Mapping[str, Any], quantity: str) -> float:
    value: Any = entry.get(f"max_{quantity}")
    if quantity == "deceleration" and isinstance(value, int | float):
        value = abs(value)  # written negative, by convention
    return checked_size(value, f"max_{quantity} of joint {joint.name!r}")
