"""`skillplan move`."""

from __future__ import annotations

from typing import Any

import skillplan as sp
from skillplan.cli.delivery import Delivery, delivery_options
from skillplan.cli.options import required, robot_options, scene_options
from skillplan.cli.output import Status
from skillplan.cli.paths import command
from skillplan.cli.queries import move_options, query_options
from skillplan.cli.values import check_targets
from skillplan.errors import SkillplanError


@command
@robot_options
@scene_options
@query_options
@move_options
@delivery_options
def move(
    robot: sp.Robot | None, scene: sp.Scene, query: dict[str, Any], manner: dict[str, Any], delivery: Delivery
) -> Status:
    """Plan from a start to a goal, with no skill.

    Needs --robot, --tool, --start and --goal. Only a plan that passes the safety check is written.
    """
    if not {"start", "goal"} <= query.keys():
        raise SkillplanError("A move needs both --start and --goal.")
    check_targets(query, required(robot))
    delivery.check()
    return delivery.deliver(sp.move(required(robot), scene=scene, **query, **manner), scene, query.get("seed", 0))
