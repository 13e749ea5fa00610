"""Block-tridiagonal least squares, in time linear in the number of states.

Each segment has the upper triangle of a Gram matrix [J r]ᵀ[J r] over its two states, of shape (2d, 2d + 1).
Eliminating a segment's first state leaves a Schur complement on its second, which joins the next segment.
"""

import math

import numpy as np

from skillplan.geometry.arrays import Bools, Floats, Ints
from skillplan.jit import inlined, kernel, subroutine

_MOST_ACTIVE_SETS = 8
_Index = np.uint64  # spares the compiler the handling of negative indices


@inlined
def _add_products(gram: Floats, rows: Floats, a: int, sign: float) -> None:
    """gram[a : a + 2, a:] += sign × rows[:, a : a + 2]ᵀ rows[:, a:]. Four rows at a time keep the registers full."""
    columns = range(_Index(a), _Index(rows.shape[1]))
    upper, lower = gram[a], gram[a + 1]
    for first in range(0, len(rows) - 3, 4):
        p, q, r, s = rows[first], rows[first + 1], rows[first + 2], rows[first + 3]
        p0, q0, r0, s0 = sign * p[a], sign * q[a], sign * r[a], sign * s[a]
        p1, q1, r1, s1 = sign * p[a + 1], sign * q[a + 1], sign * r[a + 1], sign * s[a + 1]
        for b in columns:
            w, x, y, z = p[b], q[b], r[b], s[b]
            upper[b] += p0 * w + q0 * x + r0 * y + s0 * z
            lower[b] += p1 * w + q1 * x + r1 * y + s1 * z
    for row in range(len(rows) - len(rows) % 4, len(rows)):
        p0, p1 = sign * rows[row, a], sign * rows[row, a + 1]
        for b in columns:
            w = rows[row, b]
            upper[b] += p0 * w
            lower[b] += p1 * w


@subroutine
def _add_rows(gram: Floats, jacobian: Floats, values: Floats) -> None:
    width = jacobian.shape[1]
    for a in range(0, width, 2):
        _add_products(gram, jacobian, a, 1.0)
    for row in range(len(values)):
        for a in range(_Index(width)):
            gram[a, width] += jacobian[row, a] * values[row]


@kernel
def accumulate(grams: Floats, segments: Ints, values: Floats, jacobian: Floats) -> float:
    """Add two-sided rows to the Gram matrices, and return their cost."""
    first, cost = 0, 0.0
    for end in range(1, len(values) + 1):
        cost += values[end - 1] ** 2 / 2
        if end == len(values) or segments[end] != segments[first]:
            _add_rows(grams[segments[first]], jacobian[first:end], values[first:end])
            first = end
    return cost


@subroutine
def _eliminate(blocks: Floats, fixed: Bools, damping: Floats) -> bool:
    """Turn Gram matrices into the rows of the Cholesky factor [U y], in place. Fixed variables get empty rows."""
    size, width = blocks.shape[1] // 2, _Index(blocks.shape[2])
    for s in range(len(blocks)):
        block = blocks[s]
        pivots = 2 * size if s == len(blocks) - 1 else size
        for a in range(0, 2 * size, 2):
            _add_products(block, block[: min(a, pivots)], a, -1.0)
            if a >= pivots:
                continue
            state, i = (s, a) if a < size else (s + 1, a - size)
            first = block[a, a] + damping[i]
            over_first = 0.0 if fixed[state, i] else 1 / math.sqrt(first)
            coupling = block[a, a + 1] * over_first
            second = block[a + 1, a + 1] + damping[i + 1]
            over_second = 0.0 if fixed[state, i + 1] else 1 / math.sqrt(second - coupling * coupling)
            if not over_first + over_second < math.inf:
                return False
            block[a, a], block[a + 1, a + 1] = first, second
            for b in range(_Index(a), width):
                block[a, b] *= over_first
                block[a + 1, b] = (block[a + 1, b] - coupling * block[a, b]) * over_second
        if pivots == size:
            for a in range(size):
                source, target = block[size + a, size:], blocks[s + 1, a]
                for b in range(_Index(a), _Index(size)):
                    target[b] += source[b]
                target[2 * size] += source[size]
    return True


