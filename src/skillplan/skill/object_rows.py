"""An object's recorded poses: rows of x y z qx qy qz qw, in which NaN means that it was not seen."""

import numpy as np

from skillplan.errors import SkillplanError
from skillplan.geometry.arrays import Bools, Floats
from skillplan.geometry.pose import Pose
from skillplan.skill import cleaning
from skillplan.skill.lengths import norms

LONGEST_GAP_SECONDS = 0.5
_FIRST_SAMPLES = 5
_STILL_METRES = 0.005
_STILL_QUATERNION = 0.025  # about 3°


def seen(rows: Floats) -> Bools:
    """The rows (N, 7) that hold a pose."""
    return np.asarray((np.abs(rows) < 1e9).all(axis=1) & (np.abs(rows[:, 3:]) > 1e-6).any(axis=1))


def first_pose(name: str, times: Floats, rows: Floats) -> Pose:
    """Where an object was at first, since the skill may move it: the most central of its first few samples."""
    valid = np.flatnonzero(seen(rows))
    first = rows[valid[np.argsort(times[valid], kind="stable")][:_FIRST_SAMPLES]]
    if len(first) == 0:
        raise SkillplanError(f"The object {name} has no valid pose.")
    row = first[np.abs(first[:, :3] - np.median(first[:, :3], axis=0)).sum(axis=1).argmin()]
    return Pose(row[:3], row[3:])


def cleaned(times: Floats, rows: Floats) -> tuple[Floats, Floats]:
    """The times and rows of the true sightings, with unit quaternions of continuous sign. `times` must increase."""
    valid = seen(rows)
    times, rows = times[valid], rows[valid]
    rows[:, 3:] /= norms(rows[:, 3:])[:, None]
    true = ~cleaning.pose_jumps(times, rows[:, :3], rows[:, 3:])
    return times[true], np.hstack([rows[true, :3], cleaning.continuous_signs(rows[true, 3:])])


def longest_absence(times: Floats, rows: Floats, end: float) -> float:
    """The longest time for which cleaned sightings leave it open where the object was, in seconds.

    An object that is seen again where it was last seen has not been away.
    """
    steps = np.diff(rows, axis=0)
    moved = (norms(steps[:, :3]) > _STILL_METRES) | (norms(steps[:, 3:]) > _STILL_QUATERNION)
    return float(np.diff(times)[moved].max(initial=end - times[-1]))


def resampled(times: Floats, rows: Floats, at: Floats) -> Floats:
    """Sightings with unit quaternions of continuous sign, interpolated at other times and held beyond their ends."""
    poses = np.column_stack([np.interp(at, times, column) for column in rows.T])
    poses[:, 3:] /= norms(poses[:, 3:])[:, None]
    return poses
