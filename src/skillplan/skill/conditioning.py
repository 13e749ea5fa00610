"""Conditioning a route on starts, goals and via-points.

As far as the demonstrations can explain an observation, this is Gaussian conditioning. The rest, which a
Gaussian would amplify or carry into the ending, is taken up by a smooth local bend.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from skillplan.errors import SkillplanError
from skillplan.geometry.arrays import Bools, Floats, checked_array, checked_size
from skillplan.geometry.pose import checked_quaternion
from skillplan.geometry.rotations import Quaternion, turn_between
from skillplan.geometry.vectors import Vector, subtract
from skillplan.skill.bending import bend
from skillplan.skill.lengths import transposed
from skillplan.skill.path import Path, hermite_weights
from skillplan.skill.process import Process

_TYPICAL = 3.0  # the mean squared Mahalanobis distance of a demonstration from the mean, in three dimensions
_MOST_GAIN = 1.5  # how much further than the observed point any other may be moved
_GAIN_LEVER = 0.3  # metres that count as much as one radian, in that comparison
_HARD = 1e-5  # metres or radians of noise, which keep a conditioned process at full rank


@dataclass(frozen=True, init=False)
class Observation:
    """Where the tool is at a phase, in the world frame; within `tolerance` metres and `angle_tolerance` radians."""

    phase: float
    position: Vector | None
    orientation: Quaternion | None
    tolerance: float
    angle_tolerance: float

    def __init__(
        self,
        phase: float,
        position: ArrayLike | None = None,
        orientation: ArrayLike | None = None,
        tolerance: float = 0.0,
        angle_tolerance: float = 0.0,
    ) -> None:
        if checked_size(phase, "A phase", allow_zero=True) > 1:
            raise SkillplanError(f"A phase must lie between 0 and 1, not {phase!r}.")
        vars(self).update(
            phase=float(phase),
            position=None if position is None else tuple(checked_array(position, "A position", (3,)).tolist()),
            orientation=None if orientation is None else checked_quaternion(orientation, "An xyzw quaternion"),
            tolerance=checked_size(tolerance, "A tolerance", allow_zero=True),
            angle_tolerance=checked_size(angle_tolerance, "An angle tolerance", allow_zero=True),
        )


class Slot(NamedTuple):
    """Three observed numbers, without their values."""

    phase: float
    is_turn: bool
    tolerance: float


Value = Any  # a Vector or a Quaternion, as its slot says


def split(observations: Sequence[Observation], oriented: bool) -> tuple[tuple[Slot, ...], list[Value]]:
    """What is observed, and its values. The start comes first, since the others are judged given the start."""
    slots: list[Slot] = []
    values: list[Value] = []
    for seen in sorted(observations, key=lambda seen: seen.phase):
        if seen.position is not None:
            slots.append(Slot(seen.phase, False, seen.tolerance))
            values.append(seen.position)
        if seen.orientation is not None and oriented:
            slots.append(Slot(seen.phase, True, seen.angle_tolerance))
            values.append(seen.orientation)
    return tuple(slots), values


class Conditioner:
    """All that conditioning on some slots needs and that does not depend on their values."""

    def __init__(
        self,
        path: Path,
        process: Process,
        work: Bools,
        bounds: Floats,
        events: list[int],
        slots: tuple[Slot, ...],
        start_bends_work: bool,
    ) -> None:
        self._slots = slots
        self._means = [_mean(path, slot) for slot in slots]
        self._m = path.velocities.shape[1]
        functionals = self._functionals(process)
        self._readout = np.concatenate(functionals).T
        self._factorise(process.covariance_with(functionals))
        bends = self._bends(path, work, events, start_bends_work)
        self._strains = [self._strain(b, work, bounds, bends) for b in range(len(slots))]
        self._unbend = np.linalg.pinv(self._read(bends), rcond=1e-9) if slots else np.empty((0, 0))
        self.responses = np.concatenate([self.gains, bends], axis=2)  # (K, D, 6·slots), to `amounts`

    def amounts(self, values: list[Value]) -> Floats:
        """How much of each of the `responses` the expected deviations hold."""
        residuals = self._residuals(values)
        causes = np.zeros(len(residuals))
        for b, whitener in enumerate(self._trusted_whiteners):
            rows = slice(3 * b, 3 * b + 3)
            cause = whitener @ residuals[rows]
            # Further off than they lie themselves, the demonstrations have less and less to say.
            cause *= _TYPICAL / max(_TYPICAL, cause.dot(cause))
            causes[rows] = cause = _within(self._strains[b], cause)
            residuals -= self._observed_gains[:, rows] @ cause
        for b, slot in enumerate(self._slots):
            if slot.tolerance:
                miss = residuals[3 * b : 3 * b + 3]
                miss *= 1 - slot.tolerance / 2 / max(slot.tolerance / 2, math.sqrt(miss @ miss))
        return np.concatenate([causes, self._unbend @ residuals])

    def surprises(self, values: list[Value]) -> Floats:
        """(slots,) Mahalanobis distances, each given the slots before it."""
        residuals = self._residuals(values)
        distances = np.zeros(len(values))
        for b, whitener in enumerate(self._whiteners):
            cause = whitener @ residuals[3 * b : 3 * b + 3]
            distances[b] = math.sqrt(cause @ cause)
            residuals -= self._observed_gains[:, 3 * b : 3 * b + 3] @ cause
        return distances

    def _residuals(self, values: list[Value]) -> Floats:
        residuals: list[float] = []
        for slot, mean, value in zip(self._slots, self._means, values):
            residuals += turn_between(mean, value) if slot.is_turn else subtract(value, mean)
        return np.array(residuals)

    def _read(self, states: Floats) -> Floats:
        """The observed numbers (3·slots, c) of c sequences of states (K, D, c)."""
        return self._readout @ states.reshape(self._readout.shape[1], states.shape[2])

    def _entries(self, slot: Slot, derivative: int) -> slice:
        first = derivative * self._m + 3 * slot.is_turn
        return slice(first, first + 3)

    def _functionals(self, process: Process) -> Floats:
        count, width, _ = process.covariances.shape
        functionals = np.zeros((count, width, 3 * len(self._slots)))
        before, weights = hermite_weights(count, np.array([slot.phase for slot in self._slots]))
        for b, slot in enumerate(self._slots):
            for derivative in range(2):
                block = weights[b, derivative::2, None, None] * np.eye(3)
                functionals[before[b] : before[b] + 2, self._entries(slot, derivative), 3 * b : 3 * b + 3] = block
        return functionals

    def _factorise(self, gains: Floats) -> None:
        """Turn covariances with the slots into covariances with independent unit causes, three for each slot."""
        self._whiteners: list[Floats] = []
        self._trusted_whiteners: list[Floats] = []
        self.log_volume = 0.0  # half the log-determinant of the slots' covariance
        levers = np.array([1.0, _GAIN_LEVER]).repeat(3)[: self._m] ** 2
        for b, slot in enumerate(self._slots):
            rows, later = slice(3 * b, 3 * b + 3), slice(3 * b + 3, None)
            variances, axes = np.linalg.eigh(self._read(gains[:, :, rows])[rows])
            variances = variances.clip(min=0) + max(slot.tolerance / 3, _HARD) ** 2
            gains[:, :, rows] = own = gains[:, :, rows] @ (axes / np.sqrt(variances))
            gains[:, :, later] -= own @ self._read(own)[later].T
            farthest = (levers @ own[:, : self._m] ** 2).max(axis=0) + 1e-300
            trust = np.minimum(1, _MOST_GAIN**2 * levers[3 * slot.is_turn] * variances / farthest)
            self._whiteners.append((axes / np.sqrt(variances)).T)
            self._trusted_whiteners.append(trust[:, None] * self._whiteners[-1])
            self.log_volume += float(np.log(variances).sum()) / 2
        self.gains = gains  # (K, D, 3·slots)
        self._observed_gains = self._read(gains)

    def _strain(self, b: int, work: Bools, bounds: Floats, bends: Floats) -> Floats:
        """(N, 3, 3) quadratic forms of a slot's cause, which exceed 1 where it would move work out of its bounds.

        Work that the slot's own bend moves is exempt, since the observation asks for that.
        """
        columns, m = slice(3 * b, 3 * b + 3), self._m
        kept = work & ~bends[:, :m, columns].any(axis=(1, 2))
        moved = (bounds[kept, :m, :m] @ self.gains[kept, :m, columns]).reshape(-1, 3, 3)
        return np.concatenate([np.zeros((1, 3, 3)), transposed(moved) @ moved])

    def _bends(self, path: Path, work: Bools, events: list[int], start_bends_work: bool) -> Floats:
        bends = np.zeros_like(self.gains)
        for b, slot in enumerate(self._slots):
            if slot.phase == 0 and work[0] and not start_bends_work:
                continue
            others = [
                other.phase for other in self._slots if other.is_turn == slot.is_turn and other.phase != slot.phase
            ]
            for derivative, weights in enumerate(bend(path, work, events, slot.phase, others)):
                bends[:, self._entries(slot, derivative), 3 * b : 3 * b + 3] = weights[:, None, None] * np.eye(3)
        return bends


def _within(forms: Floats, cause: Floats) -> Floats:
    """A (3,) cause near this one, for which none of the (N, 3, 3) quadratic forms exceeds 1."""
    gradients = forms.dot(cause)
    strains = gradients.dot(cause)
    worst = strains.argmax()
    if (strain := strains[worst]) <= 1:
        return cause
    # It gives way first in the direction that strains the most, so that it loses little in the others.
    gradient = gradients[worst]
    cause = cause - gradient * ((strain - math.sqrt(strain)) / gradient.dot(gradient))
    scaled: Floats = cause / math.sqrt(max(forms.dot(cause).dot(cause).max(), 1))
    return scaled


def _mean(path: Path, slot: Slot) -> Value:
    at = path.orientations_at if slot.is_turn else path.positions_at
    return tuple(at(np.array([slot.phase]))[0].tolist())
