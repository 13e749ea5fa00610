"""Is this very curve safe? The answer owes nothing to the solver or to its costs."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from skillplan.collision.checker import EMPTY_SCENE, Checker
from skillplan.collision.meeting import fit_scene
from skillplan.collision.sweep import TOUCH, Sweep, sweep
from skillplan.failure import Contact, Failure, Judged, contact_failure
from skillplan.geometry.arrays import Floats
from skillplan.planning.clearance import FARTHEST, in_order_of, least_clearance
from skillplan.planning.limits import corner_failure, curve_failure, sampling_failure, state_failure
from skillplan.robot.robot import Robot
from skillplan.scene.scene import Scene
from skillplan.trajectory import DEFAULT_RATE, Trajectory

_SAMPLING_MARGIN = 1e-4  # m that plans keep on top of the sampling error, so that their files pass `check` too


@dataclass(frozen=True)
class Verdict(Judged):
    """The result of `check`. `clearance` is the least distance in metres from a moving link to an obstacle."""

    failure: Failure | None
    clearance: float

    def __repr__(self) -> str:
        room = f", clearance {1e3 * self.clearance:.0f} mm" if self.clearance < FARTHEST else ""
        return f"<Verdict: {self.reason or 'safe' + room}>"


class Certificate(NamedTuple):
    """The verdict on a planned curve, and what it found on the way."""

    failure: Failure | None
    least_rate: float = DEFAULT_RATE  # Hz at which straight lines between samples are proven safe
    closest: Floats | None = None  # (checks,) as in `Sweep`


def check(trajectory: Trajectory, robot: Robot, scene: Scene | None = None) -> Verdict:
    """Check a trajectory in continuous time against obstacles, the robot itself and its joint limits."""
    scene = fit_scene(scene or EMPTY_SCENE, robot)
    trajectory = in_order_of(robot, trajectory)
    checker = Checker(robot, fit_scene(scene, robot, trajectory.positions[0]))
    failure = curve_failure(robot, trajectory) or _enclosure(checker, trajectory)
    if failure is None:
        margins = np.where(checker.is_allowed, -np.inf, 0.0)
        failure = _contact(
            checker, trajectory, sweep(checker.space, trajectory.times, trajectory.spline, 0, 0, margins), margins
        )
    clearance = least_clearance(checker, trajectory)
    if failure and failure.kind == "collision":
        clearance = min(clearance, 0.0)
    return Verdict(failure or corner_failure(robot, trajectory), clearance)


def certify(checker: Checker, trajectory: Trajectory, watched: float) -> Certificate:
    """Check a planned curve, with room for the lines or cubics between its samples. `watched` is as for `sweep`."""
    robot = checker.robot
    if (
        failure := curve_failure(robot, trajectory)
        or sampling_failure(robot, trajectory)
        or _enclosure(checker, trajectory)
    ):
        return Certificate(failure)
    # A chord over h seconds strays from the curve by at most acceleration × h² / 8.
    strays = checker.arm.levers @ trajectory.extremes.peak(2) / 8
    margins = np.where(checker.is_allowed, -np.inf, strays / DEFAULT_RATE**2 + _SAMPLING_MARGIN)
    swept = sweep(checker.space, trajectory.times, trajectory.spline, 0, 0, margins, watched)
    if failure := _contact(checker, trajectory, swept, margins):
        return Certificate(failure)
    return Certificate(
        None, math.sqrt((strays / (swept.room + strays / DEFAULT_RATE**2)).max(initial=0.0)), swept.closest
    )


def pose_failure(checker: Checker, q: Floats, velocity: Floats | None, name: str) -> Failure | None:
    """Why the arm cannot be in a state at all. `name` is as in "The start"."""
    if failure := state_failure(checker.robot, q, velocity, name):
        return failure
    contact = checker.nearest(q, np.where(checker.is_allowed, -np.inf, _SAMPLING_MARGIN + TOUCH))
    contact = contact or checker.enclosed(q)
    return contact_failure(contact, None, f"{name} is in collision: ") if contact else None


def _enclosure(checker: Checker, trajectory: Trajectory) -> Failure | None:
    """A link that starts outside a closed mesh cannot get inside unseen, so only the start is tested."""
    contact = checker.enclosed(trajectory.positions[0])
    return contact_failure(contact, float(trajectory.times[0])) if contact else None


def _contact(checker: Checker, trajectory: Trajectory, swept: Sweep, margins: Floats) -> Failure | None:
    """The check that failed, followed on to find how deep it goes."""
    time, check = swept.contact_time, swept.check
    if time is None:
        return None
    reach = np.full(len(margins), -np.inf)
    reach[check] = margins[check] + 20 * TOUCH
    later = trajectory.at(time + np.linspace(0, 1, 48) ** 2 * (trajectory.times[-1] - time))
    contact = checker.nearest(later[0], reach) or Contact(checker.link_of(check), "an obstacle", False, TOUCH)
    return contact_failure(contact._replace(distance=float(checker.distances(later, reach)[:, check].min())), time)
