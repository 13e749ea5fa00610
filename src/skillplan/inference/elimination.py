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
def _add_row(gram: Floats, jacobian: Floats, value: float) -> None:
    width = _Index(len(jacobian))
    for a in range(width):
        weight = jacobian[a]
        if weight != 0:
            for b in range(_Index(a), width):
                gram[a, b] += weight * jacobian[b]
            gram[a, width] += weight * value


@inlined
def _add_four_rows(gram: Floats, jacobian: Floats, values: Floats) -> None:
    """As `_add_row`, with a quarter of the stores."""
    width = _Index(jacobian.shape[1])
    for a in range(width):
        w, x, y, z = jacobian[0, a], jacobian[1, a], jacobian[2, a], jacobian[3, a]
        for b in range(_Index(a), width):
            gram[a, b] += w * jacobian[0, b] + x * jacobian[1, b] + y * jacobian[2, b] + z * jacobian[3, b]
        gram[a, width] += w * values[0] + x * values[1] + y * values[2] + z * values[3]


@kernel
def accumulate(grams: Floats, segments: Ints, values: Floats, jacobian: Floats) -> float:
    """Add two-sided rows to the Gram matrices, and return their cost."""
    row = 0
    while row < len(values):
        segment = segments[row]
        if row + 3 < len(values) and segment == segments[row + 1] == segments[row + 2] == segments[row + 3]:
            _add_four_rows(grams[segment], jacobian[row:], values[row:])
            row += 4
        else:
            _add_row(grams[segment], jacobian[row], values[row])
            row += 1
    cost = 0.0
    for value in values:
        cost += value * value / 2
    return cost


@subroutine
def _eliminate(blocks: Floats, fixed: Bools, damping: Floats) -> bool:
    """Turn Gram matrices into the rows of the Cholesky factor [U y], in place. Fixed variables get empty rows."""
    size, width = blocks.shape[1] // 2, _Index(blocks.shape[2])
    for s in range(len(blocks)):
        block = blocks[s]
        pivots = 2 * size if s == len(blocks) - 1 else size
        for a in range(2 * size):
            done = min(a, pivots)
            if a < pivots:
                block[a, a] += damping[a % size]
            for p in range(0, done - 3, 4):
                w, x, y, z = block[p, a], block[p + 1, a], block[p + 2, a], block[p + 3, a]
                for b in range(_Index(a), width):
                    block[a, b] -= w * block[p, b] + x * block[p + 1, b] + y * block[p + 2, b] + z * block[p + 3, b]
            for p in range(done - done % 4, done):
                w = block[p, a]
                for b in range(_Index(a), width):
                    block[a, b] -= w * block[p, b]
            if a < pivots:
                is_fixed = fixed[s + a // size, a % size]
                if not (is_fixed or block[a, a] > 0):
                    return False
                inverse = 0.0 if is_fixed else 1 / math.sqrt(block[a, a])
                for b in range(_Index(a), width):
                    block[a, b] *= inverse
            else:
                for b in range(a, 2 * size):
                    blocks[s + 1, a - size, b - size] += block[a, b]
                blocks[s + 1, a - size, 2 * size] += block[a, 2 * size]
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
                _add_row(blocks[segments[row]], jacobian[row], at_zero)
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
