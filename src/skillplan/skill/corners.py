"""Making aligned demonstrations turn their corners together, so that their mean turns them as sharply."""

import numpy as np

from skillplan.geometry.arrays import Floats
from skillplan.skill.lengths import norms

_WINDOW = 0.025  # in phase, either way, within which alignment leaves a corner
_WORTH = 0.0005  # metres by which the mean has to gain


def corner_phases(positions: Floats) -> Floats | None:
    """(n, G) phases at which to sample (n, G, 3) aligned positions anew, or None if their corners meet already.

    Time warping is smoothed, so it leaves each demonstration a little early or late. At the tip of a press, that
    makes the mean shallower than any of them.
    """
    n, count, _ = positions.shape
    reach, mean = round(_WINDOW * (count - 1)), positions.mean(axis=0)
    half = max(reach // 2, 1)
    bulges = mean[half:-half] - (mean[: -2 * half] + mean[2 * half :]) / 2
    sizes = norms(bulges)
    peaks = np.flatnonzero((sizes[1:-1] > np.maximum(sizes[:-2], _WORTH)) & (sizes[1:-1] >= sizes[2:])) + 1
    tips = [np.zeros(n)]
    for peak in peaks:
        here = peak + half
        first = max(here - reach, 0)
        depths = positions[:, first : here + reach + 1] @ (bulges[peak] / sizes[peak])
        deepest = depths.argmax(axis=1)
        gain = depths.max(axis=1).mean() - depths.mean(axis=0).max()
        inside = deepest.min() > 0 and deepest.max() < depths.shape[1] - 1 and (first + deepest > tips[-1]).all()
        # Bends that differ in their shape, not in their timing, come no closer at their tips.
        if inside and gain > _WORTH and _scatter(positions[range(n), first + deepest]) < _scatter(positions[:, here]):
            tips.append(first + deepest)
    if len(tips) == 1:
        return None
    knots = np.array([*tips, np.full(n, count - 1)])
    return np.array([np.interp(np.arange(count), knots.mean(axis=1).round(), own / (count - 1)) for own in knots.T])


def _scatter(points: Floats) -> float:
    return float(points.var(axis=0).sum())
