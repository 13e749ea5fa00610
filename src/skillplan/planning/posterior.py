"""The factor graph of a draft. All weights are here, and none is the user's to set."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from skillplan.factors.collision import CollisionFactor
from skillplan.factors.limits import LimitFactor
from skillplan.factors.smoothness import SmoothnessFactor
from skillplan.factors.targets import ORIENTATION, POSITION, JointFactor, ToolFactor
from skillplan.geometry.arrays import Bools, Floats
from skillplan.inference.chain import Chain, Factor, Stencil
from skillplan.inference.solver import Linearization
from skillplan.planning.draft import Draft, Stop
from skillplan.planning.query import Problem
from skillplan.planning.target import EXACT_ANGLE, EXACT_DISTANCE
from skillplan.planning.timing import slowed

# The smoothness prior, in radians and units of the whole duration.
_AGILITY = 5.0
_TRAVEL = 0.18
_MOVE_AGILITY = 2.0
_MOVE_TRAVEL = 0.5

# Standard deviations of a breach, before any stiffening.
_COLLISION_GIVE = 0.0015  # m
_BAND_GIVE = 0.04  # of the demonstrations' spread
_LIMIT_GIVE = 0.1  # of the limit's margin
_TARGET_GIVE = 0.1  # of what counts as exact

_ALLOWANCE = 0.004  # m added to the wanted clearance, for what a soft cost at sampled times gives away
_MODEST_CLEARANCE = 0.1  # m; no link is asked for more than this and than it has at either end
_SELF_CLEARANCE = 0.008  # m
_EASING = 0.15  # the share of the motion over which the clearance grows from what an end has
_SPACING = 0.09  # m of the bound on a link's motion between collision samples; links move about half as far


class Lessons(NamedTuple):
    """What failed verdicts have taught about a draft."""

    clearance: float  # m to aim for
    obstacles: float = 1.0  # how much stiffer than usual the collision factor must be; it samples more densely too
    task: float = 1.0  # likewise the targets and the skill's band, which is then held between knots too
    suspects: tuple[float, ...] = ()  # shares of the duration at which there was contact


def fixed_states(problem: Problem, chain: Chain) -> Bools:
    """The ends' velocities, and their positions where those are given as joints. Also joints with no range."""
    fixed = np.zeros(chain.states.shape, np.bool_)
    for row, target in ((0, problem.start), (-1, problem.goal)):
        fixed[row, 0 if target and target.is_exact_joints else chain.dofs :] = True
    fixed.reshape(-1, chain.dofs)[:, problem.robot.lower == problem.robot.upper] = True
    return fixed


def make_factors(problem: Problem, draft: Draft, lessons: Lessons) -> list[Factor]:
    """The priors, then the events."""
    chain, guide = draft.chain, draft.guide
    duration = float(chain.times[-1] / (1 - guide.phases[0]) if guide else chain.times[-1])
    agility, travel = (_AGILITY, _TRAVEL) if guide else (_MOVE_AGILITY, _MOVE_TRAVEL)
    centre = slowed(draft.nominal, chain.times[-1] / draft.nominal.times[-1]).ends if draft.nominal else None
    limit_give = _LIMIT_GIVE / lessons.task / lessons.obstacles
    stencil, shares = _collision_samples(problem, chain, lessons)
    clearances = _wanted_clearances(problem, chain, shares, lessons.clearance)
    return [
        SmoothnessFactor(chain.times, chain.dofs, duration, agility, travel, centre),
        *(guide.factors(chain, _BAND_GIVE / lessons.task, between_knots=lessons.task > 1) if guide else ()),
        # From rest, slowing the whole motion meets any limit on rates without changing its path.
        LimitFactor(problem.robot, chain.times, limit_give, rates=problem.velocity is not None, excused=centre),
        CollisionFactor(problem.checker, stencil, clearances, _COLLISION_GIVE / lessons.obstacles),
        *(factor for stop in draft.stops for factor in _target_factors(chain, stop, _TARGET_GIVE / lessons.task)),
        *problem.factors,
    ]


def linearized(problem: Problem, draft: Draft, lessons: Lessons) -> Linearization:
    """The posterior's Gaussian approximation about a draft."""
    return Linearization(draft.chain, make_factors(problem, draft, lessons), fixed_states(problem, draft.chain))


def _collision_samples(problem: Problem, chain: Chain, lessons: Lessons) -> tuple[Stencil, Floats]:
    """Close enough together that nothing thin slips between them."""
    motion = np.abs(chain.positions[1:] - chain.positions[:-1]) @ problem.checker.arm.levers.max(axis=0, initial=0.0)
    places = np.zeros(len(chain.times))
    places[1:] = np.ceil(motion * (math.sqrt(lessons.obstacles) / _SPACING) + 1e-9).clip(max=100).cumsum()
    first = 1 if problem.start.is_exact_joints else 0
    times = np.interp(np.arange(first, places[-1] + 1), places, chain.times)
    if lessons.suspects:
        times = np.union1d(times, np.multiply(lessons.suspects, chain.times[-1]))
    return chain.stencil(times), times / chain.times[-1]


def _wanted_clearances(problem: Problem, chain: Chain, shares: Floats, clearance: float) -> Floats:
    """(samples, checks). An end that is nearer than the wanted clearance is left, or approached, gradually."""
    clearance += _ALLOWANCE
    wanted = np.where(problem.checker.is_self, min(clearance, _SELF_CLEARANCE), clearance)
    at_ends = problem.checker.distances(chain.positions[:: len(chain.times) - 1], wanted)
    if clearance > _MODEST_CLEARANCE + _ALLOWANCE:
        wanted = np.minimum(wanted, at_ends.max(axis=0, initial=_MODEST_CLEARANCE + _ALLOWANCE))
    clearances = np.empty((len(shares), len(wanted)))
    clearances[:] = wanted
    for target, has, away in ((problem.start, at_ends[0], shares), (problem.goal, at_ends[1], 1 - shares)):
        if target and target.joints is not None and (has < wanted).any():
            eased = np.minimum(away / _EASING, 1)[:, None] ** 2
            np.minimum(clearances, wanted - (1 - eased) * (wanted - has.clip(min=0)), out=clearances)
    return clearances


def _target_factors(chain: Chain, stop: Stop, give: float) -> Iterator[Factor]:
    target = stop.target
    if target.is_exact_joints and stop.share in (0, 1):
        return
    stencil = chain.stencil(stop.share * chain.times[-1])
    if target.joints is not None:
        yield JointFactor(stencil, np.array(target.joints), 0.95 * target.angle_tolerance, give * EXACT_ANGLE)
    inside = 0.95 / math.sqrt(3)  # a cube of this half edge fits in the unit ball
    if target.position is not None:
        yield ToolFactor(stencil, target.pose_row, POSITION, inside * target.tolerance, give * EXACT_DISTANCE)
    if target.orientation is not None:
        yield ToolFactor(stencil, target.pose_row, ORIENTATION, inside * target.angle_tolerance, give * EXACT_ANGLE)
