"""How far the tool may leave the mean path: as far as the demonstrations did, and no further.

A bound is a (3, 3) matrix B whose rows are principal axes, each divided by its radius. An offset or a rotation
vector e is within it while |B e| <= 1. A row of zeros is a free direction.
"""

from dataclasses import replace

import numpy as np

from skillplan.geometry.arrays import Floats
from skillplan.skill import quaternions
from skillplan.skill.lengths import norms, transposed
from skillplan.skill.path import Path
from skillplan.skill.stage import Stretch

LEAST = (0.002, 0.03)  # metres and radians: what an arm and a recording are good for
UP = np.array([0.0, 0.0, 1.0])
_LAG = 6  # samples of the mean, either way, by which alignment may err
_FREE_TURN = 1.2  # radians; demonstrations that differ by more about an axis leave it free
_STEADY_TILT, _STEADY_HEIGHT = 0.2, 0.006  # radians and metres by which what is held steady may vary either way


def without_lag(offsets: Floats, mean: Floats) -> tuple[Floats, Floats]:
    """(n, K, 3) offsets from every other point of a (2K - 1, 3) mean, as their parts across it and along it.

    The part along it is mostly a difference in timing, so it is cut to the largest part across it.
    """
    centres = 2 * np.arange(offsets.shape[1])
    points = mean[(centres[:, None] + np.arange(-_LAG, _LAG + 1, 2)).clip(0, len(mean) - 1)] - mean[::2, None]
    points[[0, -1]] = 0.0  # the ends correspond
    steps = np.diff(points, axis=1)
    gaps = offsets[:, :, None] - points[:, :-1]
    gaps -= (np.einsum("nkji,kji->nkj", gaps, steps) / (norms(steps) ** 2 + 1e-18)).clip(0, 1)[..., None] * steps
    across = np.take_along_axis(gaps, norms(gaps).argmin(axis=2)[..., None, None], axis=2)[:, :, 0]
    along = offsets - across
    return across, along * np.minimum(norms(across).max(axis=0) / (norms(along) + 1e-18), 1)[..., None]


def taught_bounds(deviations: Floats) -> Floats:
    """(K, 2, 3, 3) bounds of position and of orientation that enclose (n, K, 3 or 6) deviations from the mean."""
    n, count, m = deviations.shape
    parts = deviations.reshape(n, count, m // 3, 3).transpose(1, 2, 0, 3)
    least = np.array(LEAST[: m // 3])[:, None]
    variances, axes = np.linalg.eigh(transposed(parts) @ parts / n)
    along = (parts @ axes) ** 2
    # The scatter's ellipsoid grows until it holds the furthest demonstration. The floor does not grow with it.
    growth = (along / (variances + least**2 / n)[:, :, None]).sum(axis=-1).max(axis=-1)
    radii = np.sqrt(np.maximum(growth[..., None] * variances, 0) + least**2)
    radii *= np.sqrt((along / radii[:, :, None] ** 2).sum(axis=-1).max(axis=-1).clip(min=1))[..., None]
    radii[:, 1:][radii[:, 1:] > _FREE_TURN] = np.inf
    bounds = np.zeros((count, 2, 3, 3))
    bounds[:, : m // 3] = transposed(axes) / radii[..., None]
    return bounds


def with_steadiness(travel: Stretch, path: Path, taught: Floats) -> Stretch:
    """A stretch of travel with the tolerances of what the demonstrations held steady all through it, and no more."""
    bounds, height, tilt = taught[travel.states], travel.tolerance, travel.angle_tolerance
    if height is None and "height" in travel.steady:
        heights = path.positions[travel.states, 2]
        height = float((np.abs(heights - heights.mean()) + _extents(bounds[:, 0], UP[None])).max())
        height = height if height <= _STEADY_HEIGHT else None
    if tilt is None and "tilt" in travel.steady and path.orientations is not None:
        ups = quaternions.matrices(path.orientations[travel.states])[:, 2]  # the vertical, as the tool sees it
        tilt = float((norms(ups - ups.mean(axis=0)) + _extents(bounds[:, 1], np.eye(3)[:2])).max())
        tilt = tilt if tilt <= _STEADY_TILT else None
    steady = ("tilt",) * (tilt is not None) + ("height",) * (height is not None)
    return replace(travel, steady=steady, tolerance=height, angle_tolerance=tilt)  # type: ignore[arg-type]


def without_direction(bounds: Floats, directions: Floats) -> Floats:
    """(K, 3, 3) bounds that reach as far as before across (K, 3) directions, and without end along them."""
    images = np.einsum("kij,kj->ki", bounds, directions)
    images /= np.maximum(norms(images), 1e-9)[:, None]
    _, inverse_radii, axes = np.linalg.svd(bounds - images[:, :, None] * (images[:, None] @ bounds))
    freed: Floats = np.where(inverse_radii > 1e-6, inverse_radii, 0.0)[..., None] * axes
    return freed


def largest_radius(bounds: Floats) -> float:
    """Of (..., 3, 3) bounds, among the directions that are not free. Infinite if all are."""
    inverse_radii = norms(bounds)
    return float(1 / inverse_radii[inverse_radii > 0].min()) if inverse_radii.any() else np.inf


def _extents(bounds: Floats, directions: Floats) -> Floats:
    """(K,) how far (K, 3, 3) bounds reach within the span of (d, 3) orthonormal directions."""
    inverse_radii = norms(bounds)[..., None]
    shadows = bounds / np.maximum(inverse_radii, 1e-9) ** 2 @ directions.T
    # A free axis has no row of its own. It is what the other rows leave of each direction.
    unbounded = len(directions) - ((shadows * inverse_radii) ** 2).sum(axis=(1, 2))
    squares = np.linalg.eigvalsh(transposed(shadows) @ shadows)[:, -1]
    extents: Floats = np.sqrt(squares + _FREE_TURN**2 * unbounded.clip(min=0))
    return extents
