"""Try seeds until one refines into a safe plan, or time runs out."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from skillplan.planning.draft import Draft
from skillplan.planning.move_seeds import move_seeds
from skillplan.planning.posterior import Lessons
from skillplan.planning.query import DEFAULT_CLEARANCE, Problem
from skillplan.planning.reach import DeadEndError
from skillplan.planning.refine import Outcome, judge, refine
from skillplan.planning.skill_seeds import skill_seeds
from skillplan.planning.verdict import Failure, pose_failure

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
        attempts, nearest = 1, refine(problem, warm, Lessons(clearance))
        if nearest.failure is None or (nearest := min(nearest, judge(problem, warm), key=_shortfall)).failure is None:
            return Result(None, nearest, attempts)
    while dead_ends < patience and not (attempts and problem.out_of_time):
        attempts += 1
        seed = next(seeds)
        try:
            outcome = refine(problem, seed(), Lessons(clearance))
        except DeadEndError as dead_end:
            failure, dead_ends = dead_end.failure, dead_ends + (_DEAD_ENDS if dead_end.final else 1)
            continue
        if outcome.failure is None:
            return Result(None, outcome, attempts)
        nearest, dead_ends = min(nearest or outcome, outcome, key=_shortfall), max(dead_ends - 1, 0)
        clearance = min(clearance, max(clearance / 2, DEFAULT_CLEARANCE))  # too much of it may be the obstacle
    return Result(_explained(failure if dead_ends else None, nearest), nearest, attempts)


def _impossible(problem: Problem) -> Failure | None:
    for name, target in [("The start", problem.start), *problem.targets]:
        if target.is_exact_joints and (failure := pose_failure(problem.checker, np.array(target.joints), name)):
            return replace(failure, time=0.0) if target is problem.start else failure
    return None


def _shortfall(outcome: Outcome) -> float:
    return (outcome.failure.amount or 0.0) if outcome.failure else -1.0


def _explained(dead_end: Failure | None, nearest: Outcome | None) -> Failure | None:
    """A dead end says why no plan exists; the nearest attempt says where it went wrong."""
    if nearest is None or nearest.failure is None:
        return dead_end
    if dead_end is None:
        return nearest.failure
    if dead_end.kind == "blocked":
        return replace(nearest.failure, kind="blocked", message=f"{dead_end.message} {nearest.failure.message}")
    return dead_end
