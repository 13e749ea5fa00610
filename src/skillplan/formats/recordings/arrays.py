"""From named arrays to recordings: finds each array's clock, and hands on the columns of a table."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import takewhile
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skillplan.errors import SkillplanError, listing
from skillplan.formats.recordings import naming
from skillplan.formats.recordings.array_headings import headed_columns, label_of, listed_names
from skillplan.formats.recordings.columnar import clock_rank, headed, is_clock, split_recordings
from skillplan.formats.recordings.options import Options
from skillplan.formats.recordings.recording import Recording, Signal
from skillplan.formats.recordings.trees import LONGEST_VECTOR, MOST_ARRAY_COLUMNS, Arrays, Key, split_takes
from skillplan.formats.tables import Column, text_column
from skillplan.formats.units import split_unit, with_unit

MOST_CLOCKS = 100

_FEWEST_SAMPLES = 5
_NO_CLOCK = ("",)
_NAME_LISTS = naming.words("names name columns cols labels header fields")
_RATES = ("rate", "fps", "hz", "fs", "freq", "frequency", "sample rate", "sampling rate", "frame rate", "control freq")


class NoSeriesError(SkillplanError):
    """A file is sound, but holds no recording."""


def recordings_from(name: str, format: str, arrays: Arrays, options: Options) -> list[Recording]:
    recordings = []
    for label, own in split_takes(arrays).items():
        try:
            recordings += _recordings(f"{name} {label}".strip(), format, own, options)
        except SkillplanError as error:
            # One take that is no recording must not make the whole file pass for settings.
            kind = SkillplanError if recordings else type(error)
            raise kind(f"{label}: {error}" if label else str(error)) from None
    return recordings


def _recordings(name: str, format: str, arrays: Arrays, options: Options) -> list[Recording]:
    """Arrays that share a clock are one table."""
    name_lists = {key: values.tolist() for key, values in arrays.items() if _is_name_list(key, values)}
    series = {key: np.squeeze(values) for key, values in arrays.items() if key not in name_lists and values.size}
    series = {key: values for key, values in series.items() if max(values.shape, default=0) >= _FEWEST_SAMPLES}
    clocks = _clocks(series)
    tables: dict[Key, list[Column]] = {}
    unusable: dict[str, Signal] = {}
    for key, values in series.items():
        if (clock := _clock_of(key, values.shape, clocks)) is None:
            unusable.update(_unusable(key, values))
        elif key not in clocks:
            by_sample = np.moveaxis(values, values.shape.index(clocks[clock]), 0)
            tables.setdefault(clock, []).extend(_columns(key, by_sample, name_lists, options))
    options = replace(options, rate=options.rate or _stated_rate(arrays))
    parts = [
        split_recordings(name, format, _table(clock, series, columns, options), options)
        for clock, columns in tables.items()
        if columns
    ]
    if not parts:
        held = listing(filter(None, map(label_of, arrays)))
        raise NoSeriesError(f"It holds no arrays of samples (pickled objects are never loaded); it has: {held}.")
    if len(parts) > 1 and any(len(takes) > 1 for takes in parts):
        raise SkillplanError("It has several clocks, and an array that numbers its takes; save each take in a group.")
    others = {signal: values for (part, *_) in parts[1:] for signal, values in part.signals.items()}
    return [replace(one, signals={**unusable, **others, **one.signals}) for one in parts[0]]


def _clocks(series: Arrays) -> dict[Key, int]:
    """The length of each array of times. With none, the samples are as many as most arrays have."""
    # Seconds may come with nanoseconds, which the table adds up.
    timed = [key for key in series if is_clock(name := _clock_name(key)) and not name.lower().startswith("sec")]
    clocks = {key: len(series[key]) for key in timed if series[key].ndim == 1}
    if len(clocks) > MOST_CLOCKS:
        raise SkillplanError(f"It has over {MOST_CLOCKS} arrays of times; call the groups of takes demo_1 and so on.")
    lengths = Counter(max(values.shape) for values in series.values())
    return clocks or {
        _NO_CLOCK: max(lengths, key=lambda length: (length > LONGEST_VECTOR, lengths[length], length), default=0)
    }


def _clock_name(key: Key) -> str:
    """`gripper_time` is a clock as much as `gripper/time` is."""
    name = split_unit(key[-1])[0] if key else ""
    return name if is_clock(name) else "".join(naming.words(name)[-1:])


def _clock_of(key: Key, shape: tuple[int, ...], clocks: Mapping[Key, int]) -> Key | None:
    """Of the clocks with the right length, the one whose name begins most like the array's."""
    words = naming.words(" ".join(key))

    def likeness(clock: Key) -> tuple[bool, int, int, int]:
        own = naming.words(" ".join(clock))
        shared = len(list(takewhile(lambda pair: pair[0] == pair[1], zip(own, words))))
        return shape[0] == clocks[clock], shared, -len(own), -clock_rank(_clock_name(clock))

    fitting = [clock for clock, length in clocks.items() if length in (shape[0], shape[-1])]
    return max(fitting, key=likeness, default=None)


