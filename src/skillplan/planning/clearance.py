"""How far a trajectory stays from obstacles. These are measurements for people; the verdict needs none of them."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from skillplan.collision.checker import EMPTY_SCENE, Checker
from skillplan.errors import SkillplanError, listing
from skillplan.geometry.arrays import Floats, Ints
from skillplan.planning.settings import AIMED_CLEARANCE, GREATEST_CLEARANCE
from skillplan.robot.robot import Robot
from skillplan.scene.scene import Scene
from skillplan.trajectory import Trajectory

_SPACING = 0.01  # m of the bound on a link's motion between samples
_MOST_SAMPLES = 500_000


def clearances(trajectory: Trajectory, robot: Robot, scene: Scene | None, times: ArrayLike) -> Floats:
    """Metres from the nearest moving link to the nearest obstacle at `times` (M,), up to 1."""
    configurations = in_order_of(robot, trajectory).at(np.atleast_1d(times))
    return gaps(Checker(robot, scene or EMPTY_SCENE), configurations, np.zeros(len(configurations), np.int64))


def least_clearance(
    checker: Checker, trajectory: Trajectory, ends: Floats, modes: Ints, *, collides: bool = False
) -> float:
    """The least of `gaps`, from samples that close in on it. Each of the `modes` holds until its time in `ends`.

    A trajectory that is known to collide gets few samples, since each depth inside a mesh takes milliseconds.
    """

    def measured(times: Floats, reach: float) -> Floats:
        return gaps(checker, trajectory.at(times), modes[ends[:-1].searchsorted(times)], reach)

    # A segment's coefficients bound its travel, and the levers turn that into metres.
    motion = np.abs(trajectory.spline[:, 1:]).sum(axis=1) @ checker.arm.levers.max(axis=0, initial=0.0)
    covered = np.append(0.0, np.cumsum(motion + 1e-9))
    count = int(np.clip(covered[-1] / _SPACING, 50, 50 if collides else _MOST_SAMPLES))
    times = np.interp(np.linspace(0, covered[-1], count), covered, trajectory.times)
    # A first few narrow the search for the many.
    reach = float(measured(times[:: count // 8], GREATEST_CLEARANCE).min())
    nearest = int(measured(times, reach + 1e-3).argmin())
    around = np.linspace(times[max(nearest - 1, 0)], times[min(nearest + 1, count - 1)], 21)
    return float(measured(np.append(around, times[nearest]), reach).min())


def gaps(checker: Checker, configurations: Floats, modes: Ints, reach: float = GREATEST_CLEARANCE) -> Floats:
    """(M,) metres from a moving link or a load to the nearest obstacle that it is never meant to touch."""
    counted = checker.is_obstacle & ~checker.is_pair & (checker.widest > AIMED_CLEARANCE)
    distances = checker.distances(configurations, np.where(counted, reach, -np.inf), modes)
    least: Floats = distances[:, counted].min(axis=1, initial=reach)
    return least


def in_order_of(robot: Robot, trajectory: Trajectory) -> Trajectory:
    """The trajectory with the robot's joints alone, in the robot's order."""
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
        trajectory.channels,
    )
