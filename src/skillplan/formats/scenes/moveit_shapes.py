"""ROS's pose and shape messages, whose vectors come as lists or as mappings of x, y and z."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from skillplan.errors import SkillplanError
from skillplan.formats.documents import checked_list, checked_mapping
from skillplan.formats.meshes import read_mesh
from skillplan.formats.robots.packages import PackageFinder
from skillplan.geometry.arrays import checked_array, checked_size
from skillplan.geometry.pose import NO_TURN, ORIGIN, Pose
from skillplan.geometry.shapes import Box, Cylinder, Mesh, Shape, Sphere

Message = Mapping[str, Any]

_PRIMITIVES = {"1": "box", "2": "sphere", "3": "cylinder", "4": "cone"}
_DIMENSION_COUNTS = {"box": 3, "sphere": 1, "cylinder": 2, "cone": 2}
_CONE_SIDES = 32
_PLANE = (200.0, 200.0, 0.001)  # a slab far wider than any arm's reach


def pose_of(message: Any) -> Pose:
    """A Pose or a Transform."""
    message = checked_mapping(message or {}, "A pose", ("position", "orientation", "translation", "rotation"))
    position = _vector(message.get("position", message.get("translation", ORIGIN)), "xyz")
    turn = message.get("orientation", message.get("rotation", NO_TURN))
    quaternion = checked_array(_vector(turn, "xyzw"), "An orientation", (4,))
    if isinstance(turn, Mapping) and "w" not in turn and quaternion.any():
        raise SkillplanError("An orientation needs its w, which defaults to 0 in ROS 1 and to 1 in ROS 2.")
    return Pose(position, quaternion if quaternion.any() else NO_TURN)  # ROS 1 leaves an unset one at zero


def primitive_of(message: Any) -> Shape:
    message = checked_mapping(message, "A primitive", ("type", "dimensions", "polygon"))
    kind = str(message.get("type")).lower()
    kind = _PRIMITIVES.get(kind, kind)
    if kind not in _DIMENSION_COUNTS:
        raise SkillplanError(f"A primitive must be a box, sphere, cylinder or cone (1 to 4), not {kind[:40]}.")
    sizes = checked_array(message.get("dimensions", ()), f"A {kind}'s dimensions", (_DIMENSION_COUNTS[kind],)).tolist()
    if kind == "box":
        return Box(tuple(sizes))
    if kind == "sphere":
        return Sphere(*sizes)
    height, radius = sizes
    return Cylinder(radius, height) if kind == "cylinder" else _cone(radius, height)


def mesh_of(message: Any, folder: Path) -> Mesh:
    if isinstance(message, Mapping) and "resource" in message:
        checked_mapping(message, "A mesh", ("resource", "dimensions"))
        path = PackageFinder(folder).file(str(message["resource"]))
        return read_mesh(path, message.get("dimensions", 1.0))
    message = checked_mapping(message, "A mesh", ("vertices", "triangles"))
    vertices = [_vector(vertex, "xyz") for vertex in checked_list(message.get("vertices"), "A mesh's vertices")]
    faces = [
        triangle.get("vertex_indices") if isinstance(triangle, Mapping) else triangle
        for triangle in checked_list(message.get("triangles"), "A mesh's triangles")
    ]
    return Mesh(checked_array(vertices, "Vertices", (None, 3)), faces)  # type: ignore[arg-type]


def plane_of(message: Any) -> Box:
    """The plane a x + b y + c z + d = 0."""
    coefficients = checked_mapping(message, "A plane", ("coef",)).get("coef", ())
    a, b, c, d = checked_array(coefficients, "A plane's coef", (4,)).tolist()
    length = checked_size(math.hypot(a, b, c), "The length of a plane's normal")
    x, y, z, d = np.array([a, b, c, d]) / math.copysign(length, c)  # upward, so never opposite to the z axis
    return Box(_PLANE, pose=Pose((-d * x, -d * y, -d * z), (-y, x, 0.0, 1 + z)))


def _vector(value: Any, axes: str) -> Any:
    if not isinstance(value, Mapping):
        return value
    components = checked_mapping(value, "A vector", tuple(axes))
    return [components.get(axis, 0.0) for axis in axes]


def _cone(radius: float, height: float) -> Mesh:
    """A pyramid that encloses the cone, about its centre and with its tip up."""
    from trimesh import creation

    outer_radius = checked_size(radius, "A cone's radius") / math.cos(math.pi / _CONE_SIDES)
    cone = creation.cone(outer_radius, checked_size(height, "A cone's height"), sections=_CONE_SIDES)
    return Mesh(cone.vertices - np.array([0.0, 0.0, height / 2]), cone.faces)
