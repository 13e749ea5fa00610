"""Files that other people's robots recorded."""

import numpy as np
import pytest

import skillplan as sp
from skillplan.formats.recordings import describe_recordings


def chain(folder, joints):
    """A robot with these joints, each (name, xyz, rpy) and turning about its own z, and then a fixed flange."""
    parts = [f'<link name="link_{at}"/>' for at in range(len(joints) + 1)]
    for at, (name, xyz, rpy) in enumerate(joints):
        parts.append(
            f'<joint name="{name}" type="{"fixed" if name == "flange" else "revolute"}">'
            f'<parent link="link_{at}"/><child link="link_{at + 1}"/><origin xyz="{xyz}" rpy="{rpy}"/>'
            '<axis xyz="0 0 1"/><limit lower="-3" upper="3" velocity="1" effort="1"/></joint>'
        )
    (folder / "chain.urdf").write_text(f'<robot name="chain">{"".join(parts)}</robot>')
    return sp.Robot.from_urdf(folder / "chain.urdf", tool=f"link_{len(joints)}")


def stand_in(folder, names):
    """The samples come without their robots, and any chain with their joints' names can read them."""
    return chain(folder, [(name, "0.1 0 0", "1 0 0") for name in [*names, "flange"]])


def test_joints_and_poses_of_one_recording_agree(data, real_robot):
    robot = real_robot("jaco7")
    path, names = data / "formats/jaco7_no_header.txt", ["t", *robot.joint_names, "x", "y", "z", "qx", "qy", "qz", "qw"]
    (from_joints,) = sp.load_demonstrations(path, robot, columns=names)
    (from_poses,) = sp.load_demonstrations(path, columns=names)
    # The recorded point is some 2 cm from the URDF's tool.
    assert np.linalg.norm(from_joints.positions[[0, -1]] - from_poses.positions[[0, -1]], axis=1).max() < 0.03


def test_a_ur_logs_tool_is_where_its_joints_put_it(data, tmp_path):
    """With the Denavit-Hartenberg lengths of a UR3, whose first frame is `base`."""
    quarter = np.pi / 2
    ur3 = chain(
        tmp_path,
        [
            ("shoulder_pan_joint", "0 0 0.1519", f"0 0 {np.pi}"),
            ("shoulder_lift_joint", "0 0 0", f"{quarter} 0 0"),
            ("elbow_joint", "-0.24365 0 0", "0 0 0"),
            ("wrist_1_joint", "-0.21325 0 0.11235", "0 0 0"),
            ("wrist_2_joint", "0 -0.08535 0", f"{quarter} 0 0"),
            ("wrist_3_joint", "0 0.0819 0", f"{-quarter} 0 0"),
        ],
    )
    (from_joints,) = sp.load_demonstrations(data / "formats/ur_rtde.csv", ur3)
    (from_poses,) = sp.load_demonstrations(data / "formats/ur_rtde.csv")
    np.testing.assert_allclose(from_joints.positions[[0, -1]], from_poses.positions[[0, -1]], atol=0.005)
    assert abs(from_joints.orientations[0] @ from_poses.orientations[0]) > 0.999


def test_tum(data):
    (demonstration,) = sp.load_demonstrations(data / "formats/tum.txt")
    np.testing.assert_allclose(demonstration.positions, np.loadtxt(data / "formats/tum.txt")[:, 1:4])


@pytest.mark.parametrize(
    ("sample", "joints", "units", "count", "channels"),
    [
        ("ros1_reem.bag", [f"arm_right_{at}_joint" for at in range(1, 8)], (), 1, []),
        ("rostopic_echo.csv", [f"joint_{at}" for at in range(6)], (), 1, []),
        ("lerobot_v3_so101", ["shoulder_pan", "shoulder_lift", "elbow_flex", "wrist_flex"], "percent", 4, ["gripper"]),
    ],
)
def test_joint_recordings(sample, joints, units, count, channels, data, tmp_path):
    demonstrations = sp.load_demonstrations(data / "formats" / sample, stand_in(tmp_path, joints), units=units)
    assert [list(demonstration.channels) for demonstration in demonstrations] == [channels] * count
    assert all(0.1 < demonstration.duration < 20 for demonstration in demonstrations)


def test_a_still_arm_is_refused_as_such(data, tmp_path):
    bag = data / "formats/ros2_kuka_stationary"
    for robot in (None, stand_in(tmp_path, [f"lbr_joint_{at}" for at in range(7)])):
        with pytest.raises(sp.SkillplanError, match="stands still"):
            sp.load_demonstrations(bag, robot)
    signals = describe_recordings(bag)["recordings"][0]["signals"]
    assert signals["/joint_states/lbr_joint_0/position"]["max"] == pytest.approx(-0.8656, abs=1e-3)
