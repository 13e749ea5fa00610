"""Play and scrub."""

from __future__ import annotations

import asyncio
import math
import threading
import time
from typing import TYPE_CHECKING, Any

from skillplan.errors import SkillplanError
from skillplan.formats.typed import number
from skillplan.viz import style
from skillplan.viz.motion import Motion
from skillplan.viz.viewer import panel
from skillplan.viz.viewer.world import World

if TYPE_CHECKING:
    from viser import GuiEvent, ViserServer

_TICK = 1 / 30  # s
_STEP = 0.01  # s, of the bar
# The bar's own number box rewrites half-typed numbers, so a text box takes its place.
_NO_NUMBER_BOX = "<style>.mantine-Slider-root + .mantine-NumberInput-root {display: none}</style>"


class Player:
    """Moves the arm along a motion, in real time and round and round. Call its methods with `lock` held."""

    def __init__(self, server: ViserServer, world: World, motion: Motion, lock: threading.Condition) -> None:
        self._server, self._world, self._motion, self._lock = server, world, motion, lock
        self._time, self._playing = 0.0, False
        server.gui.add_html(_NO_NUMBER_BOX)
        self._bar: Any = server.gui.add_slider("Motion", 0.0, 1.0, _STEP, 0.0)
        self._clock: Any = server.gui.add_text("Time (s)", "0.00")
        self._caption = server.gui.add_html("")
        self._button = server.gui.add_button("Play")
        self._bar.on_update(self._on_bar)
        self._clock.on_update(self._on_clock)
        self._button.on_click(self._on_button)
        # On the server's own loop, a tick cannot come between a page's message and its callback.
        self._ticking = asyncio.run_coroutine_threadsafe(self._run(), server.get_event_loop())

    def load(self, motion: Motion) -> None:
        """Keep the place and go on playing, unless there is a failure to stop at."""
        self._motion = motion
        self._bar.min, self._bar.max = round(motion.times[0], 2), max(round(motion.times[-1], 2), _STEP)
        self._bar.disabled = self._button.disabled = motion.trajectory is None
        self._set_playing(self._playing and motion.failure is None)
        self._seek(self._time if motion.moment is None else motion.moment)

    def rewind(self) -> None:
        self._set_playing(False)
        self._time = 0.0

    def close(self) -> None:
        self._ticking.cancel()

    def _seek(self, seconds: float, *, typed: bool = False) -> None:
        self._time = min(max(seconds, self._motion.times[0]), self._motion.times[-1])
        with self._server.atomic():
            self._bar.value = round(self._time, 2)
            if not typed:
                self._clock.value = f"{self._time:.2f}"
            self._caption.content = panel.remark(self._motion.caption(self._time))
            self._world.show_moment(self._motion, self._time)

    def _set_playing(self, playing: bool) -> None:
        self._playing, self._button.label = playing, "Pause" if playing else "Play"
        self._clock.disabled = playing or self._motion.trajectory is None  # ticks would overwrite what is typed

    async def _on_bar(self, event: GuiEvent[Any]) -> None:
        if event.client is not None:  # not the echo of our own change
            seconds = self._bar.value
            with self._lock:
                # Ticks that were on their way undo the click in the page, and viser sends only values that change.
                self._bar.value = seconds + _STEP
                self._seek(seconds)
                self._set_playing(False)

    async def _on_clock(self, event: GuiEvent[Any]) -> None:
        if event.client is not None:
            with self._lock:
                try:
                    seconds = number(self._clock.value)
                except SkillplanError:
                    seconds = math.nan
                self._set_playing(False)
                if self._bar.min <= seconds <= self._bar.max:
                    self._seek(seconds, typed=True)
                else:
                    wanted = f"Type seconds from {self._bar.min:g} to {self._bar.max:g}."
                    self._caption.content = panel.remark(f"{wanted} The arm is at {self._time:.2f} s.", style.DANGER)

    async def _on_button(self, _: GuiEvent[Any]) -> None:
        with self._lock:
            self._set_playing(not self._playing)

    async def _run(self) -> None:
        now = time.monotonic()
        while True:
            await asyncio.sleep(_TICK)
            before, now = now, time.monotonic()
            with self._lock:
                if self._playing:
                    self._seek(0.0 if self._time >= self._motion.times[-1] else self._time + now - before)
