"""Bringing demonstrations onto one phase by dynamic time warping, in their mean rhythm."""

import math
from dataclasses import dataclass

import numpy as np

from skillplan.geometry.arrays import Floats, Ints
from skillplan.jit import kernel
from skillplan.skill.corners import corner_phases
from skillplan.skill.example import CHANNELS, POSITION, QUATERNION, resample
from skillplan.skill.lengths import norms
from skillplan.skill.objects import Displacement, agreeing, learn_relevance
from skillplan.skill.path import LEVER, size_of
from skillplan.skill.smoothing import NOISE_PEAKS, Spline, blur

GRID = 201
_PHASES = np.linspace(0, 1, GRID)
_ROUNDS = 3
_TIME_SHARE = 0.3  # of the parameter that is warped; the rest is arc length
_DETOUR = 0.02  # the price of a step off the diagonal, as a fraction of the motion's size
_DOUBT = 0.02  # the ridge on how long a start's offset lasts, as a fraction of the starts' variance
_WARP_WIDTH = 0.02  # of the window that rounds the warps
_DETAIL = 0.0007  # metres


@dataclass(frozen=True)
class Alignment:
    tracks: Floats  # (n, GRID, c), moved along with the objects to their reference poses
    relevance: Floats  # (2, GRID, objects), and its rate
    times: Floats  # (n, GRID), the fraction of each track's duration at which it reaches each phase

    def phases_at(self, rows: Ints, times: Floats) -> Floats:
        """(M,) the mean phase at which the tracks in `rows` are at their (rows, M) `times`."""
        phases: Floats = np.mean([np.interp(at, self.times[row], _PHASES) for row, at in zip(rows, times)], axis=0)
        return phases


def align(tracks: Floats, displacements: list[Displacement]) -> Alignment:
    """Align (n, SAMPLES, c) tracks. Each displacement, if any, takes a track's objects to their reference poses."""
    if len(tracks) == 1:
        return _in_reference(tracks, _PHASES[None], displacements)
    scales = _column_scales(tracks)
    times = np.array([_even_times(track * scales) for track in tracks])
    times = _compose(times, _warps(resample(tracks, times), scales, displacements))
    # The phase is the demonstrations' mean time, so their rhythm and their pauses survive.
    return _in_reference(tracks, _centred(times), displacements)


def detailed(alignment: Alignment, tracks: Floats, displacements: list[Displacement], noise: float) -> Alignment:
    """The same alignment of (n, N, c) tracks, made to keep the corners and the detail of their mean.

    `noise` is that of the mean's positions, in metres.
    """
    while True:
        for _ in range(_ROUNDS if len(tracks) > 1 else 0):  # a corner that is mended can show its neighbour
            if (phases := corner_phases(alignment.tracks[..., POSITION])) is None:
                break
            alignment = _in_reference(tracks, _compose(alignment.times, phases), displacements)
        mean = alignment.tracks[..., POSITION].mean(axis=0)
        enough = 2 * len(mean) > tracks.shape[1]  # with fewer phases, detail could hide between them
        if len(mean) >= tracks.shape[1] or (enough and _lost(mean) < _DETAIL + NOISE_PEAKS * noise):
            return alignment
        phases = np.linspace(0, 1, 2 * len(mean) - 1)[None]
        alignment = _in_reference(tracks, _compose(alignment.times, phases), displacements)


def _lost(positions: Floats) -> float:
    """Metres of detail in (G, 3) positions that their support states cannot carry, apart from the noisier ends."""
    return float(Spline(positions, 0.0).misses()[1:-1].max())


def expected_from_starts(values: Floats, weights: Floats) -> Floats:
    """What (n, GRID, c) aligned values would be from their starts alone, by a regression with (n, GRID) weights.

    That is their mean, plus the share of each start's offset that usually lasts until then.
    """
    shares = weights / weights.sum(axis=0)
    mean = np.einsum("ng,ngi->gi", shares, values)
    starts = values[:, :1] - shares.T @ values[:, 0]
    # Where the starts that count hardly differ, the share is taken to fade evenly.
    doubt = _DOUBT * values[:, 0].var(axis=0).sum() + 1e-4
    covariance = np.einsum("ng,ngi,ngi->g", shares, starts, values - mean) + doubt * np.linspace(1, 0, len(mean))
    lasting = covariance / (np.einsum("ng,ngi,ngi->g", shares, starts, starts) + doubt)
    expected: Floats = mean + blur(lasting.clip(0, 1), 0.05)[0][:, None] * starts
    return expected


def _warps(tracks: Floats, scales: Floats, displacements: list[Displacement]) -> Floats:
    """(n, GRID) fractions of each track that correspond, and that average to the identity."""
    warps = np.tile(_PHASES, (len(tracks), 1))
    for _ in range(_ROUNDS):
        templates = _templates(_in_reference(tracks, warps, displacements), displacements)
        agreement = np.einsum("ngi,ngi->n", templates[..., QUATERNION], tracks[..., QUATERNION])
        templates[..., QUATERNION] *= np.copysign(1.0, agreement)[:, None, None]
        detour = _DETOUR * size_of(templates[..., POSITION].mean(axis=0))
        matched = [_match(template, track, detour) for template, track in zip(templates * scales, tracks * scales)]
        warps = _centred(_rounded(np.array(matched)))
    return warps


