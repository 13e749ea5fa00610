"""Where a path gives way when it must go somewhere that the demonstrations never went."""

from collections.abc import Mapping

import numpy as np

from skillplan.geometry.arrays import Bools, Floats
from skillplan.skill.path import Path, smoothstep

LOOSE_FRACTION = 0.05  # a phase is loose if its positions spread by more than this much of the motion's size

# Lengths of a bend, on the path's clock.
_USUAL, _SHORTEST = 0.35, 0.15


def channel_events(channels: Mapping[str, Floats], clock: Floats) -> list[float]:
    """Readings of the clock at which a channel switches, as a gripper does when it grasps or lets go."""
    events: list[float] = []
    for values in channels.values():
        low, high = values.min(), values.max()
        if np.mean(np.abs(values - (low + high) / 2) < (high - low) / 4) < 0.2:  # two levels, not a drift or noise
            events += clock[np.flatnonzero(np.diff(values > (low + high) / 2))].tolist()
    return events


def bend(path: Path, loose: Bools, events: list[float], phase: float, others: list[float], at: Floats) -> Floats:
    """A smooth weight that is 1 at `phase`, and its rate: (2, M), for the phases `at`.

    The bend takes up the loose stretch around `phase`, and stops short of the `others` and of `events`.
    A goal's bend is complete before the tight ending, which therefore moves without losing its shape.
    """
    clock, pace = np.interp(at, path.phases, path.clock), np.interp(at, path.phases, path.pace)
    here, *barriers = np.interp([phase, *others], path.phases, path.clock).tolist()
    if phase == 1:
        ending = max([path.clock[loose].max(initial=0.0), *(b + _USUAL for b in barriers), _USUAL])
        here = min(float(ending), 1.0) if loose.any() else 1.0
    barriers += [event for event in events if abs(event - here) > _SHORTEST / 2]
    tight = path.clock[~loose]
    back = _reach(here - tight, here, [here - barrier for barrier in barriers])
    ahead = _reach(tight - here, 1 - here, [barrier - here for barrier in barriers])
    rise, rise_slope = smoothstep(clock, here - back, here) if phase > 0 else (np.ones_like(clock), 0 * clock)
    fall, fall_slope = smoothstep(clock, here, here + ahead) if phase < 1 else (0 * clock, 0 * clock)
    return np.array([rise - fall, (rise_slope - fall_slope) * pace])


def _reach(tight: Floats, end: float, barriers: list[float]) -> float:
    """How far a bend extends one way, given the signed distances to tight phases, to the end and to barriers."""
    room = float(tight[tight > 0].min(initial=end))
    return min([room if room >= _SHORTEST else _USUAL, *(barrier for barrier in barriers if barrier > 0)])
