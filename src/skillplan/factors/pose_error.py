"""How far the tool is from where it should be, which the skill, its band and targets all measure."""

import numpy as np

from skillplan.geometry.arrays import Floats
from skillplan.geometry.rotations import (
    load_quaternion,
    store_quaternion,
    turn_between,
    turn_curvature,
    turn_rate,
    turned,
)
from skillplan.geometry.vectors import load, store, subtract
from skillplan.jit import kernel
from skillplan.robot.kinematics import ToolMotion


def pose_errors(tool: ToolMotion, poses: Floats) -> tuple[Floats, Floats]:
    """Errors (M, 6) from `poses` (M, 7: position, xyzw), and their Jacobians (M, 6, joints).

    An error is the tool's offset, then the rotation vector that turns the wanted orientation into its own,
    both in the world frame.
    """
    errors, jacobians = np.empty((len(poses), 6)), np.empty((len(poses), 6, tool.jacobians.shape[1]))
    _pose_errors(tool.positions, tool.orientations, tool.jacobians, poses, errors, jacobians)
    return errors, jacobians


def poses_of(tool: ToolMotion) -> Floats:
    """(M, 7)."""
    return np.concatenate([tool.positions, tool.orientations], axis=1)


def shifted_poses(poses: Floats, errors: Floats) -> Floats:
    """The poses (M, 7) that have the given errors from `poses`: (M, 6), or (M, 3) for the position alone."""
    shifted = poses.copy()
    shifted[:, :3] += errors[:, :3]
    if errors.shape[1] == 6:
        _turn(shifted, np.ascontiguousarray(errors))
    return shifted


@kernel
def _turn(poses: Floats, errors: Floats) -> None:
    for i in range(len(poses)):
        store_quaternion(poses[i, 3:], turned(load_quaternion(poses[i, 3:]), load(errors[i, 3:])))


@kernel
def _pose_errors(
    positions: Floats, orientations: Floats, tool_jacobians: Floats, poses: Floats, errors: Floats, jacobians: Floats
) -> None:
    for i in range(len(poses)):
        turn = turn_between(load_quaternion(poses[i, 3:]), load_quaternion(orientations[i]))
        curvature = turn_curvature(turn)
        store(errors[i], subtract(load(positions[i]), load(poses[i])))
        store(errors[i, 3:], turn)
        for dof in range(jacobians.shape[2]):
            rate = turn_rate(turn, curvature, load(tool_jacobians[i, dof, 3:]))
            for axis in range(3):
                jacobians[i, axis, dof], jacobians[i, 3 + axis, dof] = tool_jacobians[i, dof, axis], rate[axis]
