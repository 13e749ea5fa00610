"""How a batch's queries travel to its workers, so that what they share is pickled and rebuilt only once."""

from __future__ import annotations

import hashlib
import io
import pickle
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import cloudpickle
import numpy as np

from skillplan.planning.query import Query
from skillplan.scene.scene import Scene

_LARGE = 200_000  # bytes


class Parcel(NamedTuple):
    """A robot, a skill, a scene or an array of one. Without `content`, the worker is expected to know it already."""

    digest: bytes
    is_model: bool
    content: bytes | None


class Packer:
    """Packs the chunks of one batch.

    An executor offers no way to reach each worker once. So in each round only the first `copies` chunks that need a
    large parcel carry it, and a chunk that finds a worker without it goes again in the next round.
    """

    def __init__(self, queries: Sequence[Query], copies: int) -> None:
        self._copies = copies
        self._scenery = _shared_scenery([query.scene for query in queries if isinstance(query.scene, Scene)])
        self._parcels: dict[int, Parcel] = {}
        self._sent: Counter[int] = Counter()

    def pack(self, queries: Sequence[Query]) -> tuple[list[Parcel], bytes]:
        """The shared parts, and the queries with references to them."""
        models = {id(model): model for query in queries for model in (query.robot, query.skill) if model is not None}
        parts = models | {id(part): part for query in queries for part in self._scenery.get(id(query.scene), ())}
        packed = dumps(queries, list(parts.values()), cloudpickle.Pickler)  # slower, but takes any factor
        return [self._parcel(part, key in models) for key, part in parts.items()], packed

    def next_round(self) -> None:
        self._copies *= 2
        self._sent.clear()

    def _parcel(self, part: object, is_model: bool) -> Parcel:
        if id(part) not in self._parcels:
            content = cloudpickle.dumps(part)
            self._parcels[id(part)] = Parcel(hashlib.sha256(content).digest(), is_model, content)
        parcel = self._parcels[id(part)]
        self._sent[id(part)] += 1
        spared = not is_model and self._sent[id(part)] > self._copies and len(parcel.content or b"") > _LARGE
        return parcel._replace(content=None) if spared else parcel


def unpack(parcels: Sequence[Parcel]) -> list[object] | None:
    """In a worker, the parts; None if it lacks one. It keeps the latest, with all that it derived from them."""
    shelves = [(_model_shelf if parcel.is_model else _scenery_shelf)(parcel.digest) for parcel in parcels]
    for shelf, parcel in zip(shelves, parcels):
        if parcel.content and not shelf:
            shelf.append(pickle.loads(parcel.content))
    return [shelf[0] for shelf in shelves] if all(shelves) else None


@lru_cache(maxsize=16)
def _model_shelf(digest: bytes) -> list[object]:
    return []


@lru_cache(maxsize=8)  # apart, so that a run of scenes cannot push out the robot
def _scenery_shelf(digest: bytes) -> list[object]:
    return []


def _shared_scenery(scenes: Sequence[Scene]) -> dict[int, list[object]]:
    """By each scene's id, what it shares with other queries: itself, or else large arrays, as of a cloud."""
    uses = Counter(map(id, scenes))
    parts = {id(scene): [scene] if uses[id(scene)] > 1 else _large_arrays(scene) for scene in scenes}
    uses = Counter(id(part) for scene in scenes for part in parts[id(scene)])
    return {key: [part for part in own if uses[id(part)] > 1] for key, own in parts.items()}


def _large_arrays(scene: Scene) -> list[Any]:
    if not len(scene.layout.nodes) and not len(scene.layout.values):
        return []
    attributes = [value for obstacle in scene.obstacles for value in vars(obstacle).values()]
    arrays = {id(value): value for value in (*scene.layout, *attributes) if isinstance(value, np.ndarray)}
    return [array for array in arrays.values() if array.nbytes > _LARGE]


def dumps(value: object, known: Sequence[object], pickler: type = pickle.Pickler) -> bytes:
    """Pickle for one trip to or from a worker, with references in place of the objects that both sides have."""
    places = {id(part): place for place, part in enumerate(known)}

    class Pickler(pickler):  # type: ignore[misc]
        def persistent_id(self, part: object) -> int | None:
            return places.get(id(part))

    Pickler(stream := io.BytesIO(), pickle.HIGHEST_PROTOCOL).dump(value)
    return stream.getvalue()


def loads(packed: bytes, known: Sequence[object]) -> Any:
    class Unpickler(pickle.Unpickler):
        def persistent_load(self, place: Any) -> object:
            return known[place]

    return Unpickler(io.BytesIO(packed)).load()
