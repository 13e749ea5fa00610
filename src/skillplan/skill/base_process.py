"""The process that the regression is pulled toward: S(s)·z(τ(s)), with z a unit Matérn process.

S gives it the demonstrations' spread. The clock τ makes it forget its start as quickly as they do.
"""

from math import comb

import numpy as np

from skillplan.geometry.arrays import Floats
from skillplan.skill.lengths import transposed
from skillplan.skill.path import Path, integral
from skillplan.skill.process import each_axis, leibniz
from skillplan.skill.smoothing import blur

# Stationary covariances of a unit Matérn-3/2 or 5/2 process and its derivatives, at a decay rate of 1.
_STATIONARY = {2: np.eye(2), 3: np.array([[1, 0, -1 / 3], [0, 1 / 3, 0], [-1 / 3, 0, 1]])}

# Rates of τ, per length of the path.
_SLOWEST, USUAL_RATE, _FASTEST = 0.5, 2.0, 10.0
_FORGOTTEN = 0.2  # a correlation this low is mostly noise
_PACE_WIDTH = 0.05


def forgetting_pace(path: Path, correlations: Floats, order: int) -> Floats:
    """(K,) rate of τ that best gives the (K,) `correlations` with the start."""
    lags = np.linspace(0, 8, 161)
    falling = np.minimum.accumulate(np.r_[1, correlations[1:]]).clip(_FORGOTTEN, 1)
    readings = np.interp(-falling, -correlation(lags, order), lags)
    rates = np.gradient(readings, path.phases) + USUAL_RATE * path.pace * (falling <= _FORGOTTEN)
    pace: Floats = np.clip(blur(rates, _PACE_WIDTH)[0], _SLOWEST * path.pace, _FASTEST)
    return pace


def correlation(lags: Floats, order: int) -> Floats:
    """Of z, between readings of τ this far apart."""
    crosses: Floats = _transitions(order, lags) @ _STATIONARY[order]
    return crosses[:, 0, 0]


def base_pairs(scales: Floats, pace: Floats) -> tuple[Floats, Floats]:
    """Covariances (K, D, D) and crosses (K - 1, D, D) of the process and its derivatives.

    `scales` (order, K, m, m) holds S and its derivatives, and `pace` (K,) is the rate of τ.
    """
    order, count, m, _ = scales.shape
    chain_rule = np.zeros((count, order, order))
    chain_rule[:, range(order), range(order)] = pace[:, None] ** np.arange(order)
    if order == 3:
        chain_rule[:, 2, 1] = np.gradient(pace) * (count - 1)
    maps = leibniz(scales)
    marginal = chain_rule @ _STATIONARY[order] @ transposed(chain_rule)
    cross = (
        chain_rule[1:] @ _transitions(order, np.diff(integral(pace))) @ _STATIONARY[order] @ transposed(chain_rule[:-1])
    )
    crosses = maps[1:] @ each_axis(cross, m) @ transposed(maps[:-1])
    return maps @ each_axis(marginal, m) @ transposed(maps), crosses


def _transitions(order: int, steps: Floats) -> Floats:
    """exp(F·step) for the companion matrix F of (d/dt + 1)^order. F + I is nilpotent, so the series ends."""
    nilpotent = np.eye(order) + np.eye(order, k=1)
    nilpotent[-1] -= [comb(order, k) for k in range(order)]
    step = steps[:, None, None]
    transitions: Floats = np.exp(-step) * (np.eye(order) + step * nilpotent + step**2 / 2 * (nilpotent @ nilpotent))
    return transitions
