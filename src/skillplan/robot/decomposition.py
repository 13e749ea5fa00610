"""Cut a shape into a few convex cells that together contain it."""

from __future__ import annotations

from functools import cached_property
from itertools import combinations

import numpy as np
import trimesh
from scipy.spatial import ConvexHull, HalfspaceIntersection

from skillplan.geometry.arrays import Floats
from skillplan.geometry.convex import CORNERS
from skillplan.geometry.shapes import Box, Mesh, Shape, Sphere, triangulate

PaddedHull = tuple[Floats, float]  # vertices (V, 3), and the padding in metres that grows their hull

_MOST_CELLS = 10
_DENT = 0.005  # m; a cell is cut again if its hull hides a deeper one
_SMALL = 0.06  # m; a cell shorter than this is never cut
_SLENDER = 1.5  # length over width beyond which a cell fits its sphere badly
_PADDING = 0.0003  # m; vertices that add less than this to a hull give way to padding
_SURVEYED = 2000  # triangles on which candidate cuts are compared
_LARGE_MESH = 30_000  # triangles beyond which exact hulls take seconds
_SLACK = 0.0005  # of its extent, by which a large mesh's cell is grown, so that a flat one has an inside
_POINTS_AT_ONCE = 2048


def decompose(shape: Shape) -> list[PaddedHull]:
    """Cells in the frame of the shape's parent."""
    if isinstance(shape, Sphere):
        return [(np.array([shape.pose.position]), shape.radius)]
    vertices, faces = triangulate(shape)
    surface = shape.pose.apply(vertices)[faces]
    cells = [_Cell(_Solid(surface), surface, np.empty((0, 4)))]
    while len(cells) < _MOST_CELLS and (worst := max(cells, key=lambda cell: cell.misfit)).misfit > 1:
        cells.remove(worst)
        cells.extend(worst.halves())
    return [(cell.points, 0.0) for cell in cells]


def fills_its_cells(shape: Shape) -> bool:
    """Whether the shape is closed and convex, and the corners of its cells are points of its own."""
    if not isinstance(shape, Mesh) or len(shape.faces) > _LARGE_MESH:
        return isinstance(shape, Box)
    surface, hull = shape.vertices[shape.faces] - shape.vertices.mean(axis=0), _hull(shape.vertices)
    if abs(np.linalg.det(surface).sum()) / 6 < 0.99 * hull.volume:
        return False
    centres = surface.mean(axis=1) + shape.vertices.mean(axis=0)
    blocks = np.split(centres, range(256, len(centres), 256))
    return all(
        (block @ hull.equations[:, :3].T + hull.equations[:, 3]).max(axis=1).min() > -_PADDING for block in blocks
    )


def simplify(points: Floats, padding: float) -> PaddedHull:
    """A few of the points, and the padding with which their hull contains the padded hull of them all."""
    points = np.unique(points.round(9), axis=0)
    if len(points) <= 8:
        return points, padding + 1e-9
    normal = np.linalg.eigh(np.cov(points.T))[1][:, 0]
    if np.ptp(points @ normal) < _PADDING:  # a flat hull has no side faces to show what it lacks
        points = np.vstack([points + side * _PADDING / 2 * normal for side in (1, -1)])
    points = points[_hull(points).vertices]
    chosen = set(np.concatenate([points.argmin(axis=0), points.argmax(axis=0), np.arange(4)]).tolist())
    while True:
        kept = points[sorted(chosen)]
        hull = _hull(kept)
        heights = points @ hull.equations[:, :3].T + hull.equations[:, 3]
        worst_faces = np.argsort(-heights.max(axis=0))[: min(3, CORNERS - len(chosen))]
        missing = {int(heights[:, face].argmax()) for face in worst_faces if heights[:, face].max() > _PADDING}
        if missing <= chosen:
            break
        chosen |= missing
    # The hull's point nearest to an outside point lies on a face that the point can see.
    outside, faces = np.nonzero(heights > -1e-9)
    nearest = trimesh.triangles.closest_point(kept[hull.simplices[faces]], points[outside])  # type: ignore[no-untyped-call]
    gaps = np.full(len(points), np.inf)
    np.fmin.at(gaps, outside, np.linalg.norm(nearest - points[outside], axis=1))
    return kept, padding + float(gaps[outside].max(initial=0.0)) + 1e-7


def _hull(points: Floats) -> ConvexHull:
    """Joggled, so that flat pieces have a hull too."""
    return ConvexHull(np.resize(points, (max(len(points), 4), 3)), qhull_options="QJ")


def _wrapping(points: Floats) -> Floats:
    """The corners of a polytope that contains a great many points and fits their hull closely.

    Its faces touch the points from all round, and along the faces of a rough hull, so flat sides stay flat.
    """
    points = points[np.argsort(points @ (1, np.e, np.pi))]  # brings the copies of a vertex together
    points = points[np.diff(points, axis=0, prepend=np.inf).any(axis=1)]
    # Stretched to a unit cube, since intersecting the faces of a sliver would lose the digits that keep points inside.
    centre = points.mean(axis=0)
    axes = np.linalg.eigh((points - centre).T @ (points - centre))[1]
    points = (points - centre) @ axes
    extents = np.ptp(points, axis=0) + _PADDING
    points /= extents
    around = np.array(trimesh.creation.icosphere(2).vertices)
    outermost = np.unique(_farthest(points, around), axis=0)
    sides = _hull(outermost).equations[:, :3]
    normals = np.vstack([around, sides])
    offsets = _dots(normals, np.vstack([_farthest(outermost, around), _farthest(points, sides)])) + _SLACK
    planes = np.column_stack([normals, -offsets])
    corners = HalfspaceIntersection(planes, np.zeros(3), qhull_options="QJ").intersections
    return np.asarray(centre + (corners * extents) @ axes.T)


