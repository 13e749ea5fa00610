"""Skills that follow objects.

A skill is learned in a frame that rides on its objects: at each phase, the frame's displacement is a blend of
theirs, weighted by their relevance. With one object that is the object's own rigid displacement.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from skillplan.geometry.arrays import Floats
from skillplan.geometry.pose import Pose
from skillplan.skill import quaternions
from skillplan.skill.example import POSITION, QUATERNION
from skillplan.skill.path import LEVER, Path, size_of
from skillplan.skill.process import leibniz
from skillplan.skill.route import Route
from skillplan.skill.smoothing import blur


@dataclass(frozen=True)
class Displacement:
    """How each of k objects has moved."""

    origins: Floats  # (k, 3) before
    destinations: Floats  # (k, 3) after
    turns: Floats  # (k, 4) about its origin, all on one side so that they can be blended

    @classmethod
    def between(cls, before: Mapping[str, Pose], after: Mapping[str, Pose]) -> Displacement:
        old, new = (
            np.array([poses[name].position + poses[name].orientation for name in before]) for poses in (before, after)
        )
        turns = quaternions.product(new[:, 3:], quaternions.inverse(old[:, 3:]))
        turns[0] *= np.copysign(1.0, turns[0, 3])
        return cls(old[:, :3], new[:, :3], turns * np.copysign(1.0, turns @ turns[0])[:, None])

    def inverse(self) -> Displacement:
        return Displacement(self.destinations, self.origins, quaternions.inverse(self.turns))

    def carry(self, track: Floats, relevance: Floats) -> Floats:
        """A track (G, c) moved along with the objects, given their (G, k) or (k,) relevance."""
        turns = quaternions.normalised(relevance @ self.turns)
        moved = track.copy()
        moved[:, POSITION] = relevance @ self.destinations + quaternions.rotate(
            turns, track[:, POSITION] - relevance @ self.origins
        )
        moved[:, QUATERNION] = quaternions.product(turns, track[:, QUATERNION])
        return moved

    def carry_route(self, route: Route) -> Route:
        """A route moved along with the objects: its mean, its velocities and its covariances."""
        relevance, rates = route.relevance
        blend = relevance @ self.turns
        turns, spins = quaternions.normalised(blend), quaternions.angular_velocities(blend, rates @ self.turns)
        rotations, spinning = quaternions.matrices(turns), quaternions.skew(spins)
        local = [route.positions - relevance @ self.origins, route.velocities[:, :3] - rates @ self.origins]
        arms, velocities = np.einsum("kij,akj->aki", rotations, local)
        velocities += rates @ self.destinations + np.einsum("kij,kj->ki", spinning, arms)
        orientations = None
        if route.orientations is not None:
            orientations = quaternions.product(turns, route.orientations)
            velocities = np.hstack([velocities, spins + np.einsum("kij,kj->ki", rotations, route.velocities[:, 3:])])
        path = Path(relevance @ self.destinations + arms, orientations, velocities)
        return replace(
            route, path=path, process=route.process.mapped(*_state_maps(route, rotations, spinning @ rotations))
        )


def _state_maps(route: Route, rotations: Floats, rates: Floats) -> tuple[Floats, Floats]:
    """What a turning frame does to the process's states, and the inverse of that."""
    count, m = route.velocities.shape
    order = route.order
    factors = np.zeros((order, count, m, m))
    derivatives = [rotations, rates] + ([np.gradient(rates, route.phases, axis=0)] if order == 3 else [])
    for first in range(0, m, 3):
        factors[:, :, first : first + 3, first : first + 3] = derivatives
    maps = leibniz(factors)
    return maps, leibniz(factors.mT) if order == 2 else np.linalg.inv(maps)


def learn_relevance(tracks: Floats, displacements: list[Displacement]) -> Floats:
    """(2, G, k) relevance of each object and its rate, from (n, G, c) aligned tracks and how each one's objects must move to agree.

    The weights are those under which the demonstrations agree best. Where the demonstrations cannot tell,
    because there are few or the objects never moved, the object that the tool comes to wins.
    """
    count = len(displacements[0].origins)
    seen = np.array([[move.carry(track, only) for only in np.eye(count)] for track, move in zip(tracks, displacements)])
    poses = np.concatenate([seen[..., POSITION], 2 * LEVER * agreeing(seen[..., QUATERNION])], axis=-1)
    errors = (poses - poses.mean(axis=0)).transpose(2, 1, 0, 3).reshape(tracks.shape[1], count, -1)
    distances = ((seen[..., POSITION] - displacements[0].destinations[:, None]) ** 2).sum(axis=-1).mean(axis=0).T
    size = size_of(tracks[0, :, POSITION])
    remoteness = (distances - distances.min(axis=0)) ** 2 / size**2 + (0.003 * size) ** 2
    scatter = errors @ errors.mT + 0.003 * remoteness[:, :, None] * np.eye(count)
    weights = np.linalg.solve(scatter, np.ones(count)).clip(min=0)
    weights /= weights.sum(axis=1, keepdims=True)
    # A weight near 1 is 1 and noise; what is left of the other object would shift a grasp.
    weights = (weights - 0.1 / count).clip(min=0)
    return blur(weights / weights.sum(axis=1, keepdims=True), 0.025, order=2)


def visits(path: Path, relevance: Floats, objects: Mapping[str, Pose]) -> list[float]:
    """Readings of the path's clock at which the tool is nearest to each of several objects that matters then."""
    if len(objects) < 2:
        return []
    nearest = [np.argmin(quaternions.norms(path.positions - pose.position)) for pose in objects.values()]
    return [float(path.clock[i]) for k, i in enumerate(nearest) if relevance[i, k] > 0.9]


def agreeing(tracks: Floats) -> Floats:
    """Continuous quaternion tracks (n, ..., G, 4), each with the sign that agrees with the others."""
    flat = np.moveaxis(tracks.reshape(len(tracks), -1, tracks.shape[-2] * 4), 0, 1)
    reference = flat[:, 0]
    for _ in range(2):
        signed = flat * np.copysign(1.0, flat @ reference[..., None])
        reference = signed.mean(axis=1)
    return np.moveaxis(signed, 1, 0).reshape(tracks.shape)
