"""The part of a skill file that holds the teaching scenes, and what each route handles."""

from collections.abc import Mapping, MutableMapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from skillplan.formats.scenes.native import scene_from_native
from skillplan.formats.scenes.saving import obstacle_entry
from skillplan.geometry.arrays import Floats, checked_array
from skillplan.geometry.pose import Pose
from skillplan.scene.scene import Scene
from skillplan.skill.example import TeachingScene
from skillplan.skill.handling.gripper import Hold
from skillplan.skill.handling.record import Handling, Motion

Arrays = MutableMapping[str, Floats | None]


def scene_entries(scene: TeachingScene, arrays: Arrays) -> list[dict[str, Any]]:
    """Obstacles as in a scene file. Long arrays are added to `arrays`, under the names that the entries give."""
    assert isinstance(scene, Scene)
    long: dict[Path, Any] = {}
    entries = [obstacle_entry(obstacle, Path("scene"), long) for obstacle in scene.obstacles]
    arrays.update({path.stem: array for path, array in long.items()})
    return entries


def read_scene(entries: Any, arrays: Mapping[str, Floats]) -> Scene:
    def restored(entry: Any) -> dict[str, Any]:
        if not isinstance(entry, dict):
            raise ValueError("not an obstacle")
        if "file" in entry or entry["type"] in ("cloud", "grid"):
            raise ValueError("a skill file holds solids, and names no other file")
        long = {key: arrays[Path(entry[key]).stem] for key in ("vertices", "faces") if isinstance(entry.get(key), str)}
        return {**entry, **long, **({"parts": [restored(part) for part in entry["parts"]]} if "parts" in entry else {})}

    return scene_from_native({"units": "m", "obstacles": [restored(entry) for entry in entries]}, Path())


def handling_entry(handling: Handling, scenes: list[TeachingScene], prefix: str, arrays: Arrays) -> dict[str, Any]:
    """Its arrays are added to `arrays`, under names that begin with `prefix`."""
    arrays[f"{prefix}/tool"] = handling.tool
    arrays.update({f"{prefix}/motions/{i}": motion.poses for i, motion in enumerate(handling.motions)})
    return {
        "objects": {name: pose.position + pose.orientation for name, pose in handling.objects.items()},
        "scene": None if handling.scene is None else scenes.index(handling.scene),
        "gripper": handling.gripper,
        "sense": handling.sense,
        "holds": [asdict(hold) for hold in handling.holds],
        "motions": [{"object": motion.object, "first": motion.first} for motion in handling.motions],
    }


def read_handling(
    entry: Any, scenes: Mapping[int, Scene], prefix: str, arrays: Mapping[str, Floats], count: int, channels: list[str]
) -> Handling:
    """`count` is the route's number of support states."""

    def states(pair: Any) -> tuple[int, int]:
        first, last = map(int, pair)
        if not 0 <= first < last < count:
            raise ValueError("not support states of this route")
        return first, last

    holds = tuple(
        Hold(
            hold["closing"] and states(hold["closing"]),
            hold["opening"] and states(hold["opening"]),
            None if hold["object"] is None else str(hold["object"]),
            bool(hold["loose"]),
            None if hold["drop"] is None else float(hold["drop"]),
        )
        for hold in entry["holds"]
    )
    motions = tuple(
        Motion(
            str(motion["object"]),
            int(motion["first"]),
            checked_array(arrays[f"{prefix}/motions/{i}"], "A push", (None, 7)),
        )
        for i, motion in enumerate(entry["motions"])
    )
    for motion in motions:
        states((motion.first, motion.last))
    if entry["sense"] not in (1, -1) or entry["gripper"] not in (channels if holds else (None, *channels)):
        raise ValueError("not a gripper")
    return Handling(
        checked_array(arrays[f"{prefix}/tool"], "The taught path", (count, 7)),
        {name: Pose(numbers[:3], numbers[3:]) for name, numbers in dict(entry["objects"]).items()},
        None if entry["scene"] is None else scenes[entry["scene"]],
        entry["gripper"],
        entry["sense"],
        holds,
        motions,
    )
