"""The Franka example, with Franka's own client against a simulated FR3 that aborts as the real one does.

franka-sim pins old versions of NumPy and MuJoCo, so it needs an environment of its own. All traffic is on loopback.
"""

import os
import runpy
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

import skillplan as sp

pylibfranka = pytest.importorskip("pylibfranka")
franka_sim = pytest.importorskip("franka_sim")

EXAMPLE = Path(__file__).parents[2] / "examples" / "franka_fr3.py"
LOOPBACK = "127.0.0.1"
# Its physics runs by the wall clock, so on a busy machine it falls behind the commands and measures speeds that nobody
# asked for. Here it takes one step for each command instead. Every check of the simulator stays on.
SERVER = f"""
import threading

import mujoco
from franka_sim import FrankaSimServer
from franka_sim.mujoco_franka_sim import MujocoFrankaSim


class InLockstep(MujocoFrankaSim):
    stepping = threading.Lock()

    def run_simulation(self):
        print("listening", flush=True)
        threading.Event().wait()

    def update_joint_positions(self, positions):
        with self.stepping:
            super().update_joint_positions(positions)
            self._apply_control()
            mujoco.mj_step(self.model, self.data)
            self._read_and_publish_state()


FrankaSimServer(host="{LOOPBACK}", physics_sim=InLockstep(), enable_gripper=False, enforce_motion_limits=True).start()
"""


@pytest.fixture(scope="module")
def urdf(tmp_path_factory):
    """The simulator's own FR3, less the meshes that it does not ship, and beside it the same arm as MJCF."""
    import mujoco

    tree = ElementTree.parse(Path(franka_sim.__file__).with_name("models") / "fr3.urdf")
    for link in tree.iter("link"):
        for shape in (*link.findall("visual"), *link.findall("collision")):
            link.remove(shape)
    path = tmp_path_factory.mktemp("fr3") / "fr3.urdf"
    tree.write(path)
    model = mujoco.MjModel.from_xml_path(str(path))
    model.dof_armature[:] = [0.6] * 4 + [0.2] * 3  # kg m² for the motors, without which its servo is unstable
    mujoco.mj_saveLastXML(str(path.with_suffix(".xml")), model)
    return path


@pytest.fixture
def simulator(urdf):
    environment = os.environ | {"FR3_MJCF": str(urdf.with_suffix(".xml"))}
    with subprocess.Popen([sys.executable, "-c", SERVER], env=environment, stdout=subprocess.PIPE, text=True) as server:
        try:
            # libfranka's port is fixed. Connect only once it is known to be this server that holds it.
            assert "listening\n" in server.stdout, "franka-sim did not start; is its port in use?"
            yield LOOPBACK
        finally:
            server.kill()


def test_the_example_runs(simulator, urdf, monkeypatch):
    monkeypatch.setattr(sys, "argv", [EXAMPLE.name, simulator, str(urdf)])
    names = runpy.run_path(str(EXAMPLE), run_name="__main__")
    trajectory = names["plan"].trajectory
    assert trajectory.extremes.peak(2).max() > 9.8 and trajectory.extremes.peak(1)[0] > 2.6
    np.testing.assert_allclose(names["arm"].read_once().q_d, names["home"], atol=0.02)  # its servo lags a little


def test_the_simulator_aborts_a_motion_that_is_too_quick(simulator):
    arm = pylibfranka.Robot(simulator, pylibfranka.RealtimeConfig.kIgnore)
    start = np.array(arm.read_once().q_d)
    hasty = sp.Trajectory("1234567", [0, 0.2], [start, start + 0.1], np.zeros((2, 7)), np.zeros((2, 7)))
    with pytest.raises(Exception, match="discontinuity"):
        runpy.run_path(str(EXAMPLE))["run"](arm, hasty)
