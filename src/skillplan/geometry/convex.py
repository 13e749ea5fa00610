"""Distances between convex solids.

Every distance here is the gap along some direction, which can only underestimate the true distance.
Rounding or an early stop therefore never reports free space that is not there.
"""

import math

import numpy as np

from skillplan.geometry.arrays import Record
from skillplan.geometry.vectors import (
    Vector,
    add,
    add_scaled,
    cross,
    dot,
    load,
    load_frame,
    norm,
    scale,
    subtract,
    transform,
    unrotate,
    untransform,
)
from skillplan.jit import inlined, subroutine

HULL, BOX, CYLINDER, TRIANGLE = range(4)
MOST_FRAMES = 16
CORNERS = 64  # of a hull, which repeats some if it has fewer

# A convex core, placed at each of `count` frames in the world. The solid is the copies' hull, grown by `padding`.
# A sphere is a box of no extent with a padding; a cylinder's half extents are (radius, radius, length / 2).
SOLID = np.dtype(
    [
        ("corners", np.float32, (3, CORNERS)),  # a hull's, from the centre of its box; none is more than `size` away
        ("size", np.float64),
        ("triangle", np.float64, (3, 3)),
        ("kind", np.int64),
        ("box", np.float64, (4, 3)),  # the frame of a box or cylinder, or of a box around the core
        ("half", np.float64, 3),
        ("padding", np.float64),
        ("count", np.int64),
        ("frames", np.float64, (MOST_FRAMES, 4, 3)),
    ],
    align=True,
)

# Distance (negative: overlap), the unit normal from the second solid to the first, a witness point on the first.
Gap = tuple[float, Vector, Vector]

_ABSOLUTE_TOLERANCE = 2e-5  # m
_RELATIVE_TOLERANCE = 0.01


@subroutine
def unit(v: Vector) -> Vector:
    length = norm(v)
    return scale(v, 1 / length) if length > 1e-12 else (0.0, 0.0, 1.0)


@inlined
def primitive_distance(kind: int, half: Vector, p: Vector) -> tuple[float, Vector]:
    """The exact signed distance from a point to a box or cylinder about the origin, and its unit gradient."""
    if kind == CYLINDER:
        radial = math.sqrt(p[0] * p[0] + p[1] * p[1])
        x, y, z = radial - half[0], -math.inf, abs(p[2]) - half[2]
        along_x = (p[0] / radial, p[1] / radial) if radial > 1e-12 else (1.0, 0.0)
    else:
        x, y, z = abs(p[0]) - half[0], abs(p[1]) - half[1], abs(p[2]) - half[2]
        along_x = (math.copysign(1.0, p[0]), 0.0)
    distance = max(x, max(y, z))
    if distance > 1e-12:
        outside = max(x, 0.0), max(y, 0.0), max(z, 0.0)
        distance = norm(outside)
        x, y, z = scale(outside, 1 / distance)
    else:
        x, y, z = (1.0, 0.0, 0.0) if x == distance else (0.0, 1.0, 0.0) if y == distance else (0.0, 0.0, 1.0)
    return distance, (x * along_x[0], x * along_x[1] + math.copysign(y, p[1]), math.copysign(z, p[2]))


@inlined
def _farthest_corner(solid: Record, d: Vector) -> int:
    """Right to within a millionth of the hull's size. A maximum of integers is what vector instructions can find."""
    x, y, z = scale(d, 2.0**24 / solid.size)
    corners, best = solid.corners, np.int32(-(2**31))
    for i in range(CORNERS):
        along = corners[0, i] * np.float32(x) + corners[1, i] * np.float32(y) + corners[2, i] * np.float32(z)
        best = max(best, np.int32(np.int32(along) * CORNERS + i))
    return int(best & (CORNERS - 1))


@inlined
def _core_support(solid: Record, d: Vector) -> Vector:
    if solid.kind == HULL:
        i = _farthest_corner(solid, d)
        return add(load(solid.box[3]), (solid.corners[0, i], solid.corners[1, i], solid.corners[2, i]))
    if solid.kind == TRIANGLE:
        a, b, c = load(solid.triangle[0]), load(solid.triangle[1]), load(solid.triangle[2])
        a = a if dot(a, d) > dot(b, d) else b
        return a if dot(a, d) > dot(c, d) else c
    X_SB, half = load_frame(solid.box), load(solid.half)
    x, y, z = unrotate(X_SB, d)
    if solid.kind == BOX:
        return transform(X_SB, (math.copysign(half[0], x), math.copysign(half[1], y), math.copysign(half[2], z)))
    stretch = half[0] / math.sqrt(x * x + y * y + 1e-300)
    return transform(X_SB, (x * stretch, y * stretch, math.copysign(half[2], z)))


