"""Obstacles and self-collision: each cell costs max(0, clearance − distance), on and between support states."""

import numpy as np

from skillplan.collision.checker import Checker
from skillplan.collision.probe import Workspace, add_contact_gradient, probe
from skillplan.geometry.arrays import Floats, Ints
from skillplan.inference.chain import Chain, Residuals, Stencil
from skillplan.jit import kernel

_FORESIGHT = 0.015  # m beyond the clearance within which an obstacle is shown to the solver
_SELF_FORESIGHT = 0.005  # m; less, since some links are always near each other


class CollisionFactor:
    """`clearances` is (M, checks) for the stencil's times, and `give` the deviation of a breach, in metres."""

    def __init__(self, checker: Checker, stencil: Stencil, clearances: Floats, give: float) -> None:
        self._space, self._stencil, self._clearances, self._give = checker.space, stencil, clearances, give
        self._reach = clearances + np.where(checker.is_self, _SELF_FORESIGHT, _FORESIGHT)
        self._reach[:, checker.is_allowed] = -np.inf

    def linearize(self, chain: Chain) -> Residuals:
        most = len(self._reach) * len(self._space.contacts)
        segments, values, jacobian = np.empty(most, np.int64), np.empty(most), np.empty((most, 4 * chain.dofs))
        count = _collision_rows(
            self._space,
            chain.ends,
            *self._stencil,
            self._clearances,
            self._reach,
            self._give,
            np.empty(chain.dofs),
            segments,
            values,
            jacobian,
        )
        return Residuals(segments[:count], values[:count], jacobian[:count], one_sided=True)


@kernel
def _collision_rows(
    space: Workspace,
    ends: Floats,
    sample_segments: Ints,
    weights: Floats,
    clearances: Floats,
    reach: Floats,
    give: float,
    q: Floats,
    segments: Ints,
    values: Floats,
    rows: Floats,
) -> int:
    dofs = len(q)
    count = 0
    for sample in range(len(weights)):
        segment = sample_segments[sample]
        for dof in range(dofs):
            q[dof] = 0.0
            for k in range(4):
                q[dof] += weights[sample, k] * ends[segment, k, dof]
        for contact in space.contacts[: probe(space, q, reach[sample], False)]:
            row = rows[count]
            for dof in range(dofs):
                row[dof] = 0.0
            add_contact_gradient(space, contact, -1 / give, row)
            for k in range(3, -1, -1):
                for dof in range(dofs):
                    row[k * dofs + dof] = weights[sample, k] * row[dof]
            segments[count], values[count] = segment, (clearances[sample, contact.check] - contact.distance) / give
            count += 1
    return count
