"""Distances in the scene in which a demonstration was given, while its objects move."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import combinations, product

import numpy as np

from skillplan.geometry.arrays import Floats
from skillplan.geometry.pose import IDENTITY
from skillplan.geometry.shapes import Box, Cylinder, Mesh, Shape, SimpleShape, simple_shapes
from skillplan.skill import quaternions
from skillplan.skill.example import TeachingScene
from skillplan.skill.handling.transforms import UP, compose, inverse, row_of, shifted
from skillplan.skill.lengths import norms

FAR = 0.1  # m: no larger distance is told apart
_LARGEST_LOAD = 0.4  # m from its origin
_SURFACE_POINTS, _CORNERS = 400, 100
_FALL_STRIDE, _LONGEST_FALL = 0.003, 1.0  # m


class Surroundings:
    """`poses` holds the (7,) pose of everything that may move, and is kept up to date by whoever moves it."""

    def __init__(self, scene: TeachingScene | None, poses: Mapping[str, Floats]) -> None:
        self.scene, self.poses = scene, dict(poses)
        self.obstacles = {obstacle.name: obstacle for obstacle in scene.obstacles} if scene else {}
        self._parts: dict[tuple[str, ...], TeachingScene] = {}
        self._surfaces: dict[str, Floats] = {}

    def has_shape(self, name: str | None) -> bool:
        return name is not None and isinstance(self.obstacles.get(name), Shape)

    def surface(self, name: str) -> Floats:
        """(P, 3) points along an obstacle's edges and across its faces, in its own frame."""
        if name not in self._surfaces:
            shape = self.obstacles[name]
            assert isinstance(shape, Shape)
            ends = np.concatenate([part.pose.apply(_edges(part)) for part in simple_shapes(shape.moved(IDENTITY))])
            along = np.concatenate([[0.0], np.cumsum(norms(ends[:, 1] - ends[:, 0]))])
            places = np.interp(np.linspace(0, along[-1], _SURFACE_POINTS + 1)[:-1], along, np.arange(len(along)))
            edges = ends[places.astype(np.int64)]
            points = edges[:, 0] + (places % 1)[:, None] * (edges[:, 1] - edges[:, 0])
            corners = np.unique(ends.reshape(-1, 3), axis=0)
            self._surfaces[name] = np.vstack([points, corners[:: 1 + len(corners) // _CORNERS]])
        return self._surfaces[name]

    def points_of(self, name: str, poses: Floats) -> Floats:
        """(M, P, 3) the surface of an obstacle at (M, 7) poses."""
        rotations = quaternions.matrices(poses[:, 3:]).transpose(0, 2, 1)
        points: Floats = self.surface(name) @ rotations + poses[:, None, :3]
        return points

    def distance_to(self, name: str, points: Floats) -> Floats:
        """Metres from (..., 3) points to one object: to its surface, or to its origin if it has no shape."""
        pose = self.poses[name]
        if not self.has_shape(name):
            return norms(points - pose[:3])
        back = compose(row_of(self.obstacles[name].pose), inverse(pose))
        as_given = points.reshape(-1, 3) @ quaternions.matrices(back[3:]).T + back[:3]
        return self._part((name,)).distance(as_given).reshape(points.shape[:-1])

    def distance(self, points: Floats, without: str | None = None) -> Floats:
        """Metres, at most `FAR`, from (..., 3) points to everything but one object."""
        flat = points.reshape(-1, 3)
        distances = np.full(len(flat), FAR)
        if fixed := tuple(name for name in self.obstacles if name not in self.poses):
            distances = np.minimum(distances, self._part(fixed).distance(flat))
        for name, pose in self.poses.items():
            if name != without and self.has_shape(name):
                near = norms(flat - pose[:3]) < norms(self.surface(name)).max() + distances.clip(min=0)
                if near.any():
                    distances[near] = np.minimum(distances[near], self.distance_to(name, flat[near]))
        return distances.reshape(points.shape[:-1])

    def clearance(self, name: str, poses: Floats) -> Floats:
        """(M,) metres from an object at (M, 7) poses to everything else."""
        clearances: Floats = self.distance(self.points_of(name, poses), name).min(axis=1)
        return clearances

    def fall(self, name: str, pose: Floats) -> float | None:
        """Metres by which an object at a (7,) pose would fall, straight down; None if nothing is below it."""
        fallen, start = 0.0, float(self.clearance(name, pose[None])[0])
        gap = start
        while fallen < _LONGEST_FALL:
            stride = max(gap, _FALL_STRIDE)
            after = float(self.clearance(name, shifted(pose, -(fallen + stride) * UP)[None])[0])
            if after < min(start, 0.0) - _FALL_STRIDE / 2:
                return fallen + max(min(gap, stride + after), 0.0)
            fallen, gap = fallen + stride, after
        return None

    def adopt(self, point: Floats, reach: float) -> str | None:
        """The nearest obstacle within reach of a point that is small enough to pick up. It may move from now on."""
        if self.scene is None or self.scene.distance(point[None])[0] > reach:
            return None
        distances = {
            name: float(self._part((name,)).distance(point[None])[0])
            for name, obstacle in self.obstacles.items()
            if name not in self.poses and self.has_shape(name) and norms(point - obstacle.pose.position) < _LARGEST_LOAD
        }
        for name in sorted(distances, key=distances.__getitem__):
            if distances[name] <= reach and norms(self.surface(name)).max() < _LARGEST_LOAD:
                self.poses[name] = row_of(self.obstacles[name].pose)
                return name
        return None

    def _part(self, names: tuple[str, ...]) -> TeachingScene:
        assert self.scene is not None
        if names not in self._parts:
            self._parts[names] = self.scene.only(names)
        return self._parts[names]


def _edges(shape: SimpleShape) -> Floats:
    """(E, 2, 3) the ends of lines on a shape's surface. Triangulating it would take a second to import."""
    edges: Floats
    if isinstance(shape, Mesh):
        edges = shape.vertices[shape.faces[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)]
    elif isinstance(shape, Box):
        corners = np.array(list(product((-0.5, 0.5), repeat=3)))
        edges = np.array([pair for pair in combinations(corners, 2) if (pair[0] == pair[1]).any()]) * shape.size
    else:
        around = np.linspace(0, 2 * np.pi, 17)
        circle = shape.radius * np.column_stack([np.cos(around), np.sin(around), 0 * around])
        if isinstance(shape, Cylinder):
            rings = np.array([circle + side * shape.length * UP for side in (-0.5, 0.5)])
            across = [rings[:, :-1:2].swapaxes(0, 1), np.stack([rings[:, :8:2], rings[:, 8:16:2]], 2).reshape(-1, 2, 3)]
        else:
            rings, across = np.array([np.roll(circle, axis, axis=1) for axis in range(3)]), []
        edges = np.concatenate([np.stack([rings[:, :-1], rings[:, 1:]], 2).reshape(-1, 2, 3), *across])
    return edges
