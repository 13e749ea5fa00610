"""From aligned demonstrations to a route: their mean, its stages and tolerances, and the process around it."""

from collections.abc import Sequence

import numpy as np

from skillplan.geometry.arrays import Floats
from skillplan.skill import quaternions
from skillplan.skill.bending import channel_events
from skillplan.skill.evidence import read
from skillplan.skill.example import CHANNELS, POSITION, QUATERNION
from skillplan.skill.fitting import fit_process
from skillplan.skill.grouping import originality
from skillplan.skill.lengths import norms
from skillplan.skill.path import Path, size_of
from skillplan.skill.reading import Reading
from skillplan.skill.route import Route
from skillplan.skill.smoothing import Spline, at_support
from skillplan.skill.stage import Stretch
from skillplan.skill.tolerances import taught_bounds, without_lag

_IN_TRAVEL = (0.005, 0.025)  # how far smoothing may move the mean: of the motion's size, and radians
_IN_WORK = (0.0007, 0.01)  # metres and radians, or if it is more, this share of the demonstrations' spread:
_OF_SPREAD = 0.25


class RouteFit:
    """The mean and the reading of (n, 2K - 1, c) aligned tracks. A route of K support states follows from them.

    Args:
        overrides: stretches that are known to be work or travel, whatever the tracks suggest.
        weights: (n, 2K - 1) how much each sample counts as evidence.
        noise: metres by which the mean is known to jitter, which it need not follow.

    Attributes:
        lost: the most metres by which the mean misses detail of the work. More support states would keep it.
    """

    def __init__(
        self,
        tracks: Floats,
        oriented: bool,
        channel_names: Sequence[str],
        overrides: Sequence[Stretch] = (),
        weights: Floats | None = None,
        noise: float | None = None,
    ) -> None:
        mean, distinct = tracks.mean(axis=0), originality(tracks)
        self._evidence = at_support(distinct @ (np.ones(tracks.shape[:2]) if weights is None else weights))
        self._offsets = tracks[..., POSITION] - mean[:, POSITION]
        splines = [Spline(mean[:, POSITION], _IN_TRAVEL[0] * size_of(mean[:, POSITION]))]
        if oriented:
            turns = quaternions.product(tracks[..., QUATERNION], quaternions.inverse(mean[:, QUATERNION]))
            self._offsets = np.concatenate([self._offsets, quaternions.log(turns)], axis=-1)
            splines.append(Spline(mean[:, QUATERNION], _IN_TRAVEL[1] / 2))
        # The median keeps a gripper's switch sharp, where the mean would blur it.
        self.channels = dict(zip(channel_names, np.median(tracks[:, ::2, CHANNELS], axis=0).T.copy()))

        rough, offsets = _path(splines), self._offsets[:, ::2].copy()
        across, along = without_lag(offsets[..., :3], mean[:, POSITION])
        reached = np.concatenate([offsets, offsets])
        offsets[..., :3], reached[..., :3] = across + along, np.concatenate([across, along])
        stretches = read(rough, offsets[..., :3], distinct.sum(), channel_events(self.channels))
        self.reading = Reading(stretches, taught_bounds(reached)).overridden([*stretches, *overrides], rough)

        in_work, lost = np.repeat(self.reading.work, 2)[:-1], []
        for part, spline in enumerate(splines):
            spreads = np.repeat(norms(offsets[..., 3 * part : 3 * part + 3]).mean(axis=0), 2)[:-1]
            tolerances = np.maximum(_IN_WORK[part], _OF_SPREAD * spreads) / (1 + part)  # a quaternion moves by half
            lost.append(spline.tighten(np.where(in_work, tolerances, np.inf), None if part else noise))
        self.path, self.lost = _path(splines), lost[0]

    def route(self, duration: float, relevance: Floats, order: int, ceiling: Floats | None = None) -> Route:
        """See `Route` for the (2, K, objects) `relevance`, and `fit_process` for the `ceiling`."""
        process = fit_process(self.path, self._offsets, self._evidence, self.reading.work, order, ceiling)
        return Route(1.0, duration, self.path, process, self.channels, relevance, self.reading)


def _path(splines: list[Spline]) -> Path:
    positions, velocities = splines[0].states()
    if len(splines) == 1:
        return Path(positions, None, velocities)
    values, rates = splines[1].states()
    spins = quaternions.angular_velocities(values, rates)
    return Path(positions, quaternions.normalised(values), np.hstack([velocities, spins]))
