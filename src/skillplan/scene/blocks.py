"""A hierarchy over a scene's parts, laid out so that vector instructions measure a block of them at once."""

from typing import NamedTuple

import numpy as np

from skillplan.geometry.arrays import Floats, Ints, Records
from skillplan.geometry.convex import CYLINDER
from skillplan.geometry.parts import GRID
from skillplan.geometry.vectors import Vector
from skillplan.jit import inlined

WIDTH = 16  # lanes in a block

# Each lane is a box or cylinder with a padding, and stands for a part or for a block below.
BLOCK = np.dtype(
    [
        ("axes", np.float32, (9, WIDTH)),
        ("centre", np.float32, (3, WIDTH)),
        ("half", np.float32, (3, WIDTH)),
        ("padding", np.float32, WIDTH),  # -inf in an empty lane, and inf for what is never far away
        ("is_round", np.float32, WIDTH),
    ]
)
_FIELDS = BLOCK.itemsize // (4 * WIDTH)
_AXES, _CENTRE, _HALF, _PADDING = slice(0, 9), slice(9, 12), slice(12, 15), 15
_MOST_ROOTS = 3
_ROUNDING = 1e-6  # of a length, to allow for single precision
_FARTHEST = 1000.0  # m; a greater distance is taken as this
_GRID_BITS = 20  # on each axis, for the order along a Morton curve


class Hierarchy(NamedTuple):
    blocks: Records
    contents: Ints  # (blocks, WIDTH): a part's row, or -1 - a block's index
    first_root: int  # the blocks from here on are the top level


def build_hierarchy(parts: Records) -> Hierarchy:
    lanes = np.empty((len(parts), _FIELDS))
    lanes[:, _AXES] = parts["frame"][:, :3].reshape(-1, 9)
    lanes[:, _CENTRE], lanes[:, _HALF], lanes[:, -1] = parts["centre"], parts["half"], parts["kind"] == CYLINDER
    lanes[:, _PADDING] = np.where(parts["kind"] == GRID, np.inf, parts["padding"])
    contents = np.arange(len(parts))
    if len(parts) > _MOST_ROOTS * WIDTH:
        contents = _along_curve(parts["centre"])
        lanes = lanes[contents]
    levels, below = [_in_blocks(lanes, contents)], 0
    while (count := len(levels[-1][0])) > _MOST_ROOTS:
        lanes = _bounding_lanes(lanes)
        levels.append(_in_blocks(lanes, -1 - below - np.arange(count)))
        below += count
    blocks, contents = levels[0] if len(levels) == 1 else map(np.concatenate, zip(*levels))
    return Hierarchy(blocks.reshape(-1).view(BLOCK), contents, below)


def _in_blocks(lanes: Floats, contents: Ints) -> tuple[Records, Ints]:
    size = -(-len(lanes) // WIDTH) * WIDTH
    filled, places = np.zeros((size, _FIELDS), np.float32), np.zeros(size, np.int64)
    filled[: len(lanes)], filled[len(lanes) :, _PADDING], places[: len(lanes)] = lanes, -np.inf, contents
    filled[: len(lanes), _PADDING] += _ROUNDING * np.abs(lanes[:, _CENTRE.start : _HALF.stop]).sum(axis=1)
    return filled.reshape(-1, WIDTH, _FIELDS).transpose(0, 2, 1).copy(), places.reshape(-1, WIDTH)


def _bounding_lanes(lanes: Floats) -> Floats:
    """A box around each block's worth of lanes."""
    paddings, firsts = lanes[:, _PADDING], np.arange(0, len(lanes), WIDTH)
    extents = np.einsum("na,nax->nx", lanes[:, _HALF], np.abs(lanes[:, _AXES]).reshape(-1, 3, 3))
    extents += np.where(np.isinf(paddings), 0.0, paddings)[:, None]
    lower = np.minimum.reduceat(lanes[:, _CENTRE] - extents, firsts)
    upper = np.maximum.reduceat(lanes[:, _CENTRE] + extents, firsts)
    boxes = np.zeros((len(firsts), _FIELDS))
    boxes[:, _AXES], boxes[:, _CENTRE], boxes[:, _HALF] = np.eye(3).ravel(), (lower + upper) / 2, (upper - lower) / 2
    boxes[np.logical_or.reduceat(np.isinf(paddings), firsts), _PADDING] = np.inf
    return boxes


def _along_curve(points: Floats) -> Ints:
    """An order in which neighbours are mostly near each other."""
    cells = ((points - points.min(axis=0)) * ((2**_GRID_BITS - 1) / (np.ptp(points, axis=0).max() + 1e-9))).astype(int)
    keys = np.zeros(len(points), np.int64)
    for bit in range(_GRID_BITS):
        keys |= (cells >> bit & 1) @ (1, 2, 4) << 3 * bit
    return np.argsort(keys)


@inlined
def near_lanes(blocks: Records, index: int, p: Vector, reach: float) -> tuple[int, float]:
    """A bit for each lane that may be within `reach` of a point, and a lower bound on the distance of the others.

    All is in 32 bits and the loop has no branches, so one vector instruction can serve every lane.
    """
    block, zero = blocks[index], np.float32(0)
    axes, centre, half, padding, is_round = block.axes, block.centre, block.half, block.padding, block.is_round
    px, py, pz = np.float32(p[0]), np.float32(p[1]), np.float32(p[2])
    limit, farthest = np.float32(max(reach, 0.0) + _ROUNDING), np.float32(_FARTHEST)
    near, least = np.int32(0), np.int32(1e6 * _FARTHEST)
    for lane in range(WIDTH):
        dx, dy, dz = px - centre[0, lane], py - centre[1, lane], pz - centre[2, lane]
        x = abs(axes[0, lane] * dx + axes[1, lane] * dy + axes[2, lane] * dz)
        y = abs(axes[3, lane] * dx + axes[4, lane] * dy + axes[5, lane] * dz)
        z = abs(axes[6, lane] * dx + axes[7, lane] * dy + axes[8, lane] * dz) - half[2, lane]
        radial = np.sqrt(x * x + y * y)
        x, y = (radial if is_round[lane] else x) - half[0, lane], (zero if is_round[lane] else y) - half[1, lane]
        x, y, z = x if x > zero else zero, y if y > zero else zero, z if z > zero else zero
        distance = np.sqrt(x * x + y * y + z * z) * np.float32(1 - 2 * _ROUNDING) - padding[lane]
        is_far = distance >= limit
        near = np.int32(near | (0 if is_far else 1 << lane))
        least = min(least, np.int32(np.float32(1e6) * (distance if is_far & (distance < farthest) else farthest)))
    return int(near), 1e-6 * least
