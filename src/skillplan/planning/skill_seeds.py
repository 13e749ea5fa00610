"""First guesses for a skill, cheapest first."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import count

import numpy as np

from skillplan.errors import SkillplanError
from skillplan.geometry.arrays import Floats
from skillplan.geometry.rotations import quaternion_of
from skillplan.planning.draft import Draft, Seed, along, arc_lengths, chain_through, list_stops
from skillplan.planning.guide import Guide
from skillplan.planning.ik import follow, matched_velocities
from skillplan.planning.outline import Outline, stretches
from skillplan.planning.query import Problem
from skillplan.planning.reach import configurations, start_configuration, tracks, way_to
from skillplan.planning.target import Target
from skillplan.robot.kinematics import world_frames
from skillplan.skill.route import Observation, Route

_STEPS_PER_KNOT = 4  # of inverse kinematics
_FAITHFUL = 0.01  # weighted m
_STRICT_ATTEMPTS = 2  # after these, the fringe of the band gives way
_SPREAD = 0.15  # rad by which the search for another branch widens with each attempt
_EVENNESS = 0.3  # a way round follows the skill's rhythm, plus this much steady progress
_SAMPLE_EVERY = 3  # attempts; the others sample in joint space


def skill_seeds(problem: Problem, routes: Sequence[Route], resumed: Guide | None = None) -> Iterator[Seed]:
    """Without end. Each route gets its turn, the most likely first; `resumed` stands in for its route's guide."""
    if resumed and problem.phase:  # past the run-up, a change of route would cut across the skill, gripper and all
        may_change = problem.phase < resumed.outline.run_up
        routes = [r for r in routes if r is resumed.route or (may_change and problem.phase < Outline.of(r).run_up)]
    guides = [resumed if resumed and resumed.route is route else _make_guide(problem, route) for route in routes]
    if len(guides) > 1:
        guides.sort(key=lambda guide: -guide.route.log_likelihood(guide.observations))
    for guide in guides:
        yield partial(_along, problem, guide, 0)
    for attempt in count():
        if attempt == _STRICT_ATTEMPTS:
            guides = [guide.relaxed() for guide in guides]
        for guide in guides:
            yield partial(_around_obstacles, problem, guide, attempt)
            if attempt % _SAMPLE_EVERY == _SAMPLE_EVERY - 1:
                yield partial(_along, problem, guide, attempt, guide.draw(problem.rng))


def _make_guide(problem: Problem, route: Route) -> Guide:
    targets = [_observed(problem, target, route, target.phase) for target in problem.via]
    if problem.goal:
        targets.append(_observed(problem, problem.goal, route, 1.0))
    return Guide.of(route, _observed(problem, problem.start, route, problem.phase), targets)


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


def _draft(problem: Problem, guide: Guide, positions: Floats) -> Draft:
    begin = guide.phases[0]
    times = (guide.phases - begin) * (guide.duration(problem.duration) / (1 - begin))
    stops = list_stops(problem, [(phase - begin) / (1 - begin) for phase in guide.target_phases])
    return Draft(chain_through(problem, times, positions), stops, guide)


def _tracked(problem: Problem, q: Floats, poses: Floats, weights: Floats) -> tuple[Floats, float]:
    """A joint path from `q` through the poses, and the most by which it misses one."""
    paths, errors = follow(problem.robot, q[None], poses.copy(), weights.copy(), _STEPS_PER_KNOT)
    return paths[0], float(errors.max())


def _along(problem: Problem, guide: Guide, attempt: int, poses: Floats | None = None) -> Draft:
    """Inverse kinematics along the skill's expected path, or along a sample of it, blind to obstacles."""
    start = start_configuration(problem, attempt, onward=(guide.poses, guide.ik_weights))
    draft = _nominal(problem, guide, start)
    if poses is None:
        return draft
    return _draft(problem, guide, _tracked(problem, start, poses, guide.ik_weights)[0])._replace(nominal=draft.nominal)


def _nominal(problem: Problem, guide: Guide, start: Floats) -> Draft:
    """Centred on a faithful track, the smoothness prior resists detours without flattening the skill itself."""
    weights = guide.ik_weights
    path, miss = _tracked(problem, start, guide.poses, weights)
    draft = _draft(problem, guide, path)
    if miss > _FAITHFUL:
        return draft
    chain, states = draft.chain, draft.chain.states.copy()
    twists = guide.velocities * ((1 - guide.phases[0]) / chain.times[-1])
    matched = matched_velocities(chain.tool.jacobians, chain.velocities, twists, weights)
    states[1:-1, chain.dofs :] = matched[1:-1] * (problem.robot.lower < problem.robot.upper)
    chain = chain.with_states(states)
    return draft._replace(chain=chain, nominal=chain)


def _around_obstacles(problem: Problem, guide: Guide, attempt: int) -> Draft:
    """A free branch through each stretch that must be kept, and sampled ways between them."""
    anchors, weights = guide.anchors, guide.ik_weights
    covered = arc_lengths(anchors[:, :3])
    progress = covered + (_EVENNESS * covered[-1] + 1e-6) * guide.phases
    positions = np.empty((len(anchors), len(problem.robot.joint_names)))
    positions[0] = start_configuration(problem, attempt + 1)
    for name, target in problem.targets:  # if one of these is out of the question, it is to blame and not the skill
        configurations(problem, target, positions[0], name, spread=1.0)
    done = 0
    for first, end in _kept_stretches(guide):
        poses, stretch_weights = anchors[first:end], weights[first:end]
        if end == len(anchors) and problem.goal and problem.goal.joints is not None:
            backward, _ = _tracked(problem, np.array(problem.goal.joints), poses[::-1], stretch_weights[::-1])
            options = backward[None, ::-1]
        else:
            direct, _ = _tracked(problem, positions[done], anchors[done : first + 1], weights[done : first + 1])
            spread = _SPREAD * (2 + attempt)
            options = tracks(problem, direct[-1], poses, stretch_weights, "The skill", spread, guide.leeway)
        way, chosen = way_to(problem, positions[done], options[:, 0], "the constrained part of the skill", attempt)
        shares = (progress[done:first] - progress[done]) / (progress[first] - progress[done])
        positions[done:first], positions[first:end] = along(way, shares * arc_lengths(way)[-1]), options[chosen]
        done = end - 1
    return _draft(problem, guide, positions)._replace(nominal=_nominal(problem, guide, positions[0]).nominal)


def _kept_stretches(guide: Guide) -> list[tuple[int, int]]:
    """The first and end knot of each run that is anchored, is a via-point or ends the motion."""
    kept = guide.anchored
    for phase in guide.target_phases:
        kept[np.abs(guide.phases - phase).argmin()] = True
    kept[0], kept[-1] = False, True
    return stretches(kept)
