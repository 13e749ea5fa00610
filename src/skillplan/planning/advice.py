"""A failure as the user gets it: which step it is in, and which of their choices would cure it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from skillplan.failure import Failure
from skillplan.planning.plan import Part
from skillplan.skill.skill import Skill


def advised(failure: Failure, parts: Sequence[Part]) -> Failure:
    """`parts` are the steps that were planned, of which the last has failed."""
    query, skill, _ = parts[-1]
    message = failure.message
    if (
        failure.stage
        and (skill or query.straight)
        and failure.time is not None
        and failure.stage not in message.lower()
    ):
        message += f" That is in {failure.stage}."
    if skill:
        message += _cure(failure, skill)
    if query.clearance and failure.kind in ("blocked", "clearance"):
        message += f" A clearance of less than {1e3 * query.clearance:g} mm may leave a way."
    failure = replace(failure, message=message)
    if not parts[0].query.then:
        return failure
    before = sum(part.solution.timed.trajectory.duration for part in parts[:-1] if part.solution)
    return replace(
        failure,
        message=f"Step {len(parts)}{f', which begins at {before:.2f} s' if before else ''}: {failure.message}",
        time=None if failure.time is None else failure.time + before,
        stage=f"step {len(parts)}" + (f", {failure.stage}" if failure.stage else ""),
    )


def _cure(failure: Failure, skill: Skill) -> str:
    stage = next((stage for stage in skill.routes[0].stages if stage.name == failure.stage), None)
    if stage is None:
        return ""
    if failure.kind in ("unreachable", "skill") and "orientation" in failure.message:
        direction = next((word for word in ("heading", "spin") if word in failure.message), "orientation")
        return f' If that does not matter to the task, free it: skill.free(direction="{direction}").'
    if stage.kind == "work" and failure.kind in ("collision", "clearance", "skill") and stage.object is None:
        return f" If that stretch is only travel, free it: skill.free({stage.begin:.2f}, {stage.end:.2f})."
    return ""
