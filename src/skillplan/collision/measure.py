"""The one routine that measures a check.

It goes from a body's sphere to its parts' spheres to the parts themselves, and stops at the first that proves
enough room.
"""

import math

from skillplan.collision.narrow import (
    FIRST_BODY,
    FIRST_PART,
    SECOND_BODY,
    SECOND_PART,
    between_parts,
    note_gap,
    parts_of,
    rough_gap,
)
from skillplan.collision.workspace import ALL, BURIED, DISTANCE, OVERLAP, SCENE, WORLD, Workspace
from skillplan.geometry.arrays import Record
from skillplan.geometry.convex import unit
from skillplan.geometry.parts import GRID, from_part
from skillplan.geometry.solids import PAIR_STACK_SIZE, is_buried, place
from skillplan.geometry.vectors import (
    SAME_FRAME,
    Vector,
    add_scaled,
    compose,
    dot,
    load,
    load_frame,
    norm,
    rotate,
    store,
    store_frame,
    subtract,
    transform,
    unrotate,
    untransform,
)
from skillplan.jit import inlined, subroutine
from skillplan.scene.blocks import WIDTH, near_lanes

_SLIDING = 5e-4  # m by which a moving obstacle may overlap one that it slides along


def measure(space: Workspace, check: int, reach: float, count: int, sought: int) -> int:
    """Set a check's slack, and list what is within `reach` after the `count` contacts so far. Returns their count."""
    return _measure(space, check, reach, count, sought)  # Numba compiles callees anew for each kind of caller


@inlined
def _measure(space: Workspace, check: int, reach: float, count: int, sought: int) -> int:
    arm, state = space.arm, space.state[0]
    body, other, kind = arm.checks[check, 0], arm.checks[check, 1], arm.measures[state.mode, check]
    state.check, state.count, state.least, state.is_done = check, count, math.inf, False
    state.reach = min(reach, -_SLIDING) if kind == OVERLAP else reach
    state.first_only, state.seeks_burial = sought != ALL, sought == BURIED
    state.is_signed = kind != DISTANCE or reach < 0 or state.is_always_signed
    links, is_scene = len(arm.links), other == SCENE
    for piece in range(_placement(space, body).pieces):
        _mount(space, FIRST_BODY, body, piece)
        if is_scene:
            _against_scene(space, arm.bodies[body])
        for second in range(links, len(arm.bodies)) if is_scene else range(other, other + 1):
            if is_scene and (arm.is_paired[body, second - links] or _placement(space, second).row != WORLD):
                continue
            for other_piece in range(_placement(space, second).pieces):
                _mount(space, SECOND_BODY, second, other_piece)
                if second < links:
                    state.other = second
                    _against_link(space, arm.bodies[body], arm.bodies[second])
                else:
                    for row in range(arm.bodies[second].first, arm.bodies[second].end):
                        _against_part(space, arm.bodies[body], row)
    is_clear = kind == OVERLAP and state.least >= -_SLIDING
    space.slack[check] = -math.inf if state.is_done else math.inf if is_clear else state.least
    return state.count  # type: ignore[no-any-return]


@inlined
def _placement(space: Workspace, body: int) -> Record:
    return space.arm.placements[space.arm.placed[space.state[0].mode, body]]


@subroutine
def _mount(space: Workspace, side: int, body: int, piece: int) -> None:
    """Put a body in the world, as `space.solids[side]`."""
    solid, placement, state = space.solids[side], _placement(space, body), space.state[0]
    X_WR = SAME_FRAME if placement.row == WORLD else load_frame(space.frames[placement.row])
    solid.count, solid.padding, solid.is_link = (
        max(placement.corners, 1),
        placement.padding,
        body < len(space.arm.links),
    )
    state.spread[side], state.refined[0] = placement.spread + placement.padding, -1
    store_frame(solid.frames[0], X_WR)
    for corner in range(placement.corners):
        mount = space.arm.mounts[placement.first + piece * placement.corners + corner]
        store_frame(solid.frames[corner], compose(X_WR, load_frame(mount)))


@inlined
def _is_far(state: Record, distance: float) -> bool:
    """Whether a lower bound settles the matter, in which case it is counted."""
    if distance >= state.reach:
        state.least = min(state.least, distance)
        return True
    return state.is_done  # type: ignore[no-any-return]


