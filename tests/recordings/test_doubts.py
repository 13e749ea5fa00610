"""What would teach the wrong motion is read rightly or refused: orientations, limits, contradictions, error cells."""

import numpy as np
import pytest
from recordings.writers import table
from scipy.spatial.transform import Rotation

import skillplan as sp
from skillplan.formats.trajectories import load_trajectory

JOINTS = "t,waist,shoulder,slide"
POSE = ",x,y,z,qx,qy,qz,qw"


@pytest.fixture
def load(tmp_path, take):
    def load(header, *columns, **options):
        return sp.load_demonstrations(table(tmp_path / "a.csv", header, take.times, *columns), **options)

    return load


@pytest.fixture
def turns(take):
    """Unlike the take's own, these have three angles that matter."""
    return take.turns * Rotation.from_rotvec([0.4, 0.2, -0.3])


def written(turns, convention):
    if convention in ("xyzw", "wxyz"):
        return np.roll(turns.as_quat(), convention == "wxyz", axis=1)
    if convention == "matrix":
        return turns.as_matrix().reshape(-1, 9)
    return turns.as_rotvec(degrees=True) if convention == "rotvec" else turns.as_euler(convention, degrees=True)


def assert_turns(demonstrations, turns):
    assert (Rotation.from_quat(demonstrations[0].orientations).inv() * turns).magnitude().max() < 1e-6


@pytest.mark.parametrize(
    ("names", "convention", "option"),
    [
        ("A,B,C", "ZYX", "kuka"),
        ("tcp_a,tcp_b,tcp_c", "ZYZ", "ZYZ"),
        ("O,A,T", "ZYZ", "ZYZ"),
        ("U,V,W", "ZYX", "ZYX"),
        ("phi,theta,psi", "xyz", "xyz"),
        ("q1,q2,q3,q4", "wxyz", "abb"),
        ("quat_0,quat_1,quat_2,quat_3", "xyzw", "xyzw"),
        ("wx,wy,wz", "rotvec", "rotvec"),
        ("Rx,Ry,Rz", "rotvec", "ur"),
        ("Rz,Ry,Rx", "ZYX", "ZYX"),
        ("ThetaX,ThetaY,ThetaZ", "XYZ", "XYZ"),
        ("euler_1,euler_2,euler_3", "ZXZ", "ZXZ"),
        ("one [deg],two [deg],three [deg]", "xyz", "xyz"),
        ("i,j,k,real", "xyzw", "xyzw"),
        ("nx,sx,ax,ny,sy,ay,nz,sz,az", "matrix", "matrix"),
    ],
)
def test_an_orientation_of_unstated_kind_needs_the_users_word(names, convention, option, load, take, turns):
    columns = f"time,x,y,z,{names}", take.positions, written(turns, convention)
    with pytest.raises(sp.SkillplanError, match=r"may be an orientation.*`orientation`"):
        load(*columns, units="deg")
    assert_turns(load(*columns, units="deg", orientation=option), turns)
    assert load(*columns, orientation="none")[0].orientations is None


@pytest.mark.parametrize(
    ("header", "convention"),
    [
        ("X,Y,Z,W,P,R", "xyz"),
        ("ee.x,ee.y,ee.z,ee.wx,ee.wy,ee.wz", "rotvec"),
        ("x,y,z,r11,r12,r13,r21,r22,r23,r31,r32,r33", "matrix"),
    ],
)
def test_spellings_that_leave_no_doubt(header, convention, load, take, turns):
    assert_turns(load(f"t,{header}", take.positions, written(turns, convention), units="deg"), turns)


def test_a_makers_small_angles_are_not_taken_for_radians(load, take):
    with pytest.raises(sp.SkillplanError, match="has no unit"):
        load("t,x,y,z,W,P,R", take.positions, take.joints)


def test_a_lone_angle(load, take):
    with pytest.raises(sp.SkillplanError, match="yaw may be an orientation"):
        load("t,x,y,z,yaw", take.positions, take.joints[:, 0])
    turns = Rotation.from_euler("z", take.joints[:, :1])
    assert_turns(load("t,x,y,z,yaw", take.positions, take.joints[:, 0], orientation="z"), turns)


@pytest.mark.parametrize("names", ["fx,fy,fz", "q1,q2,q3,q4,q5,q6", "joint_angle_1,joint_angle_2,joint_angle_3"])
def test_other_columns_are_no_orientation(names, load, take):
    values = np.tile(take.joints, 2)[:, : names.count(",") + 1]
    assert load(f"t,x,y,z,{names}", take.positions, values)[0].orientations is None


