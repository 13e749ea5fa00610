"""From a profile whose acceleration steps to a curve with bounded jerk.

The timed path is sampled at even steps and averaged over a few of them, and the results are the control points of a
cubic B-spline. Its velocity and acceleration are then averages of the timed path's, so they keep the same limits. Its
jerk is at most twice the acceleration limit over the window's length.
"""

import math
from typing import NamedTuple

import numpy as np

from skillplan.geometry.arrays import Floats
from skillplan.geometry.splines import locate, polynomial, value_at
from skillplan.jit import kernel, subroutine
from skillplan.robot.limits import JointLimits
from skillplan.timing.path import STEP, JointPath, Timeline
from skillplan.timing.reachability import Profile

_MARK_REACH = 25  # in the window's standard deviations: a correction this wide needs under 1% of the acceleration


class Window(NamedTuple):
    """An average over `width` steps, followed by the B-spline's own."""

    width: int
    step: float = STEP

    @property
    def lead(self) -> float:
        """Seconds that the window reaches to either side."""
        return (self.width + 1) * self.step / 2

    @property
    def variance(self) -> float:
        """In seconds squared. Averaging moves a point by half this times the acceleration."""
        return (self.width**2 + 3) * self.step**2 / 12

    @property
    def mark_reach(self) -> float:
        """Seconds to either side of a mark over which the curve is pulled back to the path."""
        return _MARK_REACH * math.sqrt(self.variance)


def choose_window(limits: JointLimits, deviation: float) -> tuple[Window, Floats]:
    """The window that leaves most of the acceleration limits usable, and those usable limits.

    They keep both the jerk limits, and the curve within `deviation` of the timed path.
    """
    width = max(math.ceil(float((2 * limits.max_acceleration / limits.max_jerk).max()) / STEP - 1e-6), 1)
    # Beyond this width, the deviation costs more acceleration than the jerk gains.
    widest = (48 * deviation / float(limits.max_jerk.min())) ** (1 / 3) / STEP
    window = Window(min(width, math.ceil(widest)))
    usable = np.minimum(limits.max_acceleration, limits.max_jerk * (window.width * STEP / 2))
    return window, np.minimum(usable, 2 * deviation / window.variance)


def control_points(
    path: JointPath, profile: Profile, window: Window, steps: int, history: Floats
) -> tuple[Floats, Timeline]:
    """The B-spline's control points (steps + 3, joints), of which the second belongs to time zero.

    `history` holds the (width + 2, joints) samples up to the profile's start, or the one position of an arm at rest.
    """
    points = np.empty((steps + 2 + window.width, path.spline.shape[2]))
    points[: window.width + 2] = history
    timeline = np.empty((2, steps + len(profile.times) + 2))
    count = _sample_and_average(*path, *profile, window.width, window.step, points, timeline)
    return points[: steps + 3], Timeline(timeline[0, :count], timeline[1, :count])


def pull_to_marks(points: Floats, window: Window, times: Floats, wanted: Floats) -> None:
    """Shift the control points smoothly, so that the curve is at `wanted` (M, joints) at increasing `times` (M,)."""
    times = np.concatenate([[0.0], times, [(len(points) - 3) * window.step]])
    _pull(points, window.step, times, window.mark_reach, wanted, np.zeros((len(times), wanted.shape[1])))


def knot_states(points: Floats, step: float) -> Floats:
    """Positions, velocities and accelerations (3, steps + 1, joints) of the B-spline at its knots."""
    states = np.empty((3, len(points) - 2, points.shape[1]))
    _knot_states(points, step, states)
    return states


@kernel
def _sample_and_average(
    knots: Floats,
    spline: Floats,
    nominal: Floats,
    paces: Floats,
    times: Floats,
    width: int,
    step: float,
    points: Floats,
    timeline: Floats,
) -> int:
    """Returns the number of points on the timeline, which are the profile's nodes and the samples."""
    lead, node, s, count = (width + 1) * step / 2, 0, 0, 1
    timeline[0, 0], timeline[1, 0] = knots[0], 0.0
    for i in range(width + 2, len(points)):
        time = (i - width - 1) * step
        while node < len(times) - 1 and times[node + 1] <= time:
            node += 1
            count = _extend(timeline, count, nominal[node], times[node] + lead, knots[-1])
        along = knots[-1]
        if node < len(times) - 1:
            elapsed = time - times[node]
            gain = (paces[node + 1] - paces[node]) / (times[node + 1] - times[node])
            along = nominal[node] + elapsed * (paces[node] + gain * elapsed / 2)
            count = _extend(timeline, count, along, time + lead, knots[-1])
        s, u = locate(knots, along, s)
        for dof in range(points.shape[1]):
            points[i, dof] = value_at(polynomial(spline, s, dof), u)
    timeline[0, count], timeline[1, count] = knots[-1], (len(points) - width - 2) * step
    for i in range(len(points) - width + 1):
        for dof in range(points.shape[1]):
            rise = 0.0  # summing differences keeps a still joint exactly still
            for later in range(1, width):
                rise += points[i + later, dof] - points[i, dof]
            points[i, dof] += rise / width
    return count + 1


@subroutine
def _extend(timeline: Floats, count: int, nominal: float, time: float, end: float) -> int:
    timeline[0, count], timeline[1, count] = nominal, time
    return count + (timeline[0, count - 1] + 1e-12 < nominal < end - 1e-12 and timeline[1, count - 1] + 1e-7 < time)


@kernel
def _pull(points: Floats, step: float, times: Floats, reach: float, wanted: Floats, shifts: Floats) -> None:
    """The shift blends from each mark to the next, or fades to nothing where they are far apart."""
    for _ in range(2):  # the B-spline rounds the shift a little, which the second pass makes up for
        for mark in range(1, len(times) - 1):
            i = min(int(times[mark] / step), len(points) - 4)
            u = times[mark] / step - i
            for dof in range(points.shape[1]):
                before, after = points[i, dof] - points[i + 1, dof], points[i + 2, dof] - points[i + 1, dof]
                there = before * (1 - u) ** 3 + after * (1 + 3 * u * (1 + u - u * u))
                there = points[i + 1, dof] + (there + (points[i + 3, dof] - points[i + 1, dof]) * u**3) / 6
                shifts[mark, dof] = wanted[mark - 1, dof] - there
        mark = 0
        for i in range(3, len(points) - 3):
            time = (i - 1) * step
            while times[mark + 1] < time:
                mark += 1
            span = min(times[mark + 1] - times[mark], reach) + 1e-12
            left, right = max(1 - (time - times[mark]) / span, 0.0), max(1 - (times[mark + 1] - time) / span, 0.0)
            for dof in range(points.shape[1]):
                points[i, dof] += shifts[mark, dof] * left * left * (3 - 2 * left)
                points[i, dof] += shifts[mark + 1, dof] * right * right * (3 - 2 * right)


@kernel
def _knot_states(points: Floats, step: float, states: Floats) -> None:
    for i in range(states.shape[1]):
        for dof in range(points.shape[1]):
            before, after = points[i + 1, dof] - points[i, dof], points[i + 2, dof] - points[i + 1, dof]
            states[0, i, dof] = points[i + 1, dof] + (after - before) / 6
            states[1, i, dof] = (after + before) / (2 * step)
            states[2, i, dof] = (after - before) / (step * step)
