"""Shapes as flat arrays, which is how compiled code takes obstacles and links alike."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from skillplan.geometry.arrays import Floats, Record, Records
from skillplan.geometry.box_tree import NODE, BoxTree
from skillplan.geometry.convex import BOX, CORNERS, CYLINDER, TRIANGLE, primitive_distance, unit
from skillplan.geometry.pose import ORIGIN
from skillplan.geometry.shapes import Box, Cylinder, Sphere
from skillplan.geometry.vectors import (
    Frame,
    Vector,
    add_scaled,
    load,
    load_frame,
    rotate,
    scale,
    subtract,
    transform,
    unrotate,
    untransform,
)
from skillplan.jit import inlined, subroutine
from skillplan.native import pinned

TREE, GRID = TRIANGLE + 1, TRIANGLE + 2

# A hull, box, cylinder, tree or grid, grown by `padding`. It lies in the sphere (`centre`, `radius`) and, before it is
# grown, in the box about `centre` that has the axes of `frame` and the extents `half`.
PART = np.dtype(
    [
        ("kind", np.int64),
        ("owner", np.int64),  # in a scene, its obstacle's place; for a link's cell, the exact part that it covers or -1
        ("frame", np.float64, (4, 3)),  # in the parent's frame, as is `centre`
        ("centre", np.float64, 3),
        ("radius", np.float64),
        ("half", np.float64, 3),
        ("padding", np.float64),  # for a grid, the most by which interpolation can overstate a distance
        ("root", np.int64),  # a tree's first node, or a hull's row of corners
        ("first", np.int64),  # the first vertex, or a grid's first value
        ("end", np.int64),
        ("resolution", np.float64),
        ("is_filled", np.bool_),  # all of it, less its padding if it is a cell, is truly solid
    ],
    align=True,
)


class Parts(NamedTuple):
    rows: Records
    nodes: Records
    vertices: Floats
    values: Floats
    corners: NDArray[np.float32]  # (hulls, 3, CORNERS), from each hull's centre


@pinned
class Store(NamedTuple):
    """`Parts`, as kernels take them."""

    rows: Records
    nodes: Records
    vertices: Floats
    values: Floats
    corners: NDArray[np.float32]  # (hulls, 3, CORNERS), from each hull's centre


NO_PARTS = Parts(
    np.empty(0, PART), np.empty(0, NODE), np.empty((0, 3)), np.empty(0), np.empty((0, 3, CORNERS), np.float32)
)


class PartList:
    """Gathers parts one by one. Each has an owner, and a frame in its parent's."""

    def __init__(self) -> None:
        self._rows: list[tuple[Any, ...]] = []
        self._nodes, self._vertices, self._values = ([array] for array in NO_PARTS[1:4])
        self._node_count = self._vertex_count = self._value_count = 0

    def add_primitive(self, owner: int, frame: Frame, shape: Box | Cylinder | Sphere) -> None:
        if isinstance(shape, Box):
            kind, half, padding = BOX, (shape.size[0] / 2, shape.size[1] / 2, shape.size[2] / 2), 0.0
        elif isinstance(shape, Cylinder):
            kind, half, padding = CYLINDER, (shape.radius, shape.radius, shape.length / 2), 0.0
        else:
            kind, half, padding = BOX, ORIGIN, shape.radius
        radius = math.hypot(*half[kind == CYLINDER :]) + padding
        self._rows.append((kind, owner, frame, frame[3], radius, half, padding, 0, 0, 0, 0.0, True))

    def add_tree(self, owner: int, frame: Frame, tree: BoxTree, padding: float = 0.0) -> None:
        centre, half = transform(frame, tree.nodes[0]["centre"].tolist()), tree.nodes[0]["half"].tolist()
        places = self._node_count, self._vertex_count, self._vertex_count + len(tree.vertices)
        self._rows.append((TREE, owner, frame, centre, math.hypot(*half) + padding, half, padding, *places, 0.0, True))
        self._nodes.append(tree.nodes)
        self._vertices.append(tree.vertices)
        self._node_count, self._vertex_count = self._node_count + len(tree.nodes), places[2]

    def add_grid(self, owner: int, frame: Frame, values: Floats, half: Vector, resolution: float, error: float) -> None:
        places = 0, self._value_count, self._value_count + len(values)
        self._rows.append(
            (GRID, owner, frame, transform(frame, half), math.inf, half, error, *places, resolution, True)
        )
        self._values.append(values)
        self._value_count = places[2]

    def parts(self) -> Parts:
        nodes, vertices, values = map(_joined, (self._nodes, self._vertices, self._values))
        return Parts(np.array(self._rows, PART), nodes, vertices, values, NO_PARTS.corners)


def _joined(arrays: list[Any]) -> Any:
    """Without a copy when only one array follows the empty one that gives the type."""
    return arrays[-1] if len(arrays) <= 2 else np.concatenate(arrays, dtype=arrays[0].dtype)


def join_parts(lists: Sequence[Parts]) -> Parts:
    """Several lists of hulls, primitives and trees as one. Owners, and hulls' rows of corners, stay as they are."""
    joined = Parts(*(np.concatenate(arrays, dtype=arrays[0].dtype) for arrays in zip(NO_PARTS, *lists)))
    first = nodes = vertices = 0
    for parts in lists:
        rows = joined.rows[first : first + len(parts.rows)]
        rows["root"] += nodes * (rows["kind"] == TREE)
        rows["first"] += vertices
        rows["end"] += vertices
        first, nodes, vertices = first + len(rows), nodes + len(parts.nodes), vertices + len(parts.vertices)
    return joined


@inlined
def from_part(part: Record, values: Floats, p: Vector) -> tuple[float, Vector]:
    """A quick lower bound on a point's distance from a part, and the direction away, in the parent's frame."""
    frame = load_frame(part.frame)
    if part.kind == GRID:
        distance, normal = grid_distance(part, values, untransform(frame, p))
    else:
        distance, normal = primitive_distance(
            part.kind, load(part.half), unrotate(frame, subtract(p, load(part.centre)))
        )
    return distance - part.padding, rotate(frame, normal)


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
        value = values[grid.first + (i * rows + j) * columns + k]
        u, v, w = 1 - abs(x - i), 1 - abs(y - j), 1 - abs(z - k)
        distance += u * v * w * value
        slopes = (v * w if i > x else -v * w), (u * w if j > y else -u * w), (u * v if k > z else -u * v)
        gradient = add_scaled(gradient, slopes, value)
    return (distance, unit(gradient)) if distance < -outside else (-outside, scale(outward, -1.0))
