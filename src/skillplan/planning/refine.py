"""From a draft to a judged trajectory: solve, time, check, and stiffen whatever gave way."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from skillplan.collision.checker import Checker
from skillplan.failure import Failure
from skillplan.geometry.arrays import Floats
from skillplan.inference.chain import Chain
from skillplan.inference.solver import FIRST_DAMPING, solve
from skillplan.planning.draft import Draft, Stop
from skillplan.planning.guide import Guide
from skillplan.planning.posterior import Lessons, fixed_states, make_factors
from skillplan.planning.query import Problem
from skillplan.planning.sampling import Perturbation
from skillplan.planning.target import TargetError
from skillplan.planning.timing import needed_slowing, slowed, timed
from skillplan.planning.verdict import certify
from skillplan.robot.robot import Robot
from skillplan.trajectory import DEFAULT_RATE, Trajectory

_ROUNDS = 4
_STIFFENING = 2.5
_HOPELESS_DEPTH = 0.01  # m; so deep in an obstacle, the draft is on the wrong side of it
_PAST_CONTACT = 0.002  # of the duration; a contact is sampled just after it begins
_CRAMPED = 0.6  # of the clearance that is wanted and that both ends have; a plan that keeps less is worth another round
_PRECISE_STEP = 0.01  # rad
_SAMPLING_DAMPING = 0.2  # the usual damping would hold a sample near the mode
_SLOWING_TO_SPARE, _MOST_SLOWING = 1.03, 2.0
_SHORTEST = 0.1  # s


class Outcome(NamedTuple):
    draft: Draft  # solved, and timed as the trajectory is
    lessons: Lessons  # under which it was solved
    trajectory: Trajectory
    failure: Failure | None
    target_errors: dict[str, TargetError]
    skill_deviation: float | None
    cramped: bool


def refine(problem: Problem, draft: Draft, lessons: Lessons, perturbation: Perturbation | None = None) -> Outcome:
    """With a `perturbation`, the result is a sample of the posterior instead of its mode."""
    fixed = fixed_states(problem, draft.chain)
    # The last step is taken on trust, and misses a tool target by about the square of its length.
    precise = perturbation or any(stop.target.joints is None for stop in draft.stops)
    last_step = _PRECISE_STEP if precise else math.inf
    damping = _SAMPLING_DAMPING if perturbation else FIRST_DAMPING
    cramped: Outcome | None = None
    for _ in range(_ROUNDS):
        factors = make_factors(problem, draft, lessons)
        factors = perturbation(factors) if perturbation else factors
        draft = draft._replace(chain=solve(draft.chain, factors, fixed, last_step, damping))
        outcome = judge(problem, draft, lessons)
        failure = outcome.failure
        if cramped or problem.out_of_time or not (failure or outcome.cramped):
            break
        if failure is None:
            cramped, lessons = outcome, lessons._replace(obstacles=lessons.obstacles * _STIFFENING)
        elif failure.kind in ("collision", "self-collision"):
            if (failure.amount or 0) > _HOPELESS_DEPTH:
                break
            suspect = (failure.time or 0) / outcome.trajectory.duration + _PAST_CONTACT
            lessons = lessons._replace(obstacles=lessons.obstacles * _STIFFENING, suspects=(*lessons.suspects, suspect))
        elif failure.kind in ("velocity", "acceleration"):  # only a moving start gets here
            factor = min(_SLOWING_TO_SPARE * needed_slowing(draft.chain), _MOST_SLOWING)
            draft = draft._replace(chain=slowed(draft.chain, factor, keep_start=True))
        else:
            lessons = lessons._replace(task=lessons.task * _STIFFENING)
    return cramped if cramped and outcome.failure else outcome


def judge(problem: Problem, draft: Draft, lessons: Lessons) -> Outcome:
    """Time a draft, and check everything that a plan promises on the result."""
    chain, guide, robot = draft.chain, draft.guide, problem.robot
    if problem.velocity is None:
        chain = timed(chain, _wanted_duration(problem, guide))
    trajectory = Trajectory(robot.joint_names, chain.times, chain.positions, chain.velocities)
    errors, missed = _target_errors(robot, trajectory, draft.stops)
    deviation, given_up = guide.deviation(robot, trajectory) if guide else (None, None)
    if guide and guide.route.channels:
        times = guide.times_of(guide.route.phases, trajectory)
        trajectory.channels = {name: (times, values.copy()) for name, values in guide.route.channels.items()}
    unsafe, trajectory.least_rate, closest = certify(problem.checker, trajectory, _CRAMPED * lessons.clearance)
    cramped = closest is not None and _is_cramped(problem.checker, chain, closest, lessons.clearance)
    return Outcome(
        draft._replace(chain=chain), lessons, trajectory, unsafe or missed or given_up, errors, deviation, cramped
    )


def _target_errors(
    robot: Robot, trajectory: Trajectory, stops: list[Stop]
) -> tuple[dict[str, TargetError], Failure | None]:
    """Each stop's error, and a failure for the first that is missed."""
    errors, failure = {}, None
    for name, share, target in stops:
        time = share * trajectory.duration
        q = trajectory.positions[-int(share)] if share in (0, 1) else trajectory.at(time)
        error = errors[name.removeprefix("The ").lower()] = target.error(robot, q, time)
        if failure is None and not target.is_met(error):
            extent = f"{1e3 * error.distance:.1f} mm and {math.degrees(error.angle):.2f}°"
            message = f"{name} is missed at t = {time:.2f} s, by {extent}."
            failure = Failure("target", message, robot.tool, None, time, max(error.distance, error.angle))
    return errors, failure


def _is_cramped(checker: Checker, chain: Chain, closest: Floats, clearance: float) -> bool:
    least = closest[~(checker.is_self | checker.is_allowed)].min(initial=np.inf)
    if least >= _CRAMPED * clearance:
        return False
    at_ends = checker.distances(
        chain.positions[[0, -1]], np.where((checker.is_self | checker.is_allowed), -np.inf, clearance)
    )
    return bool(least < _CRAMPED * at_ends[:, ~(checker.is_self | checker.is_allowed)].min())


def _wanted_duration(problem: Problem, guide: Guide | None) -> float:
    """The user's, or else the demonstrations' in whole samples."""
    taught = math.floor(guide.duration(None) * DEFAULT_RATE) / DEFAULT_RATE if guide else 0.0
    return problem.duration or max(taught, _SHORTEST)
