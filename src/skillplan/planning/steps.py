"""The answer to a query: each of its steps in turn, in the world that the earlier ones left."""

from __future__ import annotations

from dataclasses import fields, replace

from skillplan.collision.checker import Checker
from skillplan.errors import SkillplanError
from skillplan.failure import Failure
from skillplan.geometry.arrays import Floats
from skillplan.jit import working_time
from skillplan.planning.advice import advised
from skillplan.planning.attempts import Result, search
from skillplan.planning.candidates import candidates
from skillplan.planning.commands import before_commands, command
from skillplan.planning.plan import Part, Plan
from skillplan.planning.query import Query, Request, Step, listed
from skillplan.planning.resumption import resume
from skillplan.planning.settings import TOUCH_DEPTH
from skillplan.planning.starts import starts
from skillplan.robot.robot import Robot
from skillplan.skill.skill import Skill
from skillplan.task.world import WorldState


def answer(query: Query) -> Plan:
    parts: list[Part] = []
    began, attempts, given_scene = working_time(), 0, query.scene
    steps = [as_step(step) for step in listed(query.then)]
    if steps and query.world is None and isinstance(query.robot, Robot):
        query = replace(query, world=before_commands(query.robot, [query, *steps]))
    while True:
        try:
            request = Request(query)
            failure, solution, tried = _plan_step(request)
        except SkillplanError as error:
            if not (parts or steps):
                raise
            raise SkillplanError(f"Step {len(parts) + 1}: {error}") from error
        parts.append(Part(request.query, request.skill, solution))
        attempts += tried
        if failure or solution is None or not steps:
            break
        query = replace(
            request.query,
            **{field.name: getattr(steps[0], field.name) for field in fields(Step)},
            start=(end := solution.timed.trajectory.positions[-1]),
            world=_left_behind(request, solution.world.state_at(1.0), end),
            then=(steps := steps[1:]),
            resumes=None,
        )
    if failure:
        failure = advised(failure, parts)
    return Plan(parts[0].query, failure, tuple(parts), attempts, working_time() - began, given_scene)


def as_step(step: object) -> Step:
    """A skill is repeated, and a place is moved to."""
    if isinstance(step, Query):
        raise SkillplanError("A sequence takes skills, goals and Steps; a Query has a robot and a start of its own.")
    return step if isinstance(step, Step) else Step(skill=step) if isinstance(step, Skill) else Step(goal=step)  # type: ignore[arg-type]


def _left_behind(request: Request, state: WorldState, q: Floats) -> WorldState:
    """The world after a step that ends at `q`. A contact that the arm or its load has left is no longer meant."""
    if not state.contacts:
        return state
    near = Checker(request.robot, request.scene, [state.mode]).approaches(q[None].copy(), TOUCH_DEPTH)
    touching = {(contact.link, contact.other) for _, contact in near}
    contacts = {pair: depth for pair, depth in state.contacts.items() if pair in touching or pair[0] in state.poses}
    return replace(state, contacts=contacts)


def _plan_step(request: Request) -> Result:
    if request.query.gripper:
        return command(request, *next(iter(request.query.gripper.items())))
    if (name := request.state.anchored) and request.skill is None:
        message = (
            f"The gripper is still shut on {name!r}, which is not known to be loose. Open it before the arm moves."
        )
        return Result(Failure("task", message, obstacle=name), None, 0)
    if request.query.resumes:
        return resume(request, request.query.resumes)
    return search(request, (candidates(request, start) for start in starts(request)))
