"""The user's corrections to how a skill was read: keeping a stretch, freeing it, or freeing a direction."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from skillplan.errors import SkillplanError, listing
from skillplan.geometry.arrays import Floats, checked_size
from skillplan.skill.bending import channel_events
from skillplan.skill.example import Example
from skillplan.skill.fitting import looseness, narrowed, widened
from skillplan.skill.lengths import norms
from skillplan.skill.path import LEVER, integral
from skillplan.skill.reading import AXES, TURNS, Choice
from skillplan.skill.route import Route
from skillplan.skill.tolerances import LEAST

_ROUNDING = 0.05  # seconds by which a printed duration may differ from the true one


def keeping(
    duration: float, begin: float | None, end: float | None, tolerance: float | None, angle_tolerance: float | None
) -> list[Choice]:
    """The choice that `Skill.keep` asks for."""
    metres = LEAST[0] if tolerance is None else checked_size(tolerance, "The tolerance")
    radians = LEAST[1] if angle_tolerance is None else checked_size(angle_tolerance, "The angle tolerance")
    return [Choice("keep", *_phases(duration, begin, end), None, metres, radians)]


def freeing(
    duration: float, begin: float | None, end: float | None, direction: str | Iterable[str] | None
) -> list[Choice]:
    """The choices that `Skill.free` asks for."""
    if isinstance(begin, str):
        raise SkillplanError(f"The times come first; to free a direction, write free(direction={begin!r}).")
    if begin is None and end is None and direction is None:
        raise SkillplanError('Say what to free: a stretch, as in free(0, 1.5), or a direction, as in direction="spin".')
    names = [direction] if isinstance(direction, str) or not isinstance(direction, Iterable) else list(direction)
    for name in [] if direction is None else names or [direction]:
        if name not in AXES + TURNS:
            raise SkillplanError(f"There is no direction {name!r}; the directions are {listing(TURNS + AXES)}.")
    return [Choice("free", *_phases(duration, begin, end), name) for name in names]


def corrected(route: Route, choices: Iterable[Choice]) -> Route:
    """A route after each choice in turn. The prior follows: it is loose where the path is free, and tight if kept."""
    for choice in choices:
        first, last = choice.ends(len(route.phases))
        if first >= last:
            step = route.duration / (len(route.phases) - 1)
            raise SkillplanError(f"That stretch is too short to free; make it at least {2 * step:.2g} s long.")
        route = replace(route, reading=replace(route.reading, choices=(*route.reading.choices, choice)))
        if choice.direction is not None:
            route = _with_free_direction(route, choice.direction, first, last)
        elif choice.action == "keep":
            route = _with_kept(route, choice, first, last)
        else:
            route = _with_freed(route, first, last)
    return route


def carried_over(
    old_routes: Sequence[Route], old: Sequence[Example], routes: Sequence[Route], new: Sequence[Example]
) -> tuple[Route, ...]:
    """Routes learned anew from the `old` examples and more, with the old routes' choices at the same places.

    New demonstrations shift the times, so a place is found by how far along an old demonstration it lies.
    """
    result = []
    for index, route in enumerate(routes):
        source, before, after = old_routes[0], old_routes[0].phases, route.phases
        for was, now in zip(old, new):
            if now.route == index and was.route is not None and was.aligned is not None and now.aligned is not None:
                candidate = old_routes[min(was.route, len(old_routes) - 1)]  # conditioning leaves one route
                if len(candidate.phases) == len(was.aligned):
                    source, before, after = candidate, _progress(candidate, was.aligned), _progress(route, now.aligned)
                    break
        for choice in source.reading.choices:
            begin, end = np.interp(np.interp([choice.begin, choice.end], source.phases, before), after, route.phases)
            route = corrected(route, [replace(choice, begin=float(begin), end=float(end))])
        result.append(route)
    return tuple(result)


def _progress(route: Route, positions: Floats) -> Floats:
    """(K,) from 0 to 1 along a demonstration's aligned positions. Turning counts too, and time a little."""
    lengths = np.r_[0, np.cumsum(norms(np.diff(positions, axis=0)))]
    progress: Floats = lengths + LEVER * integral(norms(route.velocities[:, 3:])) + 0.02 * route.phases
    return progress / float(progress[-1])


def _phases(duration: float, begin: float | None, end: float | None) -> tuple[float, float]:
    first = 0.0 if begin is None else checked_size(begin, "The time at which a stretch begins", allow_zero=True)
    last = duration if end is None else checked_size(end, "The time at which a stretch ends")
    if not first < min(last, duration) or last > duration + _ROUNDING:
        raise SkillplanError(
            f"A stretch must run forward within the skill's {duration:.2f} s, not from {first:g} to {last:g} s."
        )
    return first / duration, 1.0 if last > duration - _ROUNDING else last / duration


def _with_kept(route: Route, choice: Choice, first: int, last: int) -> Route:
    radii = choice.tolerance or LEAST[0], choice.angle_tolerance or LEAST[1]
    kept = [
        replace(
            old, kind="work", evidence="kept by the user", afresh=False, tolerance=radii[0], angle_tolerance=radii[1]
        )
        for old in route.reading.between(first, last)
    ]
    process = narrowed(route.process, route.order, first, last, radii)
    return replace(route, reading=route.reading.overridden(kept, route.path), process=process)


def _with_freed(route: Route, first: int, last: int) -> Route:
    for event in channel_events(route.channels):
        if first <= event < last and route.work[event : event + 2].all():
            raise SkillplanError(
                f"The gripper acts at {route.duration * (route.phases[event] + route.phases[1] / 2):.2f} s, which "
                "needs the tool in its place; free the stretches before and after that."
            )
    changes = {"object": None, "steady": ("tilt",), "tolerance": None, "angle_tolerance": None}
    freed = [
        replace(old, kind="travel", evidence="freed by the user", **changes)  # type: ignore[arg-type]
        for old in route.reading.between(first, last)
        if old.kind == "work"
    ]
    reading = route.reading.overridden(freed, route.path)
    gained = (looseness(route.path, reading.work) - looseness(route.path, route.work)).clip(min=0)
    m = route.velocities.shape[1]
    process = widened(route.process, route.path, gained[:, None, None] * np.eye(m))
    return replace(route, reading=reading, process=process)


def _with_free_direction(route: Route, direction: str, first: int, last: int) -> Route:
    count, m = route.velocities.shape
    outside = np.ones(count, dtype=bool)
    outside[first + (first > 0) : last + (last == count - 1)] = False
    spans = np.zeros((count, 6, 6))
    if direction == "orientation":
        spans[:, 3:, 3:] = np.eye(3)
    elif direction in AXES or route.orientations is not None:
        part, axes = slice(0, 3) if direction in AXES else slice(3, 6), route.reading.axes(direction, route.path)
        spans[:, part, part] = axes[:, :, None] * axes[:, None]
    spans *= looseness(route.path, outside, arrives=False)[:, None, None]
    return replace(route, process=widened(route.process, route.path, spans[:, :m, :m]))
