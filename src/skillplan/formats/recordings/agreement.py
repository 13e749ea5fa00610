"""Compares the tool's motion that the joints give with the one that was recorded beside them."""

from typing import NamedTuple

import numpy as np

from skillplan.errors import SkillplanError, listing
from skillplan.formats.recordings.poses import Track
from skillplan.geometry.arrays import Floats
from skillplan.skill.object_rows import seen

_SAMPLES = 500
_NOISE_METRES = 0.005
_LAG_SHARE = 0.05  # of the motion's size: two streams are seldom stamped alike
_NOISE_RADIANS = 0.1
_LONGEST_TOOL_METRES = 0.4


class _Agreement(NamedTuple):
    """A recorded pose may be of another point on the hand, or in a frame with another origin."""

    distance: float  # metres between the two as they are
    angle: float  # radians by which one turns against the other; 0 if they turn alike
    on_the_hand: bool  # a fixed point of the hand explains the recorded positions
    shifted: bool  # it does so once the origin is moved

    @property
    def is_exact(self) -> bool:
        return self.distance < _NOISE_METRES and not self.angle

    @property
    def is_contradiction(self) -> bool:
        return bool(self.angle) or not (self.on_the_hand or self.shifted)

    def __str__(self) -> str:
        turn = f", and turns against it by up to {np.degrees(self.angle):.0f}°" if self.angle else ""
        return f"lies up to {1000 * self.distance:.0f} mm from where the joints put the tool{turn}"


def checked(from_joints: Track, recorded: Track, *, trusted: bool, places_objects: bool) -> list[str]:
    """A note if the two differ, or an error if that leaves the skill in doubt.

    The joints are `trusted` if the user chose them. With `places_objects`, objects were recorded in the pose's frame.
    """
    found = _compare(from_joints, recorded)
    if found is None or found.is_exact:
        return []
    said = f"the recorded pose ({listing(recorded.sources[:3])}) {found}"
    if found.is_contradiction and not trusted:
        raise SkillplanError(
            f"The joints contradict the recording: {said}; check the robot and the joints' order and signs, or place "
            'the pose\'s frame with the `origin` option, or trust the joints by naming their `topic` ("" if none).'
        )
    if places_objects and not found.on_the_hand:
        raise SkillplanError(
            f"The objects may not be in the robot's world, since {said}; place their frame with the `origin` option."
        )
    return [f"followed the joints, although {said}"]


def _compare(from_joints: Track, recorded: Track) -> _Agreement | None:
    """None if they share too few moments. Each measure leaves out the worst tenth, which may be glitches."""
    from scipy.spatial.transform import Rotation

    ours, theirs = _paired(from_joints, recorded)
    if len(ours) < 3:
        return None
    turns = Rotation.from_quat(ours[:, 3:])
    gaps = theirs[:, :3] - ours[:, :3]
    tolerance = 2 * _NOISE_METRES + _LAG_SHARE * float(np.linalg.norm(np.ptp(ours[:, :3], axis=0)))
    hand = turns.as_matrix()
    offset, error = _fit(hand, gaps)
    _, shifted_error = _fit(np.concatenate([hand, np.broadcast_to(np.eye(3), hand.shape)], axis=2), gaps)
    angle = 0.0
    if recorded.orientations is not None:
        mounting = turns.inv() * Rotation.from_quat(theirs[:, 3:])
        angle = _most((mounting.mean().inv() * mounting).magnitude())
        angle *= angle > _NOISE_RADIANS + _LAG_SHARE * _most((turns[0].inv() * turns).magnitude())
    on_the_hand = error < tolerance and bool(np.linalg.norm(offset) < _LONGEST_TOOL_METRES)
    return _Agreement(_most(np.linalg.norm(gaps, axis=1)), angle, on_the_hand, shifted_error < tolerance)


def _paired(first: Track, second: Track) -> tuple[Floats, Floats]:
    """Poses (M, 7) of each at the same moments: some samples of the sparser, and the nearest of the other."""
    if len(first.times) > len(second.times):
        return _paired(second, first)[::-1]
    (sparse_times, sparse), (dense_times, dense) = _valid_rows(first), _valid_rows(second)
    if len(dense) < 2:
        return sparse[:0], dense[:0]
    shared = np.flatnonzero((sparse_times >= dense_times[0]) & (sparse_times <= dense_times[-1]))
    shared = shared[:: 1 + len(shared) // _SAMPLES]
    return sparse[shared], dense[np.searchsorted((dense_times[1:] + dense_times[:-1]) / 2, sparse_times[shared])]


def _valid_rows(track: Track) -> tuple[Floats, Floats]:
    rows = track.rows()
    valid = np.flatnonzero(seen(rows) & np.isfinite(track.times))
    valid = valid[np.argsort(track.times[valid], kind="stable")]
    return track.times[valid], rows[valid]


def _fit(maps: Floats, gaps: Floats) -> tuple[Floats, float]:
    """The x for which `maps` (M, 3, n) @ x best gives `gaps` (M, 3), and the distance that remains."""
    errors = np.linalg.norm(gaps - np.median(gaps, axis=0), axis=1)
    for _ in range(2):
        kept = errors <= _most(errors)
        solution = np.linalg.lstsq(maps[kept].reshape(-1, maps.shape[2]), gaps[kept].ravel(), rcond=None)[0]
        errors = np.linalg.norm(maps @ solution - gaps, axis=1)
    return solution, _most(errors)


def _most(values: Floats) -> float:
    return float(np.quantile(values, 0.9))
