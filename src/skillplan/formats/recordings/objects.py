"""Puts an object's recorded poses on the arm's clock."""

import numpy as np

from skillplan.formats.recordings.poses import Track
from skillplan.geometry.arrays import Floats
from skillplan.geometry.pose import Pose
from skillplan.skill import object_rows


def object_poses(name: str, track: Track, times: Floats) -> Pose | Floats:
    """Rows (N, 7) at the arm's `times`, NaN where the object was not seen; one pose if it was not followed."""
    rows = track.rows()
    if np.array_equal(track.times, times, equal_nan=True):
        return rows
    first = object_rows.first_pose(name, track.times, rows)
    valid = object_rows.seen(rows) & np.isfinite(track.times)
    stamps, order = np.unique(track.times[valid], return_index=True)
    arm = np.unique(times[np.isfinite(times)])
    if len(stamps) < 2 or len(arm) < 2 or stamps[0] > arm[-1] or stamps[-1] < arm[0]:
        return first
    stamps, rows = object_rows.cleaned(stamps, rows[valid][order])
    # Only the arm's samples that are nearest to a sighting count as seen, so that the gaps stay visible.
    nearest = arm[np.searchsorted((arm[1:] + arm[:-1]) / 2, stamps)]
    poses = np.full((len(times), 7), np.nan)
    sighted = np.isin(times, nearest)
    poses[sighted] = object_rows.resampled(stamps, rows, times[sighted])
    return poses
