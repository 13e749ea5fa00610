"""Rows joined by straight lines."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from skillplan.geometry.arrays import Floats
from skillplan.jit import kernel


def interpolated(times: Floats, known: Floats, rows: Floats) -> Floats:
    """Rows (N, columns) at rising `known` times (N,), read at rising `times` (M,). The ends are held beyond them."""
    values = np.empty((len(times), rows.shape[1]))
    _interpolate(times, known, np.ascontiguousarray(rows), values)
    return values


def arc_lengths(rows: Floats) -> Floats:
    """(N,) distances along rows (N, columns)."""
    lengths = [0.0]
    for here, there in pairwise(rows.tolist()):
        lengths.append(lengths[-1] + math.dist(here, there) + 1e-9)
    return np.array(lengths)


def joined_up(pieces: Sequence[Floats]) -> Floats:
    """Arrays of which each begins with the row that the one before ends with."""
    return pieces[0] if len(pieces) == 1 else np.concatenate([pieces[0], *(piece[1:] for piece in pieces[1:])])


@kernel
def _interpolate(times: Floats, known: Floats, rows: Floats, values: Floats) -> None:
    before = 0
    for i in range(len(times)):
        while before < len(known) - 2 and times[i] >= known[before + 1]:
            before += 1
        step = known[before + 1] - known[before]
        share = min(max((times[i] - known[before]) / step, 0.0), 1.0) if step > 0 else 1.0
        for column in range(rows.shape[1]):
            values[i, column] = (1 - share) * rows[before, column] + share * rows[before + 1, column]
