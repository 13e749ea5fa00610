"""Repairs that raw recordings need: their clock, missing values, jumps, lost frames and idle ends.

A track is an (N, c) array of one kind of value: positions, unit quaternions or one channel.
"""

import numpy as np

from skillplan.errors import SkillplanError
from skillplan.geometry.arrays import Bools, Floats
from skillplan.skill.lengths import noise_of, norms

_EPOCH_UNITS = ((1e17, "nanoseconds", 1e-9), (1e14, "microseconds", 1e-6), (1e11, "milliseconds", 1e-3))
_LONGEST_SECONDS = 3600.0
_JUMP_RATIO = 5.0  # how much longer than the steps around it a step must be
_LEAST_JUMP_METRES = 0.005
_LEAST_JUMP_QUATERNION = 0.025  # about 3°
_STEPS_AROUND = 7  # on each side of a step, to tell the speed there
_IDLE_FRACTION = 0.001  # of a track's extent


def seconds(stamps: Floats, name: str) -> tuple[Floats, str | None]:
    """Sorted stamps as seconds from the first, and their unit if it was another."""
    elapsed = stamps - stamps[0]
    if elapsed[-1] == 0:
        raise SkillplanError(f"{name} has the same time stamp on every sample.")
    for smallest, unit, factor in _EPOCH_UNITS:
        if stamps[0] > smallest and elapsed[-1] < stamps[0] / 1000:
            return elapsed * factor, unit
    step = float(np.median(np.diff(np.unique(elapsed))))
    if step >= 5e5 and elapsed[-1] < 1e14:  # in microseconds this would be under 2 Hz
        return elapsed * 1e-9, "nanoseconds"
    one_gap = elapsed[-1] > _LONGEST_SECONDS and np.diff(elapsed).max() > elapsed[-1] / 2
    if one_gap or (step >= 1 and elapsed[-1] > 300):
        raise SkillplanError(
            f"{name} would last {elapsed[-1]:.4g} s at {step:.3g} s a sample: its times look like "
            "milliseconds, microseconds or sample numbers, or one stamp is wrong; give them in seconds."
        )
    return elapsed, None


def spread_bursts(times: Floats, rows: Floats) -> tuple[Floats, Bools, int]:
    """Strictly increasing times for samples that share a stamp, or nearly.

    Returns the new times, which rows they belong to (copies of a row are left out), and how many stamps were at fault.
    """
    crowded = np.r_[False, np.diff(times) < min(1e-4, 0.02 * times[-1] / len(times))]
    kept = ~(crowded & np.r_[False, (rows[1:] == rows[:-1]).all(axis=1)])
    firsts = np.flatnonzero(~crowded[kept])
    times = times[kept]
    sizes = np.diff(firsts, append=len(times))
    room = np.diff(times[firsts], append=np.inf)
    room = np.minimum(room, np.median(room[:-1] / sizes[:-1]) * sizes * np.where(np.isinf(room), 1, 2))
    rank = np.arange(len(times)) - np.repeat(firsts, sizes)
    return np.repeat(times[firsts], sizes) + rank * np.repeat(room / sizes, sizes), kept, int(crowded.sum())


def continuous_signs(quaternions: Floats) -> Floats:
    """The same rotations (N, 4), each on the side of the one before."""
    flips = np.einsum("ij,ij->i", quaternions[1:], quaternions[:-1]) < 0
    signed: Floats = quaternions * np.cumprod(np.r_[1.0, np.where(flips, -1.0, 1.0)])[:, None]
    return signed


def pose_jumps(times: Floats, positions: Floats, orientations: Floats | None) -> Bools:
    """Lone samples whose position or unit quaternion the motion around them cannot explain."""
    faulty = _jumps(times, positions, _LEAST_JUMP_METRES)
    if orientations is not None:
        faulty |= _jumps(times, orientations, _LEAST_JUMP_QUATERNION, signless=True)
    return faulty


