import numpy as np
import pytest
from timed_paths import b_spline, onward, random_move, random_skill, state_at, straight

import skillplan as sp
from skillplan.geometry.splines import evaluate
from skillplan.timing.limits import limit_failure
from skillplan.timing.retime import retime
from skillplan.timing.timed import concatenate, remainder


def paced(path, pace=np.inf):
    return np.full(len(path.spline), pace)


def assert_sound(arm, path, timed, kilograms=0.0, deviation=2.5e-3):
    assert timed.failure is None
    trajectory, timeline = timed.trajectory, timed.timeline
    usage = arm.usage(trajectory, kilograms)
    assert max(usage.values()) <= 1 + 1e-4, usage
    np.testing.assert_allclose(trajectory.positions[[0, -1]], evaluate(*path, path.knots[[0, -1]]), atol=1e-12)
    assert not trajectory.velocities[-1].any() and not trajectory.accelerations[-1].any()
    assert (np.diff(timeline.times) > 0).all() and (np.diff(timeline.nominal) > 0).all()
    times = np.linspace(0, trajectory.duration, 500)
    assert np.abs(trajectory.at(times) - evaluate(*path, timeline.nominal_at(times))).max() < deviation
    return usage


def test_the_quickest_motion_keeps_every_limit_and_reaches_one(arm):
    rng = np.random.default_rng(0)
    for path in (random_move(rng), random_move(rng), random_skill(rng)):
        timed = retime(arm.robot, path, paced(path))
        assert max(assert_sound(arm, path, timed).values()) > 0.5
        assert not timed.trajectory.at([-1, 0, timed.trajectory.duration + 1], 2).any()
        np.testing.assert_allclose(timed.trajectory.times * 100, np.rint(timed.trajectory.times * 100), atol=1e-9)


@pytest.mark.parametrize(
    ("kind", "limit"), [("weak", "torque"), ("slow tool", "tool speed"), ("near stops", "velocity")]
)
def test_limits_that_depend_on_the_pose_are_used_in_full(arms, kind, limit):
    path = straight([-2.3, 0.2, 0.1, 0], [2.3, -0.2, 0.3, 0])
    timed = retime(arms(kind).robot, path, paced(path))
    assert assert_sound(arms(kind), path, timed)[limit] > 0.97
    assert timed.trajectory.duration > 1.05 * retime(arms("quick").robot, path, paced(path)).trajectory.duration


@pytest.mark.parametrize("distance", [1e-6, 0.01, 0.2, 3.0])
def test_a_straight_move_takes_hardly_longer_than_bang_bang(arms, distance):
    path = straight([0, 0, 0, -1], [0, 0, distance / 10, distance - 1])
    least = distance / 2 + 2 / 15 if distance > 4 / 15 else 2 * np.sqrt(distance / 15)
    timed = retime(arms("quick").robot, path, paced(path))
    assert_sound(arms("quick"), path, timed)
    assert least < timed.trajectory.duration < 1.005 * least + 0.032


def test_a_controller_that_ignores_accelerations_stays_close(arm):
    path = random_move(np.random.default_rng(8))
    quintic = retime(arm.robot, path, paced(path)).trajectory
    cubic = sp.Trajectory(quintic.joint_names, quintic.times, quintic.positions, quintic.velocities)
    times = np.linspace(0, quintic.duration, 2000)
    assert np.abs(cubic.at(times) - quintic.at(times)).max() <= 1e-4


def test_a_polyline_stops_at_its_corners_and_a_still_path_stays_still(arm):
    corners = np.random.default_rng(1).uniform(-1, 1, (4, 4))
    path = b_spline(corners.repeat(3, axis=0), 3.0)
    assert_sound(arm, path, retime(arm.robot, path, paced(path)))
    still = b_spline(corners[:1].repeat(11, axis=0), 2.0)
    for pace, longest in ((np.inf, 0.2), (1.0, 2.0)):
        timed = retime(arm.robot, still, paced(still, pace))
        assert_sound(arm, still, timed, deviation=1e-12)
        assert timed.trajectory.duration <= longest


def test_a_skill_within_the_limits_keeps_its_own_timing(arms):
    for seconds in (20.0, 20.137):
        path = random_skill(np.random.default_rng(2), seconds)
        timed = retime(arms("assumed").robot, path, paced(path, 1.0))
        assert_sound(arms("assumed"), path, timed, deviation=1e-7)
        assert seconds <= timed.trajectory.duration < seconds + 0.01 and timed.slowdowns == ()


def test_one_twitch_slows_only_its_own_stretch_and_is_named(arms):
    points = np.outer(np.clip(np.arange(63) - 2, 0, 58), [0.01, 0.005, 0, 0])
    points[31:, 3] += 1.0
    path = b_spline(points, 6.0)
    timed = retime(arms("quick").robot, path, paced(path, 1.0))
    assert_sound(arms("quick"), path, timed)
    assert timed.trajectory.duration < 6.7
    np.testing.assert_allclose(timed.timeline.pace_at([1.0, 5.5]), 1.0, atol=1e-6)
    (slowdown,) = timed.slowdowns
    assert (slowdown.joint, slowdown.limit) == ("joint4", "velocity") and 2.5 < slowdown.begin < slowdown.end < 4
    assert slowdown.factor > 1.5 and "velocity limit of 'joint4'" in str(slowdown)


def test_a_finite_pace_keeps_its_time_among_quickest_stretches(arm):
    path = random_skill(np.random.default_rng(3), seconds=20, size=0.4)
    paces = paced(path)
    paces[20:23] = 1.0  # the dwell
    timed = retime(arm.robot, path, paces)
    assert_sound(arm, path, timed)
    assert 1.5 - 1e-6 <= np.diff(timed.timeline.times_of(path.knots[[20, 23]]))[0] < 1.7
    assert timed.trajectory.duration < 10


