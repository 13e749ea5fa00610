"""The limits of the planned joints as arrays: what the files state, and what is assumed where they are silent."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from skillplan.errors import SkillplanError
from skillplan.geometry.arrays import Floats
from skillplan.robot.description import Braking, Description, Joint

DEFAULT_VELOCITY = 1.0  # rad/s or m/s
DEFAULT_ACCELERATION = 5.0  # rad/s² or m/s²
DEFAULT_RAMP_TIME = 0.02  # s from zero to full acceleration, which sets the default jerk

# A braking curve falls to zero short of its stop. The usable range ends where it still allows this speed.
_SLOWEST_APPROACH = 0.02  # rad/s or m/s
_NO_BRAKING = Braking(math.inf, 0.0, -math.inf, math.inf)


class JointLimits(NamedTuple):
    """Arrays of shape (joints,), in radians or metres and seconds, which a kernel can take as they are.

    Toward a stop at distance d, a joint's speed is at most sqrt(2 × braking_deceleration × d) − braking_offset.
    A joint with no such curve has an infinite deceleration, and its stops at infinity.
    """

    lower: Floats
    upper: Floats
    hard_lower: Floats
    hard_upper: Floats
    max_velocity: Floats
    max_acceleration: Floats
    max_jerk: Floats
    max_effort: Floats
    braking_deceleration: Floats
    braking_offset: Floats
    braking_lower_stop: Floats
    braking_upper_stop: Floats

    def velocity_range(self, q: Floats) -> tuple[Floats, Floats]:
        """The lowest and highest velocities (..., joints) at positions (..., joints)."""
        distances = np.maximum([q - self.braking_lower_stop, self.braking_upper_stop - q], 0.0)
        down, up = np.clip(
            np.sqrt(2 * self.braking_deceleration * distances) - self.braking_offset, 0, self.max_velocity
        )
        return -down, up


def joint_limits(joints: Sequence[Joint], description: Description) -> JointLimits:
    rows = []
    for joint in joints:
        velocity = _stated_or(joint.max_velocity, DEFAULT_VELOCITY) * description.velocity_scaling
        acceleration = _stated_or(joint.max_acceleration, DEFAULT_ACCELERATION) * description.acceleration_scaling
        jerk = _stated_or(joint.max_jerk, acceleration / DEFAULT_RAMP_TIME)
        rates = (velocity, acceleration, jerk, joint.max_effort)
        rows.append((*usable_range(joint), joint.lower, joint.upper, *rates, *(joint.braking or _NO_BRAKING)))
    return JointLimits(*np.array(rows, dtype=np.float64).T.copy())


def assumed_limits(joints: Sequence[Joint]) -> dict[str, tuple[str, ...]]:
    """For each quantity that some joint has no stated limit on, the names of those joints."""
    unstated = {
        quantity: tuple(joint.name for joint in joints if math.isinf(getattr(joint, f"max_{quantity}")))
        for quantity in ("velocity", "acceleration", "jerk", "effort")
    }
    return {quantity: names for quantity, names in unstated.items() if names}


def usable_range(joint: Joint) -> tuple[float, float]:
    """The positions within the hard limits, the soft limits and the braking curve."""
    deceleration, offset, lower_stop, upper_stop = joint.braking or _NO_BRAKING
    margin = (offset + _SLOWEST_APPROACH) ** 2 / (2 * deceleration)
    lower = max(joint.lower, joint.soft_lower, lower_stop + margin)
    upper = min(joint.upper, joint.soft_upper, upper_stop - margin)
    if lower > upper:
        raise SkillplanError(
            f"The limits of joint {joint.name!r} leave it no position: at least {lower:g} and at most {upper:g}."
        )
    return lower, upper


def _stated_or(limit: float, default: float) -> float:
    return limit if math.isfinite(limit) else default
