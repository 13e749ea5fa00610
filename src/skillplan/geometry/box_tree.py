"""A hierarchy of boxes over many small pieces: the triangles of a mesh or the voxels of a cloud."""

import math
from typing import NamedTuple

import numpy as np

from skillplan.geometry.arrays import Bools, Floats, Ints, Record, Records
from skillplan.geometry.rotations import frame_of
from skillplan.geometry.vectors import Frame, Vector, cross, dot, load, subtract, unrotate, untransform
from skillplan.jit import inlined, kernel, subroutine

# A branch's children are `children` and the node after it. A leaf has none, and is the triangle that
# starts at vertex `corner`, or its own box if that is negative. At least one leaf of each connected piece is a seed,
# and so is every branch above it.
NODE = np.dtype(
    [
        ("centre", np.float64, 3),
        ("half", np.float32, 3),
        ("orientation", np.float32, 4),  # xyzw; the root is never turned
        ("children", np.int32),
        ("corner", np.int32),
        ("is_seed", np.bool_),
    ],
    align=True,
)
STACK_SIZE = 96

_MOST_SPATIAL_SPLITS = 48  # deeper nodes are halved by count, which bounds the depth
_ROUNDED_UP = 1 + 1e-7  # for single precision


class BoxTree(NamedTuple):
    nodes: Records  # the root comes first
    vertices: Floats  # three for each triangle


def triangle_tree(triangles: Floats, seeds: Bools | None = None) -> BoxTree:
    """`triangles` is (F, 3, 3). Without `seeds` (F,), each counts as a piece by itself."""
    corners = np.arange(0, 3 * len(triangles), 3)
    return BoxTree(_nodes(triangles.min(axis=1), triangles.max(axis=1), corners, seeds), triangles.reshape(-1, 3))


def voxel_tree(lower: Floats, upper: Floats) -> BoxTree:
    """Solid boxes between corners (B, 3)."""
    return BoxTree(_nodes(lower, upper, np.full(len(lower), -1)), np.empty((0, 3)))


def _nodes(lower: Floats, upper: Floats, corners: Ints, seeds: Bools | None = None) -> Records:
    nodes = np.zeros(2 * len(lower) - 1, NODE)
    pieces = np.column_stack([lower, upper, corners, np.ones(len(lower)) if seeds is None else seeds])
    _build(pieces.astype(np.float64, copy=False), np.empty((STACK_SIZE, 4), np.int64), nodes)
    return nodes


@kernel
def _build(pieces: Floats, stack: Ints, nodes: Records) -> None:
    stack[0, 0], stack[0, 1], stack[0, 2], stack[0, 3] = 0, 0, len(pieces), 0
    top, used = 1, 1
    while top:
        top -= 1
        node, first, end, depth = nodes[stack[top, 0]], stack[top, 1], stack[top, 2], stack[top, 3]
        node.orientation[3], longest = 1.0, 0
        for axis in range(3):
            low, high = math.inf, -math.inf
            for i in range(first, end):
                low, high = min(low, pieces[i, axis]), max(high, pieces[i, 3 + axis])
            node.centre[axis], node.half[axis] = (low + high) / 2, (high - low) / 2 * _ROUNDED_UP
            longest = axis if node.half[axis] > node.half[longest] else longest
        for i in range(first, end):
            if pieces[i, 7]:
                node.is_seed = True
                break
        if end - first == 1:
            node.corner = pieces[first, 6]
            continue
        middle = first
        for i in range(first, end):
            if pieces[i, longest] + pieces[i, 3 + longest] < 2 * node.centre[longest]:
                for column in range(8):
                    pieces[i, column], pieces[middle, column] = pieces[middle, column], pieces[i, column]
                middle += 1
        if not first < middle < end or depth > _MOST_SPATIAL_SPLITS:
            middle = (first + end) // 2
        node.children = used
        for start, stop in ((first, middle), (middle, end)):
            stack[top, 0], stack[top, 1], stack[top, 2], stack[top, 3] = used, start, stop, depth + 1
            top, used = top + 1, used + 1


@inlined
def node_box(node: Record) -> tuple[Frame, Vector]:
    """The frame and the half extents of a node's box."""
    turn, half = node.orientation, node.half
    quaternion = np.float64(turn[0]), np.float64(turn[1]), np.float64(turn[2]), np.float64(turn[3])
    return frame_of(quaternion, load(node.centre)), (np.float64(half[0]), np.float64(half[1]), np.float64(half[2]))


@inlined
def _is_missed(node: Record, p: Vector, direction: Vector) -> bool:
    X_TN, half = node_box(node)
    p_N, direction_N = untransform(X_TN, p), unrotate(X_TN, direction)
    enters, leaves = 0.0, math.inf
    for k in range(3):
        middle, width = -p_N[k] / direction_N[k], (half[k] + 1e-6) / abs(direction_N[k])
        enters, leaves = max(enters, middle - width), min(leaves, middle + width)
    return enters > leaves


@subroutine
def tree_encloses(nodes: Records, vertices: Floats, p: Vector, is_link: bool, stack: Ints) -> bool:
    """Whether a point is inside a mesh: a ray from it, in each of six directions, leaves more often than it enters.

    An open surface, or a room whose faces point inward, encloses nothing. A robot's link is solid even if its mesh
    has holes or faces the wrong way, so there four rays that cross unevenly suffice.
    """
    escapes = 0
    for ray in range(6):
        axis, sign = ray // 2, 1.0 if ray % 2 else -1.0
        # The slight tilt keeps the ray off the edges of meshes that are drawn on a grid.
        direction = (sign * (axis == 0) + 3.1e-7, sign * (axis == 1) + 5.3e-7, sign * (axis == 2) + 7.9e-7)
        exits = 0
        stack[0], top = 0, 1
        while top:
            top -= 1
            node = nodes[stack[top]]
            missed = _is_missed(node, p, direction)
            if not missed and node.children:
                stack[top], stack[top + 1] = node.children, node.children + 1
                top += 2
            elif not missed and node.corner >= 0:
                exits += _crossing(vertices[node.corner :], p, direction)
        escapes += exits == 0 if is_link else exits <= 0
        if escapes > 2 * is_link:
            return False
    return True


@inlined
def _crossing(corners: Floats, p: Vector, direction: Vector) -> int:
    """1 if the ray leaves through a triangle, -1 if it enters, 0 if it misses."""
    a, b, c = subtract(load(corners[0]), p), subtract(load(corners[1]), p), subtract(load(corners[2]), p)
    side = 1 if dot(a, cross(b, c)) > 0 else -1
    edges = side * dot(direction, cross(a, b)), side * dot(direction, cross(b, c)), side * dot(direction, cross(c, a))
    return side if min(edges[0], min(edges[1], edges[2])) > 0 else 0
