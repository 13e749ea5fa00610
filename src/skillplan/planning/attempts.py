"""Try candidates in turn until one gives a plan that passes the verdict, or time runs out."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from skillplan.failure import Failure
from skillplan.planning.anchors import DeadEndError
from skillplan.planning.candidates import Candidate
from skillplan.planning.query import Request
from skillplan.planning.solution import Solution

_CONTACTS = ("collision", "self-collision", "clearance")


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
    seen, safe, dead_ends, attempts = {candidate.key for candidate in first}, [], {}, 0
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
                continue
            dead_ends.pop(candidate, None)
            failure, nearest = solution.failure, min(nearest or solution, solution, key=_shortfall)
        for other in (*candidate.alternatives(failure), *next(rounds, ())):
            if other.key not in seen and not seen.add(other.key) and other.impossible() is None:
                queue.append(other)
        if not candidate.is_exhausted:
            queue.append(candidate)
    if safe:
        best = safe[0] if len(safe) == 1 else min(safe, key=lambda pair: pair[0].cost - pair[1].log_likelihood)
        return Result(None, best[0], attempts)
    return _explained(dead_ends, nearest, attempts)


def _shortfall(solution: Solution) -> tuple[bool, float]:
    """Which attempt to show: the shallowest collision, since that names what is in the way."""
    assert solution.failure
    return solution.failure.kind not in _CONTACTS, solution.failure.amount or 0.0


def _explained(dead_ends: dict[Candidate, Failure], nearest: Solution | None, attempts: int) -> Result:
    """A dead end says why no plan exists. With no attempt to show, the course is run as it stands."""
    if not dead_ends or (nearest and all(failure.kind == "blocked" for failure in dead_ends.values())):
        assert nearest and nearest.failure
        failure = nearest.failure
        if dead_ends and failure.kind in _CONTACTS:
            failure = replace(
                failure, kind="blocked", message=f"{next(iter(dead_ends.values())).message} {failure.message}"
            )
        return Result(failure, nearest, attempts)
    # Of several, one that got as far as a way is nearest to the truth, then one that is merely in collision.
    candidate, failure = min(
        dead_ends.items(), key=lambda pair: (pair[1].kind != "blocked", pair[1].kind not in _CONTACTS)
    )
    if failure.kind != "unreachable":
        nearest = candidate.blind_attempt()
        if nearest.failure is None:
            return Result(None, nearest, attempts + 1)
        if (shown := nearest.failure).kind in _CONTACTS:
            message = f"{failure.message} Unhindered: {shown.message}" if failure.kind == "blocked" else failure.message
            if failure.kind != "blocked":
                message = f"{failure.message.partition(':')[0]}: {shown.message[0].lower()}{shown.message[1:]}"
            if failure.kind == "blocked" or shown.stage == failure.stage or shown.obstacle == failure.obstacle:
                failure = replace(
                    shown, kind=failure.kind, message=message.partition(" That is in")[0], stage=failure.stage
                )
    return Result(failure, nearest, attempts)
