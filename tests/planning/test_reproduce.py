from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import skillplan as sp
from skillplan import demo
from skillplan.inference import Residuals, jacobian_error


def test_the_plan_starts_at_the_start_and_rests_at_both_ends(plan, start, box_skill):
    trajectory = plan.trajectory
    assert trajectory.at(0).tolist() == start.tolist()
    np.testing.assert_allclose(trajectory.at([0, trajectory.duration], 1), 0, atol=1e-12)
    assert box_skill.duration - 0.011 < trajectory.duration <= box_skill.duration


def test_the_obstacle_bends_the_reach_and_spares_the_slide(plan, box_skill, jaco, start, tool_path):
    blind = sp.reproduce(box_skill, jaco, start)
    assert sp.check(blind.trajectory, jaco, demo.scene()).failure.obstacle == "obstacle"
    assert sp.check(plan.trajectory, jaco, demo.scene()).ok
    slide = box_skill.positions(np.linspace(0, 1, 200))[160:]
    assert np.linalg.norm(tool_path(plan)[160:] - slide, axis=1).max() < 0.01


def test_in_free_space_the_tool_keeps_the_demonstrated_rhythm(box_skill, jaco, start, tool_path):
    expected = box_skill.condition(start=jaco.tool_pose(start).position).positions(np.linspace(0, 1, 200))
    assert np.linalg.norm(tool_path(sp.reproduce(box_skill, jaco, start)) - expected, axis=1).max() < 0.03


@pytest.mark.parametrize("clearance", [0.01, 0.04])
def test_the_clearance_is_kept_where_there_is_room(box_skill, jaco, start, clearance):
    on_the_way = sp.Pose(box_skill.condition(start=jaco.tool_pose(start).position).positions(0.25))
    plan = sp.reproduce(box_skill, jaco, start, sp.Scene([sp.Sphere(0.02, pose=on_the_way)]), clearance=clearance)
    assert 0.9 * clearance < plan.clearance < clearance + 0.01


def test_the_same_seed_gives_the_same_plan(box_skill, jaco):
    start = sp.Target([0.2, -0.45, 0.3])
    first, again = (sp.reproduce(box_skill, jaco, start, demo.scene(), seed=1).trajectory.positions for _ in range(2))
    assert np.array_equal(first, again)


def test_tool_targets_are_met_and_their_errors_reported(box_skill, jaco, tool_path):
    start, goal = np.array([0.2, -0.45, 0.3]), box_skill.positions(1.0) + np.array([0, 0.05, 0.03])
    via = sp.Target([0.3, -0.3, 0.4], phase=0.333)
    plan = sp.reproduce(box_skill, jaco, sp.Target(start), goal=sp.Target(goal), via=[via])
    reached = jaco.tool_poses(plan.trajectory.at(np.array([0, 0.333, 1]) * plan.trajectory.duration))[0]
    misses = np.linalg.norm(reached - [start, via.position, goal], axis=1)
    assert misses.max() < 1e-4
    assert list(plan.target_errors) == ["start", "via-point 1", "goal"]
    np.testing.assert_allclose([error.distance for error in plan.target_errors.values()], misses, atol=1e-9)


def test_a_tolerance_is_used_and_never_passed(box_skill, jaco, start):
    plan = sp.reproduce(box_skill, jaco, start, via=[sp.Target([0.3, -0.3, 0.5], phase=0.3, tolerance=0.03)])
    assert 0.005 < plan.target_errors["via-point 1"].distance <= 0.03


def test_joint_and_pose_targets(box_skill, jaco, start, plan):
    middle, end = plan.trajectory.at([0.3 * plan.trajectory.duration, plan.trajectory.duration]) + 0.05
    joints = sp.reproduce(box_skill, jaco, start, goal=end, via=[sp.Target(joints=middle, phase=0.3)]).trajectory
    np.testing.assert_allclose(joints.at([0.3 * joints.duration, joints.duration]), [middle, end], atol=5e-4)
    posed = sp.reproduce(box_skill, jaco, start, goal=jaco.tool_pose(end)).trajectory
    np.testing.assert_allclose(jaco.tool_pose(posed.positions[-1]).matrix, jaco.tool_pose(end).matrix, atol=5e-4)


