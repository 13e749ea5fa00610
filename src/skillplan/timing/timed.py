"""A timed path, and what can be made of it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from skillplan.failure import Failure
from skillplan.geometry.arrays import Floats
from skillplan.geometry.splines import states_at
from skillplan.robot.robot import Robot
from skillplan.timing.path import STEP, JointPath, Timeline
from skillplan.timing.smoothing import choose_window
from skillplan.trajectory import Trajectory

_NOTICEABLE = 1.02  # the least factor that is reported as a slowdown
_SHORTEST_SEGMENT = 3e-5  # s; rounding would swamp the jerk of a shorter one


class Request(NamedTuple):
    """What `retime` was asked. `loads` is a table as for `Dynamics.torques`, in nominal time."""

    robot: Robot
    path: JointPath
    paces: Floats
    loads: Floats
    marks: Floats
    start: Floats  # (2, joints) velocity and acceleration; empty at rest
    duration: float | None
    deviation: float
    goal: Sequence[float] | None
    vigour: float = 1.0


class Slowdown(NamedTuple):
    """A stretch that runs slower than it was asked to."""

    begin: float  # s
    end: float
    joint: str  # or the tool's link, for its speed
    limit: str  # "velocity", "acceleration", "jerk", "torque" or "tool speed"
    factor: float  # how many times as long the stretch takes

    def __str__(self) -> str:
        return (
            f"From {self.begin:.2f} s to {self.end:.2f} s it takes {self.factor:.2f} times as long,"
            f" for the {self.limit} limit of {self.joint!r}."
        )


@dataclass
class Timed:
    """The result of `retime`. If it failed, the trajectory is its best attempt, and must not be run."""

    trajectory: Trajectory
    timeline: Timeline
    request: Request
    failure: Failure | None = None
    stretch: float = 1.0  # by which a wanted duration slowed the whole

    @property
    def loads(self) -> Floats:
        """The request's loads, in real time."""
        loads = self.request.loads
        if len(loads):
            loads = loads[loads[:, 1] >= self.timeline.nominal[0]]
            loads[:, :2] = self.timeline.times_of(loads[:, :2])
        return loads

    @cached_property
    def slowdowns(self) -> tuple[Slowdown, ...]:
        """Where it runs below a finite pace, and the limit that it comes nearest to there."""
        (nominal, times), (knots, _) = self.timeline, self.request.path
        segments = np.searchsorted(knots[1:-1], (nominal[1:] + nominal[:-1]) / 2)
        asked = np.diff(nominal) / self.request.paces[segments] * self.stretch
        slow = (asked > 0) & (np.diff(times) > _NOTICEABLE * asked)
        slow[[0, -1]] = False  # they hold the time that smoothing adds
        found = []
        for first, last in np.flatnonzero(np.diff(slow, prepend=False, append=False)).reshape(-1, 2):
            begin, end, wanted = float(times[first]), float(times[last]), float(asked[first:last].sum())
            if end - begin - wanted > STEP:
                found.append(Slowdown(begin, end, *self._nearest_limit(begin, end), (end - begin) / wanted))
        return tuple(found)

    def after(self, time: float) -> Timed:
        """What remains after `time` seconds, on a clock that starts then. Nominal time is unchanged."""
        trajectory = remainder(self.trajectory, time)
        nominal, times = self.timeline
        time = min(time, float(times[-1]) - 1e-9)
        later = times > time
        timeline = Timeline(np.r_[self.timeline.nominal_at(time), nominal[later]], np.r_[0.0, times[later] - time])
        return replace(self, trajectory=trajectory, timeline=timeline)

    def _nearest_limit(self, begin: float, end: float) -> tuple[str, str]:
        robot, trajectory = self.request.robot, self.trajectory
        times = np.linspace(begin, end, max(round((end - begin) / STEP), 2))
        positions, velocities, accelerations = states = states_at(trajectory.times, trajectory.spline, times)
        slowest, fastest = robot.limits.velocity_range(positions)
        usable = choose_window(robot.limits, self.request.deviation)[1]
        shares = {
            "velocity": np.abs(velocities) / np.maximum(np.where(velocities > 0, fastest, -slowest), 1e-9),
            "acceleration": np.abs(accelerations) / robot.max_acceleration,
            "jerk": np.abs(accelerations) / usable,  # which is less than the acceleration limit only for jerk's sake
            "torque": np.abs(robot.dynamics.torques(states, times, self.loads)) / robot.dynamics.max_effort,
            "tool speed": robot.dynamics.tool_speeds(positions, velocities)[:, None] / robot.max_tool_speed,
        }
        # High powers count the time spent at a limit, rather than a brief touch of it.
        scores = {limit: (share**16).mean(axis=0) for limit, share in shares.items()}
        limit = max(scores, key=lambda name: float(scores[name].max()))
        return robot.tool if limit == "tool speed" else robot.joint_names[int(scores[limit].argmax())], limit


def remainder(trajectory: Trajectory, time: float) -> Trajectory:
    """The very same curve and channels from `time` on, on a clock that starts then. Past the end, it stands still."""
    later = trajectory.times > time + _SHORTEST_SEGMENT
    time = max(min(time, float(trajectory.times[-1])), float(trajectory.times[0]))
    if later.any():
        later[0] = False
        times = np.r_[time, trajectory.times[later]]
        states = states_at(trajectory.times, trajectory.spline, times)
        states[0, -1], states[1:, -1] = trajectory.positions[-1], 0.0
    else:
        times, states = np.array([time, time + STEP]), np.zeros((3, 2, len(trajectory.joint_names)))
        states[0] = trajectory.positions[-1]
    rest = Trajectory.from_states(trajectory.joint_names, times - time, states)
    rest.least_rate = trajectory.least_rate
    for name, (stamps, values) in trajectory.channels.items():
        kept: Floats = np.r_[time, stamps[(stamps > time) & (stamps < times[-1])], times[-1]]
        rest.channels[name] = kept - time, np.interp(kept, stamps, values)
    return rest


def concatenate(trajectories: Sequence[Trajectory]) -> Trajectory:
    """Motions of the planner, each starting at rest where the last one ended.

    A channel holds its value while a motion lacks it.
    """
    offsets = np.cumsum([0.0, *(trajectory.duration for trajectory in trajectories)])
    times = np.concatenate([[0.0], *(part.times[1:] + offset for part, offset in zip(trajectories, offsets))])
    pieces = [np.array([part.positions, part.velocities, part.accelerations]) for part in trajectories]
    states = np.concatenate([pieces[0][:, :1], *(piece[:, 1:] for piece in pieces)], axis=1)
    whole = Trajectory.from_states(trajectories[0].joint_names, times, states)
    whole.least_rate = max(part.least_rate for part in trajectories)
    for name in dict.fromkeys(name for part in trajectories for name in part.channels):
        signals = [
            (part.channels[name], offset) for part, offset in zip(trajectories, offsets) if name in part.channels
        ]
        stamps, values = np.concatenate([(own + offset, values) for (own, values), offset in signals], axis=1)
        rising = np.diff(stamps, prepend=-np.inf) > 1e-9
        whole.channels[name] = stamps[rising], values[rising]
    return whole
