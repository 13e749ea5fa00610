"""The course that repeats one route of a skill."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from skillplan.errors import SkillplanError
from skillplan.geometry.arrays import Floats
from skillplan.geometry.pose import IDENTITY
from skillplan.planning.course import Course, Lesson, Stage, Waypoint
from skillplan.planning.query import Request
from skillplan.planning.reference import Reference
from skillplan.planning.settings import MOST_HASTE, TRAVEL_SPEED, TRAVEL_SPIN
from skillplan.planning.target import Target
from skillplan.robot.tool_error import POSITION, QUATERNION, coordinates_of, shifted, span, wanted_at
from skillplan.skill import quaternions
from skillplan.skill.path import interpolate
from skillplan.skill.route import Observation, Route
from skillplan.skill.skill import Skill
from skillplan.task.script import Grip


def observe(request: Request, route: Route) -> tuple[Observation, ...]:
    """The start, the via-points and any goal, as the skill sees them."""
    due = [(request.start, 0.0), *((target, target.phase) for target in request.via), (request.goal, 1.0)]
    return tuple(_observed(request, route, target, phase) for target, phase in due if target)


def skill_course(
    request: Request,
    skill: Skill,
    route: Route,
    observations: tuple[Observation, ...],
    grips: Sequence[Grip] = (),
    choices: tuple[int, ...] = (),
) -> Course:
    """With the hand as it was taught. Travel gets the time that it needs with the `choices` among the `grips`."""
    reference, taught = _references(skill, route)
    targets = observations[1:]
    course = _placed(reference, route, observations)
    if reference.fits:
        course = _conditioned(course, reference, route, observations)
    turned = gripped(course, grips, choices) if choices else course
    ends, delays = turned.corridor.wanted[reference.edges, :7].tolist(), [0.0]
    ends[0] = [*seen.position, *(seen.orientation or ends[0][3:])] if (seen := observations[0]).position else ends[0]
    for stage, first, last, speeds in zip(course.stages, ends, ends[1:], taught.speeds):
        needed = 0.0 if stage.is_work else _travel_seconds(span(first, last), speeds, skill.oriented)
        delays.append(delays[-1] + round(max(needed - (stage.end - stage.begin), 0.0), 2))
    if delays[-1]:
        course = _on_clock(course, reference.boundaries + delays)
    if not targets and not request.is_fastest:
        return course
    times = course.times_of(np.array([seen.phase for seen in targets])).tolist() if targets else []
    waypoints = tuple(Waypoint(name, time, target) for (name, target), time in zip(request.targets, times))
    return replace(course, waypoints=waypoints, pace=math.inf if request.is_fastest else 1.0)


def moved_course(old: Course, skill: Skill, route: Route, grips: Sequence[Grip]) -> Course:
    """A course on its old clock, for the same route after its objects have moved. Its targets stay where they are."""
    assert old.lesson
    course = _on_clock(_placed(_references(skill, route)[0], route, old.lesson.observations), old.lesson.boundaries)
    corridor = course.corridor._replace(offsets=old.corridor.offsets)
    course = replace(course, corridor=corridor, begin=old.begin, waypoints=old.waypoints, pace=old.pace)
    return gripped(course, grips, old.lesson.grips)


def gripped(course: Course, grips: Sequence[Grip], choices: tuple[int, ...]) -> Course:
    """A course as it was taught, with the hand turned as chosen for each grip."""
    assert course.lesson
    stages, wanted, times = list(course.stages), course.corridor.wanted.copy(), course.corridor.times
    for (first, last, alternatives, _), choice in zip(grips, choices):
        if (pose := alternatives[choice % len(alternatives)]) != IDENTITY:  # a grip that is under way has only one
            rows = slice(times.searchsorted(stages[first].begin - 1e-9), times.searchsorted(stages[last].end + 1e-9))
            wanted[rows] = regripped(wanted[rows], pose.position, pose.orientation)
            for index, stage in enumerate(stages):
                if stage.poses is not None and first <= index <= last:
                    stages[index] = stage._replace(poses=regripped(stage.poses, pose.position, pose.orientation))
                if not stage.is_work and first - 1 <= index <= last + 1:  # the taught way turned the hand otherwise
                    stages[index] = stages[index]._replace(knots=None, prior=None)
    for _, time, goal in course.waypoints[-1:]:
        if time == course.span[1] and not stages[-1].is_work:  # the last travel leads to a goal, whatever the grip
            given = slice(None) if goal.joints or goal.orientation else POSITION
            wanted[-1, given] = course.corridor.wanted[-1, given]
    corridor = course.corridor._replace(wanted=wanted)
    return replace(course, stages=tuple(stages), corridor=corridor, lesson=course.lesson._replace(grips=choices))


def regripped(wanted: Floats, offset: Sequence[float], turn: Sequence[float]) -> Floats:
    """Wanted poses (M, 10) after a displacement in the tool's own frame."""
    moved = wanted.copy()
    moved[:, POSITION] += quaternions.rotate(wanted[:, QUATERNION], np.array(offset))
    moved[:, QUATERNION] = quaternions.product(wanted[:, QUATERNION], np.array(turn))
    return moved


