"""Finds the recordings in a folder, a file or a list, and hands each to its reader."""

import os
import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

from skillplan.errors import SkillplanError, listing
from skillplan.formats.documents import reading
from skillplan.formats.recordings import naming
from skillplan.formats.recordings.bags import is_bag_folder, read_bag
from skillplan.formats.recordings.options import Options
from skillplan.formats.recordings.parquet import is_lerobot_folder, read_lerobot, read_parquet
from skillplan.formats.recordings.recording import Recording
from skillplan.formats.recordings.text import read_text
from skillplan.formats.table_layout import is_mostly_numbers
from skillplan.storage import PathLike

Source = PathLike | Iterable[PathLike]
_Reader = Callable[[Path, Options], list[Recording]]

_READERS: dict[str, _Reader] = {
    **dict.fromkeys((".csv", ".tsv", ".tum", ".txt", ".dat", ".log"), read_text),
    **dict.fromkeys((".bag", ".db3", ".mcap"), read_bag),
    ".parquet": read_parquet,
}
_MAY_BE_PROSE = (".txt", ".dat", ".log")


def read_recordings(source: Source, options: Options) -> list[Recording]:
    sources = [source] if isinstance(source, str | os.PathLike) or not isinstance(source, Iterable) else list(source)
    if not sources or not all(isinstance(path, str | os.PathLike) and str(path) for path in sources):
        raise SkillplanError("Recordings must be given as a folder, a file, or a list of those.")
    recordings = []
    for path in (Path(os.path.expanduser(path)) for path in sources):  # noqa: PTH111 (Path's version can raise)
        with reading(path):
            if not path.exists():
                raise SkillplanError(f"{path} does not exist.")
            reader = _reader_for(path) or (None if path.is_dir() else read_text)
        recordings += _read(reader, path, options) if reader else _read_folder(path, options)
    return recordings


def _reader_for(path: Path) -> _Reader | None:
    if path.is_dir():
        return read_bag if is_bag_folder(path) else read_lerobot if is_lerobot_folder(path) else None
    return _READERS.get(path.suffix.lower())


def _read(reader: _Reader, path: Path, options: Options) -> list[Recording]:
    with reading(path):
        return [_with_joints_renamed(recording, options) for recording in reader(path, options)]


def _read_folder(folder: Path, options: Options) -> list[Recording]:
    with reading(folder):
        entries = [path for path in folder.iterdir() if not path.name.startswith((".", "~$", "__MACOSX"))]
        readers = {path: _reader_for(path) for path in sorted(entries, key=_natural_order)}
        readers = {path: None if _is_prose(path) else reader for path, reader in readers.items()}
    recordings = [one for path, reader in readers.items() if reader for one in _read(reader, path, options)]
    skipped = [path.name for path, reader in readers.items() if reader is None]
    if not recordings:
        raise SkillplanError(
            f"{folder} holds no recordings ({listing(_READERS)}, ROS 2 bags or LeRobot datasets)"
            + (f", only {listing(skipped)}." if skipped else ".")
        )
    if skipped:
        note = f"skipped what is no recording in its folder: {listing(skipped)}"
        recordings[0] = replace(recordings[0], notes=(*recordings[0].notes, note))
    return recordings


def _is_prose(path: Path) -> bool:
    return path.suffix.lower() in _MAY_BE_PROSE and path.is_file() and not is_mostly_numbers(path)


def _natural_order(path: Path) -> list[str]:
    """demo_2 comes before demo_10."""
    return [re.sub(r"[0-9]+", lambda digits: digits[0].zfill(20), path.name.casefold()), path.name]


def _with_joints_renamed(recording: Recording, options: Options) -> Recording:
    """Apply the user's renaming to the joints inside topics, which are no columns of a file."""
    signals = {}
    for name, signal in recording.signals.items():
        topic, plain = naming.scalar_name(name)
        old = naming.find(plain, options.renames) if plain != name else None
        signals[name if old is None else f"{topic}/{options.renames[old]}/position"] = signal
    return replace(recording, signals=signals)
