"""Teaching in clutter: undo the detours that the teacher made around obstacles."""

import numpy as np

from skillplan.geometry.arrays import Floats
from skillplan.skill.example import CLEARANCE, POSE, POSITION, QUATERNION
from skillplan.skill.path import size_of
from skillplan.skill.quaternions import normalised
from skillplan.skill.smoothing import blur

_REACH = 0.35  # ε, as a fraction of the motion's size
_SOFTNESS = 0.3  # σ, as a fraction of ε
_ROUNDS = 8


def clutter_weights(tracks: Floats) -> Floats:
    """(n, G) weights exp(−max(0, ε − d)² / 2σ²) of aligned tracks, relative to the largest at each phase.

    What every demonstration is near, such as the table or the thing handled, therefore counts against none.
    """
    reach = _REACH * size_of(tracks[..., POSITION].mean(axis=0))
    intrusions = (1 - tracks[..., CLEARANCE] / reach).clip(0, 1)
    penalties = blur(intrusions.T**2, 0.04)[0].T / (2 * _SOFTNESS**2)
    weights: Floats = np.exp(penalties.min(axis=0) - penalties)
    return weights


def straightened(tracks: Floats, weights: Floats) -> Floats:
    """Aligned tracks in which each sample yields, as far as it lacks weight, to where it would have been.

    That is the weighted mean plus the track's own steady offset from it. A weighted mean alone would swerve
    whenever a demonstration with a far-off start lost its weight.
    """
    if weights.min() > 0.99:
        return tracks
    poses, weights = tracks[..., POSE], weights[..., None]
    phases = np.linspace(0, 1, tracks.shape[1])[:, None]
    trend = np.hstack([np.ones_like(phases), np.cos(np.pi * phases)])
    fit = np.linalg.solve(trend.T @ (weights * trend), (weights * trend).mT)
    offsets = np.zeros_like(poses)
    for _ in range(_ROUNDS):
        mean = (weights * (poses - offsets)).sum(axis=0) / weights.sum(axis=0)
        offsets = trend @ (fit @ (poses - mean))
    result = tracks.copy()
    result[..., POSE] = weights * poses + (1 - weights) * (mean + offsets)
    result[..., QUATERNION] = normalised(result[..., QUATERNION])
    return result
