"""One recording of the tool, checked and repaired."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from skillplan.errors import SkillplanError
from skillplan.geometry.arrays import Bools, Floats, Ints
from skillplan.geometry.pose import Pose
from skillplan.skill import cleaning

MOST_SAMPLES = 20_000_000
_WIDEST_METRES = 20.0
_TRIM = re.compile(r"trimmed (\d+\.\d+) s of idle lead-in and (\d+\.\d+) s of idle tail$")


class Demonstration:
    """The tool's motion in the world frame, from raw samples. What had to be repaired is listed in `repairs`.

    Args:
        times: (N,) seconds, from any origin. Unix stamps may also be in milli-, micro- or nanoseconds.
        positions: (N, 3) metres, or (N, 2) for a motion in the plane z = 0.
        orientations: (N, 4) xyzw quaternions of either sign, if orientation is part of the skill.
        channels: Further (N,) signals by name, such as a gripper's opening. NaN means no sample.
        objects: The pose, by name, of each object that the motion is relative to.
        name: What messages call this demonstration.
        repairs: What a reader has repaired already.
    """

    def __init__(
        self,
        times: ArrayLike,
        positions: ArrayLike,
        orientations: ArrayLike | None = None,
        *,
        channels: Mapping[str, ArrayLike] | None = None,
        objects: Mapping[str, Pose] | None = None,
        name: str = "",
        repairs: Iterable[str] = (),
    ) -> None:
        self.name = str(name)
        self.repairs = tuple(repairs)
        self.objects = checked_objects(objects or {})
        self.times = self._column(times, "times", None)
        self.positions = self._column(positions, "positions", len(self.times), widths=(2, 3))
        self.orientations = (
            None if orientations is None else self._column(orientations, "orientations", len(self.times), widths=(4,))
        )
        self.channels = {
            str(key): self._column(values, f"channel {key!r}", len(self.times))
            for key, values in (channels or {}).items()
        }
        self._drop_missing()
        self._repair_clock()
        self._drop_jumps()
        self._check_size()
        self._trim_idle_ends()

    @property
    def duration(self) -> float:
        """Seconds, without the idle ends."""
        return float(self.times[-1])

    def __repr__(self) -> str:
        holds = ["positions" if self.orientations is None else "poses", *self.channels]
        return f"<{self._title}: {len(self.times)} samples of {', '.join(holds)} over {self.duration:.2f} s>"

    @property
    def _title(self) -> str:
        return f"Demonstration {self.name!r}" if self.name else "The demonstration"

    def _column(self, values: ArrayLike, what: str, length: int | None, widths: tuple[int, ...] = ()) -> Floats:
        """A float copy, in which NaN is still allowed."""
        try:
            array = np.array(values, dtype=np.float64, order="C")
        except (TypeError, ValueError, OverflowError) as error:
            raise SkillplanError(f"{self._title} needs an array of numbers as its {what}.") from error
        rows = "N" if length is None else length
        allowed: list[tuple[int, ...]] = [(width,) for width in widths] or [()]
        if array.ndim == 0 or array.shape[1:] not in allowed or length not in (None, len(array)):
            shapes = " or ".join(f"({rows}, {width})" for width in widths) or f"({rows},)"
            raise SkillplanError(f"{self._title} needs {what} of shape {shapes}, not {array.shape}.")
        if len(array) > MOST_SAMPLES:
            raise SkillplanError(f"{self._title} has {len(array):,} samples; the limit is {MOST_SAMPLES:,}.")
        return array

    def _keep(self, rows: Bools | slice | Ints) -> None:
        self.times, self.positions = self.times[rows], self.positions[rows]
        self.orientations = None if self.orientations is None else self.orientations[rows]
        self.channels = {key: values[rows] for key, values in self.channels.items()}

    def _drop(self, faulty: Bools, why: str) -> None:
        if faulty.any():
            self._keep(~faulty)
            self.repairs += (f"dropped {_count(int(faulty.sum()), 'sample')} {why}",)

    def _drop_missing(self) -> None:
        with np.errstate(over="ignore", invalid="ignore"):
            present = np.isfinite(self.times + self.positions @ np.ones(self.positions.shape[1]))
            if self.orientations is not None:
                lengths = np.sqrt(np.einsum("ij,ij->i", self.orientations, self.orientations))
                present &= np.isfinite(lengths) & (lengths > 1e-6)
                self.orientations /= np.where(present, lengths, 1.0)[:, None]
        if present.sum() < max(2, 0.1 * len(present)):
            raise SkillplanError(
                f"{self._title} has too few usable samples: {present.sum()} of {len(present)} are free of NaN, "
                "infinity and zero quaternions."
            )
        self._drop(~present, "with NaN or missing values")
        unset = self.times == 0
        if 0 < unset.mean() < 0.1 and self.times[~unset].min() > max(1e9, 1000 * np.ptp(self.times[~unset])):
            self._drop(unset, "with an unset time stamp")

    def _repair_clock(self) -> None:
        late = int((np.diff(self.times) < 0).sum())
        if late:
            self._keep(np.argsort(self.times, kind="stable"))
            self.repairs += (f"sorted {_count(late, 'time stamp')} that came out of order",)
        self.times, unit = cleaning.seconds(self.times, self._title)
        if unit:
            self.repairs += (f"read the time stamps as {unit}",)
        self._fill_channels()
        rows = self.positions if self.orientations is None else np.hstack([self.positions, self.orientations])
        times, kept, crowded = cleaning.spread_bursts(self.times, rows)
        if crowded:
            self._keep(kept)
            self.times = times
            self.repairs += (f"resolved {_count(crowded, 'repeated time stamp')}",)

    def _fill_channels(self) -> None:
        for key, values in self.channels.items():
            known = np.isfinite(values)
            if not known.any():
                raise SkillplanError(f"{self._title} has no value in its channel {key!r}.")
            if not known.all():
                self.channels[key] = np.interp(self.times, self.times[known], values[known])
                self.repairs += (f"filled in {_count(int((~known).sum()), 'value')} of the channel {key!r}",)

    def _drop_jumps(self) -> None:
        faulty = cleaning.jumps(self.times, self.positions, least=0.005)
        if self.orientations is not None:
            faulty |= cleaning.jumps(self.times, self.orientations, least=0.025, signless=True)  # about 3°
        self._drop(faulty, "that jumped away from the path")
        if self.orientations is not None:
            self.orientations = cleaning.continuous_signs(self.orientations)

    def _check_size(self) -> None:
        extent = max(np.ptp(column) for column in self.positions.T)
        if extent > _WIDEST_METRES:
            raise SkillplanError(
                f"{self._title} spans {extent:.4g} m: its positions look like millimetres or centimetres; "
                "give them in metres."
            )

    def _trim_idle_ends(self) -> None:
        ends = [cleaning.idle_ends(self.positions, least=2e-4)]
        if self.orientations is not None:
            ends.append(cleaning.idle_ends(self.orientations, least=2e-3))
        if not any(ends):
            raise SkillplanError(f"{self._title} shows no motion: the tool stands still throughout.")
        ends += [cleaning.idle_ends(values[:, None], least=1e-4) for values in self.channels.values()]
        first, skipped = np.min([counts for counts in ends if counts], axis=0)
        last = len(self.times) - 1 - skipped
        lead, tail = self.times[first] - self.times[0], self.times[-1] - self.times[last]
        if last > first:
            self._keep(slice(first, last + 1))
            if max(lead, tail) >= 0.1:
                self.repairs += (f"trimmed {lead:.2f} s of idle lead-in and {tail:.2f} s of idle tail",)
        self.times = self.times - self.times[0]


def with_trims_summed(notes: Sequence[str]) -> list[str]:
    """A skill's notes, with one for all the idle ends that were trimmed. Nearly every recording has some."""
    trims = {i: float(found[1]) + float(found[2]) for i, note in enumerate(notes) if (found := _TRIM.search(note))}
    if len(trims) < 2:
        return list(notes)
    summary = f"trimmed the idle ends of {len(trims)} demonstrations, by up to {max(trims.values()):.2f} s each"
    return [summary, *(note for i, note in enumerate(notes) if i not in trims)]


def checked_objects(objects: Mapping[str, Pose]) -> dict[str, Pose]:
    """A copy of a mapping from the names of objects to their poses."""
    if not isinstance(objects, Mapping) or not all(
        isinstance(name, str) and isinstance(pose, Pose) for name, pose in objects.items()
    ):
        raise SkillplanError('objects must map names to poses, such as {"cup": Pose((0.4, 0.1, 0.0))}.')
    return dict(objects)


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
