"""How far to trust the demonstrations' own covariance, judged by how well the others predict each one.

Candidates are averaged by their leave-one-out likelihood rather than picked, so that a small change in
the data makes a small change in the skill.
"""

import numpy as np

from skillplan.geometry.arrays import Floats
from skillplan.skill.lengths import transposed
from skillplan.skill.smoothing import blur

_FEWEST, _MOST_FOLDS = 4, 10
_STRIDE = 10  # of the phases at which predictions are judged

_ISOTROPIES = np.array([1.0, 0.5, 0.15, 0.03, 0.004, 0.0005])
_BASE_SHARES = np.array([0.9, 0.75, 0.5, 0.2, 0.05])
# Without evidence, the first candidates win: the odds against one are this power of its value.
_CAUTION = 2.0
_ROUNDER = 30.0
_ISOTROPY_WIDTH = 0.15


def sample_covariance(a: Floats, b: Floats) -> Floats:
    """Of centred (..., c, n) samples, widened for a further sample's distance from their estimated mean."""
    n = a.shape[-1]
    covariance: Floats = (n + 1) / n / max(n - 1, 1) * (a @ transposed(b))
    return covariance


def spread_root(covariances: Floats, isotropy: Floats, floor: Floats) -> Floats:
    """Symmetric square roots of (..., 3, 3) covariances that are made rounder by `isotropy` and raised by `floor`."""
    variances, axes = np.linalg.eigh(covariances)
    roots: Floats = axes * np.sqrt(_rounder(variances, isotropy, floor))[..., None, :] @ transposed(axes)
    return roots


def choose_blend(deviations: Floats, floor: Floats, correlations: Floats) -> tuple[float, Floats]:
    """α, the base process's share of the covariance, and (K,) how round its spread is, from 0 to 1.

    Args:
        deviations: (K, 3, n) centred positions or turns.
        floor: (K,) the variance that the base process has at least.
        correlations: (K,) of the base process with its start.
    """
    if deviations.shape[-1] < _FEWEST:
        return float(_BASE_SHARES[0]), np.ones(len(deviations))
    held_out, others = _folds(deviations)
    isotropy = _fitting_isotropy(held_out, others, floor)
    # A flat spread may fit each phase and still mislead about how an offset carries on, so a rounder one competes.
    shapes = np.array([isotropy, np.minimum(_ROUNDER * isotropy, 1)])
    misses = np.array(
        [_start_misses(held_out, others, *(x[::_STRIDE] for x in (shape, floor, correlations))) for shape in shapes]
    )
    scores = _CAUTION * np.log(_BASE_SHARES) - 3 * misses  # the likelihood of three axes at two independent phases
    weights = _posterior(scores.ravel()).reshape(scores.shape)
    return float(np.exp(weights.sum(axis=0) @ np.log(_BASE_SHARES))), np.exp(weights.sum(axis=1) @ np.log(shapes))


def _fitting_isotropy(held_out: Floats, others: Floats, floor: Floats) -> Floats:
    """(K,) the roundness under which held-out deviations are likeliest around each phase."""
    variances, axes = np.linalg.eigh(sample_covariance(others, others))
    errors = (held_out[..., None, :] @ axes)[..., 0, :]
    candidates = _rounder(variances, _ISOTROPIES[:, None, None], floor[::_STRIDE])
    scores = -(errors**2 / candidates + np.log(candidates)).sum(axis=(1, 3)) / 2
    phases = np.arange(len(floor))
    scores = blur(np.array([np.interp(phases, phases[::_STRIDE], row) for row in scores]).T, _ISOTROPY_WIDTH)[0]
    isotropy: Floats = np.exp(_posterior(scores + _CAUTION * np.log(_ISOTROPIES)) @ np.log(_ISOTROPIES))
    return isotropy


def _start_misses(held_out: Floats, others: Floats, isotropy: Floats, floor: Floats, correlations: Floats) -> Floats:
    """For each base share, the summed log of the mean squared error with which a start predicts its deviations."""
    own = sample_covariance(others, others)
    roots = spread_root(own, isotropy, floor)
    shares = _BASE_SHARES[:, None, None, None, None]
    starts = shares * (roots[:, :1] @ roots[:, :1]) + (1 - shares) * own[:, :1]
    crosses = shares * correlations[:, None, None] * (roots @ roots[:, :1]) + (1 - shares) * sample_covariance(
        others, others[:, :1]
    )
    errors = held_out[..., None] - crosses @ (np.linalg.inv(starts) @ held_out[:, :1, :, None])
    misses: Floats = np.log((errors**2).sum(axis=(-1, -2)).mean(axis=-1) + floor.min()).sum(axis=1)
    return misses


def _folds(deviations: Floats) -> tuple[Floats, Floats]:
    """Each held-out deviation (folds, phases, 3) and the others (folds, phases, 3, n - 1), about the others' mean."""
    n = deviations.shape[-1]
    chosen = np.linspace(0, n - 1, min(n, _MOST_FOLDS)).round().astype(np.int64)
    held_out = np.moveaxis(deviations[::_STRIDE, :, chosen], 2, 0)
    others = np.array([np.delete(deviations[::_STRIDE], j, axis=2) for j in chosen])
    centres = others.mean(axis=-1)
    return held_out - centres, others - centres[..., None]


def _rounder(variances: Floats, isotropy: Floats, floor: Floats) -> Floats:
    pulled: Floats = variances + isotropy[..., None] * (variances.mean(axis=-1, keepdims=True) - variances)
    return np.maximum(pulled, 0.0) + floor[..., None]


def _posterior(scores: Floats) -> Floats:
    weights = np.exp(scores - scores.max(axis=-1, keepdims=True))
    normalised: Floats = weights / weights.sum(axis=-1, keepdims=True)
    return normalised
