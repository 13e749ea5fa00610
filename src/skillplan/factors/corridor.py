"""Where the tool must be: in work, on a target, along a straight line, or level."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from skillplan.geometry.arrays import Floats, Records
from skillplan.inference.banded import System, add_row, spread
from skillplan.inference.basis import Basis, blend, weights_at
from skillplan.jit import inlined, subroutine
from skillplan.robot.kinematics import place_frames
from skillplan.robot.tool_error import WANTED_SIZE, linearize_pose_error

# In units of the tolerance, along each of its principal directions.
_HELD = 0.5  # the solver's bound; a cube of this half edge fits within the tolerance
_TRACKED = 0.3  # how far from the middle the solver may be asked to keep the tool
_BOUND_GIVE, _TRACKING_GIVE = 0.015, 0.1  # standard deviations
_TRUSTED = 0.3  # the error that a step may leave unchecked; one of x rad leaves about x² m


class Corridor(NamedTuple):
    """The tool's tolerance at M increasing times.

    With e its error from `wanted`, the tolerance is |bounds @ e| ≤ 1, for position and for orientation apart.
    """

    times: Floats  # (M,)
    wanted: Floats  # (M, 10), as in `robot.tool_error`
    bounds: Floats  # (M, 6, 6); a row of zeros leaves a direction free
    tracking: Floats  # (M,) 1 where the tool is also drawn to `offsets`, else 0
    offsets: Floats  # (M, 6) the most probable errors
    slack: Floats  # (M,) tolerances by which the solver's bound is wider, for a start that is off the middle

    @classmethod
    def of(cls, times: Floats, wanted: Floats, bounds: Floats, tracking: Floats) -> Corridor:
        return cls(times, wanted, bounds, tracking, np.zeros((len(times), 6)), np.zeros(len(times)))


NO_CORRIDOR = Corridor.of(np.empty(0), np.empty((0, WANTED_SIZE)), np.empty((0, 6, 6)), np.empty(0))


@inlined
def is_bounded(bounds: Floats, i: int) -> bool:
    """Whether sample i has any tolerance."""
    for axis in bounds[i]:  # noqa: SIM110 - Numba has no generators
        if axis[0] or axis[1] or axis[2] or axis[3] or axis[4] or axis[5]:
            return True
    return False


@subroutine
def add_corridor(
    system: System,
    basis: Basis,
    controls: Floats,
    term: Corridor,
    joints: Records,
    frames: Floats,
    spacing: float,
    scratch: Floats,
    errors: Floats,
    trust: Floats,
) -> float:
    """Sample the corridor at every `spacing` of a segment, and wherever a bounded stretch begins or ends.

    `trust` (S,) is lowered to the longest step, in radians, that can be taken without looking again.
    """
    knots, dofs = basis.knots, system.band.shape[1]
    q, slopes = scratch[0, :dofs], scratch[1]
    cost, s, due = 0.0, 0, -math.inf
    for i in range(len(term.times)):
        time = term.times[i]
        ends = i + 1 == len(term.times) or term.tracking[i + 1] != term.tracking[i]
        if time < knots[0] or (time < due and not ends) or not is_bounded(term.bounds, i):
            continue
        while s < len(knots) - 2 and time >= knots[s + 1]:
            s += 1
        step = knots[s + 1] - knots[s]
        due = time + spacing * step if i + 1 < len(term.times) and term.tracking[i + 1] == term.tracking[i] else time
        weights = weights_at(basis.matrices[s], (time - knots[s]) / step, 0, step)
        blend(controls, s, weights, q)
        place_frames(joints, q, frames)
        linearize_pose_error(joints, frames, term.wanted[i], errors)
        for axis in term.bounds[i]:
            deviation = probable = tightness = 0.0
            for k in range(6):
                deviation += axis[k] * errors[dofs, k]
                probable += axis[k] * term.offsets[i, k]
                tightness += abs(axis[k])
            if tightness == 0:
                continue
            trust[s] = min(trust[s], math.sqrt(_TRUSTED / tightness))
            for dof in range(dofs):
                slopes[dof] = 0.0
                for k in range(6):
                    slopes[dof] += axis[k] * errors[dof, k]
            most = _TRACKED + term.slack[i]
            for side in range(2 + int(term.tracking[i])):  # the two bounds, then the tracking
                if term.tracking[i] and side == int(deviation > 0):  # tracking keeps the tool from the far bound
                    continue
                gain = (1 - 2 * side) / _BOUND_GIVE if side < 2 else 1 / _TRACKING_GIVE
                goal = (1 - 2 * side) * (_HELD + term.slack[i]) if side < 2 else min(max(probable, -most), most)
                spread(system, weights, slopes, np.int64(0), gain)
                cost += add_row(system, s, gain * (deviation - goal), side < 2)
    return cost
