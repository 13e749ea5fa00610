"""The ways in which a hand can do the same work."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from skillplan.collision.checker import Checker
from skillplan.collision.mode import Mode
from skillplan.geometry.arrays import Floats
from skillplan.geometry.pose import Pose
from skillplan.geometry.shapes import Shape
from skillplan.robot.tool_error import QUATERNION
from skillplan.scene.scene import Scene
from skillplan.skill.cleaning import continuous_signs
from skillplan.skill.handling.gripper import Hold
from skillplan.skill.handling.record import Handling
from skillplan.skill.handling.surroundings import Surroundings
from skillplan.skill.handling.transforms import pose_of, rows_at
from skillplan.skill.quaternions import normalised
from skillplan.skill.route import Route
from skillplan.task.clamping import TOUCH, grasp_of
from skillplan.task.cues import Contacts, Cues
from skillplan.task.flying import joints_at
from skillplan.task.hand import Hand

STEPS = 6  # between two pieces of work, when grips are compared
_MOST_BACK_OFF = 0.004  # m by which a hand may grasp less deeply, to keep its fingertips off the support
_SHALLOWER = 0.012  # m, if the load would be held even twice as much less deeply
_SAME_WIDTH = 0.1  # of the stroke
_FAR_AWAY = Pose((0.0, 0.0, 1e3))
_UPRIGHT = 0.98  # the cosine between an object's axis and the vertical


class Grip(NamedTuple):
    """Stages `first` to `last` share one of the `alternatives`: poses to post-multiply onto the tool's.

    Those at the places in `favoured` are as good as each other. The rest are for when those fail.
    """

    first: int
    last: int
    alternatives: tuple[Pose, ...]
    favoured: tuple[int, ...] = (0,)


def turnable(route: Route, cues: Cues) -> list[tuple[int, int]]:
    """The first and last stage of each run of stages that the hand has to do one way round.

    It can be turned only where it travels afresh and empty, and only in a skill that is about objects.
    """
    count = len(route.phases)
    if not cues.holds and not cues.pushes:
        return []
    runs: list[tuple[int, int]] = []
    for index, stage in enumerate(route.stages):
        holding = any(hold.span(count)[0] < stage.last and hold.span(count)[1] > stage.first for hold in cues.holds)
        if holding or not stage.afresh:
            joins = bool(runs) and runs[-1][1] == index - 1
            runs.append((runs.pop()[0] if joins else index, index))
    return runs


def back_off(hand: Hand, gaps: list[Contacts], holds: list[Hold]) -> Pose | None:
    """The move along the tool's axis that takes the fingertips off what a loose load stands on, if a little will do."""
    if hand.jaws is None or not holds or not all(hold.loose and hold.closing for hold in holds):
        return None
    fingers, loads = {*hand.jaws.sides[0], *hand.jaws.sides[1]}, {hold.object for hold in holds}
    near = [gap for found in gaps for (link, other), gap in found.items() if link in fingers and other not in loads]
    return Pose(-min(TOUCH - min(near), _MOST_BACK_OFF) * hand.forward) if near else None


def other_grasps(hand: Hand, handling: Handling, scene: Scene, holds: list[Hold]) -> list[Pose]:
    """Displacements of the tool that hold a load as well as the taught grasp does: less deeply, or by its next side.

    The load itself still goes just as it was taught to.
    """
    name = holds[0].object if len(holds) == 1 else None
    if hand.jaws is None or name not in scene.names or not holds[0].loose or not holds[0].closing:
        return []
    shape = scene.obstacles[scene.index(str(name))]
    if not isinstance(shape, Shape) or any(
        hold.object == name for hold in handling.holds[: handling.holds.index(holds[0])]
    ):
        return []
    X_TO, found = pose_of(handling.tool[holds[0].closing[1]]).inverse() @ shape.pose, []
    taught, shallow = (
        grasp_of(hand, tuple(hand.strokes), shape, Pose(depth * hand.forward) @ X_TO) for depth in (0, 2 * _SHALLOWER)
    )
    if taught and shallow and abs(shallow.stop - taught.stop) < _SAME_WIDTH:
        found.append(Pose(-_SHALLOWER * hand.forward))
    ups = np.abs(shape.pose.matrix[2, :3])
    turn = Pose(orientation=np.eye(4)[np.argmax(ups)] + np.eye(4)[3])
    turned = (shape.pose @ turn).apply(Surroundings(scene, {}).surface(shape.name))
    if ups.max() > _UPRIGHT and scene.only([shape.name]).distance(turned).max() < TOUCH / 2:
        found.append(X_TO @ turn @ X_TO.inverse())
    return found


def with_room(grip: Grip, hand: Hand, scene: Scene, tool: Pose, mode: Mode, load: str | None) -> Grip:
    """The grip, favouring the first of its grasps for which the open hand has room at the taught pose `tool`."""
    aside = replace(mode, poses={**mode.poses, load: (_FAR_AWAY, _FAR_AWAY)}) if load in scene.names and load else mode
    checker, count = Checker(hand.flying, scene, [aside]), len(grip.favoured)
    for first in range(0, len(grip.alternatives), count):
        poses = [tool @ each for each in grip.alternatives[first : first + count]]
        roomy = np.flatnonzero(checker.distances(joints_at(poses), TOUCH / 2).min(axis=1) >= TOUCH / 2)
        if len(roomy):
            return grip._replace(favoured=tuple((first + roomy).tolist()))
    return grip


def in_steps(poses: Floats) -> Floats:
    """The short way from each of the wanted poses (P, 10) to the next, in `STEPS` steps each.

    Inverse kinematics keeps to its branch along it, where one leap could flip the wrist.
    """
    poses[:, QUATERNION] = continuous_signs(poses[:, QUATERNION])
    way = rows_at(poses, np.arange(1, STEPS * (len(poses) - 1) + 1) / STEPS)
    way[:, QUATERNION] = normalised(way[:, QUATERNION])
    return way
