"""A candidate motion on its way through the solver."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from skillplan.geometry.arrays import Floats
from skillplan.inference.chain import Chain
from skillplan.planning.guide import Guide
from skillplan.planning.query import Problem
from skillplan.planning.target import Target


class Stop(NamedTuple):
    """A target, and the share of the chain's duration at which it is due."""

    name: str
    share: float
    target: Target


class Draft(NamedTuple):
    chain: Chain
    stops: list[Stop]  # the start, the via-points and any goal
    guide: Guide | None = None
    nominal: Chain | None = None  # on the same knots: the motion that the smoothness prior takes for granted


Seed = Callable[[], Draft]  # makes a first guess, or raises DeadEndError


def list_stops(problem: Problem, via_shares: list[float]) -> list[Stop]:
    shares = via_shares[: len(problem.via)] + [1.0] * bool(problem.goal)
    ahead = [Stop(name, share, target) for (name, target), share in zip(problem.targets, shares, strict=True)]
    return [Stop("The start", 0.0, problem.start), *ahead]


def chain_through(problem: Problem, times: Floats, positions: Floats) -> Chain:
    """A chain through positions (N, joints) that starts and ends as the problem demands."""
    dofs = positions.shape[1]
    states = np.zeros((len(times), 2 * dofs))
    states[:, :dofs] = positions
    for row, target in ((0, problem.start), (-1, problem.goal)):
        if target and target.is_exact_joints:
            states[row, :dofs] = target.joints
    states[1:-1, dofs:] = (states[2:, :dofs] - states[:-2, :dofs]) / (times[2:] - times[:-2])[:, None]
    if problem.velocity is not None:
        states[0, dofs:] = problem.velocity
    return Chain(problem.robot, times, states)


def arc_lengths(path: Floats) -> Floats:
    """(P,) distances along a polyline (P, columns)."""
    lengths = np.zeros(len(path))
    lengths[1:] = np.sqrt(np.square(path[1:] - path[:-1]).sum(axis=1)).cumsum()
    return lengths


def along(path: Floats, distances: Floats) -> Floats:
    """Points (M, columns) at distances along a polyline."""
    place = np.interp(distances, arc_lengths(path), np.arange(len(path), dtype=np.float64))
    rows = np.minimum(place.astype(np.int64), len(path) - 2)
    points: Floats = path[rows] + (place - rows)[:, None] * (path[rows + 1] - path[rows])
    return points
