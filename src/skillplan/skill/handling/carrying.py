"""The work at the two ends of a carry: the grasp and the release, with their ways in and out."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from skillplan.geometry.arrays import Floats
from skillplan.skill import quaternions
from skillplan.skill.handling.segments import CLEAR, Segment, Ways, backward, still
from skillplan.skill.handling.transforms import UP, apart, compose, inverse, relative, shifted

_REST, _LEAST_STROKE, _GRIP = 0.1, 0.3, 0.3  # s before a gripper acts, at least while it does, and after
_SETS_OFF = 0.005  # m by which the tool has moved once it sets off with its load


@dataclass(frozen=True, eq=False)
class Carry(Ways):
    """Builds the work at the two ends of a loose hold, among surroundings that are as they were before it."""

    window: tuple[int, int]  # the samples that no other work has a claim to

    def picking(self) -> tuple[list[Segment], Floats | None]:
        """The approach, the grasp and the lift; and the load's (7,) pose in the tool's frame, if known."""
        take, name, tool = self.take, self.hold.object, self.take.tool
        first, last = self.hold.shut(take.count)
        sets_off = first + max(int(np.argmax(apart(tool[first : last + 1], tool[first]) > _SETS_OFF)) - 1, 0)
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
        approach = self.clear_of(grasp, np.arange(earliest, self.window[0] - 1, -1))
        lift = self.clear_with(grasp, np.arange(sets_off, (sets_off + last) // 2 + 1), in_hand)
        segments = [
            replace(backward(approach), role="approach", gripper=(wide, wide)),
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
        pose = self.centred(pose, in_hand)
        lowering = self.clear_with(pose, np.arange(last, (first + last) // 2, -1), in_hand)
        segments = [replace(backward(lowering), role="place", gripper=(shut, shut), load=self.hold)]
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
        retreat = still(pose, take.count - 1) if stays else self.clear_of(pose, onward)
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
