"""Cubic smoothing splines on uniform samples, in the cosine basis that makes them diagonal.

Minimising ∫ (f − y)² + h⁴ ∫ f″² multiplies the coefficient of cos(πks) by 1 / (1 + (πkh)⁴). Trying another
width h, or smoothing many columns, is then one matrix product, and derivatives are exact.

Tracks have G = 2K − 1 samples for K support states.
"""

from functools import lru_cache

import numpy as np

from skillplan.geometry.arrays import Floats
from skillplan.skill.lengths import noise_of, norms, transposed

NOISE_PEAKS = 3.0  # times the usual length of noise, which hardly any sample exceeds
_WIDTHS = np.array([2.5, 2.0, 1.6, 1.2, 0.9, 0.6, 0.3])  # in support states
_FINER_WIDTHS = (1.0, 0.5, 0.25, 0.0, 0.0)
_LONGEST_BASE = 10  # samples
_MODES = 0.8  # for each support state, so that these can carry all of the curve


@lru_cache(maxsize=32)
def _cosines(count: int, modes: int, derivative: int = 0) -> Floats:
    frequencies = np.pi * np.arange(modes)
    basis: Floats = frequencies**derivative * np.cos(
        np.linspace(0, 1, count)[:, None] * frequencies + derivative * np.pi / 2
    )
    return basis


@lru_cache(maxsize=16)
def _analysis(count: int, modes: int) -> Floats:
    weighted = _cosines(count, modes).T * np.r_[0.5, np.ones(count - 2), 0.5]
    analysis: Floats = weighted / np.einsum("ki,ik->k", weighted, _cosines(count, modes))[:, None]
    return analysis


def at_support(samples: Floats) -> Floats:
    """Those of (G, ...) uniform samples that fall on the support states."""
    return samples[::2].copy()


def smooth(samples: Floats, width: float, order: int = 1) -> Floats:
    """The spline through (G, ...) samples that is level at both ends: (order, K, ...) values and derivatives.

    `width` is in phase; detail much shorter than 2π times it is removed.
    """
    count = len(samples) // 2 + 1
    modes = int(_MODES * (count - 1))
    coefficients = _coefficients(samples.reshape(len(samples), -1), modes, width)
    return _curve(coefficients, count, order).reshape(order, count, *samples.shape[1:])


def blur(samples: Floats, width: float, order: int = 1) -> Floats:
    """(order, N, ...) values and derivatives of (N, ...) samples under a Gaussian window of deviation `width`.

    Unlike a spline it never overshoots, so it keeps signs and order.
    """
    modes = min(int(_MODES * (len(samples) - 1)), max(80, int(_MODES / width)))
    coefficients = _coefficients(samples.reshape(len(samples), -1), modes)
    coefficients *= np.exp(-((np.pi * width * np.arange(modes)[:, None]) ** 2) / 2)
    return _curve(coefficients, len(samples), order).reshape(order, *samples.shape)


class Spline:
    """The smoothest spline near (G, c) samples, which can then be drawn closer to them where that matters.

    `tolerance` holds where the samples stand still and grows with their speed, since a miss there is mostly one of
    timing. At 0, the spline keeps all the detail that the support states can carry. An end at which the samples are
    all but at rest is brought exactly to rest; any other keeps its speed.
    """

    def __init__(self, samples: Floats, tolerance: float) -> None:
        self._count = len(samples) // 2 + 1
        self._modes = int(_MODES * (self._count - 1))
        self._noise = noise_of(samples)
        # Speeds are taken over as many samples as it takes to see past the noise.
        step = norms(np.diff(samples[::_LONGEST_BASE], axis=0)).mean() / _LONGEST_BASE + 1e-12
        base, rows = min(1 + int(_LONGEST_BASE * self._noise / step), _LONGEST_BASE), np.arange(len(samples))
        before, after = (rows - base).clip(min=0), (rows + base).clip(max=len(rows) - 1)
        rates = (samples[after] - samples[before]) * ((len(rows) - 1) / (after - before))[:, None]
        speeds = norms(rates) / (norms(rates).mean() + 1e-12)
        self._slopes = np.where(speeds[[0, -1], None] < 0.5, 0.0, rates[[0, -1]])
        self._level = samples - _parabola(self._slopes, len(samples))[0]
        allowed = np.maximum(tolerance * (1 + speeds), NOISE_PEAKS * self._noise)
        for width in _WIDTHS / (self._count - 1) if tolerance else [0.0]:
            self._coefficients = _coefficients(self._level, self._modes, width)
            if (norms(self._residuals()) <= allowed)[1:-1].all():
                break

    def states(self) -> Floats:
        """(2, K, c) values and rates."""
        return _curve(self._coefficients, self._count, 2) + _parabola(self._slopes, self._count)

    def tighten(self, tolerances: Floats, noise: float | None = None) -> float:
        """Pass within (G,) tolerances of the samples, or within their noise. Returns the largest excess left.

        The noise is best known from the recordings, since here it cannot be told from very fine detail.
        """
        peaks = np.full(len(tolerances), NOISE_PEAKS * (self._noise if noise is None else noise))
        peaks[[0, -1]] *= 3  # the ends are raw samples, whose noise was not averaged
        tolerances = np.maximum(tolerances, peaks)
        for width in _FINER_WIDTHS:
            if (excess := self.misses() - tolerances).max() <= 0:
                return 0.0
            weights = (4 * blur(np.where(excess > 0, 1.0, 0.0), 2 / (self._count - 1))[0]).clip(0, 1)
            wanting = weights[:, None] * self._residuals()
            self._coefficients += _coefficients(wanting, self._modes, width / (self._count - 1))
        return float((self.misses() - tolerances).max().clip(min=0))

    def _residuals(self) -> Floats:
        residuals: Floats = self._level - _cosines(len(self._level), self._modes) @ self._coefficients
        return residuals

    def misses(self) -> Floats:
        """(G,) distances from the samples to the curve, which may pass them half a support state early or late."""
        residuals, size = self._residuals(), len(self._level)
        rates = _cosines(size, self._modes, 1) @ self._coefficients + _parabola(self._slopes, size)[1]
        steps = rates / (self._count - 1)
        lags = np.einsum("gi,gi->g", residuals, steps) / (norms(steps) ** 2 + 1e-18)
        lags[[0, -1]] = 0.0
        return norms(residuals - lags.clip(-0.5, 0.5)[:, None] * steps)


def _coefficients(samples: Floats, modes: int, width: float = 0.0) -> Floats:
    coefficients: Floats = _analysis(len(samples), modes) @ samples
    return coefficients / (1 + (np.pi * width * np.arange(modes)[:, None]) ** 4) if width else coefficients


def _curve(coefficients: Floats, count: int, order: int) -> Floats:
    return np.array([_cosines(count, len(coefficients), k) @ coefficients for k in range(order)])


def _parabola(slopes: Floats, count: int) -> Floats:
    """(2, count, c) values and rates of the curve with these (2, c) slopes at its ends."""
    s = np.linspace(0, 1, count)
    curve: Floats = transposed(np.array([[s - s * s / 2, s * s / 2], [1 - s, s]])) @ slopes
    return curve
