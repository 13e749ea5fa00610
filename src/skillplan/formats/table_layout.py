"""Works out how a text table was saved: its separator, its decimal mark, and where its header and rows are."""

import csv
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import charset_normalizer

from skillplan.errors import SkillplanError
from skillplan.formats.documents import MOST_TABLE_BYTES, read_bytes
from skillplan.formats.units import unit_named, with_unit

MOST_COLUMNS = 10_000
LONGEST_HEADING = 300

_COMMENT_MARKS = ("#", "%", "//")
# What a spreadsheet writes, in any language, for a cell that it could not work out or had no room to show.
_SPREADSHEET_ERROR = re.compile(
    r"#(?:[¡¿]?[^\W\d_a-z]+(?:[/_][^\W_a-z]+)*[!?]|N/[ABD]|NV)(?![^,;|\s])|#{3,}[,;|\t]+[-+\d]"
)
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_SEPARATORS = (",", ";", "\t", "|", " ")  # a space stands for any run of white space
_SAMPLE_LINES = 400
_SAMPLE_CHARACTERS = 1_000_000
_NUMBER = re.compile(
    r"[-+−]?(?:(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:e[-+]?\d+)?(?<!,)|\d{1,3}(?:[.,'’\xa0\u202f]\d{3})+[.,]\d+|nan|inf)",
    re.IGNORECASE,
)
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_MATRIX_INDEX = re.compile(r"\[(\d+)[,;](\d+)\]")
_BRACKETED_UNIT = re.compile(r"\([^()]*\)|\[[^\[\]]*\]")
_SPACED_UNIT = re.compile(r"(?<=\S) (?=[(\[])")


@dataclass(frozen=True)
class Layout:
    """A text table whose rows are not yet parsed."""

    path: Path
    text: str  # with line feeds for line ends
    separator: str
    decimal_comma: bool
    headings: tuple[str, ...]  # empty when there is no header
    width: int
    first_line: int  # the number of lines above the rows


def read_layout(path: Path) -> Layout:
    return layout_of(path, read_table_text(path))


def read_table_text(path: Path) -> str:
    text = _decoded(read_bytes(path, MOST_TABLE_BYTES))
    if not text:
        raise SkillplanError(f"{path} is not a text file; save a spreadsheet as CSV.")
    return text


def layout_of(path: Path, text: str) -> Layout:
    numbered = _sample(text)
    separator = max(_SEPARATORS, key=lambda candidate: _fitness(numbered, candidate))
    rows = {index: split_cells(line, separator) for index, line in numbered}
    data = [index for index, line in numbered if not is_comment(line) and _is_data(rows[index])]
    if not data:
        raise SkillplanError(f"{path} holds no rows of numbers.")
    first = _first_steady_row(data, list(rows))
    headings, header_end = _find_header([(i, line) for i, line in numbered if i < first], separator, rows[first])
    width = len(headings) or max(len(_trimmed(rows[index])) for index in data[:10])
    if width > MOST_COLUMNS:
        raise SkillplanError(f"{path} has {width:,} columns, and the limit is {MOST_COLUMNS:,}.")
    decimal_comma = _has_decimal_commas([cell for index in data if index >= first for cell in rows[index]])
    return Layout(path, text, separator, decimal_comma, headings, width, header_end if headings else data[0])


def is_mostly_numbers(path: Path) -> bool:
    """Tells a table from notes, by how the file begins."""
    with path.open("rb") as file:
        sample = _sample(_decoded(file.read(_SAMPLE_CHARACTERS)))
    numbers, minus_cells = max(_fitness(sample, separator) for separator in _SEPARATORS)
    return 2 * numbers > -minus_cells


def is_comment(line: str) -> bool:
    return line.startswith(_COMMENT_MARKS) and not _SPREADSHEET_ERROR.match(line)


