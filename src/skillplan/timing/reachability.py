"""The quickest way along a path under limits on velocity, acceleration, torque and the tool's speed.

This is TOPP-RA (Pham and Pham, 2018). The unknown is x, the squared pace, at the nodes of a grid, and it is linear in
between. A backward pass finds the greatest x from which the end can still be reached, and a forward pass takes it.
Acceleration is quadratic over an interval, so bounding its three Bernstein coefficients bounds it all the way.
"""

import math
from typing import NamedTuple

import numpy as np

from skillplan.geometry.arrays import Floats, Ints
from skillplan.geometry.extremes import magnitude
from skillplan.geometry.splines import differentiated, polynomial, states_at
from skillplan.jit import kernel, subroutine
from skillplan.robot.robot import Robot
from skillplan.timing.path import JointPath

_INTERVAL = 0.02  # s that an interval of the grid should take where a limit binds
_SHORTEST_INTERVAL = 1e-5  # s, which keeps the pace finite where the path stands still
_PACE_CHANGE = 0.2  # s in which a finite pace may be taken up or given up, so that slowing down looks smooth
_AT_REST = 1e-6  # rad/s
_SETTLING = 0.1  # s after a moving start, during which some acceleration is left for joining the path
_SETTLING_SHARE = 0.8


class Grid(NamedTuple):
    """N intervals of a path. Quantities are known at their ends and their middles."""

    nominal: Floats  # (2 N + 1,)
    paces: Floats  # (N,)
    states: Floats  # (3, 2 N + 1, joints): the path and its first two derivatives


class Budget(NamedTuple):
    """The part of each limit that the profile may use."""

    velocity: Floats
    acceleration: Floats
    effort: Floats | None  # None leaves torque out, which is quicker
    tool_speed: float
    eased: tuple[tuple[float, float], ...] = ()  # nominal spans, each of which halves the acceleration within it


class Profile(NamedTuple):
    """Nominal time against real time, with a constant second derivative between the nodes."""

    nominal: Floats
    paces: Floats
    times: Floats


def lay_grid(path: JointPath, paces: Floats, budget: Budget, begin: float) -> Grid:
    """Intervals from nominal time `begin` to the path's end, short where the limits may bind."""
    counts = np.empty(len(paces), np.int64)
    total = _count_intervals(*path, paces, budget.velocity, budget.acceleration, begin, counts)
    nominal, interval_paces = np.empty(2 * total + 1), np.empty(total)
    _place_nodes(path.knots, paces, counts, begin, nominal, interval_paces)
    return Grid(nominal, interval_paces, states_at(*path, nominal))


def quickest_profile(robot: Robot, grid: Grid, budget: Budget, loads: Floats, pace: float | None) -> Profile:
    """From a `pace` at the grid's first node, or from rest, to rest.

    If that pace is too high to keep the limits, the profile brakes as hard as they allow.
    """
    positions, tangents, _ = grid.states
    ceilings = np.full(len(positions), np.inf)
    if robot.has_braking_curves:
        slowest, fastest = robot.limits.velocity_range(positions)
        allowed = np.where(tangents > 0, fastest, -slowest) * (budget.velocity / robot.max_velocity)
        ceilings = np.square(np.maximum(allowed, _AT_REST) / np.maximum(np.abs(tangents), 1e-100)).min(axis=1)
    if math.isfinite(budget.tool_speed):
        speeds = robot.dynamics.tool_speeds(positions, tangents)
        ceilings = np.minimum(ceilings, np.square(budget.tool_speed / np.maximum(speeds, 1e-100)))

    # Each bounded quantity is terms[0] + terms[1] × s̈ + terms[2] × ṡ², where s is nominal time.
    terms, bounds = grid.states, budget.acceleration
    if budget.effort is not None:
        still = np.zeros_like(positions)
        torques = [
            robot.dynamics.holding_torques(positions, grid.nominal, loads),
            robot.dynamics.torques(np.array([positions, still, tangents]), grid.nominal, loads, gravity=0.0),
            robot.dynamics.torques(grid.states, grid.nominal, loads, gravity=0.0),
        ]
        terms, bounds = np.concatenate([terms, torques], axis=2), np.concatenate([bounds, budget.effort])

    if budget.eased:
        terms = terms.copy()
        for begin, end in budget.eased:
            terms[1:, slice(*np.searchsorted(grid.nominal, [begin, end])), : len(budget.acceleration)] *= 2

    count = len(grid.paces)
    nodes = np.empty((5, count + 1))
    _cap_speeds(grid.nominal, grid.paces, tangents, budget.velocity, pace is None, ceilings)
    rows = np.empty((count, 3 * len(bounds) + 1, 4))
    _two_passes(
        grid.nominal, grid.paces, ceilings, terms, bounds, tangents.shape[1], pace or 0.0, pace is None, rows, nodes
    )
    return Profile(nodes[0], nodes[1], nodes[2])


