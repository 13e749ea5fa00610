"""Which demonstrations go the same way.

Demonstrations are separate routes only if a clear gap opens between them that their starts do not explain.
"""

from itertools import combinations

import numpy as np

from skillplan.geometry.arrays import Floats, Ints
from skillplan.skill.example import POSE, POSITION, QUATERNION
from skillplan.skill.lengths import distances, norms
from skillplan.skill.path import size_of

MOST_GROUPS = 8
_STRIDE = 8  # of the phases that are compared

# As fractions of the motion's size:
_TURN = 0.2  # what a unit quaternion counts for, so that a right angle is 0.15
_SAME = 0.004  # demonstrations that stay this close are copies
_LEAST_GAP = 0.08  # a narrower gap is never a split
_PLAIN_GAP = 0.15  # a gap this much wider than the scatter is one, however few the demonstrations


def group(tracks: Floats) -> list[Ints]:
    """The indices of the (n, G, c) aligned tracks in each group, the largest group first."""
    if len(tracks) == 1:
        return [np.arange(1)]
    from scipy.cluster.hierarchy import fcluster, linkage

    poses = _poses(tracks)
    starts = poses[:, 0] - poses[:, 0].mean(axis=0)
    lengths = np.r_[0, np.cumsum(norms(np.diff(poses, axis=1)).mean(axis=0))]
    shapes = poses - (1 - lengths / (lengths[-1] + 1e-12))[:, None] * starts[:, None]
    tree = linkage(_dissimilarities(shapes), "single")
    for count in range(min(len(tracks), MOST_GROUPS), 1, -1):
        labels = fcluster(tree, count, "maxclust")
        groups = [np.flatnonzero(labels == label) for label in np.unique(labels)]
        if _all_apart(shapes, starts, groups):
            return sorted(groups, key=lambda members: (-len(members), members[0]))
    return [np.arange(len(tracks))]


def originality(tracks: Floats) -> Floats:
    """(n,) how much new evidence each aligned track is: copies share one unit among them."""
    poses = _poses(tracks)
    rows = (poses - poses[0]).reshape(len(poses), -1)
    copies = distances(rows, rows) < _SAME * np.sqrt(poses.shape[1])
    shares: Floats = 1 / copies.sum(axis=1)
    return shares


def _poses(tracks: Floats) -> Floats:
    """(n, phases, 7) in units of the motion's size."""
    size = float(np.median([size_of(track[:, POSITION]) for track in tracks]))
    poses: Floats = tracks[:, ::_STRIDE, POSE] * np.repeat([1 / size, _TURN], [3, 4])
    return poses


def _dissimilarities(shapes: Floats) -> Floats:
    """For each pair, its largest distance at any phase, against the usual distance between neighbours there."""
    worst = np.zeros((len(shapes), len(shapes)))
    for points in shapes.transpose(1, 0, 2):
        apart = distances(points, points)
        nearest = np.sort(np.partition(apart, 1, axis=1)[:, 1])
        worst = np.maximum(worst, apart / (nearest[len(nearest) // 2] + _LEAST_GAP / 2))
    return worst[np.triu_indices(len(shapes), 1)]


def _all_apart(shapes: Floats, starts: Floats, groups: list[Ints]) -> bool:
    """Whether every two groups have, at some phase, a gap between them that is wide against their scatter."""
    centres = [shapes[members].mean(axis=0) for members in groups]
    freedoms = np.array([len(members) - 1 for members in groups])
    for a, b in combinations(range(len(groups)), 2):
        axes = centres[b] - centres[a]
        along = np.einsum("ngi,gi->ng", shapes, axes / (norms(axes)[:, None] + 1e-12))
        allowance = _allowance(starts[groups[a]].mean(axis=0) - starts[groups[b]].mean(axis=0), len(axes))
        gaps = along[groups[b]].min(axis=0) - along[groups[a]].max(axis=0) - allowance
        squares = np.array([len(members) * along[members].var(axis=0) for members in groups])
        freedom = max(freedoms.sum(), 1)
        scatter = np.sqrt(
            np.maximum(squares.sum(axis=0) / freedom, (squares[a] + squares[b]) / max(freedoms[a] + freedoms[b], 1))
        )
        # Few demonstrations underestimate their own scatter, so they must show more.
        needed = 3 * scatter + np.minimum(8 / freedom * scatter + _PLAIN_GAP / freedom**2, _PLAIN_GAP)
        if not (gaps > np.maximum(needed, _LEAST_GAP)).any():
            return False
    return True


def _allowance(offset: Floats, count: int) -> Floats:
    """(count,) how wide a gap the (7,) offset between two starts explains. A turn may last; a shift must fade."""
    allowance: Floats = np.linspace(1, 0, count).clip(max=0.5) * norms(offset[POSITION]) + norms(offset[QUATERNION])
    return allowance
