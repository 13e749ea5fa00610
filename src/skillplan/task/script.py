"""What a route of a skill does to the world, with one robot in one scene."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from skillplan.geometry.pose import Pose
from skillplan.robot.robot import Robot
from skillplan.scene.scene import Scene
from skillplan.skill.route import Route
from skillplan.skill.skill import Skill
from skillplan.task.world import ToolPath, World, WorldState


class Grip(NamedTuple):
    """Stages `first` to `last` share one of the `alternatives`: poses to post-multiply onto the tool's."""

    first: int
    last: int
    alternatives: tuple[Pose, ...]


def objects_in(skill: Skill, scene: Scene) -> dict[str, Pose]:
    """The skill's objects where the scene has them."""
    return {name: scene.obstacles[scene.index(name)].pose for name in skill.objects if name in scene.names}


class Script:
    """A placed route from `phase` on, in the world that `state` describes."""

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
        self.route, self.robot, self.state, self.phase = route, robot, state or WorldState(), phase
        self.grips: list[Grip] = []

    def world(self, tool_at: ToolPath) -> World:
        """The world while the tool follows a path."""
        route, state = self.route, self.state
        firsts = np.array([stage.first for stage in getattr(route, "stages", ())] or [0])
        joints = {joint.name for joint in self.robot.description.joints} - set(self.robot.joint_names)
        states = []
        for first, last in zip(firsts, [*firsts[1:], len(route.phases) - 1]):
            parts = {name: values[first : last + 1] for name, values in route.channels.items() if name in joints}
            fingers = {name: (float(part.min()), float(part.max())) for name, part in parts.items()}
            states.append(replace(state, fingers={**state.fingers, **fingers}))
        channels = {name: (route.phases, values) for name, values in route.channels.items()}
        paces = np.full(len(route.phases) - 1, np.inf)
        return World([each.mode for each in states], route.phases[firsts], [*states, states[-1]], channels, paces)
