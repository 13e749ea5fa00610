"""A skill over time, each plot on one pair of axes."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.collections import LineCollection

from skillplan.errors import SkillplanError
from skillplan.skill.skill import Skill
from skillplan.viz import style
from skillplan.viz.bands import SIGMAS, Quantity, duration_of
from skillplan.viz.stages import shade_work

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def plot_prior(skill: Skill, quantity: str = "x", ax: Axes | None = None) -> Axes:
    """The mean and 95% band of each route, over the aligned demonstrations. Work is shaded, with its tolerance.

    Args:
        quantity: x, y, z; vx, vy, vz; for a skill with orientation rx, ry, rz (the turn since the start about
            a world axis) and wx, wy, wz; or a channel's name.
    """
    return plot_quantity(skill, Quantity.named(checked_skill(skill), quantity), style.given_or_new(ax))


def plot_quantity(skill: Skill, quantity: Quantity, ax: Axes) -> Axes:
    for example in skill.demonstrations if skill.unplaced is None else ():  # they do not move with the skill
        duration = duration_of(skill, example)
        if example.aligned is not None and (values := quantity.taught(example.aligned, duration)) is not None:
            ax.plot(np.linspace(0, duration, len(values)), values, color=style.FAINT, linewidth=0.7)
    for index, route in enumerate(skill.routes):
        times, (mean, deviation) = route.phases * route.duration, quantity.band(route)
        colour, tolerance = style.series_colour(index), quantity.tolerance(route)
        ax.fill_between(times, mean - SIGMAS * deviation, mean + SIGMAS * deviation, color=colour, alpha=0.2, lw=0)
        for side in (-1, 1):
            ax.add_collection(
                LineCollection([np.column_stack([times, mean + side * tolerance])], colors=style.WORK, lw=0.8)
            )
        ax.plot(times, mean, color=colour, linewidth=2)
    shade_work(ax, skill.stages)
    style.tidy(ax, "time (s)", style.label(quantity.caption))
    ax.margins(x=0)
    return ax


def plot_alignment(skill: Skill, quantity: str = "x", ax: Axes | None = None, *, aligned: bool = True) -> Axes:
    """One coordinate (x, y or z) of each demonstration, after alignment or as taught.

    Outliers are dashed, and take no part in the alignment.
    """
    coordinate = Quantity.named(checked_skill(skill), quantity)
    if coordinate.kind != "position":
        raise SkillplanError(f"Alignment is shown for x, y or z, not {quantity!r}.")
    ax = style.given_or_new(ax)
    for index, example in enumerate(skill.demonstrations):
        positions = example.aligned if aligned else example.positions
        if positions is not None:
            times = np.linspace(0, duration_of(skill, example) if aligned else example.duration, len(positions))
            dashes = "--" if example.route is None else "-"
            ax.plot(times, positions[:, coordinate.axis], dashes, color=style.series_colour(index), linewidth=1.1)
    style.tidy(ax, f"time {'after alignment' if aligned else 'as taught'} (s)", coordinate.caption)
    ax.margins(x=0)
    return ax


def checked_skill(skill: Skill) -> Skill:
    if not isinstance(skill, Skill):
        raise SkillplanError(f"A Skill is needed, not {type(skill).__name__}.")
    return skill