def _references(skill: Skill, route: Route) -> tuple[Reference, Reference]:
    """Of the route where it is now, and where it was taught."""
    taught = skill.unplaced.routes[skill.routes.index(route)] if skill.unplaced else route
    return Reference.of(route, taught), Reference.of(taught, taught)


def _observed(request: Request, route: Route, target: Target, phase: float | None) -> Observation:
    position, orientation = target.position, target.orientation
    if target.joints is not None:
        x, y, z, i, j, k, w = wanted_at(request.robot.joints, np.array(target.joints))[:7].tolist()
        position, orientation = (x, y, z), (i, j, k, w)
    if route.orientations is None:
        if position is None:
            raise SkillplanError("This skill has no orientations, so each of its targets needs a position.")
        orientation = None
    phase = route.nearest_phase(position, orientation) if phase is None else phase
    return Observation(phase, position, orientation, target.tolerance, target.angle_tolerance)


def _travel_seconds(extent: tuple[float, float], taught: tuple[float, float], is_oriented: bool) -> float:
    """The least time for so many metres and radians, given the speeds at which the teacher went."""
    turning = extent[1] / max(MOST_HASTE * taught[1], TRAVEL_SPIN) if is_oriented else 0.0
    return max(extent[0] / max(MOST_HASTE * taught[0], TRAVEL_SPEED), turning)


def _placed(reference: Reference, route: Route, observations: tuple[Observation, ...]) -> Course:
    """The corridor moves with a goal or a via-point, but never with the start."""
    corridor, stages = reference.corridor, reference.stages
    if targets := observations[1:]:
        moved = _at_samples(reference, route, route.expected(targets))
        corridor = corridor._replace(wanted=shifted(corridor.wanted, moved))
        stages = [
            stage._replace(poses=corridor.wanted[samples]) if stage.is_work else stage
            for stage, samples in zip(stages, reference.samples)
        ]
    lesson = Lesson(route, reference.phases, reference.boundaries, observations, ())
    return Course(tuple(stages), corridor, 0.0, (), 1.0, reference.smoothness, lesson=lesson)


def _at_samples(reference: Reference, route: Route, deviations: Floats) -> Floats:
    """(M, 3 or 6) the pose's part of deviations at the support states."""
    m = route.velocities.shape[1]
    return interpolate(deviations[:, :m], deviations[:, m : 2 * m], reference.phases)


def _conditioned(course: Course, reference: Reference, route: Route, seen: tuple[Observation, ...]) -> Course:
    """The prior's mean becomes the motion that is expected, given what has been observed."""
    expected, m, targets = route.expected(seen), route.velocities.shape[1], seen[1:]
    offsets = np.zeros((len(reference.states), 6))
    offsets[:, :m] = (expected - route.expected(targets) if targets else expected)[reference.states, :m]
    stages = list(course.stages)
    for index, fit in reference.fits.items():
        stages[index] = _shaped(stages[index], fit, expected[reference.states[reference.samples[index]], : 2 * m])
    return replace(course, stages=tuple(stages), corridor=course.corridor._replace(offsets=offsets))


def _shaped(stage: Stage, fit: Floats, deviations: Floats) -> Stage:
    """With the prior's mean moved by deviations (N, 2m) at its knots."""
    assert stage.prior
    m, order, rates = deviations.shape[1] // 2, stage.prior.weights.shape[2] // 6, stage.prior.rates.copy()
    rates[:, :m] += deviations[:, m:] / stage.prior.seconds[0]
    coordinates = coordinates_of(wanted := shifted(stage.prior.wanted, deviations[:, :m]))
    fitted = fit[:order] @ np.concatenate([coordinates, rates])
    wanted, rates = shifted(wanted, fitted[0] - coordinates), np.concatenate(fitted[1:], axis=1)
    return stage._replace(poses=wanted, prior=stage.prior._replace(wanted=wanted, rates=rates))


def _on_clock(course: Course, boundaries: Floats) -> Course:
    """The same course with its stages between other nominal times."""
    assert course.lesson
    old, stages = course.lesson.boundaries, []
    for stage, begin, end in zip(course.stages, boundaries.tolist(), boundaries[1:].tolist()):
        prior, stretch = stage.prior, (end - begin) / (stage.end - stage.begin)
        if prior:
            rates = prior.rates / np.repeat([stretch, stretch**2], 6)[: prior.rates.shape[1]]
            prior = prior._replace(rates=rates, seconds=prior.seconds * stretch)
        knots = None if stage.knots is None else np.interp(stage.knots, old, boundaries)
        stages.append(stage._replace(begin=begin, end=end, knots=knots, prior=prior))
    corridor = course.corridor._replace(times=np.interp(course.corridor.times, old, boundaries))
    return replace(
        course, stages=tuple(stages), corridor=corridor, lesson=course.lesson._replace(boundaries=boundaries)
    )
