"""Errors that are linear in the control points: joint targets, and users' factors once they are linearised."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from skillplan.geometry.arrays import Bools, Floats, Ints
from skillplan.inference.banded import System, add_row
from skillplan.inference.basis import Basis
from skillplan.inference.chain import Residuals
from skillplan.inference.lanes import add_multiple, product
from skillplan.jit import subroutine


class LinearErrors(NamedTuple):
    """Whitened errors rows · (a segment's control points) + offsets."""

    segments: Ints  # (R,)
    rows: Floats  # (R, 4P)
    offsets: Floats  # (R,)
    one_sided: Bools  # (R,)

    @classmethod
    def of(cls, basis: Basis, controls: Floats, factors: Sequence[Residuals]) -> LinearErrors:
        """From factors' residuals at these control points (points, P)."""
        segments, values, jacobian = (np.concatenate([part[i] for part in factors]) for i in range(3))
        # From a segment's control points to the position and velocity at its start, then at its end.
        ends = np.array([[1.0, 0, 0, 0], [0, 1, 0, 0], [1, 1, 1, 1], [0, 1, 2, 3]]) @ basis.matrices
        ends[:, 1::2] /= np.diff(basis.knots)[:, None, None]
        dofs = jacobian.shape[1] // 4
        rows = np.zeros((len(values), 4, controls.shape[1]))
        rows[..., :dofs] = ends[segments].transpose(0, 2, 1) @ jacobian.reshape(-1, 4, dofs)
        offsets = values - np.sum(rows * controls[basis.windows[segments]], axis=(1, 2))
        one_sided = np.repeat([part.one_sided for part in factors], [len(part.values) for part in factors])
        return cls(segments, rows.reshape(len(values), 4 * controls.shape[1]), offsets, one_sided)


NO_ERRORS = LinearErrors(np.empty(0, np.int64), np.empty((0, 0)), np.empty(0), np.empty(0, np.bool_))


@subroutine
def add_linear(system: System, controls: Floats, term: LinearErrors) -> float:
    cost = 0.0
    for i in range(len(term.segments)):
        segment, row = term.segments[i], term.rows[i]
        add_multiple(system.row, 0, row, 0, len(row), 1.0)
        value = term.offsets[i] + product(row, controls.reshape(-1), segment * controls.shape[1])
        cost += add_row(system, segment, value, term.one_sided[i])
    return cost
