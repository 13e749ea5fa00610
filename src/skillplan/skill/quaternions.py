"""SO(3) on arrays of xyzw quaternions (..., 4).

SciPy's rotations will not do here: they are slow to import, and they forget the sign, which along a
continuous track tells a turn of 200° from one of −160°.
"""

import numpy as np

from skillplan.geometry.arrays import Floats
from skillplan.geometry.rotations import load_quaternion, multiply
from skillplan.geometry.vectors import cross, load
from skillplan.skill.lengths import norms

_CONJUGATE = np.array([-1.0, -1.0, -1.0, 1.0])

# The products of `geometry` as tensors, so that any number of them is one matrix multiplication.
_LEVI_CIVITA = np.array([[cross(load(a), load(b)) for b in np.eye(3)] for a in np.eye(3)])
_PRODUCT = np.array([[multiply(load_quaternion(a), load_quaternion(b)) for b in np.eye(4)] for a in np.eye(4)])
_ROTATION = np.einsum("ajc,cbi,b->abij", _PRODUCT, _PRODUCT, _CONJUGATE)[..., :3, :3].reshape(16, 9)


def product(a: Floats, b: Floats) -> Floats:
    result: Floats = _outer(a, b) @ _PRODUCT.reshape(16, 4)
    return result


def inverse(q: Floats) -> Floats:
    conjugate: Floats = q * _CONJUGATE
    return conjugate


def normalised(q: Floats) -> Floats:
    unit: Floats = q / np.maximum(norms(q), 1e-12)[..., None]
    return unit


def exp(turns: Floats) -> Floats:
    """The quaternions of rotation vectors (..., 3)."""
    half = np.maximum(norms(turns), 1e-12)[..., None] / 2
    return np.concatenate([turns * (np.sin(half) / half / 2), np.cos(half)], axis=-1)


def log(q: Floats) -> Floats:
    """Rotation vectors (..., 3) of up to a full turn: the sign of `q` chooses the way round."""
    sines = np.maximum(norms(q[..., :3]), 1e-12)
    turns: Floats = q[..., :3] * (2 * np.arctan2(sines, q[..., 3]) / sines)[..., None]
    return turns


def shortest_turns(start: Floats, end: Floats) -> Floats:
    """log(end · start⁻¹), the short way round."""
    between = product(end, inverse(start))
    return log(between * np.copysign(1.0, between[..., 3:]))


def matrices(q: Floats) -> Floats:
    """Rotation matrices (..., 3, 3)."""
    rotations: Floats = (_outer(q, q) @ _ROTATION).reshape(*q.shape[:-1], 3, 3)
    return rotations


def rotate(q: Floats, vectors: Floats) -> Floats:
    rotated: Floats = np.einsum("...ij,...j->...i", matrices(q), vectors)
    return rotated


def skew(vectors: Floats) -> Floats:
    """The matrices (..., 3, 3) of the cross product with each vector."""
    crosses: Floats = -(vectors @ _LEVI_CIVITA.reshape(3, 9)).reshape(*vectors.shape, 3)
    return crosses


def angular_velocities(q: Floats, rates: Floats) -> Floats:
    """World-frame angular velocities (..., 3) of quaternions, of any length, that change at `rates`."""
    velocities: Floats = 2 * product(rates, inverse(q))[..., :3] / norms(q)[..., None] ** 2
    return velocities


def spin(turns: Floats, rates: Floats) -> Floats:
    """World-frame angular velocities (..., 3) of exp(turns), when the rotation vectors change at `rates`."""
    angles = np.maximum(norms(turns), 1e-4)[..., None]
    once = np.cross(turns, rates)
    velocities: Floats = (
        rates + once * (1 - np.cos(angles)) / angles**2 + np.cross(turns, once) * (angles - np.sin(angles)) / angles**3
    )
    return velocities


def _outer(a: Floats, b: Floats) -> Floats:
    pairs = a[..., :, None] * b[..., None, :]
    return pairs.reshape(*pairs.shape[:-2], 16)
