"""Does this very curve do the task, and touch nothing? The answer owes nothing to the solver or to its costs."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from skillplan.collision.checker import Checker
from skillplan.collision.sweep import TOUCH, sweep
from skillplan.failure import Contact, Failure, contact_failure
from skillplan.geometry.arrays import Floats, Ints
from skillplan.geometry.splines import evaluate
from skillplan.planning.course import Course, Waypoint
from skillplan.planning.deviation import deviations
from skillplan.planning.margins import Margins
from skillplan.planning.schedule import Schedule
from skillplan.planning.settings import SAMPLING_MARGIN, VERDICT_SPACING
from skillplan.planning.target import TargetError
from skillplan.robot.robot import Robot
from skillplan.timing.limits import state_failure
from skillplan.timing.timed import Timed
from skillplan.trajectory import DEFAULT_RATE, Trajectory


class Findings(NamedTuple):
    failure: Failure | None
    target_errors: dict[str, TargetError]
    deviation: float | None  # the worst, in tolerances


def judge(checker: Checker, course: Course, schedule: Schedule, waypoints: list[Waypoint], timed: Timed) -> Findings:
    """Check all that a plan promises. The limits have been checked already, on the same curve, by `retime`."""
    robot, trajectory = checker.robot, timed.trajectory
    errors, missed = _targets(robot, waypoints, timed)
    deviation, strayed = _task(robot, course, timed)
    ends = timed.timeline.times_of(schedule.ends)
    failure = _contact_with_room(checker, trajectory, ends, schedule) or missed or strayed or timed.failure
    if failure and failure.time is not None:
        failure = replace(failure, stage=course.stage_at(float(timed.timeline.nominal_at(failure.time))).name)
    return Findings(failure, errors, deviation)


def pose_failure(margins: Margins, q: Floats, time: float, name: str, velocity: Floats | None = None) -> Failure | None:
    """Why the arm cannot be at `q` at a nominal time at all. `name` is as in "The start"."""
    checker, mode = margins.checker, margins.mode_at(time)
    if failure := state_failure(checker.robot, q, velocity, name, is_start=name == "The start"):
        return failure
    contact = checker.nearest(q, margins.rules.standing[mode], mode) or checker.enclosed(q, mode)
    return contact_failure(contact, None, f"{name} is in collision: ") if contact else None


def first_contact(
    checker: Checker, trajectory: Trajectory, ends: Floats, modes: Ints, margins: Floats
) -> tuple[Failure | None, Floats]:
    """Follow a curve through intervals as for `sweep`. Also gives the room (checks,) beyond the margins."""
    room = np.zeros(margins.shape[1])
    for interval in _changes_of_place(checker, modes):  # nothing gets inside a closed mesh unseen, but may be put there
        time = float(ends[interval - 1] if interval else trajectory.times[0])
        if contact := checker.enclosed(trajectory.at(time), int(modes[interval])):
            return contact_failure(contact, time), room
    swept = sweep(checker.space, trajectory.times, trajectory.spline, ends, modes, margins)
    if swept.contact_time is None:
        return None, swept.room
    times = swept.contact_time + np.linspace(0, 1, 96) ** 2 * (trajectory.times[-1] - swept.contact_time)
    intervals = np.maximum(ends[:-1].searchsorted(times), swept.interval)
    return _deepest(checker, trajectory, times, modes[intervals], margins[intervals], swept.check), room


def _changes_of_place(checker: Checker, modes: Ints) -> list[int]:
    if not len(checker.scene.layout.nodes):
        return []
    return [0, *(np.flatnonzero(np.diff(modes)) + 1).tolist()]


def _contact_with_room(checker: Checker, trajectory: Trajectory, ends: Floats, schedule: Schedule) -> Failure | None:
    """With room for the straight lines between samples, which stray by at most acceleration × step² / 8."""
    strays = checker.arm.levers @ trajectory.extremes.peak(2) / 8
    sampling = strays / DEFAULT_RATE**2
    margins = np.where(schedule.margins < 0, schedule.margins, np.maximum(schedule.margins, sampling + SAMPLING_MARGIN))
    failure, room = first_contact(checker, trajectory, ends, schedule.modes, margins)
    if failure is None:
        trajectory.least_rate = math.sqrt((strays / (room + sampling + 1e-12)).max(initial=0.0))
    return failure


def _deepest(
    checker: Checker, trajectory: Trajectory, times: Floats, modes: Ints, margins: Floats, check: int
) -> Failure:
    """The contact that `check` begins at the first of `times`, at the moment when it is worst.

    `modes` (M,) and `margins` (M, checks) are those at the `times` (M,), since a contact may outlast a stage.
    """
    positions, reach = trajectory.at(times), margins + 20 * TOUCH
    with np.errstate(invalid="ignore"):  # both are infinite for a check that does not apply
        shortfalls = reach - checker.distances(positions, reach.max(axis=0), modes)
    shortfalls = np.where(np.isfinite(shortfalls), shortfalls, 0).max(axis=1)
    lasting = np.logical_and.accumulate(shortfalls > 0)
    worst = int((shortfalls * lasting).argmax())
    contact = checker.nearest(positions[worst], reach[worst], int(modes[worst])) or Contact(
        checker.link_of(check), "an obstacle", False, TOUCH
    )
    time = float(times[worst])
    what = "Object " if contact.link in checker.scene.names else "Link "
    if contact.distance < 20 * TOUCH or contact.is_self:
        return contact_failure(contact, time, what)
    message = (
        f"{what}{contact.link!r} comes within {1e3 * contact.distance:.1f} mm of {contact.other!r} at t = {time:.2f} s,"
        f" where it must keep {1e3 * margins[worst, check]:.1f} mm."
    )
    return Failure(
        "clearance", message, contact.link, contact.other, time, max(margins[worst, check] - contact.distance, 0.0)
    )


def _targets(robot: Robot, waypoints: list[Waypoint], timed: Timed) -> tuple[dict[str, TargetError], Failure | None]:
    """Each target's error, and a failure for the first that is missed."""
    errors, failure, trajectory = {}, None, timed.trajectory
    for name, nominal, target in waypoints:
        if name in ("The start", "The goal"):
            row = -int(name == "The goal")
            time, q = float(trajectory.times[row]), trajectory.positions[row]
        else:
            q = trajectory.at(time := float(timed.timeline.times_of(nominal)))
        error = errors[name.removeprefix("The ").lower()] = target.error(robot, q, time)
        if failure is None and not target.is_met(error):
            extent = f"{1e3 * error.distance:.1f} mm and {math.degrees(error.angle):.2f}°"
            message = f"{name} is missed at t = {time:.2f} s, by {extent}."
            failure = Failure("target", message, robot.tool, None, time, max(error.distance, error.angle))
    return errors, failure


