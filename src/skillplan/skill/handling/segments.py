"""The pieces of work of a take, without its fumbles and corrections.

Poses are in the teaching world as it would have been had nothing been bumped: each object stays at its first pose
until it is carried or pushed.
"""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np

from skillplan.geometry.arrays import Bools, Floats, Ints
from skillplan.skill import quaternions
from skillplan.skill.handling.episodes import TOPPLED, Take
from skillplan.skill.handling.gripper import Hold
from skillplan.skill.handling.surroundings import Surroundings
from skillplan.skill.handling.transforms import UP, angles, apart, compose, inverse, shifted
from skillplan.skill.lengths import norms

CLEAR = 0.02  # m between a load and everything else, where travel may begin
APPROACH = 0.04  # m of the taught way that count as work, before and after
_TIPS = 0.025  # m by which the tool keeps from an object, so that its fingertips are clear
_LONGEST = 0.25  # m of a straight way in or out
_SPEED = 0.06  # m/s, the mean along a straight way
_GRAZE = 0.004  # m: overlaps and gaps that recorded poses and modelled shapes cannot tell from a touch
_RAISED = 0.005  # m above its support, at which a load's sideways play is measured


@dataclass(frozen=True, eq=False)
class Segment:
    """A stretch of a tidied take, at uniform times.

    Attributes:
        source: the samples of the take that it stands for.
        gripper: the gripper's values at its two ends; None if it is as taught.
        anchors: the objects that its two ends follow; None is the world.
        load: the hold whose loose load is in the hand.
    """

    role: str
    poses: Floats  # (N, 7)
    seconds: float
    source: tuple[int, int]
    gripper: tuple[float, float] | None = None
    anchors: tuple[str | None, str | None] = (None, None)
    load: Hold | None = None
    pushed: dict[str, Floats] = field(default_factory=dict)  # (N, 7) each


