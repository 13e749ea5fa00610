"""The quickest way along a path under limits on velocity, acceleration, torque and the tool's speed.

This is TOPP-RA (Pham and Pham, 2018). The unknown is x, the squared pace, at the nodes of a grid, and it is linear in
between. A backward pass finds the greatest x from which the end can still be reached, and a forward pass takes it.
Acceleration is quadratic over an interval, so bounding its three Bernstein coefficients bounds it all the way.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from skillplan.geometry.arrays import Floats
from skillplan.jit import kernel, subroutine
from skillplan.robot.robot import Robot
from skillplan.timing.grid import PACE_CHANGE, Budget, Grid, speed_ceilings

_SETTLING = 0.1  # s after a moving start, during which some acceleration is left for joining the path
_SETTLING_SHARE = 0.8


class Profile(NamedTuple):
    """Nominal time against real time, with a constant second derivative between the nodes."""

    nominal: Floats
    paces: Floats
    times: Floats


def quickest_profile(robot: Robot, grid: Grid, budget: Budget, loads: Floats, pace: float) -> Profile:
    """From a `pace` at the grid's first node, or from rest if that is NaN, to rest.

    If that pace is too high to keep the limits, the profile brakes as hard as they allow.
    """
    positions, tangents, _ = grid.states
    ceilings = speed_ceilings(robot, grid, budget, math.isnan(pace))

    # Each bounded quantity is terms[0] + terms[1] × s̈ + terms[2] × ṡ², where s is nominal time.
    terms, bounds = grid.states, budget.acceleration
    if budget.effort is not None:
        still = np.zeros_like(positions)
        torques = [
            robot.dynamics.holding_torques(positions, grid.nominal, loads),
            robot.dynamics.torques(np.array([positions, still, tangents]), grid.nominal, loads, gravity=0.0),
            robot.dynamics.torques(grid.states, grid.nominal, loads, gravity=0.0),
        ]
        terms, bounds = (
            np.concatenate([terms, torques], axis=2),
            np.concatenate([bounds, budget.effort * robot.dynamics.max_effort]),
        )

    if budget.eased:
        terms = terms.copy()
        for begin, end in budget.eased:
            terms[1:, slice(*np.searchsorted(grid.nominal, [begin, end])), : len(budget.acceleration)] *= 2

    count = len(grid.paces)
    nodes = np.empty((5, count + 1))
    rows = np.empty((count, 3 * len(bounds) + 1, 4))
    _two_passes(grid.nominal, grid.paces, ceilings, terms, bounds, len(budget.acceleration), pace, rows, nodes)
    return Profile(nodes[0], nodes[1], nodes[2])


# A row links x and y, the squared paces at an interval's ends: x ≤ back + slope × y, and y ≤ forth + x / slope.
_BACK, _SLOPE, _FORTH, _INVERSE_SLOPE = range(4)


@kernel
def _two_passes(
    nominal: Floats,
    paces: Floats,
    ceilings: Floats,
    terms: Floats,
    bounds: Floats,
    dofs: int,
    pace: float,
    rows: Floats,
    nodes: Floats,
) -> None:
    """Fills `nodes` with nominal time, pace, real time, the greatest x, and the greatest y of each interval."""
    count, greatest, tops = len(paces), nodes[3], nodes[4]
    greatest[count] = ceilings[-1]
    for i in range(count - 1, -1, -1):
        length = nominal[2 * i + 2] - nominal[2 * i]
        cap = _fill_rows(terms, bounds, dofs, 2 * i, 0.5 / length, rows[i])
        change = 2 * length * paces[i] / PACE_CHANGE
        rows[i, -1, _BACK] = rows[i, -1, _FORTH] = change
        rows[i, -1, _SLOPE] = rows[i, -1, _INVERSE_SLOPE] = 1.0
        greatest[i], tops[i] = _corner(rows[i], min(cap, ceilings[2 * i]), min(cap, greatest[i + 1]))

    from_rest = math.isnan(pace)
    x = greatest[0] if from_rest else pace * pace
    nodes[0, 0], nodes[1, 0], nodes[2, 0] = nominal[0], math.sqrt(x), 0.0
    for i in range(count):
        y = _least(rows[i], _FORTH, x)[0]
        if not from_rest and nodes[2, i] < _SETTLING and y > x:
            y = x + _SETTLING_SHARE * (y - x)
        y = min(y, tops[i])
        if x > greatest[i]:
            for row in range(rows.shape[1] - 1):
                y = max(y, min((x - rows[i, row, _BACK]) * rows[i, row, _INVERSE_SLOPE], x))
        x = y
        nodes[0, i + 1], nodes[1, i + 1] = nominal[2 * i + 2], math.sqrt(x)
        nodes[2, i + 1] = nodes[2, i] + 2 * (nodes[0, i + 1] - nodes[0, i]) / (nodes[1, i] + nodes[1, i + 1])


@subroutine
def _fill_rows(terms: Floats, bounds: Floats, dofs: int, first: int, per_length: float, rows: Floats) -> float:
    """Returns a cap on both x and y, which stands for the rows that grow with both.

    All other rows allow more x for more y, so the greatest x and y can be had together.
    """
    cap = np.inf
    for column in range(len(bounds)):
        push0, push1, push2 = terms[1, first, column], terms[1, first + 1, column], terms[1, first + 2, column]
        bend0, bend1, bend2 = terms[2, first, column], terms[2, first + 1, column], terms[2, first + 2, column]
        for k in range(3):
            if k == 1:
                push, on_x, on_y = 2 * push1 - (push0 + push2) / 2, bend1 - bend0 / 2, bend1 - bend2 / 2
            else:
                push, on_x, on_y = (push0, bend0, 0.0) if k == 0 else (push2, 0.0, bend2)
            on_x, on_y = on_x - push * per_length, on_y + push * per_length
            weight = terms[0, first + k, column] if column >= dofs else 0.0
            if on_x < 0 or (on_x == 0 and on_y < 0):
                on_x, on_y, weight = -on_x, -on_y, -weight
            row, bound = 3 * column + k, bounds[column]
            if on_y < 0 and on_x > 1e-100:
                per_x, per_y = 1 / on_x, -1 / on_y
                rows[row, _BACK], rows[row, _SLOPE] = (bound - weight) * per_x, -on_y * per_x
                rows[row, _FORTH], rows[row, _INVERSE_SLOPE] = (bound + weight) * per_y, on_x * per_y
            else:
                cap = min(cap, (bound - weight) / (on_x + abs(on_y) + 1e-100))
                rows[row, _BACK] = rows[row, _FORTH] = np.inf
                rows[row, _SLOPE] = rows[row, _INVERSE_SLOPE] = 1.0
    return cap


@subroutine
def _corner(rows: Floats, most_x: float, y: float) -> tuple[float, float]:
    """The greatest x and y that the rows allow, by Newton's method from above on a concave broken line."""
    x = most_x
    for _ in range(len(rows)):
        x, back = _least(rows, _BACK, y)
        capped, x = x > most_x, min(x, most_x)
        reached, forth = _least(rows, _FORTH, x)
        if reached >= y * (1 - 1e-9):
            break
        y, inverse = reached, rows[forth, _INVERSE_SLOPE]
        if not capped and rows[back, _SLOPE] * inverse < 1:
            y = min(y, (rows[forth, _FORTH] + rows[back, _BACK] * inverse) / (1 - rows[back, _SLOPE] * inverse))
    return x, y


@subroutine
def _least(rows: Floats, side: int, other: float) -> tuple[float, int]:
    """The tightest bound on one end's squared pace, given the other's, and its row."""
    least, tightest = np.inf, 0
    for row in range(len(rows)):
        bound = rows[row, side] + rows[row, side + 1] * other
        if bound < least:
            least, tightest = bound, row
    return least, tightest
