"""The answer to a query: each of its steps in turn, in the world that the earlier ones left."""

from __future__ import annotations

import math
from dataclasses import fields, replace

import numpy as np

from skillplan.errors import SkillplanError
from skillplan.factors.corridor import NO_CORRIDOR
from skillplan.jit import working_time
from skillplan.planning.advice import advised
from skillplan.planning.attempts import Result, search
from skillplan.planning.candidates import candidates, starts
from skillplan.planning.course import Course, Stage
from skillplan.planning.inference import all_waypoints
from skillplan.planning.pacing import paced
from skillplan.planning.plan import Part, Plan
from skillplan.planning.query import Query, Request, Step, listed
from skillplan.planning.resumption import resume
from skillplan.planning.schedule import Schedule
from skillplan.planning.solution import Solution
from skillplan.planning.surroundings import Surroundings
from skillplan.planning.verdict import judge
from skillplan.skill.skill import Skill
from skillplan.task.actuation import actuate
from skillplan.timing.path import JointPath

MOST_STEPS = 1000


def answer(query: Query) -> Plan:
    began, parts, attempts = working_time(), [], 0
    steps = [as_step(step) for step in listed(query.then)]
    if len(steps) >= MOST_STEPS:
        raise SkillplanError(f"A sequence has at most {MOST_STEPS} steps, not {len(steps) + 1}.")
    while True:
        request = Request(query)
        failure, solution, tried = _plan_step(request)
        parts.append(Part(request.query, request.skill, solution))
        attempts += tried
        if failure or solution is None or not steps:
            break
        query = replace(
            request.query,
            **{field.name: getattr(steps[0], field.name) for field in fields(Step)},
            start=solution.timed.trajectory.positions[-1],
            world=solution.world.state_at(1.0),
            then=(steps := steps[1:]),
            resumes=None,
        )
    if failure:
        failure = advised(failure, parts)
    return Plan(parts[0].query, failure, tuple(parts), attempts, working_time() - began)


def as_step(step: object) -> Step:
    """A skill is repeated, and a place is moved to."""
    if isinstance(step, Query):
        raise SkillplanError("A sequence takes skills, goals and Steps; a Query has a robot and a start of its own.")
    return step if isinstance(step, Step) else Step(skill=step) if isinstance(step, Skill) else Step(goal=step)  # type: ignore[arg-type]


def _plan_step(request: Request) -> Result:
    if request.query.resumes:
        return resume(request, request.query.resumes)
    if request.query.gripper:
        return _command(request, *next(iter(request.query.gripper.items())))
    return search(request, (candidates(request, start) for start in starts(request)))


def _command(request: Request, channel: str, value: float) -> Result:
    """The arm stands still while its gripper acts."""
    if request.start.joints is None:
        raise SkillplanError("A sequence that begins with a gripper command needs its start in joint positions.")
    q = np.array(request.start.joints)
    world, needed = actuate(request.robot, request.scene, request.state, q, channel, value)
    seconds = math.ceil(100 * max(needed, request.duration or 0.0)) / 100
    course = Course((Stage("the gripper's action", True, 0.0, seconds),), NO_CORRIDOR, 0.0, (), 1.0, np.empty(0))
    _, checker, margins = Surroundings.of(request, course, world)
    path = JointPath(np.array([0.0, seconds]), np.pad(q[None, None], ((0, 0), (0, 3), (0, 0))))
    timed, schedule = paced(request, course, world, path)[0], Schedule.of(margins, course, path.knots, np.array([q, q]))
    findings = judge(checker, course, schedule, all_waypoints(request, course), timed)
    failure = world.failure or findings.failure
    return Result(
        failure, Solution(course, world, schedule, timed, findings._replace(failure=failure), 1.0, path.knots), 1
    )
