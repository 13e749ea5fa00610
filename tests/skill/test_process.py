"""The sparse algebra, against dense Gaussians and SciPy."""

import numpy as np
import pytest
from scipy.interpolate import make_smoothing_spline
from scipy.linalg import block_diag
from scipy.spatial.transform import Rotation
from skill.simulated import pushes

import skillplan as sp
from skillplan.skill import quaternions
from skillplan.skill.base_process import base_pairs
from skillplan.skill.process import Process
from skillplan.skill.route import Observation
from skillplan.skill.smoothing import smooth


def dense(first, transitions, noises):
    """The joint covariance (K, d, K, d) of a chain."""
    count, d = len(transitions) + 1, len(first)
    lifted = np.eye(count * d)
    for i, transition in enumerate(transitions):
        lifted[(i + 1) * d : (i + 2) * d, i * d : (i + 1) * d] = -transition
    inverse = np.linalg.inv(lifted)
    return (inverse @ block_diag(first, *noises) @ inverse.T).reshape(count, d, count, d)


@pytest.fixture(scope="module", params=[False, True], ids=["positions", "poses"])
def route(request):
    return sp.learn(pushes(oriented=request.param)).routes[0]


@pytest.fixture(scope="module")
def joint(route):
    return dense(route.covariances[0], *route.chain(np.arange(len(route.phases))))


def test_the_chain_reproduces_the_covariances_and_has_full_rank(route, joint):
    np.testing.assert_allclose(np.einsum("kikj->kij", joint), route.covariances, atol=1e-9)
    assert np.linalg.cond(route.chain(np.arange(0, 101, 4))[1]).max() < 1e8
    assert np.linalg.eigvalsh(route.process.noises).min() > 0


def test_a_coarser_chain_is_the_marginal(route, joint):
    kept = [3, 4, 20, 47, 50, 100]
    np.testing.assert_allclose(dense(route.covariances[3], *route.chain(kept)), joint[kept][:, :, kept], atol=1e-9)


def test_conditioning_within_the_demonstrations_is_dense_gaussian_conditioning(route, joint):
    seen, offsets = [0, 30], np.array([[0.03, -0.02, 0.01], [0.02, -0.01, 0.01]])
    observations = [Observation(i / 100, route.positions[i] + offset) for i, offset in zip(seen, offsets)]
    crosses = joint[:, :, seen, :3].reshape(*joint.shape[:2], 6)
    gains = crosses @ np.linalg.inv(crosses[seen, :3].reshape(6, 6))
    np.testing.assert_allclose(route.expected(observations), gains @ offsets.ravel(), atol=1e-6)
    remaining = route.covariances - gains @ crosses.swapaxes(1, 2)
    np.testing.assert_allclose(route.given(observations).covariances[:, :3, :3], remaining[:, :3, :3], atol=1e-8)
    distance = np.sqrt(offsets[0] @ np.linalg.solve(route.covariances[0, :3, :3], offsets[0]))
    assert route.novelty(observations[:1]) == pytest.approx(distance)


def test_the_axes_are_coupled(route):
    deviations = np.sqrt(np.diag(route.covariances[0])[:3])
    assert np.abs(np.triu(route.covariances[0, :3, :3] / np.outer(deviations, deviations), 1)).max() > 0.03


@pytest.mark.parametrize("order", [2, 3])
def test_the_base_process_is_a_scaled_matern_process(order):
    s = np.linspace(0, 1, 101)
    scales = np.array([1 + s * s, 2 * s, 2 + 0 * s])[:order, :, None, None]
    process = Process.from_pairs(*base_pairs(scales, 1 + 2 * s))
    lags = np.abs((s + s * s)[:, None] - (s + s * s))
    kernel = (1 + lags + (order - 2) * lags**2 / 3) * np.exp(-lags) * np.outer(1 + s * s, 1 + s * s)
    np.testing.assert_allclose(
        dense(process.covariances[0], process.transitions, process.noises)[:, 0, :, 0], kernel, atol=1e-5
    )


def test_smoothing_is_the_cubic_smoothing_spline():
    s = np.linspace(0, 1, 201)
    noisy = np.cos(3 * np.pi * s) + np.random.default_rng(0).normal(0, 0.05, len(s))
    spline = make_smoothing_spline(s, noisy, lam=0.02**4 * 200)
    values, rates = smooth(noisy, 0.02, order=2)
    s = s[::2]
    inner = np.abs(s - 0.5) < 0.3  # ours is level at the ends, and SciPy's is straight
    np.testing.assert_allclose(values[inner], spline(s)[inner], atol=1e-3)
    np.testing.assert_allclose(rates[inner], spline(s, 1)[inner], atol=0.05)


def test_quaternions_agree_with_scipy():
    rng = np.random.default_rng(0)
    a, b, vectors = Rotation.random(50, rng), Rotation.random(50, rng), rng.normal(size=(50, 3))
    p, q = a.as_quat(), b.as_quat()
    np.testing.assert_allclose(quaternions.matrices(quaternions.product(p, q)), (a * b).as_matrix(), atol=1e-12)
    np.testing.assert_allclose(quaternions.shortest_turns(p, q), (b * a.inv()).as_rotvec(), atol=1e-12)
    np.testing.assert_allclose(quaternions.log(quaternions.exp(vectors)), vectors, atol=1e-12)
    np.testing.assert_allclose(quaternions.skew(vectors) @ [1, 2, 3], np.cross(vectors, [1, 2, 3]), atol=1e-12)
    step = Rotation.from_rotvec(a.as_rotvec() + 1e-7 * vectors) * a.inv()
    np.testing.assert_allclose(quaternions.spin(a.as_rotvec(), vectors), step.as_rotvec() / 1e-7, atol=1e-5)
