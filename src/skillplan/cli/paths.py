"""The files that a command reads and writes, and the guard that keeps the two apart."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import click

from skillplan.cli.output import JSON_WANTED
from skillplan.cli.values import TARGET, TARGET_HELP
from skillplan.errors import SkillplanError
from skillplan.formats.documents import noting_reads

# Use these two as the `type` of every path, so that the guard knows of it.
INPUT = click.Path(path_type=Path, readable=False)
OUTPUT = click.Path(path_type=Path, readable=False)

TYPED = "skillplan.typed"  # the key, in the context's `meta`, of the command's words as they were typed
_INPUTS = "skillplan.inputs"


class _GuardedCommand(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.meta[TYPED] = list(args)
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        with noting_reads() as inputs:
            ctx.meta[_INPUTS] = inputs
            inputs.update(self._paths(ctx, INPUT))
            check_outputs(self._paths(ctx, OUTPUT))
            return super().invoke(ctx)

    def _paths(self, context: click.Context, kind: click.Path) -> list[Path]:
        values = [context.params[str(param.name)] for param in self.params if param.type is kind]
        return [path for value in values for path in (value if isinstance(value, tuple) else [value]) if path]


def command(function: Callable[..., int]) -> click.Command:
    """Make a command that takes --json and never writes over an input. The function returns `answer(...)`."""
    made = click.command(cls=_GuardedCommand)(function)
    as_json = click.Option(
        ["--json"],
        is_flag=True,
        expose_value=False,
        callback=lambda context, _, wanted: context.meta.update({JSON_WANTED: wanted}),
        help="Answer in JSON.",
    )
    made.params.append(as_json)
    if any(param.type is TARGET for param in made.params):
        made.epilog = TARGET_HELP
    return made


def check_outputs(paths: Iterable[Path | None]) -> None:
    """Refuse to write any file that has been read, such as a mesh that a scene names, or one file twice."""
    inputs: set[Path] = click.get_current_context().meta[_INPUTS]
    outputs: set[Path] = set()
    try:
        for path in filter(None, paths):
            target = path.resolve()
            if not target.parent.is_dir():
                raise SkillplanError(f"Cannot write {path}: the folder {path.parent} does not exist.")
            if target in outputs:
                raise SkillplanError(f"{path} is named for two outputs.")
            if target.exists() and any(_covers(source, target) for source in inputs):
                raise SkillplanError(f"{path} is an input, and will not be overwritten; choose another output.")
            outputs.add(target)
    except (OSError, RuntimeError) as error:  # the latter is a loop of links
        raise SkillplanError(f"Cannot use the path: {error}.") from error


def _covers(source: Path, target: Path) -> bool:
    """Everything in an input folder counts, except a skill that was learned there before."""
    if source.is_dir():
        inside = target.is_relative_to(source.resolve()) or any(_same(entry, target) for entry in source.iterdir())
        return inside and target.suffix != ".skill"
    return _same(source, target)


def _same(source: Path, target: Path) -> bool:
    return source.exists() and source.samefile(target)
