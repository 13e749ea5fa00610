"""Seeded random pick-and-place problems, and a judge that follows the fingers and the load by itself."""

import tempfile
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

import coal
import numpy as np
import pinocchio as pin
from exact_judge import coal_shape, se3
from random_problems import load
from simulated_teacher import UP, Teacher, placed

import skillplan as sp
from skillplan import demo

TASK_KINDS = ("tracked", "first", "unnamed")  # how the demonstration knows its objects
TASK_VERBS = ("task", "sequence", "task replan", "task check")
OPEN = 0.04  # m of half the gap between the fingers

_TABLE = sp.Box((0.6, 1.2, 0.04), pose=sp.Pose((0.5, 0, -0.02)), name="table")
_MAT = sp.Box((0.1, 0.1, 0.01), name="mat")
_PICK, _PLACE = np.array([0.42, -0.2, 0.0]), np.array([0.42, 0.2, 0.0])
_SHAPES = (sp.Box((0.04, 0.04, 0.06), name="thing"), sp.Cylinder(0.02, 0.14, name="thing"))
_BITE = 0.018  # m below its top at which the thing is grasped
_MEANT = 0.004  # m by which a meant contact may overlap
_NEAR = 0.03  # m from where the thing stands, within which it may touch its support
_PLACED = 0.012  # m within which it must end up


class Gripper(NamedTuple):
    """A robot whose two fingers close along the tool's y axis."""

    files: tuple
    joint: str
    fingers: tuple
    start: tuple


@cache
def demo_gripper():
    folder = tempfile.TemporaryDirectory()
    (urdf := Path(folder.name) / "jaco2_gripper.urdf").write_text(demo.gripper_urdf())
    load(*(files := (urdf, "tool", None, None)))
    folder.cleanup()
    return Gripper(files, "finger", ("left_finger", "right_finger"), tuple(demo.starts()[0]))


def grippers(robots):
    """The demo's, and the Panda's if it is among the robots' files."""
    fingers, ready = ("panda_leftfinger", "panda_rightfinger"), (0, -0.785, 0, -2.356, 0, 1.571, 0.785)
    pandas = {files for files in robots if files[1] == "panda_hand_tcp"}
    return [demo_gripper(), *(Gripper(files, "panda_finger_joint1", fingers, ready) for files in pandas)]


@dataclass
class Task:
    """`channel` is the finger joint's name, or else "gripper", which is 0 when open and 1 when shut."""

    kind: str
    verb: str
    gripper: Gripper
    robot: sp.Robot
    channel: str
    skill: sp.Skill | None
    start: np.ndarray
    thing: sp.Box | sp.Cylinder
    destination: sp.Pose
    obstacles: list

    def scene(self):
        return sp.Scene([*self.obstacles, self.thing])

    def steps(self):
        """The same task with no skill: moves and gripper commands."""
        shut, opened = (1.0, 0.0) if self.channel == "gripper" else (0.0, OPEN)

        def above(pose, height):
            return pose @ sp.Pose((_height(self.thing) / 2 - _BITE + height) * UP, (1, 0, 0, 0))

        def visit(pose, command):
            down, up = (sp.Step(goal=above(pose, height), straight=0.001) for height in (0.0, 0.06))
            return [above(pose, 0.06), down, sp.Step(gripper={self.channel: command}), up]

        return [*visit(self.thing.pose, shut), *visit(self.destination, opened)]


def make_task(rng, gripper):
    kind, verb = str(rng.choice(TASK_KINDS)), str(rng.choice(TASK_VERBS, p=[0.4, 0.15, 0.25, 0.2]))
    number, channel = int(rng.integers(len(_SHAPES))), str(rng.choice([gripper.joint, "gripper"]))
    is_taught = verb != "sequence" and rng.random() < 0.85
    robot = _robot(gripper, channel == "gripper" and (not is_taught or rng.random() < 0.5))
    shape, spread = _SHAPES[number], np.array([0.003, 0.003, 0, 0.03] if kind == "unnamed" else [0.07, 0.07, 0, 1.2])
    wider = rng.uniform(0.6, 1.5)
    shape = (
        replace(shape, size=(0.04 * rng.uniform(0.5, 2.5), 0.04 * wider, 0.06))
        if number == 0
        else replace(shape, radius=0.02 * wider)
    )
    pick, place = (placed(at + (shift := rng.uniform(-1, 1, 4) * spread)[:3], shift[3]) for at in (_PICK, _PLACE))
    middle = sp.Pose(_height(shape) / 2 * UP)
    thing = replace(shape, pose=pick @ middle, mass=rng.uniform(0.1, 4.0 if gripper.files[3] else 0.5))
    obstacles = [_TABLE, _MAT.moved(place @ sp.Pose(0.005 * UP))]
    if rng.random() < 0.6:
        height = rng.uniform(0.05, 0.3)
        size = rng.uniform(0.1, 0.4), 10 ** rng.uniform(-3.5, -1.5), height
        obstacles.append(
            sp.Box(size, pose=placed((0.48, rng.normal(0, 0.02), height / 2), rng.normal(0, 0.1)), name="wall")
        )
    for index in range(rng.integers(4)):
        size, bearing = (
            rng.uniform((0.002, 0.02, 0.01), (0.04, 0.06, 0.11)),
            placed((0, 0, 0), rng.uniform(0, 2 * np.pi)),
        )
        beside = sp.Pose((0.02 * wider + size[0] / 2 + rng.uniform(0.005, 0.08), 0, size[2] / 2))
        neighbour = sp.Box(size, pose=(pick, place)[rng.integers(2)] @ bearing @ beside, name=f"neighbour {index}")
        if not _overlap(neighbour, thing):
            obstacles.append(neighbour)
    start = np.array(gripper.start) + rng.normal(0, 0.1, len(gripper.start))
    skill = _skill(kind, number, channel, rng.random() < 0.5) if is_taught else None
    return Task(
        kind, verb, gripper, robot, channel, skill, start, thing, place @ sp.Pose(0.01 * UP) @ middle, obstacles
    )


