"""The process of deviations from a mean path, fitted to aligned demonstrations."""

import numpy as np

from skillplan.geometry.arrays import Bools, Floats
from skillplan.skill.base_process import USUAL_RATE, base_pairs, correlation, forgetting_pace
from skillplan.skill.lengths import transposed
from skillplan.skill.path import Path, integral, smoothstep
from skillplan.skill.process import Process, leibniz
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
    capped: Floats = directions * spreads[:, None] @ transposed(directions)
    return capped


def _start_correlations(deviations: Floats, floor: Floats, assumed: Floats) -> Floats:
    """(K,) correlations of (K, 3, n) deviations with those at the start, pooled over the axes.

    `floor` and `assumed` are the variance and the covariance with the start that are added to each axis.
    """
    variances = np.einsum("kii->k", sample_covariance(deviations, deviations)) / 3 + floor
    crosses = np.einsum("kii->k", sample_covariance(deviations, deviations[:1])) / 3 + assumed
    correlations: Floats = crosses / np.sqrt(variances * variances[0])
    return correlations


def looseness(path: Path, work: Bools, arrives: bool = True) -> Floats:
    """(K,) 0 in work, rising smoothly to 1 within each stretch of travel. If the path `arrives`, its end is as work."""
    progress, weights = (integral(path.speeds) + path.phases) / 2, np.zeros(len(work))
    edges = np.r_[-np.inf, progress, np.inf]
    for first, end in runs(~work[:-1] if arrives else ~work):
        distances = np.minimum(progress[first:end] - edges[first], edges[end + 1] - progress[first:end])
        weights[first:end] = smoothstep(distances, 0.0, min(_TAPER, distances.max()))[0]
    return weights


def widened(process: Process, path: Path, spans: Floats) -> Process:
    """The process plus the default spread of travel, as far as (K, m, m) projections of weight 0 to 1 admit it."""
    count, m, _ = spans.shape
    default = np.repeat(_DEFAULT[:, 0] * [path.size, 1.0], 3)[:m]
    scales = blur(spans * default, _WIDTH / (count - 1), process.covariances.shape[1] // m)
    covariances, crosses = base_pairs(scales, USUAL_RATE * path.pace)
    return Process.from_pairs(process.covariances + covariances, process.crosses + crosses)


def narrowed(process: Process, order: int, first: int, last: int, radii: tuple[float, float]) -> Process:
    """The process scaled down between two support states, to spreads within these metres and radians."""
    count, m = len(process.covariances), process.covariances.shape[1] // order
    spreads = np.sqrt(np.einsum("kii->ki", process.covariances)[:, :m].reshape(count, -1, 3).sum(axis=2))
    reach = round(2 * _WIDTH)  # of the blur, which would otherwise loosen the ends of the stretch
    states, factors = slice(max(first - reach, 0), last + reach + 1), np.ones_like(spreads)
    factors[states] = np.minimum(1, np.array(radii[: m // 3]) / 2 / spreads[states])
    maps = leibniz(blur(factors, _WIDTH / (count - 1), order).repeat(3, axis=2)[..., None] * np.eye(m))
    return process.mapped(maps, np.asarray(np.linalg.inv(maps), dtype=np.float64))
