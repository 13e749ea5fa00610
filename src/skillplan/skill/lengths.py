"""Euclidean lengths, several times quicker than `np.linalg.norm` along a short axis."""

import numpy as np

from skillplan.geometry.arrays import Floats


def norms(vectors: Floats) -> Floats:
    """Lengths along the last axis."""
    lengths: Floats = np.sqrt(np.einsum("...i,...i->...", vectors, vectors))
    return lengths


def distances(a: Floats, b: Floats) -> Floats:
    """(M, N) distances between the rows of (M, c) and (N, c)."""
    squares = -2 * a @ b.T
    squares += norms(a)[:, None] ** 2
    squares += norms(b) ** 2
    return np.sqrt(np.abs(squares, out=squares), out=squares)
