"""The two figures of the method's paper, for any skill."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from skillplan.errors import SkillplanError
from skillplan.planning.plan import Plan
from skillplan.skill.skill import Skill
from skillplan.viz import style
from skillplan.viz.bands import quantity_rows
from skillplan.viz.motion import Motion
from skillplan.viz.skill_plots import checked_skill, plot_quantity
from skillplan.viz.space_plots import draw_motions

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure, SubFigure


def prior_figure(skill: Skill) -> Figure:
    """The prior's mean and 95% band over the demonstrations, for everything that the skill holds."""
    figure = style.new_figure(11, 0.7 + 2.3 * len(quantity_rows(checked_skill(skill))))
    draw_prior(figure, skill)
    return figure


def draw_prior(figure: Figure | SubFigure, skill: Skill) -> None:
    rows = quantity_rows(skill)
    grid = figure.add_gridspec(len(rows), len(rows[0]))
    for row, quantities in enumerate(rows):
        for column, quantity in enumerate(quantities):
            plot_quantity(skill, quantity, figure.add_subplot(grid[row, column]))
    several = len(skill.routes) > 1
    means = [
        (Line2D([], [], color=style.series_colour(index), lw=2), f"mean of route {index + 1}" if several else "mean")
        for index in range(len(skill.routes))
    ]
    band = Patch(color=style.series_colour(0), alpha=0.2, lw=0), "95% band"
    taught = Line2D([], [], color=style.FAINT, lw=0.7), "aligned demonstrations"
    work = Patch(facecolor=(style.WORK, 0.08), edgecolor=style.WORK, lw=0.8), "work, and its tolerance"
    style.legend(figure, [*means, band, work, taught], loc="outside upper center", ncols=6, fontsize="medium")


def reproductions_figure(plans: Iterable[Plan | Motion]) -> Figure:
    """The tool's paths over the skill's 95% tube, in one panel for each scene, with the arm at its closest call."""
    panels: dict[object, list[Motion]] = {}
    for motion in map(Motion.of, plans):
        panels.setdefault(motion.scene if motion.scene.obstacles else None, []).append(motion)
    if not 0 < len(panels) <= 6:
        raise SkillplanError(f"The figure takes plans in 1 to 6 different scenes, not {len(panels)}.")
    figure = style.new_figure(5.5 * len(panels), 5.2)
    figure.set_layout_engine("none")
    for place, motions in enumerate(panels.values()):
        _draw_panel(figure.add_axes(((place + 0.02) / len(panels), 0.02, 0.96 / len(panels), 0.9)), motions)
    return figure


def _draw_panel(ax: Axes, motions: list[Motion]) -> None:
    draw_motions(ax, motions)
    safe = sum(motion.failure is None for motion in motions)
    title = motions[0].headline if len(motions) == 1 else f"{len(motions)} starts, {safe} checked and safe"
    colour = style.INK if safe == len(motions) else style.DANGER
    ax.set_title(style.paragraph(title, 60), size="medium", color=colour, y=1.0, va="center", **style.LITERAL)
