"""The obstacles of a scene, as things that can be grasped, put down and pushed."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping
from typing import NamedTuple

from skillplan.collision.mode import Mode
from skillplan.geometry.pose import Pose
from skillplan.geometry.shapes import Compound, Shape, simple_shapes
from skillplan.geometry.vectors import Vector, transform
from skillplan.scene.scene import Scene
from skillplan.skill.handling.gripper import Hold
from skillplan.task.clamping import Grasp, adjusted, grasp_of, within_grasp
from skillplan.task.cues import Contacts
from skillplan.task.hand import Hand
from skillplan.task.resting import Ground, lowered
from skillplan.task.world import metres_apart

_SAME = 0.005  # m within which a second look at a pose would find the same
_MISPLACED = 0.02  # m by which a pushed object may be off its taught place beside the others
_OTHER_FALL = 0.025  # m by which a load may fall more or less than it was taught to
_OUT_OF_THE_SCENE = 2.0  # m that a load is taken to fall if it was taught to be dropped above nothing
_LARGEST_SUCKED = 0.5  # m from its middle; anything larger is furniture


class Landing(NamedTuple):
    """Where a released load comes to rest, what it may touch as it is put down, and what is wrong with that."""

    pose: Pose
    contacts: Contacts
    problem: str | None


class Props:
    """In each query, `poses` holds the obstacles that have left their places. Answers are kept for a second pass."""

    def __init__(self, hand: Hand, scene: Scene) -> None:
        # A flying hand or load lacks the links that the scene's allowed contacts name.
        self.hand, self.scene = hand, Scene(scene.obstacles) if scene.allowed_contacts else scene
        self._grounds: dict[str, list[tuple[dict[str, Pose], Ground]]] = {}
        self.falls: dict[Hold, float | None] = {}  # metres, for each load that has been released
        self._grasps: dict[Hold, list[tuple[Pose, Grasp]]] = {}
        self._supports: dict[str, tuple[Pose, Contacts]] = {}
        self._landings: dict[Hold, tuple[Pose, Landing]] = {}

    def pose(self, name: str, poses: Mapping[str, Pose]) -> Pose:
        return poses.get(name) or self.scene.obstacles[self.scene.index(name)].pose

    def grasped(self, joints: tuple[str, ...], hold: Hold, tool: Pose, poses: Mapping[str, Pose]) -> Grasp | None:
        """What the hand closes on: the hold's own object, if the scene has it, or else whatever is there."""
        into_tool = tool.inverse()
        for earlier, known in self._grasps.get(hold, ()):
            if metres_apart(earlier, in_tool := into_tool @ self.pose(known.object, poses)) < _SAME:
                return adjusted(self.hand, known, in_tool, hold.loose)
        if hold.object in self.scene.names:
            names = [str(hold.object)]
        elif self.scene.obstacles:
            mode = Mode(poses={name: (pose, pose) for name, pose in poses.items()})
            names = within_grasp(self.hand, joints, self.scene, tool, mode)
            names = [name for name in names if joints or radius_of(self._shape(name)) < _LARGEST_SUCKED]
        else:
            return None
        grasps = [
            grasp_of(self.hand, joints, shape, into_tool @ self.pose(name, poses), loose=hold.loose)
            for name in names
            if isinstance(shape := self.scene.obstacles[self.scene.index(name)], Shape)
        ]
        grasp = min(filter(None, grasps), key=lambda grasp: grasp.stop, default=None)
        if grasp:
            self._grasps.setdefault(hold, []).append((into_tool @ self.pose(grasp.object, poses), grasp))
        return grasp

    def held(self, joints: tuple[str, ...], name: str, in_hand: Pose) -> Grasp:
        """The grasp of a load that is in the hand already."""
        return grasp_of(self.hand, joints, self._shape(name), in_hand, loose=False) or Grasp(
            name, 1.0, in_hand, 0.0, (), {}
        )

    def supports(self, name: str, poses: Mapping[str, Pose]) -> Contacts:
        """What an object touches where it stands."""
        pose = self.pose(name, poses)
        if name not in self._supports or metres_apart(self._supports[name][0], pose) > _SAME / 10:
            self._supports[name] = pose, self._ground(name, poses).contacts(pose, given=True)
        return self._supports[name][1]

    def riders(self, name: str, poses: Mapping[str, Pose], excepted: Collection[str]) -> list[str]:
        """The loose things that stand on an object and on nothing else. Loose is what has been moved, or has a mass."""
        loose = [
            each.name
            for each in self.scene.obstacles
            if isinstance(each, Shape) and (each.mass or each.name in poses) and each.name not in excepted
        ]
        return [other for other in loose if self._ground(other, poses).below(self.pose(other, poses)) == {name}]

    def released(self, name: str, hold: Hold, pose: Pose, poses: Mapping[str, Pose]) -> Landing:
        """A load that is let go at a pose. Only a loose one falls."""
        earlier, landing = self._landings.get(hold, (None, None))
        if earlier and landing and metres_apart(earlier, pose) < _SAME:
            falls = landing.pose is not earlier
            return landing._replace(pose=lowered(pose, pose.position[2] - landing.pose.position[2]) if falls else pose)
        ground = self._ground(name, poses)
        rest, problem = self._fallen(name, hold, pose, ground) if hold.loose or not hold.closing else (pose, None)
        landing = Landing(rest, ground.contacts(pose, given=False), problem)
        self._landings[hold] = pose, landing
        return landing

    def misplaced(self, name: str, expected: Pose, actual: Pose) -> str | None:
        if (offset := metres_apart(expected, actual)) <= _MISPLACED:
            return None
        return f"{name!r} is {100 * offset:.0f} cm from where the skill, placed with its other objects, would move it."

    def weight(self, name: str, in_hand: Pose) -> tuple[float, Vector] | None:
        """A load's mass in kg, if the scene states one, and its middle in the tool's frame."""
        shape = self._shape(name)
        if not shape.mass:
            return None
        parts = simple_shapes(shape.moved(in_hand))
        volumes = [math.prod(part.bounds.size) + 1e-12 for part in parts]
        middles = [transform(part.pose.frame, part.bounds.centre) for part in parts]
        x, y, z = (sum(map(math.prod, zip(volumes, axis))) / sum(volumes) for axis in zip(*middles))
        return shape.mass, (x, y, z)

    def _fallen(self, name: str, hold: Hold, pose: Pose, ground: Ground) -> tuple[Pose, str | None]:
        fall, stood = ground.fall(pose), name in self._supports and bool(self._supports[name][1])
        self.falls[hold] = fall[0] if fall else _OUT_OF_THE_SCENE if stood else hold.drop
        if fall is None:
            # A scene that has nothing under the load at first either says nothing about supports.
            is_meant = not stood or hold.drop == _OUT_OF_THE_SCENE
            return lowered(pose, hold.drop or 0.0), None if is_meant else f"{name!r} would be let go above nothing."
        metres, support = fall
        if hold.drop is None or abs(metres - hold.drop) <= _OTHER_FALL or (metres > hold.drop and not stood):
            return lowered(pose, metres if hold.drop is None or stood else min(metres, hold.drop)), None
        problem = f"{name!r} would fall {100 * metres:.0f} cm onto {support!r}, not {100 * hold.drop:.0f} cm as taught."
        return lowered(pose, metres), problem

    def _ground(self, name: str, poses: Mapping[str, Pose]) -> Ground:
        others, known = (
            {other: pose for other, pose in poses.items() if other != name},
            self._grounds.setdefault(name, []),
        )
        for before, ground in known:
            if before.keys() == others.keys() and all(
                metres_apart(before[key], others[key]) < _SAME / 10 for key in others
            ):
                return ground
        known.append((others, Ground(self.scene, name, others)))
        return known[-1][1]

    def _shape(self, name: str) -> Shape:
        shape = self.scene.obstacles[self.scene.index(name)]
        assert isinstance(shape, Shape)
        return shape


def radius_of(shape: Shape) -> float:
    """Metres from a shape's origin within which all of it lies."""
    if isinstance(shape, Compound):
        return max(math.hypot(*leaf.pose.position) + radius_of(leaf) for leaf in shape.leaves)
    return math.hypot(*shape.bounds.centre) + math.hypot(*shape.bounds.size) / 2