def split_rows(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    """The cells of each line. A quote never joins lines, so a stray one cannot swallow the rows after it."""
    for line in lines:
        if separator == " ":
            line = " ".join(line.split())
        if '"' in line and len(line) < csv.field_size_limit():
            yield next(csv.reader([line], delimiter=separator, skipinitialspace=True))
        else:
            yield line.split(separator, 2 * MOST_COLUMNS)


def split_cells(line: str, separator: str) -> list[str]:
    return [cell.strip() for cell in next(split_rows([line], separator))]


def _decoded(content: bytes) -> str:
    """The text, with line feeds for line ends; "" for a binary file."""
    # Numbers are no language, so the library's sampling for one is turned down, and the first valid reading wins.
    readings = charset_normalizer.from_bytes(content, steps=1, chunk_size=1, threshold=10.0, cp_isolation=_ENCODINGS)
    text = str(min(readings, key=lambda reading: _ENCODINGS.index(reading.encoding), default=""))
    if "\0" in text[:1000]:
        return ""
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def _count_numbers(cells: list[str]) -> int:
    return sum(_NUMBER.fullmatch(cell) is not None for cell in cells)


def _sample(text: str) -> list[tuple[int, str]]:
    """The first lines that are not blank, with their indices."""
    lines = text[:_SAMPLE_CHARACTERS].split("\n", _SAMPLE_LINES)[:_SAMPLE_LINES]
    return [(index, line) for index, line in enumerate(lines) if line.strip(' \t,;|"')]


def _fitness(sample: list[tuple[int, str]], separator: str) -> tuple[int, int]:
    """The count of numbers, and minus that of all cells: the right separator has the greatest pair."""
    lines = [line for _, line in sample if not is_comment(line)][-40:]
    cells = [cell for line in lines for cell in split_cells(line[:5000], separator) if cell]
    return _count_numbers(cells), -len(cells)


def _has_decimal_commas(cells: list[str]) -> bool:
    numbers = [cell for cell in cells if _NUMBER.fullmatch(cell)]
    with_comma = [cell for cell in numbers if cell.rfind(",") > cell.rfind(".")]
    if all(map(_THOUSANDS.fullmatch, with_comma)) and any(len(cell) == 3 and cell.isdigit() for cell in numbers):
        return False  # 999 beside 1,000: the comma is in doubt, and its cells will be refused
    return len(with_comma) > sum(cell.rfind(".") > cell.rfind(",") for cell in numbers)


def _is_data(cells: list[str]) -> bool:
    numbers = _count_numbers(cells)
    return numbers >= 2 and 3 * numbers >= sum(map(bool, cells))


def _first_steady_row(data: list[int], filled: list[int]) -> int:
    """The first of three rows of data in succession: a title can hold a few numbers too."""
    is_data = set(data).__contains__
    runs = (index for at, index in enumerate(filled) if all(map(is_data, filled[at : at + 3])))
    return next(runs, data[0])


def _find_header(above: list[tuple[int, str]], separator: str, first_row: list[str]) -> tuple[tuple[str, ...], int]:
    """The headings, and the line after them: the line of words that best fits the rows, and any units below it."""
    candidates = [(index, cells) for index, line in above if (cells := _as_headings(line, separator))]
    names = [(index, cells) for index, cells in candidates if not _are_units(cells)]
    width = len(_trimmed(first_row))
    commented = {index for index, line in above if line.lstrip().startswith("#")}
    fitting = [(index, cells) for index, cells in names if width <= len(cells) <= len(first_row)]
    # A header that does not fit is still a header, and its rows get the blame; a comment is only a comment.
    fitting = fitting or [(index, cells) for index, cells in names if index not in commented]
    if not fitting:
        return (), 0
    # Ordinary lines win over comments, and later lines over earlier ones.
    line, headings = max(fitting, key=lambda found: (found[0] not in commented, found[0]))
    for index, units in candidates:
        if index == line + 1 and _are_units(units):
            units = [unit.strip("()[]-") for unit in units] + [""] * len(headings)
            return tuple(map(with_unit, headings, units)), index + 1
    return tuple(headings), line + 1


def _as_headings(line: str, separator: str) -> list[str]:
    """The cells of a line that could be a header, else none."""
    line = line.lstrip(" ").removeprefix("#").lstrip(" ")
    line = _MATRIX_INDEX.sub(r"[\1:\2]", line)  # PlotJuggler does not quote covariance[4,4]
    if separator == " " and not line.startswith(("(", "[")):
        line = _SPACED_UNIT.sub("", line)
    cells = _trimmed(split_cells(line, separator))
    words = sum(map(bool, cells)) - _count_numbers(cells)
    return [cell[:LONGEST_HEADING] for cell in cells] if words >= 2 and not _is_data(cells) else []


def _are_units(cells: list[str]) -> bool:
    filled = [cell for cell in cells if cell not in ("", "-", "%")]
    return 2 * sum(bool(unit_named(cell) or _BRACKETED_UNIT.fullmatch(cell)) for cell in filled) >= len(filled)


def _trimmed(cells: list[str]) -> list[str]:
    """Without the blank cells that a trailing separator leaves."""
    return cells[: max((at + 1 for at, cell in enumerate(cells) if cell), default=0)]
