"""ROS's trajectory_msgs/JointTrajectory, as YAML files and bags share it."""

from collections.abc import Sequence, Sized
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from skillplan.errors import SkillplanError, listing
from skillplan.formats.documents import checked_list, checked_mapping
from skillplan.formats.trajectories.columns import sample
from skillplan.formats.trajectories.layout import LATEST_TIME, Layout
from skillplan.geometry.arrays import Floats, Ints, checked_array
from skillplan.trajectory import Trajectory

ARRAYS = ("positions", "velocities", "accelerations")
NANOSECONDS = 10**9

_COMPACT_DECIMALS = (10, 8, 6)  # of ARRAYS; over a 10 ms step, each leaves the acceleration within 1e-5
_PER_SECOND = {"sec": 1, "secs": 1, "nanosec": NANOSECONDS, "nsec": NANOSECONDS, "nsecs": NANOSECONDS}


class Message(NamedTuple):
    joint_names: list[str]
    times: Floats  # (N,) seconds from the start
    derivatives: list[Floats]  # the first one to three of ARRAYS, each (N, joints)
    start: tuple[int, int] = (0, 0)  # the header's seconds and nanoseconds; zero tells a controller to start at once

    def stamps(self) -> tuple[Ints, Ints]:
        """The times as whole seconds and nanoseconds."""
        return np.divmod(np.rint(self.times * NANOSECONDS).astype(np.int64), NANOSECONDS)


def to_messages(trajectory: Trajectory, layout: Layout) -> tuple[Message, Message | None]:
    """One message for the arm and one for any channels, since a controller rejects joints that are not its own.

    The knots are among the points, so the curve that the controller interpolates is the one that was checked.
    """
    exact = trajectory.times if layout.compact else trajectory.sample_times(layout.rate, knots=True)
    times, derivatives = sample(trajectory, exact)
    if not 0 <= times[0] <= times[-1] < LATEST_TIME:
        raise SkillplanError("A JointTrajectory's times count from its start, so they cannot be negative or stamps.")
    start = divmod(round(Fraction(float(layout.start_time or 0)) * NANOSECONDS), NANOSECONDS)
    if layout.compact:
        derivatives = [values.round(digits) + 0.0 for values, digits in zip(derivatives, _COMPACT_DECIMALS)]
    arm = Message(list(trajectory.joint_names), times, derivatives, start)
    if not trajectory.channels:
        return arm, None
    if layout.compact:
        own = np.concatenate([times[[0, -1]], *(stamps for stamps, _ in trajectory.channels.values())])
        times = np.unique(own.clip(times[0], times[-1]).round(9))
    channels = np.transpose([trajectory.channel_at(name, times) for name in trajectory.channels])
    return arm, Message(list(trajectory.channels), times, [channels], start)


def from_messages(arm: Message, channels: Message | None, joint_names: Sequence[str] | None) -> Trajectory:
    """The trajectory starts with any `joint_names`."""
    if missing := [name for name in joint_names or () if name not in arm.joint_names]:
        raise SkillplanError(f"It lacks {listing(missing)}; it has {listing(arm.joint_names)}.")
    ranks = {name: rank for rank, name in enumerate(joint_names or ())}
    order = np.argsort([ranks.get(name, len(ranks)) for name in arm.joint_names], kind="stable")
    positions, *rates = (values[:, order] for values in arm.derivatives)
    velocities, accelerations = [*rates, None, None][:2]
    signals = channels and {
        name: (channels.times, values) for name, values in zip(channels.joint_names, channels.derivatives[0].T)
    }
    return Trajectory([arm.joint_names[i] for i in order], arm.times, positions, velocities, accelerations, signals)


def from_fields(fields: Any) -> Message:
    """From the message's fields as plain mappings and lists."""
    names = checked_names(fields)
    points = [
        checked_mapping(point, "A point", (*ARRAYS, "effort", "time_from_start"))
        for point in checked_list(fields.get("points"), "points")
    ]
    rows = {key: [point.get(key, ()) for point in points] for key in ARRAYS}
    given = max((count for count, key in enumerate(ARRAYS, 1) if not all(map(_is_empty, rows[key]))), default=1)
    derivatives = [checked_array(rows[key], f"The points' {key}", (len(points), len(names))) for key in ARRAYS[:given]]
    return Message(names, _seconds([point.get("time_from_start", 0) for point in points]), derivatives)


def checked_names(fields: Any) -> list[str]:
    """The joints' names, if the fields are those of a JointTrajectory."""
    fields = checked_mapping(fields, "A JointTrajectory", ("header", "joint_names", "points"))
    return [str(name) for name in checked_list(fields.get("joint_names"), "joint_names")]


def _is_empty(row: Any) -> bool:
    return row is None or (isinstance(row, Sized) and len(row) == 0)


def _seconds(durations: Sequence[Any]) -> Floats:
    """Each duration is a number, or its parts as ROS 1 or ROS 2 names them."""
    parts = [
        checked_mapping(duration, "time_from_start", _PER_SECOND) if isinstance(duration, dict) else {"sec": duration}
        for duration in durations
    ]
    seconds = np.zeros(len(parts))
    for unit, per_second in _PER_SECOND.items():
        seconds += checked_array([part.get(unit, 0) for part in parts], "time_from_start", (len(parts),)) / per_second
    return seconds.round(9)
