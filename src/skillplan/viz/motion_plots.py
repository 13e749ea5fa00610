"""A motion over time, each plot on one pair of axes. Work is shaded, and a red line marks the moment of failure."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from skillplan.errors import SkillplanError, listing
from skillplan.planning.plan import Plan
from skillplan.viz import style
from skillplan.viz.changes import event_text, worth_naming
from skillplan.viz.motion import Motion
from skillplan.viz.stages import draw_strip, shade_work

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_DERIVATIVES = ("position", "velocity", "acceleration")
_LEAST_RANGE = 0.005  # of a plot, lest a joint that stands still show its rounding errors
_PER_TIME = ("", "/s", "/s²")


def plot_joint(plan: Plan | Motion, joint: str, ax: Axes | None = None, *, derivative: int = 0) -> Axes:
    """One joint's position, velocity (`derivative=1`) or acceleration (2), between its limits."""
    motion = Motion.of(plan)
    robot = motion.robot
    if joint not in robot.joint_names:
        raise SkillplanError(f"The robot has no joint {joint!r}; it has: {listing(robot.joint_names)}.")
    _check_derivative(derivative, 0)
    ax, index = style.given_or_new(ax), robot.joint_names.index(joint)
    ax.plot(motion.times, motion.joints(motion.times, derivative)[:, index], color=style.series_colour(index))
    highs = robot.upper, robot.max_velocity, robot.max_acceleration
    _draw_limits(ax, -highs[derivative][index] if derivative else robot.lower[index], highs[derivative][index])
    ax.set_title(style.label(joint, 22), size="medium", **style.LITERAL)
    return _finish(ax, motion, f"{_DERIVATIVES[derivative]} ({robot.units[index]}{_PER_TIME[derivative]})")


def plot_rates(plan: Plan | Motion, ax: Axes | None = None, *, derivative: int = 1) -> Axes:
    """Every joint's velocity, or acceleration (`derivative=2`), as a percentage of its limit."""
    motion = Motion.of(plan)
    _check_derivative(derivative, 1)
    ax, limits = style.given_or_new(ax), (motion.robot.max_velocity, motion.robot.max_acceleration)[derivative - 1]
    for index, shares in enumerate((motion.joints(motion.times, derivative) / limits).T):
        ax.plot(motion.times, 100 * shares, color=style.series_colour(index), linewidth=1.2)
    _draw_limits(ax, -100, 100)
    return _finish(ax, motion, f"{_DERIVATIVES[derivative]} (% of limit)")


def plot_clearance(plan: Plan | Motion, ax: Axes | None = None) -> Axes:
    """The distance from the arm to the nearest obstacle that it may not touch."""
    motion, ax = Motion.of(plan), style.given_or_new(ax)
    millimetres = 1e3 * motion.clearances
    if motion.scene.names:
        ax.plot(motion.times, millimetres, color=style.PATH)
        nearest = millimetres.argmin()
        ax.plot(motion.times[nearest], millimetres[nearest], "o", color=style.PATH, clip_on=False)
        ax.set_title(f"least clearance {1e3 * (motion.clearance or 0):.1f} mm", size="medium")
        _draw_limits(ax, 0, np.inf)
    else:
        ax.set(xlim=motion.times[[0, -1]], yticks=[])
        ax.text(0.5, 0.5, "no obstacles", color=style.FAINT, ha="center", transform=ax.transAxes)
    return _finish(ax, motion, "clearance (mm)")


def plot_stages(plan: Plan | Motion, ax: Axes | None = None) -> Axes:
    """The work and the travel over time, with the grasps and releases, or else the contacts."""
    motion, ax = Motion.of(plan), style.given_or_new(ax)
    draw_strip(
        ax,
        motion.stages,
        motion.curve.times[[0, -1]],
        [(one.time, event_text(one)) for one in worth_naming(motion.events)],
    )
    if motion.moment is not None:
        ax.axvline(motion.moment, color=style.DANGER, linewidth=2)
    return ax


def draw_channel(ax: Axes, motion: Motion, name: str) -> None:
    """An extra signal, such as a gripper's."""
    ax.plot(*motion.curve.channels[name], color=style.INK)
    ax.set_title(style.label(name, 22), size="medium", **style.LITERAL)
    _finish(ax, motion, "command")


def _check_derivative(derivative: int, lowest: int) -> None:
    if not isinstance(derivative, int | np.integer) or not lowest <= derivative <= 2:
        raise SkillplanError(f"derivative must be a whole number from {lowest} to 2, not {derivative!r}.")


def _draw_limits(ax: Axes, lower: float, upper: float) -> None:
    for limit in (lower, upper):
        if np.isfinite(limit):
            ax.axhline(limit, color=style.INK, linestyle="--", linewidth=0.9)


def _finish(ax: Axes, motion: Motion, ylabel: str) -> Axes:
    shade_work(ax, motion.stages)
    if motion.moment is not None:
        ax.axvline(motion.moment, color=style.DANGER, linewidth=1.2)
    style.tidy(ax, "time (s)", ylabel)
    ax.ticklabel_format(axis="y", useOffset=False)
    ax.margins(x=0.01)
    if np.ptp(limits := ax.get_ylim()) < _LEAST_RANGE:
        ax.set_ylim(limits[0] - _LEAST_RANGE, limits[1] + _LEAST_RANGE)
    return ax
