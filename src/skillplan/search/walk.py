"""The local planner: straight toward a target where there is room, and sliding along whatever is in the way."""

import math

from skillplan.collision.probe import add_contact_gradient, probe
from skillplan.geometry.arrays import Floats
from skillplan.jit import subroutine
from skillplan.robot.tool_error import linearize_pose_error
from skillplan.search.joint_space import LOWER, UPPER
from skillplan.search.rules import FORESIGHT, MARGINS, ROOMY, ROUGH, Rules, blend, distance, free_share

_STRIDE = 0.25  # spans; of a sliding step
_LIFT = 0.6  # the share of the foresight to which a sliding step backs off
_PROGRESS = 0.3  # the share of a sliding step that must bring the target nearer
_LEAST_PACE = 0.03  # of the stride and the lift, for a careful walk or one that keeps a steady pose
_SWEEPS, _FINE_SWEEPS = 4, 16
_CORRECTIONS = 2  # of a shortened step, from where it ends
_SOFTNESS = 0.01  # m² per span²; keeps a constraint that the joints barely affect from flinging them


@subroutine
def deflect(rules: Rules, here: Floats, pace: float, q: Floats) -> bool:
    """Bend the step from `here` to `q` so that it clears what is near and keeps the steady pose, to first order.

    This is the projection onto linear constraints by Gauss-Seidel sweeps. `pace` scales how far it backs off from
    obstacles. `here` may be `q` itself. Returns whether the step was bent.
    """
    space, constraints, scales, dofs = rules.space, rules.constraints, rules.scales, len(q)
    rules.state[0].checked += 2
    found = probe(space, here, rules.distances[FORESIGHT], False)
    # A row holds a gradient, the least (or, for the pose, the exact) change along it, and its multiplier.
    equalities = 6 if rules.state[0].steady_limit < math.inf else 0
    count = min(equalities + found, len(constraints))
    if equalities:
        linearize_pose_error(space.arm.joints, space.frames, rules.wanted, rules.rows)
    for k in range(count):
        row = constraints[k]
        for column in range(dofs + 2):
            row[column] = 0.0
        if k < equalities:
            for b in range(6):
                for column in range(dofs + 1):
                    row[column] += rules.bounds[k, b] * rules.rows[column, b] * (-1 if column == dofs else 1)
        else:
            contact = space.contacts[k - equalities]
            add_contact_gradient(space, contact, 1.0, row)
            margin = rules.distances[MARGINS, contact.check]
            row[dofs] = margin + pace * _LIFT * (rules.distances[FORESIGHT, contact.check] - margin) - contact.distance
    is_bent = False
    for _ in range(_FINE_SWEEPS if equalities or pace < 1 else _SWEEPS):
        for k in range(count):
            row = constraints[k]
            lacking, square = row[dofs], _SOFTNESS * rules.state[0].size ** 2
            for dof in range(dofs):
                lacking, square = lacking - row[dof] * (q[dof] - space.q[dof]), square + (row[dof] / scales[dof]) ** 2
            push = lacking / square if k < equalities else max(lacking / square, -row[dofs + 1])
            row[dofs + 1] += push
            is_bent |= push != 0
            for dof in range(dofs):
                moved = q[dof] + push * row[dof] / scales[dof] ** 2
                q[dof] = min(max(moved, rules.table[LOWER, dof]), rules.table[UPPER, dof])
    return is_bent


@subroutine
def walk(rules: Rules, target: Floats, is_careful: bool) -> int:
    """Go from the trail's first row toward `target`, for as long as that makes progress. Returns the last row filled.

    A walk that arrives ends exactly on the target. Where a step fails, a careful walk tries shorter and closer ones.
    """
    trail, scales, state = rules.trail, rules.scales, rules.state[0]
    least_pace = _LEAST_PACE if is_careful or state.steady_limit < math.inf else 1.0
    last, pace, is_straight, closest = 0, 1.0, True, MARGINS if is_careful else ROUGH
    left = distance(scales, trail[0], target)
    while left > 0 and last < len(trail) - 1 and pace >= least_pace:
        here, q, stride = trail[last], trail[last + 1], pace * _STRIDE
        is_run, is_slide = left > stride and is_straight, left > stride and not is_straight
        blend(here, target, stride / left if is_slide else 1.0, q)
        is_straight = is_slide and not deflect(rules, here, pace, q)
        for _ in range(_CORRECTIONS if is_slide and pace < 1 and not is_straight else 0):
            deflect(rules, q, pace, q)
        share = 0.0
        if not is_slide or distance(scales, q, target) < left - _PROGRESS * stride:
            share = free_share(rules, here, q, rules.distances[ROOMY if is_run else closest])
        if share > 0:
            blend(here, q, share, q)
            last, left, pace = last + 1, distance(scales, q, target), min(1.3 * pace, 1.0)
        elif not is_run:
            pace /= 2
    return last
