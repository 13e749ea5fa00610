"""Obstacles that come as samples: point clouds and signed distance grids."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from skillplan.errors import SkillplanError
from skillplan.geometry.arrays import Floats, checked_array, checked_size
from skillplan.geometry.box_tree import BoxTree, voxel_tree
from skillplan.geometry.fixed import lock
from skillplan.geometry.shapes import Bounds, Placed
from skillplan.geometry.vectors import load, scale

MOST_POINTS = 20_000_000
MOST_GRID_CELLS = 100_000_000


@dataclass(frozen=True, eq=False)
class PointCloud(Placed):
    """Points (N, 3) in the cloud's own frame, in metres.

    The points in each voxel of edge `resolution` become one box, grown by half the resolution so that
    neighbours close up into a surface.
    """

    points: Floats = field(repr=False)
    resolution: float = 0.01

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "points", checked_array(self.points, "A cloud's points", (None, 3)))
        object.__setattr__(self, "resolution", checked_size(self.resolution, "A cloud's resolution"))
        if not 0 < len(self.points) <= MOST_POINTS:
            raise SkillplanError(f"A cloud must have 1 to {MOST_POINTS:,} points, not {len(self.points):,}.")
        lock(self.points)

    def __repr__(self) -> str:
        return f"<PointCloud {self.name!r}: {len(self.points):,} points at {self.resolution:g} m>"

    @cached_property
    def bounds(self) -> Bounds:
        """Around most of the points, since a sensor's stray ones can be anywhere."""
        return Bounds.around(np.percentile(self.points[:: len(self.points) // 1000 + 1], (5, 95), axis=0))

    @cached_property
    def box_tree(self) -> BoxTree:
        """The occupied voxels, arranged for distance queries."""
        # Strays beyond a million voxels share the outermost ones, whose boxes still contain them.
        voxels = np.floor(self.points / self.resolution).clip(-(2**20), 2**20 - 1).astype(np.int64) + 2**20
        keys = voxels[:, 0] << 42 | voxels[:, 1] << 21 | voxels[:, 2]
        order = np.argsort(keys)
        firsts = np.flatnonzero(np.diff(keys[order], prepend=-1))
        points = self.points[order]
        return voxel_tree(np.minimum.reduceat(points, firsts), np.maximum.reduceat(points, firsts))


@dataclass(frozen=True, eq=False)
class DistanceGrid(Placed):
    """Signed distances (X, Y, Z) in metres, sampled `resolution` apart, with sample (0, 0, 0) at the pose.

    Nothing is known about the space outside a grid, so it counts as occupied.
    """

    values: Floats = field(repr=False)
    resolution: float
    flat_values: Floats = field(init=False, repr=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        check_grid_shape(np.shape(self.values))
        object.__setattr__(self, "values", checked_array(self.values, "A grid's values", (None, None, None)))
        object.__setattr__(self, "resolution", checked_size(self.resolution, "A grid's resolution"))
        # Kernels take this view, which stays writable: a read-only array would make each compile again.
        object.__setattr__(self, "flat_values", self.values.ravel())
        lock(self.values)

    @property
    def bounds(self) -> Bounds:
        size = load((np.array(self.values.shape) - 1) * self.resolution)
        return Bounds(scale(size, 0.5), size)

    @cached_property
    def steepness(self) -> float:
        """The largest slope between neighbours: 1 for true distances, up to 2 if measured between voxel centres."""
        return max(1.0, *(float(np.abs(np.diff(self.values, axis=k)).max()) / self.resolution for k in range(3)))


def check_grid_shape(shape: tuple[int, ...]) -> None:
    if len(shape) != 3 or min(shape) < 2 or np.prod(shape, dtype=np.float64) > MOST_GRID_CELLS:
        raise SkillplanError(
            f"A grid needs 2 or more samples on each of 3 axes and at most {MOST_GRID_CELLS:,} in all, not {shape}."
        )