@inlined
def support(solid: Record, d_W: Vector) -> Vector:
    """The point of a solid, without its padding, that lies farthest along a unit vector."""
    best, farthest = d_W, -math.inf
    for index in range(solid.count):
        X_WS = load_frame(solid.frames[index])
        point = transform(X_WS, _core_support(solid, unrotate(X_WS, d_W)))
        if dot(point, d_W) > farthest:
            best, farthest = point, dot(point, d_W)
    return best


@inlined
def _nearest_on_triangle(a: Vector, b: Vector, c: Vector) -> tuple[float, float, float]:
    """The squared distance to the origin and the weights of `b` and `c`, given that `a` takes part."""
    ab, ac = subtract(b, a), subtract(c, a)
    bb, bc, cc, toward_b, toward_c = dot(ab, ab), dot(ab, ac), dot(ac, ac), -dot(a, ab), -dot(a, ac)
    area = bb * cc - bc * bc
    u, v = cc * toward_b - bc * toward_c, bb * toward_c - bc * toward_b
    if area > 1e-12 * bb * cc and u >= 0 and v >= 0 and u + v <= area:
        u, v = u / area, v / area
    else:
        u, v = min(max(toward_b / (bb + 1e-300), 0.0), 1.0), min(max(toward_c / (cc + 1e-300), 0.0), 1.0)
        u, v = (u, 0.0) if u * (u * bb - 2 * toward_b) < v * (v * cc - 2 * toward_c) else (0.0, v)
    nearest = add_scaled(add_scaled(a, ab, u), ac, v)
    return dot(nearest, nearest), u, v


@subroutine
def _encloses_origin(a: Vector, b: Vector, c: Vector, d: Vector) -> bool:
    ab, cd = cross(a, b), cross(c, d)
    w, x, y, z = dot(b, cd), -dot(a, cd), dot(d, ab), -dot(c, ab)
    return min(min(w, x), min(y, z)) > 1e-18 or max(max(w, x), max(y, z)) < -1e-18


@subroutine
def _blend(a: Vector, b: Vector, c: Vector, u: float, v: float) -> Vector:
    return add_scaled(add_scaled(scale(a, 1 - u - v), b, u), c, v)


@subroutine
def separation(a: Record, b: Record, normal: Vector, enough: float, settled: float) -> Gap:
    """The gap between two solids, by Gilbert, Johnson and Keerthi's method.

    `normal` is a first guess, of unit length. The search stops once the gap is known to be at least `enough`, or less
    than `settled`. For solids that overlap, the depth is the least among the directions tried.
    """
    padding = a.padding + b.padding
    # A point converges in a few steps, and its distances are shown to users and stored in grids.
    is_point = a.kind == BOX and a.half[0] + a.half[1] + a.half[2] == 0
    relative_tolerance = 0.0 if is_point else _RELATIVE_TOLERANCE
    best = (-math.inf, normal, normal)
    at_most = math.inf
    witness = normal
    # Each corner of the simplex is a point of A − B with its point on A.
    first = second = third = (normal, normal)
    for iteration in range(32):
        on_a = support(a, scale(normal, -1.0))
        newest = subtract(on_a, support(b, normal))
        if dot(newest, normal) - padding > best[0]:
            best = (dot(newest, normal) - padding, normal, on_a)
        if best[0] >= enough:
            break
        if iteration == 0 and b.count == 1 and b.kind in (BOX, CYLINDER):  # a corner over a face needs no more
            p_B = untransform(load_frame(b.box), untransform(load_frame(b.frames[0]), on_a))
            at_most, witness = primitive_distance(b.kind, load(b.half), p_B)[0] - padding, on_a
        if at_most - best[0] < _ABSOLUTE_TOLERANCE + relative_tolerance * abs(best[0]):
            return best[0], best[1], witness
        if iteration == 0:
            first = second = third = (newest, on_a)
        elif iteration > 2 and _encloses_origin(newest, first[0], second[0], third[0]):
            break
        kept, also_kept = first, second
        square, u, v = _nearest_on_triangle(newest, first[0], second[0])
        for _ in range(2 if iteration > 2 else 0):
            first, second, third = second, third, first
            other = _nearest_on_triangle(newest, first[0], second[0])
            if other[0] < square:
                square, u, v = other
                kept, also_kept = first, second
        if square < 1e-16:
            break
        first, second, third = (newest, on_a), kept, also_kept
        witness = _blend(on_a, kept[1], also_kept[1], u, v)
        normal = unit(_blend(newest, kept[0], also_kept[0], u, v))
        at_most = math.sqrt(square) - padding
        if at_most < settled:
            break
    return best
