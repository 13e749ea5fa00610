"""Arms, obstacles and paths in space, drawn on ordinary 2D axes whose units are metres."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.collections import PathCollection
from matplotlib.path import Path
from numpy.typing import NDArray

from skillplan.errors import SkillplanError
from skillplan.geometry.arrays import Floats, checked_array
from skillplan.skill.skill import Skill
from skillplan.viz import style
from skillplan.viz.bands import tube_rings
from skillplan.viz.motion import Motion
from skillplan.viz.raster import Camera, Layer
from skillplan.viz.solids import Solid, link_solids, obstacle_solids

if TYPE_CHECKING:
    from matplotlib.axes import Axes

View = tuple[float, float]  # azimuth and elevation in degrees
FROM_ABOVE = (-90.0, 90.0)

_ELEVATION = 27.0
_NEARBY = 0.25  # m around the arm's motion, within which obstacles are kept in the picture
_SEEN_THROUGH = 0.3  # how strongly the arm shows where an obstacle hides it
_MOST_NAMES = 6


class Stage:
    """A camera on some motions of one arm, and the scene of the first. Later drawing is hidden by that scene.

    Args:
        shape: the rows and columns of the image.
        view: by default, from wherever the paths show best.
    """

    def __init__(self, motions: Sequence[Motion], shape: tuple[int, int], view: View | None = None) -> None:
        self.motion = first = motions[0]
        own_frames = obstacle_solids(first.scene)
        self.obstacles = {one.name: own_frames[one.name].placed(one.pose) for one in first.scene.obstacles}
        paths = np.vstack([motion.path for motion in motions])
        points = _points_of_interest(motions, paths, list(self.obstacles.values()))
        azimuth, elevation = self._best_view(points, paths) if view is None else checked_array(view, "A view", (2,))
        self.camera = Camera.framing(points, azimuth, elevation, shape)
        self.scenery = Layer(self.camera, _painted(self.obstacles, first.culprits[1]))

    def pixels(self, arms: Sequence[tuple[Sequence[Solid], float]]) -> NDArray[np.uint8]:
        """The scene as RGBA, with each arm blended in at its opacity."""
        image = self.scenery.pixels.copy()
        for solids, opacity in arms:
            layer = Layer(self.camera, solids)
            covered = np.nonzero(layer.depth > -np.inf)
            share = opacity * np.where(layer.depth[covered] > self.scenery.depth[covered], 1.0, _SEEN_THROUGH)[:, None]
            image[covered] = share * layer.pixels[covered] + (1 - share) * image[covered]
        return image

    def draw(self, ax: Axes, arms: Sequence[tuple[Sequence[Solid], float]]) -> None:
        ax.imshow(self.pixels(arms), origin="lower", extent=self.camera.extent, interpolation_stage="rgba")
        ax.set_autoscale_on(False)
        if self.camera.axes[2, 2] > 0.9999 and self.camera.axes[0, 0] > 0.9999:
            style.tidy(ax, "x (m)", "y (m)")
        else:
            ax.set_axis_off()

    def draw_path(self, ax: Axes, points: Floats, colour: str, **options: Any) -> None:
        """Dotted where an obstacle hides it, with a dot at its start."""
        flat = self.camera.flatten(points)
        seen = np.where(self.scenery.hides(points)[:, None], np.nan, flat)
        ax.plot(*flat.T, ":", color=colour, linewidth=1.2)
        ax.plot(*seen.T, color=colour, **{"linewidth": 2.2, "solid_capstyle": "round", **options})
        ax.plot(*flat[:1].T, "o", color=colour, markeredgecolor="white", markersize=7)

    def draw_names(self, ax: Axes) -> None:
        """Of the obstacles at fault, and of all if they are few."""
        few = len(self.obstacles) <= _MOST_NAMES
        for name, solid in self.obstacles.items():
            if len(solid.vertices) and (name in self.motion.culprits[1] or (few and solid.colour != style.BACKDROP)):
                flat = self.camera.flatten(solid.vertices)
                foot = flat[:, 0].mean(), flat[:, 1].min()
                placing: dict[str, Any] = {"textcoords": "offset points", "ha": "center", "va": "top"}
                ax.annotate(style.label(name), foot, (0, -2), color=style.INK, size="small", **placing, **style.LITERAL)

    def _best_view(self, points: Floats, paths: Floats) -> View:
        """The one in which the paths spread widest and neither arm nor obstacles are in their way."""
        arm = arm_solids(self.motion, float(np.median(self.motion.times)))

        def merit(azimuth: float) -> float:
            camera = Camera.framing(points, azimuth, _ELEVATION, (48, 48))
            hidden = Layer(camera, [*self.obstacles.values(), *arm]).hides(paths)
            return float(np.ptp(camera.flatten(paths)[:, 0]) + 0.1) * (1.05 - float(hidden.mean())) ** 2

        return max(np.arange(-165.0, 180.0, 30.0), key=merit) if len(paths) else -60.0, _ELEVATION


def arm_solids(motion: Motion, time: float, *, blamed: bool = False) -> list[Solid]:
    """The arm in the world at a time; if `blamed`, with the links at fault in red."""
    if (q := motion.joints_at(time)) is None:
        return []
    poses = motion.robot.link_poses(q)
    solids = {link: solid.placed(poses[link]) for link, solid in link_solids(motion.robot).items()}
    return _painted(solids, motion.culprits[0] if blamed else frozenset())


def image_shape(ax: Axes) -> tuple[int, int]:
    """Rows and columns for an image that fills `ax`, with enough to spare for smooth edges."""
    if ax.name != "rectilinear":
        raise SkillplanError(f"Scenes are drawn on ordinary 2D axes, not on {ax.name!r} ones.")
    width, height = ax.bbox.size * min(2.0, 1400 / ax.bbox.size.max())
    return max(round(height), 2), max(round(width), 2)


def draw_tube(ax: Axes, camera: Camera, skill: Skill) -> None:
    """The outline of each route's 95% tube, filled evenly however much its pieces overlap."""
    for route in skill.routes:
        rings = camera.flatten(tube_rings(route))
        turned = np.roll(rings, 1, axis=1)
        corners = (rings[:-1], turned[:-1], turned[1:]), (rings[:-1], turned[1:], rings[1:])
        triangles = np.concatenate([np.stack(three, axis=2).reshape(-1, 3, 2) for three in corners])
        clockwise = np.linalg.det(triangles[:, 1:] - triangles[:, :1]) < 0
        triangles[clockwise] = triangles[clockwise, ::-1]  # wound alike, they fill as their union
        outline = Path.make_compound_path_from_polys(triangles)
        ax.add_collection(PathCollection([outline], facecolor=style.SKILL, linewidth=0, alpha=0.16))


def _painted(solids: dict[str, Solid], culprits: frozenset[str]) -> list[Solid]:
    return [solid._replace(colour=style.DANGER) if name in culprits else solid for name, solid in solids.items()]


def _points_of_interest(motions: Sequence[Motion], paths: Floats, obstacles: Sequence[Solid]) -> Floats:
    """The arm throughout, the paths, and what lies near them; a table may run out of the picture."""
    arms = [
        solid.vertices[:: len(solid.vertices) // 200 + 1]
        for motion in motions
        for time in np.unique(np.linspace(motion.times[0], motion.times[-1], 5))
        for solid in arm_solids(motion, time)
    ]
    skill = motions[0].skill
    taught = skill.positions() if skill and not len(paths) else paths
    points = np.vstack([taught, [motions[0].robot.base.position], *arms])
    things = np.vstack([points[:1], *(solid.vertices for solid in obstacles if solid.colour != style.BACKDROP)])
    near = ((things > points.min(axis=0) - _NEARBY) & (things < points.max(axis=0) + _NEARBY)).all(axis=1)
    return np.vstack([points, things[near]])
