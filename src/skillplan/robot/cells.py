"""A robot's collision model: each link is a few convex cells, and each cell lies inside a sphere."""

from __future__ import annotations

import hashlib
import logging
from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import NamedTuple

import numpy as np

from skillplan.geometry.arrays import Floats, Records
from skillplan.geometry.pose import IDENTITY
from skillplan.geometry.shapes import Compound, Shape, simple_shapes
from skillplan.robot.description import Geometry
from skillplan.robot.tree import Mount
from skillplan.storage import cached_arrays

# The hull of vertices[first:end] grown by `padding`, inside the sphere (`centre`, `radius`).
CELL = np.dtype(
    [
        ("first", np.int64),
        ("end", np.int64),
        ("padding", np.float64),
        ("centre", np.float64, 3),
        ("radius", np.float64),
    ],
    align=True,
)
# cells[hull] wraps the whole link, and cells[hull + 1 : end] are its parts; all are fixed in frame `row`.
LINK = np.dtype([("row", np.int64), ("hull", np.int64), ("end", np.int64)], align=True)

_CACHE_VERSION = 3  # raise it when the decomposition changes


class LinkCells(NamedTuple):
    """One link's hull and parts, in the link's frame."""

    cells: Records
    vertices: Floats


class Body(NamedTuple):
    """All links that have a shape."""

    names: tuple[str, ...]
    links: Records
    cells: Records
    vertices: Floats


def cover(shapes: Sequence[Shape]) -> LinkCells:
    """Cells that contain the shapes."""
    from skillplan.robot.decomposition import decompose, simplify  # slow to import, and cached robots skip it

    parts = [part for shape in shapes for simple in simple_shapes(shape) for part in decompose(simple)]
    whole = np.vstack([vertices for vertices, _ in parts]), max(padding for _, padding in parts)
    hulls = [simplify(*hull) for hull in (whole, *parts)]
    cells, first = [], 0
    for vertices, padding in hulls:
        centre, radius = _enclosing_sphere(vertices)
        cells.append((first, first + len(vertices), padding, centre, radius + padding))
        first += len(vertices)
    return LinkCells(np.array(cells, dtype=CELL), np.vstack([vertices for vertices, _ in hulls]))


def cached_cover(geometry: Geometry) -> LinkCells:
    """`cover`, remembered on disk."""

    def build() -> dict[str, Records]:
        logging.getLogger("skillplan").info("Building the collision model of this robot; this happens once.")
        return cover(geometry.read())._asdict()

    stored = cached_arrays("link", f"{_CACHE_VERSION} {geometry.key}", build)
    return LinkCells(stored["cells"].astype(CELL), stored["vertices"])


def held_cover(shape: Shape) -> LinkCells:
    """Cells in the shape's own frame, remembered by its content, so that another grasp of it costs nothing."""
    digest = hashlib.sha256()
    for part in shape.leaves if isinstance(shape, Compound) else [shape.moved(IDENTITY)]:
        digest.update(f"{type(part).__name__} {part.pose.frame}".encode())
        for values in (np.ascontiguousarray(getattr(part, field.name)) for field in fields(part) if not field.kw_only):
            digest.update(repr(values.shape).encode())
            digest.update(values.data)
    return cached_cover(Geometry(digest.hexdigest(), lambda: [shape.moved(IDENTITY)]))


def assemble(covers: Mapping[str, LinkCells], mounts: Mapping[str, Mount]) -> Body:
    """Join the links' cells, moving each into the frame that carries it."""
    links, cells, vertices = [], [np.empty(0, CELL)], [np.empty((0, 3))]
    for name, covered in covers.items():
        row, pose = mounts[name]
        moved = covered.cells.copy()
        moved["centre"] = pose.apply(moved["centre"])
        for field in ("first", "end"):
            moved[field] += sum(map(len, vertices))
        hull = sum(map(len, cells))
        links.append((row, hull, hull + len(moved)))
        cells.append(moved)
        vertices.append(pose.apply(covered.vertices))
    return Body(tuple(covers), np.array(links, dtype=LINK), np.concatenate(cells, dtype=CELL), np.vstack(vertices))


def _enclosing_sphere(points: Floats) -> tuple[Floats, float]:
    """Within about 1% of the smallest: the centre steps ever less toward the farthest point."""
    centre = (points.min(axis=0) + points.max(axis=0)) / 2
    for step in range(10, 150):
        centre += (points[np.square(points - centre).sum(axis=1).argmax()] - centre) / step
    return centre, float(np.linalg.norm(points - centre, axis=1).max())
