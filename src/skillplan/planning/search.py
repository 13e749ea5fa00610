"""Try seeds until one refines into a safe plan, or time runs out."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from skillplan.failure import Failure
from skillplan.planning.draft import Draft
from skillplan.planning.move_seeds import move_seeds
from skillplan.planning.posterior import Lessons, linearized
from skillplan.planning.query import DEFAULT_CLEARANCE, Problem
from skillplan.planning.reach import DeadEndError
from skillplan.planning.refine import Outcome, judge, refine
from skillplan.planning.skill_seeds import skill_seeds
from skillplan.planning.verdict import pose_failure

_RANKS = {"collision": 1, "self-collision": 1, "target": 2, "skill": 2}
_DEAD_ENDS = 6  # per route and second of time budget; so many more than there were seeds mean that there is no way


class Result(NamedTuple):
    failure: Failure | None
    outcome: Outcome | None  # on failure, the attempt that came nearest, if there was any
    attempts: int


def search(problem: Problem, warm: Draft | None = None) -> Result:
    """The same problem and seed give the same attempts in the same order; time only cuts them short."""
    if failure := _impossible(problem):
        return Result(failure, None, 0)
    routes = problem.skill.routes if problem.skill else ()
    seeds = skill_seeds(problem, routes, warm.guide if warm else None) if routes else move_seeds(problem)
    patience = _DEAD_ENDS * max(problem.query.time_budget, 1) * max(len(routes), 1)
    nearest: Outcome | None = None
    dead_ends, attempts, clearance = 0, 0, problem.clearance
    if warm:
        attempts, nearest = 1, _refine_warm(problem, warm, Lessons(clearance))
        if nearest.failure is None:
            return Result(None, nearest, attempts)
    while dead_ends < patience and not (attempts and problem.out_of_time):
        attempts += 1
        seed = next(seeds)
        try:
            outcome = refine(problem, seed(), Lessons(clearance))
        except DeadEndError as dead_end:
            failure, dead_ends = dead_end.failure, dead_ends + (_DEAD_ENDS if dead_end.final else 1)
        else:
            if outcome.failure is None and nearest and nearest.failure is None:
                nearest = min(nearest, outcome, key=lambda safe: _improbability(problem, safe))
            else:
                nearest = min(nearest or outcome, outcome, key=_shortfall)
            dead_ends = max(dead_ends - 1, 0)
            if outcome.failure:  # too much clearance may itself be the obstacle
                clearance = min(clearance, max(clearance / 2, DEFAULT_CLEARANCE))
        if nearest and nearest.failure is None and attempts >= len(routes):  # each route has had its turn
            break
    return Result(_explained(failure if dead_ends else None, nearest), nearest, attempts)


def _refine_warm(problem: Problem, draft: Draft, lessons: Lessons) -> Outcome:
    """The old plan as it is may still do, and is preferred to a failure or to a slower motion."""
    refined = refine(problem, draft, lessons)
    if refined.failure is None and refined.trajectory.duration <= draft.chain.times[-1] + 1e-9:
        return refined
    unchanged = judge(problem, draft, lessons)
    return refined if refined.failure is None and unchanged.cramped else min(unchanged, refined, key=_shortfall)


def _impossible(problem: Problem) -> Failure | None:
    for name, target in [("The start", problem.start), *problem.targets]:
        velocity = problem.velocity if target is problem.start else None
        if target.is_exact_joints and (
            failure := pose_failure(problem.checker, np.array(target.joints), velocity, name)
        ):
            return replace(failure, time=0.0) if target is problem.start else failure
    return None


def _improbability(problem: Problem, outcome: Outcome) -> float:
    """The negative log posterior, by which plans along different routes compare."""
    guide = outcome.draft.guide
    likelihood = guide.route.log_likelihood(guide.observations) if guide else 0.0
    return linearized(problem, outcome.draft, outcome.lessons).cost - likelihood


def _shortfall(outcome: Outcome) -> tuple[int, float]:
    """Which attempt to show: a safe one; else the shallowest collision, since that names what is in the way."""
    failure = outcome.failure
    return (0, 0.0) if failure is None else (_RANKS.get(failure.kind, 3), failure.amount or 0.0)


def _explained(dead_end: Failure | None, nearest: Outcome | None) -> Failure | None:
    """A dead end says why no plan exists; the nearest attempt says where it went wrong."""
    if nearest is None:
        return dead_end
    if dead_end is None or nearest.failure is None:
        return nearest.failure
    if dead_end.kind == "blocked":
        return replace(nearest.failure, kind="blocked", message=f"{dead_end.message} {nearest.failure.message}")
    return dead_end
