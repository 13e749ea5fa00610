"""From a draft to a judged trajectory: solve, time, check, and stiffen whatever gave way."""

from __future__ import annotations

import math
from typing import NamedTuple

from skillplan.inference.solver import FIRST_DAMPING, solve
from skillplan.planning.draft import Draft
from skillplan.planning.guide import Guide
from skillplan.planning.posterior import Lessons, fixed_states, make_factors
from skillplan.planning.query import Problem
from skillplan.planning.sampling import Perturbation
from skillplan.planning.target import TargetError
from skillplan.planning.timing import needed_slowing, slowed, timed
from skillplan.planning.verdict import Failure, certify
from skillplan.trajectory import DEFAULT_RATE, Trajectory

_ROUNDS = 4
_STIFFENING = 2.5
_HOPELESS_DEPTH = 0.01  # m; so deep in an obstacle, the draft is on the wrong side of it
_PRECISE_STEP = 0.01  # rad
_SHORTEST = 0.1  # s


class Outcome(NamedTuple):
    draft: Draft  # solved, and timed as the trajectory is
    trajectory: Trajectory
    failure: Failure | None
    target_errors: dict[str, TargetError]
    skill_deviation: float | None


def refine(problem: Problem, draft: Draft, lessons: Lessons, perturbation: Perturbation | None = None) -> Outcome:
    """With a `perturbation`, the result is a sample of the posterior instead of its mode."""
    fixed = fixed_states(problem, draft.chain)
    # The last step is taken on trust, and misses a tool target by about the square of its length.
    precise = perturbation or any(stop.target.joints is None for stop in draft.stops)
    last_step = _PRECISE_STEP if precise else math.inf
    damping = FIRST_DAMPING / 50 if perturbation else FIRST_DAMPING  # which would hold a sample near the mode
    for _ in range(_ROUNDS):
        factors = make_factors(problem, draft, lessons)
        factors = perturbation(factors) if perturbation else factors
        draft = draft._replace(chain=solve(draft.chain, factors, fixed, last_step, damping))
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
            factor = min(1.1 * needed_slowing(draft.chain), 2)
            draft = draft._replace(chain=slowed(draft.chain, factor, keep_start=True))
        else:
            lessons = lessons._replace(task=lessons.task * _STIFFENING)
    return outcome


def judge(problem: Problem, draft: Draft) -> Outcome:
    """Time a draft, and check everything that a plan promises on the result."""
    chain, guide, robot = draft.chain, draft.guide, problem.robot
    if problem.velocity is None:
        chain = timed(chain, _wanted_duration(problem, guide))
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


def _wanted_duration(problem: Problem, guide: Guide | None) -> float:
    """The user's, or else the demonstrations' in whole samples, for what is left of the motion."""
    if problem.duration:
        return problem.duration * (1 - problem.phase)
    taught = math.floor(guide.route.duration * DEFAULT_RATE) / DEFAULT_RATE if guide else 0.0
    return max(taught, _SHORTEST)
