"""What a skill keeps of each demonstration: enough to draw it and to learn from it again."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Protocol, runtime_checkable

import numpy as np

from skillplan.geometry.arrays import Floats
from skillplan.geometry.pose import Pose
from skillplan.geometry.shapes import Placed
from skillplan.skill.demonstration import Demonstration
from skillplan.skill.lengths import noise_of, norms
from skillplan.skill.quaternions import normalised

SAMPLES, MOST_SAMPLES = 401, 801  # of an ordinary demonstration, and of one with much detail
_CHORD_ERROR = 0.0005  # metres by which lines between ordinary samples may cut a bend
FAR = 10.0  # metres: the clearance where no obstacle is known

# The columns of a track. Without orientation the quaternion is zero, which no rotation changes.
POSITION, QUATERNION, POSE, CLEARANCE, CHANNELS = slice(0, 3), slice(3, 7), slice(0, 7), 7, slice(8, None)


class Obstacles(Protocol):
    def distance(self, points: Floats, /) -> Floats: ...


@runtime_checkable
class TeachingScene(Obstacles, Protocol):
    """What a skill needs of a `Scene` to tell what its demonstrations touched."""

    @property
    def obstacles(self) -> tuple[Placed, ...]: ...

    @property
    def solids(self) -> TeachingScene: ...

    def only(self, names: Iterable[str], /) -> TeachingScene: ...


@dataclass(frozen=True, eq=False, repr=False)
class Example:
    """A demonstration at uniform times, in the world frame in which it was taught."""

    name: str
    duration: float
    track: Floats  # (SAMPLES or MOST_SAMPLES, 8 + channels)
    oriented: bool
    channel_names: tuple[str, ...]
    objects: dict[str, Pose]
    repairs: tuple[str, ...]
    noise: float = field(default=0.0, kw_only=True)  # metres by which its positions usually jitter
    route: int | None = None  # the index of the route that it taught; None for an outlier
    aligned: Floats | None = None  # (K, 3) its positions at the phases of that route, moved along with the objects
    tracks: dict[str, Floats] = field(default_factory=dict)  # (N, 7) poses of tracked objects, at the times of `track`
    scene: TeachingScene | None = None  # the solids among which it was taught

    @classmethod
    def of(cls, demonstration: Demonstration, scene: Obstacles | None, fallback_name: str) -> Example:
        names = tuple(sorted(demonstration.channels))
        rows = np.zeros((len(demonstration.times), CHANNELS.start + len(names)))
        rows[:, : demonstration.positions.shape[1]] = demonstration.positions
        if demonstration.orientations is not None:
            rows[:, QUATERNION] = demonstration.orientations
        for column, name in enumerate(names, CHANNELS.start):
            rows[:, column] = demonstration.channels[name]
        track = _uniform(demonstration.times, rows, SAMPLES)
        noise = noise_of(rows[:, POSITION]) / np.sqrt(max(len(rows) / SAMPLES, 1))
        if len(rows) > SAMPLES and _chord_error(track[:, POSITION]) > _CHORD_ERROR + noise:
            track = _uniform(demonstration.times, rows, MOST_SAMPLES)
        track[:, QUATERNION] = normalised(track[:, QUATERNION])
        track[:, CLEARANCE] = FAR if scene is None else np.clip(scene.distance(track[:, POSITION].copy()), -FAR, FAR)
        tracks = {
            name: _uniform(demonstration.times, poses, len(track)) for name, poses in demonstration.tracks.items()
        }
        for poses in tracks.values():
            poses[:, QUATERNION] = normalised(poses[:, QUATERNION])
        return cls(
            demonstration.name or fallback_name,
            demonstration.duration,
            track,
            demonstration.orientations is not None,
            names,
            dict(demonstration.objects),
            demonstration.repairs,
            noise=noise,
            tracks=tracks,
            scene=scene.solids if isinstance(scene, TeachingScene) and scene.solids.obstacles else None,
        )

    @property
    def times(self) -> Floats:
        return np.linspace(0, self.duration, len(self.track))

    @property
    def positions(self) -> Floats:
        return self.track[:, POSITION]

    @property
    def orientations(self) -> Floats | None:
        return self.track[:, QUATERNION] if self.oriented else None

    @property
    def channels(self) -> dict[str, Floats]:
        return dict(zip(self.channel_names, self.track[:, CHANNELS].T))

    def __repr__(self) -> str:
        role = "an outlier" if self.route is None else f"route {self.route}"
        return f"<Example {self.name!r}: {self.duration:.2f} s, {role}>"


def stacked(examples: Sequence[Example]) -> Floats:
    """(n, N, c) the examples' tracks, each at as many samples as the longest."""
    count = max(len(example.track) for example in examples)
    fractions = np.linspace(0, 1, count)[None]
    return np.array([e.track if len(e.track) == count else resample(e.track[None], fractions)[0] for e in examples])


def resample(tracks: Floats, fractions: Floats) -> Floats:
    """(n, G, c) uniformly sampled tracks at (n, M) fractions of their length."""
    places = fractions.clip(0, 1) * (tracks.shape[1] - 1)
    before = np.minimum(places.astype(np.int64), tracks.shape[1] - 2)
    flat, rows = tracks.reshape(-1, tracks.shape[2]), before + tracks.shape[1] * np.arange(len(tracks))[:, None]
    first = flat.take(rows, axis=0)
    values: Floats = first + (places - before)[..., None] * (flat.take(rows + 1, axis=0) - first)
    return values


def _chord_error(positions: Floats) -> float:
    """How far lines between (N, 3) positions cut the sharpest bend: a quarter as far as lines that skip one."""
    chords, middles = positions[2:] - positions[:-2], positions[1:-1] - positions[:-2]
    along = np.einsum("ni,ni->n", middles, chords) / (norms(chords) ** 2 + 1e-18)
    return float(norms(middles - along.clip(0, 1)[:, None] * chords).max() / 4)


def _uniform(times: Floats, rows: Floats, count: int) -> Floats:
    """`count` rows at uniform times. Denser rows are averaged, so that their noise shrinks and does not alias."""
    half = len(times) // (2 * count)
    window = 2 * half + 1
    fine = np.linspace(0, times[-1], (count - 1) * window + 1)
    if np.diff(times).max() > times[-1] / 50:  # across gaps this long, straight lines would cut corners
        from scipy.interpolate import PchipInterpolator

        values = PchipInterpolator(times, rows)(fine)
    else:
        values = np.stack([np.interp(fine, times, column) for column in rows.T], axis=1)
    if window == 1:
        return values
    inner = values[half + 1 : -half - 1].reshape(count - 2, window, -1).mean(axis=1)
    return np.vstack([values[0], inner, values[-1]])
