"""What can be dragged, and how each drag changes the query."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

from skillplan.geometry.pose import IDENTITY, Pose
from skillplan.planning.query import Query
from skillplan.planning.target import Place, Target, as_target
from skillplan.scene.scene import Scene
from skillplan.viz.style import label

START = "start"


@dataclass(eq=False)
class Movable:
    """Something in the world, and where it is now."""

    title: str  # unique, printable, and shown as text
    pose: Pose
    put: Callable[[Pose, Query], Query]
    name: str | None = None  # the user's own


def obstacles(scene: Scene) -> list[Movable]:
    """In the scene's order."""
    return [
        Movable(f"obstacle {number}: {label(one.name, 60)}", one.pose, partial(_put_obstacle, one.name), one.name)
        for number, one in enumerate(scene.obstacles, 1)
    ]


def targets(query: Query) -> Iterator[Movable]:
    """The start, the via-points and the goal, each at its tool pose, unless it is an orientation alone."""
    places = {START: query.start, **{f"via-point {at + 1}": place for at, place in enumerate(query.via)}}
    for index, (title, place) in enumerate([*places.items(), ("goal", query.goal)]):
        target = None if place is None else as_target(place, query.robot, title)
        if target and target.joints is not None:
            yield Movable(title, query.robot.tool_pose(target.joints), partial(_put_target, index, target))
        elif target and target.position:
            pose = Pose(target.position, target.orientation or IDENTITY.orientation)
            yield Movable(title, pose, partial(_put_target, index, target))


def objects(query: Query) -> list[Movable]:
    """A skill's objects. One that was taught without any is moved as a whole, by its end."""
    if query.skill is None:
        return []
    placed = query.skill.place(query.objects or {})
    if not placed.objects:
        end = Pose(placed.positions(1.0))
        here = replace(placed, unplaced=None)  # so that a drag adds to any earlier `place`
        return [Movable("skill", end, lambda pose, old: replace(old, skill=here, objects=pose @ end.inverse()))]
    return [
        Movable(f"object {number}: {label(name, 60)}", pose, partial(_put_object, name), name)
        for number, (name, pose) in enumerate(placed.objects.items(), 1)
    ]


def _put_obstacle(name: str, pose: Pose, query: Query) -> Query:
    return replace(query, scene=(query.scene or Scene()).moved(name, pose))


def _put_object(name: str, pose: Pose, query: Query) -> Query:
    others = query.skill.place(query.objects or {}).objects if query.skill else {}
    return replace(query, objects={**others, name: pose})


def _put_target(index: int, first: Target, pose: Pose, query: Query) -> Query:
    """Joint positions become a tool pose; a free orientation stays free, and tolerances stay."""
    oriented = first.joints is not None or first.orientation is not None
    target = Target(
        pose.position,
        pose.orientation if oriented else None,
        phase=first.phase,
        tolerance=first.tolerance,
        angle_tolerance=first.angle_tolerance,
    )
    via: list[Place] = list(query.via)
    if index == 0:
        return replace(query, start=target)
    if index > len(via):
        return replace(query, goal=target)
    via[index - 1] = target
    return replace(query, via=via)
