"""The block-tridiagonal solver against dense linear algebra."""

import numpy as np
import pytest
from scipy.linalg import block_diag
from scipy.optimize import minimize

import skillplan as sp
from skillplan.factors.skill_prior import SkillFactor, whiten
from skillplan.factors.smoothness import SmoothnessFactor
from skillplan.factors.targets import POSITION, JointFactor, ToolFactor
from skillplan.inference import Chain, Residuals
from skillplan.inference.solver import Linearization, solve
from skillplan.robot.description import Description, Joint


@pytest.fixture(scope="module")
def gantry():
    """Its joints are the tool's position, so every factor is linear."""
    links = ("base", "x", "y", "z")
    joints = tuple(
        Joint(f"slide_{b}", "prismatic", a, b, sp.Pose(), tuple(axis), -5, 5)
        for a, b, axis in zip(links, links[1:], np.eye(3))
    )
    return sp.Robot(Description("gantry", links, joints), "z")


def dense_prior(transitions, noises):
    """The joint covariance of a Markov chain whose first state is known."""
    count, size = len(transitions) + 1, transitions.shape[1]
    lift = np.eye(count * size)
    for i, transition in enumerate(transitions):
        lift[(i + 1) * size : (i + 2) * size] += transition @ lift[i * size : (i + 1) * size]
    return lift @ block_diag(np.zeros((size, size)), *noises) @ lift.T, lift[:, :size]


def conditioned(mean, covariance, rows, values, deviation):
    gain = np.linalg.solve(covariance[np.ix_(rows, rows)] + deviation**2 * np.eye(len(rows)), covariance[rows]).T
    return mean + gain @ (values - mean[rows]), covariance - gain @ covariance[rows]


def assert_posterior(chain, factors, mean, covariance):
    fixed = np.zeros(chain.states.shape, bool)
    fixed[0] = True
    linearization = Linearization(chain, factors, fixed)
    np.testing.assert_allclose((chain.states + linearization.step()[0]).ravel(), mean, atol=1e-7)
    blocks = [covariance[i : i + 6, i : i + 6] for i in range(0, len(mean), 6)]
    np.testing.assert_allclose(linearization.covariances(), blocks, atol=1e-9, rtol=1e-5)
    return fixed


def test_a_skill_with_a_via_point_equals_dense_gaussian_conditioning(gantry, box_skill):
    route, knots = box_skill.routes[0], np.arange(0, 101, 10)
    transitions, noises = route.chain(knots)
    prior_mean = np.hstack([route.positions, route.velocities])[knots]
    offset, via = np.array([0.05, -0.03, 0.02, 0, 0, 0]), route.positions[30] + 0.04
    covariance, response = dense_prior(transitions, noises)
    mean, covariance = conditioned(prior_mean.ravel() + response @ offset, covariance, [18, 19, 20], via, 0.003)

    chain = Chain(gantry, route.phases[knots], np.tile(prior_mean[0] + offset, (len(knots), 1)))
    poses = np.hstack([prior_mean[:, :3], np.tile([0, 0, 0, 1], (len(knots), 1))])
    factors = [
        SkillFactor(poses, prior_mean[:, 3:], whiten(transitions, noises), duration=1.0),
        ToolFactor(chain.stencil(0.3), np.r_[via, 0, 0, 0, 1], POSITION, width=0, give=0.003),
    ]
    fixed = assert_posterior(chain, factors, mean, covariance)
    np.testing.assert_allclose(solve(chain, factors, fixed).positions, mean.reshape(-1, 6)[:, :3], atol=2e-3)


def test_the_smoothness_prior_is_the_constant_velocity_process(gantry):
    times, agility, start = np.array([0, 0.1, 0.35, 0.5, 0.9, 1]), 2.0, np.array([0.1, 0.2, 0.3, 1, 0, -1])
    transitions = np.array([np.kron([[1, h], [0, 1]], np.eye(3)) for h in np.diff(times)])
    noises = [agility**2 * np.kron([[h**3 / 3, h**2 / 2], [h**2 / 2, h]], np.eye(3)) for h in np.diff(times)]
    covariance, response = dense_prior(transitions, noises)
    mean, covariance = conditioned(response @ start, covariance, [30, 31, 32], np.ones(3), 0.01)

    chain = Chain(gantry, times, np.tile(start, (len(times), 1)))
    factors = [
        SmoothnessFactor(times, 3, 1.0, agility, travel=np.inf),
        JointFactor(chain.stencil(1), np.ones(3), 0, 0.01),
    ]
    assert_posterior(chain, factors, mean, covariance)


class Constant:
    def __init__(self, residuals):
        self.residuals = residuals

    def linearize(self, chain):
        return self.residuals


@pytest.mark.parametrize("seed", range(8))
def test_a_step_with_bounds_nearly_reaches_the_optimum_of_a_general_minimiser(gantry, seed):
    rng = np.random.default_rng(seed)
    count = rng.integers(2, 7)
    chain, fixed = Chain(gantry, np.arange(count * 1.0), np.zeros((count, 6))), rng.random((count, 6)) < 0.2
    terms = [
        Residuals(rng.integers(0, count - 1, rows), rng.normal(size=rows), rng.normal(size=(rows, 12)) * size, bound)
        for rows, size, bound in [(40 * count, 1, False), (10 * count, 3, True)]
    ]

    def cost(step):
        step = np.where(fixed.ravel(), 0, step)
        errors = [
            t.values + np.einsum("ij,ij->i", t.jacobian, step[6 * t.segments[:, None] + np.arange(12)]) for t in terms
        ]
        return (errors[0] @ errors[0] + errors[1].clip(min=0) @ errors[1]) / 2

    linearization = Linearization(chain, [Constant(term) for term in terms], fixed)
    step, promised = linearization.step()
    assert not step[fixed].any()
    assert linearization.cost == pytest.approx(cost(np.zeros(step.size)))
    assert promised == pytest.approx(linearization.cost - cost(step.ravel()))
    assert promised > 0.97 * (linearization.cost - minimize(cost, np.zeros(step.size)).fun)


def test_an_undetermined_state_has_no_covariance(gantry):
    chain = Chain(gantry, np.arange(3.0), np.zeros((3, 6)))
    with pytest.raises(sp.SkillplanError, match="undetermined"):
        Linearization(chain, [JointFactor(chain.stencil(1), np.ones(3), 0, 0.01)], np.zeros((3, 6), bool)).covariances()
