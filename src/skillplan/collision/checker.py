"""A robot in a scene, ready for distance queries."""

from __future__ import annotations

from weakref import WeakKeyDictionary

import numpy as np

from skillplan.collision.checks import candidate_pairs, make_arm, scene_checks
from skillplan.collision.meeting import fit_scene
from skillplan.collision.probe import CONTACT, SCENE, Arm, Workspace, probe
from skillplan.errors import SkillplanError
from skillplan.failure import Contact
from skillplan.geometry.arrays import Bools, Floats, Records
from skillplan.geometry.box_tree import STACK_SIZE
from skillplan.geometry.vectors import load, load_frame, transform
from skillplan.jit import kernel
from skillplan.robot.robot import Robot
from skillplan.scene.layout import encloses
from skillplan.scene.scene import Scene

EMPTY_SCENE = Scene()

_MOST_CONTACTS = 96  # listed for one configuration
_SURVEYED_POSES = 300  # to find the links that always touch
_TOUCHING = 0.001  # m
_arms: WeakKeyDictionary[Robot, Arm] = WeakKeyDictionary()


class Checker:
    """Holds scratch space, so each query and each thread makes its own."""

    def __init__(self, robot: Robot, scene: Scene, arm: Arm | None = None) -> None:
        scene = fit_scene(scene, robot)
        self.robot, self.scene = robot, scene
        self.arm = arm or _arms.get(robot) or _arms.setdefault(robot, _survey(robot))
        self.is_self: Bools = self.arm.checks[:, 1] != SCENE
        if scene.obstacles and np.count_nonzero(~self.is_self) <= len(robot.held):
            raise SkillplanError("No moving link of the robot has a shape, so it cannot be checked against obstacles.")
        self.space = Workspace(
            self.arm,
            scene.layout,
            _allowed_contacts(robot, scene),
            slack=np.full(len(self.arm.checks), -np.inf),
            normals=np.zeros((len(self.arm.checks), 3)),
            q=np.zeros(len(robot.joint_names)),
            frames=np.empty((len(robot.joints), 4, 3)),
            contacts=np.empty(_MOST_CONTACTS, CONTACT),
            stack=np.empty(STACK_SIZE, np.int64),
        )

    def distances(self, configurations: Floats, reach: float | Floats) -> Floats:
        """Each check's distance, (M, checks), at configurations (M, joints); `reach` stands for any beyond it."""
        distances = np.empty((len(configurations), len(self.arm.checks)))
        distances[:] = reach
        _measure(self.space, np.array(configurations), distances, np.zeros(1, CONTACT))
        return distances

    def nearest(self, q: Floats, reach: float | Floats) -> Contact | None:
        """The closest approach at one configuration, among those within `reach`."""
        nearest = np.zeros(1, CONTACT)
        if not _measure(self.space, np.array([q]), np.full((1, len(self.arm.checks)), reach), nearest):
            return None
        check, other, distance = nearest[0].item()[:3]
        names, is_self = self.robot.body.names, bool(self.is_self[check])
        return Contact(self.link_of(check), (names if is_self else self.scene.names)[other], is_self, distance)

    def link_of(self, check: int) -> str:
        return str(self.robot.body.names[self.arm.checks[check, 0]])

    def enclosed(self, q: Floats) -> Contact | None:
        """A link that lies inside a closed mesh, where it may be far from every triangle."""
        if not len(self.scene.layout.vertices):
            return None
        self.distances(q[None], 0.0)
        link, obstacle = _enclosed(self.space)
        return None if link < 0 else Contact(self.robot.body.names[link], self.scene.names[obstacle], False, 0.0)


def _allowed_contacts(robot: Robot, scene: Scene) -> Bools:
    names = robot.body.names
    allowed = np.zeros((len(names), len(scene.obstacles)), np.bool_)
    for pattern, obstacles in scene.touchable.items():
        for link in set(robot.links_named(pattern)).intersection(names):
            allowed[names.index(link), obstacles] = True
    return allowed


def _survey(robot: Robot) -> Arm:
    """Leave out the pairs of links that touch by design, in every pose.

    An SRDF has the last word on all but neighbours across one joint, and links with only a visual shape,
    which it does not know. A held object is never excused.
    """
    pairs = candidate_pairs(robot)
    lower, upper = np.nan_to_num(robot.lower, neginf=-np.pi), np.nan_to_num(robot.upper, posinf=np.pi)
    poses = np.random.default_rng(0).uniform(lower, upper, (_SURVEYED_POSES, len(lower)))
    widest = Checker(robot, EMPTY_SCENE, make_arm(robot, pairs)).distances(poses, _TOUCHING).max(axis=0)
    rows, parents, rules = robot.body.links["row"], robot.joints["parent"], robot.description.rules
    held = {shape.name for shape in robot.held}
    kept = []
    for (a, b), gap in zip(pairs, widest):
        names = frozenset((robot.body.names[a], robot.body.names[b]))
        neighbours = parents[rows[a]] == rows[b] or parents[rows[b]] == rows[a]
        excusable = (
            rules is None
            or not names <= robot.description.collision.keys()
            or (neighbours and names not in rules.enabled)
        )
        if gap >= _TOUCHING or not excusable or names & held:
            kept.append((a, b))
    return make_arm(robot, scene_checks(robot) + kept)


@kernel
def _measure(space: Workspace, configurations: Floats, distances: Floats, nearest: Records) -> bool:
    """`distances` holds each check's reach on the way in. Returns whether anything came within it."""
    found = False
    for i in range(len(configurations)):
        for index in range(probe(space, configurations[i], distances[i], False)):
            if not found or space.contacts[index].distance < nearest[0].distance:
                nearest[0], found = space.contacts[index], True
        for check in range(len(space.slack)):
            distances[i, check] = min(distances[i, check], space.slack[check])
    return found


@kernel
def _enclosed(space: Workspace) -> tuple[int, int]:
    for index in range(len(space.arm.links)):
        link = space.arm.links[index]
        for cell in space.arm.cells[link.hull + 1 : link.end]:
            p_W = transform(load_frame(space.frames[link.row]), load(space.arm.vertices[cell.first]))
            for obstacle in space.scene.obstacles:
                checked = link.row > 0 and not space.allowed[index, obstacle.owner]
                if checked and encloses(space.scene, obstacle, p_W, space.stack):
                    return index, obstacle.owner
    return -1, -1
