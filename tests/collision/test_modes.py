"""Fingers, loads, moving obstacles and contacts, against Coal."""

import numpy as np
import pytest
import trimesh
from builders import as_mesh, box, joint, link, random_pose, write_robot
from oracles import coal_distance, coal_shape
from scipy.spatial.transform import Rotation

import skillplan as sp
from skillplan.collision.checker import Checker
from skillplan.collision.mode import Mode
from skillplan.collision.probe import Workspace, add_contact_gradient, enter, probe, probe_again
from skillplan.collision.sweep import sweep
from skillplan.jit import kernel

PAD = sp.Box((0.02, 0.01, 0.06), pose=sp.Pose((0, 0, 0.03)))
BAR = sp.Box((0.3, 0.04, 0.04), pose=sp.Pose((0.2, 0, 0)))
SHAPES = {"upper": BAR, "lower": BAR, "hand": sp.Box((0.04, 0.1, 0.04)), "left": PAD, "right": PAD, "tip": PAD}


@pytest.fixture(scope="module")
def urdf(tmp_path_factory):
    """Three joints, a bench, two sliding fingers, and a tip on a parallel linkage."""
    shapes = {
        name: box(" ".join(map(str, shape.size)), " ".join(map(str, shape.pose.position)))
        for name, shape in SHAPES.items()
    }
    return write_robot(
        tmp_path_factory.mktemp("hand") / "hand.urdf",
        *(link(name, shape) for name, shape in shapes.items()),
        link("base", box("0.1 0.1 0.1", "0 0 -0.1")),
        link("bench", box("0.2 0.2 0.02", "-0.5 0 -0.3")),
        link("knuckle"),
        link("tool"),
        joint("bolt", "fixed", "base", "bench"),
        joint("j1", "revolute", "base", "upper"),
        joint("j2", "revolute", "upper", "lower", "0.4 0 0", axis="0 1 0"),
        joint("j3", "revolute", "lower", "hand", "0.42 0 0", axis="1 0 0"),
        joint("flange", "fixed", "hand", "tool", "0 0 0.06", rpy="0 0 0.3"),
        joint("slide", "prismatic", "hand", "left", "0 0.005 0.02", axis="0 1 0", span=(0, 0.04)),
        joint("twin", "prismatic", "hand", "right", "0 -0.005 0.02", axis="0 1 0", mimic=("slide", -1, 0)),
        joint("curl", "revolute", "hand", "knuckle", "0.03 0 0.02", axis="0 1 0", span=(0, 0.9)),
        joint("level", "revolute", "knuckle", "tip", "0 0 0.06", axis="0 1 0", mimic=("curl", -1, 0)),
    )


@pytest.fixture(scope="module")
def robot(urdf):
    return sp.Robot.from_urdf(urdf, "tool")


def exact(a, X_WA, b, X_WB):
    """Coal's signed distance between two shapes, whose own poses are ignored."""
    return coal_distance(coal_shape(a), coal_shape(b), X_WA.inverse() @ X_WB)


def distance_of(checker, q, body, mode=0, reach=0.3):
    checks = [check for check in np.flatnonzero(~checker.is_self) if checker.link_of(check) == body]
    return checker.distances([q], reach, mode)[0, checks].min()


def random_shape(rng, kind, **placement):
    a, b, c = rng.uniform(0.01, 0.12, 3)
    if kind == "mesh":
        return as_mesh(trimesh.creation.box((a, b, c)).subdivide().subdivide(), **placement)
    if kind == "box":
        return sp.Box((a, b, c), **placement)
    return sp.Cylinder(a / 2, b, **placement) if kind == "cylinder" else sp.Sphere(a / 2, **placement)


@pytest.mark.parametrize(("name", "finger", "stroke"), [("slide", "right", 0.04), ("curl", "tip", 0.9)])
def test_fingers_fill_their_range_and_no_more(robot, name, finger, stroke):
    rng = np.random.default_rng(0)
    for _ in range(8):
        span, q = rng.uniform(0, stroke, 2), rng.uniform(-1, 1, 3)
        robots = [sp.Robot(robot.description, "tool", rest={name: value}) for value in np.linspace(*span, 25)]
        poses = [held.link_poses(q)[finger] @ PAD.pose for held in robots]
        for _ in range(8):
            thing = random_shape(rng, "box", pose=poses[12] @ random_pose(rng, 0.05))
            ours = distance_of(Checker(robot, sp.Scene([thing]), [Mode({name: tuple(span)})]), q, finger)
            least = min(exact(PAD, pose, thing, thing.pose) for pose in poses)
            assert ours <= max(least, 0) + 1e-6
            assert least <= 0 or ours >= 0.98 * least - 0.001


