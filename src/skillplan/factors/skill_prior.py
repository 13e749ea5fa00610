"""The learned prior, p(x | θ), evaluated on the tool's motion."""

import numpy as np

from skillplan.factors.pose_error import pose_errors
from skillplan.geometry.arrays import Floats
from skillplan.inference.chain import Chain, Residuals


def whiten(transitions: Floats, noises: Floats) -> Floats:
    """Q^-½ [−Φ, I] for each segment, as (N − 1, 2, d, d)."""
    whiteners = np.linalg.inv(np.linalg.cholesky(noises))
    return np.stack([-whiteners @ transitions, whiteners], axis=1)


class SkillFactor:
    """The tool's deviations δ from the skill's mean follow δ' = Φ δ + w, with w ~ N(0, Q).

    Args:
        poses: (N, 7) the mean position and orientation.
        velocities: (N, m) the mean velocity per unit phase; m is 6 with orientation, else 3.
        weights: from `whiten`.
        duration: seconds per unit phase.
    """

    def __init__(self, poses: Floats, velocities: Floats, weights: Floats, duration: float) -> None:
        self._poses, self._velocities, self._weights, self._duration = poses, velocities, weights, duration
        self._segments = np.arange(len(weights)).repeat(weights.shape[-1])

    def linearize(self, chain: Chain) -> Residuals:
        tool, n, m = chain.tool, chain.dofs, self._velocities.shape[1]
        errors, jacobians = pose_errors(tool, self._poses)
        # Each state's deviation and its Jacobian by (q, q̇), side by side, so that one product whitens both.
        local = np.zeros((len(errors), 2 * m, 2 * n + 1))
        local[:, :m, :n], local[:, :m, -1] = jacobians[:, :m], errors[:, :m]
        local[:, m:, :n], local[:, m:, n:-1] = tool.twist_jacobians.mT[:, :m], tool.jacobians.mT[:, :m]
        local[:, m:, -1] = tool.twists[:, :m]
        local[:, m:] *= self._duration
        local[:, m:, -1] -= self._velocities
        local[0, m:] = 0  # the first velocity is given, and slowing the motion must not make it a deviation
        before, after = self._weights[:, 0] @ local[:-1], self._weights[:, 1] @ local[1:]
        jacobian = np.concatenate([before[..., :-1], after[..., :-1]], axis=2)
        return Residuals(self._segments, (before[..., -1] + after[..., -1]).ravel(), jacobian.reshape(-1, 4 * n))
