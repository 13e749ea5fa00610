"""A route's stages and tolerances: what the demonstrations show, with the user's choices on top."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from typing import Literal, NamedTuple

import numpy as np

from skillplan.geometry.arrays import Bools, Floats
from skillplan.skill import quaternions
from skillplan.skill.lengths import transposed
from skillplan.skill.path import Path
from skillplan.skill.stage import Stage, Stretch, overlaid
from skillplan.skill.tolerances import UP, largest_radius, with_steadiness, without_direction

AXES = ("x", "y", "z")
TURNS = ("heading", "spin", "orientation")
_UPRIGHT = 0.95  # the cosine of an axis's angle to the vertical


@dataclass(frozen=True)
class Choice:
    """A correction by the user: keep or free the stretch between two phases, or free one direction in it."""

    action: Literal["keep", "free"]
    begin: float
    end: float
    direction: str | None = None
    tolerance: float | None = None
    angle_tolerance: float | None = None

    def ends(self, count: int) -> tuple[int, int]:
        """The support states, of `count`, at which it begins and ends. Rounding errs toward keeping."""
        begin, end = round(self.begin * (count - 1), 6), round(self.end * (count - 1), 6)
        if self.action == "keep":
            return math.floor(begin), math.ceil(end)
        return math.ceil(begin), math.floor(end)


class Constraints(NamedTuple):
    """What a route's `bounds`, `free_axes` and `freed_axes` give."""

    bounds: Floats
    free_axes: Floats
    freed_axes: Floats


@dataclass(frozen=True, eq=False)
class Reading:
    stretches: tuple[Stretch, ...]  # they tile the support states
    taught: Floats  # (K, 2, 3, 3) bounds of position and of orientation around the demonstrations, in travel too
    choices: tuple[Choice, ...] = ()  # those about whole stretches are written into `stretches` already
    rotations: Floats | None = None  # (K, 3, 3) by which the path's surroundings have turned since it was taught

    def between(self, first: int, last: int) -> list[Stretch]:
        """The parts of the stretches that lie between two support states."""
        inside = (stretch for stretch in self.stretches if stretch.first < last and stretch.last > first)
        return [replace(stretch, first=max(stretch.first, first), last=min(stretch.last, last)) for stretch in inside]

    def overridden(self, overrides: Iterable[Stretch], path: Path) -> Reading:
        """This reading with each of the `overrides` in turn written over it."""
        judged = [new if new.kind == "work" else with_steadiness(new, path, self.taught) for new in overrides]
        return replace(self, stretches=overlaid(self.stretches, judged))

    def turned(self, rotations: Floats) -> Reading:
        """This reading, for a path whose surroundings have turned by (K, 3, 3) rotations."""
        total = rotations if self.rotations is None else rotations @ self.rotations
        return replace(self, taught=self.taught @ transposed(rotations)[:, None], rotations=total)

    def axes(self, direction: str, path: Path) -> Floats:
        """(K, 3) the unit axes of a direction other than "orientation". Those of position turn with the skill."""
        if direction == "spin" and path.orientations is not None:
            return quaternions.rotate(path.orientations, UP)
        if direction in AXES and self.rotations is not None:
            return self.rotations[:, :, AXES.index(direction)]
        return np.tile(np.eye(3)[AXES.index(direction)] if direction in AXES else UP, (len(self.taught), 1))

    @cached_property
    def work(self) -> Bools:
        """(K,) whether each support state belongs to work, as those between work and travel do."""
        work = np.zeros(len(self.taught), dtype=bool)
        for stretch in self.stretches:
            work[stretch.states] |= stretch.kind == "work"
        return work

    def constraints(self, path: Path) -> Constraints:
        count = len(self.taught)
        parts, free_axes, freed_axes = np.zeros_like(self.taught), np.zeros((count, 3)), np.zeros((count, 3))
        for stretch in self.stretches:
            if stretch.kind == "travel" and stretch.tolerance:
                parts[stretch.states, 0, 2, 2] = 1 / stretch.tolerance
            if stretch.kind == "travel" and stretch.angle_tolerance:
                parts[stretch.states, 1], free_axes[stretch.states] = np.diag(1 - UP) / stretch.angle_tolerance, UP
        exact = self.work.copy()
        exact[-1] = True  # travel, too, has to get there
        parts[exact], free_axes[exact] = self.taught[exact], 0.0
        for stretch in self.stretches:
            for part, radius in enumerate((stretch.tolerance, stretch.angle_tolerance)):
                if stretch.kind == "work" and radius and (part == 0 or path.orientations is not None):
                    parts[stretch.states, part] = np.eye(3) / radius
        for direction in AXES + TURNS * (path.orientations is not None) if self.choices else ():
            if (where := self._freed(direction)).any():
                _free(direction, self.axes(direction, path), where, Constraints(parts, free_axes, freed_axes))
        bounds = np.zeros((count, 6, 6))
        bounds[:, :3, :3], bounds[:, 3:, 3:] = parts[:, 0], parts[:, 1]
        return Constraints(bounds, free_axes, freed_axes)

    def stages(self, bounds: Floats, duration: float) -> tuple[Stage, ...]:
        """Like stretches joined, with the tolerances that the (K, 6, 6) `bounds` give them."""
        step, stages = duration / (len(bounds) - 1), []
        freed = {direction: self._freed(direction) for direction in (AXES + TURNS if self.choices else ())}
        alike = groupby(self.stretches, lambda stretch: (stretch.kind, stretch.kind == "work" and stretch.object))
        for number, ((kind, _), group) in enumerate(alike, 1):
            pieces = list(group)
            first, last = pieces[0].first, pieces[-1].last
            own = bounds[first : last + 1] if kind == "work" else bounds[first + (first > 0) : last]
            height, tilt = largest_radius(own[:, :3, :3]), largest_radius(own[:, 3:, 3:])
            held = {"tilt": tilt, "height": height} if kind == "travel" else {}
            stages.append(
                Stage(
                    f"stage {number} ({kind})",
                    kind,
                    first,
                    last,
                    "; ".join(dict.fromkeys(piece.evidence for piece in pieces)),
                    pieces[0].object,
                    any(piece.afresh for piece in pieces),
                    first * step,
                    last * step,
                    height,
                    tilt,
                    tuple(name for name, radius in held.items() if radius < math.inf),  # type: ignore[misc]
                    tuple(direction for direction, where in freed.items() if where[first + 1 : last].any()),
                )
            )
        return tuple(stages)

    def _freed(self, direction: str) -> Bools:
        where = np.zeros(len(self.taught), dtype=bool)
        for choice in self.choices:
            if choice.direction == direction:
                first, last = choice.ends(len(where))
                where[first : last + 1] = True
        return where & ~self._freed("spin") if direction == "heading" else where


def _free(direction: str, axes: Floats, where: Bools, constraints: Constraints) -> None:
    """Free a direction with (K, 3) axes in place, at the support states `where`. The bounds are (K, 2, 3, 3)."""
    parts, free_axes, freed_axes = constraints
    if direction in AXES:
        parts[where, 0] = without_direction(parts[where, 0], axes[where])
        return
    if direction == "orientation":
        parts[where, 1] = free_axes[where] = freed_axes[where] = 0.0
        return
    # There is one free axis at a time. A steady tilt gives way to the user's axis, unless that is all but vertical.
    parts[where, 1] = without_direction(parts[where, 1], axes[where])
    parts[where & free_axes.any(axis=1) & (np.abs(axes @ UP) < _UPRIGHT), 1] = 0.0
    free_axes[where] = freed_axes[where] = axes[where]
