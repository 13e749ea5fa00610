"""Distances between parts that are placed in the world, whether convex or trees of triangles or voxels."""

import math

import numpy as np

from skillplan.geometry.arrays import Ints, Record
from skillplan.geometry.box_tree import STACK_SIZE, node_box, tree_encloses
from skillplan.geometry.convex import BOX, CORNERS, HULL, SOLID, TRIANGLE, Gap, separation, unit
from skillplan.geometry.parts import TREE, Store
from skillplan.geometry.vectors import (
    Frame,
    Vector,
    compose,
    dot,
    load,
    load_frame,
    norm,
    relative,
    rotate,
    scale,
    store,
    store_frame,
    subtract,
    transform,
    unrotate,
    untransform,
)
from skillplan.jit import inlined, subroutine

# A solid that stands for a part. For a tree it stands for one node at a time, and `root` is not negative.
PLACED = np.dtype([*SOLID.descr, ("root", np.int64), ("first_vertex", np.int64), ("is_link", np.bool_)], align=True)
PAIR_STACK_SIZE = 4 * STACK_SIZE

_TOLERANCE = 0.05  # a branch is skipped if it cannot come nearer than this share of the best distance


@subroutine
def place(solid: Record, parts: Store, row: int, parent: Record) -> None:
    """Make `solid` stand for a part, whose parent has the frames and the padding of another solid."""
    part, is_tree = parts.rows[row], parts.rows[row].kind == TREE
    solid.kind, solid.root, solid.first_vertex = part.kind, part.root if is_tree else -1, part.first
    solid.padding, solid.count, solid.is_link = part.padding + parent.padding, parent.count, parent.is_link
    X_PS = load_frame(part.frame)
    store_frame(solid.box, (X_PS[0], X_PS[1], X_PS[2], load(part.centre)))
    store(solid.half, load(part.half))
    for index in range(parent.count):
        X_WP = load_frame(parent.frames[index])
        store_frame(solid.frames[index], compose(X_WP, X_PS) if is_tree else X_WP)
    if part.kind == HULL:
        solid.size, corners = part.radius, parts.corners[part.root]
        for i in range(CORNERS):
            solid.corners[0, i], solid.corners[1, i], solid.corners[2, i] = corners[0, i], corners[1, i], corners[2, i]


@inlined
def _box(solid: Record, parts: Store, index: int) -> tuple[Frame, Vector, int]:
    """The frame and half extents of the box around a node or a convex part, and its first child or 0."""
    if solid.root < 0:
        return load_frame(solid.box), load(solid.half), 0
    node = parts.nodes[solid.root + index]
    X_SN, half = node_box(node)
    return X_SN, half, int(node.children)


@subroutine
def select(solid: Record, parts: Store, index: int) -> None:
    """Make a tree's solid stand for one node."""
    if solid.root >= 0:
        node = parts.nodes[solid.root + index]
        X_SN, half = node_box(node)
        store_frame(solid.box, X_SN)
        store(solid.half, half)
        solid.kind = TRIANGLE if node.children == 0 and node.corner >= 0 else BOX
        for corner in range(3 if solid.kind == TRIANGLE else 0):
            store(solid.triangle[corner], load(parts.vertices[solid.first_vertex + node.corner + corner]))


@inlined
def _beyond(offset: Vector, half: Vector) -> Vector:
    """From a box about the origin to a point."""
    return (
        math.copysign(max(abs(offset[0]) - half[0], 0.0), offset[0]),
        math.copysign(max(abs(offset[1]) - half[1], 0.0), offset[1]),
        math.copysign(max(abs(offset[2]) - half[2], 0.0), offset[2]),
    )


@inlined
def _magnitudes(v: Vector) -> Vector:
    return abs(v[0]), abs(v[1]), abs(v[2])


@inlined
def _between_boxes(X_AB: Frame, a_half: Vector, b_half: Vector) -> Vector:
    """A vector in A, from box B toward box A, that is no longer than their distance.

    Each box in turn is replaced by the box around it that has the other's axes.
    """
    x, y, z = _magnitudes(X_AB[0]), _magnitudes(X_AB[1]), _magnitudes(X_AB[2])
    in_a = _beyond(X_AB[3], transform((x, y, z, a_half), b_half))
    widened = dot(x, a_half) + b_half[0], dot(y, a_half) + b_half[1], dot(z, a_half) + b_half[2]
    in_b = _beyond(unrotate(X_AB, X_AB[3]), widened)
    return scale(in_a if dot(in_a, in_a) >= dot(in_b, in_b) else rotate(X_AB, in_b), -1.0)


