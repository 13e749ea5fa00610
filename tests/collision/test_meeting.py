"""Where a scene meets a robot: frames, units, and clouds that show the robot."""

import numpy as np
import pytest
import trimesh

import skillplan as sp
from skillplan import demo
from skillplan.geometry.shapes import triangulate

START = demo.starts()[0]
RAISED = sp.Pose((1.0, 2.0, 0.8), (0, 0, 1, 1))
CELL = """<robot name="cell"><link name="floor"/><link name="base"/><link name="head"/>
    <link name="arm"><collision><geometry><box size="0.6 0.05 0.05"/></geometry></collision></link>
    <link name="torch"><visual><origin xyz="0.4 0 0"/><geometry><box size="0.2 0.02 0.02"/></geometry></visual></link>
    <joint name="bolt" type="fixed"><parent link="floor"/><child link="base"/><origin xyz="0 0 1" rpy="0 0 2"/></joint>
    <joint name="turn" type="continuous"><parent link="base"/><child link="arm"/><axis xyz="0 0 1"/></joint>
    <joint name="pan" type="continuous"><parent link="base"/><child link="head"/><axis xyz="0 0 1"/></joint>
    <joint name="clamp" type="fixed"><parent link="arm"/><child link="torch"/></joint></robot>"""


@pytest.fixture
def cell(tmp_path):
    (tmp_path / "cell.urdf").write_text(CELL)
    (tmp_path / "cell.srdf").write_text('<robot><virtual_joint parent_frame="odom" child_link="floor"/></robot>')
    return lambda **options: sp.Robot.from_urdf(tmp_path / "cell.urdf", "arm", tmp_path / "cell.srdf", **options)


def ball_in(frame, **more):
    ball = {"id": "ball", "header": {"frame_id": frame}, "pose": {"position": [0.45, 0, 0]}}
    ball["primitives"] = [{"type": "sphere", "dimensions": [0.02]}]
    return sp.Scene.from_dict({"world": {"collision_objects": [ball]}, **more})


def is_free(robot, q, scene):
    return sp.check(sp.Trajectory(robot.joint_names, [0, 1], [q, q]), robot, scene).ok


@pytest.mark.parametrize("frame", ["floor", "/base", "head", "world", "odom", ""])
def test_a_frame_is_where_the_robot_has_it(cell, frame, tmp_path):
    robot = cell(base=RAISED, rest={"pan": 0.7})
    expected = robot.link_poses([0.0]).get(frame.lstrip("/"), sp.Pose()).apply((0.45, 0, 0))
    ball_in(frame).save(tmp_path / "saved.json")
    for scene in (ball_in(frame), sp.Scene.load(tmp_path / "saved.json"), sp.Scene(ball_in(frame).obstacles)):
        assert sp.fit_scene(scene, robot).distance(expected) == pytest.approx(-0.02)


def test_an_object_with_no_frame_is_in_the_planning_frame(cell):
    listed = [{"header": {"frame_id": "base"}, "child_frame_id": "base", "transform": {}}]
    scene = sp.fit_scene(ball_in("", fixed_frame_transforms=listed), cell())
    assert scene.obstacles[0].pose == sp.fit_scene(ball_in("base"), cell()).obstacles[0].pose


@pytest.mark.parametrize(("frame", "complaint"), [("base_link", "lacks"), ("torch", "moves"), ("head", "moves")])
def test_a_frame_with_no_known_pose_is_refused(cell, frame, complaint):
    with pytest.raises(sp.SkillplanError, match=f"{frame}.*{complaint}"):
        is_free(cell(), [0.0], ball_in(frame))


def test_a_grid_keeps_the_frame_of_its_scene():
    assert ball_in("base").to_grid((0, 0, 0), (1, 1, 1), 0.5).frame_id == "base"
    with pytest.raises(sp.SkillplanError, match="several frames"):
        sp.Scene([*ball_in("base").obstacles, sp.Sphere(1)]).distance((0, 0, 0))


def test_a_tool_that_is_only_drawn_is_checked(cell):
    assert not is_free(cell(), [0.0], ball_in("base"))
    assert is_free(cell(), [0.5], ball_in("base"))


def box(size, at, factor=1.0, **more):
    return sp.Box(np.multiply(size, factor), pose=sp.Pose(np.multiply(at, factor)), **more)


def as_mesh(shape):
    vertices, faces = triangulate(shape)
    return sp.Mesh(shape.pose.apply(vertices), faces)


def surface_points(shapes, spacing, rng):
    meshes = [trimesh.Trimesh(one.vertices, one.faces) for one in map(as_mesh, shapes)]
    return np.vstack(
        [trimesh.sample.sample_surface(m, int(m.area / spacing**2) + 1, seed=int(rng.integers(99)))[0] for m in meshes]
    )


TABLE, POST = ((1.6, 1.2, 0.04), (0, 0, -0.02)), ((0.05, 0.05, 0.3), (0.35, 0.1, 0.15))


