"""Which links of a robot are checked against which."""

from itertools import combinations

import numpy as np

from skillplan.collision.workspace import SCENE
from skillplan.geometry.arrays import Bools, Floats, Record
from skillplan.geometry.convex import BOX, CYLINDER, primitive_distance
from skillplan.geometry.vectors import load
from skillplan.robot.kinematics import REVOLUTE, world_frames
from skillplan.robot.robot import Robot

_ON_AXIS = 0.001  # m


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


def meet_at_one_joint(robot: Robot, a: int, b: int) -> bool:
    """Whether two links are the tubes on either side of an elbow, though other joints lie between their frames.

    Each must be one cylinder or sphere that reaches the elbow, and that the other joints only spin about its own axis.
    They are then as a link and its parent, whose overlap stands for a joint's housing.
    """
    body, joints = robot.body, robot.joints
    a, b = sorted((a, b), key=lambda link: body.links["row"][link])
    between: list[int] = []
    row = body.links["row"][b]
    while row > body.links["row"][a]:
        between.insert(0, row)
        row = joints["parent"][row]
    owners = [set(body.cells["owner"][link["hull"] + 1 : link["end"]].tolist()) for link in body.links[[a, b]]]
    if row != body.links["row"][a] or len(between) < 2 or len(owners[0]) + len(owners[1]) > 2:
        return False
    frames = world_frames(joints, np.zeros(len(robot.joint_names)))
    tubes = [(body.parts.rows[min(own)], frames[body.links["row"][link]]) for own, link in zip(owners, (a, b))]
    if (joints["kind"][between] != REVOLUTE).any():
        return False
    for tube, end in zip(tubes, (0, -1)):
        while len(between) > 1 and _only_spins(*tube, frames[between[end]]):
            between.pop(end)
    return len(between) == 1 and all(_reaches(*tube, frames[between[0], 3]) for tube in tubes)


def _radius(part: Record) -> float:
    """Of a cylinder or a sphere; zero for any other shape."""
    return float(part["half"][0] if part["kind"] == CYLINDER else part["padding"] * (part["kind"] == BOX))


def _only_spins(part: Record, X_WL: Floats, X_WJ: Floats) -> bool:
    length = part["half"][2] * part["frame"][2]
    ends = np.array([part["centre"] - length, part["centre"] + length]) @ X_WL[:3] + X_WL[3]
    return _radius(part) > 0 and bool(np.linalg.norm(np.cross(ends - X_WJ[3], X_WJ[2]), axis=1).max() < _ON_AXIS)


def _reaches(part: Record, X_WL: Floats, p_W: Floats) -> bool:
    p = part["frame"][:3] @ (X_WL[:3] @ (p_W - X_WL[3]) - part["centre"])
    return bool(0 < _radius(part) >= primitive_distance(part["kind"], load(part["half"]), load(p))[0] - part["padding"])


def fixtures(robot: Robot) -> Bools:
    """The links (links,) that no joint moves, other than the arm's own base."""
    names, mounts = robot.body.names, robot.mounts
    parents = {joint.child: joint.parent for joint in robot.description.joints}
    base: str | None = robot.tool
    while base is not None and (mounts[base].row or base not in names):
        base = parents.get(base)
    return np.array([mounts[name].row == 0 and name != base for name in names], np.bool_)
