"""What a task changes as it goes on: the fingers, and the objects that it moves."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from skillplan.planning.plan import PlanEvent
from skillplan.robot.robot import Robot
from skillplan.task.world import WorldState
from skillplan.trajectory import Trajectory

_VERBS = {"grasp": "grasps", "release": "releases", "contact": "touches"}


def with_fingers(robot: Robot, state: WorldState, trajectory: Trajectory | None, time: float) -> Robot:
    """The robot with its fingers as commanded, as far as the check lets them go: they stop on what they grasp."""
    values = []
    for joint, ends in state.fingers.items():
        is_commanded = trajectory is not None and joint in trajectory.channels
        wanted = trajectory.channel_at(joint, time) if trajectory and is_commanded else np.mean(ends)
        values.append((joint, float(np.clip(wanted, min(ends), max(ends)))))
    return _resting(robot, tuple(values)) if values else robot


@lru_cache(maxsize=8)
def _resting(robot: Robot, values: tuple[tuple[str, float], ...]) -> Robot:
    return Robot(robot.description, robot.tool, base=robot.base, rest=robot.rest | dict(values), held=robot.held)


def event_text(event: PlanEvent) -> str:
    return f"{_VERBS[event.kind]} {event.object or 'something'}"


def worth_naming(events: Sequence[PlanEvent]) -> list[PlanEvent]:
    """Grasps and releases; or, in a task with none, its contacts."""
    return [event for event in events if event.kind != "contact"] or list(events)
