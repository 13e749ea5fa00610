"""Reads named arrays from HDF5, MATLAB, NumPy and JSON files, each with its library. Images are never loaded."""

import json
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np

from skillplan.errors import SkillplanError
from skillplan.formats.documents import (
    MOST_JSON_BYTES,
    MOST_TABLE_BYTES,
    collector_paused,
    read_bytes,
    read_json,
    reading,
    unique_keys,
)
from skillplan.formats.recordings.arrays import NoSeriesError, recordings_from
from skillplan.formats.recordings.hdf5 import read_hdf5
from skillplan.formats.recordings.options import Options
from skillplan.formats.recordings.recording import Recording
from skillplan.formats.recordings.takes import differ_in_words
from skillplan.formats.recordings.trees import Arrays, Budget, flattened


def read_container(path: Path, options: Options) -> list[Recording]:
    return read_containers([path], options)


def grouped(paths: Sequence[Path], options: Options) -> list[list[Path]]:
    """The files of a folder that are read together: `t.npy` and `position.npy` are as good as one archive."""
    bare = [path for path in paths if path.suffix.lower() == ".npy"]
    if len(bare) < 2 or options.headings or not differ_in_words(bare):
        return [[path] for path in paths]
    return [bare, *([path] for path in paths if path not in bare)]


def read_containers(paths: Sequence[Path], options: Options) -> list[Recording]:
    whole = paths[0] if len(paths) == 1 else paths[0].parent
    arrays: Arrays = {}
    budget = Budget()
    for path in paths:
        format, load = _FORMATS[path.suffix.lower()]
        with reading(path), collector_paused():
            content = load(path, budget)
            arrays |= flattened(content if len(paths) == 1 else {path.stem: content})
    with _naming(whole):
        return recordings_from(whole.name, format, arrays, options)


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    """As `reading` does, but a file that holds no recording stays distinct from a damaged one."""
    try:
        with reading(path):
            yield
    except SkillplanError as error:
        if isinstance(error.__cause__, NoSeriesError):
            raise NoSeriesError(str(error)) from None
        raise


def _npy(path: Path, budget: Budget) -> Any:
    with path.open("rb") as file:
        return _numpy_array(file, budget)


def _npz(path: Path, budget: Budget) -> Any:
    from zipfile import ZipFile

    with ZipFile(path) as archive:
        members = [name for name in archive.namelist() if name.endswith(".npy")]
        return {name.removesuffix(".npy"): _numpy_array(archive.open(name), budget) for name in members}


def _numpy_array(file: IO[bytes], budget: Budget) -> Any:
    npy: Any = np.lib.format
    read_header = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
    shape, _, dtype = read_header(file)
    if dtype.hasobject:
        return None  # pickled, and so able to run code
    file.seek(0)
    return npy.read_array(file, allow_pickle=False) if budget.admits(shape, dtype) else None


def _json(path: Path, _: Budget) -> Any:
    return read_json(path)


def _json_lines(path: Path, _: Budget) -> Any:
    lines = read_bytes(path, MOST_JSON_BYTES).removeprefix(BOM_UTF8).splitlines()
    return json.loads(b"[" + b",\n".join(line for line in lines if line.strip()) + b"]", object_pairs_hook=unique_keys)


def _matlab(path: Path, budget: Budget) -> Any:
    from scipy.io import loadmat, whosmat
    from scipy.io.matlab import matfile_version

    if matfile_version(str(path))[0] == 2:  # saved with -v7.3
        return read_hdf5(path, budget)
    if path.stat().st_size > MOST_TABLE_BYTES:
        raise SkillplanError(f"It is larger than the limit of {MOST_TABLE_BYTES:,} bytes; save it with -v7.3.")
    listed = whosmat(str(path))
    names = [name for name, shape, kind in listed if budget.admits(shape, np.dtype("u1" if "int" in kind else "f8"))]
    variables = loadmat(str(path), variable_names=names, simplify_cells=True)
    return {name: variables[name] for name in names if name in variables}


_FORMATS: dict[str, tuple[str, Callable[[Path, Budget], Any]]] = {
    **dict.fromkeys((".h5", ".hdf5", ".hdf"), ("HDF5", read_hdf5)),
    ".mat": ("MATLAB", _matlab),
    ".npz": ("NumPy", _npz),
    ".npy": ("NumPy", _npy),
    ".json": ("JSON", _json),
    ".jsonl": ("JSON", _json_lines),
}
SUFFIXES = tuple(_FORMATS)
