"""Which links of a robot are checked against what, and how fast each distance can change."""

from itertools import combinations

import numpy as np

from skillplan.collision.probe import SCENE, Arm
from skillplan.geometry.arrays import Floats
from skillplan.robot.kinematics import PRISMATIC
from skillplan.robot.robot import Robot


def make_arm(robot: Robot, checks: list[tuple[int, int]]) -> Arm:
    body = robot.body
    reaches = [_reaches(robot, link) for link in range(len(body.links))]
    levers = np.zeros((len(checks), len(robot.joint_names)))
    for lever, (link, other) in zip(levers, checks):
        ours, theirs = reaches[link], {} if other == SCENE else reaches[other]
        for row in ours.keys() ^ theirs.keys():  # a joint that carries both links does not part them
            lever[robot.joints["dof"][row]] += abs(robot.joints["multiplier"][row]) * (ours | theirs)[row]
    return Arm(robot.joints, body.links, body.cells, body.vertices, np.array(checks, np.int64).reshape(-1, 2), levers)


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


def _reaches(robot: Robot, link_index: int) -> dict[int, float]:
    """For each frame that carries a link, the farthest that any point of the link gets from the frame's axis."""
    link = robot.body.links[link_index]
    hull = robot.body.cells[link["hull"]]
    # The link stays within `radius` of the hull of `points`, whatever the joints passed so far do.
    points: Floats = robot.body.vertices[hull["first"] : hull["end"]]
    radius = float(hull["padding"])
    reaches = {}
    row = int(link["row"])
    while row > 0:
        joint = robot.joints[row]
        if joint["kind"] == PRISMATIC:
            reaches[row] = 1.0
            ends = joint["multiplier"] * np.array([robot.lower, robot.upper])[:, joint["dof"]] + joint["offset"]
            points = np.vstack([points + np.array([0, 0, end]) for end in ends])
        else:
            radial = np.hypot(points[:, 0], points[:, 1])
            reaches[row] = float(radial.max()) + radius
            points = _revolved(radial, points[:, 2])
        points = points @ joint["origin"][:3] + joint["origin"][3]
        row = int(joint["parent"])
    return reaches


def _revolved(radial: Floats, heights: Floats) -> Floats:
    """Points whose hull contains the given ones at every angle about z."""
    sides = 24
    slopes = np.linspace(-np.pi / 2, np.pi / 2, 13)
    normals = np.column_stack([np.cos(slopes), np.sin(slopes)])
    offsets = (np.column_stack([radial, heights]) @ normals.T).max(axis=0)
    # The profile's outline is where each of its supporting lines meets the next.
    lines = np.stack([normals[:-1], normals[1:]], axis=1)
    outline = np.linalg.solve(lines, np.column_stack([offsets[:-1], offsets[1:]])[..., None])[..., 0]
    angles = np.arange(sides) * 2 * np.pi / sides
    rings = outline[:, :1] / np.cos(np.pi / sides)
    return np.stack(np.broadcast_arrays(rings * np.cos(angles), rings * np.sin(angles), outline[:, 1:]), -1).reshape(
        -1, 3
    )
