"""From a draft to a judged trajectory: solve, time, check, and stiffen whatever gave way."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from skillplan.geometry.splines import Extremes, find_extremes, fit_hermite
from skillplan.inference.chain import Chain, Factor
from skillplan.inference.solver import solve
from skillplan.planning.draft import Draft
from skillplan.planning.posterior import NO_LESSONS, fixed_states, make_factors
from skillplan.planning.query import Problem
from skillplan.planning.target import TargetError
from skillplan.planning.verdict import Failure, certify
from skillplan.trajectory import DEFAULT_RATE, Trajectory

_ROUNDS = 4
_STIFFENING = 2.5
_HOPELESS_DEPTH = 0.01  # m; so deep in an obstacle, the draft is on the wrong side of it
_HEADROOM = 1.002  # keeps the sampled curve within the limits too
_SHORTEST = 0.1  # s


class Outcome(NamedTuple):
    draft: Draft  # solved, and timed as the trajectory is
    trajectory: Trajectory
    failure: Failure | None
    target_errors: dict[str, TargetError]
    skill_deviation: float | None


def refine(problem: Problem, draft: Draft, vary: Callable[[list[Factor]], list[Factor]] = list) -> Outcome:
    """`vary` may alter the factors before each solve."""
    lessons, fixed = NO_LESSONS, fixed_states(problem, draft.chain)
    for _ in range(_ROUNDS):
        draft = draft._replace(chain=solve(draft.chain, vary(make_factors(problem, draft, lessons)), fixed))
        outcome = judge(problem, draft)
        failure = outcome.failure
        if failure is None or problem.out_of_time:
            break
        if failure.kind in ("collision", "self-collision"):
            if (failure.amount or 0) > _HOPELESS_DEPTH:
                break
            suspect = (failure.time or 0) / outcome.trajectory.duration + 0.002
            lessons = lessons._replace(obstacles=lessons.obstacles * _STIFFENING, suspects=(*lessons.suspects, suspect))
        elif failure.kind in ("velocity", "acceleration"):  # only a moving start gets here
            factor = min(1.1 * _needed_slowing(draft.chain), 2)
            draft = draft._replace(chain=_slowed(draft.chain, factor, keep_start=True))
        else:
            lessons = lessons._replace(task=lessons.task * _STIFFENING)
    return outcome


def judge(problem: Problem, draft: Draft) -> Outcome:
    """Time a draft, and check everything that a plan promises on the result."""
    chain, guide, robot = draft.chain, draft.guide, problem.robot
    if problem.velocity is None:
        chain = _slowed(chain, _duration(problem, draft) / chain.times[-1])
    trajectory = Trajectory(robot.joint_names, chain.times, chain.positions, chain.velocities)
    errors, failure, deviation = {}, None, None
    for name, share, target in draft.stops:
        time = share * trajectory.duration
        q = chain.positions[-int(share)] if share in (0, 1) else trajectory.at(time)
        error = errors[name.removeprefix("The ").lower()] = target.error(robot, q, time)
        if not target.is_met(error):
            extent = f"{1e3 * error.distance:.1f} mm and {math.degrees(error.angle):.2f}°"
            message = f"{name} is missed at t = {time:.2f} s, by {extent}."
            failure = Failure("target", message, robot.tool, None, time, max(error.distance, error.angle))
    if guide:
        deviation, given_up = guide.deviation(robot, trajectory)
        failure = failure or given_up
        times = guide.times_of(guide.route.phases, trajectory)
        trajectory.channels = {name: (times, values.copy()) for name, values in guide.route.channels.items()}
    failure = certify(problem.checker, trajectory) or failure
    return Outcome(draft._replace(chain=chain), trajectory, failure, errors, deviation)


def _duration(problem: Problem, draft: Draft) -> float:
    """The wanted duration, or the least that the limits allow if that is longer; a whole number of samples."""
    wanted = problem.duration or (draft.guide.route.duration if draft.guide else _SHORTEST)
    least = draft.chain.times[-1] * _needed_slowing(draft.chain) * _HEADROOM
    wanted *= 1 - problem.phase
    return (
        wanted
        if problem.duration and least <= wanted
        else max(math.floor(wanted * DEFAULT_RATE), math.ceil(least * DEFAULT_RATE), 2) / DEFAULT_RATE
    )


def _needed_slowing(chain: Chain) -> float:
    extremes: Extremes = find_extremes(chain.times, fit_hermite(chain.times, [chain.positions, chain.velocities]))
    robot = chain.robot
    return float(
        max((extremes.peak(1) / robot.max_velocity).max(), np.sqrt((extremes.peak(2) / robot.max_acceleration).max()))
    )


def _slowed(chain: Chain, factor: float, *, keep_start: bool = False) -> Chain:
    states = chain.states.copy()
    states[int(keep_start) :, chain.dofs :] /= factor
    return Chain(chain.robot, chain.times * factor, states)
