"""What a hand closes on, and where its fingers stop."""

from __future__ import annotations

import math
from collections.abc import Hashable
from dataclasses import fields
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from skillplan.collision.checker import Checker
from skillplan.collision.mode import Mode
from skillplan.geometry.arrays import Floats, Ints
from skillplan.geometry.pose import IDENTITY, Pose
from skillplan.geometry.shapes import Compound, Mesh, Shape
from skillplan.scene.scene import Scene
from skillplan.task.flying import TOOL_POINT, joints_at
from skillplan.task.hand import Hand

TOUCH = 0.002  # m: things this near each other are taken to touch
GIVE = 0.003  # m by which a meant contact may go deeper than it was seen to, since no arm keeps to its path exactly
_SHARES = np.linspace(0, 1, 9)  # of the stroke, at which the fingers are measured
_FAR = 0.15  # m
_SUCTION_REACH = 0.025  # m from a hand without fingers to what it takes
_MOST_CACHED = 64

_grasps: WeakKeyDictionary[Hand, dict[Hashable, Grasp | None]] = WeakKeyDictionary()


class Grasp(NamedTuple):
    """Attributes:
    stop: the share of their stroke at which the fingers meet the object.
    in_hand: its pose in the tool's frame, once the fingers have pushed it to their middle.
    shift: the metres by which they do so.
    touching: the links that touch it while the hand is still open.
    depths: metres by which each finger's link enters it, somewhere in the whole stroke.
    """

    object: str
    stop: float
    in_hand: Pose
    shift: float
    touching: tuple[str, ...]
    depths: dict[str, float]


def grasp_of(hand: Hand, joints: tuple[str, ...], shape: Shape, in_tool: Pose, *, loose: bool = True) -> Grasp | None:
    """What closing the `joints` does to a shape at a pose in the tool's frame; None if the hand gets no hold of it."""
    # Work that follows an object meets it alike in every layout, so the answer is kept for a rounded pose.
    sign = math.copysign(1.0, max(in_tool.orientation, key=abs))
    numbers = tuple(round(value, 5) for value in (*in_tool.position, *(sign * q for q in in_tool.orientation)))
    grasps, key = _grasps.setdefault(hand, {}), (joints, signature(shape), numbers)
    if (grasp := grasps.get(key, key)) is key:
        if len(grasps) >= _MOST_CACHED:
            grasps.clear()
        grasp = grasps[key] = _Clamp(hand, joints, shape).close(hand, Pose(numbers[:3], numbers[3:]))
    return adjusted(hand, grasp._replace(object=shape.name), in_tool, loose) if isinstance(grasp, Grasp) else None


def adjusted(hand: Hand, grasp: Grasp, in_tool: Pose, loose: bool) -> Grasp:
    """A grasp for a slightly different pose of its object. The fingers centre only an object that is loose."""
    if hand.jaws is None or not grasp.depths:
        return grasp._replace(in_hand=in_tool)
    direction, position = hand.jaws.direction, np.array(in_tool.position)
    shift = float((grasp.in_hand.position - position) @ direction)
    x, y, z = (position + shift * direction).tolist()
    centred = Pose.unchecked((x, y, z), in_tool.orientation)
    return grasp._replace(
        in_hand=centred if loose else in_tool, shift=abs(shift) if loose else max(abs(shift), grasp.shift)
    )


def within_grasp(hand: Hand, joints: tuple[str, ...], scene: Scene, tool: Pose, mode: Mode) -> list[str]:
    """The solids that the fingers could reach or, without any, that are at the tool point. The nearest come first."""
    stroke = Mode(hand.fingers_at(joints, 0.0, 1.0), mode.loads, mode.poses)
    links = {link for side in hand.jaws.sides for link in side} if joints and hand.jaws else {TOOL_POINT}
    found = Checker(hand.flying, scene, [stroke]).approaches(joints_at([tool]), TOUCH if joints else _SUCTION_REACH)
    near = sorted((contact.distance, contact.other) for _, contact in found if contact.link in links)
    return [
        name
        for name in dict.fromkeys(name for _, name in near)
        if isinstance(scene.obstacles[scene.index(name)], Shape)
    ]


