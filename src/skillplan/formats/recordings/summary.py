"""Says what recordings hold."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from skillplan.errors import SkillplanError
from skillplan.formats.recordings.assembly import Assembly
from skillplan.formats.recordings.frames import FrameTree
from skillplan.formats.recordings.loading import check_object_counts
from skillplan.formats.recordings.options import Options, checked_options
from skillplan.formats.recordings.poses import pose_groups
from skillplan.formats.recordings.recording import Recording, Signal
from skillplan.formats.recordings.sources import Source, read_recordings
from skillplan.geometry.arrays import Floats

if TYPE_CHECKING:
    from skillplan.robot.robot import Robot


def describe_recordings(source: Source, robot: Robot | None = None, **options: Any) -> dict[str, Any]:
    """What each recording holds, ready for JSON. Takes the options of `load_demonstrations`, and needs no robot.

    Each entry of "recordings" has a name, format, samples, duration, signals, poses and frames. Its
    "demonstration" says what loading gives, repairs included; if that is None, "problem" says why.
    """
    checked = checked_options(**options)
    recordings = read_recordings(source, checked)
    check_object_counts(checked, len(recordings))
    return {"recordings": [_contents(one) | _outcome(one, at, robot, checked) for at, one in enumerate(recordings)]}


def _contents(recording: Recording) -> dict[str, Any]:
    clocks = [signal.times for signal in recording.signals.values() if not signal.fault]
    clocks += [link.times for links in recording.links.values() for link in links]
    times = max(clocks, key=len, default=np.zeros(0))
    first, last = _range(times)
    return {
        "name": recording.name,
        "format": recording.format,
        "samples": len(times),
        "duration": None if first is None or last is None else last - first,
        "signals": {name: _signal(signal) for name, signal in recording.signals.items()},
        "poses": [],
        "frames": FrameTree(recording.links).names,
    }


def _outcome(recording: Recording, index: int, robot: Robot | None, options: Options) -> dict[str, Any]:
    poses: list[str] = []
    try:
        poses = list(pose_groups(recording))
        demonstration = Assembly(recording, robot, options).demonstration(index)
    except SkillplanError as error:
        return {"poses": poses, "demonstration": None, "problem": str(error)}
    summary = {
        "samples": len(demonstration.times),
        "duration": demonstration.duration,
        "orientation": demonstration.orientations is not None,
        "channels": list(demonstration.channels),
        "objects": list(demonstration.objects),
        "repairs": list(demonstration.repairs),
    }
    return {"poses": poses, "demonstration": summary, "problem": None}


def _signal(signal: Signal) -> dict[str, Any]:
    lowest, highest = _range(signal.values)
    return {
        "samples": int(np.isfinite(signal.values).sum()),
        "unit": signal.unit or None,
        "min": lowest,
        "max": highest,
    }


def _range(values: Floats) -> tuple[float, float] | tuple[None, None]:
    known = values[np.abs(values) < 1e300]
    return (float(known.min()), float(known.max())) if len(known) else (None, None)
