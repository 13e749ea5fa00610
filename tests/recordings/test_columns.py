"""How the columns of a table are understood."""

import re
from datetime import datetime, timedelta

import numpy as np
import pytest
from recordings.writers import CUP, WRITERS, Take, pose_csv, table

import skillplan as sp

POSE = "t,x,y,z,qx,qy,qz,qw"
DEGREES = 180 / np.pi


@pytest.fixture
def load(tmp_path):
    """Writes a header and columns to a file, and loads it."""

    def load(header, *columns, robot=None, **options):
        return sp.load_demonstrations(table(tmp_path / "take.csv", header, *columns), robot, **options)

    return load


@pytest.mark.parametrize(
    "header",
    [
        "Time,X,Y,Z,QX,QY,QZ,QW",
        "time_s,x_m,y_m,z_m,q_x,q_y,q_z,q_w",
        "Time (s),Pos X (m),Pos Y (m),Pos Z (m),Quat X,Quat Y,Quat Z,Quat W",
        "stamp,pose.position.x,pose.position.y,pose.position.z," + ",".join(f"pose.orientation.{a}" for a in "xyzw"),
        "elapsed,eePosX,eePosY,eePosZ,eeRotX,eeRotY,eeRotZ,eeRotW",
        "t,tool_x,tool_y,tool_z,qx,qy,qz,qw",
        "t,x_tcp,y_tcp,z_tcp,qx_tcp,qy_tcp,qz_tcp,qw_tcp",
        "# t / s,px,py,pz,ox,oy,oz,ow",
        "% t,x,y,z,qx,qy,qz,qw",
    ],
)
def test_spellings_of_a_pose(header, load, take, assert_is_take):
    assert assert_is_take(load(header, take.times, take.poses)).repairs == ()


def test_columns_may_come_in_any_order(load, take, assert_is_take):
    columns = np.column_stack([take.times, take.poses])
    for seed in range(10):
        order = np.random.default_rng(seed).permutation(8)
        assert_is_take(load(",".join(np.array(POSE.split(","))[order]), columns[:, order]))


def test_other_rotations(load, take, assert_is_take):
    euler, place = take.turns.as_euler("xyz"), (take.times, take.positions)
    assert_is_take(load("t,x,y,z,roll,pitch,yaw", *place, euler))
    assert_is_take(load("t,x,y,z,roll [°],pitch_deg,Yaw (degrees)", *place, euler * DEGREES))
    with pytest.raises(sp.SkillplanError, match=r"may be an orientation.*`orientation`"):
        load("t,x,y,z,rx,ry,rz", *place, euler)
    renames = {f"r{axis}": f"rotvec_{axis}" for axis in "xyz"}
    assert_is_take(load("t,x,y,z,rx,ry,rz", *place, take.turns.as_rotvec(), columns=renames))


def test_a_planar_recording(load, take):
    (demonstration,) = load("t,x,y", take.times, take.positions[:, :2])
    np.testing.assert_allclose(demonstration.positions[:, :2], take.positions[:, :2], atol=1e-8)
    assert demonstration.orientations is None


def test_units_come_from_the_header_or_the_user(load, take, crane, assert_is_take):
    scaled = take.times * 1000, take.positions * 1000, take.turns.as_quat()
    assert_is_take(load("time [ms],x (mm),y_mm,z in mm,qx,qy,qz,qw", *scaled))
    assert_is_take(load(POSE + "\nms,mm,mm,mm,-,-,-,-", *scaled))
    assert_is_take(load(POSE, *scaled, units="mm,ms"))
    assert_is_take(load("t [s],x,y,z,qx,qy,qz,qw", take.times, *scaled[1:], units=["mm", "ms"]))
    joints = take.joints * [DEGREES, DEGREES, 1000]
    assert_is_take(load("t,waist_deg,shoulder [deg],slide (mm)", take.times, joints, robot=crane))
    assert_is_take(load("t,waist,shoulder,slide", take.times, joints, robot=crane, units="deg,mm"))


@pytest.mark.parametrize(
    ("header", "scales", "suspicion"),
    [
        ("t,x,y,z", [1, 1000, 1000, 1000], "millimetres"),
        ("t,x,y,z", [1, 100, 100, 100], "millimetres"),
        ("t,x [mm],y,z", [1, 1000, 1000, 1000], "millimetres"),
        ("t,x,y,z", [1000, 1, 1, 1], "milliseconds"),
        ("t,waist,shoulder,slide", [1, DEGREES, DEGREES, 1], "degrees"),
        ("t,waist,shoulder,slide", [1, 1, 1, 1000], "millimetres"),
    ],
)
def test_unstated_units_are_suspected(header, scales, suspicion, load, take, crane):
    with pytest.raises(sp.SkillplanError, match=rf"like {suspicion}.*`units` option"):
        load(header, np.column_stack([take.times, take.joints]) * scales, robot=crane)


