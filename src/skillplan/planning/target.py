"""Where the arm should be at a start, a goal or a via-point."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from skillplan.errors import SkillplanError
from skillplan.geometry.arrays import Floats, checked_array, checked_size
from skillplan.geometry.pose import NO_TURN, ORIGIN, Pose, checked_quaternion
from skillplan.geometry.rotations import Quaternion, turn_between
from skillplan.geometry.vectors import Vector
from skillplan.planning.settings import EXACT_ANGLE, EXACT_DISTANCE
from skillplan.robot.robot import Robot


class TargetError(NamedTuple):
    """How far a plan is from a target, and when. What the target leaves free counts as zero."""

    time: float  # s
    distance: float  # m, of the tool
    angle: float  # rad, of the tool or of the worst joint


@dataclass(frozen=True, init=False)
class Target:
    """A world-frame tool position, an xyzw orientation, both, or joint positions.

    Args:
        phase: for a via-point, when to pass it, from 0 to 1. By default, when the motion comes nearest.
        tolerance: metres by which the tool may miss.
        angle_tolerance: radians by which the tool's orientation, or each joint, may miss.
    """

    position: Vector | None
    orientation: Quaternion | None
    joints: tuple[float, ...] | None
    phase: float | None
    tolerance: float
    angle_tolerance: float

    def __init__(
        self,
        position: ArrayLike | None = None,
        orientation: ArrayLike | None = None,
        *,
        joints: ArrayLike | None = None,
        phase: float | None = None,
        tolerance: float = 0.0,
        angle_tolerance: float = 0.0,
    ) -> None:
        if (joints is None) == (position is None and orientation is None):
            raise SkillplanError("A target takes either joints, or a tool position, an orientation or both.")
        if phase is not None and checked_size(phase, "A phase", allow_zero=True) > 1:
            raise SkillplanError(f"A phase must lie between 0 and 1, not {phase!r}.")
        if joints is not None and tolerance:
            raise SkillplanError("A joint target's tolerance is angle_tolerance, in radians.")
        vars(self).update(
            position=None if position is None else tuple(checked_array(position, "A position", (3,)).tolist()),
            orientation=None if orientation is None else checked_quaternion(orientation, "An xyzw quaternion"),
            joints=None if joints is None else tuple(checked_array(joints, "Joint positions", (None,)).tolist()),
            phase=None if phase is None else float(phase),
            tolerance=checked_size(tolerance, "A tolerance", allow_zero=True),
            angle_tolerance=checked_size(angle_tolerance, "An angle tolerance", allow_zero=True),
        )

    @property
    def is_exact_joints(self) -> bool:
        return self.joints is not None and not self.angle_tolerance

    @property
    def wanted(self) -> Floats:
        """(10,) as in `robot.tool_error`, with placeholders for what is left free."""
        return np.array([*(self.position or ORIGIN), *(self.orientation or NO_TURN), *ORIGIN])

    @property
    def bounds(self) -> Floats:
        """(6, 6) turn the tool's error into tolerances."""
        position = bool(self.position) / max(self.tolerance, EXACT_DISTANCE)
        orientation = bool(self.orientation) / max(self.angle_tolerance, EXACT_ANGLE)
        return np.diag([position] * 3 + [orientation] * 3)

    def error(self, robot: Robot, q: Floats, time: float) -> TargetError:
        if self.joints is not None:
            return TargetError(time, 0.0, max(abs(a - b) for a, b in zip(q.tolist(), self.joints)))
        pose = robot.tool_pose(q)
        distance = math.dist(pose.position, self.position) if self.position else 0.0
        angle = math.hypot(*turn_between(self.orientation, pose.orientation)) if self.orientation else 0.0
        return TargetError(time, distance, angle)

    def __repr__(self) -> str:
        given = {name: value for name, value in vars(self).items() if value or (name == "phase" and value == 0)}
        return f"Target({', '.join(f'{name}={np.round(value, 6).tolist()}' for name, value in given.items())})"

    def is_met(self, error: TargetError) -> bool:
        near = error.distance <= max(self.tolerance, EXACT_DISTANCE)
        return near and error.angle <= max(self.angle_tolerance, EXACT_ANGLE)


Place = Target | Pose | ArrayLike


def as_target(place: Place, robot: Robot, name: str) -> Target:
    """Plain numbers are joint positions."""
    if isinstance(place, Pose):
        return Target(place.position, place.orientation)
    if not isinstance(place, Target):
        if isinstance(place, tuple | list) and not all(map(np.isscalar, place)):
            raise SkillplanError(f"{name} must be joint positions, a Pose or a Target, not {place!r}.")
        return Target(joints=robot.checked_joints(place, name))
    if place.joints is not None:
        robot.checked_joints(place.joints, name)
    return place
