"""The one routine that measures a robot against a scene and against itself.

A check is one link against the whole scene, or one pair of links. Each keeps a `slack`: a proven lower
bound on its distance. Joint motion uses up slack at a known greatest rate, the check's levers, and a
check is measured again only when its slack runs short. Measuring goes from a link's sphere to its
cells' spheres to the cells themselves, and stops at the first that proves enough room.
"""

import math
from typing import NamedTuple

import numpy as np

from skillplan.geometry.arrays import Bools, Floats, Ints, Record, Records
from skillplan.geometry.box_tree import tree_separation
from skillplan.geometry.convex import HULL, Convex, Gap, primitive_distance, separation, unit
from skillplan.geometry.vectors import (
    Frame,
    Vector,
    dot,
    load,
    load_frame,
    norm,
    relative,
    rotate,
    store,
    subtract,
    transform,
    untransform,
)
from skillplan.jit import inlined, subroutine
from skillplan.robot.kinematics import place_frames
from skillplan.scene.layout import GRID, TREE, Layout, grid_distance

SCENE = -1  # in place of a check's second link

# `other` is an obstacle or a link, as the check says. `normal` points from it to the link, in the world.
CONTACT = np.dtype(
    [("check", np.int64), ("other", np.int64), ("distance", np.float64), ("point", "f8", 3), ("normal", "f8", 3)]
)


class Arm(NamedTuple):
    joints: Records
    links: Records
    cells: Records
    vertices: Floats
    checks: Ints  # (checks, 2): a link, and a link or SCENE
    levers: Floats  # (checks, dofs): the most that a unit of joint motion changes the distance


class Workspace(NamedTuple):
    """Everything that `probe` reads and writes. One thread at a time may use it."""

    arm: Arm
    scene: Layout
    allowed: Bools  # (links, obstacles)
    slack: Floats  # (checks,), valid at `q`
    normals: Floats  # (checks, 3): what last parted a pair of links, and most likely still does
    q: Floats
    frames: Floats
    contacts: Records
    stack: Ints


@inlined
def _solid(cell: Record, padding: float) -> Convex:
    return HULL, cell.first, cell.end, (0.0, 0.0, 0.0), cell.padding + padding


@inlined
def _record(contacts: Records, count: int, check: int, other: int, X_WA: Frame, gap: Gap) -> int:
    if count < len(contacts):
        contact = contacts[count]
        contact.check, contact.other, contact.distance = check, other, gap[0]
        store(contact.normal, rotate(X_WA, gap[1]))
        store(contact.point, transform(X_WA, gap[2]))
    return count + 1


@inlined
def _from_obstacle(scene: Layout, obstacle: Record, p_O: Vector) -> tuple[float, Vector]:
    """A quick lower bound on a point's distance, and the direction away from the obstacle."""
    if obstacle.kind == GRID:
        distance, normal = grid_distance(obstacle, scene.values, p_O)
    elif obstacle.kind == TREE:
        root = scene.nodes[obstacle.first_node]
        distance, normal = primitive_distance(TREE, load(root.half), subtract(p_O, load(root.centre)))
    else:
        distance, normal = primitive_distance(obstacle.kind, load(obstacle.half), p_O)
    return distance - obstacle.padding, normal


