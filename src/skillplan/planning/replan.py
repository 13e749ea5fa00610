"""A new plan for an arm that is already moving."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from skillplan.errors import SkillplanError
from skillplan.geometry.arrays import Floats, checked_size
from skillplan.geometry.pose import Pose
from skillplan.geometry.splines import evaluate
from skillplan.inference.chain import Chain
from skillplan.planning.draft import Draft, Stop, list_stops
from skillplan.planning.outline import Outline
from skillplan.planning.plan import Plan
from skillplan.planning.query import Problem
from skillplan.planning.resumption import resume
from skillplan.planning.search import search
from skillplan.planning.target import Target
from skillplan.scene.scene import Scene

_LEAST_KNOTS = 5
_SLIVER = 0.15  # of the next segment; a knot that follows the start more closely would turn noise into acceleration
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
    old, robot = plan.solved(), plan.robot
    draft, guide, duration = old.draft, old.draft.guide, old.trajectory.duration
    if checked_size(at, "The time to replan at", allow_zero=True) > duration - _LEAST_LEFT:
        raise SkillplanError(f"The plan ends at {duration:.2f} s, so nothing is left of it at {at:g} s.")
    share, left = at / duration, duration - at
    skill, route, phase = plan.skill, None, 0.0
    if guide and plan.skill:
        skill = plan.skill if objects is None else plan.skill.place(objects)
        route, phase = (
            skill.routes[plan.skill.routes.index(guide.route)],
            plan.start_phase + share * (1 - plan.start_phase),
        )
        times = (Outline.of(route).knots_from(phase, guide.phases)[1] - phase) * (left / (1 - phase))
    else:
        times = _times_after(draft.chain, at)
    remainder = _remainder(draft.chain, old.trajectory.spline, at, times)
    stops = [stop._replace(share=(stop.share - share) / (1 - share)) for stop in draft.stops if stop.share > share]

    state = remainder.states[0].copy()
    q, rate = state.reshape(2, -1)
    if position is not None:
        q[:] = robot.checked_joints(position, "The position")
        remainder, stops = _wound(remainder, stops, q)
    if velocity is not None:
        rate[:] = robot.checked_joints(velocity, "The velocity")
    if isinstance(objects, Mapping) and isinstance(plan.query.objects, Mapping):
        objects = {**plan.query.objects, **objects}
    via = [stop for stop in stops if stop.share < 1]
    query = replace(
        plan.query,
        start=q,
        scene=plan.scene if scene is None else scene,
        goal=stops[-1].target if len(stops) > len(via) else None,
        via=[_but(stop.target, phase=phase + stop.share * (1 - phase)) for stop in via],
        objects=plan.query.objects if objects is None else objects,
        duration=left if guide or plan.query.duration else None,
    )
    problem = Problem(query, rate if rate.any() else None, max(phase, 0.0), skill)
    if guide and route:
        guide = resume(guide, route, remainder, phase, state)
    measured = position is not None or velocity is not None
    chain = remainder.with_states(np.vstack([state, remainder.states[1:]])) if measured else remainder
    warm = Draft(chain, list_stops(problem, [stop.share for stop in via]), guide, nominal=remainder)
    return Plan.of(problem, search(problem, warm))


def _wound(chain: Chain, stops: list[Stop], q: Floats) -> tuple[Chain, list[Stop]]:
    """Shift continuous joints by whole turns to meet `q`, which a driver may have wrapped."""
    turns = chain.robot.whole_turns(q - chain.positions[0])
    stops = [
        stop._replace(target=_but(stop.target, joints=stop.target.joints + turns)) if stop.target.joints else stop
        for stop in stops
    ]
    return chain.with_states(chain.states + np.append(turns, 0 * turns)), stops


def _but(target: Target, **changes: Any) -> Target:
    return Target(**{**vars(target), **changes})


def _times_after(old: Chain, at: float) -> Floats:
    """The old support times counted from `at`, with more between them once few are left."""
    inner = old.times[1:-1]
    times: Floats = np.concatenate([[at], inner[inner > at + _SLIVER * (old.times[2:] - inner)], old.times[-1:]]) - at
    while len(times) < _LEAST_KNOTS:
        longest = int(np.diff(times).argmax())
        times = np.insert(times, longest + 1, times[longest : longest + 2].mean())
    return times


def _remainder(old: Chain, spline: Floats, at: float, times: Floats) -> Chain:
    """What is left of a chain after `at`, on new support times."""
    states = np.concatenate([evaluate(old.times, spline, at + times, order) for order in (0, 1)], axis=1)
    states[-1] = old.states[-1]
    return Chain(old.robot, times, states)
