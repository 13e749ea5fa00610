import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from skill.simulated import HOME, PUSHED, degrees_between, push, pushes

import skillplan as sp
from skillplan.skill.route import Observation

SKILLS = {"varied starts": {}, "one start": {"scatter": 0.0}, "one demonstration": {"count": 1}}


@pytest.fixture(scope="module", params=SKILLS)
def skill(request):
    return sp.learn(pushes(oriented=True, **SKILLS[request.param]))


@pytest.fixture(scope="module")
def varied():
    return sp.learn(pushes(8, oriented=True))


def direction(rng):
    vector = rng.normal(size=3)
    return vector / np.linalg.norm(vector)


def turned(quaternion, turn):
    return (Rotation.from_rotvec(turn) * Rotation.from_quat(quaternion)).as_quat()


@pytest.mark.parametrize("metres", [0.003, 0.15, 0.3, 1.0])
def test_a_new_start_merges_smoothly_before_the_ending(skill, metres):
    rng = np.random.default_rng(0)
    for _ in range(5):
        start = sp.Pose(
            skill.positions(0) + metres * direction(rng), turned(skill.orientations(0), 0.7 * direction(rng))
        )
        bent = skill.condition(start=start)
        np.testing.assert_allclose(bent.positions(0), start.position, atol=1e-6)
        assert degrees_between(bent.orientations(0), start.orientation) < 1e-3
        offsets = bent.positions() - skill.positions()
        assert np.linalg.norm(offsets, axis=1).max() < metres + 0.015
        assert np.linalg.norm(offsets[80:], axis=1).max() < 0.005
        assert degrees_between(bent.orientations(), skill.orientations())[80:].max() < 2
        # No sharper than a cubic that covers the distance in a quarter of the time.
        assert np.linalg.norm(np.diff(offsets, 2, axis=0), axis=1).max() * 100**2 < 6 * (metres + 0.015) / 0.25**2


def test_a_moved_goal_takes_the_tight_ending_along_whole(varied):
    shift = np.array([0.0, 0.1, 0.05])
    bent = varied.condition(start=varied.positions(0), goal=varied.positions(1) + shift)
    offsets = bent.positions() - varied.positions()
    np.testing.assert_allclose(offsets[[0, -1]], [[0, 0, 0], shift], atol=1e-6)
    assert np.abs(offsets[60:] - shift).max() < 0.003


def test_random_targets_are_met_without_overshoot(skill):
    rng = np.random.default_rng(1)
    for _ in range(20):
        phases = np.r_[0, np.sort(rng.choice(np.arange(0.105, 0.9, 0.1), 3, replace=False)), 1]
        points = skill.positions(phases) + [0.08 * direction(rng) for _ in phases]
        bent = skill.condition(points[0], points[-1], zip(phases[1:-1], points[1:-1]))
        np.testing.assert_allclose(bent.positions(phases), points, atol=1e-6)
        assert np.linalg.norm(bent.positions() - skill.positions(), axis=1).max() < 0.16
        assert np.abs(bent.sample(3, phases)[..., :3] - points).max() < 1e-4


def test_a_tolerance_is_used_but_not_exceeded(skill):
    goal = Observation(1, PUSHED + 0.1, turned(skill.orientations(1), [0.6, 0, 0]), 0.03, 0.2)
    bent = skill.condition(goal=goal)
    assert 0.005 < np.linalg.norm(bent.positions(1) - goal.position) <= 0.03
    assert 1 < degrees_between(bent.orientations(1), goal.orientation) <= np.degrees(0.2)


def test_conditioning_again_keeps_the_start_and_the_goal(skill):
    bent = skill.condition(start=HOME + 0.1).condition(goal=PUSHED + 0.05).condition(via={0.2: HOME})
    np.testing.assert_allclose(bent.positions([0, 0.2, 1]), [HOME + 0.1, HOME, PUSHED + 0.05], atol=1e-4)


def test_via_points_without_a_phase_are_all_passed(varied):
    points = varied.positions(0.3) + np.array([[0, 0, 0.05], [0, 0, 0.052]])
    path = varied.condition(via=points).positions()
    assert np.linalg.norm(path - points[:, None], axis=2).min(axis=1).max() < 1e-6


def test_a_new_duration_rescales_the_whole_motion(varied):
    slow = varied.condition(duration=2 * varied.duration)
    np.testing.assert_allclose(slow.positions(), varied.positions(), atol=1e-12)
    np.testing.assert_allclose(slow.velocities(), varied.velocities() / 2, atol=1e-12)


def test_the_planners_deviations_match_the_conditioned_route(varied):
    route = varied.routes[0]
    seen = [Observation(0, route.positions[0] + 0.05, turned(route.orientations[0], [0.05, 0, 0.05]))]
    deviations, given = route.expected(seen), route.given(seen)
    np.testing.assert_allclose(route.positions + deviations[:, :3], given.positions, atol=1e-12)
    assert degrees_between(turned(route.orientations, deviations[:, 3:6]), given.orientations).max() < 1e-6
    np.testing.assert_allclose(route.velocities + deviations[:, 6:], given.velocities, atol=0.01)


def test_the_score_tells_the_taught_from_the_strange(varied):
    rng = np.random.default_rng(5)
    fresh = push(rng, oriented=True)
    assert varied.score(fresh) < 4
    assert varied.score(np.c_[varied.positions(), varied.orientations()]) < 1.5
    assert varied.score(fresh.positions + np.array([0, 0.05, 0])) > 10
    assert varied.score(fresh.positions[:100]) > 10
    assert varied.score(fresh.positions[::-1]) > 10
    assert varied.score(np.c_[fresh.positions, turned(fresh.orientations, [0.5, 0, 0])]) > 10
    assert varied.score(start=HOME) < 2 < 5 < varied.score(start=HOME + 0.5)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda skill: skill.positions([0, 2.5]), "between 0 and 1"),
        (lambda skill: skill.positions([np.nan]), "NaN"),
        (lambda skill: skill.positions([[0], [0, 1]]), "Phases must be"),
        (lambda skill: skill.orientations(), "no orientations"),
        (lambda skill: skill.channel("grip"), "no channel 'grip'"),
        (lambda skill: skill.condition(start=np.zeros(6)), "3 numbers"),
        (lambda skill: skill.condition(goal=Observation(1, orientation=[0, 0, 0, 1])), "only on positions"),
        (lambda skill: skill.condition(via=[(1.5, HOME)]), "between 0 and 1"),
        (lambda skill: skill.condition(start=HOME, via=[(0, PUSHED)]), "same phase"),
        (lambda skill: skill.condition(duration=0), "above 0"),
        (lambda skill: skill.place({"cup": sp.Pose()}), "no object 'cup'"),
        (lambda skill: skill.place([0, 0, 1]), "names to poses"),
        (lambda skill: skill.sample(0), "whole number"),
        (lambda skill: skill.score(), "nothing to score"),
    ],
)
def test_bad_queries_are_refused(call, message):
    with pytest.raises(sp.SkillplanError, match=message):
        call(sp.learn(pushes(1)))
