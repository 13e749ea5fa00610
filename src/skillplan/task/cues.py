"""When the world changes during a motion, wherever the objects are."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from skillplan.geometry.arrays import Floats
from skillplan.geometry.pose import Pose
from skillplan.robot.robot import Robot
from skillplan.skill.handling.gripper import Hold, holds_among, names_gripper, names_suction, switches
from skillplan.task.hand import Hand, hand_of
from skillplan.task.world import WorldState

Contacts = dict[tuple[str, str], float]


class Span(NamedTuple):
    """A stage between two samples. Only in work may anything be touched."""

    first: int
    last: int
    is_work: bool


@dataclass(frozen=True, eq=False)
class Cues:
    """A motion at K samples, cut into modes.

    Attributes:
        channels: (K,) commands; `gripper` names the one that has the `holds`.
        pushes: samples at which a pushed object is given a new mode.
        taught: for the sample at which a mode begins, the contacts that were taught for it.
        in_hand: the load with which the motion was taught to begin, and its pose in the tool's frame.
        extremes: (K - 1, 2) least and greatest commands between samples, if these are not at the samples.
    """

    phases: Floats
    channels: Mapping[str, Floats]
    gripper: str | None
    holds: tuple[Hold, ...]
    spans: tuple[Span, ...]
    pushes: frozenset[int] = frozenset()
    taught: Mapping[int, Contacts] = field(default_factory=dict)
    in_hand: tuple[str, Pose] | None = None
    extremes: Mapping[str, Floats] = field(default_factory=dict)

    @cached_property
    def cuts(self) -> list[int]:
        """The samples at which the modes begin, and the last one."""
        acts = [sample for hold in self.holds for pair in (hold.closing, hold.opening) if pair for sample in pair]
        return sorted({len(self.phases) - 1, *(span.first for span in self.spans), *acts, *self.pushes})

    @cached_property
    def ranges(self) -> list[dict[str, tuple[float, float]]]:
        """For each mode, the least and the greatest of each command."""
        ranges: list[dict[str, tuple[float, float]]] = [{} for _ in self.cuts[1:]]
        for name, values in self.channels.items():
            pairs = self.extremes[name] if name in self.extremes else np.sort([values[:-1], values[1:]], axis=0).T
            lows, highs = (
                np.minimum.reduceat(pairs[:, 0], self.cuts[:-1]),
                np.maximum.reduceat(pairs[:, 1], self.cuts[:-1]),
            )
            for each, low, high in zip(ranges, lows.tolist(), highs.tolist()):
                each[name] = low, high
        return ranges

    def work_around(self, first: int, last: int) -> tuple[int, int]:
        """A stretch of samples, grown to the ends of the work that it lies in or next to."""
        spans = [span for span in self.spans if span.is_work and span.first <= last and span.last >= first]
        return min([first, *(span.first for span in spans)]), max([last, *(span.last for span in spans)])


def gripping(
    hand: Hand, channels: Mapping[str, Floats], step: float, gripper: str | None, state: WorldState
) -> tuple[str, int] | None:
    """The gripper's channel and the direction in which it closes, as far as the hand or its load tells."""
    names = [gripper] if gripper else sorted(channels, key=lambda name: not switches(channels[name], step))
    for name in names:
        if drive := hand.drive(name):
            return name, 1 if drive.closed > drive.open else -1
        values = channels[name]
        if state.loads and name in state.channels and switches(values, step):
            return name, 1 if state.channels[name] > (values.min() + values.max()) / 2 else -1
    return None


def holds_of(values: Floats, step: float, sense: int) -> tuple[Hold, ...]:
    """With nothing known of what is held."""
    return tuple(holds_among(switches(values, step), sense))


def checked_channels(robot: Robot, channels: Iterable[str]) -> list[str]:
    """Those that move fingers or grasp."""
    hand = hand_of(robot)
    return [name for name in channels if hand.drive(name) or hand.moves_joint(name) or names_gripper(name)]


def unexplained(hand: Hand, channels: Iterable[str]) -> tuple[str, ...]:
    """The finger joints that may be anywhere, since a gripper's channel does not say which joint it drives."""
    drives = {name: hand.drive(name) for name in channels}
    if not any(not drive and names_gripper(name) and not names_suction(name) for name, drive in drives.items()):
        return ()
    return tuple(joint for joint in hand.strokes if all(not drive or drive.joint != joint for drive in drives.values()))
