"""First guesses for a move: sampled ways through its via-points to its goal, straight wherever that is free."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import partial
from itertools import count, pairwise

import numpy as np

from skillplan.errors import SkillplanError
from skillplan.geometry.arrays import Floats
from skillplan.planning.draft import Draft, Seed, along, arc_lengths, chain_through, list_stops
from skillplan.planning.query import Problem
from skillplan.planning.reach import configurations, start_configuration, way_to

_KNOT_SPACING = 0.45  # rad
_LEAST_KNOTS, _MOST_KNOTS = 8, 40
_KNOTS_PER_VIA_POINT = 3


def move_seeds(problem: Problem) -> Iterator[Seed]:
    """Without end."""
    return (partial(_draft, problem, attempt) for attempt in count())


def _draft(problem: Problem, attempt: int) -> Draft:
    legs = [start_configuration(problem, attempt)[None]]
    for name, target in problem.targets:
        here = legs[-1][-1]
        options = configurations(problem, target, here, name, spread=0.5 + 0.2 * attempt)
        legs.append(way_to(problem, here, options, name.lower(), attempt)[0][1:])
    path = np.concatenate(legs)
    lengths = arc_lengths(path)
    marks = lengths[np.cumsum([len(leg) for leg in legs[:-1]])[1:] - 1] / max(lengths[-1], 1e-9)
    natural, shares = _via_shares(problem, marks.tolist())

    knots = min(max(int(lengths[-1] / _KNOT_SPACING * (1 + attempt / 3)), _LEAST_KNOTS), _MOST_KNOTS)
    knots += _KNOTS_PER_VIA_POINT * len(shares)
    grid = np.arange(knots) / (knots - 1)
    s = np.interp(grid, [0, *shares, 1], [0, *natural, 1])
    positions = along(path, s * s * (3 - 2 * s) * lengths[-1])  # which starts and ends at rest
    times = grid * (problem.duration or _brisk_duration(problem, path))
    return Draft(chain_through(problem, times, positions), list_stops(problem, shares))


def _via_shares(problem: Problem, marks: list[float]) -> tuple[list[float], list[float]]:
    """When the via-points, at these shares of the path's length, would be passed anyway; and when they are due."""
    natural = [0.5 - math.sin(math.asin(1 - 2 * min(mark, 1)) / 3) for mark in marks]
    given = [(s, via.phase) for s, via in zip(natural, problem.via) if via.phase is not None]
    if any(early >= late for early, late in pairwise([0, *(phase for _, phase in given), 1])):
        raise SkillplanError("The phases of a move's via-points must increase.")
    from_natural = np.transpose([(0, 0), *given, (1, 1)])
    free = np.interp(natural, *from_natural).clip(0.02, 0.98).tolist()
    return natural, [share if via.phase is None else via.phase for via, share in zip(problem.via, free)]


def _brisk_duration(problem: Problem, path: Floats) -> float:
    """About the least that the limits allow, with time to stop if the arm is moving."""
    robot, travel = problem.robot, np.abs(path[1:] - path[:-1]).sum(axis=0)
    cruising = 1.5 * (travel / robot.max_velocity).max()
    accelerating = math.sqrt(6 * (travel / robot.max_acceleration).max())
    braking = 0.0 if problem.velocity is None else (np.abs(problem.velocity) / robot.max_acceleration).max()
    return float(max(cruising, accelerating, 0.1) + 2 * braking)
