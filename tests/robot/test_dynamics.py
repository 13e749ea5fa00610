import re

import numpy as np
import pinocchio as pin
import pytest
from builders import random_pose, write_odd_arm
from oracles import se3
from timed_paths import Arm

import skillplan as sp
from skillplan.timing.envelope import TORQUE, follow_envelope
from skillplan.timing.path import load_table

# joint -> (the planned joint that drives it or None, multiplier, offset)
DRIVES = {name: (dof, 1, 0) for dof, name in enumerate(("turn", "slide", "bend", "roll"))} | {
    "twin": (2, -1.5, 0.2),
    "balance": (1, -2, 0.1),
    "grip": (None, 0, 0.5),
    "oppose": (None, 0, -0.6),
}


def heavy_odd_arm(folder, rng, efforts=(1e4,) * 4):
    """With random inertias, and limits in place of its continuous joint, whose angle Pinocchio stores otherwise."""

    def with_inertia(link):
        root = rng.normal(0, 0.1, (3, 3))
        tensor = root @ root.T
        entries = " ".join(f'i{"xyz"[i]}{"xyz"[j]}="{tensor[i, j]}"' for i in range(3) for j in range(i, 3))
        xyz, rpy = (" ".join(map(str, row)) for row in rng.normal(0, 0.2, (2, 3)))
        mass = f'<mass value="{rng.uniform(0.5, 3)}"/>'
        return f'{link[0]}<inertial><origin xyz="{xyz}" rpy="{rpy}"/>{mass}<inertia {entries}/></inertial>'

    path = write_odd_arm(folder)
    text = re.sub(r"<link [^>]*>", with_inertia, path.read_text()).replace("continuous", "revolute")
    for name, effort in zip(DRIVES, efforts):
        text = re.sub(f'(<joint name="{name}".*?effort=")1"', rf'\g<1>{effort}"', text, count=1)
    path.write_text(text)
    return path


def test_torques_equal_pinocchios_with_mimics_branches_a_tilted_base_and_loads(tmp_path):
    rng = np.random.default_rng(0)
    urdf, base = heavy_odd_arm(tmp_path, rng), random_pose(rng)
    box, can, ball = random_pose(rng), random_pose(rng), random_pose(rng)
    parts = [sp.Cylinder(0.1, 0.3, pose=can, mass=0.5), sp.Sphere(0.1, pose=ball, mass=0.7)]
    robot = sp.Robot.from_urdf(urdf, "tool", base=base, rest={"grip": 0.5})
    robot = robot.holding(sp.Box((0.1, 0.2, 0.3), pose=box, mass=2.0)).holding(sp.Compound(parts, pose=box))

    model = pin.buildModelFromXML(re.sub("<mimic[^>]*>", "", urdf.read_text()))
    model.gravity.linear = se3(base).rotation.T @ [0, 0, -9.81]
    tool = model.frames[model.getFrameId("tool")]
    for inertia, pose in (
        (pin.Inertia.FromBox(2.0, 0.1, 0.2, 0.3), box),
        (pin.Inertia.FromCylinder(0.5, 0.1, 0.3), box @ can),
        (pin.Inertia.FromSphere(0.7, 0.1), box @ ball),
        (pin.Inertia(1.5, np.zeros(3), np.zeros((3, 3))), sp.Pose((0.1, 0.2, 0.3))),
    ):
        model.appendBodyToJoint(tool.parentJoint, inertia, tool.placement * se3(pose))
    gears, offsets = np.zeros((model.nv, 4)), np.zeros(model.nv)
    for name, (dof, multiplier, offset) in DRIVES.items():
        index = model.joints[model.getJointId(name)].idx_v
        gears[index, dof or 0], offsets[index] = multiplier, offset

    states, data = rng.normal(size=(3, 20, 4)), model.createData()
    expected = [pin.rnea(model, data, gears @ q + offsets, gears @ v, gears @ a) @ gears for q, v, a in zip(*states)]
    loads = load_table([(0, 1, 1.5, (0.1, 0.2, 0.3)), (2, 3, 50.0, (0, 0, 0))])
    np.testing.assert_allclose(robot.dynamics.torques(states, np.full(20, 0.5), loads), expected, atol=1e-9)


def test_no_peak_of_torque_is_stepped_over_on_sliding_and_mimicking_joints(tmp_path):
    for seed in range(6):
        rng = np.random.default_rng(seed)
        robot = sp.Robot.from_urdf(heavy_odd_arm(tmp_path, np.random.default_rng(0)), "tool")
        trajectory = sp.Trajectory(robot.joint_names, [0, 1, 1.4, 3], *rng.uniform(-1, 1, (3, 4, 4)))
        states = np.array([trajectory.at(np.linspace(0, 3, 6000), order) for order in range(3)])
        peaks = np.abs(robot.dynamics.torques(states)).max(axis=0)
        efforts = np.where(np.arange(4) == seed % 4, 0.998 * peaks, 1e4)
        robot = sp.Robot.from_urdf(heavy_odd_arm(tmp_path, np.random.default_rng(0), efforts), "tool")
        assert follow_envelope(robot, trajectory, load_table([])).amounts[TORQUE, seed % 4] > 0


@pytest.mark.parametrize(
    ("options", "credible", "checked"),
    [
        ({}, True, True),
        ({"effort": (60, 20, 30, 10)}, True, True),  # too weak to reach straight out, as real arms can be
        ({"masses": (0, 0, 0, 0)}, False, False),
        ({"masses": (4, 0, 2, 1)}, False, False),
        ({"effort": (1, 1, 1, 1)}, False, False),
        ({"masses": (1, 1, 1, 1), "size": 1.0}, False, True),
        ({"masses": (10, 10, 10, 10), "size": 1.0}, False, False),
    ],
)
def test_doubtful_inertias_block_nothing_and_are_reported(tmp_path, options, credible, checked):
    robot = Arm(tmp_path, **options).robot
    assert ("inertia" not in robot.assumed_limits) == credible
    assert np.isfinite(robot.dynamics.max_effort).all() == checked
    if not credible:
        assert sp.move(robot, [0, 0, 0, 0], [1, 0.3, 0, 0]).ok
