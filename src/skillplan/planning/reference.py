"""A route made ready for the planner, once: its corridor, its knots and its prior, on the demonstrations' clock."""

from __future__ import annotations

import math
from itertools import pairwise
from weakref import WeakKeyDictionary

import numpy as np

from skillplan.factors.corridor import Corridor
from skillplan.factors.skill_prior import SkillPrior, whiten
from skillplan.geometry.arrays import Floats, Ints
from skillplan.geometry.pose import NO_TURN
from skillplan.planning.course import Stage, smoothness_weights
from skillplan.planning.knots import Samples, spline_fit, travel_knots, work_knots
from skillplan.planning.settings import (
    GENTLE_TIME,
    GREATEST_TWIST,
    SKILL_SMOOTHNESS,
    SPLINE_ERROR,
    TOLERANCE_METRES,
    TYPICAL_LENGTH,
)
from skillplan.robot.tool_error import FREE_AXIS, POSITION, QUATERNION, WANTED_SIZE, coordinates_of, span
from skillplan.search.ik import METRES_PER_RADIAN
from skillplan.skill.route import Route
from skillplan.trajectory import DEFAULT_RATE

_references: WeakKeyDictionary[Route, Reference] = WeakKeyDictionary()


class Reference:
    """Attributes:
    corridor: at M samples: each support state, and more in work.
    phases, states: (M,) each sample's phase, and its nearest support state.
    stages: the route's, with no start in view.
    samples: for each stage, the samples that are nearest to its knots.
    fits: for each stage that has a prior, the `spline_fit` that its mean has yet to go through.
    boundaries: (stages + 1,) their times.
    speeds: for each stage, the metres and the radians between its ends, per second.
    """

    def __init__(self, route: Route, taught: Reference | None) -> None:
        """A route that was placed takes its clock and its knots from the reference of the one that was `taught`."""
        self.times: Floats = taught.times if taught else _sample_times(route)
        self.phases: Floats = taught.phases if taught else np.interp(self.times, *_clock(route))
        count = len(route.phases) - 1
        self.states = np.rint(self.phases * count).astype(np.int64)
        firsts = [stage.first for stage in route.stages]
        self.edges: Ints = np.searchsorted(self.phases, route.phases[[*firsts, count]] - 1e-9)
        self.boundaries = self.times[self.edges]
        tracking = np.zeros(len(self.times))
        for stage, first, last in zip(route.stages, self.edges, self.edges[1:]):
            tracking[first : last + 1] += stage.kind == "work"
        wanted = _wanted(route, self.phases, route.free_axes[self.states])
        self.corridor = Corridor.of(self.times, wanted, route.bounds[self.states], tracking.clip(max=1))
        ends, seconds = wanted[self.edges].tolist(), np.diff(self.boundaries).tolist()
        extents = [span(first, last) for first, last in pairwise(ends)]
        self.speeds = [(metres / time, radians / time) for (metres, radians), time in zip(extents, seconds)]
        self.samples: list[Ints] = []
        self.fits: dict[int, Floats] = {}
        self.stages = [self._stage(route, index, taught) for index in range(len(route.stages))]
        length = float(np.linalg.norm(np.diff(route.positions, axis=0), axis=1).sum())
        self.smoothness = smoothness_weights(SKILL_SMOOTHNESS, route.duration / max(length / TYPICAL_LENGTH, 1))

    @staticmethod
    def of(route: Route, taught: Route) -> Reference:
        if route not in _references:
            _references[route] = Reference(route, None if route is taught else Reference.of(taught, taught))
        return _references[route]

    def _stage(self, route: Route, index: int, taught: Reference | None) -> Stage:
        read, (first, last) = route.stages[index], self.edges[index : index + 2]
        begin, end = self.times[[first, last]].tolist()
        stage = Stage(read.name, read.kind == "work", begin, end, is_steady=bool(read.steady))
        if read.afresh:
            self.samples.append(np.array([first, last]))
            return stage
        if taught:
            knots, samples = taught.stages[index].knots, taught.samples[index]
        elif stage.is_work:
            knots = work_knots(self._samples(np.arange(first, last + 1)), index == 0, index == len(route.stages) - 1)
            samples = np.rint(np.interp(knots, self.times, np.arange(len(self.times)))).astype(np.int64)
        else:
            states = np.searchsorted(self.phases, route.phases[read.first : read.last + 1] - 1e-9)
            samples = states[travel_knots(self._samples(states))]
            knots = self.times[samples]
        self.samples.append(samples)
        stage = stage._replace(knots=knots, poses=self.corridor.wanted[samples])
        if stage.is_work:
            return stage._replace(weights=self.corridor.bounds[samples] * TOLERANCE_METRES)
        self._forbid_unwinding(np.arange(first + 1, last))
        self.fits[index] = (
            taught.fits[index]
            if taught
            else spline_fit(self.times[samples], index == 0, index == len(route.stages) - 1)
        )
        prior = self._prior(route, samples)
        return stage._replace(poses=prior.wanted, weights=_travel_weights(route, len(samples)), prior=prior)

    def _samples(self, rows: Ints) -> Samples:
        return Samples(self.times[rows], coordinates_of(self.corridor.wanted[rows]), self.corridor.bounds[rows])

    def _forbid_unwinding(self, rows: Ints) -> None:
        """Travel that was taught to turn a long way may not reach its end by turning the other way."""
        bounds = self.corridor.bounds
        if len(rows) > 1 and np.linalg.norm(self._samples(rows).coordinates[-1, 3:]) > math.pi:
            free = rows[~bounds[rows, 3:].any(axis=(1, 2))]
            bounds[free, 3:, 3:] = np.eye(3) / GREATEST_TWIST
            self.corridor.wanted[free, FREE_AXIS] = 0

    def _prior(self, route: Route, samples: Ints) -> SkillPrior:
        states, m, order = self.states[samples], route.velocities.shape[1], route.order
        wanted = self.corridor.wanted[samples]
        wanted[:, FREE_AXIS] = axes = route.freed_axes[states]
        entries = (6 * np.arange(order)[:, None] + np.arange(m)).ravel()
        weights = np.zeros((len(states), 2, 6 * order, 6 * order))
        transitions, noises = route.chain(states, order=order)
        rates = (3 / np.diff(route.phases[states])[:, None]) ** np.arange(order)
        errors = (rates[..., None] * np.repeat([SPLINE_ERROR, SPLINE_ERROR / METRES_PER_RADIAN], 3)[:m]).reshape(
            len(noises), -1
        )
        noises = noises + errors[..., None] ** 2 * np.eye(m * order)
        weights[1:, :, entries[:, None], entries] = whiten(transitions, noises)
        kept = np.eye(3) - axes[:, :, None] * axes[:, None]  # a freed turn is no deviation, at any rate
        for spin in range(9, 6 * order, 6):
            weights[1:, :, :, spin : spin + 3] @= np.stack([kept[:-1], kept[1:]], axis=1)
        rates = np.zeros((len(states), 6))
        rates[:, :m] = route.velocities[states] * np.gradient(self.phases, self.times)[samples, None]
        return SkillPrior(np.arange(len(states)), wanted, rates, np.full(len(states), route.duration), weights)


