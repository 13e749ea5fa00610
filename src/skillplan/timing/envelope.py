"""The limits that depend on the arm's pose: torque, the tool's speed, and a joint's speed near its stops.

They are followed by conservative advancement. A bound on how fast each can change says how long the present margin
must last, and they are measured again before it is spent, though no more often than a controller's tick.
"""

import math
from typing import NamedTuple

import numpy as np

from skillplan.geometry.arrays import Floats, Records
from skillplan.geometry.extremes import magnitude
from skillplan.geometry.splines import differentiated, polynomial, value_at, writable
from skillplan.geometry.vectors import load, norm
from skillplan.jit import kernel, subroutine
from skillplan.robot.dynamics import GRAVITY, VELOCITY, joint_torques, move_frames
from skillplan.robot.kinematics import PRISMATIC, place_frames
from skillplan.robot.robot import Robot
from skillplan.timing.rates import COLUMNS, STROKE, bound_rates, measure_links
from skillplan.trajectory import Trajectory

TICK = 1e-3  # s
TORQUE, NEAR_STOP, TOOL_SPEED = range(3)

_MOST_STEPS = 100_000  # in one segment, which bounds the work on a trajectory of absurd length


class Excess(NamedTuple):
    """By how much each limit is passed at worst, and when; negative if it is kept.

    Indexed [TORQUE, NEAR_STOP or TOOL_SPEED, joint]. The tool's speed is in column 0.
    """

    amounts: Floats
    times: Floats


def follow_envelope(robot: Robot, trajectory: Trajectory, loads: Floats) -> Excess:
    """`loads` is as for `Dynamics.torques`."""
    joints, bodies, max_effort, _ = robot.dynamics
    rows, table = len(joints), np.empty((6, 3, len(max_effort)))
    scratch = np.empty((rows, 4, 3)), np.empty((rows, 6, 3)), np.empty((rows, COLUMNS)), table
    curves, knots = robot.limits[-4:], writable(trajectory.times)
    _follow(joints, bodies, loads, max_effort, robot.max_tool_speed, curves, knots, trajectory.spline, *scratch)
    return Excess(table[0], table[1])


@kernel
def _follow(
    joints: Records,
    bodies: Records,
    loads: Floats,
    max_effort: Floats,
    max_tool_speed: float,
    curves: tuple[Floats, ...],
    knots: Floats,
    spline: Floats,
    frames: Floats,
    motion: Floats,
    bounds: Floats,
    table: Floats,
) -> None:
    worst, when, margins, rates, state, peaks = table[0], table[1], table[2], table[3], table[4], table[5]
    deceleration, offset, lower_stop, upper_stop = curves
    dofs, time = len(max_effort), knots[0]
    for kind in range(3):
        for dof in range(dofs):
            worst[kind, dof], when[kind, dof], margins[kind, dof], rates[kind, dof] = -np.inf, time, np.inf, 0.0
    measure_links(joints, bodies, loads, bounds)
    for s in range(len(spline)):
        per_second = 1 / (knots[s + 1] - knots[s])
        _bound_segment(joints, spline, s, per_second, peaks, bounds)
        rates[TOOL_SPEED, 0] = bound_rates(joints, peaks, bounds, rates[TORQUE])
        for dof in range(dofs):
            rates[NEAR_STOP, dof] = peaks[0, dof] + (peaks[0, dof] + offset[dof]) * peaks[1, dof] / deceleration[dof]

        due = s == 0 or spline.shape[1] < 6  # acceleration steps at the knots of a line or a cubic
        while True:
            if due:
                for dof in range(dofs):
                    c = polynomial(spline, s, dof)
                    for order in range(3):
                        state[order, dof] = value_at(c, (time - knots[s]) * per_second)
                        c = differentiated(c, per_second)
                place_frames(joints, state[0], frames)
                move_frames(joints, frames, state[1], state[2], GRAVITY, motion)
                joint_torques(joints, bodies, loads, time, frames, motion, margins[TORQUE])
                margins[TOOL_SPEED, 0] = max_tool_speed - norm(load(motion[-1, VELOCITY]))
                for dof in range(dofs):
                    margins[TORQUE, dof] = max_effort[dof] - abs(margins[TORQUE, dof])
                    room = state[0, dof] - lower_stop[dof], upper_stop[dof] - state[0, dof]
                    margins[NEAR_STOP, dof], too_fast = _near_stop(room, state[1, dof], deceleration[dof], offset[dof])
                    for kind in range(3):
                        excess = too_fast if kind == NEAR_STOP else -margins[kind, dof]
                        if excess > worst[kind, dof]:
                            worst[kind, dof], when[kind, dof] = excess, time
            if time >= knots[s + 1]:
                break

            lasts = _least_lasting(margins, rates, worst)
            until = time + max(lasts, max(TICK, 1 / (_MOST_STEPS * per_second)) if due else 0.0)
            for held in range(len(loads)):
                for change in (loads[held, 0] + 1e-9, loads[held, 1] + 1e-9):
                    until = change if time < change < until else until
            due = until <= knots[s + 1] or lasts < TICK
            until = min(until, knots[s + 1])
            for kind in range(3):
                for dof in range(dofs):
                    margins[kind, dof] -= rates[kind, dof] * (until - time)
            time = until


@subroutine
def _bound_segment(joints: Records, spline: Floats, s: int, per_second: float, peaks: Floats, bounds: Floats) -> None:
    """Each joint's velocity, acceleration and jerk over one segment, and how far each slide is out."""
    for dof in range(spline.shape[2]):
        c = polynomial(spline, s, dof)
        for order in range(3):
            c = differentiated(c, per_second)
            peaks[order, dof] = magnitude(c)
    for row in range(len(joints)):
        joint = joints[row]
        if joint.kind == PRISMATIC:
            bounds[row, STROKE] = abs(joint.multiplier) * magnitude(polynomial(spline, s, joint.dof)) + abs(
                joint.offset
            )


@subroutine
def _near_stop(room: tuple[float, float], velocity: float, deceleration: float, offset: float) -> tuple[float, float]:
    """The distance to spare after braking, which changes at a bounded rate, and the speed above the braking curve."""
    down, up = max(offset - velocity, 0.0), max(offset + velocity, 0.0)
    spare = min(room[0] - down * down / (2 * deceleration), room[1] - up * up / (2 * deceleration))
    allowed = math.sqrt(2 * deceleration * max(room[1] if velocity > 0 else room[0], 0.0)) - offset
    return spare, abs(velocity) - max(allowed, 0.0)


@subroutine
def _least_lasting(margins: Floats, rates: Floats, worst: Floats) -> float:
    """Seconds until some margin could be spent. Once a limit is broken, what matters is whether it gets worse."""
    lasts = np.inf
    for kind in range(3):
        for dof in range(margins.shape[1]):
            margin = margins[kind, dof] + (1.1 * max(worst[kind, dof], 0.0) if kind != NEAR_STOP else 0.0)
            if margin < lasts * rates[kind, dof]:
                lasts = margin / rates[kind, dof]
    return lasts
