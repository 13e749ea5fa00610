"""How fast a joint can change the distance between two bodies."""

import numpy as np

from skillplan.geometry.arrays import Floats, Ints
from skillplan.robot.kinematics import PRISMATIC, REVOLUTE
from skillplan.robot.robot import Robot

TOOL, STILL = -2, -1  # the last two rows of `robot_reaches`


def robot_reaches(robot: Robot) -> Floats:
    """Metres that a point can move for a unit of each frame's joint: (links + 2, rows).

    After the links come the tool's origin, and the world, which nothing moves.
    """
    links, cells = robot.body.links, robot.body.cells
    reaches = np.zeros((len(links) + 2, len(robot.joints)))
    for reach, row, hull in zip(reaches, links["row"], cells[links["hull"]]):
        _fill_reaches(robot, row, robot.body.vertices[hull["first"] : hull["end"]], hull["padding"], reach)
    _fill_reaches(robot, robot.joints[-1]["parent"], robot.joints[-1]["origin"][3:], 0.0, reaches[TOOL])
    return reaches


def grown(robot: Robot, reaches: Floats, growth: Floats) -> Floats:
    """The reaches (bodies, rows) of bodies whose points may be `growth` (bodies,) metres from where they were."""
    more: Floats = reaches + growth[:, None] * ((reaches > 0) & (robot.joints["kind"] == REVOLUTE))
    return more


def levers_between(robot: Robot, reaches: Floats, pairs: Ints) -> Floats:
    """(pairs, dofs), for pairs of rows of `reaches`."""
    ours, theirs = reaches[pairs[:, 0]], reaches[pairs[:, 1]]
    parting = np.where((ours > 0) & (theirs > 0), 0.0, ours + theirs)  # a joint that carries both does not part them
    drives = (robot.joints["dof"][:, None] == np.arange(len(robot.joint_names))) * robot.joints["multiplier"][:, None]
    levers: Floats = parting @ np.abs(drives)
    return levers


def _fill_reaches(robot: Robot, row: int, points: Floats, radius: float, reaches: Floats) -> None:
    """For each frame that carries a body, the farthest that any point of the body gets from the frame's axis.

    The body stays within `radius` of the hull of `points`, whatever the joints passed so far do.
    """
    limits = np.array([robot.hard_lower, robot.hard_upper])
    limits = np.where(np.isfinite(limits), limits, [robot.lower, robot.upper])
    while row > 0:
        joint = robot.joints[row]
        if joint["kind"] == PRISMATIC:
            reaches[row] = 1.0
            ends = joint["multiplier"] * limits[:, joint["dof"]] + joint["offset"]
            points = np.vstack([points + np.array([0, 0, end]) for end in ends])
        else:
            radial = np.hypot(points[:, 0], points[:, 1])
            reaches[row] = max(radial.max() + radius, 1e-12)  # zero is for frames that do not carry it
            points = _revolved(radial, points[:, 2])
        points = points @ joint["origin"][:3] + joint["origin"][3]
        row = int(joint["parent"])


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
