"""Mesh files, through trimesh."""

import io
import re
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from numpy.typing import ArrayLike

from skillplan.errors import SkillplanError, listing
from skillplan.formats.documents import MEGABYTE, read_bytes, reading
from skillplan.geometry.arrays import Floats, checked_array
from skillplan.geometry.shapes import MOST_TRIANGLES, Mesh
from skillplan.scene.fields import MOST_POINTS

MESH_SUFFIXES = (".stl", ".obj", ".ply", ".dae", ".glb")
MOST_MESH_BYTES = 250 * MEGABYTE

_COLLADA_LOOKS = ("library_materials", "library_effects", "library_images", "bind_material")


def read_mesh(path: Path, scale: ArrayLike = 1.0) -> Mesh:
    """All the triangles of a file as one mesh, in metres, times `scale` (one number or one per axis)."""
    with reading(path):
        mesh = open_with_trimesh(path).to_mesh()
        if len(mesh.faces) == 0:
            raise SkillplanError("It holds no triangles; it may be damaged or cut short.")
        factors = checked_scale(scale)
        # A mirrored mesh is inside out unless its faces are reversed too.
        return Mesh(mesh.vertices * factors, mesh.faces if factors.prod() > 0 else mesh.faces[:, ::-1])


def open_with_trimesh(path: Path) -> Any:
    """The file as a trimesh scene, in metres if it states a unit."""
    import trimesh  # slow to import, and a cached robot needs none of it

    suffix = path.suffix.lower()
    if suffix not in MESH_SUFFIXES:
        raise SkillplanError(f"{path} is not a kind of mesh that can be read: use {listing(MESH_SUFFIXES)}.")
    content = read_bytes(path, MOST_MESH_BYTES)
    _check_counts(content, suffix)
    _check_complete(content, suffix)
    if suffix == ".dae":
        content = _without_materials(content)
    elif suffix == ".ply":
        content = _without_empty_elements(content)
    # By default trimesh drops, without a word, triangles with NaN corners and the broken parts of a COLLADA file.
    options: dict[str, Any] = {"process": False, "skip_materials": True, "ignore_broken": False}
    scene = trimesh.load_scene(io.BytesIO(content), file_type=suffix[1:], **options)
    return scene.convert_units("meters") if suffix == ".dae" and scene.units else scene


def _without_materials(collada: bytes) -> bytes:
    """A material that is missing or broken has no bearing on the shape."""
    root = ElementTree.fromstring(collada)
    for parent in list(root.iter()):
        parent[:] = [child for child in parent if child.tag.rpartition("}")[2] not in _COLLADA_LOOKS]
    return bytes(ElementTree.tostring(root))


def _without_empty_elements(ply: bytes) -> bytes:
    """PCL declares `element face 0` with no properties, which trimesh cannot lay out."""
    header, end, body = ply.partition(b"end_header")
    return re.sub(rb"(?m)^element +\w+ +0 *\r?\n(property.*\n)*", b"", header) + end + body


def has_faces(path: Path) -> bool:
    """False for a PLY file of points alone."""
    return path.suffix.lower() != ".ply" or _ply_counts(read_bytes(path, MOST_MESH_BYTES)).get(b"face", 0) > 0


def _ply_counts(content: bytes) -> dict[bytes, int]:
    header = content[: content.find(b"end_header")]
    return {name: int(count) for name, count in re.findall(rb"^element +(\w+) +(\d+)", header, re.MULTILINE)}


def _check_counts(content: bytes, suffix: str) -> None:
    """Refuse before parsing. In the other formats, the limit on bytes comes first."""
    counts = _ply_counts(content) if suffix == ".ply" else {}
    faces = content.count(b"\nf ") if suffix == ".obj" else counts.get(b"face", 0)
    if faces > MOST_TRIANGLES or counts.get(b"vertex", 0) > MOST_POINTS:
        raise SkillplanError(f"It is past the limit of {MOST_TRIANGLES:,} triangles or {MOST_POINTS:,} points.")


def _check_complete(content: bytes, suffix: str) -> None:
    """Refuse the files of which trimesh would return only a part."""
    if suffix == ".glb" and (b"KHR_draco_mesh_compression" in content or b"_meshopt_compression" in content):
        raise SkillplanError("Its triangles are compressed: export it without Draco or meshopt.")
    if suffix == ".ply" and b"format ascii" in content[:100]:
        rows = content[content.find(b"end_header") :].rstrip().count(b"\n")
        if rows < sum(_ply_counts(content).values()):
            raise SkillplanError("It holds fewer rows than its header promises; it may be cut short.")


def checked_scale(scale: Any) -> Floats:
    """A factor per axis, none of them zero."""
    factors = checked_array([scale] * 3 if isinstance(scale, int | float | str) else scale, "A scale", (3,))
    if not factors.all():
        raise SkillplanError("A scale must not be zero.")
    return factors
