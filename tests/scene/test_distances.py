import pickle

import numpy as np
import pytest
import trimesh
from builders import as_mesh, random_pose
from scipy.spatial import KDTree

import skillplan as sp
from skillplan import demo
from skillplan.collision.checker import Checker

POSE = random_pose(np.random.default_rng(0))
POINTS = np.random.default_rng(1).uniform(-0.4, 0.4, (400, 3))  # in the obstacle's frame


def distances(obstacle, points=POINTS):
    return sp.Scene([obstacle.moved(POSE)]).distance(POSE.apply(points))


def signed_by_trimesh(mesh, points):
    return trimesh.proximity.closest_point_naive(mesh, points)[1] * np.where(mesh.contains(points), -1, 1)


@pytest.mark.parametrize(
    ("shape", "mesh", "error"),
    [
        (sp.Box((0.5, 0.3, 0.4)), trimesh.creation.box((0.5, 0.3, 0.4)), 1e-12),
        (sp.Cylinder(0.2, 0.5), trimesh.creation.cylinder(0.2, 0.5, sections=100), 1e-4),
        (sp.Sphere(0.3), trimesh.creation.icosphere(3, 0.3), 2e-3),
    ],
)
def test_primitives_equal_trimesh(shape, mesh, error):
    assert np.abs(distances(shape) - signed_by_trimesh(mesh, POINTS)).max() < error


def test_centres_axes_and_corners():
    assert distances(sp.Box((2, 4, 6)), [[0, 0, 0], [1, 2, 3], [4, 6, 3]]) == pytest.approx([-1, 0, 5])
    assert distances(sp.Cylinder(1, 4), [[0, 0, 0], [0, 0, 3], [0, 4, 6]]) == pytest.approx([-1, 1, 5])
    assert distances(sp.Sphere(1), [[0, 0, 0]]) == pytest.approx([-1])
    assert sp.Scene().distance([0, 0, 0]) == np.inf


@pytest.mark.parametrize("mesh", [trimesh.creation.torus(0.25, 0.12, 16, 8), trimesh.creation.icosphere(1, 0.3)])
def test_closed_meshes_equal_trimesh_even_on_their_surface(mesh):
    on_surface = np.vstack([mesh.vertices, mesh.triangles_center, mesh.vertices[mesh.edges].mean(axis=1)])
    assert np.abs(distances(as_mesh(mesh)) - signed_by_trimesh(mesh, POINTS)).max() < 3e-5
    assert np.abs(distances(as_mesh(mesh), on_surface)).max() < 3e-5


def test_a_mesh_drawn_on_a_grid_equals_the_box_on_that_grid():
    points = np.indices((9, 9, 9)).reshape(3, -1).T / 8 - 0.5
    mesh = as_mesh(trimesh.creation.box((0.5, 0.5, 0.5)).subdivide())
    assert np.allclose(sp.Scene([mesh]).distance(points), distances(sp.Box((0.5, 0.5, 0.5)), points), atol=3e-5)


def test_an_open_bin_and_a_room_have_no_inside():
    cube = trimesh.creation.box((0.6, 0.6, 0.6))
    for faces in (cube.faces[cube.face_normals[:, 2] < 0.5], cube.faces[:, ::-1]):
        mesh = trimesh.Trimesh(cube.vertices, faces)
        assert np.allclose(distances(as_mesh(mesh)), trimesh.proximity.closest_point_naive(mesh, POINTS)[1], atol=3e-5)


def test_overlapping_solids_in_one_mesh_are_solid_where_they_overlap():
    cube = trimesh.creation.box((0.6, 0.6, 0.6))
    assert distances(as_mesh(cube + cube.copy().apply_translation((0.1, 0.1, 0.1))), [[0, 0, 0]]) < 0


def test_triangles_with_no_area_and_many_copies_of_one():
    needles = sp.Mesh([[0, 0, 0], [1, 0, 0], [0.5, 0, 0]], [[0, 1, 2], [0, 0, 0]] * 500)
    assert distances(needles, [[0.5, 0.3, 0.4], [-1, 0, 0]]) == pytest.approx([0.5, 1], abs=3e-5)


@pytest.mark.parametrize("resolution", [0.002, 0.05])
def test_a_cloud_is_nearer_than_its_points_by_about_its_resolution(resolution):
    points = np.vstack([np.random.default_rng(2).normal(0, 0.1, (5000, 3)), [[1e9, 0, 0]]])
    queries = np.vstack([POINTS, points[:50]])
    nearer = KDTree(points).query(queries)[0] - distances(sp.PointCloud(points, resolution), queries)
    assert nearer.min() >= resolution / 2 - 1e-9 and nearer.max() <= resolution * (0.5 + np.sqrt(3))


