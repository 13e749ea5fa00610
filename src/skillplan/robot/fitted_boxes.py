"""A tree for a link's mesh, with each box turned to fit its triangles.

Around a joint, curved surfaces run side by side a millimetre or two apart. Aligned boxes must be about that small to
tell them apart, while turned boxes may be ten times as long.
"""

import numpy as np
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components
from scipy.spatial.transform import Rotation

from skillplan.geometry.arrays import Bools, Floats, Ints, Records
from skillplan.geometry.box_tree import BoxTree, triangle_tree
from skillplan.geometry.shapes import Mesh

_ROUNDING = 1e-6  # of a box's size, to allow for an orientation in single precision


def fitted_tree(mesh: Mesh) -> BoxTree:
    triangles = mesh.vertices[mesh.faces]
    tree = triangle_tree(triangles, _seed_faces(mesh))
    children, is_leaf = tree.nodes["children"], tree.nodes["children"] == 0
    levels = [np.zeros(1, np.int64)]
    while (branches := levels[-1][~is_leaf[levels[-1]]]).size:
        levels.append((children[branches, None] + np.arange(2)).ravel())
    # From the deepest level up, each triangle climbs from its leaf through the nodes that hold it.
    parents, depths = np.zeros((2, len(children)), np.int64)
    parents[children[~is_leaf]] = parents[children[~is_leaf] + 1] = np.flatnonzero(~is_leaf)
    for depth, level in enumerate(levels):
        depths[level] = depth
    holders, triangles = np.flatnonzero(is_leaf), triangles[tree.nodes["corner"][is_leaf] // 3]
    for depth in range(len(levels) - 1, 0, -1):
        rows = np.flatnonzero(depths[holders] == depth)
        rows = rows[np.argsort(holders[rows])]
        _fit(tree.nodes, holders[rows], triangles[rows])
        holders[rows] = parents[holders[rows]]
    return tree


def _fit(nodes: Records, holders: Ints, triangles: Floats) -> None:
    """Turn nodes to the principal axes of their triangles (F, 3, 3), whose `holders` (F,) are sorted, if that helps."""
    indices, firsts, groups = np.unique(holders, return_index=True, return_inverse=True)
    corners = triangles - nodes["centre"][holders, None]
    areas = np.linalg.norm(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]), axis=1) + 1e-30
    weights, centres = areas / np.add.reduceat(areas, firsts)[groups], corners.mean(axis=1)
    means = np.add.reduceat(weights[:, None] * centres, firsts)
    moments = (corners.swapaxes(1, 2) @ corners + 9 * centres[:, :, None] * centres[:, None]) / 12
    axes = np.linalg.eigh(
        np.add.reduceat(weights[:, None, None] * moments, firsts) - means[:, :, None] * means[:, None]
    )[1]
    axes[:, :, 2] = np.cross(axes[:, :, 0], axes[:, :, 1])
    along = corners @ axes[groups]
    lower, upper = np.minimum.reduceat(along.min(axis=1), firsts), np.maximum.reduceat(along.max(axis=1), firsts)
    half = (upper - lower) / 2
    half += _ROUNDING * np.linalg.norm(half, axis=1, keepdims=True)
    helps = _surface(half) < _surface(nodes["half"][indices])
    turned = indices[helps]
    if helps.any():
        nodes["centre"][turned] += np.einsum("nij,nj->ni", axes, (lower + upper) / 2)[helps]
        nodes["half"][turned], nodes["orientation"][turned] = half[helps], Rotation.from_matrix(axes[helps]).as_quat()


def _surface(half: Floats) -> Floats:
    return np.asarray((half * np.roll(half, 1, axis=1)).sum(axis=1))


def _seed_faces(mesh: Mesh) -> Bools:
    """Marks one face (F,) of each connected piece of a mesh."""
    count, corners = len(mesh.vertices), np.unique(mesh.vertices, axis=0, return_inverse=True)[1].ravel()[mesh.faces]
    edges = coo_matrix((np.ones(corners.size), (corners.ravel(), np.roll(corners, 1, axis=1).ravel())), (count, count))
    pieces = connected_components(edges, directed=False)[1][corners[:, 0]]
    return np.isin(np.arange(len(pieces)), np.unique(pieces, return_index=True)[1])
