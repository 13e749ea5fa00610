"""RRT-Connect (Kuffner and LaValle) with balanced trees, and with samples that seek out narrow passages.

Few uniform samples fall in a narrow passage, and few walks find their way into one. So a search that drags on also
pushes samples out of the obstacles beside its trees, which lands them in passages, and walks out from there.
"""

import math

from skillplan.collision.probe import probe
from skillplan.geometry.arrays import Floats
from skillplan.jit import subroutine
from skillplan.search.joint_space import LOWER, PACE, UPPER
from skillplan.search.rules import MARGINS, Rules, blend, copy, distance, is_unsteady, random
from skillplan.search.trees import FROM_GOALS, FROM_START, NEAREST, Trees, extend
from skillplan.search.walk import deflect

_FIRST_BEYOND = 1.0  # s of each joint's motion by which the first samples go beyond the ends
_WIDENING = 20  # samples after which they go that much further
_SAMPLES_PER_GOAL = 6  # that the better goals have to themselves before the next joins them
_CAREFUL_EVERY = 16  # samples, once a search drags on or a tree hardly grows
_PLAIN_EFFORT = 3000  # configurations checked before passages are sought
_PASSAGE_SHARE = 0.3  # of the effort after that
_BESIDE = 0.4  # spans from a node within which they are sought
_PUSHES, _PUSH_PACE = 3, 0.1


@subroutine
def _sample(rules: Rules, start: Floats, goal: Floats, q: Floats) -> None:
    """Uniformly from a box about the ends, which grows until it fills the joint limits."""
    table, seconds = rules.table, _FIRST_BEYOND * (1 + rules.state[0].samples / _WIDENING)
    for dof in range(len(q)):
        beyond = min(seconds / table[PACE, dof], math.pi if table[LOWER, dof] == -math.inf else math.inf)
        low = max(min(start[dof], goal[dof]) - beyond, table[LOWER, dof])
        q[dof] = low + (min(max(start[dof], goal[dof]) + beyond, table[UPPER, dof]) - low) * random(rules)


@subroutine
def _push_out(rules: Rules, q: Floats) -> bool:
    """Push a sample out of whatever it collides with. Returns whether it did collide, and now keeps to the rules."""
    for push in range(_PUSHES + 1):
        rules.state[0].checked += 1
        if not probe(rules.space, q, rules.distances[MARGINS], True):
            return push > 0 and not is_unsteady(rules)
        if push < _PUSHES:
            deflect(rules, q, _PUSH_PACE, q)
    return False


@subroutine
def grow(rules: Rules, trees: Trees, goals: Floats) -> tuple[int, int]:
    """Walk the smaller tree toward a sample, and the other toward where that ended.

    A goal that joins its tree walks toward the start instead. Returns the two trees' nodes that meet, or -1s.
    """
    nodes, state, q = trees.nodes, rules.state[0], rules.points[1]
    sizes, before, is_passage, root = state.sizes, state.checked, False, NEAREST
    tree = FROM_START if sizes[FROM_START] < sizes[FROM_GOALS] else FROM_GOALS
    if state.admitted < len(goals) and state.samples >= _SAMPLES_PER_GOAL * state.admitted:
        tree, root = FROM_GOALS, sizes[FROM_GOALS]
        copy(goals[state.admitted], nodes[tree, root])
        trees.parents[tree, root], sizes[tree], state.admitted = -1 - state.admitted, root + 1, state.admitted + 1
        copy(nodes[FROM_START, 0], q)
    else:
        _sample(rules, nodes[FROM_START, 0], goals[state.samples % state.admitted], q)
        near = nodes[tree, int(0.999999 * sizes[tree] * random(rules))]
        is_passage = near[0] < math.inf and state.in_passages < _PASSAGE_SHARE * (state.checked - _PLAIN_EFFORT)
        state.samples += not is_passage
        if is_passage:
            blend(near, q, min(1.0, _BESIDE * random(rules) / distance(rules.scales, near, q)), q)
    is_hard = state.checked > _PLAIN_EFFORT or sizes[tree] < state.samples // 2
    is_careful, new, other = is_passage or (is_hard and state.samples % _CAREFUL_EVERY == 0), -1, -1
    if not is_passage or _push_out(rules, q):
        new = extend(rules, trees, tree, root, q, is_careful, is_passage)
    if new >= 0:
        copy(nodes[tree, new], q)
        other = extend(rules, trees, 1 - tree, NEAREST, q, is_careful, is_passage)
    state.in_passages += is_passage * (state.checked - before)
    if other < 0 or distance(rules.scales, nodes[1 - tree, other], q):
        return -1, -1
    state.samples += _SAMPLES_PER_GOAL // 2  # if this way does not serve, it may be for its goal
    return (new, other) if tree == FROM_START else (other, new)
