"""Finds the signals that ride along with the motion, such as a gripper's opening."""

from collections.abc import Collection

import numpy as np

from skillplan.errors import SkillplanError, listing
from skillplan.formats.recordings import naming
from skillplan.formats.recordings.recording import Recording, Signal, check_overlap
from skillplan.formats.units import unit_named
from skillplan.geometry.arrays import Floats

_LONGEST_RAMP_SECONDS = 0.5


def choose_channels(recording: Recording, wanted: tuple[str, ...] | None, taken: Collection[str]) -> dict[str, str]:
    """The name of the signal behind each channel: those `wanted`, or else any gripper that is not `taken`."""
    holders: dict[str, list[str]] = {}
    for name in recording.signals:
        holders.setdefault(naming.scalar_name(name)[1], []).append(name)
    if wanted is not None:
        return dict(_find(name, recording, holders) for name in wanted)
    chosen = {}
    for plain, names in holders.items():
        usable = [name for name in names if name not in taken and _has_numbers(recording.signals[name])]
        if usable and naming.is_gripper(plain):
            # Of topics that repeat a joint, take the measured one, and then the busiest.
            chosen[plain] = min(usable, key=lambda n: (naming.is_commanded(n), -len(recording.signals[n].times)))
    measured = {plain: name for plain, name in chosen.items() if not naming.is_commanded(name)}
    return measured or chosen


def channel_values(name: str, signal: Signal, times: Floats) -> Floats:
    """A channel at the arm's `times`: in SI units if the file states its unit, and otherwise as recorded."""
    if signal.fault:
        raise SkillplanError(signal.fault)
    scale = unit.scale if (unit := unit_named(signal.unit)) else 1.0
    if signal.times is times:
        return signal.values * scale
    known = signal.ordered()
    check_overlap(name, known.times, times)
    before = np.maximum(np.searchsorted(known.times, times, side="right") - 1, 0)
    # A value that is published only when it changes holds until the next; it does not drift there.
    held = np.diff(known.times, append=np.inf)[before] > _LONGEST_RAMP_SECONDS
    return np.where(held, known.values[before], np.interp(times, known.times, known.values)) * scale


def _has_numbers(signal: Signal) -> bool:
    return bool(np.isfinite(signal.values).any())


def _find(wanted: str, recording: Recording, holders: dict[str, list[str]]) -> tuple[str, str]:
    if plain := naming.find(wanted, holders):
        exact = [name for name in holders[plain] if name == wanted]
        return plain, naming.only(exact or holders[plain], f"signals called {plain}", "channels")
    if name := naming.find(wanted, recording.signals):
        return naming.scalar_name(name)[1], name
    raise SkillplanError(f"There is no channel {wanted!r}; the signals are: {listing(recording.signals)}.")
