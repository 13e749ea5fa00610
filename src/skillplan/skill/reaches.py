"""Plain reaches: single sweeps of the tool, with nothing in their shape that could be the task."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from skillplan.geometry.arrays import Bools, Floats
from skillplan.skill import quaternions
from skillplan.skill.lengths import norms
from skillplan.skill.path import Path

SHORTEST = 0.1  # metres; a shorter sweep leaves no room to go another way
APPROACH = 0.05  # metres before an arrival, and after a departure, that belong to the work there
SLOW = 0.375  # of a sweep's top speed, below which it is over
_STOPPED = 0.1  # likewise, below which the tool has come to rest
_PUSH_SLOPE = 0.25  # metres per metre
_CORNER, _CORNER_LENGTH = np.radians(60), 0.02  # between the chords of this many metres before and after a point
_MOST_TURNING = np.radians(240)  # in all, which admits a hook and no wave or loop; half as much on a surface
_LEVEL, _LEVEL_SLOPE = 0.003, 0.015  # metres, and metres per metre, by which a height that is kept may vary
_ARC = np.radians(75)  # the least angle of a circle that shows a hinge
_ROUND, _ROUND_IF_TURNING = 0.004, 0.02  # of its length: how far an arc may be off a circle
_PIECES = 16


@dataclass(frozen=True)
class Sweep:
    """One rise and fall of the tool's speed, from the support state `first` to `last`.

    Attributes:
        leaves, arrives: the states between which it is under way, clear of what it comes from and goes to.
        shape: what makes it more than a plain reach, in words; empty if nothing does.
        surface: if it keeps to a surface, all the states around it that do so too.
    """

    first: int
    last: int
    leaves: int
    arrives: int
    shape: str
    surface: slice | None

    @property
    def states(self) -> slice:
        return slice(self.first, self.last + 1)


def sweeps(path: Path, sharp: Bools) -> list[Sweep]:
    """The path's sweeps that are long enough to be reaches, in order. None runs through the `sharp` corners."""
    speeds = norms(path.velocities[:, :3])
    return [_sweep(path, speeds, *span) for span in sorted(_spans(path.lengths, speeds, ~sharp))]


def _spans(lengths: Floats, speeds: Floats, unclaimed: Bools) -> Iterator[tuple[int, int, int, int]]:
    """For each peak of speed, from the highest down: the states at which it begins, gets fast, slows down and ends."""
    falling = np.diff(speeds, prepend=np.inf) < 0
    while speeds @ unclaimed > SHORTEST / 2 * len(speeds):
        peak = int(np.argmax(speeds * unclaimed))
        fast = unclaimed & (speeds > SLOW * speeds[peak])
        first, last = _run_around(fast, peak)
        begin = _run_around(unclaimed & ~np.roll(falling, -1), first)[0]
        end = _run_around(unclaimed & falling, last)[1]
        unclaimed[begin : end + 1] = False
        begin, end = max(begin - 1, 0), min(end + 1, len(speeds) - 1)
        if lengths[end] - lengths[begin] >= SHORTEST and lengths[last] > lengths[first]:
            yield begin, first, last, end


def _sweep(path: Path, speeds: Floats, begin: int, first: int, last: int, end: int) -> Sweep:
    lengths, heights, surface = path.lengths, path.positions[:, 2], _surface(path, first, last)
    margin, push = (
        min(APPROACH, (lengths[end] - lengths[begin]) / 5),
        min(SHORTEST, (lengths[end] - lengths[begin]) / 4),
    )
    # A reach that levels out and then stops may end in a push.
    stops = speeds[end] < _STOPPED * speeds[first : last + 1].max() or end == len(lengths) - 1
    pushes = stops and np.ptp(heights[np.searchsorted(lengths, lengths[end] - push) : end + 1]) < _PUSH_SLOPE * push
    leaves = max(first, int(np.searchsorted(lengths, lengths[begin] + margin)))
    arrives = min(last, int(np.searchsorted(lengths, lengths[end] - (push if pushes else margin))) - 1)
    if not surface:  # what slides along one as it sets out or arrives is in touch with it
        leaves = max(leaves, _run_around(np.abs(heights - heights[begin]) < _LEVEL, begin)[1])
        arrives = min(arrives, _run_around(np.abs(heights - heights[end]) < _LEVEL, end)[0])
    return Sweep(begin, end, leaves, arrives, _shape(path, first, last, bool(surface)), surface)


