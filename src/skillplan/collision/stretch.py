"""Bounds on how much a check's distance can dip between two poses on a curve."""

import math

from skillplan.collision.workspace import SCENE, WORLD, Workspace
from skillplan.geometry.arrays import Floats, Record
from skillplan.geometry.vectors import Frame, dot, load, load_frame, norm, relative, subtract, transform
from skillplan.jit import inlined, subroutine
from skillplan.robot.kinematics import REVOLUTE

ACCELERATION, KINK = range(2)


@subroutine
def bound_bends(knots: Floats, spline: Floats, bends: Floats) -> None:
    """Fill (segments, 2, dofs): a bound on each segment's acceleration, and the jump in velocity at its start."""
    degree = spline.shape[1] - 3  # of the acceleration, which lies within the range of its Bernstein coefficients
    for s in range(len(spline)):
        per_second = 1 / (knots[s + 1] - knots[s])
        for dof in range(spline.shape[2]):
            peak = arriving = 0.0
            for i in range(degree + 1):
                coefficient, weight = 2 * spline[s, 2, dof], 1.0
                for k in range(1, i + 1):
                    weight *= (i - k + 1) / (degree - k + 1)
                    coefficient += weight * (k + 2) * (k + 1) * spline[s, k + 2, dof]
                peak = max(peak, abs(coefficient))
            for k in range(1, spline.shape[1] if s else 0):
                arriving += k * spline[s - 1, k, dof]
            bends[s, ACCELERATION, dof] = peak * per_second * per_second
            bends[s, KINK, dof] = (
                abs(spline[s, 1, dof] * per_second - arriving / (knots[s] - knots[s - 1])) if s else 0.0
            )


@inlined
def bound_strays(bends: Floats, first: int, last: int, duration: float, strays: Floats) -> None:
    """How far each joint can be from the straight line across a stretch that runs from one segment into another."""
    for dof in range(len(strays)):
        peak, kinks = bends[first, ACCELERATION, dof], 0.0
        for s in range(first + 1, last + 1):
            peak, kinks = max(peak, bends[s, ACCELERATION, dof]), kinks + bends[s, KINK, dof]
        strays[dof] = duration * (duration * peak / 8 + kinks / 4)


@inlined
def _shift(before: Frame, after: Frame, body: Record, placement: Record, is_link: bool) -> float:
    """The farthest that any point of a body is from where it was, given its frame then and now."""
    centre = load(body.centre) if is_link else (0.0, 0.0, 0.0)
    radius = placement.growth + (body.radius if is_link else 0.0)
    x, y, z = subtract(after[0], before[0]), subtract(after[1], before[1]), subtract(after[2], before[2])
    chord = math.sqrt((dot(x, x) + dot(y, y) + dot(z, z)) / 2)  # of the turn, on a unit circle
    return norm(transform((x, y, z, subtract(after[3], before[3])), centre)) + radius * chord  # type: ignore[no-any-return]


@subroutine
def chord_loss(space: Workspace, check: int, before: Floats, after: Floats, moves: Floats) -> tuple[float, float]:
    """For joints that go straight by `moves` (dofs,), between two sets of frames: two lengths in metres.

    Each point of the check's bodies keeps near a chord. The first length bounds the two bodies' chords together, and
    the second how far their points leave them. Both are seen from the last frame that carries both bodies.
    """
    arm, placed = space.arm, space.arm.placed[space.state[0].mode]
    a, b = arm.checks[check, 0], arm.checks[check, 1]
    common = max(arm.placements[placed[a]].row, 0)
    other = 0 if b == SCENE else max(arm.placements[placed[b]].row, 0)
    while common != other:
        common, other = min(common, other), arm.joints[max(common, other)].parent
    chords = curvature = 0.0
    for body in (a, b):
        row = WORLD if body == SCENE else arm.placements[placed[body]].row
        if row <= common:
            continue
        X_CB, X_CA = (
            relative(load_frame(before[common]), load_frame(before[row])),
            relative(load_frame(after[common]), load_frame(after[row])),
        )
        chords += _shift(X_CB, X_CA, arm.bodies[body], arm.placements[placed[body]], body < len(arm.links))
        beyond = 0.0  # a joint turns the velocity that it and the joints beyond it give to a point
        while row > common:
            joint = arm.joints[row]
            speed = arm.levers[check, joint.dof] * moves[joint.dof] * (joint.multiplier != 0)
            if joint.kind == REVOLUTE:
                curvature += abs(joint.multiplier) * moves[joint.dof] * (2 * beyond + speed)
            row, beyond = joint.parent, beyond + speed
    return chords, curvature / 8