def test_sliding_fingers_pass_a_millimetre_above_a_table_and_may_meet(robot):
    table = sp.Box((0.04, 0.4, 0.02), pose=sp.Pose((0.8, 0, 0.091)))
    checker = Checker(robot, sp.Scene([table]), [Mode({"slide": (0.04, -0.002)})])
    assert checker.distances([[0, 0, 0]], 0.01).min() == pytest.approx(0.001, abs=5e-5)


@pytest.mark.parametrize("kind", ["box", "cylinder", "sphere", "mesh"])
def test_loads_ride_with_the_tool_and_meet_obstacles_and_the_arm(robot, kind):
    rng = np.random.default_rng(1)
    for _ in range(30):
        load, grasp = random_shape(rng, kind, pose=random_pose(rng), name="load"), random_pose(rng, 0.1)
        q = rng.uniform(-3, 3, 3)
        carried = robot.tool_pose(q) @ grasp
        wall = random_shape(rng, rng.choice(["box", "mesh"]), pose=carried @ random_pose(rng, 0.07), name="wall")
        checker = Checker(robot, sp.Scene([wall, load]), [Mode(), Mode(loads={"load": grasp})])
        distances = checker.distances([q, q], 0.5, [0, 1])[:, checker.is_held]
        links = [checker.link_of(check) for check in np.flatnonzero(checker.is_held)]
        assert np.isinf(distances[0]).all() and set(links) == {"load", "base", "bench", "upper", "lower"}
        for body, shape, pose in [("load", wall, wall.pose), ("lower", BAR, robot.link_poses(q)["lower"] @ BAR.pose)]:
            ours, least = distances[1, links.index(body)], exact(load, carried, shape, pose)
            assert ours <= max(least, 0) + 1e-6
            assert least <= 0 or ours >= 0.93 * least - 1e-4 or (kind == "mesh" and ours <= 0)


@pytest.mark.parametrize("as_triangles", [False, True])
def test_a_nut_goes_over_a_peg(robot, as_triangles):
    sides = [sp.Box((0.01, 0.06, 0.02), pose=sp.Pose((x, 0, 0))) for x in (-0.025, 0.025)]
    sides += [sp.Box((0.06, 0.01, 0.02), pose=sp.Pose((0, y, 0))) for y in (-0.025, 0.025)]
    nut = as_mesh(trimesh.creation.annulus(0.02, 0.03, 0.02, sections=64)) if as_triangles else sp.Compound(sides)
    grasp, q = sp.Pose((0, 0, 0.15)), [0.3, 0.2, 0.1]
    peg = sp.Cylinder(0.018, 0.05, pose=robot.tool_pose(q) @ grasp)
    checker = Checker(robot, sp.Scene([nut.named("nut"), peg]), [Mode(loads={"nut": grasp})])
    assert distance_of(checker, q, "nut") == pytest.approx(0.002, abs=2e-4)


def hinged(angle):
    return sp.Pose((0, 1, 0), Rotation.from_rotvec((0, 0, angle)).as_quat()) @ sp.Pose((0.3, 0, 0))


def test_a_swinging_door_is_met_wherever_it_is_and_meets_a_post(robot):
    door, post = sp.Box((0.6, 0.02, 0.5), pose=hinged(0), name="door"), sp.Cylinder(0.002, 1, pose=hinged(0.55))
    floor, angles = sp.Box((0.8, 0.8, 0.1), pose=sp.Pose((0.3, 1, -0.3))), np.arange(-1.5, 0.9, 0.1)
    modes = [Mode(poses={"door": (hinged(angle), hinged(angle + 0.1))}) for angle in angles]
    checker, rng = (
        Checker(robot, sp.Scene([door, post, floor.moved(sp.Pose((0.3, 1, -0.301)))]), modes),
        np.random.default_rng(2),
    )
    for mode, angle in enumerate(angles):
        assert (distance_of(checker, [0, 0, 0], "door", mode) < 0) == np.isclose(angle, 0.5)
        assert np.isclose(angle, 0.5) or distance_of(checker, [0, 0, 0], "door", mode) == 0.3
    for mode in range(10):
        q = rng.uniform((0.5, -0.2, -1), (1.1, 0.2, 1))
        X_WL = robot.link_poses(q)["lower"] @ BAR.pose
        least = min(exact(BAR, X_WL, door, hinged(angles[mode] + turn)) for turn in np.linspace(0, 0.1, 20))
        ours = distance_of(checker, q, "lower", mode, 1.0)
        assert ours <= max(least, 0) + 1e-6
        assert not 0 < least < 0.2 or ours >= 0.98 * least - 0.002


