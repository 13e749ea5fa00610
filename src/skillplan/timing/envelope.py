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
from skillplan.robot.kinematics import PRISMATIC, REVOLUTE, place_frames
from skillplan.robot.robot import Robot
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
    dofs, rows = len(max_effort), len(joints)
    table = np.empty((10, 3, dofs))
    _follow(
        joints,
        bodies,
        loads,
        max_effort,
        robot.max_tool_speed,
        *robot.limits[-4:],
        writable(trajectory.times),
        trajectory.spline,
        np.empty((rows, 4, 3)),
        np.empty((rows, 6, 3)),
        np.empty((rows, _BOUNDS)),
        table,
    )
    return Excess(table[0], table[1])


@kernel
def _follow(
    joints: Records,
    bodies: Records,
    loads: Floats,
    max_effort: Floats,
    max_tool_speed: float,
    deceleration: Floats,
    offset: Floats,
    lower_stop: Floats,
    upper_stop: Floats,
    knots: Floats,
    spline: Floats,
    frames: Floats,
    motion: Floats,
    bounds: Floats,
    table: Floats,
) -> None:
    worst, when, margins, rates, state, peaks = table[0], table[1], table[2], table[3], table[4], table[5]
    dofs = len(max_effort)
    for kind in range(3):
        for dof in range(dofs):
            worst[kind, dof], when[kind, dof], margins[kind, dof], rates[kind, dof] = -np.inf, knots[0], 0.0, 0.0
    _measure_links(joints, bodies, loads, bounds)
    time, smooth = knots[0], spline.shape[1] == 6
    for s in range(len(spline)):
        rate, reach = 1 / (knots[s + 1] - knots[s]), 0.0
        for dof in range(dofs):
            c = polynomial(spline, s, dof)
            for order in range(3):
                c = differentiated(c, rate)
                peaks[order, dof] = magnitude(c)
            # The near-stop margin is the distance to spare after braking, which changes at a bounded rate.
            speed = peaks[0, dof]
            rates[NEAR_STOP, dof] = speed + (speed + offset[dof]) * peaks[1, dof] / deceleration[dof]
        for row in range(len(joints)):
            if joints[row].kind == PRISMATIC:
                reach = magnitude(polynomial(spline, s, joints[row].dof))
                bounds[row, _SLIDE] = abs(joints[row].multiplier) * reach + abs(joints[row].offset)
        rates[TOOL_SPEED, 0] = _bound_rates(joints, peaks, bounds, rates[TORQUE])

        due = s == 0 or not smooth  # acceleration steps at the knots of a line or a cubic
        while True:
            if due:
                for dof in range(dofs):
                    c = polynomial(spline, s, dof)
                    for order in range(3):
                        state[order, dof] = value_at(c, (time - knots[s]) * rate)
                        c = differentiated(c, rate)
                place_frames(joints, state[0], frames)
                move_frames(joints, frames, state[1], state[2], GRAVITY, motion)
                joint_torques(joints, bodies, loads, time, frames, motion, margins[TORQUE])
                for dof in range(dofs):
                    margins[TORQUE, dof] = max_effort[dof] - abs(margins[TORQUE, dof])
                    margins[TOOL_SPEED, dof] = np.inf
                    q, velocity = state[0, dof], state[1, dof]
                    down, up = max(offset[dof] - velocity, 0.0), max(offset[dof] + velocity, 0.0)
                    below = q - lower_stop[dof] - down * down / (2 * deceleration[dof])
                    above = upper_stop[dof] - q - up * up / (2 * deceleration[dof])
                    margins[NEAR_STOP, dof] = min(below, above)
                margins[TOOL_SPEED, 0] = max_tool_speed - norm(load(motion[-1, VELOCITY]))
                for kind in range(3):
                    for dof in range(dofs):
                        excess = -margins[kind, dof]
                        if kind == NEAR_STOP:
                            q, velocity = state[0, dof], state[1, dof]
                            room = upper_stop[dof] - q if velocity > 0 else q - lower_stop[dof]
                            allowed = math.sqrt(2 * deceleration[dof] * max(room, 0.0)) - offset[dof]
                            excess = abs(velocity) - max(allowed, 0.0)
                        if excess > worst[kind, dof]:
                            worst[kind, dof], when[kind, dof] = excess, time
            if time >= knots[s + 1]:
                break

            lasts = np.inf
            for kind in range(3):
                for dof in range(dofs):
                    # Once a limit is broken, what matters is whether it gets worse.
                    margin = margins[kind, dof] + (1.1 * max(worst[kind, dof], 0.0) if kind != NEAR_STOP else 0.0)
                    if margin < lasts * rates[kind, dof]:
                        lasts = margin / rates[kind, dof]
            until = time + max(lasts, max(TICK, 1 / (_MOST_STEPS * rate)) if due else 0.0)
            for held in range(len(loads)):
                for change in (loads[held, 0] + 1e-9, loads[held, 1] + 1e-9):
                    until = change if time < change < until else until
            due = until <= knots[s + 1] or lasts < TICK
            until = min(until, knots[s + 1])
            for kind in range(3):
                for dof in range(dofs):
                    margins[kind, dof] -= rates[kind, dof] * (until - time)
            time = until


