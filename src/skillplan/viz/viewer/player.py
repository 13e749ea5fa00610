"""Play and scrub."""

from __future__ import annotations

import threading
import time
from typing import TYPE_CHECKING, Any

from skillplan.viz.motion import Motion
from skillplan.viz.viewer.world import World

if TYPE_CHECKING:
    from viser import GuiEvent, ViserServer

_TICK = 1 / 30  # s
_STEP = 0.01  # s, of the slider


class Player:
    """Moves the arm along a motion, in real time and round and round. Call its methods with `lock` held."""

    def __init__(self, server: ViserServer, world: World, motion: Motion, lock: threading.Condition) -> None:
        self._server, self._world, self._motion, self._lock = server, world, motion, lock
        self._time, self._playing, self._closed = 0.0, False, threading.Event()
        self._slider: Any = server.gui.add_slider("Time (s)", 0.0, 1.0, _STEP, 0.0)
        self._button = server.gui.add_button("Play")
        self._slider.on_update(self._on_scrub)
        self._button.on_click(self._on_button)
        threading.Thread(target=self._run, name="skillplan player", daemon=True).start()

    def load(self, motion: Motion) -> None:
        """Keep the place and go on playing, unless there is a failure to stop at."""
        self._motion = motion
        self._slider.min, self._slider.max = round(motion.times[0], 2), max(round(motion.times[-1], 2), _STEP)
        self._slider.disabled = self._button.disabled = motion.trajectory is None
        if motion.failure:
            self._set_playing(False)
        self._seek(self._time if motion.moment is None else motion.moment)

    def rewind(self) -> None:
        self._set_playing(False)
        self._time = 0.0

    def close(self) -> None:
        self._closed.set()

    def _seek(self, seconds: float) -> None:
        self._time = min(max(seconds, self._motion.times[0]), self._motion.times[-1])
        with self._server.atomic():
            self._slider.value = round(self._time, 2)
            self._world.show_arm(self._motion, self._time)

    def _set_playing(self, playing: bool) -> None:
        self._playing, self._button.label = playing, "Pause" if playing else "Play"

    async def _on_scrub(self, event: GuiEvent[Any]) -> None:
        if event.client is not None:  # not the echo of our own change
            with self._lock:
                self._set_playing(False)
                self._seek(self._slider.value)

    async def _on_button(self, _: GuiEvent[Any]) -> None:
        with self._lock:
            self._set_playing(not self._playing)

    def _run(self) -> None:
        before = time.monotonic()
        while not self._closed.wait(_TICK):
            now = time.monotonic()
            with self._lock:
                if self._playing and not self._closed.is_set():
                    self._seek(0.0 if self._time >= self._motion.times[-1] else self._time + now - before)
            before = now
