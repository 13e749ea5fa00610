"""A scene as flat arrays, and the distances from points to it."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from skillplan.geometry.arrays import Floats, Ints, Records
from skillplan.geometry.convex import BOX
from skillplan.geometry.parts import GRID, TREE, PartList, Parts, Store, from_part
from skillplan.geometry.pose import IDENTITY
from skillplan.geometry.shapes import Compound, Mesh, Shape, SimpleShape
from skillplan.geometry.solids import PAIR_STACK_SIZE, PLACED, distance, encloses, place
from skillplan.geometry.vectors import Frame, compose, load, store
from skillplan.jit import kernel
from skillplan.scene.fields import DistanceGrid, PointCloud

Obstacle = Shape | PointCloud | DistanceGrid
Part = SimpleShape | PointCloud | DistanceGrid  # what one row of the layout holds


def lay_out(obstacles: Sequence[Obstacle]) -> Parts:
    """One row for each part, in the world frame. A compound's parts are side by side."""
    found = PartList()
    for owner, part, frame in _parts(obstacles):
        if isinstance(part, DistanceGrid):
            half = load((np.array(part.values.shape) - 1) * part.resolution / 2)
            error = part.steepness * part.resolution * math.sqrt(3) / 2
            found.add_grid(owner, frame, part.flat_values, half, part.resolution, error)
        elif isinstance(part, PointCloud):
            found.add_tree(owner, frame, part.box_tree, part.resolution / 2)
        elif isinstance(part, Mesh):
            found.add_tree(owner, frame, part.box_tree)
        else:
            found.add_primitive(owner, frame, part)
    return found.parts()


def _parts(obstacles: Sequence[Obstacle]) -> Iterator[tuple[int, Part, Frame]]:
    """Each part, with the place of its obstacle and its own frame in the world."""
    for owner, obstacle in enumerate(obstacles):
        frame = obstacle.pose.frame
        if isinstance(obstacle, Compound):
            yield from ((owner, leaf, compose(frame, leaf.pose.frame)) for leaf in obstacle.leaves)
        else:
            yield owner, obstacle, frame


def point_distances(layout: Parts, points: Floats) -> Floats:
    """Signed distances (M,) from points (M, 3) to the nearest obstacle."""
    distances, solids = np.full(len(points), np.inf), np.zeros(2, PLACED)
    solids[["kind", "root", "count"]][0], solids["frames"][0, 0] = (BOX, -1, 1), IDENTITY.frame
    solids["box"] = IDENTITY.frame
    _point_distances(Store(*layout), points, solids, np.empty(PAIR_STACK_SIZE, np.int64), distances)
    return distances


@kernel
def _point_distances(parts: Store, points: Floats, solids: Records, stack: Ints, distances: Floats) -> None:
    point, tree = solids[0], solids[1]
    for row, part in enumerate(parts.rows):
        place(tree, parts, row, point)  # the point's frame is the world's
        for i in range(len(points)):
            p_W = load(points[i])
            gap = from_part(part, parts.values, p_W)[0] + (part.padding if part.kind == GRID else 0.0)
            if part.kind == TREE and gap < distances[i]:
                store(point.box[3], p_W)
                gap = distance(point, parts, tree, parts, math.inf, -part.padding, stack)[0]
                gap = max(gap + part.padding, 0.0)  # on a triangle, the search ends with a depth that means nothing
                gap = (-gap if encloses(tree, parts, p_W, stack) else gap) - part.padding
            distances[i] = min(distances[i], gap)
