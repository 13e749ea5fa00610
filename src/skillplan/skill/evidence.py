"""Reading a route as work and travel. A stretch is work until there is evidence that it is travel.

There are two kinds of such evidence: the demonstrations differ widely, or the path is a plain reach by a tool that
is free to go another way. Where the demonstrations converge or a gripper acts, it is work all the same.
"""

import numpy as np

from skillplan.geometry.arrays import Bools, Floats
from skillplan.skill.lengths import norms
from skillplan.skill.path import Path
from skillplan.skill.reaches import APPROACH, SHORTEST, SLOW, Sweep, corners, sweeps
from skillplan.skill.stage import Steady, Stretch, runs

# Spreads of the demonstrations about their mean, in metres.
_AGREED = 0.01  # nobody repeats a whole reach as closely as this unless it matters
_CLOSE = 0.025  # they can have converged only below this, and can differ only above it
_WIDE = 0.05  # above this, the way does not matter
_FAR_MORE = 4.0  # the ratio of two spreads that tells them apart
_OF_SHAPE = 1 / 8  # of its length, by which the demonstrations of a drawing or a wipe may differ
_LIFTED = 0.03  # metres by which a tool rises to be clear of where it worked


def read(path: Path, offsets: Floats, distinct: float, events: list[int]) -> tuple[Stretch, ...]:
    """Stretches of work and travel that tile a path.

    Args:
        offsets: (n, K, 3) of the demonstrations from the path.
        distinct: how many of them are no copies of each other.
        events: support states after which a gripper acts.
    """
    return _Evidence(path, offsets, distinct, events).stretches()


