"""Work between two grasps or during a carry, such as a press, a dip, a pour or a wipe."""

import math

import numpy as np

from skillplan.geometry.arrays import Bools, Floats
from skillplan.skill.example import CLEARANCE
from skillplan.skill.handling.episodes import TOPPLED, Take
from skillplan.skill.handling.segments import APPROACH, CLEAR
from skillplan.skill.handling.surroundings import Surroundings
from skillplan.skill.handling.transforms import compose, rows_at, tilts
from skillplan.skill.lengths import norms
from skillplan.skill.stage import runs

_STRIDE = 0.005  # m between the points at which a path is looked at
_JITTERS = 8.0  # times a recording's noise, beyond which a step is motion
_LEGS = (0.02, 0.05, 0.12)  # m of path before and after a reversal
_NEAR, _TOUCHING = 0.03, 0.001  # m from the teaching scene
_CORRECTING = 0.15  # m from a grasp or a destination within which a teacher corrects their aim
_MOST_CORRECTIONS = 3
_WIPE = 0.05  # m of sliding that are no accident


def work_between(
    take: Take, around: Surroundings, first: int, last: int, loaded: bool, load: tuple[str, Floats] | None
) -> tuple[int, int] | None:
    """The samples from the first to the last sign of work between two samples, if there is any.

    `load` is the name of what the hand holds and its (7,) pose in the tool's frame, if these are known.
    """
    if last - first < 2:
        return None
    tool = take.tool[first : last + 1]
    places = _even_places(tool[:, :3], max(_STRIDE, _JITTERS * take.example.noise))
    samples, points = np.rint(places).astype(np.int64), rows_at(tool[:, :3], places)
    signs = _reversals(points, _LEGS) | _valleys(points[:, 2])
    ends = points[[0, -1]][[first > 0, last < take.count - 1]]
    aiming = norms(points[:, None] - ends).min(axis=1, initial=np.inf) < _CORRECTING
    if around.scene is None and take.example.tracks and len(runs(signs & aiming)) <= _MOST_CORRECTIONS:
        signs &= ~aiming | _reversals(points, _LEGS[-1:]) | _valleys(points[:, 2])  # a short overshoot moved nothing
    if around.scene is not None:
        gaps = take.example.track[first + samples, CLEARANCE]
        if load is not None and around.has_shape(load[0]):
            coarse = around.clearance(load[0], compose(tool[samples[::3]], load[1]))
            gaps = coarse.repeat(3)[: len(samples)]
        signs &= gaps < _NEAR
        if len(runs(signs & aiming)) <= _MOST_CORRECTIONS:
            signs &= ~aiming
        for begin, end in runs((gaps < _TOUCHING) & (loaded | ~aiming)):
            signs[begin:end] |= norms(points[begin:end] - points[begin]).max() >= _WIPE
    found = np.zeros(len(tool), dtype=bool)
    found[samples[signs]] = True
    if loaded:
        excess = (tilts(tool, tool[0]) + tilts(tool, tool[-1]) - tilts(tool[0], tool[-1])) / 2
        found |= (excess > TOPPLED / 2) & (excess.max() > 1.5 * TOPPLED)
    if not found.any():
        return None
    begin, end = np.flatnonzero(found)[[0, -1]]
    return widened(take, first + int(begin), first + int(end), (first, last))


def widened(take: Take, first: int, last: int, window: tuple[int, int], reach: float = APPROACH) -> tuple[int, int]:
    """A stretch with the last `reach` metres before it and the first after it, within a window of samples."""
    points = take.tool[:, :3]
    before = np.flatnonzero(norms(points[:first] - points[first]) >= reach).max(initial=0)
    after = last + np.flatnonzero(norms(points[last:] - points[last]) >= reach).min(initial=take.count)
    # What would be left at either end of the take is too short to be travel.
    before *= bool(norms(points[: before + 1] - points[before]).max() >= APPROACH)
    if after < take.count and norms(points[after:] - points[after]).max() < APPROACH:
        after = take.count
    return max(int(before), window[0]), min(int(after), window[1])


def _even_places(points: Floats, least: float) -> Floats:
    """Fractional indices at every `_STRIDE` along (N, 3) points. Steps shorter than `least` are jitter, not length."""
    rows, kept = points.tolist(), [0]
    for index, row in enumerate(rows):
        if math.dist(row, rows[kept[-1]]) >= least:
            kept.append(index)
    lengths = np.concatenate([[0.0], np.cumsum(norms(np.diff(points[kept], axis=0)))])
    places: Floats = np.interp(np.arange(0, lengths[-1] + _STRIDE, _STRIDE), lengths, kept)
    return places


def _reversals(points: Floats, legs: tuple[float, ...]) -> Bools:
    """Where a path of (N, 3) evenly spaced points doubles back, other than at the top of an arch."""
    found = np.zeros(len(points), dtype=bool)
    for leg in legs:
        n = round(leg / _STRIDE)
        before, here, after = points[: -2 * n], points[n:-n], points[2 * n :]
        arch = here[:, 2] - np.maximum(before[:, 2], after[:, 2]) > leg / 3
        found[n:-n] |= (norms(after - before) < leg) & ~arch
    return found


def _valleys(heights: Floats) -> Bools:
    """Where a path has come down, and will go up again."""
    rims = np.minimum(np.maximum.accumulate(heights), np.maximum.accumulate(heights[::-1])[::-1])
    low: Bools = heights < rims - CLEAR
    return low
