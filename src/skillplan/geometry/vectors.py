"""3-vectors and rigid transforms as tuples, which compiled code keeps in registers."""

import math

from skillplan.geometry.arrays import Floats
from skillplan.jit import subroutine

Vector = tuple[float, float, float]
Frame = tuple[Vector, Vector, Vector, Vector]  # x, y and z axes, then origin; stored as a (4, 3) array

SAME_FRAME = ((1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0), (0.0, 0.0, 0.0))


@subroutine
def add(a: Vector, b: Vector) -> Vector:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2]


@subroutine
def subtract(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@subroutine
def scale(a: Vector, factor: float) -> Vector:
    return a[0] * factor, a[1] * factor, a[2] * factor


@subroutine
def add_scaled(a: Vector, b: Vector, factor: float) -> Vector:
    return a[0] + b[0] * factor, a[1] + b[1] * factor, a[2] + b[2] * factor


@subroutine
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@subroutine
def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@subroutine
def norm(a: Vector) -> float:
    return math.sqrt(dot(a, a))


@subroutine
def load(array: Floats) -> Vector:
    return array[0], array[1], array[2]


@subroutine
def store(array: Floats, a: Vector) -> None:
    array[0], array[1], array[2] = a


@subroutine
def load_frame(array: Floats) -> Frame:
    return load(array[0]), load(array[1]), load(array[2]), load(array[3])


@subroutine
def store_frame(array: Floats, frame: Frame) -> None:
    store(array[0], frame[0])
    store(array[1], frame[1])
    store(array[2], frame[2])
    store(array[3], frame[3])


@subroutine
def rotate(X_AB: Frame, v_B: Vector) -> Vector:
    return add_scaled(add_scaled(scale(X_AB[0], v_B[0]), X_AB[1], v_B[1]), X_AB[2], v_B[2])


@subroutine
def unrotate(X_AB: Frame, v_A: Vector) -> Vector:
    return dot(X_AB[0], v_A), dot(X_AB[1], v_A), dot(X_AB[2], v_A)


@subroutine
def transform(X_AB: Frame, p_B: Vector) -> Vector:
    return add(rotate(X_AB, p_B), X_AB[3])


@subroutine
def untransform(X_AB: Frame, p_A: Vector) -> Vector:
    return unrotate(X_AB, subtract(p_A, X_AB[3]))


@subroutine
def compose(X_AB: Frame, X_BC: Frame) -> Frame:
    """X_AC."""
    return rotate(X_AB, X_BC[0]), rotate(X_AB, X_BC[1]), rotate(X_AB, X_BC[2]), transform(X_AB, X_BC[3])


@subroutine
def relative(X_AB: Frame, X_AC: Frame) -> Frame:
    """X_BC."""
    return unrotate(X_AB, X_AC[0]), unrotate(X_AB, X_AC[1]), unrotate(X_AB, X_AC[2]), untransform(X_AB, X_AC[3])
