"""The viewer as users hold it."""

from __future__ import annotations

import threading
from typing import TYPE_CHECKING

import numpy as np

from skillplan.errors import SkillplanError
from skillplan.geometry.pose import Pose
from skillplan.planning.plan import Plan
from skillplan.planning.query import Query
from skillplan.scene.scene import Scene
from skillplan.skill.skill import Skill
from skillplan.skill.summary import stage_line
from skillplan.viz import style
from skillplan.viz.motion import Motion
from skillplan.viz.stages import work_paths
from skillplan.viz.viewer import panel
from skillplan.viz.viewer.command_line import CommandLine
from skillplan.viz.viewer.live import LivePage
from skillplan.viz.viewer.server import HOST, start_server, stop_server
from skillplan.viz.viewer.world import World

if TYPE_CHECKING:
    from viser import ViserServer


class Viewer:
    """Serves the page, on this computer only, until `close` or the end of a `with` block.

    Args:
        subject: a plan or a query, which is planned again after each drag; a trajectory, as `Motion.checked`,
            which is checked again; or a skill alone.
        scene: obstacles to show with a skill alone.
        port: the next free one is taken if this one is not; 0 is any.
        command: the files and options to name in the command that the page shows; by default, placeholders.

    Attributes:
        url: where to point a browser.
    """

    def __init__(
        self,
        subject: Plan | Query | Motion | Skill,
        *,
        scene: Scene | None = None,
        port: int = 8080,
        command: CommandLine | None = None,
    ) -> None:
        if scene is not None and not isinstance(subject, Skill):
            raise SkillplanError("A plan is shown in its own scene, and takes no other.")
        self._closed = threading.Event()
        self._live: LivePage | None = None
        self._server = start_server(port)
        self.url = f"http://{HOST}:{self._server.get_port()}"
        try:
            if isinstance(subject, Skill):
                _show_skill(self._server, subject, scene or Scene())
            else:
                self._live = LivePage(self._server, subject, command)
        except BaseException:
            self.close()
            raise

    @property
    def motion(self) -> Motion:
        """What the page shows, once it has caught up with the last drag. It is safe only if its `failure` is None."""
        return self._live_page().editor.wait()

    def move(self, name: str, pose: Pose) -> None:
        """Do what a drag does. `name` is an obstacle's or an object's, or an entry of the page's list."""
        self._live_page().move(name, pose)

    def wait(self) -> None:
        """Block until `close` or Ctrl-C."""
        while not self._closed.wait(0.5):  # on Windows, only a timed wait can be interrupted
            pass

    def close(self) -> None:
        if not self._closed.is_set():
            self._closed.set()
            if self._live:
                self._live.close()
            stop_server(self._server)

    def _live_page(self) -> LivePage:
        if self._live is None or self._closed.is_set():
            raise SkillplanError("This viewer has no plan: it is closed, or shows a skill alone.")
        return self._live

    def __enter__(self) -> Viewer:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return "<Viewer, closed>" if self._closed.is_set() else f"<Viewer at {self.url}>"


def _show_skill(server: ViserServer, skill: Skill, scene: Scene) -> None:
    world = World(server, scene, None)
    world.show_demonstrations(skill)
    world.show_tube(skill)
    world.show_work(work_paths(skill.stages, skill.routes[0].phases * skill.duration, skill.positions()))
    world.look_at(np.vstack([skill.positions(), *(example.positions for example in skill.demonstrations)]))
    server.gui.add_html(
        panel.notice(style.SKILL, repr(skill).splitlines()[0], "Give a robot and a start to see a plan.")
    )
    server.gui.add_html("".join(panel.remark(stage_line(stage)) for stage in skill.stages))
    panel.add_layer_switches(server, world)