def _farthest(points: Floats, directions: Floats) -> Floats:
    """The point that lies farthest in each direction. Blocks keep the products in the processor's cache."""
    blocks = np.split(points, range(_POINTS_AT_ONCE, len(points), _POINTS_AT_ONCE))
    leaders = np.array([block[(directions @ block.T).argmax(axis=1)] for block in blocks])
    farthest: Floats = leaders[_dots(leaders, directions).argmax(axis=0), np.arange(len(directions))]
    return farthest


class _Solid:
    """What the cells of one shape share."""

    def __init__(self, triangles: Floats) -> None:
        self.is_large = len(triangles) > _LARGE_MESH
        self._triangles = triangles
        self._inside: dict[tuple[float, ...], bool] = {}

    def contains(self, point: Floats) -> bool:
        """Remembered, since neighbouring cells ask about the same corners."""
        if (key := tuple(point.round(12))) not in self._inside:
            self._inside[key] = _inside(self._triangles, point)
        return self._inside[key]


class _Cell:
    """The part of a solid behind some planes, each (normal, offset)."""

    def __init__(self, whole: _Solid, triangles: Floats, planes: Floats) -> None:
        self.whole, self.triangles, self.planes = whole, triangles, planes
        points = np.vstack([triangles.reshape(-1, 3), self._buried_corners()])
        self.hull = _hull(_wrapping(points) if whole.is_large and len(points) else np.unique(points, axis=0))
        self.points: Floats = self.hull.points[self.hull.vertices]
        self.axes = np.linalg.eigh(np.cov(self.points.T))[1].T

    def _buried_corners(self) -> Floats:
        """Where three cuts meet inside the solid: the only extreme points that are not on its surface."""
        corners = []
        for trio in map(np.array, combinations(self.planes, 3)):
            if abs(np.linalg.det(trio[:, :3])) > 1e-9:
                corner = np.linalg.solve(trio[:, :3], trio[:, 3])
                if (self.planes[:, :3] @ corner <= self.planes[:, 3] + 1e-9).all() and self.whole.contains(corner):
                    corners.append(corner)
        return np.reshape(corners, (-1, 3))

    @cached_property
    def surveyed(self) -> Floats:
        return self.triangles[:: len(self.triangles) // _SURVEYED + 1]

    @cached_property
    def misfit(self) -> float:
        """Above 1 if the cell is worth cutting."""
        _, width, length = np.sort(np.ptp(self.points @ self.axes.T, axis=0))
        if length < _SMALL or not len(self.triangles):
            return 0.0
        faces = self.hull.equations
        dent = -(self.surveyed.mean(axis=1) @ faces[:, :3].T + faces[:, 3]).max(axis=1).min()
        return float(max(dent / _DENT, (length / max(width, _SMALL) / _SLENDER) ** 4))

    def halves(self) -> list[_Cell]:
        along = self.points @ self.axes.T
        spans = np.ptp(along, axis=0)
        cuts = [
            np.append(axis, low + share * span)
            for axis, low, span in zip(self.axes, along.min(axis=0), spans)
            if span > 0.4 * spans.max()
            for share in (0.3, 0.5, 0.7)
        ]
        cut = min(cuts, key=self._bulk)
        return [_Cell(self.whole, _clip(self.triangles, side), np.vstack([self.planes, side])) for side in (cut, -cut)]

    def _bulk(self, cut: Floats) -> float:
        """The volume of the two halves' hulls, with a little weight on their length to settle convex shapes."""
        bulk = 0.0
        for side in (cut, -cut):
            points = _clip(self.surveyed, side).reshape(-1, 3)
            if not len(points):
                return np.inf
            bulk += _hull(points).volume + 0.02 * np.linalg.norm(np.ptp(points @ self.axes.T, axis=0)) ** 3
        return bulk


def _clip(triangles: Floats, plane: Floats) -> Floats:
    """The parts of triangles (F, 3, 3) that lie behind a plane."""
    heights = triangles @ plane[:3] - plane[3]
    beyond = heights > 0
    count = beyond.sum(axis=1)
    parts = [triangles[count == 0]]
    for corners_beyond in (1, 2):
        rows = np.flatnonzero(count == corners_beyond)[:, None]
        order = (beyond[rows[:, 0]] == (corners_beyond == 1)).argmax(axis=1)[:, None] + np.arange(3)
        (lone, b, c), h = triangles[rows, order % 3].swapaxes(0, 1), heights[rows, order % 3].T[..., None]
        on_b, on_c = lone + (b - lone) * h[0] / (h[0] - h[1]), lone + (c - lone) * h[0] / (h[0] - h[2])
        pieces = [(on_b, b, c), (on_b, c, on_c)] if corners_beyond == 1 else [(lone, on_b, on_c)]
        parts.extend(np.stack(piece, axis=1) for piece in pieces)
    return np.concatenate(parts)


def _inside(triangles: Floats, point: Floats) -> bool:
    """By the winding number, with a threshold low enough for meshes that have holes."""
    rays = triangles - point
    a, b, c = (rays / np.sqrt(np.einsum("fcx,fcx->fc", rays, rays))[..., None].clip(min=1e-12)).swapaxes(0, 1)
    half_angles = np.arctan2(_dots(a, np.cross(b, c)), 1 + _dots(a, b) + _dots(b, c) + _dots(c, a))
    return bool(abs(half_angles.sum()) > 0.25 * 2 * np.pi)


def _dots(a: Floats, b: Floats) -> Floats:
    """Dot products along the last axis."""
    products: Floats = np.einsum("...i,...i", a, b)
    return products
