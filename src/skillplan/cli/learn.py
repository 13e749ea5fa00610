"""`skillplan learn`."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

import skillplan as sp
from skillplan.cli import values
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
    help="The obstacles during teaching: one scene for all demonstrations, or one for each.",
)
@click.option(
    "--keep",
    type=values.KEPT,
    multiple=True,
    metavar="BEGIN,END",
    help="Keep this stretch exactly, in seconds; :tolerance=METRES and :angle_tolerance=RADIANS may follow.",
)
@click.option(
    "--free",
    type=values.FREED,
    multiple=True,
    metavar="WHAT",
    help="Free a stretch BEGIN,END, or a DIRECTION[:BEGIN,END]: heading, spin, orientation, x, y or z.",
)
@recording_options
@robot_options
def learn(
    recordings: Sequence[Path],
    output: Path,
    extend: Path | None,
    order: int | None,
    clutter: Sequence[Path],
    keep: Sequence[dict[str, Any]],
    free: Sequence[dict[str, Any]],
    reading: dict[str, Any],
    robot: sp.Robot | None,
) -> Status:
    """Learn a skill from recordings, or correct one.

    RECORDINGS are files, bags or folders of them. Recordings of joints need --robot and --tool. In their place, one
    skill file may be given, to apply --keep and --free to it.
    """
    if any(path.suffix.lower() == ".skill" for path in recordings):
        if len(recordings) > 1 or extend or order or clutter or not (keep or free):
            raise SkillplanError(
                "A skill file goes alone with --keep or --free; to add recordings to a skill, name it with --extend."
            )
        skill = sp.Skill.load(recordings[0])
    else:
        skill = _learned(sp.load_demonstrations(list(recordings), robot=robot, **reading), extend, order, clutter)
    for arguments in free:
        skill = skill.free(**arguments)
    for arguments in keep:
        skill = skill.keep(**arguments)
    check_outputs([output])
    skill.save(output)
    return answer({**skill_facts(skill), "files": [output]}, f"{skill!r}\nWrote {output}.")


def _learned(
    demonstrations: Sequence[sp.Demonstration], extend: Path | None, order: int | None, clutter: Sequence[Path]
) -> sp.Skill:
    loaded = [sp.Scene.load(path) for path in clutter]
    scenes = loaded[0] if len(loaded) == 1 else loaded or None
    if not extend:
        return sp.learn(demonstrations, scenes=scenes, order=order or 2)
    earlier = sp.Skill.load(extend)
    if order not in (None, earlier.order):
        raise SkillplanError(f"{extend} is of order {earlier.order}, and --extend keeps a skill's order.")
    return earlier.extend(demonstrations, scenes=scenes)
