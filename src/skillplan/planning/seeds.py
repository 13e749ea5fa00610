"""First guesses for the solver, cheapest first."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count, pairwise

import numpy as np

from skillplan.errors import SkillplanError
from skillplan.geometry.arrays import Floats
from skillplan.geometry.rotations import quaternion_of
from skillplan.planning.draft import Draft, along, arc_lengths, chain_through, list_stops
from skillplan.planning.guide import Guide
from skillplan.planning.ik import follow
from skillplan.planning.query import Problem
from skillplan.planning.reach import DeadEndError, configurations, middle, tracks
from skillplan.planning.rrt import connect
from skillplan.planning.target import Target
from skillplan.planning.verdict import Failure
from skillplan.robot.kinematics import world_frames
from skillplan.skill.route import Observation, Route

Seed = Callable[[], Draft]  # may raise DeadEndError

_SAMPLES = 2048  # of the first search for a way; later ones get more
_KNOT_SPACING = 0.45  # rad along a move
_MOVE_KNOTS = 8, 40


def seeds(problem: Problem, resumed: Guide | None = None) -> Iterator[Seed]:
    """Without end, and the same for the same seed. Each route gets its turn, the most likely first."""
    if problem.skill is None:
        for attempt in count():
            yield partial(_move, problem, attempt)
        return
    guides = [
        resumed if resumed and resumed.route is route else make_guide(problem, route) for route in problem.skill.routes
    ]
    if len(guides) > 1:
        guides.sort(key=lambda guide: -guide.route.log_likelihood(guide.observations))
    for guide in guides:
        yield partial(_along_the_mean, problem, guide)
    for attempt in count():
        for guide in guides:
            yield partial(_around_obstacles, problem, guide, attempt)


def make_guide(problem: Problem, route: Route) -> Guide:
    targets = [_observed(problem, target, route, target.phase) for target in problem.via]
    if problem.goal:
        targets.append(_observed(problem, problem.goal, route, 1.0))
    return Guide(route, _observed(problem, problem.start, route, problem.phase), targets)


def skill_draft(problem: Problem, guide: Guide, positions: Floats) -> Draft:
    times = (guide.phases - problem.phase) * (problem.duration or guide.route.duration)
    stops = list_stops(problem, [(phase - problem.phase) / (1 - problem.phase) for phase in guide.target_phases])
    return Draft(chain_through(problem, times, positions), stops, guide)


def _observed(problem: Problem, target: Target, route: Route, phase: float | None) -> Observation:
    position, orientation = target.position, target.orientation
    if target.joints is not None:
        frame = world_frames(problem.robot.joints, np.array(target.joints))[-1].tolist()
        position, orientation = frame[3], quaternion_of(frame)
    if route.orientations is None:
        if position is None:
            raise SkillplanError("This skill has no orientations, so each of its targets needs a position.")
        orientation = None
    phase = route.nearest_phase(position, orientation) if phase is None else phase
    return Observation(phase, position, orientation, target.tolerance, target.angle_tolerance)


def _start(problem: Problem, attempt: int) -> Floats:
    options = (
        configurations(problem, problem.start, middle(problem), "The start", 1.0)
        if problem.start.joints is None
        else np.array([problem.start.joints])
    )
    start: Floats = options[attempt % len(options)]
    return start


def _along_the_mean(problem: Problem, guide: Guide) -> Draft:
    """Inverse kinematics along the path that the skill expects, blind to obstacles."""
    paths, _ = follow(problem.robot, _start(problem, 0)[None], guide.poses, guide.outline.ik_weights[guide.knots], 4)
    return skill_draft(problem, guide, paths[0])


def _around_obstacles(problem: Problem, guide: Guide, attempt: int) -> Draft:
    """A free branch through each stretch that must be kept, and sampled ways between them."""
    anchors, weights = guide.anchors, guide.outline.ik_weights[guide.knots]
    progress = arc_lengths(anchors[:, :3]) + 0.3 * arc_lengths(anchors[:, :3])[-1] * guide.phases + 1e-6 * guide.phases
    positions = np.empty((len(anchors), len(problem.robot.joint_names)))
    positions[0] = _start(problem, attempt + 1)
    done = 0
    for first, end in _stretches(problem, guide):
        blind = follow(problem.robot, positions[[done]], anchors[done : first + 1], weights[done : first + 1], 4)[0][
            0, -1
        ]
        if end == len(anchors) and problem.goal and problem.goal.joints is not None:
            backward = slice(end - 1, first - 1, -1)
            options = follow(
                problem.robot, np.array([problem.goal.joints]), anchors[backward].copy(), weights[backward].copy(), 6
            )[0][:, ::-1]
        else:
            options = tracks(
                problem, blind, anchors[first:end], weights[first:end], "The skill", 0.3 + 0.15 * attempt, guide.leeway
            )
        way, chosen = _way(problem, positions[done], options[:, 0], attempt, "the constrained part of the skill")
        shares = (progress[done:first] - progress[done]) / (progress[first] - progress[done])
        positions[done:first], positions[first:end] = along(way, shares * arc_lengths(way)[-1]), options[chosen]
        done = end - 1
    return skill_draft(problem, guide, positions)


def _stretches(problem: Problem, guide: Guide) -> list[tuple[int, int]]:
    """The first and end knot of each run that is anchored, is a via-point or ends the motion."""
    kept = guide.anchored
    for phase in guide.target_phases:
        kept[np.abs(guide.phases - phase).argmin()] = True
    kept[0], kept[-1] = False, True
    edges = np.flatnonzero(np.diff(kept, append=False)) + 1
    return list(zip(edges[::2].tolist(), edges[1::2].tolist()))


def _way(problem: Problem, start: Floats, goals: Floats, attempt: int, name: str) -> tuple[Floats, int]:
    found = connect(problem.checker, start, goals, problem.rng, _SAMPLES * min(attempt + 1, 3))
    if found is None:
        raise DeadEndError(
            Failure("blocked", f"No way to {name} was found: obstacles seem to wall it in."), final=False
        )
    return found


def _move(problem: Problem, attempt: int) -> Draft:
    """A sampled way through the via-points to the goal; straight wherever that is free."""
    assert problem.goal
    legs = [_start(problem, attempt)[None]]
    for target, name in [
        *((via, f"via-point {i}") for i, via in enumerate(problem.via, 1)),
        (problem.goal, "the goal"),
    ]:
        here = legs[-1][-1]
        goals = configurations(problem, target, here, name.capitalize(), 0.5 + 0.2 * attempt)
        legs.append(_way(problem, here, goals, attempt, name)[0][1:])
    path = np.concatenate(legs)
    lengths = arc_lengths(path)
    marks = lengths[np.cumsum([len(leg) for leg in legs]) - 1] / max(lengths[-1], 1e-9)
    # The distance covered follows 3s² − 2s³, which starts and ends at rest.
    natural = [0.5 - math.sin(math.asin(1 - 2 * min(mark, 1)) / 3) for mark in marks[1:-1]]
    shares = [
        min(max(share, 0.02), 0.98) if via.phase is None else via.phase for via, share in zip(problem.via, natural)
    ]
    if any(a >= b for a, b in pairwise([0, *shares, 1])) and any(via.phase is not None for via in problem.via):
        raise SkillplanError("The phases of a move's via-points must increase, and lie between those of its ends.")
    knots = int(min(max(lengths[-1] / _KNOT_SPACING * (1 + attempt / 3), _MOVE_KNOTS[0]), _MOVE_KNOTS[1])) + 3 * len(
        shares
    )
    grid = np.arange(knots) / (knots - 1)
    eased = np.interp(grid, [0, *shares, 1], [0, *natural, 1])
    positions = along(path, eased * eased * (3 - 2 * eased) * lengths[-1])
    return Draft(
        chain_through(problem, grid * (problem.duration or _brisk_duration(problem, path)), positions),
        list_stops(problem, shares),
    )


def _brisk_duration(problem: Problem, path: Floats) -> float:
    """About the least that the limits allow, with time to stop if the arm is moving."""
    robot, travel = problem.robot, np.abs(path[1:] - path[:-1]).sum(axis=0)
    braking = 0.0 if problem.velocity is None else (np.abs(problem.velocity) / robot.max_acceleration).max()
    return float(
        max((1.5 * travel / robot.max_velocity).max(), np.sqrt(6 * travel / robot.max_acceleration).max(), 0.1)
        + 2 * braking
    )
