"""What robot files say, as plain data: the boundary between the parsers and `Robot`."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from skillplan.geometry.pose import Pose
from skillplan.geometry.shapes import Shape
from skillplan.geometry.vectors import Vector


@dataclass(frozen=True)
class Mimic:
    """The joint's value is multiplier × source + offset."""

    source: str
    multiplier: float = 1.0
    offset: float = 0.0


@dataclass(frozen=True)
class Joint:
    """A joint, in radians or metres. An infinite limit is one that no file states."""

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
    """

    key: str
    read: Callable[[], list[Shape]]


@dataclass(frozen=True)
class Description:
    """A tree of links. Links with no shapes are absent from `collision` and `visual`."""

    name: str
    links: tuple[str, ...]
    joints: tuple[Joint, ...]
    collision: Mapping[str, Geometry] = field(default_factory=dict)
    visual: Mapping[str, Geometry] = field(default_factory=dict)
    rules: CollisionRules | None = None

    def __repr__(self) -> str:
        return f"<Description {self.name!r}: {len(self.links)} links>"
