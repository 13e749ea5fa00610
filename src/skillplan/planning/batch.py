"""Many queries in one call."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from concurrent.futures import Executor, as_completed

from skillplan.errors import SkillplanError
from skillplan.planning.plan import Plan
from skillplan.planning.planner import answer
from skillplan.planning.query import Query

_LARGEST_CHUNK = 32  # queries that travel together, sharing one copy of their robot and skill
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
    if executor is None:
        from loky import get_reusable_executor

        executor = get_reusable_executor(timeout=60, env=_ONE_THREAD)
    size = min(len(queries) // (_LEAST_CHUNKS * (os.cpu_count() or 1)) + 1, _LARGEST_CHUNK)
    plans: dict[int, Plan] = {}
    waiting = [range(first, min(first + size, len(queries))) for first in range(0, len(queries), size)]
    while waiting:
        futures = {executor.submit(_answer_all, [queries[i] for i in chunk]): chunk for chunk in waiting}
        waiting = []
        try:
            for future in as_completed(futures):
                chunk, error = futures[future], future.exception()
                if error is None:
                    plans.update(zip(chunk, future.result()))
                elif len(chunk) > 1:  # one query could not even be sent; find it
                    waiting += [range(i, i + 1) for i in chunk]
                else:
                    plans[chunk[0]] = Plan.refused(queries[chunk[0]], error)
                if progress:
                    progress(len(plans), len(queries))
        finally:
            for future in futures:
                future.cancel()
    return [plans[i] for i in range(len(queries))]


def _answer_all(queries: list[Query]) -> list[Plan]:
    plans = []
    for query in queries:
        try:
            plans.append(answer(query))
        except Exception as error:  # a user's factor may raise anything
            plans.append(Plan.refused(query, error))
    return plans
