"""The constant-velocity prior on joint states, p(θ)."""

import numpy as np

from skillplan.geometry.arrays import Floats
from skillplan.inference.chain import Chain, Residuals

# On a segment of length h, whitened rows over (q, q̇, q', q̇') are _ROWS × h^_POWERS. The first two are the
# inverse square root of [[h³/3, h²/2], [h²/2, h]] times the transition's error; the third is the travel.
_ROWS = np.array([[-(12**0.5), -(3**0.5), 12**0.5, -(3**0.5)], [0, -1, 0, 1], [-1, 0, 1, 0]])
_POWERS = np.array([[-1.5, -0.5, -1.5, -0.5], [-0.5] * 4, [-0.5] * 4])


class SmoothnessFactor:
    """White noise on acceleration, and a weak pull toward standing still that keeps spare joints from drifting.

    With time in units of the whole duration, the cost is ½∫(q̈ / agility)² + ½∫(q̇ / travel)². If `centre` is given,
    in the layout of `Chain.ends`, q is measured from it.
    """

    def __init__(
        self, times: Floats, dofs: int, duration: float, agility: float, travel: float, centre: Floats | None = None
    ) -> None:
        h = (times[1:] - times[:-1]) / duration
        scales = np.outer([1 / agility, 1 / agility, 1 / travel], [1, duration, 1, duration])
        self._weights = _ROWS * scales * h[:, None, None] ** _POWERS
        jacobian = np.zeros((len(h), 3, dofs, 4, dofs))
        jacobian[:, :, np.arange(dofs), :, np.arange(dofs)] = self._weights
        self._jacobian = jacobian.reshape(-1, 4 * dofs)
        self._segments = np.arange(len(h)).repeat(3 * dofs)

        self._offset = 0.0 if centre is None else self._weights @ centre

    def linearize(self, chain: Chain) -> Residuals:
        return Residuals(self._segments, (self._weights @ chain.ends - self._offset).ravel(), self._jacobian)
