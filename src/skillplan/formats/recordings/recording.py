"""What every reader produces: named signals over time, not yet interpreted."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from skillplan.errors import SkillplanError
from skillplan.formats.units import Quantity, unit_named
from skillplan.geometry.arrays import Floats

POSE_FIELDS = ("x", "y", "z", "qx", "qy", "qz", "qw")


@dataclass(frozen=True)
class Signal:
    """One number over time, as recorded: stamps may be out of order, and values NaN."""

    times: Floats  # (N,)
    values: Floats  # (N,)
    unit: str = ""  # as the file states it
    frame: str = ""  # the tf frame that a coordinate is in, if the file says
    fault: str = ""  # why it cannot be used; an error only for those who try

    def usable(self) -> Signal:
        if self.fault:
            raise SkillplanError(self.fault)
        return self

    def in_si(self, name: str, quantity: Quantity, scale: float | None, plausible: float = math.inf) -> Signal:
        """Converted by the file's unit, or else by the user's `scale`. With neither, it must look like SI already."""
        if self.usable().unit:
            unit = unit_named(self.unit)
            if unit is None or unit.quantity != quantity:
                raise SkillplanError(
                    f"{name} is in {self.unit!r}, which is no unit of {quantity} that skillplan knows; "
                    "the `columns` option can give it a heading with another."
                )
            scale = unit.scale
        if scale is not None:
            return replace(self, values=self.values * scale)
        if (peak := typical_peak(self.values)) > plausible:
            suspicion = "degrees; state deg or rad" if quantity == "angle" else "millimetres; state mm, cm or m"
            raise SkillplanError(f"{name} reaches {peak:.4g}, which looks like {suspicion} with the `units` option.")
        return self

    def ordered(self) -> Signal:
        """Its finite samples, by time."""
        rows = np.flatnonzero(np.isfinite(self.times) & np.isfinite(self.values))
        rows = rows[np.argsort(self.times[rows], kind="stable")]
        return replace(self, times=self.times[rows], values=self.values[rows])


@dataclass(frozen=True)
class Link:
    """An edge of the tf tree: the pose of a frame in its parent. A single sample holds for all time."""

    parent: str
    times: Floats  # (N,)
    poses: Floats  # (N, 7), in the order of POSE_FIELDS


@dataclass(frozen=True)
class Recording:
    """One take. Signals from a topic are named as PlotJuggler names them, such as `/joint_states/elbow/position`."""

    name: str
    format: str
    signals: Mapping[str, Signal]
    links: Mapping[str, list[Link]] = field(default_factory=dict)  # by child frame; one link for each parent it had
    notes: tuple[str, ...] = ()
    needs_angle_unit: bool = False  # the format has no convention, so radians must not be assumed

    def in_frame(self, frame: str) -> Recording:
        """With its coordinates marked as being in a tf frame."""
        return replace(self, signals={name: replace(signal, frame=frame) for name, signal in self.signals.items()})


def on_one_clock(signals: Mapping[str, Signal], *, turning: frozenset[str] = frozenset()) -> tuple[Floats, Floats]:
    """Times (N,) and values (N, n). Signals sampled apart are interpolated at the times of the busiest.

    Those named in `turning` are angles, which may wrap between two samples.
    """
    times = next(iter(signals.values())).times
    if all(one.times is times or np.array_equal(one.times, times, equal_nan=True) for one in signals.values()):
        return times, np.column_stack([one.values for one in signals.values()])
    ordered = {name: one.ordered() for name, one in signals.items()}
    times = max((one.times for one in ordered.values()), key=len)
    columns = []
    for name, one in ordered.items():
        check_overlap(name, one.times, times)
        columns.append(np.interp(times, one.times, np.unwrap(one.values) if name in turning else one.values))
    return times, np.column_stack(columns)


def check_overlap(name: str, own: Floats, times: Floats) -> None:
    """Refuse ordered stamps `own` from another clock: interpolation would make a constant of their signal."""
    if len(own) == 0:
        raise SkillplanError(f"{name} has no values.")
    known = times[np.isfinite(times)]
    if len(own) > 1 and len(known) and (own[0] > known.max() or own[-1] < known.min()):
        raise SkillplanError(f"{name} and the arm's motion share no time: they were stamped by different clocks.")


def typical_peak(values: Floats) -> float:
    """The largest magnitude, a few glitches aside."""
    sample = np.abs(values[:: 1 + len(values) // 5000])
    sample = sample[np.isfinite(sample)]
    return float(np.quantile(sample, 0.97, method="lower")) if sample.size else 0.0
