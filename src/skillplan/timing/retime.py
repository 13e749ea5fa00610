"""Give a path the timing that a controller accepts: as quick as its paces ask, and slower only where a limit binds."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from skillplan.errors import SkillplanError
from skillplan.failure import Failure
from skillplan.geometry.arrays import Floats
from skillplan.geometry.splines import evaluate, states_at
from skillplan.robot.robot import Robot
from skillplan.timing.grid import Budget, lay_grid
from skillplan.timing.knots import needed_knots, onto_grid, pin_ends
from skillplan.timing.limits import limit_failure, weight_failure
from skillplan.timing.path import STEP, JointPath, Load, Timeline, load_table
from skillplan.timing.reachability import Profile, quickest_profile
from skillplan.timing.smoothing import Window, choose_window, control_points, knot_states, pull_to_marks
from skillplan.timing.timed import Request, Timed
from skillplan.timing.tracking import first_points, join, run_up
from skillplan.trajectory import DEFAULT_RATE, Trajectory, step_counts

MARK_TOLERANCE = 2e-5  # rad or m

_SPEED_SHARE = 0.998  # of the limits on speed; the rest is for what the grid misses
_ACCELERATION_SHARE = 0.998  # the rest is for rounding in files
_SHARE_WITH_CORRECTIONS = 0.99  # where the curve is also pulled to marks, or from a moving start
_EFFORT_SHARE = 0.99  # averaging does not keep torques exactly
_MERGING = 1e-4  # rad or m by which a long segment may differ from the short ones that it replaces
_MOST_JOINING = 3e-3  # rad or m by which a moving arm may leave the path before it has joined it
_ROUNDING = 1e-7  # rad/s or rad/s² by which a path's end may differ from rest
_AT_REST = np.empty((0, 0))
_ATTEMPTS = 8
_LONGEST = 10_000.0  # s; memory and time grow with the number of steps


def retime(
    robot: Robot,
    path: JointPath,
    paces: Floats,
    *,
    loads: Sequence[Load] = (),
    marks: Sequence[float] | Floats = (),
    start: tuple[Floats, Floats] | None = None,
    duration: float | None = None,
    deviation: float = 1e-3,
    goal: Sequence[float] | None = None,
    vigour: float = 1.0,
) -> Timed:
    """Time a path from rest, or from a moving start, to rest. Unless it fails, the result has passed `limit_failure`.

    Args:
        paces: (segments,) the most nominal seconds per real second. Infinity asks for the quickest motion.
        loads: what is picked up on the way, in nominal time.
        marks: nominal times at which the result must be on the path, to within `MARK_TOLERANCE`.
        start: the velocity, along the path's first tangent, and the acceleration of a moving arm.
        duration: seconds to which a quicker result from rest is slowed down uniformly.
        deviation: radians or metres by which smoothing may leave the path. It binds only under a low jerk limit,
            where more of it gives a quicker motion.
        goal: the path's last point, if the result is to end on it to the last bit.
        vigour: the share of the acceleration limits that a change of pace may use.
    """
    moving = np.array(start) if start is not None and (start[0].any() or start[1].any()) else _AT_REST
    first, last = float(path.knots[0]), float(path.knots[-1])
    inner = np.array(sorted({mark for mark in map(float, marks) if first < mark < last}))
    request = Request(
        robot, path, paces, load_table(loads), inner, moving, None if len(moving) else duration, deviation, goal, vigour
    )
    return _as_it_is(request) or _within_limits(request)


def _within_limits(request: Request) -> Timed:
    """The verdict has the last word: an attempt that it refuses is made again with more headroom."""
    robot, is_moving = request.robot, len(request.start) > 0
    is_quickest = not is_moving and min(request.paces.tolist()) == math.inf
    window, budget = _first_budget(robot, request.deviation, is_moving or len(request.marks) > 0, is_quickest)
    if request.vigour < 1:
        budget = budget._replace(acceleration=request.vigour * budget.acceleration)
    # Merging segments keeps the joints' own limits, but may cost the headroom of the others.
    merging = _MERGING if math.isinf(robot.max_tool_speed) else _MERGING / 100
    for attempt in range(_ATTEMPTS):
        timed = _attempt(request, window, budget, merging, holding=attempt == 0)
        failure = timed.failure
        if failure is None or failure.kind in ("position", "invalid") or failure.time is None:
            break
        budget, merging = _tightened(budget, timed, window), _MERGING / 100
    return timed


@lru_cache(maxsize=16)
def _first_budget(robot: Robot, deviation: float, has_corrections: bool, is_quickest: bool) -> tuple[Window, Budget]:
    window, acceleration = choose_window(robot.limits, deviation)
    return window, Budget(
        velocity=_SPEED_SHARE * robot.limits.max_velocity,
        acceleration=acceleration * (_SHARE_WITH_CORRECTIONS if has_corrections else _ACCELERATION_SHARE),
        effort=None,
        tool_speed=_SPEED_SHARE * robot.max_tool_speed,
        # Between two samples, a step in velocity looks like half a step's acceleration. That wins back one step.
        head_start=STEP / 2 if is_quickest else 0.0,
    )


def _as_it_is(request: Request) -> Timed | None:
    """The path at its one finite pace, if it starts and ends as it must and keeps every limit."""
    (knots, spline), paces = request.path, set(request.paces.tolist())
    if math.isinf(pace := paces.pop()) or paces:
        return None
    first, last, duration = float(knots[0]), float(knots[-1]), request.duration
    seconds = (last - first) / pace
    (steps, step), stretch = _steps(seconds, duration), max((duration or 0.0) / seconds, 1.0)
    real_knots, times = np.empty(len(knots)), np.empty(2 * len(knots))
    times = times[: onto_grid(knots, stretch / pace, step, steps, real_knots, times)]
    states = states_at(real_knots, spline, times)
    if pin_ends(spline, request.start, states) > _ROUNDING:
        return None
    timeline = Timeline(np.array((first, last)), np.array((0.0, seconds * stretch)))
    timed = _checked(request, times, states, timeline, stretch)
    return timed if timed.failure is None or timed.failure.kind == "position" else None


def _attempt(request: Request, window: Window, budget: Budget, merging: float, holding: bool) -> Timed:
    robot, path, paces, loads, marks, start, duration, *_ = request
    q = path.spline[0, 0]
    begin, pace, history = float(path.knots[0]), math.nan, q
    if len(start):
        begin, pace, history = run_up(path, window, start[0], start[1], holding)
    grid = lay_grid(path, paces, budget, begin)
    too_heavy = None
    if budget.effort is not None:
        weights = robot.dynamics.holding_torques(grid.states[0], grid.nominal, loads)
        too_heavy = weight_failure(robot, weights, "A pose on the way", budget.effort)
    profile = quickest_profile(robot, grid, budget._replace(effort=None) if too_heavy else budget, loads, pace)

    needed = float(profile.times[-1]) + 2 * window.lead
    (steps, step), stretch = _steps(needed, duration), 1.0
    if budget.head_start or (duration is not None and duration > needed):  # it must end exactly on a sample
        window = Window(window.width, step)
        stretch = (steps * step - 2 * window.lead) / profile.times[-1]
        profile = Profile(profile.nominal, profile.paces / stretch, profile.times * stretch)
    points, timeline = control_points(path, profile, window, steps, history)
    mark_times = timeline.times_of(marks)
    if len(marks):
        pull_to_marks(points, window, mark_times, evaluate(*path, marks))
    strayed = 0.0
    if len(start):
        points, strayed = join(points, first_points(np.array([q, *start]), step), window, robot.limits)
        timeline.times[-1] = (len(points) - 3) * step

    states = knot_states(points, step)
    kept = np.zeros(states.shape[1], bool)
    if len(marks):
        before = np.minimum(mark_times / step, len(kept) - 2).astype(np.int64)
        kept[before] = kept[before + 1] = True
    chosen = needed_knots(states, step, robot.limits, merging, kept)
    states = states.take(chosen, axis=1)
    pin_ends(path.spline, start, states)
    timed = _checked(request, step * chosen.astype(np.float64), states, timeline, stretch)
    if too_heavy:
        timed.failure = too_heavy
    elif timed.failure is None and strayed > _MOST_JOINING:
        timed.failure = Failure("acceleration", "The arm is moving too fast to keep to the path.", amount=strayed)
    elif timed.failure is None and len(marks):
        misses = np.abs(timed.trajectory.at(mark_times) - evaluate(*path, marks)).max(axis=1)
        if misses.max() > MARK_TOLERANCE:
            time = float(mark_times[misses.argmax()])
            timed.failure = Failure(
                "acceleration", f"The arm is too fast to pass its point at t = {time:.2f} s.", time=time
            )
    return timed


def _checked(request: Request, times: Floats, states: Floats, timeline: Timeline, stretch: float) -> Timed:
    robot = request.robot
    if request.goal is not None and math.dist(request.goal, states[0, -1].tolist()) < 1e-12:
        states[0, -1] = request.goal
    timed = Timed(Trajectory.from_states(robot.joint_names, times, states), timeline, request, None, stretch)
    timed.failure = limit_failure(robot, timed.trajectory, timed.loads)
    return timed


def _steps(needed: float, duration: float | None) -> tuple[int, float]:
    """How many steps the motion takes, and their length."""
    if not max(needed, duration or 0.0) <= _LONGEST:
        raise SkillplanError(f"The motion would take {max(needed, duration or 0.0):g} s; the most is {_LONGEST:g} s.")
    steps = max(math.ceil(needed / STEP - 1e-6), 1)
    if duration is None or duration < needed - 1e-9:
        return steps, STEP
    steps = int(step_counts(duration, DEFAULT_RATE, stretching=True))
    return steps, duration / steps


def _tightened(budget: Budget, timed: Timed, window: Window) -> Budget:
    """Torque enters only once it is found to matter. Other failures take more headroom, above all where they are."""
    failure, effort, budget = timed.failure, budget.effort, budget._replace(head_start=0.0)
    assert failure is not None and failure.time is not None
    if failure.kind == "torque":
        if effort is None:
            return budget._replace(effort=_EFFORT_SHARE)
        budget = budget._replace(effort=0.995 * effort)
    elif failure.kind == "tool speed":
        budget = budget._replace(tool_speed=0.99 * budget.tool_speed)
    elif failure.kind == "velocity":
        budget = budget._replace(velocity=0.99 * budget.velocity)
    begin, end = timed.timeline.nominal_at([failure.time - window.mark_reach / 2, failure.time + window.mark_reach / 2])
    return budget._replace(acceleration=0.98 * budget.acceleration, eased=(*budget.eased, (begin, end)))
