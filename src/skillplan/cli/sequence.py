"""`skillplan sequence`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

import skillplan as sp
from skillplan.cli import values
from skillplan.cli.delivery import Delivery, delivery_options
from skillplan.cli.options import required, robot_options, scene_options
from skillplan.cli.output import Status
from skillplan.cli.paths import INPUT, command
from skillplan.cli.queries import sequence_options
from skillplan.errors import SkillplanError
from skillplan.formats.documents import checked_list, checked_mapping, reading


@command
@click.argument("steps", type=INPUT)
@robot_options
@scene_options
@sequence_options
@delivery_options
def sequence(steps: Path, robot: sp.Robot | None, scene: sp.Scene, query: dict[str, Any], delivery: Delivery) -> Status:
    """Plan skills, moves and gripper commands as one trajectory.

    STEPS is a JSON or YAML list. Each entry has a skill (a file), a goal, or a gripper command as {CHANNEL: VALUE}.
    It may have via, objects, duration, straight, level and fixed_orientation too, as `plan` and `move` do.
    Needs --robot, --tool and --start. Only a plan that passes the safety check is written.
    """
    values.require_start(query)
    if delivery.samples or delivery.covariance:
        raise SkillplanError("--samples and --covariance are for a single skill or move, not for a sequence.")
    values.check_targets(query, required(robot))
    listed = _read_steps(steps, required(robot))
    delivery.check()
    result = sp.sequence(required(robot), steps=listed, scene=scene, **query)
    return delivery.deliver(result, scene, query.get("seed", 0))


def _read_steps(path: Path, robot: sp.Robot) -> list[sp.Step]:
    from skillplan.formats.yaml_files import read_json_or_yaml

    steps = []
    with reading(path):
        for number, entry in enumerate(checked_list(read_json_or_yaml(path), "The steps"), 1):
            try:
                steps.append(_step(entry, robot, path.parent))
            except SkillplanError as error:
                raise SkillplanError(f"Step {number}: {error}") from error
    return steps


def _step(entry: Any, robot: sp.Robot, folder: Path) -> sp.Step:
    entry = checked_mapping(entry, "A step", ("skill", "gripper", *values.STEP_KEYS))
    if entry.keys().isdisjoint(("skill", "goal", "gripper")):
        raise SkillplanError("A step needs a skill, a goal or a gripper command.")
    arguments = values.step(entry)
    values.check_targets(arguments, robot)
    if "skill" in entry:
        arguments["skill"] = sp.Skill.load(folder / str(entry["skill"]))
    if "gripper" in entry:
        arguments["gripper"] = values.named(entry["gripper"], values.number, "gripper")
    return sp.Step(**arguments)
