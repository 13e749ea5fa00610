"""The ways in which a hand can do the same work."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from skillplan.geometry.pose import Pose
from skillplan.scene.scene import Scene
from skillplan.skill.handling.gripper import Hold
from skillplan.skill.handling.record import Handling
from skillplan.skill.handling.surroundings import Surroundings
from skillplan.skill.handling.transforms import pose_of
from skillplan.skill.route import Route
from skillplan.task.clamping import TOUCH
from skillplan.task.cues import Contacts, Cues
from skillplan.task.hand import Hand

_MOST_BACK_OFF = 0.004  # m by which a hand may grasp less deeply, to keep its fingertips off the support
_UPRIGHT = 0.98  # the cosine between an object's axis and the vertical


class Grip(NamedTuple):
    """Stages `first` to `last` share one of the `alternatives`: poses to post-multiply onto the tool's.

    The first `favoured` are as good as each other. The rest are for when those fail.
    """

    first: int
    last: int
    alternatives: tuple[Pose, ...]
    favoured: int = 2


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


def quarter_turn(handling: Handling, scene: Scene, holds: list[Hold]) -> Pose | None:
    """The tool's displacement that grasps a load from its next side, if it looks the same from there.

    The load is put down just as it was taught to be, so this holds for one whose sides differ by a label, too.
    """
    name = holds[0].object if len(holds) == 1 else None
    if name is None or name not in scene.names or not holds[0].loose or not holds[0].closing:
        return None
    if any(hold.object == name for hold in handling.holds[: handling.holds.index(holds[0])]):
        return None
    X_WO = scene.obstacles[scene.index(name)].pose
    ups = np.abs(X_WO.matrix[2, :3])
    turn = Pose(orientation=(np.eye(4)[np.argmax(ups)] + np.eye(4)[3]) / math.sqrt(2))
    turned = (X_WO @ turn).apply(Surroundings(scene, {}).surface(name))
    # The points of a compound's parts may lie inside other parts.
    if ups.max() < _UPRIGHT or scene.only([name]).distance(turned).max() > TOUCH / 2:
        return None
    X_TO = pose_of(handling.tool[holds[0].closing[1]]).inverse() @ X_WO
    return X_TO @ turn @ X_TO.inverse()
