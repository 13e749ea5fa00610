"""From columns of any table to recordings: finds the clock, and splits the takes."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import timezone
from itertools import pairwise

import numpy as np

from skillplan.errors import SkillplanError, listing
from skillplan.formats.recordings import naming
from skillplan.formats.recordings.options import Options
from skillplan.formats.recordings.recording import Recording, Signal
from skillplan.formats.tables import Column
from skillplan.formats.units import with_unit
from skillplan.geometry.arrays import Floats, Ints

MOST_TAKES = 10_000

# Best first, with punctuation removed.
_CLOCKS = naming.words(
    "headerstamp t time timestamp times timestamps stamp timefromstart elapsed elapsedtime timeelapsed reltime "
    "simtime rostime unixtime epoch seconds secs sec datetime"
)
_CLOCK_PART = re.compile(r"(?P<stem>|t|time|timestamp|stamp|headerstamp)(?P<nano>n|nano)?sec(?:ond)?s?")
_TAKES = naming.words("demo demoid demoindex demonstration episode episodeid episodeindex trial trialid take")
_SPARSE_SHARE = 0.3


def split_recordings(name: str, format: str, columns: Sequence[Column], options: Options) -> list[Recording]:
    """One recording, or one for each value of a column such as `demo` or `episode`."""
    columns = [_renamed(column, options.renames) for column in columns]
    columns = [column for column in columns if naming.words(column.heading)]
    by_key = {_key(column.name): column for column in reversed(columns)}
    # Beside another clock, T is the last of Kawasaki's angles O, A, T.
    angle = by_key.pop("t") if {*"oat"} <= by_key.keys() and len(by_key.keys() & _CLOCKS) > 1 else None
    times = _split_clock(columns)
    times = _clock(by_key, options) if times is None else times
    take = next((by_key[key] for key in _TAKES if key in by_key), None)
    columns = _distinct([column for column in columns if column is angle or not _is_bookkeeping(column)])
    recordings = []
    for label, rows in _takes(take).items():
        own_times = times[rows]
        _check_one_take(own_times)
        signals = {column.name: _signal(column, rows, own_times) for column in columns}
        recordings.append(Recording(f"{name} {label}".strip(), format, signals))
    return recordings


def headed(columns: Sequence[Column], headings: Sequence[str]) -> list[Column]:
    """Under the names that the user gave to all of them."""
    if len(headings) != len(columns):
        raise SkillplanError(
            f"The `columns` option has {len(headings)} names for {len(columns)} columns; _ leaves a column out."
        )
    return [replace(column, heading=with_unit(heading, column.unit)) for column, heading in zip(columns, headings)]


def is_clock(name: str) -> bool:
    return _key(name) in _CLOCKS


def clock_rank(name: str) -> int:
    """0 for the likeliest name of a clock."""
    return _CLOCKS.index(_key(name)) if is_clock(name) else len(_CLOCKS)


def _renamed(column: Column, renames: Mapping[str, str]) -> Column:
    """Under the user's name for it. It keeps its unit, unless that name states another."""
    old = column.heading if column.heading in renames else naming.find(column.name, renames)
    return column if old is None else replace(column, heading=with_unit(renames[old], column.unit))


def _split_clock(columns: Sequence[Column]) -> Floats | None:
    """Seconds from a pair of columns such as `stamp.sec` and `stamp.nanosec`."""
    parts = {
        (match["stem"], bool(match["nano"])): column
        for column in columns
        if (match := _CLOCK_PART.fullmatch(_key(column.heading)))
    }
    for stem, nano in parts:
        if nano and (stem, False) in parts:
            return parts[stem, False].numbers() + parts[stem, True].numbers() * 1e-9
    return None


def _key(name: str) -> str:
    return "".join(naming.words(name))


def _is_bookkeeping(column: Column) -> bool:
    return _key(column.name) in _CLOCKS + _TAKES or _CLOCK_PART.fullmatch(_key(column.heading)) is not None


