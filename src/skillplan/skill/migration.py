"""Stages for a route that was saved without any, read from the demonstrations that were saved with it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from skillplan.geometry.arrays import Floats
from skillplan.skill.example import Example
from skillplan.skill.handling.episodes import read_take
from skillplan.skill.handling.routes import with_handling
from skillplan.skill.learning import fit_examples
from skillplan.skill.path import Path
from skillplan.skill.reading import Reading
from skillplan.skill.route import Route

# Metres: the pulls of a fit toward no turn and toward no tilt, and the miss that smoothing alone leaves.
_LEAST, _UPRIGHT, _EXACT = 0.003, 0.1, 0.005


def readings(paths: Sequence[Path], examples: Sequence[Example]) -> list[Reading]:
    """One for each saved mean path, which may have been placed or conditioned since the examples taught it."""
    groups = sorted({example.route for example in examples if example.route is not None})
    objects = examples[0].objects
    fits = [fit_examples([example for example in examples if example.route == group], objects) for group in groups]
    if len(paths) < len(fits):  # conditioning keeps one route, and does not say which
        fits = [min(fits, key=lambda fit: _rigid_fit(fit.path.positions, path.positions)[1]) for path in paths]
    if len(fits) != len(paths) or any(len(fit.path.phases) != len(path.phases) for fit, path in zip(fits, paths)):
        raise ValueError("the routes are not those of the demonstrations")
    return [_carried(fit.reading, fit.path, path) for fit, path in zip(fits, paths)]


def with_holds(routes: Sequence[Route], examples: Sequence[Example]) -> list[Route]:
    """The routes with the grasps and releases that their gripper's channel shows."""
    taught = {example.route: example for example in reversed(examples)}
    chosen = [taught.get(index, examples[0]) for index in range(len(routes))]
    return [with_handling(route, read_take(example), examples[0].objects) for route, example in zip(routes, chosen)]


def _carried(reading: Reading, taught: Path, saved: Path) -> Reading:
    """The reading with the tolerances of each stretch of work turned as that work has been."""
    rotations = np.tile(np.eye(3), (len(saved.phases), 1, 1))
    for stretch in reading.stretches:
        if stretch.kind == "work":
            rotations[stretch.states] = _rigid_fit(taught.positions[stretch.states], saved.positions[stretch.states])[0]
    return replace(reading.turned(rotations), rotations=None)


def _rigid_fit(before: Floats, after: Floats) -> tuple[Floats, float]:
    """The least rotation that takes (N, 3) points to others, and the largest miss in metres.

    If none does so exactly, the points were bent as well, and a turn about the vertical is the likeliest.
    """
    before, after = before - before.mean(axis=0), after - after.mean(axis=0)
    for upright in (0.0, _UPRIGHT):
        left, _, right = np.linalg.svd(
            after.T @ before / len(before) + np.diag([_LEAST, _LEAST, _LEAST + upright]) ** 2
        )
        rotation = left * [1, 1, np.linalg.det(left @ right)] @ right
        if (miss := float(np.abs(before @ rotation.T - after).max())) < _EXACT:
            break
    return rotation, miss
