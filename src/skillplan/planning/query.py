"""A planning request, checked once."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from skillplan.collision.checker import EMPTY_SCENE, Checker
from skillplan.collision.meeting import fit_scene
from skillplan.errors import SkillplanError
from skillplan.geometry.arrays import Floats, checked_size
from skillplan.geometry.pose import Pose
from skillplan.inference.chain import Factor
from skillplan.inference.custom import CheckedFactor
from skillplan.jit import working_time
from skillplan.planning.target import Place, Target, as_target
from skillplan.robot.robot import Robot
from skillplan.scene.scene import Scene
from skillplan.skill.queries import MOST_VIA_POINTS
from skillplan.skill.skill import Skill

DEFAULT_CLEARANCE = 0.02  # m
DEFAULT_TIME_BUDGET = 1.0  # s
_GREATEST_CLEARANCE = 1.0  # m


@dataclass(frozen=True, eq=False, repr=False)
class Query:
    """The arguments of `reproduce`, or of `move` if there is no skill, as one value for `plan_batch`."""

    robot: Robot
    start: Place
    scene: Scene | None = None
    _: KW_ONLY
    skill: Skill | None = None
    goal: Place | None = None
    via: Sequence[Place] = ()
    objects: Mapping[str, Pose] | Pose | None = None
    duration: float | None = None
    clearance: float = DEFAULT_CLEARANCE
    factors: Sequence[Factor] = ()
    seed: int = 0
    time_budget: float = DEFAULT_TIME_BUDGET

    def __repr__(self) -> str:
        return f"<Query: {'a move' if self.skill is None else 'a skill'} from {self.start!r} on {self.robot!r}>"


class Problem:
    """A query with its arguments checked, and the scratch space and clock of one search.

    A replan starts at a `velocity`, and at a `phase` of a skill whose objects are already `placed`.
    """

    def __init__(
        self, query: Query, velocity: Floats | None = None, phase: float = 0.0, placed: Skill | None = None
    ) -> None:
        if query.scene is not None:
            scene = fit_scene(query.scene, query.robot)
            scene = fit_scene(scene, query.robot, as_target(query.start, query.robot, "The start").joints)
            query = query if scene is query.scene else replace(query, scene=scene)
        self.query, self.robot, self.velocity, self.phase = query, query.robot, velocity, phase
        self.checker = Checker(query.robot, EMPTY_SCENE if query.scene is None else query.scene)
        self.began = working_time()
        self.deadline = self.began + checked_size(query.time_budget, "The time budget")
        self.start = as_target(query.start, self.robot, "The start")
        self.goal = None if query.goal is None else as_target(query.goal, self.robot, "The goal")
        self.via = _via_points(query.via, self.robot)
        self.clearance = checked_size(query.clearance, "The clearance", allow_zero=True)
        if self.clearance > _GREATEST_CLEARANCE:
            raise SkillplanError(f"A clearance of {self.clearance:g} m is beyond any use; is it in millimetres?")
        if self.start.phase or (self.goal and self.goal.phase not in (None, 1)):
            raise SkillplanError("Only a via-point takes a phase: the start is at 0 and the goal at 1.")
        self.duration = None if query.duration is None else checked_size(query.duration, "The duration")
        self.factors = [CheckedFactor(factor) for factor in _listed(query.factors)]
        if not isinstance(query.seed, int | np.integer) or query.seed < 0:
            raise SkillplanError(f"The seed must be a whole number of 0 or more, not {query.seed!r}.")
        if query.skill is None and (query.goal is None or query.objects is not None):
            raise SkillplanError("A query without a skill needs a goal, and takes no objects.")
        if not isinstance(query.skill, Skill | None):
            raise SkillplanError(f"A Skill is needed, not {type(query.skill).__name__}.")
        self.skill = placed or query.skill
        if placed is None and query.skill and query.objects is not None:
            self.skill = query.skill.place(query.objects)

    @property
    def targets(self) -> list[tuple[str, Target]]:
        """The via-points and any goal, by name."""
        via = [(f"Via-point {number}", target) for number, target in enumerate(self.via, 1)]
        return [*via, ("The goal", self.goal)] if self.goal else via

    @cached_property
    def rng(self) -> np.random.Generator:
        return np.random.default_rng(self.query.seed)

    @property
    def out_of_time(self) -> bool:
        return working_time() > self.deadline


def _listed(items: Any) -> list[Any]:
    """Accepts none, or a lone item, for a list."""
    return [] if items is None else list(items) if isinstance(items, Iterable) else [items]


def _via_points(via: Sequence[Place], robot: Robot) -> list[Target]:
    places = _listed(via)
    if places and isinstance(places[0], Real):
        places = [places]
    if len(places) > MOST_VIA_POINTS:
        raise SkillplanError(f"There are {len(places)} via-points; the limit is {MOST_VIA_POINTS}.")
    targets = [as_target(place, robot, "A via-point") for place in places]
    if any(target.phase in (0, 1) for target in targets):
        raise SkillplanError("A via-point's phase must lie strictly between the start's 0 and the goal's 1.")
    return targets
