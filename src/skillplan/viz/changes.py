"""What a task changes as it goes on: the fingers, and the objects that it moves."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from skillplan.planning.plan import PlanEvent
from skillplan.robot.robot import Robot
from skillplan.task.hand import hand_of
from skillplan.task.world import WorldState
from skillplan.trajectory import Trajectory

_VERBS = {"grasp": "grasps", "release": "releases", "contact": "touches"}


def with_fingers(robot: Robot, state: WorldState, trajectory: Trajectory | None, time: float) -> Robot:
    """The robot with its fingers as commanded, as far as the check lets them go: they stop on what they grasp."""
    if not state.fingers:
        return robot
    commanded = _commanded(robot, trajectory, time) if trajectory else {}
    values = {
        joint: float(np.clip(commanded.get(joint, np.mean(ends)), min(ends), max(ends)))
        for joint, ends in state.fingers.items()
    }
    return _resting(robot, tuple(values.items()))


def _commanded(robot: Robot, trajectory: Trajectory, time: float) -> dict[str, float]:
    """Each channel's value, under the name and in the unit of the joint that it drives."""
    hand, values = hand_of(robot), {name: float(trajectory.channel_at(name, time)) for name in trajectory.channels}
    drives = {name: drive for name in values if (drive := hand.drive(name))}
    return values | {one.joint: hand.strokes[one.joint].at(one.share(values[name])) for name, one in drives.items()}


@lru_cache(maxsize=8)
def _resting(robot: Robot, values: tuple[tuple[str, float], ...]) -> Robot:
    return Robot(robot.description, robot.tool, base=robot.base, rest=robot.rest | dict(values), held=robot.held)


def event_text(event: PlanEvent) -> str:
    return f"{_VERBS[event.kind]} {event.object or 'something'}"


def worth_naming(events: Sequence[PlanEvent]) -> list[PlanEvent]:
    """Grasps and releases; or, in a task with none, its contacts."""
    return [event for event in events if event.kind != "contact"] or list(events)
