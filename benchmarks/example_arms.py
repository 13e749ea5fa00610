"""Arms from the `example-robot-data` package on PyPI: industrial, collaborative, low-cost and humanoid."""

from functools import cache
from importlib.metadata import distribution
from pathlib import Path

from exact_judge import Judge

import skillplan as sp

# name -> (URDF, tool, SRDF or None)
ARMS = {
    "ur3": ("ur_description/urdf/ur3_robot.urdf", "tool0", None),
    "ur5": ("ur_description/urdf/ur5_robot.urdf", "tool0", "ur_description/srdf/ur5.srdf"),
    "ur10": ("ur_description/urdf/ur10_robot.urdf", "tool0", None),
    "panda": ("panda_description/urdf/panda.urdf", "panda_hand_tcp", "panda_description/srdf/panda.srdf"),
    "kinova": ("kinova_description/robots/kinova.urdf", "j2s6s200_end_effector", "kinova_description/srdf/kinova.srdf"),
    "xarm7": ("xarm_description/urdf/xarm7.urdf", "link_eef", "xarm_description/srdf/xarm7.srdf"),
    "z1": ("z1_description/urdf/z1.urdf", "link06", "z1_description/srdf/z1.srdf"),
    "so100": ("so_arm_description/urdf/so100.urdf", "gripper", None),
    "so101": ("so_arm_description/urdf/so101.urdf", "gripper_frame_link", None),
    "baxter": (
        "baxter_description/urdf/baxter.urdf",
        "left_gripper",
        "baxter_description/srdf/baxter_manipulation.srdf",
    ),
    "pr2": ("pr2_description/urdf/pr2.urdf", "r_gripper_tool_frame", "pr2_description/srdf/pr2.srdf"),
    "tiago": ("tiago_description/robots/tiago_no_hand.urdf", "arm_tool_link", None),
    "talos": ("talos_data/robots/talos_left_arm.urdf", "gripper_left_base_link", None),
    "finger": ("finger_edu_description/robots/finger_edu.urdf", "finger_tip_link", None),
}


def arm_files(name):
    """(urdf, tool, srdf or None)"""
    robots = Path(distribution("example-robot-data").locate_file("cmeel.prefix/share/example-robot-data/robots"))
    urdf, tool, srdf = ARMS[name]
    return robots / urdf, tool, srdf and robots / srdf


@cache
def load_arm(name):
    """The robot, and a judge of it on its exact meshes."""
    urdf, tool, srdf = arm_files(name)
    robot = sp.Robot.from_urdf(urdf, tool, srdf)
    return robot, Judge(urdf, tool, srdf, robot.joint_names)
