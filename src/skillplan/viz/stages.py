"""The stages of a skill or of a plan: over time, and along the tool's path."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from skillplan.geometry.arrays import Floats
from skillplan.viz import style

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_ROOM = 0.06  # of the strip's length, for a word or two


class Span(Protocol):
    """What the stages of skills and of plans have in common. Times are in seconds."""

    @property
    def name(self) -> str: ...
    @property
    def kind(self) -> str: ...
    @property
    def begin(self) -> float: ...
    @property
    def end(self) -> float: ...


def shade_work(ax: Axes, stages: Sequence[Span]) -> None:
    """Behind a plot over time."""
    for stage in stages:
        if stage.kind == "work":
            ax.axvspan(stage.begin, stage.end, color=style.WORK, alpha=0.08, linewidth=0, zorder=0)


def draw_strip(ax: Axes, stages: Sequence[Span], ends: ArrayLike, events: Sequence[tuple[float, str]] = ()) -> None:
    """A bar for each stage between two `ends` in seconds, and above them the events, as (seconds, what happens)."""
    low, high = np.asarray(ends)
    length = high - low
    for number, stage in enumerate(stages, 1):
        colour = style.WORK if stage.kind == "work" else style.PATH
        ax.fill_between([stage.begin, stage.end], 0, 1, facecolor=colour, edgecolor="white", linewidth=1.5)
        has_room = stage.end - stage.begin > _ROOM * length * 1400 / ax.figure.bbox.width
        text = f"{short_name(stage, number)} {stage.kind if has_room else ''}".strip()
        ax.text((stage.begin + stage.end) / 2, 0.45, text, color="white", ha="center", va="center", size="small")
    look: dict[str, Any] = {"color": style.INK, "size": "small", "va": "bottom", **style.LITERAL}
    for index, (time, text) in enumerate(events):
        height = 1.3 + 0.9 * (index % 2)  # neighbours take turns, so that their texts do not meet
        ax.plot([time, time], [0, height], color=style.INK, linewidth=0.8, zorder=0)
        side = "left" if time < low + _ROOM * length else "right" if time > high - _ROOM * length else "center"
        ax.text(time, height, style.label(text), ha=side, in_layout=False, **look)
    ax.set(xlim=(low, high), ylim=(0, 3.1 if events else 1), yticks=[])
    ax.xaxis.set_major_formatter("{x:g} s")
    ax.spines[["top", "right", "left"]].set_visible(False)


def short_name(stage: Span, number: int) -> str:
    """The numbers in its name, such as 2.3 for "step 2, stage 3 (work)"; or else its own `number`."""
    return ".".join(word for word in stage.name.replace(",", " ").split() if word.isdigit()) or str(number)


def work_paths(stages: Sequence[Span], times: Floats, path: Floats) -> list[Floats]:
    """The pieces (N, 3) of a path (M, 3) at `times` (M,) that are work."""
    inside = [(times >= stage.begin - 1e-9) & (times <= stage.end + 1e-9) for stage in stages if stage.kind == "work"]
    return [path[rows] for rows in inside if np.count_nonzero(rows) > 1]
