"""Which demonstrations go the same way.

Demonstrations are separate routes only if a clear gap opens between them that their starts do not explain.
Nor may their ends explain it, unless those are different places rather than a scatter.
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
_LEAST_GAP = 0.09  # a narrower gap is never a split
_USUAL_SCATTER = 0.03  # of a teacher; it counts as much as one demonstration
_DOUBT = 0.15  # the squared offsets of starts that it takes to outweigh the guess that offsets fade evenly

# A gap must be this many times the scatter along the whole motion, and the scatter across the gap itself.
_OVERALL, _ACROSS = 2.0, 3.0
_CHANCE = 10.0  # added to the first, over the degrees of freedom: a few demonstrations may agree by chance
_LONE = 1.4  # the factor on both for one demonstration against several: of many, one is often a little apart
_UNEXPLAINED = 0.1, 0.5  # the share of an offset between starts, in position and in turn, that may last unforeseen
_ENDS = 1.2  # the factor for a gap between ends: free ones often scatter in a plane, where chance gaps are wider
_LEAD = 2.0, 1.25  # the share of an offset between ends that may show earlier: per share of the path, and at most


def group(tracks: Floats) -> list[Ints]:
    """The indices of the (n, G, c) aligned tracks in each group, the largest group first."""
    everything = [np.arange(len(tracks))]
    if len(tracks) == 1:
        return everything
    from scipy.cluster.hierarchy import fcluster, linkage

    poses = _poses(tracks)
    lengths = np.r_[0, np.cumsum(norms(np.diff(poses, axis=1)).mean(axis=0))]
    ahead = 1 - lengths / (lengths[-1] + 1e-12)
    parts = poses[..., POSITION], poses[..., QUATERNION]
    unexplained = _UNEXPLAINED[0] * np.minimum(1, 2 * ahead), np.full_like(ahead, _UNEXPLAINED[1])
    shapes = np.concatenate([_without_starts(part, everything, ahead) for part in parts], axis=2)
    tree = linkage(_dissimilarities(shapes), "average")
    for count in range(min(len(tracks), MOST_GROUPS), 1, -1):
        labels = fcluster(tree, count, "maxclust")
        groups = [np.flatnonzero(labels == label) for label in np.unique(labels)]
        views = [_View(part, groups, ahead, share) for part, share in zip(parts, unexplained) if part.any()]
        if all(any(view.apart(a, b) for view in views) for a, b in combinations(groups, 2)):
            return sorted(groups, key=lambda members: (-len(members), members[0]))
    return everything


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
    for points in np.array_split(shapes.transpose(1, 0, 2), min(len(shapes) // 20 + 1, shapes.shape[1])):
        apart = distances(points, points)
        usual = np.sort(np.partition(apart, 1, axis=2)[:, :, 1])[:, len(shapes) // 2]
        worst = np.maximum(worst, (apart / (usual[:, None, None] + _LEAST_GAP / 2)).max(axis=0))
    return worst[np.triu_indices(len(shapes), 1)]


def _within(values: Floats, groups: list[Ints]) -> Floats:
    """(n, ...) values less the mean of their group."""
    members, sizes = np.concatenate(groups), np.array([len(members) for members in groups])
    rows, shape = values[members], (-1, *[1] * (values.ndim - 1))
    means = np.add.reduceat(rows, np.cumsum(sizes) - sizes) / sizes.reshape(shape)
    deviations: Floats = rows - means.repeat(sizes, axis=0)
    return deviations


def _without_starts(values: Floats, groups: list[Ints], ahead: Floats) -> Floats:
    """(n, phases, c) values as if from one start, given the (phases,) share of the path that is still `ahead`.

    How long an offset lasts is learned within the groups, so that it cannot explain their difference away.
    """
    deviations = _within(values, groups)
    starts = deviations[:, 0]
    lasting = (np.einsum("ni,ngi->g", starts, deviations) + _DOUBT * ahead) / ((starts**2).sum() + _DOUBT)
    shapes: Floats = values - lasting.clip(0, 1)[:, None] * (values[:, :1] - values[:, 0].mean(axis=0))
    return shapes


def _wide_gap(squares: float, freedom: int) -> float:
    """The gap that chance seldom leaves, given the summed squares of the deviations within the groups."""
    scatter = np.sqrt((squares + _USUAL_SCATTER**2) / (freedom + 1))
    return float((_OVERALL + _CHANCE / (freedom + 2)) * scatter)


class _View:
    """A proposed grouping, seen in position alone or in orientation alone: scatter in one hides no gap in the other."""

    def __init__(self, values: Floats, groups: list[Ints], ahead: Floats, unexplained: Floats) -> None:
        self._starts = values[:, 0]
        self._shapes = _without_starts(values, groups, ahead)
        freedom = len(values) - len(groups)
        squares = (_within(self._shapes, groups) ** 2).sum(axis=(0, 2))
        # Every axis and phase speaks for the scatter. The gap's own has too few samples to be trusted alone.
        self._wide = _wide_gap(squares.mean(), freedom)
        # Three or more ends, of which none is repeated, are a scatter however far apart they lie.
        self._wide_at_end = _ENDS * _wide_gap(squares[-1], freedom) if freedom or len(groups) == 2 else np.inf
        self._lead = np.minimum(_LEAD[0] * (1 - ahead), _LEAD[1])
        self._unexplained = unexplained * max(1, 3 / (freedom + 1))  # two or three say little of what lasts

    def apart(self, a: Ints, b: Ints) -> bool:
        """Whether two of the groups have, at some phase, a gap between them that is wide against the scatter."""
        axes = self._shapes[b].mean(axis=0) - self._shapes[a].mean(axis=0)
        directions = axes / (norms(axes)[:, None] + 1e-12)
        along = np.einsum("ngi,gi->ng", self._shapes, directions)
        offset = norms(self._starts[b].mean(axis=0) - self._starts[a].mean(axis=0))
        gaps = along[b].min(axis=0) - along[a].max(axis=0) - self._unexplained * offset
        if gaps.max() <= max(self._wide, _LEAST_GAP):
            return False
        across = np.sqrt((_within(along, [a, b]) ** 2).sum(axis=0) / max(len(a) + len(b) - 2, 1))
        caution = _LONE if min(len(a), len(b)) == 1 and len(along) > 2 else 1.0
        clear = gaps > np.maximum(caution * np.maximum(self._wide, _ACROSS * across), _LEAST_GAP)
        if gaps[-1] <= caution * self._wide_at_end:  # the ends merely vary, and so does the way to them
            clear &= gaps > self._lead * (directions @ axes[-1])
        return bool(clear.any())
