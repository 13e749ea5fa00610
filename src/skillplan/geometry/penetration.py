"""How deep two placed parts overlap: the length of a shift that is shown to part them, so never too little."""

import math

from skillplan.geometry.arrays import Ints, Record
from skillplan.geometry.convex import Gap, separation, unit
from skillplan.geometry.parts import Store
from skillplan.geometry.solids import select, solid_distance
from skillplan.geometry.vectors import Frame, Vector, add_scaled, compose, dot, load, load_frame, scale, store, subtract
from skillplan.jit import inlined, subroutine

_DIRECTIONS = 15  # two guesses, the line between the centres, and both ways along each part's axes
_CLEAR = 2e-4  # m by which a shift overshoots, so that the parts have a normal between them
_SHORTEST_TRIAL = 0.001  # m; meshes are shifted by this, then by three times as much, and so on
_CONVERGED = 2e-5  # m
_MOST_STEPS = 8


@subroutine
def _box_of(solid: Record) -> Frame:
    return compose(load_frame(solid.frames[0]), load_frame(solid.box))


@subroutine
def _direction(a: Record, b: Record, guesses: tuple[Vector, Vector], index: int) -> Vector:
    if index < 3:
        return unit(guesses[index] if index < 2 else subtract(_box_of(a)[3], _box_of(b)[3]))
    return scale(_box_of(b if index < 9 else a)[index % 3], 1.0 if index % 2 else -1.0)


@inlined
def _shift(solid: Record, normal: Vector, length: float) -> None:
    for index in range(solid.count):
        store(solid.frames[index, 3], add_scaled(load(solid.frames[index, 3]), normal, length))


@subroutine
def _shifted(a: Record, a_parts: Store, b: Record, b_parts: Store, normal: Vector, length: float, stack: Ints) -> Gap:
    _shift(a, normal, length)
    gap = solid_distance(a, a_parts, b, b_parts, math.inf, 0.0, stack)
    _shift(a, normal, -length)
    return gap[0], gap[1], add_scaled(gap[2], normal, -length)


@subroutine
def penetration(
    a: Record, a_parts: Store, b: Record, b_parts: Store, guesses: tuple[Vector, Vector], enough: float, stack: Ints
) -> Gap:
    """A lower bound on the signed distance of parts that overlap. The search ends once it reaches `enough`.

    The best of a few directions parts them. The normal across the gap that opens is a better direction, and so on.
    """
    select(a, a_parts, 0)
    select(b, b_parts, 0)
    best = (-math.inf, guesses[0], guesses[0])
    for index in range(_DIRECTIONS):  # with nothing demanded, `separation` tries its guess alone
        along = separation(a, b, _direction(a, b, guesses, index), -math.inf, 0.0)
        best = along if along[0] > best[0] else best
        if best[0] >= enough:
            return best
    is_convex = a.root < 0 and b.root < 0
    normal, depth, trial = best[1], -best[0], _SHORTEST_TRIAL
    while not is_convex and trial < depth:  # the boxes around meshes may need far more than the meshes
        for index in range(_DIRECTIONS):
            direction = _direction(a, b, guesses, index)
            if _shifted(a, a_parts, b, b_parts, direction, trial + _CLEAR, stack)[0] > 0:
                normal, depth = direction, trial
                break
        trial *= 3
    for _ in range(_MOST_STEPS):
        gap, across, witness = _shifted(a, a_parts, b, b_parts, normal, depth + _CLEAR, stack)
        if gap <= 0:
            break
        estimate = (depth + _CLEAR) * dot(normal, across) - gap
        proven = estimate if is_convex else depth + _CLEAR - gap
        if -proven > best[0] - _CONVERGED:
            best = -proven, across, witness
        if best[0] >= enough or (depth - estimate < _CONVERGED):
            break
        normal, depth = across, estimate
    return min(best[0], 0.0), best[1], best[2]
