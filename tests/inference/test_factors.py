"""The spline against SciPy's, and every term's gradient against central differences."""

import numpy as np
import pytest
from scipy.interpolate import BSpline, CubicHermiteSpline
from scipy.spatial.transform import Rotation

import skillplan as sp
from skillplan import demo
from skillplan.factors.corridor import Corridor
from skillplan.factors.posterior import solve
from skillplan.factors.skill_prior import SkillPrior
from skillplan.factors.smoothness import Smoothness
from skillplan.geometry.splines import evaluate
from skillplan.inference import jacobian_error
from skillplan.inference.basis import Basis
from skillplan.planning.inference import chain_of

KNOTS = np.array([0, 0.7, 1.1, 2.0, 2.3])
BASIS = Basis.over(KNOTS)


@pytest.fixture(params=range(2))
def rng(request):
    return np.random.default_rng(request.param)


@pytest.fixture
def controls(rng):
    return np.pad(demo.starts()[0] + rng.normal(0, 0.3, (7, 6)), ((0, 0), (0, 2)))


def wanted_poses(rng, count):
    """Every other one has a free axis."""
    axes = Rotation.random(count, rng=rng).apply([0, 0, 1]) * (np.arange(count) % 2)[:, None]
    return np.hstack([rng.normal(0, 0.3, (count, 3)), Rotation.random(count, rng=rng).as_quat(), axes])


def gradient_error(posterior, space, controls, rng, step=1e-6):
    """Along a random direction, as a share of the slope."""
    system = solve(posterior, space, controls, iterations=0).system
    gradient = system.gradient.copy()
    for segment, value, row in zip(system.segments[: system.counts[0]], system.values, system.rows):
        gradient[8 * segment : 8 * segment + 32] += max(value, 0) * row
    direction = np.pad(rng.normal(size=(7, 6)), ((0, 0), (0, 2)))
    above, below = (solve(posterior, space, controls + s * direction, iterations=0).cost for s in (step, -step))
    return abs(gradient[:56] @ direction.ravel() * 2 * step / (above - below) - 1)


@pytest.mark.parametrize("order", range(3))
def test_the_basis_is_scipys(controls, rng, order):
    times = np.r_[0, rng.uniform(0, 2.3, 9), 2.3]
    expected = BSpline(np.pad(KNOTS, 3, "edge"), controls, 3)(times, order)
    np.testing.assert_allclose(BASIS.design(times, order) @ controls, expected, atol=1e-10)
    np.testing.assert_allclose(evaluate(KNOTS, BASIS.spline(controls), times, order), expected, atol=1e-10)


def test_an_end_at_rest_has_no_velocity_and_no_acceleration(controls):
    basis = Basis.over(KNOTS, True, True)
    states = [basis.design(KNOTS[[0, -1]], order) @ controls for order in range(3)]
    np.testing.assert_allclose(states, [controls[[2, -3]], np.zeros((2, 8)), np.zeros((2, 8))], atol=1e-12)
    assert basis.unused.tolist() == [True, True, False, False, False, True, True]


def test_a_chain_is_the_same_curve(jaco, controls, rng):
    chain, times = chain_of(jaco, BASIS, controls), rng.uniform(0, 2.3, 9)
    expected = BASIS.design(times) @ controls[:, :6]
    np.testing.assert_allclose(CubicHermiteSpline(KNOTS, chain.positions, chain.velocities)(times), expected)
    np.testing.assert_allclose(chain.positions_at(chain.stencil(times)), expected)


def test_smoothness(graph, jaco, controls, rng):
    term = Smoothness(np.array([2.0, 0.5]), rng.integers(2, size=(4, 2)) * 1.0, controls[::-1].copy())
    assert gradient_error(*graph(jaco, BASIS, smoothness=term), controls, rng) < 1e-6


def test_limits(graph, jaco, controls, rng):
    ranges = np.array([demo.starts()[0] - 0.2, demo.starts()[0] + 0.1])
    assert gradient_error(*graph(jaco, BASIS, ranges=ranges), controls, rng) < 1e-6


def test_skill_prior(graph, jaco, controls, rng):
    weights = rng.normal(size=(5, 2, 12, 12)) * np.array([0, 1, 1, 0, 1])[:, None, None, None]
    prior = SkillPrior(np.arange(5), wanted_poses(rng, 5), rng.normal(size=(5, 6)), np.full(5, 2.0), weights)
    assert gradient_error(*graph(jaco, BASIS, prior=prior), controls, rng) < 1e-6


def test_a_third_order_prior_costs_the_tools_acceleration(graph, jaco, controls):
    weights = np.zeros((2, 2, 18, 18))
    weights[1, 1] = np.diag([1e-9] * 12 + [1.0] * 3 + [1e-9] * 3)
    wanted = np.tile(np.eye(10)[6], (2, 1))
    posterior, space = graph(
        jaco, BASIS, prior=SkillPrior(np.arange(1, 3), wanted, np.zeros((2, 12)), np.ones(2), weights)
    )
    positions = jaco.tool_poses(BASIS.design(1.1 + np.array([-1e-5, 0, 1e-5])) @ controls[:, :6])[0]
    acceleration = np.diff(positions, 2, axis=0)[0] / 1e-10
    assert solve(posterior, space, controls, iterations=0).cost == pytest.approx(
        acceleration @ acceleration / 2, rel=1e-3
    )


@pytest.mark.parametrize("tracking", [0.0, 1.0])
def test_corridor(graph, jaco, controls, rng, tracking):
    times = np.array([0.1, 0.7, 1.5, 2.3])
    corridor = Corridor.of(times, wanted_poses(rng, 4), rng.normal(size=(4, 6, 6)), np.full(4, tracking))
    assert gradient_error(*graph(jaco, BASIS, corridor=corridor), controls, rng) < 1e-6


@pytest.mark.parametrize("obstacle", [sp.Box((0.1, 0.2, 0.3)), sp.Sphere(0.1), sp.Cylinder(0.05, 0.4)])
def test_collision(graph, jaco, controls, rng, obstacle):
    """Distances are exact to 1%, so compare over steps that are long against that."""
    scene = sp.Scene([obstacle.moved(sp.Pose((0.8, -0.9, 0.5), Rotation.random(rng=rng).as_quat()))])
    assert gradient_error(*graph(jaco, BASIS, scene, reach=3.0), controls, rng, step=0.02) < 0.15


def test_a_wrong_jacobian_is_caught(jaco, controls):
    class Doubled:
        def linearize(self, chain):
            stencil = chain.stencil(1)
            return chain.residuals(stencil, chain.positions_at(stencil), 2 * np.eye(6)[None])

    assert jacobian_error(Doubled(), chain_of(jaco, BASIS, controls)) == pytest.approx(1)
