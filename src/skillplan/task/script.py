"""What a route of a skill does to the world, with one robot in one scene."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Hashable
from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np

from skillplan.collision.mode import Mode
from skillplan.geometry.arrays import Floats
from skillplan.geometry.pose import Pose
from skillplan.geometry.shapes import Shape
from skillplan.robot.robot import Robot
from skillplan.scene.scene import Scene
from skillplan.skill.handling.record import Handling, Motion
from skillplan.skill.handling.transforms import compose, pose_of, relative
from skillplan.skill.lengths import norms
from skillplan.skill.route import Route
from skillplan.skill.skill import Skill
from skillplan.task.clamping import signature
from skillplan.task.enactment import Enactment
from skillplan.task.grips import Grip as Grip
from skillplan.task.grips import with_room
from skillplan.task.hand import Hand, hand_of
from skillplan.task.props import Props
from skillplan.task.rehearsal import Rehearsal, rehearse
from skillplan.task.world import Event, ToolPath, World, WorldState, metres_apart

_GENTLE = 0.1  # m/s to which work in contact may be sped up
_MOST_IN_CONTACT = 3.0  # times its taught speed, so that a press keeps some of its dwell
_GRIPPING = 0.3  # s after a command, which a gripper takes to follow it
_MOST_CACHED = 16
_UNTOUCHED = WorldState()

_rehearsals: WeakKeyDictionary[Hand, WeakKeyDictionary[Handling, dict[Hashable, Rehearsal]]] = WeakKeyDictionary()


class Script:
    """A placed route from `phase` on, in the world that `state` describes.

    Attributes:
        grips: the runs of stages in which the hand may be turned, and how.
    """

    def __init__(
        self,
        skill: Skill,
        route: Route,
        robot: Robot,
        scene: Scene,
        *,
        state: WorldState | None = None,
        phase: float = 0.0,
    ) -> None:
        self.route, self.state, self.phase = route, state or _UNTOUCHED, phase
        self.grips: list[Grip] = []
        self._is_idle = route.handling is None and not route.channels and not self.state.loads
        if not self._is_idle:
            self._hand = hand_of(robot)
            is_own_load = phase > 0 and route.handling is not None and bool(route.handling.holds)
            rehearsal = _rehearsal(route, self._hand, scene, _UNTOUCHED if is_own_load else self.state)
            self.cues, self._props, self.motions = rehearsal.cues, Props(self._hand, scene), _motions(route, scene)
            self._first = (
                min(bisect_right(self.cues.cuts, phase * (len(route.phases) - 1) + 1e-9), len(self.cues.cuts) - 1) - 1
            )
            self.grips = [self._with_room(grip) for grip in rehearsal.grips]
        if self.state.grip is not None:
            self.grips = self._continued(self.state.grip)

    def world(self, tool_at: ToolPath) -> World:
        """The world while the tool follows a path."""
        route, state = self.route, self.state
        if self._is_idle:
            return World([state.mode], np.zeros(1), [state, state], {}, np.full(len(route.phases) - 1, np.inf))
        cuts = self.cues.cuts[self._first :]
        tools = [pose_of(row) for row in tool_at(route.phases[cuts].clip(min=self.phase))]
        enacted = Enactment(self.cues, self._hand, self._props, state, tools, self.motions, self._first)
        world = enacted.world(self._paces(enacted))
        failure = world.failure
        if failure is not None and failure.time is not None:
            stage = next((each for each in route.stages if route.phases[each.last] > failure.time), route.stages[-1])
            failure = replace(failure, time=None, stage=stage.name)
        events = tuple(sorted((*world.events, *self._touches(enacted)), key=lambda event: event.phase))
        return replace(world, states=self._with_grips(world.states, cuts, tools), events=events, failure=failure)

    def _with_room(self, grip: Grip) -> Grip:
        route, stage = self.route, self.route.stages[grip.first]
        if len(grip.alternatives) == len(grip.favoured) or route.orientations is None or self.phase > 0:
            return grip
        state, load = next(
            (h.closing[0], h.object) for h in self.cues.holds if h.closing and h.closing[0] >= stage.first
        )
        tool = pose_of(np.concatenate([route.positions[state], route.orientations[state]]))
        mode = Mode(self._hand.fingers_at(self._hand.strokes, 0.0, 0.0), poses=self.state.mode.poses)
        return with_room(grip, self._hand, self._props.scene, tool, mode, load)

    def _continued(self, turn: Pose) -> list[Grip]:
        """The grips, when the hand is already one way round: in the midst of a grip, or with a load."""
        stages = self.route.stages
        if self.phase == 0 and self.route.orientations is not None and not self.grips:
            return [Grip(0, len(stages) - 1, (turn,))]
        now = next((index for index, stage in enumerate(stages) if self.route.phases[stage.last] > self.phase), -1)
        return [
            grip._replace(alternatives=(turn,) * len(grip.alternatives)) if grip.first <= now <= grip.last else grip
            for grip in self.grips
        ]

    def _with_grips(self, states: list[WorldState], cuts: list[int], tools: list[Pose]) -> list[WorldState]:
        """Each state with the way round that the tool's poses have. What the motion leaves has one only with a load."""
        route, states = self.route, list(states)
        if route.orientations is None:
            return states
        for grip in self.grips:
            first, last = route.stages[grip.first].first, route.stages[grip.last].last
            if last in cuts:
                made = (
                    pose_of(np.concatenate([route.positions[last], route.orientations[last]])).inverse()
                    @ tools[cuts.index(last)]
                )
                turn = min(grip.alternatives, key=lambda each: metres_apart(each, made))
                for index, cut in enumerate(cuts):
                    if first <= cut < last or (cut == last == cuts[-1] and states[index].loads):
                        states[index] = replace(states[index], grip=turn)
        return states

    def _touches(self, enacted: Enactment) -> list[Event]:
        """The first taught contact with each obstacle in each stage in which nothing is grasped, released or pushed."""
        events: list[Event] = []
        for span in self.cues.spans if any(self.cues.taught.values()) else ():
            begin, end = self.route.phases[[span.first, span.last]]
            if not any(begin <= event.phase <= end for event in enacted.events):
                cuts = [cut for cut in enacted.cuts[-2::-1] if span.first <= cut < span.last]
                firsts = {other: cut for cut in cuts for _, other in self.cues.taught.get(cut, ())}
                events += [Event("contact", float(self.route.phases[cut]), other) for other, cut in firsts.items()]
        return events

    def _paces(self, enacted: Enactment) -> Floats:
        route = self.route
        step = route.duration / (len(route.phases) - 1)
        gentle = (_GENTLE * step / (norms(np.diff(route.positions, axis=0)) + 1e-9)).clip(1, _MOST_IN_CONTACT)
        paces = np.full(len(gentle), np.inf)
        for first, last, mode in zip(enacted.cuts, enacted.cuts[1:], enacted.modes):
            if (mode.contacts or first in self.cues.pushes) and route.work[first : last + 1].all():
                paces[first:last] = gentle[first:last]
        for first, last in (pair for hold in self.cues.holds for pair in (hold.closing, hold.opening) if pair):
            paces[first : last + round(_GRIPPING / step)] = 1.0
        return paces


