"""The least distance that each check must keep. Clearance and meant contact are both margins."""

from __future__ import annotations

from bisect import bisect_right
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from skillplan.collision.checker import Checker
from skillplan.collision.sweep import TOUCH
from skillplan.geometry.arrays import Floats, Ints
from skillplan.planning import settings
from skillplan.planning.settings import PROMISED_CLEARANCE, SAMPLING_MARGIN, TOUCH_DEPTH
from skillplan.robot.robot import Robot


class Rules(NamedTuple):
    """Metres for each mode and check, (modes, checks). A negative margin allows an overlap."""

    standing: Floats  # what a start or a goal must keep
    work: Floats
    travel: Floats  # away from its ends
    ample: Floats  # an end of travel that has this much needs no excuse
    aims: Floats  # (checks,) what the solver tries to keep
    levers: Floats  # (joints,) the most that a unit of each joint's motion changes any distance
    remembered: dict[object, tuple[Floats, Floats, Floats, Floats, Floats]]  # the solver's distances, by schedule

    @classmethod
    def of(cls, checker: Checker, clearance: float | None) -> Rules:
        promised = PROMISED_CLEARANCE if clearance is None else clearance
        aimed = (settings.AIMED_CLEARANCE if clearance is None else clearance) + settings.ALLOWANCE
        aims = np.where(checker.is_obstacle, aimed, min(aimed, settings.SELF_CLEARANCE))
        meant, allowed, room = checker.depths > 0, checker.is_allowed, checker.widest / 2
        slip = settings.SLIP * (checker.is_held & ~checker.is_self & (len(checker.depths) > 1))
        work = np.where(meant, -checker.depths, np.where(allowed, -np.inf, slip))
        travel = np.where(allowed, -TOUCH_DEPTH, np.minimum(promised * checker.is_obstacle, room))
        travel = np.tile(travel, (len(work), 1))
        standing = np.where(checker.is_held & ~checker.is_self, -TOUCH_DEPTH, SAMPLING_MARGIN + TOUCH)
        return cls(
            np.where(meant | allowed, work, standing),
            work,
            travel,
            np.maximum(travel + PROMISED_CLEARANCE, TOUCH_DEPTH),
            np.minimum(aims, room),
            checker.arm.levers.max(axis=0, initial=0.0),
            {},
        )


_usual: WeakKeyDictionary[Robot, Rules] = WeakKeyDictionary()


class Margins:
    """For one checker, whose modes begin at the nominal times `mode_times`.

    Travel keeps the promised clearance, except near an end that has less. Work keeps a clearance that the user gave
    as far as it has it. A meant contact may be as deep as its mode says in work, and lasts into travel only near an
    end that has it. A contact that the user allows is free in work, whose path is given; in travel it may be a touch,
    or near an end as deep as that end.
    """

    def __init__(self, checker: Checker, mode_times: Floats, clearance: float | None) -> None:
        self.checker, self.mode_times, self.clearance = checker, mode_times, clearance
        self.changes: list[float] = mode_times[1:].tolist()
        is_usual = checker.is_plain and clearance is None
        self.rules = (is_usual and _usual.get(checker.robot)) or Rules.of(checker, clearance)
        if is_usual:
            _usual[checker.robot] = self.rules

    def mode_at(self, time: float) -> int:
        return bisect_right(self.changes, time)

    def modes_at(self, times: Floats) -> Ints:
        return self.mode_times[1:].searchsorted(times, "right")

    def beside(self, ends: Floats, modes: int | Ints) -> Floats:
        """(E or 1, checks) the margins near ends of travel (E, joints): half of what each has, if that is less."""
        checker, travel, ample = self.checker, self.rules.travel[modes], self.rules.ample[modes]
        gaps = checker.distances(ends, ample, modes)
        if (gaps >= ample).all():
            return np.atleast_2d(travel)
        may_touch = (checker.is_pair | (self.rules.standing[modes] < 0)) & (gaps < TOUCH_DEPTH)
        if (may_touch & ~checker.is_pair).any():
            may_touch &= checker.is_pair | (self._when_raised(ends, modes) > gaps + TOUCH_DEPTH / 2)
        deepest = np.maximum(gaps, np.minimum(self.rules.work.min(axis=0), -TOUCH_DEPTH))
        less = np.where(may_touch, deepest - TOUCH_DEPTH, np.maximum(gaps / 2, 0))
        return np.where(gaps < ample, np.minimum(travel, less), travel)

    def _when_raised(self, ends: Floats, modes: int | Ints) -> Floats:
        """(E, checks) the distances with the tool a little higher. Only a support is then further from a load."""
        lift = np.array([0, 0, TOUCH_DEPTH, 0, 0, 0])
        steps = [np.linalg.lstsq(self.checker.robot.jacobian(q), lift, rcond=1e-3)[0] for q in ends]
        return self.checker.distances(ends + steps, 2 * TOUCH_DEPTH, modes)

    def is_deep(self, path: Floats, time: float) -> bool:
        """Whether configurations (M, joints) go further into something than the solver is quick to mend."""
        reach = self.rules.travel[mode := self.mode_at(time)] - settings.MENDABLE_DEPTH
        return bool((self.checker.distances(path, reach, mode) < reach).any())
