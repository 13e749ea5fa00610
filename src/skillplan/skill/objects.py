"""Skills that follow objects.

A skill is learned in a frame that rides on its objects: at each phase, the frame's displacement is a blend of
theirs, weighted by their relevance. With one object that is the object's own rigid displacement.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from skillplan.geometry.arrays import Floats
from skillplan.geometry.pose import NO_TURN, Pose
from skillplan.skill import quaternions
from skillplan.skill.example import POSITION, QUATERNION
from skillplan.skill.lengths import norms
from skillplan.skill.path import LEVER, Path, size_of
from skillplan.skill.process import leibniz
from skillplan.skill.route import Route
from skillplan.skill.smoothing import blur

_PULL = 0.003  # of the weights toward the nearest object
_BRIDGE = 0.01  # of the path's length: how far sure weights are smoothed


@dataclass(frozen=True)
class Displacement:
    """How each of k objects has moved."""

    origins: Floats  # (k, 3) before
    destinations: Floats  # (k, 3) after
    turns: Floats  # (k, 4) about its origin

    @classmethod
    def between(cls, before: Mapping[str, Pose], after: Mapping[str, Pose]) -> Displacement:
        old, new = (
            np.array([poses[name].position + poses[name].orientation for name in before]) for poses in (before, after)
        )
        turns = quaternions.product(new[:, 3:], quaternions.inverse(old[:, 3:]))
        return cls(old[:, :3], new[:, :3], turns * np.copysign(1.0, turns[:, 3:]))

    def inverse(self) -> Displacement:
        return Displacement(self.destinations, self.origins, quaternions.inverse(self.turns))

    def carry(self, track: Floats, relevance: Floats) -> Floats:
        """A track (G, c) moved along with the objects, given their (G, k) or (k,) relevance."""
        (origins,), (destinations,), (blend,) = self._frames(np.atleast_2d(relevance)[None])
        turns, moved = quaternions.normalised(blend), track.copy()
        moved[:, POSITION] = destinations + quaternions.rotate(turns, track[:, POSITION] - origins)
        moved[:, QUATERNION] = quaternions.product(turns, track[:, QUATERNION])
        return moved

    def carry_route(self, route: Route) -> Route:
        """A route moved along with the objects: its mean, its velocities and its covariances."""
        origins, destinations, blend = self._frames(route.relevance)
        turns, spins = quaternions.normalised(blend[0]), quaternions.angular_velocities(*blend)
        rotations, spinning = quaternions.matrices(turns), quaternions.skew(spins)
        local = [route.positions - origins[0], route.velocities[:, :3] - origins[1]]
        arms, velocities = np.einsum("kij,akj->aki", rotations, local)
        velocities += destinations[1] + np.einsum("kij,kj->ki", spinning, arms)
        orientations = None
        if route.orientations is not None:
            orientations = quaternions.product(turns, route.orientations)
            velocities = np.hstack([velocities, spins + np.einsum("kij,kj->ki", rotations, route.velocities[:, 3:])])
        path = Path(destinations[0] + arms, orientations, velocities)
        process = route.process.mapped(*_state_maps(route, rotations, spinning))
        return replace(route, path=path, process=process, reading=route.reading.turned(rotations))

    def _frames(self, relevance: Floats) -> tuple[Floats, Floats, Floats]:
        """Blended origins and destinations (d, G, 3) and turns (d, G, 4), of (d, G, k) relevance and its rates.

        What the objects leave of 1 goes to the world, which stays where it is.
        """
        world = -relevance.sum(axis=2, keepdims=True)
        world[0] += 1
        weights, middle = np.concatenate([relevance, world], axis=2), self.origins.mean(axis=0)
        turns = np.vstack([self.turns, NO_TURN])
        # Each turn is taken on the side of the one that counts most, so that the blend goes the short way.
        blend = (weights * np.copysign(1.0, turns @ turns.T)[weights[0].argmax(axis=1)]) @ turns
        flips = np.einsum("gi,gi->g", blend[0, 1:], blend[0, :-1]) < 0
        blend[:, 1:] *= np.cumprod(np.where(flips, -1.0, 1.0))[:, None]
        return weights @ np.vstack([self.origins, middle]), weights @ np.vstack([self.destinations, middle]), blend


def _state_maps(route: Route, rotations: Floats, spinning: Floats) -> tuple[Floats, Floats]:
    """What a turning frame does to the process's states, and the inverse of that."""
    count, m = route.velocities.shape
    order = route.order
    factors = np.zeros((order, count, m, m))
    derivatives = [rotations, spinning @ rotations]
    if order == 3:
        derivatives.append((np.gradient(spinning, route.phases, axis=0) + spinning @ spinning) @ rotations)
    for first in range(0, m, 3):
        factors[:, :, first : first + 3, first : first + 3] = derivatives
    return leibniz(factors), leibniz(factors.swapaxes(-1, -2))  # a rotation's inverse is its transpose


