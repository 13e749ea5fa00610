"""The obstacles around a robot."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from skillplan.errors import SkillplanError, listing
from skillplan.geometry.arrays import Floats, Ints, checked_array, checked_size
from skillplan.geometry.fixed import SetOnce
from skillplan.geometry.pose import Pose
from skillplan.geometry.shapes import Mesh
from skillplan.scene.blocks import build_hierarchy
from skillplan.scene.fields import DistanceGrid, PointCloud, check_grid_shape
from skillplan.scene.layout import Obstacle, lay_out, point_distances
from skillplan.storage import PathLike


class Scene(SetOnce):
    """Obstacles in the world frame, or in the link that their `frame_id` names. A scene never changes.

    Args:
        obstacles: boxes, spheres, cylinders, meshes, compounds, point clouds and distance grids.
            An unnamed one is called after its kind and its place in the list, as in "box 2".
        allowed_contacts: (link, obstacle) pairs of names that may touch. A link is named as in `Robot.links_named`.
    """

    _set_once = ("obstacles", "names", "allowed_contacts")

    def __init__(self, obstacles: Iterable[Obstacle] = (), allowed_contacts: Iterable[tuple[str, str]] = ()) -> None:
        obstacles = [obstacles] if isinstance(obstacles, Obstacle) else obstacles
        self.obstacles = tuple(_named(obstacle, place) for place, obstacle in enumerate(obstacles, 1))
        self.names = tuple(obstacle.name for obstacle in self.obstacles)
        self._places = {name: place for place, name in enumerate(self.names)}
        if len(self._places) < len(self.names):
            raise SkillplanError(f"Several obstacles are named {Counter(self.names).most_common(1)[0][0]!r}.")
        self.allowed_contacts = tuple(map(self._checked_contact, allowed_contacts))
        self.layout = lay_out(self.obstacles)
        self.hierarchy = build_hierarchy(self.layout.rows)

    @staticmethod
    def from_dict(content: Mapping[str, Any]) -> Scene:
        """From `{"obstacles": [...]}`, as in a scene file."""
        from skillplan.formats.scenes import scene_from_dict

        return scene_from_dict(content)

    @staticmethod
    def load(path: PathLike) -> Scene:
        """Read a scene file, a MoveIt scene, a mesh or a point cloud."""
        from skillplan.formats.scenes import load_scene

        return load_scene(path)

    def save(self, path: PathLike) -> None:
        """Write JSON or YAML."""
        from skillplan.formats.scenes import save_scene

        save_scene(self, path)

    def index(self, name: str) -> int:
        """The place of an obstacle in `obstacles`."""
        if not isinstance(name, Hashable) or name not in self._places:
            raise SkillplanError(f"The scene has no obstacle {name!r}; it has: {listing(self.names)}.")
        return self._places[name]

    @cached_property
    def touchable(self) -> dict[str, Ints]:
        """For each link that has allowed contacts, the places of those obstacles."""
        places: dict[str, list[int]] = {}
        for link, obstacle in self.allowed_contacts:
            places.setdefault(link, []).append(self._places[obstacle])
        return {link: np.array(indices) for link, indices in places.items()}

    @cached_property
    def frame_ids(self) -> frozenset[str]:
        """The frames in which the obstacles are posed; "" is the world."""
        return frozenset(obstacle.frame_id for obstacle in self.obstacles)

    def moved(self, name: str, pose: Pose) -> Scene:
        """This scene with one obstacle at a new pose, in the frame that it had."""
        obstacles = list(self.obstacles)
        index = self.index(name)
        obstacles[index] = obstacles[index].moved(pose)
        return Scene(obstacles, self.allowed_contacts)

    def only(self, names: Iterable[str]) -> Scene:
        """A scene of some of these obstacles, with no allowed contacts."""
        return Scene([self.obstacles[self.index(name)] for name in names])

    @cached_property
    def solids(self) -> Scene:
        """This scene without its point clouds and distance grids, and with no allowed contacts."""
        return self.only(each.name for each in self.obstacles if not isinstance(each, PointCloud | DistanceGrid))

    def distance(self, points: ArrayLike) -> Floats:
        """Signed distances (M,) in metres from points (M, 3) in the scene's frame; negative inside an obstacle."""
        self._check_one_frame()
        return point_distances(self.layout, checked_array(np.atleast_2d(points), "The points", (None, 3)))

    def to_grid(self, lower: ArrayLike, upper: ArrayLike, resolution: float = 0.01) -> DistanceGrid:
        """Sample this scene's distances between two corners, which must enclose the arm's whole motion."""
        corner = checked_array(lower, "The lower corner", (3,))
        extent = checked_array(upper, "The upper corner", (3,)) - corner
        shape = tuple(int(size) + 1 for size in np.ceil(extent / checked_size(resolution, "The resolution")))
        check_grid_shape(shape)
        plane = np.indices((1, *shape[1:])).reshape(3, -1).T * resolution + corner
        values = np.array([self.distance(plane + np.array([i * resolution, 0, 0])) for i in range(shape[0])])
        values = values.clip(max=np.linalg.norm(extent)).reshape(shape)
        return DistanceGrid(values, resolution, pose=Pose(corner), frame_id=next(iter(self.frame_ids), ""))

    def _check_one_frame(self) -> None:
        if len(self.frame_ids) > 1:
            frames = listing(sorted(frame_id or "world" for frame_id in self.frame_ids))
            raise SkillplanError(f"The obstacles are in several frames ({frames}): call fit_scene(scene, robot) first.")

    def _checked_contact(self, contact: tuple[str, str]) -> tuple[str, str]:
        if isinstance(contact, str) or len(contact) != 2:
            raise SkillplanError(f"An allowed contact is a pair of a link's and an obstacle's name, not {contact!r}.")
        return contact[0], self.names[self.index(contact[1])]

    def __repr__(self) -> str:
        return f"<Scene: {listing(self.names) if self.names else 'empty'}>"


def _named(obstacle: Obstacle, place: int) -> Obstacle:
    if not isinstance(obstacle, Obstacle):
        raise SkillplanError(
            f"Obstacle {place} must be a Box, Sphere, Cylinder, Mesh, Compound, PointCloud or DistanceGrid, "
            f"not {obstacle!r}."
        )
    if isinstance(obstacle, Mesh | PointCloud):
        obstacle.box_tree  # noqa: B018 - built before the copy, so that every scene with this obstacle shares it
    return obstacle if obstacle.name else obstacle.named(f"{type(obstacle).__name__.lower()} {place}")
