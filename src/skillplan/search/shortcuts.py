"""Shortening a free polyline, as measured in time."""

from skillplan.geometry.arrays import Floats
from skillplan.jit import subroutine
from skillplan.search.joint_space import PACE
from skillplan.search.rules import Rules, blend, copy, distance, random
from skillplan.search.walk import walk

# A path is short enough after so many tries in a row without a real gain: more, the longer it is than a straight line.
_TRIES_PER_DETOUR, _MOST_TRIES = 12, 16
_REAL_GAIN = 0.03  # of the path's length
_CORNER = 0.002  # of the path's length that it is worth to spare a corner
_TO_AN_END = 0.2  # how far beyond each end places are drawn, as a share of the path, so that cuts often reach it


@subroutine
def _length(pace: Floats, path: Floats, count: int) -> float:
    length = 0.0
    for row in range(1, count):
        length += distance(pace, path[row - 1], path[row])
    return length


@subroutine
def _place(pace: Floats, path: Floats, count: int, along: float, q: Floats) -> tuple[int, float]:
    """Fill `q` with the point at a length along the path. Returns the edge that it lies on, and the share of that."""
    edge, length = 0, distance(pace, path[0], path[1])
    while along > length and edge < count - 2:
        edge, along = edge + 1, along - length
        length = distance(pace, path[edge], path[edge + 1])
    share = 1.0 if along >= length * (1 - 1e-9) else max(along, 0.0) / length
    blend(path[edge], path[edge + 1], share, q)
    return edge, share


@subroutine
def try_shortcut(rules: Rules, path: Floats) -> None:
    """Walk between two random places on the path, and keep that way if it is shorter."""
    state, pace, trail, target = rules.state[0], rules.table[PACE], rules.trail, rules.points[1]
    count, total = state.count, _length(pace, path, state.count)
    detour = total / (distance(pace, path[0], path[count - 1]) + 1e-9) - 1
    state.patience -= 1 / min(max(_TRIES_PER_DETOUR * detour, 0.5), _MOST_TRIES)
    if state.patience < 0:
        return
    a = total * min(max((1 + 2 * _TO_AN_END) * random(rules) - _TO_AN_END, 0.0), 1.0)
    b = total * min(max((1 + 2 * _TO_AN_END) * random(rules) - _TO_AN_END, 0.0), 1.0)
    start, end = _place(pace, path, count, a, trail[0]), _place(pace, path, count, b, target)
    (first, first_share), (last, last_share) = (start, end) if a < b else (end, start)
    kept, resumed = first + (first_share > 0), last + 1 + (last_share == 1)
    if distance(pace, trail[0], target) > abs(a - b) - (_REAL_GAIN / 2 - _CORNER * (resumed - kept - 2)) * total:
        return
    added = 1 + walk(rules, target, False)
    shift = kept + added - resumed
    gain = (abs(a - b) - _length(pace, trail, added)) / total - _CORNER * shift
    if added < 2 or distance(pace, trail[added - 1], target) or gain <= 0 or count + shift > len(path):
        return
    for step in range(count - resumed):
        row = resumed + step if shift < 0 else count - 1 - step
        copy(path[row], path[row + shift])
    for row in range(added):
        copy(trail[row if a < b else added - 1 - row], path[kept + row])
    state.count += shift
    state.patience = 1.0 if gain > _REAL_GAIN else state.patience
