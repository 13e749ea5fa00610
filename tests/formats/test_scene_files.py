import copy
import json

import numpy as np
import pypcd4
import pytest
import trimesh
import yaml
from scipy.spatial.transform import Rotation

import skillplan as sp
from skillplan import demo

TURN = Rotation.from_euler("xyz", (0.3, -0.5, 1.1)).as_quat().tolist()
PROBES = np.random.default_rng(0).uniform(-0.6, 0.6, (200, 3))
CLOUD = np.random.default_rng(1).uniform(-0.3, 0.3, (50, 3)).astype(np.float32).astype(float)
BOX = {"type": "box", "position": [0.1, 0.2, 0.3], "quat_xyzw": TURN, "size": [0.1, 0.2, 0.001], "name": "plate"}
SCENE = {
    "obstacles": [
        BOX,
        {"type": "sphere", "position": [-0.3, 0, 0], "radius": 0.05},
        {"type": "cylinder", "position": [0, -0.3, 0], "radius": 0.03, "length": 0.4},
    ],
    "allowed_contacts": [["hand", "plate"]],
}


def assert_same(scene, other):
    np.testing.assert_allclose(scene.distance(PROBES), other.distance(PROBES), atol=1e-7)


def load(tmp_path, name, content):
    path = tmp_path / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return sp.Scene.load(path)


def test_a_dict_gives_the_shapes_that_it_lists():
    before = copy.deepcopy(SCENE)
    scene = sp.Scene.from_dict(SCENE)
    box = sp.Box((0.1, 0.2, 0.001), pose=sp.Pose((0.1, 0.2, 0.3), TURN))
    others = [sp.Sphere(0.05, pose=sp.Pose((-0.3, 0, 0))), sp.Cylinder(0.03, 0.4, pose=sp.Pose((0, -0.3, 0)))]
    assert_same(scene, sp.Scene([box, *others]))
    assert scene.allowed_contacts == (("hand", "plate"),)
    assert before == SCENE


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("bom.json", json.dumps(SCENE, indent=2).replace("\n", "\r\n").encode("utf-8-sig")),
        ("wide.JSON", json.dumps(SCENE).encode("utf-16")),
        ("plain.yml", "# a note\n---\n" + yaml.safe_dump(SCENE).replace("0.001", "1e-3") + "---\n"),
        ("wide.yaml", yaml.safe_dump(SCENE).encode("utf-16")),
        ("json.yaml", json.dumps(SCENE).replace('"box"', '"Box"')),
    ],
    ids=lambda value: value if len(value) < 12 else "",
)
def test_resavings_give_the_same_scene(tmp_path, name, content):
    assert_same(load(tmp_path, name, content), sp.Scene.from_dict(SCENE))


def test_millimetres_are_converted_if_stated_and_refused_if_not():
    document = copy.deepcopy(SCENE)
    for entry in document["obstacles"]:
        entry |= {key: (1e3 * np.array(entry[key])).tolist() for key in entry.keys() - {"type", "name", "quat_xyzw"}}
    assert_same(sp.Scene.from_dict(document | {"units": "mm"}), sp.Scene.from_dict(SCENE))
    with pytest.raises(sp.SkillplanError, match="looks like millimetres"):
        sp.fit_scene(sp.Scene.from_dict(document), demo.robot())


