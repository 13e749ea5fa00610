"""A proof that a whole curve is free of collision, by conservative advancement."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from skillplan.collision.probe import enter, measure, move_to
from skillplan.collision.workspace import ALL, SCENE, Workspace
from skillplan.geometry.arrays import Floats, Ints
from skillplan.geometry.splines import derivative_at
from skillplan.jit import kernel

TOUCH = 5e-5  # m; a gap this small counts as contact, which also bounds the number of steps
_REMEASURE = 0.012  # m of slack beyond its margin below which a check is measured afresh
_SPENT = 0.85  # the share of its slack that a step may use; the rest is proven room
_PIECES = 2  # of a segment, each with its own bound on speed


class Sweep(NamedTuple):
    contact_time: float | None  # seconds; None if the curve is free
    check: int  # the one that makes the contact
    room: Floats  # (checks,) metres that each is proven to keep beyond its margins, up to the contact if there is one
    closest: Floats  # (checks,) the least distance that was measured, which is near the truth if below what was watched
    interval: int  # in which the contact is


def sweep(
    space: Workspace,
    knots: Floats,
    spline: Floats,
    ends: ArrayLike,
    modes: ArrayLike,
    margins: ArrayLike,
    watched: float = 0.0,
) -> Sweep:
    """Follow a spline, in steps too short for any check to come within its margin unseen.

    Args:
        ends: (I,) rising times at which the intervals end. The last runs to the end of the curve in any case.
        modes: (I,) the mode of each interval.
        margins: (I, checks) metres; negative to allow an overlap, and -inf to skip a check.
        watched: distances to the scene are measured closely up to this many metres beyond their margins.
    """
    checks = len(space.slack)
    indices = np.array(modes, np.int64, ndmin=1)
    times, limits = np.empty(len(indices)), np.empty((len(indices), checks))
    times[:], limits[:] = ends, margins
    results, scratch = np.full((2, checks), np.inf), np.empty((4, max(checks, spline.shape[2])))
    if spline.shape[::2] != (len(knots) - 1, len(space.q)) or not len(indices):
        raise ValueError("The spline does not fit its knots and the robot, or there is no interval.")
    time, check, interval = _sweep(space, np.array(knots), spline, times, indices, limits, watched, scratch, results)
    if check < -1:
        raise IndexError(f"There are only {len(space.arm.measures)} modes.")
    return Sweep(None if check < 0 else time, check, results[0], results[1], interval)


@kernel
def _sweep(
    space: Workspace,
    knots: Floats,
    spline: Floats,
    ends: Floats,
    modes: Ints,
    margins: Floats,
    watched: float,
    scratch: Floats,
    results: Floats,
) -> tuple[float, int, int]:
    """Returns the first contact's time, check and interval; the check is -1 for none, -2 for a bad mode."""
    dofs, slack, levers = spline.shape[2], space.slack, space.arm.levers_by_dof
    q, speeds, spares, budgets, room, closest = scratch[0], scratch[1], scratch[2], scratch[3], results[0], results[1]
    interval, is_due = 0, True
    for piece in range(_PIECES * len(spline)):
        segment, start = spline[piece // _PIECES], knots[piece // _PIECES]
        length = knots[piece // _PIECES + 1] - start
        u, end = piece % _PIECES / _PIECES, (piece % _PIECES + 1) / _PIECES
        for check in range(len(slack)):
            speeds[check] = 1e-12
        for dof in range(dofs):  # Taylor's series about the piece's middle bounds the rate
            rate, weight = 0.0, 1.0
            for order in range(1, len(segment)):
                rate += abs(derivative_at(segment, dof, order, (u + end) / 2)) * weight
                weight *= (end - u) / 2 / order
            for check in range(len(slack)):
                speeds[check] += levers[dof, check] * rate
        is_last = piece == _PIECES * len(spline) - 1
        while u < end or (is_due and is_last):
            if is_due:
                if not 0 <= modes[interval] < len(space.arm.measures):
                    return 0.0, -2, interval
                enter(space, modes[interval])
                for dof in range(dofs):
                    q[dof] = derivative_at(segment, dof, 0, u)
                move_to(space, q)
                for check in range(len(slack)):
                    margin = margins[interval, check]
                    reach = margin + (max(watched, _REMEASURE) if space.arm.checks[check, 1] == SCENE else _REMEASURE)
                    if not slack[check] >= reach:
                        measure(space, check, reach, 0, ALL)
                    spares[check] = (
                        math.inf if margin == -math.inf or slack[check] == math.inf else slack[check] - margin
                    )
                    if not spares[check] > TOUCH:
                        return start + u * length, check, interval
                    budgets[check] = _SPENT * spares[check]
                    if margin > -math.inf:
                        closest[check] = min(closest[check], slack[check])
            switch = max((ends[interval] - start) / length, u) if interval < len(ends) - 1 else math.inf
            stop = min(end, switch)
            step = stop - u
            for check in range(len(slack)):
                step = min(step, budgets[check] / speeds[check])
            if not step >= 0:
                return start + u * length, 0, interval
            for check in range(len(slack)):
                budgets[check] = max(budgets[check] - step * speeds[check], 0.0)
                spares[check] -= step * speeds[check]
                room[check] = min(room[check], spares[check])
            is_due = step < stop - u
            u = u + step if is_due else stop
            if not is_due and (switch <= end or (is_last and u >= end and interval < len(ends) - 1)):
                interval, is_due = interval + 1, True
    return 0.0, -1, -1