def test_a_wound_up_joint_is_not_taken_for_degrees(load, take, crane, assert_is_take):
    assert_is_take(load("t,waist,shoulder,slide", take.times, take.joints + np.array([4 * np.pi, 0, 0]), robot=crane))


@pytest.mark.parametrize("form", ["{:%Y-%m-%d %H:%M:%S.%f}", "{:%Y-%m-%dT%H:%M:%S.%f}+02:00", "{:%H:%M:%S.%f}"])
def test_written_times(form, tmp_path, take, assert_is_take):
    moments = [form.format(datetime(2024, 5, 1, 9, 59, 59) + timedelta(seconds=time)) for time in take.times]
    rows = [",".join([moment, *map(str, pose)]) for moment, pose in zip(moments, take.poses)]
    (tmp_path / "a.csv").write_text("\n".join([POSE, *rows]))
    assert_is_take(sp.load_demonstrations(tmp_path))


@pytest.mark.parametrize("pair", ["sec,nanosec", "time_sec,time_nsec", "header.stamp.secs,header.stamp.nsecs"])
def test_a_clock_in_two_columns(pair, load, take, assert_is_take):
    assert_is_take(load(pair + POSE[1:], *np.divmod(np.round(take.times * 1e9), 1e9), take.poses))


def test_a_table_with_no_clock_takes_a_rate(load, take, assert_is_take):
    with pytest.raises(sp.SkillplanError, match=r"no time column among x, y, z.*`rate`"):
        load(POSE[2:], take.poses)
    assert_is_take(load(POSE[2:], take.poses, rate=50))


def test_a_table_with_no_header_takes_a_column_list(load, take, assert_is_take):
    columns = take.times, take.gripper, take.poses
    with pytest.raises(sp.SkillplanError, match=r"no header; name its 9 columns with the `columns`"):
        load("", *columns)
    with pytest.raises(sp.SkillplanError, match="8 names for 9 columns"):
        load("", *columns, columns=POSE)
    assert_is_take(load("", *columns, columns="t,_" + POSE[1:]))


def test_only_grippers_become_channels_unasked(load, take):
    header = POSE + ",Gripper [mm],gripper_velocity,gripper_effort,gripper_cmd,seq,force_z,lamp"
    columns = take.times, take.poses, np.outer(take.gripper, [1000, 2, 3, 4, 5, 6, 7])
    (demonstration,) = load(header, *columns)
    assert list(demonstration.channels) == ["Gripper"]
    np.testing.assert_allclose(demonstration.channels["Gripper"], take.gripper, atol=1e-8)
    assert demonstration.repairs[0].startswith("left out lamp;")
    assert list(load(header, *columns, channels=["force_z", "LAMP"])[0].channels) == ["force_z", "lamp"]
    assert load(header, *columns, channels=[])[0].channels == {}
    with pytest.raises(sp.SkillplanError, match=r"no channel 'grip'.*Gripper"):
        load(header, *columns, channels="grip")


def test_joints_are_not_confused_with_their_rates_or_commands(load, take, crane, assert_is_take):
    forms = ("{}_vel", "vel.{}", "target/{}", "{}.effort", "actual/{}/position")
    header = ",".join(["t", *(form.format(joint) for form in forms for joint in crane.joint_names)])
    assert_is_take(load(header, take.times, np.tile(take.joints / 2, 4), take.joints, robot=crane))


def test_object_poses_come_from_columns_or_the_caller(load, tmp_path, take, assert_is_take):
    cup = np.tile(CUP, (len(take.times), 1))
    cup[0, 0], cup[1, 1], cup[40:, 2] = np.nan, 0.9, 0.5  # unseen, seen wrongly, and later lifted
    fields = POSE.split(",")[1:]
    expected = sp.Pose(CUP[:3], CUP[3:])
    found = load(POSE + "".join(f",object_{field}" for field in fields), take.times, take.poses, cup)
    assert assert_is_take(found).objects == {"object": expected}
    header = ",".join(["t", *(f"{prefix}.{field}" for prefix in ("pen", "cup") for field in fields)])
    assert assert_is_take(load(header, take.times, take.poses, cup, objects="cup")).objects == {"cup": expected}
    with pytest.raises(sp.SkillplanError, match=r"'mug'.*pen, cup"):
        load(header, take.times, take.poses, cup, topic="pen", objects=["mug"])

    files = [pose_csv(tmp_path / name, take) for name in "ab"]
    given = sp.load_demonstrations(files, objects={"cup": [sp.Pose(), expected], "shelf": expected})
    assert [one.objects for one in given] == [{"cup": pose, "shelf": expected} for pose in (sp.Pose(), expected)]
    with pytest.raises(sp.SkillplanError, match="1 poses for 2 demonstrations"):
        sp.load_demonstrations(files, objects={"cup": [expected]})


