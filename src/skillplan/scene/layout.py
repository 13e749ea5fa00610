"""A scene as flat arrays, and the distance queries that compiled code runs on them."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from skillplan.geometry.arrays import Floats, Ints, Record, Records
from skillplan.geometry.box_tree import NODE, STACK_SIZE, tree_encloses, tree_separation
from skillplan.geometry.convex import BOX, CYLINDER, primitive_distance, unit
from skillplan.geometry.pose import ORIGIN
from skillplan.geometry.shapes import Box, Compound, Cylinder, Mesh, Shape, SimpleShape, Sphere
from skillplan.geometry.vectors import (
    Frame,
    Vector,
    add_scaled,
    compose,
    load,
    load_frame,
    scale,
    subtract,
    untransform,
)
from skillplan.jit import inlined, kernel, subroutine
from skillplan.scene.fields import DistanceGrid, PointCloud

Obstacle = Shape | PointCloud | DistanceGrid
Part = SimpleShape | PointCloud | DistanceGrid  # what one row of the layout holds

TREE, GRID = CYLINDER + 1, CYLINDER + 2
OBSTACLE = np.dtype(
    [
        ("kind", np.int64),
        ("owner", np.int64),  # the place in `Scene.obstacles`; a compound has a row for each part, side by side
        ("frame", np.float64, (4, 3)),
        ("half", np.float64, 3),  # of a primitive's core or of a grid
        ("padding", np.float64),  # for a grid, the most by which interpolation can overstate a distance
        ("first_node", np.int64),
        ("first_vertex", np.int64),
        ("first_value", np.int64),
        ("resolution", np.float64),
    ],
    align=True,
)


class Layout(NamedTuple):
    obstacles: Records
    nodes: Records
    vertices: Floats
    values: Floats


_NO_NODES, _NO_VERTICES, _NO_VALUES = np.empty(0, NODE), np.empty((0, 3)), np.empty(0)


def lay_out(obstacles: Sequence[Obstacle]) -> Layout:
    rows = []
    nodes, vertices, values = [_NO_NODES], [_NO_VERTICES], [_NO_VALUES]
    firsts = (0, 0, 0)
    for owner, obstacle, frame in _parts(obstacles):
        kind, half, padding, resolution = _core(obstacle)
        rows.append((kind, owner, frame, half, padding, *firsts, resolution))
        if isinstance(obstacle, Mesh | PointCloud):
            nodes.append(obstacle.box_tree.nodes)
            vertices.append(obstacle.box_tree.vertices)
            firsts = (firsts[0] + len(nodes[-1]), firsts[1] + len(vertices[-1]), firsts[2])
        elif isinstance(obstacle, DistanceGrid):
            values.append(obstacle.flat_values)
            firsts = (firsts[0], firsts[1], firsts[2] + len(values[-1]))
    return Layout(np.array(rows, dtype=OBSTACLE), _joined(nodes), _joined(vertices), _joined(values))


def _parts(obstacles: Sequence[Obstacle]) -> Iterator[tuple[int, Part, Frame]]:
    """Each part, with the place of its obstacle and its own frame in the world."""
    for owner, obstacle in enumerate(obstacles):
        frame = obstacle.pose.frame
        if isinstance(obstacle, Compound):
            yield from ((owner, leaf, compose(frame, leaf.pose.frame)) for leaf in obstacle.leaves)
        else:
            yield owner, obstacle, frame


def _core(obstacle: Part) -> tuple[int, Vector, float, float]:
    """Kind, half extents, padding and resolution."""
    if isinstance(obstacle, Box):
        return BOX, (obstacle.size[0] / 2, obstacle.size[1] / 2, obstacle.size[2] / 2), 0.0, 0.0
    if isinstance(obstacle, Cylinder):
        return CYLINDER, (obstacle.radius, obstacle.radius, obstacle.length / 2), 0.0, 0.0
    if isinstance(obstacle, Sphere):
        return BOX, ORIGIN, obstacle.radius, 0.0
    if isinstance(obstacle, DistanceGrid):
        half = load((np.array(obstacle.values.shape) - 1) * obstacle.resolution / 2)
        return GRID, half, obstacle.steepness * obstacle.resolution * math.sqrt(3) / 2, obstacle.resolution
    return TREE, ORIGIN, obstacle.resolution / 2 if isinstance(obstacle, PointCloud) else 0.0, 0.0


def _joined(arrays: list[Any]) -> Any:
    """Without a copy when only one array follows the empty one that gives the type."""
    return arrays[-1] if len(arrays) <= 2 else np.concatenate(arrays)


def point_distances(layout: Layout, points: Floats) -> Floats:
    """Signed distances (M,) from points (M, 3) to the nearest obstacle."""
    distances = np.full(len(points), np.inf)
    _point_distances(layout, points, np.empty(STACK_SIZE, np.int64), distances)
    return distances


@subroutine
def grid_distance(grid: Record, values: Floats, p: Vector) -> tuple[float, Vector]:
    """The trilinear distance at a point in the grid's frame, or that to its border if less, and the direction away."""
    half = load(grid.half)
    outside, outward = primitive_distance(BOX, half, subtract(p, half))
    if not outside < -1e-9:
        return -outside, scale(outward, -1.0)
    x, y, z = scale(p, 1 / grid.resolution)
    rows, columns = round(2 * half[1] / grid.resolution) + 1, round(2 * half[2] / grid.resolution) + 1
    distance, gradient = 0.0, (0.0, 0.0, 0.0)
    for corner in range(8):
        i, j, k = int(x) + (corner >> 2), int(y) + (corner >> 1 & 1), int(z) + (corner & 1)
        value = values[grid.first_value + (i * rows + j) * columns + k]
        u, v, w = 1 - abs(x - i), 1 - abs(y - j), 1 - abs(z - k)
        distance += u * v * w * value
        slopes = (v * w if i > x else -v * w), (u * w if j > y else -u * w), (u * v if k > z else -u * v)
        gradient = add_scaled(gradient, slopes, value)
    return (distance, unit(gradient)) if distance < -outside else (-outside, scale(outward, -1.0))