def test_an_objects_orientation_is_its_own(load, take):
    header = "t,x,y,z,cup_x,cup_y,cup_z,cup_a,cup_b,cup_c"
    columns = take.positions, np.tile([0.5, 0, 0, 90, 0, 0], (len(take.times), 1))
    (demonstration,) = load(header, *columns, objects="cup", orientation="kuka", units="deg")
    assert demonstration.orientations is None
    assert np.allclose(demonstration.objects["cup"].orientation, [0, 0, 0.5**0.5, 0.5**0.5])


def test_joints_past_their_limits(load, take, crane, assert_is_take):
    with pytest.raises(sp.SkillplanError, match=r"shoulder goes \d+.*° past its limits"):
        load(JOINTS, take.joints - [0, 1.5, 0], robot=crane)
    with pytest.raises(sp.SkillplanError, match=r"slide goes .* mm past its limits"):
        load(JOINTS, take.joints * [1, 1, 100], robot=crane, units="m")
    assert "past its limits" in load(JOINTS, take.joints - [0, 0.8, 0], robot=crane)[0].repairs[0]
    wrapped = np.column_stack([take.joints[:, :2] % (2 * np.pi), take.joints[:, 2]])
    assert np.allclose(assert_is_take(load(JOINTS, wrapped, robot=crane)).joints[:, 1], take.joints[:, 1])


@pytest.mark.parametrize("signs", [(-1, 1, 1), (1, -1, 1)])
def test_joints_that_contradict_the_recorded_pose(signs, load, take, crane):
    with pytest.raises(sp.SkillplanError, match=r"contradict.* \d+ mm"):
        load(JOINTS + ",x,y,z", take.joints * signs, take.positions, robot=crane)
    (trusted,) = load(JOINTS + ",x,y,z", take.joints * signs, take.positions, robot=crane, topic="")
    assert "followed the joints" in trusted.repairs[0]


def test_a_contradiction_in_the_orientation_alone(load, take, crane):
    twisted = take.turns * Rotation.from_euler("x", take.times[:, None])
    with pytest.raises(sp.SkillplanError, match=r"turns against it by up to \d+°"):
        load(JOINTS + POSE, take.joints, take.positions, twisted.as_quat(), robot=crane)


def test_another_point_of_the_hand_or_another_origin_is_no_contradiction(load, take, turns, crane, assert_is_take):
    assert load(JOINTS + POSE, take.joints, take.poses, robot=crane)[0].repairs == ()
    for positions in (take.positions + take.turns.apply([0.1, 0, 0]), take.positions + np.array([0, 0.1, 0])):
        loaded = load(JOINTS + POSE, take.joints, positions, turns.as_quat(), robot=crane)
        assert "100 mm" in assert_is_take(loaded).repairs[0]


def test_objects_in_a_frame_that_is_not_the_robots(load, take, crane):
    columns = JOINTS + ",x,y,z,cup_x,cup_y,cup_z", take.joints, take.positions + 0.5, 0 * take.positions + 0.7
    with pytest.raises(sp.SkillplanError, match=r"objects may not be in the robot's world.*`origin`"):
        load(*columns, robot=crane, objects="cup")
    (demonstration,) = load(*columns, robot=crane, objects="cup", origin=sp.Pose([-0.5] * 3))
    assert np.allclose(demonstration.objects["cup"].position, 0.2)


@pytest.mark.parametrize("heading", ["Elbow Velocity", "elbow.vel", "ElbowVelocity"])
@pytest.mark.parametrize("joints", [None, ["elbow"]])
def test_a_trajectorys_velocities_are_found_in_any_spelling(heading, joints, tmp_path):
    (tmp_path / "a.csv").write_text(f"Time,elbow,{heading},finger\n0,0,0,0\n1,1,0.5,0\n2,2,0,0\n")
    trajectory = load_trajectory(tmp_path / "a.csv", joints)
    assert (trajectory.velocities.tolist(), list(trajectory.channels)) == ([[0], [0.5], [0]], ["finger"])


@pytest.mark.parametrize("cell", ["#REF!", "#N/A", "#DIV/0!", "#NAME?", "#BEZUG!", "#¡VALOR!", "#####"])
@pytest.mark.parametrize("row", [0, 2, 4])
def test_a_row_that_starts_with_a_spreadsheets_error_is_no_comment(cell, row, tmp_path):
    rows = [f"{cell if at == row else at},0.{at},0.5" for at in range(5)]
    (tmp_path / "a.csv").write_text("\n".join(["t,a,b", "# checked!", *rows]), encoding="utf-8")
    with pytest.raises(sp.SkillplanError, match=rf"[Ll]ine {row + 3}"):
        sp.Trajectory.load(tmp_path / "a.csv")
