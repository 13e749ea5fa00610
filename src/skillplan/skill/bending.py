"""Where a path gives way when it must go somewhere that the demonstrations never went."""

from collections.abc import Mapping

import numpy as np

from skillplan.geometry.arrays import Floats
from skillplan.skill.path import Path, smoothstep

LOOSE_FRACTION = 0.05  # a phase is loose if its positions spread by more than this much of the motion's size

# Lengths of a bend, on the path's clock.
_USUAL, _SHORTEST = 0.35, 0.15


def channel_events(channels: Mapping[str, Floats]) -> list[int]:
    """Support states at which a channel switches, as a gripper does when it grasps or lets go."""
    events: list[int] = []
    for values in channels.values():
        low, high = values.min(), values.max()
        if np.mean(np.abs(values - (low + high) / 2) < (high - low) / 4) < 0.2:  # two levels, not a drift or noise
            events += np.flatnonzero(np.diff(values > (low + high) / 2)).tolist()
    return events


def bend(path: Path, spreads: Floats, events: list[int], phase: float, others: list[float]) -> Floats:
    """(2, K) a smooth weight that is 1 at `phase`, and its rate.

    The bend takes up the loose stretch around `phase`, and stops short of the `others` and of `events`.
    A goal's bend is complete before the tight ending, which therefore moves without losing its shape.
    """
    clock, looseness = path.clock, spreads / (LOOSE_FRACTION * path.size)
    here, *barriers = np.interp([phase, *others], path.phases, clock).tolist()
    if phase == 1 and looseness.max() > 1:
        here = min(float(max(clock[looseness > 1][-1], max(barriers, default=0.0) + _USUAL)), 1.0)
    barriers += [event for event in clock[events] if abs(event - here) > _SHORTEST / 2]
    back = _reach(here - clock, looseness, here - np.array(barriers))
    ahead = _reach(clock - here, looseness, np.array(barriers) - here)
    rise = np.array(smoothstep(clock, here - back, here)) if phase > 0 else np.array([[1.0], [0.0]])
    fall = np.array(smoothstep(clock, here, here + ahead)) if phase < 1 else 0.0
    weights: Floats = (rise - fall) * np.array([np.ones_like(clock), path.pace])
    return weights


def _reach(distances: Floats, looseness: Floats, barriers: Floats) -> float:
    """How far a bend extends one way, given the signed distances that way to the support states and to barriers."""
    loose, fairly_loose = (
        distances[(distances > 0) & (looseness <= limit)].min(initial=distances.max()) for limit in (1, 0.5)
    )
    room = max(loose, min(fairly_loose, _USUAL)) if fairly_loose >= _SHORTEST else _USUAL
    return float(barriers[barriers > 0].min(initial=room))
