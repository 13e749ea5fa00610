"""A new plan for an arm that is already moving."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from skillplan.errors import SkillplanError
from skillplan.geometry.arrays import Floats, checked_size
from skillplan.geometry.pose import Pose
from skillplan.geometry.splines import evaluate, fit_hermite
from skillplan.inference.chain import Chain
from skillplan.planning.draft import Draft, list_stops
from skillplan.planning.guide import Guide
from skillplan.planning.plan import Plan
from skillplan.planning.query import Problem
from skillplan.planning.search import search
from skillplan.planning.skill_seeds import make_guide
from skillplan.planning.target import Target
from skillplan.scene.scene import Scene

_LEAST_KNOTS = 6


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
    state = _states(old.draft.chain, old.trajectory.spline, np.array([at], np.float64)).reshape(2, -1)
    for row, (given, name) in enumerate([(position, "The position"), (velocity, "The velocity")]):
        if given is not None:
            state[row] = robot.checked_joints(given, name)
    phase = plan.start_phase + share * (1 - plan.start_phase) if plan.skill else 0.0
    ahead = [
        stop._replace(share=(stop.share - share) / (1 - share)) for stop in old.draft.stops if share < stop.share < 1
    ]
    if isinstance(objects, Mapping) and isinstance(plan.query.objects, Mapping):
        objects = {**plan.query.objects, **objects}
    query = replace(
        plan.query,
        start=state[0],
        scene=plan.scene if scene is None else scene,
        objects=plan.query.objects if objects is None else objects,
        via=[Target(**{**vars(stop.target), "phase": phase + stop.share * (1 - phase)}) for stop in ahead],
        duration=duration / (1 - plan.start_phase) if plan.skill else plan.query.duration and duration - at,
    )
    problem = Problem(query, state[1] if state[1].any() else None, phase)
    guide = old.draft.guide
    if guide and objects is None:
        problem.skill, guide = plan.skill, guide.resumed(phase)
    elif guide and plan.skill and problem.skill:
        guide = make_guide(problem, problem.skill.routes[plan.skill.routes.index(guide.route)])
    chain = _remainder(old.draft.chain, old.trajectory.spline, at, _new_times(old.draft.chain, at, guide))
    chain.states[0] = state.ravel()
    nominal = old.draft.nominal
    if guide and nominal:
        spline = fit_hermite(nominal.times, [nominal.positions, nominal.velocities])
        nominal = _remainder(nominal, spline, phase - plan.start_phase, guide.phases - phase)
    warm = Draft(chain, list_stops(problem, [stop.share for stop in ahead]), guide, nominal)
    return Plan.of(problem, search(problem, warm))


def _new_times(old: Chain, at: float, guide: Guide | None) -> Floats:
    """The old support times, counted from `at`, less any that come too soon after it."""
    left = old.times[-1] - at
    if guide:
        times: Floats = (guide.phases - guide.phases[0]) * (left / (1 - guide.phases[0]))
        return times
    times = np.append(0.0, old.times[1:][(old.times[1:] + old.times[:-1]) / 2 > at] - at)
    return times if len(times) >= _LEAST_KNOTS else np.linspace(0, left, _LEAST_KNOTS)


def _remainder(old: Chain, spline: Floats, at: float, times: Floats) -> Chain:
    states = _states(old, spline, at + times)
    states[-1] = old.states[-1]
    return Chain(old.robot, times, states)


def _states(chain: Chain, spline: Floats, times: Floats) -> Floats:
    return np.concatenate([evaluate(chain.times, spline, times, order) for order in (0, 1)], axis=1)
