import numpy as np
import pytest
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

import skillplan as sp
from skillplan import demo


@pytest.fixture(scope="session")
def start():
    return demo.starts()[0]


@pytest.fixture(scope="session")
def plan(box_skill, jaco, start):
    """The demo's skill, past the demo's obstacle."""
    return sp.reproduce(box_skill, jaco, start, demo.scene())


@pytest.fixture(scope="session")
def tool_path():
    """plan -> (200, 3) tool positions"""
    return lambda plan: plan.robot.tool_poses(plan.trajectory.at(np.linspace(0, plan.trajectory.duration, 200)))[0]


@pytest.fixture(scope="session")
def missed():
    """plan, points -> metres from the tool's path to the furthest of them"""

    def measure(plan, points):
        path = plan.robot.tool_poses(plan.trajectory.at(np.linspace(0, plan.trajectory.duration, 3000)))[0]
        return KDTree(path).query(np.atleast_2d(points))[0].max()

    return measure


@pytest.fixture(scope="session")
def carrying(jaco, start):
    """Simulated: an upright cup is carried to one place and let go. Its heading is free."""
    rng, s = np.random.default_rng(0), np.linspace(0, 1, 200)
    home, ease = jaco.tool_pose(start), (s * s * (3 - 2 * s))[:, None]
    demos = []
    for heading in np.linspace(-0.9, 0.9, 7):
        first, last = home.position + rng.normal(0, 0.05, 3), np.array([0.4, -0.1, 0.25]) + rng.normal(0, 0.002, 3)
        turn = Rotation.from_rotvec(np.outer(np.ones(200), [*rng.normal(0, 0.005, 2), heading]))
        orientations = (turn * Rotation.from_quat(home.orientation)).as_quat()
        channels = {"gripper": (s > 0.8) * 1.0}
        demos.append(sp.Demonstration(6 * s, first + ease * (last - first), orientations, channels=channels))
    return sp.learn(demos)
