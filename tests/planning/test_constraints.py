"""Straight, level and fixed moves, and a clearance that is promised."""

from itertools import pairwise

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import skillplan as sp

SWING = np.array([1.4, 0, 0, 0, 0, 0])


def tool_motion(plan):
    positions, orientations = plan.robot.tool_poses(plan.trajectory.at(np.linspace(0, plan.trajectory.duration, 2000)))
    return positions, Rotation.from_quat(orientations) * Rotation.from_quat(orientations[0]).inv()


def off_lines(positions, corners):
    gaps = []
    for a, b in pairwise(corners):
        shares = ((positions - a) @ (b - a) / ((b - a) @ (b - a))).clip(0, 1)
        gaps.append(np.linalg.norm(positions - a - shares[:, None] * (b - a), axis=1))
    return np.min(gaps, axis=0).max()


@pytest.mark.parametrize("tolerance", [0.0005, 0.005])
@pytest.mark.parametrize("kind", ["joints", "pose", "position", "via"])
def test_a_straight_move_keeps_to_its_lines(jaco, start, kind, tolerance):
    end = start + np.array([0.6, 0.1, -0.1, 0.2, 0.1, 0.3])
    corners = [np.array(jaco.tool_pose(q).position) for q in (start, end)]
    goal = {"joints": end, "pose": jaco.tool_pose(end)}.get(kind, sp.Target(corners[1]))
    if kind == "via":
        corners.insert(1, corners[0] + np.array([0, 0, 0.1]))
    via = [sp.Target(corner) for corner in corners[1:-1]]
    assert off_lines(tool_motion(sp.move(jaco, start, goal, via=via))[0], corners) > 0.01
    assert off_lines(tool_motion(sp.move(jaco, start, goal, via=via, straight=tolerance))[0], corners) <= tolerance


def test_an_obstacle_on_a_straight_line_is_a_refusal(jaco, start):
    here = np.array(jaco.tool_pose(start).position)
    scene = sp.Scene([sp.Sphere(0.02, pose=sp.Pose(here + np.array([0.15, 0, 0])), name="ball")])
    goal = sp.Target(here + np.array([0.3, 0, 0]))
    assert sp.move(jaco, start, goal, scene).ok
    assert not sp.move(jaco, start, goal, scene, straight=0.002).ok


@pytest.fixture(scope="module")
def wall(jaco, start):
    x, y, z = jaco.tool_pose(start + SWING / 2).position
    turn = Rotation.from_euler("z", np.arctan2(y, x)).as_quat()
    return sp.Scene([sp.Box((0.3, 0.02, 0.5), pose=sp.Pose((1.1 * x, 1.1 * y, z - 0.15), turn), name="wall")])


@pytest.mark.parametrize("seed", range(3))
def test_a_level_move_keeps_its_tilt_round_a_wall(jaco, start, wall, seed):
    tilts = []
    for level in (None, 0.03):
        turns = tool_motion(sp.move(jaco, start, start + SWING, wall, level=level, seed=seed))[1]
        tilts.append(np.arccos(turns.apply([0, 0, 1])[:, 2].clip(max=1)).max())
    assert tilts[1] <= 0.03 < tilts[0]


def test_a_fixed_orientation_holds_and_a_goal_that_breaks_it_is_named(jaco, start):
    goal = sp.Target(jaco.tool_pose(start + SWING / 2).position)
    assert tool_motion(sp.move(jaco, start, goal, fixed_orientation=0.01))[1].magnitude().max() <= 0.01
    failure = sp.move(jaco, start, start + SWING, fixed_orientation=0.01).failure
    assert failure.kind == "constraint" and "The goal is turned 80.2°" in failure.message


@pytest.mark.parametrize("clearance", [0.005, 0.03, 0.06])
def test_a_clearance_that_is_given_is_kept(jaco, start, wall, clearance):
    plan = sp.move(jaco, start, start + SWING, wall, clearance=clearance)
    assert sp.check(plan.trajectory, jaco, wall).clearance >= clearance - 1e-4


def test_a_clearance_that_cannot_be_kept_is_a_refusal_but_an_end_may_have_less(jaco, start):
    """Only the first joint may turn, past a post."""
    robot = sp.Robot(jaco.description, "tool", rest=dict(zip(jaco.joint_names[1:], start[1:])))
    first, middle, last = start[:1], start[:1] + 1.2, start[:1] + 2.4
    x, y, z = robot.tool_pose(middle).position
    post, swing = sp.Sphere(0.02, pose=sp.Pose((2 * x, 2 * y, z))), sp.move(robot, first, last).trajectory
    for _ in range(6):
        gap = sp.check(swing, robot, sp.Scene([post])).clearance - 0.01
        post = post.moved(sp.Pose(-gap * np.array([x, y, 0]) / np.hypot(x, y)) @ post.pose)
    scene = sp.Scene([post])
    assert sp.move(robot, first, last, scene).ok
    refused = sp.move(robot, first, last, scene, clearance=0.02, time_budget=0.05)
    assert not refused.ok and "clearance" in refused.reason
    assert sp.move(robot, first, middle, scene, clearance=0.02).ok


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"straight": True}, "a tolerance in metres"),
        ({"level": 0}, "a tolerance in radians"),
        ({"level": 0.1, "fixed_orientation": 0.1}, "either level or"),
        ({"duration": "quickest"}, "duration must be a number"),
    ],
)
def test_bad_input(jaco, start, options, message):
    with pytest.raises(sp.SkillplanError, match=message):
        sp.move(jaco, start, start + 0.1, **options)