def _task(robot: Robot, course: Course, timed: Timed) -> tuple[float | None, Failure | None]:
    """The tool against the corridor: at each of its samples, and wherever the joints move far between two."""
    corridor, trajectory, timeline = course.corridor, timed.trajectory, timed.timeline
    if not len(corridor.times):
        return None, None
    covered = np.zeros(len(trajectory.times))
    covered[1:] = (np.ones(trajectory.spline.shape[1] - 1) @ np.abs(trajectory.spline[:, 1:])).max(axis=1).cumsum()
    between = np.interp(np.arange(0, covered[-1], VERDICT_SPACING), covered, trajectory.times)
    nominal = np.concatenate([corridor.times, timeline.nominal_at(between)])
    nominal = nominal[nominal >= course.begin]
    times = timeline.times_of(nominal)
    rows = deviations(robot.joints, corridor, nominal, evaluate(trajectory.times, trajectory.spline, times))
    sizes = rows[:, 6:]
    if course.joining and course.joining.limit > 1:
        sizes = sizes / np.where(nominal < course.joining.until, course.joining.limit, 1.0)[:, None]
    worst, part = divmod(int(sizes.argmax()), 2)
    if (size := float(sizes[worst, part])) <= 1:
        return size, None
    amount, time = math.hypot(*rows[worst, 3 * part : 3 * part + 3]), float(times[worst])
    actual, allowed = ((f"{math.degrees(x):.1f}°" if part else f"{1e3 * x:.1f} mm") for x in (amount, amount / size))
    what = "orientation" if part else "position"
    message = f"The tool's {what} is {actual} off at t = {time:.2f} s, where its tolerance is {allowed}."
    return size, Failure("skill" if course.lesson else "constraint", message, robot.tool, None, time, amount)
