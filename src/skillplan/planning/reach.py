"""What seeds are made of: configurations on any inverse-kinematics branch, and rough ways between them."""

from __future__ import annotations

from itertools import compress

import numpy as np

from skillplan.collision.checker import Checker
from skillplan.errors import listing
from skillplan.factors.pose_error import pose_errors
from skillplan.failure import Failure, contact_failure
from skillplan.geometry.arrays import Floats
from skillplan.planning.ik import METRES_PER_RADIAN, follow
from skillplan.planning.query import Problem
from skillplan.planning.rrt import connect
from skillplan.planning.target import Target
from skillplan.robot.kinematics import tool_at_rest
from skillplan.robot.robot import Robot

_SEEDS = 16  # of inverse kinematics, in a batch
_BATCHES = 24
_WIDENING, _WIDEST = 1.3, 2.0  # of the seeds' spread: per batch, and radians
_FIRST_STEPS, _LATER_STEPS = 30, 6  # of inverse kinematics, to the first pose and from each to the next
_KEPT = 4
_REACHED = 0.005  # weighted m
_CLEARLY_OUT_OF_REACH = 0.03  # weighted m
_ROOM = 0.0003  # m; less counts as contact
_SHALLOW = 0.001  # m of contact that each further batch puts up with
_SAMPLES = 2048  # of the first search for a way; later ones get more


class DeadEndError(Exception):
    """No seed can be made. It is `final` if another try would only say the same."""

    def __init__(self, failure: Failure, *, final: bool = False) -> None:
        super().__init__(failure.message)
        self.failure, self.final = failure, final


def tracks(
    problem: Problem, near: Floats, poses: Floats, weights: Floats, name: str, spread: float, leeway: float
) -> Floats:
    """A few free joint paths (T, P, joints) through tool poses (P, 7), those with the least travel from `near` first.

    Seeds lie about `spread` radians from `near` at first, and ever wider. `leeway` is the weighted metres by
    which the poses may be missed. `name` is as in "The goal".
    """
    robot, checker = problem.robot, problem.checker
    least_miss, widest_gap = np.inf, -np.inf
    least_blocked, nearest_miss = near, (near, poses[0], weights[0])
    for batch in range(_BATCHES):
        seeds = near + problem.rng.normal(size=(_SEEDS, len(near))) * min(spread * _WIDENING**batch, _WIDEST)
        if batch == 0:
            seeds[0] = near
        entries = follow(robot, seeds, poses[:1], weights[:1], _FIRST_STEPS)[0][:, 0]
        entries -= robot.whole_turns(entries - near)
        paths, errors = follow(robot, entries, poses, weights, _LATER_STEPS)
        misses = errors.max(axis=1)
        if misses[best := misses.argmin()] < least_miss:
            worst = errors[best].argmax()
            least_miss, nearest_miss = float(misses[best]), (paths[best, worst], poses[worst], weights[worst])
        paths = paths[misses < _REACHED + leeway]
        travel = np.abs(paths[:, 0] - near).sum(axis=1) + np.abs(np.diff(paths, axis=1)).sum(axis=(1, 2))
        free = []
        for path in paths[travel.argsort()]:
            gaps = _gaps(checker, path)
            # As the search drags on, shallow contact past the entry is left for the solver to mend.
            if gaps[0] >= _ROOM and gaps.min() >= _ROOM - _SHALLOW * batch and not checker.enclosed(path[0]):
                free.append(path)
            elif gaps.min() > widest_gap:
                widest_gap, least_blocked = gaps.min(), path[gaps.argmin()]
            if len(free) == _KEPT:
                break
        if free:
            return np.array(free)
    if widest_gap > -np.inf and (
        contact := checker.nearest(least_blocked, np.where(checker.is_allowed, -np.inf, _ROOM))
        or checker.enclosed(least_blocked)
    ):
        raise DeadEndError(contact_failure(contact, None, f"{name} is blocked: at best, "))
    failure = _out_of_reach(robot, name, *nearest_miss)
    raise DeadEndError(failure, final=least_miss > _CLEARLY_OUT_OF_REACH + leeway)


def _out_of_reach(robot: Robot, name: str, q: Floats, pose: Floats, weights: Floats) -> Failure:
    error = pose_errors(tool_at_rest(robot.joints, q[None]), pose[None])[0][0]
    distance, angle = np.linalg.norm((weights @ error).reshape(2, 3), axis=1) / [1, METRES_PER_RADIAN]
    extent = f"{1e3 * distance:.0f} mm" + (f" and {np.degrees(angle):.0f}°" if angle else "")
    stops = np.minimum(q - robot.lower, robot.upper - q) < 0.02
    cause = f", with {listing(compress(robot.joint_names, stops))} at a limit" if stops.any() else ""
    message = f"{name} is out of reach: at best, {robot.tool!r} misses it by {extent}{cause}."
    return Failure("unreachable", message, robot.tool, amount=float(distance))


def _gaps(checker: Checker, path: Floats) -> Floats:
    """The least distance at each configuration, or at the first alone if that one is in contact."""
    gaps: Floats = checker.distances(path[:1], _ROOM)[:, ~checker.is_allowed].min(axis=1, initial=_ROOM)
    return (
        gaps if gaps[0] < _ROOM else checker.distances(path, _ROOM)[:, ~checker.is_allowed].min(axis=1, initial=_ROOM)
    )


def configurations(problem: Problem, target: Target, near: Floats, name: str, spread: float) -> Floats:
    """Free configurations (C, joints) that meet a target, nearest first."""
    if target.joints is not None:
        return np.array([target.joints])
    weights = np.diag(
        np.repeat([float(target.position is not None), METRES_PER_RADIAN * (target.orientation is not None)], 3)
    )
    leeway = target.tolerance + METRES_PER_RADIAN * target.angle_tolerance
    return tracks(problem, near, target.pose_row[None], weights[None], name, spread, leeway)[:, 0]


def start_configuration(problem: Problem, attempt: int, onward: tuple[Floats, Floats] | None = None) -> Floats:
    """The start's joints. For a start given as a tool target, the branch that best follows the poses of `onward`."""
    robot = problem.robot
    if problem.start.joints is not None:
        return np.array(problem.start.joints)
    middle = (np.nan_to_num(robot.lower, neginf=0.0) + np.nan_to_num(robot.upper, posinf=0.0)) / 2
    options = configurations(problem, problem.start, middle, "The start", spread=1.0)
    choice = attempt % len(options)
    if onward is not None and not attempt:
        paths, errors = follow(robot, options, *onward, _LATER_STEPS)
        travel = np.abs(np.diff(paths, axis=1)).sum(axis=(1, 2))
        choice = (travel + errors.sum(axis=1) / _CLEARLY_OUT_OF_REACH).argmin()
    start: Floats = options[choice]
    return start


def way_to(problem: Problem, start: Floats, options: Floats, name: str, attempt: int) -> tuple[Floats, int]:
    """A free polyline from `start` to one of `options`, and which. `name` is as in "the goal"."""
    found = connect(problem.checker, start, options, problem.rng, _SAMPLES * min(attempt + 1, 3))
    if found is None:
        raise DeadEndError(Failure("blocked", f"No way to {name} was found: obstacles seem to wall it in."))
    return found
