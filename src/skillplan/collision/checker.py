"""A robot in a scene, ready for distance queries."""

from __future__ import annotations

from collections.abc import Sequence
from weakref import WeakKeyDictionary

import numpy as np

from skillplan.collision.changes import changing_checks
from skillplan.collision.meeting import fit_scene
from skillplan.collision.mode import Mode
from skillplan.collision.model import Model
from skillplan.collision.queries import find_contacts, new_workspace
from skillplan.collision.survey import survey
from skillplan.collision.workspace import BURIED, SCENE
from skillplan.errors import SkillplanError
from skillplan.failure import Contact, UsualContact
from skillplan.geometry.arrays import Floats, Ints
from skillplan.robot.robot import Robot
from skillplan.scene.scene import Scene

EMPTY_SCENE = Scene()
PLAIN = (Mode(),)

_MOST_LISTED = 256
_models: WeakKeyDictionary[Robot, Model] = WeakKeyDictionary()


class Checker:
    """One list of checks for all the modes. It holds scratch space, so each query and each thread makes its own.

    A check that does not apply in a mode reports infinity there. So does one between things that no joint can part,
    such as a swinging door and a post, unless they overlap. A negative reach allows an overlap, and -inf skips a check.

    Attributes:
        depths: (modes, checks) metres of overlap that each mode allows.
        is_pair: (checks,) a contact that a mode or the scene names. Its distance is signed, with a true depth.
        is_allowed: (checks,) one of the scene's allowed contacts.
        is_self: (checks,) between two links, or a link of the arm and a load.
        is_obstacle: (checks,) against the scene, or against a fixture: a link that no joint moves, but not the base.
        with_hand: (checks,) of a link that is rigid with the tool, a finger, a held shape or a load.
        is_held: (checks,) of a held shape or a load.
        widest: (checks,) about the most room in metres that a pair of links ever has; infinite if that is ample.
    """

    def __init__(self, robot: Robot, scene: Scene, modes: Sequence[Mode] = PLAIN) -> None:
        scene = fit_scene(scene, robot)
        self.robot, self.scene, self.modes = robot, scene, modes
        model = _models.get(robot) or _models.setdefault(robot, survey(robot))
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
        self._usual_contacts = model.usual_contacts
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
        kind = UsualContact if tuple(self.arm.checks[check].tolist()) in self._usual_contacts else Contact
        return kind(self.link_of(check), name, bool(self.is_self[check]), distance)
