"""Inverse kinematics by damped least squares, for first guesses."""

import math

import numpy as np

from skillplan.geometry.arrays import Floats, Records
from skillplan.geometry.rotations import load_quaternion, quaternion_of, turn_between
from skillplan.geometry.vectors import load, load_frame, subtract
from skillplan.jit import inlined, kernel
from skillplan.robot.kinematics import add_tool_jacobian, place_frames
from skillplan.robot.robot import Robot

METRES_PER_RADIAN = 0.25  # at which errors of orientation and of position are compared

_CLOSE = 1e-3  # weighted m
_LONGEST_STEP = 0.5  # rad
_LEAST_DAMPING = 3e-4  # m²
_LIMIT_MARGIN = 0.01  # rad or m


def follow(robot: Robot, seeds: Floats, poses: Floats, weights: Floats, iterations: int) -> tuple[Floats, Floats]:
    """From each seed (S, joints), reach poses (P, 7) one after another, within the joint limits.

    `weights` (P, 6, 6) turn each pose's error into metres; a row of zeros leaves that direction free.
    Returns the configurations (S, P, joints) and the weighted errors that remain (S, P).
    """
    dofs = seeds.shape[1]
    paths, errors = np.empty((len(seeds), len(poses), dofs)), np.empty((len(seeds), len(poses)))
    paths[:, 0] = seeds
    margins = np.minimum((robot.upper - robot.lower) / 2, _LIMIT_MARGIN)
    limits = np.array([robot.lower + margins, robot.upper - margins])
    frames = np.empty((len(robot.joints), 4, 3))
    _follow(robot.joints, limits, poses, weights, iterations, frames, np.empty((2, dofs + 7, 6)), paths, errors)
    return paths, errors


def matched_velocities(jacobians: Floats, velocities: Floats, twists: Floats, weights: Floats) -> Floats:
    """The joint velocities (P, joints) nearest to `velocities` that give the tool `twists` (P, m).

    `jacobians` are transposed, (P, joints, 6), and `weights` are as for `follow`.
    """
    weighted = weights @ jacobians.mT
    lacking = np.matvec(weights[..., : twists.shape[1]], twists) - np.matvec(weighted, velocities)
    pushes = np.linalg.solve(weighted @ weighted.mT + _LEAST_DAMPING * np.eye(6), lacking[..., None])
    matched: Floats = velocities + (weighted.mT @ pushes)[..., 0]
    return matched


@inlined
def _solve(matrix: Floats, vector: Floats) -> None:
    """Solve a positive definite 6 × 6 system in place."""
    for pivot in range(6):
        for row in range(6):
            if row != pivot:
                factor = matrix[row, pivot] / matrix[pivot, pivot]
                for column in range(pivot, 6):
                    matrix[row, column] -= factor * matrix[pivot, column]
                vector[row] -= factor * vector[pivot]
    for row in range(6):
        vector[row] /= matrix[row, row]


@kernel
def _follow(
    joints: Records,
    limits: Floats,
    poses: Floats,
    weights: Floats,
    iterations: int,
    frames: Floats,
    scratch: Floats,
    paths: Floats,
    errors: Floats,
) -> None:
    dofs = paths.shape[2]
    # Rows: one per joint for Jᵀ, then the error, then room for J Jᵀ.
    plain, weighted = scratch[0], scratch[1]
    for index in range(errors.size):
        seed, i = divmod(index, len(poses))
        q = paths[seed, i]
        for dof in range(dofs):
            q[dof] = min(max(paths[seed, max(i - 1, 0), dof], limits[0, dof]), limits[1, dof])
        for iteration in range(iterations + 1):
            place_frames(joints, q, frames)
            offset = subtract(load(poses[i]), load(frames[-1, 3]))
            turn = turn_between(quaternion_of(load_frame(frames[-1])), load_quaternion(poses[i, 3:]))
            for a in range(6):
                plain[dofs, a] = offset[a] if a < 3 else turn[a - 3]
                for dof in range(dofs):
                    plain[dof, a] = 0.0
            add_tool_jacobian(joints, frames, plain)
            square = 0.0
            for a in range(6):
                for row in range(dofs + 1):
                    weighted[row, a] = 0.0
                    for b in range(6):
                        weighted[row, a] += weights[i, a, b] * plain[row, b]
                square += weighted[dofs, a] ** 2
            errors[seed, i] = math.sqrt(square)
            if square < _CLOSE**2 or iteration == iterations:
                break
            _step(q, limits, weighted, _LEAST_DAMPING + square / 4)


@inlined
def _step(q: Floats, limits: Floats, weighted: Floats, damping: float) -> None:
    dofs = len(q)
    error, normal = weighted[dofs], weighted[dofs + 1 :]
    for dof in range(dofs):  # a joint that is pressed against a limit leaves the work to the others
        pull = 0.0
        for a in range(6):
            pull += weighted[dof, a] * error[a]
        if (pull < 0 and q[dof] <= limits[0, dof]) or (pull > 0 and q[dof] >= limits[1, dof]):
            for a in range(6):
                weighted[dof, a] = 0.0
    for a in range(6):
        for b in range(6):
            normal[a, b] = damping * (a == b)
            for dof in range(dofs):
                normal[a, b] += weighted[dof, a] * weighted[dof, b]
    _solve(normal, error)
    for dof in range(dofs):
        change = 0.0
        for a in range(6):
            change += weighted[dof, a] * error[a]
        q[dof] = min(max(q[dof] + min(max(change, -_LONGEST_STEP), _LONGEST_STEP), limits[0, dof]), limits[1, dof])
