"""Trajectories as CSV."""

from __future__ import annotations

import csv
import re
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from skillplan.errors import SkillplanError
from skillplan.formats.documents import MOST_TABLE_BYTES, MOST_TABLE_CELLS, MOST_TABLE_ROWS, check_size
from skillplan.formats.trajectories.columns import DERIVATIVES, TIME, distinct, from_columns, to_columns
from skillplan.formats.trajectories.layout import Layout
from skillplan.formats.units import unit_named
from skillplan.geometry.arrays import Floats
from skillplan.storage import atomic_write
from skillplan.trajectory import Trajectory

if TYPE_CHECKING:
    from skillplan.formats.tables import Column

_FORMULA_STARTS = ("=", "+", "-", "@")
_TIME_NAMES = (TIME, "time", "time_from_start")
_RATE_WORDS = {DERIVATIVES[1]: ("velocity", "vel"), DERIVATIVES[2]: ("acceleration", "accel", "acc")}
_ROWS_AT_ONCE = 10_000


def write(trajectory: Trajectory, path: Path, layout: Layout) -> None:
    """Every digit is kept, so differences of the rows give true velocities and accelerations."""
    columns = to_columns(trajectory, layout.rate)
    rows = np.column_stack(list(columns.values()))
    if len(rows) >= MOST_TABLE_ROWS or rows.size + len(columns) > MOST_TABLE_CELLS:
        raise SkillplanError(f"Cannot write {path}: {len(rows):,} rows are too many; use .parquet or a lower rate.")
    with atomic_write(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        # The apostrophe stops a spreadsheet from running a name as a formula.
        writer.writerow("'" + name if name.lstrip().startswith(_FORMULA_STARTS) else name for name in columns)
        for first in range(0, len(rows), _ROWS_AT_ONCE):
            writer.writerows(rows[first : first + _ROWS_AT_ONCE].tolist())
            file.flush()
            check_size(path, scratch.stat().st_size, MOST_TABLE_BYTES, "use .parquet or a lower rate")


def read(path: Path, joint_names: Sequence[str] | None) -> Trajectory:
    from skillplan.formats.tables import read_table  # writing should not wait for it

    table = read_table(path)
    headed = [column for column in table.columns if column.heading]
    if not headed:
        raise SkillplanError("It needs a header: t, then the names of the joints.")
    headings = {column.heading for column in headed}
    joints = set(joint_names or (heading for heading in headings if heading + DERIVATIVES[1] in headings))
    named = [_in_si_units(column, joints) for column in headed]
    spellings = _spellings([name for name, _ in named], joint_names or ())
    columns = distinct([(spellings.get(name, name), values) for name, values in named])
    for name, values in columns.items():
        if not np.isfinite(values).all():
            raise SkillplanError(f"Line {table.lines[np.argmin(np.isfinite(values))]} has no number for {name}.")
    return from_columns(columns, joint_names)


def _in_si_units(column: Column, joints: Collection[str]) -> tuple[str, Floats]:
    name, scale = column.heading, 1.0
    unit = unit_named(column.unit.partition("/")[0])
    # A joint may well be called wrist_deg, and then that is no unit.
    if unit and name not in joints:
        name, scale = column.name, unit.scale
    return name.removeprefix("'"), column.numbers() * scale


def _spellings(names: Sequence[str], joints: Sequence[str]) -> dict[str, str]:
    """Our spelling of names that differ in case or punctuation. To miss a velocity would change the curve."""

    def letters(name: str) -> str:
        return re.sub(r"[\W_]", "", name.casefold())

    ours = {letters(name): TIME for name in _TIME_NAMES} | {letters(joint): joint for joint in joints}
    bases = {letters(name): name for name in names} | ours
    for ending, words in _RATE_WORDS.items():
        ours |= {base + word: name + ending for base, name in bases.items() for word in words}
    exact = {name + ending for name in joints or names for ending in DERIVATIVES[1:]}.union(joints)
    return {name: ours[letters(name)] for name in names if name not in exact and letters(name) in ours}
