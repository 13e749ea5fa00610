"""Finds the recordings in a folder, a file or a list, and hands each to its reader."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from skillplan.errors import SkillplanError, listing
from skillplan.formats.documents import reading
from skillplan.formats.recordings import bag_files, containers, naming
from skillplan.formats.recordings.arrays import NoSeriesError
from skillplan.formats.recordings.bags import read_bags
from skillplan.formats.recordings.options import Options
from skillplan.formats.recordings.parquet import is_lerobot_folder, read_lerobot, read_parquet
from skillplan.formats.recordings.recording import Recording
from skillplan.formats.recordings.takes import are_parts, is_only_a_gripper, merged, series_of
from skillplan.formats.recordings.text import read_text
from skillplan.formats.table_layout import is_mostly_numbers
from skillplan.storage import PathLike

Source = PathLike | Iterable[PathLike]
_Reader = Callable[[Path, Options], list[Recording]]
_Contents = dict[Path, list[Recording]]

_READERS: dict[str, _Reader] = {
    **dict.fromkeys((".csv", ".tsv", ".tum", ".txt", ".dat", ".log"), read_text),
    ".parquet": read_parquet,
    **dict.fromkeys(containers.SUFFIXES, containers.read_container),
}
_MAY_BE_PROSE = (".txt", ".dat", ".log")


def read_recordings(source: Source, options: Options) -> list[Recording]:
    sources = [source] if isinstance(source, str | os.PathLike) or not isinstance(source, Iterable) else list(source)
    if not sources or not all(isinstance(path, str | os.PathLike) and str(path) for path in sources):
        raise SkillplanError("Recordings must be given as a folder, a file, or a list of those.")
    paths = [Path(os.path.expanduser(path)) for path in sources]  # noqa: PTH111 (Path's version can raise)
    folders = set()
    for path in paths:
        with reading(path):
            if not path.exists():
                raise SkillplanError(f"{path} does not exist.")
            if path.is_dir() and not _is_recording(path):
                folders.add(path)
    contents = _read_files([path for path in dict.fromkeys(paths) if path not in folders], options)
    contents |= {folder: _read_folder(folder, options) for folder in paths if folder in folders}
    return [_with_joints_renamed(one, options) for path in paths for one in contents.get(path, ())]


def _is_bag(path: Path) -> bool:
    return bag_files.is_bag_folder(path) if path.is_dir() else path.suffix.lower() in bag_files.SUFFIXES


def _is_recording(path: Path) -> bool:
    """By its name, or for text by how it begins."""
    if path.is_dir():
        return _is_bag(path) or is_lerobot_folder(path)
    suffix = path.suffix.lower()
    return is_mostly_numbers(path) if suffix in _MAY_BE_PROSE else suffix in _READERS or _is_bag(path)


def _read_files(paths: Sequence[Path], options: Options) -> _Contents:
    """In the order given. The later pieces of a split bag have no entry."""
    bags = dict.fromkeys(filter(_is_bag, paths))
    contents = {path: [recording] for path, recording in read_bags(list(bags)).items()}
    for path in paths:
        if path not in bags:
            reader = read_lerobot if path.is_dir() else _READERS.get(path.suffix.lower(), read_text)
            with reading(path):
                contents[path] = reader(path, options)
    return {path: contents[path] for path in paths if path in contents}


def _read_folder(folder: Path, options: Options) -> list[Recording]:
    """Its files are the takes. If it has none, each of its folders is one."""
    contents, skipped, faults = _folder_contents(folder, options)
    if any(map(is_only_a_gripper, contents.values())) and are_parts(contents):
        contents = {folder: [merged(folder.name, contents)]}
    if not contents:
        for path in filter(Path.is_dir, skipped):
            parts, strays, _ = _folder_contents(path, options)
            if parts and not are_parts(parts):
                raise SkillplanError(f"{path} holds several takes; to read such folders together, list them.")
            if parts:
                contents[path] = [_noting_skipped(merged(path.name, parts), strays)]
    recordings = [recording for own in contents.values() for recording in own]
    if not recordings:
        raise (
            faults[0]
            if faults
            else SkillplanError(
                f"{folder} holds no recordings ({listing(_READERS)}, bags or LeRobot datasets)"
                + (f", only {listing(path.name for path in skipped)}." if skipped else ".")
            )
        )
    return [_noting_skipped(recordings[0], [path for path in skipped if path not in contents]), *recordings[1:]]


def _folder_contents(folder: Path, options: Options) -> tuple[_Contents, list[Path], list[SkillplanError]]:
    """The recordings in it, what else is there, and why the containers among that are no recordings.

    JSON and the like also hold settings and results. Beside tables or bags, only those count that continue their
    numbering, as demo_3.npz does beside demo_2.csv.
    """
    with reading(folder):
        entries = [path for path in folder.iterdir() if not path.name.startswith((".", "~$", "__MACOSX"))]
        entries.sort(key=_natural_order)
        paths = list(filter(_is_recording, entries))
    sure = [path for path in paths if path.is_dir() or path.suffix.lower() not in containers.SUFFIXES]
    contents, used = _read_files(sure, options), set(sure)
    faults: list[SkillplanError] = []
    series, stems = set(map(series_of, sure)), {path.stem for path in sure}
    unsure = [path for path in paths if not sure or (series_of(path) in series and path.stem not in stems)]
    for files in containers.grouped(unsure, options):
        try:
            contents[files[0] if len(files) == 1 else folder] = containers.read_containers(files, options)
            used.update(files)
        except NoSeriesError as error:
            faults.append(error)
    ordered = {path: contents[path] for path in (folder, *entries) if path in contents}
    return ordered, [path for path in entries if path not in used], faults


def _noting_skipped(recording: Recording, skipped: Sequence[Path]) -> Recording:
    if not skipped:
        return recording
    note = f"skipped what is no recording in its folder: {listing(path.name for path in skipped)}"
    return replace(recording, notes=(*recording.notes, note))


def _natural_order(path: Path) -> list[str]:
    return [naming.natural_order(path.name), path.name]


def _with_joints_renamed(recording: Recording, options: Options) -> Recording:
    """Apply the user's renaming to the joints inside topics, which are no columns of a file."""
    signals = {}
    for name, signal in recording.signals.items():
        topic, plain = naming.scalar_name(name)
        old = naming.find(plain, options.renames) if plain != name else None
        signals[name if old is None else f"{topic}/{options.renames[old]}/position"] = signal
    return replace(recording, signals=signals)