@inlined
def _against_scene(space: Workspace, body: Record) -> None:
    """Against the obstacles that are no bodies."""
    state, world, stack = space.state[0], space.solids[SECOND_BODY], space.stack[PAIR_STACK_SIZE:]
    world.count, world.padding, world.is_link, state.spread[SECOND_BODY] = 1, 0.0, False, 0.0
    store_frame(world.frames[0], SAME_FRAME)
    centre = transform(load_frame(space.solids[FIRST_BODY].frames[0]), load(body.centre))
    radius, is_body = body.radius + state.spread[FIRST_BODY], space.arm.is_body
    top = len(space.blocks) - space.first_root
    for index in range(top):
        stack[index] = space.first_root + index
    while top:
        top -= 1
        block = stack[top]
        near, least = near_lanes(space.blocks, block, centre, state.reach + radius)
        state.least = min(state.least, max(least - radius, state.reach))
        for lane in range(WIDTH):
            if not near >> lane or state.is_done:
                break
            if not near >> lane & 1:
                continue
            row = space.contents[block, lane]
            if row < 0:
                stack[top] = -1 - row
                top += 1
            elif not (len(is_body) and is_body[space.scene.rows[row].owner]):
                _against_part(space, body, row)


@subroutine
def _against_part(space: Workspace, body: Record, row: int) -> None:
    """Against one part of an obstacle."""
    state, part, values = space.state[0], space.scene.rows[row], space.scene.values
    first, second = space.solids[FIRST_BODY], space.solids[SECOND_BODY]
    X_WA, X_WB = load_frame(first.frames[0]), load_frame(second.frames[0])
    spread, cells = state.spread[0] + state.spread[1], parts_of(space, first).rows
    state.other = part.owner
    for index in range(body.first, body.end):
        centre, radius = transform(X_WA, load(cells[index].centre)), cells[index].radius + spread
        distance, normal = from_part(part, values, untransform(X_WB, centre))
        if _is_far(state, distance - radius):
            continue
        normal = rotate(X_WB, normal)
        if state.seeks_burial:
            _seek_burial(space, cells[index].owner if first.is_link else index, row)
        elif part.kind == GRID:
            note_gap(space, (distance - radius, normal, add_scaled(centre, normal, -radius)))
        else:
            between_parts(space, index, row, normal)


@inlined
def _seek_burial(space: Workspace, a_row: int, b_row: int) -> None:
    a, b, first = space.solids[FIRST_PART], space.solids[SECOND_PART], space.solids[FIRST_BODY]
    place(a, parts_of(space, first), a_row, first)
    place(b, space.scene, b_row, space.solids[SECOND_BODY])
    a_parts = parts_of(space, first)
    if is_buried(a, a_parts, b, space.scene, space.stack) or is_buried(b, space.scene, a, a_parts, space.stack):
        note_gap(space, (0.0, SAME_FRAME[2], SAME_FRAME[3]))


@subroutine
def _likely_normal(space: Workspace, a_row: int, b_row: int, guess: Vector) -> tuple[bool, Vector]:
    """Whether two cells' spheres leave the matter open, and `guess` or a better one."""
    state, cells = space.state[0], space.arm.parts.rows
    a_centre = transform(load_frame(space.solids[FIRST_BODY].frames[0]), load(cells[a_row].centre))
    offset = subtract(a_centre, transform(load_frame(space.solids[SECOND_BODY].frames[0]), load(cells[b_row].centre)))
    distance = norm(offset) - cells[a_row].radius - cells[b_row].radius - state.spread[0] - state.spread[1]
    return not _is_far(state, distance), guess if dot(guess, offset) > 0 else unit(offset)


@inlined
def _against_link(space: Workspace, a: Record, b: Record) -> None:
    state, X_WA = space.state[0], load_frame(space.solids[FIRST_BODY].frames[0])
    is_open, normal = _likely_normal(space, a.first - 1, b.first - 1, rotate(X_WA, load(space.normals[state.check])))
    if not is_open:
        return
    distance, normal, _ = rough_gap(space, a.first - 1, b.first - 1, normal, state.reach)
    store(space.normals[state.check], unrotate(X_WA, normal))
    if _is_far(state, distance):
        return
    for a_row in range(a.first, a.end):
        if a.end - a.first > 1 and b.end - b.first > 1:  # a link's only cell is its hull
            is_open, guess = _likely_normal(space, a_row, b.first - 1, normal)
            if not is_open or _is_far(state, rough_gap(space, a_row, b.first - 1, guess, state.reach)[0]):
                continue
        for b_row in range(b.first, b.end):
            is_open, guess = _likely_normal(space, a_row, b_row, normal)
            if is_open:
                between_parts(space, a_row, b_row, guess)
