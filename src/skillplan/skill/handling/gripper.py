"""Reading a gripper's channel: a finger joint, a command of either sense, or suction."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from skillplan.geometry.arrays import Floats
from skillplan.skill.stage import runs

_GRIPPER = re.compile(r"grip|grasp|finger|knuckle|jaw|claw|clamp|hand|suck|suction|vacuum|magnet|close", re.IGNORECASE)
_HIGH_CLOSES = re.compile(r"suck|suction|vacuum|magnet|close", re.IGNORECASE)
_LOW_CLOSES = re.compile(r"open|width|aperture", re.IGNORECASE)
_FINGERLESS = re.compile(r"suck|suction|vacuum|magnet", re.IGNORECASE)
_OPENINGS = 0.03, 0.2  # m: a channel whose highest value lies between these is taken for the fingers' opening
_WINDOW = 0.1  # s on either side of a sample, over which its change is measured
_ACTIVE, _LEAST_SWITCH = 0.04, 0.15  # of the channel's range: the change within a window, and over a whole switch


class Switch(NamedTuple):
    """A channel goes from one level to another between two samples. `sign` is +1 if it rises."""

    first: int
    last: int
    sign: int


@dataclass(frozen=True)
class Hold:
    """A stretch in which the gripper is shut.

    Attributes:
        closing, opening: the samples between which it acts; None if it is shut from the start, or to the end.
        object: what it is shut on, if the demonstration tells.
        loose: whether that was lifted clear of its support.
        drop: metres by which it fell after its release, if known.
    """

    closing: tuple[int, int] | None
    opening: tuple[int, int] | None
    object: str | None = None
    loose: bool = False
    drop: float | None = None

    def shut(self, count: int) -> tuple[int, int]:
        """The first and the last of `count` samples at which it is fully shut."""
        return self.closing[1] if self.closing else 0, self.opening[0] if self.opening else count - 1

    def span(self, count: int) -> tuple[int, int]:
        """The first and the last of `count` samples at which it is not fully open."""
        return self.closing[0] if self.closing else 0, self.opening[1] if self.opening else count - 1


def names_gripper(channel: str) -> bool:
    return bool(_GRIPPER.search(channel))


def names_suction(channel: str) -> bool:
    """Whether a channel's name says that it holds things without fingers."""
    return bool(_FINGERLESS.search(channel))


def stated_sense(channel: str, values: Floats) -> int:
    """+1 if a channel's name or unit says that it rises to close, -1 if that it falls, and 0 if they do not say."""
    if _HIGH_CLOSES.search(channel):
        return 1
    return -1 if _LOW_CLOSES.search(channel) or _OPENINGS[0] <= values.max() <= _OPENINGS[1] else 0


def switches(values: Floats, step: float) -> list[Switch]:
    """The switches among samples `step` seconds apart. A channel that only drifts or jitters has none."""
    extent = float(np.ptp(values))
    if extent <= 0.05 * np.abs(values).max():
        return []
    half = max(round(_WINDOW / step), 1)
    padded = np.pad(values, half, "edge")
    changes = padded[2 * half :] - padded[: -2 * half]
    found = []
    for sign in (1, -1):
        for first, stop in runs(sign * changes > _ACTIVE * extent):
            first = max(first - 1, 0)
            part = sign * values[first : stop + 1]
            low = int(part[: part.argmax() + 1].argmin())
            rise = part[low : part.argmax() + 1] - part[low]
            if rise[-1] >= _LEAST_SWITCH * extent:
                end = int(np.argmax(rise >= 0.97 * rise[-1]))
                begin = int(np.flatnonzero(rise[:end] <= 0.03 * rise[-1])[-1])
                found.append(Switch(first + low + begin, first + low + end, sign))
    restless = len(found) > 8 and np.mean(np.abs(changes) > _ACTIVE * extent) > 0.6
    return [] if restless else sorted(found)


def holds_among(found: list[Switch], sense: int) -> list[Hold]:
    """The holds of a channel that closes in the direction `sense`.

    Of several closings in a row the last one grasps, since the others only shape the hand. The first opening releases.
    """
    holds, closing, shut = [], None, bool(found) and found[0].sign != sense
    for first, last, sign in found:
        if sign == sense:
            closing, shut = (first, last), True
        elif shut:
            holds.append(Hold(closing, (first, last)))
            shut = False
    return [*holds, Hold(closing, None)] if shut else holds
