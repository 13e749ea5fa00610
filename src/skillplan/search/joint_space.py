"""What a search needs to know about each joint of a robot."""

from __future__ import annotations

from weakref import WeakKeyDictionary

import numpy as np

from skillplan.geometry.arrays import Floats
from skillplan.robot.kinematics import PRISMATIC, REVOLUTE
from skillplan.robot.robot import Robot

# The rows of a joint table, which has a column for each joint.
LOWER, UPPER = 0, 1  # the limits, a hair inside the robot's
PERIOD = 2  # 2π where a whole turn leaves the arm as it was, otherwise 0
PACE = 3  # seconds that a typical move takes per radian or metre

_INSIDE = 1e-4  # rad or m
_tables: WeakKeyDictionary[Robot, Floats] = WeakKeyDictionary()


def joint_table(robot: Robot) -> Floats:
    """(4, joints), made once for each robot."""
    table = _tables.get(robot)
    if table is None:
        joints, inside = robot.joints, np.minimum((robot.upper - robot.lower) / 2, _INSIDE)
        period = np.full(len(inside), 2 * np.pi)
        geared = (joints["kind"] == REVOLUTE) & (joints["multiplier"] % 1 != 0)
        period[joints["dof"][geared | (joints["kind"] == PRISMATIC)]] = 0.0
        pace = np.hypot(1 / robot.max_velocity, 1 / np.sqrt(robot.max_acceleration))
        table = _tables[robot] = np.array([robot.lower + inside, robot.upper - inside, period, pace])
    return table


def sampling_range(table: Floats, centre: Floats) -> tuple[Floats, Floats]:
    """Finite lower and upper limits: half a turn to either side of `centre` for a continuous joint."""
    endless = np.isinf(table[LOWER])
    return np.where(endless, centre - np.pi, table[LOWER]), np.where(endless, centre + np.pi, table[UPPER])


def wound_toward(table: Floats, configurations: Floats, near: Floats) -> Floats:
    """The same arm postures (M, joints), with the whole turns that the limits allow and that come nearest to `near`."""
    least, most, wanted = (np.array([table[LOWER], table[UPPER], near])[:, None] - configurations) / (2 * np.pi)
    turns = np.minimum(np.maximum(np.rint(wanted), np.ceil(least)), np.floor(most))
    wound: Floats = configurations + turns * table[PERIOD]
    return wound
