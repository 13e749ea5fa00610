"""What the planner works out once from a route: its support states, and which directions are constrained."""

from __future__ import annotations

from weakref import WeakKeyDictionary

import numpy as np

from skillplan.factors.pose_error import shifted_poses
from skillplan.factors.skill_prior import whiten
from skillplan.geometry.arrays import Bools, Floats, Ints
from skillplan.geometry.pose import NO_TURN
from skillplan.geometry.splines import evaluate, fit_hermite
from skillplan.planning.ik import METRES_PER_RADIAN
from skillplan.skill.bending import channel_events
from skillplan.skill.route import Route

_LEAST_KNOTS = 20
# The curve through the knots may miss the mean by this many standard deviations, and by no more than
# this share of the motion's size and this many radians.
_FIT, _FIT_SHARE, _FIT_ANGLE = 0.25, 0.004, 0.02
_SLIVER = 0.5  # of the step between support states; a knot that follows the start more closely is left out
_SHORTEST_APPROACH, _LONGEST_APPROACH = 0.15, 0.6  # of the route's clock; the second, of what is left of it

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
        poses, velocities: (K, 7) and (K, m), the mean, eased to rest at both ends.
        band: (K, 6, 6) turns a pose error into standard deviations along each constrained principal
            direction. The rows of the other directions are zero.
        core: as `band`, without the fringe: phases beside a loose stretch at which the demonstrations are
            still converging or already parting.
        ik_weights: (K, 6, 6) for `follow`.
        widest_angles: (K,) the greatest spread of orientation, in radians.
        run_up: the phase at which an early loose stretch ends, in which a start can join the route; 0 if there is none.
    """

    def __init__(self, route: Route) -> None:
        count, m = route.velocities.shape
        orientations = np.tile(NO_TURN, (count, 1)) if route.orientations is None else route.orientations
        directions, spreads = np.zeros((count, 6, 6)), np.full((count, 6), np.inf)
        for part in (slice(0, 3), slice(3, 6))[: m // 3]:
            variances, vectors = np.linalg.eigh(route.covariances[:, part, part])
            directions[:, part, part], spreads[:, part] = vectors.mT, np.sqrt(variances.clip(min=0))
        poses = np.hstack([route.positions, orientations])
        self._knots = knots = _choose_knots(route, np.maximum(spreads[:, [0, 3]], _LEAST_SPREAD[[0, 3]]))
        self._phases, self._clock = route.phases, route.path.clock
        # Recordings may be cut in motion, but a plan starts and ends at rest.
        still = np.zeros(m)
        offsets, rates = np.add(
            fade(still, -route.velocities[0], 0.0, route.phases[knots[2]], route.phases),
            fade(still, -route.velocities[-1], 1.0, route.phases[knots[-3]], route.phases),
        )
        self.poses, self.velocities = shifted_poses(poses, offsets), route.velocities + rates
        events = channel_events(route.channels)
        wide = _with_fringe(route, knots, events)
        tight = [_constrained(spreads, loose, knots) for loose in (route.loose, wide)]
        spreads = np.maximum(spreads, _LEAST_SPREAD)
        self.band, self.core = (directions * (constrained / spreads)[..., None] for constrained in tight)
        self.ik_weights = directions.copy()
        self.ik_weights[:, 3:] *= (METRES_PER_RADIAN / (1 + (spreads[:, 3:] / _FREE_ANGLE) ** 4))[..., None]
        run_ups = _run_ups(wide, self._clock)
        self._deadlines = sorted([*events, *(event + 1 for event in events), *(end for _, end in run_ups)])
        early = [end for first, end in run_ups if self._clock[first] < _SHORTEST_APPROACH]
        self.run_up = float(route.phases[early[0]]) if early and early[0] <= min(events, default=early[0]) else 0.0
        self.widest_angles = spreads[:, 5]
        self._first_axes = directions[0] / spreads[0, :, None]
        self._weights = {(0, knots[1]): whiten(*route.chain(knots))}

    @staticmethod
    def of(route: Route) -> Outline:
        return _outlines.get(route) or _outlines.setdefault(route, Outline(route))

    def surprise(self, offset: Floats) -> float:
        """Standard deviations by which a start lies from the taught ones, given its offset (m,) from their mean."""
        return float(np.abs(self._first_axes[:, : len(offset)] @ offset).max())

    def knots_from(self, phase: float, lead_in: Floats) -> tuple[Ints, Floats]:
        """Support states for a chain that starts at a phase, and their phases with that one first.

        Of the negative phases in `lead_in`, those that follow are kept. They all stand for support state 0.
        """
        knots, steps = self._knots, len(self._phases) - 1
        if phase < -_SLIVER / steps:
            early = np.append(phase, lead_in[(lead_in > phase + _SLIVER / steps) & (lead_in < 0)])
            return np.pad(knots, (len(early), 0)), np.append(early, self._phases[knots])
        if phase > 0:
            later = knots[knots > phase * steps + _SLIVER]
            knots = np.append(min(int(phase * steps), steps - 1), later if len(later) else steps)
        phases = self._phases[knots]
        phases[0] = phase
        return knots, phases

    def weights(self, knots: Ints, route: Route) -> Floats:
        """The whitened transitions between knots from `knots_from`. The skill has no say in a lead-in."""
        key, whole = (int(knots[0]), int(knots[1])), self._weights[0, self._knots[1]]
        if key == (0, 0):
            return np.concatenate([np.zeros((len(knots) - len(self._knots), *whole.shape[1:])), whole])
        if key not in self._weights:
            self._weights[key] = np.concatenate([whiten(*route.chain(knots[:2])), whole[len(whole) + 2 - len(knots) :]])
        return self._weights[key]

    def deadline(self, first: int) -> int:
        """The support state by which a tool that is off the skill at state `first` must be back on it.

        That is when a gripper next acts, or at the end of a loose stretch.
        """
        late = np.searchsorted(self._clock, self._clock[first] + _LONGEST_APPROACH * (1 - self._clock[first]))
        latest = min([int(late), *(state for state in self._deadlines if state > first)])
        return min(max(latest, first + 1), len(self._phases) - 1)


def fade(offset: Floats, rate: Floats, begin: float, end: float, phases: Floats) -> tuple[Floats, Floats]:
    """A cubic that has an offset (m,) and a rate at phase `begin` and dies away by `end`; values and rates (M, m)."""
    span = end - begin
    u = ((phases - begin) / span).clip(0, 1)[:, None]
    values = (1 - u) ** 2 * (offset * (1 + 2 * u) + rate * span * u)
    return values, (1 - u) * (rate * (1 - 3 * u) - offset * 6 * u / span)


def stretches(marked: Bools) -> list[tuple[int, int]]:
    """The first and end index of each run of true values."""
    edges = np.flatnonzero(np.diff(marked, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2]))


def _run_ups(loose: Bools, clock: Floats) -> list[tuple[int, int]]:
    """The loose stretches that are long enough to join the skill in."""
    ends = [(first, min(end, len(clock) - 1)) for first, end in stretches(loose)]
    return [(first, end) for first, end in ends if clock[end] - clock[first] >= _SHORTEST_APPROACH]


def _constrained(spreads: Floats, loose: Bools, knots: Ints) -> Bools:
    """(K, 6) which principal directions must be kept, on whole segments, since the solver first holds them at knots."""
    constrained = spreads < _TIGHT
    for first, end in stretches(loose):  # over only part of a loose stretch, it is chance
        constrained[first:end] = (spreads[first:end] < _TIGHT_WHEN_LOOSE).all(axis=0)
    indices = np.arange(len(spreads))
    before, after = knots[np.searchsorted(knots, indices, "right") - 1], knots[np.searchsorted(knots, indices)]
    return constrained & constrained[before] & constrained[after]


def _with_fringe(route: Route, knots: Ints, events: list[int]) -> Bools:
    """The loose phases, each stretch of them grown for as long as the spread stays well above its least.

    Where a gripper acts, there is no fringe.
    """
    wide = route.loose | (route.spreads > max(2 * route.spreads.min(), _FRINGE * route.path.size))
    for event in events:
        after = int(np.searchsorted(knots, event, "right"))
        segment = slice(knots[after - 1], knots[after] + 1)
        wide[segment] = route.loose[segment]
    for first, end in stretches(wide):
        wide[first:end] = route.loose[first:end].any()
    return wide


def _choose_knots(route: Route, spreads: Floats) -> Ints:
    """Denser where the tool moves fast, and wherever else the mean needs them."""
    phases = route.phases
    knots = np.unique(np.searchsorted((phases + route.path.clock) / 2, np.linspace(0, 1 - 1e-9, _LEAST_KNOTS)))
    knots[-1] = len(phases) - 1
    for change in np.flatnonzero(np.diff(route.loose)):  # a knot moves to each end of a constrained stretch
        knots[1 + np.abs(knots[1:-1] - change).argmin()] = np.clip(change + route.loose[change], 1, len(phases) - 2)
    knots = np.unique(knots)
    allowed = np.minimum(_FIT * spreads, [_FIT_SHARE * route.path.size, _FIT_ANGLE]).clip(min=_FIT * _LEAST_SPREAD[0])
    # The integral of the angular velocity stands in for the orientation.
    path = np.zeros((len(phases), 6))
    rates = np.pad(route.velocities, [(0, 0), (0, 6 - route.velocities.shape[1])])
    path[1:] = np.cumsum(rates[1:] + rates[:-1], axis=0) * phases[1] / 2
    path[:, :3] = route.positions
    while True:
        spline = fit_hermite(phases[knots], [path[knots], rates[knots]])
        errors = (evaluate(phases[knots], spline, phases) - path).reshape(-1, 2, 3)
        misses = (np.linalg.norm(errors, axis=2) / allowed).max(axis=1)
        if misses.max() < 1:
            return knots.astype(np.int64)
        knots = np.union1d(knots, [misses.argmax()])