def signature(shape: Shape) -> Hashable:
    """Equal for equal shapes, wherever they are."""
    if isinstance(shape, Compound):
        return tuple((signature(leaf), leaf.pose) for leaf in shape.leaves)
    if isinstance(shape, Mesh):
        return shape.vertices.tobytes(), shape.faces.tobytes()
    return type(shape).__name__, *(getattr(shape, field.name) for field in fields(shape) if not field.kw_only)


class _Clamp:
    """A hand and one shape, which stands at the origin."""

    def __init__(self, hand: Hand, joints: tuple[str, ...], shape: Shape) -> None:
        self.has_fingers = bool(joints) and hand.jaws is not None
        shares = [(0.0, 1.0), *((share, share) for share in _SHARES.tolist())]
        self.links = list(hand.flying.body.names)
        contacts = {(link, "load"): 0.0 for link in self.links}
        modes = [Mode(hand.fingers_at(joints, *pair), contacts=contacts) for pair in shares]
        self.checker = Checker(hand.flying, Scene([shape.moved(IDENTITY).named("load")]), modes)
        checks = {self.checker.link_of(check): check for check in np.flatnonzero(self.checker.is_pair).tolist()}
        self.checks = [checks[link] for link in self.links]
        self.sides = [[self.links.index(link) for link in side] for side in hand.jaws.sides] if hand.jaws else []
        self.everything = np.where(self.checker.is_pair, _FAR, -np.inf)
        self.fingers = np.full(len(self.everything), -np.inf)
        self.fingers[[self.checks[link] for side in self.sides for link in side]] = _FAR

    def close(self, hand: Hand, in_tool: Pose) -> Grasp | None:
        swept, opened = self._distances(in_tool, np.arange(2), self.everything).tolist()
        touching = tuple(link for link, gap in zip(self.links, opened) if -GIVE < gap < TOUCH and link != TOOL_POINT)
        if not self.has_fingers:
            return Grasp("", 0.0, in_tool, 0.0, touching, {}) if min(opened) < _SUCTION_REACH else None
        assert hand.jaws is not None
        depths = {self.links[link]: max(-swept[link], 0.0) for side in self.sides for link in side}
        in_hand, shift = in_tool, 0.0
        for _ in range(4):
            # A finger that has entered the object tells little, so each round starts from a better middle.
            distances = self._distances(in_hand, 1 + np.arange(len(_SHARES)), self.fingers)
            first, second = (distances[:, side].min(axis=1) for side in self.sides)
            room = first + second
            if room[0] <= 0 or room.min() > TOUCH:
                return None
            after = int(np.argmax(room <= max(room.min(), 0.0)))
            rate = room[after - 1] - room[after] if after < 2 or room[after] > 0 else room[after - 2] - room[after - 1]
            stop = float(np.interp(after - 1 + room[after - 1] / max(rate, 1e-9), np.arange(len(_SHARES)), _SHARES))
            stop = min(stop, float(_SHARES[after]))
            offset = float(np.interp(stop, _SHARES, (second - first) / 2))
            if abs(offset) < TOUCH / 8:
                break
            shift += offset
            in_hand = Pose.unchecked(
                tuple((in_tool.position + shift * hand.jaws.direction).tolist()), in_tool.orientation
            )
        if abs(offset) > TOUCH:
            return None
        return Grasp("", stop, in_hand, abs(shift), touching, depths)

    def _distances(self, in_tool: Pose, modes: Ints, reach: Floats) -> Floats:
        """(modes, links)"""
        return self.checker.distances(joints_at([in_tool.inverse()]).repeat(len(modes), 0), reach, modes)[
            :, self.checks
        ]
