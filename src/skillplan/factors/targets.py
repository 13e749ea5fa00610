"""Starts, goals and via-points: observations of the tool or of the joints at one time."""

import numpy as np

from skillplan.factors.pose_error import pose_errors
from skillplan.geometry.arrays import Floats
from skillplan.inference.chain import Chain, Residuals, Stencil

POSITION, ORIENTATION = slice(0, 3), slice(3, 6)


class ToolFactor:
    """The `part` of the tool's error from `pose` (7,) is zero, or within `width` on each axis.

    `give` is the standard deviation of a breach, in metres or radians like `width`.
    """

    def __init__(self, stencil: Stencil, pose: Floats, part: slice, width: float, give: float) -> None:
        self._stencil, self._poses, self._part, self._width, self._give = stencil, pose[None], part, width, give

    def linearize(self, chain: Chain) -> Residuals:
        errors, jacobians = pose_errors(chain.tool_at(self._stencil), self._poses)
        return _bounded(chain, self._stencil, errors[:, self._part], jacobians[:, self._part], self._width, self._give)


class JointFactor:
    """As `ToolFactor`, for joint positions."""

    def __init__(self, stencil: Stencil, positions: Floats, width: float, give: float) -> None:
        self._stencil, self._positions, self._width, self._give = stencil, positions, width, give

    def linearize(self, chain: Chain) -> Residuals:
        errors = chain.positions_at(self._stencil) - self._positions
        return _bounded(chain, self._stencil, errors, np.eye(chain.dofs)[None], self._width, self._give)


def _bounded(chain: Chain, stencil: Stencil, errors: Floats, jacobians: Floats, width: float, give: float) -> Residuals:
    if width:
        errors, jacobians = np.hstack([errors, -errors]) - width, np.hstack([jacobians, -jacobians])
    return chain.residuals(stencil, errors / give, jacobians / give, one_sided=width > 0)
