"""A scene seen through a camera, and drawn on ordinary 2D axes whose units are metres."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.collections import PathCollection
from matplotlib.path import Path
from numpy.typing import NDArray

from skillplan.errors import SkillplanError
from skillplan.geometry.arrays import Floats, checked_array
from skillplan.skill.skill import Skill
from skillplan.viz import style
from skillplan.viz.bands import tubes
from skillplan.viz.raster import Camera, Layer
from skillplan.viz.solids import Solid
from skillplan.viz.stages import Span, work_paths

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Arm = Sequence[Solid]
View = Sequence[float]  # azimuth and elevation in degrees
FROM_ABOVE = (-90.0, 90.0)

_ELEVATION = 28.0
_NEARBY = 0.25  # m around the motion, within which obstacles are kept in the picture
_SEEN_THROUGH = 0.35  # how strongly a hidden link shows, where it has to
_MOST_NAMES = 6
_NAME_SIZE = (0.09, 0.03)  # the width and height of a name, in the picture's heights


class Viewport:
    """A camera that takes in some paths and poses of an arm, and the obstacles as it sees them.

    Args:
        obstacles: by name, in the world.
        paths: (N, 3) points that should not be hidden.
        arms: the poses that the picture must have room for.
        shape: the rows and columns of the image.
        view: by default, from wherever the paths and the arm show best.
        also: further points (N, 3) to have room for.
    """

    def __init__(
        self,
        obstacles: dict[str, Solid],
        paths: Floats,
        arms: Sequence[Arm],
        shape: tuple[int, int],
        view: View | None = None,
        also: Sequence[Floats] = (),
    ) -> None:
        self.obstacles = {name: solid for name, solid in obstacles.items() if len(solid.faces)}
        scenery = list(self.obstacles.values())
        action = np.vstack([paths, *also, *(_some_vertices(arm) for arm in arms)])
        framed = np.vstack([action, _nearby(scenery, action)])
        if view is None:
            view = _best_view(scenery, paths, arms[len(arms) // 2] if arms else [], framed)
        azimuth, elevation = checked_array(view, "A view's azimuth and elevation", (2,))
        self.camera = Camera.framing(framed, azimuth, elevation, shape)
        self.scenery = Layer(self.camera, scenery)
        self._from_above = (azimuth, elevation) == FROM_ABOVE
        self._crowded = self.scenery.hides(action).mean() > 0.2

    def pixels(self, arm: Arm, ghosts: Sequence[Arm] = ()) -> NDArray[np.uint8]:
        """RGBA of the scene with the arm, and with faint further poses of it."""
        image = self.scenery.shadowed(arm)
        at_fault = any(solid.colour == style.DANGER for solid in arm)
        for solids, opacity in [*((ghost, 0.25) for ghost in ghosts), (arm, 1.0)]:
            layer = Layer(self.camera, solids)
            covered = np.nonzero(layer.depth > -np.inf)
            in_front = layer.depth[covered] > self.scenery.depth[covered]
            share = opacity * np.where(in_front, 1.0, _SEEN_THROUGH * (at_fault or self._crowded))[:, None]
            image[covered] = share * layer.pixels[covered] + (1 - share) * image[covered]
            image[..., 3][covered] = 255
        return image

    def draw(self, ax: Axes, arm: Arm = (), ghosts: Sequence[Arm] = ()) -> None:
        ax.imshow(self.pixels(arm, ghosts), origin="lower", extent=self.camera.extent, interpolation="hanning")
        ax.set_autoscale_on(False)
        if self._from_above:
            style.tidy(ax, "x (m)", "y (m)")
        else:
            ax.set_axis_off()

    def draw_path(self, ax: Axes, points: Floats, colour: str, width: float = 2.2, *, dot: bool = True) -> None:
        """Dotted where an obstacle hides it, and with a `dot` at its start."""
        flat = self.camera.flatten(points)
        seen = np.where(self.scenery.hides(points)[:, None], np.nan, flat)
        ax.plot(*flat.T, ":", color=colour, linewidth=0.55 * width)
        ax.plot(*seen.T, color=colour, linewidth=width, solid_capstyle="round")
        if dot:
            ax.plot(*flat[:1].T, "o", color=colour, markeredgecolor="white", markersize=3 + 2 * width)

    def draw_work(self, ax: Axes, stages: Sequence[Span], times: Floats, path: Floats) -> None:
        """Over a path (M, 3) at `times` (M,)."""
        for piece in work_paths(stages, times, path):
            self.draw_path(ax, piece, style.WORK, 3.0, dot=False)

    def draw_tube(self, ax: Axes, skill: Skill) -> None:
        """The outline of each route's 95% tube, filled evenly however much its pieces overlap."""
        for tube in tubes(skill):
            rings = self.camera.flatten(tube)
            turned = np.roll(rings, 1, axis=1)
            corners = (rings[:-1], turned[:-1], turned[1:]), (rings[:-1], turned[1:], rings[1:])
            triangles = np.concatenate([np.stack(three, axis=2).reshape(-1, 3, 2) for three in corners])
            clockwise = np.linalg.det(triangles[:, 1:] - triangles[:, :1]) < 0
            triangles[clockwise] = triangles[clockwise, ::-1]  # wound alike, they fill as their union
            outline = Path.make_compound_path_from_polys(triangles)
            ax.add_collection(PathCollection([outline], facecolor=style.SKILL, linewidth=0, alpha=0.14))

    def draw_names(self, ax: Axes, more: Mapping[str, Solid] | None = None) -> None:
        """Of an obstacle that is hit, and of all if they are few."""
        solids = {**self.obstacles, **(more or {})}
        few = len(solids) <= _MOST_NAMES
        look: dict[str, Any] = {"textcoords": "offset points", "ha": "center", "va": "top", "size": "small"}
        taken: list[Floats] = []
        room = np.multiply(_NAME_SIZE, self.camera.pitch * self.camera.shape[0])
        for name, solid in solids.items():
            if solid.colour == style.STRUCK or (few and solid.colour != style.BACKDROP):
                flat = self.camera.flatten(solid.vertices)
                foot = np.array([flat[:, 0].mean(), flat[:, 1].min()])
                while any((np.abs(foot - other) < room).all() for other in taken):
                    foot[1] -= room[1] / 2
                taken.append(foot)
                ax.annotate(
                    style.label(name), tuple(foot), (0, -2), color=style.INK, in_layout=False, **look, **style.LITERAL
                )


