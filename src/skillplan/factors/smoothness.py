"""The prior on joint motion, p(θ): white noise on acceleration, and a pull toward standing still."""

from __future__ import annotations

import math
from typing import NamedTuple

from skillplan.geometry.arrays import Floats
from skillplan.inference.banded import System, next_noise
from skillplan.inference.basis import Basis, blended, weights_at
from skillplan.jit import subroutine

_GAUSS_POINT = 0.5 / math.sqrt(3)  # either side of a segment's middle


class Smoothness(NamedTuple):
    """Costs ½ ∫ weight × |derivative of (path − share × centre)|² dt, for the velocity and for the acceleration."""

    weights: Floats  # (2,)
    shares: Floats  # (S, 2) on each segment, 1 to measure that derivative from the centre and 0 from rest
    centre: Floats  # control points of the motion that is taken for granted


@subroutine
def add_smoothness(system: System, basis: Basis, controls: Floats, term: Smoothness) -> float:
    band, width = system.band, controls.shape[1]
    cost = 0.0
    for s in range(len(basis.matrices)):
        step = basis.knots[s + 1] - basis.knots[s]
        for sample in range(4):
            order, u = 1 + sample // 2, 0.5 + (_GAUSS_POINT if sample % 2 else -_GAUSS_POINT)
            weights, stiffness = weights_at(basis.matrices[s], u, order, step), term.weights[order - 1] * step / 2
            deviation = 1 / math.sqrt(stiffness + 1e-300)
            for dof in range(band.shape[1]):
                error = blended(controls, s, weights, dof) + deviation * next_noise(system)
                error -= term.shares[s, order - 1] * blended(term.centre, s, weights, dof)
                cost += stiffness * error * error / 2
                for a in range(4):
                    system.gradient[(s + a) * width + dof] += stiffness * weights[a] * error
                    for b in range(a, 4):
                        band[s + a, dof, (b - a) * width + dof] += stiffness * weights[a] * weights[b]
    return cost
