"""A new plan for an arm that is already moving."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from skillplan.errors import SkillplanError
from skillplan.geometry.arrays import checked_size
from skillplan.geometry.pose import Pose
from skillplan.geometry.splines import evaluate
from skillplan.inference.chain import Chain
from skillplan.planning.draft import Draft, list_stops
from skillplan.planning.plan import Plan
from skillplan.planning.query import Problem
from skillplan.planning.search import search
from skillplan.planning.seeds import Seed, make_guide, seeds
from skillplan.planning.target import Target
from skillplan.scene.scene import Scene


def replan(
    plan: Plan,
    at: float,
    *,
    scene: Scene | None = None,
    objects: Mapping[str, Pose] | Pose | None = None,
    position: ArrayLike | None = None,
    velocity: ArrayLike | None = None,
) -> Plan:
    """Plan the rest of a motion, starting from the old plan. The new trajectory's time 0 is the old one's `at`.

    Args:
        at: seconds into the old trajectory at which the new one takes over.
        scene, objects: what has changed; the rest of the query stands.
        position, velocity: the arm's joint state at that moment, if not the old trajectory's own.
    """
    old, robot = plan.solved(), plan.robot
    duration = old.trajectory.duration
    if checked_size(at, "The time to replan at", allow_zero=True) >= duration:
        raise SkillplanError(f"The plan ends at {duration:.2f} s, so nothing is left of it at {at:g} s.")
    share = at / duration
    q = old.trajectory.at(at) if position is None else robot.checked_joints(position, "The position")
    rate = old.trajectory.at(at, 1) if velocity is None else robot.checked_joints(velocity, "The velocity")
    phase = plan.start_phase + share * (1 - plan.start_phase) if plan.skill else 0.0
    ahead = [(stop.target, (stop.share - share) / (1 - share)) for stop in old.draft.stops[1:] if share < stop.share < 1]
    if isinstance(objects, Mapping) and isinstance(plan.query.objects, Mapping):
        objects = {**plan.query.objects, **objects}
    query = replace(
        plan.query,
        start=q,
        scene=plan.scene if scene is None else scene,
        objects=plan.query.objects if objects is None else objects,
        via=[replace_phase(target, phase + rest * (1 - phase)) for target, rest in ahead],
        duration=duration / (1 - plan.start_phase) if plan.skill else plan.query.duration and duration - at,
    )
    problem = Problem(query, rate if rate.any() else None, phase)
    if objects is None:
        problem.skill = plan.skill
    return Plan.of(problem, search(problem, _seeds(problem, plan, at, [rest for _, rest in ahead])))


def replace_phase(target: Target, phase: float) -> Target:
    return Target(**{**vars(target), "phase": phase})


def _seeds(problem: Problem, plan: Plan, at: float, via_shares: list[float]) -> Iterator[Seed]:
    yield lambda: _remainder(problem, plan, at, via_shares)
    yield from seeds(problem)


def _remainder(problem: Problem, plan: Plan, at: float, via_shares: list[float]) -> Draft:
    """What is left of the old trajectory, on the same route."""
    old, guide = plan.solved(), None
    trajectory, left = old.trajectory, old.trajectory.duration - at
    if problem.skill and plan.skill and old.draft.guide:
        guide = make_guide(problem, problem.skill.routes[plan.skill.routes.index(old.draft.guide.route)])
        times = (guide.phases - problem.phase) / (1 - problem.phase) * left
    else:
        times = np.linspace(0, left, max(np.count_nonzero(trajectory.times > at) + 1, 6))
    states = np.hstack([evaluate(trajectory.times, trajectory.spline, at + times, order) for order in (0, 1)])
    dofs = states.shape[1] // 2
    states[0, :dofs], states[0, dofs:] = problem.start.joints, 0 if problem.velocity is None else problem.velocity
    states[-1] = old.draft.chain.states[-1]
    return Draft(Chain(problem.robot, times, states), list_stops(problem, via_shares), guide)
