"""The shapes of a URDF's links. Meshes are named and fingerprinted here, and parsed only when asked for."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from urdf_parser_py import urdf

from skillplan.errors import SkillplanError
from skillplan.formats.documents import read_bytes
from skillplan.formats.meshes import MOST_MESH_BYTES, read_mesh
from skillplan.formats.robots.packages import PackageFinder
from skillplan.geometry.arrays import checked_array
from skillplan.geometry.pose import IDENTITY, ORIGIN, Pose
from skillplan.geometry.rotations import Quaternion, turned
from skillplan.geometry.shapes import Box, Cylinder, Shape, Sphere
from skillplan.robot.description import Geometry


@dataclass(frozen=True)
class _MeshFile:
    path: Path
    scale: tuple[float, ...]
    pose: Pose


def link_geometry(link: str, elements: Sequence[Any], finder: PackageFinder, *, exact: bool = True) -> Geometry:
    """A link's <collision> or <visual> elements. The key covers a mesh's content if `exact`, else its size and date.

    A fault is raised when the shapes are read, not now: kinematics alone needs no meshes.
    """
    try:
        parts = [_part(element, link, finder) for element in elements]
        key = " ".join(_fingerprint(part, exact) if isinstance(part, _MeshFile) else repr(part) for part in parts)
    except SkillplanError as error:
        return Geometry(f"unreadable: {error}", partial(_refuse, f"Link {link!r}: {error}"))
    return Geometry(key, partial(_read, parts))


def pose_of(origin: Any, owner: str) -> Pose:
    if origin is None:
        return IDENTITY
    position, angles = checked_array([origin.xyz or ORIGIN, origin.rpy or ORIGIN], f"{owner}'s <origin>", (2, 3))
    return Pose(position, quaternion_of_rpy(*angles.tolist()))


def quaternion_of_rpy(roll: float, pitch: float, yaw: float) -> Quaternion:
    """Turns about the fixed x, y and z axes, in that order."""
    rolled = (math.sin(roll / 2), 0.0, 0.0, math.cos(roll / 2))
    return turned(turned(rolled, (0.0, pitch, 0.0)), (0.0, 0.0, yaw))


def _part(element: Any, link: str, finder: PackageFinder) -> Shape | _MeshFile:
    shape, pose = element.geometry, pose_of(element.origin, f"Link {link!r}")
    if isinstance(shape, urdf.Box):
        return Box(shape.size, pose=pose)
    if isinstance(shape, urdf.Sphere):
        return Sphere(shape.radius, pose=pose)
    if isinstance(shape, urdf.Cylinder):
        return Cylinder(shape.radius, shape.length, pose=pose)
    return _MeshFile(finder.file(shape.filename), tuple(shape.scale or (1.0, 1.0, 1.0)), pose)


def _fingerprint(mesh: _MeshFile, exact: bool) -> str:
    if not mesh.path.is_file():
        raise SkillplanError(f"The mesh {mesh.path} does not exist.")
    if exact:
        version = hashlib.sha256(read_bytes(mesh.path, MOST_MESH_BYTES)).hexdigest()
    else:
        version = f"{mesh.path} {mesh.path.stat().st_size} {mesh.path.stat().st_mtime_ns}"
    return f"Mesh({version}, {mesh.scale}, {mesh.pose})"


def _read(parts: Sequence[Shape | _MeshFile]) -> list[Shape]:
    return [read_mesh(p.path, p.scale).moved(p.pose) if isinstance(p, _MeshFile) else p for p in parts]


def _refuse(message: str) -> list[Shape]:
    raise SkillplanError(message)
