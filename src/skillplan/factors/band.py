"""Holds the tool within the demonstrations' band where they agree, however hard obstacles push elsewhere."""

import numpy as np

from skillplan.factors.pose_error import pose_errors
from skillplan.geometry.arrays import Floats, Ints
from skillplan.inference.chain import Chain, Residuals
from skillplan.jit import kernel


class BandFactor:
    """At each support state, bounds |axes @ error| by `width` for the tool's error from `poses` (N, 7).

    `axes` is (N, 6, 6) in standard deviations per metre or radian; a row of zeros bounds nothing.
    `give` is the standard deviation of a breach, in the same units as `width`.
    """

    def __init__(self, poses: Floats, axes: Floats, width: float, give: float) -> None:
        self._poses, self._axes, self._width = poses, axes / give, width / give

    def linearize(self, chain: Chain) -> Residuals:
        most = 6 * len(self._poses)
        segments, values, jacobian = np.empty(most, np.int64), np.empty(most), np.zeros((most, 4 * chain.dofs))
        count = _band_rows(*pose_errors(chain.tool, self._poses), self._axes, self._width, segments, values, jacobian)
        return Residuals(segments[:count], values[:count], jacobian[:count], one_sided=True)


@kernel
def _band_rows(
    errors: Floats, jacobians: Floats, axes: Floats, width: float, segments: Ints, values: Floats, rows: Floats
) -> int:
    dofs = jacobians.shape[2]
    count = 0
    for i in range(1, len(errors)):
        for axis in axes[i]:
            deviation = 0.0
            for k in range(6):
                deviation += axis[k] * errors[i, k]
            if deviation != 0:
                segments[count], values[count] = i - 1, abs(deviation) - width
                for k in range(6):
                    for dof in range(dofs):
                        rows[count, 2 * dofs + dof] += (axis[k] if deviation > 0 else -axis[k]) * jacobians[i, k, dof]
                count += 1
    return count
