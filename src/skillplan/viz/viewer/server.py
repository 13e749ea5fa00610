"""A viser server that only this computer's own pages can reach."""

from __future__ import annotations

import contextlib
import functools
import io
import re
import threading
from typing import TYPE_CHECKING, Any
from unittest import mock

from skillplan.errors import SkillplanError, import_extra

if TYPE_CHECKING:
    from viser import ViserServer

HOST = "127.0.0.1"
_HIGHEST_PORT = 64_000  # viser counts up to 1,000 past a port that is taken

# Any port, since an SSH tunnel may change it. Programs that are not browsers send no origin.
_ORIGINS = [re.compile(r"http://(127\.0\.0\.1|localhost|\[::1\])(:\d+)?"), None]
_starting = threading.Lock()


def start_server(port: int) -> ViserServer:
    """On `port` or the next free one; 0 leaves the choice to the system."""
    if not isinstance(port, int) or not 0 <= port <= _HIGHEST_PORT:
        raise SkillplanError(f"The port must be a whole number from 0 to {_HIGHEST_PORT}, not {port!r}.")
    viser, sockets = import_extra("viser", "viewer"), import_extra("websockets.asyncio.server", "viewer")
    # Browsers let any site open a WebSocket to loopback, and viser has no setting to check who is asking.
    with (
        _starting,
        mock.patch.object(sockets, "serve", functools.partial(sockets.serve, origins=_ORIGINS)),
        contextlib.redirect_stdout(io.StringIO()),  # viser's banner
    ):
        server: ViserServer = viser.ViserServer(HOST, port, label="skillplan", verbose=False)
    # A page can ask viser for a tunnel to the internet, whether or not the button for that is shown.
    server.request_share_url = _no_sharing  # type: ignore[method-assign]
    server.gui.configure_theme(control_width="large", show_logo=False, show_share_button=False)
    server.gui.main_panel.dock_right()
    return server


def stop_server(server: ViserServer) -> None:
    with contextlib.redirect_stdout(io.StringIO()):
        server.stop()


def _no_sharing(*_: Any, **__: Any) -> None:
    return None
