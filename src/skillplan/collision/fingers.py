"""Where the links off the arm's chain are while their joints are anywhere in a range."""

from __future__ import annotations

import math
from collections.abc import Mapping
from functools import lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np

from skillplan.errors import SkillplanError, listing
from skillplan.geometry.arrays import Floats
from skillplan.geometry.convex import MOST_FRAMES
from skillplan.robot.description import Joint
from skillplan.robot.robot import Robot
from skillplan.robot.tree import joint_drivers, resting_value

_BULGE = 2e-4  # m by which a finger's arc may leave the chord of one piece
_MOST_PIECES = 64

Ranges = tuple[tuple[str, float, float], ...]


class Stroke(NamedTuple):
    """A link's placement, with its mounts (pieces, corners, 4, 3)."""

    link: int
    mounts: Floats
    padding: float
    spread: float
    growth: float


class Fingers:
    """Works out the strokes of one robot's links, and remembers the latest."""

    def __init__(self, robot: Robot) -> None:
        body, joints = robot.body, {joint.child: joint for joint in robot.description.joints}
        self._drivers = joint_drivers(robot.description)
        free = {joint.name: joint for joint in joints.values() if joint.name in self._drivers and not joint.mimic}
        self._rest = {
            name: robot.rest.get(name, resting_value(joint))
            for name, joint in free.items()
            if name not in robot.joint_names
        }
        # For each link: the joints from its frame's first link down to it, that link's pose, its hull, and its rest.
        self._chains = []
        for name, row, hull in zip(body.names, body.links["row"], body.cells[body.links["hull"]]):
            chain, top = [], name
            while top in joints and robot.mounts[joints[top].parent].row == row:
                chain.append(joints[top])
                top = joints[top].parent
            points = body.vertices[hull["first"] : hull["end"]]
            at_rest = np.linalg.inv(robot.mounts[name].pose.matrix)
            self._chains.append((chain[::-1], robot.mounts[top].pose.matrix, points, at_rest))
        self._carriers = {
            self._drivers[joint.name].source
            for joint in joints.values()
            if joint.name in self._drivers and self._drivers[joint.name].source in self._rest
            for link in robot.links_named(f"{joint.child}/**")
            if robot.mounts[link].row != robot.mounts[joint.parent].row
        }
        self._strokes = lru_cache(1024)(self._find_strokes)

    def strokes(self, fingers: Mapping[str, tuple[float, float]]) -> list[Stroke]:
        """One for each link that the joints move. The same ranges give the very same list."""
        return self._strokes(tuple((name, *span) for name, span in fingers.items()))

    def _find_strokes(self, ranges: Ranges) -> list[Stroke]:
        spans = {}
        for name, first, last in ranges:
            if name not in self._rest or name in self._carriers:
                fingers = [joint for joint in self._rest if joint not in self._carriers]
                raise SkillplanError(f"{name!r} is no joint off the arm's chain; those are: {listing(fingers)}.")
            if not math.isfinite(last - first):
                raise SkillplanError(f"The range of {name!r} holds NaN or infinity.")
            spans[name] = first, last
        strokes = (self._stroke(link, spans) for link in range(len(self._chains)))
        return [stroke for stroke in strokes if stroke]

    def _stroke(self, link: int, spans: dict[str, tuple[float, float]]) -> Stroke | None:
        chain, top, points, at_rest = self._chains[link]
        drivers = [self._drivers.get(joint.name) for joint in chain]
        spans = {name: span for name, span in spans.items() if any(d and d.source == name for d in drivers)}
        if not spans:
            return None
        moving = [name for name, (first, last) in spans.items() if first != last]
        if 2 ** len(moving) > MOST_FRAMES:
            raise SkillplanError(f"Too many joints move one link at once: {listing(moving)}.")

        # No point accelerates by more than its arm times the total turn squared, and twice the turn times the slide.
        arm = float(np.linalg.norm(points @ at_rest[:3, :3].T + at_rest[:3, 3], axis=1).max())
        turn = slide = length = 0.0
        for joint, driver in zip(chain[::-1], drivers[::-1]):
            if driver:
                first, last = spans.get(driver.source, (self._rest[driver.source],) * 2)
                travel = abs(driver.multiplier * (last - first))
                if joint.kind == "prismatic":
                    slide += travel
                    arm += abs(driver.multiplier) * max(abs(first), abs(last)) + abs(driver.offset)
                elif travel:
                    turn, length = turn + travel, arm
            arm += math.hypot(*joint.origin.position)
        bulge = (length * turn + 2 * slide) * turn / 8
        steps = max(min(math.ceil(math.sqrt(bulge / _BULGE)), int(_MOST_PIECES ** (1 / max(len(moving), 1)))), 1)

        pieces, corners = (np.array(list(product(range(n), repeat=len(moving)))) for n in (steps, 2))
        shares = dict(zip(moving, np.moveaxis((pieces[:, None] + corners) / steps, -1, 0)))
        poses = np.broadcast_to(top, (len(pieces), len(corners), 4, 4))
        for joint, driver in zip(chain, drivers):
            poses = poses @ joint.origin.matrix
            if driver:
                first, last = spans.get(driver.source, (self._rest[driver.source],) * 2)
                value = first + (last - first) * np.asarray(shares.get(driver.source, 0.0))
                poses = poses @ _motion(joint, driver.multiplier * value + driver.offset)
        mounts = (poses @ at_rest)[..., :3, :].swapaxes(-1, -2)
        moved, padding = points @ mounts[..., :3, :] + mounts[..., 3:, :], bulge / steps**2
        spread, growth = (float(np.linalg.norm(moved - origin, axis=-1).max()) for origin in (moved[:, :1], points))
        return Stroke(link, mounts, padding, spread, growth + padding)


def _motion(joint: Joint, values: Floats) -> Floats:
    """The transforms (..., 4, 4) of a joint at its values."""
    x, y, z = axis = np.array(joint.axis) / math.hypot(*joint.axis)
    twist, values = np.zeros((4, 4)), np.asarray(values)[..., None, None]
    if joint.kind == "prismatic":
        twist[:3, 3] = axis
        return np.asarray(np.eye(4) + values * twist)
    twist[:3, :3] = (0, -z, y), (z, 0, -x), (-y, x, 0)
    return np.asarray(np.eye(4) + np.sin(values) * twist + (1 - np.cos(values)) * (twist @ twist))
