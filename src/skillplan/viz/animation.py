"""A motion as an animated GIF."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from PIL import Image

from skillplan.geometry.arrays import Floats
from skillplan.viz import style
from skillplan.viz.motion import Motion
from skillplan.viz.space_plots import arm_at, viewport_for
from skillplan.viz.viewport import View

_WIDTH, _HEIGHT, _CAPTION = 640, 500, 44  # pixels
_COLOURS = 191
_FRAME = 0.06  # s; a GIF counts in hundredths
_LONGEST = 6.0  # s; a longer motion is played faster
_HOLD = 1.2  # s on the last frame


def write_gif(motion: Motion, path: Path, view: View | None) -> None:
    """Play the motion to its end, or to the moment at which it fails."""
    frames = list(_frames(motion, view))
    # One palette and no dithering: what does not move then stays the same, and takes no room.
    samples = Image.fromarray(np.vstack([np.asarray(frames[index]) for index in (0, len(frames) // 2, -1)]))
    palette = samples.quantize(_COLOURS, Image.Quantize.MAXCOVERAGE)  # which keeps the colours of thin lines
    first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    milliseconds = [round(1e3 * _FRAME)] * len(rest) + [round(1e3 * _HOLD)]
    first.save(path, "GIF", save_all=True, append_images=rest, duration=milliseconds, loop=0, optimize=True)


def _frame_times(motion: Motion) -> Floats:
    start, end = motion.times[0], motion.times[-1] if motion.moment is None else motion.moment
    return np.linspace(start, end, round(min(end - start, _LONGEST) / _FRAME) + 1)


def _frames(motion: Motion, view: View | None) -> Iterator[Image.Image]:
    viewport = viewport_for([motion], (2 * _HEIGHT, 2 * _WIDTH), view)
    figure = style.new_figure(1, 1)
    figure.set_layout_engine("none")
    figure.set_size_inches(_WIDTH / figure.dpi, (_HEIGHT + _CAPTION) / figure.dpi)
    canvas, top = FigureCanvasAgg(figure), _HEIGHT / (_HEIGHT + _CAPTION)
    ax = figure.add_axes((0, 0, 1, top), xlim=viewport.camera.extent[:2], ylim=viewport.camera.extent[2:])
    ax.set_axis_off()
    colour = style.DANGER if motion.failure else style.INK
    figure.text(0.015, 0.985, style.paragraph(motion.headline, 58), color=colour, va="top", **style.LITERAL)
    clock = figure.text(0.985, 0.985, "", color=style.INK, ha="right", va="top", family="monospace")
    caption = figure.text(0.015, 0.015, "", color=style.INK, **style.LITERAL)
    if motion.skill:
        viewport.draw_tube(ax, motion.skill)
        for example in motion.skill.demonstrations if motion.skill.unplaced is None else ():
            viewport.draw_path(ax, example.positions, style.FAINT, 0.7)
    backdrop = len(ax.lines)
    viewport.draw_names(ax)
    figure.set_facecolor("none")  # matplotlib draws only what lies over the rendered scene
    times = _frame_times(motion)
    for time in times:
        clock.set_text(f"{time:.1f} s")
        caption.set_text(style.label(motion.caption(time), 70))
        for line in ax.lines[backdrop:]:
            line.remove()
        past = np.flatnonzero(motion.times[: len(motion.path)] <= time)
        viewport.draw_path(ax, motion.path[past], style.PATH)
        viewport.draw_work(ax, motion.stages, motion.times[past], motion.path[past])
        canvas.draw()  # type: ignore[no-untyped-call]
        arm = arm_at(motion, time, blame=time == times[-1])
        frame = Image.new("RGBA", (_WIDTH, _HEIGHT + _CAPTION), "white")
        frame.alpha_composite(Image.fromarray(viewport.pixels(arm)[::-1]).reduce(2), (0, _CAPTION))
        frame.alpha_composite(Image.fromarray(np.asarray(canvas.buffer_rgba())))  # type: ignore[no-untyped-call]
        yield frame.convert("RGB")
