"""From an initial guess to a judged trajectory: solve, retime, verify."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from skillplan.factors.posterior import Posterior, solve
from skillplan.failure import Failure
from skillplan.geometry.arrays import Floats
from skillplan.geometry.splines import evaluate
from skillplan.inference.chain import Factor
from skillplan.planning.course import Course
from skillplan.planning.inference import Start, all_waypoints, posterior_of, python_terms
from skillplan.planning.pacing import load_times, paced
from skillplan.planning.query import Request
from skillplan.planning.schedule import Schedule
from skillplan.planning.surroundings import Surroundings
from skillplan.planning.verdict import Findings, judge
from skillplan.task.script import Script
from skillplan.task.world import World, WorldState
from skillplan.timing.gravity import GravityFactor
from skillplan.timing.path import JointPath
from skillplan.timing.timed import Timed


@dataclass(frozen=True, eq=False)
class Solution:
    """One attempt at one step of a query.

    Attributes:
        pace: nominal seconds per real second, as asked of retiming.
        knots: those that a replan keeps.
        posterior, controls: the factor graph and its mode. A gripper command has none.
        cost: the negative log posterior, up to a constant.
    """

    course: Course
    world: World
    schedule: Schedule
    timed: Timed
    findings: Findings
    pace: float
    knots: Floats
    posterior: Posterior | None = None
    controls: Floats | None = None
    cost: float = 0.0

    @property
    def failure(self) -> Failure | None:
        return self.findings.failure

    def times_of(self, nominal: Floats | float) -> Floats:
        """Seconds into the trajectory."""
        times = self.timed.timeline.times_of(nominal)
        return np.where(np.asarray(nominal) >= self.course.span[1], self.timed.trajectory.duration, times)

    def state_at(self, time: float) -> WorldState:
        """The world at a time of the trajectory."""
        is_over = time >= self.timed.trajectory.duration
        return self.world.state_at(
            1.0 if is_over else float(self.course.phases_at(self.timed.timeline.nominal_at(time)))
        )


@dataclass(frozen=True, eq=False)
class Problem:
    """One way to meet a request: a course, and the world along it."""

    request: Request
    course: Course
    script: Script | None
    surroundings: Surroundings

    @classmethod
    def of(cls, request: Request, course: Course, script: Script | None = None) -> Problem:
        return cls(request, course, script, Surroundings.along(request, course, script))

    def posterior(self, start: Start, density: float = 1.0) -> tuple[Posterior, Schedule]:
        """`density` multiplies the number of times at which obstacles and tolerances are sampled."""
        margins, dofs = self.surroundings.margins, len(self.request.robot.joint_names)
        schedule = Schedule.of(margins, self.course, start.basis.centres, start.controls[:, :dofs])
        return posterior_of(self.request, self.course, start, schedule.for_solver(margins, density), density), schedule

    def solve_from(self, start: Start, density: float = 1.0) -> Solution:
        posterior, schedule = self.posterior(start, density)
        return self.solve(posterior, start.controls, schedule)

    def as_guessed(self, start: Start) -> Solution:
        """The guess itself, timed and judged."""
        posterior, schedule = self.posterior(start)
        return self._judged(posterior, schedule, start.controls, math.inf, *self._timed(posterior, start.controls))

    def solve(self, posterior: Posterior, guess: Floats, schedule: Schedule, more: tuple[Factor, ...] = ()) -> Solution:
        request, course, surroundings = self.request, self.course, self.surroundings
        terms = python_terms(request, course, posterior.basis, more)
        controls, cost, *_ = solve(posterior, surroundings.checker.space, guess, terms)
        path, timed, pace = self._timed(posterior, controls)
        if timed.failure and timed.failure.kind == "torque" and not more:  # no timing helps, so the path must change
            loads = [
                load._replace(begin=load.begin - path.knots[0], end=load.end - path.knots[0])
                for load in load_times(course, surroundings.world)
            ]
            return self.solve(posterior, controls, schedule, (GravityFactor(request.robot, loads),))
        return self._judged(posterior, schedule, controls, cost, path, timed, pace)

    def _timed(self, posterior: Posterior, controls: Floats) -> tuple[JointPath, Timed, float]:
        points = controls[:, : len(self.request.robot.joint_names)]
        path = JointPath(posterior.basis.knots, posterior.basis.spline(points))
        return path, *paced(self.request, self.course, self.surroundings.world, path)

    def _judged(
        self,
        posterior: Posterior,
        schedule: Schedule,
        controls: Floats,
        cost: float,
        path: JointPath,
        timed: Timed,
        pace: float,
    ) -> Solution:
        request, course = self.request, self.course
        if (surroundings := self.surroundings.as_run(request, course, self.script, timed)) is not self.surroundings:
            schedule = Schedule.of(surroundings.margins, course, path.knots, evaluate(*path, path.knots))
        findings = judge(surroundings.checker, course, schedule, all_waypoints(request, course), timed)
        if surroundings.world.failure:
            findings = findings._replace(failure=surroundings.world.failure)
        return Solution(
            course, surroundings.world, schedule, timed, findings, pace, path.knots, posterior, controls, cost
        )
