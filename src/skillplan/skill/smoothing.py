"""Cubic smoothing splines on uniform samples, in the cosine basis that makes them diagonal.

Minimising ∫ (f − y)² + h⁴ ∫ f″² multiplies the coefficient of cos(πks) by 1 / (1 + (πkh)⁴). Trying another
width h, or smoothing many columns, is then one matrix product, and derivatives are exact.
"""

from functools import cache

import numpy as np

from skillplan.geometry.arrays import Floats
from skillplan.skill.lengths import norms

SUPPORT_STATES = 101
_WIDTHS = (0.025, 0.02, 0.016, 0.012, 0.009, 0.006, 0.003)
_MODES = 80  # fewer than the support states, which can then carry all of the curve


@cache
def _cosines(count: int, derivative: int = 0) -> Floats:
    frequencies = np.pi * np.arange(_MODES)
    basis: Floats = frequencies**derivative * np.cos(
        np.linspace(0, 1, count)[:, None] * frequencies + derivative * np.pi / 2
    )
    return basis


@cache
def _analysis(count: int) -> Floats:
    weighted = _cosines(count).T * np.r_[0.5, np.ones(count - 2), 0.5]
    analysis: Floats = weighted / np.einsum("ki,ik->k", weighted, _cosines(count))[:, None]
    return analysis


def at_support(samples: Floats) -> Floats:
    """Those of (G, ...) uniform samples that fall on the support states."""
    return samples[:: (len(samples) - 1) // (SUPPORT_STATES - 1)].copy()


def smooth(samples: Floats, width: float, order: int = 1, count: int = SUPPORT_STATES) -> Floats:
    """The spline through (G, ...) samples that is level at both ends: (order, count, ...) values and derivatives.

    `width` is in phase; detail much shorter than 2π times it is removed.
    """
    coefficients = _analysis(len(samples)) @ samples.reshape(len(samples), -1)
    coefficients /= 1 + (np.pi * width * np.arange(_MODES)[:, None]) ** 4
    return np.array([_cosines(count, k) @ coefficients for k in range(order)]).reshape(order, count, *samples.shape[1:])


def smooth_within(samples: Floats, tolerance: float) -> tuple[Floats, float]:
    """The smoothest spline that stays near (G, c) samples: (2, K, c) values and rates, and its largest miss.

    `tolerance` holds where the samples stand still and grows with their speed, since a miss there is mostly one of
    timing. An end at which they are all but at rest is brought exactly to rest; any other keeps its speed.
    """
    rates = np.gradient(samples, 1 / (len(samples) - 1), axis=0)
    speeds = norms(rates) / (norms(rates).mean() + 1e-12)
    slopes = np.where(speeds[[0, -1], None] < 0.5, 0.0, rates[[0, -1]])
    level = samples - _parabola(slopes, len(samples))[0]
    for width in _WIDTHS:
        misses = norms(smooth(level, width, count=len(level))[0] - level)
        if (misses <= tolerance * (1 + speeds)).all():
            break
    return smooth(level, width, order=2) + _parabola(slopes, SUPPORT_STATES), float(misses.max())


def _parabola(slopes: Floats, count: int) -> Floats:
    """(2, count, c) values and rates of the curve with these (2, c) slopes at its ends."""
    s = np.linspace(0, 1, count)
    curve: Floats = np.array([[s - s * s / 2, s * s / 2], [1 - s, s]]).mT @ slopes
    return curve


def blur(samples: Floats, width: float, order: int = 1) -> Floats:
    """Like `smooth`, with a Gaussian window of deviation `width`: it never overshoots, so it keeps signs and order."""
    coefficients = _analysis(len(samples)) @ samples.reshape(len(samples), -1)
    coefficients *= np.exp(-((np.pi * width * np.arange(_MODES)[:, None]) ** 2) / 2)
    return np.array([_cosines(len(samples), k) @ coefficients for k in range(order)]).reshape(order, *samples.shape)
