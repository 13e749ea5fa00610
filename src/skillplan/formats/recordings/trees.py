"""Flattens nested mappings, lists and records into arrays, each under its path of names, and splits their takes."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skillplan.errors import SkillplanError
from skillplan.formats.documents import MOST_TABLE_CELLS
from skillplan.formats.recordings import naming
from skillplan.formats.recordings.columnar import MOST_TAKES, is_clock

Key = tuple[str, ...]
Arrays = dict[Key, NDArray[Any]]  # of floats or of text

MOST_ARRAYS = 200_000
# Whatever has more values in each sample is an image, a point cloud or the like.
MOST_ARRAY_COLUMNS = 256
LONGEST_VECTOR = 16  # a longer axis runs along the samples
_MOST_JOINTS = 64  # a longer list in a record runs along the samples
_TAKE = re.compile(r"(?:demo|demonstration|episode|ep|trial|take|traj|trajectory|run|recording)?[ _-]*\d+", re.I)


class Budget:
    """Counts what a file declares, before any of it is unpacked."""

    def __init__(self) -> None:
        self._arrays = self._cells = 0

    def admits(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> bool:
        """Whether to read an array. It is an error if the file has too much to read."""
        wanted = _is_series_shape(shape, dtype)
        self._arrays += 1
        self._cells += wanted * math.prod(shape) * math.ceil(dtype.itemsize / 8)
        if self._arrays > MOST_ARRAYS or self._cells > MOST_TABLE_CELLS:
            raise SkillplanError(f"It is past the limit of {MOST_ARRAYS:,} arrays or {MOST_TABLE_CELLS:,} values.")
        return wanted


def _is_series_shape(shape: tuple[int, ...], dtype: np.dtype[Any]) -> bool:
    """Whether an array could be a signal, in either orientation, or a stack of takes."""
    sizes = sorted(size for size in shape if size != 1)
    if len(sizes) == 3:
        return dtype.kind not in "iu" and sizes[0] <= LONGEST_VECTOR
    return len(sizes) < 2 or (len(sizes) == 2 and sizes[0] <= MOST_ARRAY_COLUMNS)


def split_takes(arrays: Arrays) -> dict[str, Arrays]:
    """Groups such as `demo_3`, or the layers of stacked arrays. Each also gets what they share, such as a clock."""
    takes: dict[str, Arrays] = {}
    shared: Arrays = {}
    for key, values in arrays.items():
        at = next((at for at, part in enumerate(key) if _TAKE.fullmatch(part)), None)
        if at is not None and key[at + 1 :]:
            takes.setdefault("/".join(key[: at + 1]), {})[key[at + 1 :]] = values
        elif at is not None and values.ndim > 0:  # `t/take 1` and `position/take 1` are one take
            takes.setdefault(key[at], {})[key[:at]] = values
        else:
            shared[key] = values
    takes = takes or dict(islice(_layers(shared), MOST_TAKES + 1))
    if len(takes) > MOST_TAKES:
        raise SkillplanError(f"It holds over {MOST_TAKES:,} takes.")
    if len(takes) * len(shared) > MOST_TABLE_CELLS / 100:
        raise SkillplanError(f"Its {len(takes):,} takes share too many arrays, {len(shared):,}.")
    return {label: shared | takes[label] for label in sorted(takes, key=naming.natural_order)} or {"": shared}


def _layers(arrays: Arrays) -> Iterator[tuple[str, Arrays]]:
    """Of arrays (takes, samples, values). A point cloud for each sample has that shape too, but a clock as long."""
    shapes = {
        one.shape[:2] for one in arrays.values() if one.ndim == 3 and one.shape[1] > LONGEST_VECTOR >= one.shape[2]
    }
    if len(shapes) != 1:
        return
    ((count, samples),) = shapes
    stacked = {key: values for key, values in arrays.items() if values.ndim > 0 and len(values) == count != samples}
    if all(values.shape[1:2] == (samples,) for key, values in stacked.items() if values.ndim > 1 or is_clock(key[-1])):
        for at in range(count if stacked else 0):
            yield f"take {at + 1}", {key: np.asarray(values[at]) for key, values in stacked.items()}


def flattened(tree: Any) -> Arrays:
    return dict(_leaves((), tree))


def _leaves(key: Key, node: Any) -> Iterator[tuple[Key, NDArray[Any]]]:
    if isinstance(node, np.ndarray) and node.dtype.names:
        node = {name: node[name] for name in node.dtype.names}
    elif isinstance(node, np.ndarray) and node.dtype.hasobject:
        node = node.tolist()
    if isinstance(node, Mapping) and _is_numbered_column(node):
        node = [node[name] for name in sorted(node, key=int)]
    if isinstance(node, Mapping):
        for name, item in node.items():
            yield from _leaves(_extended(key, str(name)), item)
    elif isinstance(node, list) and node and _holds_series(node[0]):
        for at, item in enumerate(node, 1):
            yield from _leaves((*key, f"take {at}"), item)
    elif isinstance(node, list) and any(isinstance(item, Mapping) for item in node):
        yield from _transposed(key, node)
    elif node is not None:
        yield key, _as_array(node)


def _extended(key: Key, name: str) -> Key:
    """A name that is only a unit in brackets belongs to the name before it."""
    if key and name.startswith("["):
        return (*key[:-1], f"{key[-1]} {name}")
    return (*key, *filter(None, name.split("/")))


def _is_numbered_column(node: Mapping[Any, Any]) -> bool:
    """As pandas saves one."""
    return all(str(name).isdecimal() and isinstance(item, float | int | str | None) for name, item in node.items())


def _holds_series(node: Any, *, inside: bool = False) -> bool:
    """Whether an item of a list is a whole take, rather than one sample."""
    if isinstance(node, Mapping):
        return any(
            (is_clock(str(name)) and isinstance(item, list | np.ndarray) and np.size(item) > 2)
            or _holds_series(item, inside=True)
            for name, item in node.items()
        )
    if not isinstance(node, list | np.ndarray) or getattr(node, "ndim", 1) == 0 or len(node) == 0:
        return False
    if isinstance(node[0], list | np.ndarray | Mapping):
        return max(len(node), len(node[0])) > LONGEST_VECTOR
    return inside and len(node) > _MOST_JOINTS


def _transposed(key: Key, records: Sequence[Any]) -> Iterator[tuple[Key, NDArray[Any]]]:
    """From one record for each sample. A sample that lacks a field has NaN there."""
    records = [_by_joint(record) if isinstance(record, Mapping) else {} for record in records]
    names = dict.fromkeys(name for record in records for name in record)
    if len(names) * len(records) > MOST_TABLE_CELLS:
        raise SkillplanError(f"Its records would fill more than the limit of {MOST_TABLE_CELLS:,} values.")
    for name in names:
        items = [record.get(name) for record in records]
        first = next((item for item in items if item is not None), None)
        if isinstance(first, Mapping):
            yield from _transposed((*key, str(name)), items)
        elif first is not None:
            yield (*key, str(name)), _as_array(items)


def _by_joint(record: Mapping[str, Any]) -> Mapping[str, Any]:
    """A JointState names its joints in every message, and their order may change."""
    names, positions = record.get("name"), record.get("position")
    if isinstance(names, list) and isinstance(positions, list) and len(names) == len(positions):
        rest = {key: item for key, item in record.items() if not isinstance(item, list)}
        return rest | dict(zip(map(str, names), positions))
    return record


def _as_array(node: Any) -> NDArray[Any]:
    """Floats if it holds numbers, and else text. What is neither is an empty array."""
    if isinstance(node, np.ndarray) and node.dtype.kind in "mM" and node.size:
        return np.asarray((node - node.flat[0]) / np.timedelta64(1, "s"))
    if isinstance(node, np.ndarray) and node.dtype.kind == "c":
        return np.zeros(0)
    with suppress(TypeError, ValueError, OverflowError):
        return np.asarray(node, dtype=np.float64)
    if isinstance(node, list) and (rows := _with_even_rows(node)) is not node:
        return _as_array(rows)
    cells = np.array(node, dtype=object)
    if not all(isinstance(cell, str | bytes | float | int | None) for cell in cells.flat):
        return np.zeros(0)
    words = (cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell) for cell in cells.flat)
    return np.array([word.strip() for word in words], dtype=object).reshape(cells.shape)


def _with_even_rows(rows: list[Any]) -> list[Any]:
    """A row that is missing, or of another length than most, becomes a lost sample."""
    lengths = Counter(len(row) for row in rows if isinstance(row, list))
    width, count = max(lengths.items(), key=lambda item: item[1], default=(0, len(rows)))
    if count == len(rows) or width > MOST_ARRAY_COLUMNS or width * len(rows) > MOST_TABLE_CELLS:
        return rows
    blank = np.full(_as_array(next(row for row in rows if isinstance(row, list) and len(row) == width)).shape, np.nan)
    if len(blank) != width:
        return rows
    filler = blank.tolist()
    return [row if isinstance(row, list) and len(row) == width else filler for row in rows]
