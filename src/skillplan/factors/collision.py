"""Obstacles and self-collision: a gentle cost below the clearance aimed for, and a stiff one below the least."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from skillplan.collision.probe import add_contact_gradient, enter, probe_again
from skillplan.collision.workspace import Workspace
from skillplan.geometry.arrays import Floats, Ints
from skillplan.inference.banded import System, add_row, spread
from skillplan.inference.basis import Basis, blend, weights_at
from skillplan.inference.lanes import clear
from skillplan.jit import subroutine

_FLOOR_GIVE = 5e-4  # m: the standard deviation of a breach
_NEAR_FLOOR = 0.008  # m above the floor within which it is shown to the solver
_TRUSTED_STEP = 0.04  # rad that may be stepped unchecked where the floor is near
_MOST_SAMPLES = 100  # in a segment


class Clearances(NamedTuple):
    """Distances in metres for each check, over I intervals of time."""

    ends: Floats  # (I,) when each ends
    modes: Ints  # (I,)
    floors: Floats  # (I, checks) the least
    aims: Floats  # (I, checks) what is wanted
    reaches: Floats  # (I, checks) within which a contact is shown to the solver
    gives: Floats  # (I,) the standard deviation of a shortfall from the aim
    levers: Floats  # (joints,) samples per unit of each joint's motion


@subroutine
def add_collisions(
    system: System,
    basis: Basis,
    controls: Floats,
    term: Clearances,
    space: Workspace,
    counts: Ints,
    scratch: Floats,
    trust: Floats,
) -> float:
    """`counts` (S,) is each segment's number of samples. It only grows, so that successive costs can be compared."""
    dofs = system.band.shape[1]
    q, slopes = scratch[0, :dofs], scratch[1]
    cost, interval, slot = 0.0, 0, 0
    for s in range(len(counts)):
        matrix, step = basis.matrices[s], basis.knots[s + 1] - basis.knots[s]
        blend(controls, s, weights_at(matrix, 0.5, 1, 1.0), q)
        motion = 0.0
        for dof in range(dofs):
            motion += abs(q[dof]) * term.levers[dof]
        if not motion < 1.5 * counts[s]:
            counts[s] = min(math.ceil(motion + 1e-9), _MOST_SAMPLES) if motion < math.inf else 1
        for sample in range(1, counts[s] + 1):
            u, slot = sample / counts[s], slot + 1
            while interval < len(term.ends) - 1 and basis.knots[s] + u * step > term.ends[interval] + 1e-9:
                interval += 1
            weights = weights_at(matrix, u, 0, step)
            blend(controls, s, weights, q)
            enter(space, term.modes[interval])
            for contact in space.contacts[: probe_again(space, slot, q, term.reaches[interval])]:
                clear(slopes)
                add_contact_gradient(space, contact, -1.0, slopes)
                floor, aim = term.floors[interval, contact.check], term.aims[interval, contact.check]
                for level in range(aim <= floor, 1 + (contact.distance < floor + _NEAR_FLOOR or aim <= floor)):
                    wanted, give = (floor, _FLOOR_GIVE) if level else (aim, term.gives[interval])
                    spread(system, weights, slopes, np.int64(0), 1 / give)
                    cost += add_row(system, s, (wanted - contact.distance) / give, np.bool_(True))
                if contact.distance < floor + _NEAR_FLOOR / 2:
                    trust[s] = min(trust[s], _TRUSTED_STEP)
    return cost
