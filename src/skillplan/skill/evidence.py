"""Reading a route as work and travel. A stretch is work until there is evidence that it is travel.

There are two kinds of such evidence: the demonstrations differ widely, or the path is a plain reach by a tool that
is free to go another way. Where the demonstrations converge or a gripper acts, it is work all the same.
"""

import numpy as np

from skillplan.geometry.arrays import Bools, Floats
from skillplan.skill.lengths import norms
from skillplan.skill.path import Path
from skillplan.skill.reaches import APPROACH, SHORTEST, Sweep, corners, sweeps
from skillplan.skill.stage import Stretch, runs

# Spreads of the demonstrations about their mean, in metres.
_AGREED = 0.01  # below this they agree, whatever they do elsewhere
_CLOSE = 0.025  # below this they have converged if they were far wider before; above it a reach is free
_WIDE = 0.05  # above this their shape is no evidence
_FAR_MORE = 4.0  # the ratio of two spreads that tells them apart
_OF_SHAPE = 1 / 8  # of its length, by which the demonstrations of a shape may differ
_LIFTED = 0.03  # metres by which a tool rises to be clear of where it worked


def read(path: Path, offsets: Floats, distinct: float, events: list[int]) -> tuple[Stretch, ...]:
    """Stretches of work and travel that tile a path.

    Args:
        offsets: (n, K, 3) of the demonstrations from the path.
        distinct: how many of them are no copies of each other.
        events: support states after which a gripper acts.
    """
    lengths, found = path.lengths, sweeps(path)
    spreads = np.sqrt((offsets**2).sum(axis=(0, 2)) / max(len(offsets) - 1, 1))
    differ = spreads > max(_CLOSE, _FAR_MORE * spreads.min())
    wide = spreads > max(_WIDE, min(_FAR_MORE * spreads.min(), 2 * _WIDE))
    converged = _converged(spreads, distinct)
    acting = np.zeros(len(lengths), dtype=bool)
    for event in events:
        acting |= (lengths >= lengths[event] - APPROACH) & (lengths <= lengths[event + 1] + _LIFTED)

    travel = wide.copy()
    for sweep in found:
        # Large drawings and wipes vary by centimetres too.
        small = spreads[sweep.first : sweep.last + 1].max() < _OF_SHAPE * (lengths[sweep.last] - lengths[sweep.first])
        if sweep.surface or (sweep.shape and small):
            travel[sweep.surface or slice(sweep.first, sweep.last + 1)] = False
    for sweep in found:
        spread = spreads[sweep.first : sweep.last + 1]
        varies = differ[sweep.leaves : sweep.arrives + 1].any()
        if sweep.surface:
            length = lengths[sweep.last] - lengths[sweep.first]
            varies = varies and spread.max() > max(_OF_SHAPE * length, _FAR_MORE * spread[-1])
        leaves = _sets_out(sweep, path, travel, bool(varies), events)
        if leaves is not None:
            travel[leaves : sweep.arrives + 1] = True
            # A start that the demonstrations share is only where the arm happened to be parked.
            if leaves == 0 and not converged[: np.searchsorted(lengths, SHORTEST)].all():
                converged[: np.argmin(converged)] = False
    travel &= ~converged & ~acting

    stretches, done = [], 0
    for first, end in runs(travel):
        first, last = max(first - 1, 0), min(end, len(lengths) - 1)
        if lengths[last] - lengths[first] < APPROACH and not wide[first:end].any():
            continue
        if first > done:
            stretches.append(_work(done, first, path, found, converged, events))
        why = "one plain reach"
        if (differ | wide)[first:end].any():
            why = f"the demonstrations differ by {1e2 * spreads[first:end].max():.0f} cm"
        sliding = any(sweep.surface and sweep.first < last and sweep.last > first for sweep in found)
        carrying = sum(event < first for event in events) > 0
        stretches.append(Stretch("travel", first, last, why, steady=("tilt", "height")[: 1 + (sliding > carrying)]))
        done = last
    if done < len(lengths) - 1:
        stretches.append(_work(done, len(lengths) - 1, path, found, converged, events))
    return tuple(stretches)


def _converged(spreads: Floats, distinct: float) -> Bools:
    """(K,) where the demonstrations come together. A few may do so by chance, so they have to come closer."""
    if distinct < 1.5:
        return np.zeros(len(spreads), dtype=bool)
    limits = np.clip(np.maximum.accumulate(spreads) / _FAR_MORE, _AGREED, _CLOSE)
    converged: Bools = spreads < limits * (1 - 1 / distinct)
    return converged


def _sets_out(sweep: Sweep, path: Path, travel: Bools, varies: bool, events: list[int]) -> int | None:
    """The support state from which a sweep is a plain reach by a free tool, if it is one.

    A pull on a drawer is plain too. So the tool must be on its first way, or have been lifted clear of where it last
    worked, or be seen to go different ways.
    """
    if sweep.shape:
        return None
    lengths, positions = path.lengths, path.positions
    grasped = [event for event in events if event < sweep.leaves]
    if lengths[sweep.first] < SHORTEST and not grasped and (varies or not sweep.surface):
        return 0 if lengths[sweep.first] < APPROACH / 2 else sweep.leaves
    if varies:
        return sweep.first if travel[sweep.first] else sweep.leaves
    since = int(np.flatnonzero(travel[: sweep.first]).max(initial=0))
    rises = positions[since : sweep.arrives + 1] - positions[since + np.argmin(positions[since : sweep.first + 1, 2])]
    lifted = np.flatnonzero(rises[sweep.first - since :, 2] > _LIFTED) + sweep.first
    if not len(lifted) or (sweep.surface and not grasped):
        return None
    sideways = norms(rises[lifted[0] - since :, :2])
    steep = sideways[0] < rises[lifted[0] - since, 2] or grasped
    return max(sweep.leaves, int(lifted[0])) if steep and sideways[-1] > SHORTEST else None


def _work(first: int, last: int, path: Path, found: list[Sweep], converged: Bools, events: list[int]) -> Stretch:
    """A stretch of work, with the evidence for it."""
    inside = [sweep for sweep in found if first <= (sweep.leaves + sweep.arrives) / 2 <= last]
    reasons = {
        "the gripper acts": any(first <= event < last for event in events),
        "the demonstrations converge": converged[first : last + 1].any(),
        "the tool keeps to a surface": any(sweep.surface for sweep in inside),
        **{sweep.shape: True for sweep in inside if sweep.shape},
        "the path has corners": corners(path)[first : last + 1].any(),
    }
    fallback = "the end of a reach" if first > 0 and path.lengths[last] - path.lengths[first] < SHORTEST else ""
    why = "; ".join(reason for reason, holds in reasons.items() if holds)
    return Stretch("work", first, last, why or fallback or "nothing shows that it is travel")
