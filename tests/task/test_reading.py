"""What learning makes of demonstrations that handle things."""

import numpy as np
import pytest
from staging import GRASP, PICK, PLACE, TABLE, UP, Teacher, block, block_onto_pad, pad

import skillplan as sp


def work_of(skill):
    return [stage for stage in skill.routes[0].stages if stage.kind == "work"]


def acting_at(skill):
    """The tool's positions where the gripper closes and opens."""
    route = skill.routes[0]
    return route.positions[[pair[0] for hold in route.handling.holds for pair in (hold.closing, hold.opening) if pair]]


@pytest.mark.parametrize("objects", ["tracked", "first"])
@pytest.mark.parametrize("with_scene", [True, False])
@pytest.mark.parametrize(
    ("channel", "levels"), [("finger", (0.04, 0.02)), ("gripper", (0, 1)), ("gripper", (1, 0)), ("vacuum", (0, 1))]
)
def test_each_piece_of_work_follows_its_own_object(objects, with_scene, channel, levels):
    teacher, scene = block_onto_pad()
    skill = sp.learn(teacher.demonstration(objects, channel, levels, noise=3e-4), scenes=scene if with_scene else None)
    assert [stage.object for stage in work_of(skill)] == ["block", "pad"]
    there, here = np.array([0.3, 0.3, 0.05]), np.array([0.5, -0.1, 0.0])
    placed = skill.place({"block": block(there, angle=3.0).pose, "pad": pad(here, angle=-3.0).pose})
    np.testing.assert_allclose(acting_at(placed), [there + GRASP, here + GRASP + 0.02 * UP], atol=0.002)


def test_work_follows_an_object_to_where_it_has_been_put():
    top = PICK + np.array([0.12, 0, 0])
    things = block(PICK), block(top, "top"), pad(PLACE)
    teacher = Teacher(*things).pick(PICK).put(PLACE + 0.02 * UP).pick(top, "top").put(PLACE + 0.1 * UP, "top")
    skill = sp.learn(teacher.demonstration(), scenes=sp.Scene([TABLE, *things]))
    moved = skill.place({"block": block(PICK - 0.1).pose, "pad": pad(PLACE + 0.1).pose})
    np.testing.assert_allclose(
        acting_at(moved) - acting_at(skill), np.outer([-0.1, 0.1, 0, 0.1], np.ones(3)), atol=0.001
    )


def test_a_destination_that_is_no_object_stays_where_it_is():
    skill = sp.learn(Teacher(block(PICK)).pick(PICK).put(PLACE).demonstration())
    moved = skill.place(block(PICK + 0.1).pose)
    np.testing.assert_allclose(acting_at(moved) - acting_at(skill), [[0.1] * 3, [0] * 3], atol=0.001)


def test_several_layouts_show_that_a_destination_goes_with_the_source():
    feet = PICK + np.array([[0, 0, 0], [0.1, 0, 0], [0, -0.1, 0]])
    skill = sp.learn([Teacher(block(foot)).pick(foot).put(foot + PLACE - PICK).demonstration() for foot in feet])
    assert len(skill.routes) == 1
    np.testing.assert_allclose(acting_at(skill.place(block(PICK + 0.1).pose)) - acting_at(skill), 0.1, atol=0.001)


def test_a_fumble_that_shoves_the_object_is_left_out():
    things, shove = (block(PICK), pad(PLACE)), np.array([0.03, 0, 0])
    teacher = Teacher(*things).go(PICK + GRASP + 0.1 * UP, 2).go(PICK + GRASP).go(shut=1, seconds=0.3)
    teacher.go(shut=0, seconds=0.3).go(by=shove, taking=["block"]).go(seconds=2).pick(PICK + shove).put(
        PLACE + 0.02 * UP
    )
    skill = sp.learn(teacher.demonstration(), scenes=sp.Scene([TABLE, *things]))
    np.testing.assert_allclose(acting_at(skill), [PICK + GRASP, PLACE + GRASP + 0.02 * UP], atol=0.001)
    assert len(work_of(skill)) == 2
    assert "grasp that failed" in repr(skill)


