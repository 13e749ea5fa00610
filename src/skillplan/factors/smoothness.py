"""The constant-velocity prior on joint states, p(θ)."""

import numpy as np

from skillplan.geometry.arrays import Floats
from skillplan.inference.chain import Chain, Residuals


class SmoothnessFactor:
    """White noise on acceleration, and a weak pull toward standing still that keeps spare joints from drifting.

    With time in units of the whole duration, the cost is ½∫(q̈ / agility)² + ½∫(q̇ / travel)².
    """

    def __init__(self, times: Floats, dofs: int, duration: float, agility: float, travel: float) -> None:
        h = (times[1:] - times[:-1]) / duration
        # Rows of the inverse square root of [[h³/3, h²/2], [h²/2, h]] times the transition's error.
        self._weights = np.zeros((len(h), 3, 4))
        self._weights[:, 0, 0], self._weights[:, 0, 2] = -(12**0.5) / agility * h**-1.5, 12**0.5 / agility * h**-1.5
        self._weights[:, 0, 1] = self._weights[:, 0, 3] = -(3**0.5) * duration / agility * h**-0.5
        self._weights[:, 1, 1], self._weights[:, 1, 3] = -duration / agility * h**-0.5, duration / agility * h**-0.5
        self._weights[:, 2, 0], self._weights[:, 2, 2] = -(h**-0.5) / travel, h**-0.5 / travel
        jacobian = np.zeros((len(h), 3, dofs, 4, dofs))
        jacobian[:, :, np.arange(dofs), :, np.arange(dofs)] = self._weights
        self._jacobian = jacobian.reshape(-1, 4 * dofs)
        self._segments = np.arange(len(h)).repeat(3 * dofs)

    def linearize(self, chain: Chain) -> Residuals:
        return Residuals(self._segments, (self._weights @ chain.ends).ravel(), self._jacobian)
