"""What a robot's own geometry says about its hand: its fingers, how they close, and whether it is symmetric."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from skillplan.geometry.arrays import Bools, Floats
from skillplan.geometry.pose import Pose
from skillplan.robot.description import Drive
from skillplan.robot.robot import Robot
from skillplan.task.flying import flying_hand

_MOVED = 1e-3  # m by which a link moves over the stroke, if it is part of a finger
_ALIKE = 0.003  # m within which two fingers mirror each other

_hands: WeakKeyDictionary[Robot, Hand] = WeakKeyDictionary()


class Stroke(NamedTuple):
    """A finger joint's values at the two ends of its range."""

    open: float
    closed: float

    def at(self, share: float) -> float:
        return self.open + share * (self.closed - self.open)


class Symmetry(NamedTuple):
    """A half turn of the tool that leaves the fingers where they were, and the links that it exchanges."""

    turn: Pose
    twins: dict[str, str]


class Jaws(NamedTuple):
    """The links on the two sides of a grasp. The first move along the (3,) `direction`, in the tool's frame."""

    direction: Floats
    sides: tuple[tuple[str, ...], tuple[str, ...]]


def hand_of(robot: Robot) -> Hand:
    return _hands.get(robot) or _hands.setdefault(robot, Hand(robot))


class Hand:
    """Attributes:
    flying: the hand without the arm.
    strokes: of the independent joints between the wrist and the fingertips.
    """

    def __init__(self, robot: Robot) -> None:
        self.flying = flying_hand(robot)
        self._free = {joint.name for joint in robot.description.joints if joint.kind != "fixed" and not joint.mimic}
        self._free -= set(robot.joint_names)
        self._links = [name for name in self.flying.body.names if name in robot.description.links]
        self.strokes: dict[str, Stroke] = {}
        for joint in self.flying.description.joints:
            if joint.name in self._free and np.isfinite(joint.upper - joint.lower) and joint.upper > joint.lower:
                ends = [self._centres({joint.name: value}) for value in (joint.lower, joint.upper)]
                moved = np.linalg.norm(ends[1] - ends[0], axis=1) > _MOVED
                if moved.any():
                    opens_upward = self._width(ends[1], moved) > self._width(ends[0], moved)
                    self.strokes[joint.name] = Stroke(*(joint.lower, joint.upper)[:: -1 if opens_upward else 1])

    def drive(self, channel: str) -> Drive | None:
        """The finger joint that a channel moves, if that is known."""
        drive = self.flying.description.drives.get(channel)
        if drive is None and channel in self.strokes:
            return Drive(channel, *self.strokes[channel])
        return drive if drive and drive.joint in self.strokes else None

    def moves_joint(self, channel: str) -> bool:
        """Whether a channel is named like a joint off the arm's chain, a finger's or any other."""
        return channel in self._free

    @cached_property
    def jaws(self) -> Jaws | None:
        """None for a hand without fingers. A lone finger closes against the links that stand still."""
        if not self.strokes:
            return None
        motions = self._ends[1] - self._ends[0]
        moved = np.linalg.norm(motions, axis=1) > _MOVED
        tips = motions[self._tips(moved)]
        if len(tips) > 1:  # jointed fingers also move forward together as they close
            tips = tips - tips.mean(axis=0)
        direction = tips[np.argmax(np.linalg.norm(tips, axis=1))]
        if not np.linalg.norm(direction) > _MOVED:
            return None
        ahead = moved & (motions @ direction > 0)
        sides = ahead, moved & ~ahead if (moved & ~ahead).any() else ~moved
        first, second = (tuple(np.array(self._links)[side].tolist()) for side in sides)
        return Jaws(direction / np.linalg.norm(direction), (first, second)) if first and second else None

    @cached_property
    def symmetry(self) -> Symmetry | None:
        if self.jaws is None or self.flying.held:
            return None
        moved = np.flatnonzero(np.linalg.norm(self._ends[1] - self._ends[0], axis=1) > _MOVED)
        centres = np.hstack([ends[moved] for ends in self._ends])
        # Fingers that lie in a plane through the tool point map onto each other in two ways. The wrist stays in one.
        axis = int(np.argmax(np.abs(self.forward)))
        gaps = np.abs(centres[:, None] - centres * np.tile(np.where(np.arange(3) == axis, 1, -1), 2)).max(axis=2)
        if gaps.min(axis=1).max() > _ALIKE:
            return None
        twins = {self._links[link]: self._links[twin] for link, twin in zip(moved, moved[gaps.argmin(axis=1)])}
        return Symmetry(Pose(orientation=np.eye(4)[axis]), twins)

    @cached_property
    def forward(self) -> Floats:
        """(3,) the tool's axis, of either sign, that leads from the wrist to the fingertips."""
        centres = self._ends[0]
        moved = np.linalg.norm(self._ends[1] - centres, axis=1) > _MOVED
        ahead = centres[self._tips(moved)].mean(axis=0) if moved.any() else np.zeros(3)
        way = ahead - centres[~moved].mean(axis=0) if (~moved).any() else ahead
        axis = int(np.argmax(np.abs(way)))
        forward: Floats = np.copysign(1.0, way[axis]) * np.eye(3)[axis]
        return forward

    def fingers_at(self, joints: Iterable[str], first: float, last: float) -> dict[str, tuple[float, float]]:
        """For a mode: the joints anywhere between two shares of their strokes, from 0 (open) to 1 (closed)."""
        ends = {joint: (self.strokes[joint].at(first), self.strokes[joint].at(last)) for joint in joints}
        return {joint: (min(pair), max(pair)) for joint, pair in ends.items()}

    @cached_property
    def _ends(self) -> list[Floats]:
        return [self._centres({name: stroke[end] for name, stroke in self.strokes.items()}) for end in (0, 1)]

    def _centres(self, values: Mapping[str, float]) -> Floats:
        """(links, 3) the middle of each link's box in the tool's frame, with finger joints at these values."""
        flying = self.flying
        mounts = Robot(flying.description, flying.tool, rest={**flying.rest, **values}).mounts
        into_tool, centres = mounts[flying.tool].pose.inverse(), []
        for name in self._links:
            hull = flying.body.cells[flying.body.links["hull"][flying.body.names.index(name)]]
            pose = into_tool @ mounts[name].pose @ flying.mounts[name].pose.inverse()
            points = pose.apply(flying.body.vertices[hull["first"] : hull["end"]])
            centres.append((points.min(axis=0) + points.max(axis=0)) / 2)
        return np.array(centres).reshape(-1, 3)

    def _tips(self, moved: Bools) -> Bools:
        """Of the links that move, those with no shape below them."""
        links = set(self._links)
        tips: Bools = moved & [
            len(links.intersection(self.flying.links_named(f"{name}/**"))) == 1 for name in self._links
        ]
        return tips

    def _width(self, centres: Floats, moved: Bools) -> float:
        """How far the fingertips are from each other, or a lone one from the line through the hand and the tool."""
        tips, still = centres[self._tips(moved)], centres[~moved]
        if len(tips) > 1:
            return float(np.linalg.norm(tips - tips.mean(axis=0), axis=1).mean())
        axis = np.eye(3)[np.argmax(np.abs(still.mean(axis=0)))] if len(still) else np.zeros(3)
        return float(np.linalg.norm(tips[0] - (tips[0] @ axis) * axis))
