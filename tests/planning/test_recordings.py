"""Real recordings on real arms."""

import json

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import skillplan as sp


def test_the_authors_example(data, real_robot, tool_path):
    skill, robot = sp.learn(sp.load_demonstrations(data / "demos/jaco6_box")), real_robot("jaco6")
    start = sp.Target([0.2054, -0.4722, 0.2625])
    scene = sp.Scene([sp.Box((0.09, 0.06, 0.28), pose=sp.Pose((0.32, -0.32, 0.13)))])
    plan = sp.reproduce(skill, robot, start, scene)
    assert not sp.check(sp.reproduce(skill, robot, start).trajectory, robot, scene).ok
    assert plan.clearance > 0.015
    assert np.linalg.norm(tool_path(plan)[[0, -1]] - [start.position, skill.positions(1.0)], axis=1).max() < 0.012


def test_pouring_ends_where_it_was_taught_relative_to_its_moved_object(data, real_robot):
    taught = sp.load_demonstrations(data / "demos/panda_pouring")
    ends = np.array([demo.positions[-1] for demo in taught])
    cup, robot = sp.Pose(ends.mean(axis=0)), real_robot("panda")
    skill = sp.learn(sp.load_demonstrations(data / "demos/panda_pouring", objects={"cup": cup}))
    moved = sp.Pose(np.add(cup.position, (0.09, 0.12, 0)), Rotation.from_euler("z", 30, degrees=True).as_quat())
    start = sp.Pose(taught[0].positions[0], taught[0].orientations[0])
    plan = sp.reproduce(skill, robot, start, objects={"cup": moved})
    ending = cup @ moved.inverse() @ robot.tool_pose(plan.trajectory.positions[-1])
    assert (ending.position > ends.min(axis=0) - 0.005).all() and (ending.position < ends.max(axis=0) + 0.005).all()
    turns = Rotation.from_quat([demo.orientations[-1] for demo in taught])
    widest = (turns * turns.mean().inv()).magnitude().max()
    assert (Rotation.from_quat(ending.orientation) * turns.mean().inv()).magnitude() < max(widest, 0.02)


@pytest.mark.parametrize("name", ["iiwa_box", "jaco6_box_hard", "panda_drawer_hard"])
def test_suite_problems_pass_through_the_taught_ending(data, name, tool_path):
    suite = json.loads((data / f"problems/{name}.json").read_text())
    robot = sp.Robot.from_urdf(data / suite["robot"], suite["tool"], suite["srdf"] and data / suite["srdf"])
    skill = sp.learn(sp.load_demonstrations(data / suite["demos"], robot=robot))
    for problem in suite["problems"][:10]:
        scene = sp.Scene.from_dict({"obstacles": problem["obstacles"]})
        path = tool_path(sp.reproduce(skill, robot, problem["start"], scene, time_budget=5))
        gaps = np.linalg.norm(np.array(suite["corridor"])[:, None, :3] - path, axis=2).min(axis=1)
        assert gaps.max() < suite["metres"]


def test_the_tolerance_carries_a_wrist_straight_past_its_singularity(data):
    """Simulated on a UR5e. Followed exactly, the tilted path would flip two joints by half a turn each."""
    robot, t = sp.Robot.from_urdf(data / "robots/ur5e/ur5e.urdf", "tool0"), np.linspace(0, 6, 300)
    start = np.array([0.3, -1.2, 1.4, -0.6, 0.4, 0.2])
    path = start + np.outer(1 - np.cos(np.pi * t / 6), [0.25, 0, 0, 0, -0.4, 0])
    skill = sp.learn(sp.Demonstration(t, *robot.tool_poses(path))).keep(angle_tolerance=0.1)
    plan = sp.reproduce(
        skill, robot, start, objects=sp.Pose(orientation=Rotation.from_rotvec([0.02, 0.02, 0]).as_quat())
    )
    assert np.ptp(plan.trajectory.positions[:, [3, 5]], axis=0).max() < 1 and not plan.slowdowns