def _centred(warps: Floats) -> Floats:
    """The same correspondence between (n, GRID) warps, in the parameter that is their mean."""
    return _compose(warps, np.interp(_PHASES, warps.mean(axis=0), _PHASES)[None])


def _compose(outer: Floats, inner: Floats) -> Floats:
    """Each of (n, GRID) warps after its own inner warp, or after a (1, GRID) common one."""
    return resample(outer[..., None], np.broadcast_to(inner, (len(outer), inner.shape[1])))[..., 0]


def _column_scales(tracks: Floats) -> Floats:
    """(c,) factors that make every column of (n, G, c) tracks comparable to metres."""
    scales = np.zeros(tracks.shape[2])
    scales[POSITION], scales[QUATERNION] = 1, 2 * LEVER
    ranges = np.ptp(tracks[..., CHANNELS], axis=(0, 1))
    travel = np.abs(np.diff(tracks[..., CHANNELS], axis=1)).sum(axis=1).mean(axis=0)
    # A channel that switches once or twice marks moments well. One that jitters counts for less.
    worth = 0.4 * size_of(tracks[..., POSITION].mean(axis=0)) / np.sqrt(max(len(ranges), 1))
    scales[CHANNELS] = worth / np.where(ranges > 1e-9, np.maximum(2 * ranges, travel), np.inf)
    return scales


def _even_times(track: Floats) -> Floats:
    """(GRID,) fractions of a track's duration that are evenly spaced in a blend of arc length and time."""
    lengths = np.r_[0, np.cumsum(norms(np.diff(blur(resample(track[None], _PHASES[None])[0], 0.006)[0], axis=0)))]
    return np.interp(_PHASES, (1 - _TIME_SHARE) * lengths / (lengths[-1] + 1e-12) + _TIME_SHARE * _PHASES, _PHASES)


def _in_reference(tracks: Floats, times: Floats, displacements: list[Displacement]) -> Alignment:
    tracks = resample(tracks, times)
    relevance = np.array([np.ones((times.shape[1], 1)), np.zeros((times.shape[1], 1))])
    if displacements and len(displacements[0].origins) > 1:
        relevance = learn_relevance(tracks, displacements)
    if displacements:
        tracks = np.array([move.carry(track, relevance[0]) for track, move in zip(tracks, displacements)])
    tracks[..., QUATERNION] = agreeing(tracks[..., QUATERNION])
    return Alignment(tracks, relevance, times)


def _templates(alignment: Alignment, displacements: list[Displacement]) -> Floats:
    """What each demonstration should look like: the mean, from its own start and with its own objects.

    Matching against the bare mean would mistake a start further back for a delay.
    """
    templates = np.tile(alignment.tracks.mean(axis=0), (len(alignment.tracks), 1, 1))
    for part in (POSITION, QUATERNION):
        templates[..., part] = expected_from_starts(alignment.tracks[..., part], np.ones(templates.shape[:2]))
    if displacements:
        return np.array(
            [move.inverse().carry(track, alignment.relevance[0]) for track, move in zip(templates, displacements)]
        )
    return templates


def _match(template: Floats, track: Floats, detour: float) -> Floats:
    """For each sample of the template, the fraction of the track that the cheapest monotone matching gives it."""
    columns = np.zeros((2, GRID))
    a, b = template - track[0], track - track[0]
    _cheapest_path(a @ b.T, norms(a) ** 2, norms(b) ** 2, detour, columns)
    fractions: Floats = columns[0] / columns[1] / (GRID - 1)
    fractions[0], fractions[-1] = 0, 1
    return fractions


def _rounded(warps: Floats) -> Floats:
    """(n, GRID) warps without corners, which would be jumps in velocity. They keep their ends and their order."""
    rates = blur(np.gradient(warps, axis=1).T, _WARP_WIDTH)[0].T.clip(min=1e-9)
    running = np.cumsum(rates, axis=1) - (rates + rates[:, :1]) / 2
    rounded: Floats = running / running[:, -1:]
    return rounded


@kernel
def _cheapest_path(costs: Floats, row_squares: Floats, column_squares: Floats, detour: float, columns: Floats) -> None:
    """For each row, add up the columns on the cheapest path, and their number, in `columns`.

    `costs` comes as the dot products of two sequences of points with the given squared lengths, and is overwritten.
    """
    rows, width = costs.shape
    for i in range(rows):
        for j in range(width):
            costs[i, j] = math.sqrt(abs(row_squares[i] + column_squares[j] - 2 * costs[i, j]))
    for j in range(1, width):
        costs[0, j] += costs[0, j - 1] + detour
    for i in range(1, rows):
        left = costs[i, 0] = costs[i, 0] + costs[i - 1, 0] + detour
        for j in range(1, width):
            left = costs[i, j] = costs[i, j] + min(min(costs[i - 1, j - 1], costs[i - 1, j] + detour), left + detour)
    i, j = rows - 1, width - 1
    while i >= 0:
        columns[0, i] += j
        columns[1, i] += 1
        if i == 0 or j == 0:
            i, j = (i - 1, j) if j == 0 else (i, j - 1)
        elif costs[i - 1, j - 1] <= min(costs[i - 1, j], costs[i, j - 1]) + detour:
            i, j = i - 1, j - 1
        elif costs[i - 1, j] <= costs[i, j - 1]:
            i -= 1
        else:
            j -= 1
