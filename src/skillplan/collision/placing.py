"""Where each body is in each mode."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from skillplan.collision.fingers import Stroke
from skillplan.collision.mode import Mode
from skillplan.collision.model import Model
from skillplan.collision.workspace import BODY, PLACEMENT, WORLD
from skillplan.errors import SkillplanError
from skillplan.geometry.arrays import Bools, Floats, Ints, Records
from skillplan.geometry.pose import Pose
from skillplan.geometry.rotations import frame_of, load_quaternion
from skillplan.geometry.vectors import (
    SAME_FRAME,
    compose,
    load,
    load_frame,
    norm,
    relative,
    store_frame,
    subtract,
    transform,
)
from skillplan.jit import kernel
from skillplan.scene.fields import DistanceGrid
from skillplan.scene.scene import Scene


class Placing(NamedTuple):
    """The first four are as in `Arm`."""

    bodies: Records
    placed: Ints
    placements: Records
    mounts: Floats
    is_load: Bools  # (modes, bodies + 1), so that SCENE indexes a last column of False
    is_moving: Bools  # likewise: an obstacle between two different poses


def place_bodies(model: Model, scene: Scene, modes: Sequence[Mode], obstacles: Mapping[str, int]) -> Placing:
    """`obstacles` gives the index of each obstacle that is a body, in rising order after the links."""
    links, tool_row = len(model.bodies), len(model.robot.joints) - 1
    count = links + len(obstacles)
    placed = [list(range(count)) for _ in modes]
    rows: list[tuple[float, ...]] = [(WORLD, 0, 1, 0, 0.0, 0.0, 0.0)] * len(obstacles)
    kept: list[Stroke] = []
    mounts, mount_count, stroke_rows = [], 0, {}
    for mode, own in zip(modes, placed):
        for stroke in model.fingers.strokes(mode.fingers) if mode.fingers else ():
            if id(stroke) not in stroke_rows:
                stroke_rows[id(stroke)] = count + len(kept)
                kept.append(stroke)
                rows.append((model.link_rows[stroke.link], mount_count, *stroke.mounts.shape[:2], *stroke[2:]))
                mounts.append(stroke.mounts.reshape(-1, 4, 3))
                mount_count += len(mounts[-1])
            own[stroke.link] = stroke_rows[id(stroke)]

    first_move = links + len(rows)
    moves: dict[tuple[float, ...], int] = {}
    for mode, own in zip(modes, placed):
        for name, (first, last) in mode.poses.items():
            move = (obstacles[name], WORLD, *_numbers(first), *_numbers(last))
            own[obstacles[name]] = moves.setdefault(move, first_move + len(moves))
        for name, pose in mode.loads.items():
            move = (obstacles[name], tool_row, *_numbers(pose) * 2)
            own[obstacles[name]] = moves.setdefault(move, first_move + len(moves))

    indices = [scene.index(name) for name in obstacles]
    for body in {int(move[0]) for move in moves}:
        if isinstance(grid := scene.obstacles[indices[body - links]], DistanceGrid):
            raise SkillplanError(f"The distance grid {grid.name!r} cannot be carried or moved.")
    bodies, placements = np.zeros(count, BODY), np.zeros(first_move + len(moves), PLACEMENT)
    bodies[:links], bodies["obstacle"][links:] = model.bodies, indices
    placements[:links], placements[links:first_move] = model.placements, rows
    all_mounts = np.concatenate([*mounts, np.empty((2 * len(moves), 4, 3))])
    owners = scene.layout.rows["owner"]
    bodies["first"][links:], bodies["end"][links:] = np.searchsorted(owners, [indices, [i + 1 for i in indices]])
    rests = np.array([_numbers(scene.obstacles[index].pose) for index in indices]).reshape(-1, 7)
    table = np.array(list(moves), np.float64).reshape(-1, 16)
    _place_obstacles(scene.layout.rows, rests, table, bodies, placements[first_move:], all_mounts)
    places = np.array(placed)
    is_load, is_moving = np.zeros((2, len(modes), count + 1), np.bool_)
    is_load[:, :-1] = (placements["row"] == tool_row)[places]
    is_moving[:, :-1] = ((placements["row"] == WORLD) & (placements["corners"] > 1))[places]
    return Placing(bodies, places, placements, all_mounts, is_load, is_moving)


def _numbers(pose: Pose) -> tuple[float, ...]:
    return pose.position + pose.orientation


@kernel
def _place_obstacles(
    parts: Records, rests: Floats, moves: Floats, bodies: Records, placements: Records, mounts: Floats
) -> None:
    """Fill in the obstacles' spheres, and a placement and two mounts for each move: a body, a row and two poses."""
    links = len(bodies) - len(rests)
    for body in bodies[links:]:
        for axis in range(3):
            low, high = math.inf, -math.inf
            for part in parts[body.first : body.end]:
                low, high = min(low, part.centre[axis]), max(high, part.centre[axis])
            body.centre[axis] = (low + high) / 2
        for part in parts[body.first : body.end]:
            body.radius = max(body.radius, norm(subtract(load(part.centre), load(body.centre))) + part.radius)
    for index in range(len(moves)):
        move, placement = moves[index], placements[index]
        body, rest = bodies[int(move[0])], rests[int(move[0]) - links]
        X_OW = relative(frame_of(load_quaternion(rest[3:]), load(rest)), SAME_FRAME)
        placement.row, placement.pieces, placement.first = move[1], 1, len(mounts) - 2 * (len(moves) - index)
        apart = opposed = 0.0
        for k in range(4):
            apart, opposed = apart + (move[5 + k] - move[12 + k]) ** 2, opposed + (move[5 + k] + move[12 + k]) ** 2
        for corner in range(2):
            pose = move[2 + 7 * corner :]
            store_frame(
                mounts[placement.first + corner], compose(frame_of(load_quaternion(pose[3:]), load(pose)), X_OW)
            )
        angle, shift = 4 * math.asin(math.sqrt(min(apart, opposed)) / 2), norm(subtract(load(move[2:]), load(move[9:])))
        radius = norm(transform(X_OW, load(body.centre))) + body.radius  # about the obstacle's own origin
        # Whether it turns about its origin or about a hinge, each point keeps this near the chord between its two ends.
        placement.padding = angle * (angle * radius + shift * (1 + angle * angle / 16)) / 8
        placement.corners, placement.spread = 2 if angle + shift > 0 else 1, shift + angle * radius
        placement.growth = norm(transform(load_frame(mounts[placement.first]), load(body.centre))) + body.radius
