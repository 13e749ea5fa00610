"""Point-cloud files, and plain arrays."""

import io
from pathlib import Path
from typing import Any

import numpy as np

from skillplan.errors import SkillplanError, import_extra, listing
from skillplan.formats.documents import MEGABYTE, read_bytes, reading
from skillplan.formats.meshes import open_with_trimesh
from skillplan.formats.units import unit_named
from skillplan.geometry.arrays import Floats
from skillplan.scene.fields import MOST_POINTS

CLOUD_SUFFIXES = (".ply", ".pcd", ".xyz", ".csv", ".txt", ".npy")
MOST_ARRAY_BYTES = 400 * MEGABYTE


def read_points(path: Path) -> Floats:
    """The points (N, 3) of a cloud, without the NaNs by which depth cameras mark pixels that saw nothing."""
    suffix = path.suffix.lower()
    if suffix not in CLOUD_SUFFIXES:
        raise SkillplanError(f"{path} is not a kind of point cloud that can be read: use {listing(CLOUD_SUFFIXES)}.")
    with reading(path):
        points = np.asarray({".ply": _ply, ".pcd": _pcd, ".npy": _npy}.get(suffix, _text)(path), dtype=np.float64)
        _check_count(len(points))
        seen: Floats = points[np.isfinite(points).all(axis=1)]
        if len(seen) == 0:
            raise SkillplanError("It holds no points.")
        return seen


def read_array(path: Path) -> Any:
    """The numbers in a .npy file, mapped rather than read, so that a header cannot claim more memory than it has."""
    with reading(path):
        if path.stat().st_size > MOST_ARRAY_BYTES:
            raise SkillplanError(f"It is larger than the limit of {MOST_ARRAY_BYTES // MEGABYTE} MB for an array.")
        array = np.lib.format.open_memmap(path, mode="r")
        if array.dtype.kind not in "fiu":
            raise SkillplanError(f"It must hold plain numbers, not {array.dtype}.")
        return array


def _check_count(count: int) -> None:
    if count > MOST_POINTS:
        raise SkillplanError(f"It holds {count:,} points, and the limit is {MOST_POINTS:,}.")


def _npy(path: Path) -> Any:
    array = read_array(path)
    if array.ndim not in (2, 3) or array.shape[-1] != 3:
        raise SkillplanError(f"A cloud must have the shape (N, 3) or (height, width, 3), not {array.shape}.")
    _check_count(array.size // 3)
    return array.reshape(-1, 3)


def _ply(path: Path) -> Any:
    return np.concatenate([np.empty((0, 3)), *(part.vertices for part in open_with_trimesh(path).dump())])


def _pcd(path: Path) -> Any:
    pypcd = import_extra("pypcd4", "pcd")
    content = read_bytes(path, MOST_ARRAY_BYTES)
    header = pypcd.MetaData.parse_header(content[: content.find(b"\nDATA")].decode(errors="replace").splitlines())
    _check_count(header.points)
    if header.points * sum(size * count for size, count in zip(header.size, header.count)) > MOST_ARRAY_BYTES:
        raise SkillplanError(f"It unpacks to more than the limit of {MOST_ARRAY_BYTES // MEGABYTE} MB.")
    if not {"x", "y", "z"} <= set(header.fields):
        raise SkillplanError(f"It needs the fields x, y and z, and has {listing(header.fields)}.")
    records = np.atleast_1d(pypcd.PointCloud.from_fileobj(io.BytesIO(content)).pc_data)
    if len(records) != header.points:
        raise SkillplanError(f"It promises {header.points:,} points and holds {len(records):,}.")
    return np.column_stack([records[axis] for axis in "xyz"])


def _text(path: Path) -> Any:
    """The columns headed x, y and z, or the first three of a file with no header."""
    from skillplan.formats.tables import read_table

    columns = read_table(path).columns
    names = [column.name.lstrip("/ ").lower() for column in columns]  # CloudCompare writes //X
    if len(columns) < 3 or (any(names) and any(names.count(axis) != 1 for axis in "xyz")):
        raise SkillplanError("A cloud needs three columns of numbers, headed x, y and z if there is a header.")
    axes = []
    for column in [columns[names.index(axis)] for axis in "xyz"] if any(names) else columns[:3]:
        unit = unit_named(column.unit or "m")
        if unit is None or unit.quantity != "length":
            raise SkillplanError(f"The column {column.heading!r} is not in a known unit of length.")
        axes.append(column.numbers() * unit.scale)
    return np.column_stack(axes)
