"""The page of a motion that follows what is dragged: its parts, wired to an editor."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from skillplan.errors import SkillplanError, listing
from skillplan.geometry.pose import Pose
from skillplan.planning.plan import Plan
from skillplan.planning.query import Query
from skillplan.scene.scene import Scene
from skillplan.viz.motion import Motion
from skillplan.viz.viewer import movables, panel
from skillplan.viz.viewer.arrangement import Arrangement
from skillplan.viz.viewer.command_line import CommandLine
from skillplan.viz.viewer.downloads import Downloads
from skillplan.viz.viewer.dragging import Dragging
from skillplan.viz.viewer.editor import Editor, checker, planner
from skillplan.viz.viewer.movables import START, Movable
from skillplan.viz.viewer.player import Player
from skillplan.viz.viewer.world import World

if TYPE_CHECKING:
    from viser import ClientHandle, ViserServer


class LivePage:
    """All open pages share the scene, the motion and the clock. Each has its own choice of what to move."""

    def __init__(self, server: ViserServer, subject: Plan | Query | Motion, command: CommandLine | None) -> None:
        self._server, self.editor = server, _editor_of(subject)
        motion, planning = self.editor.wait(), not isinstance(subject, Motion)
        self._command = command or CommandLine.with_placeholders(motion.query if planning else None)
        self._planning, self._given_scene = planning, self.editor.query.scene
        # Things are dragged where the planner had them: in the world's frame, and with the objects in place.
        self._first = replace(self.editor.query, scene=motion.scene)
        self._arrangement = Arrangement(self._first)
        self._world = World(server, motion.scene, motion.robot)
        markers = [*movables.targets(self._first), *movables.objects(self._first)] if planning else []
        self._balls = {
            one: self._world.add_marker(at, one.name or one.title, one.pose) for at, one in enumerate(markers)
        }
        obstacles = movables.obstacles(motion.scene, self._world.centres)
        self._nodes: dict[Movable, Any] = self._balls | dict(zip(obstacles, self._world.obstacles.values()))
        self._moving = motion.moving
        self._pages: dict[int, Dragging] = {}
        self._add_panel(motion)
        self._aim_camera(motion)
        with self.editor.lock:
            self.editor.on_change = self._refresh
            self._refresh()
        if self._nodes:
            server.on_client_connect(self._on_connect)
            server.on_client_disconnect(self._on_disconnect)
        for movable, node in self._nodes.items():
            node.on_click(partial(self._on_click, movable))

    def move(self, name: str, pose: Pose) -> None:
        found = [one for one in self._nodes if name in (one.title, one.name)]
        if len(found) != 1:
            raise SkillplanError(
                f"{name!r} is not one thing to move; there are: {listing(one.title for one in self._nodes)}."
            )
        if not isinstance(pose, Pose):
            raise SkillplanError(f"pose must be a skillplan.Pose, not {type(pose).__name__}.")
        self._move(found[0], pose, object())

    def close(self) -> None:
        with self.editor.lock:
            self._player.close()
            self.editor.close()

    def _add_panel(self, motion: Motion) -> None:
        gui = self._server.gui
        self._status = gui.add_html("")
        self._player = Player(self._server, self._world, motion, self.editor.lock)
        self._place_for_dragging = gui.add_divider().order + 0.5
        self._undo = gui.add_button("Undo", visible=bool(self._nodes))
        self._reset = gui.add_button("Reset", visible=bool(self._nodes), hint="Put everything back where it was.")
        self._undo.on_click(partial(self._on_button, self._arrangement.undo))
        self._reset.on_click(partial(self._on_button, self._arrangement.reset))
        gui.add_divider()
        self._downloads = Downloads(self._server, self.editor, planning=self._planning)
        self._command_text = gui.add_html("")
        panel.add_layer_switches(self._server, self._world)
        if motion.skill:
            self._world.show_demonstrations(motion.skill)

    def _aim_camera(self, motion: Motion) -> None:
        q = motion.joints_at(0.0)
        links = [] if q is None else [pose.position for pose in motion.robot.link_poses(q).values()]
        balls = [one.pose.position for one in self._balls]
        self._world.look_at(np.vstack([motion.path, motion.robot.base.position, *links, *balls]))

    async def _on_connect(self, page: ClientHandle) -> None:
        with self.editor.lock:
            self._pages[page.client_id] = Dragging(
                page, list(self._nodes), self._arrangement.pose, self._move, self._place_for_dragging
            )

    async def _on_disconnect(self, page: ClientHandle) -> None:
        with self.editor.lock:
            self._pages.pop(page.client_id, None)

    async def _on_click(self, movable: Movable, event: Any) -> None:
        if event.client_id in self._pages:
            self._pages[event.client_id].choose(movable)

    async def _on_button(self, change: Callable[[], None], _: object) -> None:
        self._rearrange(change)

    def _move(self, movable: Movable, pose: Pose, gesture: object) -> None:
        with self.editor.lock:
            if pose != self._arrangement.pose(movable):
                if movable.title == START or movable.name in self._moving:  # it is drawn where it was put only at first
                    self._player.rewind()
                self._rearrange(partial(self._arrangement.move, movable, pose, gesture))

    def _rearrange(self, change: Callable[[], None]) -> None:
        with self.editor.lock, self._server.atomic():
            change()
            self.editor.edit(lambda _: self._arrangement.query)
            for movable, ball in self._balls.items():
                self._world.move_marker(ball, self._arrangement.pose(movable))
            for page in self._pages.values():
                page.refresh()

    def _refresh(self) -> None:
        motion = self.editor.motion
        with self._server.atomic():
            self._status.content, self._command_text.content = panel.status(motion), self._command_html(motion)
            self._undo.disabled, self._reset.disabled = not self._arrangement.can_undo, self._arrangement.is_first
            self._downloads.refresh()
            self._world.show_scene(self.editor.query.scene or Scene())
            self._world.show_path(motion)
            if motion is not None:
                self._moving = motion.moving or self._moving
                self._player.load(motion)
                if motion.skill:
                    self._world.show_tube(motion.skill)

    def _command_html(self, motion: Motion | None) -> str:
        if self._first.then:  # a sequence's steps are not options
            return ""
        if motion is None:
            return panel.remark("The same from a shell:") + panel.code("…")
        scene = self.editor.query.scene or Scene()
        in_files = not scene.names or (scene is self._given_scene and self._command.scene is not None)
        # The plan's own query has the joint positions that a dragged start came to.
        text = self._command.text(
            motion.query or self.editor.query if self._planning else None, None if in_files else scene
        )
        return panel.remark(f"The same from a shell{'' if in_files else ', after Save scene'}:") + panel.code(text)


def _editor_of(subject: Plan | Query | Motion) -> Editor:
    if not isinstance(subject, Plan | Query):
        motion = Motion.of(subject)
        return Editor(Query(motion.robot, motion.joints(motion.times[:1])[0], motion.scene), checker(motion))
    if isinstance(subject, Query):
        return Editor(subject, planner(subject))
    if subject.query.resumes:
        raise SkillplanError(
            "A replan starts in motion and cannot be planned afresh; pass viz.Motion.of(plan) to see it."
        )
    return Editor(subject.query, planner(subject.query), Motion.of(subject))
