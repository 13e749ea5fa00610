"""A rough way through the obstacles, by RRT-Connect. It only seeds the solver, so its edges are sampled, not proven."""

import math
from typing import NamedTuple

import numpy as np

from skillplan.collision.checker import Checker
from skillplan.collision.probe import Workspace, probe
from skillplan.geometry.arrays import Floats, Ints
from skillplan.jit import kernel, subroutine

_MARGIN = 0.004  # m kept from everything, where the ends leave that much
_RESOLUTION = 0.07  # m of the bound on a link's motion between samples; links move about half as far
_STRIDE = 1.0  # rad; the longest edge toward a random sample
_LEAST_STRIDE = 0.03  # rad; a shorter edge is not worth a node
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
    margins = 0.8 * checker.distances(ends, _MARGIN / 0.8).min(axis=0).clip(min=1e-4)
    scratch = np.empty((2, max(len(margins), len(start))))
    trees = _Trees(
        np.empty((2, samples + len(goals), len(start))),
        np.full((2, samples + len(goals)), -1),
        np.array([1, len(goals)]),
    )
    trees.nodes[0, 0], trees.nodes[1, : len(goals)] = start, goals
    for batch in range(samples // _BATCH):
        # Look near the ends first: ways found there are short.
        widening = 0.7 + 0.3 * batch
        low = np.maximum(ends.min(axis=0) - min(widening, np.pi), robot.lower)
        high = np.minimum(ends.max(axis=0) + min(widening, np.pi), robot.upper)
        targets = low + (high - low) * rng.random((_BATCH, len(start)))
        if not batch:
            targets[0] = start
        first, second = _grow(checker.space, margins, targets, trees, scratch)
        if first >= 0:
            from_start, from_goal = _lineage(trees, 0, first)[::-1], _lineage(trees, 1, second)
            path = np.empty((len(from_start) + len(from_goal) + _SHORTCUTS, len(start)))
            count = len(from_start) + len(from_goal) - 1
            path[:count] = np.vstack([trees.nodes[0, from_start], trees.nodes[1, from_goal[1:]]])
            count = _shorten(
                checker.space, margins, rng.random((_SHORTCUTS, 2)), path, count, np.empty((2, len(start))), scratch
            )
            return path[:count], from_goal[-1]
    return None


def _lineage(trees: _Trees, tree: int, node: int) -> list[int]:
    nodes = [node]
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
    free, fresh = 0.0, False
    while free < most:
        step = most - free
        for check in range(len(margins)):
            step = min(step, (_RESOLUTION + fresh * (space.slack[check] - margins[check])) / speeds[check])
        share = most if step == most - free else free + step
        for dof in range(len(a)):
            q[dof] = a[dof] + share * (b[dof] - a[dof])
        if probe(space, q, margins, True):
            break
        free, fresh = share, True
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


@kernel
def _grow(space: Workspace, margins: Floats, targets: Floats, trees: _Trees, scratch: Floats) -> tuple[int, int]:
    """Extend the smaller tree toward each target, and the other toward the new node. Returns where they meet."""
    nodes, parents, sizes = trees
    for index in range(len(targets)):
        target = targets[index]
        # The first target of all is the start, for the straight way.
        direct = index == 0 and _nearest(nodes[0], sizes[0], target)[1] == 0
        tree = 0 if direct or sizes[0] < sizes[1] else 1
        for joining in range(2):
            if joining == 0 and direct:
                tree = 1
                continue
            near, distance = _nearest(nodes[tree], 1 if direct else sizes[tree], target)
            most = 1.0 if joining else min(1.0, _STRIDE / distance)
            share = _free_share(space, margins, nodes[tree, near], target, most, scratch)
            if share < most and share * distance < _LEAST_STRIDE:
                break
            new = sizes[tree]
            for dof in range(len(target)):
                nodes[tree, new, dof] = nodes[tree, near, dof] + share * (target[dof] - nodes[tree, near, dof])
            parents[tree, new], sizes[tree] = near, new + 1
            if joining and share == 1:
                return sizes[0] - 1, sizes[1] - 1
            tree, target = 1 - tree, nodes[tree, new]
    return -1, -1


@kernel
def _shorten(
    space: Workspace, margins: Floats, cuts: Floats, path: Floats, count: int, ends: Floats, scratch: Floats
) -> int:
    """Try straight lines from corner to corner, then between random places. Returns the new count."""
    corner, farthest, cut = 0, count - 1, 0
    while count > 2 and cut < len(cuts):
        skipping = corner < count - 2
        if skipping:
            low, high = float(corner), float(farthest)
        else:
            low, high = min(cuts[cut, 0], cuts[cut, 1]) * (count - 1), max(cuts[cut, 0], cuts[cut, 1]) * (count - 1)
            cut += 1
        before, after = math.ceil(low) - 1, math.floor(high) + 1
        for dof in range(path.shape[1]):
            ends[0, dof] = _along(path, low, dof)
            ends[1, dof] = _along(path, high, dof)
        if math.ceil(high) - int(low) > 1 and _free_share(space, margins, ends[1], ends[0], 1.0, scratch) == 1:
            shift = before + 3 - after
            for step in range(count - after):
                row = after + step if shift < 0 else count - 1 - step
                for dof in range(path.shape[1]):
                    path[row + shift, dof] = path[row, dof]
            for dof in range(path.shape[1]):
                path[before + 1, dof], path[before + 2, dof] = ends[0, dof], ends[1, dof]
            count, farthest = count + shift, corner
        farthest -= 1
        if not skipping:
            corner = count
        elif farthest <= corner + 1:
            corner, farthest = corner + 1, count - 1
    return count


@subroutine
def _along(path: Floats, place: float, dof: int) -> float:
    row = int(place)
    value: float = path[row, dof] + (place - row) * (path[math.ceil(place), dof] - path[row, dof])
    return value
