"""Teaching in clutter: undo the detours that the teacher made around obstacles."""

import numpy as np

from skillplan.geometry.arrays import Floats
from skillplan.skill.alignment import expected_from_starts
from skillplan.skill.example import CLEARANCE, POSITION, QUATERNION
from skillplan.skill.path import size_of
from skillplan.skill.quaternions import normalised
from skillplan.skill.smoothing import blur

_REACH = 0.4  # ε, as a fraction of the motion's size
_SOFTNESS = 0.2  # σ, as a fraction of ε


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
    """Aligned tracks in which each sample yields, as far as it lacks weight, to where it would have been."""
    if weights.min() > 0.99:
        return tracks
    result = tracks.copy()
    for part in (POSITION, QUATERNION):
        expected = expected_from_starts(tracks[..., part], weights)
        result[..., part] = expected + weights[..., None] * (tracks[..., part] - expected)
    result[..., QUATERNION] = normalised(result[..., QUATERNION])
    return result
