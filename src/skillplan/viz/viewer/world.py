"""The page's 3D view. Nodes are numbered and never named after users' things, in whose names / would nest them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL.ImageColor import getrgb

from skillplan.geometry.arrays import Floats, Ints
from skillplan.geometry.pose import Pose
from skillplan.robot.robot import Robot
from skillplan.scene.scene import Scene
from skillplan.skill.skill import Skill
from skillplan.viz import style
from skillplan.viz.bands import tubes
from skillplan.viz.motion import Motion
from skillplan.viz.solids import Solid, link_solids, obstacle_solids
from skillplan.viz.stages import work_paths

if TYPE_CHECKING:
    from viser import MeshHandle, SceneNodeHandle, ViserServer

_MOST_NAMES = 12
_MOMENT = 0.05  # s on either side of a failure


class World:
    """The robot, the obstacles, the skill and the tool's path.

    Attributes:
        obstacles: their meshes by name, in the scene's order.
        centres: the middle of each, in its own frame.
    """

    def __init__(self, server: ViserServer, scene: Scene, robot: Robot | None) -> None:
        self._server, self._nodes = server, server.scene
        self._nodes.set_up_direction("+z")
        self._nodes.configure_default_lights(cast_shadow=False)
        self._nodes.configure_environment_map("city", environment_intensity=0.45)
        self._nodes.add_grid("/grid", 4, 4, cell_size=0.1, section_size=0.5, position=(0, 0, -0.001))
        self.layers = {name: self._nodes.add_frame(f"/{name}", show_axes=False) for name in ("taught", "tube", "names")}
        self._obstacle_solids, self._link_solids = obstacle_solids(scene), link_solids(robot) if robot else {}
        self.obstacles = self._add_meshes("obstacles", self._obstacle_solids)
        self.centres = {name: solid.centre for name, solid in self._obstacle_solids.items()}
        self._links = self._add_meshes("links", self._link_solids)
        self._names = {
            name: self._nodes.add_label(f"/names/{number}", style.label(name), anchor="center-center")
            for number, (name, solid) in enumerate(self._obstacle_solids.items())
            if len(scene.names) <= _MOST_NAMES and solid.colour != style.BACKDROP
        }
        self._path = self._add_line("/path", np.zeros((2, 3)), style.PATH, 4.0)
        self._work = self._add_line("/work", np.zeros((2, 3)), style.WORK, 7.0)
        self._skill: Skill | None = None
        self._marker_names: dict[str, SceneNodeHandle] = {}
        self.show_scene(scene)
        if robot:
            self._place_links(robot.link_poses(np.clip(0.0, robot.lower, robot.upper)))

    def look_at(self, points: Floats) -> None:
        """Aim new pages' cameras so that points (N, 3) fit, from the side on which they spread widest."""
        centre, size = (points.min(axis=0) + points.max(axis=0)) / 2, max(math.hypot(*np.ptp(points, axis=0)), 0.3)
        narrowest = np.linalg.eigh(np.cov(points[:, :2].T, bias=True))[1][:, 0]
        outward = narrowest * (np.sign(narrowest @ centre[:2]) or 1.0)
        camera = self._server.initial_camera
        camera.position, camera.look_at, camera.fov = centre + 1.5 * size * np.array([*outward, 0.6]), centre, 0.7

    def show_scene(self, scene: Scene) -> None:
        self._place_obstacles({obstacle.name: obstacle.pose for obstacle in scene.obstacles})

    def show_demonstrations(self, skill: Skill) -> None:
        for number, example in enumerate(skill.demonstrations):
            self._add_line(f"/taught/{number}", example.positions[::2], style.FAINT, 1.5)

    def show_tube(self, skill: Skill) -> None:
        if skill is self._skill:
            return
        self._skill = skill
        for number, rings in enumerate(tubes(skill)):
            look: dict[str, Any] = {"opacity": 0.16, "side": "double", "cast_shadow": False, "receive_shadow": False}
            vertices, faces = np.concatenate(rings), _tube_faces(*rings.shape[:2])
            self._nodes.add_mesh_simple(f"/tube/{number}", vertices, faces, color=_rgb(style.SKILL), **look)

    def show_work(self, pieces: Sequence[Floats]) -> None:
        """Pieces (N, 3) of a path."""
        self._work.visible = bool(pieces)
        if pieces:
            self._work.points = np.concatenate([_segments(piece) for piece in pieces])

    def show_path(self, motion: Motion | None) -> None:
        """Work has a colour of its own. None greys out the path, which is then no longer the plan for what is shown."""
        colour = style.FAINT if motion is None else style.DANGER if motion.failure else style.PATH
        self._path.colors = np.array(_rgb(colour), dtype=np.uint8)
        self.show_work([] if motion is None or motion.failure else work_paths(motion.stages, motion.times, motion.path))
        if motion is not None:
            self._path.visible = motion.trajectory is not None
            if motion.trajectory:
                self._path.points = _segments(motion.path)

    def show_moment(self, motion: Motion, time: float) -> None:
        """The arm, its fingers and the objects. If nothing says where the arm is, it stays.

        What is at fault is red at the moment of failure, and what it strikes is pale red throughout.
        """
        links = motion.link_poses_at(time)
        self._place_links(links)
        self._place_obstacles(motion.object_poses_at(time))
        failing = bool(links)
        if motion.trajectory:
            failing = motion.moment is not None and abs(time - motion.moment) <= _MOMENT
        red = dict.fromkeys(motion.culprits[0] if failing else (), style.DANGER)
        marked = dict.fromkeys(motion.moving, style.CARRIED) | dict.fromkeys(motion.culprits[1], style.STRUCK)
        _paint(self._links, self._link_solids, red)
        _paint(self.obstacles, self._obstacle_solids, marked | red)

    def add_marker(self, number: int, title: str, pose: Pose) -> SceneNodeHandle:
        """A ball with a label, for something that can be dragged but has no shape."""
        ball = self._nodes.add_icosphere(f"/markers/{number}", 0.012, _rgb(style.PATH))
        name = self._nodes.add_label(f"/names/marker {number}", style.label(title), anchor="bottom-center")
        self._marker_names[ball.name] = name
        self.move_marker(ball, pose)
        return ball

    def move_marker(self, ball: SceneNodeHandle, pose: Pose) -> None:
        place(ball, pose)
        self._marker_names[ball.name].position = np.add(pose.position, (0, 0, 0.018))

    def _place_links(self, poses: dict[str, Pose]) -> None:
        for name in self._links.keys() & poses.keys():
            place(self._links[name], poses[name])

    def _place_obstacles(self, poses: dict[str, Pose]) -> None:
        for name, pose in poses.items():
            place(self.obstacles[name], pose)
            if name in self._names:
                self._names[name].position = pose.apply(self.centres[name])

    def _add_meshes(self, folder: str, solids: dict[str, Solid]) -> dict[str, MeshHandle]:
        return {
            name: self._nodes.add_mesh_simple(
                f"/{folder}/{number}", vertices, faces, color=_rgb(colour), flat_shading=True, side="double"
            )
            for number, (name, (vertices, faces, colour)) in enumerate(solids.items())
        }

    def _add_line(self, node: str, points: Floats, colour: str, pixels: float) -> Any:
        return self._nodes.add_line_segments(
            node, _segments(points), _rgb(colour), thickness=pixels, thickness_units="screen"
        )


def place(node: SceneNodeHandle, pose: Pose) -> None:
    x, y, z, w = pose.orientation
    node.position, node.wxyz = pose.position, (w, x, y, z)


def pose_of(node: SceneNodeHandle) -> Pose:
    return Pose(node.position, np.roll(node.wxyz, -1))


def _paint(meshes: dict[str, MeshHandle], solids: dict[str, Solid], special: dict[str, str]) -> None:
    for name, mesh in meshes.items():
        if mesh.color != (wanted := _rgb(special.get(name, solids[name].colour))):
            mesh.color = wanted


@cache
def _rgb(colour: str) -> tuple[int, int, int]:
    red, green, blue, *_ = getrgb(colour)
    return red, green, blue


def _segments(points: Floats) -> Floats:
    return np.stack([points[:-1], points[1:]], axis=1)


def _tube_faces(rings: int, sides: int) -> Ints:
    here = np.arange(rings * sides).reshape(rings, sides)
    beside = np.roll(here, 1, axis=1)
    corners = [here[:-1], beside[:-1], beside[1:], here[:-1], beside[1:], here[1:]]
    return np.stack(corners, axis=-1).reshape(-1, 3)
