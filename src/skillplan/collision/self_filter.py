"""Take the robot out of point clouds that show it, and leave what stands beside it.

A camera sees the arm too, so the arm would start in collision with its own image. The points within the sensor's
noise of its surface are dropped, except those that continue a surface from farther out: that is a real obstacle.
"""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np

from skillplan.errors import SkillplanError
from skillplan.geometry.arrays import Bools, Floats
from skillplan.geometry.shapes import Compound, triangulate
from skillplan.robot.robot import Robot
from skillplan.scene.fields import PointCloud
from skillplan.scene.scene import Scene

_MOST_NOISE = 0.02  # m beyond a voxel's edge; a point farther from the robot is never dropped
_SIGMAS = 4.5  # of the noise that is measured on the robot's own points
_SURROUNDINGS = 0.02  # m farther out, in which a real obstacle's surface is looked for
_NEIGHBOURS = 1.5  # times the spacing of the points, within which two belong to one surface
_STEPS = 8  # from neighbour to neighbour, over which a real surface is followed in toward the robot
_LEAST_IMAGE = 0.1  # m across; anything smaller that touches the robot may be an object


def without_robot(scene: Scene, robot: Robot, q: Floats) -> Scene:
    """The scene, posed in the world, less the points that show the robot at `q`. The same object if there are none."""
    return _filtered(scene, robot, tuple(q.tolist()))


@lru_cache(maxsize=1)
def _filtered(scene: Scene, robot: Robot, q: tuple[float, ...]) -> Scene:
    obstacles = [_cloud(one, robot, np.array(q)) if isinstance(one, PointCloud) else one for one in scene.obstacles]
    unchanged = all(new is old for new, old in zip(obstacles, scene.obstacles))
    return scene if unchanged else Scene(obstacles, scene.allowed_contacts)


def _cloud(cloud: PointCloud, robot: Robot, q: Floats) -> PointCloud:
    voxel = cloud.resolution
    centres, radii = robot.spheres(q)
    if np.all(Scene([cloud]).distance(centres) > radii):
        return cloud
    points = cloud.pose.apply(cloud.points)
    distances, on_arm = _from_robot(points, robot, q, voxel / 2, voxel + _MOST_NOISE + _SURROUNDINGS)
    touching = points[on_arm & (distances < voxel / 2)]
    if len(touching) == 0 or np.linalg.norm(np.ptp(touching, axis=0)) < _LEAST_IMAGE:
        return cloud
    sigma = np.percentile(distances[on_arm & (distances < _MOST_NOISE)], 84)
    # A voxel's box reaches past its points, so a voxel's edge is cleared even where there is no noise.
    doubtful = distances < voxel + np.clip(_SIGMAS * sigma, voxel / 2, _MOST_NOISE)
    near = np.flatnonzero(np.isfinite(distances))
    dropped = np.zeros(len(points), np.bool_)
    dropped[near] = doubtful[near] & ~_continuing(points[near], distances[near], doubtful[near], voxel)
    if not dropped.any():
        return cloud
    # A cloud needs a point, and the one kept is out of the arm's reach.
    below = np.array([robot.base.position]) - (0, 0, 2 * robot.reach + 1)
    return replace(cloud, points=cloud.pose.inverse().apply(below) if dropped.all() else cloud.points[~dropped])


class _Solid(NamedTuple):
    """Shapes in the frame that `Robot.link_poses` gives for a link or a held object, and a box around them."""

    link: str
    scene: Scene
    lower: Floats
    upper: Floats


def _from_robot(points: Floats, robot: Robot, q: Floats, touching: float, within: float) -> tuple[Floats, Bools]:
    """Each point's signed distance from the robot, and whether the nearest link moves.

    It is infinite beyond `within`. Below `touching`, it is that of the first link found so near.
    """
    distances, on_arm = np.full(len(points), np.inf), np.zeros(len(points), np.bool_)
    poses, solids = robot.link_poses(q), _solids(robot)
    corners = np.vstack([poses[one.link].apply(list(product(*zip(one.lower, one.upper)))) for one in solids])
    lowest, highest = corners.min(axis=0) - within, corners.max(axis=0) + within
    undecided = np.flatnonzero(((points > lowest) & (points < highest)).all(axis=1))
    for link, scene, lower, upper in solids:
        local = poses[link].inverse().apply(points[undecided])
        inside = ((local > lower - within) & (local < upper + within)).all(axis=1)
        found, places = scene.distance(local[inside]), undecided[inside]
        is_nearer = found < np.minimum(distances[places], within)
        distances[places[is_nearer]], on_arm[places[is_nearer]] = found[is_nearer], robot.mounts[link].row > 0
        undecided = undecided[distances[undecided] >= touching]
    return distances, on_arm


@lru_cache(maxsize=4)
def _solids(robot: Robot) -> list[_Solid]:
    """What is checked, and then the slower visual shapes, which are what a camera sees and may stick out."""
    description = robot.description
    shapes = [(link, geometry.read()) for link, geometry in description.solids.items()]
    shapes += [(shape.name, [shape]) for shape in robot.held]
    for link in filter(description.visual.__contains__, description.collision):
        with suppress(SkillplanError):  # a description that was copied for planning often lacks its visual meshes
            shapes.append((link, description.visual[link].read()))
    solids = []
    for link, parts in shapes:
        whole = Compound(parts)
        vertices = triangulate(whole)[0]
        solids.append(_Solid(link, Scene([whole]), vertices.min(axis=0), vertices.max(axis=0)))
    return solids


def _continuing(points: Floats, distances: Floats, doubtful: Bools, voxel: float) -> Bools:
    """Which points are joined, neighbour by neighbour, to a surface beyond the doubtful ones."""
    from scipy.spatial import KDTree

    kept = np.zeros(len(points), np.bool_)
    outside = points[~doubtful]
    if len(outside) < 3:
        return kept
    second_nearest = np.ravel(KDTree(outside).query(outside, k=[3])[0])
    radius = _NEIGHBOURS * float(np.clip(np.median(second_nearest), voxel / _NEIGHBOURS, _SURROUNDINGS))
    front = outside[second_nearest < radius]  # lone points are noise
    for _ in range(_STEPS):
        open_places = np.flatnonzero(doubtful & ~kept)
        reached = open_places[KDTree(front).query(points[open_places], distance_upper_bound=radius)[0] < radius]
        kept[reached] = True
        # A surface ends where it meets the robot, or it would go on over the whole arm.
        front = points[reached[distances[reached] > voxel / 2]]
    return kept
