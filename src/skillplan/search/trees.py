"""Two trees of free configurations, and the way through them once they meet."""

import math
from typing import NamedTuple

import numpy as np

from skillplan.geometry.arrays import Floats, Ints
from skillplan.jit import subroutine
from skillplan.search.rules import MARGINS, Rules, copy, distance, free_share
from skillplan.search.walk import walk

FROM_START, FROM_GOALS = 0, 1
NEAREST = -1  # in place of a node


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
def extend(rules: Rules, trees: Trees, tree: int, node: int, q: Floats, is_careful: bool, is_inward: bool) -> int:
    """Add the walk from a tree's node toward `q`, and return its last node; -1 if it got nowhere.

    An inward walk goes from `q` to the node instead, and counts only if it arrives.
    """
    nodes, sizes = trees.nodes[tree], rules.state[0].sizes
    node = _nearest(rules.scales, nodes, sizes[tree], q) if node == NEAREST else node
    source, target = (q, nodes[node]) if is_inward else (nodes[node], q)
    copy(source, rules.trail[0])
    last = walk(rules, target, is_careful)
    if (is_inward or not last) and distance(rules.scales, rules.trail[last], target):
        return -1
    for step in range(last):
        copy(rules.trail[last - 1 - step if is_inward else step + 1], nodes[sizes[tree]])
        trees.parents[tree, sizes[tree]], node = node, sizes[tree]
        sizes[tree] += 1
    return node


@subroutine
def prove(rules: Rules, trees: Trees, tree: int, node: int) -> bool:
    """Whether the way from a node to its root passes the present test. A failed edge is cut off, with all beyond."""
    nodes, parents = trees.nodes[tree], trees.parents[tree]
    while parents[node] >= 0:
        if free_share(rules, nodes[node], nodes[parents[node]], rules.distances[MARGINS]) < 1:
            nodes[node, 0] = np.inf
            for later in range(node + 1, rules.state[0].sizes[tree]):
                if parents[later] >= 0 and nodes[parents[later], 0] == np.inf:
                    nodes[later, 0] = np.inf
            return False
        node = parents[node]
    return True


@subroutine
def trace(trees: Trees, from_start: int, from_goal: int, path: Floats) -> tuple[int, int]:
    """Fill `path` with the way through two nodes that coincide. Returns its count of rows, 2 or more, and goal."""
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
