"""The process that the regression is pulled toward: a smooth Matérn process, scaled to the demonstrations' spread."""

from math import comb

import numpy as np

from skillplan.geometry.arrays import Floats
from skillplan.skill.path import Path
from skillplan.skill.process import each_axis, leibniz

# Stationary covariances of a unit Matérn-3/2 or 5/2 process and its derivatives, at a decay rate of 1.
_STATIONARY = {2: np.eye(2), 3: np.array([[1, 0, -1 / 3], [0, 1 / 3, 0], [-1 / 3, 0, 1]])}


def base_pairs(path: Path, scales: Floats, length: float) -> tuple[Floats, Floats]:
    """Covariances (K, D, D) and crosses (K - 1, D, D) of S(s)·z(clock(s)) and its derivatives.

    z has the correlation length `length`. `scales` (order, K, m, m) holds S and its derivatives.
    """
    order, count, m, _ = scales.shape
    decay = np.sqrt(2 * order - 1) / length
    pace = decay * path.pace
    chain_rule = np.zeros((count, order, order))
    chain_rule[:, range(order), range(order)] = pace[:, None] ** np.arange(order)
    if order == 3:
        chain_rule[:, 2, 1] = np.gradient(pace, path.phases)
    maps = leibniz(scales)
    marginal = chain_rule @ _STATIONARY[order] @ chain_rule.mT
    cross = chain_rule[1:] @ _transitions(order, decay * np.diff(path.clock)) @ _STATIONARY[order] @ chain_rule[:-1].mT
    return maps @ each_axis(marginal, m) @ maps.mT, maps[1:] @ each_axis(cross, m) @ maps[:-1].mT


def correlations(lags: Floats, length: float) -> Floats:
    """Of the Matérn-3/2 process, between readings of the clock this far apart."""
    scaled = np.sqrt(3) / length * np.abs(lags)
    values: Floats = (1 + scaled) * np.exp(-scaled)
    return values


def _transitions(order: int, steps: Floats) -> Floats:
    """exp(F·step) for the companion matrix F of (d/dt + 1)^order. F + I is nilpotent, so the series ends."""
    nilpotent = np.eye(order) + np.eye(order, k=1)
    nilpotent[-1] -= [comb(order, k) for k in range(order)]
    step = steps[:, None, None]
    transitions: Floats = np.exp(-step) * (np.eye(order) + step * nilpotent + step**2 / 2 * (nilpotent @ nilpotent))
    return transitions
