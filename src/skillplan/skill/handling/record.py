"""What a route keeps of the things that its demonstrations handled and touched."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from skillplan.geometry.arrays import Floats
from skillplan.geometry.pose import Pose
from skillplan.skill.example import TeachingScene
from skillplan.skill.handling.gripper import Hold


class Motion(NamedTuple):
    """A pushed object's (M, 7) world poses as taught, at the support states from `first` on."""

    object: str
    first: int
    poses: Floats

    @property
    def last(self) -> int:
        return self.first + len(self.poses) - 1


@dataclass(frozen=True, eq=False)
class Handling:
    """All of it is as taught, and stays so when the route is placed or conditioned. Indices are support states.

    Attributes:
        tool: (K, 7) the tool's world poses.
        objects: where the named objects were at the start.
        scene: the teaching scene's solids.
        gripper: the channel that grasps; `sense` is +1 if it rises to close and -1 if it falls.
    """

    tool: Floats
    objects: dict[str, Pose] = field(default_factory=dict)
    scene: TeachingScene | None = None
    gripper: str | None = None
    sense: int = 1
    holds: tuple[Hold, ...] = ()
    motions: tuple[Motion, ...] = ()
