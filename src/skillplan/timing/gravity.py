"""The cost that changes a path whose poses are too heavy to hold, which no timing can mend."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from skillplan.inference.chain import Chain, Residuals
from skillplan.robot.robot import Robot
from skillplan.timing.path import Load, load_table

_SHARE = 0.92  # of each effort limit that gravity may take; the rest accelerates the arm
_GIVE = 0.005  # the further share that costs as much as one standard deviation
_NUDGE = 1e-5  # rad or m, for central differences


class GravityFactor:
    """Keeps the torques that hold the arm still within its limits. The times of `loads` are the chain's."""

    def __init__(self, robot: Robot, loads: Sequence[Load] = ()) -> None:
        self._dynamics, self._loads = robot.dynamics, load_table(loads)

    def linearize(self, chain: Chain) -> Residuals:
        times = np.concatenate([chain.times, (chain.times[1:] + chain.times[:-1]) / 2])
        stencil = chain.stencil(times)
        positions = chain.positions_at(stencil)
        dofs = positions.shape[1]
        nudges = _NUDGE * np.vstack([np.zeros(dofs), np.eye(dofs), -np.eye(dofs)])
        nudged = (positions[:, None] + nudges).reshape(-1, dofs)
        torques = self._dynamics.holding_torques(nudged, times.repeat(len(nudges)), self._loads)
        shares = torques.reshape(len(times), len(nudges), dofs) / self._dynamics.max_effort
        slopes = (shares[:, 1 : dofs + 1] - shares[:, dofs + 1 :]).swapaxes(1, 2) / (2 * _NUDGE)
        errors = np.concatenate([shares[:, 0], -shares[:, 0]], axis=1) - _SHARE
        jacobians = np.concatenate([slopes, -slopes], axis=1)
        return chain.residuals(stencil, errors / _GIVE, jacobians / _GIVE, one_sided=True)
