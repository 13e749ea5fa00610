"""Workspaces, and measurements that Python asks for."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import ArrayLike

from skillplan.collision import measure as routine
from skillplan.collision.probe import enter, measure, move_to
from skillplan.collision.workspace import ALL, BURIED, CONTACT, NOTHING, STATE, Arm, Workspace
from skillplan.geometry.arrays import Floats, Ints, Records
from skillplan.geometry.parts import Store
from skillplan.geometry.solids import PAIR_STACK_SIZE, PLACED
from skillplan.jit import kernel
from skillplan.native import address_of
from skillplan.scene.blocks import WIDTH
from skillplan.scene.scene import Scene

# The least distance of one check from one obstacle or link, at one configuration.
APPROACH = np.dtype([("index", np.int64), ("check", np.int64), ("other", np.int64), ("distance", np.float64)])

_MOST_CONTACTS = 96  # listed for one configuration
_BLOCK_STACK_SIZE = 16 * WIDTH
_SLOTS = 256
_NO_ROOM = np.empty(0, APPROACH)
_address = np.zeros(1, np.int64)


def new_workspace(arm: Arm, scene: Scene) -> Workspace:
    """In the first mode, with nothing measured."""
    dofs, checks = arm.levers_by_dof.shape
    space = Workspace(
        arm,
        Store(*scene.layout),
        *scene.hierarchy,
        _address,
        np.zeros(1, STATE),
        arm.first_slack.copy(),
        np.zeros((checks, 3)),
        np.zeros(dofs),
        np.empty((len(arm.joints), 4, 3)),
        np.empty((len(arm.links), 3)),
        np.empty(_MOST_CONTACTS, CONTACT),
        np.empty(4, PLACED),
        _no_memories(dofs + checks),
        np.empty(PAIR_STACK_SIZE + _BLOCK_STACK_SIZE, np.int64),
    )
    if not _address[0]:
        _address[0] = address_of(routine.measure, (space, 0, 0.0, 0, 0))
    return space


def _no_memories(size: int) -> Floats:
    memories = np.empty((_SLOTS, 1 + size))
    memories[:, 0] = 0
    return memories


def find_contacts(
    space: Workspace,
    configurations: ArrayLike,
    reach: ArrayLike,
    modes: ArrayLike,
    room: int = 0,
    sought: int = ALL,
    signed: bool = False,
) -> tuple[Floats, Records]:
    """Distances (M, checks), capped at `reach`, and the first `room` approaches that are within it."""
    qs = np.array(configurations, np.float64, order="C").reshape(-1, len(space.q))
    distances, indices = np.empty((len(qs), len(space.slack))), np.empty(len(qs), np.int64)
    distances[:], indices[:] = reach, modes
    found = np.empty(room, APPROACH) if room else _NO_ROOM
    count = _find(space, qs, indices, sought, signed, distances, found)
    if count < 0:
        raise IndexError(f"There are only {len(space.arm.measures)} modes.")
    return distances, found[:count]


@kernel
def _find(
    space: Workspace, configurations: Floats, modes: Ints, sought: int, signed: bool, distances: Floats, found: Records
) -> int:
    """`distances` holds each check's reach on the way in. Returns how many were found, or -1 for a bad mode."""
    count, slack = 0, space.slack
    for i in range(len(configurations)):
        if not 0 <= modes[i] < len(space.arm.measures):
            return -1
        enter(space, modes[i])
        move_to(space, configurations[i])
        for check in range(len(slack)):
            reach, first = distances[i, check], count
            if space.arm.measures[modes[i], check] == NOTHING:
                distances[i, check] = math.inf
            elif not slack[check] >= reach or (sought == BURIED and reach > -math.inf):
                space.state[0].is_always_signed = signed
                listed = measure(space, check, reach, 0, sought)
                space.state[0].is_always_signed = False
                distances[i, check] = min(reach, slack[check])
                if sought == BURIED:
                    slack[check] = -math.inf
                for contact in space.contacts[:listed]:
                    entry = first
                    while entry < count and found[entry].other != contact.other:
                        entry += 1
                    if entry < len(found) and (entry == count or contact.distance < found[entry].distance):
                        found[entry].index, found[entry].check = i, check
                        found[entry].other, found[entry].distance = contact.other, contact.distance
                        count = max(count, entry + 1)
    return count
