"""Joint positions for what an initial guess must pass through: work, targets, and the end."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from skillplan.errors import listing
from skillplan.failure import Failure
from skillplan.geometry.arrays import Floats
from skillplan.geometry.polylines import joined_up
from skillplan.planning.course import Course, Stage, Waypoint
from skillplan.planning.margins import Margins
from skillplan.planning.query import Request
from skillplan.planning.settings import SAMPLING_MARGIN, TOLERANCE_METRES
from skillplan.planning.target import Target
from skillplan.search.ik import METRES_PER_RADIAN
from skillplan.search.tracks import tracks


class DeadEndError(Exception):
    """No initial guess can be made. It is `final` if another try would only say the same."""

    def __init__(self, failure: Failure, *, final: bool = False) -> None:
        super().__init__(failure.message)
        self.failure, self.final = failure, final


class Anchor(NamedTuple):
    """Tool poses at P nominal times, with their weights and leeway as `search.tracks` takes them."""

    name: str
    stage: str
    times: Floats
    poses: Floats
    weights: Floats
    leeway: float = 0.7 * TOLERANCE_METRES
    is_work: bool = False

    @classmethod
    def of_work(cls, stages: Sequence[Stage]) -> Anchor:
        """Pieces of work that follow one another, with no travel in between."""
        times, poses, weights = (
            joined_up([getattr(each, field) for each in stages]) for field in ("knots", "poses", "weights")
        )
        name = listing(stage.name for stage in stages)
        return cls(name[0].upper() + name[1:], stages[0].name, times, poses, weights, is_work=True)

    @classmethod
    def of_target(cls, waypoint: Waypoint, course: Course | None = None) -> Anchor:
        """What the target leaves free may still be held by the course's corridor."""
        name, time, target = waypoint
        pose, weights = target.wanted, _weights(target)
        stage = course.stage_at(time - 1e-9) if course else None
        if course and stage and stage.is_steady and not target.orientation:
            sample = int(course.corridor.times.searchsorted(time - 1e-9))
            pose[3:] = course.corridor.wanted[sample, 3:]
            weights[3:] = course.corridor.bounds[sample, 3:].any() * np.eye(6)[3:] * METRES_PER_RADIAN
        leeway = (target.tolerance + METRES_PER_RADIAN * target.angle_tolerance) / 2
        return cls(name, stage.name if stage else "", np.array([time]), pose[None], weights[None], leeway)

    @classmethod
    def of_end(cls, course: Course) -> Anchor:
        """Where travel that is the last stage must end."""
        times, wanted, bounds = (array[-1:] for array in course.corridor[:3])
        return cls("The end", course.stages[-1].name, times, wanted, bounds * TOLERANCE_METRES)


class Options:
    """The tracks through one anchor, which are found a batch at a time."""

    def __init__(self, request: Request, margins: Margins, anchor: Anchor, near: Floats) -> None:
        inside = anchor.times.copy()
        inside[-1] -= 1e-9
        modes, leeway = margins.modes_at(inside), np.full(len(inside), anchor.leeway)
        least = margins.rules.work[modes] + 2 * SAMPLING_MARGIN if anchor.is_work else margins.rules.standing[modes]
        self._batches: Iterator[Floats | Failure] = tracks(
            margins.checker,
            near,
            anchor.poses,
            anchor.weights,
            leeway,
            modes,
            least,
            request.rng,
            request.deadline,
            anchor.name,
        )
        self._stage, self._failure = anchor.stage, Failure("blocked", "")
        self._latest: Floats | None = None

    def more(self) -> Floats:
        """(C, P, joints) the next batch, or the last one again if there is no other."""
        batch = next(self._batches, None)
        if isinstance(batch, Failure):
            self._failure = replace(batch, stage=self._stage)
        elif batch is not None:
            self._latest = batch
        if self._latest is None:
            raise DeadEndError(self._failure, final=batch is None)
        return self._latest

    def failure(self) -> Failure | None:
        """Why there is no track, if a few batches find none."""
        for _ in range(4):
            with suppress(DeadEndError):
                self.more()
                return None
        return self._failure


def _weights(target: Target) -> Floats:
    return np.diag([1.0 * bool(target.position)] * 3 + [METRES_PER_RADIAN * bool(target.orientation)] * 3)
