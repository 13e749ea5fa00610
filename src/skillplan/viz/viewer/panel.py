"""The small parts of the side panel. This is the page's only HTML, and users' text in it stays text."""

from __future__ import annotations

import html
from functools import partial
from typing import TYPE_CHECKING, Any

from skillplan.viz import style
from skillplan.viz.motion import Motion
from skillplan.viz.viewer.world import World

if TYPE_CHECKING:
    from viser import ViserServer

_LAYERS = {"taught": "Demonstrations", "tube": "95% tube", "names": "Names"}


def add_layer_switches(server: ViserServer, world: World) -> None:
    async def switch(layer: str, event: Any) -> None:
        world.layers[layer].visible = event.target.value

    server.gui.add_divider()
    for layer, title in _LAYERS.items():
        server.gui.add_checkbox(title, True).on_update(partial(switch, layer))


def status(motion: Motion | None) -> str:
    if motion is None:
        return notice(style.FAINT, "Not checked yet…", "")
    if motion.failure:
        return notice(style.DANGER, motion.headline, "")
    start = ", ".join(f"{value:.4f}" for value in motion.curve.positions[0])
    return notice(style.SERIES[2], motion.headline, f"The arm must start at {start}")


def notice(colour: str, text: str, detail: str) -> str:
    """Its height is steady, so that the controls below do not jump during a drag."""
    look = f"margin:4px 12px 12px;padding:4px 10px;min-height:7em;font-size:14px;border-left:5px solid {colour}"
    body = f"<b>{_escaped(text)}</b><br><small>{_escaped(detail)}</small>"
    return f'<div role="status" style="{look};overflow-wrap:anywhere">{body}</div>'


def remark(text: str, colour: str = style.INK) -> str:
    look = f"margin:0 12px 8px;font-size:12px;color:{colour};overflow-wrap:anywhere"
    return f'<div style="{look}">{_escaped(text)}</div>' if text else ""


def code(text: str) -> str:
    """One click selects it all."""
    look = f"display:block;margin:0 12px 8px;padding:6px;font-size:11px;background:{style.BACKDROP};user-select:all"
    return f'<code style="{look};white-space:pre-wrap;overflow-wrap:anywhere">{html.escape(text)}</code>'


def _escaped(text: str) -> str:
    return html.escape(style.label(text, 1000))
