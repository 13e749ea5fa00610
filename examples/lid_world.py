"""The physics behind 05_mujoco_lid.py: the demo's JACO2 under position control, and a box with a sliding lid.

The lid has no motor and no tie to the arm. Only contact can move it, against the friction of its rail.
"""

from typing import NamedTuple

import numpy as np

import skillplan as sp
from skillplan import demo
from skillplan.errors import import_extra

mujoco = import_extra("mujoco", "mujoco")

TABLE = sp.Box((1.6, 1.6, 0.04), pose=sp.Pose((0.2, -0.1, -0.02)), name="table")
BOX = sp.Box((0.18, 0.12, 0.06), pose=sp.Pose((0.45, -0.09, 0.03)), name="box")
LID = sp.Box((0.18, 0.12, 0.006), pose=sp.Pose((0.45, -0.09, 0.064)), name="lid")
HANDLE = sp.Box((0.01, 0.10, 0.05), pose=sp.Pose((0.44, -0.09, 0.092)), name="handle")
RAIL = 0.14  # m that the lid can slide along x

_RAIL_FRICTION = 2.0  # N
_CONTROL_PERIOD = 0.01  # s between set points
_SETTLING = 0.5  # s simulated after the last one


class Run(NamedTuple):
    lid_travel: float  # m, at the end
    touches: set[tuple[str, str]]  # (link, what it touched) over the whole run
    tracking_error: float  # rad, of the worst joint at the worst moment


class LidWorld:
    def __init__(self, obstacles=()):
        spec = mujoco.MjSpec.from_file(str(demo.URDF))
        spec.compiler.fusestatic = False
        spec.option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
        for joint in spec.joints:
            _add_servo(spec, joint)
        for box in (TABLE, BOX, *obstacles):
            _add_body(spec, box.name, box)
        _add_body(spec, "lid", LID, HANDLE).add_joint(
            name="rail",
            type=mujoco.mjtJoint.mjJNT_SLIDE,
            axis=(1, 0, 0),
            range=(0, RAIL),
            frictionloss=_RAIL_FRICTION,
        )
        self.model = spec.compile()
        self.data = mujoco.MjData(self.model)
        self.links = demo.robot().description.links
        self.arm = [self.model.joint(name).qposadr[0] for name in demo.robot().joint_names]

    def follow(self, trajectory):
        """Start at rest at the first waypoint, then send only set points, as to a real controller."""
        self._reset(trajectory.positions[0])
        touches, error = set(), 0.0
        for set_point in trajectory.at(np.arange(0, trajectory.duration + _SETTLING, _CONTROL_PERIOD)):
            self.data.ctrl = set_point
            for _ in range(round(_CONTROL_PERIOD / self.model.opt.timestep)):
                mujoco.mj_step(self.model, self.data)
                touches |= self._touches()
            error = max(error, np.abs(self.data.qpos[self.arm] - set_point).max())
        return Run(float(self.data.joint("rail").qpos[0]), touches, float(error))

    def touches_at(self, q):
        """What the arm touches when put at joint angles `q`, with the lid shut."""
        self._reset(q)
        return self._touches()

    def _reset(self, q):
        mujoco.mj_resetData(self.model, self.data)
        self.data.qpos[self.arm] = q
        mujoco.mj_forward(self.model, self.data)

    def _touches(self):
        touches = set()
        for bodies in self.model.geom_bodyid[self.data.contact.geom]:
            first, second = (self.model.body(body).name for body in sorted(bodies))  # the arm's bodies come first
            if first in self.links:
                touches.add((first, second))
        return touches


def _add_servo(spec, joint):
    """A stiff position servo with gravity compensation, both within the torque that the URDF allows."""
    joint.armature = 0.2  # kg m², a geared motor's inertia
    joint.actgravcomp, joint.parent.gravcomp = True, 1.0
    servo = spec.add_actuator(name=joint.name, target=joint.name, trntype=mujoco.mjtTrn.mjTRN_JOINT)
    servo.set_to_position(kp=3000, kv=60)


def _add_body(spec, name, *boxes):
    body = spec.worldbody.add_body(name=name)
    for box in boxes:
        body.add_geom(
            type=mujoco.mjtGeom.mjGEOM_BOX,
            size=np.divide(box.size, 2),
            pos=box.pose.position,
            quat=np.roll(box.pose.orientation, 1),  # MuJoCo puts w first
        )
    return body