def test_a_new_duration_rescales_the_whole_motion_within_limits(box_skill, jaco, start, tool_path, missed):
    usual, slow, rushed = (sp.reproduce(box_skill, jaco, start, duration=d) for d in (None, 25.0, 0.2))
    assert slow.trajectory.duration == pytest.approx(25)
    np.testing.assert_allclose(tool_path(slow), tool_path(usual), atol=2e-3)
    assert missed(rushed, tool_path(usual)) < 2e-3
    speeds = np.abs(rushed.trajectory.at(np.linspace(0, rushed.trajectory.duration, 2000), 1)) / jaco.max_velocity
    assert 0.97 < speeds.max() <= 1 and rushed.slowdowns[0].limit in ("velocity", "acceleration")
    assert sp.reproduce(box_skill, jaco, start, duration=1.1 * rushed.trajectory.duration).trajectory.duration == (
        pytest.approx(1.1 * rushed.trajectory.duration)
    )


def test_a_duration_between_two_samples_is_met_exactly(box_skill, jaco, start):
    assert sp.reproduce(box_skill, jaco, start, duration=52.345).trajectory.duration == pytest.approx(52.345)
    assert sp.move(jaco, start, start + 0.2, duration=3.004).trajectory.duration == pytest.approx(3.004)


def test_slowdowns_are_measured_against_the_duration_that_was_asked_for(box_skill, jaco, start):
    asked = 0.8 * sp.reproduce(box_skill, jaco, start, duration="fastest").trajectory.duration
    slowdowns = sp.reproduce(box_skill, jaco, start, duration=asked).slowdowns
    assert 0.2 * asked < sum((each.end - each.begin) / each.factor for each in slowdowns) <= asked
    assert max(each.factor for each in slowdowns) < 4


def test_a_continuous_joint_keeps_its_winding(box_skill, jaco, start):
    turns = 2 * np.pi * jaco.continuous * [2, 0, 0, -1, 3, 1]
    plan, wound = (sp.reproduce(box_skill, jaco, q) for q in (start, start + turns))
    np.testing.assert_allclose(wound.trajectory.positions - turns, plan.trajectory.positions, atol=1e-6)


def test_a_moved_task_is_followed(box_skill, jaco, start, tool_path):
    shift = sp.Pose((-0.1, 0.05, 0.08), Rotation.from_euler("z", 30, degrees=True).as_quat())
    plan = sp.reproduce(box_skill, jaco, start, objects=shift)
    assert np.linalg.norm(tool_path(plan)[-1] - shift.apply(box_skill.positions(1.0))) < 0.01


def test_what_was_kept_upright_stays_upright_and_what_was_free_stays_free(carrying, jaco, start):
    home = jaco.tool_pose(start)
    heading = Rotation.from_euler("z", 0.7)
    turned = sp.Pose(home.position, (heading * Rotation.from_quat(home.orientation)).as_quat())
    scene = sp.Scene([sp.Sphere(0.03, pose=sp.Pose(carrying.condition(start=turned).positions(0.45)))])
    trajectory = sp.reproduce(carrying, jaco, turned, scene).trajectory
    orientations = jaco.tool_poses(trajectory.at(np.linspace(0, trajectory.duration, 100)))[1]
    turns = Rotation.from_quat(orientations) * Rotation.from_quat(home.orientation).inv()
    assert np.arccos(turns.apply([0, 0, 1])[:, 2].clip(max=1)).max() < np.radians(3)
    assert abs(turns.as_rotvec()[-1, 2]) > 0.2, "it is not drawn to the demonstrations' mean heading"


@pytest.mark.parametrize("duration", [20.0, None])
def test_the_gripper_stays_on_the_arms_clock(carrying, jaco, start, duration):
    trajectory = sp.reproduce(carrying, jaco, start, duration=duration).trajectory
    phases = np.linspace(0, 1, 50)
    gripper = trajectory.channel_at("gripper", phases * trajectory.duration)
    np.testing.assert_allclose(gripper, carrying.channel("gripper", phases), atol=1e-9)
    assert gripper[0] < 0.1 and gripper[-1] > 0.9


