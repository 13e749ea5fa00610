"""Gaps between convex solids, against Coal. Called from Python, the routine runs uncompiled."""

import coal
import numpy as np
import pytest
import trimesh
from builders import random_pose
from oracles import coal_distance, coal_shape, distance_to_hull

import skillplan as sp
from skillplan.geometry.convex import BOX, CORNERS, CYLINDER, HULL, SOLID, separation

NO_VERTICES = np.empty((0, 3))
UP = (0.0, 0.0, 1.0)


def gap_between(a, a_vertices, b, b_vertices, pose, enough):
    """Each solid is a kind, a first and an end vertex, half extents and a padding."""
    solids = np.zeros(2, SOLID).view(np.recarray)
    for solid, fields, vertices, at in zip(solids, (a, b), (a_vertices, b_vertices), (sp.Pose(), pose)):
        solid.kind, _, _, solid.half, solid.padding = fields
        solid.count, solid.frames[0], solid.box = 1, at.frame, sp.Pose().frame
        solid.corners, solid.size = np.resize(vertices, (CORNERS, 3)).T, 2.0
    return separation(solids[0], solids[1], UP, enough, -np.inf)[0]


def random_solid(rng, kind):
    """As `gap_between` takes it, its vertices, and as Coal takes it."""
    a, b, c = 10 ** rng.uniform(-3, -0.5, 3)
    if kind == "box":
        return (BOX, 0, 0, (a, b, c), 0.0), NO_VERTICES, coal.Box(2 * a, 2 * b, 2 * c)
    if kind == "cylinder":
        return (CYLINDER, 0, 0, (a, a, b), 0.0), NO_VERTICES, coal.Cylinder(a, 2 * b)
    if kind == "sphere":
        return (BOX, 0, 0, (0.0, 0.0, 0.0), a), NO_VERTICES, coal.Sphere(a)
    hull = trimesh.convex.convex_hull(rng.normal(size=(20, 3)) * (a, b, c))
    model = coal_shape(hull)
    model.buildConvexRepresentation(False)
    return (HULL, 0, len(hull.vertices), UP, 0.0), np.array(hull.vertices), model.convex


@pytest.mark.parametrize("kind", ["hull", "box", "cylinder", "sphere"])
@pytest.mark.parametrize("aligned", [False, True])
def test_gaps_never_exceed_coals_and_come_close(kind, aligned):
    rng, apart = np.random.default_rng(0), 0
    for _ in range(150):
        a, a_vertices, coal_a = random_solid(rng, "box" if aligned else "hull")
        b, b_vertices, coal_b = random_solid(rng, kind)
        pose = sp.Pose(rng.integers(-2, 3, 3) * 0.05) if aligned else random_pose(rng, 0.1)
        gap = gap_between(a, a_vertices, b, b_vertices, pose, np.inf)
        exact = coal_distance(coal_a, coal_b, pose)
        assert gap <= max(exact, 0) + 1e-6
        if exact > 0:
            apart += 1
            assert gap >= 0.989 * exact - 3e-5
    assert 30 < apart < 150


def test_an_early_stop_still_underestimates():
    rng = np.random.default_rng(1)
    for _ in range(100):
        (a, a_vertices, coal_a), (b, b_vertices, coal_b) = random_solid(rng, "hull"), random_solid(rng, "cylinder")
        pose = random_pose(rng)
        exact = coal_distance(coal_a, coal_b, pose)
        if exact > 0.02:
            assert 0.01 <= gap_between(a, a_vertices, b, b_vertices, pose, 0.01) <= exact + 1e-6


@pytest.mark.parametrize("rank", [0, 1, 2])
def test_hulls_that_are_a_point_a_line_or_flat(rank):
    rng = np.random.default_rng(rank)
    for _ in range(50):
        vertices, pose = rng.normal(0, 0.1, (6, rank)) @ rng.normal(size=(rank, 3)), random_pose(rng)
        ball = BOX, 0, 0, (0.0, 0.0, 0.0), 0.01
        gap = gap_between((HULL, 0, 6, UP, 0.0), vertices, ball, NO_VERTICES, pose, np.inf)
        exact = distance_to_hull(vertices, np.array(pose.position)) - 0.01
        assert exact - 0.011 * abs(exact) - 3e-5 <= gap <= exact + 1e-6
