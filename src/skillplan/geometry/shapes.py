"""Solids, which serve as obstacles, as the links of a robot and as held objects. Lengths are in metres."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from skillplan.errors import SkillplanError
from skillplan.geometry.arrays import Floats, Ints, checked_array, checked_size
from skillplan.geometry.box_tree import BoxTree, triangle_tree
from skillplan.geometry.fixed import lock
from skillplan.geometry.pose import IDENTITY, ORIGIN, Pose
from skillplan.geometry.vectors import Vector, load

MOST_TRIANGLES = 2_000_000

AnyPlaced = TypeVar("AnyPlaced", bound="Placed")


class Bounds(NamedTuple):
    """A box around something, along the axes of its own frame."""

    centre: Vector
    size: Vector

    @classmethod
    def around(cls, points: Floats) -> Bounds:
        lower, upper = points.min(axis=0), points.max(axis=0)
        return cls(load(((lower + upper) / 2).tolist()), load((upper - lower).tolist()))


@dataclass(frozen=True, eq=False)
class Placed:
    """Something with a pose.

    Attributes:
        name: for messages and allowed contacts.
        mass: in kg, or None if unknown.
        frame_id: the robot's link in which `pose` is given; by default the world.
        in_metres: vouches for a size or a distance that would otherwise be refused as being in another unit.
    """

    _: KW_ONLY
    pose: Pose = IDENTITY
    name: str = ""
    mass: float | None = None
    frame_id: str = field(default="", repr=False)
    in_metres: bool = field(default=False, repr=False)

    def __post_init__(self) -> None:
        if not isinstance(self.pose, Pose):
            raise SkillplanError(f"pose must be a skillplan.Pose, not {type(self.pose).__name__}.")
        if self.mass is not None:
            object.__setattr__(self, "mass", checked_size(self.mass, "A mass", allow_zero=True))

    def moved(self: AnyPlaced, pose: Pose, frame_id: str | None = None) -> AnyPlaced:
        """The same thing at another pose, which is in the same frame unless `frame_id` is given."""
        return self._but(pose=pose, frame_id=self.frame_id if frame_id is None else frame_id)

    def named(self: AnyPlaced, name: str) -> AnyPlaced:
        """The same thing under another name."""
        return self._but(name=name)

    def _but(self: AnyPlaced, **changes: object) -> AnyPlaced:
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

    @property
    def bounds(self) -> Bounds:
        return Bounds(ORIGIN, self.size)


@dataclass(frozen=True, eq=False)
class Sphere(Placed):
    """A ball about its pose."""

    radius: float

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "radius", checked_size(self.radius, "A sphere's radius"))

    @property
    def bounds(self) -> Bounds:
        return Bounds(ORIGIN, (2 * self.radius, 2 * self.radius, 2 * self.radius))


@dataclass(frozen=True, eq=False)
class Cylinder(Placed):
    """A cylinder about its pose, along its own z."""

    radius: float
    length: float

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "radius", checked_size(self.radius, "A cylinder's radius"))
        object.__setattr__(self, "length", checked_size(self.length, "A cylinder's length"))

    @property
    def bounds(self) -> Bounds:
        return Bounds(ORIGIN, (2 * self.radius, 2 * self.radius, self.length))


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
    def bounds(self) -> Bounds:
        return Bounds.around(self.vertices)

    @cached_property
    def box_tree(self) -> BoxTree:
        """The triangles, arranged for distance queries."""
        return triangle_tree(self.vertices[self.faces])


@dataclass(frozen=True, eq=False)
class Compound(Placed):
    """One rigid thing made of `parts`: shapes or other compounds, posed in its own frame.

    Without a `mass` of its own, it has the sum of those that its parts state.

    Attributes:
        leaves: the boxes, spheres, cylinders and meshes at any depth, posed in this compound's frame.
    """

    parts: Sequence[Shape] = field(repr=False)
    leaves: tuple[SimpleShape, ...] = field(init=False, repr=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        parts = tuple(self.parts) if isinstance(self.parts, Iterable) else ()
        if not parts or not all(isinstance(part, Shape) for part in parts):
            raise SkillplanError("A compound needs a list of parts, each a Box, Sphere, Cylinder, Mesh or Compound.")
        if any(part.frame_id for part in parts):
            raise SkillplanError("A compound's parts are posed in its own frame, so they take no frame_id.")
        object.__setattr__(self, "parts", parts)
        object.__setattr__(self, "leaves", tuple(leaf for part in parts for leaf in simple_shapes(part)))
        if self.mass is None and (masses := [part.mass for part in parts if part.mass is not None]):
            object.__setattr__(self, "mass", sum(masses))


SimpleShape = Box | Sphere | Cylinder | Mesh
Shape = SimpleShape | Compound


def simple_shapes(shape: Shape) -> list[SimpleShape]:
    """The shape itself, or a compound's leaves, posed in the frame of the shape's parent."""
    return [leaf.moved(shape.pose @ leaf.pose) for leaf in shape.leaves] if isinstance(shape, Compound) else [shape]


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
    if isinstance(shape, Compound):
        vertices, faces = zip(*map(triangulate, shape.leaves))
        firsts = np.cumsum([0, *map(len, vertices)])
        posed = [leaf.pose.apply(points) for leaf, points in zip(shape.leaves, vertices)]
        return np.vstack(posed), np.vstack([indices + first for indices, first in zip(faces, firsts)])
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
