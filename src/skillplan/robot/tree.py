"""From a description's tree of links to the table of moving frames that kinematics runs on."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from skillplan.errors import SkillplanError, listing
from skillplan.geometry.arrays import Records, checked_array
from skillplan.geometry.pose import IDENTITY, Pose
from skillplan.robot.description import Description, Joint, Mimic
from skillplan.robot.kinematics import FIXED, JOINT, PRISMATIC, REVOLUTE


class Mount(NamedTuple):
    """Where a link is: fixed at `pose` in the frame of a row of the table."""

    row: int
    pose: Pose


class Tree(NamedTuple):
    joints: Records
    active: tuple[Joint, ...]  # one per dof, from base to tool, with limits that hold for its mimics too
    mounts: dict[str, Mount]


def build_tree(description: Description, tool: str, base: Pose, rest: Mapping[str, float]) -> Tree:
    """Joints between the root and `tool` move unless `rest` names them, and so do their mimics; all others are held."""
    root, ordered = _from_root(description)
    movable = {joint.name: joint for joint in ordered if joint.kind != "fixed"}
    drivers = {name: _driver(joint, movable) for name, joint in movable.items()}
    active = {name: movable[name] for name in chain_to(description, tool) if name not in rest}
    held = _held_values({name: joint for name, joint in movable.items() if not joint.mimic}, rest)
    if not active:
        raise SkillplanError(f"No joint moves the link {tool!r}; name a tool link at the end of the arm.")

    rows = [(FIXED, -1, 0, 0.0, 0.0, base.frame)]
    mounts = {root: Mount(0, IDENTITY)}
    for joint in ordered:
        row, pose = mounts[joint.parent]
        pose @= joint.origin
        if joint.name in movable:
            driver, z_to_axis = drivers[joint.name], _z_to_axis(joint)
            pose @= z_to_axis
            if driver.source in active:
                kind, dof = PRISMATIC if joint.kind == "prismatic" else REVOLUTE, list(active).index(driver.source)
                rows.append((kind, row, dof, driver.multiplier, driver.offset, pose.frame))
                active[driver.source] = _narrowed(active[driver.source], joint, driver)
                row, pose = len(rows) - 1, IDENTITY
            else:
                pose @= _motion_along_z(joint, driver.multiplier * held[driver.source] + driver.offset)
            pose @= z_to_axis.inverse()
        mounts[joint.child] = Mount(row, pose)
    rows.append((FIXED, mounts[tool].row, 0, 0.0, 0.0, mounts[tool].pose.frame))
    return Tree(np.array(rows, dtype=JOINT), tuple(active.values()), mounts)


def chain_to(description: Description, link: str) -> list[str]:
    """The independent joints that move a link, from the root outward."""
    if link not in description.links:
        raise SkillplanError(f"The robot has no link {link!r}; its links are: {listing(description.links)}.")
    movable = {joint.name: joint for joint in description.joints if joint.kind != "fixed"}
    path = _path(_from_root(description)[1], link)
    return list(dict.fromkeys(_driver(joint, movable).source for joint in path if joint.name in movable))


def resting_value(joint: Joint) -> float:
    """Where a joint is held unless the user says otherwise."""
    return min(max(0.0, joint.lower), joint.upper)


def joint_drivers(description: Description) -> dict[str, Mimic]:
    """Each moving joint's value in terms of an independent joint."""
    movable = {joint.name: joint for joint in description.joints if joint.kind != "fixed"}
    return {name: _driver(joint, movable) for name, joint in movable.items()}


def links_below(description: Description, link: str) -> list[str]:
    """A link and all that hang from it."""
    below = {link: None}
    for joint in _from_root(description)[1]:
        if joint.parent in below:
            below[joint.child] = None
    return list(below)


