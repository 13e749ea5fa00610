"""The `skillplan` program: finds the command, and turns what happens into an exit status."""

import gc
import importlib
import os
import signal
import sys
import threading
import traceback
from collections.abc import Sequence
from typing import NoReturn

import click

from skillplan.cli.output import Status, notices, print_json, tell
from skillplan.errors import SkillplanError

# Each is the function of that name in the module of that name.
_COMMANDS = ("demo", "learn", "plan", "move", "sequence", "batch", "check", "inspect", "show", "view")
_SECONDS_TO_TIDY_UP = 1.0


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            raise click.UsageError(f"There is no command {cmd_name!r}; the commands are {', '.join(_COMMANDS)}.")
        found: click.Command = getattr(importlib.import_module(f"skillplan.cli.{cmd_name}"), cmd_name)
        return found


@click.group(cls=_Commands, invoke_without_command=True, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="skillplan")
@click.pass_context
def _skillplan(context: click.Context) -> None:
    """Teach a robot arm a skill by hand; plan checked trajectories that repeat it among new obstacles.

    Units are metres, radians and seconds. The exit status is 0 when done, 1 for no safe plan, 2 for bad input.
    """
    if context.invoked_subcommand is None:
        click.echo(context.get_help())


def run(arguments: Sequence[str]) -> int:
    """Run a command line in this process and return its exit status."""
    try:
        with notices():
            return int(_skillplan.main(arguments, prog_name="skillplan", standalone_mode=False) or Status.DONE)
    except click.Abort:
        tell("Interrupted.")
        return Status.INTERRUPTED
    except click.ClickException as error:
        message = error.format_message()
    except SkillplanError as error:
        message = str(error)
    except MemoryError:
        message = "There is not enough memory for this input."
    tell(f"Error: {message}")
    if "--json" in arguments:
        print_json({"ok": False, "error": message})
    return Status.BAD_INPUT


def main() -> NoReturn:
    """The process's entry point."""
    signal.signal(signal.SIGINT, _interrupt)
    # Importing Numba makes a great many lasting objects, and the collector would walk them again and again.
    gc.set_threshold(100_000)
    try:
        status = run(sys.argv[1:])
    except Exception:  # a bug must not pass for "no safe plan", as Python's own status of 1 would
        traceback.print_exc()
        status = Status.CRASHED
    gc.freeze()
    sys.exit(status)


def _interrupt(*_: object) -> None:
    """Unwind, so that scratch files go; but leave anyway if a compiler or a worker thread holds on."""
    deadline = threading.Timer(_SECONDS_TO_TIDY_UP, os._exit, [Status.INTERRUPTED])
    deadline.daemon = True
    deadline.start()
    raise KeyboardInterrupt
