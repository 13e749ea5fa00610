"""The course of a move: travel through its via-points, or work along straight lines between them."""

from __future__ import annotations

import math
from itertools import pairwise

import numpy as np

from skillplan.errors import SkillplanError
from skillplan.factors.corridor import NO_CORRIDOR, Corridor
from skillplan.failure import Failure
from skillplan.geometry.arrays import Floats
from skillplan.geometry.pose import Pose
from skillplan.planning.course import Course, Stage, Waypoint, smoothness_weights
from skillplan.planning.query import Request
from skillplan.planning.settings import LEAST_SEGMENTS, MOST_SEGMENTS, MOVE_SMOOTHNESS, TOOL_KNOT_SPACING
from skillplan.robot.tool_error import FREE_AXIS, POSITION, QUATERNION, pose_error, shifted, span, wanted_at
from skillplan.search.ik import METRES_PER_RADIAN
from skillplan.skill.quaternions import shortest_turns


def move_course(request: Request, start: Floats) -> Course:
    """From the joint positions `start`. The nominal clock runs for the wanted duration, or else for a second."""
    seconds, is_constrained = request.duration or 1.0, request.straight or request.level or request.fixed_orientation
    poses = _tool_poses(request, start) if request.via or is_constrained else np.empty(0)
    times = seconds * (_shares(request, poses) if request.via else np.array([0.0, 1.0]))
    waypoints = tuple(Waypoint(name, time, target) for (name, target), time in zip(request.targets, times[1:].tolist()))
    stages = [Stage("the move", False, 0.0, seconds, is_steady=bool(is_constrained))]
    corridor = NO_CORRIDOR
    if request.straight:
        stages, corridor = _lines(request, poses, times)
    elif is_constrained:
        samples = np.linspace(0, seconds, 4 * MOST_SEGMENTS * len(waypoints))
        corridor = _corridor(request, samples, np.tile(poses[0], (len(samples), 1)))
    is_timed = bool(request.duration) or any(target.phase for target in request.via)
    smoothness = smoothness_weights(MOVE_SMOOTHNESS, seconds)
    return Course(tuple(stages), corridor, 0.0, waypoints, 1.0 if is_timed else math.inf, smoothness, is_timed)


def contradiction(request: Request, course: Course) -> Failure | None:
    """A target whose orientation the move's own constraint forbids."""
    if (angle := request.level or request.fixed_orientation) is None:
        return None
    steady = course.corridor.wanted[0]
    for name, _, target in course.waypoints:
        pose = wanted_at(request.robot.joints, np.array(target.joints)) if target.joints else target.wanted
        turn = math.hypot(*pose_error(Pose(orientation=pose[QUATERNION]).frame, steady)[1])
        if (target.joints or target.orientation) and turn > angle + target.angle_tolerance:
            extent = f"{'tilted' if request.level else 'turned'} {math.degrees(turn):.1f}°"
            message = f"{name} is {extent} from the start, and the move may be off by {math.degrees(angle):.1f}°."
            return Failure("constraint", message, request.robot.tool, amount=turn)
    return None


def _tool_poses(request: Request, start: Floats) -> Floats:
    """(targets + 1, 10) from the start on. What a target leaves free stays as it was."""
    joints = request.robot.joints
    poses = [wanted_at(joints, start)]
    for _, target in request.targets:
        given = np.repeat([bool(target.position), bool(target.orientation), False], [3, 4, 3])
        poses.append(
            wanted_at(joints, np.array(target.joints)) if target.joints else np.where(given, target.wanted, poses[-1])
        )
    return np.array(poses)


def _shares(request: Request, poses: Floats) -> Floats:
    """Of the duration, when the start and each target are due: as given, or else by the distances between them."""
    lengths = np.array([span(first, last) for first, last in pairwise(poses.tolist())]) @ (1, METRES_PER_RADIAN)
    natural = np.append(0.0, (lengths + 0.2 * lengths.mean() + 1e-6).cumsum())
    given = [(at, via.phase) for at, via in zip(natural[1:], request.via) if via.phase is not None]
    if any(early >= late for early, late in pairwise([0, *(phase for _, phase in given), 1])):
        raise SkillplanError("The phases of a move's via-points must increase.")
    return np.asarray(np.interp(natural, *np.transpose([(0, 0), *given, (natural[-1], 1)])))


def _lines(request: Request, poses: Floats, times: Floats) -> tuple[list[Stage], Corridor]:
    """One stage for each line. The tool comes to rest at each corner, and turns evenly in between."""
    stages, sample_times, samples = [], [times[:1]], [poses[:1]]
    steady = request.level or request.fixed_orientation
    for number, (first, last, (_, target)) in enumerate(zip(poses, poses[1:], request.targets), 1):
        change = np.append(last[POSITION] - first[POSITION], shortest_turns(first[QUATERNION], last[QUATERNION]))
        length = math.hypot(*change[:3]) + METRES_PER_RADIAN * math.hypot(*change[3:])
        u = np.linspace(0, 1, 4 * min(max(int(length / TOOL_KNOT_SPACING), LEAST_SEGMENTS + 3), MOST_SEGMENTS) + 1)
        shares = u**3 * (10 - 15 * u + 6 * u * u) if request.via or request.duration else u
        line = shifted(np.tile(first, (len(u), 1)), np.outer(shares, change))
        clock = times[number - 1] + u * (times[number] - times[number - 1])
        turning = METRES_PER_RADIAN * bool(steady or target.joints or target.orientation)
        weights = np.tile(np.diag([1.0] * 3 + [turning] * 3), (len(u[::4]), 1, 1))
        stages.append(Stage(f"line {number}", True, clock[0], clock[-1], clock[::4].copy(), line[::4].copy(), weights))
        sample_times.append(clock[1:])
        samples.append(line[1:])
    wanted = np.concatenate(samples)
    wanted[:, QUATERNION] = poses[0, QUATERNION]
    return stages, _corridor(request, np.concatenate(sample_times), wanted)


def _corridor(request: Request, times: Floats, wanted: Floats) -> Corridor:
    angle = request.level or request.fixed_orientation or math.inf
    bounds = np.diag(np.repeat([1 / (request.straight or math.inf), 1 / angle], 3))
    wanted[:, FREE_AXIS] = 0, 0, bool(request.level)
    return Corridor.of(
        times, wanted, np.tile(bounds, (len(times), 1, 1)), np.full(len(times), 1.0 * bool(request.straight))
    )
