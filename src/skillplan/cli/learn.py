"""`skillplan learn`."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

import skillplan as sp
from skillplan.cli.facts import skill_facts
from skillplan.cli.options import recording_options, robot_options
from skillplan.cli.output import Status, answer
from skillplan.cli.paths import INPUT, OUTPUT, check_outputs, command
from skillplan.errors import SkillplanError


@command
@click.argument("recordings", type=INPUT, nargs=-1, required=True)
@click.option("-o", "--output", type=OUTPUT, required=True, help="The skill file to write.")
@click.option("--extend", type=INPUT, metavar="SKILL", help="Add the recordings to this skill's own.")
@click.option("--order", type=click.IntRange(2, 3), help="3 adds acceleration to the state.  [default: 2]")
@click.option(
    "--scene",
    "clutter",
    type=INPUT,
    multiple=True,
    help="Obstacles that the teacher steered around: one scene, or one for each demonstration.",
)
@recording_options
@robot_options
def learn(
    recordings: Sequence[Path],
    output: Path,
    extend: Path | None,
    order: int | None,
    clutter: Sequence[Path],
    reading: dict[str, Any],
    robot: sp.Robot | None,
) -> Status:
    """Learn a skill from recordings.

    RECORDINGS are files, bags or folders of them. Recordings of joints need --robot and --tool.
    """
    earlier = sp.Skill.load(extend) if extend else None
    if earlier and order not in (None, earlier.order):
        raise SkillplanError(f"{extend} is of order {earlier.order}, and --extend keeps a skill's order.")
    demonstrations = sp.load_demonstrations(list(recordings), robot=robot, **reading)
    loaded = [sp.Scene.load(path) for path in clutter]
    scenes = loaded[0] if len(loaded) == 1 else loaded or None
    check_outputs([output])
    if earlier:
        skill = earlier.extend(demonstrations, scenes=scenes)
    else:
        skill = sp.learn(demonstrations, scenes=scenes, order=order or 2)
    skill.save(output)
    return answer({**skill_facts(skill), "files": [output]}, f"{skill!r}\nWrote {output}.")
