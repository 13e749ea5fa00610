"""`skillplan view`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

import skillplan as sp
from skillplan import viz
from skillplan.cli.options import required, robot_options, scene_options
from skillplan.cli.output import Status, answer
from skillplan.cli.paths import INPUT, TYPED, command
from skillplan.cli.queries import move_options, object_options, query_options
from skillplan.cli.show import is_skill, load_subject, skill_option
from skillplan.cli.values import check_targets, require_start
from skillplan.errors import SkillplanError

_SCENE_OPTIONS = {"scene_files", "allow", "placed"}
_PAGE_OPTIONS = {"start", "via", "goal", "port", "json"}  # the page's to state, or of no use


@command
@click.argument("path", type=INPUT, required=False)
@robot_options
@scene_options
@query_options
@move_options
@skill_option
@object_options
@click.option("--port", type=int, default=8080, show_default=True, help="The port to serve on, or the next free one.")
def view(
    path: Path | None,
    robot: sp.Robot | None,
    scene: sp.Scene,
    query: dict[str, Any],
    manner: dict[str, Any],
    skill: Path | None,
    objects: dict[str, sp.Pose] | sp.Pose | None,
    port: int,
) -> Status:
    """See a plan in 3D in a browser, and drag things to plan again.

    PATH is a skill, with the options of `plan`; or a trajectory, with those of `check`. Without PATH, the options
    are those of `move`. Only this computer can open the page.
    """
    query |= manner
    if path is None or (is_skill(path) and (query or robot)):
        require_start(query)
        if skill:
            raise SkillplanError("--skill goes with a trajectory; to plan with a skill, give it as PATH.")
        check_targets(query, required(robot))
        learned = sp.Skill.load(path) if path else None
        asked = sp.Query(required(robot), scene=scene, skill=learned, objects=objects, **query)
        viewer = viz.Viewer(asked, port=port, command=_command_line("plan" if path else "move", path))
    elif query:
        raise SkillplanError(f"A trajectory is shown as it is, and takes no --{next(iter(query)).replace('_', '-')}.")
    else:
        subject, shown_with = load_subject(path, robot, scene, skill, objects)
        viewer = viz.Viewer(subject, scene=shown_with, port=port, command=_command_line("check", path))
    with viewer:
        status = answer({"url": viewer.url}, f"Open {viewer.url} in a browser. Ctrl-C stops the viewer.")
        viewer.wait()
    return status


def _command_line(verb: str, path: Path | None) -> viz.CommandLine:
    """This command's own options as they were typed, for the command that repeats what the page shows."""
    context = click.get_current_context()
    typed = context.command.make_parser(context).parse_args(list(context.meta[TYPED]))[0]
    fixed, scene = [verb, *([str(path)] if path else [])], list[str]()
    left_out = _PAGE_OPTIONS | (set() if verb == "check" else {"placed"})
    for option in context.command.params:
        if isinstance(option, click.Option) and option.name in typed.keys() - left_out:
            for value in typed[option.name] if option.multiple else [typed[option.name]]:
                words = option.opts[:1] if option.is_flag else [option.opts[0], value]
                (scene if option.name in _SCENE_OPTIONS else fixed).extend(words)
    return viz.CommandLine(fixed, scene)