@pytest.mark.parametrize("kinds", [("box", "box"), ("cylinder", "box"), ("cylinder", "cylinder"), ("sphere", "box")])
@pytest.mark.parametrize("as_triangles", [False, True])
def test_a_named_contact_measures_depth(robot, kinds, as_triangles):
    rng, q, errors = np.random.default_rng(3), [0, 0, 0], []
    carried = robot.tool_pose(q) @ (grasp := sp.Pose((0, 0, 0.4)))
    for _ in range(60):
        load, other = (random_shape(rng, kind) for kind in kinds)
        if as_triangles and kinds[1] != "box":
            other = random_shape(rng, "box")
        start, wanted = random_pose(rng, 1.0), rng.uniform(0, 0.005)
        near, far = 0.0, 0.3
        for _ in range(12):  # to where they overlap by what is wanted
            middle = (near + far) / 2
            pose = carried @ sp.Pose(
                middle * np.array(start.position) / np.linalg.norm(start.position), start.orientation
            )
            near, far = (middle, far) if (least := exact(load, carried, other, pose)) < -wanted else (near, middle)
        if as_triangles:
            other = as_mesh(trimesh.creation.box(other.size).subdivide().subdivide())
        scene = sp.Scene([load.named("load"), other.moved(pose).named("support")])
        checker = Checker(robot, scene, [Mode(loads={"load": grasp}, contacts={("load", "support"): 0.002})])
        distances = checker.distances([q], 0.01)[0]
        assert checker.depths[0].tolist() == (0.002 * checker.is_pair).tolist()
        assert distances[~checker.is_pair].min() == 0.01
        errors.append(least - distances[checker.is_pair][0])
    assert min(errors) > -2e-5
    assert np.quantile(errors, 0.9) < 5e-4 if as_triangles else max(errors) < 5e-4


def test_an_allowed_overlap_is_no_way_through_a_sheet_of_small_triangles(robot):
    sheet = trimesh.creation.box((0.2, 0.2, 1e-4)).subdivide_to_size(0.004)
    for depth in (0.001, 0.004, 0.02):
        scene = sp.Scene([as_mesh(sheet, pose=sp.Pose((0.82, 0, 0.08 - depth)), name="sheet")], [("left", "sheet")])
        checker = Checker(robot, scene)
        assert checker.is_allowed.tolist() == checker.is_pair.tolist()
        assert checker.distances([[0, 0, 0]], 0.01)[0, checker.is_allowed] == pytest.approx(-depth, abs=3e-4)


def test_checks_are_described(robot):
    scene = sp.Scene([sp.Sphere(0.01, pose=sp.Pose((0, 0, 2)), name="ball")])
    contacts = {("hand/**", "ball"): 0.003}
    checker = Checker(robot, scene, [Mode(contacts=contacts), Mode(loads={"ball": sp.Pose()}, contacts=contacts)])
    names = [[robot.body.names[body] if 0 <= body < 8 else None for body in pair] for pair in checker.arm.checks]
    for check, pair in enumerate(names):
        assert checker.is_obstacle[check] == ("bench" in pair or not checker.is_self[check])
        assert checker.with_hand[check] == (checker.is_held[check] or bool({"hand", "left", "right", "tip"} & {*pair}))
    assert checker.is_pair.sum() == 4 and not checker.is_allowed.any()
    assert np.isinf(checker.distances([[0, 0, 0]], 0.01, 1)[0, checker.is_pair]).all()
    assert [contact[:2] for _, contact in checker.approaches([[0, 0, 0]], 1.99)] == [("upper", "ball")]
    with pytest.raises(sp.SkillplanError, match="'j1' is no joint off the arm's chain; those are: slide, curl"):
        Checker(robot, scene, [Mode({"j1": (0, 1)})])


def busy_checker(robot, rng):
    things = [random_shape(rng, "box", pose=random_pose(rng, 0.5), name=name) for name in "abcdef"]
    moved = random_pose(rng, 0.5)
    modes = [
        Mode({"slide": (0, 0.04), "curl": (0.9, 0.2)}, contacts={("left", "a"): 0.01, ("lower", "a"): 0.01}),
        Mode({"curl": (0.9, 0.9)}, {"a": random_pose(rng, 0.15)}, contacts={("a", "b"): 0.01}),
        Mode(poses={"a": (moved, moved), "b": (things[1].pose, things[1].pose @ sp.Pose((0.02, 0, 0)))}),
    ]
    return lambda: Checker(robot, sp.Scene(things), modes)


def test_slack_from_other_poses_and_modes_changes_no_distance(robot):
    rng = np.random.default_rng(4)
    for _ in range(5):
        make, qs = busy_checker(robot, rng), rng.normal(0, 0.1, (90, 3)).cumsum(axis=0)
        modes = rng.integers(3, size=9).repeat(10)
        afresh = np.vstack([make().distances([q], 0.1, mode) for q, mode in zip(qs, modes)])
        assert np.allclose(make().distances(qs, 0.1, modes).clip(min=0), afresh.clip(min=0), atol=2e-3)


