"""The knots of a result: few, on the grid of its samples, and exact at the ends."""

import math

import numpy as np

from skillplan.geometry.arrays import Bools, Floats, Ints
from skillplan.geometry.extremes import hull, magnitude
from skillplan.geometry.splines import differentiated, hermite, polynomial, value_at
from skillplan.jit import kernel
from skillplan.robot.limits import JointLimits

_FROM_CUBIC = 1e-4  # rad or m by which a controller that ignores accelerations may leave a long segment
_PROBES = 6  # points at which a long segment is compared with the steps that it replaces


def needed_knots(states: Floats, step: float, limits: JointLimits, tolerance: float, kept: Bools) -> Ints:
    """Few of the knots, among them those `kept`, such that quintics between them stay close and within the limits."""
    chosen = np.empty(len(kept), np.int64)
    return chosen[: _merge(states, step, *limits[:2], *limits[4:7], tolerance, kept, chosen)]


@kernel
def onto_grid(knots: Floats, slowness: float, step: float, steps: int, real_knots: Floats, times: Floats) -> int:
    """Fill in a path's knots in real time, and the `times` on the grid that stand for them. Returns how many.

    A knot off the grid is replaced by its neighbours on it, so the curve changes only between those two.
    """
    count, latest = 0, -1
    for i in range(len(knots)):
        real_knots[i] = (knots[i] - knots[0]) * slowness
        place = real_knots[i] / step
        for neighbour in (math.floor(place + 1e-6), min(math.ceil(place - 1e-6), steps)):
            if neighbour > latest:
                times[count], latest = neighbour * step, neighbour
                count += 1
    return count


@kernel
def pin_ends(spline: Floats, start: Floats, states: Floats) -> float:
    """Make the states (3, N, joints) run exactly from the path's start to rest at its end.

    `start` is a velocity and an acceleration, or empty for rest. Returns by how much that changed a rate.
    """
    change = 0.0
    for dof in range(states.shape[2]):
        states[0, 0, dof], states[0, -1, dof] = spline[0, 0, dof], value_at(polynomial(spline, -1, dof), 1.0)
        for order in range(1, 3):
            first = start[order - 1, dof] if len(start) else 0.0
            change = max(change, abs(states[order, 0, dof] - first), abs(states[order, -1, dof]))
            states[order, 0, dof], states[order, -1, dof] = first, 0.0
    return change


@kernel
def _merge(
    states: Floats,
    step: float,
    lower: Floats,
    upper: Floats,
    velocity: Floats,
    acceleration: Floats,
    jerk: Floats,
    tolerance: float,
    kept: Bools,
    chosen: Ints,
) -> int:
    """Each segment first tries twice the length of the one before, and is halved until it fits."""
    first, count, length, chosen[0] = 0, 1, 1, 0
    while first < len(kept) - 1:
        last = first + 1
        while last < min(first + 2 * length, len(kept) - 1) and not kept[last]:
            last += 1
        length, dof = last - first, 0
        while length > 1 and dof < len(lower):
            c, rate = hermite(states, first, first + length, dof, length * step), 1 / (length * step)
            low, high = hull(c)
            start = states[0, first, dof]
            fits = low >= min(lower[dof], start) and high <= max(upper[dof], start)
            fits &= max(abs(c[4] + 2 * c[5]), abs(c[4] + 3 * c[5])) / 16 <= _FROM_CUBIC
            for inner in range(1, length, max(length // _PROBES, 1)):
                fits &= abs(value_at(c, inner / length) - states[0, first + inner, dof]) <= tolerance
            for limit in (velocity[dof], acceleration[dof], jerk[dof]):
                c = differentiated(c, rate)
                fits &= magnitude(c) <= limit
            length, dof = (length, dof + 1) if fits else (length // 2, 0)
        chosen[count] = first = first + length
        count += 1
    return count
