"""One way to perform a skill, in the world frame: all that a planner needs to know of it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from skillplan.errors import SkillplanError
from skillplan.geometry.arrays import Bools, Floats
from skillplan.skill.bending import channel_events
from skillplan.skill.conditioning import Conditioner, Slot, Value, split
from skillplan.skill.conditioning import Observation as Observation
from skillplan.skill.handling.record import Handling
from skillplan.skill.lengths import norms, transposed
from skillplan.skill.path import Path
from skillplan.skill.process import Process
from skillplan.skill.quaternions import shortest_turns, skew
from skillplan.skill.reading import Constraints, Reading
from skillplan.skill.stage import Stage

_MOST_CACHED = 16
_FREEDOM = 9  # of the Student distribution by which routes are ranked
_PINNED = 1e-4  # metres of spread, which only an earlier observation leaves


@dataclass(frozen=True, eq=False, repr=False)
class Route:
    """A mean path at K uniform phases, and a Gauss-Markov process of deviations from it.

    With m = 6, or 3 without orientation, a deviation has d = 2m entries (δp, ξ, δv, δω), where
    R = exp(ξ)·R̄ and δω = ω − ω̄, in the world frame. Rates are per unit phase.
    """

    weight: float  # the share of the demonstrations that went this way
    duration: float  # seconds
    path: Path
    process: Process  # of (δp, ξ) and their own derivatives, which at third order include the second
    channels: dict[str, Floats]  # (K,) each
    relevance: Floats  # (2, K, objects): how far each phase follows each object and not the world; and its rate
    reading: Reading
    handling: Handling | None = None  # what it holds, pushes and touches
    _conditioners: dict[tuple[tuple[Slot, ...], bool], tuple[Conditioner, Floats]] = field(
        default_factory=dict, init=False
    )

    @property
    def phases(self) -> Floats:
        """(K,)"""
        return self.path.phases

    @property
    def positions(self) -> Floats:
        """(K, 3)"""
        return self.path.positions

    @property
    def orientations(self) -> Floats | None:
        """(K, 4), if orientation is part of the skill."""
        return self.path.orientations

    @property
    def velocities(self) -> Floats:
        """(K, m)"""
        return self.path.velocities

    @property
    def order(self) -> int:
        return int(self.process.covariances.shape[1] // self.velocities.shape[1])

    @cached_property
    def stages(self) -> tuple[Stage, ...]:
        """They tile the support states. Two stages of travel are never neighbours."""
        return self.reading.stages(self.bounds, self.duration)

    @property
    def work(self) -> Bools:
        """(K,) whether each support state belongs to work, as those between work and travel do."""
        return self.reading.work

    @property
    def bounds(self) -> Floats:
        """(K, 6, 6) block diagonal. The task is kept while each block takes its part of the pose error to at most 1.

        The error is that of `robot.tool_error`, from the mean and about the `free_axes`. A row is a principal axis
        divided by its radius, or zeros for a free direction. The last state is bounded even in travel.
        """
        return self._constraints.bounds

    @property
    def free_axes(self) -> Floats:
        """(K, 3) the unit axis about which the tool may turn freely, or zeros."""
        return self._constraints.free_axes

    @property
    def freed_axes(self) -> Floats:
        """(K, 3) those of the `free_axes` that the user has freed, which the prior has to ignore too."""
        return self._constraints.freed_axes

    @cached_property
    def covariances(self) -> Floats:
        """(K, d, d)"""
        return self._outputs @ self.process.covariances @ transposed(self._outputs)

    @cached_property
    def spreads(self) -> Floats:
        """(K,) root-mean-square distance of the position from its mean, in metres."""
        spreads: Floats = np.sqrt(np.einsum("kii->k", self.process.covariances[:, :3, :3]))
        return spreads

    def chain(self, indices: ArrayLike, order: int = 2) -> tuple[Floats, Floats]:
        """Transitions and noises (M - 1, d, d) of the deviations at M increasing support indices.

        A third-order skill also offers `order` 3, at which δa and δα follow δv and δω, and d = 3m.
        """
        if order > self.order:
            raise SkillplanError(f"This skill is of order {self.order}; learn it with order={order}.")
        outputs = self._outputs if order == 2 else self._third_order_outputs()
        marginal = self.process.marginal(np.asarray(indices, dtype=np.int64), outputs)
        return marginal.transitions, marginal.noises

    def expected(self, observations: Sequence[Observation]) -> Floats:
        """(K, d) deviations that meet the observations and otherwise keep to the skill.

        A start never moves work beyond its bounds, so a start that is far from work at phase 0 is not met.
        """
        conditioner, responses, values = self._prepared(observations)
        return (responses @ conditioner.amounts(values)).reshape(len(self.positions), -1)

    def given(self, observations: Sequence[Observation]) -> Route:
        """This route after the observations: its mean meets them all, and its spread closes around them."""
        conditioner, _, values = self._prepared(observations, meet_start=True)
        path = self.path.shifted(conditioner.responses @ conditioner.amounts(values))
        return replace(self, path=path, process=self.process.explained(conditioner.gains))

    def novelty(self, observations: Sequence[Observation]) -> float:
        """How far the least expected position or orientation lies from the demonstrations, in standard deviations."""
        conditioner, _, values = self._prepared(observations)
        return float(conditioner.surprises(values).max(initial=0.0))

    def log_likelihood(self, observations: Sequence[Observation]) -> float:
        """For ranking routes: the log of weight times density, with Student's heavy tails, up to a constant."""
        conditioner, _, values = self._prepared(observations)
        tails = (_FREEDOM + 3) / 2 * np.log1p(conditioner.surprises(values) ** 2 / _FREEDOM)
        return float(np.log(self.weight) - conditioner.log_volume - tails.sum())

    def nearest_phase(self, position: ArrayLike | None, orientation: ArrayLike | None = None) -> float:
        """The phase, short of both ends, at which the mean passes nearest to a position, or else to an orientation."""
        if position is not None:
            distances = norms(self.positions - np.asarray(position))
        elif orientation is not None and self.orientations is not None:
            distances = norms(shortest_turns(self.orientations, np.asarray(orientation, dtype=np.float64)))
        else:
            return 0.5
        inner = np.abs(self.path.clock - 0.5) < 0.45
        return float(self.phases[inner][np.argmin(distances[inner])])

    def __repr__(self) -> str:
        return f"<Route: weight {self.weight:.2f}, {self.duration:.2f} s, {self.path.size:.2f} m across>"

    @cached_property
    def _constraints(self) -> Constraints:
        return self.reading.constraints(self.path)

    @cached_property
    def _outputs(self) -> Floats:
        """(K, d, D) maps from the process's states to deviations. To first order, δω = ξ′ − ω̄ × ξ."""
        count, m = self.velocities.shape
        outputs = np.tile(np.eye(2 * m, self.process.covariances.shape[1]), (count, 1, 1))
        if self.orientations is not None:
            outputs[:, 9:12, 3:6] = -skew(self.velocities[:, 3:])
        return outputs

    def _third_order_outputs(self) -> Floats:
        """(K, D, D) as `_outputs`, with the rates of δv and δω."""
        count, m = self.velocities.shape
        outputs = np.tile(np.eye(3 * m), (count, 1, 1))
        if self.orientations is not None:
            outputs[:, 9:12, 3:6] = outputs[:, 15:, 9:12] = -skew(self.velocities[:, 3:])
            outputs[:, 15:, 3:6] = -skew(np.gradient(self.velocities[:, 3:], self.phases, axis=0))
        return outputs

    def _prepared(
        self, observations: Sequence[Observation], meet_start: bool = False
    ) -> tuple[Conditioner, Floats, list[Value]]:
        slots, values = split(observations, oriented=self.orientations is not None)
        key = slots, meet_start and bool(self.work[0])
        prepared = self._conditioners.get(key)
        if prepared is None:
            events = channel_events(self.channels) + np.flatnonzero(self.spreads < _PINNED).tolist()
            conditioner = Conditioner(self.path, self.process, self.work, self.bounds, events, *key)
            prepared = conditioner, np.concatenate(self._outputs @ conditioner.responses)
            if len(self._conditioners) >= _MOST_CACHED:
                self._conditioners.clear()
            self._conditioners[key] = prepared
        return *prepared, values
