"""Every limit and inertia that a robot's files state reaches the robot."""

import numpy as np
import pytest

import skillplan as sp

URDF = """<robot name="r"><link name="a"/><link name="b">{link}</link>
    <joint name="left_j" type="revolute"><parent link="a"/><child link="b"/>
    <limit lower="-2" upper="3" velocity="2" {limit}/>{more}</joint></robot>"""


@pytest.fixture
def arm(tmp_path):
    def load(limits=None, limit='effort="40"', more="", link="", **options):
        (tmp_path / "r.urdf").write_text(URDF.format(limit=limit, more=more, link=link))
        (tmp_path / "l.yaml").write_text(limits or "")
        return sp.Robot.from_urdf(tmp_path / "r.urdf", "b", limits=limits and tmp_path / "l.yaml", **options)

    return load


def ranges(robot):
    return [*robot.hard_lower, *robot.lower, *robot.upper, *robot.hard_upper]


def test_the_tightest_position_limits_hold_and_the_hard_stops_are_kept(arm):
    safety = '<safety_controller k_velocity="1" soft_lower_limit="-1.9" soft_upper_limit="3.5"/>'
    assert ranges(arm(more=safety)) == [-2, -1.9, 3, 3]
    assert ranges(arm(more='<safety_controller soft_lower_limit="0" soft_upper_limit="0"/>')) == [-2, -2, 3, 3]
    assert ranges(arm("joint_limits: {left_j: {min_position: -2.5, max_position: 1}}", more=safety)) == [
        -2.5,
        -1.9,
        1,
        3,
    ]
    soft = "joint_limits: {left_j: {has_soft_limits: %s, soft_lower_limit: 0.1, soft_upper_limit: 0.9, k_position: 9}}"
    assert ranges(arm(soft % "true")) == [-2, 0.1, 0.9, 3]
    assert ranges(arm(soft % "false")) == [-2, -2, 3, 3]
    with pytest.raises(sp.SkillplanError, match="no position"):
        arm(more='<safety_controller soft_lower_limit="4" soft_upper_limit="5"/>')


def test_what_no_file_states_is_listed_as_assumed(arm):
    assert arm().assumed_limits == dict.fromkeys(["acceleration", "jerk", "inertia"], ("left_j",))
    for placeholder in ("0", "-1", "1e9"):
        robot = arm(limit=f'effort="{placeholder}"')
        assert np.isinf(robot.max_effort).all() and "effort" in robot.assumed_limits
    robot = arm(limit='effort="40" acceleration="9" deceleration="7" jerk="300"')
    assert list(robot.assumed_limits) == ["inertia"]
    assert (*robot.max_acceleration, *robot.max_jerk, *robot.max_effort) == (7, 300, 40)


@pytest.mark.parametrize("nesting", ["%s", "/**: {ros__parameters: %s}", "a: {ros__parameters: {planning: %s}}"])
@pytest.mark.parametrize("name", ["left_j", "$(arg prefix)j", "$(arg prefix)left_j"])
def test_limits_files_of_moveit_ros2_control_and_kinova(arm, nesting, name):
    robot = arm(
        nesting % f"{{joint_limits: {{{name}: {{max_acceleration: 0.8, max_jerk: 50, max_effort: 9}}}},"
        " default_velocity_scaling_factor: 0.1, default_acceleration_scaling_factor: 0.5,"
        " cartesian_limits: {max_trans_vel: 0.25, max_trans_acc: 2}}"
    )
    found = [*robot.max_velocity, *robot.max_acceleration, *robot.max_jerk, *robot.max_effort, robot.max_tool_speed]
    assert found == [0.2, 0.4, 50, 9, 0.25]


def test_the_lower_top_speed_holds(arm):
    stated = "cartesian_limits: {max_trans_vel: 0.25}"
    assert [arm(stated, max_tool_speed=speed).max_tool_speed for speed in (0.1, 1)] == [0.1, 0.25]
    assert arm(max_tool_speed=1).holding(sp.Sphere(0.1)).max_tool_speed == 1


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("default_velocity_scaling_factor: 10", "at most 1"),
        ("default_velocity_scaling: 0.1", "did you mean"),
        ("joint_limits: {}\nleft_j: {max_velocity: 1}", "no joint_limits section|outside"),
        ("a: {joint_limits: {left_j: {max_velocity: 1}}}\nb: {joint_limits: {left_j: {}}}", "several different"),
    ],
)
def test_a_limit_that_would_be_lost_is_refused(arm, text, complaint):
    with pytest.raises(sp.SkillplanError, match=complaint):
        arm(text)


def test_the_velocity_limit_follows_the_braking_curve_near_a_stop(arm):
    robot = arm(more='<position_based_velocity_limits velocity_offset="0.3" deceleration_limit="6"/>')
    q = np.linspace(robot.lower, robot.upper, 50)
    lowest, highest = robot.velocity_limits(q)
    np.testing.assert_allclose(highest, np.minimum(2, np.sqrt(12 * (3 - q)) - 0.3) - 0.001)
    np.testing.assert_allclose(lowest, np.maximum(-2, 0.3 - np.sqrt(12 * (q + 2))) + 0.001)
    assert highest.min() > 0 > lowest.max()
    np.testing.assert_array_equal(arm().velocity_limits([[-2.0], [3.0]]), [[[-2], [-2]], [[2], [2]]])


def test_an_inertia_is_the_one_that_pinocchio_reads(arm, tmp_path):
    inertial = """<inertial><origin xyz="0.1 0.2 0.3" rpy="0.4 -0.7 1.2"/><mass value="2.5"/>
        <inertia ixx="0.3" ixy="0.01" ixz="-0.02" iyy="0.2" iyz="0.03" izz="0.25"/></inertial>"""
    ours = arm(link=inertial).description.inertias
    pin = pytest.importorskip("pinocchio")
    theirs = pin.buildModelFromUrdf(str(tmp_path / "r.urdf")).inertias[1]
    assert list(ours) == ["b"]
    np.testing.assert_allclose([ours["b"].mass, *ours["b"].centre], [theirs.mass, *theirs.lever])
    np.testing.assert_allclose(ours["b"].tensor, theirs.inertia)
