"""`skillplan view`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

import skillplan as sp
from skillplan import viz
from skillplan.cli.options import object_options, query_options, required, robot_options, scene_options
from skillplan.cli.output import Status, answer
from skillplan.cli.paths import INPUT, command
from skillplan.cli.show import is_skill, load_subject, skill_option
from skillplan.cli.values import check_targets
from skillplan.errors import SkillplanError


@command
@click.argument("path", type=INPUT, required=False)
@robot_options
@scene_options
@query_options
@skill_option
@object_options
@click.option("--port", type=int, default=8080, show_default=True, help="Or the next one that is free.")
def view(
    path: Path | None,
    robot: sp.Robot | None,
    scene: sp.Scene,
    query: dict[str, Any],
    skill: Path | None,
    objects: dict[str, sp.Pose] | sp.Pose | None,
    port: int,
) -> Status:
    """See a plan in 3D in a browser, and drag things to plan again.

    PATH is a skill, with the options of `plan`; or a trajectory, with those of `check`. Without PATH, the options
    are those of `move`. Only this computer can open the page.
    """
    if path is None or (is_skill(path) and (query or robot)):
        if "start" not in query:
            raise SkillplanError("Say where the arm starts, with --start.")
        if skill:
            raise SkillplanError("--skill goes with a trajectory; to plan with a skill, give it as PATH.")
        check_targets(query, required(robot))
        learned = sp.Skill.load(path) if path else None
        viewer = viz.Viewer(sp.Query(required(robot), scene=scene, skill=learned, objects=objects, **query), port=port)
    elif query:
        raise SkillplanError(f"A trajectory is shown as it is, and takes no --{next(iter(query)).replace('_', '-')}.")
    else:
        subject = load_subject(path, robot, scene, skill, objects)
        viewer = viz.Viewer(subject, scene=scene if is_skill(path) else None, port=port)
    with viewer:
        status = answer({"url": viewer.url}, f"Open {viewer.url} in a browser. Ctrl-C stops the viewer.")
        viewer.wait()
    return status
