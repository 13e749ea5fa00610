"""Finding a skill's work in a finished trajectory, so that its pushes and meant contacts can be granted there."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from skillplan.geometry.arrays import Floats, Ints
from skillplan.robot.robot import Robot
from skillplan.scene.scene import Scene
from skillplan.skill import quaternions
from skillplan.skill.handling.record import Motion
from skillplan.skill.handling.transforms import poses_at
from skillplan.skill.lengths import distances
from skillplan.skill.path import LEVER
from skillplan.skill.route import Route
from skillplan.skill.skill import Skill
from skillplan.skill.tolerances import largest_radius
from skillplan.task.cues import Contacts, Cues
from skillplan.task.hand import hand_of
from skillplan.task.objects import objects_in
from skillplan.task.script import Script
from skillplan.task.world import with_objects

_BEYOND_TOLERANCE = 0.015  # m by which a trajectory may miss a piece of work, and still be taken to do it
_LAG = 0.002  # m of further overlap, since a match is only as fine as the samples


class Lesson(NamedTuple):
    """What a skill says about a trajectory, in the trajectory's samples."""

    motions: list[Motion]
    pushes: set[int]
    contacts: list[tuple[int, int, Contacts]]

    def added_to(self, cues: Cues) -> Cues:
        edges = {edge for first, last, _ in self.contacts for edge in (first, last)}
        grown = replace(cues, pushes=cues.pushes | self.pushes | edges)
        taught = {}
        for cut in grown.cuts[:-1]:
            taught[cut] = dict(cues.taught.get(max(old for old in cues.cuts if old <= cut), {}))
            for first, last, contacts in self.contacts:
                for pair, depth in contacts.items() if first <= cut < last else ():
                    taught[cut][pair] = max(depth + _LAG, taught[cut].get(pair, 0.0))
        return replace(grown, taught=taught)


def recognised(
    skills: Sequence[Skill], robot: Robot, scene: Scene, tool: Floats, channels: Mapping[str, Floats]
) -> Iterator[Lesson]:
    """For each skill in turn, given the tool's (N, 7) poses and the (N,) channels."""
    begin = 0
    for skill in skills:
        placed = skill.place(objects_in(skill, scene))
        routes = [route for route in placed.routes if route.handling]
        matches = [_match(route, robot, tool[begin:], {n: v[begin:] for n, v in channels.items()}) for route in routes]
        if not matches:
            continue
        route, (samples, misses) = min(zip(routes, matches), key=lambda pair: pair[1][1][pair[0].work].mean())
        samples = begin + samples
        done = np.zeros(len(samples), dtype=bool)
        for stage in route.stages:
            states = slice(stage.first, stage.last + 1)
            allowed = largest_radius(route.bounds[states, :3, :3]) + _BEYOND_TOLERANCE
            done[stage.first : stage.last] = stage.kind == "work" and misses[states].max() < allowed
        script = Script(placed, route, robot, scene)
        yield _lesson(script, samples, done.tolist(), len(tool))
        rows = tool[samples]
        left = script.world(lambda phases: rows[np.rint(phases * (len(rows) - 1)).astype(np.int64)]).state_at(1.0)  # noqa: B023
        scene, begin = with_objects(scene, left.poses), int(samples[route.work].max(initial=begin))


def _lesson(script: Script, samples: Ints, done: list[bool], count: int) -> Lesson:
    cues, motions = script.cues, []
    for motion in script.motions:
        at = samples[motion.first : motion.last + 1]
        if done[motion.first] and at[-1] > at[0]:
            places = np.interp(np.arange(at[0], at[-1] + 1), at, np.arange(len(at)))
            places[0] = 0
            motions.append(Motion(motion.object, int(at[0]), poses_at(motion.poses, places)))
    contacts = [
        (max(int(samples[first]) - 1, 0), min(int(samples[last]) + 1, count - 1), cues.taught[first])
        for first, last in pairwise(cues.cuts)
        if done[first] and cues.taught.get(first)
    ]
    return Lesson(motions, {int(samples[cut]) for cut in cues.pushes if done[min(cut, len(done) - 2)]}, contacts)


def _match(route: Route, robot: Robot, tool: Floats, channels: Mapping[str, Floats]) -> tuple[Ints, Floats]:
    """For each of K support states, the sample that it corresponds to and the metres between the two.

    Only work is matched, in order. A symmetric hand may be either way round.
    """
    work = np.flatnonzero(route.work)
    misses = distances(route.positions, tool[:, :3])
    if route.orientations is not None:
        symmetry = hand_of(robot).symmetry
        turns = [tool[:, 3:]] + [
            quaternions.product(tool[:, 3:], np.array(s.turn.orientation)) for s in [symmetry] if s
        ]
        cosines = np.max([np.abs(route.orientations @ each.T) for each in turns], axis=0)
        costs = np.hypot(misses, 2 * LEVER * np.arccos(cosines.clip(max=1)))
    else:
        costs = misses.copy()
    for name in route.channels.keys() & channels.keys():
        scale = _BEYOND_TOLERANCE / max(float(np.ptp(route.channels[name])), 0.1 * np.abs(channels[name]).max(), 1e-9)
        costs += scale * np.abs(route.channels[name][:, None] - channels[name])
    totals = np.zeros((len(work) + 1, len(tool)))
    for row, state in enumerate(work, 1):
        totals[row] = costs[state] + np.minimum.accumulate(totals[row - 1])
    samples, latest = np.zeros(len(costs), dtype=np.int64), len(tool) - 1
    for row in range(len(work), 0, -1):
        latest = samples[work[row - 1]] = int(np.argmin(totals[row, : latest + 1]))
    samples = np.maximum.accumulate(samples)
    return samples, misses[np.arange(len(samples)), samples]
