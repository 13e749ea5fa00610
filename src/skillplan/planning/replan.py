"""A new plan for an arm that is already moving."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from skillplan.collision.checker import EMPTY_SCENE
from skillplan.errors import SkillplanError
from skillplan.geometry.arrays import Floats, checked_size
from skillplan.geometry.splines import states_at
from skillplan.planning.plan import Plan
from skillplan.planning.query import Objects
from skillplan.planning.resumption import Resumption
from skillplan.planning.steps import answer
from skillplan.planning.target import Target
from skillplan.scene.scene import Scene


def replan(
    plan: Plan,
    at: float,
    *,
    scene: Scene | None = None,
    objects: Objects = None,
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
    robot, duration = plan.robot, plan.trajectory.duration
    if checked_size(at, "The time to replan at", allow_zero=True) > duration - 0.001:
        raise SkillplanError(f"The plan ends at {duration:.2f} s, so nothing is left of it at {at:g} s.")
    step, (offset, old) = [pair for pair in enumerate(plan.solutions()) if pair[1][0] <= at + 0.001][-1]
    (query, skill, _), at = plan.parts[step], max(at - offset, 0.0)

    q, rate, acceleration = states_at(old.timed.trajectory.times, old.timed.trajectory.spline, np.array([at]))[:, 0]
    turns = np.zeros(len(q))
    if position is not None:
        measured = robot.checked_joints(position, "The position")
        q, turns = measured, robot.whole_turns(measured - q)
    if velocity is not None:
        rate = robot.checked_joints(velocity, "The velocity")
        acceleration *= rate.any()  # an arm that has been stopped is at rest
    if isinstance(objects, Mapping) and isinstance(query.objects, Mapping):
        objects = {**query.objects, **objects}
    is_measured = position is not None or velocity is not None
    resumes = Resumption(old, query.scene or EMPTY_SCENE, skill, query.objects, at, q, rate, acceleration, is_measured)
    ahead = [_wound(target, turns) for _, time, target in old.course.waypoints if time > resumes.time]
    return answer(
        replace(
            query,
            start=q,
            scene=query.scene if scene is None else scene,
            objects=query.objects if objects is None else objects,
            goal=None if query.goal is None else ahead.pop(),
            via=ahead,
            world=old.state_at(at) if query.world or len(old.world.modes) > 1 else None,
            resumes=resumes,
        )
    )


def _wound(target: Target, turns: Floats) -> Target:
    """Continuous joints shift by whole turns, to meet a measured position that a driver may have wrapped."""
    return Target(**{**vars(target), "joints": target.joints + turns}) if target.joints and turns.any() else target
