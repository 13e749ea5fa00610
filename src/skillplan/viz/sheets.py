"""All that there is to see of one skill or one plan, on one page."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from matplotlib.lines import Line2D

from skillplan.planning.plan import Plan
from skillplan.scene.scene import Scene
from skillplan.skill.skill import Skill
from skillplan.skill.summary import stage_line
from skillplan.viz import style
from skillplan.viz.bands import quantity_rows
from skillplan.viz.motion import Motion
from skillplan.viz.motion_plots import draw_channel, plot_clearance, plot_joint, plot_rates, plot_stages
from skillplan.viz.paper import draw_prior
from skillplan.viz.skill_plots import checked_skill, plot_alignment
from skillplan.viz.space_plots import plot_paths, plot_scene
from skillplan.viz.stages import draw_strip
from skillplan.viz.viewport import FROM_ABOVE, View

if TYPE_CHECKING:
    from matplotlib.figure import Figure, SubFigure

_JOINTS_IN_A_ROW = 4
_LINE = 0.18  # inches, of small text


def skill_figure(skill: Skill, *, scene: Scene | None = None, view: View | None = None) -> Figure:
    """The stages; the prior's bands; the paths in space, and the demonstrations before and after alignment."""
    lines = "\n".join(style.paragraph(stage_line(stage), 170) for stage in checked_skill(skill).stages)
    heights = 0.9 + _LINE * len(lines.splitlines()), 0.5 + 2.1 * len(quantity_rows(skill)), 4.6
    figure = style.new_figure(13, sum(heights))
    above, middle, below = figure.subfigures(3, 1, height_ratios=heights, squeeze=False)[:, 0]
    strip = above.add_subplot()
    draw_strip(strip, skill.stages, (0, skill.duration))
    strip.set_xlabel(lines, loc="left", ma="left", size="small", linespacing=1.5, **style.LITERAL)
    draw_prior(middle, skill)
    _draw_demonstrations(below, skill, scene, view)
    return figure


def plan_figure(plan: Plan | Motion, *, view: View | None = None) -> Figure:
    """The verdict, the path in its scene from two sides, the stages, the clearance, and the joints."""
    motion = Motion.of(plan)
    joints, channels = motion.robot.joint_names, list(motion.trajectory.channels if motion.trajectory else ())
    joint_rows = math.ceil((len(joints) + len(channels)) / _JOINTS_IN_A_ROW)
    joint_columns = math.ceil((len(joints) + len(channels)) / joint_rows)
    strip = [1.1] if motion.events else [0.6] if len(motion.stages) > 1 else []
    heights = [5.4, *strip, 2.3, 1.9 * joint_rows] if motion.trajectory else [5.4]
    figure = style.new_figure(13, 0.5 + sum(heights))
    colour = style.DANGER if motion.failure else style.INK
    figure.suptitle(style.paragraph(motion.headline, 120), color=colour, weight="bold", **style.LITERAL)
    parts = figure.subfigures(len(heights), 1, height_ratios=heights, squeeze=False)[:, 0]
    for ax, angles in zip(parts[0].subplots(1, 2), (view, FROM_ABOVE)):
        plot_scene(motion, ax, view=angles)
    if motion.trajectory:
        if strip:
            plot_stages(motion, parts[1].add_subplot())
        clearance, velocities, accelerations = parts[-2].subplots(1, 3)
        plot_clearance(motion, clearance)
        plot_rates(motion, velocities)
        plot_rates(motion, accelerations, derivative=2)
        for place, joint in enumerate(joints, 1):
            plot_joint(motion, joint, parts[-1].add_subplot(joint_rows, joint_columns, place))
        for place, name in enumerate(channels, len(joints) + 1):
            draw_channel(parts[-1].add_subplot(joint_rows, joint_columns, place), motion, name)
    return figure


def _draw_demonstrations(figure: SubFigure, skill: Skill, scene: Scene | None, view: View | None) -> None:
    coordinates = quantity_rows(skill)[0]
    grid = figure.add_gridspec(2, 1 + len(coordinates), width_ratios=[1.7] + [1] * len(coordinates))
    plot_paths(skill, figure.add_subplot(grid[:, 0]), scene=scene, view=view)
    for column, coordinate in enumerate(coordinates, 1):
        before = plot_alignment(skill, coordinate.name, figure.add_subplot(grid[0, column]), aligned=False)
        plot_alignment(skill, coordinate.name, figure.add_subplot(grid[1, column], sharey=before))
    # Beyond the number of colours a key would mislead, but outliers are always worth naming.
    few = len(skill.demonstrations) <= len(style.SERIES)
    entries = [
        (Line2D([], [], color=style.series_colour(index), linestyle="--" if one.route is None else "-"), name)
        for index, one in enumerate(skill.demonstrations)
        for name in [f"{one.name} (outlier)" if one.route is None else one.name]
        if few or one.route is None
    ]
    if entries:
        style.legend(figure, entries[:12], loc="outside lower center", ncols=6)
