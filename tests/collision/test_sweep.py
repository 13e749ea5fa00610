"""`check` in continuous time."""

import numpy as np
import pytest
import trimesh
from builders import as_mesh, box, random_pose, standing, write_odd_arm, write_pointer
from exact_motion import Motion
from oracles import ExactArm, Judge

import skillplan as sp
from skillplan import demo
from skillplan.collision.checker import EMPTY_SCENE, Checker
from skillplan.collision.probe import SCENE
from skillplan.collision.sweep import sweep
from skillplan.robot.kinematics import world_frames


@pytest.fixture(scope="module")
def needle(tmp_path_factory):
    return sp.Robot.from_urdf(write_pointer(tmp_path_factory.mktemp("needle")), "arm")


def turning(*angles, velocities=None):
    columns = [np.reshape(values, (-1, 1)) for values in (angles, velocities) if values is not None]
    return sp.Trajectory(["turn"], 4.0 * np.arange(len(angles)), *columns)


def at_angle(angle, radius=0.9, height=0.0):
    return sp.Pose(orientation=(0, 0, np.sin(angle / 2), np.cos(angle / 2))) @ sp.Pose((radius, 0, height))


THIN = {
    "plate": lambda: sp.Box((0.1, 1e-5, 0.1)),
    "wire": lambda: sp.Cylinder(1e-5, 0.1),
    "speck": lambda: sp.Sphere(1e-5),
    "triangle": lambda: sp.Mesh([[-0.1, 0, -0.1], [0.1, 0, -0.1], [0, 0, 0.1]], [[0, 1, 2]]),
    "point": lambda: sp.PointCloud([[0, 0, 0]], 1e-5),
}


@pytest.mark.parametrize("name", THIN)
def test_thin_things_between_waypoints_are_hit(needle, name):
    for angle in np.random.default_rng(0).uniform(0.1, 2.9, 20):
        scene = sp.Scene([THIN[name]().moved(at_angle(angle)).named(name)])
        failure = sp.check(turning(0, 3), needle, scene).failure
        assert (failure.kind, failure.link, failure.obstacle) == ("collision", "arm", name)
        assert failure.time == pytest.approx(4 * angle / 3, abs=0.005)
        assert sp.check(turning(0, angle - 0.003), needle, scene).ok


@pytest.mark.parametrize("gap", [-1e-5, 2e-4, 0.003])
def test_a_graze_is_told_from_a_near_miss(needle, gap):
    verdict = sp.check(turning(0, 3), needle, sp.Scene([sp.Sphere(0.01, pose=at_angle(1.234, height=0.011 + gap))]))
    assert verdict.ok == (gap > 0)


def test_a_grid_never_loses_what_lies_between_its_samples(needle):
    for angle in np.random.default_rng(0).uniform(0.5, 2.5, 10):
        grid = sp.Scene([sp.Sphere(1e-4, pose=at_angle(angle))]).to_grid((-2, -2, -0.9), (2, 2, 0.9), 0.2)
        assert sp.check(turning(-1, 3), needle, sp.Scene([grid])).failure.kind == "collision"
        assert sp.check(turning(-1, -2), needle, sp.Scene([grid])).ok


def test_leaving_a_grid_is_a_collision(needle):
    scene = sp.Scene([sp.Scene().to_grid((-0.5, -1.5, -0.5), (1.5, 1.5, 0.5), 0.1)])
    assert sp.check(turning(-1, 1), needle, scene).ok
    assert not sp.check(turning(-1, 3), needle, scene).ok
    assert not sp.check(turning(0, 0), needle, scene.moved(scene.names[0], sp.Pose((9, 9, 9)))).ok


def test_the_curve_is_checked_rather_than_its_waypoints(needle):
    scene = sp.Scene([sp.Sphere(0.01, pose=at_angle(0.9))])
    assert sp.check(turning(0, 0, velocities=[0.8, -0.8]), needle, scene).ok
    assert not sp.check(turning(0, 0, velocities=[1, -1]), needle, scene).ok
    assert not sp.check(sp.Trajectory(["turn"], [0, 4], [[0], [0]], [[0], [0]], [[2], [2]]), needle, scene).ok
    assert not sp.check(turning(0, 2 * np.pi), needle, scene).ok


