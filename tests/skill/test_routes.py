"""Free endings make no routes, and routes keep what all their demonstrations agree on."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from skill.simulated import ABOVE, BUTTON, PHASES, bump, clock, degrees_between, distances, ease, presses, reaches

import skillplan as sp

PRESSED = BUTTON - [0, 0, 0.02]
FAR_STARTS = [sp.Pose(ABOVE + offset, [0.3, 0, 0.2, 1]) for offset in ([0, 0.4, 0], [0, -0.4, 0], [-0.3, 0, 0.3])]


def routes_of(demos):
    return [example.route for example in sp.learn(demos).demonstrations]


def ends_at(rng, sides, scatter=0.01):
    return rng.normal(ABOVE + np.outer(sides, [0, 1, 0]), scatter)


def spreads_at_button(route):
    """Root-mean-square metres and radians."""
    variances = route.covariances[np.linalg.norm(route.positions - PRESSED, axis=1).argmin()].diagonal()
    return np.sqrt([variances[:3].sum(), variances[3:6].sum()])


@pytest.mark.parametrize("scatter", [0.05, 0.1])
@pytest.mark.parametrize("count", [3, 4, 6])
def test_free_endings_are_seldom_routes_or_outliers(count, scatter):
    rng = np.random.default_rng(0)
    sets = (presses(rng, ends_at(rng, [0] * count, scatter), oriented=True) for _ in range(20))
    assert sum(routes_of(demos) != [0] * count for demos in sets) <= 2


@pytest.mark.parametrize("expected", [[0, 1], [0, 0, 1], [0, 0, 1, 1], [0, 1, 2] * 2, [0, 0, 0, 0, None]])
def test_different_destinations_are_told_apart(expected):
    rng = np.random.default_rng(0)
    sides = [{0: 0.0, 1: 0.25}.get(route, -0.25) for route in expected]
    assert all(routes_of(presses(rng, ends_at(rng, sides))) == expected for _ in range(5))


def test_free_endings_do_not_hide_left_and_right():
    rng = np.random.default_rng(0)
    sets = (presses(rng, ends_at(rng, [0] * 6, 0.05), [0.2, -0.2] * 3) for _ in range(10))
    assert sum(routes_of(demos) == [0, 1] * 3 for demos in sets) >= 8


@pytest.mark.parametrize("order", [2, 3])
@pytest.mark.parametrize("split", ["before", "after"])
@pytest.mark.parametrize("ways", [[1, -1] * 2, [1, -1] * 3])
def test_routes_are_as_tight_as_one_where_all_demonstrations_agree(ways, split, order):
    rng, sides = np.random.default_rng(0), 0.2 * np.array(ways)
    skill, unsplit = (
        sp.learn(presses(rng, ends_at(rng, after * sides), before * sides, oriented=True), order=order)
        for before, after in ((split == "before", split == "after"), (0, 0))
    )
    assert len(skill.routes) == len(set(ways))
    for route in skill.routes:
        assert (spreads_at_button(route) < 1.5 * spreads_at_button(unsplit.routes[0])).all()
        assert np.linalg.eigvalsh(route.chain(np.arange(0, 101, 4))[1]).min() > 0
        for start in FAR_STARTS:
            bent = replace(skill, routes=(route,)).condition(start=start)
            nearest = PHASES[np.linalg.norm(bent.positions(PHASES) - PRESSED, axis=1).argmin()]
            assert distances(PRESSED, bent.positions(PHASES)) < 0.015
            assert degrees_between(bent.orientations(nearest), [0, 0, 0, 1]) < 5


def test_left_and_right_stay_loose_where_they_part_and_tight_in_their_ending():
    demos = reaches(np.random.default_rng(0), [0.15, -0.15] * 2)
    skill = sp.learn([sp.Demonstration(d.times, d.positions - d.positions[:, :1] * [0, 0, 0.4]) for d in demos])
    assert len(skill.routes) == 2
    for route in skill.routes:
        assert route.covariances[45, 1, 1] > 0.03**2
        assert route.spreads[90:].max() < 0.015


def test_an_outlier_does_not_loosen_the_routes():
    rng = np.random.default_rng(0)
    good = reaches(rng, [0.1, -0.1] * 3)
    skill = sp.learn([*reaches(rng, [0.5]), *good])
    assert skill.demonstrations[0].route is None
    for route, expected in zip(skill.routes, sp.learn(good).routes, strict=True):
        np.testing.assert_allclose(route.covariances, expected.covariances, atol=1e-9)


@pytest.mark.parametrize("angle", [1.0, np.pi])
def test_routes_that_turn_opposite_ways_keep_the_height_that_they_share(angle):
    rng, demos = np.random.default_rng(0), []
    for way in [1, -1] * 3:
        times, s = clock(rng)
        positions = ease(s) * [0.4, 0, 0] + bump(s) * rng.normal([0, 0.15 * way, 0], [0.01, 0.01, 0.001])
        demos.append(sp.Demonstration(times, positions, Rotation.from_rotvec(ease(s) * [0, 0, angle * way]).as_quat()))
    skill = sp.learn(demos)
    assert len(skill.routes) == 2
    for route in skill.routes:
        _, sideways, height, roll, pitch, yaw = np.sqrt(route.covariances[40].diagonal()[:6])
        assert height < min(0.01, sideways)
        assert max(roll, pitch, yaw) < 0.05
