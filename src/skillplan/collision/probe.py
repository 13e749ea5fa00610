"""What kernels call to measure a robot against a scene and against itself.

Each check keeps a `slack`: a proven lower bound on its distance. Joint motion uses up slack at a known greatest rate,
the check's levers, and a check is measured again only when its slack runs short.
"""

import math

import numpy as np

from skillplan.collision.workspace import ALL, CONTACT, FIRST, NOTHING, SCENE, WORLD, Arm, Workspace
from skillplan.geometry.arrays import Floats, Record
from skillplan.geometry.convex import BOX, primitive_distance
from skillplan.geometry.vectors import load, load_frame, norm, scale, store, subtract, transform, untransform
from skillplan.jit import inlined, subroutine
from skillplan.native import call
from skillplan.robot.kinematics import add_point_gradient, place_frames

__all__ = ["CONTACT", "SCENE", "Arm", "Workspace", "add_contact_gradient", "enter", "probe", "probe_again"]


@inlined
def _rough_distance(space: Workspace, a: int, b: int, enough: float) -> float:
    """A lower bound for two links, from their spheres or else from the box of the larger, such as a base."""
    arm = space.arm
    radii = arm.radii[a] + arm.radii[b]
    gap: float = norm(subtract(load(space.centres[a]), load(space.centres[b]))) - radii
    if gap >= enough:
        return gap
    small, large = (a, arm.links[b]) if arm.radii[a] < arm.radii[b] else (b, arm.links[a])
    hull, p_L = arm.parts.rows[large.hull], untransform(load_frame(space.frames[large.row]), load(space.centres[small]))
    gap = primitive_distance(BOX, load(hull.half), subtract(p_L, load(hull.centre)))[0]
    return float(gap - (hull.padding + radii - hull.radius))


@inlined
def measure(space: Workspace, check: int, reach: float, count: int, sought: int) -> int:
    """Call the routine of that name, which is compiled once for all kernels, unless two links are plainly apart."""
    a, b = space.arm.checks[check, 0], space.arm.checks[check, 1]
    if 0 <= b < len(space.arm.links):
        space.slack[check] = _rough_distance(space, a, b, reach)
        if space.slack[check] >= reach:
            return count
    return call(space.routine[0], (space, np.int64(check), np.float64(reach), np.int64(count), np.int64(sought)))


@subroutine
def _charge(space: Workspace, at: Floats, q: Floats, slack: Floats) -> None:
    """Take from `slack` what the motion from `at` to `q` may use up, and set `at` to `q`."""
    levers = space.arm.levers_by_dof
    for dof in range(len(space.q)):
        moved, at[dof] = abs(q[dof] - at[dof]), q[dof]
        for check in range(len(slack) if moved != 0 else 0):
            slack[check] -= levers[dof, check] * moved


@subroutine
def move_to(space: Workspace, q: Floats) -> None:
    """Place the frames at `q`, and charge each check's slack for the motion."""
    _charge(space, space.q, q, space.slack)
    place_frames(space.arm.joints, space.q, space.frames)
    for index, link in enumerate(space.arm.links):
        store(space.centres[index], transform(load_frame(space.frames[link.row]), load(space.arm.bodies[index].centre)))


@subroutine
def probe(space: Workspace, q: Floats, reach: Floats, first_only: bool | np.bool_) -> int:
    """Move to `q`, and list in `space.contacts` the parts nearer to something than their check's `reach`.

    Returns how many were listed; with `first_only`, one at most. Any beyond the list's room are left
    out of it, but still count toward `space.slack`.
    """
    move_to(space, q)
    slack, count = space.slack, 0
    for check in range(len(slack)):
        if not slack[check] >= reach[check]:
            count = measure(space, check, reach[check], count, FIRST if first_only else ALL)
            if count and first_only:
                break
    return min(count, len(space.contacts))


@subroutine
def probe_again(space: Workspace, slot: int, q: Floats, reach: Floats) -> int:
    """`probe`, with the help of the slack that the last call with the same `slot` found.

    A solver visits each of its samples many times, and moves it less and less. Any slot gives the right answer.
    """
    memory, slack, dofs = space.memories[slot % len(space.memories)], space.slack, len(space.q)
    remembered = memory[1 + dofs :]
    if memory[0] == space.state[0].mode + 1:
        _charge(space, memory[1:], q, remembered)
        _charge(space, space.q, q, slack)
        for check in range(len(slack)):
            slack[check] = slack[check] if slack[check] > remembered[check] else remembered[check]
    count = probe(space, q, reach, np.bool_(False))
    memory[0] = space.state[0].mode + 1
    for dof in range(dofs):
        memory[1 + dof] = q[dof]
    for check in range(len(slack)):
        remembered[check] = slack[check]
    return count


@subroutine
def enter(space: Workspace, mode: int) -> None:
    """Switch the world to a mode. Checks keep their slack only if nothing that they measure has changed."""
    arm, state = space.arm, space.state[0]
    if mode == state.mode:
        return
    before, after = arm.placed[state.mode], arm.placed[mode]
    has_scene_changed = False
    for body in range(len(arm.links), len(after)):
        has_scene_changed |= before[body] != after[body]
    for check in range(len(arm.checks)):
        body, other = arm.checks[check, 0], arm.checks[check, 1]
        has_changed = before[body] != after[body] or (
            has_scene_changed if other == SCENE else before[other] != after[other]
        )
        if has_changed or arm.measures[mode, check] != arm.measures[state.mode, check]:
            space.slack[check] = math.inf if arm.measures[mode, check] == NOTHING else -math.inf
    state.mode = mode


@subroutine
def add_contact_gradient(space: Workspace, contact: Record, factor: float, gradient: Floats) -> None:
    """Add `factor` times the gradient (dofs,) of a contact's distance, for a contact of the latest `probe`."""
    arm = space.arm
    for side in range(2):
        body = arm.checks[contact.check, side]
        row = WORLD if body == SCENE else arm.placements[arm.placed[space.state[0].mode, body]].row
        along = scale(load(contact.normal), -factor if side else factor)
        if row == len(arm.joints) - 1:  # the tool's frame, which no joint turns
            row = arm.joints[row].parent
        add_point_gradient(arm.joints, space.frames, row, load(contact.point), along, gradient)
