"""The posterior of a course about an initial guess, and its mode."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from skillplan.factors.collision import Clearances
from skillplan.factors.corridor import NO_CORRIDOR, Corridor
from skillplan.factors.linear import LinearErrors
from skillplan.factors.posterior import Posterior
from skillplan.factors.skill_prior import NO_PRIOR, SkillPrior
from skillplan.factors.smoothness import Smoothness
from skillplan.geometry.arrays import Bools, Floats
from skillplan.geometry.polylines import interpolated, joined_up
from skillplan.inference.basis import Basis
from skillplan.inference.chain import Chain, Factor, Residuals
from skillplan.inference.lanes import padded
from skillplan.planning.course import Course, Waypoint
from skillplan.planning.guess import Piece
from skillplan.planning.query import Request
from skillplan.planning.settings import EXACT_ANGLE, LIMIT_MARGIN
from skillplan.robot.robot import Robot


class Start(NamedTuple):
    """The control points of an initial guess, and all that the priors need to know of it."""

    basis: Basis
    controls: Floats  # (points, P)
    centre: Floats  # (points, P)
    shares: Floats  # (S, 2), as in `Smoothness`
    prior: SkillPrior = NO_PRIOR

    @classmethod
    def of(cls, request: Request, course: Course, guess: list[Piece]) -> Start:
        resumes, dofs = request.query.resumes, guess[0].path.shape[1]
        starts_at_rest = course.is_eased and not (resumes and resumes.is_moving)
        basis = Basis.over(joined_up([piece.knots for piece in guess]), starts_at_rest, course.is_eased)
        times = joined_up([piece.times for piece in guess])
        controls, centre = np.zeros((2, len(basis.centres), padded(dofs)))
        controls[:, :dofs] = interpolated(basis.centres, times, joined_up([piece.path for piece in guess]))
        centres = [piece.path if piece.centre is None else piece.centre for piece in guess]
        centre[:, :dofs] = interpolated(basis.centres, times, joined_up(centres))
        shares, priors, first = np.zeros((len(basis.matrices), 2)), [], 0
        for stage, piece in zip(course.stages, guess):
            shares[first : first + len(piece.knots) - 1, 0] = piece.centre is not None
            if stage.prior and piece.is_shaped:
                priors.append(stage.prior._replace(knots=stage.prior.knots + first) if first else stage.prior)
            first += len(piece.knots) - 1
        if len(priors) > 1:
            priors = [SkillPrior(*map(np.concatenate, zip(*priors)))]
        return cls(basis, controls, centre, shares, *priors)


def posterior_of(request: Request, course: Course, start: Start, clearances: Clearances, density: float) -> Posterior:
    """Also sets the control points that are given, in `start`."""
    robot, corridor = request.robot, course.joining.corridor if course.joining else course.corridor
    return Posterior(
        start.basis,
        _fix_ends(request, course, start),
        robot.joints,
        np.array([robot.lower + LIMIT_MARGIN, robot.upper - LIMIT_MARGIN]),
        Smoothness(course.smoothness, start.shares, start.centre),
        start.prior,
        corridor,
        0.45 / density,
        _tool_targets(all_waypoints(request, course)),
        clearances,
    )


def all_waypoints(request: Request, course: Course) -> list[Waypoint]:
    return [Waypoint("The start", course.span[0], request.start), *course.waypoints]


def python_terms(
    request: Request, course: Course, basis: Basis, more: Sequence[Factor] = ()
) -> Callable[[Floats], LinearErrors] | None:
    """The slower part of the posterior: users' factors, and targets in joints that no control point stands for."""
    begin, end = course.span
    factors = [*request.factors, *more]
    for _, time, target in all_waypoints(request, course):
        if target.joints and not (target.is_exact_joints and time in (begin, end)):
            factors.append(
                _JointTarget((time - begin) / (end - begin), np.array(target.joints), target.angle_tolerance)
            )

    def linearize(controls: Floats) -> LinearErrors:
        chain = chain_of(request.robot, basis, controls)
        return LinearErrors.of(basis, controls, [factor.linearize(chain) for factor in factors])

    return linearize if factors else None


def chain_of(robot: Robot, basis: Basis, controls: Floats) -> Chain:
    """A spline as users' factors see it: its positions and velocities at the knots, on a clock from zero."""
    points = controls[:, : len(robot.joint_names)]
    states = np.hstack([basis.design(basis.knots, order) @ points for order in (0, 1)])
    return Chain(robot, basis.knots - basis.knots[0], states)


class _JointTarget(NamedTuple):
    share: float  # of the duration
    positions: Floats
    tolerance: float

    def linearize(self, chain: Chain) -> Residuals:
        stencil, give = chain.stencil(self.share * chain.times[-1]), EXACT_ANGLE / 20
        errors, slopes = (chain.positions_at(stencil) - self.positions) / give, np.eye(chain.dofs)[None] / give
        if not self.tolerance:
            return chain.residuals(stencil, errors, slopes)
        excess = np.hstack([errors, -errors]) - 0.9 * self.tolerance / give
        return chain.residuals(stencil, excess, np.hstack([slopes, -slopes]), one_sided=True)


def _fix_ends(request: Request, course: Course, start: Start) -> Bools:
    robot, basis, resumes = request.robot, start.basis, request.query.resumes
    controls = start.controls[:, : len(robot.joint_names)]
    fixed = np.empty(controls.shape, np.bool_)
    fixed[:] = (unused := basis.unused)[:, None] | (robot.lower == robot.upper)
    first, last = 1 + 2 * int(unused[0]), -1 - 2 * int(unused[-1])
    if resumes and resumes.is_moving:
        weights = np.vstack([basis.weights(basis.knots[:1], order)[1][:, :3] for order in range(3)])
        controls[:3], fixed[:3] = np.linalg.solve(weights, resumes.derivatives), True
    elif request.start.is_exact_joints:
        controls[:first], fixed[:first] = request.start.joints, True
    goal = course.waypoints[-1].target if request.goal else None
    if goal and goal.is_exact_joints:
        controls[last:], fixed[last:] = goal.joints, True
    return fixed


def _tool_targets(waypoints: list[Waypoint]) -> Corridor:
    """An exact target draws the tool to it, and one with a tolerance only bounds it."""
    due = sorted((each for each in waypoints if each.target.joints is None), key=lambda each: each.time)
    if not due:
        return NO_CORRIDOR
    return Corridor.of(
        np.array([time for _, time, _ in due]),
        np.array([target.wanted for _, _, target in due]),
        np.array([target.bounds for _, _, target in due]),
        np.array([float(not (target.tolerance or target.angle_tolerance)) for _, _, target in due]),
    )