@pytest.mark.parametrize(
    ("document", "complaint"),
    [
        ([BOX], "must be a mapping"),
        ({}, 'needs a list of "obstacles"'),
        ({"obstacle": [BOX]}, "did you mean 'obstacles'"),
        ({"obstacles": [], "boxes": [BOX]}, "unknown key 'boxes'"),
        ({"obstacles": BOX}, "must be a list"),
        ({"obstacles": [BOX], "units": "deg"}, '"units" must be'),
        ({"obstacles": [BOX, BOX]}, "named 'plate'"),
        ({"obstacles": [BOX], "allowed_contacts": [["hand", "lid"]]}, "no obstacle 'lid'"),
        ({"obstacles": [BOX], "allowed_contacts": ["hand", "plate"]}, "pair of names"),
        ({"obstacles": [BOX | {"type": "capsule"}]}, "Obstacle 'plate'.*not 'capsule'"),
        ({"obstacles": [BOX | {"quat_wxyz": TURN}]}, "did you mean 'quat_xyzw'"),
        ({"obstacles": [BOX | {"radius": 1}]}, "unknown key 'radius'"),
        ({"obstacles": [BOX | {"size": [1, 0, 1]}]}, "above 0"),
        ({"obstacles": [BOX | {"position": [1, None, 1]}]}, "NaN"),
        ({"obstacles": [{"type": "sphere", "radius": 1}]}, 'Obstacle 1: It has no "position"'),
        ({"obstacles": [{"type": "cloud", "points": [[0, 0, 0]], "scale": 2}]}, "either"),
        ({"obstacles": [{"type": "mesh", "file": "gone.stl"}]}, "Cannot read gone.stl"),
        ({"obstacles": [BOX] * 100_001}, "the limit is 100,000"),
    ],
)
def test_nothing_unknown_is_skipped(document, complaint):
    with pytest.raises(sp.SkillplanError, match=complaint):
        sp.Scene.from_dict(document)


ALIAS_BOMB = "a0: &a0 [1, 1]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(60))


@pytest.mark.parametrize(
    ("name", "content", "complaint"),
    [
        ("twice.json", '{"obstacles": [{}], "obstacles": []}', "twice"),
        ("twice.yaml", "obstacles: [{}]\nobstacles: []", "twice"),
        ("two.yaml", "obstacles: []\n---\nobstacles: [{}]", "one YAML document, not 2"),
        ("empty.json", "", "is empty"),
        ("cut.json", json.dumps(SCENE)[:-9], "line 1 column"),
        ("deep.json", "[" * 1_000_000, "nested too deeply"),
        ("deep.yaml", "- " * 1_000_000, "nested more than"),
        ("bomb.yaml", ALIAS_BOMB, "aliases expand"),
        ("loop.yaml", "obstacles: &a [*a]", "aliases expand"),
        ("code.yaml", "obstacles: !!python/object/apply:print []", "constructor"),
        ("many.obj", "v 0 0 0" + "\nf 1" * 5_000_001, "past the limit"),
        ("many.ply", "ply\nelement vertex 99000000\nend_header\n", "past the limit"),
        ("scene.sdf", "<sdf/>", "must end in one of"),
    ],
    ids=lambda value: value if len(value) < 12 else "",
)
def test_faulty_files_are_refused_by_name(tmp_path, name, content, complaint):
    with pytest.raises(sp.SkillplanError, match=complaint) as refusal:
        load(tmp_path, name, content)
    assert name in str(refusal.value)
    assert "\n" not in str(refusal.value)


@pytest.mark.parametrize("suffix", [".json", ".yaml", ".stl", ".ply", ".pcd", ".npy", ".xyz"])
def test_oversized_files_are_refused_unread(tmp_path, suffix):
    with (tmp_path / f"big{suffix}").open("wb") as file:
        file.truncate(10**9)
    with pytest.raises(sp.SkillplanError, match="limit"):
        sp.Scene.load(tmp_path / f"big{suffix}")


@pytest.mark.parametrize("suffix", [".json", ".yaml"])
def test_every_kind_of_obstacle_survives_saving(tmp_path, suffix):
    pose, ball = sp.Pose((0.1, 0, 0.2), TURN), trimesh.creation.icosphere(1, 0.1)
    small = sp.Scene.from_dict(SCENE)
    sampled = [
        sp.Mesh(ball.vertices, ball.faces, pose=pose, name='no: "1e3"'),
        sp.PointCloud(CLOUD, 0.02, pose=pose, name="1e3"),
        small.to_grid((-0.7, -0.7, -0.7), (0.7, 0.7, 0.7), 0.05),
    ]
    scene = sp.Scene([*small.obstacles, *sampled], small.allowed_contacts)
    scene.save(tmp_path / f"scene{suffix}")
    again = sp.Scene.load(tmp_path / f"scene{suffix}")
    assert (again.names, again.allowed_contacts) == (scene.names, scene.allowed_contacts)
    for before, after in zip(scene.obstacles, again.obstacles):
        assert_same(sp.Scene([before]), sp.Scene([after]))
    assert len(list(tmp_path.glob("scene.*.npy"))) == 1


