"""The unknown path is a cubic B-spline in joint space, so its acceleration is continuous.

S segments have S + 3 control points, and segment s depends on points s to s + 3 alone.
"""

from __future__ import annotations

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from skillplan.geometry.arrays import Bools, Floats, Ints
from skillplan.jit import inlined, kernel

Weights = tuple[float, float, float, float]
_WINDOW = np.arange(4)


class Basis(NamedTuple):
    """Attributes:
    knots: (S + 1,) increasing times.
    matrices: (S, 4, 4) from a segment's control points to its coefficients in rising powers of u = 0..1.
    centres: (S + 3,) the time about which each control point acts.
    """

    knots: Floats
    matrices: Floats
    centres: Floats

    @classmethod
    def over(cls, knots: Floats, starts_at_rest: bool = False, ends_at_rest: bool = False) -> Basis:
        """At an end that is at rest, velocity and acceleration are zero: the third control point stands for three."""
        basis = cls(knots, np.empty((len(knots) - 1, 4, 4)), np.empty(len(knots) + 2))
        _fill(knots, starts_at_rest, ends_at_rest, basis.matrices, basis.centres)
        return basis

    @property
    def windows(self) -> Ints:
        """(S, 4) each segment's control points."""
        return _windows(len(self.matrices))

    def spline(self, controls: Floats) -> Floats:
        """Coefficients (S, 4, columns) in the layout of `geometry.splines`, from control points (S + 3, columns)."""
        return self.matrices @ controls.take(self.windows, axis=0)

    def weights(self, times: Floats, order: int = 0) -> tuple[Ints, Floats]:
        """The segment that holds each time (M,), and the weights (M, 4) of its control points in a time derivative."""
        segments = np.searchsorted(self.knots[1:-1], times, "right")
        steps = np.diff(self.knots)[segments]
        rows = weights_at(
            self.matrices[segments].transpose(1, 2, 0), (times - self.knots[segments]) / steps, order, steps
        )
        return segments, np.transpose(rows)

    def design(self, times: Floats, order: int = 0) -> Floats:
        """The matrix (M, S + 3) from all control points to a time derivative at `times`."""
        segments, weights = self.weights(times, order)
        matrix = np.zeros((len(times), len(self.centres)))
        np.put_along_axis(matrix, segments[:, None] + _WINDOW, weights, axis=1)
        return matrix

    @property
    def unused(self) -> Bools:
        """(S + 3,) the control points that an end at rest has made redundant."""
        unused = np.zeros(len(self.centres), np.bool_)
        unused[:2], unused[-2:] = not self.matrices[0, 0, 0], not self.matrices[-1, 3, 3]
        return unused


@lru_cache(maxsize=64)
def _windows(segments: int) -> Ints:
    windows: Ints = np.arange(segments)[:, None] + _WINDOW
    return windows


@inlined
def weights_at(matrix: Floats, u: Any, order: int, step: Any) -> Weights:
    """The weights of a segment's control points in a time derivative (0 to 2) at u. The segment lasts `step`.

    From Python, `u` and `step` may be arrays (M,), with a `matrix` of (4, 4, M).
    """
    if order == 0:
        a, b, c, d = 1.0, u, u * u, u * u * u
    elif order == 1:
        a, b, c, d = 0.0, 1 / step, 2 * u / step, 3 * u * u / step
    else:
        a, b, c, d = 0.0, 0.0, 2 / (step * step), 6 * u / (step * step)
    return (
        a * matrix[0, 0] + b * matrix[1, 0] + c * matrix[2, 0] + d * matrix[3, 0],
        a * matrix[0, 1] + b * matrix[1, 1] + c * matrix[2, 1] + d * matrix[3, 1],
        a * matrix[0, 2] + b * matrix[1, 2] + c * matrix[2, 2] + d * matrix[3, 2],
        a * matrix[0, 3] + b * matrix[1, 3] + c * matrix[2, 3] + d * matrix[3, 3],
    )


@inlined
def blended(controls: Floats, segment: int, weights: Weights, dof: int) -> float:
    """One joint's weighted sum over a segment's control points."""
    a, b, c, d = weights
    value: float = a * controls[segment, dof] + b * controls[segment + 1, dof]
    return value + c * controls[segment + 2, dof] + d * controls[segment + 3, dof]  # type: ignore[no-any-return]


@inlined
def blend(controls: Floats, segment: int, weights: Weights, q: Floats) -> None:
    for dof in range(len(q)):
        q[dof] = blended(controls, segment, weights, dof)


@kernel
def _fill(knots: Floats, starts_at_rest: bool, ends_at_rest: bool, matrices: Floats, centres: Floats) -> None:
    """The recursion of Cox and de Boor on polynomials, with the end knots repeated."""
    last = len(knots) - 1
    for point in range(len(centres)):
        centres[point] = (
            knots[min(max(point - 2, 0), last)] + knots[min(max(point - 1, 0), last)] + knots[min(point, last)]
        ) / 3
    for s in range(last):
        matrix, step = matrices[s], knots[s + 1] - knots[s]
        for entry in range(16):
            matrix[entry // 4, entry % 4] = entry == 0
        for degree in range(1, 4):
            for j in range(degree - 1, -1, -1):
                low, high = knots[max(s + j + 1 - degree, 0)], knots[min(s + j + 1, last)]
                for power in range(degree, -1, -1):
                    below = matrix[power - 1, j] if power else 0.0
                    rising = ((knots[s] - low) * matrix[power, j] + step * below) / (high - low)
                    matrix[power, j + 1] += rising
                    matrix[power, j] -= rising
        for j in range(4):
            third = s + j
            if starts_at_rest:
                third = max(third, 2)
            if ends_at_rest:
                third = min(third, last)
            if third != s + j:
                for power in range(4):
                    matrix[power, third - s] += matrix[power, j]
                    matrix[power, j] = 0.0
    if starts_at_rest:
        centres[0] = centres[1] = centres[2] = knots[0]
    if ends_at_rest:
        centres[last] = centres[last + 1] = centres[last + 2] = knots[last]
