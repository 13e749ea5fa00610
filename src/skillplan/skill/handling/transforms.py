"""Rigid transforms as rows (..., 7) of x y z qx qy qz qw, which broadcast."""

import numpy as np

from skillplan.geometry.arrays import Floats
from skillplan.geometry.pose import Pose
from skillplan.skill import quaternions
from skillplan.skill.lengths import norms
from skillplan.skill.path import LEVER

UP = np.array([0.0, 0.0, 1.0])


def row_of(pose: Pose) -> Floats:
    return np.array(pose.position + pose.orientation)


def pose_of(row: Floats) -> Pose:
    x, y, z, *turn = row.tolist()
    return Pose.unchecked((x, y, z), tuple(turn))


def compose(a: Floats, b: Floats) -> Floats:
    """X_AB · X_BC."""
    positions = a[..., :3] + quaternions.rotate(a[..., 3:], b[..., :3])
    return np.concatenate([positions, quaternions.product(a[..., 3:], b[..., 3:])], axis=-1)


def inverse(a: Floats) -> Floats:
    turns = quaternions.inverse(a[..., 3:])
    return np.concatenate([-quaternions.rotate(turns, a[..., :3]), turns], axis=-1)


def relative(a: Floats, b: Floats) -> Floats:
    """`b` in the frame of `a`."""
    return compose(inverse(a), b)


def shifted(a: Floats, offsets: Floats) -> Floats:
    """Moved by (..., 3) metres in the parent frame."""
    moved: Floats = a + np.concatenate([offsets, np.zeros((*offsets.shape[:-1], 4))], axis=-1)
    return moved


def angles(a: Floats, b: Floats) -> Floats:
    """Radians between the orientations."""
    between: Floats = 2 * np.arccos(np.abs((a[..., 3:] * b[..., 3:]).sum(axis=-1)).clip(max=1))
    return between


def tilts(a: Floats, b: Floats) -> Floats:
    """Radians between the orientations, leaving out any turn about the vertical."""
    turn = quaternions.product(a[..., 3:], quaternions.inverse(b[..., 3:]))
    between: Floats = 2 * np.arcsin(norms(turn[..., :2]).clip(max=1))
    return between


def apart(a: Floats, b: Floats) -> Floats:
    """Metres between poses, turning included."""
    distances: Floats = np.hypot(norms(a[..., :3] - b[..., :3]), LEVER * angles(a, b))
    return distances


def lengths_along(poses: Floats) -> Floats:
    """(N,) metres from the first of (N, 7) poses to each, along them and turning included."""
    return np.concatenate([[0.0], np.cumsum(apart(poses[1:], poses[:-1]))])


def rows_at(rows: Floats, places: Floats) -> Floats:
    """(N, c) rows at (M,) fractional indices."""
    before = places.astype(np.int64).clip(0, max(len(rows) - 2, 0))
    after = np.minimum(before + 1, len(rows) - 1)
    between: Floats = rows[before] + (places - before)[:, None] * (rows[after] - rows[before])
    return between


def poses_at(poses: Floats, places: Floats) -> Floats:
    """(N, 7) poses with continuous signs, at (M,) fractional indices."""
    between = rows_at(poses, places)
    between[:, 3:] = quaternions.normalised(between[:, 3:])
    return between
