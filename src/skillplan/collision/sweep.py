"""A proof that a whole curve is free of collision, by conservative advancement."""

from typing import NamedTuple

import numpy as np

from skillplan.collision.probe import SCENE, Workspace, probe
from skillplan.geometry.arrays import Floats
from skillplan.geometry.splines import derivative_at
from skillplan.jit import kernel

TOUCH = 5e-5  # m; a gap this small counts as contact, which also bounds the number of steps
_REMEASURE = 0.012  # m of slack below which a check is measured afresh
_SPENT = 0.85  # the share of its slack that a step may use; the rest is proven room
_PIECES = 2  # of a segment, each with its own bound on speed


class Sweep(NamedTuple):
    contact_time: float | None  # seconds; None if the curve is free
    check: int  # the one that makes the contact
    room: Floats  # (checks,) metres that each is proven to keep, up to the contact if there is one
    closest: Floats  # (checks,) the least that was measured, which is near the truth if below what was watched


def sweep(space: Workspace, knots: Floats, spline: Floats, margins: Floats, watched: float = 0.0) -> Sweep:
    """Follow a spline, in steps too short for any check to come within its margin unseen.

    Distances to the scene are measured closely up to `watched` metres.
    """
    room, closest = np.full((2, len(margins)), np.inf)
    reach = margins + np.where(space.arm.checks[:, 1] == SCENE, max(watched, _REMEASURE), _REMEASURE)
    place, check = _sweep(
        space, spline, margins, reach, np.empty((3, max(len(margins), spline.shape[2]))), room, closest
    )
    return Sweep(None if place < 0 else float(np.interp(place, np.arange(len(knots)), knots)), check, room, closest)


@kernel
def _sweep(
    space: Workspace, spline: Floats, margins: Floats, reach: Floats, scratch: Floats, room: Floats, closest: Floats
) -> tuple[float, int]:
    """Returns segment + u of the first contact, or -1, and its check."""
    dofs = spline.shape[2]
    q, rates, speeds = scratch[0], scratch[1], scratch[2]
    for piece in range(_PIECES * len(spline)):
        segment = spline[piece // _PIECES]
        u, end = piece % _PIECES / _PIECES, (piece % _PIECES + 1) / _PIECES
        for dof in range(dofs):  # Taylor's series about the piece's middle bounds the rate
            rates[dof], weight = 0.0, 1.0
            for order in range(1, len(segment)):
                rates[dof] += abs(derivative_at(segment, dof, order, (u + end) / 2)) * weight
                weight *= (end - u) / 2 / order
        for check in range(len(margins)):
            speeds[check] = 1e-12
            for dof in range(dofs):
                speeds[check] += space.arm.levers[check, dof] * rates[dof]
        while u < end:
            for dof in range(dofs):
                q[dof] = derivative_at(segment, dof, 0, u)
            probe(space, q, reach, False)
            step = end - u
            for check in range(len(margins)):
                spare = space.slack[check] - margins[check]
                if not spare > TOUCH:
                    return piece // _PIECES + u, check
                step = min(step, _SPENT * spare / speeds[check])
            for check in range(len(margins)):
                room[check] = min(room[check], space.slack[check] - step * speeds[check])
                closest[check] = min(closest[check], space.slack[check])
            u = end if step == end - u else u + step
    return -1.0, -1
