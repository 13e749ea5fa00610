"""Learning a skill: align the demonstrations, sort them into routes, and fit each route."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from skillplan.errors import SkillplanError, listing
from skillplan.geometry.arrays import Floats, Ints
from skillplan.geometry.pose import Pose
from skillplan.skill.alignment import Alignment, align, detailed
from skillplan.skill.clutter import clutter_weights, straightened
from skillplan.skill.demonstration import Demonstration
from skillplan.skill.example import POSITION, Example, Obstacles, stacked
from skillplan.skill.grouping import group
from skillplan.skill.handling.episodes import Take, read_take
from skillplan.skill.handling.routes import Taught, handles, handling_routes, with_handling
from skillplan.skill.objects import Displacement
from skillplan.skill.route import Route
from skillplan.skill.route_fitting import RouteFit
from skillplan.skill.skill import Skill
from skillplan.skill.smoothing import at_support

MOST_DEMONSTRATIONS = 500
MOST_CHANNELS = 64
MOST_OBJECTS = 16
_NOTEWORTHY_LOSS = 0.002  # metres

Scenes = Obstacles | Sequence[Obstacles | None] | None


def learn(demos: Demonstration | Iterable[Demonstration], *, scenes: Scenes = None, order: int = 2) -> Skill:
    """Learn a skill from one or more demonstrations. See the skill's `notes` for repairs and outliers.

    Args:
        demos: They hold the same things: orientations or none, the same channels and the same objects.
        scenes: The obstacles that the teacher had to avoid, as one scene for all or one (or None) for each
            demonstration. Stretches near them count for less, and what the hand or its load touches there may be
            touched again. An obstacle that is named like an object is that object.
        order: 2 for a state of pose and velocity; 3 adds acceleration.
    """
    if order not in (2, 3):
        raise SkillplanError(f"order must be 2 (pose and velocity) or 3 (also acceleration), not {order!r}.")
    return learn_examples(examples_of(demos, scenes), int(order))


def examples_of(demos: Demonstration | Iterable[Demonstration], scenes: Scenes, known: int = 0) -> list[Example]:
    """Demonstrations and their scenes as a skill keeps them, numbered on from the `known` that it has."""
    given = list(demos) if isinstance(demos, Iterable) else [demos]
    if not given or not all(isinstance(demo, Demonstration) for demo in given):
        raise SkillplanError(
            "Learning needs one or more Demonstration objects; load_demonstrations reads them from files."
        )
    if known + len(given) > MOST_DEMONSTRATIONS:
        raise SkillplanError(f"There are {known + len(given)} demonstrations; the limit is {MOST_DEMONSTRATIONS}.")
    if any(len(demo.channels) > MOST_CHANNELS or len(demo.objects) > MOST_OBJECTS for demo in given):
        raise SkillplanError(f"A skill can have at most {MOST_CHANNELS} channels and {MOST_OBJECTS} objects.")
    each = list(scenes) if isinstance(scenes, Sequence) else [scenes] * len(given)
    if len(each) != len(given) or not all(scene is None or hasattr(scene, "distance") for scene in each):
        raise SkillplanError(
            f"scenes must be one Scene, or a list with one for each of the {len(given)} demonstrations."
        )
    return [
        Example.of(demo, scene, f"demonstration {i}") for i, (demo, scene) in enumerate(zip(given, each), known + 1)
    ]


def learn_examples(examples: list[Example], order: int) -> Skill:
    _check_alike(examples)
    objects, takes = examples[0].objects, [read_take(example) for example in examples]
    notes = [f"{example.name}: {repair}" for example in examples for repair in example.repairs]
    if 2 * sum(map(handles, takes)) > len(takes):
        taught = handling_routes(takes, objects, order)
        notes += [f"{take.example.name}: left out a grasp that failed" for take in takes if take.fumbles]
    else:
        taught = list(_plain_routes(takes, order, notes))
    kept = [replace(example, route=None, aligned=None) for example in examples]
    for index, (_, members, aligned) in enumerate(taught):
        for i, positions in zip(members, aligned):
            kept[i] = replace(kept[i], route=index, aligned=positions)
        if len(taught) > 1:
            notes.append(f"route {index} was taught by {listing(examples[i].name for i in members)}")
    notes += [f"{example.name} is an outlier and was left out" for example in kept if example.route is None]
    count = sum(len(each.members) for each in taught)
    routes = tuple(replace(each.route, weight=len(each.members) / count) for each in taught)
    return Skill(routes, tuple(kept), dict(objects), tuple(notes))


def _plain_routes(takes: list[Take], order: int, notes: list[str]) -> Iterator[Taught]:
    """Routes read from the tool's motion alone. What they lose is added to `notes`."""
    examples = [take.example for take in takes]
    objects = examples[0].objects
    together = _align(examples, objects)
    groups = group(straightened(together.tracks, clutter_weights(together.tracks)))
    # A lone demonstration is an outlier only if there is a majority to say so.
    groups = [members for members in groups if len(members) > 1 or len(groups[0]) < 3]
    for members, alignment, ceiling in _with_ceilings(examples, groups, together, order):
        route, lost = _fit_route([examples[i] for i in members], alignment, objects, order, ceiling)
        if lost > _NOTEWORTHY_LOSS:
            notes.append(
                f"the motion has more detail than one skill can hold, "
                f"and loses up to {1e3 * lost:.0f} mm of it; teach it in parts"
            )
        aligned = np.array([at_support(track[:, POSITION]) for track in alignment.tracks])
        yield Taught(with_handling(route, takes[members[0]], objects), members, aligned)


