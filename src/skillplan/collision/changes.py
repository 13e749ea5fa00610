"""The checks for a world that changes: fingers, loads, obstacles that move, and contacts."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from skillplan.collision.levers import grown, levers_between
from skillplan.collision.mode import Mode
from skillplan.collision.model import Checks, Model
from skillplan.collision.placing import place_bodies
from skillplan.collision.workspace import DISTANCE, NOTHING, OVERLAP, SCENE, SIGNED_DISTANCE, Arm
from skillplan.scene.scene import Scene

Pair = tuple[int, int]


def changing_checks(model: Model, scene: Scene, modes: Sequence[Mode]) -> Checks:
    """The robot's plain checks, in their order, followed by those that the modes and the allowed contacts add."""
    plain, robot, links = model.plain, model.robot, len(model.bodies)
    mobile = dict.fromkeys(name for mode in modes for names in (mode.loads, mode.poses) for name in names)
    named = dict.fromkeys([*scene.allowed_contacts, *(pair for mode in modes for pair in mode.contacts)])
    obstacles = {name: links + index for index, name in enumerate(mobile)}

    def bodies_named(name: str, is_obstacle: bool) -> list[int]:
        if not is_obstacle:
            return model.links_named(name)
        scene.index(name)
        return [obstacles.setdefault(name, links + len(obstacles))]

    own: dict[Pair, int] = {}  # the pairs that have a check of their own, and its place among the new checks
    checks_named = {}
    for first, second in named:
        is_obstacle = first in mobile or (first not in robot.mounts and first in scene.names)
        (b,), firsts = bodies_named(second, True), bodies_named(first, is_obstacle)
        checks_named[first, second] = [own.setdefault((min(a, b), max(a, b)), len(own)) for a in firsts if a != b]
    pair_count, old = len(own), len(plain.is_self)

    bodies, placed, placements, mounts, is_load, is_moving = place_bodies(model, scene, modes, obstacles)
    ever_load, ever_moving = is_load.any(axis=0), is_moving.any(axis=0)
    for body in range(links, links + len(mobile)):
        if ever_load[body] or ever_moving[body]:
            own[body, SCENE] = len(own)
            for link in model.off_hand if ever_load[body] else model.fixture_links:
                own.setdefault((link, body), len(own))
    new = np.array(list(own), np.int64).reshape(-1, 2)
    is_pair, (a, b) = np.arange(len(new)) < pair_count, new.T

    # Each flag gets a last column for SCENE.
    def of_links(flags: np.ndarray) -> np.ndarray:
        return np.concatenate([flags, np.zeros(len(obstacles) + 1, np.bool_)])

    never = np.zeros((len(modes), 1), np.bool_)
    is_load, is_moving = np.hstack([is_load, never]), np.hstack([is_moving, never])
    in_hand, is_fixture, is_link = is_load | of_links(model.with_hand), of_links(model.is_fixture), a < links
    on_arm = is_load | of_links(model.placements["row"] > 0)
    # A load meets whatever is not in the hand. Other obstacles meet a moving link here only if the pair is named.
    arm_parts = np.where(is_link & ~is_pair, is_load[:, b], on_arm[:, a] | on_arm[:, b]) & ~(
        in_hand[:, a] & in_hand[:, b]
    )
    pushed = (is_moving[:, a] | is_moving[:, b]) & ~(on_arm[:, a] | on_arm[:, b]) & (~is_link | is_fixture[a])
    measures = np.where(
        arm_parts, np.where(is_pair | ~is_link, SIGNED_DISTANCE, DISTANCE), np.where(pushed, OVERLAP, NOTHING)
    )

    # An obstacle is either carried or left in the world, and a check's levers allow for both.
    growth = np.append(
        np.where(is_moving[:, :-1] | (placements["row"] < 0)[placed], 0, placements["growth"][placed]).max(axis=0), 0
    )
    carriers = np.concatenate([np.arange(links), np.where(ever_load[links:], -2, -1), [-1]])
    reaches, checks = grown(robot, model.reaches[carriers], growth), np.concatenate([plain.arm.checks, new])
    alone = np.column_stack([new[is_pair].ravel(), np.full(2 * pair_count, SCENE)])
    all_levers = levers_between(robot, reaches, np.concatenate([checks, alone]))
    levers, either = all_levers[: len(checks)], all_levers[len(checks) :].reshape(pair_count, 2, len(robot.joint_names))
    levers[old : old + pair_count] = np.maximum(levers[old : old + pair_count], either.max(axis=1))

    depths, is_allowed = np.zeros((len(modes), len(checks))), np.zeros(len(new), np.bool_)
    for row, mode in zip(depths, modes):
        for pair, depth in mode.contacts.items():
            for check in checks_named[pair]:
                row[old + check] = max(row[old + check], depth)
    is_allowed[[check for pair in scene.allowed_contacts for check in checks_named[pair]]] = True
    is_body, is_paired = np.zeros(len(scene.obstacles), np.bool_), np.zeros((len(bodies), len(bodies)), np.bool_)
    is_body[bodies["obstacle"][links:]] = True
    is_paired[a[is_pair], b[is_pair]] = is_paired[b[is_pair], a[is_pair]] = True
    is_paired.flat[:: len(bodies) + 1] = True

    arm = Arm(
        robot.joints,
        robot.body.links,
        model.parts,
        bodies,
        plain.arm.radii + growth[:links],
        checks,
        levers,
        levers.T.copy(),
        np.hstack([plain.arm.measures.repeat(len(modes), axis=0), measures]),
        np.concatenate([plain.arm.first_slack, np.where(measures[0] == NOTHING, np.inf, -np.inf)]),
        placed,
        placements,
        mounts,
        is_body,
        is_paired[:, links:].copy(),
    )
    held = np.append(ever_load, False) | of_links(model.is_held)
    is_self, is_held = is_link & ~is_pair, held[a] | held[b]
    with_hand = np.where(is_link & is_pair, of_links(model.with_hand)[a], is_held)
    is_held = np.where(is_link & is_pair, held[a], is_held)
    added = is_pair, is_allowed, is_self, ~is_self | is_fixture[a], with_hand, is_held, np.full(len(new), np.inf)
    return Checks(arm, (*plain.names, *obstacles), depths, *map(np.concatenate, zip(plain[3:], added)))