def mesh_bytes(kind, size=(0.1, 0.2, 0.3)):
    box = trimesh.creation.box(size)
    content = box.export(file_type="ply", encoding="ascii") if kind == "ply_ascii" else box.export(file_type=kind)
    return content.encode() if isinstance(content, str) else content


@pytest.mark.parametrize("kind", ["stl", "stl_ascii", "obj", "ply", "ply_ascii", "glb", "dae"])
def test_mesh_files(tmp_path, kind):
    outside = PROBES[np.abs(PROBES).max(axis=1) > 0.16]
    scene = load(tmp_path, f"crate.{kind[:3]}", mesh_bytes(kind))
    assert scene.names == ("crate",)
    np.testing.assert_allclose(
        scene.distance(outside), sp.Scene([sp.Box((0.1, 0.2, 0.3))]).distance(outside), atol=1e-6
    )


@pytest.mark.parametrize("kind", ["stl", "stl_ascii", "ply", "ply_ascii", "glb", "dae"])
def test_a_mesh_that_was_cut_short_is_refused(tmp_path, kind):
    content = mesh_bytes(kind)
    for end in range(1, len(content) - 12, 11):
        with pytest.raises(sp.SkillplanError):
            load(tmp_path, f"crate.{kind[:3]}", content[:end])


def test_a_mesh_in_millimetres_needs_a_scale(tmp_path):
    with pytest.raises(sp.SkillplanError, match="looks like millimetres"):
        sp.fit_scene(load(tmp_path, "crate.stl", mesh_bytes("stl", (100, 200, 300))), demo.robot())
    scene = load(tmp_path, "s.yaml", "obstacles: [{type: mesh, file: crate.stl, scale: 1e-3, position: [1, 0, 0]}]")
    assert scene.distance([0, 0, 0]) == pytest.approx(0.95)


def save_cloud(path, kind):
    holed = np.vstack([CLOUD, [np.nan] * 3])
    if path.suffix == ".pcd":
        pypcd4.PointCloud.from_xyzi_points(np.c_[holed, holed[:, 0]]).save(path, pypcd4.Encoding(kind))
    elif path.suffix == ".ply":
        path.write_bytes(trimesh.PointCloud(CLOUD).export(file_type="ply", encoding=kind))
    elif path.suffix == ".npy":
        np.save(path, holed.reshape(3, 17, 3))
    elif path.suffix == ".xyz":
        np.savetxt(path, np.c_[holed, holed])
    else:
        np.savetxt(path, 1e3 * CLOUD[:, ::-1], delimiter=";", header="Z [mm];Y [mm];X [mm]", comments="")


COUNTED_CLOUDS = ["ascii.pcd", "binary.pcd", "binary_compressed.pcd", "ascii.ply", "binary.ply", "depth.npy"]


@pytest.mark.parametrize("name", [*COUNTED_CLOUDS, "normals.xyz", "headed.csv"])
def test_cloud_files(tmp_path, name):
    path = tmp_path / name
    save_cloud(path, path.stem)
    np.testing.assert_allclose(sp.Scene.load(path).obstacles[0].points, CLOUD, atol=1e-7)


@pytest.mark.parametrize("name", COUNTED_CLOUDS)
@pytest.mark.filterwarnings("ignore:loadtxt")
def test_a_cloud_that_was_cut_short_is_refused(tmp_path, name):
    path = tmp_path / name
    save_cloud(path, path.stem)
    content = path.read_bytes()
    for end in range(1, len(content) - 50, 16):
        with pytest.raises(sp.SkillplanError):
            load(tmp_path, name, content[:end])


@pytest.mark.parametrize("encoding", ["ascii", "binary_little_endian"])
def test_a_ply_cloud_with_the_empty_faces_and_the_camera_that_pcl_adds(tmp_path, encoding):
    header = f"ply\nformat {encoding} 1.0\ncomment PCL generated\nelement vertex {len(CLOUD)}\n"
    header += "property float x\nproperty float y\nproperty float z\nelement face 0\n"
    header += "element camera 1\nproperty float view_px\nproperty int viewportx\nend_header\n"
    text = "".join(f"{x} {y} {z}\n" for x, y, z in CLOUD) + "0 0\n"
    body = text.encode() if encoding == "ascii" else CLOUD.astype("<f4").tobytes() + bytes(8)
    np.testing.assert_allclose(load(tmp_path, "c.ply", header.encode() + body).obstacles[0].points, CLOUD, atol=1e-7)


