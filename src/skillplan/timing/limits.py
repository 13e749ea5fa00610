"""The verdict on a robot's limits. It shares nothing with the retimer but the robot's model."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from skillplan.failure import Failure, Kind
from skillplan.geometry.arrays import Floats
from skillplan.jit import kernel
from skillplan.robot.robot import Robot
from skillplan.timing.envelope import NEAR_STOP, TICK, TOOL_SPEED, TORQUE, follow_envelope
from skillplan.timing.path import Load, load_table
from skillplan.trajectory import Trajectory

SENSOR_ERROR = 5e-3  # rad or m by which a measured start may lie past a hard stop

_ROUNDING = 1e-6  # by which a limit may seem broken in a file's last decimals: rad or m, and a share of a rate
_LONGEST_CORNER = 0.1  # s over which a controller is trusted to round a corner between straight segments
_KINDS: tuple[Kind, ...] = ("position", "velocity", "acceleration", "jerk")
_PER_TIME = ("", "/s", "/s^2", "/s^3")


def state_failure(
    robot: Robot, q: Floats, velocity: Floats | None, name: str, *, is_start: bool = False
) -> Failure | None:
    """A limit that one state breaks. `name` is as in "The goal".

    A start may lie past a soft limit, or a sensor's error past a hard one.
    """
    lower, upper = (robot.hard_lower, robot.hard_upper) if is_start else (robot.lower, robot.upper)
    beyond = np.maximum(lower - q, q - upper)
    if (amount := float(beyond.max())) > (SENSOR_ERROR if is_start else _ROUNDING):
        joint = int(beyond.argmax())
        message = (
            f"{name} puts {robot.joint_names[joint]} at {q[joint]:.4g}, which is {amount:.3g} {robot.units[joint]}"
            f" outside its range of {lower[joint]:.4g} to {upper[joint]:.4g}."
        )
        hint = " Is it in degrees?" if amount > 2 * np.pi else ""
        return Failure("position", message + hint, robot.joint_names[joint], amount=amount)
    if velocity is None:
        return None
    slowest, fastest = robot.limits.velocity_range(q)
    excess = np.maximum(slowest - velocity, velocity - fastest) - _ROUNDING * robot.max_velocity
    return _worst(robot, "velocity", excess[None], 0.0)


def weight_failure(robot: Robot, torques: Floats, name: str, share: float = 1.0) -> Failure | None:
    """Where the torques (M, joints) that hold the arm still pass a `share` of their limits. No timing can mend that."""
    shares = np.abs(torques) / robot.dynamics.max_effort
    row, joint = divmod(int(shares.argmax()), shares.shape[1])
    if shares[row, joint] < share:
        return None
    needed, limit = abs(float(torques[row, joint])), float(robot.max_effort[joint])
    message = (
        f"{name} is too heavy: against gravity alone, {robot.joint_names[joint]!r} needs"
        f" {needed:.3g} {_effort_unit(robot, joint)} of its {limit:g}."
    )
    return Failure("torque", message, robot.joint_names[joint], amount=max(needed - limit, 0.0))


def limit_failure(
    robot: Robot, trajectory: Trajectory, loads: Sequence[Load] | Floats = (), *, assumed_jerk: bool = True
) -> Failure | None:
    """A limit that the curve breaks at any instant. The times of `loads` are the trajectory's.

    Without `assumed_jerk`, only jerk limits that a file states are checked.
    """
    limits, (values, times) = robot.limits, trajectory.extremes
    max_jerk = limits.max_jerk if assumed_jerk else _stated_jerk(robot)
    excess = np.empty_like(values)
    lowest = _compare(
        values, limits.lower, limits.upper, limits.max_velocity, limits.max_acceleration, max_jerk, excess
    )
    if lowest == 0 and (failure := _position_failure(robot, trajectory, excess[0])):
        return failure
    for order in range(max(lowest, 1), len(_KINDS)):
        if failure := _worst(robot, _KINDS[order], excess[order], times[order]):
            return failure
    return _envelope_failure(robot, trajectory, load_table(loads))


def foreign_failure(robot: Robot, trajectory: Trajectory, loads: Sequence[Load] = ()) -> Failure | None:
    """`limit_failure` for a trajectory from anywhere, whose velocity or acceleration may step at its waypoints."""
    if failure := limit_failure(robot, trajectory, loads, assumed_jerk=False):
        return failure
    if trajectory.accelerations is not None or len(trajectory.times) < 3:
        return None
    times, steps = trajectory.times[1:-1, None], np.diff(trajectory.times)[:, None]
    if trajectory.velocities is not None:
        begins, ends = 2 * trajectory.spline[:, 2], 2 * trajectory.spline[:, 2] + 6 * trajectory.spline[:, 3]
        jumps = np.abs((begins / steps**2)[1:] - (ends / steps**2)[:-1])
        return _worst(robot, "jerk", jumps / TICK - _stated_jerk(robot), times)

    # Straight segments accelerate only at their corners, which finite differences measure.
    slopes = np.diff(trajectory.positions, axis=0) / steps
    accelerations = np.diff(slopes, axis=0) / np.minimum((steps[1:] + steps[:-1]) / 2, _LONGEST_CORNER)
    jerks = np.diff(accelerations, axis=0) / np.minimum(steps[1:-1], _LONGEST_CORNER)
    states = np.array([trajectory.positions[1:-1], (slopes[1:] + slopes[:-1]) / 2, accelerations])
    torques = robot.dynamics.torques(states, times[:, 0], load_table(loads))
    allowance = 1.01  # differencing magnifies the rounding of positions
    return (
        _worst(robot, "acceleration", np.abs(accelerations) - allowance * robot.max_acceleration, times)
        or _worst(robot, "jerk", np.abs(jerks) - allowance * _stated_jerk(robot), times[1:])
        or _worst(robot, "torque", np.abs(torques) - allowance * robot.dynamics.max_effort, times)
    )


@kernel
def _compare(
    values: Floats, lower: Floats, upper: Floats, velocity: Floats, acceleration: Floats, jerk: Floats, excess: Floats
) -> int:
    """Fill in how far each extreme is past its limit. Returns the lowest derivative that is, or 4."""
    first = 4
    for dof in range(len(lower)):
        for order, limit in enumerate((0.0, velocity[dof], acceleration[dof], jerk[dof])):
            high = limit * (1 + _ROUNDING) if order else upper[dof] + _ROUNDING
            low = -high if order else lower[dof] - _ROUNDING
            excess[order, 0, dof], excess[order, 1, dof] = low - values[order, 0, dof], values[order, 1, dof] - high
            if not (excess[order, 0, dof] <= 0 and excess[order, 1, dof] <= 0):
                first = min(first, order)
    return first


def _position_failure(robot: Robot, trajectory: Trajectory, excess: Floats) -> Failure | None:
    """A joint that starts outside its range must go no further out, come inside, and then stay inside."""
    start, times = trajectory.positions[0], trajectory.extremes.times[0].copy()
    if not np.isfinite(trajectory.spline).all():
        return Failure("invalid", "The trajectory holds numbers that are not finite.")
    if state_failure(robot, start, None, "", is_start=True) is None:
        for side, joint in np.argwhere([start < robot.lower - _ROUNDING, start > robot.upper + _ROUNDING]):
            dense = np.linspace(trajectory.times[:-1], trajectory.times[1:], 32).T.ravel()
            limit, sign = (robot.upper[joint], 1) if side else (robot.lower[joint], -1)
            outside = sign * (trajectory.at(dense)[:, joint] - limit) - _ROUNDING
            allowed = np.where(np.minimum.accumulate(outside) > 0, outside[0] + _ROUNDING, 0.0)
            allowed[-1] = 0.0
            if excess[side, joint] <= outside[0] + _ROUNDING:
                broken = np.where(outside > allowed, outside, 0.0)
                excess[side, joint], times[side, joint] = broken.max(), dense[broken.argmax()]
    return _worst(robot, "position", excess, times)


def _envelope_failure(robot: Robot, trajectory: Trajectory, loads: Floats) -> Failure | None:
    if not robot.has_envelope:
        return None
    amounts, times = follow_envelope(robot, trajectory, loads)
    if max(amounts.ravel().tolist()) <= _ROUNDING:
        return None
    if failure := _worst(robot, "velocity", amounts[NEAR_STOP, None] - _ROUNDING, times[NEAR_STOP]):
        return failure
    if (amount := float(amounts[TOOL_SPEED, 0])) > _ROUNDING:
        time = float(times[TOOL_SPEED, 0])
        message = f"The tool passes its top speed at t = {time:.2f} s, by {amount:.3g} m/s."
        return Failure("tool speed", message, robot.tool, None, time, amount)
    return _worst(robot, "torque", amounts[TORQUE, None], times[TORQUE])


def _effort_unit(robot: Robot, joint: int) -> str:
    return "N m" if robot.units[joint] == "rad" else "N"


def _stated_jerk(robot: Robot) -> Floats:
    assumed = robot.assumed_limits.get("jerk", ())
    return np.where([name in assumed for name in robot.joint_names], np.inf, robot.max_jerk)


def _worst(robot: Robot, kind: Kind, excess: Floats, times: Floats | float) -> Failure | None:
    """The greatest of the excesses (M, joints) over one kind of limit, if any is above zero."""
    if not excess.size:
        return None
    row, joint = divmod(int(excess.argmax()), excess.shape[1])
    if (amount := float(excess[row, joint])) <= 0:
        return None
    name = robot.joint_names[joint]
    unit = _effort_unit(robot, joint) if kind == "torque" else robot.units[joint] + _PER_TIME[_KINDS.index(kind)]
    time = float(np.broadcast_to(times, excess.shape)[row, joint])
    message = f"Joint {name!r} passes its {kind} limit at t = {time:.2f} s, by {amount:.3g} {unit}."
    return Failure(kind, message, name, None, time, amount)
