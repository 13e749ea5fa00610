"""A JointTrajectory in a ROS 2 bag, through rosbags."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from skillplan.errors import SkillplanError, import_extra, listing
from skillplan.formats.trajectories.joint_trajectory import ARRAYS, Message, from_message, to_messages
from skillplan.storage import atomic_write
from skillplan.trajectory import Trajectory

ARM_TOPIC = "/joint_trajectory"
CHANNELS_TOPIC = "/channel_trajectory"

_TYPE = "trajectory_msgs/msg/JointTrajectory"


def write(trajectory: Trajectory, path: Path, rate: float) -> None:
    """A bare .mcap or .db3 file or, with no suffix, a folder with an MCAP file and its metadata."""
    rosbag2, types = import_extra("rosbags.rosbag2", "bags"), _types()
    storage = rosbag2.StoragePlugin.SQLITE3 if path.suffix.lower() == ".db3" else rosbag2.StoragePlugin.MCAP
    messages = to_messages(trajectory, rate)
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
            connection.topic == CHANNELS_TOPIC: _plain(reader.deserialize(data, _TYPE))
            for connection, _, data in reader.messages(connections)
        }
    trajectory = from_message(messages[False], joint_names)
    if True in messages:
        extra = from_message(messages[True], None)
        trajectory.channels |= {name: (extra.times, row) for name, row in zip(extra.joint_names, extra.positions.T)}
    return trajectory


def _types() -> Any:
    typesys = import_extra("rosbags.typesys", "bags")
    return typesys.get_typestore(typesys.Stores.ROS2_JAZZY)


def _typed(message: Message, types: Any) -> Any:
    points = [
        types[f"{_TYPE}Point"](
            **{key: np.array(point.get(key, ()), dtype=np.float64) for key in (*ARRAYS, "effort")},
            time_from_start=types["builtin_interfaces/msg/Duration"](**point["time_from_start"]),
        )
        for point in message["points"]
    ]
    header = types["std_msgs/msg/Header"](types["builtin_interfaces/msg/Time"](0, 0), "")
    return types[_TYPE](header, message["joint_names"], points)


def _plain(message: Any) -> Message:
    return asdict(message, dict_factory=lambda pairs: {key: value for key, value in pairs if key != "__msgtype__"})
