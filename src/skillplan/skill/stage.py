"""A stretch of a skill that is all work or all travel."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Stage:
    """In work, the path is the task. In travel, only getting there matters.

    Attributes:
        name: for messages, as in "stage 2 (work)".
        first, last: the route's support states at which it begins and ends. The next stage begins at `last`.
        evidence: why it was read so, in plain words.
        object: the object that the work follows, if any.
        afresh: of travel, that the taught way says nothing about the new one, so the learned prior is left out.
    """

    name: str
    kind: Literal["work", "travel"]
    first: int
    last: int
    evidence: str
    object: str | None = None
    afresh: bool = False
