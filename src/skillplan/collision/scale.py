"""The one check that a scene is in metres.

Read as metres, a scene in inches, centimetres or millimetres is 39 to 1,000 times too large. Its obstacles then
lie beyond the arm's reach, and every plan would be called safe.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from skillplan.errors import SkillplanError
from skillplan.geometry.shapes import Compound, Mesh, simple_shapes
from skillplan.geometry.vectors import Vector, untransform
from skillplan.robot.robot import Robot
from skillplan.scene.fields import DistanceGrid, PointCloud
from skillplan.scene.layout import Obstacle
from skillplan.scene.scene import Scene

_LEAST_REACH = 1.0  # m; the room around a small arm is no smaller than around a large one
_NEARBY = 3.0  # reaches; 8 cm in inches lies beyond it
_LONE = 20.0  # times as far as the next nearer obstacle; 20 cm in centimetres lies beyond it
_THICKEST = 10.0  # m
_BULKY = (0.2, 1.5)  # m thick and long, which 5 mm by 4 cm exceeds in inches
_SPECK = (0.002, 0.03)  # m thick and away; a work cell in metres, read as centimetres, shrinks to less


class _Seen(NamedTuple):
    """An obstacle, or a part of one, as seen from the robot's base. Lengths are in metres."""

    distance: float
    thickness: float
    length: float
    obstacle: Obstacle

    @property
    def is_bulky(self) -> bool:
        return self.thickness > _BULKY[0] and self.length > _BULKY[1]


def check_scale(scene: Scene, robot: Robot) -> None:
    """Refuse a scene, posed in the world, whose numbers make no sense as metres beside this robot."""
    base, reach = robot.base.position, max(robot.reach, _LEAST_REACH)
    is_tiny = all(_farthest(obstacle, base) < _SPECK[1] for obstacle in scene.obstacles)
    specks = (part for obstacle in scene.obstacles for part in _seen(obstacle, base) if part.thickness < _SPECK[0])
    if is_tiny and any(speck.distance > 0 or isinstance(speck.obstacle, PointCloud) for speck in specks):
        raise SkillplanError(
            f"The whole scene lies within {100 * _SPECK[1]:g} cm of the robot's base, "
            "so its numbers look like metres that were read as a smaller unit."
        )
    if _is_ordinary(scene, base, reach) or all(
        obstacle.in_metres or _farthest(obstacle, base) < _NEARBY * reach for obstacle in scene.obstacles
    ):
        return
    seen = sorted((part for obstacle in scene.obstacles for part in _seen(obstacle, base)), key=lambda part: part[0])
    # Something of an ordinary size near the robot shows that large things farther off are a room.
    furnished = any(part.distance < _NEARBY * reach and not part.is_bulky for part in seen)
    nearer = reach
    for part in seen:
        is_far = part.distance > _NEARBY * reach
        is_odd = (
            part.thickness > _THICKEST or part.distance > _LONE * nearer or (is_far and not furnished and part.is_bulky)
        )
        if is_odd and not part.obstacle.in_metres:
            raise SkillplanError(
                f"The obstacle {part.obstacle.name!r} is {part.length:.3g} m across and {part.distance:.3g} m from the "
                "robot's base, which looks like millimetres, centimetres or inches. State the \"units\" in the scene's "
                'file, and a "scale" for a mesh or a cloud that it names; in Python, convert it or pass in_metres=True.'
            )
        nearer = max(reach, part.distance)


def _is_ordinary(scene: Scene, base: Vector, reach: float) -> bool:
    """Whether every part is near the robot, or small and not remote. This is quick however many there are."""
    offsets, radii = scene.layout.rows["centre"] - base, scene.layout.rows["radius"]
    farthest = np.sqrt(np.einsum("nx,nx->n", offsets, offsets)) + radii
    return bool((farthest < np.where(radii < _BULKY[1] / 2, _LONE * reach, _NEARBY * reach)).all())


def _farthest(obstacle: Obstacle, point: Vector) -> float:
    """No part of the obstacle's bounds is farther from the point."""
    offset = math.dist(obstacle.pose.position, point)
    if isinstance(obstacle, Compound):
        return offset + max(_farthest(leaf, (0.0, 0.0, 0.0)) for leaf in obstacle.leaves)
    centre, size = obstacle.bounds
    return offset + math.hypot(*centre) + math.hypot(*size) / 2


def _seen(obstacle: Obstacle, base: Vector) -> list[_Seen]:
    parts = []
    for part in simple_shapes(obstacle) if isinstance(obstacle, Compound) else [obstacle]:
        centre, size = part.bounds
        if isinstance(part, DistanceGrid):  # all that lies outside a grid counts as occupied
            distance = 0.0
        elif max(size) < _BULKY[1] and not any(centre):
            distance = math.dist(part.pose.position, base)
        elif isinstance(part, Mesh | PointCloud) and max(size) > _BULKY[1]:  # which may surround the robot from afar
            distance = max(0.0, Scene([part]).distance(np.array(base))[0])
        else:
            local = untransform(part.pose.frame, base)
            distance = math.hypot(*(max(0.0, abs(p - c) - edge / 2) for p, c, edge in zip(local, centre, size)))
        parts.append(_Seen(distance, min(size), max(size), obstacle))
    return parts
