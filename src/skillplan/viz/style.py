"""What all pictures share: colours, axes, and text that stays text."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure, SubFigure

INK = "#263238"
FAINT = "#8d99a1"
DANGER = "#d62728"
STRUCK = "#f4978e"  # the obstacle that a link hits; paler, so that the link stands out against it
OBSTACLE = "#f0b45f"
CARRIED = "#a98be0"
TOUCHABLE = "#8fc7a3"  # an obstacle that some link may touch
BACKDROP = "#eceff1"  # an obstacle as large as a table or a wall
ARM = ("#66788a", "#b9c5d0")  # alternate links
SERIES = ("#1f6fd0", "#e07b00", "#14946b", "#8e54c9", "#c2459b", "#0fa3b8", "#8a6d3b", "#7a8b00")
SKILL, PATH, WORK = SERIES[5], SERIES[0], SERIES[4]

# Keyword arguments for any text that holds a user's names, in which $ or \ would otherwise start a formula.
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}


def series_colour(index: int) -> str:
    return SERIES[index % len(SERIES)]


def label(text: str, longest: int = 32) -> str:
    """One printable line of a name, shortened in the middle, since names tend to differ at their ends."""
    line = "".join(letter if letter.isprintable() else " " for letter in text)
    return line if len(line) <= longest else f"{line[: longest // 2 - 1]}…{line[-longest // 2 :]}"


def paragraph(text: str, width: int) -> str:
    """A message that may hold names, in at most four lines of `width` letters."""
    return textwrap.fill(label(text, 4 * width), width, max_lines=4)


def new_figure(width: float, height: float) -> Figure:
    """In inches. It belongs to no window, so it needs no display and leaves pyplot's state alone."""
    from matplotlib.figure import Figure

    return Figure(figsize=(width, height), dpi=120, facecolor="white", layout="constrained")


def given_or_new(ax: Axes | None) -> Axes:
    return new_figure(6.4, 4.2).add_subplot() if ax is None else ax


def tidy(ax: Axes, xlabel: str, ylabel: str) -> None:
    ax.set_xlabel(xlabel, **LITERAL)
    ax.set_ylabel(ylabel, **LITERAL)
    ax.spines[["top", "right"]].set_visible(False)
    ax.locator_params(nbins=5)


def legend(parent: Figure | SubFigure, entries: Sequence[tuple[Artist, str]], **options: Any) -> None:
    handles, names = [handle for handle, _ in entries], [label(name) for _, name in entries]
    made = parent.legend(handles, names, **{"frameon": False, "fontsize": "small", **options})
    for text in made.get_texts():
        text.set(**LITERAL)
