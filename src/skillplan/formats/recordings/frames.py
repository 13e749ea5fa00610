"""Looks up one tf frame in another."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from skillplan.errors import SkillplanError, listing
from skillplan.formats.recordings.poses import Track
from skillplan.formats.recordings.recording import Link, check_overlap
from skillplan.geometry.arrays import Bools, Floats
from skillplan.geometry.pose import Pose

if TYPE_CHECKING:
    from scipy.spatial.transform import Rotation

MOST_NESTED_FRAMES = 200


class FrameTree:
    def __init__(self, links: Mapping[str, list[Link]]) -> None:
        self._links = links
        self.names = sorted({*links, *(link.parent for parents in links.values() for link in parents)})

    def moving_tips(self) -> list[str]:
        """The frames that could be the tool: those with no child, and with a link above them that is not static."""
        parents = {link.parent for links in self._links.values() for link in links}
        tips = [name for name in self._links if name not in parents]
        return [tip for tip in tips if any(len(self._links[name][0].times) > 1 for name in self._ancestry(tip)[:-1])]

    def root_of(self, frame: str) -> str:
        return self._ancestry(frame)[-1]

    def connects(self, frame: str, other: str) -> bool:
        return frame in self.names and self.root_of(frame) == self.root_of(other)

    def track(self, frame: str, world: str) -> Track:
        """The motion of `frame` in `world`, at the times of the busiest link between them."""
        down, up = self._path(frame, world)
        times = max((self._link(name).times for name in down + up), key=len, default=np.zeros(1))
        still = Track(times, np.zeros((len(times), 3)), np.tile([0.0, 0, 0, 1], (len(times), 1)), frame)
        return self.express(still, world)

    def express(self, track: Track, world: str) -> Track:
        """The same motion in the frame `world`."""
        if track.frame == world:
            return track
        down, up = self._path(track.frame, world)
        for name in down:
            track = _moved(track, *self._sample(name, track.times))
        for name in reversed(up):
            shifts, turns = self._sample(name, track.times)
            track = _moved(track, -turns.inv().apply(shifts), turns.inv())
        return replace(track, frame=world)

    def _ancestry(self, frame: str) -> list[str]:
        chain = [frame]
        while chain[-1] in self._links:
            chain.append(self._links[chain[-1]][0].parent)
            if len(chain) > MOST_NESTED_FRAMES:
                raise SkillplanError(f"The tf frames above {frame} loop, or nest over {MOST_NESTED_FRAMES} deep.")
        return chain

    def _path(self, frame: str, world: str) -> tuple[list[str], list[str]]:
        """The frames from each of the two up to, but without, their common ancestor."""
        for name in (frame, world):
            if name not in self.names:
                raise SkillplanError(
                    f"There is no tf frame {name!r} to relate {frame!r} to {world!r}; "
                    f"the frames are: {listing(self.names)}."
                )
        down, up = self._ancestry(frame), self._ancestry(world)
        if down[-1] != up[-1]:
            raise SkillplanError(f"No chain of tf frames joins {frame} to {world}.")
        return [name for name in down if name not in up], [name for name in up if name not in down]

    def _link(self, frame: str) -> Link:
        first, *others = dict.fromkeys(link.parent for link in self._links[frame])
        if others:
            raise SkillplanError(f"The tf frame {frame} changes its parent, from {first} to {others[0]}.")
        return max(self._links[frame], key=lambda link: len(link.times))  # it may be on /tf_static as well

    def _sample(self, frame: str, times: Floats) -> tuple[Floats, Rotation]:
        """A link at `times`. It holds its first and last pose beyond them."""
        from scipy.spatial.transform import Rotation, Slerp

        link = self._link(frame)
        valid = np.isfinite(link.times) & (np.abs(link.poses) < 1e9).all(axis=1)
        valid &= _are_rotations(link.poses[:, 3:])
        stamps, rows = np.unique(link.times[valid], return_index=True)
        check_overlap(f"The tf frame {frame}", stamps, times if len(times) > 1 else stamps)
        poses = link.poses[valid][rows]
        if len(poses) == 1:
            return poses[0, :3], Rotation.from_quat(poses[0, 3:])
        times = np.clip(np.nan_to_num(times), stamps[0], stamps[-1])
        shifts = np.column_stack([np.interp(times, stamps, axis) for axis in poses[:, :3].T])
        return shifts, Slerp(stamps, Rotation.from_quat(poses[:, 3:]))(times)


def placed(track: Track, pose: Pose) -> Track:
    """A motion in the frame that `pose` places, in that frame's parent."""
    if pose == Pose():
        return track
    from scipy.spatial.transform import Rotation

    return _moved(track, np.array(pose.position), Rotation.from_quat(pose.orientation))


def _moved(track: Track, shifts: Floats, turns: Rotation) -> Track:
    from scipy.spatial.transform import Rotation

    points = np.pad(track.positions, ((0, 0), (0, 3 - track.positions.shape[1])))
    if track.orientations is None:
        return replace(track, positions=turns.apply(points) + shifts)
    # SciPy refuses NaN and zero quaternions; they stay faulty, for the demonstration to report.
    known = _are_rotations(track.orientations)[:, None]
    turned = (turns * Rotation.from_quat(np.where(known, track.orientations, 1.0))).as_quat()
    return replace(track, positions=turns.apply(points) + shifts, orientations=np.where(known, turned, np.nan))


def _are_rotations(quaternions: Floats) -> Bools:
    sizes: Floats = np.abs(quaternions).max(axis=1)
    return (sizes > 1e-6) & (sizes < 1e9)