class _Evidence:
    def __init__(self, path: Path, offsets: Floats, distinct: float, events: list[int]) -> None:
        self._path, self._lengths, self._events = path, path.lengths, events
        self._corners = corners(path)
        self._sweeps = sweeps(path, self._corners)
        self._spreads = np.sqrt((offsets**2).sum(axis=(0, 2)) / max(len(offsets) - 1, 1))
        self._differ = self._spreads > max(_CLOSE, min(_FAR_MORE * self._spreads.min(), 2 * _WIDE))
        self._sureness = 1 - 1 / round(distinct)  # a few demonstrations may come together by chance

    def stretches(self) -> tuple[Stretch, ...]:
        travel, end = self._travel(), len(self._lengths) - 1
        stretches, done = [], 0
        for inside, after in runs(travel):
            first, last = max(inside - 1, 0), min(after, end)
            if self._lengths[last] - self._lengths[first] < APPROACH and self._spreads[inside:after].max() < _WIDE:
                continue
            if first == done > 0:  # a lone state of work still needs a stretch
                first += 1
            if first < last:
                stretches += [self._work_stretch(done, first)] * (first > done) + [self._travel_stretch(first, last)]
                done = last
        return (*stretches, self._work_stretch(done, end)) if done < end else tuple(stretches)

    def _travel(self) -> Bools:
        """(K,) the support states for which there is evidence of travel, and none of work."""
        lengths = self._lengths
        travel: Bools = self._differ & (self._spreads > _WIDE)
        for sweep in self._sweeps:
            if sweep.surface or (sweep.shape and not self._differs_for_its_size(sweep)):
                travel[sweep.surface or sweep.states] = False
        for sweep in self._sweeps:
            if not sweep.shape and (leaves := self._sets_out(sweep, travel)) is not None:
                travel[leaves : sweep.arrives + 1] = True
                travel[sweep.states] &= ~self._converged(sweep)
        for first, after in runs(~travel):  # a moment at which they differ a little less is no work
            between = first > 0 and after < len(travel)
            if between and self._differ[first:after].all() and lengths[after] - lengths[first] < APPROACH:
                travel[first:after] = True
        for event in self._events:
            travel &= (lengths < lengths[event] - APPROACH) | (lengths > lengths[event + 1] + _LIFTED)
        return travel

    def _differs_for_its_size(self, sweep: Sweep) -> bool:
        return bool(self._spreads[sweep.states].max() > _OF_SHAPE * np.ptp(self._lengths[sweep.states]))

    def _sets_out(self, sweep: Sweep, travel: Bools) -> int | None:
        """The support state from which the tool is free during a plain sweep, if it is.

        A pull on a drawer is plain too. So the tool must be on its first way, or be seen to go different ways, or
        have been lifted clear of where it last worked.
        """
        spreads, before = self._spreads[sweep.states], self._lengths[sweep.first]
        grasped = any(event < sweep.leaves for event in self._events)
        varies = self._differ[sweep.leaves : sweep.arrives + 1].any()
        if sweep.surface:  # it may be a stroke, unless the demonstrations gather from different sides
            varies = varies and self._differs_for_its_size(sweep) and spreads.max() > _FAR_MORE * spreads[-1]
        if before < SHORTEST and not grasped and (varies or not sweep.surface):
            # A short move that ends in a corner may take the tool out of something. Any other is a slow start.
            backs_out = before > APPROACH / 2 and self._corners[: sweep.leaves].any() and not travel[0]
            return sweep.leaves if backs_out else 0
        if varies:
            return sweep.first if travel[sweep.first] else sweep.leaves
        if sweep.surface and not grasped:
            return None
        since = int(np.flatnonzero(travel[: sweep.first]).max(initial=0))
        worked = self._path.positions[since : sweep.first + 1]
        ways = self._path.positions[sweep.first : sweep.arrives + 1] - worked[np.argmin(worked[:, 2])]
        lifted = np.flatnonzero(ways[:, 2] > _LIFTED)
        if not len(lifted) or norms(ways[-1, :2]) < SHORTEST:
            return None
        steep = norms(ways[lifted[0], :2]) < ways[lifted[0], 2]
        return max(sweep.leaves, sweep.first + int(lifted[0])) if steep or grasped else None

    def _converged(self, sweep: Sweep) -> Bools:
        """Where in a sweep the demonstrations keep closer together than a shared start or end would make them."""
        spreads, along = self._spreads[sweep.states], self._lengths[sweep.states] - self._lengths[sweep.first]
        if spreads.max() < _AGREED * self._sureness:
            return np.ones(len(spreads), dtype=bool)
        behind, ahead = along + 1e-6, along[-1] - along + 1e-6
        funnels = np.maximum(
            ahead * np.maximum.accumulate(spreads / ahead),
            behind * np.maximum.accumulate((spreads / behind)[::-1])[::-1],
        )
        # Careful work is slow. At speed, agreement to a centimetre is only habit.
        speeds = norms(self._path.velocities[sweep.states, :3])
        close = np.interp(speeds / speeds.max(), [SLOW, (1 + SLOW) / 2], [_CLOSE, _AGREED / 2])
        converged: Bools = spreads < self._sureness * np.minimum(close, self._sureness * funnels / _FAR_MORE)
        if self._lengths[sweep.first] < APPROACH and not converged[np.searchsorted(along, along[-1] / 3)]:
            converged[along < along[-1] / 3] = False  # it is only where the arm is parked
        return converged

    def _travel_stretch(self, first: int, last: int) -> Stretch:
        why = "one plain reach"
        if self._differ[first + 1 : last].any():
            why = f"the demonstrations differ by {1e2 * self._spreads[first:last].max():.0f} cm"
        sliding = any(sweep.surface for sweep in self._within(first, last))
        lifted = any(event < first for event in self._events)
        steady: tuple[Steady, ...] = ("tilt", "height") if sliding and not lifted else ("tilt",)
        return Stretch("travel", first, last, why, steady=steady)

    def _work_stretch(self, first: int, last: int) -> Stretch:
        inside, states = self._within(first, last), slice(first, last + 1)
        reasons = {
            "the gripper acts": any(first <= event < last for event in self._events),
            "the demonstrations converge": self._spreads[states].min() < _CLOSE * self._sureness,
            "the tool keeps to a surface": any(sweep.surface for sweep in inside),
            **{sweep.shape: True for sweep in inside if sweep.shape},
            "the path has corners": self._corners[states].any(),
        }
        short = first > 0 and self._lengths[last] - self._lengths[first] < SHORTEST
        otherwise = "the end of a reach" if short else "nothing shows that it is travel"
        return Stretch("work", first, last, "; ".join(why for why, holds in reasons.items() if holds) or otherwise)

    def _within(self, first: int, last: int) -> list[Sweep]:
        return [sweep for sweep in self._sweeps if first <= (sweep.leaves + sweep.arrives) / 2 <= last]
