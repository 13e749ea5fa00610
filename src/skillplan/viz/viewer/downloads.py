"""Saving from the page. Files go to the browser as downloads, so the page can overwrite nothing."""

from __future__ import annotations

import io
import tempfile
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from skillplan.errors import SkillplanError
from skillplan.scene.scene import Scene
from skillplan.trajectory import Trajectory
from skillplan.viz.viewer.command_line import scene_file_name
from skillplan.viz.viewer.editor import Editor

if TYPE_CHECKING:
    from viser import GuiEvent, ViserServer

_FORMATS = {"CSV": ".csv", "JointTrajectory YAML": ".yaml", "ROS 2 bag (MCAP)": ".mcap", "Parquet": ".parquet"}


class Downloads:
    """The buttons that save the scene and, if there is `planning`, the trajectory."""

    def __init__(self, server: ViserServer, editor: Editor, *, planning: bool) -> None:
        self._editor = editor
        self._format = server.gui.add_dropdown("Format", list(_FORMATS), visible=planning)
        self._trajectory_button = server.gui.add_button("Save trajectory", visible=planning)
        self._planning = planning
        self._trajectory_button.on_click(self._on_trajectory)
        server.gui.add_button("Save scene").on_click(self._on_scene)

    def refresh(self) -> None:
        self._trajectory_button.disabled = self._safe_trajectory() is None

    def _safe_trajectory(self) -> Trajectory | None:
        motion = self._editor.motion
        return motion.trajectory if self._planning and motion and motion.failure is None else None

    async def _on_trajectory(self, event: GuiEvent[Any]) -> None:
        # Asked again, since a click can cross the message that disables the button.
        trajectory = self._safe_trajectory()
        _send(event, f"trajectory{_FORMATS[self._format.value]}", trajectory.save if trajectory else _refuse)

    async def _on_scene(self, event: GuiEvent[Any]) -> None:
        scene = self._editor.query.scene or Scene()
        _send(event, scene_file_name(scene), scene.save)


def packed(name: str, write: Callable[[Path], None]) -> tuple[str, bytes]:
    """The name and content of what `write` makes; a zip archive if that is several files."""
    with tempfile.TemporaryDirectory() as folder:
        write(Path(folder) / name)
        files = sorted(path for path in Path(folder).rglob("*") if path.is_file())
        if len(files) == 1:
            return name, files[0].read_bytes()
        content = io.BytesIO()
        with zipfile.ZipFile(content, "w") as archive:
            for path in files:
                archive.write(path, path.relative_to(folder))
        return f"{Path(name).stem}.zip", content.getvalue()


def _refuse(_: Path) -> None:
    raise SkillplanError("There is no safe plan for the scene as it is now.")


def _send(event: GuiEvent[Any], name: str, write: Callable[[Path], None]) -> None:
    if event.client is None:
        return
    try:
        event.client.send_file_download(*packed(name, write), save_immediately=True)
    except SkillplanError as error:
        event.client.add_notification("Not saved", str(error), color="red")
