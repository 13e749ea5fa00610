"""From aligned demonstrations to a mean path and the process of deviations from it."""

import numpy as np

from skillplan.geometry.arrays import Floats
from skillplan.skill import quaternions
from skillplan.skill.base_process import base_pairs, correlation, forgetting_pace
from skillplan.skill.example import POSE, POSITION, QUATERNION
from skillplan.skill.path import POSE_SCALES, Path, integral, size_of, smoothstep
from skillplan.skill.process import Process
from skillplan.skill.selection import choose_blend, sample_covariance, spread_root
from skillplan.skill.smoothing import blur, smooth, smooth_within

_MEAN_TOLERANCE = 0.004  # of the motion's size
_DEVIATION_WIDTH = 0.035
_SPREAD_WIDTH = 0.04
# Standard deviations of position, as fractions of the motion's size, and of orientation.
_FLOOR_METRES, _FLOOR_RADIANS = 0.002, 0.01  # the least, however well the demonstrations agree
_DEFAULT_METRES, _DEFAULT_RADIANS = 0.12, 0.35  # where a single demonstration leaves the spread unknown
_FADING = 6.0  # the default is 85% of that with two demonstrations, half with three and 2% with six


def fit_mean(tracks: Floats, oriented: bool) -> tuple[Path, float]:
    """The mean path of (n, G, c) aligned tracks, and how many metres of their detail it loses at most."""
    mean = tracks[..., POSE].mean(axis=0)
    (values, rates), miss = smooth_within(mean, POSE_SCALES, _MEAN_TOLERANCE * size_of(mean[:, POSITION]))
    positions, velocities = values[:, POSITION].copy(), rates[:, POSITION].copy()
    if not oriented:
        return Path(positions, None, velocities), miss
    spins = quaternions.angular_velocities(values[:, QUATERNION], rates[:, QUATERNION])
    return Path(positions, quaternions.normalised(values[:, QUATERNION]), np.hstack([velocities, spins])), miss


def fit_process(path: Path, tracks: Floats, evidence: Floats, keys: list[float], order: int) -> Process:
    """The ridge regression of each deviation on the one before, pulled toward the base process.

    Args:
        path: The mean of the (n, G, c) aligned `tracks`.
        evidence: (K,) how many distinct, unobstructed demonstrations speak for each phase.
        keys: Readings of the path's clock at which something is handled.
    """
    states = _deviations(path, tracks, order)
    m = path.velocities.shape[1]
    ignorance = np.exp(-((evidence - 1) ** 2) / _FADING)
    default = _default_looseness(path, keys) * ignorance
    floors = [
        (_FLOOR_METRES * path.size) ** 2 + (_DEFAULT_METRES * path.size * default) ** 2,
        _FLOOR_RADIANS**2 + (_DEFAULT_RADIANS * default) ** 2,
    ]
    pace = forgetting_pace(path, _start_correlations(states[:, :3], floors[0]), 1 - float(ignorance.mean()), order)
    scales, shares = np.zeros((order, len(states), m, m)), np.zeros(m)
    for part, floor in zip((slice(0, 3), slice(3, 6))[: m // 3], floors):
        deviations = states[:, part]
        share, isotropy = choose_blend(deviations, floor, correlation(integral(pace), order))
        shares[part] = share
        roots = spread_root(share * sample_covariance(deviations, deviations), isotropy, floor)
        scales[:, :, part, part] = blur(roots, _SPREAD_WIDTH, order)
    covariances, crosses = base_pairs(scales, pace)
    states *= np.sqrt(1 - np.tile(shares, order))[:, None]
    return Process.from_pairs(
        covariances + sample_covariance(states, states), crosses + sample_covariance(states[1:], states[:-1])
    )


def _start_correlations(deviations: Floats, floor: Floats) -> Floats:
    """(K,) correlations of (K, 3, n) deviations with those at the start, pooled over the axes."""
    variances = np.einsum("kii->k", sample_covariance(deviations, deviations)) + floor
    correlations: Floats = np.einsum("kii->k", sample_covariance(deviations, deviations[:1])) + np.sqrt(
        floor * floor[0]
    )
    return correlations / np.sqrt(variances * variances[0])


def _deviations(path: Path, tracks: Floats, order: int) -> Floats:
    """(K, D, n) smoothed deviations from the mean, and their derivatives."""
    mean = tracks.mean(axis=0)
    deviations = tracks[..., POSITION] - mean[:, POSITION]
    if path.orientations is not None:
        turns = quaternions.log(quaternions.product(tracks[..., QUATERNION], quaternions.inverse(mean[:, QUATERNION])))
        deviations = np.concatenate([deviations, turns], axis=-1)
    return np.concatenate(smooth(deviations.transpose(1, 2, 0), _DEVIATION_WIDTH, order), axis=1)


def _default_looseness(path: Path, keys: list[float]) -> Floats:
    """(K,) from 1 early on to 0 in the ending and around the `keys`, which are readings of the path's clock."""
    progress = (integral(path.speeds) + path.phases) / 2
    looseness = 1 - smoothstep(progress, 0.4, 0.8)[0]
    for key in keys:
        looseness *= smoothstep(np.abs(path.clock - key), 0.07, 0.3)[0]
    return looseness
