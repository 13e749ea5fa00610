"""Try candidates in turn until one gives a plan that passes the verdict, or time runs out."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from skillplan.failure import CONTACTS, Failure
from skillplan.planning.anchors import DeadEndError
from skillplan.planning.candidates import Candidate
from skillplan.planning.query import Request
from skillplan.planning.settings import IMPROBABLE
from skillplan.planning.solution import Solution


class Result(NamedTuple):
    failure: Failure | None
    solution: Solution | None  # on failure, the attempt that came nearest, if there was any
    attempts: int


def search(request: Request, rounds: Iterator[list[Candidate]], nearest: Solution | None = None) -> Result:
    """Each round's candidates join those that are not exhausted, and all get one more attempt.

    The same request gives the same attempts in the same order; time only cuts them short.
    """
    try:
        first = next(rounds)
    except DeadEndError as dead_end:
        return Result(dead_end.failure, None, 0)
    reasons = [candidate.impossible() for candidate in first]
    queue = deque(candidate for candidate, reason in zip(first, reasons) if reason is None)
    if not queue:
        return Result(reasons[0], None, 0)
    seen, attempts = {candidate.key for candidate in first}, 0
    safe: list[tuple[Solution, Candidate]] = []
    dead_ends: dict[Candidate, Failure] = {}
    rivals = len(queue)  # each route has its turn before the most probable plan is chosen
    while queue and not (safe and attempts >= rivals) and not (attempts and request.out_of_time):
        candidate, attempts = queue.popleft(), attempts + 1
        try:
            solution = candidate.attempt()
        except DeadEndError as dead_end:
            failure = dead_ends[candidate] = dead_end.failure
        else:
            if solution.failure is None:
                safe.append((solution, candidate))
                if candidate.may_improve and min(each.cost for each, _ in safe) > IMPROBABLE:
                    queue.append(candidate)
                    rivals = attempts + len(queue)
                continue
            dead_ends.pop(candidate, None)
            failure, nearest = solution.failure, min(nearest or solution, solution, key=_shortfall)
        if not candidate.is_exhausted:
            queue.append(candidate)
        for other in (*candidate.alternatives(failure), *next(rounds, ())):
            if other.key not in seen and other.impossible() is None:
                queue.insert(len(queue) - (candidate in dead_ends), other)  # ahead of a dead end's next batch
            seen.add(other.key)
    if safe:
        best = safe[0] if len(safe) == 1 else min(safe, key=lambda pair: pair[0].cost - pair[1].log_likelihood)
        return Result(None, best[0], attempts)
    return _explained(dead_ends, nearest, attempts)


def _shortfall(solution: Solution) -> tuple[bool, float]:
    """Which attempt to show: the shallowest collision, since that names what is in the way."""
    assert solution.failure
    return solution.failure.kind not in CONTACTS, solution.failure.amount or 0.0


def _explained(dead_ends: dict[Candidate, Failure], nearest: Solution | None, attempts: int) -> Result:
    """A dead end says why no plan exists, and an attempt shows where. If none was made, the course is run blind."""
    if not dead_ends:
        assert nearest
        return Result(nearest.failure, nearest, attempts)
    # Of several, the one that got furthest is nearest to the truth: to a way, or else to poses that are in reach.
    candidate = min(
        dead_ends, key=lambda each: (dead_ends[each].kind != "blocked", dead_ends[each].kind not in CONTACTS)
    )
    failure = candidate.target_at_fault() or dead_ends[candidate]
    if failure.kind == "unreachable":
        return Result(nearest.failure if nearest else failure, nearest, attempts)
    if nearest is None or failure.kind != "blocked":
        nearest = candidate.blind_attempt()
    shown = nearest.failure
    if shown is None:
        return Result(None, nearest, attempts + 1)
    if failure.kind == "blocked" and shown.kind in CONTACTS:
        failure = replace(shown, kind="blocked", message=f"{failure.message} In the nearest attempt: {shown.message}")
    elif shown.kind in CONTACTS and shown.obstacle == failure.obstacle:
        message = f"{failure.message.partition(':')[0]}. {shown.message}"
        failure = replace(shown, message=message, stage=failure.stage)
    return Result(failure, nearest, attempts)
