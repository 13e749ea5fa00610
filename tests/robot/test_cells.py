"""The collision model must contain the robot, inside as well as on its surface."""

import numpy as np
import pytest
import trimesh
from builders import as_mesh, box, random_pose, write_pointer
from oracles import Judge, distance_to_hull

import skillplan as sp
from skillplan import demo
from skillplan.robot import decomposition
from skillplan.robot.cells import cover

POSE = random_pose(np.random.default_rng(0))


def points_of(mesh, rng, count):
    """Vertices, points on the surface and, if the mesh is closed, points inside."""
    points = [rng.permutation(mesh.vertices)[:count], trimesh.sample.sample_surface(mesh, count, seed=0)[0]]
    if mesh.is_watertight:
        chords = (points[1] + rng.permutation(points[1])) / 2
        points.append(chords[mesh.contains(chords)])
    return np.vstack(points)


def assert_covered(points, cells, vertices):
    """By cells[0], which wraps the link, and by one of the others; each cell in turn by its sphere."""

    def holds(cell, point):
        return distance_to_hull(vertices[cell["first"] : cell["end"]], point) <= cell["padding"] + 1e-6

    for cell in cells:
        reach = np.linalg.norm(vertices[cell["first"] : cell["end"]] - cell["centre"], axis=1).max()
        assert reach + cell["padding"] <= cell["radius"] + 1e-12
    for point in points:
        nearest_first = cells[1:][np.linalg.norm(cells["centre"][1:] - point, axis=1).argsort()]
        assert holds(cells[0], point) and any(holds(cell, point) for cell in nearest_first)


def test_real_robots_lie_inside_their_cells_and_spheres(robot_name, real_robot, robot_files):
    robot, rng = real_robot(robot_name), np.random.default_rng(0)
    judge, body = Judge(*robot_files(robot_name), robot.joint_names), robot.body
    q = judge.random_joints(rng)
    (centres, radii), placed = robot.spheres(q), judge.link_matrices(q)
    assert set(body.names) == set(judge.links)
    for name, mesh in zip(judge.links, judge.meshes):
        points, record = points_of(mesh, rng, 60), body.links[body.names.index(name)]
        assert_covered(robot.mounts[name].pose.apply(points), body.cells[record["hull"] : record["end"]], body.vertices)
        world = trimesh.transform_points(np.vstack([points, mesh.vertices]), placed[name])
        assert (np.linalg.norm(world[:, None] - centres, axis=2) - radii).min(axis=1).max() < 1e-6


def spiky_ball():
    ball = trimesh.creation.icosphere(2, 0.3)
    return trimesh.Trimesh(ball.vertices * np.random.default_rng(0).uniform(0.7, 1, (162, 1)), ball.faces)


def bowl():
    ball = trimesh.creation.icosphere(2, 0.2)
    return trimesh.Trimesh(ball.vertices, ball.faces[ball.triangles_center[:, 2] < 0])


MESHES = {
    "ring": lambda: trimesh.creation.torus(0.2, 0.04, 16, 8),
    "spiky ball": spiky_ball,
    "open bowl": bowl,
    "flat ring": lambda: trimesh.creation.annulus(0.1, 0.2, 0.1).apply_scale((1, 1, 1e-9)),
    "one long triangle": lambda: trimesh.Trimesh([[0, 0, 0], [1, 0, 0], [0, 0.01, 0]], [[0, 1, 2]]),
}


@pytest.mark.parametrize("as_large", [False, True])
@pytest.mark.parametrize("name", MESHES)
def test_awkward_meshes_lie_inside_their_cells(name, as_large, monkeypatch):
    if as_large:
        monkeypatch.setattr(decomposition, "_LARGE_MESH", 0)
    mesh = MESHES[name]()
    covered = cover([as_mesh(mesh, pose=POSE)])
    assert_covered(POSE.apply(points_of(mesh, np.random.default_rng(0), 300)), *covered[:2])
    assert covered.cells["padding"][1:].max() < (0.011 if as_large else 0.01)


