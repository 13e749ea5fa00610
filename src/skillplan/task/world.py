"""The world as a task changes it: at one moment, and over a whole motion."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from skillplan.collision.mode import Mode
from skillplan.failure import Failure
from skillplan.geometry.arrays import Floats
from skillplan.geometry.pose import Pose
from skillplan.geometry.vectors import Vector
from skillplan.scene.scene import Scene
from skillplan.skill.path import LEVER

ToolPath = Callable[[Floats], Floats]
"""From phases (M,) to the tool's world poses (M, 7): x y z qx qy qz qw."""


@dataclass(frozen=True)
class Event:
    """Something that a task does to an object. `object` is None if the scene does not say to what."""

    kind: Literal["grasp", "release", "contact"]
    phase: float
    object: str | None


class Load(NamedTuple):
    """A mass in kg that the tool carries between two phases, and its centre in the tool's frame."""

    begin: float
    end: float
    mass: float
    centre: Vector


@dataclass(frozen=True, eq=False)
class WorldState:
    """How the world differs from the robot and the scene as they were given.

    Attributes:
        fingers: a joint off the arm's chain -> the two values between which it is.
        loads: an obstacle in the hand -> its pose in the tool's frame.
        poses: an obstacle that has been moved -> its world pose.
        contacts: (a link or a moved obstacle, an obstacle) that touch -> metres by which they may overlap.
        channels: a channel -> its latest command.
        grip: how the hand is turned from the way that it was taught, while it has to stay so.
        anchored: what a motion leaves the gripper shut on, if that is not loose, as a drawer is not.
    """

    fingers: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    loads: Mapping[str, Pose] = field(default_factory=dict)
    poses: Mapping[str, Pose] = field(default_factory=dict)
    contacts: Mapping[tuple[str, str], float] = field(default_factory=dict)
    channels: Mapping[str, float] = field(default_factory=dict)
    grip: Pose | None = None
    anchored: str | None = None

    @property
    def mode(self) -> Mode:
        """For a move that leaves the world as it is."""
        return Mode(self.fingers, self.loads, {name: (pose, pose) for name, pose in self.poses.items()}, self.contacts)

    def scene(self, scene: Scene, tool_pose: Pose) -> Scene:
        """The scene with every obstacle where it is now, given the tool's world pose."""
        return with_objects(scene, {**self.poses, **{name: tool_pose @ pose for name, pose in self.loads.items()}})


@dataclass(frozen=True, eq=False)
class World:
    """The world during a motion, over its phases from 0 to 1.

    Attributes:
        modes: each holds from its phase in `begins` (modes,) until the next begins.
        states: the world at the beginning of each mode, and then at the end of the last.
        channels: name -> (phases, values), the commands to put on the trajectory.
        paces: (K - 1,) for each interval of the route, the most by which it may be sped up.
        failure: why the task cannot be done, whatever the arm does.
    """

    modes: list[Mode]
    begins: Floats
    states: list[WorldState]
    channels: Mapping[str, tuple[Floats, Floats]]
    paces: Floats
    loads: tuple[Load, ...] = ()
    events: tuple[Event, ...] = ()
    failure: Failure | None = None

    def state_at(self, phase: float) -> WorldState:
        """The world at the beginning of the mode that holds at a phase; at phase 1, what the motion leaves behind."""
        return self.states[-1] if phase >= 1 else self.state_in(phase)

    def state_in(self, moment: float) -> WorldState:
        """The world at the beginning of the mode that holds at a moment, in the unit of `begins`."""
        return self.states[max(int(self.begins.searchsorted(moment, "right")) - 1, 0)]


def with_objects(scene: Scene, objects: Mapping[str, Pose]) -> Scene:
    """The scene with each obstacle that is named like an object at that object's pose."""
    if all(objects.get(obstacle.name, obstacle.pose) == obstacle.pose for obstacle in scene.obstacles):
        return scene
    obstacles = [each.moved(objects[each.name]) if each.name in objects else each for each in scene.obstacles]
    return Scene(obstacles, scene.allowed_contacts)


def metres_apart(a: Pose, b: Pose) -> float:
    """Between two poses, turning included."""
    cosine = abs(sum(x * y for x, y in zip(a.orientation, b.orientation)))
    return math.hypot(math.dist(a.position, b.position), 2 * LEVER * math.acos(min(cosine, 1.0)))