@pytest.mark.parametrize("radius", [0.02, 0.08])
@pytest.mark.parametrize("blocked_side", [1, -1])
def test_of_two_routes_the_free_one_is_taken(jaco, start, tool_path, blocked_side, radius):
    rng, s = np.random.default_rng(0), np.linspace(0, 1, 150)
    first, last, ease = np.array(jaco.tool_pose(start).position), np.array([0.45, 0.05, 0.3]), s * s * (3 - 2 * s)
    line, bulge = first + np.outer(ease, last - first), np.outer(np.sin(np.pi * ease), [0, 0, 0.17])
    skill = sp.learn([sp.Demonstration(8 * s, line + side * bulge + rng.normal(0, 0.003, 3)) for side in (1, -1) * 4])
    assert len(skill.routes) == 2
    scene = sp.Scene([sp.Sphere(radius, pose=sp.Pose(line[75] + blocked_side * bulge[75]))])
    path = tool_path(sp.reproduce(skill, jaco, start, scene))
    assert np.linalg.norm(path - (line[75] - blocked_side * bulge[75]), axis=1).min() < 0.06


def test_novelty_grows_away_from_what_was_taught(box_skill, jaco, plan):
    assert plan.novelty < 3 < sp.reproduce(box_skill, jaco, sp.Target([-0.3, 0.3, 0.7])).novelty


def test_samples_differ_and_each_is_safe(plan, tool_path):
    samples = plan.sample(8)
    assert all(sp.check(sample.trajectory, plan.robot, plan.scene).ok for sample in samples)
    assert np.std([tool_path(sample) for sample in samples], axis=0).max() > 0.002


def test_where_no_bound_presses_samples_spread_as_the_covariance_says(box_skill, jaco, start):
    plan = sp.reproduce(box_skill, jaco, start)
    samples = plan.sample(100)
    knot = len(plan.trajectory.times) // 4
    drawn = np.std([sample.trajectory.at(plan.trajectory.times[knot]) for sample in samples], axis=0)
    covariance = plan.covariance()
    assert not covariance[0].any()
    np.testing.assert_allclose(drawn, np.sqrt(np.diag(covariance[knot]))[:6], rtol=0.25)


class Ceiling:
    """A user's factor: the tool stays below a height."""

    def __init__(self, height):
        self.height = height

    def linearize(self, chain):
        stencil = chain.stencil(np.linspace(0, chain.times[-1], 60))
        tool = chain.tool_at(stencil)
        excess = tool.positions[:, 2:] - self.height
        return chain.residuals(stencil, excess / 1e-4, tool.jacobians.swapaxes(1, 2)[:, 2:3] / 1e-4, one_sided=True)


def test_a_users_factor_takes_part(box_skill, jaco, start, tool_path):
    via = [sp.Target([0.3, -0.3, 0.6], phase=0.3, tolerance=0.3)]
    free = sp.reproduce(box_skill, jaco, start, via=via)
    ceiling = Ceiling(tool_path(free)[:, 2].max() - 0.015)
    assert jacobian_error(ceiling, free.chain) < 1e-6
    assert (
        tool_path(sp.reproduce(box_skill, jaco, start, via=via, factors=[ceiling]))[:, 2].max() < ceiling.height + 3e-3
    )


@pytest.mark.parametrize(
    ("residuals", "message"),
    [
        (Residuals([99], [0.0], np.zeros((1, 24))), "segments must lie between"),
        (Residuals([0], [np.nan], np.zeros((1, 24))), "values holds NaN"),
        (Residuals([0], [0.0], np.zeros((1, 6))), r"Jacobian must be an array of shape \(1, 24\)"),
        (None, "must return Residuals"),
    ],
)
def test_a_faulty_factor_is_named(box_skill, jaco, start, residuals, message):
    faulty = type("Faulty", (), {"linearize": lambda self, chain: residuals})()
    with pytest.raises(sp.SkillplanError, match=f"Faulty.*{message}"):
        sp.reproduce(box_skill, jaco, start, factors=[faulty])


