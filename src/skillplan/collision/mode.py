"""The state of the world during a stretch of a motion."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from skillplan.geometry.pose import Pose


@dataclass(frozen=True, eq=False)
class Mode:
    """Where the fingers and the objects are, and what may touch. The default is the robot and the scene as given.

    Attributes:
        fingers: a joint off the arm's chain -> the two values between which it may be anywhere. Its mimics follow.
        loads: an obstacle that the tool carries -> its pose in the tool's frame.
        poses: an obstacle that has left its place in the scene -> the two world poses between which it may be anywhere.
        contacts: (a link or a moving obstacle, an obstacle) -> metres by which they may overlap.
    """

    fingers: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    loads: Mapping[str, Pose] = field(default_factory=dict)
    poses: Mapping[str, tuple[Pose, Pose]] = field(default_factory=dict)
    contacts: Mapping[tuple[str, str], float] = field(default_factory=dict)
