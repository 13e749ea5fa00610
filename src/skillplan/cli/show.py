"""`skillplan show`."""

from __future__ import annotations

import zipfile
from pathlib import Path

import click

import skillplan as sp
from skillplan import viz
from skillplan.cli import values
from skillplan.cli.check import skill_in_scene
from skillplan.cli.facts import stage_facts
from skillplan.cli.options import required, robot_options, scene_options
from skillplan.cli.output import Status, answer
from skillplan.cli.paths import INPUT, OUTPUT, check_outputs, command
from skillplan.cli.queries import object_options
from skillplan.errors import SkillplanError

skill_option = click.option("--skill", type=INPUT, help="The skill that a trajectory repeats, as for `check`.")


@command
@click.argument("path", type=INPUT)
@click.option("-o", "--output", type=OUTPUT, required=True, help="The picture: .png, .svg, .pdf or .gif.")
@robot_options
@scene_options
@skill_option
@object_options
@click.option("--view", metavar="AZIMUTH,ELEVATION", help="In degrees.  [default: where the path shows best]")
def show(
    path: Path,
    output: Path,
    robot: sp.Robot | None,
    scene: sp.Scene,
    skill: Path | None,
    objects: dict[str, sp.Pose] | sp.Pose | None,
    view: str | None,
) -> Status:
    """Draw a skill, or a trajectory in its scene.

    A trajectory needs --robot and --tool. It is checked first, and an unsafe one is drawn with the link and the
    moment at fault.
    """
    from skillplan.viz.saving import check_suffix

    check_suffix(output)
    check_outputs([output])
    angles = None if view is None else values.numbers(view)
    subject, shown_with = load_subject(path, robot, scene, skill, objects)
    viz.save(subject, output, scene=shown_with, view=angles)
    if isinstance(subject, sp.Skill):
        stages = [stage_facts(stage) for stage in subject.stages]
        return answer({"stages": stages, "files": [output]}, f"{subject!r}\nWrote {output}.")
    facts = {"safe": subject.failure is None, "failure": subject.failure and vars(subject.failure), "files": [output]}
    return answer(facts, f"{subject.headline}\nWrote {output}.")


def is_skill(path: Path) -> bool:
    """Skills are zip archives, under whatever name; no trajectory format is."""
    return path.suffix.lower() == ".skill" or (path.is_file() and zipfile.is_zipfile(path))


def load_subject(
    path: Path,
    robot: sp.Robot | None,
    scene: sp.Scene,
    skill: Path | None,
    objects: dict[str, sp.Pose] | sp.Pose | None,
) -> tuple[sp.Skill, sp.Scene] | tuple[viz.Motion, None]:
    """A skill with the scene to draw it in, or a trajectory with its verdict."""
    from skillplan.formats.trajectories import load_trajectory

    if is_skill(path) and skill:
        raise SkillplanError(f"{path} is a skill already; --skill goes with a trajectory.")
    learned, scene = skill_in_scene(path if is_skill(path) else skill, scene, objects)
    if learned and is_skill(path):
        return learned, scene
    arm = required(robot)
    return viz.Motion.checked(load_trajectory(path, arm.joint_names), arm, scene, learned), None