def test_a_link_inside_a_closed_mesh_collides_but_one_in_a_room_does_not(needle):
    ball = trimesh.creation.icosphere(1, 3.0)
    assert sp.check(turning(0, 1), needle, sp.Scene([as_mesh(ball)])).failure.kind == "collision"
    assert sp.check(turning(0, 1), needle, sp.Scene([sp.Mesh(ball.vertices, ball.faces[:, ::-1])])).ok


@pytest.mark.parametrize("x", [0, 1])
def test_either_of_a_links_two_shapes_may_be_the_buried_one(tmp_path, x):
    robot = sp.Robot.from_urdf(write_pointer(tmp_path, box("0.05 0.05 0.05"), box("0.05 0.05 0.05", "1 0 0")), "arm")
    block = as_mesh(trimesh.creation.box((0.4, 0.4, 0.4)), pose=sp.Pose((x, 0, 0)))
    assert not sp.check(standing(robot, [0]), robot, sp.Scene([block])).ok


@pytest.mark.parametrize("shape", [sp.Sphere(0.001), as_mesh(trimesh.creation.box([0.001] * 3))])
def test_an_obstacle_inside_a_link_collides(tmp_path, shape):
    robot = sp.Robot.from_urdf(write_pointer(tmp_path, box("0.3 0.3 0.3")), "arm")
    assert not sp.check(standing(robot, [0]), robot, sp.Scene([shape])).ok


@pytest.mark.parametrize(
    ("kind", "waypoints"),
    [
        ("position", ([0, 4], [0.3, 0.3], [0.2, -0.2])),
        ("velocity", ([0, 0.2], [0, 0.3], [0, 0])),
        ("acceleration", ([0, 0.2], [0, 0.1], [0, 0])),
        ("acceleration", ([0, 0.01, 0.02], [0, 0.01, 0])),
    ],
)
def test_limits_are_checked_between_waypoints(tmp_path, kind, waypoints):
    robot = sp.Robot.from_urdf(write_odd_arm(tmp_path), "b")
    times, *slides = waypoints
    columns = [np.column_stack([values, np.zeros(len(times))]) for values in slides]
    failure = sp.check(sp.Trajectory(["slide", "turn"], times, *columns), robot).failure
    assert (failure.kind, failure.link) == (kind, "slide")


def assert_levers_bound_motion(robot, oracle):
    """No vertex of a link moves faster, in the frame of what it is checked against, than the levers allow."""
    arm, rng, step = Checker(robot, EMPTY_SCENE).arm, np.random.default_rng(0), 1e-6
    span = np.nan_to_num([oracle.lower, oracle.upper], neginf=-np.pi, posinf=np.pi)
    fastest = np.zeros_like(arm.levers)
    for q in rng.uniform(*span, (30, span.shape[1])):
        moved = np.array([world_frames(robot.joints, pose) for pose in [q, *(q + step * np.eye(len(q)))]])
        for check, pair in enumerate(arm.checks):
            speeds = [vertex_speeds(arm, moved, a, b) / step for a, b in (pair, pair[::-1]) if a != SCENE]
            fastest[check] = np.maximum(fastest[check], np.min(speeds, axis=0))
    assert (fastest <= arm.levers + 1e-5).all()
    assert np.median(fastest[arm.levers > 0] / arm.levers[arm.levers > 0]) > 0.6


def vertex_speeds(arm, frames, link, other):
    ours, theirs = frames[:, arm.links[link]["row"]], frames[:, 0 if other == SCENE else arm.links[other]["row"]]
    cells = arm.parts.rows[arm.links[link]["hull"] : arm.links[link]["end"]]
    points = arm.parts.vertices[cells["first"][0] : cells["end"][-1]] @ ours[:, :3] + ours[:, 3:]
    points = (points - theirs[:, 3:]) @ theirs[:, :3].swapaxes(1, 2)
    return np.linalg.norm(points[1:] - points[0], axis=2).max(axis=1)


