import numpy as np
import pytest

import skillplan as sp


def assert_takes_over(new, old, at):
    for derivative in (0, 1):
        np.testing.assert_allclose(new.trajectory.at(0, derivative), old.trajectory.at(at, derivative), atol=1e-9)
    np.testing.assert_allclose(new.trajectory.at(new.trajectory.duration, 1), 0, atol=1e-12)
    assert sp.check(new.trajectory, new.robot, new.scene).ok


@pytest.mark.parametrize("share", [0, 0.05, 0.2, 0.5, 0.9, 0.995])
def test_with_nothing_changed_the_plan_stands(plan, share):
    at = share * plan.trajectory.duration
    new = sp.replan(plan, at)
    assert_takes_over(new, plan, at)
    assert new.trajectory.duration == pytest.approx(plan.trajectory.duration - at)
    times = np.linspace(0, new.trajectory.duration, 50)
    np.testing.assert_allclose(new.trajectory.at(times), plan.trajectory.at(at + times), atol=0.03)


@pytest.mark.parametrize("with_skill", [True, False])
def test_replanning_fifty_times_a_second_stays_smooth_to_the_end(plan, jaco, start, with_skill):
    first = plan if with_skill else sp.move(jaco, start, start + 0.5, via=[sp.Target([0.2, -0.5, 0.45])])
    latest, elapsed = first, 0.0
    while latest.trajectory.duration > 0.03:
        assert latest.trajectory.extremes.peak(2).max() < 1.5 * first.trajectory.extremes.peak(2).max()
        latest, elapsed = sp.replan(latest, 0.02), elapsed + 0.02
    assert elapsed == pytest.approx(first.trajectory.duration, abs=0.1)


@pytest.mark.parametrize("seed", range(2))
def test_a_loop_with_noisy_measurements_and_a_drifting_object_keeps_its_pace(carrying, jaco, start, seed):
    rng, plan, elapsed = np.random.default_rng(seed), sp.reproduce(carrying, jaco, start), 0.0
    planned = plan.trajectory.duration
    while plan.trajectory.duration > 0.3:
        elapsed += 0.02
        position, velocity = (
            plan.trajectory.at(0.02, k) + rng.normal(0, size, 6) for k, size in enumerate([2e-4, 2e-3])
        )
        shift = sp.Pose(rng.normal((0, 0.003 * elapsed, 0), 0.0003))
        plan = sp.replan(plan, 0.02, objects=shift, position=position, velocity=velocity)
        assert elapsed + plan.trajectory.duration < 1.2 * planned


@pytest.mark.parametrize("share", [0.3, 0.75, 0.85, 0.97])
def test_an_arm_that_was_stopped_or_is_a_little_off_resumes(plan, share, tool_path):
    at = share * plan.trajectory.duration
    for state in ({"velocity": np.zeros(6)}, {"position": plan.trajectory.at(at) + 0.003}):
        np.testing.assert_allclose(tool_path(sp.replan(plan, at, **state))[-1], tool_path(plan)[-1], atol=0.003)


@pytest.mark.parametrize("phase", [0.2, 0.5, 0.7, 0.78, 0.789])
def test_a_gripper_never_acts_beside_an_object_that_has_moved(carrying, jaco, start, phase):
    old, shift = sp.reproduce(carrying, jaco, start), sp.Pose((0, 0.06, 0))
    new = sp.replan(old, phase * old.trajectory.duration, objects=shift)
    assert new.ok or phase > 0.7
    if new.ok:
        times = np.linspace(0, new.trajectory.duration, 2000)
        switch = times[np.argmax(new.trajectory.channel_at("gripper", times) > 0.5)]
        miss = jaco.tool_pose(new.trajectory.at(switch)).position - shift.apply(carrying.positions(0.795))
        assert np.linalg.norm(miss) < 2 * carrying.routes[0].spreads[79]


def test_an_obstacle_that_moves_into_the_way_is_avoided(box_skill, jaco, start):
    scene = sp.Scene([sp.Sphere(0.03, pose=sp.Pose((1, 1, 1)), name="ball")])
    old = sp.reproduce(box_skill, jaco, start, scene)
    at = 0.1 * old.trajectory.duration
    scene = scene.moved("ball", jaco.tool_pose(old.trajectory.at(3 * at)))
    assert not sp.check(old.trajectory, jaco, scene).ok
    assert_takes_over(sp.replan(old, at, scene=scene), old, at)


def test_a_replan_never_changes_route_under_way(jaco, start):
    rng, s = np.random.default_rng(0), np.linspace(0, 1, 150)
    first, last, ease = np.array(jaco.tool_pose(start).position), np.array([0.45, 0.05, 0.3]), s * s * (3 - 2 * s)
    line, bulge = first + np.outer(ease, last - first), np.outer(np.sin(np.pi * ease), [0, 0, 0.17])
    skill = sp.learn([sp.Demonstration(8 * s, line + side * bulge + rng.normal(0, 0.004, 3)) for side in (1, -1) * 8])
    old = sp.reproduce(skill, jaco, start)
    scene = sp.Scene([sp.Sphere(0.02, pose=jaco.tool_pose(old.trajectory.at(0.65 * old.trajectory.duration)))])
    assert sp.reproduce(skill, jaco, start, scene).ok
    assert not sp.replan(old, 0.35 * old.trajectory.duration, scene=scene).ok


