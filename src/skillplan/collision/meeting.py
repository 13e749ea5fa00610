"""Where a scene meets a robot: frames are resolved, units are checked, and the robot is taken out of clouds."""

from __future__ import annotations

from weakref import WeakKeyDictionary

from numpy.typing import ArrayLike

from skillplan.collision.scale import check_scale
from skillplan.collision.self_filter import without_robot
from skillplan.errors import SkillplanError, listing
from skillplan.geometry.pose import IDENTITY, Pose
from skillplan.robot.robot import Robot
from skillplan.scene.fields import PointCloud
from skillplan.scene.scene import Scene

# For each scene, the last robot that it met and what became of it. None stands for the scene itself.
_fitted: WeakKeyDictionary[Scene, tuple[Robot, Scene | None, bool]] = WeakKeyDictionary()


def fit_scene(scene: Scene, robot: Robot, q: ArrayLike | None = None) -> Scene:
    """The scene as planning sees it: the same obstacles in the same order, all posed in the world.

    A scene that looks like centimetres, millimetres or inches beside this robot is refused. Given the joint
    positions `q` at which the robot stands, clouds lose the points that show the robot itself.
    """
    if not isinstance(robot, Robot) or not isinstance(scene, Scene):
        raise SkillplanError(f"A Robot and a Scene are needed, not {type(robot).__name__} and {type(scene).__name__}.")
    met, in_world, has_clouds = _fitted.get(scene, (None, None, False))
    if met is not robot:
        in_world = _in_world(scene, robot) if any(scene.frame_ids) else None
        check_scale(in_world or scene, robot)
        has_clouds = len(scene.layout.nodes) > 0 and any(isinstance(each, PointCloud) for each in scene.obstacles)
        _fitted[scene] = robot, in_world, has_clouds
    scene = in_world or scene
    return without_robot(scene, robot, robot.checked_joints(q)) if has_clouds and q is not None else scene


def _in_world(scene: Scene, robot: Robot) -> Scene:
    frames = _standing_frames(robot)
    for obstacle in scene.obstacles:
        if obstacle.frame_id not in frames:
            problem = "a link that a joint moves" if obstacle.frame_id in robot.mounts else "which the robot lacks"
            raise SkillplanError(
                f"The obstacle {obstacle.name!r} is in the frame {obstacle.frame_id!r}, {problem}: "
                f"give its pose in one of {listing(filter(None, frames))}."
            )
    placed = [obstacle.moved(frames[obstacle.frame_id] @ obstacle.pose, frame_id="") for obstacle in scene.obstacles]
    return Scene(placed, scene.allowed_contacts)


def _standing_frames(robot: Robot) -> dict[str, Pose]:
    """The world under its names, and the links whose poses are known: no joint moves them, or `rest` sets it."""
    frames = dict.fromkeys(("", "world", *robot.description.world_frames), IDENTITY)
    parents = {joint.child: joint for joint in robot.description.joints}
    for link, (_, pose) in robot.mounts.items():  # parents come first
        joint = parents.get(link)
        if joint is None:
            stands = link in robot.description.links
        else:
            stands = joint.parent in frames and (joint.kind == "fixed" or joint.name in robot.rest)
        if stands:
            frames[link] = robot.base @ pose
        else:
            frames.pop(link, None)
    return frames
