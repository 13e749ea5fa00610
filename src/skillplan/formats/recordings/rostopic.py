"""Reads the output of `rostopic echo -p`, whose header fits only the first message, and of `ros2 topic echo --csv`."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import takewhile
from unicodedata import normalize

import numpy as np

from skillplan.errors import SkillplanError
from skillplan.formats.recordings import naming
from skillplan.formats.recordings.columnar import split_recordings
from skillplan.formats.recordings.options import Options
from skillplan.formats.recordings.recording import POSE_FIELDS, Link, Recording, Signal
from skillplan.formats.tables import Column, Table, Words
from skillplan.geometry.arrays import Floats, Ints

_FORMAT = "rostopic echo"
_TRANSFORM_CELLS = 11  # seq and stamp, or in ROS 2 seconds and nanoseconds; then parent, child, and the pose
_JOINT_NAME = re.compile(r"(?!.*\d\.\d\d).*[^\W\d_].*")  # a letter, and no number that was written over
_ROS2_FORMAT = "ros2 topic echo"
# How many numbers follow the header in a PointStamped, a PoseStamped and a PoseWithCovarianceStamped.
_ROS2_POSE_WIDTHS = (3, 7, 43)
# It has no header. Each row begins with whole seconds, nanoseconds and a frame, which a joint state may leave blank.
ROS2_ROW = re.compile(
    r"(?:[^,;\t|\n]*[,;\t|]*\n){0,20}"  # a warning or a title
    r'(?P<row>"?\d+"?(?P<s>[,;\t|]) ?"?\d{1,9}"?(?P=s) ?(?:"?[^\W\d]|"?/|(?:"")?(?P=s)))'
)


def read_rostopic(name: str, table: Table, options: Options) -> Recording:
    at = {column.heading: index for index, column in enumerate(table.columns)}
    times = _seconds(table, at.get("field.header.stamp", 0))
    if "field.name0" in at and "field.position0" in at:
        return Recording(name, _FORMAT, _joints(table.columns[at["field.name0"] :], times))
    if "field.transforms0.header.seq" in at:
        return Recording(name, _FORMAT, {}, _links(table, at["field.transforms0.header.seq"], ros2=False))
    fields = [column for column in table.columns[1:] if not column.heading.startswith("field.header")]
    columns = [replace(column, heading=column.heading.removeprefix("field.")) for column in fields]
    recording = split_recordings(name, _FORMAT, [Column("t [s]", times), *columns], options)[0]
    frame = _words(table.columns[at["field.header.frame_id"]])[0] if "field.header.frame_id" in at else ""
    return recording.in_frame(frame.lstrip("/"))


def read_ros2_echo(name: str, table: Table, options: Options) -> Recording:
    """The type of the messages is told from the first: from how many names and numbers follow its header."""
    _, _, frames, *rest = table.columns
    times = table.columns[0].numbers() + table.columns[1].numbers() * 1e-9
    if not np.nan_to_num(times).any():
        if not options.rate:
            raise SkillplanError("Its messages have no stamps; give samples per second with the `rate` option.")
        times = np.arange(len(times)) / options.rate
    names = len(list(takewhile(lambda column: column.words is not None and column.words[0], rest)))
    numbers = len(list(takewhile(lambda column: np.isfinite(column.values[0]), rest[names:])))
    if names == 1 and numbers >= len(POSE_FIELDS):
        return Recording(name, _ROS2_FORMAT, {}, _links(table, 0, ros2=True))
    if names:
        return Recording(name, _ROS2_FORMAT, _joints(rest, times))
    while rest and np.isnan(rest[-1].values).all():  # a separator at the end of each row
        rest.pop()
    if len(rest) not in _ROS2_POSE_WIDTHS:
        raise SkillplanError(
            f"It looks like `ros2 topic echo --csv`, but {len(rest)} numbers are no point, pose or joint state; "
            f"name its {len(table.columns)} columns with the `columns` option, as in sec,nanosec,_,x,y,z."
        )
    columns = [replace(column, heading=field) for column, field in zip(rest, POSE_FIELDS)]
    recording = split_recordings(name, _ROS2_FORMAT, [Column("t [s]", times), *columns], options)[0]
    return recording.in_frame(_words(frames)[0].lstrip("/"))


def _seconds(table: Table, stamp_column: int) -> Floats:
    """The message's stamp, or its time of arrival where the publisher sets none."""
    stamps = table.columns[stamp_column].numbers()
    return (stamps if (stamps > 0).mean() > 0.9 else table.columns[0].numbers()) * 1e-9


def _words(column: Column) -> Words:
    return np.full(len(column.values), "", object) if column.words is None else column.words


def _rows_by_word(*columns: Column) -> Iterator[tuple[tuple[str, ...], Ints]]:
    """The rows that share their text in these columns."""
    rows = defaultdict(list)
    for row, words in enumerate(zip(*map(_words, columns))):
        rows[words].append(row)
    return ((words, np.array(own)) for words, own in rows.items())


def _joints(columns: Sequence[Column], times: Floats) -> dict[str, Signal]:
    """A row holds some names, and then as many positions."""
    parts: dict[str, list[tuple[Ints, Floats]]] = defaultdict(list)
    last_worded = max((at for at, column in enumerate(columns) if column.words is not None), default=0)
    for words, rows in _rows_by_word(*columns[: last_worded + 1]):
        names = list(takewhile(_JOINT_NAME.fullmatch, words))
        if stray := next(filter(None, words[len(names) :]), ""):
            raise SkillplanError(f"A joint state holds {stray[:40]!r} among its numbers.")
        for name, column in zip(names, columns[len(names) :]):
            parts[name].append((rows, column.values[rows]))
    signals = {}
    spellings: dict[tuple[str, ...], str] = {}
    for name, own in parts.items():
        if (other := spellings.setdefault(naming.words(normalize("NFKC", name)), name)) != name:
            raise SkillplanError(f"One joint is spelt both {other} and {name}.")
        rows, values = map(np.concatenate, zip(*own))
        order = np.argsort(rows)
        signals[f"/{name}/position"] = Signal(times[rows[order]], values[order])
    return signals


def _links(table: Table, first: int, *, ros2: bool) -> dict[str, list[Link]]:
    """A row holds any number of transforms, side by side."""
    parts: dict[tuple[str, ...], list[Floats]] = defaultdict(list)
    for start in range(first, len(table.columns) - _TRANSFORM_CELLS + 1, _TRANSFORM_CELLS):
        seconds, stamps, parents, children, *pose = table.columns[start : start + _TRANSFORM_CELLS]
        times = stamps.numbers() * 1e-9 + (seconds.numbers() if ros2 else 0.0)
        samples = np.column_stack([times, *(column.numbers() for column in pose)])
        for frames, rows in _rows_by_word(parents, children):
            if any(frames) and not all(frames):
                raise SkillplanError(f"A transform of {max(frames)} does not name its other frame.")
            if all(frames):
                parts[tuple(frame.lstrip("/") for frame in frames)].append(samples[rows])
    links = defaultdict(list)
    for (parent, child), own in parts.items():
        samples = np.concatenate(own)
        links[child].append(Link(parent, samples[:, 0], samples[:, 1:]))
    return dict(links)
