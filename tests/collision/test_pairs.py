"""What is checked against what."""

import numpy as np
import pytest
from builders import box, joint, link, standing, write_robot
from oracles import Judge

import skillplan as sp
from skillplan import demo
from skillplan.collision.checker import EMPTY_SCENE, Checker

STRAIGHT, FOLDED = [0, 0, 0], [0, 2.6, 2.6]  # folded, "c" crosses "a"
START = demo.starts()[0]


def folding_arm(folder, *rules, srdf=True, extra=()):
    bar = box("0.34 0.04 0.04", "0.15 0 0")
    urdf = write_robot(
        folder / "folding.urdf",
        link("root", box("0.1 0.1 0.1", "0 0 -0.2")),
        *(link(name, bar) for name in "abc"),
        joint("j1", "revolute", "root", "a"),
        joint("j2", "revolute", "a", "b", "0.3 0 0"),
        joint("j3", "revolute", "b", "c", "0.3 0 0"),
        *extra,
    )
    return sp.Robot.from_urdf(urdf, "c", write_robot(folder / "folding.srdf", *rules) if srdf else None)


def colliding(robot, q, scene=None):
    failure = sp.check(standing(robot, q), robot, scene).failure
    return failure and {failure.link, failure.obstacle}


@pytest.mark.parametrize("srdf", [False, True])
def test_links_collide_unless_a_joint_joins_them(tmp_path, srdf):
    robot = folding_arm(tmp_path, srdf=srdf)
    assert not colliding(robot, STRAIGHT)
    assert colliding(robot, FOLDED) == {"a", "c"}


@pytest.mark.parametrize(
    ("rules", "is_checked"),
    [
        ('<disable_collisions link1="c" link2="a"/>', False),
        ('<disable_collisions link1="c" link2="root"/>', True),
        ('<disable_default_collisions link="c"/>', False),
        ('<disable_default_collisions link="c"/><enable_collisions link1="a" link2="c"/>', True),
    ],
)
def test_the_srdf_has_its_say(tmp_path, rules, is_checked):
    assert bool(colliding(folding_arm(tmp_path, rules), FOLDED)) == is_checked


def test_a_cover_that_always_touches_the_next_link_is_no_collision(tmp_path):
    cover = link("cover", box("0.08 0.08 0.08")), joint("screw", "fixed", "c", "cover")
    assert not colliding(folding_arm(tmp_path, srdf=False, extra=cover), STRAIGHT)


@pytest.mark.parametrize("srdf", [False, True])
def test_a_guard_that_clears_the_previous_link_over_a_small_range_is_still_checked(tmp_path, srdf):
    walls = [box("0.2 0.01 0.04", f"0 {y} 0") for y in (0.08, -0.08)]
    guard = link("guard", *walls, box("0.01 0.16 0.04", "0.1 0 0")), joint("screw", "fixed", "c", "guard")
    robot = folding_arm(tmp_path, srdf=srdf, extra=guard)
    assert not colliding(robot, STRAIGHT)
    assert colliding(robot, [0, 0, 1.2]) == {"b", "guard"}


@pytest.mark.parametrize("with_srdf", [False, True])
def test_real_robots_keep_every_pair_that_exact_meshes_need(robot_name, robot_files, with_srdf):
    urdf, tool, srdf = robot_files(robot_name)
    robot = sp.Robot.from_urdf(urdf, tool, srdf if with_srdf else None)
    judge = Judge(urdf, tool, srdf if with_srdf else None, robot.joint_names)
    checker, world = Checker(robot, EMPTY_SCENE), judge.world()
    qs = judge.random_joints(np.random.default_rng(0), 400)
    ours = checker.distances(qs, 0.001).min(axis=1) <= 0
    exact = np.array([world.collides(configuration) for configuration in judge.configurations(qs)])
    assert not (exact & ~ours).any()
    assert (ours & ~exact).mean() < 0.05


def test_links_that_never_move_may_stand_in_an_obstacle(tmp_path):
    floor = sp.Scene([sp.Box((2, 2, 0.1), pose=sp.Pose((0, 0, -0.2)))])
    assert not colliding(folding_arm(tmp_path), STRAIGHT, floor)


