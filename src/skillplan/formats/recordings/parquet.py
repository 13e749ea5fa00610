"""Reads LeRobot datasets (v2 and v3) and plain Parquet tables, with pyarrow."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from skillplan.errors import SkillplanError, import_extra, listing
from skillplan.formats.documents import MOST_TABLE_CELLS, MOST_TABLE_ROWS, read_json, reading
from skillplan.formats.recordings.array_headings import headed_columns, is_motion
from skillplan.formats.recordings.columnar import split_recordings
from skillplan.formats.recordings.options import Options
from skillplan.formats.recordings.recording import Recording
from skillplan.formats.recordings.trees import MOST_ARRAY_COLUMNS
from skillplan.formats.tables import Column

_INFO = Path("meta/info.json")
_STATE = "observation.state"


def is_lerobot_folder(path: Path) -> bool:
    return (path / _INFO).is_file()


def read_lerobot(root: Path, options: Options) -> list[Recording]:
    files = sorted(root.glob("data/*/*.parquet"))
    if not files:
        raise SkillplanError("It has no episodes under data/.")
    return _read_episodes(root, files, options)


def read_parquet(path: Path, options: Options) -> list[Recording]:
    """A file of a LeRobot dataset, or a table with the columns that a CSV file would have."""
    for root in path.absolute().parents[2:3]:
        if is_lerobot_folder(root):
            return _read_episodes(root, [path], options)
    table = _read([path], None)
    columns = [column for name in table.column_names for column in _columns(name, table[name])]
    return split_recordings(path.name, "Parquet", columns, options)


def _columns(name: str, cells: Any) -> list[Column]:
    """A column of lists is an array, as in an HDF5 file."""
    values = _numbers(_flattened(cells))
    if values is None or not hasattr(cells.type, "value_type"):
        return [] if values is None else [Column(name, values)]
    widths = np.unique(cells.combine_chunks().value_lengths().to_numpy(zero_copy_only=False))
    if len(widths) != 1 or not 0 < widths[0] <= MOST_ARRAY_COLUMNS:
        raise SkillplanError(f"The lists in its column {name} are not of one length, from 1 to {MOST_ARRAY_COLUMNS}.")
    return [Column(*column) for column in headed_columns(name, values.reshape(len(cells), -1), None)]


def _read_episodes(root: Path, files: list[Path], options: Options) -> list[Recording]:
    feature, names = _state_names(root, options)
    table = _read(files, ["timestamp", "episode_index", feature], len(names))
    times, episodes, states = map(_numbers, (table["timestamp"], table["episode_index"], _flattened(table[feature])))
    if times is None or episodes is None or states is None or len(states) != len(names) * len(times):
        raise SkillplanError(f"Its rows do not hold a time, an episode and the {len(names)} numbers of {feature}.")
    columns = [Column("t [s]", times), Column("episode", episodes)]
    columns += map(Column, names, states.reshape(len(times), len(names)).T)
    if feature == options.topic:  # a topic is a prefix of its signals
        columns[2:] = [replace(column, heading=f"{feature}.{column.heading}") for column in columns[2:]]
    recordings = split_recordings(root.resolve().name, "LeRobot", columns, options)
    return [replace(recording, needs_angle_unit=True) for recording in recordings]


def _state_names(root: Path, options: Options) -> tuple[str, list[str]]:
    """The feature that holds the arm's state, and the names of its entries."""
    info = read_json(root / _INFO)
    try:
        features = info["features"]
        vectors = [name for name, feature in features.items() if feature["dtype"].startswith("float")]
        feature = options.topic if options.topic in vectors else _STATE
        if feature not in vectors:
            raise SkillplanError(f"It has no {_STATE}; choose one of {listing(vectors)} with the `topic` option.")
        names = options.headings or features[feature].get("names") or []
        groups = list(names.values()) if isinstance(names, dict) else names  # {"motors": [...]}, or the list itself
        names = [name for group in groups for name in (group if isinstance(group, list) else [group])]
        (size,) = features[feature]["shape"]
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise SkillplanError(f"Its {_INFO} does not describe a LeRobot dataset ({error}).") from error
    if len(names) != size or not all(isinstance(name, str) for name in names):
        raise SkillplanError(f"Name the {size} entries of {feature} with the `columns` option.")
    return str(feature), names


def _read(files: list[Path], columns: list[str] | None, width: int = 0) -> Any:
    arrow, parquet = import_extra("pyarrow", "parquet"), import_extra("pyarrow.parquet", "parquet")
    rows = 0
    for footer in map(parquet.read_metadata, files):
        rows += footer.num_rows
        if rows > MOST_TABLE_ROWS or rows * (width or footer.num_columns) > MOST_TABLE_CELLS:
            raise SkillplanError(f"It is past the limit of {MOST_TABLE_ROWS:,} rows or {MOST_TABLE_CELLS:,} values.")
    tables = []
    for file in files:
        with reading(file), parquet.ParquetFile(file) as reader:
            wanted = columns or [field.name for field in reader.schema_arrow if _is_read(field)]
            tables.append(reader.read(wanted, use_threads=False).select(wanted))
    return arrow.concat_tables(tables, promote_options="permissive")


def _is_read(field: Any) -> bool:
    """Numbers and times, and lists that are named like a pose or joints. Other lists may be images."""
    types = import_extra("pyarrow", "parquet").types
    if hasattr(field.type, "value_type") and not types.is_dictionary(field.type):
        return bool(types.is_floating(field.type.value_type)) and is_motion(field.name)
    return bool(types.is_primitive(field.type))


def _flattened(column: Any) -> Any:
    return column.combine_chunks().flatten() if hasattr(column.type, "value_type") else column


def _numbers(column: Any) -> Any:
    """Floats, NaN for nulls and seconds for dates; None for a column of anything else."""
    values = np.asarray(column.to_numpy(zero_copy_only=False))
    if values.dtype.kind in "mM":
        return (values - values[:1]) / np.timedelta64(1, "s")
    return values.astype(np.float64) if values.dtype.kind in "biuf" else None