@pytest.mark.parametrize("name", ["jaco7", "panda", "sawyer"])
def test_levers_of_real_robots(name, real_robot, robot_files):
    robot = real_robot(name)
    assert_levers_bound_motion(robot, ExactArm(robot_files(name)[0], robot.joint_names))


def test_levers_of_slides_mimics_and_held_shapes(tmp_path):
    urdf = write_odd_arm(tmp_path)
    robot = sp.Robot.from_urdf(urdf, "tool").holding(sp.Box((0.02, 0.02, 0.9), pose=sp.Pose((0.1, 0, 0.4))))
    assert_levers_bound_motion(robot, ExactArm(urdf, robot.joint_names))


def test_remembered_slack_changes_no_distance():
    robot, rng = demo.robot(), np.random.default_rng(0)
    qs = demo.starts()[0] + rng.normal(0, 0.03, (200, 6)).cumsum(axis=0)
    in_turn = Checker(robot, demo.scene()).distances(qs, 0.05)
    afresh = np.vstack([Checker(robot, demo.scene()).distances(q[None], 0.05) for q in qs])
    assert (afresh < 0.05).any() and np.allclose(in_turn, afresh, atol=1e-3)


def test_check_agrees_with_exact_shapes_on_an_arm_with_every_kind_of_joint(tmp_path):
    urdf, rng = write_odd_arm(tmp_path), np.random.default_rng(0)
    robot = sp.Robot.from_urdf(urdf, "tool")
    judge, passed = Judge(urdf, "tool", None, robot.joint_names), 0
    for _ in range(60):
        plates = [sp.Box((0.3, 0.3, 1e-4), pose=random_pose(rng, 0.5), name=f"plate {n}") for n in range(3)]
        waypoints = np.array([0, 20]), judge.random_joints(rng, 2), rng.normal(0, 0.01, (2, 4))
        verdict = sp.check(sp.Trajectory(robot.joint_names, *waypoints), robot, sp.Scene(plates))
        assert bool(judge.world(plates).objection(Motion(*waypoints), 0 if verdict.ok else 0.002)) != verdict.ok
        passed += verdict.ok
    assert 10 < passed < 50


@pytest.mark.parametrize("derivatives", [0, 1, 2])
def test_no_dip_between_the_poses_that_are_measured_goes_unseen(tmp_path, derivatives):
    """With one check's margin a hair above its least distance, on curves with corners, cubics and quintics."""
    robot, rng, dips = sp.Robot.from_urdf(write_odd_arm(tmp_path), "tool"), np.random.default_rng(derivatives), 0
    lower, upper = np.array([-3, 0.05, 1, -3]), np.array([3, 0.25, 5, 3])
    for _ in range(25):
        checker = Checker(robot, sp.Scene([sp.Sphere(0.01, pose=random_pose(rng, 0.5)) for _ in range(3)]))
        times = np.cumsum(rng.uniform(0.2, 1, rng.integers(2, 6)))
        rates = rng.normal(0, 0.1, (derivatives, len(times), 4)) * (upper - lower)
        curve = sp.Trajectory(robot.joint_names, times, rng.uniform(lower, upper, (len(times), 4)), *rates)
        least = checker.distances(curve.at(np.linspace(times[0], times[-1], 500)), 0.2).min(axis=0)
        for check in np.flatnonzero((least > 0.004) & (least < 0.2)):
            dips += 1
            for factor, is_free in ((1.011, False), (0.5, True)):
                margins = np.where(np.arange(len(least)) == check, factor * least, -np.inf)
                swept = sweep(checker.space, curve.times, curve.spline, 0, 0, margins)
                assert is_free or swept.contact_time is not None
                assert swept.contact_time is not None or 0 < swept.room[check] <= (1.011 - factor) * least[check]
    assert dips > 100
