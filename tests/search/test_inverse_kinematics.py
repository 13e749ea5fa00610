from itertools import islice

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import skillplan as sp
from skillplan.collision.checker import Checker
from skillplan.failure import Failure
from skillplan.geometry.vectors import load_frame
from skillplan.robot.kinematics import world_frames
from skillplan.robot.tool_error import linearize_pose_error, pose_error
from skillplan.search.ik import METRES_PER_RADIAN, follow
from skillplan.search.tracks import tracks

WEIGHTS = np.diag(np.repeat([1, METRES_PER_RADIAN], 3))
MARGIN = 0.001
BENT = np.array([0.3, 0.5, 0.8, 0.4, 0.5, 0.2])


def wanted_at(robot, configurations):
    return np.column_stack([*robot.tool_poses(configurations), np.zeros((len(configurations), 3))])


def batches(robot, near, wanted, *obstacles, leeway=0.0, deadline=np.inf, seed=0):
    checker, count = Checker(robot, sp.Scene(obstacles)), len(wanted)
    poses = wanted, np.array([WEIGHTS] * count), np.full(count, leeway), np.zeros(count, np.int64)
    margins = np.full((count, len(checker.is_self)), MARGIN)
    return tracks(checker, np.array(near, float), *poses, margins, np.random.default_rng(seed), deadline, "The goal")


def first_tracks(found):
    return next(batch for batch in islice(found, 40) if not isinstance(batch, Failure))


def misses(robot, track, wanted):
    positions, orientations = robot.tool_poses(track)
    angles = (Rotation.from_quat(orientations) * Rotation.from_quat(wanted[:, 3:7]).inv()).magnitude()
    return np.hypot(np.linalg.norm(positions - wanted[:, :3], axis=1), METRES_PER_RADIAN * angles)


def least_distance(robot, track, *obstacles):
    return Checker(robot, sp.Scene(obstacles)).distances(track, 0.1).min()


@pytest.mark.parametrize("has_free_axis", [False, True])
def test_the_pose_errors_jacobian_agrees_with_finite_differences(arms, has_free_axis):
    robot, rng = arms["odd"], np.random.default_rng(0)
    for _ in range(20):
        q, axis = rng.uniform([-3, 0, 1, -3], [3, 0.3, 5, 3]), rng.normal(size=3)
        wanted = wanted_at(robot, [q + rng.normal(0, 0.4, 4)])[0]
        wanted[7:] = has_free_axis * axis / np.linalg.norm(axis)
        rows = np.empty((5, 6))
        linearize_pose_error(robot.joints.view(np.recarray), world_frames(robot.joints, q), wanted, rows)
        errors = [
            np.ravel(pose_error(load_frame(world_frames(robot.joints, q + step)[-1]), wanted))
            for step in np.vstack([1e-6 * np.eye(4), -1e-6 * np.eye(4), np.zeros(4)])
        ]
        np.testing.assert_allclose(rows[:4], np.subtract(errors[:4], errors[4:8]) / 2e-6, atol=1e-6)
        np.testing.assert_allclose(rows[4], errors[8], atol=1e-12)


def test_a_turn_about_the_free_axis_is_no_error(arms):
    wanted = wanted_at(arms[6], [BENT])[0]
    wanted[3:7], wanted[9] = (Rotation.from_rotvec([0, 0, 2]) * Rotation.from_quat(wanted[3:7])).as_quat(), 1
    np.testing.assert_allclose(pose_error(load_frame(world_frames(arms[6].joints, BENT)[-1]), wanted), 0, atol=1e-9)


def test_following_stays_on_its_branch_through_a_wrist_singularity(arms):
    path = BENT + np.linspace(0, 1, 40)[:, None] * [0.4, 0.2, -0.3, 0.0, -1.1, 0.0]
    paths, errors = follow(arms[6], path[:1], wanted_at(arms[6], path), np.array([WEIGHTS] * 40), 6)
    assert errors.max() < 1e-3
    np.testing.assert_allclose(paths[0], path, atol=0.1)


@pytest.mark.parametrize("name", [5, 6, 7, "odd", "gantry"])
def test_every_reachable_pose_is_reached_within_the_limits(arms, name):
    robot, rng = arms[name], np.random.default_rng(1)
    lower, upper = np.nan_to_num([robot.lower, robot.upper], neginf=-3, posinf=3)
    for seed in range(60):
        near, q = rng.uniform(1.1 * lower, 1.1 * upper, (2, len(lower))).clip(lower, upper)  # some lie on a limit
        if least_distance(robot, [q]) > 2 * MARGIN:
            wanted = wanted_at(robot, [q])
            found = first_tracks(batches(robot, near, wanted, seed=seed))[:, 0]
            assert misses(robot, found, wanted).max() <= 5e-4
            assert (found >= robot.lower).all() and (found <= robot.upper).all()
            assert (np.abs(found - near)[:, robot.continuous] <= np.pi + 0.1).all()


