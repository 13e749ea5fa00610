"""Finds the signals that ride along with the motion, such as a gripper's opening."""

from collections.abc import Collection

import numpy as np

from skillplan.errors import SkillplanError, listing
from skillplan.formats.recordings import naming
from skillplan.formats.recordings.recording import Recording, Signal, check_overlap
from skillplan.formats.units import unit_named
from skillplan.geometry.arrays import Floats

_LONGEST_RAMP_SECONDS = 0.5


def choose_channels(recording: Recording, wanted: tuple[str, ...] | None, arm: Collection[str]) -> dict[str, str]:
    """The name of the signal behind each channel: those `wanted`, or else any gripper beside the `arm` signals."""
    holders: dict[str, list[str]] = {}
    for name in recording.signals:
        holders.setdefault(naming.scalar_name(name)[1], []).append(name)
    if wanted is not None:
        names = {_find(name, recording, holders) for name in wanted}
        plains = {name: naming.scalar_name(name)[1] for name in recording.signals if name in names}
        shared = len(set(plains.values())) < len(plains)
        return {name.strip("/") if shared else plain: name for name, plain in plains.items()}
    chosen, near = {}, {word for name in arm for word in naming.words(name)}
    for plain, held in holders.items():
        grippers = [
            name for name in held if name not in arm and naming.is_gripper(name) and not naming.pose_field(name)
        ]
        if usable := [name for name in grippers if not _is_blank(recording.signals[name])]:
            # Of topics that repeat a joint, take the measured one whose name is most like the arm's.
            chosen[plain] = min(
                usable, key=lambda name: (naming.is_commanded(name), -len(near.intersection(naming.words(name))))
            )
    measured = {plain: name for plain, name in chosen.items() if not naming.is_commanded(name)}
    return measured or chosen


def channel_values(name: str, signal: Signal, times: Floats) -> Floats:
    """A channel at the arm's `times`: in SI units if the file states its unit, and otherwise as recorded."""
    scale = unit.scale if (unit := unit_named(signal.usable().unit)) else 1.0
    if signal.times is times:
        return signal.values * scale
    known = signal.ordered()
    check_overlap(name, known.times, times)
    before = np.maximum(np.searchsorted(known.times, times, side="right") - 1, 0)
    # A value that is published only when it changes holds until the next; it does not drift there.
    held = np.diff(known.times, append=np.inf)[before] > _LONGEST_RAMP_SECONDS
    return np.where(held, known.values[before], np.interp(times, known.times, known.values)) * scale


def _is_blank(signal: Signal) -> bool:
    """A column with no number. An array that fits no clock has no samples at all, and must not pass for one."""
    return len(signal.values) > 0 and not np.isfinite(signal.values).any()


def _find(wanted: str, recording: Recording, holders: dict[str, list[str]]) -> str:
    if name := naming.find(wanted, recording.signals):
        return name
    if plain := naming.find(wanted.strip("/"), holders):
        return naming.only(holders[plain], f"signals called {plain}", "channels")
    raise SkillplanError(f"There is no channel {wanted!r}; the signals are: {listing(recording.signals)}.")
