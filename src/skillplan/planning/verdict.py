"""Is this very curve safe? The answer owes nothing to the solver or to its costs."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from skillplan.collision.checker import EMPTY_SCENE, Checker, Contact
from skillplan.collision.sweep import TOUCH, sweep
from skillplan.errors import SkillplanError, listing
from skillplan.geometry.arrays import Floats
from skillplan.robot.robot import Robot
from skillplan.scene.scene import Scene
from skillplan.trajectory import DEFAULT_RATE, Trajectory

Kind = Literal[
    "collision",
    "self-collision",
    "position",
    "velocity",
    "acceleration",
    "target",
    "skill",
    "unreachable",
    "blocked",
    "invalid",
]

_ROUNDING = 1e-6  # by which a limit may seem broken in a file's last decimals: rad or m, and a share of a rate
_SAMPLING_MARGIN = 1e-4  # m that plans keep on top of the sampling error, so that their files pass `check` too
_END_ACCELERATIONS = np.array([[0.0, 0, 2, 6], [0, 0, 2, 0]])  # of a cubic in u, at 1 and at 0
_CLEARANCE_SPACING = 0.01  # m of the bound on a link's motion between the samples that measure clearance
_MOST_CLEARANCE_SAMPLES = 500_000
_LONGEST_CORNER = 0.1  # s over which a controller is trusted to round a corner between straight segments
_FARTHEST = 1.0  # m; a greater clearance is reported as this


@dataclass(frozen=True)
class Failure:
    """Why a motion cannot be run.

    Attributes:
        link: the link that collides, or the joint that breaks a limit.
        obstacle: what it collides with, which may be another link.
        time: seconds from the start.
        amount: how deep or how far beyond, in the SI unit of the quantity.
    """

    kind: Kind
    message: str
    link: str | None = None
    obstacle: str | None = None
    time: float | None = None
    amount: float | None = None


@dataclass(frozen=True)
class Verdict:
    """The result of `check`. `clearance` is the least distance in metres from a moving link to an obstacle."""

    failure: Failure | None
    clearance: float

    @property
    def ok(self) -> bool:
        return self.failure is None

    @property
    def reason(self) -> str:
        return self.failure.message if self.failure else ""

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        room = f", clearance {1e3 * self.clearance:.0f} mm" if self.clearance < _FARTHEST else ""
        return f"<Verdict: {self.reason or 'safe' + room}>"


def check(trajectory: Trajectory, robot: Robot, scene: Scene | None = None) -> Verdict:
    """Check a trajectory in continuous time against obstacles, the robot itself and its joint limits."""
    checker = Checker(robot, scene or EMPTY_SCENE)
    trajectory = _in_order_of(robot, trajectory)
    failure = limit_failure(robot, trajectory)
    failure = failure or _collision_failure(checker, trajectory, np.zeros(len(checker.is_self)))[0]
    clearance = least_clearance(trajectory, robot, scene)
    if failure and failure.kind == "collision":
        clearance = min(clearance, 0.0)
    return Verdict(failure or _kink_failure(robot, trajectory), clearance)


def certify(checker: Checker, trajectory: Trajectory) -> Failure | None:
    """Check a planned curve, with room for straight lines between its samples. Sets its `least_rate`."""
    if failure := limit_failure(checker.robot, trajectory):
        return failure
    beyond = sampled_accelerations(trajectory.times, trajectory.spline) - checker.robot.max_acceleration
    if beyond.max() > 0:
        knot, joint = divmod(int(beyond.argmax()), beyond.shape[1])
        return _beyond_limit(checker.robot, 2, joint, float(trajectory.times[knot]), float(beyond.max()))
    # A chord over h seconds strays from the curve by at most acceleration × h² / 8.
    strays = checker.arm.levers @ trajectory.extremes.peak(2) / 8
    failure, room = _collision_failure(checker, trajectory, strays / DEFAULT_RATE**2 + _SAMPLING_MARGIN)
    if failure is None:
        trajectory.least_rate = math.sqrt((strays / (room - _SAMPLING_MARGIN)).max(initial=0.0))
    return failure


def sampled_accelerations(knots: Floats, cubic: Floats) -> Floats:
    """(N, joints) the greatest acceleration about each knot, of the spline or of a cubic through its samples.

    Where acceleration jumps between two samples, such a cubic overshoots by up to a third of the jump.
    """
    sides = np.empty((2, len(knots), cubic.shape[2]))
    sides[0, 1:], sides[1, :-1] = (_END_ACCELERATIONS @ cubic).swapaxes(0, 1) / np.square(knots[1:] - knots[:-1])[
        :, None
    ]
    sides[0, 0], sides[1, -1] = sides[1, 0], sides[0, -1]
    greatest: Floats = np.abs(sides + (sides - sides[::-1]) / 3).max(axis=0)
    return greatest


def clearances(trajectory: Trajectory, robot: Robot, scene: Scene | None, times: ArrayLike) -> Floats:
    """Metres from the nearest moving link to the nearest obstacle at `times` (M,), up to 1."""
    configurations = _in_order_of(robot, trajectory).at(np.atleast_1d(times))
    return _clearances(Checker(robot, scene or EMPTY_SCENE), configurations, _FARTHEST)


def least_clearance(trajectory: Trajectory, robot: Robot, scene: Scene | None) -> float:
    """The least of `clearances`, from samples that close in on it."""
    checker, knots = Checker(robot, scene or EMPTY_SCENE), trajectory.times
    # A segment's coefficients bound its travel, and the levers turn that into metres.
    motion = np.abs(trajectory.spline[:, 1:]).sum(axis=1) @ checker.arm.levers.max(axis=0, initial=0.0)
    covered = np.append(0.0, np.cumsum(motion + 1e-9))
    count = int(np.clip(covered[-1] / _CLEARANCE_SPACING, 50, _MOST_CLEARANCE_SAMPLES))
    times = np.interp(np.linspace(0, covered[-1], count), covered, knots)
    # A first few narrow the search for the many.
    reach = float(_clearances(checker, trajectory.at(times[:: count // 8]), _FARTHEST).min())
    nearest = int(_clearances(checker, trajectory.at(times), reach + 1e-3).argmin())
    around = np.linspace(times[max(nearest - 1, 0)], times[min(nearest + 1, count - 1)], 21)
    return float(_clearances(checker, trajectory.at(np.append(around, times[nearest])), reach).min())


def _clearances(checker: Checker, configurations: Floats, reach: float) -> Floats:
    distances = checker.distances(configurations, np.where(checker.is_self, -np.inf, reach))
    least: Floats = distances[:, ~checker.is_self].min(axis=1, initial=reach)
    return least


def pose_failure(checker: Checker, q: Floats, name: str) -> Failure | None:
    """Why the arm cannot be at `q` at all. `name` is as in "The start"."""
    robot = checker.robot
    beyond = np.maximum(robot.lower - q, q - robot.upper)
    if (amount := float(beyond.max())) > _ROUNDING:
        joint = int(beyond.argmax())
        message = (
            f"{name} puts {robot.joint_names[joint]} at {q[joint]:.4g}, which is {amount:.3g} {robot.units[joint]}"
            f" outside its range of {robot.lower[joint]:.4g} to {robot.upper[joint]:.4g}."
        )
        message += " Is it in degrees?" if amount > 2 * np.pi else ""
        return Failure("position", message, robot.joint_names[joint], None, None, amount)
    if contact := checker.nearest(q, _SAMPLING_MARGIN + TOUCH) or checker.enclosed(q):
        return contact_failure(contact, None, f"{name} is in collision: ")
    return None


def contact_failure(contact: Contact, time: float | None, preamble: str = "") -> Failure:
    depth = max(-contact.distance, 0.0)
    when = "" if time is None else f" at t = {time:.2f} s"
    extent = (
        "and lies inside it"
        if contact.distance == 0
        else f"by {1e3 * depth:.1f} mm"
        if depth
        else f"or comes within {max(1e3 * contact.distance, 0.1):.1f} mm"
    )
    message = f"{preamble or 'Link '}{contact.link!r} hits {contact.other!r}{when}, {extent}."
    return Failure(
        "self-collision" if contact.is_self else "collision", message, contact.link, contact.other, time, depth
    )


def limit_failure(robot: Robot, trajectory: Trajectory) -> Failure | None:
    values, times = trajectory.extremes
    rates = np.array([robot.max_velocity, robot.max_acceleration]) * (1 + _ROUNDING)
    beyond = np.empty_like(values)
    beyond[0, 0], beyond[0, 1] = robot.lower - values[0, 0] - _ROUNDING, values[0, 1] - robot.upper - _ROUNDING
    beyond[1:] = np.abs(values[1:]) - rates[:, None]
    if beyond.max() <= 0:
        return None
    order = int((beyond <= 0).all(axis=(1, 2)).argmin())
    side, joint = divmod(int(beyond[order].argmax()), beyond.shape[2])
    return _beyond_limit(robot, order, joint, float(times[order, side, joint]), float(beyond[order, side, joint]))


def _beyond_limit(robot: Robot, order: int, joint: int, time: float, amount: float) -> Failure:
    kinds: tuple[Kind, ...] = ("position", "velocity", "acceleration")
    name, unit = robot.joint_names[joint], robot.units[joint] + ("", "/s", "/s²")[order]
    message = f"Joint {name!r} passes its {kinds[order]} limit at t = {time:.2f} s, by {amount:.3g} {unit}."
    return Failure(kinds[order], message, name, None, time, amount)


def _kink_failure(robot: Robot, trajectory: Trajectory) -> Failure | None:
    """Straight segments accelerate only at their corners, which finite differences measure."""
    if trajectory.velocities is not None or len(trajectory.times) < 3:
        return None
    times = trajectory.times
    slopes = np.diff(trajectory.positions, axis=0) / np.diff(times)[:, None]
    accelerations = np.abs(np.diff(slopes, axis=0)) / np.minimum((times[2:] - times[:-2]) / 2, _LONGEST_CORNER)[:, None]
    beyond = accelerations - robot.max_acceleration * 1.01  # differencing magnifies the rounding of positions
    corner, joint = divmod(int(beyond.argmax()), beyond.shape[1])
    return _beyond_limit(robot, 2, joint, float(times[corner + 1]), float(beyond.max())) if beyond.max() > 0 else None


def _collision_failure(checker: Checker, trajectory: Trajectory, margins: Floats) -> tuple[Failure | None, Floats]:
    if contact := checker.enclosed(trajectory.positions[0]):
        return contact_failure(contact, float(trajectory.times[0])), margins
    time, check, room = sweep(checker.space, trajectory.times, trajectory.spline, margins)
    if time is None:
        return None, room
    # Only the check that failed is followed on, to find how deep it goes.
    reach = np.full(len(margins), -np.inf)
    reach[check] = margins[check] + 20 * TOUCH
    later = trajectory.at(time + np.linspace(0, 1, 48) ** 2 * (trajectory.times[-1] - time))
    contact = checker.nearest(later[0], reach) or Contact(checker.link_of(check), "an obstacle", False, TOUCH)
    return contact_failure(
        contact._replace(distance=float(checker.distances(later, reach)[:, check].min())), time
    ), room


def _in_order_of(robot: Robot, trajectory: Trajectory) -> Trajectory:
    if not isinstance(trajectory, Trajectory):
        raise SkillplanError(f"A Trajectory is needed, such as plan.trajectory, not {type(trajectory).__name__}.")
    if trajectory.joint_names == robot.joint_names:
        return trajectory
    if missing := [name for name in robot.joint_names if name not in trajectory.joint_names]:
        raise SkillplanError(f"The trajectory lacks {listing(missing)}; it has: {listing(trajectory.joint_names)}.")
    others = {joint.name for joint in robot.description.joints} - set(robot.joint_names)
    if unchecked := [name for name in trajectory.joint_names if name in others]:
        raise SkillplanError(f"The trajectory also drives {listing(unchecked)}, off the chain to {robot.tool!r}.")
    order = [trajectory.joint_names.index(name) for name in robot.joint_names]
    positions, velocities, accelerations = trajectory.positions, trajectory.velocities, trajectory.accelerations
    return Trajectory(
        robot.joint_names,
        trajectory.times,
        positions[:, order],
        None if velocities is None else velocities[:, order],
        None if accelerations is None else accelerations[:, order],
    )
