"""A proof that a whole curve is free of collision.

A check passes on a stretch of the curve if its distances at the two ends outweigh all that its bodies can move in
between. The stretch is halved for the checks that do not, so each is measured only as often as it needs.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from skillplan.collision.probe import enter, measure, move_to
from skillplan.collision.stretch import bound_bends, bound_strays, chord_loss
from skillplan.collision.workspace import ALL, NOTHING, Workspace
from skillplan.geometry.arrays import Floats, Ints
from skillplan.geometry.splines import derivative_at
from skillplan.jit import kernel, subroutine
from skillplan.native import pinned

TOUCH = 5e-5  # m; a gap this small counts as contact, which also bounds the number of steps
_CLOSE = 0.012  # m beyond its margin up to which a check is measured closely
_KEPT = 0.15  # the share of the lesser distance at a stretch's ends that is proven to remain
_MOST_HALVINGS = 60
_DONE = _MOST_HALVINGS + 1  # the row of the pose up to which the curve is proven


class Sweep(NamedTuple):
    contact_time: float | None  # seconds; None if the curve is free
    check: int  # the one that makes the contact
    room: Floats  # (checks,) metres that each is proven to keep beyond its margins, up to the contact if there is one
    interval: int  # in which the contact is


@pinned
class _Poses(NamedTuple):
    """A curve, and a stack of poses on it. Each pose ends a stretch, on which some checks are still open."""

    knots: Floats
    spline: Floats
    bends: Floats
    times: Floats  # (poses,)
    q: Floats  # (poses + 2, dofs); the last two rows are scratch
    frames: Floats
    spares: Floats  # (poses + 1, checks): metres beyond the margin; the last row holds what each stretch needs
    places: Ints  # (poses, 2 + checks): the segment, the number of open checks, and those checks


def sweep(
    space: Workspace,
    knots: Floats,
    spline: Floats,
    ends: ArrayLike,
    modes: ArrayLike,
    margins: ArrayLike,
) -> Sweep:
    """Find where a continuous spline first comes within a margin, or prove that it never does.

    Args:
        ends: (I,) rising times at which the intervals end. The last runs to the end of the curve in any case.
        modes: (I,) the mode of each interval.
        margins: (I, checks) metres; negative to allow an overlap, and -inf to skip a check.
    """
    checks, dofs, rows, indices = len(space.slack), len(space.q), _DONE + 1, np.array(modes, np.int64, ndmin=1)
    if spline.shape[::2] != (len(knots) - 1, dofs) or not len(indices):
        raise ValueError("The spline does not fit its knots and the robot, or there is no interval.")
    times, limits, room = np.empty(len(indices)), np.empty((len(indices), checks)), np.empty(checks)
    times[:], limits[:], room[:] = ends, margins, np.inf
    poses = _Poses(
        np.array(knots, np.float64),
        np.array(spline, np.float64, order="C"),
        np.empty((len(spline), 2, dofs)),
        np.empty(rows),
        np.empty((rows + 2, dofs)),
        np.empty((rows, *space.frames.shape)),
        np.empty((rows + 1, checks)),
        np.empty((rows, 2 + checks), np.int64),
    )
    check, interval = _sweep(space, poses, times, indices, limits, room)
    if check < -1:
        raise IndexError(f"There are only {len(space.arm.measures)} modes.")
    return Sweep(None if check < 0 else float(poses.times[_DONE]), check, room, interval)


@subroutine
def _visit(space: Workspace, poses: _Poses, row: int, time: float, margins: Floats) -> None:
    """Fill a row with the pose at a time, and measure its open checks as far as they need."""
    knots, place, segment = poses.knots, poses.places[row], poses.places[_DONE, 0]
    while segment < len(poses.spline) - 1 and knots[segment + 1] < time:
        segment += 1
    poses.times[row], place[0] = time, segment
    u = (time - knots[segment]) / (knots[segment + 1] - knots[segment])
    for dof in range(len(space.q)):
        poses.q[row, dof] = derivative_at(poses.spline[segment], dof, 0, u)
    move_to(space, poses.q[row])
    _copy_frames(space.frames, poses.frames[row])
    for check in place[2 : 2 + place[1]]:
        needed, margin = poses.spares[-1, check] + 4 * TOUCH, margins[check]
        if not space.slack[check] >= margin + needed:
            space.state[0].is_always_signed = margin < 0
            measure(space, check, margin + min(needed, _CLOSE), 0, ALL)
            space.state[0].is_always_signed = False
        poses.spares[row, check] = min(space.slack[check], 1e9) - margin


@subroutine
def _copy_frames(frames: Floats, copies: Floats) -> None:
    for index in range(frames.size):
        copies.flat[index] = frames.flat[index]


@subroutine
def _settle(space: Workspace, poses: _Poses, top: int, room: Floats) -> int:
    """Close the checks that pass from the proven pose to the top one. Returns one that makes contact there, or -1."""
    place, moves, strays, spares = poses.places[top], poses.q[-1], poses.q[-2], poses.spares
    bound_strays(poses.bends, poses.places[_DONE, 0], place[0], poses.times[top] - poses.times[_DONE], strays)
    for dof in range(len(moves)):
        moves[dof] = abs(poses.q[top, dof] - poses.q[_DONE, dof])
    count, place[1] = place[1], 0
    for check in place[2 : 2 + count]:
        before, after, travel, stray = spares[_DONE, check], spares[top, check], 0.0, 0.0
        for dof in range(len(moves)):
            travel += space.arm.levers[check, dof] * moves[dof]
            stray += space.arm.levers[check, dof] * strays[dof]
        loss, least = travel / 2 + stray, min(before, after)
        if (before + after) / 2 - loss < _KEPT * least:
            chords, bulge = chord_loss(space, check, poses.frames[_DONE], poses.frames[top], moves)
            loss = min(loss, chords / 2 + bulge + stray)
        kept = min((before + after) / 2 - loss, least)
        if before > TOUCH and after > TOUCH and kept >= _KEPT * least:
            room[check], spares[_DONE, check] = min(room[check], kept), after
        elif not before > TOUCH or not loss > TOUCH / 2 or top == _MOST_HALVINGS:
            return check  # type: ignore[no-any-return]
        else:
            place[2 + place[1]], spares[-1, check] = check, loss
            place[1] += 1
    return -1


@kernel
def _sweep(
    space: Workspace, poses: _Poses, ends: Floats, modes: Ints, margins: Floats, room: Floats
) -> tuple[int, int]:
    """Returns the first contact's check and interval; the check is -1 for none, and -2 for a bad mode."""
    places, times = poses.places, poses.times
    bound_bends(poses.knots, poses.spline, poses.bends)
    times[_DONE], places[_DONE, 0] = poses.knots[0], 0
    for interval in range(len(ends)):
        if not 0 <= modes[interval] < len(space.arm.measures):
            return -2, interval
        enter(space, modes[interval])
        last = poses.knots[-1] if interval == len(ends) - 1 else min(ends[interval], poses.knots[-1])
        for row, time in ((_DONE, times[_DONE]), (0, max(last, times[_DONE]))):
            places[row, 1] = 0
            for check in range(len(room)):
                if margins[interval, check] != -math.inf and space.arm.measures[modes[interval], check] != NOTHING:
                    places[row, 2 + places[row, 1]], poses.spares[-1, check] = check, _CLOSE
                    places[row, 1] += 1
            _visit(space, poses, row, time, margins[interval])
        top = 0
        while top >= 0:
            check = _settle(space, poses, top, room)
            if check >= 0:
                return check, interval
            if places[top, 1]:
                for index in range(1, 2 + places[top, 1]):
                    places[top + 1, index] = places[top, index]
                _visit(space, poses, top + 1, (times[_DONE] + times[top]) / 2, margins[interval])
                top += 1
            else:
                times[_DONE], places[_DONE, 0] = times[top], places[top, 0]
                for dof in range(len(space.q)):
                    poses.q[_DONE, dof] = poses.q[top, dof]
                _copy_frames(poses.frames[top], poses.frames[_DONE])
                top -= 1
    return -1, -1
