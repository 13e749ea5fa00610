import numpy as np
import pytest

import skillplan as sp
from skillplan import demo
from skillplan.geometry.shapes import triangulate
from skillplan.viz import solids
from skillplan.viz.bands import tube_rings
from skillplan.viz.raster import Camera, Layer


def ray_depths(camera, triangles):
    """The nearest hit of each pixel's ray, by solving for it in the world."""
    rows, columns = np.indices(camera.shape)
    flat = camera.corner + camera.pitch * (np.stack([columns, rows], axis=-1) + 0.5)
    origins, nearest = flat @ camera.axes[:2], np.full(camera.shape, -np.inf)
    for a, b, c in triangles:
        s, t, w = np.moveaxis((origins - a) @ np.linalg.inv([b - a, c - a, -camera.axes[2]]), -1, 0)
        nearest = np.where((s >= 0) & (t >= 0) & (s + t <= 1), np.maximum(nearest, w), nearest)
    return nearest


@pytest.mark.parametrize("seed", range(5))
def test_the_depth_buffer_equals_ray_casting(seed):
    rng = np.random.default_rng(seed)
    vertices = rng.normal(size=(60, 3))
    camera = Camera.framing(vertices[:6], *rng.uniform(-90, 90, 2), (30, 45))  # so that many leave the picture
    depth = Layer(camera, [solids.Solid(vertices, np.arange(60).reshape(-1, 3))]).depth
    assert np.isfinite(depth).any()
    np.testing.assert_allclose(depth, ray_depths(camera, vertices.reshape(-1, 3, 3)), atol=1e-8)


def test_the_view_from_above_is_a_map():
    points = np.array([[0.1, 0.2, 0.3], [-1.0, 2.0, 5.0]])
    np.testing.assert_allclose(Camera.framing(points, -90, 90, (9, 9)).flatten(points), points[:, :2], atol=1e-12)


def test_a_shadow_lies_straight_below():
    floor, lamp = sp.Box((2, 2, 0.1)), sp.Box((0.2, 0.2, 0.2), pose=sp.Pose((0.3, 0.2, 0.5)))
    floor, lamp = solids.placed_obstacles(sp.Scene([floor, lamp])).values()
    camera = Camera.framing(floor.vertices, -50, 30, (200, 200))
    layer = Layer(camera, [floor])
    rows, columns = np.nonzero((layer.shadowed([lamp]) != layer.pixels).any(axis=2))
    np.testing.assert_allclose([columns.mean(), rows.mean()], camera.locate(np.array([0.3, 0.2, 0.05]))[:2], atol=1)


def test_the_tube_holds_95_percent_of_motions(skill):
    route, index = skill.routes[0], len(skill.routes[0].phases) // 4
    ring = tube_rings(route, 200)[index] - route.positions[index]
    across = np.linalg.svd(ring)[2][:2]
    offsets = np.random.default_rng(0).multivariate_normal(np.zeros(3), route.covariances[index, :3, :3], 20_000)
    shape = 2 * np.cov((ring @ across.T).T, bias=True)  # of the ellipse through the ring's points
    radii = np.einsum("ni,ij,nj->n", offsets @ across.T, np.linalg.inv(shape), offsets @ across.T)
    assert np.mean(radii <= 1) == pytest.approx(0.95, abs=0.01)


def test_a_large_cloud_is_coarsened_without_losing_a_stray_point():
    points = np.vstack([np.random.default_rng(0).uniform(0, 1, (100_000, 3)), [3.0, 3.0, 3.0]])
    (solid,) = solids.obstacle_solids(sp.Scene([sp.PointCloud(points)])).values()
    assert len(solid.faces) <= 12 * 30_000
    assert np.abs(solid.vertices - 3).max(axis=1).min() < 0.05


def test_a_grid_is_drawn_where_its_obstacles_are():
    ball = sp.Scene([sp.Sphere(0.1, pose=sp.Pose((0.5, 0, 0.2)))])
    (solid,) = solids.placed_obstacles(sp.Scene([ball.to_grid((0.3, -0.2, 0), (0.7, 0.2, 0.4), 0.01)])).values()
    assert np.abs(ball.distance(solid.vertices)).max() < 0.015


def test_a_held_object_is_drawn_at_the_tool():
    robot = demo.robot().holding(sp.Sphere(0.02, pose=sp.Pose((0, 0, 0.05)), name="egg"))
    egg = solids.placed(solids.link_solids(robot), robot.link_poses(demo.starts()[0]))["egg"]
    np.testing.assert_allclose(egg.vertices.mean(axis=0), robot.tool_pose(demo.starts()[0]).apply([0, 0, 0.05]))


def test_real_robots_are_drawn_even_without_their_visual_meshes(real_robot, robot_name):
    robot = real_robot(robot_name)
    assert solids.link_solids(robot).keys() >= robot.description.collision.keys()


@pytest.mark.parametrize("shape", [sp.Box((0.1, 0.2, 0.3)), sp.Sphere(0.2), sp.Cylinder(0.1, 0.5)])
def test_a_primitive_is_drawn_at_its_own_size(shape):
    (solid,) = solids.obstacle_solids(sp.Scene([shape])).values()
    np.testing.assert_allclose(solid.vertices[solid.faces], np.take(*triangulate(shape), axis=0), atol=1e-12)
