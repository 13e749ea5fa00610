"""The arrays that describe a robot and a scene to compiled code.

A body is a link, or an obstacle that needs attention of its own because it moves or may be touched. A check is one
body against the rest of the scene, or one pair of bodies. In each mode, each body has a placement.
"""

from typing import NamedTuple

import numpy as np

from skillplan.geometry.arrays import Bools, Floats, Ints, Records
from skillplan.geometry.parts import Store
from skillplan.native import pinned

SCENE = -1  # in place of a check's second body
WORLD = -1  # in place of the row of a frame

# A body is rows[first:end] of the robot's parts, whose hull is the row before, or of the scene's if it is an obstacle.
# At rest it lies in the sphere (`centre`, `radius`).
BODY = np.dtype(
    [("obstacle", np.int64), ("first", np.int64), ("end", np.int64), ("centre", "f8", 3), ("radius", np.float64)],
    align=True,
)

# A body is somewhere in one of `pieces` volumes, fixed in frame `row`. Each is the hull of the body after each of
# `corners` consecutive mounts, grown by `padding`; none of it is more than `spread` from the first of those copies.
# The mounts start at `first`. With no corners, the body is at rest in the frame.
PLACEMENT = np.dtype(
    [
        ("row", np.int64),
        ("first", np.int64),
        ("pieces", np.int64),
        ("corners", np.int64),
        ("padding", np.float64),
        ("spread", np.float64),
        ("growth", np.float64),  # how far a finger gets from its rest, or a load from the tool's origin
    ],
    align=True,
)

# What a check measures in a mode. Only an overlap counts between things that the arm cannot part.
NOTHING, DISTANCE, SIGNED_DISTANCE, OVERLAP = range(4)

ALL, FIRST, BURIED = range(3)  # what is sought: all within reach, the first of those, or the first inside a mesh

# `other` is an obstacle or a link, as the check says. `normal` points from it to the body, in the world.
CONTACT = np.dtype(
    [
        ("check", np.int64),
        ("other", np.int64),
        ("distance", np.float64),
        ("point", np.float64, 3),
        ("normal", np.float64, 3),
    ]
)

# The present mode, and the measurement that is under way.
STATE = np.dtype(
    [
        ("mode", np.int64),
        ("is_always_signed", np.bool_),
        ("is_signed", np.bool_),
        ("first_only", np.bool_),
        ("seeks_burial", np.bool_),
        ("is_done", np.bool_),
        ("check", np.int64),
        ("other", np.int64),
        ("reach", np.float64),
        ("least", np.float64),
        ("spread", np.float64, 2),  # of each body, with its padding
        ("count", np.int64),
        ("refined", np.int64, 2),  # the two exact parts that were last measured, and their distance
        ("refined_distance", np.float64),
    ],
    align=True,
)


@pinned
class Arm(NamedTuple):
    """A robot with its checks and its modes. Kernels only read it."""

    joints: Records
    links: Records
    parts: Store
    bodies: Records  # the links, and then the obstacles
    radii: Floats  # (links,): about each link's centre at rest, enough for every mode
    checks: Ints  # (checks, 2): a body, and a body or SCENE
    levers: Floats  # (checks, dofs): the most that a unit of joint motion changes the distance
    levers_by_dof: Floats  # (dofs, checks)
    measures: Ints  # (modes, checks)
    first_slack: Floats  # (checks,): inf for what does not apply in the first mode, else -inf
    placed: Ints  # (modes, bodies): rows of `placements`
    placements: Records
    mounts: Floats  # (mounts, 4, 3)
    is_body: Bools  # (obstacles,), or empty if none is
    is_paired: Bools  # (bodies that move, obstacles that are bodies): whether the two have their own check


@pinned
class Workspace(NamedTuple):
    """Everything that `probe` reads and writes. One thread at a time may use it."""

    arm: Arm
    scene: Store
    blocks: Records  # this and the next two are the scene's `Hierarchy`
    contents: Ints
    first_root: int
    routine: Ints  # (1,): the address of `measure`
    state: Records  # (1,)
    slack: Floats  # (checks,): a proven lower bound on each distance at `q`
    normals: Floats  # (checks, 3): what last parted a pair of bodies, and most likely still does
    q: Floats
    frames: Floats
    centres: Floats  # (links, 3): of the links' spheres at rest, in the world
    contacts: Records
    solids: Records  # two bodies, and a part of each
    memories: Floats  # (slots, 1 + dofs + checks): one more than a mode, a configuration, and the slack there
    stack: Ints
