"""Solids as pixels, by a depth buffer.

Matplotlib's own 3D axes sort whole triangles, and so can draw an arm in front of the obstacle that it is behind.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from matplotlib.colors import to_rgb
from numpy.typing import NDArray

from skillplan.geometry.arrays import Bools, Floats
from skillplan.jit import kernel
from skillplan.viz.solids import Solid

_LIGHT = np.array([-0.3, 0.5, 0.81])  # towards it, in the camera's frame
_SAME_SURFACE = 0.015  # m of depth
_TIE = 1e-7  # m; of two surfaces in one plane the first wins throughout, where rounding would speckle them
_SHADOW = 0.9  # of the light that is left in one


@dataclass(frozen=True, eq=False)
class Camera:
    """An orthographic view. Its frame has u to the right, v up and w towards the viewer, in metres."""

    axes: Floats  # (3, 3): the rows are u, v and w in the world
    corner: Floats  # (u, v) at the lower left
    pitch: float  # m per pixel
    shape: tuple[int, int]  # rows, columns

    @classmethod
    def framing(cls, points: Floats, azimuth: float, elevation: float, shape: tuple[int, int]) -> Camera:
        """Look at `points` (N, 3) from angles in degrees, which mean what they do in matplotlib."""
        around, up = np.radians([azimuth, elevation])
        w = np.array([np.cos(up) * np.cos(around), np.cos(up) * np.sin(around), np.sin(up)])
        u = np.array([-np.sin(around), np.cos(around), 0.0])
        axes = np.array([u, np.cross(w, u), w])
        flat, pixels = points @ axes[:2].T, np.array(shape[::-1])
        low, high = flat.min(axis=0), flat.max(axis=0)
        pitch = float((np.maximum(1.12 * (high - low), 0.1) / pixels).max())
        return cls(axes, (low + high - pitch * pixels) / 2, pitch, shape)

    @property
    def extent(self) -> tuple[float, float, float, float]:
        """Left, right, bottom and top."""
        left, bottom = self.corner
        return left, left + self.pitch * self.shape[1], bottom, bottom + self.pitch * self.shape[0]

    @property
    def matrix(self) -> Floats:
        """(4, 4), from the world to column, row and w."""
        scale = np.array([[self.pitch], [self.pitch], [1.0]])
        return np.vstack([np.column_stack([self.axes, [*-self.corner, 0.0]]) / scale, [0.0, 0.0, 0.0, 1.0]])

    def flatten(self, points: Floats) -> Floats:
        """(u, v) of world points (..., 3)."""
        return points @ self.axes[:2].T

    def locate(self, points: Floats) -> Floats:
        """Column, row and w of world points (..., 3)."""
        matrix = self.matrix
        located: Floats = (points.reshape(-1, 3) @ matrix[:3, :3].T + matrix[:3, 3]).reshape(points.shape)
        return located


class Layer:
    """Some solids in the world, as a camera sees them.

    Attributes:
        depth: (rows, columns) w of the nearest surface; minus infinity where there is none.
    """

    def __init__(self, camera: Camera, solids: Sequence[Solid]) -> None:
        self.camera, self._solids = camera, solids
        self._triangles = np.concatenate([np.empty((0, 3, 3)), *(solid.vertices[solid.faces] for solid in solids)])
        self.depth = np.full(camera.shape, -np.inf)
        self._owners = np.full(camera.shape, -1, dtype=np.int32)
        _fill(camera.locate(self._triangles), self.depth, self._owners)

    @cached_property
    def pixels(self) -> NDArray[np.uint8]:
        """(rows, columns, 4) RGBA, shaded."""
        lit = self._normals @ self.camera.axes.T @ _LIGHT
        colours = np.reshape([to_rgb(solid.colour) for solid in self._solids], (-1, 3))
        colours = colours.repeat([len(solid.faces) for solid in self._solids], axis=0)
        palette = np.full((len(colours) + 1, 4), 255, dtype=np.uint8)
        palette[:-1, :3] = (255 * colours * (0.66 + 0.42 * lit[:, None])).clip(0, 255)
        palette[-1, 3] = 0
        return palette.take(self._owners, axis=0)

    def shadowed(self, casters: Sequence[Solid]) -> NDArray[np.uint8]:
        """`pixels`, with level surfaces darkened straight below some solids, which shows how high those are."""
        image = self.pixels.copy()
        if casters:
            sun = Camera.framing(np.vstack([solid.vertices for solid in casters]), -90.0, 90.0, (600, 600))
            to_sun = sun.matrix @ np.linalg.inv(self.camera.matrix)
            level = np.append(self._normals[:, 2] > 0.9, False)
            _darken(image, self.depth, self._owners, level, to_sun, Layer(sun, casters).depth)
        return image

    def hides(self, points: Floats) -> Bools:
        """Which world points (N, 3) lie behind these solids."""
        columns, rows, w = self.camera.locate(points).T
        height, width = self.camera.shape
        inside = (rows >= 0) & (rows < height) & (columns >= 0) & (columns < width)
        nearest = self.depth[rows.clip(0, height - 1).astype(int), columns.clip(0, width - 1).astype(int)]
        hidden: Bools = inside & (nearest > w + _SAME_SURFACE)
        return hidden

    @cached_property
    def _normals(self) -> Floats:
        """(F, 3) in the world, turned to the viewer, since files wind their triangles either way."""
        first, second, third = self._triangles.transpose(1, 0, 2)
        normals = np.cross(second - first, third - first)
        scales = np.sign(normals @ self.camera.axes[2]) / np.maximum(np.linalg.norm(normals, axis=1), 1e-30)
        unit: Floats = normals * scales[:, None]
        return unit


@kernel
def _fill(triangles: Floats, depth: Floats, owners: NDArray[np.int32]) -> None:
    """Give each pixel to the nearest triangle (F, 3, 3) that covers its centre."""
    height, width = depth.shape
    for face in range(len(triangles)):
        x, y, w = triangles[face, 0, 0], triangles[face, 0, 1], triangles[face, 0, 2]
        x1, y1, w1 = triangles[face, 1, 0] - x, triangles[face, 1, 1] - y, triangles[face, 1, 2] - w
        x2, y2, w2 = triangles[face, 2, 0] - x, triangles[face, 2, 1] - y, triangles[face, 2, 2] - w
        area = x1 * y2 - x2 * y1
        left, right = max(x + min(0.0, x1, x2), 0.0), min(x + max(0.0, x1, x2), width - 1.0)
        bottom, top = max(y + min(0.0, y1, y2), 0.0), min(y + max(0.0, y1, y2), height - 1.0)
        if not (abs(area) > 1e-9 and left <= right and bottom <= top):
            continue
        for row in range(int(bottom), int(top) + 1):
            for column in range(int(left), int(right) + 1):
                across, up = column + 0.5 - x, row + 0.5 - y
                first, second = (across * y2 - x2 * up) / area, (x1 * up - across * y1) / area
                nearness = w + first * w1 + second * w2
                if min(first, second, 1.0 - first - second) > -1e-9 and nearness > depth[row, column] + _TIE:
                    depth[row, column], owners[row, column] = nearness, face


@kernel
def _darken(
    image: NDArray[np.uint8], depth: Floats, owners: NDArray[np.int32], level: Bools, to_sun: Floats, heights: Floats
) -> None:
    """Dim the pixels of level triangles over which the sun, whose depth buffer is `heights`, sees something."""
    for row in range(depth.shape[0]):
        for column in range(depth.shape[1]):
            if not level[owners[row, column]]:
                continue
            w = depth[row, column]
            x = to_sun[0, 0] * column + to_sun[0, 1] * row + to_sun[0, 2] * w + to_sun[0, 3]
            y = to_sun[1, 0] * column + to_sun[1, 1] * row + to_sun[1, 2] * w + to_sun[1, 3]
            z = to_sun[2, 0] * column + to_sun[2, 1] * row + to_sun[2, 2] * w + to_sun[2, 3]
            if 0 <= x < heights.shape[1] and 0 <= y < heights.shape[0] and heights[int(y), int(x)] > z:
                for colour in range(3):
                    image[row, column, colour] = int(_SHADOW * image[row, column, colour])