def scene_text(own_pose="", subframes=""):
    def shape(kind, sizes, position, turn="0 0 0 1"):
        return f"{kind}\n{sizes}\n{position}\n{turn}\n0 0 0 0\n"

    plate = shape("box", "0.1 0.2 0.001", "0.1 0.2 0.3", " ".join(map(str, TURN)))
    pair = shape("sphere", "0.05", "-0.3 0 0") + shape("cylinder", "0.03 0.4", "0 -0.3 0")
    sheet = shape("mesh", "3 1\n1 0 9\n0 1 9\n0 0 9\n0 1 2", "0 0 0")
    objects = [("the plate", 1, plate), ("pair", 2, pair), ("sheet", 1, sheet)]
    return "(noname)+\n" + "".join(f"* {name}\n{own_pose}{n}\n{body}{subframes}" for name, n, body in objects) + ".\n"


def test_moveit_scene_text_in_both_layouts(tmp_path):
    old = load(tmp_path, "old.scene", scene_text().replace("\n", "\r\n"))
    assert old.names == ("the plate", "pair", "pair #2", "sheet")
    assert_same(old, sp.Scene.from_dict(SCENE))
    new = load(tmp_path, "new.scene", scene_text("0 0 0.5\n0 0 0 1\n", "1\ntip\n0 0 1\n0 0 0 1\n"))
    np.testing.assert_allclose(new.distance(np.add(PROBES, (0, 0, 0.5))), old.distance(PROBES), atol=1e-9)


def test_moveit_scene_text_that_lost_any_line_is_refused(tmp_path):
    lines = scene_text().splitlines(keepends=True)
    for lost in range(1, len(lines)):
        with pytest.raises(sp.SkillplanError, match=r"should hold|cut short"):
            load(tmp_path, "cut.scene", "".join(lines[:lost] + lines[lost + 1 :]))


def test_arrays_are_never_unpickled(tmp_path):
    np.save(tmp_path / "cloud.npy", np.array([[{}, {}, {}]]), allow_pickle=True)
    with pytest.raises(sp.SkillplanError, match="objects"):
        sp.Scene.load(tmp_path / "cloud.npy")


def test_the_shared_moveit_scene_equals_its_benchmark_problem(data):
    obstacles = json.loads((data / "problems/panda_mbm.json").read_text())["problems"][0]["obstacles"]
    scene, expected = sp.Scene.load(data / "formats/moveit_scene.yaml"), sp.Scene.from_dict({"obstacles": obstacles})
    assert scene.names == expected.names
    np.testing.assert_allclose(scene.distance(2 * PROBES), expected.distance(2 * PROBES), atol=1e-6)


def moveit(*objects, **more):
    return {"world": {"collision_objects": list(objects)}, **more}


CAN = {
    "id": "can",
    "primitives": [{"type": 3, "dimensions": [0.4, 0.03]}],
    "primitive_poses": [{"position": [0.1, 0, 0]}],
}


def test_moveit_poses_compose_from_frame_to_object_to_shape():
    frame, place = sp.Pose((0, 0.2, 0), TURN), sp.Pose((0, 0, 0.1), TURN)
    message = moveit(
        CAN
        | {
            "header": {"frame_id": "/shelf"},
            "pose": {"position": {"z": 0.1}, "orientation": dict(zip("xyzw", TURN))},
            "operation": "\0",
        },
        fixed_frame_transforms=[
            {
                "header": {"frame_id": "panda_link0"},
                "child_frame_id": "shelf",
                "transform": {"translation": [0, 0.2, 0], "rotation": TURN},
            }
        ],
    )
    pose = sp.Pose.from_matrix(frame.matrix @ place.matrix @ sp.Pose((0.1, 0, 0)).matrix)
    assert_same(sp.Scene.from_dict(message), sp.Scene([sp.Cylinder(0.03, 0.4, pose=pose)]))


