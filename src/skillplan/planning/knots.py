"""Where a skill's spline has its knots, on the clock of the demonstrations."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from skillplan.geometry.arrays import Floats, Ints
from skillplan.inference.basis import Basis
from skillplan.planning.settings import FIT, LEAST_SEGMENTS, MOST_SEGMENTS, TOOL_KNOT_SPACING
from skillplan.search.ik import METRES_PER_RADIAN


class Samples(NamedTuple):
    """A stretch of the mean path."""

    times: Floats  # (M,)
    coordinates: Floats  # (M, 6): the position, and the sum of the turns so far, which stands in for the orientation
    bounds: Floats  # (M, 6, 6)

    @property
    def lengths(self) -> Floats:
        """(M,) metres along the path, turning included."""
        steps = np.diff(self.coordinates, axis=0) * np.repeat([1, METRES_PER_RADIAN / 2], 3)
        return np.append(0.0, np.linalg.norm(steps, axis=1).cumsum())

    def progress(self) -> Floats:
        """(M,) from 0 to 1: half by length and half by time."""
        lengths, times = self.lengths, self.times - self.times[0]
        progress = lengths + (lengths[-1] + 1e-6) * times / times[-1]
        shares: Floats = progress / progress[-1]
        return shares


def travel_knots(samples: Samples) -> Ints:
    """Which of the samples are knots."""
    count = int(np.clip(samples.lengths[-1] / TOOL_KNOT_SPACING, LEAST_SEGMENTS, MOST_SEGMENTS))
    progress = samples.progress()
    return np.unique(
        np.rint(np.interp(np.linspace(0, 1, count + 1), progress, np.arange(len(progress)))).astype(np.int64)
    )


def spline_fit(knots: Floats, starts_at_rest: bool, ends_at_rest: bool) -> Floats:
    """(3, N, 2N) from values and then rates at N knots to the value, rate and acceleration there of the nearest spline.

    A prior is stiff, so its mean must be a motion that the spline can make, or what is left over would bend the path.
    """
    basis = Basis.over(knots, starts_at_rest, ends_at_rest)
    designs = np.array([basis.design(knots, order) for order in range(3)])
    weights = np.append(np.ones(len(knots)), 0.1 * np.gradient(knots))
    weights[[0, len(knots) - 1]] = 1e3  # it begins and ends where it must
    fit: Floats = designs @ np.linalg.pinv(weights[:, None] * designs[:2].reshape(len(weights), -1)) * weights
    return fit


def work_knots(samples: Samples, starts_at_rest: bool, ends_at_rest: bool) -> Floats:
    """The times of knots through which a spline fits the path well within its tolerance."""
    times, coordinates, bounds = samples
    count = max(int(samples.lengths[-1] / TOOL_KNOT_SPACING), 2 + starts_at_rest + ends_at_rest)
    knots = np.interp(np.linspace(0, 1, count + 1), samples.progress(), times)
    while True:
        design = Basis.over(knots, starts_at_rest, ends_at_rest).design(times)
        controls = np.linalg.solve(design.T @ design + 1e-12 * np.eye(design.shape[1]), design.T @ coordinates)
        misses = np.abs(np.einsum("mij,mj->mi", bounds, design @ controls - coordinates)).max(axis=1)
        missed = np.unique(np.searchsorted(knots[1:-1], times[misses > FIT]))
        missed = missed[np.diff(np.searchsorted(times, knots))[missed] > 2]  # the others hold too few samples to halve
        if not len(missed):
            return knots
        knots = np.union1d(knots, (knots[missed] + knots[missed + 1]) / 2)
