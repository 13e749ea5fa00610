"""Trajectories as Parquet: the columns of the CSV and, for a batch, one more that names each row's query."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from skillplan.errors import SkillplanError, import_extra
from skillplan.formats.documents import reading
from skillplan.formats.trajectories.columns import TIME, distinct, from_columns, to_columns
from skillplan.formats.trajectories.layout import Layout
from skillplan.storage import PathLike, atomic_write
from skillplan.trajectory import DEFAULT_RATE, Trajectory

if TYPE_CHECKING:
    from skillplan.planning.plan import Plan

QUERY = "query"
MOST_CELLS = 200_000_000


def save_batch(plans: Mapping[str, Plan] | Sequence[Plan], path: PathLike, rate: float = DEFAULT_RATE) -> None:
    """Write the plans that are ok. Every plan's summary goes into the file's metadata, as JSON under "plans".

    Plans in a list are named by their place in it, from 0.
    """
    arrow = import_extra("pyarrow", "parquet")
    named = plans if isinstance(plans, Mapping) else {str(place): plan for place, plan in enumerate(plans)}
    tables = [arrow.table({QUERY: arrow.array([], arrow.string()), TIME: arrow.array([], arrow.float64())})]
    for name, plan in named.items():
        if plan.ok:
            columns = to_columns(plan.trajectory, rate)
            tables.append(arrow.table(distinct([(QUERY, arrow.repeat(name, len(columns[TIME]))), *columns.items()])))
    summaries = json.dumps({name: plan.summary() for name, plan in named.items()})
    _write(arrow.concat_tables(tables, promote_options="default").replace_schema_metadata({"plans": summaries}), path)


def load_batch(path: PathLike, joint_names: Sequence[str] | None = None) -> dict[str, Trajectory]:
    """The trajectories in a file, by the name of their query. A file of one trajectory gives it under its own name."""
    with reading(path):
        table = _read(path)
        if QUERY not in table.column_names:
            return {Path(path).stem: _trajectory(table, joint_names)}
        queries = table[QUERY].combine_chunks().dictionary_encode()
        numbers = queries.indices.to_numpy()
        groups = np.split(np.argsort(numbers, kind="stable"), np.cumsum(np.bincount(numbers))[:-1])
        table = table.drop_columns(QUERY).combine_chunks()
        return {str(name): _trajectory(table.take(rows), joint_names) for name, rows in zip(queries.dictionary, groups)}


def write(trajectory: Trajectory, path: Path, layout: Layout) -> None:
    _write(import_extra("pyarrow", "parquet").table(to_columns(trajectory, layout.rate)), path)


def read(path: Path, joint_names: Sequence[str] | None) -> Trajectory:
    trajectories = list(load_batch(path, joint_names).values())
    if len(trajectories) != 1:
        raise SkillplanError(f"It holds {len(trajectories)} trajectories: read it with skillplan.load_batch.")
    return trajectories[0]


def _write(table: Any, path: PathLike) -> None:
    if (cells := table.num_rows * table.num_columns) > MOST_CELLS:
        raise SkillplanError(f"Cannot write {path}: it would have {cells:,} cells, and the limit is {MOST_CELLS:,}.")
    with atomic_write(path) as scratch:
        import_extra("pyarrow.parquet", "parquet").write_table(table, scratch)


def _read(path: PathLike) -> Any:
    # Given a name rather than a file, pyarrow would also open URLs.
    with Path(path).open("rb") as source:
        file = import_extra("pyarrow.parquet", "parquet").ParquetFile(source)
        if (cells := file.metadata.num_rows * file.metadata.num_columns) > MOST_CELLS:
            raise SkillplanError(f"It has {cells:,} cells, and the limit is {MOST_CELLS:,}.")
        return file.read()


def _trajectory(table: Any, joint_names: Sequence[str] | None) -> Trajectory:
    """A column that is empty throughout belongs to another query's robot or skill."""
    filled = [(name, column) for name, column in zip(table.column_names, table) if column.null_count < len(table)]
    return from_columns(distinct([(name, column.to_numpy()) for name, column in filled]), joint_names)
