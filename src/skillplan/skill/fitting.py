"""From aligned demonstrations to a mean path and the process of deviations from it."""

import numpy as np

from skillplan.geometry.arrays import Floats
from skillplan.skill import quaternions
from skillplan.skill.base_process import base_pairs
from skillplan.skill.example import POSE, POSITION, QUATERNION
from skillplan.skill.path import POSE_SCALES, Path, integral, size_of, smoothstep
from skillplan.skill.process import Process
from skillplan.skill.smoothing import blur, smooth, smooth_within

_MEAN_TOLERANCE = 0.004  # of the motion's size
_DEVIATION_WIDTH = 0.035
_SPREAD_WIDTH = 0.04
_FLOOR = (0.002, 0.01)  # the least standard deviation: a fraction of the motion's size, and radians
_DEFAULT = (0.12, 0.35)  # the same where nothing is known
ALPHA, LENGTH, ISO = 0.5, 1.0, 0.3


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
    n = len(tracks)
    states = _deviations(path, tracks, order)
    m = path.velocities.shape[1]
    inflate = (n + 1) / n / max(n - 1, 1)
    covariances, crosses = inflate * states @ states.mT, inflate * states[1:] @ states[:-1].mT
    scales = np.zeros((order, len(states), m, m))
    looseness = _default_looseness(path, keys) * np.exp(-((evidence - 1) ** 2) / 6)
    for first, unit in zip(range(0, m, 3), (path.size, 1.0)):
        part = slice(first, first + 3)
        block = covariances[:, part, part]
        extra = unit**2 * (_FLOOR[first // 3] ** 2 + (_DEFAULT[first // 3] * looseness) ** 2) / ALPHA
        block = (1 - ISO) * block + (ISO * np.einsum("kii->k", block) / 3 + extra)[:, None, None] * np.eye(3)
        variances, axes = np.linalg.eigh(block)
        scales[:, :, part, part] = blur(axes * np.sqrt(variances)[:, None] @ axes.mT, _SPREAD_WIDTH, order)
    base, base_crosses = base_pairs(path, scales, LENGTH)
    return Process.from_pairs((1 - ALPHA) * covariances + ALPHA * base, (1 - ALPHA) * crosses + ALPHA * base_crosses)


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
