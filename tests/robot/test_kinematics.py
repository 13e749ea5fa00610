import pickle

import numpy as np
import pytest
from builders import joint, link, write_odd_arm, write_robot
from oracles import ExactArm
from scipy.spatial.transform import Rotation

import skillplan as sp
from skillplan import demo
from skillplan.robot.kinematics import tool_motion

BASE = sp.Pose((0.3, -0.2, 0.5), (0.1, 0.2, 0.3, 0.9))


def assert_equals_pinocchio(robot, oracle):
    qs = np.random.default_rng(0).uniform(-7, 7, (10, len(robot.joint_names)))
    for q, position, orientation in zip(qs, *robot.tool_poses(qs)):
        ours, theirs = robot.link_poses(q), oracle.link_matrices(q)
        assert ours.keys() == theirs.keys()
        assert np.allclose([pose.matrix for pose in ours.values()], [theirs[name] for name in ours], atol=1e-9, rtol=0)
        assert np.allclose(sp.Pose(position, orientation).matrix, theirs[robot.tool], atol=1e-9, rtol=0)
    assert np.array_equal([robot.hard_lower, robot.hard_upper], [oracle.lower, oracle.upper])


def assert_jacobians_equal_differences(robot):
    dofs, step = len(robot.joint_names), 1e-6
    for state in np.random.default_rng(0).normal(0, 1.5, (5, 2 * dofs)):
        motion = tool_motion(robot.joints, state[None])
        before, after = (tool_motion(robot.joints, state + h * np.eye(dofs, 2 * dofs)) for h in (-step, step))
        turns = (Rotation.from_quat(after.orientations) * Rotation.from_quat(before.orientations).inv()).as_rotvec()
        jacobian = np.hstack([after.positions - before.positions, turns]).T / (2 * step)
        assert np.allclose(robot.jacobian(state[:dofs]), jacobian, atol=1e-7)
        assert np.allclose(motion.twists[0], jacobian @ state[dofs:], atol=1e-7)
        assert np.allclose(motion.twist_jacobians[0], (after.twists - before.twists) / (2 * step), atol=1e-7)


def test_real_robots(robot_name, real_robot, robot_files):
    robot = real_robot(robot_name)
    oracle = ExactArm(robot_files(robot_name)[0], robot.joint_names)
    assert_equals_pinocchio(robot, oracle)
    assert np.array_equal(robot.max_velocity, oracle.max_velocity)
    assert_jacobians_equal_differences(robot)


def test_the_demo_robot():
    assert_equals_pinocchio(demo.robot(), ExactArm(demo.URDF, demo.robot().joint_names))


@pytest.mark.parametrize("options", [{}, {"base": BASE}, {"base": BASE, "rest": {"grip": 0.7}}])
@pytest.mark.parametrize(
    ("tool", "names"),
    [("tool", "turn slide bend roll"), ("counterweight", "turn slide"), ("c", "turn slide bend")],
)
def test_every_kind_of_joint(tmp_path, tool, names, options):
    urdf = write_odd_arm(tmp_path)
    robot = sp.Robot.from_urdf(urdf, tool, **options)
    assert robot.joint_names == tuple(names.split())
    assert_equals_pinocchio(robot, ExactArm(urdf, robot.joint_names, **options))
    assert_jacobians_equal_differences(robot)


def test_a_chain_joint_may_mimic_one_on_a_side_branch(tmp_path):
    urdf = write_odd_arm(tmp_path)
    robot = sp.Robot.from_urdf(urdf, "thumb")
    assert robot.joint_names[-1] == "grip"
    assert_equals_pinocchio(robot, ExactArm(urdf, robot.joint_names))
    assert_jacobians_equal_differences(robot)


def test_a_mimics_limits_bind_its_source(tmp_path):
    follower = joint("follow", "revolute", "b", "c", span=(-1, 2), mimic=("lead", -2, 1))
    urdf = write_robot(tmp_path / "a.urdf", *map(link, "abc"), joint("lead", "revolute", "a", "b"), follower)
    robot = sp.Robot.from_urdf(urdf, "c")
    assert (robot.lower, robot.upper, robot.max_velocity) == (-0.5, 1, 1)


def test_many_poses_at_once_equal_one_at_a_time():
    robot, qs = demo.robot(), np.random.default_rng(0).normal(size=(2050, 6))
    positions = robot.tool_poses(np.asfortranarray(qs))[0]
    for row in (0, 1023, 1024, 2049):
        assert np.allclose(positions[row], robot.tool_pose(qs[row]).position)


def test_a_pickled_robot_is_the_same_robot(tmp_path):
    robot = sp.Robot.from_urdf(write_odd_arm(tmp_path), "tool", base=BASE, rest={"grip": 0.7}).holding(sp.Sphere(0.1))
    twin, q = pickle.loads(pickle.dumps(robot)), [1, 0.2, 2, 1]
    assert twin.link_poses(q) == robot.link_poses(q)
    assert np.array_equal(twin.spheres(q)[0], robot.spheres(q)[0])


def test_assigning_a_base_is_refused_rather_than_ignored(tmp_path):
    with pytest.raises(AttributeError, match="make a new one"):
        sp.Robot.from_urdf(write_odd_arm(tmp_path), "tool").base = BASE


@pytest.mark.parametrize(
    ("tool", "rest", "message"),
    [
        ("hand", {}, "no link 'hand'; its links are: root, a,"),
        ("root", {}, "No joint moves"),
        ("tool", {"bent": 1}, "no joint that can be held still; those are: .*grip"),
        ("tool", {"grip": 2}, "its range is 0.2 to 1"),
    ],
)
def test_bad_choices_are_refused(tmp_path, tool, rest, message):
    with pytest.raises(sp.SkillplanError, match=message):
        sp.Robot.from_urdf(write_odd_arm(tmp_path), tool, rest=rest)
