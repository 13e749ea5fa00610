"""Least squares with one-sided bounds over a spline's control points, in time linear in their number.

A row touches the four control points of one segment, so the normal equations are banded. With each joint vector
padded to P numbers, `band[k, dof]` holds the 4P entries of that variable's row from control point k on.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from skillplan.geometry.arrays import Bools, Floats, Ints
from skillplan.inference.basis import Weights
from skillplan.inference.lanes import add_multiple, clear, padded, product
from skillplan.jit import inlined, subroutine
from skillplan.native import pinned

_MOST_ACTIVE_SETS = 4
_BOUNDS_PER_SEGMENT = 160


@pinned
class System(NamedTuple):
    """The cost of a step x: cost + gradient · x + ½ xᵀ band x + ½ Σ max(0, values + rows · x)²."""

    band: Floats  # (points, joints, 4P)
    gradient: Floats  # ((points + 3) × P,)
    segments: Ints  # (capacity,) of the bounds
    values: Floats  # (capacity,)
    rows: Floats  # (capacity, 4P)
    row: Floats  # (4P,) zeros, where the next row is written
    noise: Floats  # added to the two-sided errors in turn, for a sample of the posterior; empty for its mode
    counts: Ints  # (2,) of the bounds, and of the noise that has been used


def empty_system(points: int, dofs: int, more_bounds: int, noise: Floats) -> System:
    width, capacity = padded(dofs), _BOUNDS_PER_SEGMENT * points + more_bounds
    return System(
        np.empty((points, dofs, 4 * width)),
        np.empty((points + 3) * width),
        np.empty(capacity, np.int64),
        np.empty(capacity),
        np.empty((capacity, 4 * width)),
        np.zeros(4 * width),
        noise,
        np.zeros(2, np.int64),
    )


def dense_matrix(system: System) -> Floats:
    """The symmetric matrix of the normal equations, over (point, joint), with the bounds that press."""
    points, dofs, span = system.band.shape
    upper = np.zeros((points, dofs, points + 3, dofs))
    for point, rows in enumerate(system.band):
        upper[point, :, point : point + 4] = rows.reshape(dofs, 4, span // 4)[..., :dofs]
    matrix = np.triu(upper[:, :, :points].reshape(points * dofs, -1))
    matrix += np.triu(matrix, 1).T
    for bound in np.flatnonzero(system.values[: system.counts[0]] > 0):
        row, first = system.rows[bound].reshape(4, -1)[:, :dofs].ravel(), system.segments[bound] * dofs
        matrix[first : first + 4 * dofs, first : first + 4 * dofs] += np.outer(row, row)
    return matrix


@subroutine
def spread(system: System, weights: Weights, slopes: Floats, start: int | np.int64, factor: float) -> None:
    """Add to the next row the slopes (P, from `start` on) by the joints at one time, shared among control points."""
    width = len(system.row) // 4
    for point in range(4):
        add_multiple(system.row, point * width, slopes, start, width, factor * weights[point])


@subroutine
def _add_square(band: Floats, gradient: Floats, segment: int, row: Floats, value: float) -> None:
    dofs, span = band.shape[1], band.shape[2]
    width = span // 4
    for point in range(4):
        for dof in range(dofs):
            at = ((segment + point) * dofs + dof) * span
            add_multiple(band, at, row, point * width, span - point * width, row[point * width + dof])
    add_multiple(gradient, segment * width, row, 0, span, value)


@inlined
def next_noise(system: System) -> float:
    if not len(system.noise):
        return 0.0
    system.counts[1] += 1
    return float(system.noise[system.counts[1] % len(system.noise)])


@subroutine
def add_row(system: System, segment: int, value: float, is_bound: bool | np.bool_) -> float:
    """Add the row that was just written, as a whitened error, and return its cost. A bound counts only if positive.

    A bound beyond the system's room is left out, which the verdict catches if it matters.
    """
    row, count = system.row, system.counts[0]
    if not is_bound:
        value += next_noise(system)
        _add_square(system.band, system.gradient, segment, row, value)
    elif count < len(system.values):
        system.segments[count], system.values[count], system.counts[0] = segment, value, count + 1
        for i in range(len(row)):
            system.rows[count, i] = row[i]
    clear(row)
    return 0.0 if is_bound and value < 0 else value * value / 2


@inlined
def _solve(band: Floats, gradient: Floats, fixed: Bools, damping: float, x: Floats) -> bool:
    """x = −(band + damping)⁻¹ gradient by elimination in place, with fixed variables at zero. False if singular."""
    points, dofs, span = band.shape
    width = span // 4
    for k in range(points):
        for dof in range(dofs):
            pivot = band[k, dof, dof] + damping
            if not (pivot > 0 or fixed[k, dof]):
                return False
            band[k, dof, dof] = inverse = 0.0 if fixed[k, dof] else 1 / pivot
            source, pull = (k * dofs + dof) * span, gradient[k * width + dof]
            for point in range(min(4, points - k) if inverse else 0):
                for other in range(dof + 1 if point == 0 else 0, dofs):
                    factor = -band[k, dof, point * width + other] * inverse
                    at = ((k + point) * dofs + other) * span
                    add_multiple(band, at, band, source + point * width, span - point * width, factor)
                    gradient[(k + point) * width + other] += factor * pull
    clear(x)
    for k in range(points - 1, -1, -1):
        for dof in range(dofs - 1, -1, -1):
            x[k * width + dof] = -(gradient[k * width + dof] + product(band[k, dof], x, k * width)) * band[k, dof, dof]
    return True


@inlined
def _along(system: System, damping: float, step: Floats, direction: Floats) -> tuple[float, float]:
    """The slope and curvature of the damped two-sided cost along `direction`, at `step`."""
    points, dofs, span = system.band.shape
    width = span // 4
    slope = curvature = 0.0
    for k in range(points):
        first = k * width
        for dof in range(dofs):
            row, x, d = system.band[k, dof], step[first + dof], direction[first + dof]
            # The band holds each entry between two control points once, and those within one point twice.
            by_step = product(row, step, first) - product(row[:width], step, first) / 2
            by_direction = product(row, direction, first) - product(row[:width], direction, first) / 2
            slope += d * (system.gradient[first + dof] + by_step + damping * x) + x * by_direction
            curvature += d * (2 * by_direction + damping * d)
    return slope, curvature


@inlined
def _line_minimum(slope: float, curvature: float, values: Floats, changes: Floats) -> float:
    """Where in 0..1 a quadratic plus the bounds on values + t × changes is least, by Newton's method on its slope."""
    low, high, t = 0.0, 1.0, 1.0
    for _ in range(16):
        total, bend = slope + t * curvature, curvature
        for row in range(len(values)):
            change = changes[row] * (values[row] + t * changes[row] > 0)
            total += (values[row] + t * changes[row]) * change
            bend += change * change
        if (total <= 0 and t == 1) or abs(total) < 1e-4 * t * bend:
            break
        low, high = (t, high) if total < 0 else (low, t)
        t = t - total / bend if low < t - total / bend < high else (low + high) / 2
    return t


