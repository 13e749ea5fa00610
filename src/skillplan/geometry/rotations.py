"""The few SO(3) operations that compiled code needs, where SciPy's cannot go. Quaternions are xyzw."""

import math

from skillplan.geometry.arrays import Floats
from skillplan.geometry.vectors import Frame, Vector, add_scaled, cross, dot, norm, scale
from skillplan.jit import subroutine

Quaternion = tuple[float, float, float, float]


@subroutine
def load_quaternion(array: Floats) -> Quaternion:
    return array[0], array[1], array[2], array[3]


@subroutine
def store_quaternion(array: Floats, q: Quaternion) -> None:
    array[0], array[1], array[2], array[3] = q


@subroutine
def frame_of(q: Quaternion, origin: Vector) -> Frame:
    x, y, z, w = q
    return (
        (1 - 2 * (y * y + z * z), 2 * (x * y + z * w), 2 * (x * z - y * w)),
        (2 * (x * y - z * w), 1 - 2 * (x * x + z * z), 2 * (y * z + x * w)),
        (2 * (x * z + y * w), 2 * (y * z - x * w), 1 - 2 * (x * x + y * y)),
        origin,
    )


@subroutine
def quaternion_of(frame: Frame) -> Quaternion:
    x, y, z, _ = frame
    # Build from the largest component, which keeps the normalisation well conditioned.
    if x[0] + y[1] + z[2] > 0:
        q = y[2] - z[1], z[0] - x[2], x[1] - y[0], 1 + x[0] + y[1] + z[2]
    elif x[0] >= y[1] and x[0] >= z[2]:
        q = 1 + x[0] - y[1] - z[2], x[1] + y[0], z[0] + x[2], y[2] - z[1]
    elif y[1] >= z[2]:
        q = x[1] + y[0], 1 - x[0] + y[1] - z[2], y[2] + z[1], z[0] - x[2]
    else:
        q = z[0] + x[2], y[2] + z[1], 1 - x[0] - y[1] + z[2], x[1] - y[0]
    length = math.sqrt(q[0] * q[0] + q[1] * q[1] + q[2] * q[2] + q[3] * q[3])
    return q[0] / length, q[1] / length, q[2] / length, q[3] / length


@subroutine
def multiply(a: Quaternion, b: Quaternion) -> Quaternion:
    u, v = (a[0], a[1], a[2]), (b[0], b[1], b[2])
    x, y, z = add_scaled(add_scaled(cross(u, v), u, b[3]), v, a[3])
    return x, y, z, a[3] * b[3] - dot(u, v)


@subroutine
def turned(q: Quaternion, turn: Vector) -> Quaternion:
    """exp(turn) · q: `q` turned by a world-frame rotation vector."""
    angle = norm(turn)
    x, y, z = scale(turn, math.sin(angle / 2) / angle if angle > 1e-9 else 0.5)
    return multiply((x, y, z, math.cos(angle / 2)), q)


@subroutine
def turn_between(start: Quaternion, end: Quaternion) -> Vector:
    """log(end · start⁻¹): the world-frame rotation vector that takes the short way from `start` to `end`."""
    x, y, z, w = multiply(end, (-start[0], -start[1], -start[2], start[3]))
    sine = norm((x, y, z))
    factor = 2 * math.atan2(sine, abs(w)) / sine if sine > 1e-9 else 2.0
    return scale((x, y, z), math.copysign(factor, w))


@subroutine
def turn_curvature(turn: Vector) -> float:
    """The coefficient of [turn]² in the inverse left Jacobian of SO(3)."""
    angle = norm(turn)
    return (1 - angle / 2 / math.tan(angle / 2)) / (angle * angle) if angle > 1e-4 else 1 / 12


@subroutine
def turn_rate(turn: Vector, curvature: float, angular_velocity: Vector) -> Vector:
    """How fast `turn_between(start, end)` changes when `end` spins at a world-frame angular velocity."""
    once = cross(turn, angular_velocity)
    return add_scaled(add_scaled(angular_velocity, once, -0.5), cross(turn, once), curvature)
