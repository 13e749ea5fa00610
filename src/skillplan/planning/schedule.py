"""Which margins hold when, along a course."""

from __future__ import annotations

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from skillplan.factors.collision import Clearances
from skillplan.geometry.arrays import Bools, Floats, Ints
from skillplan.geometry.polylines import interpolated
from skillplan.planning import settings
from skillplan.planning.course import Course, Stage
from skillplan.planning.margins import Margins
from skillplan.planning.settings import TOUCH_DEPTH
from skillplan.trajectory import Trajectory

Intervals = tuple[list[float], list[int], Floats]  # when each ends, its mode, and its margins (I, checks)


class Schedule(NamedTuple):
    """Margins over I intervals of time."""

    ends: Floats  # (I,)
    modes: Ints  # (I,)
    margins: Floats  # (I, checks) metres; negative where an overlap is allowed
    is_work: Bools  # (I,)

    @classmethod
    def of(cls, margins: Margins, course: Course, times: Floats, path: Floats) -> Schedule:
        """For a course that is run along the polyline `path` (N, joints) at nominal `times` (N,)."""
        ends, modes, rows, is_work = [], [], [], []
        is_move = course.lesson is None and bool(course.waypoints)  # its straight lines may touch no more than travel
        for stage in course.stages:
            own = (_in_work if stage.is_work and not is_move else _in_travel)(margins, stage, times, path)
            ends += own[0]
            modes += own[1]
            rows.append(own[2])
            is_work += [stage.is_work] * len(own[0])
        return cls(np.array(ends), np.array(modes), np.concatenate(rows), np.array(is_work))

    @classmethod
    def of_recording(cls, margins: Margins, trajectory: Trajectory) -> Schedule:
        """In real time, for a trajectory whose stages are unknown, so that any of it may be work."""
        times = np.array(trajectory.times)
        whole = Stage("", False, float(times[0]), float(times[-1]))
        ends, modes, rows = _in_travel(margins, whole, times, np.array(trajectory.positions))
        return cls(
            np.array(ends), np.array(modes), np.minimum(rows, margins.rules.work[modes]), np.ones(len(ends), bool)
        )

    def for_solver(self, margins: Margins, density: float) -> Clearances:
        """The solver stays a little inside each margin. In work it seeks no room for the hand, whose way is given."""
        checker, rules, (ends, modes, least, is_work) = margins.checker, margins.rules, self
        key = least.tobytes(), modes.tobytes(), is_work.tobytes(), density
        if (distances := rules.remembered.get(key)) is None:
            floors = least + (0.6 * np.abs(least)).clip(0.4 * TOUCH_DEPTH, TOUCH_DEPTH)
            is_meant = least < np.where(checker.depths[modes] > 0, 0.0, -TOUCH_DEPTH)
            is_given = (is_work[:, None] & checker.with_hand) | is_meant
            aims = np.minimum(rules.aims, np.maximum(least, 0) + settings.AIMED_CLEARANCE + settings.ALLOWANCE)
            aims = np.where(is_given, floors, np.maximum(aims, floors))
            reaches = aims + np.where(checker.is_obstacle & ~is_given, settings.FORESIGHT, settings.FORESIGHT / 2)
            gives = np.where(is_work, settings.WORK_GIVE, settings.TRAVEL_GIVE * density**0.5)
            distances = floors, aims, reaches, gives, rules.levers * (density / settings.COLLISION_SPACING)
            if len(rules.remembered) > 64:
                rules.remembered.clear()
            rules.remembered[key] = distances
        return Clearances(ends, modes, *distances)


def _cut(margins: Margins, stage: Stage, *more: float) -> tuple[list[float], list[int]]:
    """A stage's boundaries with the times within it at which the mode changes, and `more`; and each interval's mode."""
    inner = {time for time in (*margins.changes, *more) if stage.begin + 1e-9 < time < stage.end - 1e-9}
    cuts = [stage.begin, *sorted(inner), stage.end]
    return cuts, [margins.mode_at((begin + end) / 2) for begin, end in pairwise(cuts)]


def _in_work(margins: Margins, stage: Stage, times: Floats, path: Floats) -> Intervals:
    cuts, modes = _cut(margins, stage)
    rows = margins.rules.work[modes]
    if margins.clearance:
        samples = np.linspace(stage.begin, stage.end, settings.MOST_SEGMENTS)
        reach = np.where(margins.checker.is_obstacle, 2 * margins.clearance, 0.0)
        gaps = margins.checker.distances(interpolated(samples, times, path), reach, margins.modes_at(samples))
        kept = np.minimum(0.8 * gaps.min(axis=0) - TOUCH_DEPTH, margins.rules.travel[modes])
        rows = np.where(rows < 0, rows, np.maximum(kept, 0))
    return cuts[1:], modes, rows


def _in_travel(margins: Margins, stage: Stage, times: Floats, path: Floats) -> Intervals:
    (cuts, modes), travel = _cut(margins, stage), margins.rules.travel
    ends = interpolated(np.array([stage.begin, stage.end]), times, path)
    outer = modes[0] if len(modes) == 1 else np.array([modes[0], modes[-1]])
    beside = margins.beside(ends, outer)
    if not (is_less := beside < travel[outer]).any():
        return cuts[1:], modes, travel[modes]
    excused, samples = (
        np.where(is_less, beside, np.inf),
        np.linspace(stage.begin, stage.end, 4 * settings.MOST_SEGMENTS),
    )
    motion = np.abs(interpolated(samples, times, path) - ends[:, None]) @ margins.rules.levers
    is_far = motion > settings.NEAR_END + 10 * (margins.clearance or 0.0)
    left, arrived = float(samples[is_far[0]].min(initial=stage.end)), float(samples[is_far[1]].max(initial=stage.begin))
    cuts, modes = _cut(margins, stage, left, arrived)
    # What both ends lack is excused all the way where it is allowed, or where the link cannot leave its place.
    checker = margins.checker
    is_lasting = checker.is_allowed | (np.count_nonzero(checker.arm.levers, axis=1) <= 2)
    rows = np.minimum(travel[modes], np.where(is_lasting, excused.max(axis=0), np.inf))
    middles = np.convolve(cuts, [0.5, 0.5], "valid")
    for end, is_near in enumerate((middles < left, middles > arrived)):
        rows[is_near] = np.minimum(rows[is_near], excused[end])
    return cuts[1:], modes, rows
