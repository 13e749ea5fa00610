"""Tidied takes of the same work, brought onto one clock and into one layout of the objects."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from skillplan.geometry.arrays import Floats
from skillplan.geometry.pose import Pose
from skillplan.skill import quaternions
from skillplan.skill.example import CHANNELS
from skillplan.skill.handling.episodes import Take
from skillplan.skill.handling.segments import Segment
from skillplan.skill.handling.transforms import compose, inverse, lengths_along, poses_at, row_of, rows_at
from skillplan.skill.objects import Displacement
from skillplan.skill.path import smoothstep

_RATES, _STRIDE, _MOST_STATES = (10.0, 40.0), 0.02, 800  # support states per second, and metres of work between two
_TIME_SHARE = 0.3  # of the progress by which segments are matched; the rest is length
_DISAGREEMENT = 0.01  # m between takes that speaks against the object that work was thought to follow

Anchor = str | None


@dataclass(frozen=True, eq=False)
class Matched:
    """One segment of all n takes, at G = 2 * intervals + 1 uniform times, with the objects at their reference poses.

    Attributes:
        segment: as the first take has it.
        relevance: (2, G, objects) and its rate per unit of this segment; what is left of 1 follows the world.
        sources: (G,) samples of the first take.
        pushed: (G, 7) mean poses.
    """

    segment: Segment
    poses: Floats  # (n, G, 7)
    channels: Floats  # (n, G, channels)
    relevance: Floats
    sources: Floats
    pushed: dict[str, Floats]

    @property
    def intervals(self) -> int:
        return len(self.sources) // 2


def match(
    takes: Sequence[Take], tidied: Sequence[Sequence[Segment]], objects: dict[str, Pose]
) -> tuple[list[Matched], float]:
    """The segments that take any time, and the seconds between two support states."""
    columns = [list(column) for column in zip(*tidied) if any(segment.seconds for segment in column)]
    seconds = np.array([np.mean([segment.seconds for segment in column]) for column in columns])
    speeds = [lengths_along(c[0].poses)[-1] / s for c, s in zip(columns, seconds) if c[0].role != "travel"]
    rate = min(float(np.clip(max(speeds) / _STRIDE, *_RATES)), _MOST_STATES / seconds.sum())
    matched = []
    for column, duration, (anchors, roots) in zip(columns, seconds, _anchors(takes, columns, objects)):
        least = 1 if len(column[0].poses) == 1 else 4
        column[0] = replace(column[0], anchors=anchors)
        matched.append(_matched(takes, column, max(round(duration * rate), least), roots, objects))
    return matched, 1 / rate


def _anchors(
    takes: Sequence[Take], columns: list[list[Segment]], objects: dict[str, Pose]
) -> list[tuple[tuple[Anchor, Anchor], tuple[Anchor, Anchor]]]:
    """For each segment, the objects that its ends follow, and those whose first poses say where these are by then.

    What has been put on another object goes where that goes. Takes among different layouts overrule a guess.
    """
    roots: dict[Anchor, Anchor] = {name: name for name in (None, *objects)}
    found: list[tuple[tuple[Anchor, Anchor], tuple[Anchor, Anchor]] | None] = []
    for travels, group in groupby(columns, lambda column: column[0].role == "travel"):
        piece = list(group)
        ends = [
            (piece[0][0].anchors[0], [s.poses[0] for s in piece[0]]),
            (piece[-1][0].anchors[1], [s.poses[-1] for s in piece[-1]]),
        ]
        if ends[0][0] == ends[1][0]:
            ends = [(ends[0][0], [s.poses[len(s.poses) // 2] for s in piece[len(piece) // 2]])] * 2
        chosen = [_agreed(guess, roots[guess], np.array(poses), takes, objects) for guess, poses in ends]
        anchors, followed = zip(*chosen)
        found += [None if travels else (anchors, followed)] * len(piece)
        for segment in (column[0] for column in piece if not travels):
            moved = [*segment.pushed, *([segment.load.object] if segment.load else [])]
            roots.update({name: followed[1] for name in moved if name in objects})
    known = []
    for index, own in enumerate(found):
        before = next((each for each in found[index::-1] if each), None)
        after = next((each for each in found[index:] if each), None)
        start, end = [part[1] for part in before] if before else None, [part[0] for part in after] if after else None
        first, last = start or end or [None, None], end or start or [None, None]
        known.append(own or ((first[0], last[0]), (first[1], last[1])))
    return known


def _agreed(
    guess: Anchor, root: Anchor, poses: Floats, takes: Sequence[Take], objects: dict[str, Pose]
) -> tuple[Anchor, Anchor]:
    def scatter(name: Anchor) -> float:
        seen = poses
        if name is not None:
            seen = compose(inverse(np.array([row_of(take.example.objects[name]) for take in takes])), poses)
        return float(np.linalg.norm(seen[:, :3].std(axis=0)))

    if len(takes) == 1:
        return guess, root
    best = min([None, *objects], key=scatter)
    return (best, best) if scatter(root) > 2 * scatter(best) + _DISAGREEMENT else (guess, root)


def _matched(
    takes: Sequence[Take], column: list[Segment], intervals: int, roots: tuple[Anchor, Anchor], objects: dict[str, Pose]
) -> Matched:
    uniform = np.linspace(0, 1, 2 * intervals + 1)
    warps = _warps(column, uniform)
    shares = np.array(smoothstep(uniform, 0, 1))
    first, last = (np.array([name == root for name in objects] or [True], dtype=np.float64) for root in roots)
    relevance = shares[..., None] * (last - first) + np.array([1.0, 0.0])[:, None, None] * first
    poses, channels, pushed = [], [], []
    for take, segment, warp in zip(takes, column, warps):
        move = Displacement.between(take.example.objects, objects) if take.example.objects != objects else None
        paths = [_resampled(path, warp) for path in (segment.poses, *segment.pushed.values())]
        paths = [move.carry(path, relevance[0]) for path in paths] if move else paths
        values = rows_at(take.example.track[:, CHANNELS], np.interp(warp, (0, 1), segment.source))
        if segment.gripper is not None:
            values[:, take.example.channel_names.index(str(take.gripper))] = np.interp(uniform, (0, 1), segment.gripper)
        poses.append(paths[0])
        channels.append(values)
        pushed.append(dict(zip(segment.pushed, paths[1:])))
    means = {name: mean_poses(np.array([each[name] for each in pushed])) for name in column[0].pushed}
    sources = np.interp(warps[0], (0, 1), column[0].source)
    return Matched(column[0], np.array(poses), np.array(channels), relevance, sources, means)


def mean_poses(poses: Floats) -> Floats:
    """(G, 7) of (n, G, 7) poses whose signs may differ."""
    signs = np.copysign(1.0, np.einsum("ngi,gi->ng", poses[..., 3:], poses[0, :, 3:]))
    turns = quaternions.normalised((signs[..., None] * poses[..., 3:]).mean(axis=0))
    return np.hstack([poses[..., :3].mean(axis=0), turns])


def _warps(column: list[Segment], uniform: Floats) -> Floats:
    """(n, G) fractions of each segment's time that are equally far along, and whose mean is `uniform`."""
    warps = []
    for segment in column:
        lengths = lengths_along(segment.poses)
        if lengths[-1] < 1e-6 or len(column) == 1:
            warps.append(uniform)
            continue
        times = np.linspace(0, 1, len(lengths))
        warps.append(np.interp(uniform, _TIME_SHARE * times + (1 - _TIME_SHARE) * lengths / lengths[-1], times))
    common = np.interp(uniform, np.mean(warps, axis=0), uniform)
    return np.array([np.interp(common, uniform, warp) for warp in warps])


def _resampled(poses: Floats, fractions: Floats) -> Floats:
    """(G, 7) of (N, 7) poses, each averaged with its neighbours on both sides so that jitter shrinks."""
    places = fractions * (len(poses) - 1)
    reach = np.minimum(np.gradient(places), np.minimum(places, len(poses) - 1 - places))
    return mean_poses(np.array([poses_at(poses, places + side * reach) for side in (0, -1, -0.5, 0.5, 1)]))
