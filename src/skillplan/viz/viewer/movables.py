"""What can be dragged, and how each drag changes the query."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial

from skillplan.geometry.arrays import Floats
from skillplan.geometry.pose import IDENTITY, Pose
from skillplan.planning.query import Query
from skillplan.planning.target import Place, Target, as_target
from skillplan.scene.scene import Scene
from skillplan.viz.style import label

START = "start"


@dataclass(frozen=True, eq=False)
class Movable:
    """Something in the world that can be put elsewhere."""

    title: str  # unique, printable, and shown as text
    pose: Pose  # in the first query
    put: Callable[[Pose, Query], Query]
    name: str | None = None  # the user's own
    centre: Pose = IDENTITY  # where its arrows sit, in its own frame


def obstacles(scene: Scene, centres: Mapping[str, Floats]) -> Iterator[Movable]:
    """In the scene's order. One that is named like an object of the skill is that object, and moves it."""
    for number, one in enumerate(scene.obstacles, 1):
        title, put = f"obstacle {number}: {label(one.name, 60)}", partial(_put_obstacle, one.name)
        yield Movable(title, one.pose, put, one.name, Pose(centres[one.name]))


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
    """Those of a skill's objects that are no obstacles. A skill with no objects is moved as a whole, by its end."""
    if query.skill is None:
        return []
    placed, in_scene = query.skill.place(query.objects or {}), (query.scene or Scene()).names
    if not placed.objects:
        end = Pose(placed.positions(1.0))
        return [Movable("skill", end, partial(_put_skill, end))]
    return [
        Movable(f"object {number}: {label(name, 60)}", pose, partial(_put_object, name), name)
        for number, (name, pose) in enumerate(placed.objects.items(), 1)
        if name not in in_scene
    ]


def _put_obstacle(name: str, pose: Pose, query: Query) -> Query:
    moved = replace(query, scene=(query.scene or Scene()).moved(name, pose))
    return _put_object(name, pose, moved) if query.skill and name in query.skill.objects else moved


def _put_object(name: str, pose: Pose, query: Query) -> Query:
    others = query.objects if isinstance(query.objects, Mapping) else {}  # a lone pose was this object's
    return replace(query, objects={**others, name: pose})


def _put_skill(end: Pose, pose: Pose, query: Query) -> Query:
    """The drag adds to any displacement that the query had, or that `place` had given to its skill."""
    if isinstance(query.objects, Pose):
        return replace(query, objects=pose @ end.inverse() @ query.objects)
    return replace(query, skill=query.skill and replace(query.skill, unplaced=None), objects=pose @ end.inverse())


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
