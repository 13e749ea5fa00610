"""Leaving a moving state within the limits, one step of a B-spline at a time, onto a given curve."""

import math
from functools import cache

import numpy as np

from skillplan.geometry.arrays import Floats
from skillplan.geometry.splines import evaluate
from skillplan.jit import kernel, subroutine
from skillplan.robot.limits import JointLimits
from skillplan.timing.path import JointPath
from skillplan.timing.smoothing import Window

_SHARE = 1 - 1e-5  # of each limit, which leaves room for rounding
_LANDING = 0.15  # the share of one step's authority below which an error is removed at once
_SPARE_STEPS = 50  # in which a joint may still settle after the curve has ended


def run_up(
    path: JointPath, window: Window, velocity: Floats, acceleration: Floats, holding: bool
) -> tuple[float, float, Floats]:
    """The samples that average to a moving start, and the nominal time and pace at which the path takes over.

    They keep the present acceleration for as long as the window reaches ahead. Without `holding`, an arm that is
    speeding up stops doing so at once, which leaves more for the feedback that joins the path.
    """
    q, braking = path.spline[0, 0], float(velocity @ acceleration)
    times = (np.arange(window.width + 2) - (window.width + 1) / 2) * window.step
    if braking > 0 and not holding:
        acceleration = acceleration - velocity * braking / (velocity @ velocity)
    if braking < 0:
        times = np.minimum(times, -float(velocity @ velocity) / braking)
    history = q + np.outer(times, velocity) + np.outer(times**2 - window.variance, acceleration / 2)
    ahead, final = history[-1] - q, velocity + times[-1] * acceleration

    nominal = path.knots[0] + (path.knots[-1] - path.knots[0]) * _search_shares()
    progress = np.maximum.accumulate(np.linalg.norm(evaluate(*path, nominal) - q, axis=1))
    begin = float(np.interp(math.hypot(*ahead), progress, nominal)) if ahead @ final > 0 else float(nominal[0])
    tangent = evaluate(*path, np.array([begin]), 1)[0]
    return begin, max(float(final @ tangent / (tangent @ tangent + 1e-300)), 0.0), history


@cache
def _search_shares() -> Floats:
    return np.concatenate([[0.0], np.geomspace(1e-5, 0.999, 100)])


def first_points(state: Floats, step: float) -> Floats:
    """The three control points that give a B-spline a position, velocity and acceleration (3, joints) at time zero."""
    weights = [[1, -step, step**2 / 3], [1, 0, -(step**2) / 6], [1, step, step**2 / 3]]
    points: Floats = weights @ state
    return points


def join(wanted: Floats, first: Floats, window: Window, limits: JointLimits) -> tuple[Floats, float]:
    """Control points that begin with `first` and become the `wanted` ones, and how far from them they stray."""
    points = np.empty((len(wanted) + _SPARE_STEPS, wanted.shape[1]))
    points[:3] = first
    count, strayed = _join(wanted, points, window.step, 1 / (2 * window.lead), *limits[4:7])
    return points[:count], strayed


@kernel
def _join(
    wanted: Floats, points: Floats, step: float, gain: float, velocity: Floats, acceleration: Floats, jerk: Floats
) -> tuple[int, float]:
    """Critically damped feedback on each joint, clipped to what its limits allow."""
    last, count, strayed = len(wanted) - 1, len(wanted), 0.0
    for dof in range(points.shape[1]):
        landing = _LANDING * min(acceleration[dof], jerk[dof] * step) * step * step
        for i in range(3, len(points)):
            aim, now, before = wanted[min(i, last), dof], wanted[min(i - 1, last), dof], wanted[min(i - 2, last), dof]
            error, earlier = points[i - 1, dof] - now, points[i - 2, dof] - before
            if max(abs(error), abs(earlier)) > landing:
                aim += error + (error - earlier) * (1 - 1.5 * gain * step) - error * (0.75 * gain * step) ** 2
            points[i, dof] = _nearest_allowed(points, i, dof, aim, step, velocity[dof], acceleration[dof], jerk[dof])
            error = abs(points[i, dof] - wanted[min(i, last), dof])
            if error > 1e-13:
                strayed, count = max(strayed, error), max(count, i + 4)
    return (count, strayed) if count <= len(points) else (len(points), np.inf)


@subroutine
def _nearest_allowed(
    points: Floats, i: int, dof: int, aim: float, step: float, velocity: float, acceleration: float, jerk: float
) -> float:
    """The control point nearest to `aim` that keeps the limits now, and lets the velocity limit be kept later."""
    rise = points[i - 1, dof] - points[i - 2, dof]
    speed, present = rise / step, (rise - points[i - 2, dof] + points[i - 3, dof]) / (step * step)
    velocity, acceleration, jerk = _SHARE * velocity, _SHARE * acceleration, _SHARE * jerk
    asked = chosen = (aim - points[i - 1, dof] - rise) / (step * step)
    for sign in (1.0, -1.0):
        gap, push = velocity - sign * speed, sign * present
        most = _most_toward(gap, step, jerk)
        if gap < 0 and push > 0:  # the limit would be reached within this very step
            most = min(most, push - push * push * step / max(2 * gap + push * step, 1e-12))
        chosen = sign * min(sign * chosen, most)
    chosen = min(max(chosen, -acceleration), acceleration)
    chosen = min(max(chosen, present - jerk * step), present + jerk * step)
    return aim if chosen == asked else points[i - 1, dof] + rise + chosen * step * step


@subroutine
def _most_toward(gap: float, step: float, jerk: float) -> float:
    """The greatest acceleration that can be ramped down to zero, step by step, before velocity has grown by `gap`."""
    steps = max(math.ceil((math.sqrt(1 + 8 * max(gap, 0.0) / (jerk * step * step)) - 1) / 2), 1)
    return gap / (step * steps) + jerk * step * (steps - 1) / 2
