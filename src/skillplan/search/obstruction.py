"""Why no track was found: what the best of the failed attempts ran into."""

from __future__ import annotations

import math
from dataclasses import replace
from itertools import compress

import numpy as np

from skillplan.collision.checker import Checker
from skillplan.errors import listing
from skillplan.failure import Failure, contact_failure
from skillplan.geometry.arrays import Floats, Ints
from skillplan.geometry.vectors import load_frame
from skillplan.robot.kinematics import world_frames
from skillplan.robot.robot import Robot
from skillplan.robot.tool_error import FREE_AXIS, pose_error
from skillplan.search.ik import METRES_PER_RADIAN, follow

_AT_LIMIT = 0.002  # rad or m
_IK_STEPS = 40
_LEAST_SEEDS = 500  # before a pose is given up as out of reach
_SEEDS_TIMES_MISS = 100.0  # weighted m; the nearer the miss, the more seeds must agree on it
_ENOUGH_TO_TELL = 100  # seeds, which have then come near every common branch
_DEEP = 0.003  # m beyond what the leeway could clear


class Obstruction:
    """Keeps the failed attempt that came nearest. The arguments are those of `tracks`."""

    def __init__(
        self, checker: Checker, wanted: Floats, weights: Floats, leeway: Floats, modes: Ints, margins: Floats, name: str
    ) -> None:
        self._checker, self._name = checker, name
        self._wanted, self._weights, self._leeway, self._modes, self._margins = wanted, weights, leeway, modes, margins
        self._attempts: list[tuple[int, float, Floats]] = []
        self._rank = (-math.inf, False, -math.inf)  # of the best attempt: poses passed, whether in reach, nearness
        self._failure = Failure("unreachable", f"{name} is out of reach.")
        self._seeds, self._seeds_needed = 0, math.inf

    def note(self, pose: int, miss: float, q: Floats) -> None:
        """An attempt stopped at `q`, `miss` weighted metres from a pose: infinite for a jump, small for a contact."""
        self._attempts.append((pose, miss, q.copy()))

    def encloses(self, q: Floats) -> bool:
        """Whether a link lies inside a closed mesh at the first pose, which is noted as a failure."""
        contact = self._checker.enclosed(q, int(self._modes[0]))
        if contact and self._rank < (rank := (0, True, -1.0)):
            self._rank, self._failure = rank, contact_failure(contact, None, f"{self._name} is blocked: at best, ")
            self._seeds_needed = math.inf
        return contact is not None

    def failure(self, seeds: int) -> Failure:
        """The best so far, after so many more seeds have failed. It admits to having seen too few."""
        self._seeds += seeds
        farthest = max((pose for pose, _, _ in self._attempts), default=0)
        attempts = [(miss, q) for pose, miss, q in self._attempts if pose == farthest]
        self._attempts.clear()
        if in_reach := [q for miss, q in attempts if miss <= self._leeway[farthest]]:
            self._consider_contacts(farthest, np.array(in_reach))
        elif attempts:
            self._consider_miss(farthest, *min(attempts, key=lambda attempt: attempt[0]))
        if self._seeds >= _ENOUGH_TO_TELL:
            return self._failure
        return replace(self._failure, message=f"{self._failure.message} Not every branch was tried in the time given.")

    @property
    def is_final(self) -> bool:
        """Whether no other seed would do better."""
        return self._seeds >= self._seeds_needed

    def _consider_contacts(self, pose: int, configurations: Floats) -> None:
        checker, margins, mode = self._checker, self._margins[pose], int(self._modes[pose])
        checked = np.flatnonzero(np.isfinite(margins))
        distances = checker.distances(configurations, margins, mode)
        shortfalls = margins[checked] - distances[:, checked]
        # Contacts of the hand are the same on every branch, so the sum tells branches apart where the worst cannot.
        best = shortfalls.sum(axis=1).argmin()
        rank = pose, True, -float(shortfalls[best].sum())
        if rank <= self._rank or not (contact := checker.nearest(configurations[best], margins, mode)):
            return
        self._rank, self._failure = rank, contact_failure(contact, None, f"{self._name} is blocked: at best, ")
        depth = shortfalls[best, (checker.with_hand & ~checker.is_self)[checked]].max(initial=0.0)
        # The leeway lets the tool shift by at most this, and turn by at most this many radians.
        play = self._leeway[pose] / max(np.linalg.svd(self._weights[pose], compute_uv=False)[-1], 1e-9)
        is_stuck = depth > play + _DEEP and not self._wanted[pose, FREE_AXIS].any()
        self._seeds_needed = _ENOUGH_TO_TELL if is_stuck else math.inf

    def _consider_miss(self, pose: int, miss: float, q: Floats) -> None:
        robot, rank = self._checker.robot, (pose, False, -0.99 * miss)
        if (pose, False, -miss) <= self._rank:
            return
        # A track stops where it first misses, which may be far from where it would miss most.
        paths, errors = follow(robot, q[None], self._wanted[pose:], self._weights[pose:], _IK_STEPS)
        excess = errors[0] - self._leeway[pose:]
        worst = int(excess.argmax())
        self._rank, self._seeds_needed = rank, math.inf
        if excess[worst] <= 0:
            message = f"{self._name} cannot be followed in one motion: the arm would have to flip to another posture."
            self._failure = Failure("unreachable", message, robot.tool)
            return
        row = pose + worst
        self._failure = _out_of_reach(robot, self._name, paths[0, worst], self._wanted[row], self._weights[row])
        self._seeds_needed = max(_LEAST_SEEDS, _SEEDS_TIMES_MISS / excess[worst])