def intruder(rng, task, trajectory, after):
    """A small obstacle somewhere near where the load or the fingers pass after a time."""
    tool = task.robot.tool_pose(trajectory.at(rng.uniform(after, trajectory.duration)))
    position = tool.apply(rng.normal((0, 0, _height(task.thing) / 2), 0.04))
    shape = sp.Box(rng.uniform(0.001, 0.04, 3), pose=placed(position, rng.uniform(0, np.pi)), name="intruder")
    return task if _overlap(shape, task.thing) else replace(task, obstacles=[*task.obstacles, shape])


@cache
def _robot(gripper, is_explained):
    robot = load(*gripper.files)[0]
    return robot.driving(gripper.joint, channel="gripper", open=0, closed=1) if is_explained else robot


@cache
def _skill(kind, number, channel, knows_scene):
    height = _height(_SHAPES[number])
    thing, mat = _SHAPES[number].moved(sp.Pose(_PICK + height / 2 * UP)), _MAT.moved(sp.Pose(_PLACE + 0.005 * UP))
    shut, opened = (1.0, 0.0) if channel == "gripper" else (0.0, OPEN)
    teacher = Teacher((0.3, -0.3, 0.35), opened, [thing, mat]).go(_PICK + (height - _BITE + 0.1) * UP, 1.6)
    teacher.by(-0.1 * UP, 1).grip(shut, ["thing"]).by(0.1 * UP, 1).by(_PLACE - _PICK, 2).by(-0.09 * UP, 1)
    demonstration = teacher.grip(opened).by(0.1 * UP, 1).demonstration(channel, objects=kind)
    return sp.learn(demonstration, scenes=sp.Scene([_TABLE, thing, mat]) if knows_scene else None)


def _height(shape):
    return shape.size[2] if isinstance(shape, sp.Box) else shape.length


def _shrunk(shape):
    """By the depth of a meant contact. Coal cannot tell how deep a contact is where two faces lie exactly together."""
    if isinstance(shape, sp.Box):
        return replace(shape, size=np.subtract(shape.size, 2 * _MEANT))
    return replace(shape, radius=shape.radius - _MEANT, length=shape.length - 2 * _MEANT)


def _overlap(a, b):
    shapes = [
        item
        for shape in (a, b)
        for item in (coal_shape(shape), coal.Transform3s(se3(shape.pose).rotation, se3(shape.pose).translation))
    ]
    return coal.distance(*shapes, coal.DistanceRequest(), coal.DistanceResult()) < 0.001