@subroutine
def minimize(system: System, fixed: Bools, damping: float, band: Floats, vectors: Floats, bounds: Floats) -> float:
    """Put into `vectors[0]` the step that minimises the system's cost, by Newton's method on the active set.

    Returns the decrease, or NaN if the system is singular. `band` is scratch like the system's, `vectors` is
    (3, len(gradient)) and `bounds` is (2, capacity).
    """
    count, width = system.counts[0], system.band.shape[2] // 4
    step, direction, gradient = vectors[0], vectors[1], vectors[2]
    values, changes = bounds[0, :count], bounds[1, :count]
    clear(step)
    for row in range(count):
        values[row] = system.values[row]
    decrease = 0.0
    for _ in range(_MOST_ACTIVE_SETS):
        clear(band)
        clear(gradient)
        add_multiple(band, 0, system.band, 0, band.size, 1.0)
        add_multiple(gradient, 0, system.gradient, 0, len(gradient), 1.0)
        for row in range(count):
            if values[row] > 0:
                _add_square(band, gradient, system.segments[row], system.rows[row], system.values[row])
        if not _solve(band, gradient, fixed, damping, direction):
            return math.nan
        add_multiple(direction, 0, step, 0, len(step), -1.0)
        for row in range(count):
            changes[row] = product(system.rows[row], direction, system.segments[row] * width)
        slope, curvature = _along(system, damping, step, direction)
        t = _line_minimum(slope, curvature, values, changes)
        gain, switched = -t * (slope + t * curvature / 2), False
        for row in range(count):
            after = values[row] + t * changes[row]
            gain += (max(values[row], 0.0) ** 2 - max(after, 0.0) ** 2) / 2
            switched |= (after > 0) != (values[row] > 0)
            values[row] = after
        add_multiple(step, 0, direction, 0, len(step), t)
        decrease += gain
        if not switched or (t > 0.5 and gain < 0.1 * decrease):
            break
    return decrease
