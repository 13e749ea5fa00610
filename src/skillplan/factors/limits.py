"""Joint ranges, as bounds on the control points, whose hull contains the path."""

import numpy as np

from skillplan.geometry.arrays import Bools, Floats
from skillplan.inference.banded import System, add_row
from skillplan.jit import subroutine

_GIVE = 2e-4  # rad or m: the standard deviation of a breach
_FORESIGHT = 0.4  # rad or m from its bound within which a control point is shown to the solver


@subroutine
def add_limits(system: System, controls: Floats, fixed: Bools, ranges: Floats) -> float:
    """`ranges` is (2, joints): the lowest and the highest position."""
    cost = 0.0
    for point in range(len(fixed)):
        segment = min(point, len(fixed) - 4)
        for dof in range(fixed.shape[1]):
            below, above = ranges[0, dof] - controls[point, dof], controls[point, dof] - ranges[1, dof]
            if max(below, above) > -_FORESIGHT and not fixed[point, dof]:
                system.row[(point - segment) * controls.shape[1] + dof] = (1 if above > below else -1) / _GIVE
                cost += add_row(system, segment, max(below, above) / _GIVE, np.bool_(True))
    return cost
