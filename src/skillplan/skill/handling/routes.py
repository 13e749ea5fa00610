"""The routes of demonstrations that carry or push things, and the record of what any route handles."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from skillplan.geometry.arrays import Floats, Ints
from skillplan.geometry.pose import Pose
from skillplan.skill import quaternions
from skillplan.skill.cleaning import continuous_signs
from skillplan.skill.example import Example
from skillplan.skill.fitting import fit_process
from skillplan.skill.grouping import group, originality
from skillplan.skill.handling.episodes import Take
from skillplan.skill.handling.gripper import Hold, holds_among, switches
from skillplan.skill.handling.matching import Matched, match, mean_poses
from skillplan.skill.handling.record import Handling, Motion
from skillplan.skill.handling.segments import APPROACH, Segment
from skillplan.skill.handling.tidying import tidy
from skillplan.skill.handling.transforms import apart, poses_at, tilts
from skillplan.skill.path import Path
from skillplan.skill.reading import Reading
from skillplan.skill.route import Route
from skillplan.skill.stage import Stretch
from skillplan.skill.tolerances import LEAST, taught_bounds

_PARKING = 0.1, 0.5  # m and rad
_STIRRED = 5e-4  # m by which a pushed object has begun to move


class Taught(NamedTuple):
    """A route, the places of the takes that taught it, and their (n, K, 3) positions along it."""

    route: Route
    members: Ints
    aligned: Floats


def handles(take: Take) -> bool:
    """Whether a take is known to move things, so that its work can be told from its travel by that."""
    return bool(take.pushes) or any(hold.loose for hold in take.holds)


def handling_routes(takes: Sequence[Take], objects: dict[str, Pose], order: int) -> list[Taught]:
    """One route for each way in which the takes do their work, the most usual first."""
    places = np.flatnonzero([handles(take) for take in takes])
    takes = [takes[i] for i in places.tolist()]
    tidied = [tidy(take) for take in takes]
    if len(kinds := _alike(takes, tidied)) > 1:
        plain = [tidy(take, detours=False) for take in takes]
        # A detour that most of the takes do without is the teacher's own.
        if 2 * sum(len(full) > len(bare) for full, bare in zip(tidied, plain)) < len(takes):
            tidied, kinds = plain, _alike(takes, plain)

    def matched(members: Ints) -> tuple[list[Matched], float]:
        return match([takes[i] for i in members], [tidied[i] for i in members], objects)

    groups = []
    for kind in kinds:
        ways = group(_joined([part.poses for part in matched(kind)[0]], 1)) if len(kind) > 1 else [np.zeros(1, int)]
        groups += [kind[way] for way in ways]
    groups.sort(key=lambda members: (-len(members), members[0]))
    groups = [members for members in groups if len(members) > 1 or len(groups[0]) < 3]
    return [_taught(takes[members[0]], places[members], *matched(members), objects, order) for members in groups]


def with_handling(route: Route, take: Take, objects: dict[str, Pose]) -> Route:
    """A route that was read without regard to objects, with what one of its takes held and touched."""
    if take.gripper is None and take.example.scene is None:
        return route
    holds = _holds(route, take, lambda state: state * (take.count - 1) / (len(route.phases) - 1))
    turns = [[0.0, 0.0, 0.0, 1.0]] * len(route.phases) if route.orientations is None else route.orientations
    tool = np.hstack([route.positions, turns])
    return replace(route, handling=Handling(tool, objects, take.example.scene, take.gripper, take.sense, holds))


def _alike(takes: Sequence[Take], tidied: list[list[Segment]]) -> list[Ints]:
    """The places of the takes that do the same things to the same objects in the same order, the most first."""
    kinds: dict[Hashable, list[int]] = defaultdict(list)
    for place, (take, segments) in enumerate(zip(takes, tidied)):
        steps = tuple((s.role, s.load and s.load.object, frozenset(s.pushed)) for s in segments)
        kinds[take.gripper, take.sense, len(take.holds), steps].append(place)
    return sorted(map(np.array, kinds.values()), key=len, reverse=True)


def _taught(
    take: Take, members: Ints, parts: list[Matched], step: float, objects: dict[str, Pose], order: int
) -> Taught:
    example = take.example
    firsts = np.cumsum([0, *(part.intervals for part in parts)]).tolist()
    means = [mean_poses(part.poses) for part in parts]
    tracks, mean = _joined([part.poses for part in parts], 1), _joined(means, 0)
    offsets = tracks[..., :3] - mean[:, :3]
    if example.oriented:
        offsets = np.concatenate([offsets, quaternions.shortest_turns(mean[:, 3:], tracks[..., 3:])], axis=-1)
    tool = np.ascontiguousarray(mean[::2])
    tool[:, 3:] = continuous_signs(tool[:, 3:])
    stretches = [_stretch(part, first, tool, example, part is parts[-1]) for part, first in zip(parts, firsts)]
    path = _path(tool, stretches, example.oriented)
    bounds, tail = taught_bounds(offsets[:, ::2]), stretches[-1]
    if tail.kind == "travel" and example.scene and np.hypot(*(tool[-1] - tool[tail.first])[:2]) > APPROACH:
        # The empty hand has gone off to where nothing is, so its very place there is the teacher's own.
        bounds[-1, : 1 + example.oriented] = np.eye(3) / np.reshape(_PARKING, (2, 1, 1))[: 1 + example.oriented]
    reading = Reading(tuple(stretches), bounds)
    evidence = np.full(len(tool), originality(tracks).sum())
    values = np.median(_joined([part.channels for part in parts], 1)[:, ::2], axis=0)
    rated = [part.relevance * np.array([1, firsts[-1] / part.intervals])[:, None, None] for part in parts]
    route = Route(
        1.0,
        firsts[-1] * step,
        path,
        fit_process(path, offsets, evidence, reading.work, order),
        dict(zip(example.channel_names, values.T.copy())),
        _joined(rated, 1)[:, ::2].copy(),
        reading,
    )
    sources = _joined([part.sources for part in parts], 0)[::2]
    motions = [
        _motion(name, first, poses[::2]) for part, first in zip(parts, firsts) for name, poses in part.pushed.items()
    ]
    holds = _holds(route, take, sources.__getitem__)
    handling = Handling(tool, objects, example.scene, take.gripper, take.sense, holds, tuple(motions))
    return Taught(replace(route, handling=handling), members, tracks[:, ::2, :3].copy())


def _joined(parts: list[Floats], axis: int) -> Floats:
    """Arrays joined along an axis on which each begins with the row that ends the one before."""
    return np.concatenate([parts[0], *(np.delete(part, 0, axis) for part in parts[1:])], axis=axis)


def _stretch(part: Matched, first: int, tool: Floats, example: Example, is_last: bool) -> Stretch:
    """The reading of a segment. In the (K, 7) `tool` poses, a load's travel loses the teacher's sway."""
    segment, last = part.segment, first + part.intervals
    load = segment.load and (segment.load.object or "its load")
    if segment.role != "travel":
        why = {
            "work": f"it moves {' and '.join(segment.pushed)}" if segment.pushed else "the path does more than travel",
            "hold": f"it ends with {load} in hand",
        }.get(
            segment.role,
            "the gripper grasps" if segment.role in ("approach", "grasp", "lift") else "the gripper lets go",
        )
        if segment.role == "place" and segment.load and segment.load.opening is None:
            why = f"it ends with {load} in hand"
        return Stretch("work", first, last, why, segment.anchors[0])
    if not load:
        return Stretch("travel", first, last, "the hand is empty", afresh=not is_last, steady=())
    even = poses_at(tool[[first, last]], np.linspace(0, 1, 2 * part.intervals + 1))
    tool[first : last + 1, 3:] = even[::2, 3:]
    tilt = float(tilts(part.poses, even).max()) + LEAST[1] if example.oriented else None
    why = f"{load} is lifted clear"
    return Stretch(
        "travel", first, last, why, afresh=True, steady=("tilt",) if example.oriented else (), angle_tolerance=tilt
    )


def _path(tool: Floats, stretches: list[Stretch], oriented: bool) -> Path:
    """The path through (K, 7) poses. It rests wherever it dwells, and work keeps its own direction to its very ends."""
    steps = np.diff(tool, axis=0) * (len(tool) - 1)
    first, last = (steps[end] * (stretches[end].kind == "work") for end in (0, -1))  # work may be cut in motion
    before, after = np.vstack([first, steps]), np.vstack([steps, last])
    rates = (before + after) / 2
    for stretch in stretches:
        if stretch.kind == "travel":
            rates[stretch.first], rates[stretch.last] = before[stretch.first], after[stretch.last]
    rates[(np.abs(before).max(axis=1) < 1e-6) | (np.abs(after).max(axis=1) < 1e-6)] = 0.0
    if not oriented:
        return Path(tool[:, :3].copy(), None, rates[:, :3].copy())
    spins = quaternions.angular_velocities(tool[:, 3:], rates[:, 3:])
    return Path(tool[:, :3].copy(), tool[:, 3:].copy(), np.hstack([rates[:, :3], spins]))


def _motion(name: str, first: int, poses: Floats) -> Motion:
    """Without the rests at both ends."""
    begin = max(int(np.argmax(apart(poses, poses[0]) > _STIRRED)) - 1, 0)
    end = min(int(np.flatnonzero(apart(poses, poses[-1]) > _STIRRED).max(initial=begin)) + 2, len(poses))
    return Motion(name, first + begin, poses[begin:end].copy())


def _holds(route: Route, take: Take, sample_at: Callable[[int], float]) -> tuple[Hold, ...]:
    """The holds in a route's own channel, each with the object of the take's hold that it stands for."""
    if take.gripper is None or not take.holds:
        return ()
    count = len(route.phases)
    holds = []
    for hold in holds_among(switches(route.channels[take.gripper], route.duration / (count - 1)), take.sense):
        ends = np.array([sample_at(state) for state in hold.shut(count)])
        taught = min(take.holds, key=lambda each: np.abs(ends - each.shut(take.count)).sum())
        holds.append(replace(taught, closing=hold.closing, opening=hold.opening))
    return tuple(holds)
