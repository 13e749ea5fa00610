"""The world along a course, ready to be checked."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from skillplan.collision.checker import PLAIN, Checker
from skillplan.geometry.arrays import Floats
from skillplan.planning.course import Course
from skillplan.planning.margins import Margins
from skillplan.planning.query import Request
from skillplan.task.hand import hand_of
from skillplan.task.props import Props
from skillplan.task.script import Script
from skillplan.task.world import Load, ToolPath, World
from skillplan.timing.timed import Timed


class Surroundings(NamedTuple):
    world: World
    checker: Checker
    margins: Margins

    @classmethod
    def of(cls, request: Request, course: Course, world: World) -> Surroundings:
        checker = Checker(request.robot, request.scene, world.modes)
        begins = course.times_of(world.begins) if len(world.modes) > 1 else world.begins
        return cls(world, checker, Margins(checker, begins, request.clearance))

    @classmethod
    def along(
        cls, request: Request, course: Course, script: Script | None, tool_at: ToolPath | None = None
    ) -> Surroundings:
        """While the tool follows a path: by default, the middle of the corridor."""

        def wanted_at(phases: Floats) -> Floats:
            times = course.corridor.times
            return course.corridor.wanted[
                np.rint(np.interp(course.times_of(phases), times, range(len(times)))).astype(int), :7
            ]

        return cls.of(request, course, script.world(tool_at or wanted_at) if script else _unchanging(request))

    def as_run(self, request: Request, course: Course, script: Script | None, timed: Timed) -> Surroundings:
        """With each load where this very trajectory picks it up and leaves it."""

        def tool_at(phases: Floats) -> Floats:
            times = timed.timeline.times_of(np.maximum(course.times_of(phases), course.begin))
            return np.hstack(request.robot.tool_poses(timed.trajectory.at(times)))

        is_handling = script and any(event.kind != "contact" for event in self.world.events)
        return Surroundings.along(request, course, script, tool_at) if is_handling else self


def standing_margins(request: Request) -> Margins:
    """In the world as it is at the start."""
    return Margins(Checker(request.robot, request.scene, _unchanging(request).modes), np.zeros(1), request.clearance)


def _unchanging(request: Request) -> World:
    """The world of a move."""
    state, scene = request.state, request.scene
    weights = [Props(hand_of(request.robot), scene).weight(name, pose) for name, pose in state.loads.items()]
    loads = tuple(Load(0.0, 1.0, *weight) for weight in weights if weight)
    modes = [state.mode] if request.query.world else list(PLAIN)
    return World(modes, np.zeros(1), [state, state], {}, np.full(1, np.inf), loads)
