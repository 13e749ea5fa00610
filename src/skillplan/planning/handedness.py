"""Which way round the hand is tried first."""

from __future__ import annotations

import numpy as np

from skillplan.geometry.arrays import Floats
from skillplan.planning.course import Course
from skillplan.planning.query import Request
from skillplan.planning.settings import TOLERANCE_METRES
from skillplan.planning.skill_course import regripped
from skillplan.robot.tool_error import wanted_at
from skillplan.search.ik import METRES_PER_RADIAN, follow
from skillplan.task.grips import STEPS, in_steps
from skillplan.task.script import Grip


def handiest(request: Request, course: Course, grips: list[Grip], q: Floats) -> tuple[int, ...]:
    """For each grip in turn, the way round with which the arm reaches all its work with the least motion."""
    choices = []
    for first, last, alternatives, favoured in grips:
        work = [stage for stage in course.stages[first : last + 1] if stage.is_work]
        poses = np.concatenate([stage.poses[[0, -1]] for stage in work if stage.poses is not None])
        here, tried = wanted_at(request.robot.joints, q), []
        for each in map(alternatives.__getitem__, favoured):
            way = in_steps(np.vstack([here, regripped(poses, each.position, each.orientation)]))
            weights = np.tile(np.diag([1.0] * 3 + [METRES_PER_RADIAN] * 3), (len(way), 1, 1))
            (path,), (errors,) = follow(request.robot, q[None], way, weights, 5)
            motion = np.abs(np.diff(path, axis=0, prepend=q[None])).sum()
            tried.append((motion + errors[STEPS - 1 :: STEPS].sum() / TOLERANCE_METRES, path[-1]))
        best = min(range(len(tried)), key=lambda index: tried[index][0])
        choices.append(favoured[best])
        q = tried[best][1]
    return tuple(choices)
