"""A path on a nominal clock, what it carries, and the map from that clock to real time."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from skillplan.geometry.arrays import Floats
from skillplan.robot.dynamics import NO_LOADS
from skillplan.trajectory import DEFAULT_RATE

STEP = 1 / DEFAULT_RATE  # s; a result's knots are multiples of it, so that its saved samples give the very same curve


class JointPath(NamedTuple):
    """A cubic spline with continuous acceleration, over nominal time: a skill's taught clock, in seconds."""

    knots: Floats  # (segments + 1,)
    spline: Floats  # (segments, 4, joints)


class Load(NamedTuple):
    """A point mass that is held from `begin` to `end` seconds."""

    begin: float
    end: float
    mass: float  # kg
    centre: ArrayLike  # metres, in the tool's frame


class Timeline(NamedTuple):
    """The map between nominal and real seconds: linear between the points of two increasing arrays."""

    nominal: Floats
    times: Floats

    def times_of(self, nominal: ArrayLike) -> Floats:
        return np.interp(np.asarray(nominal, dtype=np.float64), self.nominal, self.times)

    def nominal_at(self, times: ArrayLike) -> Floats:
        return np.interp(np.asarray(times, dtype=np.float64), self.times, self.nominal)

    def pace_at(self, times: ArrayLike) -> Floats:
        """Nominal seconds per real second."""
        after = np.searchsorted(self.times[1:-1], np.asarray(times), side="right") + 1
        paces: Floats = (self.nominal[after] - self.nominal[after - 1]) / (self.times[after] - self.times[after - 1])
        return paces


def load_table(loads: Sequence[Load] | Floats) -> Floats:
    """Loads as the rows (K, 6) that `Dynamics.torques` takes."""
    if isinstance(loads, np.ndarray):
        return loads
    rows = [(begin, end, mass, *np.asarray(centre)) for begin, end, mass, centre in loads]
    return np.array(rows, dtype=np.float64) if rows else NO_LOADS
