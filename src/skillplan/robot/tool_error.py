"""How far the tool is from a wanted pose, which inverse kinematics, the solver and the verdict all measure.

A wanted pose is a row of 10 numbers in the world frame: a position, an xyzw quaternion, and a unit axis about which
the tool may turn freely, or zeros for none. An error is the tool's offset, then the rotation vector that turns the
wanted orientation into the tool's. With a free axis, that is the tilt of the axis alone.
"""

import math
from collections.abc import Sequence

import numpy as np

from skillplan.geometry.arrays import Floats, Records
from skillplan.geometry.rotations import (
    frame_of,
    load_quaternion,
    quaternion_of,
    store_quaternion,
    turn_between,
    turn_curvature,
    turn_rate,
    turned,
)
from skillplan.geometry.vectors import (
    Frame,
    Vector,
    add_scaled,
    cross,
    dot,
    load,
    load_frame,
    norm,
    rotate,
    scale,
    store,
    subtract,
    unrotate,
)
from skillplan.jit import kernel, subroutine
from skillplan.robot.kinematics import add_tool_jacobian, world_frames

POSITION, QUATERNION, FREE_AXIS, WANTED_SIZE = slice(0, 3), slice(3, 7), slice(7, 10), 10


def wanted_at(joints: Records, q: Floats) -> Floats:
    """(10,) the tool's pose at joint positions, with no free axis."""
    frame = world_frames(joints, q)[-1].tolist()
    return np.array([*frame[3], *quaternion_of(frame), 0.0, 0.0, 0.0])


def span(first: Sequence[float], last: Sequence[float]) -> tuple[float, float]:
    """The metres and the radians between two wanted poses."""
    cosine = abs(sum(a * b for a, b in zip(first[QUATERNION], last[QUATERNION])))
    return math.dist(first[POSITION], last[POSITION]), 2 * math.acos(min(cosine, 1.0))


def shifted(wanted: Floats, errors: Floats) -> Floats:
    """The poses (M, 10) that have the given errors from `wanted`: (M, 6), or (M, 3) for the position alone."""
    moved = wanted.copy()
    moved[:, POSITION] += errors[:, :3]
    if errors.shape[1] == 6:
        _turn(moved, np.ascontiguousarray(errors))
    return moved


def coordinates_of(wanted: Floats) -> Floats:
    """(M, 6) along a path of poses (M, 10): the position, and the sum of the turns so far.

    Their rates are the path's linear and angular velocity.
    """
    coordinates = np.zeros((len(wanted), 6))
    _add_up(wanted, coordinates)
    return coordinates


@kernel
def _add_up(wanted: Floats, coordinates: Floats) -> None:
    for i in range(len(wanted)):
        turn = turn_between(load_quaternion(wanted[max(i - 1, 0), 3:]), load_quaternion(wanted[i, 3:]))
        store(coordinates[i], load(wanted[i]))
        store(coordinates[i, 3:], add_scaled(load(coordinates[max(i - 1, 0), 3:]), turn, 1.0))


@kernel
def _turn(wanted: Floats, errors: Floats) -> None:
    for i in range(len(wanted)):
        store_quaternion(wanted[i, 3:], turned(load_quaternion(wanted[i, 3:]), load(errors[i, 3:])))


@subroutine
def _carried_axis(X_WT: Frame, wanted: Floats) -> Vector:
    """Where the free axis points, taken as fixed to the tool."""
    return rotate(X_WT, unrotate(frame_of(load_quaternion(wanted[3:]), load(wanted)), load(wanted[7:])))


@subroutine
def pose_error(X_WT: Frame, wanted: Floats) -> tuple[Vector, Vector]:
    """The offset in metres and the turn in radians."""
    offset, axis = subtract(X_WT[3], load(wanted)), load(wanted[7:])
    if dot(axis, axis) == 0:
        return offset, turn_between(load_quaternion(wanted[3:]), quaternion_of(X_WT))
    carried = _carried_axis(X_WT, wanted)
    normal = cross(axis, carried)
    if norm(normal) < 1e-9 and dot(axis, carried) < 0:  # upside down, where any way back is as good
        normal = cross(axis, (0.6e-9, 0.48e-9, 0.64e-9))
    return offset, scale(normal, math.atan2(norm(normal), dot(axis, carried)) / max(norm(normal), 1e-300))


@subroutine
def linearize_pose_error(joints: Records, frames: Floats, wanted: Floats, rows: Floats) -> None:
    """Fill `rows` (dofs + 1, 6) with the error's transposed Jacobian, and then the error. `frames` are placed."""
    dofs, X_WT, axis = len(rows) - 1, load_frame(frames[-1]), load(wanted[7:])
    offset, turn = pose_error(X_WT, wanted)
    store(rows[dofs], offset)
    store(rows[dofs, 3:], turn)
    for dof in range(dofs):
        for k in range(6):
            rows[dof, k] = 0.0
    add_tool_jacobian(joints, frames, rows)
    if dot(axis, axis) == 0:
        curvature = turn_curvature(turn)
        for dof in range(dofs):
            store(rows[dof, 3:], turn_rate(turn, curvature, load(rows[dof, 3:])))
        return
    # The tilt is gain × (axis × carried), where gain = angle / sin(angle).
    carried, angle = _carried_axis(X_WT, wanted), min(max(norm(turn), 1e-4), 3.0)
    gain, growth = angle / math.sin(angle), (1 / angle - 1 / math.tan(angle)) / angle
    for dof in range(dofs):
        spin = load(rows[dof, 3:])
        store(rows[dof, 3:], add_scaled(scale(cross(axis, cross(spin, carried)), gain), turn, growth * dot(turn, spin)))