def _from_root(description: Description) -> tuple[str, list[Joint]]:
    """The root link, and the joints with each parent before its children."""
    children = defaultdict(list)
    for joint in description.joints:
        children[joint.parent].append(joint)
    roots = sorted(set(description.links) - {joint.child for joint in description.joints})
    if len(roots) != 1 or len(description.joints) != len(description.links) - 1:
        raise SkillplanError(f"The robot's links must form one tree; those with no parent are: {listing(roots)}.")
    ordered = list(children[roots[0]])
    for joint in ordered:
        ordered.extend(children.pop(joint.child, ()))
    if len(ordered) != len(description.joints):
        raise SkillplanError("The robot's joints form a loop, or name a link that it lacks.")
    return roots[0], ordered


def _path(ordered: list[Joint], link: str) -> list[Joint]:
    path = []
    for joint in reversed(ordered):
        if joint.child == link:
            path.append(joint)
            link = joint.parent
    return path[::-1]


def _driver(joint: Joint, movable: Mapping[str, Joint]) -> Mimic:
    """The joint's value in terms of the independent joint that ends its chain of mimics."""
    driver = Mimic(joint.name)
    for _ in movable:
        step = movable[driver.source].mimic
        if step is None:
            return driver
        if step.source not in movable:
            raise SkillplanError(f"The joint {driver.source!r} mimics {step.source!r}, which is no moving joint.")
        driver = Mimic(
            step.source, driver.multiplier * step.multiplier, driver.offset + driver.multiplier * step.offset
        )
    raise SkillplanError(f"The joint {joint.name!r} mimics itself.")


def _held_values(held: Mapping[str, Joint], rest: Mapping[str, float]) -> dict[str, float]:
    values = {name: resting_value(joint) for name, joint in held.items()}
    for name, value in rest.items():
        if name not in held:
            raise SkillplanError(f"{name!r} is no joint that can be held still; those are: {listing(held)}.")
        values[name] = float(checked_array(value, f"The rest value of {name!r}", ()))
        if not held[name].lower <= values[name] <= held[name].upper:
            raise SkillplanError(
                f"{name!r} cannot rest at {value:g}: its range is {held[name].lower:g} to {held[name].upper:g}."
            )
    return values


def _narrowed(source: Joint, follower: Joint, driver: Mimic) -> Joint:
    """`source` with limits that keep `follower` within its own."""
    if follower.kind == "prismatic" and not math.isfinite(source.upper - source.lower):
        raise SkillplanError(f"The prismatic joint {follower.name!r} needs a lower and an upper limit.")
    if follower.mimic is None or driver.multiplier == 0:
        return source
    lower, upper = sorted((limit - driver.offset) / driver.multiplier for limit in (follower.lower, follower.upper))
    lower, upper = max(lower, source.lower), min(upper, source.upper)
    if lower >= upper:  # files often copy the source's range to a mirrored mimic, which no value could meet
        lower, upper = source.lower, source.upper
    return replace(
        source,
        lower=lower,
        upper=upper,
        max_velocity=min(source.max_velocity, follower.max_velocity / abs(driver.multiplier)),
        max_acceleration=min(source.max_acceleration, follower.max_acceleration / abs(driver.multiplier)),
        max_jerk=min(source.max_jerk, follower.max_jerk / abs(driver.multiplier)),
    )


def _z_to_axis(joint: Joint) -> Pose:
    length = math.hypot(*joint.axis)
    if not length > 0:
        raise SkillplanError(f"The joint {joint.name!r} has an axis of no length.")
    x, y, z = (component / length for component in joint.axis)
    half_tilt, heading = math.atan2(math.hypot(x, y), z) / 2, math.atan2(y, x)
    sine = math.sin(half_tilt)
    return Pose(orientation=(-sine * math.sin(heading), sine * math.cos(heading), 0, math.cos(half_tilt)))


def _motion_along_z(joint: Joint, value: float) -> Pose:
    if joint.kind == "prismatic":
        return Pose((0, 0, value))
    return Pose(orientation=(0, 0, math.sin(value / 2), math.cos(value / 2)))
