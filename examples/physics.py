"""The physics behind the MuJoCo examples: an arm under position control, among boxes."""

from typing import NamedTuple

import numpy as np

from skillplan.errors import import_extra
from skillplan.geometry.shapes import simple_shapes

mujoco = import_extra("mujoco", "mujoco")

_CONTROL_PERIOD = 0.01  # s between set points
_SETTLING = 0.5  # s simulated after the last one


class Run(NamedTuple):
    touches: set[tuple[str, str]]  # the pairs of bodies that touched at any time, in the order that they were added
    tracking_error: float  # rad, of the worst joint at the worst moment


class Simulation:
    """A robot with a servo on every joint, among the bodies of `spec`. Each finger follows its channel."""

    def __init__(self, spec, robot):
        self.robot, self.model = robot, spec.compile()
        self.data = mujoco.MjData(self.model)
        self.arm = [self.model.joint(name).qposadr[0] for name in robot.joint_names]

    def follow(self, trajectory, fingers=None):
        """Start at rest at the first waypoint, then send only set points, as to a real controller.

        `fingers` maps joints to the channels that command them.
        """
        times = np.arange(0, trajectory.duration + _SETTLING, _CONTROL_PERIOD)
        commands = {joint: trajectory.channel_at(channel, times) for joint, channel in (fingers or {}).items()}
        self._reset(trajectory.positions[0], {joint: values[0] for joint, values in commands.items()})
        touches, error = set(), 0.0
        for tick, set_point in enumerate(trajectory.at(times)):
            self.data.ctrl[: len(set_point)] = set_point
            for joint, values in commands.items():
                self.data.actuator(joint).ctrl = values[tick]
            for _ in range(round(_CONTROL_PERIOD / self.model.opt.timestep)):
                mujoco.mj_step(self.model, self.data)
                touches |= self._touches()
            error = max(error, np.abs(self.data.qpos[self.arm] - set_point).max())
        return Run(self._named(touches), float(error))

    def touches_at(self, q):
        """What touches with the arm put at joint angles `q`, and all else as at first."""
        self._reset(q, {})
        return self._named(self._touches())

    def _reset(self, q, fingers):
        mujoco.mj_resetData(self.model, self.data)
        self.data.qpos[self.arm] = q
        for joint, value in fingers.items():
            self.data.joint(joint).qpos = value
        mujoco.mj_forward(self.model, self.data)

    def _touches(self):
        return set(map(tuple, self.model.geom_bodyid[self.data.contact.geom].tolist()))

    def _named(self, pairs):
        return {tuple(self.model.body(body).name for body in sorted(pair)) for pair in pairs}


def arm_spec(urdf_text):
    """Each joint gets a stiff position servo with gravity compensation, both within the effort that the URDF allows."""
    spec = mujoco.MjSpec.from_string(urdf_text)
    spec.compiler.fusestatic = False
    spec.option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    for joint in spec.joints:
        joint.armature = 0.2  # kg m² or kg, a geared motor's inertia
        joint.actgravcomp, joint.parent.gravcomp = True, 1.0
        servo = spec.add_actuator(name=joint.name, target=joint.name, trntype=mujoco.mjtTrn.mjTRN_JOINT)
        servo.set_to_position(kp=3000, kv=60)
    return spec


def add_body(spec, obstacle):
    """A box, or a compound of boxes, fixed in the world until it is given a joint."""
    body = spec.worldbody.add_body(name=obstacle.name, **_placed(obstacle.pose))
    boxes = simple_shapes(obstacle)
    for box in boxes:
        own = obstacle.pose.inverse() @ box.pose
        geom = body.add_geom(type=mujoco.mjtGeom.mjGEOM_BOX, size=np.divide(box.size, 2), **_placed(own))
        if obstacle.mass:
            geom.mass = obstacle.mass / len(boxes)
    return body


def _placed(pose):
    return {"pos": pose.position, "quat": np.roll(pose.orientation, 1)}  # MuJoCo puts w first
