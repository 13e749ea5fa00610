"""Reads ROS 1 and ROS 2 bags, with rosbags."""

from __future__ import annotations

from array import array
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from skillplan.errors import SkillplanError, listing
from skillplan.formats.documents import MOST_TABLE_CELLS, reading
from skillplan.formats.recordings import bag_files
from skillplan.formats.recordings.recording import POSE_FIELDS, Link, Recording, Signal
from skillplan.geometry.arrays import Floats

MOST_MESSAGES = 5_000_000

_LONGEST_SPLIT_NANOSECONDS = 300_000_000  # a recorder takes longer than this to stop and start again
_POSES = ("Pose", "PoseStamped", "PoseWithCovarianceStamped", "Transform", "TransformStamped", "Point", "PointStamped")
_SCALARS = ("Bool", "Float32", "Float64", *(f"{sign}Int{bits}" for sign in ("", "U") for bits in (8, 16, 32, 64)))
_JOINTS = "sensor_msgs/msg/JointState"
_TF = bag_files.TF_TYPES
_TYPES = {_JOINTS, *_TF, *(f"geometry_msgs/msg/{x}" for x in _POSES), *(f"std_msgs/msg/{x}" for x in _SCALARS)}

# A stream is a run of samples with the same fields: its topic, its frames, and the names of its values.
_Stream = tuple[str, tuple[str, ...], tuple[str, ...]]


@dataclass
class _Take:
    """What has been read of one bag, or of the pieces of a split one."""

    files: list[Path] = field(default_factory=list)
    # For each stream, rows of the time of arrival, the stamp and the values.
    rows: dict[_Stream, array[float]] = field(default_factory=lambda: defaultdict(lambda: array("d")))
    topics: dict[str, str] = field(default_factory=dict)  # the type of each
    messages: int = 0
    cells: int = 0
    end: int = 0  # nanoseconds, when the last message arrived


def read_bags(paths: Sequence[Path]) -> dict[Path, Recording]:
    """Each take under its first file. Numbered files are one take if each begins as the one before it ends."""
    recordings: dict[Path, Recording] = {}
    take = _Take()
    for path in sorted(paths, key=lambda path: bag_files.piece_of(path) or (str(path), -1)):
        with reading(path), bag_files.opened(path) as (reader, decode):
            if not _continues(take, path, reader):
                recordings |= _finished(take)
                take = _Take()
            take.files.append(path)
            _read_piece(take, reader, decode)
    return recordings | _finished(take)


def _continues(take: _Take, path: Path, reader: Any) -> bool:
    before = bag_files.piece_of(take.files[-1]) if take.files else None
    if before is None or bag_files.piece_of(path) != (before[0], before[1] + 1):
        return False
    return bool(reader.message_count == 0 or abs(reader.start_time - take.end) < _LONGEST_SPLIT_NANOSECONDS)


def _finished(take: _Take) -> dict[Path, Recording]:
    if not take.files:
        return {}
    first = take.files[0]
    if _TYPES.isdisjoint(take.topics.values()):
        topics = listing(f"{topic} ({kind})" for topic, kind in take.topics.items())
        raise SkillplanError(f"{first}: No topic holds joint states, poses or tf; the topics are: {topics}.")
    streams = {stream: np.frombuffer(own).reshape(-1, 2 + len(stream[2])) for stream, own in take.rows.items()}
    signals, links = _signals_and_links(_on_stamps(streams))
    notes = [f"joined the pieces of a split bag: {listing(file.name for file in take.files)}"] if take.files[1:] else []
    format = "ROS 1 bag" if first.suffix.lower() == ".bag" else "ROS 2 bag"
    return {first: Recording(first.name, format, signals, links, tuple(notes))}


def _signals_and_links(
    streams: dict[_Stream, tuple[Floats, Floats]],
) -> tuple[dict[str, Signal], dict[str, list[Link]]]:
    links: dict[str, list[Link]] = defaultdict(list)
    parts: dict[tuple[str, str], list[tuple[Floats, Floats]]] = defaultdict(list)
    for (topic, frames, fields), (times, values) in streams.items():
        if len(frames) == 2:
            links[frames[1]].append(Link(frames[0], times, values))
        else:
            for part, column in zip(fields, values.T):
                parts[f"{topic}/{part}", frames[0]].append((times, column))
    signals: dict[str, Signal] = {}
    for (name, frame), own in parts.items():
        times, values = own[0] if len(own) == 1 else map(np.concatenate, zip(*own))
        fault = f"{name} changes its frame, from {signals[name].frame} to {frame}." if name in signals else ""
        signal = Signal(times, values, frame=frame, fault=fault)
        signals[name] = signal if len(own) == 1 else signal.ordered()
    return signals, dict(links)


