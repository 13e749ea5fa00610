"""The pace that a course asks of retiming."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from skillplan.geometry.arrays import Floats
from skillplan.geometry.extremes import find_extremes
from skillplan.geometry.splines import evaluate
from skillplan.planning.course import Course
from skillplan.planning.query import Request
from skillplan.planning.settings import HANDLING_SPIN, HANDLING_VIGOUR, ROUNDING_OF_MOVES, ROUNDING_OF_WORK
from skillplan.task.world import World
from skillplan.timing.path import JointPath, Load
from skillplan.timing.retime import retime
from skillplan.timing.timed import Timed
from skillplan.trajectory import DEFAULT_RATE


def paced(request: Request, course: Course, world: World, path: JointPath) -> tuple[Timed, float]:
    """The path in real time, with the world's commands on its clock, and the pace at which it was asked to run."""
    resumes, (begin, end) = request.query.resumes, course.span
    duration = None if resumes else request.duration
    pace = (end - begin) / duration if duration else course.pace
    is_even = not resumes and course.lesson is None and any(target.phase for target in request.via)
    if is_even:  # a via-point's phase is a share of the real time
        pace = min(pace if duration else math.inf, 0.97 * _greatest_even_pace(request, path))
    marks = [waypoint.time for waypoint in course.waypoints]
    loads = load_times(course, world)
    start = (resumes.velocity, resumes.acceleration) if resumes and resumes.is_moving else None
    deviation = ROUNDING_OF_WORK if len(course.corridor.times) or marks[:-1] else ROUNDING_OF_MOVES
    goal = request.goal.joints if request.goal else None
    handling = course.lesson and course.lesson.route.handling
    is_handling = bool(handling and (handling.holds or handling.motions))
    steady = _steady_paces(request, course, path) if is_handling else np.inf
    paces = asked = np.minimum(_paces(course, world, path.knots, pace), steady)
    for _ in range(4):  # what the limits take from a wanted duration is made up elsewhere
        vigour = HANDLING_VIGOUR if is_handling and pace > 1 else 1.0
        timed = retime(
            request.robot,
            path,
            paces,
            loads=loads,
            marks=marks,
            start=start,
            duration=duration,
            deviation=deviation,
            goal=goal,
            vigour=vigour,
        )
        if timed.failure or is_even or not duration or timed.trajectory.duration < duration + 1 / DEFAULT_RATE:
            break
        pace *= (timed.trajectory.duration / duration) ** 3
        paces = np.minimum(_paces(course, world, path.knots, pace), steady)
    if paces is not asked:  # slowdowns are measured against what the user asked for
        timed = replace(timed, request=timed.request._replace(paces=asked), stretch=1.0)
    for name, value in request.state.channels.items():  # an earlier step's command stands
        timed.trajectory.channels[name] = np.array([0.0, timed.trajectory.duration]), np.full(2, value)
    for name, (phases, values) in world.channels.items():
        timed.trajectory.channels[name] = _on_clock(course, timed, phases, values)
    return timed, pace


def load_times(course: Course, world: World) -> list[Load]:
    """The world's loads between nominal times. One that is in the hand from the start is there in a lead-in too."""
    spans = [course.times_of(np.array(load[:2])).tolist() for load in world.loads]
    return [
        Load(a if a > course.begin else -1e9, b, load.mass, load.centre) for (a, b), load in zip(spans, world.loads)
    ]


def _paces(course: Course, world: World, knots: Floats, pace: float) -> Floats:
    """(segments,). A gripper keeps the time that it needs, and meant contact stays gentle."""
    paces = np.full(len(knots) - 1, pace)
    if pace > 1 and course.lesson:
        places = course.phases_at(knots) * len(world.paces)
        firsts, ends = np.floor(places[:-1] + 1e-6).astype(int), np.ceil(places[1:] - 1e-6).astype(int)
        np.minimum(paces, [world.paces[first:end].min(initial=np.inf) for first, end in zip(firsts, ends)], out=paces)
    return paces


def _steady_paces(request: Request, course: Course, path: JointPath) -> Floats:
    """(segments,) at which the hand turns no faster than `HANDLING_SPIN`, or than it was taught to in work."""
    times = np.interp(np.arange(3 * len(path.knots) - 2) / 3, np.arange(len(path.knots)), path.knots)
    turns = request.robot.tool_poses(evaluate(*path, times, 0))[1]
    angles = 2 * np.arccos(np.abs(np.einsum("ij,ij->i", turns[1:], turns[:-1])).clip(max=1))
    paces: Floats = HANDLING_SPIN / ((angles / np.diff(times)).reshape(-1, 3).max(axis=1) + 1e-9)
    for stage in course.stages:
        if stage.is_work:
            np.maximum(paces, (times[1::3] > stage.begin) & (times[1::3] < stage.end), out=paces)
    return paces


def _greatest_even_pace(request: Request, path: JointPath) -> float:
    extremes, robot = find_extremes(*path), request.robot
    limits = robot.max_velocity, robot.max_acceleration, robot.max_jerk
    slowing = [(extremes.peak(order) / limit).max() ** (1 / order) for order, limit in enumerate(limits, 1)]
    return 1 / float(max(*slowing, 1e-3))


def _on_clock(course: Course, timed: Timed, phases: Floats, values: Floats) -> tuple[Floats, Floats]:
    """A signal over the phases, as one over the trajectory's times."""
    nominal, (begin, end) = course.times_of(phases), course.span
    inner = nominal[(nominal > course.begin) & (nominal < end)]
    kept = np.concatenate([[begin, course.begin], inner, [end]])
    times = timed.timeline.times_of(kept)
    times[0], times[-1] = 0.0, timed.trajectory.duration
    rising = np.diff(times, append=np.inf) > 1e-9
    return times[rising], np.interp(np.maximum(kept, course.begin), nominal, values)[rising]
