"""Scene files: our JSON or YAML, MoveIt's YAML or .scene, or a single mesh or point cloud."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from skillplan.errors import SkillplanError, listing
from skillplan.formats.clouds import CLOUD_SUFFIXES
from skillplan.formats.documents import collector_paused, reading
from skillplan.formats.meshes import MESH_SUFFIXES, has_faces
from skillplan.formats.scenes.moveit import scene_from_moveit
from skillplan.formats.scenes.moveit_text import read_scene_text
from skillplan.formats.scenes.native import scene_from_native
from skillplan.formats.scenes.saving import save_scene
from skillplan.formats.yaml_files import DOCUMENT_SUFFIXES, read_json_or_yaml
from skillplan.scene.scene import Scene
from skillplan.storage import PathLike

__all__ = ["load_scene", "save_scene", "scene_from_dict"]

_HERE = Path()
_MOVEIT_KEYS = frozenset(("world", "collision_objects", "is_diff", "scene"))


def load_scene(path: PathLike) -> Scene:
    file = Path(path)
    suffix = file.suffix.lower()
    with reading(path), collector_paused():
        if suffix in DOCUMENT_SUFFIXES:
            return scene_from_dict(read_json_or_yaml(path), file.parent)
        if suffix == ".scene":
            return scene_from_moveit(read_scene_text(file), file.parent)
        if suffix not in MESH_SUFFIXES + CLOUD_SUFFIXES:
            known = dict.fromkeys((*DOCUMENT_SUFFIXES, ".scene", *MESH_SUFFIXES, *CLOUD_SUFFIXES))
            raise SkillplanError(f"A scene file must end in one of {listing(known)}.")
        kind = "mesh" if suffix in MESH_SUFFIXES and has_faces(file) else "cloud"
        return scene_from_native({"obstacles": [{"type": kind, "file": file.name, "name": file.stem}]}, file.parent)


def scene_from_dict(document: Any, folder: Path = _HERE) -> Scene:
    """A scene from a parsed file of ours or MoveIt's. The files that it names are relative to `folder`."""
    is_moveit = isinstance(document, Mapping) and not _MOVEIT_KEYS.isdisjoint(document)
    return scene_from_moveit(document, folder) if is_moveit else scene_from_native(document, folder)