def test_takes_in_one_file_are_split_and_never_shuffled(load, assert_is_take):
    takes = [Take.simulated(seed) for seed in range(3)]
    rows = np.vstack([np.c_[take.times, take.poses, np.full(120, at)] for at, take in enumerate(takes)])
    for take, demonstration in zip(takes, load(POSE + ",demo", rows), strict=True):
        assert_is_take([demonstration], take)
    with pytest.raises(sp.SkillplanError, match="Time starts again"):
        load(POSE, rows[:, :8])


@pytest.mark.parametrize("kind", ["poses", "joints"])
def test_faulty_samples_are_repaired_and_reported(kind, load, take, crane):
    rows = np.c_[take.times, take.poses if kind == "poses" else take.joints]
    rows[30, 2] = np.nan
    rows[60, 1] += 0.5
    idle = np.tile(rows[0], (50, 1))
    idle[:, 0] = np.arange(-50, 0) / 50
    header = POSE if kind == "poses" else "t,waist,shoulder,slide"
    (demonstration,) = load(header, np.vstack([idle, rows[:90], rows[89:]]), robot=crane)
    np.testing.assert_allclose(demonstration.positions, np.delete(take.positions, [30, 60], axis=0), atol=1e-6)
    assert re.search("NaN.*repeated.*jumped.*idle", " ".join(demonstration.repairs))


@pytest.mark.parametrize(
    ("header", "options", "message"),
    [
        ("t,x,y,z,qx,qy,qz,other", {}, "qw is missing"),
        ("t,qx,qy,qz,qw,x,y,z", {}, "quaternions have length"),
        ("t,x,y,z,x,a,b,c", {}, "Two columns are called x"),
        ("t,x,y,z,pos_x,a,b,c", {}, "x and pos_x name the same value"),
        ("t,x [px],y,z,a,b,c,d", {}, "x is in 'px'"),
        ("t,a_x,a_y,a_z,b_x,b_y,b_z,c", {}, r"several poses \(a, b\).*`topic`"),
        (POSE, {"units": "furlong"}, "not among the units"),
        (POSE, {"units": "mm,cm"}, "two units of length"),
        (POSE, {"columns": "t,x=y"}, "not a mix"),
        (POSE, {"channels": 3}, "list of names"),
        (POSE, {"objects": {"cup": (1, 2, 3)}}, "needs a name to look for"),
        (POSE, {"robot": "arm.urdf"}, "must be a Robot"),
        (POSE, {"rate": -1}, "above 0"),
    ],
)
def test_bad_input_is_named(header, options, message, load, take):
    with pytest.raises(sp.SkillplanError, match=message):
        load(header, take.times, take.poses, **options)


def test_a_folder_holds_strays(tmp_path, crane, assert_is_take):
    takes = [Take.simulated(seed) for seed in range(4)]
    for number, format, take in zip((1, 2, 10, 11), ("joint_csv", "mcap_tool", "lerobot_v2", "tum"), takes):
        WRITERS[format](tmp_path / f"demo_{number}", take)
    (tmp_path / ".DS_Store").write_bytes(b"\0\0\0\1Bud1")
    (tmp_path / "._demo_1.csv").write_bytes(b"\0\5\26\7")
    (tmp_path / "notes.txt").write_text("Monday's takes\ndemo 1 took 3 s\ndemo 2 took 4 s, 2 tries\n1 2 3 go\n")
    (tmp_path / "setup.png").write_bytes(b"\x89PNG")
    (tmp_path / "old").mkdir()
    demonstrations = sp.load_demonstrations(tmp_path, crane, units="rad")
    for take, demonstration in zip(takes, demonstrations, strict=True):
        assert_is_take([demonstration], take)
    assert "notes.txt, old, setup.png" in demonstrations[0].repairs[0]


def test_a_broken_recording_in_a_folder_is_never_skipped(tmp_path, take):
    pose_csv(tmp_path / "a", take)
    (tmp_path / "b.csv").write_text(POSE + "\n")
    with pytest.raises(sp.SkillplanError, match=r"b\.csv holds no rows"):
        sp.load_demonstrations(tmp_path)


def test_missing_sources(tmp_path):
    for source, message in (
        (tmp_path / "no", "does not exist"),
        (tmp_path, "no recordings"),
        ([], "a list"),
        (3, "a list"),
    ):
        with pytest.raises(sp.SkillplanError, match=message):
            sp.load_demonstrations(source)
