"""What an object stands on, and where it falls."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from skillplan.collision.checker import Checker
from skillplan.collision.mode import Mode
from skillplan.geometry.pose import IDENTITY, Pose
from skillplan.scene.scene import Scene
from skillplan.task.clamping import GIVE, TOUCH
from skillplan.task.flying import flying_point, joints_at

_NEARLY_DOWN = 0.005  # m above a support, within which a load may touch it
_GRAZE = 5e-4  # m of overlap allowed with a neighbour that an object merely leans on
_LONGEST_FALL, _FALL_STRIDES = 1.5, 12  # m; and how many heights are tried at once
_FALL_STRIDE = 0.004  # m


class Ground:
    """All that one object could rest on. The obstacles in `poses` have left their places in the scene."""

    def __init__(self, scene: Scene, name: str, poses: Mapping[str, Pose]) -> None:
        self.name = name
        others = {other: (pose, pose) for other, pose in poses.items() if other != name}
        self._checker = Checker(flying_point(), scene, [Mode(loads={name: IDENTITY}, poses=others)])

    def contacts(self, pose: Pose, *, given: bool) -> dict[tuple[str, str], float]:
        """The contacts that the object may have around a pose: with its supports, which rising takes it away from.

        If the pose is `given` by the scene, whatever overlaps it has there are allowed as well.
        """
        here, raised = self._gaps(pose, [0.0, -_NEARLY_DOWN], 3 * _NEARLY_DOWN)
        contacts = {}
        for other, gap in here.items():
            if gap < _NEARLY_DOWN and raised.get(other, np.inf) - gap > _NEARLY_DOWN / 2:
                contacts[self.name, other] = GIVE + given * max(-gap, 0.0)
            elif given and gap < _GRAZE:
                contacts[self.name, other] = (GIVE if gap < -_GRAZE else _GRAZE) + max(-gap, 0.0)
        return contacts

    def below(self, pose: Pose) -> set[str]:
        """The obstacles that the object stands on at a pose."""
        here, raised = self._gaps(pose, [0.0, -_NEARLY_DOWN], 3 * _NEARLY_DOWN)
        return {
            other for other, gap in here.items() if gap < TOUCH and raised.get(other, np.inf) - gap > _NEARLY_DOWN / 2
        }

    def fall(self, pose: Pose) -> tuple[float, str] | None:
        """How many metres the object falls straight down from a pose, and on what; None if nothing is below it."""
        start, joints, fallen = self._gaps(pose, [0.0], 0.0)[0], joints_at([pose]).repeat(_FALL_STRIDES, 0), 0.0
        height, strides = joints[0, 2], _FALL_STRIDE * np.arange(1, _FALL_STRIDES + 1)
        while fallen < _LONGEST_FALL:
            joints[:, 2] = height - fallen
            fallen += max(float(self._checker.distances(joints[:1], _LONGEST_FALL).min()), 0.0)
            joints[:, 2] = height - fallen - strides
            for row in np.flatnonzero(self._checker.distances(joints, 1e-6).min(axis=1) <= 0):
                drop = fallen + float(strides[row])
                for other, gap in self._gaps(pose, [drop], -TOUCH / 2)[0].items():
                    if gap < start.get(other, 0.0) - TOUCH / 2:
                        return max(drop + gap, 0.0), other
            fallen += float(strides[-1])
        return None

    def _gaps(self, pose: Pose, drops: list[float], reach: float) -> list[dict[str, float]]:
        """For each height below a pose, the metres to every obstacle within reach."""
        joints = joints_at([pose]).repeat(len(drops), 0)
        joints[:, 2] -= drops
        gaps: list[dict[str, float]] = [{} for _ in drops]
        for row, contact in self._checker.approaches(joints, reach):
            if contact.link == self.name:
                gaps[row][contact.other] = contact.distance
        return gaps


def lowered(pose: Pose, metres: float) -> Pose:
    x, y, z = pose.position
    return Pose.unchecked((x, y, z - metres), pose.orientation)
