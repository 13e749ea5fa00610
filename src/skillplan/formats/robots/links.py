"""The shapes of a URDF's links. Meshes are named and fingerprinted here, and parsed only when asked for."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

from urdf_parser_py import urdf

from skillplan.errors import SkillplanError
from skillplan.formats.documents import read_bytes
from skillplan.formats.meshes import MOST_MESH_BYTES, read_mesh
from skillplan.formats.robots.packages import PackageFinder
from skillplan.geometry.arrays import checked_array
from skillplan.geometry.pose import IDENTITY, NO_TURN, ORIGIN, Pose
from skillplan.geometry.rotations import Quaternion, turned
from skillplan.geometry.shapes import Box, Cylinder, Shape, SimpleShape, Sphere
from skillplan.robot.description import Geometry

_MARKER = 0.01  # m across
_THINNEST = 1e-4  # m, given to a plate or a wire that a file makes infinitely thin


@dataclass(frozen=True)
class _MeshFile:
    path: Path
    scale: tuple[float, ...]
    pose: Pose


def link_geometry(
    link: str, shapes: Sequence[tuple[Any, Pose]], finder: PackageFinder, *, exact: bool = True
) -> Geometry | None:
    """A link's parsed shapes, if it has any. The key covers a mesh's content if `exact`, else its size and date.

    A fault is raised when the shapes are read, not now: kinematics alone needs no meshes.
    """
    try:
        parts = [part for shape, pose in shapes for part in _parts(shape, pose, finder)]
        key = " ".join(_fingerprint(part, exact) if isinstance(part, _MeshFile) else repr(part) for part in parts)
    except SkillplanError as error:
        return Geometry(f"unreadable: {error}", partial(_refuse, f"Link {link!r}: {error}"))
    is_marker = all(not isinstance(part, _MeshFile) and max(part.bounds.size) <= _MARKER for part in parts)
    return Geometry(key, partial(_read, parts), is_marker) if parts else None


def pose_of(origin: Element | None, owner: str) -> Pose:
    """An <origin>, turned by `rpy` or, as URDF 1.1 allows, by `quat_xyzw`."""
    if origin is None:
        return IDENTITY
    what = f"{owner}'s <origin>"
    position = numbers(origin, "xyz", ORIGIN, what)
    if "quat_xyzw" not in origin.attrib:
        return Pose(position, quaternion_of_rpy(*numbers(origin, "rpy", ORIGIN, what)))
    if "rpy" in origin.attrib:
        raise SkillplanError(f"{what} has both rpy and quat_xyzw.")
    return Pose(position, numbers(origin, "quat_xyzw", NO_TURN, what))


def numbers(element: Element, key: str, default: tuple[float, ...], what: str) -> list[float]:
    """An attribute that holds as many numbers as `default`."""
    words: Any = element.get(key, "").split() or default
    values: list[float] = checked_array(words, f"The {key} of {what}", (len(default),)).tolist()
    return values


def quaternion_of_rpy(roll: float, pitch: float, yaw: float) -> Quaternion:
    """Turns about the fixed x, y and z axes, in that order."""
    rolled = (math.sin(roll / 2), 0.0, 0.0, math.cos(roll / 2))
    return turned(turned(rolled, (0.0, pitch, 0.0)), (0.0, 0.0, yaw))


def _parts(shape: Any, pose: Pose, finder: PackageFinder) -> list[SimpleShape | _MeshFile]:
    """Nothing for a shape of no size at all, which files use as a placeholder."""
    if isinstance(shape, urdf.Mesh):
        return [_MeshFile(finder.file(shape.filename), tuple(shape.scale or (1.0, 1.0, 1.0)), pose)]
    if isinstance(shape, urdf.Box):
        x, y, z = (edge or _THINNEST for edge in shape.size)
        return [Box((x, y, z), pose=pose)] if any(shape.size) else []
    if isinstance(shape, urdf.Sphere):
        return [Sphere(shape.radius, pose=pose)] if shape.radius else []
    sized = shape.radius or shape.length
    return [Cylinder(shape.radius or _THINNEST, shape.length or _THINNEST, pose=pose)] if sized else []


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
