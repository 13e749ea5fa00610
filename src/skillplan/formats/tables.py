"""The one reader of delimited text: any common separator or decimal mark, title rows, comments and units."""

import math
import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skillplan.errors import SkillplanError
from skillplan.formats.documents import MOST_TABLE_CELLS, MOST_TABLE_ROWS
from skillplan.formats.table_layout import MOST_COLUMNS, Layout, is_comment, read_layout, split_rows
from skillplan.formats.units import split_unit
from skillplan.geometry.arrays import Floats, Ints
from skillplan.storage import PathLike

LONGEST_LINE = 1_000_000

Words = NDArray[np.object_]
_Cells = tuple[Floats, Words | None]

_BLOCK_CHARACTERS = 250_000
_MISSING = frozenset(["", "-", "--", "na", "n/a", "null", "none", "#n/a", "#div/0!", "#value!", "#num!", "#ref!"])
_SWITCHES = {"true": 1.0, "false": 0.0}
# Grouped digits are taken only where a decimal mark, or the kind of separator, leaves no doubt.
_GROUPED = re.compile(r"[-+]?\d{1,3}(?:(?:,\d{3})+\.\d+|(?:['’\xa0\u202f]\d{3})+(?:\.\d+)?)")
_NO_DIGIT_FIRST = re.compile(r"\n[^-0-9]")
_SWAP_MARKS = str.maketrans(",.", ".,")


@dataclass(frozen=True)
class Column:
    heading: str  # as written; "" in a file with no header
    values: Floats  # (N,), NaN where a cell is blank or holds text
    words: Words | None = None  # (N,), the cells that hold text, and "" for the others
    fault: str = ""  # why the column cannot be used as numbers

    @property
    def name(self) -> str:
        """The heading without its unit."""
        return split_unit(self.heading)[0]

    @property
    def unit(self) -> str:
        """The unit in the heading, or ""; `units.unit_named` gives its scale."""
        return split_unit(self.heading)[1]

    def numbers(self) -> Floats:
        """The values, unconverted and NaN where blank. Text is an error that names its line."""
        if self.fault:
            raise SkillplanError(self.fault)
        return self.values


@dataclass(frozen=True)
class Table:
    columns: tuple[Column, ...]
    lines: Ints  # (N,), the line of the file that each row is on, from 1


def read_table(path: PathLike) -> Table:
    """Read a table of at least two columns of numbers. A last row that was cut short reads as NaN."""
    return parse_rows(read_layout(Path(path)))


def parse_rows(layout: Layout, *, ragged: bool = False) -> Table:
    """Parse the rows. With `ragged`, they may be longer or shorter than the header."""
    line_count = layout.text.count("\n")
    _check_size(layout, line_count, layout.width)
    blocks: list[list[_Cells]] = []
    lines: list[Ints] = []
    wordy: set[int] = set()
    for numbers, rows, is_last in _blocks(layout):
        cells = _parse_quickly(layout, rows, wordy)
        if cells is None:
            split: Sequence[Sequence[str]]
            if ragged:
                # Tuples of text, unlike lists or an iterator for each row, do not set off full garbage collections.
                split = list(map(tuple, split_rows(rows, _separator(layout))))
                _check_size(layout, line_count, max(map(len, split)))
            else:
                split = _squared(layout, list(split_rows(rows, _separator(layout))), numbers, is_last)
            columns = ([row[at] if at < len(row) else "" for row in split] for at in range(max(map(len, split))))
            cells = [_parse_cells(column, layout.decimal_comma) for column in columns]
        wordy = {at for at, (values, _) in enumerate(cells) if np.isnan(values).any()}
        blocks.append(cells)
        lines.append(numbers)
    if not blocks:
        raise SkillplanError(f"{layout.path} holds no rows below its header.")
    all_lines = np.concatenate(lines)
    width = max(layout.width, *map(len, blocks))
    return Table(tuple(_join(layout, at, blocks, all_lines) for at in range(width)), all_lines)


def text_column(heading: str, cells: Sequence[str]) -> Column:
    """A column from cells that are already apart, as the strings in a JSON list are."""
    values, words = _parse_cells(cells, decimal_comma=False)
    if words is None:
        return Column(heading, values)
    row = int(np.argmax(words != ""))
    return Column(heading, values, words, f"Sample {row + 1} of {heading}, {words[row][:40]!r}, is not a number.")


def _check_size(layout: Layout, rows: int, width: int) -> None:
    if rows > MOST_TABLE_ROWS or width > MOST_COLUMNS or rows * width > MOST_TABLE_CELLS:
        raise SkillplanError(
            f"{layout.path} has {rows:,} lines of {width:,} cells, and the limits are {MOST_TABLE_ROWS:,} lines, "
            f"{MOST_COLUMNS:,} columns and {MOST_TABLE_CELLS:,} cells."
        )


def _separator(layout: Layout) -> str:
    return layout.separator.translate(_SWAP_MARKS) if layout.decimal_comma else layout.separator