def _run_around(flags: Bools, index: int) -> tuple[int, int]:
    """The first and last index of the true flags around one that is taken to be true."""
    before, after = np.flatnonzero(~flags[:index]), np.flatnonzero(~flags[index + 1 :])
    return int(before[-1]) + 1 if len(before) else 0, index + int(after[0]) if len(after) else len(flags) - 1


def corners(path: Path) -> Bools:
    """(K,) where the path turns sharply, whether or not the tool slows down for it."""
    behind, ahead = (_points_at(path, path.lengths + side * _CORNER_LENGTH) - path.positions for side in (-1, 1))
    cosines = -np.einsum("ki,ki->k", behind, ahead) / np.maximum(norms(behind) * norms(ahead), 1e-12)
    inner = (path.lengths > _CORNER_LENGTH / 2) & (path.lengths < path.lengths[-1] - _CORNER_LENGTH / 2)
    sharp: Bools = inner & (cosines < np.cos(_CORNER))
    return sharp


def _points_at(path: Path, lengths: Floats) -> Floats:
    return np.stack([np.interp(lengths, path.lengths, column) for column in path.positions.T], axis=1)


def _surface(path: Path, first: int, last: int) -> slice | None:
    """If a sweep keeps its height, or its depth along the tool as a pen does, the states around it that do."""
    normals = [np.array([0.0, 0.0, 1.0])]
    if path.orientations is not None:
        axes = quaternions.matrices(path.orientations[first : last + 1])[:, :, 2]
        normals.append(quaternions.normalised(axes.mean(axis=0)))
    allowed = _LEVEL + _LEVEL_SLOPE * (path.lengths[last] - path.lengths[first])
    for normal in normals:
        heights = path.positions @ normal
        if np.ptp(heights[first : last + 1]) < allowed:
            begin, end = _run_around(np.abs(heights - heights[first : last + 1].mean()) < allowed, first)
            return slice(begin, end + 1)
    return None


def _shape(path: Path, first: int, last: int, on_surface: bool) -> str:
    length = path.lengths[last] - path.lengths[first]
    points = _points_at(path, np.linspace(path.lengths[first], path.lengths[last], _PIECES + 1))
    headings = quaternions.normalised(np.diff(points, axis=0))
    if np.arccos(np.einsum("ki,ki->k", headings[1:], headings[:-1]).clip(-1, 1)).sum() > _MOST_TURNING / (
        1 + on_surface
    ):
        return "the path winds"
    radius, miss = _circle(points)
    turn = 0.0
    if path.orientations is not None:
        turn = float(norms(quaternions.shortest_turns(path.orientations[first], path.orientations[last])))
    angle = length / radius
    if angle > _ARC and miss < length * (_ROUND_IF_TURNING if turn > angle / 2 else _ROUND):
        return "the path is an arc, as about a hinge"
    return ""


def _circle(points: Floats) -> tuple[float, float]:
    """The radius of the circle that fits (N, 3) points, and how far the furthest is off it."""
    centred = points - points.mean(axis=0)
    local = centred @ np.linalg.svd(centred, full_matrices=False)[2].T
    flat = local[:, :2]
    fit = np.linalg.lstsq(np.c_[2 * flat, np.ones(len(flat))], norms(flat) ** 2, rcond=None)[0]
    radius = float(np.sqrt(fit[2] + fit[:2] @ fit[:2]))
    return radius, float(np.hypot(norms(flat - fit[:2]) - radius, local[:, 2]).max())
