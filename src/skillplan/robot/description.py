"""What robot files say, as plain data: the boundary between the parsers and `Robot`."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple, TypeVar

from skillplan.geometry.arrays import Floats
from skillplan.geometry.pose import Pose
from skillplan.geometry.shapes import Shape
from skillplan.geometry.vectors import Vector, scale

Values = TypeVar("Values", float, Floats)


@dataclass(frozen=True)
class Mimic:
    """The joint's value is multiplier × source + offset."""

    source: str
    multiplier: float = 1.0
    offset: float = 0.0


class Braking(NamedTuple):
    """Toward a stop at distance d, the speed is at most sqrt(2 × deceleration × d) − offset."""

    deceleration: float
    offset: float
    lower_stop: float
    upper_stop: float


@dataclass(frozen=True)
class Joint:
    """A joint, in radians or metres. An infinite limit is one that no file states.

    `lower` and `upper` are the hard stops. Motions also keep within the soft limits.
    """

    name: str
    kind: Literal["revolute", "continuous", "prismatic", "fixed"]
    parent: str
    child: str
    origin: Pose  # of the child link in the parent link, at value 0
    axis: Vector = (1.0, 0.0, 0.0)  # in the child link
    lower: float = -math.inf
    upper: float = math.inf
    max_velocity: float = math.inf
    max_acceleration: float = math.inf
    mimic: Mimic | None = None
    soft_lower: float = -math.inf
    soft_upper: float = math.inf
    max_jerk: float = math.inf
    max_effort: float = math.inf  # N m or N
    braking: Braking | None = None

    def fixed_at(self, value: float) -> Joint:
        """This joint, welded at a position."""
        if self.kind == "prismatic":
            motion = Pose(scale(self.axis, value))
        else:
            motion = Pose(orientation=(*scale(self.axis, math.sin(value / 2)), math.cos(value / 2)))
        return replace(self, kind="fixed", origin=self.origin @ motion, mimic=None)


class Drive(NamedTuple):
    """A gripper's channel moves a joint, which is open when the channel reads `open` and shut at `closed`."""

    joint: str
    open: float
    closed: float

    def share(self, values: Values) -> Values:
        """Of the stroke, from 0 (open) to 1 (closed)."""
        return (values - self.open) / (self.closed - self.open)


@dataclass(frozen=True)
class Inertia:
    """A link's mass in kg, its centre in the link's frame, and its tensor in kg m² about that centre, in link axes."""

    mass: float
    centre: Vector
    tensor: tuple[Vector, Vector, Vector]


@dataclass(frozen=True)
class CollisionRules:
    """An SRDF's word on self-collision. `disabled` overrides `enabled`, which overrides `exempt_links`."""

    disabled: frozenset[frozenset[str]] = frozenset()
    enabled: frozenset[frozenset[str]] = frozenset()
    exempt_links: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Geometry:
    """A link's shapes, posed in the link's frame, read only when the cache lacks them.

    `key` changes whenever the shapes would, and `read` must survive being sent to another process.
    `is_marker` says that they are mere specks, such as files draw to show where a frame is.
    """

    key: str
    read: Callable[[], list[Shape]]
    is_marker: bool = False


@dataclass(frozen=True)
class Description:
    """A tree of links. Links with no shapes are absent from `collision` and `visual`.

    Links whose mass is unstated, zero or malformed are absent from `inertias`. The scaling factors multiply
    every joint's limit, and `max_tool_speed` is in m/s.
    """

    name: str
    links: tuple[str, ...]
    joints: tuple[Joint, ...]
    collision: Mapping[str, Geometry] = field(default_factory=dict)
    visual: Mapping[str, Geometry] = field(default_factory=dict)
    rules: CollisionRules | None = None
    inertias: Mapping[str, Inertia] = field(default_factory=dict)
    velocity_scaling: float = 1.0
    acceleration_scaling: float = 1.0
    max_tool_speed: float = math.inf
    groups: Mapping[str, frozenset[str]] = field(default_factory=dict)  # the joints of each, fixed ones too
    world_frames: tuple[str, ...] = ()  # other names for the world, from an SRDF's virtual joints
    drives: Mapping[str, Drive] = field(default_factory=dict)  # by the channel's name; the user states them

    @property
    def solids(self) -> dict[str, Geometry]:
        """What is checked: each link's collision shapes or, if it has none, its visual ones."""
        drawn = {link: one for link, one in self.visual.items() if link not in self.collision and not one.is_marker}
        return {**self.collision, **drawn}

    def __repr__(self) -> str:
        return f"<Description {self.name!r}: {len(self.links)} links>"
