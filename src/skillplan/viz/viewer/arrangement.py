"""Where the user has put things, with the way back. Knows nothing of pages."""

from __future__ import annotations

from skillplan.geometry.pose import Pose
from skillplan.planning.query import Query
from skillplan.viz.viewer.movables import Movable


class Arrangement:
    """The first query, and the poses of whatever has been moved since."""

    def __init__(self, first: Query) -> None:
        self._first = first
        self._history: list[dict[Movable, Pose]] = [{}]
        self._gesture: object = None

    @property
    def query(self) -> Query:
        query = self._first
        for movable, pose in self._history[-1].items():
            query = movable.put(pose, query)
        return query

    @property
    def is_first(self) -> bool:
        return not self._history[-1]

    @property
    def can_undo(self) -> bool:
        return len(self._history) > 1

    def pose(self, movable: Movable) -> Pose:
        return self._history[-1].get(movable, movable.pose)

    def move(self, movable: Movable, pose: Pose, gesture: object) -> None:
        """Moves that follow each other with an equal `gesture`, such as those of one drag, are undone together."""
        poses = {**self._history[-1], movable: pose}
        if gesture == self._gesture:
            self._history.pop()
        self._history.append(poses)
        self._gesture = gesture

    def undo(self) -> None:
        self._gesture = None
        if self.can_undo:
            self._history.pop()

    def reset(self) -> None:
        """This too can be undone."""
        self._gesture = None
        if not self.is_first:
            self._history.append({})
