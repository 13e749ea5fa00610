"""A failure as the user gets it: which step it is in, and which of their choices would cure it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from skillplan.failure import CONTACTS, Failure
from skillplan.planning.plan import Part
from skillplan.skill.bending import channel_events
from skillplan.skill.skill import Skill
from skillplan.task.cues import unexplained
from skillplan.task.hand import hand_of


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
    if failure.kind in CONTACTS:
        message += _unknown_fingers(failure, parts)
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


def _unknown_fingers(failure: Failure, parts: Sequence[Part]) -> str:
    """Fingers that hit something may do so only because nothing says where they are."""
    channels = [
        name for query, skill, _ in parts for name in (skill.routes[0].channels if skill else query.gripper or ())
    ]
    if not channels or not (joints := unexplained(hand := hand_of(parts[0].query.robot), channels)):
        return ""
    if hand.jaws is None or not any(failure.link in side for side in hand.jaws.sides):
        return ""
    return (
        " The fingers are checked over their whole stroke until you say which channel drives them:"
        f" robot.driving({joints[0]!r}, channel=..., open=..., closed=...), or the option --gripper."
    )


def _cure(failure: Failure, skill: Skill) -> str:
    stage = next((stage for stage in skill.routes[0].stages if stage.name == failure.stage), None)
    if stage is None:
        return ""
    if failure.kind in ("unreachable", "skill") and "orientation" in failure.message:
        direction = next((word for word in ("heading", "spin") if word in failure.message), "orientation")
        return f' skill.free(direction="{direction}") or `learn --free {direction}` frees that direction.'
    acts = any(stage.first <= event < stage.last for event in channel_events(skill.routes[0].channels))
    if stage.kind == "work" and failure.kind in ("collision", "clearance", "skill") and not (stage.object or acts):
        begin, end = f"{stage.begin:.2f}", f"{stage.end:.2f}"
        return f" If that stretch is only travel, free it: skill.free({begin}, {end}) or `learn --free {begin},{end}`."
    return ""
