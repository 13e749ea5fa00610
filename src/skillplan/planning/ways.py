"""Free ways through travel, by sampling. Searches carry on where they stopped, so a way is found if there is one."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from skillplan.collision.sweep import TOUCH
from skillplan.failure import Failure
from skillplan.geometry.arrays import Floats
from skillplan.planning.anchors import DeadEndError
from skillplan.planning.course import Course, Stage
from skillplan.planning.margins import Margins
from skillplan.planning.query import Request
from skillplan.planning.settings import SEARCH_EFFORT
from skillplan.search.rrt import Search


class _Kept(NamedTuple):
    origin: bytes
    search: Search
    offered: dict[bytes, Floats]  # tracks by their first configuration, in the order in which the search got them


class Ways:
    """The searches of one course: one for each time at which travel must arrive somewhere."""

    def __init__(self, request: Request, course: Course, margins: Margins) -> None:
        self._request, self._course, self._margins = request, course, margins
        self._kept: dict[float, _Kept] = {}

    def find(
        self, stage: Stage, span: tuple[float, float], q: Floats, tracks: Floats, name: str, *, proven: bool
    ) -> tuple[Floats, Floats]:
        """A polyline from `q` to the start of one of `tracks` (C, P, joints), or of an earlier one, and that track."""
        request, margins = self._request, self._margins
        origin = self._stopping_point(q) if span[0] == self._course.span[0] else q
        kept = self._kept.get(span[1])
        if kept is None or kept.origin != origin.tobytes():
            mode = margins.mode_at(sum(span) / 2)
            least = self._least_margins(np.concatenate([origin[None], tracks[:, 0]]), mode)
            search = Search(margins.checker, mode, origin, least, request.rng, steady=self._steady(stage))
            kept = self._kept[span[1]] = _Kept(origin.tobytes(), search, {})
        new = {key: track for track in tracks if (key := track[0].tobytes()) not in kept.offered}
        kept.offered.update(new)
        goals = np.array([track[0] for track in new.values()]).reshape(-1, len(q))
        effort = SEARCH_EFFORT + kept.search.checked // 2  # little at first, since another branch may be far easier
        found = kept.search.connect(goals, request.deadline, effort=effort, proven=proven)
        if found is None:
            cause = "obstacles seem" if request.scene.obstacles else "the arm's own links and limits seem"
            message = f"No way to {name[0].lower()}{name[1:]} was found in the time given: {cause} to wall it in."
            raise DeadEndError(Failure("blocked", message, stage=stage.name))
        way, chosen = found
        return way if origin is q else np.vstack([q, way]), list(kept.offered.values())[chosen]

    def _least_margins(self, ends: Floats, mode: int) -> Floats:
        """(checks,) for a whole way. What an end lacks is excused only near it, so the way keeps all that it can."""
        margins = self._margins
        travel: Floats = margins.rules.travel[mode]
        least: Floats = margins.beside(ends, mode).min(axis=0)
        if (least >= travel).all():
            return travel
        kept = 0.7 * margins.checker.distances(ends, margins.rules.ample[mode], mode).min(axis=0)
        return np.asarray(np.where(kept > 2 * TOUCH, np.maximum(least, np.minimum(travel, kept)), least))

    def _stopping_point(self, q: Floats) -> Floats:
        """Where an arm that starts in motion can come to rest, going straight on."""
        robot, resumes = self._request.robot, self._request.query.resumes
        if resumes is None or not resumes.velocity.any():
            return q
        ahead = resumes.velocity * 0.8 * float((np.abs(resumes.velocity) / robot.max_acceleration).max())
        return np.asarray(np.clip(q + ahead, np.minimum(q, robot.lower), np.maximum(q, robot.upper)))

    def _steady(self, stage: Stage) -> tuple[Floats, Floats] | None:
        if not stage.is_steady:
            return None
        corridor = self._course.corridor
        sample = int(corridor.times.searchsorted((stage.begin + stage.end) / 2))
        return corridor.wanted[sample], corridor.bounds[sample]
