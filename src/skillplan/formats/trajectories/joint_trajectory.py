"""ROS's trajectory_msgs/JointTrajectory as plain data, and as the YAML that ROS's command line takes."""

from collections.abc import Mapping, Sequence, Sized
from pathlib import Path
from typing import Any

import numpy as np

from skillplan.errors import SkillplanError
from skillplan.formats.documents import checked_list, checked_mapping
from skillplan.formats.trajectories.columns import DERIVATIVES, TIME, distinct, from_columns, sample
from skillplan.formats.yaml_files import dump_yaml, read_yaml
from skillplan.geometry.arrays import Floats, checked_array
from skillplan.storage import atomic_write
from skillplan.trajectory import Trajectory

Message = dict[str, Any]

ARRAYS = ("positions", "velocities", "accelerations")
_NANOSECONDS = 10**9
_DURATION_UNITS = {"sec": 1.0, "secs": 1.0, "nanosec": 1e-9, "nsec": 1e-9, "nsecs": 1e-9}


def write(trajectory: Trajectory, path: Path, rate: float) -> None:
    arm, channels = to_messages(trajectory, rate)
    with atomic_write(path) as scratch:
        scratch.write_text(dump_yaml(arm), "utf-8")
        if channels:
            with atomic_write(channels_path(path)) as beside:
                beside.write_text(dump_yaml(channels), "utf-8")


def read(path: Path, joint_names: Sequence[str] | None) -> Trajectory:
    message = read_yaml(path)
    if isinstance(message, Mapping):  # the goal of an action, or MoveIt's RobotTrajectory
        message = message.get("trajectory", message.get("joint_trajectory", message))
    return from_message(message, joint_names)


def channels_path(path: Path) -> Path:
    return path.with_suffix(f".channels{path.suffix}")


def to_messages(trajectory: Trajectory, rate: float) -> tuple[Message, Message | None]:
    """One message for the arm and one for any channels, since a controller rejects joints that are not its own.

    The knots are among the points, so the curve that the controller interpolates is the one that was checked.
    """
    times, derivatives = sample(trajectory, rate, knots=True)
    if not 0 <= times[0] <= times[-1] < 2**31:
        raise SkillplanError("A JointTrajectory's times count from its start, so they cannot be negative or stamps.")
    channels = np.transpose([trajectory.channel_at(name, times) for name in trajectory.channels])
    return (
        _message(trajectory.joint_names, times, derivatives),
        _message(list(trajectory.channels), times, [channels]) if trajectory.channels else None,
    )


def from_message(message: Any, joint_names: Sequence[str] | None) -> Trajectory:
    message = checked_mapping(message, "A JointTrajectory", ("header", "joint_names", "points"))
    names = [str(name) for name in checked_list(message.get("joint_names"), "joint_names")]
    points = [
        checked_mapping(point, "A point", (*ARRAYS, "effort", "time_from_start"))
        for point in checked_list(message.get("points"), "points")
    ]
    columns = [(TIME, np.array([_seconds(point.get("time_from_start", 0)) for point in points]))]
    for key, ending in zip(ARRAYS, DERIVATIVES):
        rows = [point.get(key, ()) for point in points]
        if not ending or not all(map(_is_empty, rows)):
            values = checked_array(rows, f"The points' {key}", (len(points), len(names)))
            columns += [(name + ending, column) for name, column in zip(names, values.T)]
    return from_columns(distinct(columns), [*(joint_names or ()), *names])


def _message(names: Sequence[str], times: Floats, derivatives: Sequence[Floats]) -> Message:
    """With no header: a stamp of zero tells a controller to start at once."""
    points = []
    for time, *rows in zip(times.tolist(), *(values.tolist() for values in derivatives)):
        sec, nanosec = divmod(round(time * _NANOSECONDS), _NANOSECONDS)
        points.append({**dict(zip(ARRAYS, rows)), "time_from_start": {"sec": sec, "nanosec": nanosec}})
    return {"joint_names": list(names), "points": points}


def _is_empty(row: Any) -> bool:
    return row is None or (isinstance(row, Sized) and len(row) == 0)


def _seconds(duration: Any) -> float:
    parts = duration if isinstance(duration, Mapping) else {"sec": duration}
    parts = checked_mapping(parts, "time_from_start", _DURATION_UNITS)
    amounts = checked_array(list(parts.values()), "time_from_start", (None,))
    return round(float(amounts @ [_DURATION_UNITS[unit] for unit in parts]), 9)