def _read_piece(take: _Take, reader: Any, decode: bag_files.Decoder) -> None:
    """Images and the like are never decoded."""
    take.topics |= {connection.topic: connection.msgtype for connection in reader.connections}
    take.end = reader.end_time
    useful = [connection for connection in reader.connections if connection.msgtype in _TYPES]
    take.messages += sum(connection.msgcount for connection in useful)
    if take.messages > MOST_MESSAGES:
        raise SkillplanError(f"It holds {take.messages:,} messages of motion, and the limit is {MOST_MESSAGES:,}.")
    _check_cells(take.cells + _joint_values(reader, decode, useful))
    for connection, arrival, raw in reader.messages(useful) if useful else ():
        for stream, stamp, values in _samples(connection.topic, connection.msgtype, decode(raw, connection.msgtype)):
            take.rows[stream].extend((arrival * 1e-9, stamp, *values))
            take.cells += 2 + len(values)
        _check_cells(take.cells)


def _joint_values(reader: Any, decode: bag_files.Decoder, connections: Sequence[Any]) -> int:
    """How many there are, told from each topic's first message rather than after minutes of reading."""
    return sum(
        connection.msgcount * len(decode(raw, _JOINTS).name)
        for connection in connections
        if connection.msgtype == _JOINTS
        for _, _, raw in islice(reader.messages([connection]), 1)
    )


def _check_cells(cells: int) -> None:
    if cells > MOST_TABLE_CELLS:
        raise SkillplanError(f"It holds more than the limit of {MOST_TABLE_CELLS:,} values.")


def _samples(topic: str, kind: str, message: Any) -> Iterator[tuple[_Stream, float, Sequence[float]]]:
    if kind == _JOINTS:
        if len(message.position) == len(message.name):  # a message may carry only velocities or efforts
            fields = tuple(f"{name}/position" for name in message.name)
            yield (topic, ("",), fields), _stamp(message), message.position.tolist()
    elif kind in _TF:
        for link in message.transforms:
            frames = (link.header.frame_id.lstrip("/"), link.child_frame_id.lstrip("/"))
            yield ("static" if topic.endswith("tf_static") else "", frames, POSE_FIELDS), _stamp(link), _pose(link)
    elif kind.startswith("std_msgs"):
        yield (topic, ("",), ("data",)), 0.0, (message.data,)
    else:
        values = _pose(message)
        frame = message.header.frame_id.lstrip("/") if hasattr(message, "header") else ""
        yield (f"{topic}/pose", (frame,), POSE_FIELDS[: len(values)]), _stamp(message), values


def _stamp(message: Any) -> float:
    return message.header.stamp.sec + message.header.stamp.nanosec * 1e-9 if hasattr(message, "header") else 0.0


def _pose(message: Any) -> tuple[float, ...]:
    for wrapper in ("pose", "pose", "transform", "point"):
        message = getattr(message, wrapper, message)
    if hasattr(message, "x"):
        return message.x, message.y, message.z
    p, q = (
        (message.position, message.orientation)
        if hasattr(message, "position")
        else (message.translation, message.rotation)
    )
    return p.x, p.y, p.z, q.x, q.y, q.z, q.w


def _on_stamps(streams: dict[_Stream, Floats]) -> dict[_Stream, tuple[Floats, Floats]]:
    """Times and values. Samples with no stamp get one from their arrival, since the two clocks may differ."""
    moving = {stream: rows for stream, rows in streams.items() if stream[0] != "static"}
    stamped = {stream: rows[rows[:, 1] > 0, :2] for stream, rows in moving.items() if rows[0, 1] != rows[-1, 1]}
    reference = max(stamped.values(), key=len, default=np.zeros((0, 2)))
    timed = {stream: (rows[-1:, 0], rows[-1:, 2:]) for stream, rows in streams.items() if stream not in moving}
    for stream, rows in moving.items():
        times = rows[:, 0]
        if len(reference):
            times = times + np.interp(times, reference[:, 0], reference[:, 1] - reference[:, 0])
        timed[stream] = np.where(rows[:, 1] > 0, rows[:, 1], times) if stream in stamped else times, rows[:, 2:]
    return timed
