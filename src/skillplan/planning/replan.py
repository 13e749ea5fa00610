"""A new plan for an arm that is already moving."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from skillplan.errors import SkillplanError
from skillplan.geometry.arrays import Floats, checked_size
from skillplan.geometry.pose import Pose
from skillplan.geometry.splines import evaluate
from skillplan.inference.chain import Chain
from skillplan.planning.draft import Draft, list_stops
from skillplan.planning.outline import Outline
from skillplan.planning.plan import Plan
from skillplan.planning.query import Problem
from skillplan.planning.resumption import resume
from skillplan.planning.search import search
from skillplan.planning.target import Target
from skillplan.scene.scene import Scene

_LEAST_KNOTS = 5
_LEAST_LEFT = 0.001  # s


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
    if not isinstance(plan, Plan):
        raise SkillplanError(f"replan needs a Plan, not {type(plan).__name__}.")
    old = plan.solved()
    draft, duration = old.draft, old.trajectory.duration
    if checked_size(at, "The time to replan at", allow_zero=True) > duration - _LEAST_LEFT:
        raise SkillplanError(f"The plan ends at {duration:.2f} s, so nothing is left of it at {at:g} s.")
    share, guide = at / duration, draft.guide
    phase = plan.start_phase + share * (1 - plan.start_phase) if guide else 0.0
    if isinstance(objects, Mapping) and isinstance(plan.query.objects, Mapping):
        objects = {**plan.query.objects, **objects}
    skill = plan.skill.place(objects) if plan.skill and objects is not None else plan.skill
    route = skill.routes[plan.skill.routes.index(guide.route)] if skill and plan.skill and guide else None

    left = duration - at
    times = (
        (Outline.of(route).knots_from(phase)[1] - phase) * (left / (1 - phase))
        if route
        else _times_after(draft.chain, at)
    )
    remainder = _remainder(draft.chain, old.trajectory.spline, at, times)
    states = remainder.states.copy()
    start, rate = states[0].reshape(2, -1)
    if position is not None:
        start[:] = plan.robot.checked_joints(position, "The position")
    if velocity is not None:
        rate[:] = plan.robot.checked_joints(velocity, "The velocity")

    ahead = [(stop.target, (stop.share - share) / (1 - share)) for stop in draft.stops if share < stop.share < 1]
    query = replace(
        plan.query,
        start=start.copy(),
        scene=plan.scene if scene is None else scene,
        objects=plan.query.objects if objects is None else objects,
        via=[Target(**{**vars(target), "phase": phase + due * (1 - phase)}) for target, due in ahead],
        duration=left / (1 - phase) if guide or plan.query.duration else None,
    )
    problem = Problem(query, rate.copy() if rate.any() else None, phase)
    problem.skill = skill
    if guide and route:
        guide = resume(guide, route, remainder, phase, states[0])
    chain = remainder if position is None and velocity is None else remainder.with_states(states)
    warm = Draft(chain, list_stops(problem, [due for _, due in ahead]), guide, nominal=remainder)
    return Plan.of(problem, search(problem, warm))


def _times_after(old: Chain, at: float) -> Floats:
    """The old support times counted from `at`, with more between them once few are left."""
    times = np.append(0.0, old.times[old.times >= at + _LEAST_LEFT / 2] - at)
    while len(times) < _LEAST_KNOTS:
        longest = int(np.diff(times).argmax())
        times = np.insert(times, longest + 1, times[longest : longest + 2].mean())
    return times


def _remainder(old: Chain, spline: Floats, at: float, times: Floats) -> Chain:
    """What is left of a chain after `at`, on new support times."""
    states = np.concatenate([evaluate(old.times, spline, at + times, order) for order in (0, 1)], axis=1)
    states[-1] = old.states[-1]
    return Chain(old.robot, times, states)