def test_moveit_cones_planes_and_meshes():
    def distance(point, **shapes):
        unset = {"orientation": [0, 0, 0, 0]}
        return sp.Scene.from_dict(moveit({"id": "it", "pose": unset, **shapes})).distance(point)[0]

    cone = [{"type": "CONE", "dimensions": [0.4, 0.1]}]
    assert distance([0, 0, 0.5], primitives=cone) == pytest.approx(0.3)
    assert 0.099 < distance([0.2 * np.cos(0.1), 0.2 * np.sin(0.1), -0.2], primitives=cone) <= 0.1
    for normal in ([0, 0, -2], [1, 0, 0], [1, -2, 3], [3, 1, -1]):
        expected = abs(np.dot(normal, PROBES[0]) + 2) / np.linalg.norm(normal)
        assert distance(PROBES[0], planes=[{"coef": [*normal, 2]}]) == pytest.approx(expected, abs=1e-3)
    triangle = {"vertices": [{"x": 1}, {"y": 1}, [0, 0, 0]], "triangles": [{"vertex_indices": [0, 1, 2]}]}
    assert distance([0.2, 0.2, 0.5], meshes=[triangle]) == pytest.approx(0.5)


def test_moveit_allows_contact_with_every_part_of_an_object():
    pair = CAN | {"primitives": CAN["primitives"] * 2, "primitive_poses": CAN["primitive_poses"] * 2}
    rows = [{"enabled": [False, True, True]}, {"enabled": [True, False, False]}, {"enabled": [True, False, False]}]
    matrix = {"entry_names": ["hand", "wrist", "can"], "entry_values": rows}
    scene = sp.Scene.from_dict(moveit(pair, allowed_collision_matrix=matrix))
    assert scene.allowed_contacts == (("hand", "can"), ("hand", "can #2"))


@pytest.mark.parametrize(
    ("message", "complaint"),
    [
        (moveit(CAN | {"primitives": [{"type": 5, "dimensions": [1]}]}), "not 5"),
        (moveit(CAN | {"primitives": [{"type": "box", "dimensions": [1, 1]}]}), "3 numbers, not 2"),
        (moveit(CAN | {"primitive_poses": []}), "1 primitives and 0 primitive_poses"),
        (moveit(CAN | {"primitive": []}), "did you mean 'primitives'"),
        (moveit(CAN | {"operation": "remove"}), "only add and append"),
        (moveit(CAN | {"pose": {"orientation": {"z": 1}}}), "needs its w"),
        (moveit(CAN, is_diff=True), "is a diff"),
        ({"is_diff": True, "robot_model_name": "arm"}, "is a diff"),
        ({"scene": moveit(is_diff=True)}, "is a diff"),
        (moveit({"id": "bare"}), "no primitives"),
        ({"world": {"collision_object": [CAN]}}, "did you mean 'collision_objects'"),
        ({"world": {"octomap": {"octomap": {"data": [1]}}}}, "octomap"),
        (moveit(robot_state={"attached_collision_objects": [{"object": CAN}]}), "attached objects"),
        (moveit(robot_state={"multi_dof_joint_state": {"transforms": [{"translation": [1, 0, 0]}]}}), "base pose"),
        (moveit(link_padding=[{"link_name": "hand", "padding": 0.05}]), "link_padding"),
    ],
)
def test_moveit_content_that_would_be_lost_is_refused(message, complaint):
    with pytest.raises(sp.SkillplanError, match=complaint):
        sp.Scene.from_dict(message)


@pytest.mark.parametrize(
    ("name", "limit"),
    [
        ("a.yaml", "saving.MOST_YAML_BYTES"),
        ("a.json", "saving.MOST_JSON_BYTES"),
        ("a.json", "saving.MOST_ARRAY_BYTES"),
        ("a.json", "native.MOST_OBSTACLES"),
    ],
)
def test_a_scene_too_large_to_read_back_is_not_written(tmp_path, monkeypatch, name, limit):
    monkeypatch.setattr(f"skillplan.formats.scenes.{limit}", 1)
    with pytest.raises(sp.SkillplanError, match="limit"):
        sp.Scene([sp.PointCloud(np.zeros((4000, 3))), sp.Sphere(0.1)]).save(tmp_path / name)
    assert not list(tmp_path.iterdir())
