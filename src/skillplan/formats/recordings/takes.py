"""One take that was saved as several files, such as the tool's poses in one and the gripper in another."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from skillplan.formats.recordings import naming
from skillplan.formats.recordings.recording import Recording


def series_of(path: Path) -> str:
    """What the names of numbered files share."""
    return re.sub(r"[\W\d_]+", "", path.stem.casefold())


def differ_in_words(paths: Collection[Path]) -> bool:
    """The files of one take are named for what they hold, and those of several are numbered."""
    return len(set(map(series_of, paths))) == len(paths)


def are_parts(contents: Mapping[Path, list[Recording]]) -> bool:
    return all(len(recordings) == 1 for recordings in contents.values()) and differ_in_words(contents)


def is_only_a_gripper(recordings: Iterable[Recording]) -> bool:
    return all(
        one.signals and all(naming.is_gripper(_qualified(one.name, name, clashes=False)) for name in one.signals)
        for one in recordings
    )


def merged(name: str, contents: Mapping[Path, list[Recording]]) -> Recording:
    """The parts as one recording, each on its own clock."""
    parts = [recording for (recording,) in contents.values()]
    if len(parts) == 1:
        return replace(parts[0], name=name)
    counts = Counter(signal for part in parts for signal in part.signals)
    signals = {}
    for part in parts:
        has_bare_pose = ("", "x") in map(naming.pose_field, part.signals)
        for signal, values in part.signals.items():
            signals[_qualified(part.name, signal, clashes=has_bare_pose or counts[signal] > 1)] = values
    links = {
        child: [link for part in parts for link in part.links.get(child, ())] for one in parts for child in one.links
    }
    return Recording(
        name,
        " and ".join(dict.fromkeys(part.format for part in parts)),
        signals,
        links,
        tuple(note for part in parts for note in part.notes),
        any(part.needs_angle_unit for part in parts),
    )


def _qualified(file: str, signal: str, *, clashes: bool) -> str:
    """A signal takes its file's name where its own does not tell it apart: `x` in cup.csv is `cup.x`."""
    stem = Path(file).stem
    if naming.is_gripper(stem) and not (clashes or naming.is_gripper(signal) or "/" in signal):
        return f"{stem}_{signal}"
    if not clashes:
        return signal
    return f"/{stem}{signal}" if signal.startswith("/") else f"{stem}.{signal}"
