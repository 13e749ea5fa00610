"""Many queries in one call."""

from __future__ import annotations

import io
import os
import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, as_completed
from functools import lru_cache
from typing import Any

import cloudpickle

from skillplan.errors import SkillplanError
from skillplan.planning.plan import Plan
from skillplan.planning.planner import answer
from skillplan.planning.query import Query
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
    parcels = _Parcels()
    size = min(len(queries) // (_LEAST_CHUNKS * (os.cpu_count() or 1)) + 1, _LARGEST_CHUNK)
    waiting = [range(first, min(first + size, len(queries))) for first in range(0, len(queries), size)]
    suspects: list[range] = []
    # A chunk that fails in company may have fallen with another's worker, so it is tried again alone.
    while waiting or suspects:
        chunks, waiting = waiting or [suspects.pop(0)], []
        for chunk, answers in _run(executor or _default_executor(), parcels, queries, chunks):
            if not isinstance(answers, BaseException):
                plans.update(zip(chunk, answers))
            elif len(chunks) > 1:
                suspects.append(chunk)
            elif len(chunk) > 1:
                suspects += [range(i, i + 1) for i in chunk]
            else:
                plans[chunk.start] = Plan.refused(queries[chunk.start], answers)
            if progress:
                progress(len(plans), len(queries))
    return [plans[i] for i in range(len(queries))]


def _run(
    executor: Executor, parcels: _Parcels, queries: list[Query], chunks: list[range]
) -> Iterator[tuple[range, list[Plan] | BaseException]]:
    futures = {}
    try:
        for chunk in chunks:
            try:
                futures[executor.submit(_answer_all, *parcels.pack(queries[chunk.start : chunk.stop]))] = chunk
            except (TypeError, pickle.PicklingError, BrokenExecutor) as error:
                yield chunk, error
        for future in as_completed(futures):
            chunk = futures.pop(future)
            yield chunk, future.exception() or _loads(future.result(), _parts(queries[chunk.start : chunk.stop]))
    finally:
        for future in futures:
            future.cancel()


def _default_executor() -> Executor:
    from loky import get_reusable_executor

    executor: Executor = get_reusable_executor(timeout=60, env=_ONE_THREAD)
    return executor


class _Parcels:
    """Pickles each robot and skill once, so that a worker knows it again and keeps what it derived from it."""

    def __init__(self) -> None:
        self._pickles: dict[int, bytes] = {}

    def pack(self, queries: list[Query]) -> tuple[list[bytes], bytes]:
        models = {id(model): model for query in queries for model in (query.robot, query.skill) if model is not None}
        for key in models.keys() - self._pickles.keys():
            self._pickles[key] = cloudpickle.dumps(models[key])
        return [self._pickles[key] for key in models], _dumps(queries, list(models.values()))


def _answer_all(models: list[bytes], packed: bytes) -> bytes:
    queries = _loads(packed, [_known_model(model) for model in models])
    plans = []
    for query in queries:
        try:
            plans.append(answer(query))
        except Exception as error:  # a user's factor may raise anything
            plans.append(Plan.refused(query, error))
    return _dumps(plans, _parts(queries))


@lru_cache(maxsize=16)
def _known_model(pickled: bytes) -> object:
    return pickle.loads(pickled)


def _parts(queries: list[Query]) -> list[object]:
    """What plans refer to and the caller already has."""
    routes = [route for query in queries if isinstance(query.skill, Skill) for route in query.skill.routes]
    return [*queries, *routes, *(model for query in queries for model in (query.robot, query.skill))]


def _dumps(value: object, known: Sequence[object]) -> bytes:
    """Pickle for one trip to or from a worker, with references in place of the objects that both sides have."""
    places = {id(part): place for place, part in enumerate(known)}

    class Packer(cloudpickle.Pickler):  # type: ignore[misc]
        def persistent_id(self, part: object) -> int | None:
            return places.get(id(part))

    Packer(stream := io.BytesIO()).dump(value)
    return stream.getvalue()


def _loads(packed: bytes, known: Sequence[object]) -> Any:
    class Unpacker(pickle.Unpickler):
        def persistent_load(self, place: Any) -> object:
            return known[place]

    return Unpacker(io.BytesIO(packed)).load()
