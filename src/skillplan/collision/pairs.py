"""Which links of a robot are checked against which."""

from itertools import combinations

import numpy as np

from skillplan.collision.workspace import SCENE
from skillplan.geometry.arrays import Bools
from skillplan.robot.robot import Robot


def scene_checks(robot: Robot) -> list[tuple[int, int]]:
    """Links that some joint moves, from the tool back, since those collide most."""
    return [(link, SCENE) for link in np.flatnonzero(robot.body.links["row"])[::-1].tolist()]


def candidate_pairs(robot: Robot) -> list[tuple[int, int]]:
    """Pairs of links that move against each other, less those joined directly and those that the SRDF rules out."""
    names, rows = robot.body.names, robot.body.links["row"]
    parents = {joint.child: joint.parent for joint in robot.description.joints}
    rules = robot.description.rules
    pairs = []
    for a, b in combinations(range(len(names)), 2):
        pair = frozenset((names[a], names[b]))
        joined = parents.get(names[a]) == names[b] or parents.get(names[b]) == names[a]
        enabled = rules is not None and pair in rules.enabled
        ruled_out = rules is not None and (pair in rules.disabled or (bool(pair & rules.exempt_links) and not enabled))
        if rows[a] != rows[b] and not ruled_out and (enabled or not joined):
            pairs.append((a, b))
    return pairs


def may_touch_by_design(robot: Robot, a: int, b: int) -> bool:
    """An SRDF has the last word on all but neighbours across one joint, and links with only a visual shape.

    A held object is never excused.
    """
    rows, parents, rules = robot.body.links["row"], robot.joints["parent"], robot.description.rules
    names = frozenset((robot.body.names[a], robot.body.names[b]))
    neighbours = parents[rows[a]] == rows[b] or parents[rows[b]] == rows[a]
    excusable = (
        rules is None or not names <= robot.description.collision.keys() or (neighbours and names not in rules.enabled)
    )
    return bool(excusable) and names.isdisjoint(shape.name for shape in robot.held)


def fixtures(robot: Robot) -> Bools:
    """The links (links,) that no joint moves, other than the arm's own base."""
    names, mounts = robot.body.names, robot.mounts
    parents = {joint.child: joint.parent for joint in robot.description.joints}
    base: str | None = robot.tool
    while base is not None and (mounts[base].row or base not in names):
        base = parents.get(base)
    return np.array([mounts[name].row == 0 and name != base for name in names], np.bool_)
