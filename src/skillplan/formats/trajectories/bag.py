"""A JointTrajectory in a ROS 2 bag, through rosbags."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from skillplan.errors import SkillplanError, import_extra, listing
from skillplan.formats.trajectories.layout import Layout
from skillplan.formats.trajectories.message import ARRAYS, Message, from_fields, from_messages, to_messages
from skillplan.storage import atomic_write
from skillplan.trajectory import Trajectory

ARM_TOPIC = "/joint_trajectory"
CHANNELS_TOPIC = "/channel_trajectory"

_TYPE = "trajectory_msgs/msg/JointTrajectory"


def write(trajectory: Trajectory, path: Path, layout: Layout) -> None:
    """A bare .mcap or .db3 file or, with no suffix, a folder with an MCAP file and its metadata."""
    rosbag2, types = import_extra("rosbags.rosbag2", "bags"), _types()
    storage = rosbag2.StoragePlugin.SQLITE3 if path.suffix.lower() == ".db3" else rosbag2.StoragePlugin.MCAP
    messages = to_messages(trajectory, layout)
    with atomic_write(path) as scratch:
        folder = scratch.with_name("bag") if path.suffix else scratch
        with rosbag2.Writer(folder, version=8, storage_plugin=storage) as writer:
            for topic, message in zip((ARM_TOPIC, CHANNELS_TOPIC), filter(None, messages)):
                connection = writer.add_connection(topic, _TYPE, typestore=types)
                writer.write(connection, 0, types.serialize_cdr(_typed(message, types.types), _TYPE))
        if path.suffix:
            (folder / f"bag{path.suffix.lower()}").replace(scratch)


def read(path: Path, joint_names: Sequence[str] | None) -> Trajectory:
    path.stat()  # for the plain message if it is missing
    with import_extra("rosbags.highlevel", "bags").AnyReader([path], default_typestore=_types()) as reader:
        connections = [connection for connection in reader.connections if connection.msgtype == _TYPE]
        arm = [connection for connection in connections if connection.topic != CHANNELS_TOPIC]
        if (count := sum(connection.msgcount for connection in arm)) != 1:
            raise SkillplanError(
                f"It must hold one JointTrajectory message, not {count}; its topics are {listing(reader.topics)}."
            )
        messages = {
            connection.topic == CHANNELS_TOPIC: _untyped(reader.deserialize(data, _TYPE))
            for connection, _, data in reader.messages(connections)
        }
    return from_messages(messages[False], messages.get(True), joint_names)


def _types() -> Any:
    typesys = import_extra("rosbags.typesys", "bags")
    return typesys.get_typestore(typesys.Stores.ROS2_JAZZY)


def _typed(message: Message, types: Any) -> Any:
    point, duration = types[f"{_TYPE}Point"], types["builtin_interfaces/msg/Duration"]
    unused = [np.empty(0)] * (len(ARRAYS) - len(message.derivatives) + 1)  # the last is the effort
    stamps = map(duration, *(part.tolist() for part in message.stamps()))
    points = [
        point(*rows, *unused, stamp) for stamp, *rows in zip(stamps, *map(np.ascontiguousarray, message.derivatives))
    ]
    header = types["std_msgs/msg/Header"](types["builtin_interfaces/msg/Time"](*message.start), "")
    return types[_TYPE](header, message.joint_names, points)


def _untyped(message: Any) -> Message:
    points = [
        {key: getattr(point, key) for key in ARRAYS}
        | {"time_from_start": {"sec": point.time_from_start.sec, "nanosec": point.time_from_start.nanosec}}
        for point in message.points
    ]
    return from_fields({"joint_names": message.joint_names, "points": points})