@inlined
def encloses(layout: Layout, obstacle: Record, p_W: Vector, stack: Ints) -> bool:
    """Whether a point is inside a closed mesh, of which distances see only the surface."""
    return bool(obstacle.kind == TREE) and tree_encloses(
        layout.nodes[obstacle.first_node :],
        layout.vertices[obstacle.first_vertex :],
        untransform(load_frame(obstacle.frame), p_W),
        stack,
    )


@kernel
def _point_distances(layout: Layout, points: Floats, stack: Ints, distances: Floats) -> None:
    for obstacle in layout.obstacles:
        nodes, vertices = layout.nodes[obstacle.first_node :], layout.vertices[obstacle.first_vertex :]
        for i in range(len(points)):
            x, y, z, origin = X_WO = load_frame(obstacle.frame)
            p_W = load(points[i])
            if obstacle.kind == GRID:
                distance = grid_distance(obstacle, layout.values, untransform(X_WO, p_W))[0]
            elif obstacle.kind == TREE:
                point, X_PO = (BOX, 0, 0, ORIGIN, 0.0), (x, y, z, subtract(origin, p_W))
                distance = tree_separation(point, vertices, (ORIGIN, 0.0), nodes, vertices, X_PO, math.inf, stack)[0]
                distance = max(distance, 0.0)  # on a triangle, the search ends with a depth that means nothing
                distance = (-distance if encloses(layout, obstacle, p_W, stack) else distance) - obstacle.padding
            else:
                distance = primitive_distance(obstacle.kind, load(obstacle.half), untransform(X_WO, p_W))[0]
                distance -= obstacle.padding
            distances[i] = min(distances[i], distance)
