"""A robot's collision model: each link is a few convex cells, and each cell lies inside a sphere."""

from __future__ import annotations

import hashlib
import logging
from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import NamedTuple

import numpy as np

from skillplan.geometry.arrays import Floats, Records
from skillplan.geometry.convex import CORNERS, HULL
from skillplan.geometry.parts import NO_PARTS, PART, PartList, Parts, join_parts
from skillplan.geometry.pose import IDENTITY
from skillplan.geometry.shapes import Compound, Mesh, Shape, simple_shapes
from skillplan.robot.description import Geometry
from skillplan.robot.tree import Mount
from skillplan.storage import cached_arrays

# cells[hull] wraps the whole link, and cells[hull + 1 : end] cover its shapes; all are fixed in frame `row`.
LINK = np.dtype([("row", np.int64), ("hull", np.int64), ("end", np.int64)], align=True)

_ROUNDING = 3e-6  # of a cell's radius, to allow for its corners in single precision
_CACHE_VERSION = 8  # raise it when the decomposition changes


class LinkCells(NamedTuple):
    """One link, in its own frame: its hull and then its cells, and the exact shapes that own the cells."""

    cells: Records
    vertices: Floats
    exact: Parts


class Body(NamedTuple):
    """All links that have a shape. The rows of `parts` are the cells, followed by the exact shapes."""

    names: tuple[str, ...]
    links: Records
    cells: Records
    vertices: Floats
    parts: Parts


def cover(shapes: Sequence[Shape]) -> LinkCells:
    """Cells that contain the shapes."""
    from skillplan.robot.decomposition import (
        decompose,
        fills_its_cells,
        simplify,
    )  # slow to import, and cached robots skip it
    from skillplan.robot.fitted_boxes import fitted_tree

    exact, pieces, owners = PartList(), [], [(-1, False)]
    for index, shape in enumerate(simple for whole in shapes for simple in simple_shapes(whole)):
        if isinstance(shape, Mesh):
            exact.add_tree(-1, shape.pose.frame, fitted_tree(shape))
        else:
            exact.add_primitive(-1, shape.pose.frame, shape)
        pieces += decompose(shape)
        owners += [(index, fills_its_cells(shape))] * (len(pieces) + 1 - len(owners))
    whole = np.vstack([vertices for vertices, _ in pieces]), max(padding for _, padding in pieces)
    hulls = [simplify(*hull) for hull in (whole, *pieces)]
    cells, first = [], 0
    for (owner, is_filled), (vertices, padding) in zip(owners, hulls):
        centre, radius = _enclosing_sphere(vertices)
        half, end = np.abs(vertices - centre).max(axis=0), first + len(vertices)
        padding += _ROUNDING * radius
        cells.append(
            (HULL, owner, IDENTITY.frame, centre, radius + padding, half, padding, 0, first, end, 0.0, is_filled)
        )
        first = end
    return LinkCells(np.array(cells, dtype=PART), np.vstack([vertices for vertices, _ in hulls]), exact.parts())


def cached_cover(geometry: Geometry) -> LinkCells:
    """`cover`, remembered on disk."""

    def build() -> dict[str, Records]:
        logging.getLogger("skillplan").info("Building the collision model of this robot; this happens once.")
        cells, points, exact = cover(geometry.read())
        return {"cells": cells, "points": points, **exact._asdict()}

    stored = cached_arrays("link", f"{_CACHE_VERSION} {geometry.key}", build)
    exact = Parts(*(stored[name].astype(like.dtype, copy=False) for name, like in NO_PARTS._asdict().items()))
    return LinkCells(stored["cells"].astype(PART), stored["points"], exact)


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
    links, cells, shapes = [], [], []
    hull, first_shape = 0, sum(len(covered.cells) for covered in covers.values())
    for name, covered in covers.items():
        row, pose = mounts[name]
        moved, exact = covered.cells.copy(), covered.exact.rows.copy()
        axes = np.array(pose.frame[:3])
        moved["centre"], points = pose.apply(moved["centre"]), pose.apply(covered.vertices)
        picks = moved["first"][:, None] + np.arange(CORNERS) % (moved["end"] - moved["first"])[:, None]
        corners = (points[picks] - moved["centre"][:, None]).swapaxes(1, 2)
        moved["root"], moved["half"] = hull + np.arange(len(moved)), np.abs(corners).max(axis=2)
        moved["owner"][1:] += first_shape
        exact["centre"], exact["frame"] = pose.apply(exact["centre"]), exact["frame"] @ axes
        exact["frame"][:, 3] += pose.position
        links.append((row, hull, hull + len(moved)))
        cells.append(NO_PARTS._replace(rows=moved, vertices=points, corners=corners.astype(np.float32)))
        shapes.append(covered.exact._replace(rows=exact))
        hull, first_shape = hull + len(moved), first_shape + len(exact)
    parts = join_parts(cells + shapes)
    vertices = parts.vertices[: sum(len(link.vertices) for link in cells)]
    return Body(tuple(covers), np.array(links, dtype=LINK), parts.rows[:hull], vertices, parts)


def _enclosing_sphere(points: Floats) -> tuple[Floats, float]:
    """Within about 1% of the smallest: the centre steps ever less toward the farthest point."""
    centre = (points.min(axis=0) + points.max(axis=0)) / 2
    for step in range(10, 150):
        centre += (points[np.square(points - centre).sum(axis=1).argmax()] - centre) / step
    return centre, float(np.linalg.norm(points - centre, axis=1).max())
