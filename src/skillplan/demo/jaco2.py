"""A Kinova JACO2, modelled from its published dimensions."""

from functools import cache
from pathlib import Path

import numpy as np

from skillplan.geometry.arrays import Floats
from skillplan.robot.robot import Robot

URDF = Path(__file__).with_name("jaco2.urdf")


@cache
def robot() -> Robot:
    """Six joints, `joint_1` to `joint_6`, and the tool link `tool`."""
    return Robot.from_urdf(URDF, tool="tool")


def starts() -> Floats:
    """Joint angles (3, 6) of three starts that no demonstration had, with the hand pointing down."""
    return np.array(
        [
            [4.20, 3.68, 1.53, 5.97, 0.74, 1.32],
            [4.37, 3.29, 1.36, 5.85, 1.01, 1.32],
            [4.08, 3.99, 1.78, 6.05, 0.67, 1.32],
        ]
    )