def test_a_replan_takes_another_route_while_no_work_has_begun(jaco, start, tool_path):
    """Simulated: reach one of two buttons, and press it."""
    rng, t, home = np.random.default_rng(0), np.linspace(0, 6, 300)[:, None], np.array(jaco.tool_pose(start).position)
    reach, press = 0.5 - 0.5 * np.cos(np.pi * (t / 4).clip(max=1)), np.sin(np.pi * (t / 2 - 2).clip(min=0)) ** 2
    buttons = np.array([[0.45, -0.15, 0.25], [0.3, 0.25, 0.25]] * 4) + rng.normal(0, 0.001, (8, 3))
    firsts = home + rng.normal(0, 0.03, (8, 3))
    paths = [first + (end - first) * reach - [0, 0, 0.05] * press for first, end in zip(firsts, buttons)]
    old = sp.reproduce(sp.learn([sp.Demonstration(t[:, 0], path) for path in paths]), jaco, start)
    scene = sp.Scene([sp.Sphere(0.05, pose=sp.Pose(tool_path(old)[-1]))])
    new = sp.replan(old, 0.5, scene=scene)
    assert_takes_over(new, old, 0.5)
    assert np.linalg.norm(tool_path(new)[-1] - tool_path(old)[-1]) > 0.3


def test_a_moved_object_is_followed_again_and_again(box_skill, jaco, start, tool_path):
    plan = sp.reproduce(box_skill, jaco, start)
    for step in (1, 2, 3):
        shift, old = sp.Pose((0, 0.02 * step, 0)), plan
        plan = sp.replan(old, 1.0, objects=shift)
        assert_takes_over(plan, old, 1.0)
        assert np.linalg.norm(tool_path(plan)[-1] - shift.apply(box_skill.positions(1.0))) < 0.008
    assert plan.trajectory.duration == pytest.approx(box_skill.duration - 3, abs=0.02)


def test_a_measured_state_is_the_new_start(plan):
    position, velocity = plan.trajectory.at(2.0) + 0.01, 0.8 * plan.trajectory.at(2.0, 1)
    new = sp.replan(plan, 2.0, position=position, velocity=velocity).trajectory
    np.testing.assert_allclose([new.at(0), new.at(0, 1)], [position, velocity], atol=1e-12)


def test_measured_angles_that_a_driver_has_wrapped_cause_no_extra_turn(jaco, start):
    old = sp.move(jaco, start, start + 0.2, duration=3)
    q = old.trajectory.at(1.0)
    new = sp.replan(old, 1.0, position=np.where(jaco.continuous, (q + np.pi) % (2 * np.pi) - np.pi, q)).trajectory
    assert np.ptp(new.positions, axis=0).max() < 0.2 and new.positions[0, 0] < 0


def test_a_velocity_beyond_the_limit_fails_at_once(plan):
    failed = sp.replan(plan, 1.0, velocity=np.ones(6))
    assert (failed.failure.kind, failed.attempts) == ("velocity", 0)


def test_via_points_ahead_are_kept_and_those_behind_dropped(box_skill, jaco, start):
    via = [sp.Target(box_skill.positions(phase) + 0.03, phase=phase) for phase in (0.2, 0.4)]
    old = sp.reproduce(box_skill, jaco, start, via=via)
    at = 0.3 * old.trajectory.duration
    new = sp.replan(old, at)
    assert list(new.target_errors) == ["start", "via-point 1"]
    reached = jaco.tool_pose(new.trajectory.at(0.1 * old.trajectory.duration)).position
    np.testing.assert_allclose(reached, via[1].position, atol=1e-4)


def test_the_gripper_keeps_its_moment(carrying, jaco, start):
    old = sp.reproduce(carrying, jaco, start).trajectory
    new = sp.replan(sp.reproduce(carrying, jaco, start), 2.0).trajectory
    times = np.linspace(0, new.duration, 80)
    np.testing.assert_allclose(new.channel_at("gripper", times), old.channel_at("gripper", 2 + times), atol=1e-6)


def test_a_move_at_full_speed_swerves_within_its_limits(jaco, start):
    old = sp.move(jaco, start, start + np.array([2.0, 0, 0, 0, 0, 0]))
    at = 0.3 * old.trajectory.duration
    new = sp.replan(old, at, scene=sp.Scene([sp.Sphere(0.05, pose=jaco.tool_pose(old.trajectory.at(2 * at)))]))
    assert_takes_over(new, old, at)
    np.testing.assert_allclose(new.trajectory.positions[-1], old.trajectory.positions[-1])


def test_nothing_is_left_after_the_end(plan):
    with pytest.raises(sp.SkillplanError, match="nothing is left"):
        sp.replan(plan, plan.trajectory.duration)
