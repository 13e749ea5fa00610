"""One recording of the tool, checked and repaired."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from skillplan.errors import SkillplanError
from skillplan.geometry.arrays import Bools, Floats, Ints
from skillplan.geometry.pose import Pose
from skillplan.skill import cleaning, object_rows
from skillplan.skill.lengths import norms

MOST_SAMPLES = 20_000_000
_WIDEST_METRES = 20.0
_LEAST_GAP_SECONDS, _LEAST_GAP_METRES = 0.25, 0.01  # a smaller gap in the samples hides nothing
_TRIM = re.compile(r"trimmed (\d+\.\d+) s of idle lead-in and (\d+\.\d+) s of idle tail$")


class Demonstration:
    """The tool's motion in the world frame, from raw samples. What had to be repaired is listed in `repairs`.

    Args:
        times: (N,) seconds, from any origin. Unix stamps may also be in milli-, micro- or nanoseconds.
        positions: (N, 3) metres, or (N, 2) for a motion in the plane z = 0.
        orientations: (N, 4) xyzw quaternions of either sign, if orientation is part of the skill.
        channels: Further (N,) signals by name, such as a gripper's opening. NaN means no sample.
        objects: By name, each object that the motion is relative to: its `Pose`, or (N, 7) rows of x y z qx qy qz qw,
            with NaN where it was not seen. `objects` keeps the first poses, and `tracks` the rows.
        joints: (N, J) radians or metres, the joints of the arm that taught it.
        joint_names: The J names of those joints.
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
        objects: Mapping[str, Pose | ArrayLike] | None = None,
        joints: ArrayLike | None = None,
        joint_names: Sequence[str] = (),
        name: str = "",
        repairs: Iterable[str] = (),
    ) -> None:
        self.name = str(name)
        self.repairs = tuple(repairs)
        self.times = self._column(times, "times", None)
        self.positions = self._column(positions, "positions", len(self.times), widths=(2, 3))
        self.orientations = (
            None if orientations is None else self._column(orientations, "orientations", len(self.times), widths=(4,))
        )
        self.channels = {
            str(key): self._column(values, f"channel {key!r}", len(self.times))
            for key, values in (channels or {}).items()
        }
        self.joint_names = tuple(joint_names)
        if (joints is None) != (not self.joint_names):
            raise SkillplanError(f"{self._title} needs joints and joint_names together.")
        self.joints = (
            None if joints is None else self._column(joints, "joints", len(self.times), widths=(len(self.joint_names),))
        )
        self.objects, self.tracks = self._objects_and_tracks(objects or {})
        self._drop_missing()
        self._repair_clock()
        self._drop_jumps()
        self._check_size()
        self._bridge_tracks()
        self._restore_lost_frames()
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

    def _objects_and_tracks(self, given: Mapping[str, Pose | ArrayLike]) -> tuple[dict[str, Pose], dict[str, Floats]]:
        if not isinstance(given, Mapping):
            return checked_objects(given), {}
        tracks = {
            key: self._column(rows, f"object {key!r}, unless that is a Pose,", len(self.times), widths=(7,))
            for key, rows in given.items()
            if not isinstance(rows, Pose)
        }
        poses = {
            key: pose if isinstance(pose, Pose) else object_rows.first_pose(key, self.times, tracks[key])
            for key, pose in given.items()
        }
        return checked_objects(poses), tracks

    def _keep(self, rows: Bools | slice | Ints) -> None:
        self.times, self.positions = self.times[rows], self.positions[rows]
        self.orientations = None if self.orientations is None else self.orientations[rows]
        self.channels = {key: values[rows] for key, values in self.channels.items()}
        self.tracks = {key: poses[rows] for key, poses in self.tracks.items()}
        self.joints = None if self.joints is None else self.joints[rows]

    def _drop(self, faulty: Bools, why: str) -> None:
        if faulty.any():
            self._keep(~faulty)
            self.repairs += (f"dropped {_count(int(faulty.sum()), 'sample')} {why}",)

    def _drop_missing(self) -> None:
        with np.errstate(over="ignore", invalid="ignore"):
            present = np.isfinite(self.times + self.positions @ np.ones(self.positions.shape[1]))
            if self.joints is not None:
                present &= np.isfinite(self.joints).all(axis=1)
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
        self._drop(cleaning.pose_jumps(self.times, self.positions, self.orientations), "that jumped away from the path")
        if self.orientations is not None:
            self.orientations = cleaning.continuous_signs(self.orientations)

    def _bridge_tracks(self) -> None:
        """An object that was seen only once, or that was lost for long, keeps its first pose and has no track."""
        for key in list(self.tracks):
            rows = self.tracks.pop(key)
            if object_rows.seen(rows).sum() < 2:
                continue
            times, rows = object_rows.cleaned(self.times, rows)
            absence = object_rows.longest_absence(times, rows, self.times[-1])
            if absence > max(object_rows.LONGEST_GAP_SECONDS, np.diff(self.times).max()):
                self.repairs += (f"kept only the first pose of {key}, which was not seen for {absence:.2f} s",)
                continue
            self.tracks[key] = object_rows.resampled(times, rows, self.times)
            if missing := len(self.times) - len(times):
                self.repairs += (f"filled in {_count(missing, 'pose')} of {key}",)

    def _restore_lost_frames(self) -> None:
        """The path across lost frames is unknown, so the user hears of them whether or not the stamps show them."""
        lost = cleaning.lost_seconds(self.times, self.positions, self.orientations)
        intervals, steps = np.diff(self.times), norms(np.diff(self.positions, axis=0))
        gaps = (intervals > max(_LEAST_GAP_SECONDS, 5 * np.median(intervals))) & (steps > _LEAST_GAP_METRES)
        gaps |= lost > 0
        if gaps.any():
            worst = np.argmax(np.where(gaps, steps, -1.0))
            added = f", and added the {lost.sum():.2f} s that the stamps lack" if lost.any() else ""
            self.repairs += (
                f"bridged {_count(int(gaps.sum()), 'gap')} where frames were lost, "
                f"up to {1000 * steps[worst]:.0f} mm wide (at {self.times[worst]:.2f} s){added}",
            )
            self.times = self.times + np.r_[0.0, np.cumsum(lost)]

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
