"""The distance between one part of a body and one part of something else.

Where a link's cell comes near, the link's own shape decides. The distance is then the greater of the cell's and the
shape's, with the shape's capped so that the search stays short. That is a lower bound, and has no jump above zero.
"""

import math

from skillplan.collision.workspace import Workspace
from skillplan.geometry.arrays import Record
from skillplan.geometry.convex import HULL, Gap, separation
from skillplan.geometry.parts import TREE, Store
from skillplan.geometry.penetration import penetration
from skillplan.geometry.solids import distance, place, solid_distance
from skillplan.geometry.vectors import Vector, load, store
from skillplan.jit import inlined, subroutine

EXACT_WITHIN = 0.003  # m
_AHEAD = 0.001  # m beyond the reach that an exact distance is proven
FIRST_BODY, SECOND_BODY, FIRST_PART, SECOND_PART = range(4)  # in `Workspace.solids`


@inlined
def parts_of(space: Workspace, body: Record) -> Store:
    """`body` is one of `space.solids`."""
    return space.arm.parts if body.is_link else space.scene


@inlined
def note_gap(space: Workspace, gap: Gap) -> None:
    """Count a gap toward the present check, and list it if it is within reach."""
    state = space.state[0]
    state.least = min(state.least, gap[0])
    if gap[0] < state.reach:
        if state.count < len(space.contacts):
            contact = space.contacts[state.count]
            contact.check, contact.other, contact.distance = state.check, state.other, gap[0]
            store(contact.normal, gap[1])
            store(contact.point, gap[2])
        state.count += 1
        state.is_done = state.first_only


@inlined
def _place_both(space: Workspace, a_row: int, b_row: int) -> None:
    for side, row in ((FIRST_BODY, a_row), (SECOND_BODY, b_row)):
        body = space.solids[side]
        place(space.solids[FIRST_PART + side], parts_of(space, body), row, body)


@subroutine
def rough_gap(space: Workspace, a_row: int, b_row: int, guess: Vector, settled: float) -> Gap:
    """Between a part of each of the two bodies, as they are. Below `settled`, a loose bound will do."""
    a, b = space.solids[FIRST_PART], space.solids[SECOND_PART]
    _place_both(space, a_row, b_row)
    a_parts, b_parts, reach = parts_of(space, a), parts_of(space, b), space.state[0].reach
    if a.kind == TREE or b.kind == TREE:
        return distance(a, a_parts, b, b_parts, max(reach, 1e-9), 0.0, space.stack)
    return separation(a, b, guess, reach, settled)


@inlined
def _is_in_doubt(state: Record, a: Record, b: Record, gap: float) -> bool:
    """Whether exact shapes could answer otherwise than two parts that are this near."""
    if (a.kind != HULL and b.kind != HULL) or (state.first_only and state.reach > EXACT_WITHIN):
        return False
    at_most = gap + a.padding * (a.kind == HULL) + b.padding * (b.kind == HULL)
    return not (a.is_filled and b.is_filled and at_most < (state.reach if state.first_only else 0.0))


@subroutine
def between_parts(space: Workspace, a_row: int, b_row: int, guess: Vector) -> None:
    """Measure a part of each of the two bodies. `guess` is a likely normal."""
    state, a, b = space.state[0], space.solids[FIRST_PART], space.solids[SECOND_PART]
    gap = rough_gap(space, a_row, b_row, guess, -math.inf)
    a_parts, b_parts = parts_of(space, a), parts_of(space, b)
    if state.is_signed and (gap[0] < state.reach or a.root >= 0 or b.root >= 0):
        gap = _signed(space, gap)
    a_part, b_part = a_parts.rows[a_row], b_parts.rows[b_row]
    if gap[0] < min(state.reach, EXACT_WITHIN) and _is_in_doubt(state, a_part, b_part, gap[0]):
        a_row, b_row = a_part.owner if a.is_link else a_row, b_part.owner if b.is_link else b_row
        enough = min(max(state.reach, 0.0) + _AHEAD, EXACT_WITHIN)
        if state.refined[0] != a_row or state.refined[1] != b_row:
            _place_both(space, a_row, b_row)
            settled = max(state.reach * state.first_only, 0.0)
            exact = solid_distance(a, a_parts, b, b_parts, enough, min(settled, enough), space.stack)
            state.refined[0], state.refined[1], state.refined_distance = a_row, b_row, exact[0]
            if 0 < exact[0] < enough:
                note_gap(space, exact)
        if state.refined_distance >= enough:
            gap = enough, gap[1], gap[2]
        elif state.refined_distance > 0:
            return
    note_gap(space, gap)


@inlined
def _signed(space: Workspace, gap: Gap) -> Gap:
    """The gap between the two placed parts, with a true depth if they overlap."""
    state, a, b = space.state[0], space.solids[FIRST_PART], space.solids[SECOND_PART]
    a_parts, b_parts = parts_of(space, a), parts_of(space, b)
    if gap[0] > 0 and (
        (a.root < 0 and b.root < 0) or solid_distance(a, a_parts, b, b_parts, 1e-9, 0.0, space.stack)[0] > 0
    ):
        return gap
    gap = penetration(a, a_parts, b, b_parts, (load(space.normals[state.check]), gap[1]), state.reach, space.stack)
    if gap[0] < state.least:
        store(space.normals[state.check], gap[1])
    return gap
