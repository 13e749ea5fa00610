"""Going through a motion mode by mode, to see what becomes of the fingers and the objects."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

from skillplan.collision.mode import Mode
from skillplan.failure import Failure
from skillplan.geometry.arrays import Floats
from skillplan.geometry.pose import Pose
from skillplan.skill.handling.gripper import Hold
from skillplan.skill.handling.record import Motion
from skillplan.skill.handling.transforms import pose_of
from skillplan.task.clamping import GIVE, Grasp
from skillplan.task.cues import Contacts, Cues
from skillplan.task.fingers import Fingers
from skillplan.task.hand import Hand
from skillplan.task.props import Props
from skillplan.task.world import Event, Load, World, WorldState

_LIFTED = 0.02  # m
_TOGETHER = 1.0  # m of overlap, which is any: two things that move as one need no check against each other


class Enactment:
    """The world from the mode `first` on.

    Args:
        tools: the tool's world pose at each of the cuts from that mode on.
        motions: the pushed objects' world poses, in this layout.
        as_commanded: the commands are a finished trajectory's, so they may not be firmed up.
    """

    def __init__(
        self,
        cues: Cues,
        hand: Hand,
        props: Props,
        state: WorldState,
        tools: Sequence[Pose],
        motions: Sequence[Motion] = (),
        first: int = 0,
        *,
        as_commanded: bool = False,
    ) -> None:
        self.cues, self.props, self.cuts = cues, props, cues.cuts[first:]
        self.tools, self.motions = dict(zip(self.cuts, tools)), motions
        self.fingers = Fingers(cues, hand, state, as_commanded)
        self.loads, self.poses = dict(state.loads), dict(state.poses)
        self.contacts: list[Contacts] = [dict(cues.taught.get(cut, ())) for cut in self.cuts[:-1]]
        self.events: list[Event] = []
        self.carried: list[Load] = []
        self.failure: Failure | None = None
        self.modes: list[Mode] = []
        self.states: list[WorldState] = []
        self._starts: dict[int, Pose] = {}  # for each motion, what takes its poses to the object's own
        self._riders: dict[int, list[str]] = {}  # for each motion, what goes along with its object
        self._allow(state.contacts, self.cuts[0], next(span.last for span in cues.spans if span.last > self.cuts[0]))
        self._run(first, state)

    def world(self, paces: Floats) -> World:
        phases, events = self.cues.phases, tuple(sorted(self.events, key=lambda event: event.phase))
        channels = {name: (phases, values) for name, values in self.fingers.commands.items()}
        return World(
            self.modes, phases[self.cuts[:-1]], self.states, channels, paces, tuple(self.carried), events, self.failure
        )

    def _run(self, first: int, state: WorldState) -> None:
        count, cuts = len(self.cues.phases), self.cuts
        hold, grasp, since = None, None, dict.fromkeys(self.loads, cuts[0])
        for index, (begin, end) in enumerate(pairwise(cuts)):
            now = next((each for each in self.cues.holds if each.span(count)[0] <= begin < each.span(count)[1]), None)
            if now is not hold:
                hold, grasp = now, self._close(now, begin) if now else None
            if index == 0 and self.loads and (self.fingers.joints or self.cues.gripper) and hold is None:
                self._fail(f"The skill begins with an open hand, which would drop {next(iter(self.loads))!r}.", begin)
            if hold and grasp and begin >= hold.shut(count)[0] and not self._is_pushed(grasp.object, hold):
                self._take(grasp, since, begin)
            before = dict(self.poses)
            moving = self._push(begin, end)
            fingers = self.fingers.during(first + index, hold, grasp, is_first=index == 0)
            poses = {name: (moving.get(name, pose), pose) for name, pose in self.poses.items()}
            self.modes.append(Mode(fingers, dict(self.loads), poses, self.contacts[index]))
            self.states.append(
                WorldState(fingers, dict(self.loads), before, self.contacts[index], self.fingers.at(begin))
            )
            if hold and grasp and hold.opening and end == hold.opening[1]:
                self._open(hold, grasp)
                self._weigh(grasp.object, since, end)
                grasp = None
        if hold and grasp and hold.closing and hold.closing[1] == cuts[-1]:
            self._take(grasp, since, cuts[-1])
        elif hold and grasp and hold.opening is None and self._has_risen(grasp.object):
            in_hand = self.tools[cuts[-1]].inverse() @ self.poses[grasp.object]
            self._take(grasp._replace(in_hand=in_hand), since, cuts[-1])
        for name in list(since):
            self._weigh(name, since, cuts[-1], keep=True)
        last = self.fingers.at_end(grasp)
        left = WorldState(last, self.loads, self.poses, self.contacts[-1], self.fingers.at(cuts[-1]))
        self.states.append(replace(left, anchored=grasp.object) if grasp and grasp.object not in self.loads else left)
        self.states = (
            [replace(each, channels={**state.channels, **each.channels}) for each in self.states]
            if state.channels
            else self.states
        )

    def _close(self, hold: Hold, begin: int) -> Grasp | None:
        """What the hold gets hold of. Its contacts are allowed, and its command is made firm."""
        count, joints = len(self.cues.phases), self.fingers.joints
        shut, last = hold.shut(count)
        is_new = hold.closing is not None and begin < shut
        if not is_new and not self.loads and hold.closing is None and self.cues.in_hand:
            self.loads.update([self.cues.in_hand] if self.cues.in_hand[0] in self.props.scene.names else [])
        grasp: Grasp | None
        if self.loads:
            grasp = self.props.held(joints, *next(iter(self.loads.items())))
        else:
            grasp = self.props.grasped(joints, hold, self.tools[max(shut, begin)], self.poses)
        if grasp is None or not self.fingers.squeeze(hold, grasp):
            if hold.object in self.props.scene.names:
                self._fail(f"The gripper gets no hold of {hold.object!r}.", shut, hold.object)
            return None
        name, hand = grasp.object, self.fingers.hand
        sides = [link for side in hand.jaws.sides for link in side] if joints and hand.jaws else []
        clamping = {(link, name): GIVE + grasp.shift for link in sides}
        # Fingers that may be anywhere in their stroke overlap the object wherever they pass it.
        passing = {(link, name): GIVE + depth for link, depth in grasp.depths.items() if self.fingers.unexplained}
        passing.update({(link, name): GIVE for link in grasp.touching if (link, name) not in passing})
        for acting in filter(None, (hold.closing, hold.opening)):
            before, after = self.cues.work_around(*acting)
            beyond = bool(self.fingers.unexplained)  # such fingers may reach the object where travel ends
            self._allow(passing, before - beyond, after + beyond)
            self._allow(clamping, *acting)
        if self._is_pushed(name, hold):
            self._allow(passing | clamping, shut, last)
        elif name not in self.loads:
            until = self.cues.work_around(shut, shut)[1] if hold.loose else last
            self._allow(self.props.supports(name, self.poses), hold.span(count)[0], max(until, shut + 1))
        if is_new:
            self.events.append(Event("grasp", float(self.cues.phases[shut]), name))
        return grasp

    def _take(self, grasp: Grasp, since: dict[str, int], sample: int) -> None:
        if grasp.object not in self.loads:
            self.loads[grasp.object] = grasp.in_hand
        self.poses.pop(grasp.object, None)
        since.setdefault(grasp.object, sample)

    def _open(self, hold: Hold, grasp: Grasp) -> None:
        assert hold.opening is not None
        name, sample = grasp.object, max(hold.opening[0], self.cuts[0])
        self.events.append(Event("release", float(self.cues.phases[sample]), name))
        if name not in self.loads:
            return
        landing = self.props.released(name, hold, self.tools[sample] @ self.loads[name], self.poses)
        self.poses[name] = landing.pose
        self._allow(landing.contacts, self.cues.work_around(*hold.opening)[0], hold.opening[1])
        if landing.problem:
            self._fail(landing.problem, sample, name)

    def _weigh(self, name: str, since: dict[str, int], last: int, *, keep: bool = False) -> None:
        """Note a load's mass for the time that it was carried. Unless it is kept, it leaves the hand."""
        if name in self.loads:
            pose, phases = self.loads[name] if keep else self.loads.pop(name), self.cues.phases
            first = since.pop(name)
            if weight := self.props.weight(name, pose):
                self.carried.append(Load(float(phases[first]), float(phases[last]), *weight))

    def _has_risen(self, name: str) -> bool:
        """Whether an object that was moved along its recorded path is now well above where that began."""
        rises = [motion.poses[-1, 2] - motion.poses[0, 2] for motion in self.motions if motion.object == name]
        return name in self.poses and sum(rises) > _LIFTED

    def _is_pushed(self, name: str, hold: Hold) -> bool:
        first, last = hold.shut(len(self.cues.phases))
        return not hold.loose and any(m.object == name and m.first < last and m.last > first for m in self.motions)

    def _push(self, begin: int, end: int) -> dict[str, Pose]:
        """Move the pushed objects to where they are at `end`. Returns where those that move were at `begin`."""
        moving = {}
        for index, motion in enumerate(self.motions):
            name = motion.object
            if motion.first < end and begin < motion.last and name not in self.loads:
                moving[name] = self.props.pose(name, self.poses)
                if index not in self._starts:
                    expected = pose_of(motion.poses[max(begin - motion.first, 0)])
                    self._starts[index] = expected.inverse() @ moving[name]
                    self._allow(self.props.supports(name, self.poses), begin, motion.last)
                    others = {*self.loads, *(each.object for each in self.motions)}
                    self._riders[index] = self.props.riders(name, self.poses, others)
                    self._allow({(rider, name): _TOGETHER for rider in self._riders[index]}, begin, motion.last)
                    if begin <= motion.first:
                        self.events.append(Event("contact", float(self.cues.phases[motion.first]), name))
                    if problem := self.props.misplaced(name, expected, moving[name]):
                        self._fail(problem, begin, name)
                self.poses[name] = pose_of(motion.poses[min(end, motion.last) - motion.first]) @ self._starts[index]
                for rider in self._riders[index]:
                    moving[rider] = self.props.pose(rider, self.poses)
                    self.poses[rider] = self.poses[name] @ moving[name].inverse() @ moving[rider]
        return moving

    def _allow(self, contacts: Mapping[tuple[str, str], float], first: int, last: int) -> None:
        """In every mode that overlaps a stretch of samples."""
        if contacts:
            for allowed in self.contacts[max(bisect_right(self.cuts, first) - 1, 0) : bisect_left(self.cuts, last)]:
                allowed.update({pair: max(depth, allowed.get(pair, 0.0)) for pair, depth in contacts.items()})

    def _fail(self, message: str, sample: int, name: str | None = None) -> None:
        """The failure's `time` is a phase."""
        self.failure = self.failure or Failure("task", message, obstacle=name, time=float(self.cues.phases[sample]))
