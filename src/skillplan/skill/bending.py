"""Where a path gives way when it must go somewhere that the demonstrations never went."""

from collections.abc import Mapping

import numpy as np

from skillplan.geometry.arrays import Bools, Floats
from skillplan.skill.path import Path, integral, smoothstep

_USUAL, _SHORTEST = 0.35, 0.15  # lengths of a bend in work, as shares of the path
_PAUSED = 0.05  # of the mean speed, at which a pause counts as moving along the path


def channel_events(channels: Mapping[str, Floats]) -> list[int]:
    """Support states after which a channel switches, as a gripper does when it grasps or lets go."""
    events: list[int] = []
    for values in channels.values():
        low, high = values.min(), values.max()
        if np.mean(np.abs(values - (low + high) / 2) < (high - low) / 4) < 0.2:  # two levels, not a drift or noise
            events += np.flatnonzero(np.diff(values > (low + high) / 2)).tolist()
    return events


def bend(path: Path, work: Bools, events: list[int], phase: float, others: list[float]) -> Floats:
    """(2, K) a smooth weight that is 1 at `phase`, and its rate.

    In travel, the bend takes up that travel and no more. In work it is local. It stops short of the `others` and of
    `events`. A goal's bend is complete before the last work begins, which therefore moves without losing its shape.
    """
    pace = (path.speeds + _PAUSED) / (1 + _PAUSED)
    clock = integral(pace)
    here, *barriers = np.interp([phase, *others], path.phases, clock).tolist()
    in_travel = np.interp(phase, path.phases, work) < 1
    if phase == 1 and not in_travel and not work.all():
        last_work = clock[np.flatnonzero(~work)[-1] + 1]
        in_travel = max(barriers, default=0.0) < last_work - _SHORTEST / 2
        here = float(last_work) if in_travel else here
    barriers += [event for event in clock[events] if abs(event - here) > _SHORTEST / 2]
    if in_travel:  # a via-point at the very edge of work needs some room in it
        barriers += clock[work & (np.abs(clock - here) > (_SHORTEST / 4 if 0 < phase < 1 else 0))].tolist()
    back, ahead = (
        _reach(side * (np.array(barriers) - here), max(room, 1e-9) if in_travel else _USUAL)
        for side, room in ((-1, here), (1, 1 - here))
    )
    rise = np.array(smoothstep(clock, here - back, here)) if phase > 0 else np.array([[1.0], [0.0]])
    fall = np.array(smoothstep(clock, here, here + ahead)) if phase < 1 else 0.0
    weights: Floats = (rise - fall) * np.array([np.ones_like(clock), pace])
    return weights


def _reach(barriers: Floats, room: float) -> float:
    """How far a bend extends one way, given the signed distances that way to barriers."""
    return float(barriers[barriers > 0].min(initial=room))