@kernel
def gradients(space: Workspace, q, mode, reach, rows):
    enter(space, mode)
    count = probe(space, q, reach, False)
    for index in range(count):
        add_contact_gradient(space, space.contacts[index], 2.0, rows[index])
    return count


def test_gradients_match_finite_differences(robot):
    rng, errors = np.random.default_rng(5), []
    for mode in (0, 1, 2) * 4:
        checker, q, rows = busy_checker(robot, rng)(), rng.uniform(-2, 2, 3), np.zeros((96, 3))
        count = gradients(checker.space, q, mode, np.full(len(checker.is_self), 0.25), rows)
        contacts = checker.space.contacts[:count].copy()
        ahead, behind = (checker.distances(q + step * np.eye(3), 0.3, mode).clip(max=1) for step in (0.01, -0.01))
        for check in set(contacts["check"][:95].tolist()) - {contacts["check"][-1]}:
            nearest = np.where(contacts["check"] == check, contacts["distance"], np.inf).argmin()
            if contacts["distance"][nearest] > 0.01:
                errors.append(np.abs(rows[nearest] / 2 - (ahead - behind)[:, check] / 0.02).max())
    assert len(errors) > 30 and np.median(errors) < 0.02 and np.quantile(errors, 0.9) < 0.1


@pytest.mark.parametrize("segments", [1, 300])
def test_the_sweep_finds_the_first_contact_in_any_interval(robot, segments):
    rng, free = np.random.default_rng(6), 0
    for _ in range(60):
        checker, times = busy_checker(robot, rng)(), np.linspace(0, 1, 1500)
        start, speed, bend = rng.uniform(-1, 1, (3, 3))
        knots = np.linspace(0, 1, segments + 1)[:, None]
        curve = sp.Trajectory(
            robot.joint_names, knots[:, 0], start + speed * knots + bend * knots**2, speed + 2 * bend * knots
        )
        ends, modes = np.append(np.sort(rng.random(3)), 1), rng.integers(3, size=4)
        margins = rng.uniform(0, 0.01, (4, 1)) - 2 * checker.depths[modes]
        swept = sweep(checker.space, curve.times, curve.spline, ends, modes, margins)
        intervals = np.searchsorted(ends, times)
        spare = checker.distances(curve.at(times), 0.1, modes[intervals]) - margins[intervals]
        if swept.contact_time is None:
            free += 1
            assert (
                spare.min(axis=0) >= np.minimum(swept.room, 0.05) - 1e-3
            ).all() and swept.room.min() > 0 < spare.min()
        else:
            assert (spare[times < swept.contact_time] > 0).all()
            there = checker.distances(curve.at([swept.contact_time]), 0.1, modes[swept.interval])[0]
            assert (there - margins[swept.interval])[swept.check] < 3e-4
    assert 5 < free < 55


@kernel
def least_again(space: Workspace, slot, q, mode, reach):
    enter(space, mode)
    least = reach[0]
    for contact in space.contacts[: probe_again(space, slot, q, reach)]:
        least = min(least, contact.distance)
    return least


def test_what_a_slot_remembers_hides_no_contact(robot):
    rng, near = np.random.default_rng(7), 0
    for _ in range(5):
        make, samples = busy_checker(robot, rng), rng.uniform(-2, 2, (6, 3))
        checker = make()
        for _ in range(20):
            samples += rng.normal(0, 0.05, samples.shape)
            for slot, q in enumerate(samples):
                mode = int(rng.integers(3)) if rng.random() < 0.2 else slot % 3
                least = least_again(checker.space, slot, q, mode, np.full(len(checker.is_self), 0.05))
                assert max(least, 0) == pytest.approx(max(make().distances([q], 0.05, mode).min(), 0), abs=1e-3)
                near += least < 0.05
    assert 50 < near < 590


def test_a_load_that_stands_on_a_fixture_has_a_true_depth_there(robot):
    cube = sp.Box((0.04, 0.04, 0.04), pose=sp.Pose((-0.5, 0, -0.271), (0, 0, 0.3, 1)), name="cube")
    grasp = robot.tool_pose([0, 0, 0]).inverse() @ cube.pose
    checker = Checker(robot, sp.Scene([cube]), [Mode(loads={"cube": grasp})])
    contact = checker.nearest([0, 0, 0], 0.001)
    assert contact[:3] == ("bench", "cube", False) and contact.distance == pytest.approx(-0.001, abs=5e-5)