def _jumps(times: Floats, track: Floats, least: float, *, signless: bool = False) -> Bools:
    """Lone samples, at least `least` from their neighbours, that the motion around them cannot explain."""
    if len(track) < 8:
        return np.zeros(len(track), dtype=bool)

    def distance(a: Floats, b: Floats) -> Floats:
        return np.minimum(norms(a - b), norms(a + b)) if signless else norms(a - b)

    steps, intervals = distance(track[1:], track[:-1]), np.diff(times)
    least = max(least, _JUMP_RATIO * float(np.median(steps)))
    around = np.pad(steps, 1)
    usual = np.maximum(distance(track[2:], track[:-2]), np.minimum(around[:-3], around[3:]))
    inner = np.minimum(steps[1:], steps[:-1]) > np.maximum(least, _JUMP_RATIO * usual)

    def at_end(steps: Floats, intervals: Floats, inner: Bools) -> bool:
        speed = (steps[1:4] / intervals[1:4]).max()
        return bool(not inner[0] and steps[0] > max(least, _JUMP_RATIO * max(speed * intervals[0], steps[1])))

    return np.concatenate(
        [[at_end(steps, intervals, inner)], inner, [at_end(steps[::-1], intervals[::-1], inner[::-1])]]
    )


def lost_seconds(times: Floats, positions: Floats, orientations: Floats | None) -> Floats:
    """The time (N - 1,) that each interval lacks because frames were lost and the stamps do not show it."""
    lost = _lost_seconds(times, positions, _LEAST_JUMP_METRES)
    if orientations is not None:
        lost = np.where(lost > 0, lost, _lost_seconds(times, orientations, _LEAST_JUMP_QUATERNION))
    return lost


def _lost_seconds(times: Floats, track: Floats, least: float) -> Floats:
    """A step that is far longer and faster than those on both sides gets the time that it takes at their speed."""
    lost = np.zeros(len(times) - 1)
    steps = norms(np.diff(track, axis=0))
    moving = np.flatnonzero(steps > 0)  # a sensor that is slower than its logger repeats its values
    steps, intervals = steps[moving], np.diff(times[np.r_[0, moving + 1]])
    long = np.flatnonzero(steps > least)
    if len(steps) < 4 * _STEPS_AROUND or len(long) == 0:
        return lost
    offsets = np.arange(1, _STEPS_AROUND + 1)
    sides = np.pad(np.arange(len(steps)), _STEPS_AROUND, "reflect")[
        long[:, None, None] + _STEPS_AROUND + np.array([-offsets, offsets])
    ]
    speeds = steps / intervals
    step_around, speed_around = (np.median(values[sides], axis=2).max(axis=1) for values in (steps, speeds))
    leaps = (steps[long] > _JUMP_RATIO * step_around) & (speeds[long] > _JUMP_RATIO * speed_around)
    at = long[leaps]
    if len(at) > len(steps) / (4 * _STEPS_AROUND):  # leaps this regular are how the sensor updates
        return lost
    usual_speed = (steps.sum() - steps[at].sum()) / (intervals.sum() - intervals[at].sum())
    lost[moving[at]] = np.maximum(steps[at] / np.maximum(speed_around[leaps], usual_speed) - intervals[at], 0.0)
    return lost


def idle_ends(track: Floats, least: float) -> tuple[int, int] | None:
    """How many samples are idle at a track's start and at its end; None if it never moves by `least` or so."""
    extent = float(np.linalg.norm([np.ptp(column) for column in track.T]))
    tolerance = max(_IDLE_FRACTION * extent, least)
    if extent <= 2 * tolerance:
        return None
    noisy = max(tolerance, min(4 * noise_of(track), 0.05 * extent))
    return _idle_lead(track, tolerance, noisy), _idle_lead(track[::-1], tolerance, noisy)


def _idle_lead(track: Floats, tolerance: float, noisy: float) -> int:
    """The last sample at rest. Motion is sure only beyond `noisy`, so it is traced back from there to `tolerance`."""
    moving = int(np.argmax(norms(track - track[0]) > noisy))
    if noisy == tolerance or moving == 0:
        return max(moving - 1, 0)
    offsets = track[: moving + 1] - track[: moving // 2 + 1].mean(axis=0)
    resting = offsets[:-1] @ offsets[-1] <= tolerance * norms(offsets[-1])
    return int(np.flatnonzero(resting).max(initial=0))