@kernel
def _count_intervals(
    knots: Floats, spline: Floats, paces: Floats, velocity: Floats, acceleration: Floats, begin: float, counts: Ints
) -> int:
    total = 0
    for s in range(len(spline)):
        seconds = 0.0  # that the limits would ask of a steady pace
        for dof in range(len(velocity)):
            slope = differentiated(polynomial(spline, s, dof), 1.0)
            bend = magnitude(differentiated(slope, 1.0))
            seconds = max(seconds, magnitude(slope) / velocity[dof], math.sqrt(bend / acceleration[dof]))
        at_pace = (knots[s + 1] - knots[s]) / paces[s]
        count = math.ceil(at_pace / _PACE_CHANGE) if seconds < at_pace / 2 else max(math.ceil(seconds / _INTERVAL), 2)
        counts[s] = min(count, 10_000) if knots[s + 1] > begin else 0
        total += counts[s]
    return total + 4


@kernel
def _place_nodes(knots: Floats, paces: Floats, counts: Ints, begin: float, nominal: Floats, taken: Floats) -> None:
    """The first and the last interval are each cut in three, as most of the time goes into leaving rest."""
    nominal[0], i = begin, 0
    for s in range(len(counts)):
        for piece in range(counts[s]):
            low = nominal[2 * i]
            high = knots[s + 1] - (knots[s + 1] - low) * (1 - 1 / (counts[s] - piece))
            first, last = i == 0, s == len(counts) - 1 and piece == counts[s] - 1
            for share in (0.1, 0.4, 0.6, 0.9, 1.0):
                if share == 1.0 or (first if share < 0.5 else last):
                    nominal[2 * i + 2], taken[i] = high - (high - low) * (1 - share), paces[s]
                    nominal[2 * i + 1] = (nominal[2 * i] + nominal[2 * i + 2]) / 2
                    i += 1


@kernel
def _cap_speeds(
    nominal: Floats, paces: Floats, tangents: Floats, velocity: Floats, from_rest: bool, ceilings: Floats
) -> None:
    """Lower the ceilings on x at the nodes until the lines between them keep every limit on speed."""
    last = len(ceilings) - 1
    for point in range(last + 1):
        resting, share = point == last or (point == 0 and from_rest), 1e-100
        for dof in range(len(velocity)):
            share = max(share, abs(tangents[point, dof]) / (_AT_REST if resting else velocity[dof]))
        ceilings[point] = min(ceilings[point], 1 / (share * share))
    for i in range(len(paces)):
        pace = min(paces[i], (nominal[2 * i + 2] - nominal[2 * i]) / _SHORTEST_INTERVAL)
        for point in (2 * i, 2 * i + 2):
            ceilings[point] = min(ceilings[point], pace * pace)
    for i in range(len(paces)):
        left, middle, right = ceilings[2 * i], ceilings[2 * i + 1], ceilings[2 * i + 2]
        if left + right > 2 * middle:
            left, right = min(left, 2 * middle), min(right, 2 * middle)
            share = min(2 * middle / (left + right), 1.0)
            ceilings[2 * i], ceilings[2 * i + 2] = left * share, right * share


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
    from_rest: bool,
    rows: Floats,
    nodes: Floats,
) -> None:
    """Fills `nodes` with nominal time, pace, real time, the greatest x, and the greatest y of each interval."""
    count, greatest, tops = len(paces), nodes[3], nodes[4]
    greatest[count] = ceilings[-1]
    for i in range(count - 1, -1, -1):
        length = nominal[2 * i + 2] - nominal[2 * i]
        cap = _fill_rows(terms, bounds, dofs, 2 * i, 0.5 / length, rows[i])
        change = 2 * length * paces[i] / _PACE_CHANGE
        rows[i, -1, _BACK] = rows[i, -1, _FORTH] = change
        rows[i, -1, _SLOPE] = rows[i, -1, _INVERSE_SLOPE] = 1.0
        greatest[i], tops[i] = _corner(rows[i], min(cap, ceilings[2 * i]), min(cap, greatest[i + 1]))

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
