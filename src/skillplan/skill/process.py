"""The Gauss-Markov process of deviations from a mean path: δ₀ ~ N(0, P₀), δᵢ₊₁ = Φᵢ δᵢ + wᵢ, wᵢ ~ N(0, Qᵢ)."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from math import comb

import numpy as np

from skillplan.geometry.arrays import Floats, Ints
from skillplan.jit import kernel
from skillplan.skill.lengths import transposed
from skillplan.skill.path import hermite_weights


@dataclass(frozen=True, eq=False)
class Process:
    """K states of D entries: a deviation, then its derivatives with respect to phase."""

    covariances: Floats  # (K, D, D): Pᵢ
    transitions: Floats  # (K - 1, D, D): Φᵢ

    @classmethod
    def from_pairs(cls, covariances: Floats, crosses: Floats) -> Process:
        """The chain with these marginals, and with cov(δᵢ₊₁, δᵢ) = `crosses[i]`."""
        solved: Floats = np.linalg.solve(covariances[:-1], transposed(crosses)).astype(np.float64, copy=False)
        return cls(covariances, np.ascontiguousarray(transposed(solved)))

    @cached_property
    def crosses(self) -> Floats:
        """(K - 1, D, D): cov(δᵢ₊₁, δᵢ)."""
        return self.transitions @ self.covariances[:-1]

    @cached_property
    def noises(self) -> Floats:
        """(K - 1, D, D): Qᵢ."""
        noises = self.covariances[1:] - self.crosses @ transposed(self.transitions)
        symmetric: Floats = (noises + transposed(noises)) / 2
        return symmetric

    def covariances_at(self, phases: Floats, order: int) -> Floats:
        """(M, D, D) covariances of the cubic between the support states. Accelerations are interpolated linearly."""
        count, width, _ = self.covariances.shape
        weights = np.zeros((len(phases), order, 2, order))
        for derivative in range(2):
            before, cubic = hermite_weights(count, phases, derivative)
            weights[:, derivative, :, :2] = cubic.reshape(-1, 2, 2)
        if order == 3:
            fractions = phases * (count - 1) - before
            weights[:, 2, :, 2] = np.stack([1 - fractions, fractions], axis=1)
        left, right = (each_axis(weights[:, :, side], width // order) for side in range(2))
        mixed = right @ self.crosses[before] @ transposed(left)
        covariances: Floats = (
            left @ self.covariances[before] @ transposed(left)
            + right @ self.covariances[before + 1] @ transposed(right)
            + mixed
            + transposed(mixed)
        )
        return covariances

    def marginal(self, indices: Ints, outputs: Floats) -> Process:
        """The chain that fits `outputs[i] @ δᵢ` at the increasing `indices`."""
        firsts, lengths = indices[:-1], np.diff(indices)
        crosses = self.crosses[firsts]
        for step in range(1, int(lengths.max(initial=0))):
            longer = lengths > step
            crosses[longer] = self.transitions[firsts[longer] + step] @ crosses[longer]
        kept = outputs[indices]
        return Process.from_pairs(
            kept @ self.covariances[indices] @ transposed(kept), kept[1:] @ crosses @ transposed(kept[:-1])
        )

    def mapped(self, maps: Floats, inverses: Floats) -> Process:
        """The process of `maps[i] @ δᵢ`."""
        return Process(maps @ self.covariances @ transposed(maps), maps[1:] @ self.transitions @ inverses[:-1])

    def covariance_with(self, functionals: Floats) -> Floats:
        """(K, D, c): the covariance of each state with the c numbers Σᵢ functionals[i]ᵀ δᵢ, in linear time."""
        adjoints = functionals[::-1].copy()
        _propagate(np.ascontiguousarray(transposed(self.transitions[::-1])), adjoints)
        states = self._sources @ adjoints[::-1]
        _propagate(self.transitions, states)
        return states

    def explained(self, gains: Floats) -> Process:
        """What is left once independent unit variables, whose covariance with the states is `gains`, are known."""
        return Process.from_pairs(
            self.covariances - gains @ transposed(gains), self.crosses - gains[1:] @ transposed(gains[:-1])
        )

    def sample(self, count: int, rng: np.random.Generator) -> Floats:
        """(count, K, D) deviations."""
        variances, axes = np.linalg.eigh(self._sources)
        draws = rng.standard_normal((*variances.shape, count))
        states: Floats = axes @ (np.sqrt(variances.clip(min=0))[..., None] * draws)
        _propagate(self.transitions, states)
        return np.moveaxis(states, 2, 0)

    @property
    def _sources(self) -> Floats:
        return np.concatenate([self.covariances[:1], self.noises])


def each_axis(matrices: Floats, m: int) -> Floats:
    """(K, r, r) matrices over derivatives, applied alike to each of m axes: (K, r·m, r·m)."""
    count, order, _ = matrices.shape
    blocks: Floats = matrices[:, :, None, :, None] * np.eye(m)[:, None, :]
    return blocks.reshape(count, order * m, order * m)


def leibniz(factors: Floats) -> Floats:
    """The maps (K, r·m, r·m) from z and its derivatives to A·z and its derivatives.

    `factors` (r, K, m, m) holds A and its first r - 1 derivatives.
    """
    order, count, m, _ = factors.shape
    maps = np.zeros((count, order, m, order, m))
    for row in range(order):
        for column in range(row + 1):
            maps[:, row, :, column] = comb(row, column) * factors[row - column]
    return maps.reshape(count, order * m, order * m)


@kernel
def _propagate(transitions: Floats, states: Floats) -> None:
    """states[i + 1] += transitions[i] @ states[i], from first to last."""
    for i in range(len(transitions)):
        for row in range(states.shape[1]):
            for column in range(states.shape[2]):
                total = 0.0
                for k in range(states.shape[1]):
                    total += transitions[i, row, k] * states[i, k, column]
                states[i + 1, row, column] += total
