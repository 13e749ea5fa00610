"""Piecewise Hermite polynomials, and their exact extremes.

A spline is an array of coefficients (segments, degree + 1, columns) in rising powers of u, which runs
from 0 to 1 over each segment. Kernels evaluate the same array, so the curve that is checked is the
curve that is sampled.
"""

import math
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from skillplan.geometry.arrays import Floats, Ints
from skillplan.jit import inlined, kernel, subroutine


class Extremes(NamedTuple):
    """Indexed [derivative 0..2, 0 for lowest or 1 for highest, column]."""

    values: Floats
    times: Floats

    def peak(self, derivative: int) -> Floats:
        """The largest magnitude of each column."""
        peaks: Floats = np.maximum(-self.values[derivative, 0], self.values[derivative, 1])
        return peaks


@cache
def hermite_basis(orders: int) -> Floats:
    """Maps the first `orders` u-derivatives at a segment's start, then at its end, to its coefficients."""
    conditions = [
        [math.perm(power, order) * u ** max(power - order, 0) for power in range(2 * orders)]
        for u in (0.0, 1.0)
        for order in range(orders)
    ]
    return np.linalg.inv(conditions).round(12).astype(np.float64)


def fit_hermite(times: Floats, derivatives: Sequence[Floats]) -> Floats:
    """The spline through positions, and velocities and accelerations if given, each (N, columns)."""
    steps = (times[1:] - times[:-1])[:, None]
    ends = np.empty((len(steps), 2 * len(derivatives), derivatives[0].shape[1]))
    for order, values in enumerate(derivatives):
        stretch = steps**order
        ends[:, order] = values[:-1] * stretch
        ends[:, len(derivatives) + order] = values[1:] * stretch
    return hermite_basis(len(derivatives)) @ ends


def cubic_weights(knots: Floats, times: Floats) -> tuple[Ints, Floats]:
    """The segment that holds each time, and the weights (M, 4) there of its ends' positions and velocities."""
    segments, weights = np.empty(len(times), np.int64), np.empty((len(times), 4))
    _cubic_weights(_writable(knots), np.array(times, dtype=np.float64), hermite_basis(2), segments, weights)
    return segments, weights


def evaluate(knots: Floats, spline: Floats, times: Floats, derivative: int = 0) -> Floats:
    """A time derivative of the spline at `times` (M,), as (M, columns)."""
    values = np.empty((len(times), spline.shape[2]))
    _evaluate(_writable(knots), spline, np.array(times, dtype=np.float64), derivative, values)
    return values


def find_extremes(knots: Floats, spline: Floats) -> Extremes:
    """The extremes of the spline and of its first two time derivatives, over continuous time."""
    extremes = Extremes(*np.zeros((2, 3, 2, spline.shape[2])))
    _find_extremes(_writable(knots), spline, np.empty((2, spline.shape[1] + 2)), *extremes)
    return extremes


def _writable(knots: Floats) -> Floats:
    """A read-only array is another type to Numba, and would compile each kernel again."""
    return knots if knots.flags.writeable else knots.copy()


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


@kernel
def _evaluate(knots: Floats, spline: Floats, times: Floats, order: int, values: Floats) -> None:
    for i in range(len(times)):
        s, u = _place(knots, times[i])
        stretch = (knots[s + 1] - knots[s]) ** order
        for column in range(spline.shape[2]):
            values[i, column] = derivative_at(spline[s], column, order, u) / stretch


@subroutine
def _place(knots: Floats, time: float) -> tuple[int, float]:
    """The segment that holds a time, and u within it. Times beyond the ends are moved to them."""
    low, high = 0, len(knots) - 1
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if knots[middle] <= time else (low, middle)
    return low, 1.0 if time >= knots[high] else max((time - knots[low]) / (knots[high] - knots[low]), 0.0)


@kernel
def _cubic_weights(knots: Floats, times: Floats, basis: Floats, segments: Ints, weights: Floats) -> None:
    for i in range(len(times)):
        segments[i], u = _place(knots, times[i])
        for end in range(4):
            step = knots[segments[i] + 1] - knots[segments[i]] if end % 2 else 1.0
            weights[i, end] = derivative_at(basis, end, 0, u) * step


@kernel
def _find_extremes(knots: Floats, spline: Floats, breaks: Floats, values: Floats, times: Floats) -> None:
    """Each derivative is monotonic between the roots of the next, so work down from the highest."""
    degree = spline.shape[1] - 1
    for s in range(len(spline)):
        step = knots[s + 1] - knots[s]
        for column in range(spline.shape[2]):
            breaks[degree % 2, 0], breaks[degree % 2, 1] = 0.0, 1.0
            count = 2
            for order in range(degree, -1, -1):
                these, roots = breaks[order % 2], breaks[1 - order % 2]
                per_time = 1.0 if order == 0 else 1 / step if order == 1 else 1 / (step * step)
                roots[0] = previous = 0.0
                found = 1
                for i in range(count):
                    value = derivative_at(spline[s], column, order, these[i]) * per_time
                    if order < 3:
                        for side in range(2):
                            if s + i == 0 or (value - values[order, side, column]) * (side - 0.5) > 0:
                                values[order, side, column] = value
                                times[order, side, column] = knots[s] + step * these[i]
                    if order > 0 and i > 0 and (value < 0) != (previous < 0):
                        roots[found] = _root(spline[s], column, order, these[i - 1], these[i], previous < 0)
                        found += 1
                    previous = value
                roots[found] = 1.0
                count = found + 1


@subroutine
def _root(segment: Floats, column: int, order: int, low: float, high: float, rising: bool) -> float:
    """Newton's method, kept inside a bracket on which the derivative is monotonic."""
    u = (low + high) / 2
    for _ in range(60):
        value = derivative_at(segment, column, order, u)
        step = value / derivative_at(segment, column, order + 1, u)
        if value == 0 or abs(step) < 1e-9:
            break
        low, high = (u, high) if (value < 0) == rising else (low, u)
        u = u - step if low < u - step < high else (low + high) / 2
    return u
