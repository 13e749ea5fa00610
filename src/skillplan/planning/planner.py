"""The planner's verbs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from skillplan.errors import SkillplanError
from skillplan.geometry.pose import Pose
from skillplan.inference.chain import Factor
from skillplan.planning.plan import Plan
from skillplan.planning.query import DEFAULT_CLEARANCE, DEFAULT_TIME_BUDGET, Problem, Query
from skillplan.planning.search import search
from skillplan.planning.target import Place
from skillplan.robot.robot import Robot
from skillplan.scene.scene import Scene
from skillplan.skill.skill import Skill


def reproduce(
    skill: Skill,
    robot: Robot,
    start: Place,
    scene: Scene | None = None,
    *,
    goal: Place | None = None,
    via: Sequence[Place] = (),
    objects: Mapping[str, Pose] | Pose | None = None,
    duration: float | None = None,
    clearance: float = DEFAULT_CLEARANCE,
    factors: Sequence[Factor] = (),
    seed: int = 0,
    time_budget: float = DEFAULT_TIME_BUDGET,
) -> Plan:
    """Plan a checked trajectory that repeats a skill, from rest to rest.

    Args:
        start, goal, via: each is joint positions, a tool `Pose` or a `Target`.
        objects: new world poses of the skill's objects, as for `Skill.place`.
        duration: seconds; by default the demonstrations'. The motion takes longer only if a limit demands it.
        clearance: metres to keep from obstacles, wherever the task leaves that much room.
        factors: further terms of the posterior.
        seed: the same seed gives the same plan.
        time_budget: seconds after which no further attempt is begun.
    """
    if skill is None:
        raise SkillplanError("reproduce needs a skill; move plans without one.")
    return answer(
        Query(
            robot, start, scene, skill=skill, goal=goal, via=via, objects=objects, duration=duration,
            clearance=clearance, factors=factors, seed=seed, time_budget=time_budget,
        )
    )  # fmt: skip


def move(
    robot: Robot,
    start: Place,
    goal: Place,
    scene: Scene | None = None,
    *,
    via: Sequence[Place] = (),
    duration: float | None = None,
    clearance: float = DEFAULT_CLEARANCE,
    factors: Sequence[Factor] = (),
    seed: int = 0,
    time_budget: float = DEFAULT_TIME_BUDGET,
) -> Plan:
    """As `reproduce`, with no skill: a smooth way to `goal`, by default as quick as the limits allow."""
    return answer(
        Query(
            robot, start, scene, goal=goal, via=via, duration=duration,
            clearance=clearance, factors=factors, seed=seed, time_budget=time_budget,
        )
    )  # fmt: skip


def answer(query: Query) -> Plan:
    problem = Problem(query)
    return Plan.of(problem, search(problem))
