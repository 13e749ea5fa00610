import math
import pickle

import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import Rotation

import skillplan as sp
from skillplan import demo
from skillplan.formats.robots import read_description

LIMIT = '<limit lower="0.82" upper="5.46" velocity="2" effort="1"/>'
BOX = '<collision><geometry><box size="0.1 0.2 0.3"/></geometry></collision>'


def urdf_text(link=BOX, joint=LIMIT, kind="revolute", more=""):
    return f"""<robot name="r"><link name="a"/><link name="b">{link}</link>
        <joint name="j" type="{kind}"><parent link="a"/><child link="b"/>{joint}</joint>{more}</robot>"""


def mesh_link(filename, attributes="", origin=""):
    return f'<collision>{origin}<geometry><mesh filename="{filename}" {attributes}/></geometry></collision>'


@pytest.fixture
def write(tmp_path):
    def write_file(name, text):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, "utf-8")
        return path

    return write_file


@pytest.fixture
def read(write):
    return lambda options=None, **parts: read_description(write("r.urdf", urdf_text(**parts)), **options or {})


def extents(description):
    (mesh,) = description.collision["b"].read()
    return np.ptp(mesh.vertices, axis=0)


def test_shared_robots_have_the_limits_and_shapes_that_pinocchio_finds(robot_files, robot_name):
    urdf, _, srdf = robot_files(robot_name)
    description = pickle.loads(pickle.dumps(read_description(urdf, srdf=srdf)))
    pin = pytest.importorskip("pinocchio")
    model = pin.buildModelFromUrdf(str(urdf))
    for joint in description.joints:
        if joint.kind == "revolute":
            theirs = model.joints[model.getJointId(joint.name)]
            assert joint.lower == model.lowerPositionLimit[theirs.idx_q]
            assert joint.upper == model.upperPositionLimit[theirs.idx_q]
            assert joint.max_velocity == model.velocityLimit[theirs.idx_v]
    theirs = pin.buildGeomFromUrdf(model, str(urdf), pin.COLLISION, package_dirs=[str(urdf.parent)]).geometryObjects
    ours = [(link, shape) for link, geometry in description.collision.items() for shape in geometry.read()]
    assert len(ours) == len(theirs)
    for body in theirs:
        frame = model.frames[body.parentFrame]
        placement = (frame.placement.inverse() * body.placement).homogeneous
        assert any(link == frame.name and np.allclose(shape.pose.matrix, placement) for link, shape in ours)


def test_the_demo_arm_moves_like_the_real_jaco2(real_robot):
    real, model = real_robot("jaco6"), demo.robot()
    q = np.random.default_rng(0).uniform(0.9, 5.4, (200, 6))
    (positions, turns), (real_positions, real_turns) = model.tool_poses(q), real.tool_poses(q)
    assert np.linalg.norm(positions - real_positions, axis=1).max() < 2e-4
    assert (Rotation.from_quat(turns) * Rotation.from_quat(real_turns).inv()).magnitude().max() < 1e-6
    for limit in ("lower", "upper", "max_velocity"):
        np.testing.assert_allclose(getattr(model, limit), getattr(real, limit), atol=1e-4)


def test_origins_turn_about_fixed_axes(read):
    for angles in np.random.default_rng(0).uniform(-4, 4, (10, 3)):
        (joint,) = read(joint=LIMIT + '<origin xyz="1 2 3" rpy="{} {} {}"/>'.format(*angles)).joints
        np.testing.assert_allclose(
            joint.origin.matrix[:3, :3], Rotation.from_euler("xyz", angles).as_matrix(), atol=1e-12
        )
        assert joint.origin.position == (1, 2, 3)


def test_joint_defaults(read):
    (joint,) = read().joints
    assert (joint.axis, joint.lower, joint.upper, joint.max_acceleration) == ((1, 0, 0), 0.82, 5.46, math.inf)
    (joint,) = read(kind="continuous", joint=LIMIT + '<axis xyz="0 0 -2"/>').joints
    assert (joint.axis, joint.lower, joint.upper, joint.max_velocity) == ((0, 0, -1), -math.inf, math.inf, 2)
    (joint,) = read(joint='<limit lower="-1" upper="1" velocity="0" acceleration="3"/>').joints
    assert (joint.max_velocity, joint.max_acceleration) == (math.inf, 3)


def test_mimic(read):
    follower = f"""<link name="c"/><joint name="k" type="revolute"><parent link="b"/><child link="c"/>{LIMIT}
        <mimic joint="j" multiplier="-2" offset="0.5"/></joint>"""
    mimic = read(more=follower).joints[1].mimic
    assert (mimic.source, mimic.multiplier, mimic.offset) == ("j", -2, 0.5)