@inlined
def _substitute(blocks: Floats, step: Floats) -> None:
    """Solve U step = −y."""
    size = blocks.shape[1] // 2
    for s in range(len(blocks) - 1, -1, -1):
        block, local = blocks[s], step[s * size :]
        for a in range((2 * size if s == len(blocks) - 1 else size) - 1, -1, -1):
            total = block[a, 2 * size]
            for b in range(_Index(a + 1), _Index(2 * size)):
                total += block[a, b] * local[b]
            local[a] = -total / block[a, a] if block[a, a] != 0 else 0.0


@subroutine
def _along(grams: Floats, damping: Floats, step: Floats, direction: Floats) -> tuple[float, float]:
    """The slope and curvature of the damped two-sided cost along `direction`, at `step`."""
    size = grams.shape[1] // 2
    slope = curvature = 0.0
    for s in range(len(grams)):
        gram, x, d = grams[s], step[s * size :], direction[s * size :]
        for a in range(2 * size):
            by_x, by_d = gram[a, a] * x[a] / 2, gram[a, a] * d[a] / 2
            for b in range(_Index(a + 1), _Index(2 * size)):
                by_x += gram[a, b] * x[b]
                by_d += gram[a, b] * d[b]
            slope += d[a] * (gram[a, 2 * size] + by_x) + x[a] * by_d
            curvature += 2 * d[a] * by_d
    for i in range(len(step)):
        slope += damping[i % size] * step[i] * direction[i]
        curvature += damping[i % size] * direction[i] * direction[i]
    return slope, curvature


@inlined
def _line_minimum(slope: float, curvature: float, values: Floats, changes: Floats) -> float:
    """Where in 0..1 a quadratic plus the hinges on values + t × changes is least, by bisection on its slope."""
    low, high, t = 0.0, 1.0, 1.0
    for _ in range(12):
        total = slope + t * curvature
        for row in range(len(values)):
            total += max(values[row] + t * changes[row], 0.0) * changes[row]
        if total <= 0 and t == 1:
            break
        low, high = (t, high) if total < 0 else (low, t)
        t = (low + high) / 2
    return t


@kernel
def minimize(
    grams: Floats,
    segments: Ints,
    values: Floats,
    jacobian: Floats,
    fixed: Bools,
    damping: Floats,
    blocks: Floats,
    changes: Floats,
    direction: Floats,
    step: Floats,
) -> float:
    """Minimise the two-sided cost plus the hinges on the given rows, by Newton's method on the active set.

    Returns the decrease, or NaN if the system is singular. `step` starts at zero. `values` end as they are
    after the step, and `blocks` as the Cholesky factor.
    """
    size = grams.shape[1] // 2
    decrease = 0.0
    for _ in range(_MOST_ACTIVE_SETS):
        source, target = grams.reshape(-1), blocks.reshape(-1)
        for i in range(len(source)):
            target[i] = source[i]
        for row in range(len(values)):
            if values[row] > 0:
                local, at_zero = step[segments[row] * size :], values[row]
                for b in range(_Index(2 * size)):
                    at_zero -= jacobian[row, b] * local[b]
                changes[row] = at_zero
                _add_rows(blocks[segments[row]], jacobian[row : row + 1], changes[row : row + 1])
        if not _eliminate(blocks, fixed, damping):
            return math.nan
        _substitute(blocks, direction)
        for i in range(len(step)):
            direction[i] -= step[i]
        for row in range(len(values)):
            local, change = direction[segments[row] * size :], 0.0
            for b in range(_Index(2 * size)):
                change += jacobian[row, b] * local[b]
            changes[row] = change
        slope, curvature = _along(grams, damping, step, direction)
        t = _line_minimum(slope, curvature, values, changes)
        gain, switched = -t * (slope + t * curvature / 2), False
        for row in range(len(values)):
            after = values[row] + t * changes[row]
            gain += (max(values[row], 0.0) ** 2 - max(after, 0.0) ** 2) / 2
            switched |= (after > 0) != (values[row] > 0)
            values[row] = after
        for i in range(len(step)):
            step[i] += t * direction[i]
        decrease += gain
        if not switched or (t > 0.5 and gain < 0.02 * decrease):
            break
    return decrease
