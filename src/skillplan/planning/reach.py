"""Configurations that put the tool where it must be, on any inverse-kinematics branch."""

from __future__ import annotations

import numpy as np

from skillplan.geometry.arrays import Floats
from skillplan.planning.ik import ARM, follow
from skillplan.planning.query import Problem
from skillplan.planning.target import Target
from skillplan.planning.verdict import Failure, contact_failure

_SEEDS = 16  # in a batch
_BATCHES = 24
_KEPT = 4
_REACHED = 0.005  # weighted m
_ROOM = 0.002  # m; less counts as contact


class DeadEndError(Exception):
    """No seed can be made, for the reason in `failure`."""

    def __init__(self, failure: Failure, *, final: bool) -> None:
        super().__init__(failure.message)
        self.failure, self.final = failure, final


def tracks(
    problem: Problem, near: Floats, poses: Floats, weights: Floats, name: str, spread: float, leeway: float = 0.0
) -> Floats:
    """A few free joint paths (T, P, joints) through tool poses (P, 7), those that begin nearest to `near` first.

    Seeds lie about `spread` radians from `near` at first, and ever wider. `leeway` is the weighted metres by
    which the poses may be missed. `name` is as in "The goal".
    """
    robot, checker, rng = problem.robot, problem.checker, problem.rng
    closest, least_blocked = np.inf, None
    for batch in range(_BATCHES):
        seeds = near + rng.normal(size=(_SEEDS, len(near))) * min(spread * 1.3**batch, 2.0)
        seeds[0] = near if batch == 0 else seeds[0]
        entries = follow(robot, seeds, poses[:1], weights[:1], 30)[0][:, 0]
        entries -= np.where(robot.continuous, np.round((entries - near) / (2 * np.pi)) * 2 * np.pi, 0.0)
        paths, errors = follow(robot, entries, poses, weights, 6)
        misses = errors.max(axis=1)
        closest = min(closest, float(misses.min()))
        paths = paths[misses < _REACHED + leeway]
        travel = np.abs(paths[:, 0] - near).sum(axis=1) + np.abs(paths[:, 1:] - paths[:, :-1]).sum(axis=(1, 2))
        free = []
        for path in paths[travel.argsort()]:
            gaps = checker.distances(path[:1], _ROOM).min(axis=1, initial=_ROOM)
            if gaps[0] >= _ROOM:
                gaps = checker.distances(path, _ROOM).min(axis=1, initial=_ROOM)
            # As the search drags on, shallow contact is left for the solver to mend.
            if gaps[0] > 1e-3 and gaps.min() >= _ROOM - 0.001 * batch and not checker.enclosed(path[0]):
                free.append(path)
            elif least_blocked is None or gaps.min() > least_blocked[0]:
                least_blocked = gaps.min(), path[gaps.argmin()]
            if len(free) == _KEPT:
                break
        if free:
            return np.array(free)
    if least_blocked and (contact := checker.nearest(least_blocked[1], _ROOM) or checker.enclosed(least_blocked[1])):
        raise DeadEndError(contact_failure(contact, None, f"{name} is blocked: at best, "), final=False)
    message = f"{name} is out of reach: within its joint limits, the tool misses it by {1e3 * closest:.0f} mm."
    raise DeadEndError(Failure("unreachable", message, robot.tool, None, None, closest), final=closest > 0.05)


def configurations(problem: Problem, target: Target, near: Floats, name: str, spread: float) -> Floats:
    """Free configurations (C, joints) that meet a target, nearest first."""
    if target.joints is not None:
        return np.array([target.joints])
    weights = np.diag(np.repeat([float(target.position is not None), ARM * (target.orientation is not None)], 3))
    leeway = target.tolerance + ARM * target.angle_tolerance
    return tracks(problem, near, target.pose_row[None], weights[None], name, spread, leeway)[:, 0]


def middle(problem: Problem) -> Floats:
    """The configuration half-way between the joint limits."""
    robot = problem.robot
    centre: Floats = (np.nan_to_num(robot.lower, neginf=-np.pi) + np.nan_to_num(robot.upper, posinf=np.pi)) / 2
    return centre