def _check_alike(examples: list[Example]) -> None:
    first = examples[0]
    for other in examples[1:]:
        if other.oriented != first.oriented:
            has, lacks = (first, other) if first.oriented else (other, first)
            raise SkillplanError(
                f"{has.name!r} has orientations and {lacks.name!r} has none; give them for all or none."
            )
        for what, ours, theirs in (
            ("channels", first.channel_names, other.channel_names),
            ("objects", first.objects, other.objects),
        ):
            if set(ours) != set(theirs):
                raise SkillplanError(
                    f"Demonstrations need the same {what}, but {first.name!r} has {listing(ours)} "
                    f"and {other.name!r} has {listing(theirs)}."
                )


def _align(examples: list[Example], objects: dict[str, Pose]) -> Alignment:
    return align(stacked(examples), _moves(examples, objects))


def _detailed(examples: list[Example], alignment: Alignment, objects: dict[str, Pose]) -> Alignment:
    return detailed(alignment, stacked(examples), _moves(examples, objects), _noise(examples))


def _moves(examples: list[Example], objects: dict[str, Pose]) -> list[Displacement]:
    return [Displacement.between(example.objects, objects) for example in examples if objects]


def _noise(examples: list[Example]) -> float:
    """Metres of noise on the examples' mean."""
    return math.hypot(*(example.noise for example in examples)) / len(examples)


def _with_ceilings(
    examples: list[Example], groups: list[Ints], together: Alignment, order: int
) -> Iterator[tuple[Ints, Alignment, Floats | None]]:
    """Each group, its own alignment and, if it is one of several, (K, D, D) covariances that bound its spread.

    They are those of all the groups as one route: what every demonstration agrees on holds for each route, however
    few taught it.
    """
    objects, kept = examples[0].objects, np.sort(np.concatenate(groups))
    pool = [examples[i] for i in kept]
    if len(pool) < len(examples):
        together = _align(pool, objects)
    if len(groups) == 1:
        yield kept, _detailed(pool, together, objects), None
        return
    pooled, _ = _fit_route(pool, together, objects, order)
    for members in groups:
        chosen = [examples[i] for i in members]
        alignment = _detailed(chosen, _align(chosen, objects), objects)
        phases = together.phases_at(np.searchsorted(kept, members), alignment.times)
        yield members, alignment, pooled.process.covariances_at(at_support(phases), order)


def _fit_route(
    examples: list[Example], alignment: Alignment, objects: dict[str, Pose], order: int, ceiling: Floats | None = None
) -> tuple[Route, float]:
    """The route of aligned examples, and how many metres of detail its mean loses."""
    fit = _fit(examples, alignment)
    relevance = np.array([at_support(rows) for rows in alignment.relevance])
    duration = float(np.mean([example.duration for example in examples]))
    return fit.route(duration, relevance, order, ceiling), fit.lost


def fit_examples(examples: list[Example], objects: dict[str, Pose]) -> RouteFit:
    """The mean and the reading of examples that go one way, at the ordinary number of support states."""
    return _fit(examples, _align(examples, objects))


def _fit(examples: list[Example], alignment: Alignment) -> RouteFit:
    weights, first = clutter_weights(alignment.tracks), examples[0]
    tracks = straightened(alignment.tracks, weights)
    return RouteFit(tracks, first.oriented, first.channel_names, weights=weights, noise=_noise(examples))
