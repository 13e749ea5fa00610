"""Inverse kinematics by damped least squares, which stays on the branch of its seed."""

import numpy as np

from skillplan.geometry.arrays import Floats, Records
from skillplan.jit import kernel, subroutine
from skillplan.robot.kinematics import place_frames
from skillplan.robot.robot import Robot
from skillplan.robot.tool_error import linearize_pose_error
from skillplan.search.joint_space import LOWER, UPPER, joint_table
from skillplan.search.least_squares import begin_with_pose, take_step

METRES_PER_RADIAN = 0.25  # at which errors of orientation and of position are compared
DAMPING = 3e-4  # m²; keeps the joints calm near a singularity

_CLOSE = 3e-5  # weighted m
_CALM_STEPS = 6  # after these the damping fades, so that a pose beside a singularity is still reached
_STALLED = 0.99  # the share of its error that a step may leave before the steps end


def follow(
    robot: Robot, seeds: Floats, wanted: Floats, weights: Floats, iterations: int, enough: float = 0.0
) -> tuple[Floats, Floats]:
    """From each seed (S, joints), reach wanted poses (P, 10) one after another, within the joint limits.

    `weights` (P, 6, 6) turn each pose's error into metres; a row of zeros leaves that direction free.
    An error below `enough` is left if it lies in a direction in which the arm can hardly move.
    Returns the configurations (S, P, joints) and the weighted errors that remain (S, P).
    """
    count, dofs = seeds.shape
    paths, errors = np.empty((count, len(wanted), dofs)), np.empty((count, len(wanted)))
    paths[:, 0] = seeds
    frames, rows, system = np.empty((len(robot.joints), 4, 3)), np.empty((dofs + 1, 6)), np.empty((dofs + 1, dofs + 1))
    _follow(robot.joints, joint_table(robot), wanted, weights, iterations, enough, frames, rows, system, paths, errors)
    return paths, errors


@subroutine
def reach_pose(
    joints: Records,
    table: Floats,
    wanted: Floats,
    weights: Floats,
    iterations: int | np.int64,
    enough: float,
    frames: Floats,
    rows: Floats,
    system: Floats,
    q: Floats,
) -> float:
    """Move `q` toward one pose, and return the weighted error left. `frames`, `rows` and `system` are scratch."""
    for dof in range(len(q)):
        q[dof] = min(max(q[dof], table[LOWER, dof]), table[UPPER, dof])
    damping, error, stalls = DAMPING, 1e9, 0
    for iteration in range(iterations + 1):
        place_frames(joints, q, frames)
        linearize_pose_error(joints, frames, wanted, rows)
        before, error = error, begin_with_pose(system, rows, weights)
        stalls += error > _STALLED * before
        if error < _CLOSE or before / 2 < error < enough or iteration == iterations or stalls > _CALM_STEPS:
            break
        damping = damping if iteration < _CALM_STEPS else max(damping / 2, 1e-8)
        take_step(system, damping + error * error / 4, table, q)
    return error


@kernel
def _follow(
    joints: Records,
    table: Floats,
    wanted: Floats,
    weights: Floats,
    iterations: int | np.int64,
    enough: float,
    frames: Floats,
    rows: Floats,
    system: Floats,
    paths: Floats,
    errors: Floats,
) -> None:
    for seed in range(len(paths)):
        for i in range(len(wanted)):
            q = paths[seed, i]
            for dof in range(len(q)):
                q[dof] = paths[seed, max(i - 1, 0), dof]
            errors[seed, i] = reach_pose(
                joints, table, wanted[i], weights[i], iterations, enough, frames, rows, system, q
            )
