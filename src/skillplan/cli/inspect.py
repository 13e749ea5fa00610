"""`skillplan inspect`."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click

import skillplan as sp
from skillplan.cli import facts
from skillplan.cli.options import RobotFiles, recording_options, robot_file_options
from skillplan.cli.output import Status, answer, listed
from skillplan.cli.paths import INPUT, command
from skillplan.formats.documents import MOST_JSON_BYTES, read_bytes

_SCENE_SUFFIXES = (".stl", ".obj", ".ply", ".dae", ".glb", ".pcd", ".xyz", ".npy", ".scene")
_SCENE_KEY = re.compile(rb'"(?:obstacles|collision_objects|is_diff|world)"')
_KINDS = ("recordings", "skill", "robot", "scene", "trajectory")


@command
@click.argument("path", type=INPUT)
@click.option("--as", "kind", type=click.Choice(_KINDS), help="What PATH is, if its name misleads.")
@recording_options
@robot_file_options
def inspect(path: Path, kind: str | None, reading: dict[str, Any], files: RobotFiles) -> Status:
    """Say what a recording, skill, robot, scene or trajectory holds."""
    match kind or _kind(path, reading):
        case "skill":
            return answer(facts.skill_facts(sp.Skill.load(path)))
        case "scene":
            return answer(facts.scene_facts(sp.Scene.load(path)))
        case "trajectory":
            return answer(facts.trajectory_facts(sp.Trajectory.load(path)))
        case "robot":
            files = files._replace(urdf=path)
            robot = files.robot() if files.tool or files.group else None
            return answer(facts.robot_facts(robot) if robot else facts.description_facts(files.description()))
    from skillplan.formats.recordings import describe_recordings

    found = describe_recordings(path, files.robot(), **reading)["recordings"]
    first, *others = found
    # Takes are much alike, and a dataset has hundreds.
    lines = [listed({"kind": "recordings", "recordings": [first]}), *map(_in_one_line, others)]
    return answer({"kind": "recordings", "recordings": found}, "\n".join(lines))


def _in_one_line(recording: Mapping[str, Any]) -> str:
    if not (loaded := recording["demonstration"]):
        return f"  - {recording['name']}: {recording['problem']}"
    size = f"{loaded['samples']} samples over {loaded['duration']:.2f} s"
    return f"  - {recording['name']}: {'; '.join([size, *loaded['repairs']])}"


def _kind(path: Path, reading: Mapping[str, Any]) -> str:
    from skillplan.formats.yaml_files import DOCUMENT_SUFFIXES, MOST_YAML_BYTES

    suffix = path.suffix.lower()
    if reading or (suffix == ".json" and not _SCENE_KEY.search(read_bytes(path, MOST_JSON_BYTES).replace(b"\0", b""))):
        return "recordings"
    if suffix in DOCUMENT_SUFFIXES and path.name not in ("metadata.yaml", "info.json"):
        # Told by one key, in any encoding, since parsing a long file takes seconds.
        timed = suffix != ".json" and b"time_from_start" in read_bytes(path, MOST_YAML_BYTES).replace(b"\0", b"")
        return "trajectory" if timed else "scene"
    if suffix in _SCENE_SUFFIXES:
        return "scene"
    return {".skill": "skill", ".urdf": "robot", ".xacro": "robot", ".xml": "robot", ".mjcf": "robot"}.get(
        suffix, "recordings"
    )
