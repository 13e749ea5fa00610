"""Arms with masses, random paths for them, and a judge of limits that uses only finite differences and Pinocchio."""

import numpy as np
import pinocchio as pin
from scipy.interpolate import BSpline, CubicSpline
from scipy.ndimage import gaussian_filter1d

import skillplan as sp
from skillplan.geometry.splines import fit_hermite
from skillplan.timing.path import JointPath

TICK = 1e-3
AXES = ("0 0 1", "0 1 0", "0 1 0", "1 0 0")


def arm_urdf(limit="", effort=(60, 60, 30, 10), more="", masses=(4, 3, 2, 1), size=None):
    """Four joints, with links of 0.3 m along x. `limit` holds further attributes, and `more` further elements."""
    text = '<link name="link0"/>'
    for i, (axis, torque, mass) in enumerate(zip(AXES, effort, masses), 1):
        moment = size or 0.01 * mass
        tensor = f'<inertia ixx="{moment / 2}" iyy="{moment}" izz="{moment}" ixy="0" ixz="0" iyz="0"/>'
        inertial = f'<inertial><origin xyz=".15 0 .01"/><mass value="{mass}"/>{tensor}</inertial>' if mass else ""
        shape = '<collision><origin xyz=".15 0 0"/><geometry><box size=".2 .04 .04"/></geometry></collision>'
        text += (
            f'<link name="link{i}">{inertial}{shape}</link><joint name="joint{i}" type="revolute">'
            f'<parent link="link{i - 1}"/><child link="link{i}"/><origin xyz=".3 0 0"/><axis xyz="{axis}"/>'
            f'<limit lower="-2.5" upper="2.5" velocity="2" effort="{torque}" {limit}/>{more}</joint>'
        )
    flange = '<parent link="link4"/><child link="tool"/><origin xyz=".3 0 0"/>'
    return f'<robot name="arm">{text}<link name="tool"/><joint name="flange" type="fixed">{flange}</joint></robot>'


class Arm:
    """One URDF as a skillplan robot and as Pinocchio's model."""

    def __init__(self, folder, max_tool_speed=None, **options):
        (folder / "arm.urdf").write_text(arm_urdf(**options))
        self.robot = sp.Robot.from_urdf(folder / "arm.urdf", "tool", max_tool_speed=max_tool_speed)
        self.model = pin.buildModelFromUrdf(str(folder / "arm.urdf"))

    def torques(self, states, kilograms=0.0):
        model = self.model.copy()
        tool = model.frames[model.getFrameId("tool")]
        model.appendBodyToJoint(tool.parentJoint, pin.Inertia(kilograms, np.zeros(3), np.zeros((3, 3))), tool.placement)
        data = model.createData()
        return np.array([pin.rnea(model, data, *state).copy() for state in zip(*states)])

    def usage(self, trajectory, kilograms=0.0, offset=0.37):
        """The greatest share of each limit, sampled as a 1 kHz controller would. It starts one tick in if moving."""
        robot, first = self.robot, 0 if trajectory.velocities[0].any() or trajectory.accelerations[0].any() else -4
        q = trajectory.at((np.arange(first, trajectory.duration / TICK + 4) + offset) * TICK)
        velocity, acceleration, jerk = (np.diff(q, order, axis=0) / TICK**order for order in (1, 2, 3))
        slowest, fastest = robot.velocity_limits((q[1:] + q[:-1]) / 2)
        states = q[1:-1:5], (velocity[1:] + velocity[:-1])[::5] / 2, acceleration[::5]
        return {
            "velocity": np.maximum(velocity / fastest, velocity / slowest).max(),
            "acceleration": np.abs(acceleration / robot.max_acceleration).max(),
            "jerk": np.abs(jerk / robot.max_jerk).max(),
            "torque": np.abs(self.torques(states, kilograms) / robot.max_effort).max(),
            "tool speed": np.linalg.norm(np.diff(robot.tool_poses(q)[0], axis=0), axis=1).max()
            / (TICK * robot.max_tool_speed),
        }


def path_through(times, positions, velocities):
    return JointPath(np.array(times, float), fit_hermite(np.array(times, float), [positions, velocities]))


def straight(start, goal):
    times, rise = np.linspace(0, 1, 9), np.subtract(goal, start)
    return path_through(times, start + np.outer(times, rise), np.tile(rise, (9, 1)))


def random_move(rng):
    """Curved, with a tangent at both ends."""
    times = np.linspace(0, 2, 13)
    start, goal, bulge = rng.uniform(-1.2, 1.2, (3, 4))
    curve = CubicSpline(
        times, start + np.outer(times / 2, goal - start) + np.outer(np.sin(times * np.pi / 2), bulge / 2)
    )
    return path_through(times, curve(times), curve(times, 1))


def b_spline(points, seconds):
    count = len(points) - 3
    times = np.linspace(0, seconds, count + 1)
    curve = BSpline((np.arange(count + 7) - 3) * seconds / count, points, 3)
    return path_through(times, curve(times), curve(times, 1))


def random_skill(rng, seconds=4.0, size=0.8):
    """From rest to rest, with reversals and a dwell."""
    points = size * np.tanh(gaussian_filter1d(rng.normal(size=(43, 4)).cumsum(axis=0), 1.0, axis=0) / 4)
    points[:3], points[20:26], points[-3:] = points[2], points[20], points[-3]
    return b_spline(points, seconds)


def onward(state, goal, seconds):
    """A smooth path from a position, velocity and acceleration to rest at a goal."""
    (q, v, a), step = state, seconds / 12
    points = np.zeros((15, len(q)))
    points[:3] = q - v * step + a * step**2 / 3, q - a * step**2 / 6, q + v * step + a * step**2 / 3
    points[-3:] = goal
    bending = np.vstack([np.diff(np.eye(15), order, axis=0) for order in (2, 3)])
    points[3:-3] = np.linalg.lstsq(bending[:, 3:-3], -bending @ points, rcond=None)[0]
    return b_spline(points, seconds)


def state_at(trajectory, time):
    return np.array([trajectory.at(time, order) for order in range(3)])
