"""What a user asks of the planner, and the same with its arguments checked."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property, lru_cache
from numbers import Real
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from skillplan.collision.checker import EMPTY_SCENE
from skillplan.collision.meeting import fit_scene
from skillplan.errors import SkillplanError
from skillplan.geometry.arrays import checked_size
from skillplan.geometry.pose import Pose
from skillplan.inference.chain import Factor
from skillplan.inference.custom import CheckedFactor
from skillplan.jit import working_time
from skillplan.planning.settings import GREATEST_CLEARANCE, TIME_BUDGET
from skillplan.planning.target import Place, Target, as_target
from skillplan.robot.robot import Robot
from skillplan.scene.scene import Scene
from skillplan.skill.queries import MOST_VIA_POINTS
from skillplan.skill.skill import Skill
from skillplan.task.objects import objects_in, with_loads
from skillplan.task.world import WorldState, with_objects

if TYPE_CHECKING:
    from skillplan.planning.resumption import Resumption

Duration = float | Literal["fastest"] | None
Objects = Mapping[str, Pose] | Pose | None


@dataclass(frozen=True, eq=False, kw_only=True)
class Step:
    """One step of a sequence: a `skill`, a move to a `goal`, or a `gripper` command as {channel: value}.

    The other arguments are those of `reproduce` and `move`.
    """

    skill: Skill | None = None
    goal: Place | None = None
    gripper: Mapping[str, float] | None = None
    via: Sequence[Place] = ()
    objects: Objects = None
    duration: Duration = None
    straight: float | None = None
    level: float | None = None
    fixed_orientation: float | None = None


@dataclass(frozen=True, eq=False, repr=False)
class Query(Step):
    """The arguments of `reproduce`, of `move` if there is no skill, or of `sequence`, as one value for `plan_batch`.

    Attributes:
        then: the steps that follow this one.
        world: what earlier steps have done to the fingers and the scene.
        resumes: of a replan, the motion that it takes over from.
    """

    robot: Robot
    start: Place
    scene: Scene | None = None
    _: KW_ONLY
    clearance: float | None = None
    factors: Sequence[Factor] = ()
    seed: int = 0
    time_budget: float = TIME_BUDGET
    then: Sequence[Step] = ()
    world: WorldState | None = None
    resumes: Resumption | None = None

    def __repr__(self) -> str:
        what = "a replan" if self.resumes else "a sequence" if self.then else "a skill" if self.skill else "a move"
        return f"<Query: {what} from {self.start!r} on {self.robot!r}>"


class Request:
    """One step of a query with its arguments checked, its objects in place, and the clock of its search."""

    def __init__(self, query: Query) -> None:
        self.robot, scene = query.robot, EMPTY_SCENE if query.scene is None else query.scene
        if not isinstance(self.robot, Robot) or not isinstance(scene, Scene):
            raise SkillplanError(f"A Robot and a Scene are needed, not {_kind(self.robot)} and {_kind(scene)}.")
        _ = self.robot.body, self.robot.dynamics  # made on first use, which takes seconds that are not the search's
        self.deadline = working_time() + checked_size(query.time_budget, "The time budget")
        self.start = as_target(query.start, self.robot, "The start")
        self.goal = None if query.goal is None else as_target(query.goal, self.robot, "The goal")
        self.via = _via_points(query.via, self.robot)
        if self.start.phase or (self.goal and self.goal.phase not in (None, 1)):
            raise SkillplanError("Only a via-point takes a phase: the start is at 0 and the goal at 1.")
        self.clearance = _clearance(query.clearance)
        self.is_fastest = isinstance(query.duration, str) and query.duration == "fastest"
        self.duration = None if self.is_fastest else _size(query.duration, "The duration")
        self.straight = _size(query.straight, "straight, a tolerance in metres,")
        self.level = _size(query.level, "level, a tolerance in radians,")
        self.fixed_orientation = _size(query.fixed_orientation, "fixed_orientation, a tolerance in radians,")
        self.factors: list[Factor] = [CheckedFactor(factor) for factor in listed(query.factors)]
        _check_combination(query)
        self.state = query.world or WorldState()
        self.scene = fit_scene(fit_scene(scene, self.robot), self.robot, self.start.joints)
        self.skill = query.skill and self._placed(query.skill, query)
        self.query = query if self.scene is scene else replace(query, scene=self.scene)

    def _placed(self, skill: Skill, query: Query) -> Skill:
        """The objects are where the query says, or else where the scene has them."""
        if query.resumes and query.resumes.skill:
            skill = query.resumes.skill
        if query.objects is None and not skill.objects:
            return skill
        if isinstance(query.objects, Pose) and not skill.objects:
            return skill if query.resumes and query.resumes.objects == query.objects else skill.place(query.objects)
        said = skill.place(query.objects).objects if isinstance(query.objects, Pose) else query.objects or {}
        poses = {**objects_in(skill, self.scene), **said}
        for name in skill.objects.keys() & {*self.state.poses, *self.state.loads}:
            if query.resumes:  # this very skill has moved it, and its work stays where it was
                poses.pop(name, None)
            elif name in self.state.poses:
                poses[name] = self.state.poses[name]
        placed = skill if all(skill.objects.get(name) == pose for name, pose in poses.items()) else skill.place(poses)
        self.scene = with_loads(with_objects(self.scene, said), placed)
        return placed

    @property
    def targets(self) -> list[tuple[str, Target]]:
        """The via-points and any goal, by name."""
        via = [(f"Via-point {number}", target) for number, target in enumerate(self.via, 1)]
        return [*via, ("The goal", self.goal)] if self.goal else via

    @cached_property
    def rng(self) -> np.random.Generator:
        return np.random.Generator(np.random.SFC64(_seed_sequence(int(self.query.seed))))

    @property
    def out_of_time(self) -> bool:
        return working_time() > self.deadline


def listed(items: Any) -> list[Any]:
    """Accepts none, or a lone item, for a list."""
    return [] if items is None else list(items) if isinstance(items, Iterable) else [items]


_seed_sequence = lru_cache(maxsize=8)(np.random.SeedSequence)  # most of the cost of a generator


def _kind(value: object) -> str:
    return type(value).__name__


def _size(value: Any, name: str) -> float | None:
    return None if value is None else checked_size(value, name)


def _clearance(value: float | None) -> float | None:
    clearance = None if value is None else checked_size(value, "The clearance", allow_zero=True)
    if clearance and clearance > GREATEST_CLEARANCE:
        raise SkillplanError(f"A clearance of {clearance:g} m is beyond any use; is it in millimetres?")
    return clearance


def _check_combination(query: Query) -> None:
    if not isinstance(query.seed, int | np.integer) or query.seed < 0:
        raise SkillplanError(f"The seed must be a whole number of 0 or more, not {query.seed!r}.")
    if not isinstance(query.skill, Skill | None):
        raise SkillplanError(f"A Skill is needed, not {_kind(query.skill)}.")
    if not isinstance(query.objects, Mapping | Pose | None):
        raise SkillplanError(f"objects must be a Pose, or map names to poses; it is a {_kind(query.objects)}.")
    if query.gripper is not None:
        moves = query.skill or query.goal is not None or listed(query.via)
        if not isinstance(query.gripper, Mapping) or len(query.gripper) != 1 or moves:
            raise SkillplanError("A gripper command is a step of its own: Step(gripper={channel: value}).")
    elif query.skill is None and (query.goal is None or query.objects is not None):
        raise SkillplanError("A query without a skill needs a goal, and takes no objects.")
    if query.skill and (query.straight or query.level or query.fixed_orientation):
        raise SkillplanError("straight, level and fixed_orientation are for moves; a skill has keep and free.")
    if query.level and query.fixed_orientation:
        raise SkillplanError("A move is either level or of fixed orientation, which includes being level.")


def _via_points(via: Sequence[Place], robot: Robot) -> list[Target]:
    places = listed(via)
    if places and isinstance(places[0], Real):
        places = [places]
    if len(places) > MOST_VIA_POINTS:
        raise SkillplanError(f"There are {len(places)} via-points; the limit is {MOST_VIA_POINTS}.")
    targets = [as_target(place, robot, "A via-point") for place in places]
    if any(target.phase in (0, 1) for target in targets):
        raise SkillplanError("A via-point's phase must lie strictly between the start's 0 and the goal's 1.")
    return targets
