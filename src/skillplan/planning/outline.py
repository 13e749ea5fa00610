"""What the planner works out once from a route: its support states, and which directions are constrained."""

from __future__ import annotations

from weakref import WeakKeyDictionary

import numpy as np

from skillplan.factors.skill_prior import whiten
from skillplan.geometry.arrays import Bools, Floats, Ints
from skillplan.geometry.pose import NO_TURN
from skillplan.geometry.splines import evaluate, fit_hermite
from skillplan.planning.ik import ARM
from skillplan.skill.route import Route

_LEAST_KNOTS = 20
_FIT = 0.25  # standard deviations by which the curve through the knots may miss the mean

# A direction is constrained if its spread is below these. The stricter pair applies all through a loose stretch,
# as when a cup is kept upright wherever it goes, or a cloth stays on a table.
_TIGHT = np.repeat([np.inf, 0.2], 3)  # m, rad
_TIGHT_WHEN_LOOSE = np.repeat([0.003, 0.03], 3)  # m, rad
_FRINGE = 0.025  # of the motion's size; a position that spreads less is never part of a fringe
_LEAST_SPREAD = np.repeat([0.001, 0.01], 3)  # m, rad; no band is narrower
_FREE_ANGLE = 0.5  # rad of spread at which first guesses pay half as much heed to a direction

_outlines: WeakKeyDictionary[Route, Outline] = WeakKeyDictionary()


class Outline:
    """Arrays over the route's K support phases.

    Attributes:
        poses: (K, 7) the mean.
        band: (K, 6, 6) turns a pose error into standard deviations along each constrained principal
            direction. The rows of the other directions are zero.
        core: as `band`, without the fringe: phases beside a loose stretch at which the demonstrations are
            still converging or already parting.
        ik_weights: (K, 6, 6) for `follow`.
    """

    def __init__(self, route: Route) -> None:
        count, m = route.velocities.shape
        orientations = np.tile(NO_TURN, (count, 1)) if route.orientations is None else route.orientations
        self.poses = np.hstack([route.positions, orientations])
        directions, spreads = np.zeros((count, 6, 6)), np.full((count, 6), np.inf)
        for part in (slice(0, 3), slice(3, 6))[: m // 3]:
            variances, vectors = np.linalg.eigh(route.covariances[:, part, part])
            directions[:, part, part], spreads[:, part] = vectors.mT, np.sqrt(variances.clip(min=0))
        knots = _choose_knots(route, np.maximum(spreads[:, 0], _LEAST_SPREAD[0]))
        tight = [_constrained(spreads, loose, knots) for loose in (route.loose, _with_fringe(route))]
        spreads = np.maximum(spreads, _LEAST_SPREAD)
        self.band, self.core = (directions * (constrained / spreads)[..., None] for constrained in tight)
        self.ik_weights = directions.copy()
        self.ik_weights[:, 3:] *= (ARM / (1 + (spreads[:, 3:] / _FREE_ANGLE) ** 4))[..., None]
        self._chains = {0: (knots, whiten(*route.chain(knots)))}

    @staticmethod
    def of(route: Route) -> Outline:
        return _outlines.get(route) or _outlines.setdefault(route, Outline(route))

    def chain_from(self, first: int, route: Route) -> tuple[Ints, Floats]:
        """The knots from support state `first` on, and the whitened transitions between them."""
        if first not in self._chains:
            knots, weights = self._chains[0]
            # A very short first segment could not absorb a change of plan.
            later = int(np.searchsorted(knots[:-1] - np.diff(knots) / 2, first))
            rest = np.append(first, knots[later:])
            self._chains[first] = rest, np.concatenate([whiten(*route.chain(rest[:2])), weights[later:]])
        return self._chains[first]


def _constrained(spreads: Floats, loose: Bools, knots: Ints) -> Bools:
    """(K, 6) which principal directions must be kept, on whole segments, since the solver holds them at knots."""
    constrained = spreads < _TIGHT
    edges = np.flatnonzero(np.diff(loose, prepend=False, append=False))
    for first, end in zip(edges[::2], edges[1::2]):  # over only part of a loose stretch, it is chance
        constrained[first:end] = (spreads[first:end] < _TIGHT_WHEN_LOOSE).all(axis=0)
    indices = np.arange(len(spreads))
    before, after = knots[np.searchsorted(knots, indices, "right") - 1], knots[np.searchsorted(knots, indices)]
    return constrained & constrained[before] & constrained[after]


def _with_fringe(route: Route) -> Bools:
    """The loose phases, each stretch of them grown for as long as the spread stays well above its least."""
    wide = route.loose | (route.spreads > max(2 * route.spreads.min(), _FRINGE * route.path.size))
    stretches = np.cumsum(np.diff(wide, prepend=False))
    return wide & np.isin(stretches, stretches[route.loose])


def _choose_knots(route: Route, spreads: Floats) -> Ints:
    """Denser where the tool moves fast, and wherever else the mean needs them."""
    phases = route.phases
    knots = np.unique(np.searchsorted((phases + route.path.clock) / 2, np.linspace(0, 1 - 1e-9, _LEAST_KNOTS)))
    knots[-1] = len(phases) - 1
    for change in np.flatnonzero(np.diff(route.loose)):  # a knot moves to each end of a constrained stretch
        knots[1 + np.abs(knots[1:-1] - change).argmin()] = np.clip(change + route.loose[change], 1, len(phases) - 2)
    knots = np.unique(knots)
    while True:
        spline = fit_hermite(phases[knots], [route.positions[knots], route.velocities[knots, :3]])
        misses = np.linalg.norm(evaluate(phases[knots], spline, phases) - route.positions, axis=1) / spreads
        if misses.max() < _FIT:
            return knots.astype(np.int64)
        knots = np.union1d(knots, [misses.argmax()])
