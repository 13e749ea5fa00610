"""The joint positions from which a motion may start."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from skillplan.geometry.arrays import Floats
from skillplan.planning.anchors import Anchor, DeadEndError, Options
from skillplan.planning.course import Waypoint
from skillplan.planning.query import Request
from skillplan.planning.surroundings import standing_margins
from skillplan.search.ik import METRES_PER_RADIAN


def starts(request: Request) -> Iterator[Floats]:
    """The start's joint positions. For a tool target, each branch in turn."""
    robot, target, skill = request.robot, request.start, request.skill
    if target.joints is not None:
        yield np.array(target.joints)
        return
    anchor = Anchor.of_target(Waypoint("The start", 0.0, target))
    near = (np.nan_to_num(robot.lower, neginf=0.0) + np.nan_to_num(robot.upper, posinf=0.0)) / 2
    anchors = [anchor]
    if skill and skill.oriented and not target.orientation:  # if it can, the hand faces as it was taught to
        poses, weights = anchor.poses.copy(), anchor.weights.copy()
        poses[0, 3:7], weights[0, 3:, 3:] = skill.orientations(0.0), METRES_PER_RADIAN * np.eye(3)
        anchors.insert(0, anchor._replace(poses=poses, weights=weights))
    margins = standing_margins(request)
    sources, found = [Options(request, margins, each, near) for each in anchors], False
    while True:
        for source in sources:
            try:
                yield from source.more()[:, 0]
                found = True
            except DeadEndError as dead_end:
                if source is sources[-1] and not found and dead_end.final:
                    raise
