"""Why a motion cannot be run, in figures and in a sentence."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, NamedTuple

Kind = Literal[
    "collision",
    "self-collision",
    "position",
    "velocity",
    "acceleration",
    "jerk",
    "torque",
    "tool speed",
    "clearance",
    "target",
    "skill",
    "task",
    "constraint",
    "unreachable",
    "blocked",
    "invalid",
]

CONTACTS: tuple[Kind, ...] = ("collision", "self-collision", "clearance")


class Contact(NamedTuple):
    link: str
    other: str  # an obstacle's name, or a link's if `is_self`
    is_self: bool
    distance: float  # metres; negative for an overlap


class UsualContact(Contact):
    """Of two links that touch at the zero pose or in many poses, and so perhaps by design."""


@dataclass(frozen=True)
class Failure:
    """Why a motion cannot be run.

    Attributes:
        link: the link that collides, or the joint that breaks a limit.
        obstacle: what it collides with, which may be another link.
        time: seconds from the start.
        amount: how deep or how far beyond, in the SI unit of the quantity.
        stage: the name of the stage in which it happens.
    """

    kind: Kind
    message: str
    link: str | None = None
    obstacle: str | None = None
    time: float | None = None
    amount: float | None = None
    stage: str | None = None


class Judged:
    """A result that may have failed. It is true if it is ok."""

    failure: Failure | None

    @property
    def ok(self) -> bool:
        """Whether the motion was checked, and passed."""
        return self.failure is None

    @property
    def reason(self) -> str:
        """Why it is not ok; empty if it is."""
        return self.failure.message if self.failure else ""

    def __bool__(self) -> bool:
        return self.ok


def contact_failure(contact: Contact, time: float | None, preamble: str = "Link ") -> Failure:
    link, other, is_self, distance = contact
    if distance == 0:
        extent = "and lies inside it"
    elif distance < 0:
        extent = f"by {-1e3 * distance:.1f} mm"
    else:
        extent = f"or comes within {max(1e3 * distance, 0.1):.1f} mm"
    when = "" if time is None else f" at t = {time:.2f} s"
    message = f"{preamble}{link!r} hits {other!r}{when}, {extent}."
    if isinstance(contact, UsualContact):
        message += f' If that is by design, put <disable_collisions link1="{link}" link2="{other}"/> in an SRDF.'
    return Failure("self-collision" if is_self else "collision", message, link, other, time, max(-distance, 0.0))
