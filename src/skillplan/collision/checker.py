"""A robot in a scene, ready for distance queries."""

from __future__ import annotations

from collections.abc import Sequence
from weakref import WeakKeyDictionary

import numpy as np

from skillplan.collision.changes import changing_checks
from skillplan.collision.meeting import fit_scene
from skillplan.collision.mode import Mode
from skillplan.collision.model import Model
from skillplan.collision.pairs import candidate_pairs, may_touch_by_design, scene_checks
from skillplan.collision.queries import find_contacts, new_workspace
from skillplan.collision.workspace import BURIED, SCENE
from skillplan.errors import SkillplanError
from skillplan.failure import Contact
from skillplan.geometry.arrays import Floats, Ints
from skillplan.robot.robot import Robot
from skillplan.scene.scene import Scene

EMPTY_SCENE = Scene()
PLAIN = (Mode(),)

_SURVEYED_POSES = 300  # to find the links that always touch
_FIRST_POSES = 10  # which settle most pairs
_MOST_LISTED = 256
_TOUCHING = 0.001  # m
_AMPLE = 0.1  # m; links that are ever this far apart have no limit to their room
_models: WeakKeyDictionary[Robot, Model] = WeakKeyDictionary()


class Checker:
    """One list of checks for all the modes. It holds scratch space, so each query and each thread makes its own.

    A check that does not apply in a mode reports infinity there. So does one between things that no joint can part,
    such as a swinging door and a post, unless they overlap. A negative reach allows an overlap, and -inf skips a check.

    Attributes:
        depths: (modes, checks) metres of overlap that each mode allows.
        is_pair: (checks,) a contact that a mode or the scene names. Its distance is signed, with a true depth.
        is_allowed: (checks,) one of the scene's allowed contacts.
        is_self: (checks,) between two links, or a link and a load.
        is_obstacle: (checks,) against the scene, or against a fixture: a link that no joint moves, but not the base.
        with_hand: (checks,) of a link that is rigid with the tool, a finger, a held shape or a load.
        is_held: (checks,) of a held shape or a load.
        widest: (checks,) about the most room in metres that a pair of links ever has; infinite if that is ample.
    """

    def __init__(self, robot: Robot, scene: Scene, modes: Sequence[Mode] = PLAIN) -> None:
        scene = fit_scene(scene, robot)
        self.robot, self.scene, self.modes = robot, scene, modes
        model = _models.get(robot) or _models.setdefault(robot, _survey(robot))
        if scene.obstacles and not model.has_moving_shape:
            raise SkillplanError("No moving link of the robot has a shape, so it cannot be checked against obstacles.")
        first = modes[0]
        self.is_plain = (
            not scene.allowed_contacts
            and len(modes) == 1
            and not (first.fingers or first.loads or first.poses or first.contacts)
        )
        checks = model.plain if self.is_plain else changing_checks(model, scene, modes)
        self.arm, self._names, self.depths, self.is_pair, self.is_allowed = checks[:5]
        self.is_self, self.is_obstacle, self.with_hand, self.is_held, self.widest = checks[5:]
        self.space = new_workspace(self.arm, scene)

    def distances(self, configurations: Floats, reach: float | Floats, modes: int | Ints = 0) -> Floats:
        """Each check's distance, (M, checks), at configurations (M, joints); `reach` stands for any beyond it.

        `reach` is one number, (checks,) or (M, checks), and `modes` is one index or (M,).
        """
        return find_contacts(self.space, configurations, reach, modes)[0]

    def nearest(self, q: Floats, reach: float | Floats, mode: int = 0) -> Contact | None:
        """At one configuration, the contact that is furthest within its check's `reach`."""
        found = find_contacts(self.space, [q], reach, mode, room=_MOST_LISTED)[1]
        if not len(found):
            return None
        within = (reach if np.ndim(reach) == 0 else np.asarray(reach)[found["check"]]) - found["distance"]
        return self._contact(*found[np.lexsort((found["distance"], -within))[0]].item()[1:])

    def approaches(self, configurations: Floats, reach: float, modes: int | Ints = 0) -> list[tuple[int, Contact]]:
        """Each body and obstacle that are within `reach` of each other, with the index of the configuration.

        The distances are signed, just as they would be if a mode named the contact.
        """
        reaches, room = np.where(self.is_self, -np.inf, reach), _MOST_LISTED
        while len(found := find_contacts(self.space, configurations, reaches, modes, room, signed=True)[1]) == room:
            room *= 8
        return [(index, self._contact(*rest)) for index, *rest in found.tolist()]

    def enclosed(self, q: Floats, mode: int = 0) -> Contact | None:
        """A body that lies inside a closed mesh, where it may be far from every triangle."""
        if not len(self.scene.layout.nodes):
            return None
        reach = np.where(self.is_self | self.is_allowed | (self.depths[mode] > 0), -np.inf, 1e-9)
        found = find_contacts(self.space, [q], reach, mode, room=1, sought=BURIED)[1]
        return self._contact(*found[0].item()[1:]) if len(found) else None

    def link_of(self, check: int) -> str:
        """The link or the moving obstacle that a check is about."""
        return str(self._names[self.arm.checks[check, 0]])

    def _contact(self, check: int, other: int, distance: float) -> Contact:
        second = self.arm.checks[check, 1]
        name = self.scene.names[other] if second == SCENE else self._names[second]
        return Contact(self.link_of(check), name, bool(self.is_self[check]), distance)


def _survey(robot: Robot) -> Model:
    """Leave out the pairs of links that touch by design, in every pose."""
    model, pairs = Model(robot), candidate_pairs(robot)
    lower, upper = np.nan_to_num(robot.lower, neginf=-np.pi), np.nan_to_num(robot.upper, posinf=np.pi)
    poses = np.random.default_rng(0).uniform(lower, upper, (_SURVEYED_POSES, len(lower)))
    space = new_workspace(model.plain_checks(pairs).arm, EMPTY_SCENE)
    widest = find_contacts(space, poses[:_FIRST_POSES], _AMPLE, 0)[0].max(axis=0)
    widest = np.maximum(
        widest, find_contacts(space, poses, np.where(widest < _AMPLE, _AMPLE, -np.inf), 0)[0].max(axis=0)
    )
    kept = {pair: gap for pair, gap in zip(pairs, widest) if gap >= _TOUCHING or not may_touch_by_design(robot, *pair)}
    checks = dict.fromkeys(scene_checks(robot), np.inf) | kept
    model.plain = model.plain_checks(
        list(checks), np.array([gap if gap < _AMPLE else np.inf for gap in checks.values()])
    )
    return model