def _clock(by_key: dict[str, Column], options: Options) -> Floats:
    """Seconds, if the unit is stated. Otherwise the stamps as they are, whose unit the demonstration judges."""
    clock = next((by_key[key] for key in _CLOCKS if key in by_key), None)
    if clock is None and options.rate and by_key:
        return np.arange(len(next(iter(by_key.values())).values)) / options.rate
    if clock is None:
        names = dict.fromkeys(naming.unnumbered(column.name) for column in reversed(by_key.values()))
        raise SkillplanError(
            f"There is no time column among {listing(names)}; "
            "name one t with the `columns` option, or give samples per second with the `rate` option."
        )
    if clock.words is not None and not np.isfinite(clock.values).any():
        return _written_times(clock)
    stamps = Signal(clock.values, clock.numbers(), clock.unit)
    return stamps.in_si(clock.name, "time", options.scales.get("time")).values


def _written_times(clock: Column) -> Floats:
    """Seconds from ISO 8601 dates, or from times of day."""
    from dateutil.parser import isoparse

    assert clock.words is not None
    seconds = np.full(len(clock.words), np.nan)
    for row in np.flatnonzero(clock.words != ""):
        word = clock.words[row]
        try:
            moment = isoparse(f"1970-01-01T{word}" if word[2:3] == ":" else word)
        except ValueError:
            raise SkillplanError(f"{clock.fault[:-1]}, and its column is not all ISO 8601 times either.") from None
        seconds[row] = (moment if moment.tzinfo else moment.replace(tzinfo=timezone.utc)).timestamp()
    return seconds


def _distinct(columns: list[Column]) -> list[Column]:
    """One column of each name. A name that heads different values cannot be used."""
    distinct: dict[str, Column] = {}
    for column in columns:
        first = distinct.setdefault(column.name, column)
        if first is not column and not np.array_equal(first.values, column.values, equal_nan=True):
            fault = f"Two columns are called {column.name}; give every column its name with the `columns` option."
            distinct[column.name] = replace(first, fault=fault)
    return list(distinct.values())


def _takes(column: Column | None) -> dict[str, Ints | slice]:
    if column is None:
        return {"": slice(None)}
    labels = column.values if column.words is None else np.where(column.words == "", column.values, column.words)
    rows: dict[float | str, list[int]] = {}
    current: float | str = ""
    for row, label in enumerate(labels.tolist()):
        current = label if label == label else current  # a blank continues the take above it
        rows.setdefault(current, []).append(row)
    if len(rows) > MOST_TAKES:
        raise SkillplanError(f"The column {column.name} splits it into over {MOST_TAKES:,} demonstrations.")
    word = naming.words(column.name)[0]
    return {f"{word} {str(label).removesuffix('.0')}": np.array(own) for label, own in rows.items()}


def _check_one_take(times: Floats) -> None:
    """Sorting takes that were pasted one below another by time would shuffle them together."""
    times = times[np.isfinite(times)]
    restarts = np.flatnonzero(times[1:] < times[:-1]) + 1
    if not 0 < len(restarts) <= len(times) / 20:
        return
    for before, after in pairwise(np.split(times, restarts)):
        overlap = min(before[-1], after[-1]) - max(before[0], after[0])
        if min(len(before), len(after)) >= 10 and overlap > 0.5 * min(np.ptp(before), np.ptp(after)) > 0:
            raise SkillplanError(
                f"Time starts again, from {before[-1]:.6g} to {after[0]:.6g}; put each demonstration in its own file, "
                "or number them in a column called demo."
            )


def _signal(column: Column, rows: Ints | slice, times: Floats) -> Signal:
    """In a column that is largely blank, or named after a topic, a blank means no sample rather than a lost one."""
    values = column.values[rows]
    blank = np.isnan(values)
    if blank.all():
        return Signal(times, values, column.unit, fault=column.fault or f"The column {column.name} has no values.")
    if blank.any() and (column.name.startswith("/") or blank.mean() > _SPARSE_SHARE):
        times, values = times[~blank], values[~blank]
    return Signal(times, values, column.unit, fault=column.fault)
