"""A Kinova JACO2, modelled from its published dimensions."""

import tempfile
from functools import cache
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from skillplan.geometry.arrays import Floats
from skillplan.robot.robot import Robot

URDF = Path(__file__).with_name("jaco2.urdf")


@cache
def robot() -> Robot:
    """Six joints, `joint_1` to `joint_6`, and the tool link `tool`."""
    return Robot.from_urdf(URDF, tool="tool")


def gripper_urdf() -> str:
    """The text of a URDF for the same arm with a parallel gripper, whose joint is `finger`."""
    arm, gripper = (ElementTree.parse(path).getroot() for path in (URDF, URDF.with_name("gripper.xml")))
    arm.remove(*arm.findall("link[@name='hand']"))
    arm.extend(gripper)
    return ElementTree.tostring(arm, "unicode")


@cache
def gripper_robot() -> Robot:
    """As `robot`, with fingers that move."""
    with tempfile.TemporaryDirectory() as folder:
        urdf = Path(folder) / "jaco2_gripper.urdf"
        urdf.write_text(gripper_urdf(), "utf-8")
        return Robot.from_urdf(urdf, tool="tool")


def starts() -> Floats:
    """Joint angles (3, 6) of three starts that no demonstration had, with the hand pointing down."""
    return np.array(
        [
            [4.20, 3.68, 1.53, 5.97, 0.74, 1.32],
            [4.37, 3.29, 1.36, 5.85, 1.01, 1.32],
            [4.08, 3.99, 1.78, 6.05, 0.67, 1.32],
        ]
    )
