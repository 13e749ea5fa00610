"""The process of deviations from a mean path, fitted to aligned demonstrations."""

import numpy as np

from skillplan.geometry.arrays import Bools, Floats
from skillplan.skill.base_process import USUAL_RATE, base_pairs, correlation, forgetting_pace
from skillplan.skill.path import Path, integral, smoothstep
from skillplan.skill.process import Process
from skillplan.skill.selection import choose_blend, sample_covariance, spread_root
from skillplan.skill.smoothing import blur, smooth
from skillplan.skill.stage import runs

_WIDTH = 2.5  # in support states, of the smoothing of deviations and of their spread
_CAP_WIDTH = 0.01  # of the rounding of the corners that a ceiling leaves in a spread
# Standard deviations of position, as fractions of the motion's size, and of orientation.
_LEAST = np.array([[0.002], [0.01]])  # however well the demonstrations agree
_DEFAULT = np.array([[0.12], [0.35]])  # in travel, where a single demonstration leaves the spread unknown
_FADING = 6.0  # the default is 85% of that with two demonstrations, half with three and 2% with six
_TAPER = 0.3  # of the whole motion, over which the default dies away toward work


def fit_process(
    path: Path, offsets: Floats, evidence: Floats, work: Bools, order: int, ceiling: Floats | None = None
) -> Process:
    """The ridge regression of each deviation on the one before, pulled toward the base process.

    Args:
        offsets: (n, G, m) deviations of the aligned demonstrations from their mean.
        evidence: (K,) how many distinct, unobstructed demonstrations speak for each phase.
        work: (K,) where the path is the task.
        ceiling: (K, D, D) covariances whose spread of position and of orientation the base process may not exceed.
    """
    width = _WIDTH / (len(work) - 1)
    states = np.concatenate(smooth(offsets.transpose(1, 2, 0), width, order), axis=1)
    m = path.velocities.shape[1]
    default = looseness(path, work) * np.exp(-((evidence - 1) ** 2) / _FADING)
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
        scales[:, :, part, part] = blur(roots, width, order)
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
    capped: Floats = directions * spreads[:, None] @ directions.swapaxes(-1, -2)
    return capped


def _start_correlations(deviations: Floats, floor: Floats, assumed: Floats) -> Floats:
    """(K,) correlations of (K, 3, n) deviations with those at the start, pooled over the axes.

    `floor` and `assumed` are the variance and the covariance with the start that are added to each axis.
    """
    variances = np.einsum("kii->k", sample_covariance(deviations, deviations)) / 3 + floor
    crosses = np.einsum("kii->k", sample_covariance(deviations, deviations[:1])) / 3 + assumed
    correlations: Floats = crosses / np.sqrt(variances * variances[0])
    return correlations


def looseness(path: Path, work: Bools) -> Floats:
    """(K,) 0 in work, rising smoothly to 1 within each stretch of travel. The very end counts as work."""
    progress, weights = (integral(path.speeds) + path.phases) / 2, np.zeros(len(work))
    for first, end in runs(~work[:-1]):
        inside = progress[first:end]
        distances = np.minimum(inside - progress[first - 1] if first else np.inf, progress[end] - inside)
        weights[first:end] = smoothstep(distances, 0.0, min(_TAPER, distances.max()))[0]
    return weights
