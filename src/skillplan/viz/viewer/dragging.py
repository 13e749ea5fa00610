"""Choosing a thing, and moving it by its arrows or by typing."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.spatial.transform import Rotation

from skillplan.errors import SkillplanError
from skillplan.formats.typed import numbers
from skillplan.geometry.pose import Pose
from skillplan.viz import style
from skillplan.viz.viewer import panel
from skillplan.viz.viewer.movables import START, Movable
from skillplan.viz.viewer.world import place, pose_of

if TYPE_CHECKING:
    from viser import ClientHandle, GuiEvent, TransformControlsEvent

_FARTHEST = 1000.0  # m


class Dragging:
    """One page's arrows and boxes, on whichever thing that page has clicked or chosen from its list.

    The boxes hold text, because viser's number boxes rewrite half-typed numbers: "-0" and "0." become "0".
    The callbacks are coroutines, which viser runs in the order of the page's messages; plain functions would race.

    Args:
        where: gives a thing's pose now.
        move: takes a thing, its new pose, and a gesture as for `Arrangement.move`.
        order: viser's, of the first control in the panel; the others follow within 0.5.
    """

    def __init__(
        self,
        page: ClientHandle,
        movables: Sequence[Movable],
        where: Callable[[Movable], Pose],
        move: Callable[[Movable, Pose, object], None],
        order: float,
    ) -> None:
        self._where, self._move = where, move
        self._by_title = {movable.title: movable for movable in movables}
        self._chosen = self._by_title.get(START) or movables[-1]  # the first obstacle tends to be the table
        self._written = self._shown = where(self._chosen)  # what was last written into the boxes, and what they say now
        self._drag: object = None  # stands for the drag that is under way
        self._list: Any = page.gui.add_dropdown("Move", list(self._by_title), hint="Or click it.", order=order)
        self._position: Any = page.gui.add_text("Position (m)", "", order=order + 0.1)
        self._angles: Any = page.gui.add_text("Roll, pitch, yaw (°)", "", order=order + 0.2)
        self._complaint = page.gui.add_html("", order=order + 0.3)
        self._arrows = page.scene.add_transform_controls("/arrows", 0.18, line_width=3.0, depth_test=False)
        self._list.on_update(self._on_list)
        self._position.on_update(self._on_typed)
        self._angles.on_update(self._on_typed)
        self._arrows.on_update(self._on_arrows)
        self.choose(self._chosen)

    def choose(self, movable: Movable) -> None:
        if self._drag is None:
            self._chosen, self._list.value = movable, movable.title
            self._show(self._where(movable))

    def refresh(self) -> None:
        """Follow a move that was made elsewhere. This page's own leave its boxes as they were typed."""
        if self._drag is None and self._where(self._chosen) != self._shown:
            self._show(self._where(self._chosen))

    def _show(self, pose: Pose) -> None:
        self._written = self._shown = pose
        self._position.value, self._angles.value, self._complaint.content = _position_text(pose), _angles_text(pose), ""
        if self._drag is None:
            place(self._arrows, pose @ self._chosen.centre)

    async def _on_list(self, event: GuiEvent[Any]) -> None:
        if event.client is not None:  # not the echo of our own change
            self.choose(self._by_title[self._list.value])

    async def _on_typed(self, event: GuiEvent[Any]) -> None:
        if event.client is None:
            return
        try:
            self._shown, self._complaint.content = self._typed_pose(), ""
        except SkillplanError as error:
            still = f"It stays at {_position_text(self._shown)}, with angles {_angles_text(self._shown)}."
            self._complaint.content = panel.remark(f"{error} {still}", style.DANGER)
            return
        place(self._arrows, self._shown @ self._chosen.centre)
        self._move(self._chosen, self._shown, (event.target, self._chosen))

    def _typed_pose(self) -> Pose:
        """A box that still holds what was written into it stands for all the digits behind that."""
        position, angles = _three(self._position.value), _three(self._angles.value)
        orientation = Rotation.from_euler("xyz", angles, degrees=True).as_quat()
        return Pose(
            self._written.position if self._position.value == _position_text(self._written) else position,
            self._written.orientation if self._angles.value == _angles_text(self._written) else orientation,
        )

    async def _on_arrows(self, event: TransformControlsEvent) -> None:
        if event.phase == "update":
            dragged = pose_of(self._arrows) @ self._chosen.centre.inverse()
            self._show(Pose(np.round(dragged.position, 4), dragged.orientation))
            self._move(self._chosen, self._shown, self._drag or object())
        else:
            self._drag = object() if event.phase == "start" else None
            self.refresh()


def _three(text: str) -> list[float]:
    values = numbers(text)
    if len(values) != 3 or not all(abs(value) <= _FARTHEST for value in values):
        raise SkillplanError(f"Each box takes three numbers up to {_FARTHEST:g}, such as 0.1, -0.2, 0.3.")
    return values


def _position_text(pose: Pose) -> str:
    return _text(pose.position, 4)


def _angles_text(pose: Pose) -> str:
    """Roll, pitch and yaw in degrees."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Gimbal lock")  # any of the equal answers will do
        return _text(Rotation.from_quat(pose.orientation).as_euler("xyz", degrees=True), 2)


def _text(values: Iterable[float], decimals: int) -> str:
    return ", ".join(f"{round(value, decimals) + 0.0:.13g}" for value in values)