class TaskJudge:
    """Follows a task through one motion after another.

    The fingers go where they are told, until they meet the thing. They push it to their middle, and it then moves
    with the hand until they open, when it drops straight down.
    """

    def __init__(self, task):
        self.task, self.judge = task, load(*task.gripper.files)[1]
        self.pose, self.in_hand, self.stop = se3(task.thing.pose), None, None
        self.places = [task.thing.pose, task.destination]  # where contact is meant, or was until they moved

    def objection(self, motion, obstacles):
        """To the next motion, among these obstacles; or None."""
        times = np.append(np.arange(motion.begin, motion.end, 0.005), motion.end)
        commands = np.interp(times, *motion.channels[self.task.channel])
        gaps = np.clip(OPEN * (1 - commands) if self.task.channel == "gripper" else commands, 0, OPEN)
        first = 0
        while first < len(times) - 1:
            last = self._next_change(motion, times, gaps, first)
            if objection := self._stretch(motion, obstacles, times[first : last + 1], gaps[first : last + 1]):
                return f"{objection}, between {times[first]:.2f} and {times[last]:.2f} s"
            if last < len(times) - 1 and (objection := self._change(self._tool(motion, times[last]))):
                return f"{objection}, at {times[last]:.2f} s"
            first = last
        return None

    def nudge(self, rng):
        """Move the mat a little unless the thing is on it, and the thing too if it has yet to be grasped."""
        task, shift = self.task, sp.Pose(rng.normal(0, 0.015, 3) * (1, 1, 0))
        if self.undone():
            table, mat, *others = task.obstacles
            task = replace(
                task, obstacles=[table, mat.moved(shift @ mat.pose), *others], destination=shift @ task.destination
            )
            thing = task.thing.moved(shift @ task.thing.pose)
            if self.in_hand is None and not any(_overlap(thing, other) for other in others):
                task, self.pose = replace(task, thing=thing), se3(thing.pose)
        self.task = task
        self.places += [task.thing.pose, task.destination]
        return task

    def undone(self):
        """Why the task is not done, or None."""
        miss = np.linalg.norm(self.pose.translation - self.task.destination.position)
        if self.in_hand is not None or miss > _PLACED + 0.006 * (self.task.kind == "unnamed"):
            return f"the thing ends {1e3 * miss:.0f} mm from its destination"
        return None

    def _tool(self, motion, time):
        return pin.SE3(self.judge.tool_poses(motion.at(time))[0])

    def _half_width(self, in_tool):
        across, thing = np.abs(in_tool.rotation[1]), self.task.thing
        if isinstance(thing, sp.Box):
            return across @ thing.size / 2
        return thing.radius * np.hypot(*across[:2]) + across[2] * thing.length / 2

    def _next_change(self, motion, times, gaps, first):
        """The sample at which the fingers let go, or meet the thing between them; else the last."""
        if self.in_hand is not None:
            return first + next(iter(np.flatnonzero(gaps[first:] > self.stop + 1e-4)), len(times) - 1 - first)
        for index in first + 1 + np.flatnonzero(np.diff(gaps[first:]) < -1e-9):
            in_tool = self._tool(motion, times[index]).actInv(self.pose)
            x, y, z = in_tool.translation
            is_between = abs(x) < 0.015 and abs(y) < 0.015 and abs(z) < _height(self.task.thing) / 2 + 0.005
            if is_between and gaps[index] <= self._half_width(in_tool):
                return index
        return len(times) - 1

    def _change(self, tool):
        if self.in_hand is None:
            self.in_hand = tool.actInv(self.pose)
            self.in_hand.translation, self.stop = self.in_hand.translation * (1, 0, 1), self._half_width(self.in_hand)
            return None
        self.pose, self.in_hand = tool * self.in_hand, None
        fall = self.pose.translation[2] - self.task.destination.position[2]
        self.pose.translation = self.pose.translation - max(fall, 0) * UP
        return f"the thing falls {1e3 * fall:.0f} mm" if fall > _NEAR else None

    def _stretch(self, motion, obstacles, times, gaps):
        """Of samples in which the thing is either held or left alone."""
        task, is_held = self.task, self.in_hand is not None
        x, y, z, *turn = pin.SE3ToXYZQUAT(self.in_hand if is_held else self.pose)
        thing = task.thing.moved(sp.Pose((x, y, z), turn))

        def world_with(shape, **options):
            return self.judge.world(*((obstacles, [shape]) if is_held else ([*obstacles, shape],)), **options)

        world = world_with(thing)
        if broken := self.judge.broken_limit(motion, world.held, times[[0, -1]]):
            return broken
        acting = times[np.flatnonzero(np.diff(np.floor(gaps / 0.002)))]
        tested = np.union1d(world.evenly_spaced(motion, *times[[0, -1]]), acting)
        qs, fingers = motion.at(tested), np.maximum(np.interp(tested, times, gaps), self.stop if is_held else 0)
        # Contact is meant only at the two places: of the fingers with the thing, and of the thing with its support.
        tools = self.judge.tool_poses(qs)
        places = [np.add(pose.position, (_height(thing) / 2 - _BITE) * UP) for pose in self.places]
        is_near = np.linalg.norm(tools[:, None, :3, 3] - places, axis=2).min(axis=1) < _NEAR
        meant = {("thing", "table"), ("thing", "mat"), *((finger, "thing") for finger in task.gripper.fingers)}
        # Whatever hardly stands above the mat is a support too.
        meant |= {
            ("thing", each.name) for each in obstacles if each.pose.position[2] + each.size[2] / 2 < 0.01 + _MEANT
        }
        worlds = world, world_with(thing, allowed=meant), world_with(_shrunk(thing), with_self=False)
        for rows, each in zip((~is_near, is_near, is_near), worlds):
            if rows.any() and (contact := each.contact(qs[rows], others={task.gripper.joint: fingers[rows]})):
                return "{} hits {}".format(*contact)
        return None
