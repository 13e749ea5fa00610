"""The two trees of RRT-Connect (Kuffner and LaValle), of which the smaller always grows first."""

import math
from typing import NamedTuple

import numpy as np

from skillplan.geometry.arrays import Floats, Ints
from skillplan.jit import subroutine
from skillplan.search.joint_space import LOWER, UPPER
from skillplan.search.rules import MARGINS, PROOF, Rules, copy, distance, free_share, random
from skillplan.search.walk import walk

FROM_START, FROM_GOALS = 0, 1

_SAMPLES_PER_GOAL = 6  # that the better goals have to themselves before the next joins them
_BOLD_SAMPLES = 30  # after which ever more walks are careful
_LEAST_CARE = 0.02
_REFINEMENT = 0.8  # of the resolution, whenever it has missed a collision


class Trees(NamedTuple):
    """One tree grows from the start, and the other from all goals. A node that is cut off lies at infinity."""

    nodes: Floats  # (2, capacity, joints)
    parents: Ints  # (2, capacity); -1 - g for goal g, and -1 for the start


@subroutine
def _nearest(scales: Floats, nodes: Floats, size: int, q: Floats) -> int:
    best, least = 0, math.inf
    for node in range(size):
        square = 0.0
        for dof in range(len(q)):
            square += (scales[dof] * (nodes[node, dof] - q[dof])) ** 2
        if square < least:
            best, least = node, square
    return best


@subroutine
def grow(rules: Rules, trees: Trees, goals: Floats) -> tuple[int, int]:
    """Walk one tree toward a sample, and the other toward where that ended. Returns their nodes that meet, or -1s.

    A goal that joins its tree walks toward the start instead of a sample.
    """
    nodes, state, target, table = trees.nodes, rules.state[0], rules.points[1], rules.table
    sizes, care = state.sizes, 1.0
    if state.admitted < len(goals) and state.samples >= _SAMPLES_PER_GOAL * state.admitted:
        tree, node = FROM_GOALS + 0, sizes[FROM_GOALS]
        copy(goals[state.admitted], nodes[tree, node])
        copy(nodes[FROM_START, 0], target)
        trees.parents[tree, node], sizes[tree], state.admitted = -1 - state.admitted, node + 1, state.admitted + 1
    else:
        state.samples += 1
        for dof in range(len(target)):
            low, high = table[LOWER, dof], table[UPPER, dof]
            if low == -math.inf:  # a continuous joint, which may go half a turn beyond the ends
                start, goal = nodes[FROM_START, 0, dof], goals[state.samples % state.admitted, dof]
                low, high = min(start, goal) - math.pi, max(start, goal) + math.pi
            target[dof] = low + (high - low) * random(rules)
        if random(rules) * state.samples > _BOLD_SAMPLES and state.samples % 2:
            care = _LEAST_CARE ** random(rules)
        tree = FROM_START if sizes[FROM_START] < sizes[FROM_GOALS] else FROM_GOALS
        node = _nearest(rules.scales, nodes[tree], sizes[tree], target)
    other = -1
    while True:
        copy(nodes[tree, node], rules.trail[0])
        added = walk(rules, target, care)
        for row in range(1, added + 1):
            copy(rules.trail[row], nodes[tree, sizes[tree]])
            trees.parents[tree, sizes[tree]], node = node, sizes[tree]
            sizes[tree] += 1
        if other >= 0 and not distance(rules.scales, nodes[tree, node], target):
            return (node, other) if tree == FROM_START else (other, node)
        if other >= 0 or not (added or node == sizes[tree] - 1):
            return -1, -1
        copy(nodes[tree, node], target)
        tree, other = 1 - tree, node
        node = _nearest(rules.scales, nodes[tree], sizes[tree], target)


@subroutine
def prove(rules: Rules, trees: Trees, tree: int, node: int) -> bool:
    """Whether the way from a node to its root is proven free. An edge that is not is cut off, with all beyond it."""
    nodes, parents = trees.nodes[tree], trees.parents[tree]
    while parents[node] >= 0:
        if free_share(rules, nodes[node], nodes[parents[node]], rules.distances[MARGINS], PROOF) < 1:
            rules.state[0].resolution = max(_REFINEMENT * rules.state[0].resolution, 1e-3)
            nodes[node, 0] = np.inf
            for later in range(node + 1, rules.state[0].sizes[tree]):
                if parents[later] >= 0 and nodes[parents[later], 0] == np.inf:
                    nodes[later, 0] = np.inf
            return False
        node = parents[node]
    return True


@subroutine
def trace(trees: Trees, from_start: int, from_goal: int, path: Floats) -> tuple[int, int]:
    """Fill `path` with the way through two nodes that coincide. Returns its number of rows, at least 2, and its goal."""
    count, node = 0, from_start
    while node >= 0:
        count, node = count + 1, trees.parents[FROM_START, node]
    for row in range(count - 1, -1, -1):
        copy(trees.nodes[FROM_START, from_start], path[row])
        from_start = trees.parents[FROM_START, from_start]
    node = (
        from_goal if count == 1 and trees.parents[FROM_GOALS, from_goal] < 0 else trees.parents[FROM_GOALS, from_goal]
    )
    while node >= 0:
        copy(trees.nodes[FROM_GOALS, node], path[count])
        count, node = count + 1, trees.parents[FROM_GOALS, node]
    return count, -1 - node
