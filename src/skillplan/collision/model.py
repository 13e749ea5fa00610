"""A robot's checks: alone, and in a scene with modes."""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple
from weakref import proxy

import numpy as np

from skillplan.collision.fingers import Fingers
from skillplan.collision.levers import levers_between, robot_reaches
from skillplan.collision.pairs import fixtures
from skillplan.collision.workspace import BODY, DISTANCE, PLACEMENT, SCENE, SIGNED_DISTANCE, Arm
from skillplan.geometry.arrays import Bools, Floats
from skillplan.geometry.parts import Store
from skillplan.robot.robot import Robot


class Checks(NamedTuple):
    """The checks as kernels take them, and what `Checker` says about each."""

    arm: Arm
    names: tuple[str, ...]  # of the bodies
    depths: Floats
    is_pair: Bools
    is_allowed: Bools
    is_self: Bools
    is_obstacle: Bools
    with_hand: Bools
    is_held: Bools
    widest: Floats


class Model:
    """All that depends on the robot alone. It does not keep the robot alive."""

    def __init__(self, robot: Robot) -> None:
        self.robot: Robot = proxy(robot)
        body = robot.body
        links, hulls = body.links, body.cells[body.links["hull"]]
        self.parts, self.reaches, self.is_fixture = Store(*body.parts), robot_reaches(robot), fixtures(robot)
        self.with_hand: Bools = links["row"] == robot.joints[-1]["parent"]
        self.is_held = np.isin(body.names, [shape.name for shape in robot.held])
        self.bodies, self.placements = np.zeros(len(links), BODY), np.zeros(len(links), PLACEMENT)
        self.bodies["obstacle"], self.bodies["first"], self.bodies["end"] = -1, links["hull"] + 1, links["end"]
        self.bodies["centre"], self.bodies["radius"] = hulls["centre"], hulls["radius"]
        self.placements["row"], self.placements["pieces"] = links["row"], 1
        self.link_rows: list[int] = links["row"].tolist()
        self.off_hand: list[int] = np.flatnonzero(~self.with_hand).tolist()
        self.fixture_links: list[int] = np.flatnonzero(self.is_fixture).tolist()
        self.has_moving_shape = np.count_nonzero(links["row"]) > len(robot.held)
        self.usual_contacts: set[tuple[int, int]] = set()  # checked, though they may overlap by design
        self._links: dict[str, list[int]] = {}
        self.plain = self.plain_checks([])

    @cached_property
    def fingers(self) -> Fingers:
        return Fingers(self.robot)

    def links_named(self, pattern: str) -> list[int]:
        """Those of `Robot.links_named` that have a shape."""
        if pattern not in self._links:
            names = self.robot.body.names
            self._links[pattern] = [names.index(link) for link in self.robot.links_named(pattern) if link in names]
        return self._links[pattern]

    def plain_checks(self, pairs: list[tuple[int, int]], widest: Floats | None = None) -> Checks:
        """With the robot at rest, in a scene of which nothing moves or may be touched."""
        robot, count, links = self.robot, len(pairs), len(self.bodies)
        checks = np.array(pairs, np.int64).reshape(-1, 2)
        levers, is_self = levers_between(robot, self.reaches, checks), checks[:, 1] != SCENE
        arm = Arm(
            robot.joints,
            robot.body.links,
            self.parts,
            self.bodies,
            self.bodies["radius"].copy(),
            checks,
            levers,
            levers.T.copy(),
            measures=np.where(self.is_held[checks[:, 0]] & ~is_self, SIGNED_DISTANCE, DISTANCE)[None].copy(),
            first_slack=np.full(count, -np.inf),
            placed=np.arange(links)[None].copy(),
            placements=self.placements,
            mounts=np.empty((0, 4, 3)),
            is_body=np.empty(0, np.bool_),
            is_paired=np.empty((links, 0), np.bool_),
        )
        is_fixture, with_hand, is_held = (
            np.asarray(np.append(flags, False)[checks].any(axis=1))
            for flags in (self.is_fixture, self.with_hand, self.is_held)
        )
        never, room = np.zeros(count, np.bool_), np.full(count, np.inf) if widest is None else widest
        flags = never, never, is_self, ~is_self | is_fixture, with_hand, is_held
        return Checks(arm, robot.body.names, np.zeros((1, count)), *flags, room)
