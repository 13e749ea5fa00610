"""Piecewise Hermite polynomials of degree 1, 3 or 5.

A spline is an array of coefficients (segments, degree + 1, columns) in rising powers of u, which runs
from 0 to 1 over each segment. Kernels evaluate the same array, so the curve that is checked is the
curve that is sampled.
"""

from collections.abc import Sequence

import numpy as np

from skillplan.geometry.arrays import Floats, Ints
from skillplan.jit import inlined, kernel, subroutine

Quintic = tuple[float, float, float, float, float, float]  # coefficients in rising powers of u

# What a cubic's start position, start slope, end position and end slope each contribute.
_CUBIC_BASIS = (
    (1.0, 0.0, -3.0, 2.0, 0.0, 0.0),
    (0.0, 1.0, -2.0, 1.0, 0.0, 0.0),
    (0.0, 0.0, 3.0, -2.0, 0.0, 0.0),
    (0.0, 0.0, -1.0, 1.0, 0.0, 0.0),
)


def fit_hermite(times: Floats, derivatives: Sequence[Floats] | Floats) -> Floats:
    """The spline through positions, and velocities and accelerations if given, each (N, columns)."""
    states = writable(np.ascontiguousarray(derivatives, dtype=np.float64))
    spline = np.empty((len(times) - 1, 2 * len(states), states.shape[2]))
    _fit_hermite(writable(times), states, spline)
    return spline


def cubic_weights(knots: Floats, times: Floats, derivative: int = 0) -> tuple[Ints, Floats]:
    """The segment that holds each time, and the weights (M, 4) there of its ends' positions and velocities."""
    segments, weights = np.empty(len(times), np.int64), np.empty((len(times), 4))
    _cubic_weights(writable(knots), np.array(times, dtype=np.float64), derivative, segments, weights)
    return segments, weights


def evaluate(knots: Floats, spline: Floats, times: Floats, derivative: int = 0) -> Floats:
    """A time derivative of the spline at `times` (M,), as (M, columns). Times beyond the ends are moved to them."""
    values: Floats = _derivatives(knots, spline, times, derivative, 1)[0]
    return values


def states_at(knots: Floats, spline: Floats, times: Floats) -> Floats:
    """Positions, velocities and accelerations at `times` (M,), as (3, M, columns)."""
    return _derivatives(knots, spline, times, 0, 3)


def writable(array: Floats) -> Floats:
    """A read-only array is another type to Numba, and would compile each kernel again."""
    return array if array.flags.writeable else array.copy()


def _derivatives(knots: Floats, spline: Floats, times: Floats, first: int, count: int) -> Floats:
    values = np.empty((count, len(times), spline.shape[2]))
    _evaluate(writable(knots), spline, np.array(times, dtype=np.float64), first, values)
    return values


@inlined
def derivative_at(segment: Floats, column: int, order: int, u: float) -> float:
    """A u-derivative of one column of one segment."""
    value = 0.0
    for power in range(len(segment) - 1, order - 1, -1):
        coefficient = segment[power, column]
        for lowered in range(order):
            coefficient *= power - lowered
        value = value * u + coefficient
    return value


@inlined
def polynomial(spline: Floats, s: int, column: int) -> Quintic:
    """One column of segment `s`."""
    c2 = c3 = c4 = c5 = 0.0
    if spline.shape[1] > 2:
        c2, c3 = spline[s, 2, column], spline[s, 3, column]
    if spline.shape[1] > 4:
        c4, c5 = spline[s, 4, column], spline[s, 5, column]
    return spline[s, 0, column], spline[s, 1, column], c2, c3, c4, c5


@subroutine
def differentiated(c: Quintic, rate: float) -> Quintic:
    """The time derivative, where u advances by `rate` per second."""
    return c[1] * rate, 2 * c[2] * rate, 3 * c[3] * rate, 4 * c[4] * rate, 5 * c[5] * rate, 0.0


@subroutine
def value_at(c: Quintic, u: float) -> float:
    return c[0] + u * (c[1] + u * (c[2] + u * (c[3] + u * (c[4] + u * c[5]))))


@inlined
def hermite(states: Floats, first: int, last: int, column: int, step: float) -> Quintic:
    """The polynomial between two of the states (1 to 3 orders, N, columns), which are `step` seconds apart."""
    start = states[0, first, column]
    rise = states[0, last, column] - start
    if len(states) == 1:
        return start, rise, 0.0, 0.0, 0.0, 0.0
    v0, v1 = states[1, first, column] * step, states[1, last, column] * step
    if len(states) == 2:
        return start, v0, 3 * rise - 2 * v0 - v1, v0 + v1 - 2 * rise, 0.0, 0.0
    a0, a1 = states[2, first, column] * step * step / 2, states[2, last, column] * step * step / 2
    c3 = 10 * rise - 6 * v0 - 4 * v1 - 3 * a0 + a1
    c4 = 8 * v0 + 7 * v1 + 3 * a0 - 2 * a1 - 15 * rise
    return start, v0, a0, c3, c4, 6 * rise - 3 * v0 - 3 * v1 - a0 + a1


@subroutine
def locate(knots: Floats, time: float, guess: int) -> tuple[int, float]:
    """The segment that holds a time, and u within it. Times beyond the ends are moved to them."""
    low, high = guess, guess + 1
    if not knots[low] <= time < knots[high]:
        low, high = 0, len(knots) - 1
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if knots[middle] <= time else (low, middle)
    return low, 1.0 if time >= knots[high] else max((time - knots[low]) / (knots[high] - knots[low]), 0.0)


@kernel
def _fit_hermite(times: Floats, states: Floats, spline: Floats) -> None:
    for s in range(len(spline)):
        for column in range(spline.shape[2]):
            coefficients = hermite(states, s, s + 1, column, times[s + 1] - times[s])
            for power in range(spline.shape[1]):
                spline[s, power, column] = coefficients[power]


@kernel
def _evaluate(knots: Floats, spline: Floats, times: Floats, first: int, values: Floats) -> None:
    s = 0
    for i in range(len(times)):
        s, u = locate(knots, times[i], s)
        rate = 1 / (knots[s + 1] - knots[s])
        for column in range(spline.shape[2]):
            c = polynomial(spline, s, column)
            for order in range(first + len(values)):
                if order >= first:
                    values[order - first, i, column] = value_at(c, u)
                c = differentiated(c, rate)


@kernel
def _cubic_weights(knots: Floats, times: Floats, order: int, segments: Ints, weights: Floats) -> None:
    s = 0
    for i in range(len(times)):
        s, u = locate(knots, times[i], s)
        segments[i], step = s, knots[s + 1] - knots[s]
        for end in range(4):
            c = _CUBIC_BASIS[end]
            for _ in range(order):
                c = differentiated(c, 1 / step)
            weights[i, end] = value_at(c, u) * (step if end % 2 else 1.0)
