"""MuJoCo models, with MuJoCo itself as the oracle."""

import mujoco
import numpy as np
import pytest

import skillplan as sp

MODEL = """<mujoco model="odd"><default><joint range="-120 120"/><geom size="0.03"/></default>
  <asset><mesh name="wedge" vertex="0 0 0  0.1 0 0  0 0.2 0  0 0 0.1"/></asset>
  <worldbody><geom type="plane" size="0 0 1"/>
    <body name="post" pos="0.1 0 0.3" euler="0 10 20"><joint name="waist" axis="0 0 1" ref="30"/>
      <geom type="capsule" fromto="0 0 0 0 0.05 0.2"/>
      <body name="boom" pos="0 0.05 0.3" euler="30 0 0">
        <joint name="lift" axis="0 1 1" pos="0.02 0 -0.03" actuatorfrcrange="-20 20"/>
        <joint name="extend" type="slide" axis="1 0 0" range="0 0.2" ref="0.05"/>
        <geom type="box" size="0.1 0.02 0.03" pos="0.1 0 0" euler="10 20 30"/>
        <geom size="0.5" contype="0" conaffinity="0" mass="0"/>
        <body name="hand" pos="0.3 0 0"><joint name="twin" axis="0 1 0" ref="10" limited="false"/>
          <geom type="mesh" mesh="wedge" pos="0 0.01 0"/><geom type="ellipsoid" size="0.02 0.03 0.05" pos="0.1 0 0"/>
          <geom type="cylinder" size="0.01 0.05" pos="0 0 -0.1"/>
          <site name="tip" pos="0.15 0 0.01" euler="0 90 0"/></body></body></body></worldbody>
  <equality><joint joint1="twin" joint2="lift" polycoef="0.1 -0.5 0 0 0"/></equality>
  <actuator><motor joint="waist" gear="50" ctrlrange="-1 1"/><position joint="extend" ctrlrange="0 0.2"/></actuator>
</mujoco>"""


@pytest.fixture
def robot(tmp_path):
    (tmp_path / "odd.xml").write_text(MODEL)
    return sp.Robot.from_mjcf(tmp_path / "odd.xml", "tip")


def test_joints_and_limits(robot):
    assert robot.joint_names == ("waist", "lift", "extend")
    np.testing.assert_allclose(robot.upper, [2 * np.pi / 3, 2 * np.pi / 3, 0.2])
    np.testing.assert_array_equal(robot.max_effort, [50, 20, np.inf])


def test_bodies_shapes_and_inertias_are_where_mujoco_has_them(robot):
    model, rng = mujoco.MjModel.from_xml_string(MODEL), np.random.default_rng(0)
    state, q = mujoco.MjData(model), rng.uniform(robot.lower, robot.upper)
    state.qpos = [*q, np.radians(10) + 0.1 - 0.5 * q[1]]
    mujoco.mj_forward(model, state)
    assert np.abs(state.efc_pos[: state.ne]).max() < 1e-12
    tip, poses = robot.tool_pose(q).matrix, robot.link_poses(q)
    np.testing.assert_allclose(tip[:3], np.c_[state.site_xmat.reshape(3, 3), state.site_xpos[0]], atol=1e-9)
    for link, inertia in robot.description.inertias.items():
        ours, theirs = poses[link].matrix[:3, :3], state.body(link).ximat.reshape(3, 3)
        np.testing.assert_allclose(poses[link].apply(inertia.centre), state.body(link).xipos, atol=1e-9)
        expected = theirs * model.body(link).inertia @ theirs.T
        np.testing.assert_allclose(ours @ inertia.tensor @ ours.T, expected, atol=1e-9)
    solids = robot.description.solids
    scene = sp.Scene(one.moved(poses[link] @ one.pose) for link in solids for one in solids[link].read())
    model.geom_group[3] = 5  # the ball that is only drawn
    hits = []
    for target in np.repeat(state.geom_xpos, 10, axis=0):
        way = rng.normal(size=3) * (1, 1, 0.05) - (0, 0, 0.3)
        way /= np.linalg.norm(way)
        groups, geom = np.array([1, 0, 0, 0, 0, 0], np.uint8), np.zeros(1, np.int32)
        hits.append(target + way * (mujoco.mj_ray(model, state, target - way, way, groups, 1, -1, geom) - 1))
    assert -0.002 < scene.distance(hits).min() <= scene.distance(hits).max() < 1e-6


def test_it_plans(robot):
    assert sp.move(robot, [0, 0, 0.1], [1, -0.3, 0.2]).ok
