"""The points of a path at which its timing is decided, and how fast the limits on speed let it run there."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from skillplan.geometry.arrays import Floats, Ints
from skillplan.geometry.extremes import magnitude
from skillplan.geometry.splines import differentiated, polynomial, states_at
from skillplan.jit import kernel
from skillplan.robot.robot import Robot
from skillplan.timing.path import JointPath

PACE_CHANGE = 0.2  # s in which a finite pace may be taken up or given up, so that slowing down looks smooth

_INTERVAL = 0.02  # s that an interval of the grid should take where a limit binds
_SHORTEST_INTERVAL = 1e-5  # s, which keeps the pace finite where the path stands still
_AT_REST = 1e-6  # rad/s


class Grid(NamedTuple):
    """N intervals of a path. Quantities are known at their ends and their middles."""

    nominal: Floats  # (2 N + 1,)
    paces: Floats  # (N,)
    states: Floats  # (3, 2 N + 1, joints): the path and its first two derivatives


class Budget(NamedTuple):
    """The part of each limit that the profile may use."""

    velocity: Floats
    acceleration: Floats
    effort: float | None  # as a share; None leaves torque out, which is quicker
    tool_speed: float
    head_start: float = 0.0  # s of full acceleration that the profile may have at its ends, for smoothing to remove
    eased: tuple[tuple[float, float], ...] = ()  # nominal spans, each of which halves the acceleration within it


def lay_grid(path: JointPath, paces: Floats, budget: Budget, begin: float) -> Grid:
    """Intervals from nominal time `begin` to the path's end, short where the limits may bind."""
    counts = np.empty(len(paces), np.int64)
    total = _count_intervals(*path, paces, budget.velocity, budget.acceleration, begin, counts)
    nominal, interval_paces = np.empty(2 * total + 1), np.empty(total)
    _place_nodes(path.knots, paces, counts, begin, nominal, interval_paces)
    return Grid(nominal, interval_paces, states_at(*path, nominal))


def speed_ceilings(robot: Robot, grid: Grid, budget: Budget, from_rest: bool) -> Floats:
    """(2 N + 1,) the greatest squared paces, such that the lines between those at the nodes keep every speed limit."""
    positions, tangents, _ = grid.states
    ceilings = np.full(len(positions), np.inf)
    if robot.has_braking_curves:
        slowest, fastest = robot.limits.velocity_range(positions)
        allowed = np.where(tangents > 0, fastest, -slowest) * (budget.velocity / robot.max_velocity)
        ceilings = np.square(np.maximum(allowed, _AT_REST) / np.maximum(np.abs(tangents), 1e-100)).min(axis=1)
    if math.isfinite(budget.tool_speed):
        speeds = robot.dynamics.tool_speeds(positions, tangents)
        ceilings = np.minimum(ceilings, np.square(budget.tool_speed / np.maximum(speeds, 1e-100)))
    _cap_speeds(
        grid.nominal, grid.paces, tangents, budget.velocity, budget.acceleration, budget.head_start, from_rest, ceilings
    )
    return ceilings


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
        count = math.ceil(at_pace / PACE_CHANGE) if seconds < at_pace / 2 else max(math.ceil(seconds / _INTERVAL), 2)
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
    nominal: Floats,
    paces: Floats,
    tangents: Floats,
    velocity: Floats,
    acceleration: Floats,
    head_start: float,
    from_rest: bool,
    ceilings: Floats,
) -> None:
    """Lower the ceilings on x at the nodes until the lines between them keep every limit on speed."""
    last = len(ceilings) - 1
    for point in range(last + 1):
        resting, share = point == last or (point == 0 and from_rest), 1e-100
        for dof in range(len(velocity)):
            allowed = min(acceleration[dof] * head_start + _AT_REST if resting else np.inf, velocity[dof])
            share = max(share, abs(tangents[point, dof]) / allowed)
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
