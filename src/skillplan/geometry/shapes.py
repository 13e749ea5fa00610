"""Solids, which serve as obstacles, as the links of a robot and as held objects. Lengths are in metres."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from skillplan.errors import SkillplanError
from skillplan.geometry.arrays import Floats, Ints, checked_array, checked_size
from skillplan.geometry.box_tree import BoxTree, triangle_tree
from skillplan.geometry.fixed import lock
from skillplan.geometry.pose import IDENTITY, Pose

MOST_TRIANGLES = 2_000_000


@dataclass(frozen=True, eq=False)
class Placed:
    """Something with a pose and, for messages and allowed contacts, a name."""

    _: KW_ONLY
    pose: Pose = IDENTITY
    name: str = ""

    def __post_init__(self) -> None:
        if not isinstance(self.pose, Pose):
            raise SkillplanError(f"pose must be a skillplan.Pose, not {type(self.pose).__name__}.")

    def moved(self, pose: Pose) -> Self:
        """The same thing at another pose."""
        return self._but(pose=pose)

    def named(self, name: str) -> Self:
        """The same thing under another name."""
        return self._but(name=name)

    def _but(self, **changes: object) -> Self:
        """A shallow copy, which shares large arrays and whatever has been worked out from them."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), **changes)
        Placed.__post_init__(twin)
        return twin


@dataclass(frozen=True, eq=False)
class Box(Placed):
    """A box about its pose; `size` holds the three full edges."""

    size: tuple[float, float, float]

    def __post_init__(self) -> None:
        super().__post_init__()
        size = tuple(checked_array(self.size, "A box's size", (3,)).tolist())
        checked_size(min(size), "Each edge of a box")
        object.__setattr__(self, "size", size)


@dataclass(frozen=True, eq=False)
class Sphere(Placed):
    """A ball about its pose."""

    radius: float

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "radius", checked_size(self.radius, "A sphere's radius"))


@dataclass(frozen=True, eq=False)
class Cylinder(Placed):
    """A cylinder about its pose, along its own z."""

    radius: float
    length: float

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "radius", checked_size(self.radius, "A cylinder's radius"))
        object.__setattr__(self, "length", checked_size(self.length, "A cylinder's length"))


@dataclass(frozen=True, eq=False)
class Mesh(Placed):
    """Triangles: `vertices` (V, 3) in the mesh's own frame, and `faces` (F, 3) of vertex indices."""

    vertices: Floats = field(repr=False)
    faces: Ints = field(repr=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        vertices = checked_array(self.vertices, "A mesh's vertices", (None, 3))
        object.__setattr__(self, "vertices", vertices)
        object.__setattr__(self, "faces", _checked_faces(self.faces, len(vertices)))
        lock(self.vertices, self.faces)

    @cached_property
    def box_tree(self) -> BoxTree:
        """The triangles, arranged for distance queries."""
        return triangle_tree(self.vertices[self.faces])


Shape = Box | Sphere | Cylinder | Mesh


def _checked_faces(faces: ArrayLike, vertex_count: int) -> Ints:
    indices = checked_array(faces, "A mesh's faces", (None, 3))
    if not 0 < len(indices) <= MOST_TRIANGLES:
        raise SkillplanError(f"A mesh must have 1 to {MOST_TRIANGLES:,} triangles, not {len(indices):,}.")
    if indices.min() < 0 or indices.max() >= vertex_count or (indices != np.rint(indices)).any():
        raise SkillplanError(f"A mesh's faces must index its {vertex_count} vertices.")
    return indices.astype(np.int64)


def triangulate(shape: Shape) -> tuple[Floats, Ints]:
    """Vertices (V, 3) in the shape's own frame and faces (F, 3) of a surface that encloses it."""
    if isinstance(shape, Mesh):
        return shape.vertices, shape.faces
    from trimesh import creation  # slow to import, and a cached robot needs none of it

    if isinstance(shape, Box):
        mesh = creation.box(shape.size)
    elif isinstance(shape, Cylinder):
        sides = 32
        mesh = creation.cylinder(shape.radius / np.cos(np.pi / sides), shape.length, sections=sides)
    else:
        mesh = creation.icosphere(2)
        mesh.apply_scale(shape.radius / np.sum(mesh.face_normals * mesh.triangles_center, axis=1).min())
    return np.array(mesh.vertices), np.array(mesh.faces)
