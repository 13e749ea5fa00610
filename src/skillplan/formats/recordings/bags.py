"""Reads ROS 1 and ROS 2 bags, with rosbags."""

from array import array
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from skillplan.errors import SkillplanError, import_extra, listing
from skillplan.formats.documents import MOST_TABLE_CELLS
from skillplan.formats.recordings.options import Options
from skillplan.formats.recordings.recording import POSE_FIELDS, Link, Recording, Signal
from skillplan.geometry.arrays import Floats

MOST_MESSAGES = 5_000_000

_POSES = ("Pose", "PoseStamped", "PoseWithCovarianceStamped", "Transform", "TransformStamped", "Point", "PointStamped")
_SCALARS = ("Bool", "Float32", "Float64", *(f"{sign}Int{bits}" for sign in ("", "U") for bits in (8, 16, 32, 64)))
_JOINTS = "sensor_msgs/msg/JointState"
_TF = ("tf2_msgs/msg/TFMessage", "tf/msg/tfMessage")
_TYPES = {_JOINTS, *_TF, *(f"geometry_msgs/msg/{x}" for x in _POSES), *(f"std_msgs/msg/{x}" for x in _SCALARS)}

# A stream is a run of samples with the same fields: its topic, its frames, and the names of its values.
_Stream = tuple[str, tuple[str, ...], tuple[str, ...]]


def is_bag_folder(path: Path) -> bool:
    return (path / "metadata.yaml").is_file() and any(
        file.suffix in (".db3", ".mcap", ".zstd") for file in path.iterdir()
    )


def read_bag(path: Path, options: Options) -> list[Recording]:
    streams = _on_stamps(_read_streams(path))
    links: dict[str, list[Link]] = defaultdict(list)
    parts: dict[tuple[str, str], list[tuple[Floats, Floats]]] = defaultdict(list)
    for (topic, frames, fields), (times, values) in streams.items():
        if len(frames) == 2:
            links[frames[1]].append(Link(frames[0], times, values))
        else:
            for field, column in zip(fields, values.T):
                parts[f"{topic}/{field}", frames[0]].append((times, column))
    signals: dict[str, Signal] = {}
    for (name, frame), own in parts.items():
        times, values = own[0] if len(own) == 1 else map(np.concatenate, zip(*own))
        fault = f"{name} changes its frame, from {signals[name].frame} to {frame}." if name in signals else ""
        signal = Signal(times, values, frame=frame, fault=fault)
        signals[name] = signal if len(own) == 1 else signal.ordered()
    return [Recording(path.name, "ROS 1 bag" if path.suffix == ".bag" else "ROS 2 bag", signals, dict(links))]


def _read_streams(path: Path) -> dict[_Stream, Floats]:
    """For each stream, rows of the time of arrival, the stamp and the values."""
    highlevel, typesys = import_extra("rosbags.highlevel", "bags"), import_extra("rosbags.typesys", "bags")
    rows: dict[_Stream, array[float]] = defaultdict(lambda: array("d"))
    cells = 0
    with highlevel.AnyReader([path], default_typestore=typesys.get_typestore(typesys.Stores.LATEST)) as reader:
        for connection, arrival, raw in reader.messages(_useful(reader)):
            message = reader.deserialize(raw, connection.msgtype)
            for stream, stamp, values in _samples(connection.topic, connection.msgtype, message):
                rows[stream].extend((arrival * 1e-9, stamp, *values))
                cells += 2 + len(values)
            _check_cells(cells)
    return {stream: np.frombuffer(own).reshape(-1, 2 + len(stream[2])) for stream, own in rows.items()}


def _useful(reader: Any) -> list[Any]:
    """The connections to read. Images and the like are never decoded."""
    connections = reader.connections
    useful = [connection for connection in connections if connection.msgtype in _TYPES]
    if not useful:
        topics = listing(f"{connection.topic} ({connection.msgtype})" for connection in connections)
        raise SkillplanError(f"No topic holds joint states, poses or tf; the topics are: {topics}.")
    if (count := sum(connection.msgcount for connection in useful)) > MOST_MESSAGES:
        raise SkillplanError(f"It holds {count:,} messages of motion, and the limit is {MOST_MESSAGES:,}.")
    _check_joint_values(reader, useful)
    return useful


def _check_joint_values(reader: Any, connections: Sequence[Any]) -> None:
    """Tell from each topic's first message that it has too many values, rather than after minutes of reading."""
    cells = 0
    for connection in connections:
        if connection.msgtype == _JOINTS:
            for _, _, raw in islice(reader.messages([connection]), 1):
                cells += connection.msgcount * len(reader.deserialize(raw, _JOINTS).name)
    _check_cells(cells)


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
