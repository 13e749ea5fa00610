"""Choosing a thing, and moving it by its arrows or by typing."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from skillplan.geometry.pose import Pose
from skillplan.viz.viewer.movables import START, Movable
from skillplan.viz.viewer.world import place, pose_of

if TYPE_CHECKING:
    from viser import GuiEvent, SceneNodeHandle, TransformControlsEvent, ViserServer


class Dragging:
    """One set of arrows, on whichever thing was clicked or chosen from the list.

    The callbacks are coroutines, which viser runs in the order of the page's messages; plain functions would race.
    """

    def __init__(
        self,
        server: ViserServer,
        nodes: dict[Movable, SceneNodeHandle],
        on_move: Callable[[Movable, Pose], None],
    ) -> None:
        self._on_move = on_move
        self._by_title = {movable.title: movable for movable in nodes}
        self._chosen = self._by_title.get(START) or list(nodes)[-1]  # the first obstacle tends to be the table
        self._list: Any = server.gui.add_dropdown("Move", list(self._by_title), hint="Or click it in the view.")
        self._typed: Any = server.gui.add_vector3("Position (m)", (0.0, 0.0, 0.0), step=0.001)
        self._arrows = server.scene.add_transform_controls("/arrows", 0.18, line_width=3.0, depth_test=False)
        self._list.on_update(self._on_list)
        self._typed.on_update(self._on_typed)
        self._arrows.on_update(self._on_arrows)
        for movable, node in nodes.items():
            node.on_click(partial(self._on_click, movable))  # type: ignore[attr-defined]
        self._choose(self._chosen)

    def move(self, movable: Movable, pose: Pose) -> None:
        """As if it had been dragged there."""
        self._moved(movable, pose)
        self._choose(movable)

    def _choose(self, movable: Movable) -> None:
        self._chosen, self._list.value = movable, movable.title
        self._show_position()
        place(self._arrows, movable.pose)

    def _show_position(self) -> None:
        self._typed.value = tuple(round(value, 4) for value in self._chosen.pose.position)

    def _moved(self, movable: Movable, pose: Pose) -> None:
        if pose != movable.pose:
            self._on_move(movable, pose)
            movable.pose = pose

    async def _on_click(self, movable: Movable, _: object) -> None:
        self._choose(movable)

    async def _on_list(self, event: GuiEvent[Any]) -> None:
        if event.client is not None:  # not the echo of our own change
            self._choose(self._by_title[self._list.value])

    async def _on_typed(self, event: GuiEvent[Any]) -> None:
        if event.client is not None:
            self._moved(self._chosen, Pose(self._typed.value, self._chosen.pose.orientation))
            place(self._arrows, self._chosen.pose)

    async def _on_arrows(self, event: TransformControlsEvent) -> None:
        if event.phase == "update":
            self._moved(self._chosen, pose_of(self._arrows))
            self._show_position()