@pytest.mark.parametrize("factor", [1 / 0.0254, 100, 1000, 0.01, 0.001])
@pytest.mark.parametrize("layout", [[POST], [TABLE, POST]])
@pytest.mark.parametrize("form", ["boxes", "compound", "meshes", "cloud", "saved"])
def test_a_scene_in_another_unit_is_refused(factor, layout, form, tmp_path):
    shapes = [box(*one, factor) for one in layout]
    if form == "cloud":
        points = surface_points(shapes, 0.03 * factor, np.random.default_rng(0))
        shapes = [sp.PointCloud(points[np.linalg.norm(points, axis=1) > 0.1 * factor])]
    scene = sp.Scene(
        {"compound": lambda: [sp.Compound(shapes)], "meshes": lambda: map(as_mesh, shapes)}.get(form, lambda: shapes)()
    )
    if form == "saved":
        scene.save(tmp_path / "scene.json")
        scene = sp.Scene.load(tmp_path / "scene.json")
    with pytest.raises(sp.SkillplanError, match=r"looks? like"):
        is_free(demo.robot(), START, scene)


@pytest.mark.parametrize("factor", [100, 1000])
def test_one_position_in_another_unit_is_refused_unless_vouched_for(factor):
    def scene(**more):
        return sp.Scene([box(*TABLE), box(POST[0], np.multiply(POST[1], factor), name="post", **more)])

    with pytest.raises(sp.SkillplanError, match="'post'"):
        sp.fit_scene(scene(), demo.robot())
    vouched = scene(in_metres=True)
    assert sp.fit_scene(vouched, demo.robot()) is vouched


@pytest.mark.parametrize(
    "shapes",
    [
        [box((200, 200, 0.1), (0, 0, -0.05)), box((0.4, 30, 6), (12, 0, 3))],
        [box(*TABLE), *(box((1, 3, 5), (x, 4, 2.5)) for x in range(-60, 60, 3))],
        [box((0.1, 8, 3), (6, 0, 1.5))],
        [sp.Sphere(0.2, pose=sp.Pose((5, 5, 5)))],
        [as_mesh(box((6, 8, 3), (1, 0, 1.4)))],
    ],
    ids=["hall", "warehouse", "a far wall", "a far ball", "a room as a mesh"],
)
def test_large_scenes_in_metres_pass(shapes):
    scene = sp.Scene(shapes)
    assert sp.fit_scene(scene, demo.robot()) is scene


def image_of_the_robot(noise, rng):
    robot = demo.robot()
    poses = robot.link_poses(START)
    shapes = [
        one.moved(poses[link] @ one.pose) for link, solid in robot.description.solids.items() for one in solid.read()
    ]
    points = surface_points(shapes, 0.006, rng)
    return points + rng.normal(0, noise, points.shape)


def plate(distance):
    """Points of a plate that lies flat, `distance` above the robot's highest point."""
    image = image_of_the_robot(0.0, np.random.default_rng(1))
    top = image[image[:, 2].argmax()]
    return np.mgrid[-0.2:0.2:0.006, -0.2:0.2:0.006, distance : distance + 1].reshape(3, -1).T + top


@pytest.mark.parametrize("noise", [0.0, 0.003])
def test_a_cloud_loses_the_robot_and_keeps_what_is_beside_it(noise):
    robot, rng = demo.robot(), np.random.default_rng(0)
    real = np.vstack([plate(0.022), surface_points([box((1, 1, 0.01), (0, 0, -0.005))], 0.01, rng)])
    real = real[np.linalg.norm(real, axis=1) > 0.1]
    points = np.vstack([image_of_the_robot(noise, rng), real])
    scene = sp.Scene([sp.PointCloud(RAISED.inverse().apply(points), pose=RAISED)])
    assert is_free(robot, START, scene)
    plan = sp.move(robot, START, START + np.array([0.3, 0, 0, 0, 0, 0]), scene)
    assert plan.ok
    assert plan.scene.distance(real).max() <= 0


@pytest.mark.parametrize("shows_robot", [False, True])
@pytest.mark.parametrize("depth", [0.002, 0.02, 0.1])
def test_an_obstacle_that_the_arm_is_in_is_not_taken_for_the_arm(shows_robot, depth):
    image = image_of_the_robot(0.002, np.random.default_rng(0))[: None if shows_robot else 0]
    assert not is_free(demo.robot(), START, sp.Scene([sp.PointCloud(np.vstack([image, plate(-depth)]))]))


def test_a_small_cloud_that_touches_the_arm_is_an_object():
    image = image_of_the_robot(0.0, np.random.default_rng(0))
    pebble = image[np.linalg.norm(image - image[image[:, 2].argmax()], axis=1) < 0.02]
    assert not is_free(demo.robot(), START, sp.Scene([sp.PointCloud(pebble)]))
