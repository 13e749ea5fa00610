"""From aligned demonstrations to a mean path and the process of deviations from it."""

import numpy as np

from skillplan.geometry.arrays import Floats
from skillplan.skill import quaternions
from skillplan.skill.base_process import USUAL_RATE, base_pairs, correlation, forgetting_pace
from skillplan.skill.example import POSITION, QUATERNION
from skillplan.skill.path import Path, integral, size_of, smoothstep
from skillplan.skill.process import Process
from skillplan.skill.selection import choose_blend, sample_covariance, spread_root
from skillplan.skill.smoothing import blur, smooth, smooth_within

_POSITION_TOLERANCE, _ANGLE_TOLERANCE = 0.005, 0.025  # how far smoothing may move the mean: of its size, and radians
_WIDTH = 0.025  # in phase, of the smoothing of deviations and of their spread
_CAP_WIDTH = 0.01  # of the rounding of the corners that a ceiling leaves in a spread
# Standard deviations of position, as fractions of the motion's size, and of orientation.
_LEAST = np.array([[0.002], [0.01]])  # however well the demonstrations agree
_DEFAULT = np.array([[0.12], [0.35]])  # where a single demonstration leaves the spread unknown
_FADING = 6.0  # the default is 85% of that with two demonstrations, half with three and 2% with six


def fit_mean(tracks: Floats, oriented: bool) -> tuple[Path, float]:
    """The mean path of (n, G, c) aligned tracks, and how many metres of their detail it loses at most."""
    mean = tracks.mean(axis=0)
    (positions, velocities), miss = smooth_within(mean[:, POSITION], _POSITION_TOLERANCE * size_of(mean[:, POSITION]))
    if not oriented:
        return Path(positions, None, velocities), miss
    (values, rates), _ = smooth_within(mean[:, QUATERNION], _ANGLE_TOLERANCE / 2)
    spins = quaternions.angular_velocities(values, rates)
    return Path(positions, quaternions.normalised(values), np.hstack([velocities, spins])), miss


def fit_process(
    path: Path, tracks: Floats, evidence: Floats, keys: list[int], order: int, ceiling: Floats | None = None
) -> Process:
    """The ridge regression of each deviation on the one before, pulled toward the base process.

    Args:
        path: The mean of the (n, G, c) aligned `tracks`.
        evidence: (K,) how many distinct, unobstructed demonstrations speak for each phase.
        keys: Support states at which something is handled.
        ceiling: (K, D, D) covariances whose spread of position and of orientation the base process may not exceed.
    """
    states = _deviations(path, tracks, order)
    m = path.velocities.shape[1]
    default = _default_looseness(path, keys) * np.exp(-((evidence - 1) ** 2) / _FADING)
    units = np.array([[path.size], [1.0]])
    least, unknown = units * _LEAST, units * _DEFAULT * default
    floors = least**2 + unknown**2
    assumed = unknown[0] * unknown[0, 0] * correlation(USUAL_RATE * path.clock, order)
    pace = forgetting_pace(path, _start_correlations(states[:, :3], floors[0], assumed), order)
    scales, shares = np.zeros((order, len(states), m, m)), np.zeros(m)
    for part, floor in zip((slice(0, 3), slice(3, 6))[: m // 3], floors):
        deviations = states[:, part]
        share, isotropy = choose_blend(deviations, floor, correlation(integral(pace), order))
        shares[part] = share
        roots = spread_root(share * sample_covariance(deviations, deviations), isotropy, floor)
        scales[:, :, part, part] = blur(roots, _WIDTH, order)
        if ceiling is not None:
            capped = _capped(scales[0, :, part, part], ceiling[:, part, part])
            scales[:, :, part, part] = blur(capped, _CAP_WIDTH, order)
    covariances, crosses = base_pairs(scales, pace)
    states *= np.sqrt(1 - np.tile(shares, order))[:, None]
    return Process.from_pairs(
        covariances + sample_covariance(states, states), crosses + sample_covariance(states[1:], states[:-1])
    )


def _capped(roots: Floats, ceiling: Floats) -> Floats:
    """(K, 3, 3) symmetric roots of covariances, shrunk in each direction in which they exceed the `ceiling`."""
    inverses = np.linalg.inv(roots)
    ratios, axes = np.linalg.eigh(inverses @ ceiling @ inverses)
    directions, spreads, _ = np.linalg.svd(roots @ axes * np.sqrt(ratios.clip(0, 1))[:, None])
    capped: Floats = directions * spreads[:, None] @ directions.mT
    return capped


def _start_correlations(deviations: Floats, floor: Floats, assumed: Floats) -> Floats:
    """(K,) correlations of (K, 3, n) deviations with those at the start, pooled over the axes.

    `floor` and `assumed` are the variance and the covariance with the start that are added to each axis.
    """
    variances = np.einsum("kii->k", sample_covariance(deviations, deviations)) / 3 + floor
    crosses = np.einsum("kii->k", sample_covariance(deviations, deviations[:1])) / 3 + assumed
    correlations: Floats = crosses / np.sqrt(variances * variances[0])
    return correlations


def _deviations(path: Path, tracks: Floats, order: int) -> Floats:
    """(K, D, n) smoothed deviations from the mean, and their derivatives."""
    mean = tracks.mean(axis=0)
    deviations = tracks[..., POSITION] - mean[:, POSITION]
    if path.orientations is not None:
        turns = quaternions.log(quaternions.product(tracks[..., QUATERNION], quaternions.inverse(mean[:, QUATERNION])))
        deviations = np.concatenate([deviations, turns], axis=-1)
    return np.concatenate(smooth(deviations.transpose(1, 2, 0), _WIDTH, order), axis=1)


def _default_looseness(path: Path, keys: list[int]) -> Floats:
    """(K,) from 1 early on to 0 in the ending, and 0 around the `keys`. A late key begins the ending."""
    progress = (integral(path.speeds) + path.phases) / 2
    last = progress[keys].max(initial=0.0)
    looseness = 1 - smoothstep(progress, *((last - 0.1, last) if last > 0.7 else (0.4, 0.8)))[0]
    for key in progress[keys]:
        looseness = np.minimum(looseness, smoothstep(np.abs(progress - key), 0.07, 0.25)[0])
    return looseness
