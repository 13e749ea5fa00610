"""The posterior about a plan: its Gaussian approximation, and samples of it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from skillplan.factors.posterior import solve
from skillplan.geometry.arrays import Floats
from skillplan.inference.banded import dense_matrix
from skillplan.planning.inference import python_terms
from skillplan.planning.query import Request
from skillplan.planning.resumption import warm_start
from skillplan.planning.settings import TRIES
from skillplan.planning.solution import Problem, Solution
from skillplan.task.script import Script


def covariances(request: Request, solution: Solution) -> Floats:
    """(N, 2 × joints, 2 × joints) of the positions and velocities at the trajectory's own times."""
    problem, solution = _restored(request, solution)
    assert solution.posterior
    basis, fixed = solution.posterior.basis, solution.posterior.fixed
    free, (points, dofs) = np.flatnonzero(~fixed), fixed.shape
    covariance = np.zeros((fixed.size, fixed.size))
    covariance[np.ix_(free, free)] = np.linalg.inv(_precision(problem, solution)[np.ix_(free, free)])
    timeline, times = solution.timed.timeline, solution.timed.trajectory.times
    nominal = timeline.nominal_at(times)
    maps = np.stack([basis.design(nominal), basis.design(nominal, 1) * timeline.pace_at(times)[:, None]], axis=1)
    maps[[0, -1], 1] = 0
    blocks = np.einsum("nap,piqj,nbq->naibj", maps, covariance.reshape(points, dofs, points, dofs), maps, optimize=True)
    return np.asarray(blocks.reshape(len(times), 2 * dofs, 2 * dofs))


def samples(request: Request, solution: Solution, rng: np.random.Generator) -> Iterator[tuple[Solution, int]]:
    """Solutions and the number of draws that each took, by randomised MAP: add the priors' own noise, and solve again.

    That is exact for a linear problem, and unlike a draw from the Gaussian approximation it respects the bounds.
    """
    problem, solution = _restored(request, solution)
    posterior, controls = solution.posterior, solution.controls
    assert posterior and controls is not None
    while True:
        for attempt in range(1, TRIES + 1):  # noqa: B007
            noise = rng.standard_normal(16 * controls.size)
            drawn = problem.solve(posterior._replace(noise=noise), controls, solution.schedule)
            if drawn.failure is None:
                break
        yield replace(drawn, posterior=posterior), attempt


def _restored(request: Request, solution: Solution) -> tuple[Problem, Solution]:
    """The solution's problem. A replan that kept the old motion is given a posterior of its own."""
    course, script, resumes = solution.course, None, request.query.resumes
    if course.lesson and request.skill:
        phase = float(course.phases_at(course.span[0]))
        script = Script(
            request.skill, course.lesson.route, request.robot, request.scene, state=request.query.world, phase=phase
        )
    problem = Problem.of(request, course, script)
    if resumes:
        start = warm_start(request, resumes, course)
        posterior, schedule = problem.posterior(start)
        solution = replace(solution, posterior=posterior, controls=start.controls, schedule=schedule)
    return problem, solution


def _precision(problem: Problem, solution: Solution) -> Floats:
    assert solution.posterior and solution.controls is not None
    terms = python_terms(problem.request, problem.course, solution.posterior.basis)
    space = problem.surroundings.checker.space
    return dense_matrix(solve(solution.posterior, space, solution.controls, terms, iterations=0).system)
