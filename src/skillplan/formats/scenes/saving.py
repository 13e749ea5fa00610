"""Write a scene in our own format."""

import hashlib
import json
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from skillplan.errors import SkillplanError, listing
from skillplan.formats.clouds import MOST_ARRAY_BYTES
from skillplan.formats.documents import MOST_JSON_BYTES, check_size, collector_paused
from skillplan.formats.scenes.native import check_obstacle_count
from skillplan.formats.yaml_files import DOCUMENT_SUFFIXES, MOST_YAML_BYTES, dump_yaml
from skillplan.geometry.shapes import Box, Compound, Cylinder, Mesh, Sphere
from skillplan.scene.fields import DistanceGrid, PointCloud
from skillplan.scene.layout import Obstacle
from skillplan.scene.scene import Scene
from skillplan.storage import PathLike, atomic_write

_LONGEST_INLINE_ARRAY = 10_000
_NPY_HEADER = 128  # bytes
_TYPES = {
    Box: "box",
    Sphere: "sphere",
    Cylinder: "cylinder",
    Mesh: "mesh",
    Compound: "compound",
    PointCloud: "cloud",
    DistanceGrid: "grid",
}


def save_scene(scene: Scene, path: PathLike) -> None:
    """Write JSON or YAML. Long arrays go into .npy files beside it."""
    path = Path(path)
    if path.suffix.lower() not in DOCUMENT_SUFFIXES:
        raise SkillplanError(f"Cannot write {path}: a scene's file must end in one of {listing(DOCUMENT_SUFFIXES)}.")
    check_obstacle_count(len(scene.obstacles))
    is_json = path.suffix.lower() == ".json"
    arrays: dict[Path, Any] = {}
    with collector_paused():
        # A stated unit vouches for the numbers, so saving must not add one that the user never gave.
        entries = [obstacle_entry(obstacle, path, arrays) for obstacle in scene.obstacles]
        if all(obstacle.in_metres for obstacle in scene.obstacles):
            document: dict[str, Any] = {"units": "m", "obstacles": entries}
        else:
            vouched = [{"in_metres": True} if obstacle.in_metres else {} for obstacle in scene.obstacles]
            document = {"obstacles": [entry | word for entry, word in zip(entries, vouched)]}
        document["allowed_contacts"] = sorted(map(list, scene.allowed_contacts))
        content = (_json(document) if is_json else dump_yaml(document)).encode()
    advice = "split the scene" if is_json else "use .json"
    check_size(path, len(content), MOST_JSON_BYTES if is_json else MOST_YAML_BYTES, advice)
    with atomic_write(path) as scratch:
        scratch.write_bytes(content)
        for array_path, array in arrays.items():
            with atomic_write(array_path) as beside:
                np.save(beside, array)


def obstacle_entry(obstacle: Obstacle, path: Path, arrays: dict[Path, Any]) -> dict[str, Any]:
    """Long arrays are added to `arrays`, under the file that the entry names."""
    pose = obstacle.pose
    entry: dict[str, Any] = {
        "name": obstacle.name,
        "type": _TYPES[type(obstacle)],
        "position": [*pose.position],
        "quat_xyzw": [*pose.orientation],
    }
    if obstacle.frame_id:
        entry["frame_id"] = obstacle.frame_id
    if obstacle.mass is not None:
        entry["mass"] = obstacle.mass
    if isinstance(obstacle, Compound):
        return entry | {"parts": [obstacle_entry(part, path, arrays) for part in obstacle.parts]}
    own = [field.name for field in fields(obstacle) if field.init and not field.kw_only]
    return entry | {key: _stored(np.asarray(getattr(obstacle, key)), path, arrays) for key in own}


def _stored(array: Any, scene_path: Path, arrays: dict[Path, Any]) -> Any:
    if array.size <= _LONGEST_INLINE_ARRAY:
        return array.tolist()
    check_size(scene_path, array.nbytes + _NPY_HEADER, MOST_ARRAY_BYTES, "thin out its largest cloud or grid")
    # Named after its content, so that it never replaces an array that another scene still needs.
    digest = hashlib.sha256(repr(array.shape).encode() + array.tobytes()).hexdigest()[:12]
    path = scene_path.with_name(f"{scene_path.stem}.{digest}.npy")
    arrays[path] = array
    return path.name


def _json(document: dict[str, Any]) -> str:
    """One obstacle to a line, which is easier to read and edit than one number to a line."""
    obstacles = ",\n".join(f"    {json.dumps(entry)}" for entry in document["obstacles"])
    others = "".join(f'  "{key}": {json.dumps(value)},\n' for key, value in document.items() if key != "obstacles")
    return f'{{\n{others}  "obstacles": [\n{obstacles}\n  ]\n}}\n'
