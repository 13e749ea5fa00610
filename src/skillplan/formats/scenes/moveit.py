"""MoveIt's PlanningScene message, as ROS's tools and MotionBenchMaker write it in YAML."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from skillplan.errors import SkillplanError
from skillplan.formats.documents import checked_list, checked_mapping
from skillplan.formats.scenes.moveit_shapes import Message, mesh_of, plane_of, pose_of, primitive_of
from skillplan.geometry.pose import IDENTITY, Pose
from skillplan.geometry.shapes import Shape
from skillplan.scene.scene import Scene

_WORLD_KEYS = ("collision_objects", "octomap")
_SCENE_KEYS = (
    *("name", "robot_state", "robot_model_name", "fixed_frame_transforms", "allowed_collision_matrix"),
    *("link_padding", "link_scale", "object_colors", "world", "is_diff", "units"),
)
_SHAPE_KEYS = {"primitives": "primitive_poses", "meshes": "mesh_poses", "planes": "plane_poses"}
_OBJECT_KEYS = (
    *("header", "pose", "id", "type", "subframe_names", "subframe_poses", "operation"),
    *_SHAPE_KEYS,
    *_SHAPE_KEYS.values(),
)
_ADDING = (0, 2, "add", "append", "\0", "\2", b"\0", b"\2")  # ROS 2 prints the byte as a character


def scene_from_moveit(document: Message, folder: Path) -> Scene:
    if "scene" in document:
        document = checked_mapping(document, "A service's answer", ("scene",))[
            "scene"
        ]  # as /get_planning_scene answers
    if _field(document, "is_diff"):
        raise SkillplanError(
            "It is a diff (is_diff: true), which lists only what changed: save the whole scene, "
            "as the /get_planning_scene service gives it."
        )
    if "world" not in document:
        document = {"world": document}
    document = checked_mapping(document, "A MoveIt scene", _SCENE_KEYS)
    world = checked_mapping(document["world"] or {}, "A MoveIt world", _WORLD_KEYS)
    _refuse_what_a_scene_cannot_hold(document)
    if document.get("units", "m") != "m":
        raise SkillplanError('A MoveIt scene is always in metres, so its "units" can only be m.')
    objects = [checked_mapping(item, "A collision object", _OBJECT_KEYS) for item in _items(world, "collision_objects")]
    frames = _frames(document)
    obstacles: list[Shape] = []
    parts: dict[str, list[str]] = {}  # an object's id -> the names of its shapes
    for item in objects:
        label = str(item.get("id") or "object")
        names = parts.setdefault(label, [])
        try:
            for shape in _shapes(item, frames, folder):
                names.append(f"{label} #{len(names) + 1}" if names else label)
                obstacles.append(shape.named(names[-1]))
        except SkillplanError as error:
            raise SkillplanError(f"Object {label!r}: {error}") from error
    if "units" in document:
        obstacles = [replace(obstacle, in_metres=True) for obstacle in obstacles]
    return Scene(obstacles, list(_allowed_contacts(document.get("allowed_collision_matrix"), parts)))


def _field(message: Any, *keys: str) -> Any:
    """The value down a path of keys, or None where the file leaves it out."""
    for key in keys:
        if message and not isinstance(message, Mapping):
            raise SkillplanError(f"What holds {key!r} must be a mapping, not {type(message).__name__}.")
        message = message.get(key) if message else None
    return message


def _items(message: Any, *keys: str) -> list[Any]:
    return list(checked_list(_field(message, *keys) or [], keys[-1]))


def _refuse_what_a_scene_cannot_hold(document: Message) -> None:
    if _field(document, "world", "octomap", "octomap", "data"):
        raise SkillplanError("It holds an octomap, which cannot be read: give the point cloud in its place.")
    if _items(document, "robot_state", "attached_collision_objects"):
        raise SkillplanError("It has attached objects: remove them, and give them as held (--hold, Robot.holding).")
    for key, neutral in (("padding", 0), ("scale", 1)):
        if any(_field(entry, key) not in (None, neutral) for entry in _items(document, f"link_{key}")):
            raise SkillplanError(f"It sets link_{key}: remove that, and ask for a clearance in its place.")
    for transform in _items(document, "robot_state", "multi_dof_joint_state", "transforms"):
        if not np.allclose(pose_of(transform).matrix, np.eye(4)):
            raise SkillplanError(
                "It moves the robot off the origin: remove multi_dof_joint_state, and give that as the base pose."
            )


def _frame_name(value: Any) -> str:
    return str(value or "").lstrip("/")


def _frames(document: Message) -> dict[str, tuple[str, Pose]]:
    """For each frame that the scene defines, the frame that the robot must supply, and the pose in it."""
    frames: dict[str, tuple[str, Pose]] = {}
    for entry in _items(document, "fixed_frame_transforms"):
        child, parent = _frame_name(_field(entry, "child_frame_id")), _frame_name(_field(entry, "header", "frame_id"))
        pose = pose_of(_field(entry, "transform"))
        if parent in ("", child) and pose == IDENTITY:  # how MoveIt lists the planning frame
            child, parent = "", child
        if frames.setdefault(child, (parent, pose)) != (parent, pose):
            raise SkillplanError(f"fixed_frame_transforms gives {child or 'the planning frame'} more than once.")
    if any(parent in frames for parent, _ in frames.values() if parent):
        raise SkillplanError("Each of fixed_frame_transforms must be given in the planning frame.")
    planning_frame = frames.get("", ("",))[0]
    return {child: (parent or planning_frame, pose) for child, (parent, pose) in frames.items()}


def _shapes(item: Message, frames: Mapping[str, tuple[str, Pose]], folder: Path) -> Iterator[Shape]:
    operation = item.get("operation", 0)
    if (operation.lower() if isinstance(operation, str) else operation) not in _ADDING:
        raise SkillplanError("Its operation changes an earlier scene; only add and append can be read.")
    if not any(_items(item, key) for key in _SHAPE_KEYS):
        raise SkillplanError("It has no primitives, meshes or planes.")
    named = _frame_name(_field(item, "header", "frame_id"))
    frame_id, frame = frames.get(named, (named, IDENTITY))
    origin = frame @ pose_of(item.get("pose"))
    readers = {"primitives": primitive_of, "meshes": lambda mesh: mesh_of(mesh, folder), "planes": plane_of}
    for key, pose_key in _SHAPE_KEYS.items():
        messages, poses = _items(item, key), _items(item, pose_key)
        if not poses and "pose" in item:
            poses = [None] * len(messages)
        if len(poses) != len(messages):
            raise SkillplanError(f"It has {len(messages)} {key} and {len(poses)} {pose_key}.")
        for message, pose in zip(messages, poses):
            shape = readers[key](message)
            yield shape.moved(origin @ pose_of(pose) @ shape.pose, frame_id)


def _allowed_contacts(matrix: Any, parts: Mapping[str, list[str]]) -> Iterator[tuple[str, str]]:
    """The entries between a link and an object. Those between links are the SRDF's business."""
    names = [str(name) for name in _items(matrix, "entry_names")]
    if len(names) != len(_items(matrix, "entry_values")):
        raise SkillplanError("The allowed_collision_matrix must have a row for each name.")
    for name, row in zip(names, _items(matrix, "entry_values")):
        if name in parts:
            flags = _items(row, "enabled") if isinstance(row, Mapping) else checked_list(row, "A row of the matrix")
            links = [other for other, flag in zip(names, flags) if flag is True and other not in parts]
            yield from ((link, part) for link in links for part in parts[name])
