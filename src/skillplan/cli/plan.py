"""`skillplan plan`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

import skillplan as sp
from skillplan.cli.delivery import Delivery, delivery_options
from skillplan.cli.options import required, robot_options, scene_options
from skillplan.cli.output import Status
from skillplan.cli.paths import INPUT, command
from skillplan.cli.queries import object_options, query_options
from skillplan.cli.values import check_targets, require_start


@command
@click.argument("skill", type=INPUT)
@robot_options
@scene_options
@query_options
@object_options
@delivery_options
def plan(
    skill: Path,
    robot: sp.Robot | None,
    scene: sp.Scene,
    query: dict[str, Any],
    objects: dict[str, sp.Pose] | sp.Pose | None,
    delivery: Delivery,
) -> Status:
    """Reproduce a skill from a new start, among obstacles.

    Needs --robot, --tool and --start. Only a plan that passes the safety check is written.
    """
    require_start(query)
    check_targets(query, required(robot))
    learned = sp.Skill.load(skill)
    delivery.check()
    result = sp.reproduce(learned, required(robot), scene=scene, objects=objects, **query)
    return delivery.deliver(result, scene, query.get("seed", 0))