def _blocks(layout: Layout) -> Iterator[tuple[Ints, list[str], bool]]:
    """Line numbers, rows and whether they are the last, in blocks, so that an odd cell slows only its own block."""
    text, start, line = layout.text, 0, layout.first_line + 1
    for _ in range(layout.first_line):
        start = text.find("\n", start) + 1 or len(text)
    padding = ' \t"' + _separator(layout)
    while start < len(text):
        end = text.find("\n", start + _BLOCK_CHARACTERS) + 1 or len(text)
        if end - start > _BLOCK_CHARACTERS + LONGEST_LINE:
            raise SkillplanError(f"{layout.path} has a line past the limit of {LONGEST_LINE:,} characters.")
        # Swapping the marks, unlike replacing one, makes an error of the ambiguous 1.234 among decimal commas.
        block = text[start:end].translate(_SWAP_MARKS) if layout.decimal_comma else text[start:end]
        rows = block.removesuffix("\n").split("\n")
        if not _NO_DIGIT_FIRST.search("\n" + block):
            yield np.arange(len(rows)) + line, rows, end == len(text)
        elif kept := [at for at, row in enumerate(rows) if row.lstrip(padding) and not is_comment(row)]:
            yield np.array(kept) + line, [rows[at] for at in kept], end == len(text)
        start, line = end, line + len(rows)


def _parse_quickly(layout: Layout, rows: list[str], wordy: set[int]) -> list[_Cells] | None:
    """The columns by NumPy's parser, or None unless the rows are regular and only `wordy` columns hold text."""
    separator = None if layout.separator == " " else _separator(layout)
    width = layout.width + bool(separator and rows[0].endswith(separator) and rows[0].count(separator) == layout.width)
    fields = [(str(at), object if at in wordy or at == layout.width else float) for at in range(width)]
    try:
        parsed: Any = np.loadtxt(rows, np.dtype(fields), comments=None, delimiter=separator, quotechar='"', ndmin=1)
    except ValueError:
        return None
    if len(parsed) != len(rows) or (width > layout.width and any(parsed[str(layout.width)])):
        return None
    columns = [parsed[str(at)] for at in range(layout.width)]
    return [
        _parse_cells(cells.tolist(), layout.decimal_comma) if at in wordy else (cells.copy(), None)
        for at, cells in enumerate(columns)
    ]


def _squared(layout: Layout, rows: list[list[str]], lines: Ints, is_last: bool) -> list[list[str]]:
    """Rows of the header's width. In any other row a value may sit under the wrong heading."""
    width = layout.width
    for at, row in enumerate(rows):
        if len(row) < width and is_last and at == len(rows) - 1:
            rows[at] = [""] * width
        elif len(row) < width or (len(row) > width and "".join(row[width:]).strip()):
            hint = "; are there unquoted decimal commas?" if layout.separator == "," and len(row) > width + 1 else "."
            raise SkillplanError(f"{layout.path}, line {lines[at]}: {len(row)} cells where {width} are expected{hint}")
        else:
            del row[width:]
    return rows


def _parse_cells(cells: Sequence[str], decimal_comma: bool) -> _Cells:
    try:
        if "_" not in "".join(cells):  # Python would read 1_2 as twelve
            return np.array([cell or "nan" for cell in cells], dtype=np.float64), None
    except ValueError:
        pass
    meanings = {cell: _parse_cell(cell, decimal_comma) for cell in set(cells)}
    values, words = zip(*map(meanings.__getitem__, cells))
    return np.array(values), np.array(words, dtype=object) if any(words) else None


def _parse_cell(cell: str, decimal_comma: bool) -> tuple[float, str]:
    cell = cell.strip()
    if cell.lower() in _MISSING or cell.lower() in _SWITCHES:
        return _SWITCHES.get(cell.lower(), math.nan), ""
    number = cell.replace("−", "-").replace("_", "?")
    try:
        return float(re.sub(r"[^-\d.]", "", number) if _GROUPED.fullmatch(number) else number), ""
    except ValueError:
        return math.nan, sys.intern(cell.translate(_SWAP_MARKS) if decimal_comma else cell)


def _join(layout: Layout, at: int, blocks: list[list[_Cells]], lines: Ints) -> Column:
    """One column from its part of every block."""
    heading = layout.headings[at] if at < len(layout.headings) else ""
    parts = [block[at] if at < len(block) else (np.full(len(block[0][0]), np.nan), None) for block in blocks]
    values = np.concatenate([values for values, _ in parts])
    if all(words is None for _, words in parts):
        return Column(heading, values)
    words = np.concatenate([np.full(len(part), "", object) if text is None else text for part, text in parts])
    row = int(np.argmax(words != ""))
    fault = f"{layout.path}, line {lines[row]}: {words[row][:40]!r} in column {heading or at + 1} is not a number"
    if words[row].lstrip("+-").strip("0123456789., ") == "":
        fault += f" with a decimal {'comma' if layout.decimal_comma else 'point'} and no thousands separator"
    return Column(heading, values, words, fault + ".")
