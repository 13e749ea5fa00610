"""What a plan may touch, and what it keeps clear of."""

from dataclasses import replace

import numpy as np
import pytest

import skillplan as sp
from skillplan.robot.description import Geometry, Joint

SWING = np.array([1.4, 0, 0, 0, 0, 0])


def standing(robot, q):
    return sp.Trajectory(robot.joint_names, [0, 1], [q, q])


def test_an_allowed_contact_may_be_an_end_but_is_no_way_through(jaco, start):
    middle, goal = jaco.tool_pose(start + SWING / 2), jaco.tool_pose(start + SWING)
    balls = [sp.Sphere(0.06, pose=middle, name="between"), sp.Sphere(0.03, pose=goal, name="knob")]
    scene = sp.Scene(balls, [(link, ball.name) for link in ("hand", "wrist_2") for ball in balls])
    trajectory = sp.move(jaco, start, start + SWING, scene).trajectory
    assert not sp.check(trajectory, jaco, sp.Scene(balls[1:])).ok
    assert sp.check(trajectory, jaco, sp.Scene([sp.Sphere(0.057, pose=middle)])).ok


@pytest.mark.parametrize(("depth", "is_ok"), [(0.0, True), (0.001, True), (0.01, False)])
def test_a_held_ball_is_lifted_off_what_it_rests_on(jaco, start, depth, is_ok):
    tool = jaco.tool_pose(start)
    below = sp.Pose(np.add(tool.position, (0, 0, -0.15)))
    robot = jaco.holding(sp.Sphere(0.02, pose=tool.inverse() @ below, name="ball"))
    shelf = sp.Box((0.06, 0.06, 0.02), pose=sp.Pose(np.add(below.position, (0, 0, depth - 0.03))))
    raised = sp.Pose(np.add(tool.position, (0, 0, 0.05)), tool.orientation)
    assert sp.move(robot, start, raised, sp.Scene([shelf])).ok == is_ok


def test_a_post_in_the_robots_file_gets_the_clearance_of_an_obstacle(jaco, start):
    x, y, z = jaco.tool_pose(start + SWING / 2).position
    post, description = sp.Box((0.05, 0.05, z + 0.05), pose=sp.Pose((x, y, z / 2))), jaco.description
    root = description.links[0]
    cell = replace(
        description,
        links=(*description.links, "post"),
        joints=(*description.joints, Joint("bolt", "fixed", root, "post", sp.Pose())),
        collision={**description.collision, "post": Geometry(f"a post at {x} {y} {z}", lambda: [post])},
    )
    for clearance, least in ((None, 0.012), (0.04, 0.039)):
        plan = sp.move(sp.Robot(cell, "tool"), start, start + SWING, clearance=clearance)
        assert least < sp.check(plan.trajectory, jaco, sp.Scene([post])).clearance < 0.1


def test_an_arm_parked_just_past_its_stop_moves_inward(jaco, start):
    parked = start.copy()
    parked[1] = jaco.upper[1] + 0.002
    assert sp.check(standing(jaco, np.minimum(parked, jaco.upper)), jaco).ok
    assert sp.move(jaco, parked, start).trajectory.extremes.values[0, 1, 1] <= parked[1] + 1e-9
    assert sp.move(jaco, start, parked).failure.kind == "position"


def test_a_heading_that_five_joints_cannot_make_is_named_and_can_be_freed(jaco, start):
    robot = sp.Robot(jaco.description, "tool", rest={jaco.joint_names[3]: start[3]})
    t, first = np.linspace(0, 4, 200), np.delete(start, 3)
    path = first + np.outer(1 - np.cos(np.pi * t / 4), [0.3, 0.1, 0, 0, 0])
    skill, turn = sp.learn(sp.Demonstration(t, *robot.tool_poses(path))), sp.Pose((0.15, 0.0, 0))
    refused = sp.reproduce(skill, robot, first, objects=turn)
    direction = refused.reason.partition('direction="')[2].partition('"')[0]
    assert refused.failure.kind == "unreachable" and direction
    assert sp.reproduce(skill.free(direction=direction), robot, first, objects=turn).ok
