"""The ways to meet a request: each route of a skill, and each way round of the hand."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from skillplan.failure import Failure
from skillplan.geometry.arrays import Floats
from skillplan.jit import working_time
from skillplan.planning.anchors import Anchor, DeadEndError, Options
from skillplan.planning.course import Course
from skillplan.planning.guess import Guesser
from skillplan.planning.handedness import handiest
from skillplan.planning.inference import Start
from skillplan.planning.joining import joined
from skillplan.planning.move_course import contradiction, move_course
from skillplan.planning.query import Request
from skillplan.planning.settings import MOVE_DENSITY, TRIES
from skillplan.planning.skill_course import gripped, observe, skill_course
from skillplan.planning.solution import Problem, Solution
from skillplan.planning.verdict import pose_failure
from skillplan.task.script import Script
from skillplan.timing.limits import weight_failure


class Candidate:
    """A problem and the attempts at it."""

    def __init__(self, problem: Problem, start: Floats, taught: Course | None = None) -> None:
        """`taught` is a skill's course before the hand was turned or the start was joined to it."""
        self.problem, self.start, self._taught = problem, start, taught
        self._guesser = Guesser(problem.request, problem.course, problem.surroundings.margins, start)
        self._solves = self._searches_failed = 0
        self.is_exhausted = False

    @property
    def log_likelihood(self) -> float:
        """Of the route, given the start and the targets."""
        lesson = self.problem.course.lesson
        return lesson.route.log_likelihood(lesson.observations) if lesson else 0.0

    @property
    def key(self) -> tuple[object, ...]:
        course = self.problem.course
        return (
            course.lesson and (id(course.lesson.route), course.lesson.grips),
            len(course.stages),
            self.start.tobytes(),
        )

    @property
    def may_improve(self) -> bool:
        """Whether another attempt may find a way that the skill's prior likes better."""
        return self._solves < TRIES and any(stage.prior for stage in self.problem.course.stages)

    def impossible(self) -> Failure | None:
        """What rules it out before any search."""
        request, course, (world, _, margins) = self.problem.request, self.problem.course, self.problem.surroundings
        resumes = request.query.resumes
        if failure := pose_failure(
            margins, self.start, course.span[0], "The start", resumes.velocity if resumes else None
        ):
            return replace(failure, time=0.0)
        for name, time, target in course.waypoints:
            if target.is_exact_joints and (
                failure := pose_failure(margins, np.array(target.joints), time - 1e-9, name)
            ):
                return failure
        return world.failure or (None if course.lesson else contradiction(request, course))

    def attempt(self) -> Solution:
        """The next one. Raises `DeadEndError` if there is no initial guess."""
        try:
            guess = self._guesser.guess(self._solves)
        except DeadEndError as dead_end:
            self.is_exhausted = dead_end.final
            self._searches_failed += dead_end.failure.kind == "blocked"
            raise
        self._solves += 1
        self.is_exhausted = self._solves >= TRIES and all(stage.is_work for stage in self.problem.course.stages)
        start = Start.of(self.problem.request, self.problem.course, guess)
        is_plain = (
            self._solves == 1 and self.problem.course.lesson is None and not len(self.problem.course.corridor.times)
        )
        solution = self.problem.solve_from(start, MOVE_DENSITY if is_plain else min((self._solves + 1) / 2, 4.0))
        # As a last resort, a proven way is run as it stands. The user's own factors would then count for nothing.
        if solution.failure and any(piece.is_proven for piece in guess) and not self.problem.request.factors:
            solution = stopping if not (stopping := self.problem.as_guessed(start)).failure else solution
        if solution.failure and solution.failure.kind == "torque" and (failure := self._too_heavy()):
            self.is_exhausted = True
            return replace(solution, findings=solution.findings._replace(failure=failure))
        return solution

    def _too_heavy(self) -> Failure | None:
        """A pose that every path has, and that the arm cannot hold."""
        robot, waypoints = self.problem.request.robot, self.problem.course.waypoints
        poses = {name: np.array(target.joints) for name, _, target in waypoints if target.is_exact_joints}
        for name, q in ({"The start": self.start} | poses).items():
            if failure := weight_failure(robot, robot.dynamics.holding_torques(q[None]), name):
                return failure
        return None

    def target_at_fault(self) -> Failure | None:
        """A tool target that lies in work, and so has moved it, but that the arm cannot meet even by itself."""
        request, course = self.problem.request, self.problem.course
        for waypoint in course.waypoints:
            if waypoint.target.joints is None and course.stage_at(waypoint.time).is_work:
                anchor = Anchor.of_target(waypoint, course)
                if failure := Options(request, self.problem.surroundings.margins, anchor, self.start).failure():
                    return failure
        return None

    def blind_attempt(self) -> Solution:
        """The course as it stands, whatever is in the way."""
        start = Start.of(self.problem.request, self.problem.course, self._guesser.guess(0, is_blind=True))
        posterior, schedule = self.problem.posterior(start)
        unseen = posterior.clearances._replace(reaches=posterior.clearances.reaches - np.inf)
        return self.problem.solve(posterior._replace(clearances=unseen), start.controls, schedule)

    def alternatives(self, failure: Failure) -> Iterator[Candidate]:
        """What a failure suggests: the hand the other way round there, or another branch for work that comes first."""
        request, course, script = self.problem.request, self.problem.course, self.problem.script
        if self._taught is None or script is None or course.lesson is None:
            return
        names = [stage.name for stage in self._taught.stages]
        stage = names.index(failure.stage) if failure.stage in names else 0
        is_too_soon = failure.kind == "blocked" and self._searches_failed < TRIES  # to give up the best grip
        for index, (first, last, poses, _) in enumerate(script.grips):
            if first - 1 <= stage <= last and not is_too_soon:
                choices = list(course.lesson.grips)
                choices[index] = (choices[index] + 1) % len(poses)
                yield _skill_candidate(request, self._taught, script, self.start, tuple(choices))
        if course.stages[0].is_work and request.start.joints:
            yield _skill_candidate(request, self._taught, script, self.start, course.lesson.grips, lead_in=True)


def candidates(request: Request, start: Floats) -> list[Candidate]:
    """From one start, the likeliest first."""
    if (skill := request.skill) is None:
        return [Candidate(Problem.of(request, move_course(request, start)), start)]
    found = []
    for route in skill.routes:
        course = skill_course(request, skill, route, seen := observe(request, route))
        began = working_time()
        script = Script(skill, route, request.robot, request.scene, state=request.query.world)
        request.deadline += working_time() - began  # a first script studies the hand, and rehearses the skill
        if any(choices := handiest(request, course, script.grips, start)):
            course = skill_course(request, skill, route, seen, script.grips, choices)
        found.append(_skill_candidate(request, course, script, start, choices))
    return found if len(found) == 1 else sorted(found, key=lambda candidate: -candidate.log_likelihood)


def _skill_candidate(
    request: Request, taught: Course, script: Script, start: Floats, choices: tuple[int, ...], *, lead_in: bool = False
) -> Candidate:
    course = gripped(taught, script.grips, choices) if choices else taught
    course = joined(course, request.robot.joints, start, lead_in=lead_in)
    return Candidate(Problem.of(request, course, script), start, taught)
