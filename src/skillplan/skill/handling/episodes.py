"""What happened in one demonstration: what was held, what was pushed, and what was only a fumble."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from skillplan.geometry.arrays import Floats
from skillplan.skill.example import CLEARANCE, POSE, Example
from skillplan.skill.handling.gripper import Hold, holds_among, names_gripper, stated_sense, switches
from skillplan.skill.handling.surroundings import FAR, Surroundings
from skillplan.skill.handling.transforms import UP, apart, compose, relative, row_of, shifted, tilts
from skillplan.skill.lengths import norms
from skillplan.skill.stage import runs

TOPPLED = 0.35  # rad: an object that tilts by more has been turned over on purpose
_LIFTED = 0.02  # m by which a load rises to be clear of its support
_STILL, _PUSHED, _BUMPED = 0.002, 0.005, 0.02  # m: an object's jitter, its least push, and the least beside a grasp
_FUMBLE = 0.1  # m by which an object may be shoved about before the grasp that succeeds
_WITHIN_GRASP = 0.025, 0.15  # m from the tool to the surface of what it grasps, or else to its origin
_SETTLING = 1.0  # s in which a released object comes to rest


class Push(NamedTuple):
    """A tracked object moves between two samples, and is not carried."""

    object: str
    first: int
    last: int


@dataclass(frozen=True, eq=False)
class Take:
    """A demonstration, read. `sense` is +1 if the channel `gripper` rises to close."""

    example: Example
    gripper: str | None = None
    sense: int = 1
    holds: tuple[Hold, ...] = ()
    pushes: tuple[Push, ...] = ()
    fumbles: tuple[Hold, ...] = ()
    fists: tuple[Hold, ...] = ()  # those of the holds in which the hand is known to be empty

    @cached_property
    def tool(self) -> Floats:
        """(N, 7) poses. Without orientations, the tool never turns."""
        poses = self.example.track[:, POSE].copy()
        poses[:, 6] += not self.example.oriented
        return poses

    @property
    def count(self) -> int:
        return len(self.example.track)

    @property
    def step(self) -> float:
        """Seconds between samples."""
        return self.example.duration / (self.count - 1)

    def settled(self, sample: int) -> int:
        """The sample by which something released at `sample` lies still."""
        return min(sample + round(_SETTLING / self.step), self.count - 1)

    def surroundings(self) -> Surroundings:
        """As they were at the start."""
        around = Surroundings(self.example.scene, {name: row_of(pose) for name, pose in self.example.objects.items()})
        for name in {hold.object for hold in self.holds if hold.object} - around.poses.keys():
            around.poses[name] = row_of(around.obstacles[name].pose)
        return around


def read_take(example: Example) -> Take:
    take = _with_gripper(Take(example))
    around = take.surroundings()
    holds = [_with_object(hold, take, around) for hold in take.holds]
    fumbles = [hold for hold, following in pairwise(holds) if _is_fumble(hold, following, take)]
    take = replace(take, holds=tuple(hold for hold in holds if hold not in fumbles), fumbles=tuple(fumbles))
    take = replace(take, fists=tuple(hold for hold in take.holds if _is_fist(hold, take)))
    pushes = _pushes(take)
    # A carry that moves something else as well is all work.
    busy = [
        any(push.first < hold.shut(take.count)[1] and push.last > hold.shut(take.count)[0] for push in pushes)
        for hold in take.holds
    ]
    take = replace(take, holds=tuple(replace(hold, loose=hold.loose and not b) for hold, b in zip(take.holds, busy)))
    return replace(take, pushes=_pushes(take) if any(busy) else pushes)


def _with_gripper(take: Take) -> Take:
    """The channel and the sense that best explain the demonstration. Failing all else, the hand starts open."""
    readings = []
    for name, values in take.example.channels.items():
        found = switches(values, take.step)
        for sense in (1, -1) if found else ():
            holds = holds_among(found, sense)
            riders = sum(_rider(hold, take) is not None for hold in holds)
            carries = sum(
                bool(h.closing and h.opening) and is_carry(take.tool[slice(*h.shut(take.count))]) for h in holds
            )
            if riders or names_gripper(name):
                evidence = riders, stated_sense(name, values) * sense, carries, holds[0].closing is not None
                readings.append((evidence, replace(take, gripper=name, sense=sense, holds=tuple(holds))))
    return max(readings, key=lambda reading: reading[0])[1] if readings else take


def _rider(hold: Hold, take: Take) -> str | None:
    """The nearest tracked object that moves with the tool all through a hold."""
    first, last = hold.shut(take.count)
    tool, distances = take.tool[first : last + 1], {}
    for name, track in take.example.tracks.items() if last > first else ():
        moved = norms(track[first : last + 1, :3] - track[first, :3]).max()
        in_hand = relative(tool, track[first : last + 1])[:, :3]
        slip = np.quantile(norms(in_hand - np.median(in_hand, axis=0)), 0.9)
        turned = apart(track[first : last + 1], track[first]).max()
        if turned > 2 * _PUSHED and slip < 0.3 * max(moved, turned) and slip < (0.03 if take.example.oriented else 0.1):
            distances[name] = norms(in_hand).min()
    return min(distances, key=distances.__getitem__, default=None)


def _with_object(hold: Hold, take: Take, around: Surroundings) -> Hold:
    """The hold with its object and whether that is loose. The object is moved in `around` to where it is left."""
    first, last = hold.shut(take.count)
    tracks, tool = take.example.tracks, take.tool[first : last + 1]
    around.poses.update({name: track[first] for name, track in tracks.items()})
    name = _rider(hold, take)
    if name is None and hold.closing:
        reaches = {
            other: float(around.distance_to(other, tool[0, :3])) / _WITHIN_GRASP[not around.has_shape(other)]
            for other in around.poses
            if other not in tracks
        }
        name = min((other for other in reaches if reaches[other] < 1), key=reaches.__getitem__, default=None)
        name = name if around.has_shape(name) else around.adopt(tool[0, :3], _WITHIN_GRASP[0]) or name
    if last <= first or (name is None and (not hold.closing or _is_fist(hold, take))):
        return replace(hold, object=name)
    if name is None:
        return replace(hold, loose=hold.opening is not None and is_carry(tool))
    path = tracks[name][first : last + 1] if name in tracks else compose(tool, relative(tool[0], around.poses[name]))
    top = int(np.argmax(path[:, 2]))
    loose = is_carry(path) if hold.opening else bool(path[top, 2] - path[0, 2] > _LIFTED)
    if around.has_shape(name):
        places = np.append(np.linspace(0, len(path) - 1, 5).astype(np.int64), top)
        loose = loose and bool(around.clearance(name, path[places]).max() > _LIFTED / 2)
    else:
        loose = loose and hold.opening is not None
    loose, drop = loose or not hold.closing, None
    if hold.opening and name in tracks:
        drop = max(float(path[-1, 2] - tracks[name][take.settled(last), 2]), 0.0)
    elif hold.opening and loose and around.has_shape(name):
        drop = around.fall(name, path[-1])
    around.poses[name] = shifted(path[-1], -(drop or 0.0) * UP)
    return replace(hold, object=name, loose=loose, drop=drop)


def is_carry(path: Floats) -> bool:
    """Whether (N, 7) poses rise clear, along a path that no hinge or slide would have made them take."""
    if len(path) < 4 or (path[:, 2] - path[0, 2]).max() < _LIFTED:
        return False
    points = path[:, :3] - path[:, :3].mean(axis=0)
    along = points @ np.linalg.svd(points, full_matrices=False)[2].T
    tolerance = max(_STILL, 0.015 * np.ptp(along[:, 0]))
    if norms(along[:, 1:]).max() < tolerance:
        return False
    plane = along[:, :2]
    centre = np.linalg.lstsq(np.column_stack([2 * plane, np.ones(len(plane))]), norms(plane) ** 2, rcond=None)[0][:2]
    radii = norms(plane - centre)
    return bool(np.hypot(radii - radii.mean(), along[:, 2]).max() > tolerance)


def _is_fist(hold: Hold, take: Take) -> bool:
    """Whether the hand closes far from everything in the teaching scene, or opens before it has gone anywhere."""
    if hold.object is None and hold.closing is None and hold.opening and len(take.holds) > 1:
        return bool(norms(take.tool[: hold.opening[0] + 1, :3] - take.tool[0, :3]).max() < _LIFTED)
    if hold.object is not None or hold.closing is None or take.example.scene is None:
        return False
    return bool(take.example.track[hold.closing[1], CLEARANCE] >= FAR)


def _is_fumble(hold: Hold, following: Hold, take: Take) -> bool:
    """Whether a hold is a failed try at the grasp that follows it."""
    if not (hold.closing and following.closing and following.loose and hold.object in (None, following.object)):
        return False
    first, last = hold.shut(take.count)
    grasp, tool = following.closing[1], take.tool[first : max(first, last) + 1, :3]
    track = take.example.tracks.get(following.object or "")
    if track is None:
        return bool(norms(tool - tool[0]).max() < _FUMBLE / 2 > norms(tool[[0, -1]] - take.tool[grasp, :3]).max())
    strayed = norms(track[first:grasp, :3] - track[grasp, :3]).max()
    near = norms(tool[0] - take.tool[grasp, :3]) < _FUMBLE
    return bool(near and strayed < _FUMBLE and tilts(track[first], track[grasp]) < TOPPLED)


def _pushes(take: Take) -> tuple[Push, ...]:
    """The motions of tracked objects, other than being carried, falling, and being bumped on the way to a grasp."""
    carries = [hold for hold in take.holds if hold.loose]
    pushes = []
    for name, track in take.example.tracks.items():
        begin = 0
        for hold in [*(hold for hold in carries if hold.object == name), None]:
            end = hold.span(take.count)[0] if hold else take.count - 1
            part = track[begin : end + 1]
            if len(part) > 1 and not (hold and _is_shove(part)):
                pushes += [Push(name, begin + i, begin + j) for i, j in _motions(part, take.step, bool(carries))]
            begin = take.settled(hold.span(take.count)[1]) if hold else begin
    return tuple(pushes)


def _is_shove(track: Floats) -> bool:
    return bool(norms(track[:, :3] - track[0, :3]).max() < _FUMBLE and tilts(track[0], track[-1]) < TOPPLED)


def _motions(track: Floats, step: float, carrying: bool) -> list[tuple[int, int]]:
    """The first and last sample of each motion in (N, 7) poses."""
    samples, half = np.arange(len(track)), max(round(_SETTLING / 2 / step), 1)
    before, after = track[(samples - half).clip(min=0)], track[(samples + half).clip(max=len(track) - 1)]
    jitter = float(np.quantile(apart(track[1:], track[:-1]), 0.25))
    still = max(_STILL, 4 * jitter) if jitter < _STILL else _PUSHED
    found = []
    for first, end in runs(apart(before, after) > still):
        part = track[max(first - 1, 0) : end + 1]
        left, unfinished = apart(part, part[0]), apart(part, part[-1])
        if min(left.max(), unfinished.max()) > max(_BUMPED if carrying else _PUSHED, 2 * still):
            moving = np.argmax(left > still / 2) - 1, np.flatnonzero(unfinished > still / 2)[-1] + 1
            found.append((max(first - 1, 0) + int(moving[0]), max(first - 1, 0) + int(moving[1])))
    return found
