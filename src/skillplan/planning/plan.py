"""The answer to a query."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np

from skillplan.collision.checker import EMPTY_SCENE, Checker
from skillplan.errors import NoPlanError, SkillplanError
from skillplan.failure import Failure, Judged
from skillplan.geometry.arrays import Floats
from skillplan.inference.chain import Chain
from skillplan.jit import working_time
from skillplan.planning.clearance import least_clearance
from skillplan.planning.guide import Guide
from skillplan.planning.posterior import Lessons, linearized
from skillplan.planning.query import Problem, Query
from skillplan.planning.refine import Outcome, refine
from skillplan.planning.sampling import Perturbation
from skillplan.planning.search import Result
from skillplan.planning.target import TargetError
from skillplan.robot.robot import Robot
from skillplan.scene.scene import Scene
from skillplan.skill.skill import Skill
from skillplan.trajectory import Trajectory

_TRIES_PER_SAMPLE = 5


@dataclass(frozen=True, eq=False, repr=False)
class Plan(Judged):
    """A checked trajectory, or the reason why there is none.

    Attributes:
        failure: None if the plan is `ok`: checked, free of collision, within limits and true to the skill.
        skill: the query's, with its objects in place.
        attempts: how many first guesses were tried.
        seconds: how long planning took, compilation aside.
    """

    query: Query
    failure: Failure | None
    outcome: Outcome | None = None
    skill: Skill | None = None
    attempts: int = 0
    seconds: float = 0.0
    start_velocity: Floats | None = None  # of a replan

    @classmethod
    def of(cls, problem: Problem, result: Result) -> Plan:
        failure, outcome, attempts = result
        seconds = working_time() - problem.began
        return cls(problem.query, failure, outcome, problem.skill, attempts, seconds, problem.velocity)

    @classmethod
    def refused(cls, query: Query, error: BaseException) -> Plan:
        return cls(query, Failure("invalid", str(error) if isinstance(error, SkillplanError) else repr(error)))

    @property
    def start_phase(self) -> float:
        """Of the skill. It is above 0 for a replan, and below it if a lead-in comes first."""
        return float(self._guide.phases[0]) if self._guide else 0.0

    @property
    def robot(self) -> Robot:
        return self.query.robot

    @property
    def scene(self) -> Scene:
        return self.query.scene or EMPTY_SCENE

    @property
    def target_errors(self) -> dict[str, TargetError]:
        """How closely "start", "goal" and "via-point 1" onward were met."""
        return self.outcome.target_errors if self.outcome else {}

    @property
    def skill_deviation(self) -> float | None:
        """The worst deviation in the constrained part, in standard deviations; at most 1.5 if ok."""
        return self.outcome.skill_deviation if self.outcome else None

    @property
    def trajectory(self) -> Trajectory:
        """The checked motion. Raises `NoPlanError` unless the plan is ok."""
        return self.solved().trajectory

    @property
    def unsafe_trajectory(self) -> Trajectory | None:
        """The nearest attempt of a failed plan, to look at and never to run. None if there was no attempt."""
        return self.outcome.trajectory if self.outcome else None

    @property
    def chain(self) -> Chain:
        """The support states, as factors see them."""
        return self.solved().draft.chain

    @cached_property
    def clearance(self) -> float | None:
        """The least distance in metres from a moving link to an obstacle, up to 1."""
        return least_clearance(Checker(self.robot, self.scene), self.outcome.trajectory) if self.outcome else None

    @cached_property
    def novelty(self) -> float | None:
        """How far the start and targets lie from what was taught, in standard deviations; up to 3 is familiar."""
        return self._guide.route.novelty(self._guide.observations) if self._guide else None

    @cached_property
    def joins_at(self) -> float | None:
        """Seconds until the tool is on the skill, if it needs a lead-in or misses some of the constrained part."""
        if not self.outcome or not self._guide or (phase := self._guide.joining_phase) is None:
            return None
        return float(self._guide.times_of(np.array(phase), self.outcome.trajectory))

    def covariance(self) -> Floats:
        """The posterior covariance (N, 2 × joints, 2 × joints) of positions and velocities at `trajectory.times`."""
        outcome = self.solved()
        return linearized(self._problem(), outcome.draft, outcome.lessons).covariances()

    def sample(self, count: int, seed: int = 0) -> list[Plan]:
        """Varied plans for the same query, drawn from the posterior. Each is checked like any other.

        A draw that fails is replaced, a few times; test each plan's `ok`.
        """
        if not all(isinstance(number, int | np.integer) for number in (count, seed)) or count < 1 or seed < 0:
            raise SkillplanError(
                f"Samples need a whole count above 0 and seed of 0 or more, not {count!r} and {seed!r}."
            )
        draft, rng = self.solved().draft, np.random.default_rng(seed)
        plans = []
        for _ in range(count):
            problem = self._problem()
            for attempts in range(1, _TRIES_PER_SAMPLE + 1):  # noqa: B007
                outcome = refine(problem, draft, Lessons(problem.clearance), Perturbation(rng))
                if outcome.failure is None:
                    break
            plans.append(Plan.of(problem, Result(outcome.failure, outcome, attempts)))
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
            "attempts": self.attempts,
            "seconds": self.seconds,
        }

    def solved(self) -> Outcome:
        if self.failure or self.outcome is None:
            raise NoPlanError(f"There is no safe plan. {self.reason}")
        return self.outcome

    @property
    def _guide(self) -> Guide | None:
        return self.outcome.draft.guide if self.outcome else None

    def _problem(self) -> Problem:
        return Problem(self.query, self.start_velocity, placed=self.skill)

    def __repr__(self) -> str:
        if not self.ok:
            return f"<Plan failed: {self.reason}>"
        facts = [f"{self.trajectory.duration:.2f} s"]
        if self.scene.obstacles and self.clearance is not None:
            facts.append(f"clearance {1e3 * self.clearance:.0f} mm")
        if self.skill_deviation is not None:
            facts.append(f"within {self.skill_deviation:.1f} sigma of the skill")
        if self.joins_at is not None:
            facts.append(f"which it joins only at {self.joins_at:.1f} s")
        return f"<Plan ok: {', '.join(facts)}; planned in {1e3 * self.seconds:.1f} ms>"