def _clock(route: Route) -> tuple[Floats, Floats]:
    """Times and their phases. A recording may be cut in motion, but a plan starts and ends at rest."""
    u, share = np.linspace(0, 1, 13), min(GENTLE_TIME / route.duration, 0.1)
    eased = u + 4 * u**3 - 7 * u**4 + 3 * u**5  # sets out at the taught pace and comes to rest, with no jolt
    first, last = (route.path.speeds[end] > 0.1 for end in (0, -1))
    times = [share * u if first else [0.0], 1 - share * (1 - u) if last else [1.0]]
    phases = [share * (1 - eased[::-1]) if first else [0.0], 1 - share * (1 - eased) if last else [1.0]]
    seconds = max(math.floor(route.duration * DEFAULT_RATE + 1e-6), 1) / DEFAULT_RATE  # a whole number of samples
    return seconds * np.concatenate(times), np.concatenate(phases)


def _sample_times(route: Route) -> Floats:
    """Straight lines between the poses at these times stay well within any tolerance."""
    times, phases = _clock(route)
    pieces = [
        np.linspace(stage.first, stage.last, (stage.last - stage.first) * (3 if stage.kind == "work" else 1) + 1)[1:]
        for stage in route.stages
    ]
    own = np.interp(np.concatenate([[0.0], *pieces]) / (len(route.phases) - 1), phases, times)
    return np.union1d(own, times[np.abs(times[:, None] - own).min(axis=1) > 1e-3 * route.duration / len(own)])


def _wanted(route: Route, phases: Floats, free_axes: Floats) -> Floats:
    wanted = np.empty((len(phases), WANTED_SIZE))
    wanted[:, POSITION], wanted[:, FREE_AXIS] = route.path.positions_at(phases), free_axes
    wanted[:, QUATERNION] = NO_TURN if route.orientations is None else route.path.orientations_at(phases)
    return wanted


def _travel_weights(route: Route, count: int) -> Floats:
    turning = 0.0 if route.orientations is None else METRES_PER_RADIAN / 2
    return np.tile(np.diag([1.0] * 3 + [turning] * 3), (count, 1, 1))
