"""A skill's 95% band: as curves over time, and as a tube in space."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from skillplan.errors import SkillplanError, listing
from skillplan.geometry.arrays import Floats
from skillplan.skill.example import Example
from skillplan.skill.route import Route
from skillplan.skill.skill import Skill

SIGMAS = 1.96  # 95% of one coordinate
_TUBE_SIGMAS = 2.448  # 95% of the two coordinates across a path


class Quantity(NamedTuple):
    """One curve of a skill."""

    kind: str  # "position", "velocity", "turn", "turning rate" or "channel"
    axis: int
    name: str
    caption: str

    @classmethod
    def named(cls, skill: Skill, name: str) -> Quantity:
        known = {quantity.name: quantity for row in reversed(quantity_rows(skill, planar_too=True)) for quantity in row}
        if name not in known:
            raise SkillplanError(f"This skill has no quantity {name!r}; it has: {listing(sorted(known))}.")
        return known[name]

    def band(self, route: Route) -> tuple[Floats, Floats]:
        """The mean and the standard deviation (K,) at the route's phases, with rates per second."""
        if self.kind == "channel":
            return route.channels[self.name], np.zeros(len(route.phases))
        column = self.axis + 3 * self.kind.startswith("turn")
        rates = route.velocities[:, column]
        if self.kind in ("velocity", "turning rate"):
            entry = column + route.velocities.shape[1]
            return rates / route.duration, np.sqrt(route.covariances[:, entry, entry]) / route.duration
        # Turns add up about each world axis, so that unlike a rotation vector they do not wrap at half a turn.
        turned = np.cumsum([0.0, *((rates[1:] + rates[:-1]) / 2 * np.diff(route.phases))])
        mean = turned if self.kind == "turn" else route.positions[:, self.axis]
        return mean, np.sqrt(route.covariances[:, column, column])

    def tolerance(self, route: Route) -> Floats:
        """(K,) how far from its mean work may take a coordinate of the position; NaN in travel, or if it is free."""
        if self.kind != "position":
            return np.full(len(route.phases), np.nan)
        rows = route.bounds[:, :3, :3]
        inverse = np.linalg.pinv(rows)
        is_bounded = (inverse @ rows)[:, self.axis, self.axis] > 0.99
        return np.where(route.work & is_bounded, np.linalg.norm(inverse[:, self.axis], axis=1), np.nan)

    def taught(self, aligned: Floats, duration: float) -> Floats | None:
        """The same of an aligned demonstration, which keeps only its positions (K, 3)."""
        values = aligned[:, self.axis]
        return {"position": values, "velocity": np.gradient(values, duration / (len(values) - 1))}.get(self.kind)


def quantity_rows(skill: Skill, *, planar_too: bool = False) -> list[list[Quantity]]:
    """All that a skill holds, in rows of up to three. A planar skill's z is left out unless asked for."""
    axes = "xy" if is_planar(skill) and not planar_too else "xyz"
    kinds = [("position", "", "{} (m)"), ("velocity", "v", "{} velocity (m/s)")]
    if skill.oriented:
        kinds += [("turn", "r", "turn about {} (rad)"), ("turning rate", "w", "rate about {} (rad/s)")]
    rows = [
        [Quantity(kind, axis, prefix + letter, caption.format(letter)) for axis, letter in enumerate(axes)]
        for kind, prefix, caption in kinds
    ]
    channels = [Quantity("channel", 0, name, name) for name in skill.channel_names]
    return rows + [channels[first : first + len(axes)] for first in range(0, len(channels), len(axes))]


def is_planar(skill: Skill) -> bool:
    return not any(example.positions[:, 2].any() for example in skill.demonstrations)


def duration_of(skill: Skill, example: Example) -> float:
    """Of the route that a demonstration taught; a conditioned skill has only one route left."""
    return skill.routes[min(example.route or 0, len(skill.routes) - 1)].duration


def tubes(skill: Skill) -> list[Floats]:
    """The `tube_rings` of each route, unless its travel is planned afresh and so owes nothing to the tube."""
    return [tube_rings(route) for route in skill.routes if not any(stage.afresh for stage in route.stages)]


def tube_rings(route: Route, sides: int = 20) -> Floats:
    """(K, sides, 3): around each mean position, the ellipse across the path that 95% of motions pass through."""
    tangents = _headings(route)
    tangent, across = np.array([0.0, 0.0, 1.0]), np.array([1.0, 0.0, 0.0])
    frames = np.empty((len(tangents), 3, 2))
    for index, step in enumerate(tangents):  # carried along the path, so that the tube does not twist
        if (length := np.linalg.norm(step)) > 1e-9:
            tangent = step / length
        other = np.cross(tangent, across)
        if np.linalg.norm(other) < 1e-6:
            other = np.cross(tangent, np.eye(3)[np.abs(tangent).argmin()])
        other /= np.linalg.norm(other)
        across = np.cross(other, tangent)
        frames[index, :, 0], frames[index, :, 1] = across, other
    variances, directions = np.linalg.eigh(frames.swapaxes(-1, -2) @ route.covariances[:, :3, :3] @ frames)
    roots = (directions * np.sqrt(variances.clip(0))[:, None]) @ directions.swapaxes(-1, -2)
    angles = np.linspace(0, 2 * np.pi, sides, endpoint=False)
    rings: Floats = route.positions[:, None] + _TUBE_SIGMAS * (
        frames @ roots @ [np.cos(angles), np.sin(angles)]
    ).swapaxes(-1, -2)
    return rings


def _headings(route: Route) -> Floats:
    """(K, 3) chords as long as the tube is wide. The mean's own velocity points anywhere while the hand rests."""
    along = np.cumsum([0.0, *np.linalg.norm(np.diff(route.positions, axis=0), axis=1)])
    reach = np.maximum(route.spreads, 0.02 * along[-1])
    chords = [np.interp(along + reach, along, one) - np.interp(along - reach, along, one) for one in route.positions.T]
    return np.column_stack(chords)
