"""One damped Gauss-Newton step on a single configuration, within the joint limits.

A `system` is (joints + 1, joints + 1). Row i holds row i of JᵀJ and then entry i of Jᵀr. The last row holds the
residual that is being added: its gradient, and then its value.
"""

import math

from skillplan.geometry.arrays import Floats
from skillplan.jit import subroutine
from skillplan.search.joint_space import LOWER, UPPER

_LONGEST_STEP = 0.6  # rad or m, of any joint


@subroutine
def add_residual(system: Floats) -> None:
    """Add the residual in the last row, and clear that row."""
    dofs = len(system) - 1
    for i in range(dofs):
        gradient, system[dofs, i] = system[dofs, i], 0.0
        system[i, i] += gradient * gradient
        for j in range(i + 1, dofs + 1):
            system[i, j] += gradient * system[dofs, j]
    system[dofs, dofs] = 0.0


@subroutine
def begin_with_pose(system: Floats, rows: Floats, weights: Floats) -> float:
    """Start a system from a linearised pose error, `rows` (joints + 1, 6). Returns the weighted error's length."""
    dofs, square = len(system) - 1, 0.0
    for i in range(dofs + 1):
        for j in range(dofs + 1):
            system[i, j] = 0.0
    for a in range(6):
        for b in range(6):
            if weights[a, b] != 0:
                for i in range(dofs + 1):
                    system[dofs, i] += weights[a, b] * rows[i, b]
        square += system[dofs, dofs] ** 2
        add_residual(system)
    return math.sqrt(square)


@subroutine
def take_step(system: Floats, damping: float, table: Floats, q: Floats) -> None:
    """Move `q` by the step that solves the system, which is used up."""
    dofs = len(q)
    for i in range(dofs):  # a joint that is pressed against a limit leaves the work to the others
        pressed = q[i] <= table[LOWER, i] if system[i, dofs] > 0 else q[i] >= table[UPPER, i]
        system[i, i] += 1e12 if pressed else damping
    for pivot in range(dofs):  # Gaussian elimination, on the upper triangle alone
        system[pivot, pivot] = 1 / system[pivot, pivot]
        for i in range(pivot + 1, dofs):
            factor = system[pivot, i] * system[pivot, pivot]
            for j in range(i, dofs + 1):
                system[i, j] -= factor * system[pivot, j]
    longest = _LONGEST_STEP
    for i in range(dofs - 1, -1, -1):
        for j in range(i + 1, dofs):
            system[i, dofs] -= system[i, j] * system[j, dofs]
        system[i, dofs] *= system[i, i]
        longest = max(longest, abs(system[i, dofs]))
    for i in range(dofs):
        q[i] = min(max(q[i] - system[i, dofs] * _LONGEST_STEP / longest, table[LOWER, i]), table[UPPER, i])
