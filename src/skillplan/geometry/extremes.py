"""Bounds on a spline, and its exact extremes in continuous time."""

import math
from typing import NamedTuple

import numpy as np

from skillplan.geometry.arrays import Floats
from skillplan.geometry.splines import Quintic, differentiated, polynomial, value_at, writable
from skillplan.jit import kernel, subroutine

_ORDERS = 4  # position, velocity, acceleration and jerk
_NEGLIGIBLE = 1e-11  # by which an extreme may be missed, as a share of its size plus one


class Extremes(NamedTuple):
    """Indexed [derivative 0..3, 0 for lowest or 1 for highest, column]."""

    values: Floats
    times: Floats

    def peak(self, derivative: int) -> Floats:
        """The largest magnitude of each column."""
        peaks: Floats = np.maximum(-self.values[derivative, 0], self.values[derivative, 1])
        return peaks


def find_extremes(knots: Floats, spline: Floats) -> Extremes:
    """The extremes of the spline and of its first three time derivatives within its segments."""
    values, times = np.empty((2, _ORDERS, 2, spline.shape[2]))
    _find_extremes(writable(knots), spline, np.empty((2, 8)), values, times)
    return Extremes(values, times)


@subroutine
def hull(c: Quintic) -> tuple[float, float]:
    """A range that holds the polynomial for u from 0 to 1: that of its Bernstein coefficients."""
    b1 = c[0] + 0.2 * c[1]
    b2 = c[0] + 0.4 * c[1] + 0.1 * c[2]
    b3 = c[0] + 0.6 * c[1] + 0.3 * c[2] + 0.1 * c[3]
    b4 = c[0] + 0.8 * c[1] + 0.6 * c[2] + 0.4 * c[3] + 0.2 * c[4]
    b5 = c[0] + c[1] + c[2] + c[3] + c[4] + c[5]
    return min(min(min(c[0], b1), min(b2, b3)), min(b4, b5)), max(max(max(c[0], b1), max(b2, b3)), max(b4, b5))


@subroutine
def magnitude(c: Quintic) -> float:
    """A bound on the polynomial's absolute value for u from 0 to 1."""
    low, high = hull(c)
    return max(-low, high)


@kernel
def _find_extremes(knots: Floats, spline: Floats, breaks: Floats, values: Floats, times: Floats) -> None:
    """The knots give a first answer. Only a segment whose hull reaches beyond it is searched."""
    for column in range(spline.shape[2]):
        for order in range(_ORDERS):
            values[order, 0, column], values[order, 1, column] = np.inf, -np.inf
            times[order, 0, column] = times[order, 1, column] = knots[0]
    for searching in range(2):
        for s in range(len(spline)):
            step = knots[s + 1] - knots[s]
            rate = 1 / step
            for column in range(spline.shape[2]):
                c = polynomial(spline, s, column)
                for order in range(_ORDERS):
                    count, breaks[1, 0], breaks[1, 1] = 2, 0.0, 1.0
                    lowest, highest = values[order, 0, column], values[order, 1, column]
                    if searching:
                        low, high = hull(c)
                        slack = _NEGLIGIBLE * (1 + max(-lowest, highest))
                        beyond = low < lowest - slack or high > highest + slack
                        count = _turning_points(c, breaks) if beyond else 0
                    for i in range(count):
                        value = value_at(c, breaks[1, i])
                        value = np.inf if math.isnan(value) else value  # so that it fails every limit
                        if value < lowest:
                            values[order, 0, column] = lowest = value
                            times[order, 0, column] = knots[s] + step * breaks[1, i]
                        if value > highest:
                            values[order, 1, column] = highest = value
                            times[order, 1, column] = knots[s] + step * breaks[1, i]
                    c = differentiated(c, rate)


@subroutine
def _turning_points(c: Quintic, breaks: Floats) -> int:
    """Put the ends, and the roots of the slope between them, into `breaks[1]`, and count them.

    Each derivative is monotonic between the roots of the next, so work down from the highest.
    """
    count, breaks[1, 0], breaks[1, 1] = 2, 0.0, 1.0
    for order in range(4, 0, -1):
        derivative = c
        for _ in range(order):
            derivative = differentiated(derivative, 1.0)
        source, found = 1 - order % 2, 1
        breaks[1 - source, 0] = 0.0
        for i in range(1, count):
            low, high = breaks[source, i - 1], breaks[source, i]
            rising = value_at(derivative, low) < 0
            if rising != (value_at(derivative, high) < 0):
                breaks[1 - source, found] = _root(derivative, low, high, rising)
                found += 1
        breaks[1 - source, found] = 1.0
        count = found + 1
    return count


@subroutine
def _root(c: Quintic, low: float, high: float, rising: bool) -> float:
    """Newton's method, kept inside a bracket on which the polynomial is monotonic."""
    u, slope = (low + high) / 2, differentiated(c, 1.0)
    for _ in range(60):
        value = value_at(c, u)
        step = value / value_at(slope, u)
        if value == 0 or abs(step) < 1e-8 or high - low < 1e-8:
            break
        low, high = (u, high) if (value < 0) == rising else (low, u)
        u = u - step if low < u - step < high else (low + high) / 2
    return u
