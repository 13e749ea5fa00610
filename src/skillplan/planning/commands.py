"""Gripper commands as steps of a sequence."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence

import numpy as np

from skillplan.errors import SkillplanError
from skillplan.factors.corridor import NO_CORRIDOR
from skillplan.geometry.arrays import checked_array
from skillplan.planning.attempts import Result
from skillplan.planning.course import Course, Stage
from skillplan.planning.inference import all_waypoints
from skillplan.planning.joining import rest_of
from skillplan.planning.pacing import paced
from skillplan.planning.query import Request, Step
from skillplan.planning.schedule import Schedule
from skillplan.planning.solution import Solution
from skillplan.planning.surroundings import Surroundings
from skillplan.planning.verdict import judge
from skillplan.robot.robot import Robot
from skillplan.skill.skill import Skill
from skillplan.task.actuation import actuate, commanded, resting
from skillplan.task.world import WorldState
from skillplan.timing.path import STEP, JointPath


def command(request: Request, channel: str, value: float) -> Result:
    """The arm stands still while its gripper acts. A replan goes through the command again, and keeps its rest."""
    if request.start.joints is None:
        raise SkillplanError("A sequence that begins with a gripper command needs its start in joint positions.")
    q, resumes = np.array(request.start.joints), request.query.resumes
    world, needed = actuate(request.robot, request.scene, request.state, q, channel, _checked(channel, value))
    seconds = resumes.old.course.span[1] if resumes else math.ceil(100 * max(needed, request.duration or 0.0)) / 100
    course = Course((Stage("the gripper's action", True, 0.0, seconds),), NO_CORRIDOR, 0.0, (), 1.0, np.empty(0))
    _, checker, margins = Surroundings.of(request, course, world)
    path = JointPath(np.array([0.0, seconds]), np.pad(q[None, None], ((0, 0), (0, 3), (0, 0))))
    timed = paced(request, course, world, path)[0]
    if resumes:
        time = STEP * math.floor(resumes.time / STEP + 1e-6)  # later steps keep their knots on the saved samples
        course, timed = rest_of(course, time), timed.after(time)
    schedule = Schedule.of(margins, course, path.knots, np.array([q, q]))
    findings = judge(checker, course, schedule, all_waypoints(request, course), timed)
    findings = findings._replace(failure=world.failure or findings.failure)
    return Result(findings.failure, Solution(course, world, schedule, timed, findings, 1.0, path.knots), 1)


def before_commands(robot: Robot, steps: Sequence[Step]) -> WorldState | None:
    """The world in which a sequence begins. Its trajectory gives each channel its first value from the very start."""
    firsts: dict[str, list[float]] = {}
    for step in steps[::-1]:
        if isinstance(step.skill, Skill):
            routes = step.skill.routes
            firsts |= {name: [route.channels[name][0] for route in routes] for name in routes[0].channels}
        elif isinstance(step.gripper, Mapping):
            firsts |= {name: [resting(robot, name, _checked(name, value))] for name, value in step.gripper.items()}
    return WorldState(commanded(robot, firsts)) if firsts else None


def _checked(channel: str, value: float) -> float:
    if not isinstance(channel, str):
        raise SkillplanError(f"A gripper command names its channel with text, not {channel!r}.")
    return float(checked_array(value, f"The command to {channel!r}", ()))
