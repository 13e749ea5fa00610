"""A bare command to a gripper, while the arm stands still."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from skillplan.errors import SkillplanError, listing
from skillplan.geometry.arrays import Floats
from skillplan.robot.robot import Robot
from skillplan.scene.scene import Scene
from skillplan.skill.handling.gripper import Hold, names_gripper, stated_sense
from skillplan.task.cues import Cues, Span, unexplained
from skillplan.task.enactment import Enactment
from skillplan.task.hand import Hand, hand_of
from skillplan.task.props import Props
from skillplan.task.world import World, WorldState

_STROKE, _SETTLING = 0.5, 0.3  # s that a gripper is given to move, at the least, and then to grip or let go


def actuate(
    robot: Robot, scene: Scene, state: WorldState | None, q: Floats, channel: str, value: float
) -> tuple[World, float]:
    """The world over the phases 0 to 1 of a command, and the seconds that it takes.

    Closing picks up what is between the fingers, and opening leaves it. A command to a channel that has had none
    starts from the `rest` of its joint, or else from open. If it drives no known joint, it starts from 1 - `value`.
    """
    state, hand = state or WorldState(), hand_of(robot)
    if not (hand.drive(channel) or hand.moves_joint(channel) or names_gripper(channel) or channel in state.channels):
        raise SkillplanError(f"{channel!r} is no gripper's channel; the finger joints are: {listing(hand.strokes)}.")
    before = state.channels[channel] if channel in state.channels else resting(robot, channel, value)
    drive, seconds = hand.drive(channel), _STROKE
    holds: tuple[Hold, ...] = ()
    closes = (value - before) * (stated_sense(channel, np.array([before, value])) or 1) > 0
    if drive:
        if not -1e-9 <= drive.share(value) <= 1 + 1e-9:
            raise SkillplanError(f"{channel!r} goes from {drive.open:g} to {drive.closed:g}, so not to {value:g}.")
        closes, stroke = drive.share(value) > drive.share(before), hand.strokes[drive.joint]
        speed = next(joint.max_velocity for joint in robot.description.joints if joint.name == drive.joint)
        seconds = max(seconds, abs((drive.share(value) - drive.share(before)) * (stroke.closed - stroke.open)) / speed)
    elif (state.loads or state.anchored) and channel in state.channels:
        closes = value == before
    if drive or not hand.moves_joint(channel):
        opens = not closes and value != before and not _still_holds(hand, state, channel, value)
        if state.loads:
            holds = (Hold(None, (0, 1) if opens else None, loose=True),)
        elif state.anchored and opens:
            holds = (Hold((0, 0), (0, 1), state.anchored),)
        elif closes or (channel not in state.channels and not opens):
            holds = (Hold((0, 1), None, loose=True),)
    phases = np.array([0.0, seconds / (seconds + _SETTLING), 1.0])
    cues = Cues(
        phases, {channel: np.array([before, value, value], dtype=np.float64)}, channel, holds, (Span(0, 2, True),)
    )
    tools = [robot.tool_pose(q)] * len(cues.cuts)
    world = Enactment(cues, hand, Props(hand, scene), state, tools, as_commanded=True).world(np.ones(2))
    states = [replace(each, grip=state.grip if each.loads else None) for each in world.states]
    return replace(
        world, states=states, failure=world.failure and replace(world.failure, time=None)
    ), seconds + _SETTLING


def commanded(robot: Robot, commands: Mapping[str, Sequence[float]]) -> dict[str, tuple[float, float]]:
    """The two values between which each joint off the chain is, while each channel is among some commands."""
    hand = hand_of(robot)
    fingers = hand.fingers_at(unexplained(hand, commands), 0.0, 1.0)
    for name, values in commands.items():
        if drive := hand.drive(name):
            shares = np.clip([drive.share(value) for value in values], 0, 1)
            fingers |= hand.fingers_at([drive.joint], float(shares.min()), float(shares.max()))
        elif hand.moves_joint(name):
            fingers[name] = float(min(values)), float(max(values))
    return fingers


def resting(robot: Robot, channel: str, value: float) -> float:
    """Where a channel that has had no command is taken to be, when it is told to go to `value`."""
    hand = hand_of(robot)
    drive = hand.drive(channel)
    if drive is None:
        return robot.rest.get(channel, value) if hand.moves_joint(channel) else 1.0 - value
    stroke = hand.strokes[drive.joint]
    if drive.joint not in robot.rest:
        return drive.open
    return drive.open + (drive.closed - drive.open) * (robot.rest[drive.joint] - stroke.open) / (
        stroke.closed - stroke.open
    )


def _still_holds(hand: Hand, state: WorldState, channel: str, value: float) -> bool:
    """Whether a command leaves the fingers pressing on their load."""
    drive = hand.drive(channel)
    if drive is None or drive.joint not in state.fingers:
        return False
    stroke = hand.strokes[drive.joint]
    return drive.share(value) >= max(
        (at - stroke.open) / (stroke.closed - stroke.open) for at in state.fingers[drive.joint]
    )
