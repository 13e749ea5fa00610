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
from skillplan.skill.handling.transforms import UP, angles, apart, compose, inverse, relative, shifted
from skillplan.skill.lengths import norms

CLEAR = 0.02  # m between a load and everything else, where travel may begin
APPROACH = 0.04  # m of the taught way that count as work, before and after
_TIPS = 0.025  # m by which the tool keeps from an object, so that its fingertips are clear
_LONGEST = 0.25  # m of a straight way in or out
_SPEED = 0.06  # m/s, the mean along a straight way
_GRAZE = 0.004  # m: overlaps and gaps that recorded poses and modelled shapes cannot tell from a touch
_REST, _LEAST_STROKE, _GRIP = 0.1, 0.3, 0.3  # s before a gripper acts, at least while it does, and after
_LEFT = 0.005  # m by which the tool has moved once it sets off with its load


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
class Carry:
    """Builds the work at the two ends of a loose hold, among surroundings that are as they were before it."""

    take: Take
    hold: Hold
    around: Surroundings
    window: tuple[int, int]  # the samples that no other work has a claim to

    def picking(self) -> tuple[list[Segment], Floats | None]:
        """The approach, the grasp and the lift; and the load's (7,) pose in the tool's frame, if known."""
        take, name, tool = self.take, self.hold.object, self.take.tool
        first, last = self.hold.shut(take.count)
        sets_off = first + max(int(np.argmax(apart(tool[first : last + 1], tool[first]) > _LEFT)) - 1, 0)
        grasp, in_hand = tool[first], None
        if name is not None:
            in_hand = relative(grasp, self.around.poses[name])
        if self._track is not None:
            # Closing fingers centre and align the object. The grasp is the one in which it came to rest.
            in_hand = self._in_hand(first, sets_off)
            grasp = compose(self.around.poses[str(name)], inverse(in_hand))
        if self.hold.closing is None:
            return [], in_hand
        begin = self.hold.closing[0]
        values = take.example.channels[str(take.gripper)]
        shut = float(np.median(values[first : last + 1]))
        earliest = min(
            [begin, *(h.span(take.count)[0] for h in take.fumbles if self.window[0] <= h.span(take.count)[0] < begin)]
        )
        wide = take.sense * (take.sense * values[max(earliest - round(_GRIP / take.step), 0) : begin + 1]).min()
        approach = self._clear_of(grasp, np.arange(earliest, self.window[0] - 1, -1))
        lift = self._clear_with(grasp, np.arange(sets_off, (sets_off + last) // 2 + 1), in_hand)
        segments = [
            replace(_reversed(approach), role="approach", gripper=(wide, wide)),
            *self._acting("grasp", grasp, self.hold.closing, (wide, shut)),
            replace(lift, role="lift", gripper=(shut, shut), load=self.hold),
        ]
        return segments, in_hand

    def key_pose(self, in_hand: Floats | None) -> Floats:
        """The (7,) tool pose that puts the load where it was at the end of the hold, however it had slipped."""
        first, last = self.hold.shut(self.take.count)
        if self._track is None or in_hand is None:
            return np.array(self.take.tool[last])
        return compose(self.take.tool[last], compose(self._in_hand(first, last), inverse(in_hand)))

    def placing(self, pose: Floats, in_hand: Floats | None) -> list[Segment]:
        """The way in, the release at `pose` and the retreat. The load is moved in `around` to where it is left."""
        take, name = self.take, self.hold.object
        first, last = self.hold.shut(take.count)
        values = take.example.channels[str(take.gripper)]
        shut = float(np.median(values[first : last + 1]))
        pose = self._centred(pose, in_hand)
        lowering = self._clear_with(pose, np.arange(last, (first + last) // 2, -1), in_hand)
        segments = [replace(_reversed(lowering), role="place", gripper=(shut, shut), load=self.hold)]
        if self.hold.opening is None:
            return [*segments, Segment("hold", pose[None], _GRIP, (last, last), (shut, shut), load=self.hold)]
        end = self.hold.opening[1]
        # A recording may end before the hand is fully open.
        opened = take.sense * (take.sense * values[end : take.settled(end) + 1]).min()
        if end == take.count - 1 and self.hold.closing:
            opened = take.sense * min(take.sense * opened, take.sense * values[self.hold.closing[0]])
        segments += self._acting("release", pose, self.hold.opening, (shut, opened))
        if name is not None and in_hand is not None:
            self.around.poses[name] = shifted(compose(pose, in_hand), -(self.hold.drop or 0.0) * UP)
        onward = np.arange(end, max(self.window[1], end) + 1)
        stays = self.window[1] == take.count - 1 and apart(take.tool[onward], take.tool[end]).max() < CLEAR
        retreat = _still(pose, take.count - 1) if stays else self._clear_of(pose, onward)
        return [*segments, replace(retreat, role="retreat", gripper=(opened, opened))]

    @property
    def _track(self) -> Floats | None:
        return self.take.example.tracks.get(self.hold.object or "") if self.take.example.oriented else None

    def _in_hand(self, earliest: int, sample: int) -> Floats:
        """The tracked load in the tool's frame, averaged over the moment that ends at a sample."""
        assert self._track is not None
        rows = slice(max(earliest, sample - round(_GRIP / self.take.step)), sample + 1)
        mean: Floats = np.median(relative(self.take.tool[rows], self._track[rows]), axis=0)
        mean[3:] = quaternions.normalised(mean[3:])
        return mean

    def _acting(self, role: str, pose: Floats, samples: tuple[int, int], values: tuple[float, float]) -> list[Segment]:
        """The tool stands still before, while and after the gripper acts."""
        (first, last), (before, after) = samples, values
        return [
            Segment(role, pose[None], _REST, (first, first), (before, before)),
            Segment(role, pose[None], max((last - first) * self.take.step, _LEAST_STROKE), samples, values),
            Segment(role, pose[None], _GRIP, (last, last), (after, after)),
        ]

    def _clear_of(self, pose: Floats, samples: Ints) -> Segment:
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
            return _still(pose, samples[0])
        clear = int(np.argmax((gaps >= _TIPS) & (lengths >= APPROACH)))
        behind = self.take.example.oriented and way @ back > 0.2 * norms(way)
        if behind and clear and (self.around.distance(line[clear:][:16], name) > CLEAR).all():
            return _straight(pose, lengths[clear] * back, samples[0], samples[outside])
        return self._as_taught(taught, samples, away)

    def _clear_with(self, pose: Floats, samples: Ints, in_hand: Floats | None) -> Segment:
        """The loaded hand's way from `pose` until the load is clear. `samples` lead away from that pose.

        It is straight up if the teaching scene lets the load go that way, and the teacher neither twisted nor slid it.
        """
        name, taught = self.hold.object, self._taught(pose, samples)
        rises = taught[:, 2] - pose[2]
        if name is None or in_hand is None or not self.around.has_shape(name):
            return self._as_taught(taught, samples, (rises >= CLEAR) & (norms(taught[:, :3] - pose[:3]) >= APPROACH))
        start, gaps = compose(pose, in_hand), []
        for height in np.arange(0, _LONGEST, 0.005):
            gaps.append(float(self.around.clearance(name, shifted(start, height * UP)[None])[0]))
            if gaps[-1] >= CLEAR - _GRAZE or gaps[-1] < min(gaps[0], 0) - _GRAZE:
                break
        if gaps[0] >= CLEAR:
            return _still(pose, samples[0])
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

    def _centred(self, pose: Floats, in_hand: Floats | None) -> Floats:
        """A load that is hemmed in, as in a socket or around a peg, is moved sideways to the middle of its play."""
        name = self.hold.object
        if name is None or in_hand is None or not self.around.has_shape(name):
            return pose
        raised, best = shifted(compose(pose, in_hand), _LEFT * UP), np.zeros(3)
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


def _still(pose: Floats, sample: int) -> Segment:
    """A way that is not needed. It keeps its place in the list, so that takes can be matched."""
    return Segment("", pose[None], 0.0, (sample, sample))


def _straight(pose: Floats, offset: Floats, first: int, last: int) -> Segment:
    """From rest at `pose`, still moving at the end."""
    shares = 1 - np.cos(np.linspace(0, np.pi / 2, 33))
    return Segment("", shifted(pose, shares[:, None] * offset), max(float(norms(offset)) / _SPEED, 0.5), (first, last))


def _reversed(segment: Segment) -> Segment:
    return replace(segment, poses=segment.poses[::-1], source=segment.source[::-1])
