"""Fitting a search's measures of motion and of room to the arm, and to what the ends of the path allow."""

import math

from skillplan.collision.narrow import EXACT_WITHIN
from skillplan.collision.probe import SCENE, probe
from skillplan.geometry.arrays import Floats
from skillplan.jit import subroutine
from skillplan.search.joint_space import LOWER, PACE, PERIOD, UPPER
from skillplan.search.rules import FORESIGHT, MARGINS, ROOMY, ROUGH, SPEEDS, Rules, steady_share

_LEAST_SIZE = 0.2  # m
_LEAST_SCALE = 0.3  # of the arm's reach, for a joint of typical speed that moves little of the arm
_FORESIGHT, _SELF_FORESIGHT = 0.035, 0.015  # m, for an arm that reaches 1 m or more
_CUSHION = 3e-4  # m on top of the margins, so that a path still keeps them once it is timed and sampled
_ROOM = 0.2  # of the foresight


@subroutine
def fit_scales(rules: Rules) -> None:
    """A joint counts by how far it moves the arm or, if that is more, by how slow it is."""
    state, scales, table = rules.state[0], rules.scales, rules.table
    reach, mean_log_pace = 0.0, 0.0
    for dof in range(len(scales)):
        for lever in rules.space.arm.levers_by_dof[dof]:
            scales[dof] = max(scales[dof], lever)
        reach = max(reach, scales[dof] if table[PERIOD, dof] else min(table[UPPER, dof] - table[LOWER, dof], 1.0))
        mean_log_pace += math.log(table[PACE, dof]) / len(scales)
    state.size = min(max(reach, _LEAST_SIZE), 1.0)
    for dof in range(len(scales)):
        slowness = table[PACE, dof] / math.exp(mean_log_pace)
        scales[dof] = max(scales[dof] / state.size, _LEAST_SCALE * max(reach, 1.0) * slowness)


@subroutine
def fit_room(rules: Rules, start: Floats, goal: Floats) -> None:
    """A check that has little room at both ends may never have more, and one with next to none needs the triangles."""
    space, state, distances = rules.space, rules.state[0], rules.distances
    margins, roomy, rough, foresight = distances[MARGINS], distances[ROOMY], distances[ROUGH], distances[FORESIGHT]
    cushions = distances[SPEEDS]
    for check in range(len(margins)):
        margin, is_scene = margins[check], space.arm.checks[check, 1] == SCENE
        foresight[check] = margin + state.size * (_FORESIGHT if is_scene else _SELF_FORESIGHT)
        roomy[check], rough[check] = margin, max(margin, 1.01 * EXACT_WITHIN) if margin >= 0 else margin
        cushions[check] = _CUSHION
    for end in range(2):
        probe(space, goal if end else start, foresight, False)
        for check in range(len(margins)):
            if space.slack[check] > margins[check] > -math.inf:
                spare = min(space.slack[check], foresight[check]) - margins[check]
                roomy[check] = max(roomy[check], margins[check] + _ROOM * spare)
                cushions[check] = min(cushions[check], spare / 3)
            else:
                cushions[check] = 0.0
            rough[check] = rough[check] if space.slack[check] > rough[check] else margins[check]
        if state.steady_limit < math.inf:
            state.steady_limit = max(state.steady_limit, 1.05 * steady_share(rules))
    for check in range(len(margins)):
        margins[check] += cushions[check]
        roomy[check], rough[check] = max(roomy[check], margins[check]), max(rough[check], margins[check])
