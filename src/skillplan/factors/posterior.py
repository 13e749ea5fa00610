"""MAP inference: damped Gauss-Newton steps over all the terms, in one compiled call."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from skillplan.collision.workspace import Workspace
from skillplan.factors.collision import Clearances, add_collisions
from skillplan.factors.corridor import Corridor, add_corridor
from skillplan.factors.limits import add_limits
from skillplan.factors.linear import NO_ERRORS, LinearErrors, add_linear
from skillplan.factors.skill_prior import SkillPrior, add_skill_prior
from skillplan.factors.smoothness import Smoothness, add_smoothness
from skillplan.geometry.arrays import Bools, Floats, Ints, Records
from skillplan.inference.banded import System, empty_system, minimize
from skillplan.inference.basis import Basis
from skillplan.inference.lanes import add_multiple, clear, product
from skillplan.jit import kernel

_MOST_ITERATIONS = 16
_FIRST_DAMPING = 10.0  # per rad² or m²
_LONGEST_STEP = 0.35  # rad or m; distances and kinematics are no longer near linear beyond it
_TRUSTED_STEP = 0.2  # rad or m that may be stepped unchecked where nothing is tight
_SETTLED_STEP = 0.03  # rad or m; the approximation is good to a millimetre within it
# The cost has settled once a step promises less than this share of it plus this much. A posterior sample
# costs about a hundred more than the optimum, and is solved to the end so that it spreads as it should.
_SETTLED_SHARE, _SETTLED_COST = 0.07, 7.0
_DAMPING, _COST, _PROMISED, _STIFFER, _ITERATIONS = range(5)  # what one iteration hands to the next


class Posterior(NamedTuple):
    """The factor graph over a spline's control points (points, P)."""

    basis: Basis
    fixed: Bools  # (points, joints) those that are given
    joints: Records
    ranges: Floats
    smoothness: Smoothness
    prior: SkillPrior
    corridor: Corridor
    spacing: float  # between the corridor's samples, as a share of a segment
    targets: Corridor
    clearances: Clearances
    noise: Floats = np.empty(0)  # standard normal numbers, which turn the mode into a sample


class _Scratch(NamedTuple):
    band: Floats
    vectors: Floats
    bounds: Floats
    joints: Floats
    frames: Floats
    twists: Floats
    deviations: Floats
    trust: Floats
    counts: Ints
    progress: Floats


class Solved(NamedTuple):
    controls: Floats  # (points, P)
    cost: float  # the negative log posterior, up to a constant
    iterations: int
    system: System  # the last linearisation


def solve(
    posterior: Posterior,
    space: Workspace,
    guess: Floats,
    linearize: Callable[[Floats], LinearErrors] | None = None,
    iterations: int = _MOST_ITERATIONS,
) -> Solved:
    """The most probable control points near a guess. `linearize` adds errors from Python, once per iteration.

    With no `iterations`, the guess is only linearised.
    """
    controls, (points, dofs) = guess.copy(), posterior.fixed.shape
    errors = linearize(controls) if linearize else NO_ERRORS
    system, width = empty_system(points, dofs, 2 * len(errors.segments), posterior.noise), guess.shape[1]
    scratch = _Scratch(
        np.empty_like(system.band),
        np.empty((3, len(system.gradient))),
        np.empty((2, len(system.values))),
        np.zeros((4, width)),
        np.empty((len(posterior.joints), 4, 3)),
        np.empty((3, dofs + 1, 6)),
        np.empty((2, posterior.prior.weights.shape[2], 4, width)),
        np.empty(points - 3),
        np.zeros(points - 3, np.int64),
        np.array([_FIRST_DAMPING / (50 if len(posterior.noise) else 1), math.inf, 0.0, 0.0, 0.0]),
    )
    while not _descend(posterior, space, errors, system, scratch, controls, iterations, linearize is None):
        errors = linearize(controls) if linearize else errors
    _, cost, promised, _, done = scratch.progress.tolist()
    return Solved(controls, cost - promised, int(done), system)


@kernel
def _descend(
    posterior: Posterior,
    space: Workspace,
    errors: LinearErrors,
    system: System,
    scratch: _Scratch,
    controls: Floats,
    iterations: int,
    onward: bool,
) -> bool:
    """Take one step or, if `onward`, all. Returns whether the last has been taken.

    Every step is taken: one that leaves a tight term's curved valley costs more at first, and the next mends that.
    """
    basis, progress, trust, step = posterior.basis, scratch.progress, scratch.trust, scratch.vectors[0]
    while True:
        clear(system.band)
        clear(system.gradient)
        system.counts[0] = system.counts[1] = 0
        for s in range(len(trust)):
            trust[s] = _TRUSTED_STEP
        cost = add_smoothness(system, basis, controls, posterior.smoothness)
        cost += add_limits(system, controls, posterior.fixed, posterior.ranges)
        joints, frames = posterior.joints, scratch.frames
        cost += add_skill_prior(
            system, basis, controls, posterior.prior, joints, frames, scratch.joints, scratch.twists, scratch.deviations
        )
        for corridor, spacing in ((posterior.targets, 0.0), (posterior.corridor, posterior.spacing)):
            cost += add_corridor(
                system, basis, controls, corridor, joints, frames, spacing, scratch.joints, scratch.twists[0], trust
            )
        cost += add_collisions(
            system, basis, controls, posterior.clearances, space, scratch.counts, scratch.joints, trust
        )
        cost += add_linear(system, controls, errors)
        if iterations == 0:
            progress[_COST] = cost
            return True

        gained = progress[_COST] - cost
        if gained < 0.25 * progress[_PROMISED]:
            progress[_DAMPING] = progress[_STIFFER]
        elif progress[_ITERATIONS]:
            progress[_DAMPING] /= 2
        promised = minimize(system, posterior.fixed, progress[_DAMPING], scratch.band, scratch.vectors, scratch.bounds)
        progress[_ITERATIONS] += 1
        if not promised < math.inf:
            return True
        longest = untrusted = 0.0
        for point in range(len(controls)):
            for dof in range(controls.shape[1]):
                length = abs(step[point * controls.shape[1] + dof])
                longest = max(longest, length)
                untrusted = max(untrusted, length / trust[min(max(point - 2, 0), len(trust) - 1)])
        share = min(1.0, _LONGEST_STEP / longest)
        add_multiple(controls, 0, step, 0, controls.size, share)
        settled = promised < (1.0 if len(system.noise) else _SETTLED_SHARE * cost + _SETTLED_COST)
        progress[_DAMPING] /= share
        progress[_STIFFER] = 4 * max(progress[_DAMPING], promised / (product(step, step, 0) + 1e-18) / 2)
        progress[_COST], progress[_PROMISED] = cost, promised * share
        if settled:  # long steps that gain little are wandering along a valley's floor
            progress[_DAMPING] = 2 * progress[_STIFFER]
        if ((settled or longest < _SETTLED_STEP) and untrusted < 1) or progress[_ITERATIONS] >= iterations:
            return True
        if not onward:
            return False
