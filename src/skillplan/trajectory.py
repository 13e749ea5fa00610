"""A joint trajectory in continuous time."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from skillplan.errors import SkillplanError, listing
from skillplan.geometry.arrays import Floats, Ints, checked_array, checked_size
from skillplan.geometry.extremes import Extremes, find_extremes
from skillplan.geometry.fixed import SetOnce, lock
from skillplan.geometry.splines import evaluate, fit_hermite
from skillplan.storage import PathLike

DEFAULT_RATE = 100.0  # Hz
MOST_SAMPLES = 10_000_000

_LONGEST_STEP = 1.04  # times the default rate's step; the margins of a plan allow for it


class Trajectory(SetOnce):
    """The curve that a controller makes of waypoints.

    It is linear from positions alone, cubic with velocities, and quintic with accelerations too.

    Attributes:
        times: (N,) seconds, increasing.
        positions, velocities, accelerations: (N, joints), in radians or metres, per second and per second squared.
        channels: name -> (times, values) of extra signals such as a gripper, linear in between.
        least_rate: the lowest rate in Hz at which straight lines between samples are known to be safe.
            Unless the planner has proven a lower one, it is that of the waypoints, or 100 if that is less.
    """

    _set_once = ("joint_names", "times", "positions", "velocities", "accelerations")

    def __init__(
        self,
        joint_names: Sequence[str],
        times: ArrayLike,
        positions: ArrayLike,
        velocities: ArrayLike | None = None,
        accelerations: ArrayLike | None = None,
        channels: Mapping[str, tuple[ArrayLike, ArrayLike]] | None = None,
    ) -> None:
        self.joint_names = tuple(joint_names)
        if len(set(self.joint_names)) < max(len(self.joint_names), 1):
            raise SkillplanError(f"A trajectory needs distinct joint names, not: {listing(self.joint_names)}.")
        self.times = _checked_times(times, "A trajectory's times")
        if velocities is None and accelerations is not None:
            raise SkillplanError("A trajectory with accelerations needs velocities too.")
        shape = (len(self.times), len(self.joint_names))
        self.positions = checked_array(positions, "A trajectory's positions", shape)
        self.velocities = None if velocities is None else checked_array(velocities, "The velocities", shape)
        self.accelerations = None if accelerations is None else checked_array(accelerations, "The accelerations", shape)
        self.channels: dict[str, tuple[Floats, Floats]] = {}
        for name, (channel_times, values) in (channels or {}).items():
            stamps = _checked_times(channel_times, f"The times of channel {name!r}")
            self.channels[name] = stamps, checked_array(values, f"Channel {name!r}", stamps.shape)
        self.least_rate = min(DEFAULT_RATE, round(1 / float((self.times[1:] - self.times[:-1]).min()), 3))
        derivatives = [array for array in (self.positions, self.velocities, self.accelerations) if array is not None]
        self.spline = fit_hermite(self.times, derivatives)
        lock(self.times, *derivatives)

    @classmethod
    def from_states(cls, joint_names: tuple[str, ...], times: Floats, states: Floats) -> Trajectory:
        """A quintic from the planner's own arrays, which it takes over unchecked. `states` is (3, N, joints)."""
        trajectory = object.__new__(cls)
        spline = fit_hermite(times, states)
        lock(times, states)
        vars(trajectory).update(
            joint_names=joint_names,
            times=times,
            positions=states[0],
            velocities=states[1],
            accelerations=states[2],
            channels={},
            least_rate=DEFAULT_RATE,
            spline=spline,
        )
        return trajectory

    @property
    def duration(self) -> float:
        """Seconds."""
        return float(self.times[-1] - self.times[0])

    @cached_property
    def extremes(self) -> Extremes:
        """Each joint's lowest and highest position, velocity, acceleration and jerk, and when."""
        return find_extremes(self.times, self.spline)

    def at(self, times: ArrayLike, derivative: int = 0) -> Floats:
        """Positions, or a time derivative of them, as (..., joints).

        Beyond an end its state is held, and where the arm is at rest there, every derivative is zero.
        """
        flat = checked_array(np.ravel(times), "The times", (None,))
        if derivative not in range(6):
            raise SkillplanError(f"derivative must be a whole number from 0 to 5, not {derivative!r}.")
        values = evaluate(self.times, self.spline, flat, int(derivative))
        # At a knot the polynomial gives the waypoint only up to rounding.
        given = (self.positions, self.velocities, self.accelerations, None)[min(int(derivative), 3)]
        for end, beyond in ((0, flat < self.times[0]), (-1, flat > self.times[-1])):
            if given is not None:
                values[flat == self.times[end]] = given[end]
            if derivative and (self.velocities is None or not self.velocities[end].any()):
                values[beyond] = 0.0
        return values.reshape(*np.shape(times), len(self.joint_names))

    def channel_at(self, name: str, times: ArrayLike) -> Floats:
        """An extra channel's values at `times`."""
        if name not in self.channels:
            raise SkillplanError(f"There is no channel {name!r}; the channels are: {listing(self.channels)}.")
        return np.interp(np.asarray(times, dtype=np.float64), *self.channels[name])

    def sample_times(self, rate: float = DEFAULT_RATE, *, knots: bool = False) -> Floats:
        """Evenly spaced times from the first to the last, at `rate` Hz or as `step_counts` rounds it.

        With `knots`, each stretch between two waypoints is divided evenly instead, so that interpolating the samples
        as this trajectory interpolates its waypoints gives the very same curve.
        """
        if checked_size(rate, "The rate") < self.least_rate:
            raise SkillplanError(
                f"At {rate:g} Hz, straight lines between the samples could leave the space that was checked;"
                f" use {math.ceil(self.least_rate)} Hz or more."
            )
        if self.duration * rate > MOST_SAMPLES:
            raise SkillplanError(f"{self.duration:g} s at {rate:g} Hz is more than {MOST_SAMPLES:,} samples.")
        spans = np.diff(self.times) if knots else np.array([self.duration])
        counts = step_counts(spans, rate, stretching=self.accelerations is not None and rate == DEFAULT_RATE)
        if not knots:
            return np.linspace(self.times[0], self.times[-1], max(counts[0], 2) + 1)
        reached = np.concatenate([[0], np.cumsum(counts)])
        return np.interp(np.arange(reached[-1] + 1), reached, self.times)

    def save(
        self,
        path: PathLike,
        rate: float = DEFAULT_RATE,
        *,
        compact: bool = False,
        action: bool = False,
        ros1: bool = False,
        start_time: float | None = None,
    ) -> None:
        """Write samples at `rate` Hz, in the format that the path's ending names.

        Args:
            compact: a JointTrajectory holds only the knots, for a controller that interpolates with accelerations.
            action: YAML is the goal of a FollowJointTrajectory action, rather than a bare message.
            ros1: YAML spells times as ROS 1 does.
            start_time: when a JointTrajectory starts, in seconds on the controller's clock. By default, on arrival.
        """
        from skillplan.formats.trajectories import Layout, save_trajectory

        save_trajectory(self, path, Layout(rate, compact, action, ros1, start_time))

    @staticmethod
    def load(path: PathLike) -> Trajectory:
        """Read any file that `save` writes."""
        from skillplan.formats.trajectories import load_trajectory

        return load_trajectory(path)

    def __repr__(self) -> str:
        channels = f", channels: {listing(self.channels)}" if self.channels else ""
        return f"<Trajectory: {len(self.joint_names)} joints, {self.duration:.2f} s, {len(self.times)} knots{channels}>"


def step_counts(spans: Floats | float, rate: float, *, stretching: bool) -> Ints:
    """Into how many even steps each span of seconds is divided, for `rate` Hz or just above it.

    With `stretching`, steps are rather a little long than short, as Kinova's controller slows any under 10 ms.
    """
    exact = np.asarray(spans) * rate
    fewer, more = np.floor(exact + 1e-6), np.maximum(np.ceil(exact - 1e-6), 1)
    return np.array(np.where(stretching & (exact <= _LONGEST_STEP * fewer), fewer, more), np.int64)


def _checked_times(values: ArrayLike, name: str) -> Floats:
    times = checked_array(values, name, (None,))
    if len(times) < 2 or not (times[1:] > times[:-1]).all():
        raise SkillplanError(f"{name} must be two or more, and must strictly increase.")
    return times
