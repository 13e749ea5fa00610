"""A tool path over the phases 0..1: poses and velocities at uniform support states, cubic in between."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from skillplan.geometry.arrays import Floats, Ints
from skillplan.geometry.splines import cubic_weights
from skillplan.skill import quaternions
from skillplan.skill.lengths import norms

LEVER = 0.1  # metres that count as much as one radian
SMALLEST_SIZE = 0.05  # metres; a skill that only turns still has a scale


@dataclass(frozen=True, eq=False)
class Path:
    positions: Floats  # (K, 3)
    orientations: Floats | None  # (K, 4), with continuous signs
    velocities: Floats  # (K, 3), or (K, 6) with the world-frame angular velocity; per unit phase

    @cached_property
    def phases(self) -> Floats:
        return np.linspace(0, 1, len(self.positions))

    @cached_property
    def size(self) -> float:
        return size_of(self.positions)

    @cached_property
    def lengths(self) -> Floats:
        """(K,) metres along the path."""
        return np.cumsum(norms(np.diff(self.positions, axis=0, prepend=self.positions[:1])))

    @cached_property
    def speeds(self) -> Floats:
        """(K,) speeds, turning included, as multiples of the mean speed."""
        speeds = np.hypot(norms(self.velocities[:, :3]), LEVER * norms(self.velocities[:, 3:])) + 1e-12
        relative: Floats = speeds / speeds.mean()
        return relative

    @cached_property
    def pace(self) -> Floats:
        """(K,) rate of a clock that runs evenly while the tool moves and nearly stands while it pauses."""
        pace = np.hypot(np.tanh(self.speeds / 0.4), 0.1)
        scaled: Floats = pace / integral(pace)[-1]
        return scaled

    @cached_property
    def clock(self) -> Floats:
        """(K,) readings of that clock, from 0 to 1."""
        return integral(self.pace)

    def positions_at(self, phases: Floats, derivative: int = 0) -> Floats:
        return interpolate(self.positions, self.velocities[:, :3], phases, derivative)

    def orientations_at(self, phases: Floats, derivative: int = 0) -> Floats:
        """Quaternions (M, 4), or for the first derivative angular velocities (M, 3)."""
        assert self.orientations is not None
        curve = interpolate(self.orientations, self._quaternion_rates, phases)
        if derivative == 0:
            return quaternions.normalised(curve)
        return quaternions.angular_velocities(curve, interpolate(self.orientations, self._quaternion_rates, phases, 1))

    def shifted(self, deviations: Floats) -> Path:
        """This path moved by (K, 2m or more) deviations: δp and ξ, then their rates."""
        m = self.velocities.shape[1]
        positions, linear = self.positions + deviations[:, :3], self.velocities[:, :3] + deviations[:, m : m + 3]
        if self.orientations is None:
            return Path(positions, None, linear)
        turns = quaternions.exp(deviations[:, 3:6])
        angular = quaternions.spin(deviations[:, 3:6], deviations[:, 9:12])
        angular += quaternions.rotate(turns, self.velocities[:, 3:])
        return Path(positions, quaternions.product(turns, self.orientations), np.hstack([linear, angular]))

    @cached_property
    def _quaternion_rates(self) -> Floats:
        assert self.orientations is not None
        return quaternions.product(np.pad(self.velocities[:, 3:], ((0, 0), (0, 1))), self.orientations) / 2


def size_of(positions: Floats) -> float:
    """Metres across a path (K, 3): the scale against which its spread is loose or tight."""
    farthest = positions[np.argmax(norms(positions - positions[0]))]
    return max(float(norms(positions - farthest).max()), SMALLEST_SIZE)


def integral(rates: Floats) -> Floats:
    """The running integral of (K,) rates at uniform phases."""
    running: Floats = (np.cumsum(rates) - (rates + rates[0]) / 2) / (len(rates) - 1)
    return running


def smoothstep(values: Floats, low: float, high: float) -> tuple[Floats, Floats]:
    """The gentlest rise from 0 at `low` to 1 at `high` that starts and ends at rest, and its slope."""
    x = ((values - low) / (high - low)).clip(0, 1)
    return x * x * (3 - 2 * x), 6 * x * (1 - x) / (high - low)


def hermite_weights(count: int, phases: Floats, derivative: int = 0) -> tuple[Ints, Floats]:
    """For each phase, the support state before it and the (4,) weights of its value and rate and the next one's."""
    return cubic_weights(np.arange(count) / (count - 1), phases, derivative)


def interpolate(values: Floats, rates: Floats, phases: Floats, derivative: int = 0) -> Floats:
    """The cubic through (K, c) values and rates at uniform phases, or a derivative of it."""
    before, weights = hermite_weights(len(values), phases, derivative)
    ends = np.stack([values[before], rates[before], values[before + 1], rates[before + 1]], axis=1)
    curve: Floats = (weights[:, None] @ ends)[:, 0]
    return curve