@inlined
def _against_scene(space: Workspace, check: int, reach: float, count: int, first_only: bool) -> tuple[float, int]:
    cells, vertices, scene = space.arm.cells, space.arm.vertices, space.scene
    link_index = space.arm.checks[check, 0]
    link = space.arm.links[link_index]
    X_WA = load_frame(space.frames[link.row])
    centre, radius = transform(X_WA, load(cells[link.hull].centre)), cells[link.hull].radius
    least = math.inf
    for index in range(len(scene.obstacles)):
        obstacle = scene.obstacles[index]
        if space.allowed[link_index, obstacle.owner]:
            continue
        X_WO = load_frame(obstacle.frame)
        distance = _from_obstacle(scene, obstacle, untransform(X_WO, centre))[0] - radius
        if distance >= reach:
            least = min(least, distance)
            continue
        X_AO = relative(X_WA, X_WO)
        for cell in cells[link.hull + 1 : link.end]:
            distance, normal = _from_obstacle(scene, obstacle, untransform(X_AO, load(cell.centre)))
            gap = distance - cell.radius, rotate(X_AO, normal), load(cell.centre)
            if gap[0] < reach and obstacle.kind == TREE:
                gap = tree_separation(
                    _solid(cell, obstacle.padding),
                    vertices,
                    (load(cell.centre), cell.radius + obstacle.padding),
                    scene.nodes[obstacle.first_node :],
                    scene.vertices[obstacle.first_vertex :],
                    X_AO,
                    reach,
                    space.stack,
                )
            elif gap[0] < reach and obstacle.kind != GRID:
                solid = obstacle.kind, cell.first, cell.first, load(obstacle.half), obstacle.padding
                gap = separation(_solid(cell, 0.0), vertices, solid, vertices, X_AO, gap[1], reach)
            least = min(least, gap[0])
            if gap[0] < reach:
                count = _record(space.contacts, count, check, obstacle.owner, X_WA, gap)
                if first_only:
                    return -math.inf, count
    return least, count


@subroutine
def _between_cells(a: Record, b: Record, vertices: Floats, X_AB: Frame, guess: Vector, reach: float) -> Gap:
    """`guess` is a likely normal, or zero."""
    offset = subtract(load(a.centre), transform(X_AB, load(b.centre)))
    distance = norm(offset) - a.radius - b.radius
    if distance >= reach:
        return distance, guess, offset
    normal = guess if dot(guess, offset) > 0 else unit(offset)
    return separation(_solid(a, 0.0), vertices, _solid(b, 0.0), vertices, X_AB, normal, reach)


@inlined
def _against_link(space: Workspace, check: int, reach: float, count: int, first_only: bool) -> tuple[float, int]:
    cells, vertices, other = space.arm.cells, space.arm.vertices, space.arm.checks[check, 1]
    a, b = space.arm.links[space.arm.checks[check, 0]], space.arm.links[other]
    X_WA = load_frame(space.frames[a.row])
    X_AB = relative(X_WA, load_frame(space.frames[b.row]))
    least, normal, _ = _between_cells(cells[a.hull], cells[b.hull], vertices, X_AB, load(space.normals[check]), reach)
    store(space.normals[check], normal)
    if least >= reach:
        return least, count
    least = math.inf
    for part in cells[a.hull + 1 : a.end]:
        distance = _between_cells(part, cells[b.hull], vertices, X_AB, normal, reach)[0]
        if distance >= reach:
            least = min(least, distance)
            continue
        for other_part in cells[b.hull + 1 : b.end]:
            gap = _between_cells(part, other_part, vertices, X_AB, normal, reach)
            least = min(least, gap[0])
            if gap[0] < reach:
                count = _record(space.contacts, count, check, other, X_WA, gap)
                if first_only:
                    return -math.inf, count
    return least, count


@inlined
def probe(space: Workspace, q: Floats, reach: Floats, first_only: bool) -> int:
    """Move to `q`, and list in `space.contacts` the cells nearer to something than their check's `reach`.

    Returns how many were listed; with `first_only`, one at most. Any beyond the list's room are left
    out of it, but still count toward `space.slack`.
    """
    arm, slack = space.arm, space.slack
    for dof in range(len(space.q)):
        moved = abs(q[dof] - space.q[dof])
        space.q[dof] = q[dof]
        for check in range(len(slack)):
            slack[check] -= arm.levers[check, dof] * moved
    place_frames(arm.joints, q, space.frames)
    count = 0
    for check in range(len(slack)):
        if slack[check] >= reach[check]:
            continue
        if arm.checks[check, 1] == SCENE:
            slack[check], count = _against_scene(space, check, reach[check], count, first_only)
        else:
            slack[check], count = _against_link(space, check, reach[check], count, first_only)
        if count and first_only:
            break
    return min(count, len(space.contacts))
