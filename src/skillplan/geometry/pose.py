"""A rigid transform."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from skillplan.errors import SkillplanError
from skillplan.geometry.arrays import Floats, checked_array
from skillplan.geometry.rotations import Quaternion, frame_of, multiply, quaternion_of
from skillplan.geometry.vectors import Frame, Vector, load_frame, transform, untransform

NO_TURN = (0.0, 0.0, 0.0, 1.0)
ORIGIN = (0.0, 0.0, 0.0)


def checked_quaternion(values: ArrayLike, name: str) -> Quaternion:
    """A unit xyzw quaternion."""
    x, y, z, w = checked_array(values, name, (4,)).tolist()
    length = math.hypot(x, y, z, w)
    if length < 1e-6:
        raise SkillplanError(f"{name} is all zeros, which is no rotation; no turn is (0, 0, 0, 1).")
    return x / length, y / length, z / length, w / length


@dataclass(frozen=True, init=False)
class Pose:
    """Where a frame is in its parent: a position in metres and an xyzw quaternion."""

    position: Vector
    orientation: Quaternion

    def __init__(self, position: ArrayLike = ORIGIN, orientation: ArrayLike = NO_TURN) -> None:
        object.__setattr__(self, "position", tuple(checked_array(position, "A position", (3,)).tolist()))
        object.__setattr__(self, "orientation", checked_quaternion(orientation, "An xyzw quaternion"))

    @classmethod
    def unchecked(cls, position: Vector, orientation: Quaternion) -> Pose:
        """From finite floats and a unit quaternion, many times quicker."""
        pose = object.__new__(cls)
        vars(pose).update(position=position, orientation=orientation)
        return pose

    @classmethod
    def from_matrix(cls, matrix: ArrayLike) -> Pose:
        """From a (4, 4) homogeneous transform."""
        array = checked_array(matrix, "A transform", (4, 4))
        pose = cls(array[:3, 3], quaternion_of(load_frame(array[:3].T)))
        if not np.allclose(pose.matrix, array, atol=1e-3):
            raise SkillplanError("A transform must be rigid: a rotation, a translation and a last row of 0, 0, 0, 1.")
        return pose

    @property
    def frame(self) -> Frame:
        """The x, y and z axes and the origin, in the parent frame."""
        return frame_of(self.orientation, self.position)

    @property
    def matrix(self) -> Floats:
        """The (4, 4) homogeneous transform."""
        return np.vstack([np.transpose(self.frame), NO_TURN])

    def inverse(self) -> Pose:
        x, y, z, w = self.orientation
        return Pose.unchecked(untransform(self.frame, ORIGIN), (-x, -y, -z, w))

    def apply(self, points: ArrayLike) -> Floats:
        """Points (..., 3) of this frame, in the parent frame."""
        frame = np.array(self.frame)
        moved: Floats = np.asarray(points, dtype=np.float64) @ frame[:3] + frame[3]
        return moved

    def __matmul__(self, other: Pose) -> Pose:
        return Pose.unchecked(transform(self.frame, other.position), multiply(self.orientation, other.orientation))

    def __repr__(self) -> str:
        return f"Pose({np.round(self.position, 6).tolist()}, {np.round(self.orientation, 6).tolist()})"


IDENTITY = Pose()
