"""A URDF's limits and inertias, including those that urdfdom, Drake and Franka have added to the format."""

import math
from dataclasses import replace
from xml.etree.ElementTree import Element

import numpy as np

from skillplan.errors import SkillplanError
from skillplan.formats.robots.links import pose_of
from skillplan.geometry.arrays import checked_array, checked_size
from skillplan.geometry.vectors import load
from skillplan.robot.description import Braking, Inertia, Joint

_FRANKA_MARGIN = 0.001  # rad/s, which libfranka takes off every velocity limit
_PLACEHOLDER_EFFORT = 1e6  # N m or N; files write this or more for "no limit"
_TENSOR = (("ixx", "ixy", "ixz"), ("ixy", "iyy", "iyz"), ("ixz", "iyz", "izz"))


def with_urdf_limits(joint: Joint, element: Element) -> Joint:
    """`joint` with what its <limit>, <safety_controller> and <position_based_velocity_limits> state."""
    limit = element.find("limit")
    if limit is None:
        if joint.kind != "continuous":
            raise SkillplanError(f"Joint {joint.name!r} is {joint.kind} and so needs a <limit>.")
        return joint
    effort = _maximum(joint, limit, "effort")
    joint = replace(
        joint,
        max_velocity=_maximum(joint, limit, "velocity"),
        max_acceleration=min(
            _maximum(joint, limit, key) for key in ("acceleration", "deceleration", "drake:acceleration")
        ),
        max_jerk=_maximum(joint, limit, "jerk"),
        max_effort=effort if effort < _PLACEHOLDER_EFFORT else math.inf,
    )
    if joint.kind == "continuous":
        return joint
    lower, upper = _number(joint, limit, "lower", 0.0), _number(joint, limit, "upper", 0.0)
    if lower > upper:
        raise SkillplanError(f"Joint {joint.name!r} has the limits {lower} to {upper}: an empty range.")
    joint = replace(joint, lower=lower, upper=upper)
    if (safety := element.find("safety_controller")) is not None:
        soft = (
            _number(joint, safety, "soft_lower_limit", -math.inf),
            _number(joint, safety, "soft_upper_limit", math.inf),
        )
        if any(soft):  # exporters write two zeros for limits that nobody filled in
            joint = replace(joint, soft_lower=soft[0], soft_upper=soft[1])
    if (curve := element.find("position_based_velocity_limits")) is not None:
        deceleration, offset = (
            _maximum(joint, curve, "deceleration_limit"),
            _number(joint, curve, "velocity_offset", 0.0),
        )
        braking = Braking(deceleration, abs(offset) + _FRANKA_MARGIN, lower, upper)
        if math.isfinite(deceleration):
            joint = replace(joint, braking=braking, max_velocity=joint.max_velocity - _FRANKA_MARGIN)
    return joint


def inertia_of(link: Element) -> Inertia | None:
    """None if the link states no mass, or its <inertial> is malformed, which is no reason to refuse a robot."""
    mass, tensor = link.find("inertial/mass"), link.find("inertial/inertia")
    if mass is None:
        return None
    entries = {} if tensor is None else tensor.attrib
    try:
        pose = pose_of(link.find("inertial/origin"), "An inertia")
        matrix = checked_array([[entries.get(key, 0.0) for key in row] for row in _TENSOR], "An inertia", (3, 3))
        kilograms = checked_size(float(mass.get("value", "")), "A mass")
    except (SkillplanError, ValueError):
        return None
    axes = np.array(pose.frame[:3])
    x, y, z = map(load, (axes.T @ matrix @ axes).tolist())
    return Inertia(kilograms, pose.position, (x, y, z))


def _number(joint: Joint, element: Element, key: str, default: float) -> float:
    try:
        number = float(element.get(key, default))
    except ValueError:
        number = math.nan
    if math.isnan(number):
        raise SkillplanError(f"Joint {joint.name!r} is malformed: {key} must be a number, not {element.get(key)!r}.")
    return number


def _maximum(joint: Joint, element: Element, key: str) -> float:
    """CAD exporters write 0 for a limit that nobody filled in, and some simulators -1."""
    value = _number(joint, element, key, 0.0)
    return math.inf if value in (0, -1, math.inf) else checked_size(value, f"The {key} limit of joint {joint.name!r}")
