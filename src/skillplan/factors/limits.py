"""Joint limits, as bounds on each segment's Bézier control points, whose hull contains the curve."""

import numpy as np

from skillplan.geometry.arrays import Floats, Ints
from skillplan.inference.chain import Chain, Residuals
from skillplan.jit import kernel
from skillplan.robot.robot import Robot

_POSITION_MARGIN = 0.004  # rad or m
_RATE_MARGIN = 0.04  # of a velocity or acceleration limit
_USABLE_ACCELERATION = 0.6  # of the limit; a cubic through samples may overshoot a reversal by two thirds
_FORESIGHT = 100  # margins from its bound within which a value is shown to the solver

# Two control points each of position, velocity and acceleration. On a segment of h seconds, they are
# (_TERMS[0] + _TERMS[1] h + _TERMS[2] / h + _TERMS[3] / h²) @ (q, q̇, q', q̇').
_TERMS = np.zeros((4, 6, 4))
_TERMS[0, :4] = [[1, 0, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1], [0, -1, 0, -1]]
_TERMS[1, :2] = [[0, 1 / 3, 0, 0], [0, 0, 0, -1 / 3]]
_TERMS[2, 3:6] = [[-3, 0, 3, 0], [0, -4, 0, -2], [0, 2, 0, 4]]
_TERMS[3, 4:6] = [[-6, 0, 6, 0], [6, 0, -6, 0]]


class LimitFactor:
    """Position limits and, if `rates`, velocity and acceleration limits. `give` is a breach's deviation in margins.

    `excused` is a motion in the layout of `Chain.ends` that is known to keep the limits, so that nothing
    less is asked of any control point.
    """

    def __init__(self, robot: Robot, times: Floats, give: float, *, rates: bool, excused: Floats | None = None) -> None:
        h = (times[1:] - times[:-1])[:, None, None]
        terms = _TERMS if rates else _TERMS[:, :2]
        self._weights = terms[0] + terms[1] * h + (terms[2] + terms[3] / h) / h
        top = np.array([robot.upper, robot.max_velocity, _USABLE_ACCELERATION * robot.max_acceleration])
        bottom, margins = -top, _RATE_MARGIN * top
        bottom[0], margins[0] = robot.lower, _POSITION_MARGIN
        inset = np.minimum(margins, (top - bottom) / 2)
        self._bounds = np.array([bottom + inset, top - inset, margins * give]).repeat(2, axis=1)
        self._foresight = _FORESIGHT / give
        self._excused = np.zeros((len(h), 6, top.shape[1]))
        if rates and excused is not None:
            self._excused[:, 2:] = (np.abs(self._weights[:, 2:] @ excused) - self._bounds[1, 2:]).clip(min=0)

    def linearize(self, chain: Chain) -> Residuals:
        most = len(self._weights) * self._weights.shape[1] * chain.dofs
        segments, values, jacobian = np.empty(most, np.int64), np.empty(most), np.empty((most, 4 * chain.dofs))
        count = _limit_rows(
            chain.ends, self._weights, self._bounds, self._excused, self._foresight, segments, values, jacobian
        )
        return Residuals(segments[:count], values[:count], jacobian[:count], one_sided=True)


@kernel
def _limit_rows(
    ends: Floats,
    weights: Floats,
    bounds: Floats,
    excused: Floats,
    foresight: float,
    segments: Ints,
    values: Floats,
    rows: Floats,
) -> int:
    dofs = ends.shape[2]
    count = 0
    for s in range(len(ends)):
        for term in range(weights.shape[1]):
            for dof in range(dofs):
                value = 0.0
                for k in range(4):
                    value += weights[s, term, k] * ends[s, k, dof]
                below, above, give = bounds[0, term, dof] - value, value - bounds[1, term, dof], bounds[2, term, dof]
                breach = max(below, above) - excused[s, term, dof]
                if breach > -foresight * give:
                    segments[count], values[count] = s, breach / give
                    for column in range(4 * dofs):
                        rows[count, column] = 0.0
                    for k in range(4):
                        rows[count, k * dofs + dof] = weights[s, term, k] / (give if above > below else -give)
                    count += 1
    return count
