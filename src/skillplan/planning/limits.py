"""The verdict's test of joint limits."""

from __future__ import annotations

import numpy as np

from skillplan.failure import Failure, Kind
from skillplan.geometry.arrays import Floats
from skillplan.robot.robot import Robot
from skillplan.trajectory import Trajectory

_ROUNDING = 1e-6  # by which a limit may seem broken in a file's last decimals: rad or m, and a share of a rate
_END_ACCELERATIONS = np.array([[0.0, 0, 2, 6], [0, 0, 2, 0]])  # of a cubic in u, at 1 and at 0
_LONGEST_CORNER = 0.1  # s over which a controller is trusted to round a corner between straight segments


def state_failure(robot: Robot, q: Floats, velocity: Floats | None, name: str) -> Failure | None:
    """A limit that one state breaks. `name` is as in "The start"."""
    beyond = np.maximum(robot.lower - q, q - robot.upper)
    if (amount := float(beyond.max())) > _ROUNDING:
        joint = int(beyond.argmax())
        message = (
            f"{name} puts {robot.joint_names[joint]} at {q[joint]:.4g}, which is {amount:.3g} {robot.units[joint]}"
            f" outside its range of {robot.lower[joint]:.4g} to {robot.upper[joint]:.4g}."
        )
        hint = " Is it in degrees?" if amount > 2 * np.pi else ""
        return Failure("position", message + hint, robot.joint_names[joint], amount=amount)
    if velocity is None:
        return None
    return _worst(robot, 1, (np.abs(velocity) - robot.max_velocity * (1 + _ROUNDING))[None], np.zeros(1))


def curve_failure(robot: Robot, trajectory: Trajectory) -> Failure | None:
    """A limit that the curve breaks at any instant: position before velocity before acceleration."""
    values, times = (array[:3] for array in trajectory.extremes)
    beyond = np.abs(values)
    beyond[0, 0], beyond[0, 1] = robot.lower - values[0, 0] - _ROUNDING, values[0, 1] - robot.upper - _ROUNDING
    beyond[1] -= robot.max_velocity * (1 + _ROUNDING)
    beyond[2] -= robot.max_acceleration * (1 + _ROUNDING)
    if beyond.max() <= 0:
        return None
    order = int((beyond <= 0).all(axis=(1, 2)).argmin())
    return _worst(robot, order, beyond[order], times[order])


def sampling_failure(robot: Robot, cubic: Trajectory) -> Failure | None:
    """An acceleration limit that a cubic through the curve's samples may break."""
    return _worst(
        robot, 2, sampled_accelerations(cubic.times, cubic.spline) - robot.max_acceleration, cubic.times[:, None]
    )


def corner_failure(robot: Robot, trajectory: Trajectory) -> Failure | None:
    """Straight segments accelerate only at their corners, which finite differences measure."""
    if trajectory.velocities is not None or len(trajectory.times) < 3:
        return None
    times = trajectory.times[:, None]
    slopes = np.diff(trajectory.positions, axis=0) / np.diff(times, axis=0)
    accelerations = np.abs(np.diff(slopes, axis=0)) / np.minimum((times[2:] - times[:-2]) / 2, _LONGEST_CORNER)
    # Differencing magnifies the rounding of positions.
    return _worst(robot, 2, accelerations - robot.max_acceleration * 1.01, times[1:-1])


def sampled_accelerations(knots: Floats, cubic: Floats) -> Floats:
    """(N, joints) the greatest acceleration about each knot, of the spline or of a cubic through its samples.

    Where acceleration jumps between two samples, such a cubic overshoots by up to a third of the jump.
    """
    sides = np.empty((2, len(knots), cubic.shape[2]))
    squares = np.square(knots[1:] - knots[:-1])[:, None]
    sides[0, 1:], sides[1, :-1] = (_END_ACCELERATIONS @ cubic).swapaxes(0, 1) / squares
    sides[0, 0], sides[1, -1] = sides[1, 0], sides[0, -1]
    greatest: Floats = np.abs(sides + (sides - sides[::-1]) / 3).max(axis=0)
    return greatest


def _worst(robot: Robot, order: int, beyond: Floats, times: Floats) -> Failure | None:
    """The greatest of the excesses (M, joints) of a derivative over its limit, if any is not below zero."""
    row, joint = divmod(int(beyond.argmax()), beyond.shape[1])
    if (amount := float(beyond[row, joint])) <= 0:
        return None
    kinds: tuple[Kind, ...] = ("position", "velocity", "acceleration")
    name, unit = robot.joint_names[joint], robot.units[joint] + ("", "/s", "/s^2")[order]
    time = float(np.broadcast_to(times, beyond.shape)[row, joint])
    message = f"Joint {name!r} passes its {kinds[order]} limit at t = {time:.2f} s, by {amount:.3g} {unit}."
    return Failure(kinds[order], message, name, None, time, amount)
