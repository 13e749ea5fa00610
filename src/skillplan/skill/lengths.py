"""Small helpers on arrays. The lengths are several times quicker than `np.linalg.norm` along a short axis."""

import numpy as np

from skillplan.geometry.arrays import Floats


def norms(vectors: Floats) -> Floats:
    """Lengths along the last axis."""
    lengths: Floats = np.sqrt(np.einsum("...i,...i->...", vectors, vectors))
    return lengths


def distances(a: Floats, b: Floats) -> Floats:
    """(..., M, N) distances between the rows of (..., M, c) and (..., N, c)."""
    squares = -2 * a @ transposed(b)
    squares += norms(a)[..., None] ** 2
    squares += norms(b)[..., None, :] ** 2
    return np.sqrt(np.abs(squares, out=squares), out=squares)


def noise_of(samples: Floats) -> float:
    """The usual length of the white noise on (N, c) samples of a smooth motion, or 0 if they are too few to tell."""
    if len(samples) <= 30:
        return 0.0
    # Fourth differences all but remove the motion, and multiply the noise by √70.
    sizes = norms(np.diff(samples, 4, axis=0))
    sizes.partition(len(sizes) // 2)
    return float(sizes[len(sizes) // 2] / np.sqrt(70))


def transposed(matrices: Floats) -> Floats:
    """Each of a stack of matrices."""
    return matrices.swapaxes(-1, -2)