def test_marks_are_passed_closely(arm):
    rng = np.random.default_rng(4)
    for pace in (1.0, np.inf):
        path, marks = random_skill(rng), np.r_[rng.uniform(0, 4, 4), 0.3, 0.32, 0, 4]
        timed = retime(arm.robot, path, paced(path, pace), marks=marks)
        assert_sound(arm, path, timed)
        assert np.abs(timed.trajectory.at(timed.timeline.times_of(marks)) - evaluate(*path, marks)).max() <= 2e-5


@pytest.mark.parametrize("seconds", [3.0, 7.777, 30.0])
def test_a_wanted_duration_is_met_exactly(arms, seconds):
    rng = np.random.default_rng(5)
    for path, pace in ((random_move(rng), np.inf), (random_skill(rng, 2.9, size=0.02), 1.0)):
        timed = retime(arms("quick").robot, path, paced(path, pace), duration=seconds)
        assert_sound(arms("quick"), path, timed)
        assert timed.trajectory.duration == pytest.approx(seconds, abs=1e-9) and timed.slowdowns == ()
        samples = timed.trajectory.sample_times()
        assert np.diff(samples).min() > 0.01 - 1e-9
        assert np.abs(timed.trajectory.times[:, None] - samples).min(axis=1).max() < 1e-9


def test_a_load_slows_the_arm_only_while_it_is_held(arms):
    arm, path = arms("quick"), straight([-2, 0, 0, 0], [2, 0, 0, 0])
    free, loaded = (retime(arm.robot, path, paced(path), loads=loads) for loads in ([], [(0.5, 1, 3.0, (0, 0, 0))]))
    assert loaded.failure is None and loaded.trajectory.duration > free.trajectory.duration + 0.03
    np.testing.assert_allclose(loaded.trajectory.at(0.5), free.trajectory.at(0.5), atol=0.02)
    assert arm.usage(remainder(loaded.trajectory, 1.2), 3.0)["torque"] <= 1 < arm.usage(free.trajectory, 3.0)["torque"]


def test_too_much_weight_is_a_failure_that_names_gravity(arms):
    robot, path = arms("quick").robot.holding(sp.Sphere(0.01, mass=9.0)), straight([0, 1.4, 0, 0], [0, -1.4, 0, 0])
    failure = retime(robot, path, paced(path)).failure
    assert failure.kind == "torque" and "gravity alone" in failure.message


@pytest.mark.parametrize("kind", ["quick", "assumed", "slow tool", "near stops"])
def test_an_arm_at_its_limits_goes_on_from_exactly_its_state(arms, kind):
    arm, path = arms(kind), straight([-2, -0.5, 0, 0], [0.5, 0.2, 0.3, 0])
    first = retime(arm.robot, path, paced(path)).trajectory
    for time in np.r_[np.arange(0.003, 0.46, 0.0237), first.duration - np.arange(0.004, 0.3, 0.057)]:
        state = state_at(first, time)
        rest = straight(state[0], [0.7, 0.256, 0.324, 0])
        timed = retime(arm.robot, rest, paced(rest), start=(state[1], state[2]))
        assert_sound(arm, rest, timed, deviation=4e-3)
        assert (state_at(timed.trajectory, 0) == state).all()


def test_a_slow_arm_speeds_up_and_a_fast_one_slows_to_its_pace(arms):
    arm, state = arms("quick"), np.array([[0, 0, 0, 0], [0.4, 0.1, 0, 0], [0.5, 0, -0.5, 0]], float)
    path = onward(state, [1.5, 0.5, -0.3, 0.2], 4.0)
    for pace in (0.5, 1.0, 2.0):
        timed = retime(arm.robot, path, paced(path, pace), start=(state[1], state[2]))
        assert_sound(arm, path, timed)
        assert timed.timeline.pace_at(1.0) == pytest.approx(pace)


def test_an_arm_too_fast_for_its_path_is_a_failure(arms):
    path = straight([0, 0, 0, 0], [0.05, 0, 0, 0])
    timed = retime(arms("quick").robot, path, paced(path), start=(np.array([1.9, 0, 0, 0]), np.zeros(4)))
    assert timed.failure.kind in ("acceleration", "torque")


def test_the_remainder_is_the_same_curve_and_motions_can_be_joined(arms):
    robot, path = arms("quick").robot, random_move(np.random.default_rng(7))
    timed = retime(robot, path, paced(path))
    whole = timed.trajectory
    whole.channels["grip"] = np.array([0.0, 0.4, whole.duration]), np.array([0.0, 1.0, 0.0])
    for time in (0.0, 0.123, whole.times[3] - 1e-9, whole.times[3] - 4e-5, whole.duration - 1e-3, whole.duration + 1):
        rest, times = timed.after(time), np.linspace(0, 2, 300)
        assert limit_failure(robot, rest.trajectory) is None
        np.testing.assert_allclose(rest.trajectory.at(times), whole.at(times + time), atol=1e-9)
        np.testing.assert_allclose(rest.trajectory.channel_at("grip", times), whole.channel_at("grip", times + time))
        np.testing.assert_allclose(rest.timeline.nominal_at(times), timed.timeline.nominal_at(times + time), atol=1e-6)

    back = straight(whole.positions[-1], whole.positions[0])
    second = retime(robot, back, paced(back)).trajectory
    joined = concatenate([whole, second])
    assert limit_failure(robot, joined) is None and joined.channel_at("grip", 0.4) == 1
    np.testing.assert_allclose(joined.at(whole.duration + times), second.at(times), atol=1e-12)
