"""A rough way through the obstacles, by RRT-Connect. It only seeds the solver, so its edges are sampled, not proven."""

import math
from typing import NamedTuple

import numpy as np

from skillplan.collision.checker import Checker
from skillplan.collision.probe import Workspace, probe
from skillplan.geometry.arrays import Floats, Ints
from skillplan.jit import kernel, subroutine

_MARGIN, _SHARE_OF_ENDS = 0.004, 0.8  # m kept from everything, or this share of what the ends keep if less
_FIRST_BEYOND, _FURTHER_BEYOND = 0.7, 0.3  # rad by which samples go beyond the ends: at first, and more per batch
_RESOLUTION = 0.07  # m of the bound on a link's motion between samples; links move about half as far
_STRIDE = 1.0  # rad; the longest edge toward a random sample
_LEAST_STRIDE = 0.03  # rad; a shorter edge is not worth a node
_AROUND = 0.5  # rad; the spread of samples about the ends
_BATCH = 128
_SHORTCUTS = 12


class _Trees(NamedTuple):
    """Tree 0 grows from the start, and tree 1 from all goals."""

    nodes: Floats  # (2, capacity, joints)
    parents: Ints  # (2, capacity); -1 for a root
    sizes: Ints  # (2,)


def connect(
    checker: Checker, start: Floats, goals: Floats, rng: np.random.Generator, samples: int
) -> tuple[Floats, int] | None:
    """A polyline (P, joints) from `start` to one of `goals` (G, joints), best first, and that goal's index."""
    robot, ends = checker.robot, np.vstack([start, goals])
    margins = _SHARE_OF_ENDS * checker.distances(ends, _MARGIN / _SHARE_OF_ENDS).min(axis=0).clip(min=1e-4)
    margins[checker.is_allowed] = -np.inf
    scratch = np.empty((4, max(len(margins), len(start))))
    capacity = samples + len(goals) + 1
    trees = _Trees(np.empty((2, capacity, len(start))), np.full((2, capacity), -1), np.array([1, len(goals)]))
    trees.nodes[0, 0], trees.nodes[1, : len(goals)] = start, goals
    for batch in range(samples // _BATCH):
        # Look near the ends first: ways found there are short.
        beyond = min(_FIRST_BEYOND + _FURTHER_BEYOND * batch, np.pi)
        low, high = (
            np.maximum(ends.min(axis=0) - beyond, robot.lower),
            np.minimum(ends.max(axis=0) + beyond, robot.upper),
        )
        targets = low + (high - low) * rng.random((_BATCH, len(start)))
        if batch:  # the way out of a tight place may lead away from the box
            around = ends[rng.integers(len(ends), size=_BATCH // 2)] + rng.normal(0, _AROUND, (_BATCH // 2, len(start)))
            targets[::2] = around.clip(robot.lower, robot.upper)
        if _grow(checker.space, margins, targets, batch == 0, trees, scratch):
            from_start, to_goal = _lineage(trees, 0)[::-1], _lineage(trees, 1)
            path = np.vstack(
                [trees.nodes[0, from_start], trees.nodes[1, to_goal[1:]], np.empty((_SHORTCUTS, len(start)))]
            )
            count = _shorten(checker.space, margins, rng.random((_SHORTCUTS, 2)), path, scratch)
            return path[:count], to_goal[-1]
    return None


def _lineage(trees: _Trees, tree: int) -> list[int]:
    """From a tree's newest node to its root."""
    nodes = [node := int(trees.sizes[tree]) - 1]
    while (node := int(trees.parents[tree, node])) >= 0:
        nodes.append(node)
    return nodes


@subroutine
def _free_share(space: Workspace, margins: Floats, a: Floats, b: Floats, most: float, scratch: Floats) -> float:
    """How much of the straight line from `a` to `b` is free, up to the share `most`."""
    q, speeds = scratch[0], scratch[1]
    for check in range(len(margins)):
        speeds[check] = 1e-9
        for dof in range(len(a)):
            speeds[check] += space.arm.levers[check, dof] * abs(b[dof] - a[dof])
    free = 0.0
    while free < most:
        step = most - free
        for check in range(len(margins)):
            stride = _RESOLUTION + space.slack[check] - margins[check] if free else _RESOLUTION
            stride = stride if margins[check] > -np.inf else np.inf
            step = min(step, stride / speeds[check])
        share = most if step == most - free else free + step
        for dof in range(len(a)):
            q[dof] = a[dof] + share * (b[dof] - a[dof])
        if probe(space, q, margins, True):
            break
        free = share
    return free


@subroutine
def _nearest(nodes: Floats, size: int, q: Floats) -> tuple[int, float]:
    best, least = 0, math.inf
    for node in range(size):
        square = 0.0
        for dof in range(len(q)):
            square += (nodes[node, dof] - q[dof]) ** 2
        if square < least:
            best, least = node, square
    return best, math.sqrt(least)


@subroutine
def _extend(
    space: Workspace, margins: Floats, trees: _Trees, tree: int, near: int, target: Floats, most: float, scratch: Floats
) -> float:
    """Add a node on the way from node `near` to `target`. Returns the share of the way, which is 0 for no node."""
    nodes, new = trees.nodes[tree], trees.sizes[tree]
    share = _free_share(space, margins, nodes[near], target, most, scratch)
    if share < most and share * _nearest(nodes[near:], 1, target)[1] < _LEAST_STRIDE:
        return 0.0
    for dof in range(len(target)):
        nodes[new, dof] = nodes[near, dof] + share * (target[dof] - nodes[near, dof])
    trees.parents[tree, new], trees.sizes[tree] = near, new + 1
    return share


@kernel
def _grow(space: Workspace, margins: Floats, targets: Floats, straight: bool, trees: _Trees, scratch: Floats) -> bool:
    """Extend the smaller tree toward each target, and the other toward the new node, until their newest nodes meet.

    With `straight`, first try the line from the best goal to the start.
    """
    nodes, sizes = trees.nodes, trees.sizes
    if straight and _extend(space, margins, trees, 1, 0, nodes[0, 0], 1.0, scratch) == 1:
        return True
    for target in targets:
        tree = 0 if sizes[0] < sizes[1] else 1
        near, distance = _nearest(nodes[tree], sizes[tree], target)
        if _extend(space, margins, trees, tree, near, target, min(1.0, _STRIDE / distance), scratch) > 0:
            newest = nodes[tree, sizes[tree] - 1]
            near = _nearest(nodes[1 - tree], sizes[1 - tree], newest)[0]
            if _extend(space, margins, trees, 1 - tree, near, newest, 1.0, scratch) == 1:
                return True
    return False


@kernel
def _shorten(space: Workspace, margins: Floats, cuts: Floats, path: Floats, scratch: Floats) -> int:
    """Try straight lines from corner to corner, then between random places. `path` has a spare row for each cut."""
    count, corner = len(path) - len(cuts), 0
    while corner < count - 2:
        farthest, before = count - 1, count
        while count == before and farthest > corner + 1:
            count = _cut(space, margins, path, count, corner + 0.0, farthest + 0.0, scratch)
            farthest -= 1
        corner += 1
    for cut in cuts:
        low, high = min(cut[0], cut[1]) * (count - 1), max(cut[0], cut[1]) * (count - 1)
        count = _cut(space, margins, path, count, low, high, scratch)
    return count


@subroutine
def _cut(space: Workspace, margins: Floats, path: Floats, count: int, low: float, high: float, scratch: Floats) -> int:
    """Join two places on the path, counted in corners, by a straight line if it is free. Returns the new count."""
    dofs = path.shape[1]
    first, last = scratch[2, :dofs], scratch[3, :dofs]
    for dof in range(dofs):
        first[dof] = path[int(low), dof] + low % 1 * (path[math.ceil(low), dof] - path[int(low), dof])
        last[dof] = path[int(high), dof] + high % 1 * (path[math.ceil(high), dof] - path[int(high), dof])
    if math.ceil(high) - int(low) < 2 or _free_share(space, margins, last, first, 1.0, scratch) < 1:
        return count
    kept, resumed = math.ceil(low), int(high) + 1
    shift = kept + 2 - resumed
    for step in range(count - resumed):
        row = resumed + step if shift < 0 else count - 1 - step
        for dof in range(dofs):
            path[row + shift, dof] = path[row, dof]
    for dof in range(dofs):
        path[kept, dof], path[kept + 1, dof] = first[dof], last[dof]
    return count + shift
