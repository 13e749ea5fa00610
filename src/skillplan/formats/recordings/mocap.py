"""Reads the CSV exports of OptiTrack's Motive and of Vicon's Nexus and Tracker, whose headers have several rows."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from skillplan.errors import SkillplanError, listing
from skillplan.formats.recordings import naming
from skillplan.formats.recordings.columnar import split_recordings
from skillplan.formats.recordings.options import Options
from skillplan.formats.recordings.recording import Recording
from skillplan.formats.table_layout import layout_of, split_cells
from skillplan.formats.tables import Column, parse_rows, text_column
from skillplan.formats.units import with_unit
from skillplan.geometry.pose import IDENTITY

_CELL_END = r'"?(?P<separator>[,;\t|]) *"?'
_MOTIVE_HEADER = re.compile(rf'^"?Frame{_CELL_END}Time(?: \(Seconds\))?"?[,;\t|] *"?X\b', re.IGNORECASE | re.MULTILINE)
_VICON_HEADER = re.compile(rf'^"?Frame{_CELL_END}Sub ?Frame\b', re.IGNORECASE | re.MULTILINE)
_HEAD_CHARACTERS = 2_000_000
_VICON_SECTIONS = ("objects", "segments", "trajectories")  # best first
_VICON_QUANTITY = re.compile(r"Global Angle(?: \([^()]*\))? *", re.IGNORECASE)
_MOTIVE_FIELDS = {"position": "", "rotation": "r"}


def read_mocap(path: Path, text: str, options: Options) -> list[Recording] | None:
    """None if the text is no such export."""
    if header := _MOTIVE_HEADER.search(text, 0, _HEAD_CHARACTERS):
        format, columns = "OptiTrack", _motive_columns(path, text, header, options)
    elif _VICON_HEADER.search(text, 0, _HEAD_CHARACTERS):
        format, columns = "Vicon", _vicon_columns(path, text, options)
    else:
        return None
    if columns is None:
        return None
    recordings = split_recordings(path.name, format, columns, options)
    up = ", in which Motive's y is up by default" if format == "OptiTrack" else ""
    note = f"took the cameras' frame{up}, for the world; the `origin` option places it"
    return [replace(one, notes=() if options.origin != IDENTITY else (note,)) for one in recordings]


def _motive_columns(path: Path, text: str, header: re.Match[str], options: Options) -> list[Column] | None:
    """Above each axis stand a kind, a name and a quantity. Beside rigid bodies, markers count only if asked for."""
    above = _rows_above(text, header)
    labelled = {"".join(row[:2]).casefold(): row for row in above}
    if "name" not in labelled and len(above) < 4:
        return None
    # Early versions leave these rows unlabelled.
    kinds, names = (labelled.get("type", ()), labelled["name"]) if "name" in labelled else above[-4:-2]
    settings = {
        key.casefold(): value
        for row in above
        if row[0].casefold() == "format version"
        for key, value in zip(row[::2], row[1::2])
    }
    if settings.get("coordinate space", "").casefold() == "local":
        raise SkillplanError("Its poses are relative to their parent bones; export them in world coordinates.")
    units = {
        "": settings.get("length units", ""),
        "r": "" if settings.get("rotation type", "quaternion").casefold() == "quaternion" else "deg",
    }
    _, clock, *axes = _table(path, text, header.start(), len(text))
    has_bodies = any("marker" not in kind.casefold() for kind in kinds[2:] if kind)
    asked = {naming.words(name) for name in (options.topic, *(options.objects or {}).values()) if isinstance(name, str)}
    columns: dict[str, Column] = {}
    for column, kind, name, quantity in zip(axes, [*kinds[2:], *[""] * len(axes)], names[2:], above[-1][2:]):
        field = _MOTIVE_FIELDS.get(quantity.casefold())
        if field is not None and not (has_bodies and "marker" in kind.casefold() and naming.words(name) not in asked):
            # A marker comes twice: where its body puts it, and then as it was seen.
            heading = with_unit(f"{name}.{field}{column.name.lower()}", units[field])
            columns[heading] = replace(column, heading=heading)
    return [replace(clock, heading="t [s]"), *columns.values()]


def _vicon_columns(path: Path, text: str, options: Options) -> list[Column] | None:
    """A file may have several sections, each under its title, its rate and the names of its bodies or markers."""
    headers = list(_VICON_HEADER.finditer(text))[:100]
    heads = [_rows_above(text, header)[-3:] for header in headers]
    titles = [head[0][0].casefold() if len(head) == 3 else "" for head in heads]
    if not any(titles):
        return None
    title = next((title for title in _VICON_SECTIONS if title in titles), None)
    if title is None:
        raise SkillplanError(f"It has no Objects, Segments or Trajectories, only {listing(titles)}.")
    at = titles.index(title)
    end = len(text)
    if at + 1 < len(headers):
        end = text.rfind("\n", 0, text.rfind(heads[at + 1][0][0], 0, headers[at + 1].start()))
    frames, _, *axes = _table(path, text, headers[at].start(), end)
    rate = text_column("rate", [heads[at][1][0].replace(",", ".")]).values[0]
    if not 0 < rate < 1e6:
        raise SkillplanError(f"The line below its title should be the rate, and is {heads[at][1][0][:40]!r}.")
    columns = [Column("t [s]", frames.numbers() / rate)]
    name = ""
    for column, above in zip(axes, [*heads[at][2][2:], *[""] * len(axes)]):
        if above:  # a name stands only above its first column
            subject, _, part = _VICON_QUANTITY.sub("", above).partition(":")
            name = subject if part in ("", subject) else f"{subject}:{part}"
        columns.append(replace(column, heading=with_unit(f"{name}.{column.name.lower()}", column.unit)))
    return columns


def _rows_above(text: str, header: re.Match[str]) -> list[list[str]]:
    """The nearest rows that are not blank."""
    lines = text[max(header.start() - _HEAD_CHARACTERS, 0) : header.start()].split("\n")[-30:]
    return [cells for line in lines if any(cells := split_cells(line, header["separator"]))]


def _table(path: Path, text: str, start: int, end: int) -> Sequence[Column]:
    """The columns under the last row of a header. A row ends early where the last things were not seen."""
    layout, above = layout_of(path, text[start:end]), text.count("\n", 0, start)
    return parse_rows(
        replace(layout, text="\n" * above + layout.text, first_line=layout.first_line + above), ragged=True
    ).columns
