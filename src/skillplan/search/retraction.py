"""Pushing a configuration out of contact, while the tool keeps to a pose as far as it can."""

from skillplan.collision.probe import Workspace, add_contact_gradient, probe
from skillplan.geometry.arrays import Floats
from skillplan.jit import subroutine
from skillplan.robot.tool_error import linearize_pose_error
from skillplan.search.ik import DAMPING
from skillplan.search.least_squares import add_residual, begin_with_pose, take_step

_CONTACT_WEIGHT = 5.0  # against the pose's error, so that the pose gives way where the null space cannot


@subroutine
def retract(
    space: Workspace,
    table: Floats,
    wanted: Floats,
    weights: Floats,
    leeway: float,
    margins: Floats,
    aims: Floats,
    steps: int,
    rows: Floats,
    system: Floats,
    q: Floats,
) -> bool:
    """Move `q` until it keeps `margins` (checks,) and is within `leeway` weighted metres of the wanted pose.

    Each step aims for the distances `aims`, which lie a little beyond the margins. Returns whether it succeeded.
    """
    arm, dofs = space.arm, len(q)
    for step in range(steps + 1):
        count = probe(space, q, aims, False)
        linearize_pose_error(arm.joints, space.frames, wanted, rows)
        error = begin_with_pose(system, rows, weights)
        done = error <= leeway
        for check in range(len(margins)):
            done &= space.slack[check] >= margins[check]
        if done or step == steps:
            return done
        shortfall = 0.0
        for contact in space.contacts[:count]:
            add_contact_gradient(space, contact, _CONTACT_WEIGHT, system[dofs])
            shortfall = max(shortfall, aims[contact.check] - contact.distance)
            system[dofs, dofs] = _CONTACT_WEIGHT * (contact.distance - aims[contact.check])
            add_residual(system)
        take_step(system, DAMPING + error * error / 4 + (_CONTACT_WEIGHT * shortfall) ** 2, table, q)
    return False
