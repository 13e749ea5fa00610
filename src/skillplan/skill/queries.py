"""Starts, goals and via-points as people write them, turned into observations."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any, Protocol, runtime_checkable

from numpy.typing import ArrayLike

from skillplan.errors import SkillplanError
from skillplan.geometry.arrays import checked_array
from skillplan.skill.conditioning import Observation
from skillplan.skill.route import Route

MOST_VIA_POINTS = 50


@runtime_checkable
class Posed(Protocol):
    """A `Pose`, a `Target` or an `Observation`."""

    @property
    def position(self) -> Any: ...

    @property
    def orientation(self) -> Any: ...


Place = Posed | ArrayLike


def observations(
    routes: Sequence[Route], start: Place | None, goal: Place | None, via: Iterable[Any]
) -> list[list[Observation]]:
    """The observations on each route; they differ in the phases of via-points that were given none."""
    ends = [
        _observation(place, phase, name)
        for place, phase, name in ((start, 0, "The start"), (goal, 1, "The goal"))
        if place is not None
    ]
    points = [
        (phase, _observation(place, 0 if phase is None else phase, "A via-point")) for phase, place in _phased(via)
    ]
    if routes[0].orientations is None and any(seen.position is None for seen in [*ends, *(seen for _, seen in points)]):
        raise SkillplanError("This skill has no orientations, so it can be conditioned only on positions.")
    return [_with_phases(route, ends, points) for route in routes]


def _with_phases(route: Route, ends: list[Observation], points: list[tuple[Any, Observation]]) -> list[Observation]:
    placed = ends + [seen for phase, seen in points if phase is not None]
    positioned = [seen.phase for seen in placed if seen.position is not None]
    if len(set(positioned)) < len(positioned):
        raise SkillplanError("Two positions are asked for at the same phase; the start has phase 0 and the goal 1.")
    for seen in (seen for phase, seen in points if phase is None):
        nearest = route.nearest_phase(seen.position, seen.orientation)
        free = set(route.phases[1:-1].tolist()) - {other.phase for other in placed}
        placed.append(replace(seen, phase=min(free, key=lambda phase: abs(phase - nearest - 1e-9))))
    return placed


def _phased(via: Iterable[Any]) -> list[tuple[Any, Place]]:
    items = list(via.items() if isinstance(via, Mapping) else via if isinstance(via, Iterable) else [via])
    if items and isinstance(items[0], Real):  # one via-point, not a list of them
        items = [items]
    if len(items) > MOST_VIA_POINTS:
        raise SkillplanError(f"There are {len(items)} via-points; the limit is {MOST_VIA_POINTS}.")
    return [
        (item[0], item[1])
        if isinstance(item, tuple | list) and len(item) == 2 and not isinstance(item[1], Real)
        else (getattr(item, "phase", None), item)
        for item in items
    ]


def _observation(place: Any, phase: float, name: str) -> Observation:
    if not isinstance(place, Posed):
        planar = hasattr(place, "__len__") and len(place) == 2
        return Observation(phase, checked_array([*place, 0.0] if planar else place, f"{name}'s position", (3,)))
    if place.position is None and place.orientation is None:
        raise SkillplanError(
            f"{name} needs a position or an orientation: a skill knows no joints; use robot.tool_pose."
        )
    tolerances = getattr(place, "tolerance", 0.0), getattr(place, "angle_tolerance", 0.0)
    return Observation(phase, place.position, place.orientation, *tolerances)
