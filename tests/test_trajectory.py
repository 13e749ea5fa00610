import copy
import pickle

import numpy as np
import pytest
from scipy.interpolate import BPoly, CubicHermiteSpline

import skillplan as sp

DEGREES = pytest.mark.parametrize("orders", [1, 2, 3], ids=["linear", "cubic", "quintic"])


def random_trajectory(seed, orders):
    """And SciPy's curve through the same waypoints. Rounding makes the flat spots that trouble root finders."""
    rng = np.random.default_rng(seed)
    times = rng.uniform(0.05, 1.0, 5).cumsum()
    derivatives = rng.normal(size=(orders, 5, 3)).round(0 if seed % 2 else 9)
    return sp.Trajectory("abc", times, *derivatives), BPoly.from_derivatives(times, derivatives.swapaxes(0, 1))


@DEGREES
def test_the_curve_is_scipys(orders):
    trajectory, oracle = random_trajectory(0, orders)
    times = np.linspace(*trajectory.times[[0, -1]], 101)
    for derivative in range(2 * orders):
        assert np.allclose(trajectory.at(times, derivative), oracle(times, derivative), atol=1e-7)
    assert np.allclose(trajectory.at([-5, 50]), trajectory.positions[[0, -1]])
    assert trajectory.at(1.0).shape == (3,)


@DEGREES
def test_extremes_equal_dense_sampling(orders):
    for seed in range(40):
        trajectory, oracle = random_trajectory(seed, orders)
        times = np.linspace(trajectory.times[:-1] + 1e-12, trajectory.times[1:] - 1e-12, 1500).ravel()
        values, when = trajectory.extremes
        for derivative in range(min(2 * orders, 4)):
            dense = oracle(times, derivative)
            size = np.abs(dense).max() + 1
            outward = (values[derivative] - [dense.min(axis=0), dense.max(axis=0)]) * [[-1], [1]]
            assert (outward > -1e-9 * size).all() and (outward < 1e-5 * size).all()
        assert np.allclose([trajectory.at(side).diagonal() for side in when[0]], values[0])


@pytest.mark.parametrize("rate", [20, 100, 333.3])
def test_samples_span_the_motion_at_the_rate_or_more(rate):
    trajectory = random_trajectory(0, 2)[0]
    times = trajectory.sample_times(rate)
    assert (times[0], times[-1]) == (trajectory.times[0], trajectory.times[-1])
    assert np.allclose(np.diff(times), np.diff(times)[0]) and np.diff(times).max() <= 1 / rate


@pytest.mark.parametrize("knots", [[0, 0.3, 0.7, 1], [0, 0.3 + 1e-12, 0.70001, 1], [0, 0.123, 0.456, 0.789]])
def test_samples_with_knots_give_the_very_same_cubic(knots):
    trajectory = sp.Trajectory("ab", knots, *np.random.default_rng(0).normal(size=(2, 4, 2)))
    times, dense = trajectory.sample_times(knots=True), np.linspace(0, knots[-1], 999)
    assert set(knots) <= set(times) and np.diff(times).min() > 1e-4
    again = CubicHermiteSpline(times, trajectory.at(times), trajectory.at(times, 1))
    assert np.allclose(again(dense), trajectory.at(dense), atol=1e-12, rtol=0)


def test_rates_too_low_to_be_safe_or_too_high_to_store_are_refused():
    trajectory = random_trajectory(0, 2)[0]
    trajectory.least_rate = 41.5
    with pytest.raises(sp.SkillplanError, match="use 42 Hz or more"):
        trajectory.sample_times(40)
    with pytest.raises(sp.SkillplanError, match="samples"):
        trajectory.sample_times(1e12)


@pytest.mark.parametrize("duplicate", [lambda x: x, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_waypoints_cannot_part_from_the_curve_that_is_checked(duplicate):
    times, positions = np.array([0.0, 2.0]), np.array([[0.0], [1.0]])
    trajectory = duplicate(sp.Trajectory("a", times, positions, channels={"grip": ([0, 2], [0, 4])}))
    with pytest.raises(ValueError, match="read-only"):
        trajectory.times *= 0.1
    with pytest.raises(ValueError, match="read-only"):
        trajectory.positions[0] = 1
    with pytest.raises(AttributeError, match="make a new one"):
        trajectory.times = times / 10
    times[1] = positions[1] = 9  # the caller's arrays stay the caller's
    assert trajectory.at(1.0) == 0.5 and trajectory.channel_at("grip", 0.5) == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("aa", [0, 1], np.zeros((2, 2))), "distinct"),
        (("a", [0], [[0]]), "two or more"),
        (("a", [0, 0], [[0], [1]]), "strictly increase"),
        (("a", [0, 1], [[0], [np.nan]]), "NaN"),
        (("ab", [0, 1], [[0], [1]]), r"shape \(2, 2\)"),
        (("a", [0, 1], [[0], [1]], None, [[0], [0]]), "needs velocities"),
    ],
)
def test_bad_waypoints_are_refused(arguments, message):
    with pytest.raises(sp.SkillplanError, match=message):
        sp.Trajectory(*arguments)