def test_a_contact_is_allowed_for_that_link_and_that_obstacle_only(tmp_path):
    robot = folding_arm(tmp_path)
    lid, cup = (sp.Sphere(0.03, pose=sp.Pose((0.8, 0, 0)), name=name) for name in ("lid", "cup"))
    assert not colliding(robot, STRAIGHT, sp.Scene([lid], [("c", "lid")]))
    assert colliding(robot, STRAIGHT, sp.Scene([lid], [("b", "lid")])) == {"c", "lid"}
    assert colliding(robot, STRAIGHT, sp.Scene([lid, cup], [("c", "lid")])) == {"c", "cup"}
    assert colliding(robot, STRAIGHT, sp.Scene([lid.moved(sp.Pose((0.45, 0, 0)))], [("c", "lid")])) == {"b", "lid"}
    with pytest.raises(sp.SkillplanError, match="'gripper'; its links are"):
        colliding(robot, STRAIGHT, sp.Scene([lid], [("gripper", "lid")]))


def test_a_held_object_is_checked_against_obstacles():
    robot = demo.robot()
    holding = robot.holding(sp.Cylinder(0.01, 0.2, pose=sp.Pose((0, 0, 0.08)), name="rod"))
    ball = sp.Sphere(0.01, pose=robot.tool_pose(START) @ sp.Pose((0, 0, 0.15)), name="ball")
    assert not colliding(robot, START, sp.Scene([ball])) and not colliding(holding, START)
    assert colliding(holding, START, sp.Scene([ball])) == {"rod", "ball"}
    assert not colliding(holding, START, sp.Scene([ball], [("rod", "ball")]))


def test_a_held_object_is_checked_against_the_arm(tmp_path):
    robot = folding_arm(tmp_path)
    holding = robot.holding(sp.Box((0.02, 0.4, 0.02), pose=sp.Pose((0.1, 0.2, 0)), name="rod"))
    assert not colliding(robot, [0, 1.9, 1.7]) and not colliding(holding, STRAIGHT)
    assert colliding(holding, [0, 1.9, 1.7]) == {"rod", "a"}


def test_an_object_held_through_the_wrist_is_a_collision_in_every_pose():
    holding = demo.robot().holding(sp.Box((0.02, 0.02, 0.4), pose=sp.Pose((0, 0, -0.1)), name="rod"))
    assert "rod" in (colliding(holding, START) or ())


def tube(length, at):
    shape = f'<geometry><cylinder radius="0.05" length="{length}"/></geometry>'
    return f'<collision><origin xyz="{at}"/>{shape}</collision>'


@pytest.mark.parametrize(("setback", "is_excused"), [(0.02, True), (0.08, False)])
def test_tubes_that_meet_at_one_elbow_may_overlap_though_they_roll(tmp_path, setback, is_excused):
    urdf = write_robot(
        tmp_path / "tubes.urdf",
        link("upper", tube(0.3, "0 0 0.15")),
        link("elbow"),
        link("lower", tube(0.3, f"0 0 {0.15 + setback}")),
        joint("bend", "revolute", "upper", "elbow", "0 0 0.3", axis="0 1 0"),
        joint("roll", "revolute", "elbow", "lower"),
    )
    assert bool(colliding(sp.Robot.from_urdf(urdf, "lower"), [2.5, 1])) != is_excused


def test_an_overlap_at_the_zero_pose_is_refused_with_the_line_that_would_exempt_it(tmp_path):
    cover = link("cover", box("0.04 0.04 0.04", "-0.45 0 0")), joint("screw", "fixed", "c", "cover")
    robot = folding_arm(tmp_path, srdf=False, extra=cover)
    line = sp.check(standing(robot, STRAIGHT), robot).reason.partition(" put ")[2].removesuffix(" in an SRDF.")
    assert line and not colliding(folding_arm(tmp_path, line, extra=cover), STRAIGHT)
    assert "SRDF" not in sp.check(standing(robot, FOLDED), robot).reason