@pytest.mark.parametrize("tag", ["capsule", "drake:capsule"])
def test_a_capsule_turned_by_a_quaternion(read, tag):
    capsule = f'<origin quat_xyzw="0 1 0 1"/><geometry><{tag} radius="0.1" length="0.6"/></geometry>'
    scene = sp.Scene(read(link=f"<collision>{capsule}</collision>").collision["b"].read())
    np.testing.assert_allclose(scene.distance([[1, 0, 0], [-0.6, 0.4, 0], [0.1, 0, 1]]), [0.6, 0.4, 0.9])


def test_a_shape_of_no_size_is_dropped_and_a_flat_one_is_kept(read):
    assert not read(link=BOX.replace("0.1 0.2 0.3", "0 0 0")).collision
    assert read(link=BOX.replace("0.3", "0")).collision["b"].read()[0].size[:2] == (0.1, 0.2)


def test_free_joints_and_their_mimics_stand_still(read):
    more = f"""<joint name="free" type="floating"><parent link="world"/><child link="a"/></joint><link name="c"/>
        <joint name="k" type="prismatic"><parent link="b"/><child link="c"/>{LIMIT}<mimic joint="free" offset="2"/>
        </joint>"""
    robot = sp.Robot(read(more=more), "c")
    assert robot.joint_names == ("j",)
    assert robot.tool_pose([1.0]).position == pytest.approx((2, 0, 0))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_vendor_additions_and_encodings_change_nothing(tmp_path, capsys, encoding):
    link = BOX + '<inertial><mass/></inertial><contact/><visual><geometry><cone radius="1"/></geometry></visual>'
    more = '<gazebo><sensor:camera name="é"/></gazebo><transmission/><ros2_control><joint name="j"/></ros2_control>'
    path = tmp_path / "r.urdf"
    path.write_text(urdf_text(link, LIMIT + "<dynamics K='1'/><safety_controller/>", more=more), encoding)
    description = read_description(path)
    assert description.collision["b"].read()[0].size == (0.1, 0.2, 0.3)
    assert len(description.joints) == 1
    assert capsys.readouterr().err == ""


@pytest.mark.parametrize(
    ("parts", "complaint"),
    [
        ({"link": BOX.replace("collision", "colision")}, "did you mean 'collision'"),
        ({"link": BOX.replace("collision", "Collision")}, "did you mean 'collision'"),
        ({"link": BOX.replace("box size", "cone size")}, "'cone' in <geometry>"),
        ({"link": BOX.replace("/>", '/><sphere radius="1"/>')}, "malformed"),
        ({"link": BOX.replace("<box", '<box scale="2 2 2"')}, "'scale' in <box>"),
        ({"link": BOX.replace("0.3", "")}, "Link 'b' is malformed"),
        ({"link": "<collision/>"}, "Link 'b' is malformed"),
        ({"link": '<geometry><sphere radius="1"/></geometry>'}, "'geometry' in <link>"),
        ({"link": mesh_link("m.stl", 'scal="2 2 2"')}, "did you mean 'scale'"),
        ({"joint": LIMIT + '<origin xzy="1 0 0"/>'}, "did you mean 'xyz'"),
        ({"joint": LIMIT + '<origin quat_xyzw="0 0 0 1" rpy="0 0 1"/>'}, "both rpy and quat_xyzw"),
        ({"joint": LIMIT + '<origin xyz="nan 0 0"/>'}, "NaN"),
        ({"joint": LIMIT + "<origin/><origin/>"}, "more than one <origin>"),
        ({"joint": LIMIT + '<axis xyz="0 0 0"/>'}, "axis of joint 'j'"),
        ({"joint": LIMIT + '<mimic joint="k"/>'}, "mimics 'k'"),
        ({"joint": ""}, "needs a <limit>"),
        ({"joint": LIMIT.replace("0.82", "6")}, "empty range"),
        ({"kind": "ball"}, "the types are revolute"),
        ({"more": '<link name="b"/>'}, "Two links are named 'b'"),
        ({"more": '<link name="loose"/>'}, "one tree"),
        ({"more": '<joint name="k" type="fixed"><parent link="b"/><child link="a"/></joint>'}, "loop"),
        ({"more": '<joint name="k" type="fixed"><parent link="b"/><child link="z"/></joint>'}, "the link 'z'"),
        ({"more": "<a>" * 50 + "</a>" * 50}, "nested"),
        ({"more": "<a>"}, "Cannot read"),
    ],
)
def test_faulty_urdfs_are_refused(read, parts, complaint):
    with pytest.raises(sp.SkillplanError, match=complaint):
        read(**parts)


