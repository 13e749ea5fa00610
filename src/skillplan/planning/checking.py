"""The check of a trajectory from anywhere."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from skillplan.collision.checker import EMPTY_SCENE, Checker
from skillplan.collision.meeting import fit_scene
from skillplan.failure import Failure, Judged
from skillplan.planning.clearance import FARTHEST, in_order_of, least_clearance
from skillplan.planning.margins import Margins
from skillplan.planning.verdict import first_contact
from skillplan.robot.robot import Robot
from skillplan.scene.scene import Scene
from skillplan.timing.limits import foreign_failure
from skillplan.trajectory import Trajectory


@dataclass(frozen=True)
class Verdict(Judged):
    """The result of `check`. `clearance` is the least distance in metres from a moving link to an obstacle."""

    failure: Failure | None
    clearance: float

    def __repr__(self) -> str:
        room = f", clearance {1e3 * self.clearance:.0f} mm" if self.clearance < FARTHEST else ""
        return f"<Verdict: {self.reason or 'safe' + room}>"


def check(trajectory: Trajectory, robot: Robot, scene: Scene | None = None) -> Verdict:
    """Check a trajectory in continuous time against obstacles, the robot itself and its limits."""
    scene = fit_scene(scene or EMPTY_SCENE, robot)
    trajectory = in_order_of(robot, trajectory)
    checker = Checker(robot, fit_scene(scene, robot, trajectory.positions[0]))
    limit, contact = foreign_failure(robot, trajectory), None
    ends, modes, margins = Margins(checker, np.zeros(1), 0.0).for_recording(trajectory)
    if limit is None or limit.kind not in ("position", "invalid"):
        contact = first_contact(checker, trajectory, ends, modes, margins)[0]
    clearance = least_clearance(checker, trajectory, ends, modes)
    return Verdict(contact or limit, min(clearance, 0.0) if contact and contact.kind == "collision" else clearance)