@pytest.mark.parametrize(
    ("shape", "exact"),
    [
        (sp.Box((0.6, 0.05, 0.001)), trimesh.creation.box((0.6, 0.05, 0.001))),
        (sp.Cylinder(0.05, 0.5), trimesh.creation.cylinder(0.05, 0.5, sections=101)),
        (sp.Cylinder(0.3, 0.01), trimesh.creation.cylinder(0.3, 0.01, sections=101)),
        (sp.Sphere(0.1), trimesh.creation.icosphere(3, 0.1)),
    ],
)
def test_primitives_lie_inside_their_cells(shape, exact):
    assert_covered(POSE.apply(points_of(exact, np.random.default_rng(0), 200)), *cover([shape.moved(POSE)])[:2])


def test_an_edited_robot_never_gets_its_old_cells(tmp_path):
    for length in (0.02, 0.04, 0.02):
        robot = sp.Robot.from_urdf(write_pointer(tmp_path, box(f"{length} 0.01 0.01")), "arm")
        assert np.ptp(robot.body.vertices[:, 0]) == pytest.approx(length)


def test_an_edited_mesh_never_gets_its_old_cells(tmp_path):
    urdf = write_pointer(tmp_path, '<collision><geometry><mesh filename="arm.stl"/></geometry></collision>')
    for length in (0.02, 0.04):
        trimesh.creation.box((length, 0.01, 0.01)).export(tmp_path / "arm.stl")
        assert np.ptp(sp.Robot.from_urdf(urdf, "arm").body.vertices[:, 0]) == pytest.approx(length)


def test_a_large_mesh_keeps_its_flat_sides_and_a_lone_spike():
    block = trimesh.creation.box((0.3, 0.1, 0.1)).subdivide(iterations=6)
    assert len(block.faces) > decomposition._LARGE_MESH
    spike = np.linalg.norm(block.vertices - [0.07, 0.01, 0.05], axis=1).argmin()
    block.vertices[spike, 2] += 0.02
    cells, vertices, _ = cover([as_mesh(block, pose=POSE)])
    surface = trimesh.sample.sample_surface(block, 200, seed=0)[0]
    assert_covered(
        POSE.apply(np.vstack([block.vertices[:8], block.vertices[spike], surface, surface / 2])), cells, vertices
    )
    assert -POSE.inverse().apply(vertices)[:, 2].min() + cells["padding"].max() < 0.052


@pytest.mark.parametrize("scale", [(1, 1, 0), (1, 0, 0), (0, 0, 0), (1000, 1000, 1e-7), (1000, 1e-3, 30)])
def test_the_quick_hull_of_a_sliver_contains_it(scale):
    points = POSE.apply(MESHES["ring"]().vertices * scale) + 100
    corners, directions = decomposition._wrapping(points), POSE.matrix[:3, :3]
    directions = np.hstack([directions, -directions, np.random.default_rng(0).normal(size=(3, 2000))])
    assert ((corners @ directions).max(axis=0) >= (points @ directions).max(axis=0)).all()


def test_a_held_mesh_is_cut_once_for_every_grasp_and_again_if_it_changes(monkeypatch, tmp_path):
    cut, decompose = [], decomposition.decompose
    arm, q, ring = demo.robot(), demo.starts()[0], MESHES["ring"]()
    own = len(arm.spheres(q)[1])
    monkeypatch.setattr("skillplan.storage.cache_folder", lambda: tmp_path)
    monkeypatch.setattr(decomposition, "decompose", lambda shape: cut.append(shape) or decompose(shape))
    for scale, pose, cuts in [(1.0, sp.Pose(), 1), (1.0, POSE, 1), (1.1, POSE, 2)]:
        centres, radii = arm.holding(sp.Mesh(ring.vertices * scale, ring.faces, pose=pose)).spheres(q)
        points = (arm.tool_pose(q) @ pose).apply(ring.vertices * scale)
        assert (np.linalg.norm(points[:, None] - centres[own:], axis=2) - radii[own:]).min(axis=1).max() < 1e-6
        assert sum(isinstance(shape, sp.Mesh) for shape in cut) == cuts
