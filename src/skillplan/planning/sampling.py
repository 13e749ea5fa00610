"""Posterior samples by randomised MAP: add each prior's own noise to its residuals, and solve again.

That is exact for a linear problem, and unlike a draw from the Gaussian approximation it respects obstacles.
"""

import numpy as np

from skillplan.factors.skill_prior import SkillFactor
from skillplan.factors.smoothness import SmoothnessFactor
from skillplan.inference.chain import Chain, Factor, Residuals


class Perturbation:
    """One draw of noise, which stays the same through all solves of one sample."""

    def __init__(self, rng: np.random.Generator) -> None:
        self._seed = int(rng.integers(2**63))

    def __call__(self, factors: list[Factor]) -> list[Factor]:
        return [
            _Noisy(factor, (self._seed, place)) if isinstance(factor, SkillFactor | SmoothnessFactor) else factor
            for place, factor in enumerate(factors)
        ]


class _Noisy:
    def __init__(self, factor: Factor, seed: tuple[int, int]) -> None:
        self._factor, self._seed = factor, seed

    def linearize(self, chain: Chain) -> Residuals:
        residuals = self._factor.linearize(chain)
        noise = np.random.default_rng(self._seed).standard_normal(len(residuals.values))
        return residuals._replace(values=residuals.values + noise)