def test_entities_are_refused(write):
    with pytest.raises(sp.SkillplanError, match="entities"):
        read_description(write("r.urdf", '<!DOCTYPE r [<!ENTITY a "aa"><!ENTITY b "&a;&a;">]>' + urdf_text()))


def test_the_key_follows_a_mesh_its_scale_and_its_origin(read, tmp_path):
    trimesh.creation.box((1, 2, 3)).export(tmp_path / "m.stl")
    links = [
        mesh_link("m.stl"),
        mesh_link("m.stl", 'scale="0.1 0.2 -0.1"'),
        mesh_link("m.stl", origin='<origin xyz="0 0 1e-6"/>'),
    ]
    keys = [read(link=link).collision["b"].key for link in links]
    assert read(link=links[0]).collision["b"].key == keys[0]
    np.testing.assert_allclose(extents(read(link=links[1])), (0.1, 0.4, 0.3))
    trimesh.creation.box((1, 2, 4)).export(tmp_path / "m.stl")
    assert len({*keys, read(link=links[0]).collision["b"].key}) == 4


def test_a_collada_files_unit_is_applied(read, write):
    text = trimesh.creation.box((100, 200, 300)).export(file_type="dae").decode()
    write("m.dae", text.replace("<up_axis>", '<unit name="millimeter" meter="0.001"/><up_axis>'))
    np.testing.assert_allclose(extents(read(link=mesh_link("m.dae"))), (0.1, 0.2, 0.3))


@pytest.mark.parametrize("dangling", ["<instance_effect", "<instance_material"])
def test_a_collada_file_with_a_dangling_material_keeps_its_shape(read, write, dangling):
    text = trimesh.creation.box((1, 2, 3)).export(file_type="dae").decode()
    start = text.index("#", text.index(dangling)) + 1
    write("m.dae", text[:start] + "gone" + text[start:])
    np.testing.assert_allclose(extents(read(link=mesh_link("m.dae"))), (1, 2, 3))


def test_every_part_of_a_multi_material_obj_is_kept(read, write):
    corners = "v 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 5\n"
    write("m.obj", f"mtllib gone.mtl\n{corners}o p\nusemtl a\nf 1 2 3\no q\nusemtl b\nf 1 2 4\n")
    np.testing.assert_allclose(extents(read(link=mesh_link("m.obj"))), (1, 1, 5))


@pytest.mark.parametrize(
    ("filename", "complaint"),
    [("gone.stl", "does not exist"), ("package://gone/m.stl", "--package gone=FOLDER"), ("ftp://m.stl", "local path")],
)
def test_a_missing_mesh_allows_kinematics_but_no_collision_model(write, filename, complaint):
    robot = sp.Robot.from_urdf(write("r.urdf", urdf_text(mesh_link(filename))), tool="b")
    assert robot.tool_pose([1.0]).position == (0, 0, 0)
    with pytest.raises(sp.SkillplanError, match=complaint):
        robot.spheres([1.0])


@pytest.mark.parametrize("layout", ["inside", "sibling", "renamed", "named", "searched", "ament", "colcon", "catkin"])
def test_packages_are_found_without_ros(write, tmp_path, monkeypatch, layout):
    folder = {
        "inside": "ws/arm",
        "sibling": "ws/arm",
        "renamed": "ws/clone",
        "colcon": "ws/arm/share/arm",
        "catkin": "far/src/vendor/clone",
    }.get(layout, "far/share/arm")
    write(f"{folder}/package.xml", "<package><name> arm </name></package>")
    trimesh.creation.box((1, 2, 3)).export(tmp_path / folder / "m.stl")
    home = folder if layout in ("inside", "renamed") else "ws/config"
    urdf = write(f"{home}/urdf/r.urdf", urdf_text(mesh_link("package://arm/m.stl")))
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path / "far") if layout == "ament" else "")
    monkeypatch.setenv("ROS_PACKAGE_PATH", str(tmp_path / "far") if layout == "catkin" else "")
    packages = {"named": {"arm": tmp_path / folder}, "searched": [tmp_path / "far/share"]}.get(layout)
    np.testing.assert_allclose(extents(read_description(urdf, packages=packages)), (1, 2, 3))


def xacro_text(body):
    return f'<robot name="r" xmlns:xacro="http://www.ros.org/wiki/xacro">{body}</robot>'


