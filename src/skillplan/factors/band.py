"""Holds the tool within the demonstrations' band where they agree, however hard obstacles push elsewhere."""

import numpy as np

from skillplan.factors.pose_error import pose_errors
from skillplan.geometry.arrays import Floats, Ints
from skillplan.inference.chain import Chain, Residuals, Stencil
from skillplan.jit import kernel


class BandFactor:
    """Bounds |axes @ error| by `width`, for the tool's error from `poses` (M, 7) at a stencil's times.

    `axes` is (M, 6, 6) in standard deviations per metre or radian; a row of zeros bounds nothing.
    `give` is the standard deviation of a breach, in the same units as `width`. With no stencil, the times
    are those of the support states, whose kinematics are known already.
    """

    def __init__(self, poses: Floats, axes: Floats, width: float, give: float, stencil: Stencil | None = None) -> None:
        self._poses, self._axes, self._width, self._stencil = poses, axes / give, width / give, stencil

    def linearize(self, chain: Chain) -> Residuals:
        tool = chain.tool_at(self._stencil) if self._stencil else chain.tool
        most = 6 * len(self._poses)
        segments, values, jacobian = np.empty(most, np.int64), np.empty(most), np.empty((most, 4 * chain.dofs))
        stencil = self._stencil or chain.stencil(chain.times)
        count = _band_rows(
            *pose_errors(tool, self._poses), *stencil, self._axes, self._width, segments, values, jacobian
        )
        return Residuals(segments[:count], values[:count], jacobian[:count], one_sided=True)


@kernel
def _band_rows(
    errors: Floats,
    jacobians: Floats,
    sample_segments: Ints,
    weights: Floats,
    axes: Floats,
    width: float,
    segments: Ints,
    values: Floats,
    rows: Floats,
) -> int:
    dofs = jacobians.shape[2]
    count = 0
    for i in range(len(errors)):
        for axis in axes[i]:
            deviation = 0.0
            for k in range(6):
                deviation += axis[k] * errors[i, k]
            if deviation != 0:
                segments[count], values[count] = sample_segments[i], abs(deviation) - width
                for dof in range(dofs):
                    slope = 0.0
                    for k in range(6):
                        slope += axis[k] * jacobians[i, k, dof]
                    for end in range(4):
                        rows[count, end * dofs + dof] = weights[i, end] * (slope if deviation > 0 else -slope)
                count += 1
    return count