def _rehearsal(route: Route, hand: Hand, scene: Scene, state: WorldState) -> Rehearsal:
    handling = route.handling
    if handling is None:
        return rehearse(route, hand, None, state)
    taught = handling.scene
    assert taught is None or isinstance(taught, Scene)
    # An object that the teaching scene lacks has the shape that this scene gives it.
    lent = [
        each
        for each in scene.obstacles
        if each.name in handling.objects and isinstance(each, Shape) and not (taught and each.name in taught.names)
    ]
    stages = tuple((stage.first, stage.kind, stage.afresh) for stage in route.stages)
    holding = tuple(state.channels.items()) if state.loads else None
    key = stages, holding, route.duration, tuple((shape.name, signature(shape)) for shape in lent)
    known = _rehearsals.setdefault(hand, WeakKeyDictionary()).setdefault(handling, {})
    if key not in known:
        if len(known) >= _MOST_CACHED:
            known.clear()
        known[key] = rehearse(
            route, hand, Scene([*(taught.obstacles if taught else ()), *lent]) if lent else taught, state
        )
    rehearsal = known[key]
    touched = {name for contacts in rehearsal.cues.taught.values() for pair in contacts for name in pair}
    if absent := touched.difference(scene.names, hand.flying.mounts):
        present = {
            cut: {pair: depth for pair, depth in each.items() if absent.isdisjoint(pair)}
            for cut, each in rehearsal.cues.taught.items()
        }
        return replace(rehearsal, cues=replace(rehearsal.cues, taught=present))
    return rehearsal


def _motions(route: Route, scene: Scene) -> list[Motion]:
    """The pushes of the scene's obstacles, moved along with the tool's path."""
    handling, motions = route.handling, []
    for motion in handling.motions if handling else ():
        assert handling is not None
        if motion.object in scene.names:
            states = slice(motion.first, motion.last + 1)
            turns = handling.tool[states, 3:] if route.orientations is None else route.orientations[states]
            tool = np.hstack([route.positions[states], turns])
            motions.append(motion._replace(poses=compose(tool, relative(handling.tool[states], motion.poses))))
    return motions