def learn_relevance(tracks: Floats, displacements: list[Displacement]) -> Floats:
    """(2, G, k) relevance of each object and its rate, from (n, G, c) aligned tracks as they were taught.

    The weights are those under which the demonstrations agree best. Where the demonstrations cannot tell,
    because there are few or the objects never moved, the object that the tool comes to wins.
    """
    count = len(displacements[0].origins)
    seen = np.array([[move.carry(track, only) for only in np.eye(count)] for track, move in zip(tracks, displacements)])
    poses = np.concatenate([seen[..., POSITION], 2 * LEVER * agreeing(seen[..., QUATERNION])], axis=-1)
    errors = (poses - poses.mean(axis=0)).transpose(2, 1, 0, 3).reshape(tracks.shape[1], count, -1)
    distances = norms(seen[..., POSITION] - displacements[0].destinations[:, None]).mean(axis=0).T
    remoteness = (distances - distances.min(axis=0)) ** 2 + (0.01 * size_of(tracks[0, :, POSITION])) ** 2
    scatter = errors @ errors.swapaxes(-1, -2) + _PULL * remoteness[:, :, None] * np.eye(count)
    precisions = np.linalg.solve(scatter, np.ones((len(scatter), count, 1)))[..., 0].clip(min=0)
    steps = norms(np.diff(tracks[..., POSITION], axis=1)).mean(axis=0)
    weights = _bridged(precisions, steps / (steps.sum() + 1e-12))
    # A weight near 1 is 1 and noise; what is left of another object would shift a grasp.
    weights = (weights - 0.15 / count).clip(min=0)
    return blur(weights / weights.sum(axis=1, keepdims=True), 0.02, order=2)


def _bridged(precisions: Floats, steps: Floats) -> Floats:
    """(G, k) weights that follow the precisions where these are high, and change evenly along the path in between."""
    totals, leaders = precisions.sum(axis=1), precisions.argmax(axis=1)
    best = np.array([totals[leaders == k].max(initial=0.0) for k in range(precisions.shape[1])])
    sureness = (totals / np.maximum(best[leaders], 0.01 * totals.max())) ** 2 / len(totals)
    differences = np.diff(np.eye(len(totals)), axis=0)
    stiffness = _BRIDGE**2 * differences.T @ (differences / (steps[:, None] + 1e-4))
    return np.linalg.solve(np.diag(sureness) + stiffness, (sureness / totals)[:, None] * precisions)


def visits(path: Path, relevance: Floats, objects: Mapping[str, Pose]) -> list[int]:
    """Support states at which the tool is nearest to each of several objects that matters then."""
    if len(objects) < 2:
        return []
    nearest = [np.argmin(norms(path.positions - pose.position)) for pose in objects.values()]
    return [int(i) for k, i in enumerate(nearest) if relevance[i, k] > 0.9]


def agreeing(tracks: Floats) -> Floats:
    """Continuous quaternion tracks (n, ..., G, 4), each with the sign that agrees with the others."""
    flat = np.moveaxis(tracks.reshape(len(tracks), -1, tracks.shape[-2] * 4), 0, 1)
    reference = flat[:, 0]
    for _ in range(2):
        signed = flat * np.copysign(1.0, flat @ reference[..., None])
        reference = signed.mean(axis=1)
    return np.moveaxis(signed, 1, 0).reshape(tracks.shape)
