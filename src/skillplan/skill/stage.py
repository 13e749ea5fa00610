"""Stretches of a skill that are all work or all travel."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from skillplan.geometry.arrays import Bools

Kind = Literal["work", "travel"]
Steady = Literal["tilt", "height"]


@dataclass(frozen=True)
class Stage:
    """In work, the path is the task. In travel, only getting there matters.

    Attributes:
        name: for messages, as in "stage 2 (work)".
        first, last: the route's support states at which it begins and ends. The next stage begins at `last`.
        evidence: why it was read so, in plain words.
        object: the object that the work follows, if any.
        afresh: of travel, that the taught way says nothing about the new one, so the learned prior is left out.
        begin, end: seconds, at the taught pace.
        tolerance: the most metres by which work may leave its path, or travel its height. Infinite if it is free.
        angle_tolerance: likewise the radians of work's orientation, or of travel's tilt.
        steady: what travel holds as it was taught.
        freed: the directions that the user has freed in some or all of it.
    """

    name: str
    kind: Kind
    first: int
    last: int
    evidence: str
    object: str | None = None
    afresh: bool = False
    begin: float = 0.0
    end: float = 0.0
    tolerance: float = math.inf
    angle_tolerance: float = math.inf
    steady: tuple[Steady, ...] = ()
    freed: tuple[str, ...] = ()


@dataclass(frozen=True)
class Stretch:
    """What one piece of evidence says of the support states from `first` to `last`. Like neighbours form a `Stage`.

    Attributes:
        steady: of travel, what it is to hold if the demonstrations held it steady.
        tolerance, angle_tolerance: metres and radians that take the place of what the demonstrations show.
    """

    kind: Kind
    first: int
    last: int
    evidence: str
    object: str | None = None
    afresh: bool = False
    steady: tuple[Steady, ...] = ("tilt",)
    tolerance: float | None = None
    angle_tolerance: float | None = None

    @property
    def states(self) -> slice:
        return slice(self.first, self.last + 1)


def overlaid(stretches: Sequence[Stretch], overrides: Iterable[Stretch]) -> tuple[Stretch, ...]:
    """Stretches that tile a route, with each of the `overrides` in turn written over them."""
    for new in overrides:
        before = [replace(old, last=min(old.last, new.first)) for old in stretches if old.first < new.first]
        after = [replace(old, first=max(old.first, new.last)) for old in stretches if old.last > new.last]
        stretches = [*before, new, *after] if new.last > new.first else stretches
    return tuple(stretches)


def runs(flags: Bools) -> list[tuple[int, int]]:
    """The index of the first flag of each run of true flags, and the index after its last."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2]))