def test_one_demonstration_from_its_own_start_is_repeated(jaco, start, tool_path):
    t = np.linspace(0, 12, 600)
    angle = 6 * np.pi * (t / 12) ** 2 * (3 - t / 6)
    stirring = jaco.tool_pose(start).position + 0.04 * np.column_stack([np.cos(angle) - 1, np.sin(angle), 0 * t])
    skill = sp.learn(sp.Demonstration(t, stirring))
    path = tool_path(sp.reproduce(skill, jaco, start))
    assert np.linalg.norm(path - skill.positions(np.linspace(0, 1, 200)), axis=1).max() < 0.003


def test_a_recording_that_was_cut_in_motion_is_eased_to_rest(jaco, start, tool_path):
    t = np.linspace(0, 6, 600)
    line = jaco.tool_pose(start).position + np.outer(t, [0.03, 0.06, 0])
    plan = sp.reproduce(sp.learn(sp.Demonstration(t, line)), jaco, start)
    assert plan.trajectory.duration <= 6 and np.linalg.norm(tool_path(plan)[-1] - line[-1]) < 0.003


@pytest.fixture(scope="module")
def circle():
    """Tight from its first moment to its last."""
    rng, t = np.random.default_rng(0), np.linspace(0, 8, 300)
    angle = np.pi * (1 - np.cos(np.pi * t / 8))
    path = [0.35, -0.25, 0.3] + 0.1 * np.column_stack([np.cos(angle), np.sin(angle), 0 * t])
    return sp.learn([sp.Demonstration(t, path + rng.normal(0, 0.003, 3), channels={"pen": t}) for _ in range(8)])


def assert_draws_it_whole(plan, skill):
    trajectory, phases = plan.trajectory, np.linspace(0, 1, 60)
    times = trajectory.duration - skill.duration * (1 - phases)
    assert np.linalg.norm(plan.robot.tool_poses(trajectory.at(times))[0] - skill.positions(phases), axis=1).max() < 0.01
    np.testing.assert_allclose(trajectory.channel_at("pen", times), skill.channel("pen", phases), atol=0.03)
    assert plan.joins_at == pytest.approx(times[0], abs=0.02)


def test_a_skill_with_no_run_up_gets_a_lead_in(circle, jaco, start):
    midway = (np.array(jaco.tool_pose(start).position) + circle.positions(0.0)) / 2
    scene = sp.Scene([sp.Sphere(0.02, pose=sp.Pose(midway + np.array([0, -0.02, -0.02])))])
    plan = sp.reproduce(circle, jaco, start, scene)
    assert plan.trajectory.duration > circle.duration + 1
    assert_draws_it_whole(plan, circle)
    while plan.joins_at > 0.3:
        plan = sp.replan(plan, 0.25, position=plan.trajectory.at(0.25) + 1e-4)
        assert_draws_it_whole(plan, circle)
    assert sp.reproduce(circle, jaco, start, duration=20).trajectory.duration == pytest.approx(20)
    assert sp.reproduce(circle, jaco, sp.Target(circle.positions(0.0))).trajectory.duration <= circle.duration


def test_a_replan_says_when_it_is_back_on_a_skill_that_has_moved(circle, jaco):
    plan = sp.replan(sp.reproduce(circle, jaco, sp.Target(circle.positions(0.0))), 3.0, objects=sp.Pose((0, 0, 0.03)))
    assert 0.3 < plan.joins_at < 2 and "joins only at" in repr(plan)


def test_a_turn_is_never_made_the_other_way_round(jaco):
    """The last joint may not make the taught turn, but could reach its end by turning back."""
    joints = [
        replace(j, kind="revolute", lower=-2.0, upper=2.0) if j.kind == "continuous" and j.name != "joint_1" else j
        for j in jaco.description.joints
    ]
    limited = sp.Robot(replace(jaco.description, joints=tuple(joints)), "tool")
    t = np.linspace(0, 8, 300)
    ease = (1 - np.cos(np.pi * t / 8)) / 2
    start = np.array([4.2, 3.68, 1.53, 0.0, 0.74, 1.0])
    skill = sp.learn(sp.Demonstration(t, *jaco.tool_poses(start + np.outer(ease, [0.5, 0, 0, 0, 0, 5.0]))))
    assert sp.reproduce(skill, jaco, start).ok
    assert not sp.reproduce(skill, limited, start, time_budget=0.3).ok
