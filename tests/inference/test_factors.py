"""Every factor's Jacobian against central differences."""

import numpy as np
import pytest
from scipy.interpolate import BPoly, CubicHermiteSpline
from scipy.spatial.transform import Rotation

import skillplan as sp
from skillplan import demo
from skillplan.collision.checker import Checker
from skillplan.factors.band import BandFactor
from skillplan.factors.collision import CollisionFactor
from skillplan.factors.limits import LimitFactor
from skillplan.factors.skill_prior import SkillFactor
from skillplan.factors.smoothness import SmoothnessFactor
from skillplan.factors.targets import ORIENTATION, POSITION, JointFactor, ToolFactor
from skillplan.inference import Chain, jacobian_error

TIMES = np.array([0, 0.7, 1.1, 2.0])


@pytest.fixture(params=range(3))
def rng(request):
    return np.random.default_rng(request.param)


@pytest.fixture
def chain(jaco, rng):
    return Chain(jaco, TIMES, np.hstack([demo.starts()[0] + rng.normal(0, 0.3, (4, 6)), rng.normal(0, 0.5, (4, 6))]))


def random_poses(rng, count):
    return np.hstack([rng.normal(0, 0.3, (count, 3)), Rotation.random(count, rng=rng).as_quat()])


def test_stencils_interpolate_as_a_cubic_hermite_spline(chain, rng):
    times = np.r_[0, rng.uniform(0, 2, 9), 2]
    expected = CubicHermiteSpline(TIMES, chain.positions, chain.velocities)(times)
    np.testing.assert_allclose(chain.positions_at(chain.stencil(times)), expected, atol=1e-12)


@pytest.mark.parametrize("size", [6, 12])
def test_skill(chain, rng, size):
    factor = SkillFactor(
        random_poses(rng, 4), rng.normal(size=(4, size // 2)), rng.normal(size=(3, 2, size, size)), 2.0
    )
    assert jacobian_error(factor, chain) < 1e-7


def test_smoothness(chain):
    assert jacobian_error(SmoothnessFactor(TIMES, 6, 2.0, 5.0, 0.3), chain) < 1e-7


@pytest.mark.parametrize("times", [None, [0.1, 0.7, 1.5, 2]])
def test_band(chain, rng, times):
    assert (
        jacobian_error(
            BandFactor(random_poses(rng, 4), rng.normal(size=(4, 6, 6)), 0.5, 0.1, times and chain.stencil(times)),
            chain,
        )
        < 1e-7
    )


@pytest.mark.parametrize("width", [0, 0.1])
def test_targets(chain, rng, width):
    stencil, pose = chain.stencil(0.9), random_poses(rng, 1)[0]
    for factor in (
        ToolFactor(stencil, pose, POSITION, width, 0.1),
        ToolFactor(stencil, pose, ORIENTATION, width, 0.1),
        JointFactor(stencil, np.ones(6), width, 0.1),
    ):
        assert jacobian_error(factor, chain) < 1e-7


def test_limits(jaco, chain):
    factor = LimitFactor(jaco, TIMES, 0.1, rates=True)
    assert jacobian_error(factor, chain) < 1e-7
    # The worst row is the worst Bézier control point, less the margin, in units of give.
    velocity = BPoly.from_derivatives(TIMES, np.stack([chain.positions, chain.velocities], axis=1)).derivative()
    shares = [
        np.abs(velocity.c[1:]) / jaco.max_velocity,
        np.abs(velocity.derivative().c) / (0.6 * jaco.max_acceleration),
    ]
    assert factor.linearize(chain).values.max() == pytest.approx((max(map(np.max, shares)) - 0.96) / 0.004)


@pytest.mark.parametrize("obstacle", [sp.Box((0.1, 0.2, 0.3)), sp.Sphere(0.1), sp.Cylinder(0.05, 0.4)])
def test_collision(jaco, chain, rng, obstacle):
    """Distances are exact to 1%, so compare over steps that are long against that."""
    pose = sp.Pose((0.8, -0.9, 0.5), Rotation.random(rng=rng).as_quat())
    stencil, checker = chain.stencil([0.3, 1.5]), Checker(jaco, sp.Scene([obstacle.moved(pose)]))
    factor = CollisionFactor(checker, stencil, np.full((2, len(checker.is_self)), 3.0), 1.0)
    segments, values, jacobian, _ = (np.copy(part) for part in factor.linearize(chain))
    assert checker.is_self.any() and len(values) > 40
    direction = rng.normal(0, 0.02, chain.states.shape)
    above, below = (factor.linearize(chain.with_states(chain.states + s * direction)).values for s in (1, -1))
    claimed = np.einsum("ij,ij->i", jacobian, np.hstack([direction[:-1], direction[1:]])[segments])
    assert np.linalg.norm(claimed - (above - below) / 2) < 0.15 * np.linalg.norm(claimed)


def test_a_wrong_jacobian_is_caught(chain):
    class Doubled(JointFactor):
        def linearize(self, chain):
            residuals = super().linearize(chain)
            return residuals._replace(jacobian=2 * residuals.jacobian)

    assert jacobian_error(Doubled(chain.stencil(1), np.ones(6), 0, 1), chain) == pytest.approx(1)
