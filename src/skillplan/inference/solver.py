"""MAP inference over a chain: damped Gauss-Newton steps that foresee one-sided bounds."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from skillplan.errors import SkillplanError
from skillplan.geometry.arrays import Bools, Floats
from skillplan.inference.chain import Chain, Factor
from skillplan.inference.elimination import accumulate, minimize

_MOST_ITERATIONS = 12
FIRST_DAMPING = 10.0  # per rad² or m² of a position
_LONGEST_STEP = 0.35  # rad or m; distances and kinematics are no longer near linear beyond it
_SETTLED_STEP = 0.03  # rad or m; the approximation is good to a millimetre within it
# A step is the last if it promises less than this share of the cost plus this much. A posterior sample
# costs some hundreds more than the optimum.
_SETTLED_SHARE, _SETTLED_COST = 0.07, 7.0


class Linearization:
    """The posterior's Gaussian approximation about one chain."""

    def __init__(self, chain: Chain, factors: Sequence[Factor], fixed: Bools) -> None:
        """`fixed` has the shape of the chain's states, and marks those that are known exactly."""
        self.chain, self.fixed = chain, fixed
        width = 4 * chain.dofs
        self._grams = np.zeros((len(chain.times) - 1, width, width + 1))
        self.cost = 0.0
        bounds = [(np.empty(0, np.int64), np.empty(0), np.empty((0, width)))]
        for factor in factors:
            segments, values, jacobian, one_sided = factor.linearize(chain)
            if one_sided:
                bounds.append((segments, values, jacobian))
            else:
                self.cost += accumulate(self._grams, segments, values, jacobian)
        self._segments, self._values, self._jacobian = map(np.concatenate, zip(*bounds))
        self.cost += float(np.maximum(self._values, 0) @ self._values) / 2

    def step(self, damping: float = 0.0) -> tuple[Floats, float]:
        """The change of states that minimises the approximation, and the fall in cost that it promises."""
        return self._minimize(damping, np.empty_like(self._grams))

    def covariances(self) -> Floats:
        """The marginal covariance of each state, (N, 2 × joints, 2 × joints): the diagonal blocks of the inverse."""
        blocks = np.empty_like(self._grams)
        if math.isnan(self._minimize(0.0, blocks)[1]):
            raise SkillplanError("The factors leave some state undetermined, so it has no covariance.")
        size = 2 * self.chain.dofs
        diagonals = np.triu(np.concatenate([blocks[:, :size, :size], blocks[-1:, size:, size:-1]]))
        inverses = np.linalg.inv(diagonals + self.fixed[:, None] * np.eye(size)) * ~self.fixed[:, None]
        covariances: Floats = inverses @ inverses.mT
        gains = inverses[:-1] @ blocks[:, :size, size:-1]
        for i in reversed(range(len(gains))):
            covariances[i] += gains[i] @ covariances[i + 1] @ gains[i].T
        return covariances

    def _minimize(self, damping: float, blocks: Floats) -> tuple[Floats, float]:
        step, direction = np.zeros((2, self.chain.states.size))
        dampings = np.zeros(2 * self.chain.dofs)
        dampings[: self.chain.dofs] = damping
        values, changes = self._values.copy(), np.empty_like(self._values)
        decrease = minimize(
            self._grams, self._segments, values, self._jacobian, self.fixed, dampings, blocks, changes, direction, step
        )
        return step.reshape(self.chain.states.shape), decrease


def solve(
    chain: Chain, factors: Sequence[Factor], fixed: Bools, last_step: float = math.inf, damping: float = FIRST_DAMPING
) -> Chain:
    """The most probable chain near a first guess.

    It stops once a step promises little and moves no joint by more than `last_step`. Every step is taken:
    one that leaves a tight prior's curved valley costs more at first, and the next step mends that.
    """
    here, was_settled = Linearization(chain, factors, fixed), False
    for remaining in reversed(range(_MOST_ITERATIONS)):
        step, promised = here.step(damping)
        if math.isnan(promised):
            damping = 10 * damping + 1
            continue
        moves = step[:, : chain.dofs]
        length = float(np.abs(moves).max())
        if length > _LONGEST_STEP:
            step *= _LONGEST_STEP / length
            damping *= length / _LONGEST_STEP
        chain = here.chain.with_states(here.chain.states + step)
        settled = promised < _SETTLED_SHARE * here.cost + _SETTLED_COST
        if ((settled or length < _SETTLED_STEP) and length < last_step) or not remaining:
            break
        there = Linearization(chain, factors, fixed)
        # Steps that gain little but stay long are wandering along a valley's floor.
        wandering, was_settled = settled and was_settled, settled
        if wandering or here.cost - there.cost < 0.25 * promised:
            damping = 4 * max(damping, promised / float(np.square(moves).sum()) / 2)
        else:
            damping /= 2
        here = there
    return chain
