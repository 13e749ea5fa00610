"""The learned prior, p(x | θ): the tool's deviations δ from its expected motion follow δ' = Φ δ + w, w ~ N(0, Q)."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from skillplan.geometry.arrays import Floats, Ints, Records
from skillplan.inference.banded import System, add_row, spread
from skillplan.inference.basis import Basis, blend, weights_at
from skillplan.inference.lanes import add_multiple, clear
from skillplan.jit import inlined, subroutine
from skillplan.robot.kinematics import add_tool_jacobian, add_twist_jacobian, place_frames
from skillplan.robot.tool_error import WANTED_SIZE, linearize_pose_error


class SkillPrior(NamedTuple):
    """The prior at N knots. A deviation has d entries: 6 each for pose and twist, and at third order acceleration."""

    knots: Ints  # (N,) their places among the spline's knots
    wanted: Floats  # (N, 10) the expected poses, as in `robot.tool_error`
    rates: Floats  # (N, d − 6) the expected derivatives by time
    seconds: Floats  # (N,) per unit of the phase in which the process is stated
    weights: Floats  # (N, 2, d, d): Q^-½ [−Φ, I] for the segment that ends at each knot; zeros where a stretch begins


NO_PRIOR = SkillPrior(
    np.empty(0, np.int64), np.empty((0, WANTED_SIZE)), np.empty((0, 6)), np.empty(0), np.empty((0, 2, 12, 12))
)


def whiten(transitions: Floats, noises: Floats) -> Floats:
    """Q^-½ [−Φ, I] for each segment, as (N − 1, 2, d, d)."""
    whiteners = np.linalg.inv(np.linalg.cholesky(noises))
    return np.stack([-whiteners @ transitions, whiteners], axis=1)


@inlined
def _deviation(
    term: SkillPrior, i: int, joints: Records, frames: Floats, state: Floats, twists: Floats, out: Floats
) -> None:
    """Fill `out` (d, 4, P) with each entry's slopes by the joints' position, velocity and acceleration, then its value.

    The slopes of the acceleration leave out its small dependence on the position.
    """
    dofs = twists.shape[1] - 1
    pose, jacobian, turning = twists[0], twists[1], twists[2]
    place_frames(joints, state[0], frames)
    linearize_pose_error(joints, frames, term.wanted[i], pose)
    clear(twists[1:])
    add_tool_jacobian(joints, frames, jacobian)
    add_twist_jacobian(joints, frames, state[1], turning)
    clear(out)
    once, twice = term.seconds[i], term.seconds[i] ** 2
    for k in range(6):
        out[k, 3, 0], out[6 + k, 3, 0] = pose[dofs, k], -once * term.rates[i, k]
        for dof in range(dofs):
            out[k, 0, dof] = pose[dof, k]
            out[6 + k, 0, dof], out[6 + k, 1, dof] = once * turning[dof, k], once * jacobian[dof, k]
            out[6 + k, 3, 0] += once * jacobian[dof, k] * state[1, dof]
        if len(out) > 12:
            out[12 + k, 3, 0] = -twice * term.rates[i, 6 + k]
            for dof in range(dofs):
                out[12 + k, 1, dof], out[12 + k, 2, dof] = 2 * twice * turning[dof, k], twice * jacobian[dof, k]
                out[12 + k, 3, 0] += twice * (jacobian[dof, k] * state[2, dof] + turning[dof, k] * state[1, dof])


@subroutine
def add_skill_prior(
    system: System,
    basis: Basis,
    controls: Floats,
    term: SkillPrior,
    joints: Records,
    frames: Floats,
    scratch: Floats,
    twists: Floats,
    deviations: Floats,
) -> float:
    """`scratch` is (4, P), `twists` (3, joints + 1, 6) and `deviations` (2, d, 4, P)."""
    size, width = term.weights.shape[2], controls.shape[1]
    cost = 0.0
    for i in range(len(term.knots)):
        linked = term.weights[i, 1, 0, 0] != 0
        s = term.knots[i] - linked
        matrix, step = basis.matrices[s], basis.knots[s + 1] - basis.knots[s]
        for order in range(3):
            blend(controls, s, weights_at(matrix, 1.0 * linked, order, step), scratch[order])
        _deviation(term, i, joints, frames, scratch, twists, deviations[i % 2])
        for r in range(size):
            if term.weights[i, 1, r, r] == 0:
                continue
            value = 0.0
            for end in range(2):
                clear(scratch)
                for k in range(size):
                    at = ((i + 1 + end) % 2 * size + k) * 4 * width
                    add_multiple(scratch, 0, deviations, at, 4 * width, term.weights[i, end, r, k])
                for order in range(size // 6):
                    spread(system, weights_at(matrix, 1.0 * end, order, step), scratch, order * width, 1.0)
                value += scratch[3, 0]
            cost += add_row(system, s, value, np.bool_(False))
    return cost
