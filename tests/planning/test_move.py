from dataclasses import replace

import numpy as np
import pytest

import skillplan as sp
from skillplan import demo

SWING = np.array([1.6, 0, 0, 0, 0, 0])


@pytest.fixture(scope="module")
def plate(jaco, start):
    """Thin, and square across the straight way."""
    x, y, z = jaco.link_poses(start + SWING / 2)["wrist_1"].position
    half_turn = np.arctan2(y, x) / 2
    return sp.Box((0.4, 0.002, 0.5), pose=sp.Pose((1.2 * x, 1.2 * y, z), (0, 0, np.sin(half_turn), np.cos(half_turn))))


def test_in_free_space_the_way_is_straight_and_as_quick_as_the_limits_allow(jaco, start):
    trajectory = sp.move(jaco, start, start + SWING).trajectory
    np.testing.assert_allclose(trajectory.positions[:, 1:] - start[1:], 0, atol=1e-9)
    assert trajectory.positions[-1].tolist() == (start + SWING).tolist()
    assert 0.98 < trajectory.extremes.peak(1)[0] / jaco.max_velocity[0] <= 1


def test_a_joint_with_no_range_stays_locked(jaco, start, plate):
    joints = [replace(j, lower=start[4], upper=start[4]) if j.name == "joint_5" else j for j in jaco.description.joints]
    locked = sp.Robot(replace(jaco.description, joints=tuple(joints)), "tool")
    trajectory = sp.move(locked, start, sp.Target(jaco.tool_pose(start + SWING).position), sp.Scene([plate])).trajectory
    np.testing.assert_allclose(trajectory.positions[:, 4], start[4], atol=1e-12)


def test_a_joint_that_moves_only_visual_shapes_is_checked_by_those(jaco, start):
    shapes = jaco.description.collision
    sparse = sp.Robot(replace(jaco.description, collision={"hand": shapes["hand"]}, visual=shapes), "tool")
    scene = sp.Scene([sp.Sphere(0.05, pose=jaco.link_poses(start)["forearm"])])
    assert sp.move(sparse, start, start, scene).failure.kind == "collision"
    bare = sp.Robot(replace(jaco.description, collision={}, visual={}), "tool").holding(sp.Sphere(0.02))
    with pytest.raises(sp.SkillplanError, match="No moving link"):
        sp.move(bare, start, start, scene)


def test_a_move_to_where_the_arm_is(jaco, start):
    np.testing.assert_allclose(sp.move(jaco, start, start).trajectory.positions - start, 0, atol=1e-9)


@pytest.mark.parametrize("kind", ["box", "mesh", "cloud", "grid"])
def test_a_thin_plate_is_gone_around_however_it_is_given(jaco, start, plate, kind):
    import trimesh

    mesh = trimesh.creation.box(plate.size)
    obstacle = {
        "box": lambda: plate,
        "mesh": lambda: sp.Mesh(mesh.vertices, mesh.faces, pose=plate.pose),
        "cloud": lambda: sp.PointCloud(trimesh.sample.sample_surface(mesh, 20_000, seed=0)[0], pose=plate.pose),
        "grid": lambda: sp.Scene([plate]).to_grid([-1.1, -1.1, -0.6], [1.1, 1.1, 1.4], 0.02),
    }[kind]()
    assert not sp.check(sp.move(jaco, start, start + SWING).trajectory, jaco, sp.Scene([plate])).ok
    plan = sp.move(jaco, start, start + SWING, sp.Scene([obstacle]), time_budget=5)
    assert sp.check(plan.trajectory, jaco, sp.Scene([plate])).clearance > 0.005


def test_a_goal_two_millimetres_from_a_shelf(jaco, start):
    goal = start + SWING
    far = sp.Box((0.3, 0.3, 0.02), pose=sp.Pose(np.add(jaco.tool_pose(goal).position, (0, 0, -0.3))))
    still = sp.Trajectory(jaco.joint_names, [0, 1], [goal, goal])
    shelf = far
    for _ in range(6):
        shelf = shelf.moved(sp.Pose((0, 0, sp.check(still, jaco, sp.Scene([shelf])).clearance - 0.002)) @ shelf.pose)
    plan = sp.move(jaco, start, goal, sp.Scene([shelf]))
    assert plan.ok and plan.clearance < 0.0025


def test_a_pose_goal_and_via_points(jaco, start):
    goal, middle = jaco.tool_pose(start + SWING + 0.2), start + SWING / 4 - 0.1
    plan = sp.move(jaco, start, goal, via=[middle, sp.Target([0.0, -0.4, 0.7], phase=0.6)], duration=20)
    first, second = (plan.target_errors[f"via-point {i}"].time for i in (1, 2))
    assert first < second == pytest.approx(12)
    np.testing.assert_allclose(plan.trajectory.at(first), middle, atol=5e-4)
    np.testing.assert_allclose(jaco.tool_pose(plan.trajectory.at(second)).position, [0, -0.4, 0.7], atol=1e-4)
    np.testing.assert_allclose(jaco.tool_pose(plan.trajectory.at(20)).matrix, goal.matrix, atol=5e-4)


def test_a_held_object_is_kept_clear(jaco, start):
    holding = jaco.holding(sp.Cylinder(0.02, 0.3, pose=sp.Pose((0, 0, 0.17)), name="rod"))
    tip = jaco.tool_pose(start + SWING / 2) @ sp.Pose((0, 0, 0.25))
    scene = sp.Scene([sp.Sphere(0.04, pose=tip)])
    assert sp.check(sp.move(jaco, start, start + SWING, scene).trajectory, holding, scene).failure.link == "rod"
    assert sp.check(sp.move(holding, start, start + SWING, scene).trajectory, holding, scene).ok


@pytest.mark.parametrize("seed", range(10))
def test_files_of_brisk_moves_pass_the_check_too(jaco, start, plate, seed, tmp_path):
    rng = np.random.default_rng(seed)
    scene = sp.Scene([plate, *demo.scene(obstacle=False).obstacles])
    goal = start + (SWING if seed % 2 else 0) + rng.normal(0, 0.03, 6)
    sp.move(jaco, start, goal, scene, via=[start + rng.normal(0, 0.02, 6)], seed=seed).trajectory.save(
        tmp_path / "a.csv"
    )
    assert sp.check(sp.Trajectory.load(tmp_path / "a.csv"), jaco, scene).ok


def test_a_rate_too_low_for_the_checked_room_is_refused(plan, tmp_path):
    with pytest.raises(sp.SkillplanError, match="Hz or more"):
        plan.trajectory.save(tmp_path / "coarse.csv", rate=0.5)
    plan.trajectory.save(tmp_path / "fine.csv")
    with pytest.raises(sp.SkillplanError, match="100 Hz or more"):
        sp.Trajectory.load(tmp_path / "fine.csv").save(tmp_path / "coarse.csv", rate=0.5)
    times = plan.trajectory.sample_times(plan.trajectory.least_rate)
    chords = sp.Trajectory(plan.robot.joint_names, times, plan.trajectory.at(times))
    assert sp.check(chords, plan.robot, plan.scene).clearance > 0