def _table(clock: Key, series: Arrays, columns: list[Column], options: Options) -> list[Column]:
    if options.headings:
        columns = headed(columns, options.headings)
    elif not any(naming.unnumbered(column.heading) for column in columns):
        raise NoSeriesError(
            f"Its {len(columns)} columns have no names; give them with the `columns` option, as in t,x,y,z."
        )
    if clock in series:
        return [_column(with_unit("t", split_unit(clock[-1])[1]), series[clock]), *columns]
    if len(columns[0].values) <= LONGEST_VECTOR and not options.headings:
        raise NoSeriesError("It holds no array of times, and too few samples for a recording.")
    return columns


def _columns(key: Key, values: NDArray[Any], name_lists: Mapping[Key, list[str]], options: Options) -> list[Column]:
    label, width = label_of(key), values[0].size
    if width > MOST_ARRAY_COLUMNS:
        return []
    names: Sequence[str] | None = None
    if (old := naming.find(label, options.renames) or naming.find("/".join(key), options.renames)) is None:
        names = listed_names(key, width, name_lists) if values.ndim > 1 else None
    elif len(told := options.renames[old].split()) == width > 1:
        label, names = "", told
    else:
        label = options.renames[old]
    return [_column(heading, column) for heading, column in headed_columns(label, values, names)]


def _column(heading: str, values: NDArray[Any]) -> Column:
    return Column(heading, values) if values.dtype.kind == "f" else text_column(heading, values.tolist())


def _unusable(key: Key, values: NDArray[Any]) -> Iterator[tuple[str, Signal]]:
    """An array of the wrong length, such as an orientation that lacks a sample, is an error for whoever needs it."""
    values = np.moveaxis(values, int(np.argmax(values.shape)), 0)
    fault = f"{label_of(key)} has {len(values)} samples, and no array of times has as many."
    if values.dtype.kind == "f" and values[0].size <= LONGEST_VECTOR:
        for heading, _ in headed_columns(label_of(key), values, None):
            yield split_unit(heading)[0], Signal(np.zeros(0), np.zeros(0), fault=fault)


def _is_name_list(key: Key, values: NDArray[Any]) -> bool:
    last_word = "".join(naming.words(" ".join(key))[-1:])
    return values.dtype.kind == "O" and values.ndim == 1 and last_word in _NAME_LISTS


def _stated_rate(arrays: Arrays) -> float | None:
    for key, values in arrays.items():
        if key and values.size == 1 and values.dtype.kind == "f" and 0 < values.item() < np.inf:
            name = re.sub(r" hz$", "", " ".join(naming.words(key[-1])))
            if name in _RATES or name == "dt":
                return float(1 / values.item() if name == "dt" else values.item())
    return None
