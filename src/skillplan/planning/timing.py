"""Stretching a solved chain in time, which keeps its path and its rhythm."""

from __future__ import annotations

import math

import numpy as np

from skillplan.geometry.extremes import find_extremes
from skillplan.geometry.splines import fit_hermite
from skillplan.inference.chain import Chain
from skillplan.planning.limits import sampled_accelerations
from skillplan.trajectory import DEFAULT_RATE

_HEADROOM = 1.01  # for the rounding in files, and the noise in a measured state that a replan starts from


def timed(chain: Chain, wanted: float) -> Chain:
    """The chain over `wanted` seconds or, if the limits forbid that, over the fewest samples that they allow."""
    least = chain.times[-1] * needed_slowing(chain) * _HEADROOM
    duration = wanted if least <= wanted else math.ceil(least * DEFAULT_RATE) / DEFAULT_RATE
    return slowed(chain, duration / chain.times[-1])


def needed_slowing(chain: Chain) -> float:
    """The factor on time at which the most pressed velocity or acceleration limit is just met."""
    spline = fit_hermite(chain.times, [chain.positions, chain.velocities])
    speeds = find_extremes(chain.times, spline).peak(1) / chain.robot.max_velocity
    accelerations = sampled_accelerations(chain.times, spline) / chain.robot.max_acceleration
    return max(float(speeds.max()), math.sqrt(accelerations.max()))


def slowed(chain: Chain, factor: float, *, keep_start: bool = False) -> Chain:
    """With `keep_start`, the first velocity stays as it is, which changes the path."""
    states = chain.states.copy()
    states[int(keep_start) :, chain.dofs :] /= factor
    return Chain(chain.robot, np.multiply(chain.times, factor), states)
