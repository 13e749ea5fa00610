"""Distances between parts that are placed in the world, whether convex or trees of triangles or voxels."""

import math

import numpy as np

from skillplan.geometry.arrays import Ints, Record
from skillplan.geometry.box_tree import STACK_SIZE, tree_encloses
from skillplan.geometry.convex import BOX, HULL, SOLID, Gap, primitive_distance, separation
from skillplan.geometry.parts import TREE, Store
from skillplan.geometry.vectors import (
    Vector,
    compose,
    load,
    load_frame,
    rotate,
    scale,
    store,
    store_frame,
    subtract,
    transform,
    untransform,
)
from skillplan.jit import inlined, subroutine

# A solid that stands for a part. For a tree it stands for one node at a time, and `root` is not negative.
PLACED = np.dtype(
    [*SOLID.descr, ("root", np.int64), ("first_vertex", np.int64), ("is_link", np.bool_)],
    align=True,
)
PAIR_STACK_SIZE = 4 * STACK_SIZE

_TOLERANCE = 0.05  # a branch is skipped if it cannot come nearer than this share of the best distance


@subroutine
def place(solid: Record, part: Record, parent: Record) -> None:
    """Make `solid` stand for a part, whose parent has the frames and the padding of another solid."""
    solid.kind, solid.first, solid.end, solid.first_vertex = part.kind, part.first, part.end, part.first
    solid.root = part.root if part.kind == TREE else -1
    solid.padding, solid.count, solid.is_link = part.padding + parent.padding, parent.count, parent.is_link
    X_PS = load_frame(part.frame)
    store(solid.centre, untransform(X_PS, load(part.centre)))
    store(solid.half, load(part.half))
    for index in range(parent.count):
        store_frame(solid.frames[index], compose(load_frame(parent.frames[index]), X_PS))


@inlined
def select(solid: Record, parts: Store, index: int) -> int:
    """Make a tree's solid stand for one node. Returns its first child, or 0 for a leaf or a convex part."""
    if solid.root < 0:
        return 0
    node = parts.nodes[solid.root + index]
    solid.kind = HULL if node.children == 0 and node.corner >= 0 else BOX
    solid.first, solid.end = solid.first_vertex + node.corner, solid.first_vertex + node.corner + 3
    store(solid.centre, load(node.centre))
    store(solid.half, load(node.half))
    return np.int64(node.children)  # type: ignore[return-value]


@inlined
def centre_of(solid: Record) -> Vector:
    return transform(load_frame(solid.frames[0]), load(solid.centre))


@inlined
def size_of(solid: Record) -> float:
    return solid.half[0] + solid.half[1] + solid.half[2]  # type: ignore[no-any-return]


@inlined
def _from_box(box: Record, p: Vector) -> tuple[float, Vector]:
    return primitive_distance(BOX, load(box.half), subtract(p, load(box.centre)))


@subroutine
def distance(a: Record, a_parts: Store, b: Record, b_parts: Store, enough: float, settled: float, stack: Ints) -> Gap:
    """`separation` between the nearest pieces of two placed parts.

    The search ends at the first pair that is no farther apart than `settled`, and then gives no lower bound.
    """
    nearest = (math.inf, (0.0, 0.0, 1.0), (0.0, 0.0, 0.0))
    skipped = nearest
    stack[0], stack[1], top = 0, 0, 2
    while top and nearest[0] > settled:
        top -= 2
        a_node, b_node = stack[top], stack[top + 1]
        a_child, b_child = select(a, a_parts, a_node), select(b, b_parts, b_node)
        a_is_larger = size_of(a) > size_of(b)
        larger, smaller = (a, b) if a_is_larger else (b, a)
        X_WL = load_frame(larger.frames[0])
        away = rotate(X_WL, _from_box(larger, untransform(X_WL, centre_of(smaller)))[1])
        gap = separation(a, a_parts.vertices, b, b_parts.vertices, scale(away, -1.0 if a_is_larger else 1.0), enough)
        if gap[0] >= enough:
            skipped = gap if gap[0] < skipped[0] else skipped
        elif a_child == 0 and b_child == 0:
            nearest, enough = gap, gap[0] - _TOLERANCE * abs(gap[0]) * (size_of(a) > 0)
        else:
            splits_a = b_child == 0 or (a_child > 0 and a_is_larger)
            split, parts, child, other = (a, a_parts, a_child, b) if splits_a else (b, b_parts, b_child, a)
            p, left = untransform(load_frame(split.frames[0]), centre_of(other)), split.root + child
            right_is_nearer = _from_box(parts.nodes[left + 1], p)[0] < _from_box(parts.nodes[left], p)[0]
            for node in (child + 1 - right_is_nearer, child + right_is_nearer):
                stack[top], stack[top + 1] = (node, b_node) if splits_a else (a_node, node)
                top += 2
    gap = nearest if nearest[0] < math.inf else skipped
    return min(nearest[0], skipped[0]), gap[1], gap[2]


@inlined
def encloses(solid: Record, parts: Store, p_W: Vector, stack: Ints) -> bool:
    """Whether a point is inside a closed mesh, of which distances see only the surface."""
    p = untransform(load_frame(solid.frames[0]), p_W)
    return solid.root >= 0 and tree_encloses(
        parts.nodes[solid.root :], parts.vertices[solid.first_vertex :], p, solid.is_link, stack
    )


@subroutine
def is_buried(a: Record, a_parts: Store, b: Record, b_parts: Store, stack: Ints) -> bool:
    """Whether a piece of `a` lies inside the mesh `b`, given that their surfaces do not meet."""
    if b.root < 0:
        return False
    X_WA, X_WB = load_frame(a.frames[0]), load_frame(b.frames[0])
    stack[0], top = 0, 1
    while top:
        top -= 1
        node = stack[top]
        child = select(a, a_parts, node)
        p_W = transform(X_WA, load(a_parts.vertices[a.first]) if a.kind == HULL else load(a.centre))
        if a.root >= 0 and not a_parts.nodes[a.root + node].is_seed:
            continue
        if _from_box(b_parts.nodes[b.root], untransform(X_WB, p_W))[0] > size_of(a) * (child > 0):
            continue
        if child:
            stack[top], stack[top + 1] = child, child + 1
            top += 2
        elif encloses(b, b_parts, p_W, stack[STACK_SIZE:]):
            return True
    return False


@subroutine
def solid_distance(a: Record, a_parts: Store, b: Record, b_parts: Store, enough: float, stack: Ints) -> Gap:
    """`distance`, but not above zero if either part lies inside the other."""
    gap = distance(a, a_parts, b, b_parts, enough, 0.0, stack)
    if gap[0] > 0 and (is_buried(a, a_parts, b, b_parts, stack) or is_buried(b, b_parts, a, a_parts, stack)):
        return 0.0, gap[1], gap[2]
    return gap
