"""The rest of a course, for an arm that may not be on it."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from skillplan.factors.corridor import Corridor
from skillplan.geometry.arrays import Floats, Records
from skillplan.planning.course import Course, Joining, Stage
from skillplan.planning.deviation import deviations
from skillplan.planning.settings import CATCHING_UP, GENTLE_TIME, GREATEST_TWIST, NEARLY_ON, TRAVEL_SPEED, TRAVEL_SPIN
from skillplan.skill.bending import channel_events


def rest_of(course: Course, time: float) -> Course:
    """What is left at a nominal time. Its travel is planned afresh."""
    stages = [stage._replace(prior=None, knots=stage.knots if stage.is_work else None) for stage in course.stages]
    stages = [stage for stage in stages if stage.end > time]
    if time < stages[0].begin:
        stages.insert(0, _lead_in(time, course.begin))
    stages = [_from(stage, time if not index else course.begin) for index, stage in enumerate(stages)]
    ahead = [waypoint for waypoint in course.waypoints if waypoint.time > time]
    waypoints = [
        each if each.time == stages[-1].end else each._replace(name=f"Via-point {number}")
        for number, each in enumerate(ahead, 1)
    ]
    return replace(
        course, stages=tuple(stages), begin=max(course.begin, time), waypoints=tuple(waypoints), joining=None
    )


def joined(course: Course, joints: Records, q: Floats, *, is_moving: bool = False, lead_in: bool = False) -> Course:
    """The course for an arm that starts at `q`. The tolerance stays where it was taught.

    No work is skipped: a tool that is off it first travels to it, and with `lead_in` so does one that is on it.
    A moving tool that is nearly on it catches up on the way. In travel, a tilt comes right at a sensible pace.
    """
    stage, corridor = course.stages[0], course.corridor
    if not len(corridor.times) or course.lesson is None:
        return course
    if stage.begin < course.begin:
        return replace(course, joining=Joining(_after(corridor, course.begin)))
    if not corridor.bounds[corridor.times.searchsorted(stage.begin - 1e-9)].any():
        return course
    row = deviations(joints, corridor, np.array([stage.begin]), q[None])[0]
    error, size = row[:6], float(row[6:].max())
    if size < 0.3 and not lead_in:
        return course
    distance, angle = (math.hypot(*part) * (ratio > 0.3) for part, ratio in ((error[:3], row[6]), (error[3:], row[7])))
    seconds = max(distance / TRAVEL_SPEED, angle / TRAVEL_SPIN, CATCHING_UP if stage.is_work else GENTLE_TIME)
    until = min(stage.begin + seconds, stage.end, _next_action(course, stage.begin))
    can_catch_up = is_moving and size < NEARLY_ON and until - stage.begin > CATCHING_UP / 2
    if (stage.is_work and (lead_in or (size > 1 and not can_catch_up))) or (
        size > 1 and until - stage.begin < CATCHING_UP / 2
    ):
        travel = _lead_in(stage.begin - round(max(seconds, GENTLE_TIME), 2), stage.begin)
        return replace(course, stages=(travel, *course.stages), joining=Joining(_after(corridor, course.begin)))
    if not stage.is_work and angle > GREATEST_TWIST / 2:  # whatever was to be kept level is not in this hand
        stages = stage._replace(is_steady=False), *course.stages[1:]
        until = min(stage.end, _next_action(course, stage.begin))
        return replace(course, stages=stages, joining=Joining(_after(corridor, until), math.inf, until))
    u = (corridor.times - stage.begin) / max(until - stage.begin, 1e-3)
    u = (u if stage.is_work else 2 * u - 1).clip(0, 1)  # travel may first have to get clear of something
    fade = 1 - u * u * (3 - 2 * u)
    eased = corridor._replace(offsets=corridor.offsets + fade[:, None] * (error - corridor.offsets), slack=size * fade)
    return replace(course, joining=Joining(eased, 1.25 * size, until) if size > 1 else Joining(eased))


def _lead_in(begin: float, end: float) -> Stage:
    return Stage("the lead-in", False, begin, end)


def _next_action(course: Course, time: float) -> float:
    """When a gripper next acts, by which time the tool must be on the skill."""
    assert course.lesson
    route = course.lesson.route
    events = np.array(channel_events(route.channels), np.int64)
    times = course.times_of(route.phases[np.concatenate([events, events + 1])])
    return float(times[times > time].min(initial=np.inf))


def _after(corridor: Corridor, time: float) -> Corridor:
    first = int(corridor.times.searchsorted(time - 1e-9))
    return Corridor(*(array[first:] for array in corridor))


def _from(stage: Stage, time: float) -> Stage:
    if time <= stage.begin:
        return stage
    if stage.knots is None or stage.poses is None or stage.weights is None:
        return stage._replace(begin=time)
    first = min(int(stage.knots.searchsorted(time + CATCHING_UP / 10)), len(stage.knots) - 1)
    knots = np.append(time, stage.knots[first:])
    return stage._replace(begin=time, knots=knots, poses=stage.poses[first - 1 :], weights=stage.weights[first - 1 :])
