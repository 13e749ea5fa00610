"""Plans and skills in space, each plot on one pair of axes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from skillplan.geometry.arrays import checked_size
from skillplan.planning.plan import Plan
from skillplan.scene.scene import Scene
from skillplan.skill.skill import Skill
from skillplan.viz import style
from skillplan.viz.bands import is_planar, tubes
from skillplan.viz.motion import Motion
from skillplan.viz.skill_plots import checked_skill
from skillplan.viz.solids import Solid, blamed, link_solids, obstacle_solids, placed, placed_obstacles
from skillplan.viz.viewport import FROM_ABOVE, Arm, View, Viewport, image_shape

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def plot_scene(
    plan: Plan | Motion, ax: Axes | None = None, *, time: float | None = None, view: View | None = None
) -> Axes:
    """The tool's path among the obstacles, with the work, the arm, the objects that it moves and the skill's 95% tube.

    Args:
        ax: ordinary 2D axes.
        time: seconds at which to show the arm. By default it is shown at the moment of failure, with the links
            at fault in red, or else where it comes nearest to an obstacle; and faintly at both ends.
        view: azimuth and elevation in degrees. (-90, 90) is a map, with x and y on the axes.
    """
    ax = style.given_or_new(ax)
    seconds = None if time is None else checked_size(time, "The time", allow_zero=True)
    draw_motions(ax, [Motion.of(plan)], seconds, view, ghosts=time is None)
    return ax


def plot_paths(skill: Skill, ax: Axes | None = None, *, scene: Scene | None = None, view: View | None = None) -> Axes:
    """The demonstrations where they were taught, and each route's mean, work and 95% tube. See `plot_scene`."""
    ax, routes = style.given_or_new(ax), checked_skill(skill).routes
    taught = [example.positions for example in skill.demonstrations]
    means = np.vstack([route.positions for route in routes])
    around = [np.concatenate(tube) for tube in tubes(skill)]
    view = FROM_ABOVE if view is None and is_planar(skill) else view
    viewport = Viewport(placed_obstacles(scene or Scene()), means, [], image_shape(ax), view, [*taught, *around])
    viewport.draw(ax)
    viewport.draw_tube(ax, skill)
    for index, positions in enumerate(taught):
        viewport.draw_path(ax, positions, style.series_colour(index), 1.0)
    for route in routes:
        viewport.draw_path(ax, route.positions, style.INK)
        viewport.draw_work(ax, route.stages, route.phases * route.duration, route.positions)
    viewport.draw_names(ax)
    return ax


def draw_motions(
    ax: Axes, motions: Sequence[Motion], time: float | None = None, view: View | None = None, *, ghosts: bool = False
) -> None:
    """The paths of all, with the scene, the skill and the arm of the first."""
    first, viewport = motions[0], viewport_for(motions, image_shape(ax), view)
    ends = [arm_at(first, end) for end in first.times[[0, -1]]] if ghosts and first.trajectory else []
    shown = first.telling_time if time is None else time
    viewport.draw(ax, arm_at(first, shown, blame=time is None), ends)
    if first.skill:
        viewport.draw_tube(ax, first.skill)
    for index, motion in enumerate(motions):
        viewport.draw_path(ax, motion.path, style.DANGER if motion.failure else style.series_colour(index))
    if first.failure is None:
        viewport.draw_work(ax, first.stages, first.times, first.path)
    viewport.draw_names(ax, _objects_at(first, shown))


def viewport_for(motions: Sequence[Motion], shape: tuple[int, int], view: View | None) -> Viewport:
    """With room for all the motions, and with what stands still in the scene of the first."""
    first = motions[0]
    obstacles = {name: solid for name, solid in placed_obstacles(first.scene).items() if name not in first.moving}
    paths = np.vstack([motion.path for motion in motions])
    if not len(paths):
        paths = first.skill.positions() if first.skill else np.array([first.robot.base.position])
    arms = [arm_at(one, time) for one in motions for time in np.linspace(one.times[0], one.times[-1], 5)]
    return Viewport(blamed(obstacles, first.culprits[1], style.STRUCK), paths, arms, shape, view)


def arm_at(motion: Motion, time: float, *, blame: bool = False) -> Arm:
    """The links and the objects that move, in the world. With `blame`, those at fault are red."""
    solids = placed(link_solids(motion.robot), motion.link_poses_at(time)), _objects_at(motion, time)
    at_fault, struck = motion.culprits if blame else (frozenset(), frozenset())
    links, objects = (blamed(part, at_fault, style.DANGER) for part in solids)
    return [*links.values(), *blamed(objects, struck, style.STRUCK).values()]


def _objects_at(motion: Motion, time: float) -> dict[str, Solid]:
    return placed(obstacle_solids(motion.scene, motion.moving), motion.object_poses_at(time)) if motion.moving else {}
