"""The viewer as users hold it: the parts of the page, wired to an editor."""

from __future__ import annotations

import html
import threading
from functools import partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from skillplan.errors import SkillplanError, listing
from skillplan.geometry.pose import Pose
from skillplan.planning.plan import Plan
from skillplan.planning.query import Query
from skillplan.scene.scene import Scene
from skillplan.skill.skill import Skill
from skillplan.viz import style
from skillplan.viz.motion import Motion
from skillplan.viz.viewer import movables
from skillplan.viz.viewer.downloads import Downloads
from skillplan.viz.viewer.dragging import Dragging
from skillplan.viz.viewer.editor import Editor, checker, planner
from skillplan.viz.viewer.movables import START, Movable
from skillplan.viz.viewer.player import Player
from skillplan.viz.viewer.server import HOST, start_server, stop_server
from skillplan.viz.viewer.world import World, place

if TYPE_CHECKING:
    from viser import SceneNodeHandle, ViserServer

_LAYERS = {"taught": "Demonstrations", "tube": "95% tube", "names": "Names"}


class Viewer:
    """Serves the page, on this computer only, until `close` or the end of a `with` block.

    Args:
        subject: a plan or a query, which is planned again after each drag; a trajectory, as `Motion.checked`,
            which is checked again; or a skill alone.
        scene: obstacles to show with a skill alone.
        port: the next free one is taken if this one is not; 0 is any.

    Attributes:
        url: where to point a browser.
    """

    def __init__(self, subject: Plan | Query | Motion | Skill, *, scene: Scene | None = None, port: int = 8080) -> None:
        if scene is not None and not isinstance(subject, Skill):
            raise SkillplanError("A plan is shown in its own scene, and takes no other.")
        self._closed = threading.Event()
        self._live: _LivePage | None = None
        self._server = start_server(port)
        self.url = f"http://{HOST}:{self._server.get_port()}"
        try:
            if isinstance(subject, Skill):
                _show_skill(self._server, subject, scene or Scene())
            else:
                self._live = _LivePage(self._server, subject)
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

    def _live_page(self) -> _LivePage:
        if self._live is None or self._closed.is_set():
            raise SkillplanError("This viewer has no plan: it is closed, or shows a skill alone.")
        return self._live

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return "<Viewer, closed>" if self._closed.is_set() else f"<Viewer at {self.url}>"


class _LivePage:
    """A motion that follows what is dragged."""

    def __init__(self, server: ViserServer, subject: Plan | Query | Motion) -> None:
        self._server, self.editor = server, _editor_of(subject)
        query, motion, planning = self.editor.query, self.editor.wait(), not isinstance(subject, Motion)
        self._world = World(server, motion.scene, motion.robot)
        self._status = server.gui.add_html("")
        self._player = Player(server, self._world, motion, self.editor.lock)
        markers = [*movables.targets(query), *movables.objects(query)] if planning else []
        self._nodes: dict[Movable, SceneNodeHandle] = {
            **{marker: self._world.add_marker(number, marker.pose) for number, marker in enumerate(markers)},
            **dict(zip(movables.obstacles(motion.scene), self._world.obstacles.values())),
        }
        server.gui.add_divider()
        self._dragging = Dragging(server, self._nodes, self._on_move) if self._nodes else None
        server.gui.add_divider()
        self._downloads = Downloads(server, self.editor, planning=planning)
        _add_layer_switches(server, self._world)
        if motion.skill:
            self._world.show_demonstrations(motion.skill)
        q = motion.joints_at(0.0)
        links = [] if q is None else [pose.position for pose in motion.robot.link_poses(q).values()]
        self._world.look_at(
            np.vstack([motion.path, motion.robot.base.position, *links, *(m.pose.position for m in markers)])
        )
        with self.editor.lock:
            self.editor.on_change = self._refresh
            self._refresh()

    def move(self, name: str, pose: Pose) -> None:
        found = [one for one in self._nodes if name in (one.title, one.name)]
        if len(found) != 1 or self._dragging is None:
            raise SkillplanError(
                f"{name!r} is not one thing to move; there are: {listing(one.title for one in self._nodes)}."
            )
        if not isinstance(pose, Pose):
            raise SkillplanError(f"pose must be a skillplan.Pose, not {type(pose).__name__}.")
        self._dragging.move(found[0], pose)

    def close(self) -> None:
        with self.editor.lock:
            self._player.close()
            self.editor.close()

    def _on_move(self, movable: Movable, pose: Pose) -> None:
        with self.editor.lock, self._server.atomic():
            if movable.title == START:
                self._player.rewind()
            self.editor.edit(partial(movable.put, pose))
            place(self._nodes[movable], pose)

    def _refresh(self) -> None:
        motion = self.editor.motion
        with self._server.atomic():
            self._status.content = _status(motion)
            self._downloads.refresh()
            self._world.show_scene(self.editor.query.scene or Scene())
            self._world.show_path(motion)
            if motion is not None:
                self._player.load(motion)
                if motion.skill:
                    self._world.show_tube(motion.skill)


def _editor_of(subject: Plan | Query | Motion) -> Editor:
    if not isinstance(subject, Plan | Query):
        motion = Motion.of(subject)
        return Editor(Query(motion.robot, motion.joints(motion.times[:1])[0], motion.scene), checker(motion))
    if isinstance(subject, Query):
        return Editor(subject, planner(subject))
    if subject.start_velocity is not None or subject.start_phase > 0:
        raise SkillplanError(
            "A replan starts in motion and cannot be planned afresh; pass viz.Motion.of(plan) to see it."
        )
    return Editor(subject.query, planner(subject.query), Motion.of(subject))


def _show_skill(server: ViserServer, skill: Skill, scene: Scene) -> None:
    world = World(server, scene, None)
    world.show_demonstrations(skill)
    world.show_tube(skill)
    world.look_at(np.vstack([skill.positions(), *(example.positions for example in skill.demonstrations)]))
    server.gui.add_html(_notice(style.SKILL, repr(skill).splitlines()[0], "Give a robot and a start to see a plan."))
    _add_layer_switches(server, world)


def _add_layer_switches(server: ViserServer, world: World) -> None:
    async def switch(layer: str, event: Any) -> None:
        world.layers[layer].visible = event.target.value

    server.gui.add_divider()
    for layer, title in _LAYERS.items():
        server.gui.add_checkbox(title, True).on_update(partial(switch, layer))


def _status(motion: Motion | None) -> str:
    if motion is None:
        return _notice(style.FAINT, "Not checked yet…", "")
    if motion.failure:
        return _notice(style.DANGER, motion.headline, "")
    start = ", ".join(f"{value:.4f}" for value in motion.curve.positions[0])
    return _notice(style.SERIES[2], motion.headline, f"The arm must start at {start}")


def _notice(colour: str, text: str, detail: str) -> str:
    """The page's only HTML. Its height is steady, so that the controls below do not jump during a drag."""
    look = f"margin:4px 12px 12px;padding:4px 10px;min-height:7em;font-size:14px;border-left:5px solid {colour}"
    text, detail = (html.escape(style.label(part, 1000)) for part in (text, detail))
    return f'<div role="status" style="{look};overflow-wrap:anywhere"><b>{text}</b><br><small>{detail}</small></div>'
