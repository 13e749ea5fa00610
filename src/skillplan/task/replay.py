"""The world during a finished trajectory, worked out from its channels."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from skillplan.geometry.arrays import Floats
from skillplan.robot.robot import Robot
from skillplan.scene.scene import Scene
from skillplan.skill.handling.episodes import TOPPLED, is_carry
from skillplan.skill.handling.gripper import Hold, names_gripper, stated_sense, switches
from skillplan.skill.handling.transforms import pose_of, tilts
from skillplan.skill.lengths import norms
from skillplan.skill.skill import Skill
from skillplan.task.cues import Cues, Span, holds_of
from skillplan.task.enactment import Enactment
from skillplan.task.hand import Hand, hand_of
from skillplan.task.props import Props
from skillplan.task.recognition import recognised
from skillplan.task.world import World, WorldState
from skillplan.trajectory import Trajectory

_RATE, _MOST_SAMPLES = 50.0, 20_000  # Hz
_WORK_REACH = 0.06  # m from a grasp or a release within which its contacts hold


def replay(trajectory: Trajectory, robot: Robot, scene: Scene, skills: Sequence[Skill] = ()) -> World:
    """The world over the trajectory's own times, in seconds, which stand in place of phases.

    The fingers follow the channels, and what they close on is carried. Where the tool does the work of the `skills`,
    in turn, their objects are pushed and their contacts are meant.
    """
    if not trajectory.channels and not any(route.handling for skill in skills for route in skill.routes):
        return World([WorldState().mode], trajectory.times[:1], [WorldState()] * 2, {}, np.empty(0))
    hand, count = hand_of(robot), int(np.clip(_RATE * trajectory.duration, 10, _MOST_SAMPLES)) + 1
    times = np.linspace(trajectory.times[0], trajectory.times[-1], count)
    tool = np.hstack(robot.tool_poses(trajectory.at(times)))
    channels = {name: trajectory.channel_at(name, times) for name in trajectory.channels}
    gripper, holds = _holds(hand, channels, times[1] - times[0], skills)
    holds = tuple(replace(hold, loose=_is_loose(hold, tool)) for hold in holds)
    extremes = {name: _extremes(times, channels[name], *signal) for name, signal in trajectory.channels.items()}
    cues = Cues(times, channels, gripper, holds, _spans(tool, holds), extremes=extremes)
    motions = []
    for lesson in recognised(skills, robot, scene, tool, channels):
        motions += lesson.motions
        cues = lesson.added_to(cues)
    tools = [pose_of(row) for row in tool[cues.cuts]]
    return Enactment(cues, hand, Props(hand, scene), WorldState(), tools, motions, as_commanded=True).world(np.empty(0))


def _holds(
    hand: Hand, channels: dict[str, Floats], step: float, skills: Sequence[Skill]
) -> tuple[str | None, tuple[Hold, ...]]:
    """The gripper's channel and its holds. If nothing says which way it closes, it starts open."""
    taught = {r.handling.gripper: r.handling.sense for skill in skills for r in skill.routes if r.handling}
    for name, values in sorted(channels.items(), key=lambda item: not hand.drive(item[0])):
        drive, found = hand.drive(name), switches(values, step)
        if found and (drive or name in taught or (names_gripper(name) and not hand.moves_joint(name))):
            sense = taught.get(name) or stated_sense(name, values) or found[0].sign
            return name, holds_of(values, step, int(np.sign(drive.closed - drive.open)) if drive else sense)
    return None, ()


def _is_loose(hold: Hold, tool: Floats) -> bool:
    """Whether what is held would fall if let go: it has been lifted, and not swung about a hinge."""
    path = tool[hold.shut(len(tool))[0] : hold.shut(len(tool))[1] + 1]
    if not (hold.closing and hold.opening and len(path)):
        return True
    return is_carry(path) or bool(path[-1, 2] - path[0, 2] > _WORK_REACH / 2 and tilts(path[0], path[-1]) < TOPPLED)


def _extremes(times: Floats, sampled: Floats, stamps: Floats, values: Floats) -> Floats:
    """(K - 1, 2) the least and the greatest of a signal between each two of the times."""
    extremes: Floats = np.sort([sampled[:-1], sampled[1:]], axis=0).T.copy()
    inside = (stamps > times[0]) & (stamps < times[-1])
    intervals = times.searchsorted(stamps[inside]) - 1
    np.minimum.at(extremes[:, 0], intervals, values[inside])
    np.maximum.at(extremes[:, 1], intervals, values[inside])
    return extremes


def _spans(tool: Floats, holds: tuple[Hold, ...]) -> tuple[Span, ...]:
    """Work is where the tool is near a grasp or a release."""
    is_work = np.zeros(len(tool) - 1, dtype=bool)
    for first, last in (pair for hold in holds for pair in (hold.closing, hold.opening) if pair):
        away = np.flatnonzero(norms(tool[:, :3] - tool[last, :3]) > _WORK_REACH)
        is_work[away[away < first].max(initial=0) : away[away > last].min(initial=len(tool))] = True
    edges = [0, *(np.flatnonzero(np.diff(is_work)) + 1).tolist(), len(is_work)]
    return tuple(Span(first, last, bool(is_work[first])) for first, last in pairwise(edges))