def image_shape(ax: Axes) -> tuple[int, int]:
    """Rows and columns for an image that fills `ax`, with enough to spare for smooth edges."""
    if ax.name != "rectilinear":
        raise SkillplanError(f"Scenes are drawn on ordinary 2D axes, not on {ax.name!r} ones.")
    scale = min(2.0, 1400 / max(ax.bbox.size))
    return max(round(scale * ax.bbox.height), 2), max(round(scale * ax.bbox.width), 2)


def _best_view(scenery: Sequence[Solid], paths: Floats, arm: Arm, framed: Floats) -> View:
    """The one in which the paths and the arm spread widest, and the least is in the way."""
    body = _some_vertices(arm)

    def merit(azimuth: float) -> float:
        camera = Camera.framing(framed, azimuth, _ELEVATION, (48, 48))
        hidden = np.append(Layer(camera, [*scenery, *arm]).hides(paths), Layer(camera, scenery).hides(body[::8]))
        widths = [float(np.ptp(camera.flatten(points)[:, 0])) for points in (paths, body) if len(points)]
        return float(np.prod(np.add(widths, 0.05)) * (1.05 - hidden.mean()) ** 3)

    return max(np.arange(-165.0, 180.0, 30.0), key=merit), _ELEVATION


def _some_vertices(arm: Arm) -> Floats:
    return np.vstack([np.empty((0, 3)), *(solid.vertices[:: len(solid.vertices) // 100 + 1] for solid in arm)])


def _nearby(scenery: Sequence[Solid], action: Floats) -> Floats:
    """The vertices of obstacles near the action; a table may run out of the picture."""
    points = np.vstack([action[:1], *(solid.vertices for solid in scenery if solid.colour != style.BACKDROP)])
    near: Floats = points[
        ((points > action.min(axis=0) - _NEARBY) & (points < action.max(axis=0) + _NEARBY)).all(axis=1)
    ]
    return near
