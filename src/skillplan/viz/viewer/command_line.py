"""The command that gives what the page shows."""

from __future__ import annotations

import hashlib
import os
import shlex
import subprocess
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from skillplan.geometry.pose import NO_TURN, Pose
from skillplan.planning.query import Query
from skillplan.planning.target import Target, as_target
from skillplan.scene.scene import Scene


class CommandLine(NamedTuple):
    """The words of a command that no drag changes.

    Attributes:
        fixed: the verb, its file, and every option but those for the scene, the targets and the objects.
        scene: the options that give the scene as it was at first; None if it came from no files.
    """

    fixed: Sequence[str]
    scene: Sequence[str] | None = None

    @classmethod
    def with_placeholders(cls, query: Query | None) -> CommandLine:
        """For a plan's query, or for None, a trajectory."""
        verb = ["check", "TRAJECTORY"] if query is None else ["plan", "SKILL"] if query.skill else ["move"]
        return cls([*verb, "OPTIONS"])

    def text(self, query: Query | None, saved_scene: Scene | None) -> str:
        """For the user's shell. `saved_scene` is the scene, if it has to be saved from the page first."""
        scene = ["--scene", scene_file_name(saved_scene)] if saved_scene is not None else self.scene or ()
        words = ["skillplan", *self.fixed, *scene, *(_query_words(query) if query else ())]
        return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)


def scene_file_name(scene: Scene) -> str:
    """Each arrangement has its own, so that a command cannot pick up an earlier download or the user's original."""
    arrangement = repr([(obstacle, obstacle.pose) for obstacle in scene.obstacles])
    return f"scene-{hashlib.sha256(arrangement.encode()).hexdigest()[:6]}.json"


def _query_words(query: Query) -> Iterator[str]:
    for option, place in [("--start", query.start), *(("--via", one) for one in query.via), ("--goal", query.goal)]:
        if place is not None:
            yield from (option, _target_text(as_target(place, query.robot, option)))
    if isinstance(query.objects, Pose):
        yield from ("--object", _pose_text(query.objects))
    else:
        for name, pose in (query.objects or {}).items():
            yield from ("--object", f"{name}={_pose_text(pose)}")


def _target_text(target: Target) -> str:
    places = {"": target.joints, "position=": target.position, "orientation=": target.orientation}
    settings = {"phase=": target.phase, "tolerance=": target.tolerance, "angle_tolerance=": target.angle_tolerance}
    fields = places | {key: (value,) for key, value in settings.items() if value}
    return ":".join(key + _numbers_text(values) for key, values in fields.items() if values)


def _pose_text(pose: Pose) -> str:
    return _numbers_text(pose.position if pose.orientation == NO_TURN else (*pose.position, *pose.orientation))


def _numbers_text(values: Iterable[float]) -> str:
    return ",".join(f"{round(value, 10) + 0.0:.13g}" for value in values)