def test_a_grid_interpolates_inside_and_is_occupied_outside():
    slope = np.array([0.48, -0.6, 0.64])
    grid = sp.DistanceGrid(np.moveaxis(np.indices((4, 7, 5)), 0, -1) * 0.1 @ slope - 1, 0.1)
    inside = (POINTS / 0.8 + 0.5) * (0.3, 0.6, 0.4)
    assert np.allclose(distances(grid, inside), inside @ slope - 1)
    empty = sp.DistanceGrid(np.full((4, 7, 5), 9.0), 0.1)
    to_border = distances(sp.Box((0.3, 0.6, 0.4)), POINTS - (0.15, 0.3, 0.2))
    assert np.allclose(distances(empty), -to_border)
    assert (distances(empty, [[0, 0, 0], [0.3, 0.6, 0.4], [1e300, 0, 0]]) < 1e-9).all()


def test_to_grid_samples_true_distances():
    scene = sp.Scene([as_mesh(trimesh.creation.icosphere(1, 0.1), pose=sp.Pose((0.1, 0, 0))), sp.Box((0.1, 0.2, 0.3))])
    grid = scene.to_grid((-1, -1, -1), (1, 1.01, 1), 0.05)
    assert grid.values.shape == (41, 42, 41) and grid.steepness < 1.001
    assert np.abs(sp.Scene([grid]).distance(POINTS) - scene.distance(POINTS)).max() < 0.05 * np.sqrt(3) / 2


def mixed_scene():
    rng, ball = np.random.default_rng(3), sp.Scene([sp.Sphere(0.05)])
    grids = [ball.moved("sphere 1", random_pose(rng)).to_grid([-2] * 3, [2] * 3, step) for step in (0.2, 0.25)]
    meshes = [trimesh.creation.icosphere(1, 0.2), trimesh.creation.torus(0.2, 0.05, 8, 4)]
    others = [as_mesh(meshes[0]), sp.PointCloud(rng.normal(0, 0.02, (50, 3))), as_mesh(meshes[1]), sp.Sphere(0.1)]
    return sp.Scene([*grids, *(shape.moved(random_pose(rng, 0.2)) for shape in others)], [("hand", "mesh 3")])


def test_a_scene_is_as_near_as_its_nearest_obstacle_and_survives_pickling():
    scene = mixed_scene()
    each = [sp.Scene([obstacle]).distance(POINTS) for obstacle in scene.obstacles]
    twin = pickle.loads(pickle.dumps(scene))
    assert np.array_equal(twin.distance(POINTS), np.min(each, axis=0))
    assert (twin.names, twin.allowed_contacts) == (scene.names, scene.allowed_contacts)


def test_moving_an_obstacle_leaves_the_old_scene_alone():
    scene = sp.Scene([as_mesh(trimesh.creation.box())], [("hand", "mesh 1")])
    moved = scene.moved("mesh 1", sp.Pose((2, 0, 0)))
    assert (scene.distance([0, 0, 0]), moved.distance([0, 0, 0])) == (-0.5, 1.5)
    assert moved.allowed_contacts == scene.allowed_contacts


def test_edits_that_would_go_unseen_are_refused():
    scene = mixed_scene()
    for array in (scene.obstacles[0].values, scene.obstacles[2].vertices, scene.obstacles[3].points):
        with pytest.raises(ValueError, match="read-only"):
            array *= 0.001
    with pytest.raises(AttributeError, match="make a new one"):
        scene.obstacles += (sp.Sphere(1),)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: sp.Scene([sp.Sphere(1, name="a")] * 2), "Several obstacles are named 'a'"),
        (lambda: sp.Scene([{"type": "box"}]), "Obstacle 1 must be"),
        (lambda: sp.Scene([sp.Sphere(1)], [("hand", "lid")]), "no obstacle 'lid'; it has: sphere 1"),
        (lambda: sp.Scene([sp.Sphere(1)], ["hand"]), "a pair"),
        (lambda: sp.PointCloud(np.empty((0, 3))), "1 to"),
        (lambda: sp.DistanceGrid(np.full((2, 2, 2), np.nan), 0.1), "NaN"),
        (lambda: sp.Scene().to_grid((0, 0, 0), (100, 100, 100)), "at most"),
        (lambda: sp.Scene().to_grid((1, 1, 1), (0, 0, 0)), "2 or more"),
    ],
)
def test_bad_scenes_are_refused(make, message):
    with pytest.raises(sp.SkillplanError, match=message):
        make()


def test_allowed_contacts_are_looked_up_without_a_search():
    class Name(str):
        comparisons = 0
        __hash__ = str.__hash__

        def __eq__(self, other):
            Name.comparisons += 1
            return str.__eq__(self, other)

    balls = [sp.Sphere(0.01, pose=sp.Pose((0.5, 0, 0)), name=Name(i)) for i in range(200)]
    scene = sp.Scene(balls, [("hand", str(i)) for i in range(1, 200, 2)] + [("forearm", "4")])
    robot = demo.robot()
    checker = Checker(robot, scene)
    assert Name.comparisons < 1000
    pairs = checker.arm.checks[checker.is_allowed]
    allowed = [(robot.body.names[link], checker.arm.bodies[body]["obstacle"]) for link, body in pairs]
    assert allowed == [("hand", i) for i in range(1, 200, 2)] + [("forearm", 4)]
