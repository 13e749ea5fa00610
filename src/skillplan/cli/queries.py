"""The options that say what to plan."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import click

import skillplan as sp
from skillplan.cli import values
from skillplan.cli.options import given, option_group
from skillplan.cli.values import DURATION, TARGET

_START = click.option("--start", type=TARGET, help="Where the arm starts.")
_SETTINGS = (
    click.option(
        "--clearance",
        type=float,
        metavar="METRES",
        help="Distance to keep from obstacles, except where the start, the goal or the work is closer. "
        "Without it, a plan aims for 0.02 and accepts 0.001.",
    ),
    click.option("--time-budget", type=float, metavar="SECONDS", help="When to give up.  [default: 1]"),
    click.option(
        "--seed", type=click.IntRange(min=0), metavar="N", help="The seed of the random choices.  [default: 0]"
    ),
)


@option_group(
    "query",
    _START,
    click.option("--goal", type=TARGET, help="Where it ends."),
    click.option("--via", type=TARGET, multiple=True, help="A point to pass through."),
    click.option("--duration", type=DURATION, metavar="SECONDS|fastest", help="How long the motion takes."),
    *_SETTINGS,
)
def query_options(
    start: sp.Target | None,
    goal: sp.Target | None,
    via: Sequence[sp.Target],
    duration: float | str | None,
    clearance: float | None,
    time_budget: float | None,
    seed: int | None,
) -> dict[str, Any]:
    """Passes `query`: those keyword arguments of `reproduce` and `move` that were given."""
    targets = {"start": start, "goal": goal, "via": via or None}
    return given(targets | {"duration": duration, "clearance": clearance, "time_budget": time_budget, "seed": seed})


@option_group("query", _START, *_SETTINGS)
def sequence_options(
    start: sp.Target | None, clearance: float | None, time_budget: float | None, seed: int | None
) -> dict[str, Any]:
    """Passes `query`: those keyword arguments of `sequence` that were given."""
    return given({"start": start, "clearance": clearance, "time_budget": time_budget, "seed": seed})


@option_group(
    "manner",
    click.option("--straight", type=float, metavar="METRES", help="Move the tool in straight lines, to within this."),
    click.option("--level", type=float, metavar="RADIANS", help="Keep the tool's tilt, to within this."),
    click.option("--fixed-orientation", type=float, metavar="RADIANS", help="Keep its orientation, to within this."),
)
def move_options(straight: float | None, level: float | None, fixed_orientation: float | None) -> dict[str, Any]:
    """Passes `manner`: those constraints of `move` that were given."""
    return given({"straight": straight, "level": level, "fixed_orientation": fixed_orientation})


@option_group(
    "objects",
    click.option("--object", "placed", multiple=True, metavar="[NAME=]POSE", help="Where a skill's object is now."),
)
def object_options(placed: Sequence[str]) -> dict[str, sp.Pose] | sp.Pose | None:
    """Passes `objects`, as `reproduce` takes them."""
    return values.objects(placed)
