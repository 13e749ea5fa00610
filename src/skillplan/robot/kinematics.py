"""Forward kinematics and exact Jacobians.

A robot is a table of frames. Row 0 is the base and the last row is the tool; each other row turns about,
or slides along, its own z by multiplier × q[dof] + offset. A parent comes before its children.
"""

import math
from typing import NamedTuple

import numpy as np

from skillplan.geometry.arrays import Floats, Records
from skillplan.geometry.rotations import quaternion_of, store_quaternion
from skillplan.geometry.vectors import (
    Vector,
    add_scaled,
    compose,
    cross,
    dot,
    load,
    load_frame,
    scale,
    store,
    store_frame,
    subtract,
)
from skillplan.jit import inlined, kernel, subroutine

FIXED, REVOLUTE, PRISMATIC = range(3)
JOINT = np.dtype(
    [
        ("kind", np.int64),
        ("parent", np.int64),
        ("dof", np.int64),
        ("multiplier", np.float64),
        ("offset", np.float64),
        ("origin", np.float64, (4, 3)),
    ],
    align=True,
)


class ToolMotion(NamedTuple):
    """The tool at M joint states, in the world frame. A twist is linear, then angular, velocity."""

    positions: Floats  # (M, 3)
    orientations: Floats  # (M, 4) xyzw
    twists: Floats  # (M, 6): J q̇
    jacobians: Floats  # (M, joints, 6): Jᵀ
    twist_jacobians: Floats  # (M, joints, 6): (∂(J q̇)/∂q)ᵀ


def tool_motion(joints: Records, states: Floats) -> ToolMotion:
    """`states` is (M, 2 × joints): positions, then velocities."""
    count, dofs = len(states), states.shape[1] // 2
    motion = ToolMotion(
        np.empty((count, 3)), np.empty((count, 4)), np.empty((count, 6)), *np.zeros((2, count, dofs, 6))
    )
    _tool_motion(joints, states, np.empty((len(joints), 4, 3)), *motion)
    return motion


def tool_at_rest(joints: Records, positions: Floats) -> ToolMotion:
    """The tool's poses and Jacobians at joint positions (M, joints). Its twists are zero."""
    return tool_motion(joints, np.concatenate([positions, np.zeros_like(positions)], axis=1))


def world_frames(joints: Records, q: Floats) -> Floats:
    """Every row's frame in the world, (rows, 4, 3)."""
    frames = np.empty((len(joints), 4, 3))
    _world_frames(joints, q, frames)
    return frames


@subroutine
def place_frames(joints: Records, q: Floats, frames: Floats) -> None:
    store_frame(frames[0], load_frame(joints[0].origin))
    for row in range(1, len(joints)):
        joint = joints[row]
        x, y, z, origin = compose(load_frame(frames[joint.parent]), load_frame(joint.origin))
        value = joint.multiplier * q[joint.dof] + joint.offset
        if joint.kind == REVOLUTE:
            cosine, sine = math.cos(value), math.sin(value)
            x, y = add_scaled(scale(x, cosine), y, sine), add_scaled(scale(y, cosine), x, -sine)
        elif joint.kind == PRISMATIC:
            origin = add_scaled(origin, z, value)
        store_frame(frames[row], (x, y, z, origin))


@inlined
def joint_twist(joints: Records, frames: Floats, row: int, p_W: Vector) -> tuple[Vector, Vector]:
    """The velocity of a point and the angular velocity, per unit rate of the dof that drives `row`."""
    joint = joints[row]
    axis = scale(load(frames[row, 2]), joint.multiplier)
    if joint.kind == PRISMATIC:
        return axis, (0.0, 0.0, 0.0)
    return cross(axis, subtract(p_W, load(frames[row, 3]))), axis


@subroutine
def add_point_gradient(joints: Records, frames: Floats, row: int, p_W: Vector, along: Vector, gradient: Floats) -> None:
    """Add how fast each dof moves a point, fixed to frame `row`, along a direction."""
    while row > 0:
        gradient[joints[row].dof] += dot(joint_twist(joints, frames, row, p_W)[0], along)
        row = joints[row].parent


@inlined
def _add_twist(column: Floats, linear: Vector, angular: Vector) -> None:
    for axis in range(3):
        column[axis] += linear[axis]
        column[3 + axis] += angular[axis]


@subroutine
def add_tool_jacobian(joints: Records, frames: Floats, jacobian: Floats) -> None:
    """Add the tool's Jᵀ, (dofs, 6)."""
    p_WT = load(frames[-1, 3])
    row = joints[-1].parent
    while row > 0:
        linear, angular = joint_twist(joints, frames, row, p_WT)
        _add_twist(jacobian[joints[row].dof], linear, angular)
        row = joints[row].parent


@subroutine
def add_twist_jacobian(joints: Records, frames: Floats, rates: Floats, jacobian: Floats) -> None:
    """Add (∂(J q̇)/∂q)ᵀ, (dofs, 6), at the joint velocities `rates`.

    A joint turns the twist of the joints after it, and shifts the tool within the spin of those before.
    """
    p_WT, spin = load(frames[-1, 3]), (0.0, 0.0, 0.0)
    row = joints[-1].parent
    while row > 0:
        spin = add_scaled(spin, joint_twist(joints, frames, row, p_WT)[1], rates[joints[row].dof])
        row = joints[row].parent
    linear_after = angular_after = (0.0, 0.0, 0.0)
    row = joints[-1].parent
    while row > 0:
        dof = joints[row].dof
        linear, angular = joint_twist(joints, frames, row, p_WT)
        linear_after = add_scaled(linear_after, linear, rates[dof])
        angular_after = add_scaled(angular_after, angular, rates[dof])
        shift = add_scaled(cross(angular, linear_after), cross(subtract(spin, angular_after), linear), 1.0)
        _add_twist(jacobian[dof], shift, cross(angular, angular_after))
        row = joints[row].parent


@kernel
def _world_frames(joints: Records, q: Floats, frames: Floats) -> None:
    place_frames(joints, q, frames)


@kernel
def _tool_motion(
    joints: Records,
    states: Floats,
    frames: Floats,
    positions: Floats,
    orientations: Floats,
    twists: Floats,
    jacobians: Floats,
    twist_jacobians: Floats,
) -> None:
    dofs = states.shape[1] // 2
    for i in range(len(states)):
        place_frames(joints, states[i], frames)
        p_WT = load(frames[-1, 3])
        store(positions[i], p_WT)
        store_quaternion(orientations[i], quaternion_of(load_frame(frames[-1])))
        add_tool_jacobian(joints, frames, jacobians[i])
        for axis in range(6):
            twists[i, axis] = 0.0
            for dof in range(dofs):
                twists[i, axis] += jacobians[i, dof, axis] * states[i, dofs + dof]
        add_twist_jacobian(joints, frames, states[i, dofs:], twist_jacobians[i])
