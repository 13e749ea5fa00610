"""Joint torques by the recursive Newton-Euler algorithm, on the table of frames that kinematics uses.

Gravity points down the world's z. Friction and the inertia of the motors are unknown, and left out.
"""

from typing import NamedTuple

import numpy as np

from skillplan.geometry.arrays import Floats, Records
from skillplan.geometry.vectors import (
    Vector,
    add,
    add_scaled,
    cross,
    dot,
    load,
    load_frame,
    rotate,
    scale,
    store,
    subtract,
    transform,
    unrotate,
)
from skillplan.jit import kernel, subroutine
from skillplan.robot.kinematics import PRISMATIC, REVOLUTE, place_frames, tool_motion

GRAVITY = 9.81  # m/s²

# All that is fixed to one frame: its mass, its centre in that frame, and its tensor about that centre.
BODY = np.dtype([("mass", np.float64), ("centre", np.float64, 3), ("tensor", np.float64, (3, 3))], align=True)
NO_LOADS = np.empty((0, 6))

# What is worked out for each frame, in world axes.
SPIN, VELOCITY, _ANGULAR_ACCELERATION, _ACCELERATION, _FORCE, _MOMENT = range(6)


class Dynamics(NamedTuple):
    """A robot's masses, and the efforts that they are checked against."""

    joints: Records
    bodies: Records  # one for each row of `joints`
    max_effort: Floats  # (dofs,) N m or N; infinite where torque is not checked
    is_credible: bool  # false if inertias are missing, look like placeholders or contradict the efforts

    def torques(
        self, states: Floats, times: Floats | None = None, loads: Floats = NO_LOADS, gravity: float = GRAVITY
    ) -> Floats:
        """Torques (M, dofs) at positions, velocities and accelerations (3, M, dofs).

        Each row of `loads` is a point mass: from when, until when, kilograms, and its place in the tool's frame.
        `times` (M,) says which are held.
        """
        torques, rows = np.empty(states.shape[1:]), len(self.joints)
        times = np.zeros(len(torques)) if times is None else np.array(times)
        scratch = np.empty((rows, 4, 3)), np.empty((rows, 6, 3))
        _torques(self.joints, self.bodies, loads, gravity, np.ascontiguousarray(states), times, *scratch, torques)
        return torques

    def holding_torques(self, positions: Floats, times: Floats | None = None, loads: Floats = NO_LOADS) -> Floats:
        """The torques (M, dofs) that keep the arm still at positions (M, dofs)."""
        states = np.zeros((3, *positions.shape))
        states[0] = positions
        return self.torques(states, times, loads)

    def tool_speeds(self, positions: Floats, velocities: Floats) -> Floats:
        """(M,) metres per second, at joint positions and velocities (M, dofs)."""
        twists = tool_motion(self.joints, np.concatenate([positions, velocities], axis=1)).twists
        speeds: Floats = np.linalg.norm(twists[:, :3], axis=1)
        return speeds


@kernel
def _torques(
    joints: Records,
    bodies: Records,
    loads: Floats,
    gravity: float,
    states: Floats,
    times: Floats,
    frames: Floats,
    motion: Floats,
    torques: Floats,
) -> None:
    for i in range(len(times)):
        place_frames(joints, states[0, i], frames)
        move_frames(joints, frames, states[1, i], states[2, i], gravity, motion)
        joint_torques(joints, bodies, loads, times[i], frames, motion, torques[i])


@subroutine
def move_frames(
    joints: Records, frames: Floats, velocity: Floats, acceleration: Floats, gravity: float, motion: Floats
) -> None:
    """The outward pass: how each frame moves. Gravity enters as an upward acceleration of the base."""
    for quantity in range(6):
        store(motion[0, quantity], (0.0, 0.0, gravity if quantity == _ACCELERATION else 0.0))
    for row in range(1, len(joints)):
        joint = joints[row]
        parent = motion[joint.parent]
        spin, angular = load(parent[SPIN]), load(parent[_ANGULAR_ACCELERATION])
        arm = subtract(load(frames[row, 3]), load(frames[joint.parent, 3]))
        speed, linear = add(load(parent[VELOCITY]), cross(spin, arm)), _acceleration_at(parent, arm)
        axis = scale(load(frames[row, 2]), joint.multiplier)
        rate, change = scale(axis, velocity[joint.dof]), scale(axis, acceleration[joint.dof])
        if joint.kind == REVOLUTE:
            spin, angular = add(spin, rate), add(add(angular, change), cross(spin, rate))
        elif joint.kind == PRISMATIC:
            speed, linear = add(speed, rate), add_scaled(add(linear, change), cross(spin, rate), 2.0)
        store(motion[row, SPIN], spin)
        store(motion[row, VELOCITY], speed)
        store(motion[row, _ANGULAR_ACCELERATION], angular)
        store(motion[row, _ACCELERATION], linear)
        store(motion[row, _FORCE], (0.0, 0.0, 0.0))
        store(motion[row, _MOMENT], (0.0, 0.0, 0.0))


@subroutine
def joint_torques(
    joints: Records, bodies: Records, loads: Floats, time: float, frames: Floats, motion: Floats, torques: Floats
) -> None:
    """The inward pass, after `move_frames`. Each frame's moment is about its own origin."""
    for dof in range(len(torques)):
        torques[dof] = 0.0
    for held in range(len(loads)):
        if loads[held, 0] <= time <= loads[held, 1]:
            point = transform(load_frame(frames[-1]), (loads[held, 3], loads[held, 4], loads[held, 5]))
            arm = subtract(point, load(frames[-1, 3]))
            force = scale(_acceleration_at(motion[-1], arm), loads[held, 2])
            _push(motion[-1], force, cross(arm, force))
    for row in range(len(joints) - 1, 0, -1):
        joint, body, frame, own = joints[row], bodies[row], load_frame(frames[row]), motion[row]
        arm = rotate(frame, load(body.centre))
        force = scale(_acceleration_at(own, arm), body.mass)
        spin, angular = unrotate(frame, load(own[SPIN])), unrotate(frame, load(own[_ANGULAR_ACCELERATION]))
        euler = add(_times(body.tensor, angular), cross(spin, _times(body.tensor, spin)))
        moment = add(add(load(own[_MOMENT]), rotate(frame, euler)), cross(arm, force))
        force = add(force, load(own[_FORCE]))
        torques[joint.dof] += joint.multiplier * dot(frame[2], force if joint.kind == PRISMATIC else moment)
        _push(motion[joint.parent], force, add(moment, cross(subtract(frame[3], load(frames[joint.parent, 3])), force)))


@subroutine
def _acceleration_at(motion: Floats, arm: Vector) -> Vector:
    """Of the point that is fixed at `arm` from a frame's origin."""
    spin = load(motion[SPIN])
    tangential = cross(load(motion[_ANGULAR_ACCELERATION]), arm)
    return add(add(load(motion[_ACCELERATION]), tangential), cross(spin, cross(spin, arm)))


@subroutine
def _push(motion: Floats, force: Vector, moment: Vector) -> None:
    store(motion[_FORCE], add(load(motion[_FORCE]), force))
    store(motion[_MOMENT], add(load(motion[_MOMENT]), moment))


@subroutine
def _times(tensor: Floats, vector: Vector) -> Vector:
    return dot(load(tensor[0]), vector), dot(load(tensor[1]), vector), dot(load(tensor[2]), vector)
