"""The checks for a world that changes: fingers, loads, obstacles that move, and contacts."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from skillplan.collision.levers import STILL, TOOL, grown, levers_between
from skillplan.collision.mode import Mode
from skillplan.collision.model import Checks, Model
from skillplan.collision.placing import Placing, place_bodies
from skillplan.collision.workspace import DISTANCE, NOTHING, OVERLAP, SCENE, SIGNED_DISTANCE, WORLD, Arm
from skillplan.geometry.arrays import Bools, Floats, Ints
from skillplan.scene.scene import Scene


class _Names:
    """The obstacles that are bodies, and the pairs of bodies that have a check of their own.

    Attributes:
        obstacles: name -> body. The first `mobile_count` are those that some mode moves.
        pairs: two bodies, the lower first -> the check's place among the new ones.
        checks: a contact as it was named -> the places of its checks.
    """

    def __init__(self, model: Model, scene: Scene, modes: Sequence[Mode]) -> None:
        links = len(model.bodies)
        mobile = dict.fromkeys(name for mode in modes for names in (mode.loads, mode.poses) for name in names)
        self.mobile_count = len(mobile)
        self.obstacles = {name: links + index for index, name in enumerate(mobile)}
        self.pairs: dict[tuple[int, int], int] = {}
        self.checks: dict[tuple[str, str], list[int]] = {}
        for first, second in dict.fromkeys(
            [*scene.allowed_contacts, *(key for mode in modes for key in mode.contacts)]
        ):
            b = self.obstacles.setdefault(second, links + len(self.obstacles))
            if first in mobile or (first not in model.robot.mounts and first in scene.names):
                firsts = [self.obstacles.setdefault(first, links + len(self.obstacles))]
            else:
                firsts = model.links_named(first)
            pairs = [(min(a, b), max(a, b)) for a in firsts if a != b]
            self.checks[first, second] = [self.pairs.setdefault(pair, len(self.pairs)) for pair in pairs]


def changing_checks(model: Model, scene: Scene, modes: Sequence[Mode]) -> Checks:
    """The robot's plain checks in their order, then the named pairs, then those of the obstacles that move."""
    plain, links, names = model.plain, len(model.bodies), _Names(model, scene, modes)
    placing = place_bodies(model, scene, modes, names.obstacles)
    bodies, old, ever_load = placing.bodies, len(plain.is_self), np.asarray(placing.is_load.any(axis=0))
    added = dict.fromkeys(names.pairs)
    for body in np.flatnonzero(ever_load | placing.is_moving.any(axis=0)).tolist():
        others = model.off_hand if ever_load[body] else model.fixture_links
        added |= dict.fromkeys([(body, SCENE), *((link, body) for link in others)])
    new = np.array(list(added), np.int64).reshape(-1, 2)
    (a, b), is_pair, checks = new.T, np.arange(len(new)) < len(names.pairs), np.concatenate([plain.arm.checks, new])

    depths, is_allowed = np.zeros((len(modes), len(checks))), np.zeros(len(new), np.bool_)
    for row, mode in zip(depths[:, old:], modes):
        for contact, depth in mode.contacts.items():
            for check in names.checks[contact]:
                row[check] = max(row[check], depth)
    is_allowed[[check for contact in scene.allowed_contacts for check in names.checks[contact]]] = True

    # Flags of bodies have one more entry, which SCENE indexes.
    rest = np.zeros(len(bodies) - links + 1, np.bool_)
    in_hand, is_fixture, is_held = (np.append(own, rest) for own in (model.with_hand, model.is_fixture, model.is_held))
    measures = _measures(model, placing, new, is_pair, in_hand, is_fixture)
    growth = np.where(placing.placements["row"] == WORLD, 0.0, placing.placements["growth"])[placing.placed].max(axis=0)
    levers = _levers(model, checks, slice(old, old + len(names.pairs)), ever_load[:-1], growth)
    is_body = np.zeros(len(scene.obstacles), np.bool_)
    is_body[bodies["obstacle"][links:]] = True
    is_paired = np.eye(links + names.mobile_count, len(bodies) - links, -links, np.bool_)
    for pair in names.pairs:
        for first, second in (pair, pair[::-1]):
            if first < len(is_paired) and second >= links:
                is_paired[first, second - links] = True
    arm = Arm(
        model.robot.joints,
        model.robot.body.links,
        model.parts,
        bodies,
        plain.arm.radii + growth[:links],
        checks,
        levers,
        levers.T.copy(),
        np.hstack([plain.arm.measures.repeat(len(modes), axis=0), measures]),
        np.append(plain.arm.first_slack, np.where(measures[0] == NOTHING, np.inf, -np.inf)),
        placing.placed,
        placing.placements,
        placing.mounts,
        is_body,
        is_paired,
    )
    is_arm, is_held = (a < links) & ~is_fixture[a], is_held | ever_load
    is_self, of_load = is_arm & ~is_pair, is_held[a] | (is_held[b] & ~(is_arm & is_pair))
    flags = (
        is_pair,
        is_allowed,
        is_self,
        ~is_self,
        of_load | in_hand[a],
        of_load,
        np.full(len(a), np.inf),
    )
    joined: list[Any] = [np.concatenate(both) for both in zip(plain[3:], flags)]
    return Checks(arm, (*plain.names, *names.obstacles), depths, *joined)


def _measures(model: Model, placing: Placing, checks: Ints, is_pair: Bools, in_hand: Bools, is_fixture: Bools) -> Ints:
    """(modes, checks) what each of the new checks measures."""
    (a, b), is_load, is_moving = checks.T, placing.is_load, placing.is_moving
    is_link, on_arm, in_hand = a < len(model.bodies), is_load.copy(), is_load | in_hand
    on_arm[:, : len(model.bodies)] = model.placements["row"] > 0
    either_on_arm = on_arm[:, a] | on_arm[:, b]
    # A link meets an obstacle that is not carried in its check against the scene, unless the pair is named.
    can_part = np.where(is_link & ~is_pair, is_load[:, b], either_on_arm) & ~(in_hand[:, a] & in_hand[:, b])
    is_pushed = (is_moving[:, a] | is_moving[:, b]) & ~either_on_arm & (~is_link | is_fixture[a])
    kinds = np.where(is_link & ~is_pair & ~is_fixture[a], DISTANCE, SIGNED_DISTANCE)
    return np.where(can_part, kinds, np.where(is_pushed, OVERLAP, NOTHING))


def _levers(model: Model, checks: Ints, named: slice, ever_load: Bools, growth: Floats) -> Floats:
    """(checks, dofs). Either body of a named pair may be left in the world while the other is on the arm."""
    links, pairs = len(model.bodies), checks[named]
    carriers = np.concatenate([np.arange(links), np.where(ever_load[links:], TOOL, STILL), [STILL]])
    reaches = grown(model.robot, model.reaches[carriers], np.append(growth, 0.0))
    alone = np.column_stack([pairs.ravel(), np.full(pairs.size, SCENE)])
    levers = levers_between(model.robot, reaches, np.concatenate([checks, alone]))
    either = np.maximum(levers[len(checks) :: 2], levers[len(checks) + 1 :: 2])
    levers[named] = np.maximum(levers[named], either)
    return levers[: len(checks)]