def test_xacro_with_includes_yaml_and_arguments(write):
    ball = '<link name="${name}"><collision><geometry><sphere radius="${2 * size}"/></geometry></collision></link>'
    write("parts/urdf/ball.xacro", xacro_text(f'<xacro:macro name="ball" params="name size">{ball}</xacro:macro>'))
    write("arm/sizes.yaml", "size: 0.25")
    write("arm/beside.xacro", xacro_text("""<xacro:property name="c" value="${xacro.load_yaml('sizes.yaml')}"/>"""))
    body = """<xacro:arg name="prefix" default="left"/><xacro:include filename="$(find parts)/urdf/ball.xacro"/>
        <xacro:include filename="beside.xacro"/><xacro:ball name="$(arg prefix)_base" size="${c['size']}"/>"""
    path = write("arm/r.urdf.xacro", xacro_text(body))
    assert read_description(path, xacro_args={"prefix": "right"}).links == ("right_base",)
    assert read_description(path).collision["left_base"].read()[0].radius == 0.5
    with pytest.raises(sp.SkillplanError, match="no xacro argument 'prefx'; they have prefix"):
        read_description(path, xacro_args={"prefx": "right"})


@pytest.mark.parametrize(
    ("body", "complaint"),
    [
        ('<xacro:include filename="$(find gone)/a.xacro"/>', "--package gone=FOLDER"),
        ('<link name="$(arg side)"/><xacro:arg name="x" default="1"/>', "--xacro-arg side=VALUE"),
        (
            '<xacro:property name="s" value="$(arg side)"/><link name="${s}"/>',
            "--xacro-arg side=",
        ),
        ("<xacro:undefined/>", "unknown macro name"),
        ('<xacro:macro name="m"><xacro:m/></xacro:macro><xacro:m/>', "nested too deeply"),
        (
            '<xacro:macro name="m0"/>'
            + "".join(f'<xacro:macro name="m{i + 1}"><xacro:m{i}/><xacro:m{i}/></xacro:macro>' for i in range(40))
            + "<xacro:m40/>",
            "calls macros more than",
        ),
    ],
    ids=["package", "argument", "argument in a property", "macro", "recursion", "bomb"],
)
def test_faulty_xacro_is_refused(write, body, complaint):
    with pytest.raises(sp.SkillplanError, match=complaint):
        read_description(write("r.xacro", xacro_text(body)))


def test_srdf_rules(read, write):
    def rules(body):
        return read({"srdf": write("r.srdf", f"<robot>{body}</robot>")}).rules

    found = rules(
        """<disable_collisions link1="a" link2="b"/><enable_collisions link1="b" link2="hand"/>
        <disable_default_collisions link="b"/><group name="arm"><link name="a"/></group>"""
    )
    assert (found.disabled, found.enabled, found.exempt_links) == ({frozenset("ab")}, {frozenset(("b", "hand"))}, {"b"})
    assert rules("<group/>") is None
    for body, complaint in [
        ('<disable_collisions link1="x" link2="y"/>', "another robot's"),
        ('<enable_colisions link1="a" link2="b"/>', "did you mean <enable_collisions>"),
        ('<disable_collisions link1="a"/>', "no link2"),
        ('<link name="a"/>', "not an SRDF"),
    ]:
        with pytest.raises(sp.SkillplanError, match=complaint):
            rules(body)


@pytest.fixture
def limited(read, write):
    return lambda entry, **parts: read({"limits": write("l.yaml", f"joint_limits: {{{entry}}}")}, **parts).joints[0]


def test_joint_limits_override_the_urdf(limited):
    joint = limited("j: {has_velocity_limits: true, max_velocity: 5e-1, max_acceleration: 3, max_deceleration: -2}")
    assert (joint.max_velocity, joint.max_acceleration) == (0.5, 2)
    joint = limited("j: {has_velocity_limits: false, max_velocity: 0, min_position: 1}")
    assert (joint.max_velocity, joint.lower, joint.soft_lower, joint.upper) == (2, 0.82, 1, 5.46)
    joint = limited("j: {max_position: !degrees 180, max_velocity: 010}, finger: {max_velocity: 1}")
    assert (joint.soft_upper, joint.max_velocity) == (math.pi, 10)
    joint = limited("j: {min_position: -3, max_position: 3}", kind="continuous")
    assert (joint.kind, joint.lower, joint.upper) == ("revolute", -3, 3)


@pytest.mark.parametrize(
    ("entry", "complaint"),
    [
        ("k: {max_velocity: 1}", "no joint 'k'; it has j"),
        ("j: {max_velocty: 1}", "did you mean 'max_velocity'"),
        ("j: {has_velocity_limits: true}", "max_velocity of joint 'j'"),
        ("j: {has_velocity_limits: maybe}", "true or false"),
        ("j: {min_position: 6}", "above max_position"),
        ("j: {}, j: {}", "twice"),
    ],
)
def test_faulty_joint_limits_are_refused(limited, entry, complaint):
    with pytest.raises(sp.SkillplanError, match=complaint):
        limited(entry)
