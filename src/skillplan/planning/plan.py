"""The answer to a query."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from skillplan.collision.checker import EMPTY_SCENE, Checker
from skillplan.errors import NoPlanError, SkillplanError
from skillplan.failure import Failure, Judged
from skillplan.geometry.arrays import Floats, checked_size
from skillplan.inference.chain import Chain
from skillplan.jit import working_time
from skillplan.planning import uncertainty
from skillplan.planning.clearance import least_clearance
from skillplan.planning.inference import chain_of
from skillplan.planning.query import Query, Request
from skillplan.planning.solution import Solution
from skillplan.planning.target import TargetError
from skillplan.robot.robot import Robot
from skillplan.scene.scene import Scene
from skillplan.skill.skill import Skill
from skillplan.task.world import WorldState
from skillplan.timing.timed import Slowdown, concatenate
from skillplan.trajectory import Trajectory


class Part(NamedTuple):
    """One step of a plan: what was asked, the skill with its objects in place, and the best attempt if any."""

    query: Query
    skill: Skill | None
    solution: Solution | None


class PlanStage(NamedTuple):
    """A stage between two times of the trajectory."""

    name: str
    kind: Literal["work", "travel"]
    begin: float
    end: float


class PlanEvent(NamedTuple):
    """What happens to an object at a time of the trajectory. `object` is None if the scene does not say to what."""

    kind: Literal["grasp", "release", "contact"]
    time: float
    object: str | None


@dataclass(frozen=True, eq=False, repr=False)
class Plan(Judged):
    """A checked trajectory, or the reason why there is none.

    Attributes:
        failure: None if the plan is `ok`: it does the task, touches nothing unmeant and breaks no limit.
        attempts: how many initial guesses were tried.
        seconds: how long planning took, compilation aside.
        given_scene: the last scene that the user gave, before `objects` moved anything in it.
    """

    query: Query
    failure: Failure | None
    parts: tuple[Part, ...] = ()
    attempts: int = 0
    seconds: float = 0.0
    given_scene: Scene | None = None

    @classmethod
    def refused(cls, query: Query, error: BaseException) -> Plan:
        return cls(query, Failure("invalid", str(error) if isinstance(error, SkillplanError) else repr(error)))

    @property
    def robot(self) -> Robot:
        return self.query.robot

    @property
    def scene(self) -> Scene:
        """At the start, fitted to the robot. `scene_at` has the objects where the plan has put them."""
        return self.query.scene or EMPTY_SCENE

    @property
    def skill(self) -> Skill | None:
        """The query's, with its objects in place."""
        return self.parts[0].skill if self.parts else None

    @property
    def trajectory(self) -> Trajectory:
        """The checked motion. Raises `NoPlanError` unless the plan is ok."""
        if self.failure or self.unsafe_trajectory is None:
            raise NoPlanError(f"There is no safe plan. {self.reason}")
        return self.unsafe_trajectory

    @cached_property
    def unsafe_trajectory(self) -> Trajectory | None:
        """The nearest attempt of a failed plan, to look at and never to run. None if there was no attempt."""
        pieces = [part.solution.timed.trajectory for part in self.parts if part.solution]
        return concatenate(pieces) if len(pieces) > 1 else pieces[0] if pieces else None

    @cached_property
    def stages(self) -> tuple[PlanStage, ...]:
        """The work and the travel, in order."""
        return tuple(
            PlanStage(
                f"step {number}, {stage.name}" if self.query.then else stage.name,
                "work" if stage.is_work else "travel",
                *(offset + solution.times_of(np.array([stage.begin, stage.end]))).tolist(),
            )
            for number, (offset, solution) in enumerate(self.solutions(), 1)
            for stage in solution.course.stages
        )

    @cached_property
    def events(self) -> tuple[PlanEvent, ...]:
        """Grasps, releases and meant contacts, in order."""
        return tuple(
            PlanEvent(event.kind, offset + float(solution.times_of(time)), event.object)
            for offset, solution in self.solutions()
            for event in solution.world.events
            if (time := solution.course.times_of(event.phase)) >= solution.course.begin
        )

    @cached_property
    def slowdowns(self) -> tuple[Slowdown, ...]:
        """Where a limit makes the motion slower than it was taught or asked to be, and which."""
        return tuple(
            each._replace(begin=each.begin + offset, end=each.end + offset)
            for offset, solution in self.solutions()
            for each in solution.timed.slowdowns
        )

    def state_at(self, time: float) -> WorldState:
        """The fingers, the loads and the moved objects at a time of the trajectory."""
        time = checked_size(time, "The time", allow_zero=True)
        begun = [(offset, solution) for offset, solution in self.solutions() if offset <= time]
        return begun[-1][1].state_at(time - begun[-1][0]) if begun else self.query.world or WorldState()

    def scene_at(self, time: float) -> Scene:
        """The scene with every object where it is at a time of the trajectory."""
        if (trajectory := self.unsafe_trajectory) is None:
            return self.scene
        return self.state_at(time).scene(self.scene, self.robot.tool_pose(trajectory.at(time)))

    @property
    def target_errors(self) -> dict[str, TargetError]:
        """How closely "start", "goal" and "via-point 1" onward were met. A sequence has "step 2, goal" and so on."""
        return {
            f"step {number}, {name}" if number > 1 else name: error._replace(time=error.time + offset)
            for number, (offset, solution) in enumerate(self.solutions(), 1)
            for name, error in solution.findings.target_errors.items()
            if number == 1 or name != "start"
        }

    @property
    def skill_deviation(self) -> float | None:
        """The worst deviation from the skill, as a share of its tolerance; at most 1 if ok."""
        taught = [solution for _, solution in self.solutions() if solution.course.lesson]
        return max((solution.findings.deviation or 0.0 for solution in taught), default=None)

    @cached_property
    def clearance(self) -> float | None:
        """The least distance in metres from a moving link or a load to an obstacle, up to 1. Meant contact aside."""
        return min(
            (
                least_clearance(
                    Checker(self.robot, part.query.scene or EMPTY_SCENE, solution.world.modes),
                    solution.timed.trajectory,
                    solution.times_of(solution.schedule.ends),
                    solution.schedule.modes,
                )
                for part in self.parts
                if (solution := part.solution)
            ),
            default=None,
        )

    @cached_property
    def novelty(self) -> float | None:
        """How far the start and targets lie from what was taught, in standard deviations; up to 3 is familiar."""
        lessons = [solution.course.lesson for _, solution in self.solutions()]
        return max((lesson.route.novelty(lesson.observations) for lesson in lessons if lesson), default=None)

    @property
    def joins_at(self) -> float | None:
        """Seconds until the tool is within the skill's tolerance, if it starts outside."""
        for _, solution in self.solutions():
            course = solution.course
            time = max(course.begin, course.joining.until if course.joining else course.begin)
            return float(solution.times_of(time)) if time > course.span[0] else None
        return None

    @property
    def chain(self) -> Chain:
        """The support states, as factors see them."""
        solution = self._only_solution()
        assert solution.posterior and solution.controls is not None
        return chain_of(self.robot, solution.posterior.basis, solution.controls)

    def covariance(self) -> Floats:
        """The posterior covariance (N, 2 × joints, 2 × joints) of positions and velocities at `trajectory.times`."""
        return uncertainty.covariances(Request(self.query), self._only_solution())

    def sample(self, count: int, seed: int = 0) -> list[Plan]:
        """Varied plans for the same query, drawn from the posterior. Each is checked like any other.

        A draw that fails is replaced, a few times; test each plan's `ok`.
        """
        if not all(isinstance(number, int | np.integer) for number in (count, seed)) or count < 1 or seed < 0:
            raise SkillplanError(
                f"Samples need a whole count above 0 and seed of 0 or more, not {count!r} and {seed!r}."
            )
        draws, plans = uncertainty.samples(Request(self.query), self._only_solution(), np.random.default_rng(seed)), []
        for _ in range(count):
            began, (solution, attempts) = working_time(), next(draws)
            part = self.parts[0]._replace(solution=solution)
            seconds = working_time() - began
            plans.append(Plan(self.query, solution.failure, (part,), attempts, seconds, self.given_scene))
        return plans

    def summary(self) -> dict[str, Any]:
        """The plan's figures, ready for JSON."""
        return {
            "ok": self.ok,
            "reason": self.reason,
            "failure": asdict(self.failure) if self.failure else None,
            "duration": self.trajectory.duration if self.ok else None,
            "clearance": self.clearance,
            "skill_deviation": self.skill_deviation,
            "joins_at": self.joins_at,
            "novelty": self.novelty,
            "target_errors": {name: error._asdict() for name, error in self.target_errors.items()},
            "stages": [stage._asdict() for stage in self.stages],
            "events": [event._asdict() for event in self.events],
            "slowdowns": [slowdown._asdict() for slowdown in self.slowdowns],
            "assumed_limits": dict(self.robot.assumed_limits) if self.parts else {},
            "attempts": self.attempts,
            "seconds": self.seconds,
        }

    def solutions(self) -> Iterator[tuple[float, Solution]]:
        """Each step's solution, with the time of the trajectory at which it begins."""
        offset = 0.0
        for part in self.parts:
            if part.solution:
                yield offset, part.solution
                offset += part.solution.timed.trajectory.duration

    def _only_solution(self) -> Solution:
        self.trajectory  # noqa: B018 - raises unless the plan is ok
        if len(self.parts) > 1 or not (solution := self.parts[0].solution) or not solution.posterior:
            raise SkillplanError("A sequence has a posterior for each step; plan that step alone to get it.")
        return solution

    def __repr__(self) -> str:
        if not self.ok:
            return f"<Plan failed: {self.reason}>"
        return f"<Plan ok: {', '.join(self.facts)}; planned in {1e3 * self.seconds:.1f} ms>"

    @property
    def facts(self) -> list[str]:
        """What is worth saying of a plan that is ok, in a few words each."""
        facts = [f"{self.trajectory.duration:.2f} s"]
        if self.scene.obstacles and self.clearance is not None:
            facts.append(f"clearance {1e3 * self.clearance:.0f} mm")
        if self.skill_deviation is not None:
            facts.append(f"uses {self.skill_deviation:.0%} of the skill's tolerance")
        if self.joins_at is not None:
            facts.append(f"which it joins only at {self.joins_at:.1f} s")
        facts += [
            f"{kind}s {name or 'something'} at {time:.1f} s" for kind, time, name in self.events if kind != "contact"
        ]
        return facts
