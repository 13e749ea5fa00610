"""Write a scene in our own format."""

import hashlib
import json
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from skillplan.errors import SkillplanError, listing
from skillplan.formats.yaml_files import DOCUMENT_SUFFIXES, dump_yaml
from skillplan.geometry.shapes import Box, Cylinder, Mesh, Sphere
from skillplan.scene.fields import DistanceGrid, PointCloud
from skillplan.scene.layout import Obstacle
from skillplan.scene.scene import Scene
from skillplan.storage import PathLike, atomic_write

_LONGEST_INLINE_ARRAY = 10_000
_TYPES = {Box: "box", Sphere: "sphere", Cylinder: "cylinder", Mesh: "mesh", PointCloud: "cloud", DistanceGrid: "grid"}


def save_scene(scene: Scene, path: PathLike) -> None:
    """Write JSON or YAML. Long arrays go into .npy files beside it."""
    path = Path(path)
    if path.suffix.lower() not in DOCUMENT_SUFFIXES:
        raise SkillplanError(f"Cannot write {path}: a scene's file must end in one of {listing(DOCUMENT_SUFFIXES)}.")
    with atomic_write(path) as scratch:
        document = {
            "units": "m",
            "obstacles": [_entry(obstacle, name, path) for obstacle, name in zip(scene.obstacles, scene.names)],
            "allowed_contacts": sorted(map(list, scene.allowed_contacts)),
        }
        scratch.write_text(_json(document) if path.suffix.lower() == ".json" else dump_yaml(document), "utf-8")


def _entry(obstacle: Obstacle, name: str, path: Path) -> dict[str, Any]:
    pose = obstacle.pose
    entry = {
        "name": name,
        "type": _TYPES[type(obstacle)],
        "position": [*pose.position],
        "quat_xyzw": [*pose.orientation],
    }
    own = [field.name for field in fields(obstacle) if field.init and not field.kw_only]
    return entry | {key: _stored(np.asarray(getattr(obstacle, key)), path) for key in own}


def _stored(array: Any, scene_path: Path) -> Any:
    if array.size <= _LONGEST_INLINE_ARRAY:
        return array.tolist()
    # Named after its content, so that it never replaces an array that another scene still needs.
    digest = hashlib.sha256(repr(array.shape).encode() + array.tobytes()).hexdigest()[:12]
    path = scene_path.with_name(f"{scene_path.stem}.{digest}.npy")
    with atomic_write(path) as scratch:
        np.save(scratch, array)
    return path.name


def _json(document: dict[str, Any]) -> str:
    """One obstacle to a line, which is easier to read and edit than one number to a line."""
    obstacles = ",\n".join(f"    {json.dumps(entry)}" for entry in document["obstacles"])
    others = "".join(f'  "{key}": {json.dumps(value)},\n' for key, value in document.items() if key != "obstacles")
    return f'{{\n{others}  "obstacles": [\n{obstacles}\n  ]\n}}\n'