def test_a_load_that_slips_is_put_where_it_was_and_not_where_the_hand_was():
    things, slip = (block(PICK), pad(PLACE)), np.array([0.008, 0, 0])
    teacher = Teacher(*things).pick(PICK).go(by=slip).put(PLACE + slip + 0.02 * UP)
    skill = sp.learn(teacher.demonstration(), scenes=sp.Scene([TABLE, *things]))
    np.testing.assert_allclose(acting_at(skill)[1], PLACE + GRASP + 0.02 * UP, atol=0.001)


@pytest.mark.parametrize("path", ["slide", "hinge"])
def test_what_is_not_lifted_clear_is_never_loose(path):
    teacher = Teacher().go(PICK + GRASP, 2).go(shut=1, seconds=0.5)
    for angle in np.linspace(0, 2.5, 40):
        way = [0, angle / 10, 0] if path == "slide" else 0.15 * np.array([0, 1 - np.cos(angle), np.sin(angle)])
        teacher.go(PICK + GRASP + way, 0.06)
    route = sp.learn(teacher.go(shut=0, seconds=0.5).go(by=0.1 * UP).demonstration(None)).routes[0]
    (hold,) = route.handling.holds
    assert not hold.loose
    assert route.work[hold.closing[0] : hold.opening[1]].all()


@pytest.mark.parametrize("with_scene", [True, False])
def test_a_stamp_in_the_midst_of_a_carry_is_work(with_scene):
    paper = np.array([0.55, 0.0, 0.0])
    teacher = Teacher(block(PICK)).pick(PICK).go(paper + GRASP + 0.1 * UP, 2, taking=["block"])
    teacher.go(by=-0.1 * UP, taking=["block"]).go(by=0.1 * UP, taking=["block"]).put(PLACE + np.array([0, 0.1, 0]))
    route = sp.learn(teacher.demonstration(), scenes=sp.Scene([TABLE, block(PICK)]) if with_scene else None).routes[0]
    assert np.linalg.norm(route.positions[route.work] - paper - GRASP, axis=1).min() < 0.002


def test_a_hand_that_opens_as_it_sets_out_has_released_nothing():
    teacher = Teacher(block(PICK))
    teacher.shut = [1.0]
    skill = sp.learn(teacher.go(shut=0, seconds=0.3).pick(PICK).put(PLACE).demonstration())
    assert [hold.object for hold in skill.routes[0].handling.holds] == ["block"]
    assert skill.routes[0].stages[0].kind == "travel"


def test_jitter_is_no_sign_of_work():
    assert len(work_of(sp.learn(block_onto_pad()[0].demonstration(noise=0.0015)))) == 2


def test_a_hand_that_closes_in_the_air_to_push_still_travels():
    teacher = Teacher(block(PICK)).go(shut=1).go(PICK + np.array([0, -0.1, 0.05]), 3).go(by=[0, 0.07, 0])
    teacher.go(by=[0, 0.15, 0], seconds=2, taking=["block"])
    stages = sp.learn(teacher.demonstration(), scenes=sp.Scene([TABLE, block(PICK)])).routes[0].stages
    assert [(stage.kind, stage.object) for stage in stages] == [("travel", None), ("work", "block")]


def test_a_channel_that_is_no_gripper_grasps_nothing():
    skill = sp.learn(Teacher().pick(PICK).put(PLACE).demonstration(None, "spray", (0, 1)))
    assert skill.routes[0].handling is None


def test_a_saved_skill_keeps_what_it_handles_and_can_learn_on(tmp_path):
    teacher, scene = block_onto_pad()
    rng = np.random.default_rng(0)
    rock = sp.Mesh(rng.normal(size=(4000, 3)) * 0.01, rng.integers(4000, size=(50, 3)), pose=sp.Pose((0, 0.5, 0)))
    skill = sp.learn(teacher.demonstration(), scenes=sp.Scene([*scene.obstacles, rock]))
    skill.save(tmp_path / "a.skill")
    loaded = sp.Skill.load(tmp_path / "a.skill")
    assert loaded.routes[0].handling.holds == skill.routes[0].handling.holds
    np.testing.assert_array_equal(loaded.routes[0].handling.scene.obstacles[-1].vertices, rock.vertices)
    more = loaded.extend(block_onto_pad(PICK + np.array([0.05, 0, 0]))[0].demonstration(), scenes=scene)
    assert len(more.routes) == 1
    np.testing.assert_allclose(acting_at(more), acting_at(skill), atol=0.001)
