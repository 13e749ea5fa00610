"""A hand or a load that flies free of any arm, so that its contacts can be measured at any pose."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cache

import numpy as np

from skillplan.geometry.arrays import Floats
from skillplan.geometry.pose import IDENTITY, Pose
from skillplan.geometry.shapes import Sphere
from skillplan.robot.description import Description, Geometry, Joint
from skillplan.robot.robot import Robot
from skillplan.robot.tree import links_below

TOOL_POINT = "the tool point"  # a link with a speck for its shape, which tells how far the tool itself is from things

_RANGE = 1e4  # m; with such a reach, no scene looks too large
_BASE = Pose((0.0, 0.0, -100.0))  # and none too small
_X, _Y, _Z = (1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0)
_LINKS = (*(f"flying {i}" for i in range(6)), TOOL_POINT)
_JOINTS = tuple(
    Joint(
        _LINKS[i + 1], "prismatic" if i < 3 else "revolute", _LINKS[i], _LINKS[i + 1], IDENTITY, axis, -_RANGE, _RANGE
    )
    for i, axis in enumerate((_X, _Y, _Z, _Z, _Y, _Z))
)
_SPECK = {TOOL_POINT: Geometry(TOOL_POINT, lambda: [Sphere(1e-4)])}


@cache
def flying_point() -> Robot:
    """A tool with no hand."""
    return Robot(Description("flying point", _LINKS, _JOINTS, _SPECK), TOOL_POINT, base=_BASE)


def flying_hand(robot: Robot) -> Robot:
    """The links that move with a robot's tool, and what it holds."""
    row, X_RT = robot.mounts[robot.tool]
    top = next(link for link, mount in robot.mounts.items() if mount.row == row)  # parents come first
    links = [link for link in links_below(robot.description, top) if robot.mounts[link].row == row]
    joints = [joint for joint in robot.description.joints if joint.parent in links and joint.child in links]
    wrist = Joint("flying wrist", "fixed", TOOL_POINT, top, X_RT.inverse() @ robot.mounts[top].pose)
    names = {joint.name for joint in joints}
    joints = [joint if not joint.mimic or joint.mimic.source in names else joint.fixed_at(0.0) for joint in joints]
    solids = {link: shapes for link, shapes in robot.description.solids.items() if link in links}
    hand = Description(
        "flying hand", (*_LINKS, *links), (*_JOINTS, wrist, *joints), solids | _SPECK, drives=robot.description.drives
    )
    rest = {name: value for name, value in robot.rest.items() if name in names}
    return Robot(hand, TOOL_POINT, base=_BASE, rest=rest, held=robot.held)


def joints_at(poses: Sequence[Pose]) -> Floats:
    """(M, 6) joints that put a flying tool at the poses."""
    rows = []
    for pose in poses:
        (px, py, pz), (x, y, z, w) = pose.position, pose.orientation
        both, between = math.atan2(z, w), math.atan2(-x, y)
        tilt = 2 * math.atan2(math.hypot(x, y), math.hypot(z, w))
        rows.append((px, py, pz - _BASE.position[2], both + between, tilt, both - between))
    return np.array(rows).reshape(-1, 6)
