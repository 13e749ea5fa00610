"""A take as a list of segments: its pieces of work, each with the object that it follows, and the travel between."""

from __future__ import annotations

from dataclasses import replace
from itertools import pairwise

import numpy as np

from skillplan.geometry.arrays import Floats
from skillplan.skill import quaternions
from skillplan.skill.handling.carrying import Carry
from skillplan.skill.handling.detours import widened, work_between
from skillplan.skill.handling.episodes import Take
from skillplan.skill.handling.gripper import Hold
from skillplan.skill.handling.segments import APPROACH, CLEAR, Segment
from skillplan.skill.handling.transforms import apart, compose, inverse, poses_at, relative
from skillplan.skill.lengths import norms
from skillplan.skill.path import smoothstep

_BESIDE = 0.1  # m from an object within which work is about it
_ABOVE = 0.25  # m, likewise, from one that is never handled, such as a bin that things are dropped into
_SAME_PLACE = 0.05  # m
_SHORTEST_TRAVEL, _FASTEST_TRAVEL = 0.5, 0.5  # s and m/s


def tidy(take: Take, *, detours: bool = True) -> list[Segment]:
    """Without `detours`, all that lies between the grasps, releases and pushes is travel."""
    tidier = _Tidier(take, detours)
    items: list[tuple[tuple[int, int], Hold | None]] = [(span, None) for span in _taught_spans(take)]
    items += [(hold.span(take.count), hold) for hold in take.holds if hold.loose]
    items.sort(key=lambda item: item[0])
    borders = [0, *((a[1] + b[0]) // 2 for (a, _), (b, _) in pairwise(items)), take.count - 1]
    for ((first, last), hold), window in zip(items, pairwise(borders)):
        if hold is None:
            tidier.add([tidier.taught(*widened(take, first, last, window, APPROACH + CLEAR))])
        else:
            tidier.carry(Carry(take, hold, tidier.around, window))
    return tidier.finished()


def _taught_spans(take: Take) -> list[tuple[int, int]]:
    """The pushes and the holds on things that are not loose, joined where the hand hardly leaves in between."""
    spans = [(push.first, push.last) for push in take.pushes]
    spans += [hold.span(take.count) for hold in take.holds if not hold.loose and hold not in take.fists]
    carries = [hold.span(take.count)[0] for hold in take.holds if hold.loose]
    joined: list[tuple[int, int]] = []
    for first, last in sorted(spans):
        end = joined[-1][1] if joined else 0
        strayed = norms(take.tool[end:first, :3] - take.tool[end, :3]).max(initial=0.0)
        if joined and strayed < 3 * APPROACH and not any(end <= begin < first for begin in carries):
            joined[-1] = joined[-1][0], max(end, last)
        else:
            joined.append((first, last))
    return joined


class _Tidier:
    """Goes through a take in order, and keeps its surroundings up to date."""

    def __init__(self, take: Take, detours: bool) -> None:
        self.take, self.detours, self.around = take, detours, take.surroundings()
        self.segments = [Segment("start", take.tool[:1], 0.0, (0, 0))]
        for hold in take.fists:
            if hold.closing is None and hold.opening:  # the hand opens as it sets out, and may as well be open
                opened = float(take.example.channels[str(take.gripper)][min(hold.opening[1] + 2, take.count - 1)])
                self.segments[0] = replace(self.segments[0], gripper=(opened, opened))
        handled = {hold.object for hold in take.holds} | {push.object for push in take.pushes}
        self.fixtures = [name for name in take.example.objects if name not in handled]

    def carry(self, carry: Carry) -> None:
        take, hold, around = self.take, carry.hold, self.around
        name = hold.object if hold.object in take.example.objects else None
        picking, in_hand = carry.picking()
        if picking:
            source = name or self._nearest(picking[1].poses[0, None, :3], hold.object)
            self.add([replace(segment, anchors=(source, source)) for segment in picking])
        pose, last = carry.key_pose(in_hand), hold.shut(take.count)[1]
        points = pose[None, :3]
        if hold.object and in_hand is not None:
            load = compose(pose, in_hand)
            points = around.points_of(hold.object, load[None])[0] if around.has_shape(hold.object) else load[None, :3]
        destination = self._nearest(points, hold.object)
        reach = _SAME_PLACE if hold.opening else _ABOVE  # a load that is only lifted ends about where it was
        if picking and norms(pose[:2] - picking[1].poses[0, :2]) < reach and self._far(points, destination):
            destination = source
        elif destination in take.example.tracks:  # it may have been bumped
            pose = compose(compose(around.poses[destination], inverse(take.example.tracks[destination][last])), pose)
        placing = [replace(segment, anchors=(destination, destination)) for segment in carry.placing(pose, in_hand)]
        self.add(placing, hold, (hold.object, in_hand) if hold.object and in_hand is not None else None)

    def taught(self, first: int, last: int, load: Hold | None = None) -> Segment:
        """Work that is kept just as it was taught. What it moves is moved in the surroundings."""
        take, around, rows = self.take, self.around, slice(first, last + 1)
        pushes = sorted(
            (push for push in take.pushes if first < push.last and push.first < last), key=lambda p: p.first
        )
        pushed = {push.object: take.example.tracks[push.object][rows] for push in pushes}
        ends = {name: track[-1] for name, track in pushed.items()}
        for hold in take.holds:
            begin, end = hold.shut(take.count)
            if not hold.loose and first <= begin <= last and hold.object and hold.object not in take.example.tracks:
                start = ends.get(hold.object, around.poses[hold.object])
                ends[hold.object] = compose(take.tool[end], relative(take.tool[begin], start))
        moved = [name for name in ends if name in take.example.objects]
        source = destination = moved[0] if moved else self._nearest(take.tool[rows, :3], load.object if load else None)
        if source in ends:
            way = np.array([around.poses[source][:3], ends[source][:3]])
            for name in take.example.objects.keys() - ends.keys():
                before, after = around.distance_to(name, way)
                if after < _BESIDE and before - after > _SAME_PLACE:
                    destination = name
        around.poses.update(ends)
        shut = self.segments[-1].gripper if load else None
        seconds, anchors = (last - first) * take.step, (source, destination)
        return Segment("work", take.tool[rows], seconds, (first, last), shut, anchors, load, pushed)

    def add(self, work: list[Segment], hold: Hold | None = None, load: tuple[str, Floats] | None = None) -> None:
        """A piece of work, and the way there."""
        gap = self.segments[-1].source[1], work[0].source[0]
        detour = work_between(self.take, self.around, *gap, hold is not None, load) if self.detours else None
        for piece in ([[self.taught(*detour, hold)]] if detour else []) + [work]:
            self.segments += [self._travel(self.segments[-1], piece[0], hold), *piece]

    def finished(self) -> list[Segment]:
        """With the way to where the take ends, unless that is just a step back from the last work."""
        take, last = self.take, self.segments[-1]
        end = Segment("end", take.tool[-1:], 0.0, (take.count - 1, take.count - 1), anchors=(last.anchors[1],) * 2)
        if last.source[1] == take.count - 1 or apart(take.tool[last.source[1] :], last.poses[-1]).max() < APPROACH:
            end = replace(end, poses=last.poses[-1:], source=(last.source[1],) * 2, gripper=last.gripper)
        self.add([end])
        return self.segments[1:-1]

    def _nearest(self, points: Floats, load: str | None) -> str | None:
        """The object that work at (P, 3) points is about: one beside it, or else one that is never handled.

        An object without a shape may be a frame, such as a marker's, and then counts from any distance.
        """
        others = [name for name in self.take.example.objects if name != load]
        distances = {name: float(self.around.distance_to(name, points).min()) for name in others}
        fixtures = [name for name in self.fixtures if distances[name] < _ABOVE or not self.around.has_shape(name)]
        candidates = [name for name in others if distances[name] < _BESIDE] or fixtures
        return min(candidates, key=distances.__getitem__, default=None)

    def _far(self, points: Floats, name: str | None) -> bool:
        return name is None or self.around.distance_to(name, points).min() > CLEAR

    def _travel(self, before: Segment, after: Segment, hold: Hold | None) -> Segment:
        """The taught way between two segments, bent to meet them."""
        take, source = self.take, (before.source[1], after.source[0])
        ends = np.array([before.poses[-1], after.poses[0]])
        poses = poses_at(take.tool, np.linspace(*source, max(source[1] - source[0] + 1, 9)))
        shares = smoothstep(np.linspace(0, 1, len(poses)), 0, 1)[0][:, None]
        blend = np.hstack([1 - shares, shares])
        turns = quaternions.exp(blend @ quaternions.shortest_turns(poses[[0, -1], 3:], ends[:, 3:]))
        poses[:, :3] += blend @ (ends[:, :3] - poses[[0, -1], :3])
        poses[:, 3:] = quaternions.product(turns, poses[:, 3:])
        anchors = after.anchors[0] if before.role == "start" else before.anchors[1], after.anchors[0]
        seconds = max((source[1] - source[0]) * take.step, float(apart(*ends)) / _FASTEST_TRAVEL, _SHORTEST_TRAVEL)
        if anchors[0] == anchors[1] and source[1] <= source[0] and apart(*ends) < 1e-4:
            seconds = 0.0
        gripper = None
        if take.gripper is not None:
            values = take.example.channels[take.gripper]
            gripper = (before.gripper or values[[0, source[0]]])[1], (after.gripper or values[[source[1]]])[0]
        return Segment("travel", poses, seconds, source, gripper, anchors, hold)
