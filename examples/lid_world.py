"""The physics behind 05_mujoco_lid.py: the demo's JACO2 under position control, and a box with a sliding lid.

The lid has no motor and no tie to the arm. Only contact can move it, against the friction of its rail.
"""

from physics import Simulation, add_body, arm_spec, mujoco

import skillplan as sp
from skillplan import demo

TABLE = sp.Box((1.6, 1.6, 0.04), pose=sp.Pose((0.2, -0.1, -0.02)), name="table")
BOX = sp.Box((0.18, 0.12, 0.06), pose=sp.Pose((0.45, -0.09, 0.03)), name="box")
LID = sp.Box((0.18, 0.12, 0.006), pose=sp.Pose((0.45, -0.09, 0.064)), name="lid")
HANDLE = sp.Box((0.01, 0.10, 0.05), pose=sp.Pose((0.44, -0.09, 0.092)), name="handle")
RAIL = 0.14  # m that the lid can slide along x

_RAIL_FRICTION = 2.0  # N


class LidWorld(Simulation):
    def __init__(self, obstacles=()):
        spec = arm_spec(demo.URDF.read_text("utf-8"))
        for box in (TABLE, BOX, *obstacles):
            add_body(spec, box)
        add_body(spec, sp.Compound([LID, HANDLE], name="lid")).add_joint(
            name="rail",
            type=mujoco.mjtJoint.mjJNT_SLIDE,
            axis=(1, 0, 0),
            range=(0, RAIL),
            frictionloss=_RAIL_FRICTION,
        )
        super().__init__(spec, demo.robot())

    @property
    def lid_travel(self):
        """Metres, now."""
        return float(self.data.joint("rail").qpos[0])
