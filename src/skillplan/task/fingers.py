"""The commands that a gripper gets during a motion, and where they put its fingers."""

from __future__ import annotations

import numpy as np

from skillplan.geometry.arrays import Floats
from skillplan.skill.handling.gripper import Hold, names_suction
from skillplan.task.clamping import Grasp
from skillplan.task.cues import Cues, unexplained
from skillplan.task.hand import Hand
from skillplan.task.world import WorldState

Ranges = dict[str, tuple[float, float]]

_SQUEEZE = 0.15  # of the stroke, by which fingers are told to close beyond the object
_SHORT = 0.05  # of the stroke, by which a command may stop short of an object and still hold it
_FIRST_SAMPLES = 5  # over which a command goes from what an earlier step left to this motion's own


class Fingers:
    """Attributes:
    commands: (K,) for each channel.
    joints: the finger joints that the gripper moves.
    unexplained: those of them that may be anywhere in their stroke.
    """

    def __init__(self, cues: Cues, hand: Hand, state: WorldState, as_commanded: bool) -> None:
        self.cues, self.hand, self.state, self.as_commanded = cues, hand, state, as_commanded
        self.commands: dict[str, Floats] = dict(cues.channels)
        self.drives = {name: drive for name in cues.channels if (drive := hand.drive(name))}
        self.others = [name for name in cues.channels if name not in self.drives and hand.moves_joint(name)]
        self.unexplained = unexplained(hand, cues.channels)
        self.joints = (*(drive.joint for drive in self.drives.values()), *self.unexplained)
        if cues.gripper and names_suction(cues.gripper) and cues.gripper not in self.drives:
            self.joints = ()

    def at(self, sample: int) -> dict[str, float]:
        return {name: float(values[sample]) for name, values in self.commands.items()}

    def squeeze(self, hold: Hold, grasp: Grasp) -> bool:
        """Make the commands of a hold close firmly on its object. Returns whether the fingers get that far.

        A recorded finger joint shows where the object stopped the fingers. Sent as a command, that would hardly grip.
        """
        first, last = hold.span(len(self.cues.phases))
        shut, end = hold.shut(len(self.cues.phases))
        meant = not self.as_commanded and (
            hold.loose or hold.object == grasp.object or grasp.object in self.state.loads
        )
        for name, drive in self.drives.items() if self.joints else ():
            shares = drive.share(self.commands[name][first : last + 1])
            level = float(np.median(shares[shut - first : end - first + 1]))
            if level < grasp.stop - _SHORT and not meant:
                return False
            if not self.as_commanded:
                # The recorded stop is the better one, unless this object is plainly wider than the taught one.
                stop = level if 0 < level - grasp.stop < _SQUEEZE else grasp.stop
                firm = np.maximum(shares, min(stop + _SQUEEZE, 1.0))
                knots = [first - (not hold.closing), shut, end + 1e-6, last + 2e-6 + (not hold.opening)]
                shares = shares + np.interp(np.arange(first, last + 1), knots, [0, 1, 1, 0]).round(4) * (firm - shares)
                self.commands[name] = self.commands[name].copy()
                self.commands[name][first : last + 1] = drive.open + shares * (drive.closed - drive.open)
        return True

    def during(self, mode: int, hold: Hold | None, grasp: Grasp | None, *, is_first: bool) -> Ranges:
        """Where the fingers may be in a mode. Those that hold something stop on it."""
        begin, ranges = self.cues.cuts[mode], self.cues.ranges[mode]
        if is_first and mode == 0 and not self.as_commanded and grasp is None:
            ranges = self._taken_over(ranges)
        shut = hold.shut(len(self.cues.phases)) if hold else (0, 0)
        return self._placed(ranges, grasp, shut[0] <= begin < shut[1] and not self.as_commanded)

    def at_end(self, grasp: Grasp | None) -> Ranges:
        return self._placed({name: (value, value) for name, value in self.at(-1).items()}, grasp, True)

    def _taken_over(self, ranges: Ranges) -> Ranges:
        """The first mode's ranges, with the commands going on from where an earlier step left them."""
        ranges, count = dict(ranges), min(self.cues.cuts[1], _FIRST_SAMPLES)
        for name in self.state.channels.keys() & {*self.drives, *self.others}:
            left, values = self.state.channels[name], self.commands[name].copy()
            values[:count] = np.linspace(left, values[count], count + 1)[:-1]
            self.commands[name], ranges[name] = values, (min(left, ranges[name][0]), max(left, ranges[name][1]))
        return ranges

    def _placed(self, ranges: Ranges, grasp: Grasp | None, is_firm: bool) -> Ranges:
        stop = grasp.stop if grasp and self.joints else None
        fingers = {**self.state.fingers, **{name: ranges[name] for name in self.others}}
        fingers.update(self.hand.fingers_at(self.unexplained, 0.0, 1.0 if stop is None else stop))
        for name, drive in self.drives.items():
            least, most = sorted(min(max(drive.share(v), 0.0), 1.0) for v in ranges[name])
            if stop is not None:
                least, most = stop if is_firm else min(least, stop), stop
            fingers.update(self.hand.fingers_at([drive.joint], least, most))
        return fingers
