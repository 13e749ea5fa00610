"""`skillplan check`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

import skillplan as sp
from skillplan.cli.options import required, robot_options, scene_options
from skillplan.cli.output import Status, answer
from skillplan.cli.paths import INPUT, command
from skillplan.cli.queries import object_options
from skillplan.errors import SkillplanError

_SCORED_SAMPLES = 500


@command
@click.argument("trajectory", type=INPUT)
@robot_options
@scene_options
@click.option("--skill", type=INPUT, help="The skill that it repeats, for its pushes and meant contacts, and a score.")
@object_options
def check(
    trajectory: Path,
    robot: sp.Robot | None,
    scene: sp.Scene,
    skill: Path | None,
    objects: dict[str, sp.Pose] | sp.Pose | None,
) -> Status:
    """Check a trajectory for collisions and joint limits.

    The check is in continuous time, on the curve that a controller makes of the file. It includes the fingers and
    what they carry. The exit status is 1 if it fails.
    """
    from skillplan.formats.trajectories import load_batch, load_trajectory

    arm = required(robot)
    learned, scene = skill_in_scene(skill, scene, objects)
    if trajectory.suffix.lower() == ".parquet":
        motions = load_batch(trajectory, arm.joint_names)
    else:
        motions = {trajectory.stem: load_trajectory(trajectory, arm.joint_names)}
    if not motions:
        raise SkillplanError(f"{trajectory} holds no trajectory.")
    verdicts = {name: _verdict(motion, arm, scene, learned) for name, motion in motions.items()}
    if len(verdicts) == 1:
        (only,) = verdicts.values()
        return answer(only, _sentence(only))
    text = "\n".join(f"{name}: {_sentence(verdict)}" for name, verdict in verdicts.items())
    return answer({"ok": all(verdict["ok"] for verdict in verdicts.values()), "trajectories": verdicts}, text)


def skill_in_scene(
    path: Path | None, scene: sp.Scene, objects: dict[str, sp.Pose] | sp.Pose | None
) -> tuple[sp.Skill | None, sp.Scene]:
    """The skill and the scene, with the objects where --object says, or else where the scene has them."""
    from skillplan.task.objects import objects_in
    from skillplan.task.world import with_objects

    if path is None:
        if objects:
            raise SkillplanError("--object places a skill, and so needs --skill.")
        return None, scene
    skill = sp.Skill.load(path)
    skill = skill.place(objects_in(skill, scene)).place(objects or {})
    return skill, with_objects(scene, skill.objects)


def _verdict(motion: sp.Trajectory, robot: sp.Robot, scene: sp.Scene, skill: sp.Skill | None) -> dict[str, Any]:
    from skillplan.task.cues import checked_channels

    verdict = sp.check(motion, robot, scene, skill=skill)
    return {
        "ok": verdict.ok,
        "reason": verdict.reason,
        "failure": verdict.failure and vars(verdict.failure),
        "clearance": verdict.clearance if scene.obstacles else None,
        "duration": motion.duration,
        "unchecked": [name for name in motion.channels if name not in checked_channels(robot, motion.channels)],
        "events": [event._asdict() for event in verdict.events],
        "score": _score(motion, robot, skill) if skill else None,
    }


def _score(motion: sp.Trajectory, robot: sp.Robot, skill: sp.Skill) -> float:
    import numpy as np

    times = np.linspace(motion.times[0], motion.times[-1], _SCORED_SAMPLES)
    positions, orientations = robot.tool_poses(motion.at(times))
    return skill.score(np.hstack([positions, orientations]) if skill.oriented else positions)


def _sentence(verdict: dict[str, Any]) -> str:
    if not verdict["ok"]:
        return f"Unsafe: {verdict['reason']}"
    clearance = verdict["clearance"]
    margin = "with no obstacles to check" if clearance is None else f"{1e3 * clearance:.1f} mm clear of obstacles"
    text = f"Safe: {verdict['duration']:.2f} s, {margin}."
    handled = [event for event in verdict["events"] if event["kind"] != "contact"]
    if handled:
        text += f" It {', '.join('{kind}s {object} at {time:.1f} s'.format(**event) for event in handled)}."
    if verdict["unchecked"]:
        text += f" Channels, which are not checked: {', '.join(verdict['unchecked'])}."
    if verdict["score"] is not None:
        text += f" Travel included, it lies {verdict['score']:.1f} standard deviations from the skill."
    return text