def test_the_first_batch_is_the_nearby_solution_and_later_ones_hold_every_branch_and_winding(arms):
    found = list(islice(batches(arms[6], BENT + 0.1, wanted_at(arms[6], [BENT])), 30))
    np.testing.assert_allclose(found[0], [[BENT]], atol=0.01)
    every = np.vstack(found)[:, 0]
    # With the pan to the front, there are two elbows, two wrists and two windings of the last joint.
    assert len({(q[2] > 0, q[4] > 0, q[5] > 0) for q in every if abs(q[0] - BENT[0]) < 0.1}) == 8


def test_a_track_is_continuous_and_its_elbow_is_pushed_clear_in_the_null_space(arms):
    robot = arms[7]
    path = np.array([0.0, 0.6, 0.3, 1.3, 0.4, 0.8, 0.0]) + np.linspace(0, 1, 30)[:, None] * [0.7, 0, 0, 0, 0, 0, 0]
    elbow = np.array(robot.link_poses(path[-1])["elbow_link"].position)
    ball = sp.Sphere(0.05, pose=sp.Pose(np.add(elbow, [-0.04, 0.045, 0])))
    assert least_distance(robot, path, ball) < 0 < least_distance(robot, path[:1], ball)
    wanted = wanted_at(robot, path)
    (track,) = next(batches(robot, path[0], wanted, ball))
    assert least_distance(robot, track, ball) > 0.95 * MARGIN
    assert misses(robot, track, wanted).max() <= 5e-4
    assert np.abs(np.diff(track, axis=0)).max() < 0.2


def test_the_leeway_frees_a_hand_that_would_touch(arms):
    wall, wanted = sp.Box((0.2, 1, 1), pose=sp.Pose((0.648, 0, 0))), wanted_at(arms["gantry"], [[0.5, 0, 0]])
    assert isinstance(next(batches(arms["gantry"], [0, 0, 0], wanted, wall)), Failure)
    found = first_tracks(batches(arms["gantry"], [0, 0, 0], wanted, wall, leeway=0.005))
    assert 0.495 <= found[0, 0, 0] <= 0.497


def test_a_hand_deep_in_an_obstacle_is_named_and_ends_the_search(arms):
    wanted = wanted_at(arms[6], [BENT])
    tip = arms[6].tool_pose(BENT) @ sp.Pose((0, 0, 0.09))
    failure = list(batches(arms[6], np.zeros(6), wanted, sp.Sphere(0.04, pose=tip, name="ball")))[-1]
    assert (failure.kind, failure.link, failure.obstacle) == ("collision", "spin_link", "ball")


def test_a_pose_far_out_of_reach_says_by_how_much_and_ends_the_search(arms):
    failure = list(batches(arms["gantry"], np.zeros(3), np.array([[0, 1.25, 0, 0, 0, 0, 1, 0, 0, 0.0]])))[-1]
    assert failure.kind == "unreachable" and failure.amount == pytest.approx(0.25, abs=1e-3)
    assert "250 mm, with y at a limit" in failure.message


@pytest.mark.parametrize(("direction", "pitch"), [("heading", 0.0), ("spin", 1.2)])
def test_an_orientation_out_of_reach_says_which_direction_is_at_fault(arms, direction, pitch):
    q = np.array([0.2, 0.5, 1.07, pitch, 0.9 * (direction == "spin")])
    wanted = wanted_at(arms[5], [q])
    held = Rotation.from_quat(wanted[0, 3:7])
    turn = Rotation.from_rotvec([0, 0, 0.4])
    wanted[0, 3:7] = (turn * held if direction == "heading" else held * turn).as_quat()
    failure = list(batches(arms[5], q, wanted))[-1]
    assert failure.kind == "unreachable" and "orientation" in failure.message and direction in failure.message


def test_a_deadline_that_has_passed_leaves_one_batch(arms):
    wanted = wanted_at(arms[6], [BENT])
    assert len(list(batches(arms[6], -BENT, wanted, deadline=0.0))) == 1
    wanted[0, 0] += 1
    (failure,) = batches(arms[6], BENT, wanted, deadline=0.0)
    assert "in the time given" in failure.message
