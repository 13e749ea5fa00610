"""The planner's verbs."""

from __future__ import annotations

from collections.abc import Sequence

from skillplan.errors import SkillplanError
from skillplan.inference.chain import Factor
from skillplan.planning.plan import Plan
from skillplan.planning.query import Duration, Objects, Query, Step
from skillplan.planning.settings import TIME_BUDGET
from skillplan.planning.steps import answer, as_step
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
    objects: Objects = None,
    duration: Duration = None,
    clearance: float | None = None,
    factors: Sequence[Factor] = (),
    seed: int = 0,
    time_budget: float = TIME_BUDGET,
) -> Plan:
    """Plan a checked trajectory that repeats a skill, from rest to rest.

    Args:
        start, goal, via: each is joint positions, a tool `Pose` or a `Target`.
        objects: new world poses of the skill's objects, as for `Skill.place`. By default, where the scene has them.
        duration: seconds, or "fastest"; by default the taught timing. It slows only where a limit demands it.
        clearance: metres to keep from obstacles, except where the start, the goal or the work is closer.
            Without it, the plan aims for 0.02 and accepts 0.001.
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
    straight: float | None = None,
    level: float | None = None,
    fixed_orientation: float | None = None,
    duration: Duration = None,
    clearance: float | None = None,
    factors: Sequence[Factor] = (),
    seed: int = 0,
    time_budget: float = TIME_BUDGET,
) -> Plan:
    """As `reproduce`, with no skill: a smooth way to `goal`, by default as quick as the limits allow.

    Args:
        straight: the tool goes in straight lines, to within this many metres.
        level: the tool keeps the tilt that it starts with, to within this many radians. It may turn about the vertical.
        fixed_orientation: the tool keeps the orientation that it starts with, to within this many radians.
    """
    return answer(
        Query(
            robot, start, scene, goal=goal, via=via, straight=straight, level=level,
            fixed_orientation=fixed_orientation, duration=duration,
            clearance=clearance, factors=factors, seed=seed, time_budget=time_budget,
        )
    )  # fmt: skip


def sequence(
    robot: Robot,
    start: Place,
    steps: Sequence[Skill | Place | Step],
    scene: Scene | None = None,
    *,
    clearance: float | None = None,
    factors: Sequence[Factor] = (),
    seed: int = 0,
    time_budget: float = TIME_BUDGET,
) -> Plan:
    """Plan skills, moves and gripper commands as one checked trajectory. Each sees the world that the others left.

    Args:
        steps: each is a skill, a goal to move to, or a `Step`, which can also say how, or command the gripper.
        time_budget: seconds for each step.
    """
    if not isinstance(steps, Sequence) or not steps:
        raise SkillplanError("A sequence needs a list of one or more steps.")
    first = vars(as_step(steps[0]))
    then = [as_step(step) for step in steps[1:]]
    return answer(
        Query(
            robot,
            start,
            scene,
            **first,
            then=then,
            clearance=clearance,
            factors=factors,
            seed=seed,
            time_budget=time_budget,
        )
    )
