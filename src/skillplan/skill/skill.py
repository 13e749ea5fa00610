"""A learned skill: a distribution over tool motions that belongs to no robot."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from skillplan.errors import SkillplanError, listing
from skillplan.geometry.arrays import Floats, checked_array, checked_size
from skillplan.geometry.pose import IDENTITY, Pose
from skillplan.skill.corrections import carried_over, corrected, freeing, keeping
from skillplan.skill.demonstration import Demonstration, checked_objects
from skillplan.skill.example import Example
from skillplan.skill.objects import Displacement
from skillplan.skill.path import Path
from skillplan.skill.queries import Place, observations
from skillplan.skill.reading import Choice
from skillplan.skill.route import Route
from skillplan.skill.stage import Stage
from skillplan.skill.summary import summary
from skillplan.storage import PathLike

if TYPE_CHECKING:
    from skillplan.skill.learning import Scenes

_WORLD = "world"  # stands in for the object of a skill that was taught without any


@dataclass(frozen=True, eq=False, repr=False)
class Skill:
    """Made by `learn` or `Skill.load`, and never changed: methods such as `place` and `keep` return a new skill.

    Queries take M phases in 0..1, by default those of the support states, or a single phase. They answer for the
    most likely route, in the world frame, with rates per second.
    """

    routes: tuple[Route, ...]  # the alternatives, most likely first
    demonstrations: tuple[Example, ...]
    objects: dict[str, Pose]  # where its objects are now; at first, where they were in the first demonstration
    notes: tuple[str, ...]  # repairs, outliers and other findings of learning
    unplaced: Skill | None = None  # what `place` started from, so that placing again does not add up

    @property
    def duration(self) -> float:
        """Seconds."""
        return self.routes[0].duration

    @property
    def oriented(self) -> bool:
        """Whether orientation is part of the skill."""
        return self.routes[0].orientations is not None

    @property
    def order(self) -> int:
        """2 if the state holds pose and velocity; 3 if acceleration too."""
        return self.routes[0].order

    @property
    def stages(self) -> tuple[Stage, ...]:
        """The stretches of work and of travel, in order."""
        return self.routes[0].stages

    @property
    def channel_names(self) -> tuple[str, ...]:
        return tuple(self.routes[0].channels)

    def positions(self, phases: ArrayLike | None = None) -> Floats:
        """(M, 3) mean positions."""
        return _like(phases, self.routes[0].path.positions_at(self._checked(phases)))

    def orientations(self, phases: ArrayLike | None = None) -> Floats:
        """(M, 4) mean xyzw quaternions, with continuous signs."""
        if not self.oriented:
            raise SkillplanError("This skill has no orientations: its demonstrations held only positions.")
        return _like(phases, self.routes[0].path.orientations_at(self._checked(phases)))

    def velocities(self, phases: ArrayLike | None = None) -> Floats:
        """(M, 3) mean velocities; with orientation (M, 6), the angular velocity following."""
        return _like(phases, _velocities(self.routes[0].path, self._checked(phases)) / self.duration)

    def channel(self, name: str, phases: ArrayLike | None = None) -> Floats:
        """(M,) values of a channel."""
        route = self.routes[0]
        if name not in route.channels:
            raise SkillplanError(f"This skill has no channel {name!r}; it has: {listing(route.channels)}.")
        return _like(phases, np.interp(self._checked(phases), route.phases, route.channels[name]))

    def mean(self, phases: ArrayLike | None = None) -> Floats:
        """(M, n) mean states: position, quaternion if any, velocities, and at third order accelerations."""
        return _like(phases, self._states(self.routes[0], self.routes[0].path, self._checked(phases)))

    def covariance(self, phases: ArrayLike | None = None) -> Floats:
        """(M, D, D) covariances of position, a world-frame rotation vector if any, and their rates."""
        route = self.routes[0]
        per_second = (self.duration ** -np.arange(self.order, dtype=np.float64)).repeat(route.velocities.shape[1])
        covariances = route.process.covariances_at(self._checked(phases), self.order)
        return _like(phases, covariances * np.outer(per_second, per_second))

    def sample(self, count: int = 1, phases: ArrayLike | None = None, *, seed: int | None = 0) -> Floats:
        """(count, M, n) random motions, laid out as in `mean`. Each follows one route, drawn by weight."""
        if not isinstance(count, int | np.integer) or count < 1:
            raise SkillplanError(f"The number of samples must be a whole number above 0, not {count!r}.")
        rng, at = np.random.default_rng(seed), self._checked(phases)
        weights = np.array([route.weight for route in self.routes])
        motions = [
            _like(phases, self._states(route, route.path.shifted(deviations), at))
            for route, share in zip(self.routes, rng.multinomial(count, weights / weights.sum()))
            for deviations in route.process.sample(share, rng)
        ]
        return rng.permutation(np.array(motions))

    def condition(
        self,
        start: Place | None = None,
        goal: Place | None = None,
        via: Iterable[Any] = (),
        *,
        duration: float | None = None,
    ) -> Skill:
        """The skill along the one route that best fits a new start, goal and via-points, bent to meet them.

        Each is a position, a `Pose` or a `Target`. A via-point may also be a pair (phase, place); without
        a phase, it is passed where the route comes nearest.
        """
        seen = observations(self.routes, start, goal, via)
        route, best = max(zip(self.routes, seen), key=lambda pair: pair[0].log_likelihood(pair[1]))
        seconds = route.duration if duration is None else checked_size(duration, "A duration")
        return replace(self, routes=(replace(route.given(best), weight=1.0, duration=seconds),), unplaced=None)

    def place(self, objects: Mapping[str, Pose] | Pose) -> Skill:
        """The skill with its objects at new poses, by name. An object that is not named stays where it is.

        A lone `Pose` is that of the skill's only object. For a skill without objects, it is the rigid
        displacement of the world in which the skill was taught.
        """
        source = self.unplaced or self
        if isinstance(objects, Pose):
            if len(self.objects) > 1:
                raise SkillplanError(f"This skill has several objects, so name each pose: {listing(self.objects)}.")
            poses = {next(iter(self.objects), _WORLD): objects}
        else:
            poses = self.objects | checked_objects(objects)
            if unknown := sorted(poses.keys() - self.objects.keys()):
                raise SkillplanError(f"This skill has no object {unknown[0]!r}; it has: {listing(self.objects)}.")
            if not objects:
                return self
        move = Displacement.between(source.objects or {_WORLD: IDENTITY}, poses)
        routes = tuple(move.carry_route(route) for route in source.routes)
        return replace(self, routes=routes, objects=poses if self.objects else {}, unplaced=source)

    def keep(
        self,
        begin: float | None = None,
        end: float | None = None,
        *,
        tolerance: float | None = None,
        angle_tolerance: float | None = None,
    ) -> Skill:
        """The skill with the stretch from `begin` to `end` seconds, by default all of it, kept exactly as work.

        Plans then stay within `tolerance` metres and `angle_tolerance` radians of it: 2 mm and 0.03 rad by default.
        """
        return self._corrected(keeping(self.duration, begin, end, tolerance, angle_tolerance))

    def free(
        self, begin: float | None = None, end: float | None = None, *, direction: str | Iterable[str] | None = None
    ) -> Skill:
        """The skill with the stretch from `begin` to `end` seconds as travel, or with only a direction freed there.

        A direction is "heading" (about the vertical), "spin" (about the tool's z axis), "orientation", or the
        position along "x", "y" or "z". Without times, it is free throughout.
        """
        return self._corrected(freeing(self.duration, begin, end, direction))

    def score(
        self,
        motion: Demonstration | ArrayLike | None = None,
        *,
        start: Place | None = None,
        goal: Place | None = None,
        via: Iterable[Any] = (),
    ) -> float:
        """How far a motion or a query lies from the nearest route at its worst, in standard deviations.

        What was taught scores about 3 or less. A motion is a `Demonstration`, or (N, 3) tool positions or (N, 7)
        poses in order; its speed does not matter.
        """
        from skillplan.skill.scoring import as_example, distance

        example = None if motion is None else as_example(motion)
        routes = self.place(example.objects).routes if example and self.objects else self.routes
        seen = observations(routes, start, goal, via)
        if example is None and not seen[0]:
            raise SkillplanError("There is nothing to score: give a motion, a start, a goal or via-points.")
        return min(
            max(route.novelty(query), distance(route, example) if example else 0.0)
            for route, query in zip(routes, seen)
        )

    def extend(self, demos: Demonstration | Iterable[Demonstration], *, scenes: Scenes = None) -> Skill:
        """The skill learned from its own demonstrations and these: still corrected, but not placed or conditioned."""
        from skillplan.skill.learning import examples_of, learn_examples

        known = self.demonstrations
        skill = learn_examples([*known, *examples_of(demos, scenes, len(known))], self.order)
        return replace(skill, routes=carried_over(self.routes, known, skill.routes, skill.demonstrations))

    def save(self, path: PathLike) -> None:
        from skillplan.formats.skill_file import save_skill

        save_skill(self, path)

    @staticmethod
    def load(path: PathLike) -> Skill:
        from skillplan.formats.skill_file import load_skill

        return load_skill(path)

    def __repr__(self) -> str:
        return summary(self.routes, self.demonstrations, list(self.objects), self.notes)

    def _corrected(self, choices: list[Choice]) -> Skill:
        routes = tuple(corrected(route, choices) for route in self.routes)
        return replace(self, routes=routes, unplaced=self.unplaced and self.unplaced._corrected(choices))

    def _checked(self, phases: ArrayLike | None) -> Floats:
        if phases is None:
            return self.routes[0].phases
        single = np.isscalar(phases) or getattr(phases, "ndim", 1) == 0
        array = checked_array(phases, "Phases", () if single else (None,)).ravel()
        if (np.abs(array - 0.5) > 0.5 + 1e-9).any():
            raise SkillplanError("Phases must lie between 0 and 1; divide seconds by the skill's duration.")
        return array.clip(0, 1)

    def _states(self, route: Route, path: Path, phases: Floats) -> Floats:
        parts = [path.positions_at(phases), *([path.orientations_at(phases)] if self.oriented else [])]
        parts.append(_velocities(path, phases) / route.duration)
        if self.order == 3:
            accelerations = np.gradient(path.velocities, path.phases, axis=0) / route.duration**2
            parts.append(np.array([np.interp(phases, path.phases, column) for column in accelerations.T]).T)
        return np.hstack(parts)


def _velocities(path: Path, phases: Floats) -> Floats:
    linear = path.positions_at(phases, 1)
    return linear if path.orientations is None else np.hstack([linear, path.orientations_at(phases, 1)])


def _like(phases: ArrayLike | None, values: Floats) -> Floats:
    """One row for one phase."""
    answer: Floats = values[0] if phases is not None and np.ndim(phases) == 0 else values
    return answer
