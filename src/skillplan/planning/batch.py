"""Many queries in one call."""

from __future__ import annotations

import os
import pickle
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Executor, as_completed

from skillplan.errors import SkillplanError
from skillplan.planning.parcels import Packer, Parcel, dumps, loads, unpack
from skillplan.planning.plan import Plan
from skillplan.planning.query import Query
from skillplan.planning.steps import answer
from skillplan.skill.skill import Skill

_LARGEST_CHUNK = 32  # queries that travel together
_LEAST_CHUNKS = 4  # per core, so that slow queries even out
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


def plan_batch(
    queries: Iterable[Query], executor: Executor | None = None, progress: Callable[[int, int], object] | None = None
) -> list[Plan]:
    """One plan for each query, in order. A bad query gives a failed plan of kind "invalid", and spoils no other.

    Args:
        executor: any `concurrent.futures` executor; by default, one process per core, kept for later batches.
        progress: called with the number of queries done and their total.
    """
    queries = list(queries)
    if strays := [query for query in queries if not isinstance(query, Query)]:
        raise SkillplanError(f"A batch holds skillplan.Query objects, not {type(strays[0]).__name__}.")
    plans: dict[int, Plan] = {}
    cores = os.cpu_count() or 1
    packer = Packer(queries, cores)
    size = min(len(queries) // (_LEAST_CHUNKS * cores) + 1, _LARGEST_CHUNK)
    waiting = [range(first, min(first + size, len(queries))) for first in range(0, len(queries), size)]
    suspects: list[range] = []
    # A chunk that fails in company may have fallen with another's worker, so it is tried again alone.
    while waiting or suspects:
        chunks, waiting = waiting or [suspects.pop(0)], []
        for chunk, answers in _run(executor or _default_executor(), packer, queries, chunks):
            if answers is None:
                waiting.append(chunk)
            elif not isinstance(answers, BaseException):
                plans.update(zip(chunk, answers))
            elif len(chunks) > 1:
                suspects.append(chunk)
            elif len(chunk) > 1:
                suspects += [range(i, i + 1) for i in chunk]
            else:
                plans[chunk.start] = Plan.refused(queries[chunk.start], answers)
            if progress:
                progress(len(plans), len(queries))
        packer.next_round()
    return [plans[i] for i in range(len(queries))]


def answer_or_refuse(query: Query) -> Plan:
    try:
        return answer(query)
    except Exception as error:  # a user's factor may raise anything
        return Plan.refused(query, error)


def _run(
    executor: Executor, packer: Packer, queries: list[Query], chunks: list[range]
) -> Iterator[tuple[range, list[Plan] | BaseException | None]]:
    """Each chunk's plans, or what went wrong, or None if its worker lacked a large part and it must be sent again."""
    futures = {}
    try:
        for chunk in chunks:
            try:
                futures[executor.submit(_answer_all, *packer.pack(queries[chunk.start : chunk.stop]))] = chunk
            except (TypeError, pickle.PicklingError, BrokenExecutor) as error:
                yield chunk, error
        for future in as_completed(futures):
            chunk = futures.pop(future)
            parts = _parts(queries[chunk.start : chunk.stop])
            yield chunk, future.exception() or loads(future.result(), parts)
    finally:
        for future in futures:
            future.cancel()


def _default_executor() -> Executor:
    from loky import get_reusable_executor

    executor: Executor = get_reusable_executor(timeout=60, env=_ONE_THREAD)
    return executor


def _answer_all(parcels: list[Parcel], packed: bytes) -> bytes:
    if (shared := unpack(parcels)) is None:
        return dumps(None, [])
    queries = loads(packed, shared)
    return dumps([answer_or_refuse(query) for query in queries], _parts(queries))


def _parts(queries: list[Query]) -> list[object]:
    """What plans refer to and the caller already has."""
    routes = [route for query in queries if isinstance(query.skill, Skill) for route in query.skill.routes]
    return [*queries, *routes, *(model for query in queries for model in (query.robot, query.skill, query.scene))]
