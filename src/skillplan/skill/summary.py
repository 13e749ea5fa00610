"""A skill in words, short enough for one screen."""

from __future__ import annotations

import math
from collections.abc import Sequence

from skillplan.errors import listing
from skillplan.skill.demonstration import with_trims_summed
from skillplan.skill.example import Example
from skillplan.skill.route import Route
from skillplan.skill.stage import Stage

_MOST_STAGES, _MOST_NOTES = 12, 5


def summary(routes: Sequence[Route], examples: Sequence[Example], objects: Sequence[str], notes: Sequence[str]) -> str:
    route, count = routes[0], len(examples)
    kind = "positions" if route.orientations is None else "poses"
    lines = [
        f"Skill from {count} demonstration{'s' * (count != 1)}: "
        f"{kind}, {route.duration:.1f} s, {route.path.size:.2f} m across",
        *_at_most(_MOST_STAGES, [stage_line(stage) for stage in route.stages], "stages"),
    ]
    if len(routes) > 1:
        lines.append(f"routes: {listing(f'{route.weight:.0%}' for route in routes)}; the stages are the first one's")
    lines += [
        f"{what}: {listing(names)}" for what, names in (("objects", objects), ("channels", route.channels)) if names
    ]
    # What learning found matters more than what was repaired in one recording.
    repairs = {f"{example.name}: {repair}" for example in examples for repair in example.repairs}
    ranked = sorted(with_trims_summed(notes), key=lambda note: (note in repairs, note.startswith("route ")))
    return "\n  ".join(lines + _at_most(_MOST_NOTES, [f"note: {note}" for note in ranked], "notes"))


def stage_line(stage: Stage) -> str:
    """A stage's times, its tolerance and the evidence for it."""
    metres, degrees = f"{1e3 * stage.tolerance:.0f} mm", f"{math.degrees(stage.angle_tolerance):.0f}°"
    if stage.kind == "work":
        limits = [
            text for text, limit in ((metres, stage.tolerance), (degrees, stage.angle_tolerance)) if limit < math.inf
        ]
        terms = [f"within {' and '.join(limits)}"] if limits else []
        terms += [f"follows {stage.object}"] if stage.object else []
    else:
        terms = [f"{name} within {metres if name == 'height' else degrees}" for name in stage.steady]
    terms += [f"{' and '.join(stage.freed)} freed"] if stage.freed else []
    return f"{', '.join([stage.name, f'{stage.begin:.1f} to {stage.end:.1f} s', *terms])}: {stage.evidence}"


def _at_most(count: int, lines: list[str], attribute: str) -> list[str]:
    if len(lines) <= count:
        return lines
    return [*lines[: count - 1], f"and {len(lines) - count + 1} more in skill.{attribute}"]