@subroutine
def distance(a: Record, a_parts: Store, b: Record, b_parts: Store, enough: float, settled: float, stack: Ints) -> Gap:
    """`separation` between the nearest pieces of two placed parts.

    The search ends at the first pair that is no farther apart than `settled`, and then gives no lower bound.
    """
    X_WA, padding, is_still = load_frame(a.frames[0]), a.padding + b.padding, a.count + b.count == 2
    X_AB = relative(X_WA, load_frame(b.frames[0]))
    # Boxes serve for the branches of a tree, unless they meet something that a box fits badly.
    are_boxes = is_still and (a.root >= 0 or a.kind == BOX) and (b.root >= 0 or b.kind == BOX)
    nearest, skipped = (math.inf, (0.0, 0.0, 1.0), (0.0, 0.0, 0.0)), math.inf
    stack[0], stack[1], top = 0, 0, 2
    while top and nearest[0] > settled:
        top -= 2
        a_node, b_node = stack[top], stack[top + 1]
        X_AM, a_half, a_child = _box(a, a_parts, a_node)
        X_BN, b_half, b_child = _box(b, b_parts, b_node)
        X_AN = compose(X_AB, X_BN)
        X_MN = relative(X_AM, X_AN)
        apart = _between_boxes(X_MN, a_half, b_half)
        gap = norm(apart) - padding if is_still and dot(apart, apart) > 0 else -math.inf
        if gap < enough and not (are_boxes and a_child + b_child):
            select(a, a_parts, a_node)
            select(b, b_parts, b_node)
            guess = unit(apart if dot(apart, apart) > 0 else scale(X_MN[3], -1.0))
            found = separation(
                a, b, rotate(X_WA, rotate(X_AM, guess)), enough, enough if a_child + b_child else -math.inf
            )
            gap = found[0]
            if gap < enough and not a_child + b_child:
                nearest, enough = found, gap - _TOLERANCE * abs(gap) * (dot(a_half, a_half) > 0)
                continue
        if gap >= enough:
            skipped = min(skipped, gap)
            continue
        splits_a = b_child == 0 or (a_child > 0 and dot(a_half, a_half) > dot(b_half, b_half))
        nodes, child = (a_parts.nodes[a.root :], a_child) if splits_a else (b_parts.nodes[b.root :], b_child)
        p = X_AN[3] if splits_a else untransform(X_AB, X_AM[3])
        to_left, to_right = subtract(p, load(nodes[child].centre)), subtract(p, load(nodes[child + 1].centre))
        right_is_nearer = dot(to_right, to_right) < dot(to_left, to_left)
        for node in (child + 1 - right_is_nearer, child + right_is_nearer):
            stack[top], stack[top + 1] = (node, b_node) if splits_a else (a_node, node)
            top += 2
    return min(nearest[0], skipped), nearest[1], nearest[2]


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
    X_WA = load_frame(a.frames[0])
    X_BR, b_half, _ = _box(b, b_parts, 0)
    X_RA = relative(compose(load_frame(b.frames[0]), X_BR), X_WA)
    stack[0], top = 0, 1
    while top:
        top -= 1
        node = stack[top]
        if a.root >= 0 and not a_parts.nodes[a.root + node].is_seed:
            continue
        X_AN, half, child = _box(a, a_parts, node)
        if norm(_between_boxes(compose(X_RA, X_AN), b_half, half)) > 0:
            continue
        if child:
            stack[top], stack[top + 1] = child, child + 1
            top += 2
            continue
        select(a, a_parts, node)
        if encloses(
            b, b_parts, transform(X_WA, load(a.triangle[0]) if a.kind == TRIANGLE else X_AN[3]), stack[STACK_SIZE:]
        ):
            return True
    return False


@subroutine
def solid_distance(
    a: Record, a_parts: Store, b: Record, b_parts: Store, enough: float, settled: float, stack: Ints
) -> Gap:
    """`distance`, but not above zero if either part lies inside the other."""
    gap = distance(a, a_parts, b, b_parts, enough, settled, stack)
    if gap[0] > settled and (is_buried(a, a_parts, b, b_parts, stack) or is_buried(b, b_parts, a, a_parts, stack)):
        return 0.0, gap[1], gap[2]
    return gap
