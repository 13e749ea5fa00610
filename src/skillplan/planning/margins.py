"""The least distance that each check must keep, and when. Clearance and meant contact are both margins."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from skillplan.collision.checker import Checker
from skillplan.collision.sweep import TOUCH
from skillplan.factors.collision import Clearances
from skillplan.geometry.arrays import Bools, Floats, Ints
from skillplan.planning import settings
from skillplan.planning.course import Course, Stage, interpolated
from skillplan.planning.settings import NEAR_END, SAMPLING_MARGIN, TOUCH_DEPTH
from skillplan.trajectory import Trajectory


class Schedule(NamedTuple):
    """Margins over I intervals of nominal time."""

    ends: Floats  # (I,)
    modes: Ints  # (I,)
    margins: Floats  # (I, checks) metres; negative where an overlap is allowed
    is_work: Bools  # (I,)


class Margins:
    """For one checker, whose modes begin at the nominal times `mode_times`.

    Travel keeps the promised clearance, except near an end that has less. Work keeps a clearance that the user gave
    as far as it has it. A meant contact may be as deep as its mode says. A contact that the user allows is free in
    work, whose path is given; in travel it may be a touch, or near an end as deep as that end.

    Attributes:
        standing: (modes, checks) what a start, a goal or a piece of work must keep.
        travel: (modes, checks) what travel keeps away from its ends.
    """

    def __init__(self, checker: Checker, mode_times: Floats, clearance: float | None) -> None:
        self.checker, self.mode_times, self.clearance = checker, mode_times, clearance
        promised = settings.PROMISED_CLEARANCE if clearance is None else clearance
        aimed = (settings.AIMED_CLEARANCE if clearance is None else clearance) + settings.ALLOWANCE
        self._aims = np.minimum(
            np.where(checker.is_obstacle, aimed, min(aimed, settings.SELF_CLEARANCE)), checker.widest / 2
        )
        self._near = NEAR_END + 10 * promised
        travel = np.minimum(promised * checker.is_obstacle, checker.widest / 2)
        standing = np.where(checker.is_held & ~checker.is_self, -TOUCH_DEPTH, SAMPLING_MARGIN + TOUCH)
        self.travel, self.standing, self._work = travel[None], standing[None], np.zeros((1, len(travel)))
        if len(checker.depths) > 1 or checker.is_pair.any():
            meant, allowed = checker.depths > 0, checker.is_allowed
            self.travel = np.where(meant, -checker.depths, np.where(allowed, -TOUCH_DEPTH, travel))
            self._work = np.where(meant, -checker.depths, np.where(allowed, -np.inf, 0.0))
            self.standing = np.where(meant | allowed, self._work, standing)

    def modes_at(self, times: Floats) -> Ints:
        return self.mode_times[1:].searchsorted(times, "right")

    def in_work(self, modes: Ints) -> Floats:
        """(M, checks) for an initial guess, which leaves room for the sampling of the curve."""
        margins: Floats = self._work[modes] + 2 * SAMPLING_MARGIN
        return margins

    def beside(self, ends: Floats, modes: Ints) -> Floats:
        """(E, checks) the margins near ends of travel (E, joints): half of what each has, if that is less."""
        travel = self.travel[modes]
        reach = np.maximum(2 * travel, TOUCH_DEPTH)
        gaps = self.checker.distances(ends, np.where(travel > -np.inf, reach, travel), modes)
        if (gaps >= reach).all():
            return travel
        may_touch = (self.checker.is_pair | (self.standing[modes] < 0)) & (gaps < TOUCH_DEPTH)
        deepest = np.where(self.checker.is_pair, gaps, np.maximum(gaps, -TOUCH_DEPTH))
        return np.minimum(travel, np.where(may_touch, deepest - TOUCH_DEPTH, np.maximum(gaps / 2, 0)))

    def schedule(self, course: Course, times: Floats, path: Floats) -> Schedule:
        """For a course that is run along the polyline `path` (N, joints) at nominal `times` (N,)."""
        ends, modes, margins, is_work = [], [], [], []
        for stage in course.stages:
            cuts = self.mode_times[1:].tolist()
            cuts = [stage.begin, *(cut for cut in cuts if stage.begin + 1e-9 < cut < stage.end - 1e-9), stage.end]
            edges, own, rows = (self._in_work if stage.is_work else self._in_travel)(stage, np.array(cuts), times, path)
            ends.append(edges)
            modes.append(own)
            margins.append(rows)
            is_work += [stage.is_work] * len(own)
        return Schedule(np.concatenate(ends), np.concatenate(modes), np.concatenate(margins), np.array(is_work))

    def for_recording(self, trajectory: Trajectory) -> tuple[Floats, Ints, Floats]:
        """Intervals' ends, modes and margins for a trajectory whose stages are unknown, so that any of it may be work."""
        times = trajectory.times
        stage = Stage("", False, float(times[0]), float(times[-1]))
        cuts = np.unique(np.concatenate([times[[0, -1]], self.mode_times[1:].clip(times[0], times[-1])]))
        ends, modes, margins = self._in_travel(stage, cuts, times, trajectory.positions)
        return ends, modes, np.minimum(margins, self._work[modes])

    def for_solver(self, schedule: Schedule, density: float) -> Clearances:
        """The solver stays a little inside each margin. In work it aims for no room for the hand, whose way is given."""
        ends, modes, margins, is_work = schedule
        floors = margins + np.minimum(np.maximum(0.6 * np.abs(margins), 0.4 * TOUCH_DEPTH), TOUCH_DEPTH)
        is_given = (
            (is_work[:, None] & self.checker.with_hand) | (margins < -TOUCH_DEPTH) | (self.checker.depths[modes] > 0)
        )
        aims = np.minimum(self._aims, np.maximum(margins, 0) + settings.AIMED_CLEARANCE + settings.ALLOWANCE)
        aims = np.where(is_given, floors, np.maximum(aims, floors))
        foresight = np.where(self.checker.is_obstacle & ~is_given, settings.FORESIGHT, settings.FORESIGHT / 2)
        gives = np.where(is_work, settings.WORK_GIVE, settings.TRAVEL_GIVE * density**0.5)
        return Clearances(
            ends, modes, floors, aims, aims + foresight, gives, self._levers * (density / settings.COLLISION_SPACING)
        )

    @property
    def _levers(self) -> Floats:
        return np.asarray(self.checker.arm.levers.max(axis=0, initial=0.0))

    def _in_work(self, stage: Stage, cuts: Floats, times: Floats, path: Floats) -> tuple[Floats, Ints, Floats]:
        modes = self.modes_at((cuts[1:] + cuts[:-1]) / 2)
        margins = self._work[modes]
        if self.clearance:
            samples = np.linspace(stage.begin, stage.end, 4 * settings.LEAST_SEGMENTS)
            reach = 2 * self.clearance * self.checker.is_obstacle
            gaps = self.checker.distances(interpolated(samples, times, path), reach, self.modes_at(samples)).min(axis=0)
            margins = np.where(
                margins < 0, margins, np.clip(0.8 * gaps - TOUCH_DEPTH, 0, self.travel[modes].clip(min=0))
            )
        return cuts[1:], modes, margins

    def _in_travel(self, stage: Stage, cuts: Floats, times: Floats, path: Floats) -> tuple[Floats, Ints, Floats]:
        modes = self.modes_at((cuts[1:] + cuts[:-1]) / 2)
        ends, outer = interpolated(cuts[[0, -1]], times, path), modes[[0, -1]]
        beside, travel = self.beside(ends, outer), self.travel[outer]
        if (beside == travel).all():
            return cuts[1:], modes, self.travel[modes]
        excused = np.where(beside < travel, beside, np.inf)
        samples = np.linspace(stage.begin, stage.end, 4 * settings.MOST_SEGMENTS)
        is_far = np.abs(interpolated(samples, times, path) - ends[:, None]) @ self._levers > self._near
        left, arrived = (samples[is_far[0]].min(initial=stage.end), samples[is_far[1]].max(initial=stage.begin))
        cuts = np.union1d(cuts, [left, arrived])
        middles = (cuts[1:] + cuts[:-1]) / 2
        margins = self.travel[modes := self.modes_at(middles)]
        # What both ends lack is excused all the way where it is allowed, or where the link cannot leave its place.
        is_lasting = self.checker.is_allowed | (np.count_nonzero(self.checker.arm.levers, axis=1) <= 2)
        np.minimum(margins, np.where(is_lasting, excused.max(axis=0), np.inf), out=margins)
        for end, is_near in enumerate((middles < left, middles > arrived)):
            margins[is_near] = np.minimum(margins[is_near], excused[end])
        return cuts[1:], modes, margins
