"""Robots and obstacles as coloured triangles, for the pictures and for the viewer."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np

from skillplan.errors import SkillplanError
from skillplan.geometry.arrays import Floats, Ints
from skillplan.geometry.pose import Pose
from skillplan.geometry.shapes import Box, Cylinder, Shape, Sphere, triangulate
from skillplan.robot.robot import Robot
from skillplan.scene.fields import DistanceGrid, PointCloud
from skillplan.scene.layout import Obstacle
from skillplan.scene.scene import Scene
from skillplan.viz import style

_MOST_CUBES = 30_000
_BACKDROP_EDGE = 0.7  # m; something this long in two directions is a table, a floor or a wall
_UNIT_SHAPES: dict[type, Shape] = {Box: Box((1, 1, 1)), Sphere: Sphere(1), Cylinder: Cylinder(1, 1)}
_unit_surface = cache(triangulate)


class Solid(NamedTuple):
    vertices: Floats  # (V, 3)
    faces: Ints  # (F, 3)
    colour: str = style.OBSTACLE

    @property
    def centre(self) -> Floats:
        """The middle of its bounding box, which for a cloud or a mesh may be far from its origin."""
        return (self.vertices.min(axis=0) + self.vertices.max(axis=0)) / 2 if len(self.vertices) else np.zeros(3)

    def placed(self, pose: Pose) -> Solid:
        return self._replace(vertices=pose.apply(self.vertices))


@lru_cache(maxsize=4)
def link_solids(robot: Robot) -> dict[str, Solid]:
    """Each link that has a shape, and each held object, in the frame that `Robot.link_poses` gives for it."""
    links = [(link, shapes) for link in robot.description.links if (shapes := _link_shapes(robot, link))]
    solids = {link: _joined(shapes, style.ARM[place % 2]) for place, (link, shapes) in enumerate(links)}
    return solids | {shape.name: _joined([shape], style.TOUCHABLE) for shape in robot.held}


@lru_cache(maxsize=2)
def obstacle_solids(scene: Scene, moving: tuple[str, ...] = ()) -> dict[str, Solid]:
    """Each obstacle in its own frame. Those that the task is `moving` have a colour of their own."""
    touchable = {name for _, name in scene.allowed_contacts}
    solids = {}
    for obstacle in scene.obstacles:
        vertices, faces = _surface(obstacle)
        is_backdrop = len(vertices) and sorted(np.ptp(vertices, axis=0))[1] >= _BACKDROP_EDGE
        colour = style.BACKDROP if is_backdrop else style.TOUCHABLE if obstacle.name in touchable else style.OBSTACLE
        solids[obstacle.name] = Solid(vertices, faces, style.CARRIED if obstacle.name in moving else colour)
    return solids


def placed_obstacles(scene: Scene) -> dict[str, Solid]:
    """Each obstacle in the world."""
    return placed(obstacle_solids(scene), {one.name: one.pose for one in scene.obstacles})


def placed(solids: dict[str, Solid], poses: Mapping[str, Pose]) -> dict[str, Solid]:
    """Those that have a pose, at that pose."""
    return {name: solid.placed(poses[name]) for name, solid in solids.items() if name in poses}


def blamed(solids: dict[str, Solid], culprits: frozenset[str], colour: str) -> dict[str, Solid]:
    return {name: solid._replace(colour=colour) if name in culprits else solid for name, solid in solids.items()}


def _link_shapes(robot: Robot, link: str) -> list[Shape]:
    """The visual shapes, unless their files are missing, as they often are in a description copied for planning."""
    visual, collision = robot.description.visual.get(link), robot.description.collision.get(link)
    try:
        if visual:
            return visual.read()
    except SkillplanError:
        pass
    return collision.read() if collision else []


def _joined(shapes: Iterable[Shape], colour: str) -> Solid:
    parts = [Solid(*triangulate(shape)).placed(shape.pose) for shape in shapes]
    firsts = np.cumsum([0, *(len(part.vertices) for part in parts)])
    faces = np.vstack([part.faces + first for part, first in zip(parts, firsts)])
    return Solid(np.vstack([part.vertices for part in parts]), faces, colour)


def _surface(obstacle: Obstacle) -> tuple[Floats, Ints]:
    if isinstance(obstacle, PointCloud):
        return _cubes(obstacle.points, obstacle.resolution)
    if isinstance(obstacle, DistanceGrid):
        shell = np.abs(obstacle.values) <= obstacle.resolution * 0.6
        return _cubes(np.argwhere(shell).astype(np.float64) * obstacle.resolution, obstacle.resolution)
    return _primitive(obstacle) if isinstance(obstacle, Box | Sphere | Cylinder) else triangulate(obstacle)


def _primitive(shape: Box | Sphere | Cylinder) -> tuple[Floats, Ints]:
    """Scaled from one of unit size, since a mesh library takes a millisecond for each of thousands."""
    vertices, faces = _unit_surface(_UNIT_SHAPES[type(shape)])
    if isinstance(shape, Box):
        return vertices * shape.size, faces
    return vertices * (shape.radius, shape.radius, shape.length if isinstance(shape, Cylinder) else shape.radius), faces


def _cubes(points: Floats, edge: float) -> tuple[Floats, Ints]:
    """A cube for each occupied voxel. Too many are merged and never dropped, so that a thin pole stays in view."""
    while True:
        voxels = np.rint(points / edge)
        voxels = voxels[np.lexsort(voxels.T)]
        points = voxels[np.diff(voxels, axis=0, prepend=np.inf).any(axis=1)] * edge
        if len(points) <= _MOST_CUBES:
            break
        edge *= 1.5
    corners, faces = triangulate(Box((edge, edge, edge)))
    firsts = len(corners) * np.arange(len(points))
    return (points[:, None] + corners).reshape(-1, 3), (firsts[:, None, None] + faces).reshape(-1, 3)