# For each frame: its distance from its parent, and its mass, lever and greatest moment of inertia. Then bounds on the
# magnitudes of its angular velocity and that vector's two derivatives, of its origin's acceleration and jerk, and of
# the force and moment on it and their rates.
_LENGTH, _SLIDE, _MASS, _LEVER, _INERTIA, _SPIN, _TWIST, _SNAP, _PUSH, _JOLT = range(10)
_FORCE, _FORCE_RATE, _MOMENT, _MOMENT_RATE, _BOUNDS = range(10, 15)


@subroutine
def _measure_links(joints: Records, bodies: Records, loads: Floats, bounds: Floats) -> None:
    for row in range(len(joints)):
        for column in range(_BOUNDS):
            bounds[row, column] = 0.0
        body = bodies[row]
        bounds[row, _LENGTH], bounds[row, _MASS] = norm(load(joints[row].origin[3])), body.mass
        bounds[row, _LEVER] = norm(load(body.centre))
        for axis in range(3):
            total = abs(body.tensor[axis, 0]) + abs(body.tensor[axis, 1]) + abs(body.tensor[axis, 2])
            bounds[row, _INERTIA] = max(bounds[row, _INERTIA], total)
    for held in range(len(loads)):
        bounds[-1, _MASS] += loads[held, 2]
        bounds[-1, _LEVER] = max(bounds[-1, _LEVER], norm((loads[held, 3], loads[held, 4], loads[held, 5])))


@subroutine
def _bound_rates(joints: Records, peaks: Floats, bounds: Floats, torque_rates: Floats) -> float:
    """Newton-Euler on magnitudes: from the joints' peak velocities, accelerations and jerks to the torques' rates.

    Returns a bound on the tool's acceleration.
    """
    for row in range(1, len(joints)):
        joint, own, parent = joints[row], bounds[row], bounds[joints[row].parent]
        gear, length = abs(joint.multiplier), own[_LENGTH] + own[_SLIDE]
        v, a, j = gear * peaks[0, joint.dof], gear * peaks[1, joint.dof], gear * peaks[2, joint.dof]
        spin, twist, snap = parent[_SPIN], parent[_TWIST], parent[_SNAP]
        second, third = twist + spin * spin, snap + spin * (3 * twist + spin * spin)
        push, jolt = parent[_PUSH] + length * second, parent[_JOLT] + length * third
        if joint.kind == REVOLUTE:
            spin, twist, snap = spin + v, twist + a + spin * v, snap + j + 2 * spin * a + second * v
        else:
            push, jolt = push + a + 2 * spin * v, jolt + j + 3 * (spin * a + second * v)
        own[_SPIN], own[_TWIST], own[_SNAP], own[_PUSH], own[_JOLT] = spin, twist, snap, push, jolt
        second, third = twist + spin * spin, snap + spin * (3 * twist + spin * spin)
        force = own[_MASS] * (GRAVITY + push + own[_LEVER] * second)
        force_rate = own[_MASS] * (jolt + own[_LEVER] * third)
        own[_FORCE], own[_FORCE_RATE] = force, force_rate
        own[_MOMENT] = own[_INERTIA] * second + own[_LEVER] * force
        own[_MOMENT_RATE] = own[_INERTIA] * third + own[_LEVER] * (force_rate + spin * force)
    for dof in range(len(torque_rates)):
        torque_rates[dof] = 0.0
    for row in range(len(joints) - 1, 0, -1):
        joint, own, parent = joints[row], bounds[row], bounds[joints[row].parent]
        gear, length, spin = abs(joint.multiplier), own[_LENGTH] + own[_SLIDE], parent[_SPIN]
        lengthening = spin * length
        if joint.kind == PRISMATIC:
            torque_rates[joint.dof] += gear * (own[_FORCE_RATE] + spin * own[_FORCE])
            lengthening += gear * peaks[0, joint.dof]
        else:
            torque_rates[joint.dof] += gear * (own[_MOMENT_RATE] + spin * own[_MOMENT])
        parent[_FORCE] += own[_FORCE]
        parent[_FORCE_RATE] += own[_FORCE_RATE]
        parent[_MOMENT] += own[_MOMENT] + length * own[_FORCE]
        parent[_MOMENT_RATE] += own[_MOMENT_RATE] + length * own[_FORCE_RATE] + lengthening * own[_FORCE]
    return float(bounds[-1, _PUSH])