@dataclass(frozen=True, eq=False)
class Ways:
    """The ways to and from a loose hold's object, among surroundings that are kept up to date."""

    take: Take
    hold: Hold
    around: Surroundings

    def clear_of(self, pose: Floats, samples: Ints) -> Segment:
        """The empty hand's way from `pose` until it is clear of the object. `samples` lead away from that pose.

        If the object's shape is known and the teacher came from behind, it is straight along the tool's z axis.
        """
        name, taught = self.hold.object, self._taught(pose, samples)
        away = norms(taught[:, :3] - pose[:3]) >= APPROACH
        if name is None or not self.around.has_shape(name):
            return self._as_taught(taught, samples, away)
        away &= self.around.distance_to(name, taught[:, :3]) >= _TIPS
        back = -quaternions.rotate(pose[3:], UP)
        outside = int(np.argmax(away)) if away.any() else len(away) - 1
        way, lengths = taught[outside, :3] - pose[:3], np.arange(0, _LONGEST, 0.005)
        line = pose[:3] + lengths[:, None] * back
        gaps = self.around.distance_to(name, line)
        if gaps[0] > _TIPS and self.hold.opening and samples[0] >= self.hold.opening[1]:  # it has fallen away
            return still(pose, samples[0])
        clear = int(np.argmax((gaps >= _TIPS) & (lengths >= APPROACH)))
        behind = self.take.example.oriented and way @ back > 0.2 * norms(way)
        if behind and clear and (self.around.distance(line[clear:][:16], name) > CLEAR).all():
            return _straight(pose, lengths[clear] * back, samples[0], samples[outside])
        return self._as_taught(taught, samples, away)

    def clear_with(self, pose: Floats, samples: Ints, in_hand: Floats | None) -> Segment:
        """The loaded hand's way from `pose` until the load is clear. `samples` lead away from that pose.

        It is straight up if the teaching scene lets the load go that way, and the teacher neither twisted nor slid it.
        """
        name, taught = self.hold.object, self._taught(pose, samples)
        rises = taught[:, 2] - pose[2]
        if name is None or in_hand is None or not self.around.has_shape(name):
            # A load that keeps its height may be sliding. One that is far away and has not is clear.
            away, has_left = norms(taught[:, :3] - pose[:3]), np.maximum.accumulate(np.abs(rises)) > 2 * _GRAZE
            is_clear = (np.abs(rises) >= CLEAR) | (has_left & (away >= 2 * APPROACH))
            return self._as_taught(taught, samples, is_clear & (away >= APPROACH))
        start, gaps = compose(pose, in_hand), []
        for height in np.arange(0, _LONGEST, 0.005):
            gaps.append(float(self.around.clearance(name, shifted(start, height * UP)[None])[0]))
            if gaps[-1] >= CLEAR - _GRAZE or gaps[-1] < min(gaps[0], 0) - _GRAZE:
                break
        if gaps[0] >= CLEAR:
            return still(pose, samples[0])
        low = taught[: int(np.argmax(np.append(np.abs(rises) > _GRAZE, True))) + 1]
        slid = gaps[0] < _GRAZE and norms(low[:, :2] - pose[:2]).max() > APPROACH
        plain = not slid and angles(low, pose).max() < TOPPLED
        if plain and gaps[-1] >= CLEAR - _GRAZE:
            outside = int(np.argmax(np.append(apart(taught, pose)[:-1] >= height, True)))
            return _straight(pose, max(height, CLEAR) * UP, samples[0], samples[outside])
        every = np.unique(np.linspace(0, len(taught) - 1, 40).astype(np.int64))
        clearances = np.interp(
            np.arange(len(taught)), every, self.around.clearance(name, compose(taught[every], in_hand))
        )
        return self._as_taught(taught, samples, clearances >= min(CLEAR, 0.7 * clearances.max()))

    def centred(self, pose: Floats, in_hand: Floats | None) -> Floats:
        """A load that is hemmed in, as in a socket or around a peg, is moved sideways to the middle of its play."""
        name = self.hold.object
        if name is None or in_hand is None or not self.around.has_shape(name):
            return pose
        raised, best = shifted(compose(pose, in_hand), _RAISED * UP), np.zeros(3)
        headings = np.arange(8) * np.pi / 4
        ring = np.vstack([np.zeros(3), np.column_stack([np.cos(headings), np.sin(headings), np.zeros(8)])])
        for stride in (0.004, 0.004, 0.002, 0.002, 0.001):
            gaps = self.around.clearance(name, shifted(raised, best + stride * ring))
            best = best + stride * ring[np.argmax(gaps - 1e-4 * norms(ring))]
            if not best.any() and np.ptp(gaps) < 1e-4:
                return pose
        hemmed = self.around.clearance(name, shifted(raised, best + 0.01 * ring[1:])).max() < gaps.max()
        return shifted(pose, best) if hemmed else pose

    def _taught(self, pose: Floats, samples: Ints) -> Floats:
        """(M, 7) the tool at the samples, moved so that the first is at `pose`."""
        return compose(compose(pose, inverse(self.take.tool[samples[0]])), self.take.tool[samples])

    def _as_taught(self, poses: Floats, samples: Ints, done: Bools) -> Segment:
        last = int(np.argmax(done)) if done.any() else len(poses) - 1
        return Segment("", poses[: last + 1], last * self.take.step, (samples[0], samples[last]))


def still(pose: Floats, sample: int) -> Segment:
    """A way that is not needed. It keeps its place in the list, so that takes can be matched."""
    return Segment("", pose[None], 0.0, (sample, sample))


def _straight(pose: Floats, offset: Floats, first: int, last: int) -> Segment:
    """From rest at `pose`, still moving at the end."""
    shares = 1 - np.cos(np.linspace(0, np.pi / 2, 33))
    return Segment("", shifted(pose, shares[:, None] * offset), max(float(norms(offset)) / _SPEED, 0.5), (first, last))


def backward(segment: Segment) -> Segment:
    return replace(segment, poses=segment.poses[::-1], source=segment.source[::-1])
