"""A new plan for an arm that is already moving."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from skillplan.collision.checker import EMPTY_SCENE
from skillplan.collision.meeting import fit_scene
from skillplan.errors import SkillplanError
from skillplan.geometry.arrays import Floats, checked_size
from skillplan.geometry.pose import Pose
from skillplan.geometry.splines import states_at
from skillplan.planning.plan import Plan
from skillplan.planning.query import Objects, Step, listed
from skillplan.planning.resumption import Resumption
from skillplan.planning.settings import SPEED_NOISE
from skillplan.planning.steps import answer, as_step
from skillplan.planning.target import Target
from skillplan.scene.scene import Scene
from skillplan.skill.skill import Skill
from skillplan.task.world import WorldState, with_objects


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
        scene, objects: what has changed; the rest of the query stands. An object that the plan has moved, and that
            is given at its old pose again, is where the plan has put it.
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
        slowest, fastest = robot.limits.velocity_range(q)
        if np.abs((allowed := rate.clip(slowest, fastest)) - rate).max() <= SPEED_NOISE * robot.max_velocity.min():
            rate = allowed  # an arm that runs at its limit is as often measured above it as below
        acceleration *= rate.any()  # an arm that has been stopped is at rest
    if query.gripper:
        if (np.abs(rate) > SPEED_NOISE * robot.max_velocity).any():
            raise SkillplanError("The arm stands still while its gripper acts, so no plan can take over at this speed.")
        rate = np.zeros_like(rate)
    if not isinstance(scene, Scene | None):
        raise SkillplanError(f"A Scene is needed, not {type(scene).__name__}.")
    known = query.scene or EMPTY_SCENE
    scene, then = known if scene is None else fit_scene(scene, robot), [as_step(step) for step in listed(query.then)]
    given_scene = plan.given_scene if scene is known else scene
    if scene is not known and isinstance(objects, Mapping | None):
        objects = {**_moved_since_said(plan, step, then, scene), **(objects or {})} or objects
    if isinstance(objects, Mapping) and (later := _of_later_steps(objects, then)):
        scene, then = with_objects(scene, later), [_told(step, later) for step in then]
        objects = {
            name: pose for name, pose in objects.items() if name not in later or (skill and name in skill.objects)
        }
        objects = objects or None
    if isinstance(objects, Mapping):
        objects = {**_said(query.objects, skill), **objects}
    is_measured = position is not None or velocity is not None
    route = skill.routes.index(old.course.lesson.route) if skill and old.course.lesson else 0
    resumes = Resumption(old, known, skill, query.objects, at, q, rate, acceleration, is_measured, route)
    ahead = [_wound(target, turns) for _, time, target in old.course.waypoints if time > resumes.time]
    objects, world = query.objects if objects is None else objects, None
    if query.world or len(old.world.modes) > 1:
        scene, world = _reconciled(old.state_at(at), known, scene, objects if isinstance(objects, Mapping) else {})
    replanned = answer(
        replace(
            query,
            start=q,
            scene=scene,
            objects=objects,
            then=then,
            goal=None if query.goal is None else ahead.pop(),
            via=ahead,
            world=world,
            resumes=resumes,
        )
    )
    return replace(replanned, given_scene=given_scene)


def _said(objects: Objects, skill: Skill | None) -> Mapping[str, Pose]:
    """The poses that an `objects` argument stands for, by name."""
    if isinstance(objects, Pose):
        return skill.objects if skill else {}
    return objects or {}


def _moved_since_said(plan: Plan, step: int, then: list[Step], scene: Scene) -> dict[str, Pose]:
    """Objects that an earlier `objects` placed, and that a new scene has somewhere new: the later word holds."""
    query, skill, _ = plan.parts[step]
    said = {*_said(query.objects, skill), *(name for later in then for name in _said(later.objects, later.skill))}
    if not said:
        return {}
    earlier = [fit_scene(each, plan.robot) for each in (plan.given_scene, query.scene) if each is not None]
    seen = [(each.name, each.pose) for old in earlier for each in old.obstacles if each.name in said]
    return {
        each.name: each.pose for each in scene.obstacles if each.name in said and (each.name, each.pose) not in seen
    }


def _of_later_steps(objects: Mapping[str, Pose], then: list[Step]) -> dict[str, Pose]:
    skills = [step.skill for step in then if step.skill]
    return {
        name: pose
        for name, pose in objects.items()
        if isinstance(pose, Pose) and any(name in skill.objects for skill in skills)
    }


def _told(step: Step, objects: Mapping[str, Pose]) -> Step:
    """A later step, with those of the objects that its skill has."""
    if step.skill is None or not (own := {name: pose for name, pose in objects.items() if name in step.skill.objects}):
        return step
    return replace(step, objects={**step.objects, **own} if isinstance(step.objects, Mapping) else own)


def _reconciled(state: WorldState, old: Scene, new: Scene, objects: Mapping[str, Pose]) -> tuple[Scene, WorldState]:
    """What the plan has done to the world so far, with what the user now says of it.

    A load stays in the hand, whatever the new scene says. Anything else that the new scene moves or lacks is so.
    """
    if unseen := [old.obstacles[old.index(name)] for name in state.loads if name not in new.names]:
        new = Scene([*new.obstacles, *unseen], new.allowed_contacts)
    poses = {}
    for name in state.poses.keys() & new.names:
        before, now = old.obstacles[old.index(name)].pose, objects.get(name, new.obstacles[new.index(name)].pose)
        poses[name] = state.poses[name] if now == before or not isinstance(now, Pose) else now
    gone = set(old.names).difference(new.names)
    return new, replace(
        state, poses=poses, contacts={pair: depth for pair, depth in state.contacts.items() if gone.isdisjoint(pair)}
    )


def _wound(target: Target, turns: Floats) -> Target:
    """Continuous joints shift by whole turns, to meet a measured position that a driver may have wrapped."""
    return Target(**{**vars(target), "joints": target.joints + turns}) if target.joints and turns.any() else target
