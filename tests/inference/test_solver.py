"""The banded solver against dense linear algebra."""

import numpy as np
import pytest
from scipy.interpolate import BSpline
from scipy.linalg import block_diag
from scipy.optimize import minimize

import skillplan as sp
from skillplan.factors.linear import LinearErrors
from skillplan.factors.posterior import solve
from skillplan.factors.skill_prior import SkillPrior, whiten
from skillplan.factors.smoothness import Smoothness
from skillplan.inference import Residuals
from skillplan.inference.banded import dense_matrix
from skillplan.inference.basis import Basis
from skillplan.inference.lanes import padded
from skillplan.robot.description import Description, Joint


def gantry(dofs=3):
    """Its first three joints are the tool's position, so every term is linear."""
    links = [f"link {i}" for i in range(dofs + 1)]
    joints = tuple(
        Joint(f"slide {i}", "prismatic", links[i], links[i + 1], sp.Pose(), tuple(np.eye(3)[i % 3]), -5, 5)
        for i in range(dofs)
    )
    return sp.Robot(Description("gantry", tuple(links), joints), links[-1])


def design(knots, times, order):
    """From SciPy: control points (points × 3,) to a derivative at the times (M × 3,)."""
    return np.kron(BSpline(np.pad(knots, 3, "edge"), np.eye(len(knots) + 2), 3)(times, order), np.eye(3))


def converged(posterior, space, guess, errors=None):
    for _ in range(12):
        solved = solve(posterior, space, guess, errors and (lambda _: errors))
        guess = solved.controls
    return solved


def test_a_skill_with_a_via_point_equals_dense_gaussian_conditioning(graph, box_skill):
    route, states = box_skill.routes[0], np.arange(0, 51, 5)
    knots, (transitions, noises), count = route.phases[states], route.chain(states), len(states)
    mean, via = np.hstack([route.positions, route.velocities])[states], route.positions[22] + 0.04
    # The chain's joint covariance, with a first state that is all but unknown, and the spline's states.
    lift = np.eye(6 * count)
    for i, transition in enumerate(transitions):
        lift[6 * i + 6 : 6 * i + 12] += transition @ lift[6 * i : 6 * i + 6]
    precision = np.linalg.inv(lift).T @ block_diag(np.zeros((6, 6)), *np.linalg.inv(noises)) @ np.linalg.inv(lift)
    to_states = np.stack([design(knots, knots, order).reshape(count, 3, -1) for order in (0, 1)], 1).reshape(
        6 * count, -1
    )
    to_via = design(knots, [0.22], 0) / 0.003
    matrix = to_states.T @ precision @ to_states + to_via.T @ to_via
    vector = to_states.T @ precision @ mean.ravel() + to_via.T @ via / 0.003
    given = np.tile(mean[0, :3] + [0.05, -0.03, 0.02], 2)
    expected = np.linalg.solve(matrix[6:, 6:], vector[6:] - matrix[6:, :6] @ given)

    entries, weights = np.r_[0:3, 6:9], np.zeros((count, 2, 12, 12))
    weights[1:, :, entries[:, None], entries] = whiten(transitions, noises)
    wanted = np.hstack([mean[:, :3], np.tile(np.eye(7)[3], (count, 1))])
    prior = SkillPrior(np.arange(count), wanted, np.pad(mean[:, 3:], ((0, 0), (0, 3))), np.ones(count), weights)
    basis, guess = Basis.over(knots), np.tile(np.pad(given[:3], (0, 5)), (count + 2, 1))
    posterior, space = graph(gantry(), basis, prior=prior)
    posterior.fixed[:2] = True
    segment, shares = basis.weights(np.array([0.22]))
    rows = np.kron(shares, np.eye(3, 8)) / 0.003
    solved = converged(posterior, space, guess, LinearErrors(segment.repeat(3), rows, -via / 0.003, np.zeros(3, bool)))
    np.testing.assert_allclose(solved.controls[2:, :3].ravel(), expected, atol=1e-6)
    np.testing.assert_allclose(dense_matrix(solved.system), matrix, rtol=1e-6, atol=1e-3)


def test_the_smoothness_prior_is_the_integral_of_squared_acceleration(graph):
    knots, controls = np.array([0, 0.1, 0.35, 0.5, 0.9, 1]), np.random.default_rng(0).normal(size=(8, 8))
    term = Smoothness(np.array([0.0, 3.0]), np.zeros((5, 2)), 0 * controls)
    cost = solve(*graph(gantry(), Basis.over(knots), smoothness=term), controls, iterations=0).cost
    accelerations = design(knots, (np.arange(20_000) + 0.5) / 20_000, 2) @ controls[:, :3].ravel()
    assert cost == pytest.approx(1.5 * accelerations @ accelerations / 20_000, rel=1e-6)


@pytest.mark.parametrize(("seed", "dofs"), list(enumerate([3, 3, 7, 8, 9])))
def test_with_bounds_it_reaches_the_optimum_of_a_general_minimiser(graph, seed, dofs):
    """The rows are given as users give them, by the positions and velocities at a segment's ends."""
    rng = np.random.default_rng(seed)
    knots = np.cumsum(rng.uniform(0.5, 2, rng.integers(2, 6)))
    basis, segments = Basis.over(knots), len(knots) - 1
    terms = [
        Residuals(
            rng.integers(0, segments, rows), rng.normal(size=rows), rng.normal(size=(rows, 4 * dofs)) * size, bound
        )
        for rows, size, bound in [(20 * dofs * segments, 1, False), (4 * dofs * segments, 3, True)]
    ]
    posterior, space = graph(gantry(dofs), basis)
    posterior.fixed[:] = rng.random(posterior.fixed.shape) < 0.2
    spline = BSpline(np.pad(knots, 3, "edge"), np.eye(len(knots) + 2), 3)

    def cost(points):
        points = np.where(posterior.fixed, 0, points.reshape(-1, dofs))
        states = np.hstack([spline(knots) @ points, spline(knots, 1) @ points])
        ends = np.hstack([states[:-1], states[1:]])
        errors = [t.values + np.sum(t.jacobian * ends[t.segments], axis=1) for t in terms]
        return (errors[0] @ errors[0] + errors[1].clip(min=0) @ errors[1]) / 2

    guess = np.zeros((len(knots) + 2, padded(dofs)))
    found = converged(posterior, space, guess, LinearErrors.of(basis, guess, terms)).controls[:, :dofs]
    assert not found[posterior.fixed].any()
    assert cost(found) == pytest.approx(minimize(cost, np.zeros(found.size)).fun, rel=1e-4)