def _out_of_reach(robot: Robot, name: str, q: Floats, wanted: Floats, weights: Floats) -> Failure:
    position_first = np.array([weights * np.repeat([1.0, scale], 3) for scale in (0.1, 0.02, 0.0)])
    held = follow(robot, q[None], np.array([wanted] * 3), position_first, _IK_STEPS)
    position_is_in_reach = weights[:, 3:].any() and held[1][0, -1] < 1e-3
    q = held[0][0, -1] if position_is_in_reach else q
    frames = world_frames(robot.joints, q)
    offset, turn = np.array(pose_error(load_frame(frames[-1]), wanted))
    stops = np.minimum(q - robot.lower, robot.upper - q) < _AT_LIMIT
    cause = f", with {listing(compress(robot.joint_names, stops))} at a limit" if stops.any() else ""
    offset, turn = _weighed(weights[:, :3], offset), _weighed(weights[:, 3:] / METRES_PER_RADIAN, turn)
    distance, angle = float(np.linalg.norm(offset)), float(np.linalg.norm(turn))
    if not position_is_in_reach:
        extent = f"{1e3 * distance:.0f} mm" + (f" and {math.degrees(angle):.0f}°" if angle > 0.01 else "")
        message = f"{name} is out of reach: at best, {robot.tool!r} misses it by {extent}{cause}."
        return Failure("unreachable", message, robot.tool, amount=distance)
    spin, heading = abs(turn @ frames[robot.joints["parent"][-1], 2]), abs(turn[2])
    tilt = 0.6 * angle  # what either must exceed to be named
    direction = ("spin about its own axis", "heading", "tilt")[int(np.argmax([spin, 0.99 * heading, tilt]))]
    message = (
        f"{name} is out of reach in its orientation, though not in its position: at best, the {direction} of "
        f"{robot.tool!r} is off by {math.degrees(angle):.1f}°{cause}. Leave that direction free, or move the target."
    )
    return Failure("unreachable", message, robot.tool, amount=angle)


def _weighed(weights: Floats, error: Floats) -> Floats:
    """An error (3,) without the directions that `weights` (6, 3) leave free."""
    kept: Floats = np.linalg.pinv(weights, 1e-3) @ weights @ error
    return kept
