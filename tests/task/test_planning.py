"""Whole tasks, planned and checked. Where a load goes is judged from the tool's poses, apart from the planner."""

import numpy as np
import pytest
from staging import DOWN, GRASP, OPEN, PICK, PLACE, TABLE, UP, Teacher, block, block_onto_pad, left_at, pad, wall

import skillplan as sp
from skillplan import demo
from skillplan.demo import pick_and_place

NEW_PICK, NEW_PLACE = np.array([0.36, -0.30, 0.0]), np.array([0.42, 0.22, 0.0])
LAYOUT = [TABLE, block(NEW_PICK, angle=-0.4), pad(NEW_PLACE, 0.3)]


@pytest.fixture(scope="module")
def skill():
    teacher, scene = block_onto_pad()
    return sp.learn(teacher.demonstration(), scenes=scene)


@pytest.fixture(scope="module")
def plan(skill, arm, start):
    return sp.reproduce(skill, arm, start, sp.Scene([*LAYOUT, wall()]))


def carried_corners(plan, shape):
    """(M, 8, 3) while the plan holds a block, which is taken to keep the pose in the hand that it had at the grasp."""
    grasp, release = (event.time for event in plan.events)
    tools = [plan.robot.tool_pose(q) for q in plan.trajectory.at(np.linspace(grasp, release, 150))]
    corners = (tools[0].inverse() @ shape.pose).apply((np.indices((2, 2, 2)).reshape(3, -1).T - 0.5) * shape.size)
    return np.array([tool.apply(corners) for tool in tools])


def saved(plan, tmp_path):
    plan.trajectory.save(tmp_path / "task.csv")
    return sp.Trajectory.load(tmp_path / "task.csv")


def test_the_load_clears_a_wall_and_ends_on_its_destination(plan):
    assert [(event.kind, event.object) for event in plan.events] == [("grasp", "block"), ("release", "block")]
    corners = carried_corners(plan, LAYOUT[1])
    assert sp.Scene([wall()]).distance(corners.reshape(-1, 3)).min() > 0
    np.testing.assert_allclose(corners[-1].mean(axis=0), NEW_PLACE + 0.06 * UP, atol=0.004)
    np.testing.assert_allclose(left_at(plan, "block"), NEW_PLACE + 0.06 * UP, atol=0.004)


def test_a_load_that_the_scene_lacks_has_its_taught_shape(skill, arm, start):
    objects = {"block": LAYOUT[1].pose, "pad": LAYOUT[2].pose}
    plan = sp.reproduce(skill, arm, start, sp.Scene([TABLE, LAYOUT[2], wall()]), objects=objects)
    assert sp.Scene([wall()]).distance(carried_corners(plan, LAYOUT[1]).reshape(-1, 3)).min() > 0


def test_the_fingers_are_told_to_squeeze_and_stop_on_the_object(plan):
    carrying = np.mean([event.time for event in plan.events])
    assert plan.trajectory.channel_at("finger", carrying) < 0.016
    np.testing.assert_allclose(plan.state_at(carrying).fingers["finger"], 0.02, atol=0.001)


def test_a_saved_task_is_checked_with_its_load(plan, arm, tmp_path):
    trajectory = saved(plan, tmp_path)
    verdict = sp.check(trajectory, arm, plan.scene)
    assert verdict.ok
    np.testing.assert_allclose(left_at(verdict, "block"), left_at(plan, "block"), atol=0.002)
    foot = carried_corners(plan, LAYOUT[1])[75]
    pebble = sp.Sphere(0.005, pose=sp.Pose(foot[np.argsort(foot[:, 2])[:4]].mean(axis=0)), name="pebble")
    failure = sp.check(trajectory, arm, sp.Scene([*LAYOUT, pebble])).failure
    assert (failure.link, failure.obstacle) == ("block", "pebble")


@pytest.mark.parametrize("with_scene", [True, False])
def test_a_plain_obstacle_is_picked_up_too(arm, start, with_scene):
    things = [TABLE, block(PICK, "thing")]
    skill = sp.learn(
        Teacher().pick(PICK).put(PLACE).demonstration(None), scenes=sp.Scene(things) if with_scene else None
    )
    plan = sp.reproduce(skill, arm, start, sp.Scene([*things, wall()]))
    assert sp.Scene([wall()]).distance(carried_corners(plan, things[1]).reshape(-1, 3)).min() > 0
    np.testing.assert_allclose(left_at(plan, "thing"), PLACE + 0.04 * UP, atol=0.004)


@pytest.mark.parametrize("told", [True, False])
def test_fingers_of_an_unexplained_channel_are_checked_over_their_stroke(arm, start, told, tmp_path):
    teacher, scene = block_onto_pad()
    skill = sp.learn(teacher.demonstration(channel="gripper", levels=(1, 0)), scenes=scene)
    robot = arm.driving("finger", channel="gripper", open=1, closed=0) if told else arm
    plan = sp.reproduce(skill, robot, start, sp.Scene(LAYOUT))
    np.testing.assert_allclose(plan.state_at(0.1).fingers["finger"], (OPEN * told, OPEN))
    np.testing.assert_allclose(left_at(plan, "block"), NEW_PLACE + 0.06 * UP, atol=0.004)
    assert sp.check(saved(plan, tmp_path), robot, plan.scene).ok


def test_suction_is_a_gripper(jaco, start, tmp_path):
    card = sp.Box((0.1, 0.1, 0.04), pose=sp.Pose(PICK + 0.02 * UP), name="card")
    skill = sp.learn(Teacher().pick(PICK).put(PLACE).demonstration(None, "vacuum", (0, 1)))
    plan = sp.reproduce(skill, jaco, start, sp.Scene([TABLE, card, wall(0.15)]))
    np.testing.assert_allclose(left_at(plan, "card"), PLACE + 0.02 * UP, atol=0.004)
    assert sp.check(saved(plan, tmp_path), jaco, plan.scene).events[0].object == "card"


def test_a_hand_whose_fingers_are_not_modelled_carries_what_it_may_touch(skill, jaco, start):
    plan = sp.reproduce(skill, jaco, start, sp.Scene(LAYOUT, [("hand", "block")]))
    np.testing.assert_allclose(left_at(plan, "block"), NEW_PLACE + 0.06 * UP, atol=0.004)


def test_the_hand_turns_the_other_way_round_if_that_is_nearer(skill, arm, start):
    turns = []
    for angle in (0.0, np.pi):
        plan = sp.reproduce(skill, arm, start, sp.Scene([TABLE, block(NEW_PICK, angle=angle), pad(NEW_PLACE, angle)]))
        turns.append(plan.trajectory.at(plan.events[0].time))
    np.testing.assert_allclose(*turns, atol=0.05)


def test_a_task_that_cannot_be_done_names_the_stage(skill, arm, start):
    failure = sp.reproduce(skill, arm, start, sp.Scene([TABLE, block(NEW_PICK, width=0.1), pad(NEW_PLACE)])).failure
    assert "no hold of 'block'" in failure.message
    assert failure.stage == "stage 2 (work)"


def test_a_load_is_not_let_go_above_a_support_that_has_gone(arm, start):
    shelf = sp.Box((0.1, 0.1, 0.1), pose=sp.Pose(PLACE + 0.05 * UP), name="shelf")
    teacher = Teacher(block(PICK)).pick(PICK).put(PLACE + 0.1 * UP)
    skill = sp.learn(teacher.demonstration(), scenes=sp.Scene([TABLE, block(PICK), shelf]))
    assert "would fall 10 cm" in sp.reproduce(skill, arm, start, sp.Scene([TABLE, block(PICK)])).reason


def test_a_load_that_was_seen_to_slide_past_an_edge_may_be_dropped_there(arm, start):
    ledge = sp.Box((0.04, 0.04, 0.1), pose=sp.Pose(PLACE + np.array([0.038, 0, 0.05])), name="ledge")
    teacher = Teacher(block(PICK)).pick(PICK).go(by=0.05 * UP, taking=["block"]).put(PLACE + 0.11 * UP)
    teacher.tracks["block"][-60:] = [teacher.tracks["block"][-1] - np.pad(0.11 * UP, (0, 4))] * 60
    scene = sp.Scene([TABLE, block(PICK), ledge])
    assert sp.reproduce(sp.learn(teacher.demonstration(), scenes=scene), arm, start, scene).ok


def test_a_replan_keeps_the_load_in_hand(plan):
    now = np.mean([event.time for event in plan.events])
    moved = NEW_PLACE + np.array([0.03, 0.03, 0])
    again = sp.replan(plan, now, scene=sp.Scene([*LAYOUT[:2], pad(moved, 0.3), wall()]))
    assert list(again.state_at(0.0).loads) == ["block"]
    np.testing.assert_allclose(left_at(again, "block"), moved + 0.06 * UP, atol=0.004)


def test_gripper_commands_pick_up_and_let_fall(arm, start, tmp_path):
    scene = sp.Scene([TABLE, block(PICK, mass=0.2)])
    opening, closing = sp.Step(gripper={"finger": OPEN}), sp.Step(gripper={"finger": 0.0})
    above, at, over = (sp.Pose(point + GRASP, DOWN) for point in (PICK + 0.1 * UP, PICK, PLACE + 0.1 * UP))
    plan = sp.sequence(arm, start, [opening, above, at, closing, over, opening], scene)
    np.testing.assert_allclose(left_at(plan, "block"), PLACE + 0.04 * UP, atol=0.003)
    np.testing.assert_allclose(
        left_at(sp.check(saved(plan, tmp_path), arm, scene), "block"), left_at(plan, "block"), atol=0.002
    )


def test_a_pick_and_a_place_that_were_taught_apart_chain(arm, start):
    things = block(PICK), pad(PLACE)
    pick = sp.learn(Teacher(things[0]).pick(PICK).demonstration(), scenes=sp.Scene([TABLE, things[0]]))
    teacher = Teacher(things[1], start=PICK + 0.2 * UP)
    teacher.shut = [1.0]
    place = sp.learn(teacher.put(PLACE + 0.02 * UP).demonstration())
    plan = sp.sequence(arm, start, [pick, place], sp.Scene(LAYOUT))
    np.testing.assert_allclose(left_at(plan, "block"), NEW_PLACE + 0.06 * UP, atol=0.004)
    assert "would drop 'block'" in sp.sequence(arm, start, [pick, pick], sp.Scene(LAYOUT)).reason


def drawer_at(foot):
    """An open box, with a knob that stands on its front."""
    parts = [
        sp.Box((0.2, 0.2, 0.01), pose=sp.Pose((0, 0.14, 0.01))),
        sp.Box((0.04, 0.04, 0.075), pose=sp.Pose((0, 0.02, 0.0425))),
    ]
    return sp.Compound(parts, pose=sp.Pose(foot), name="drawer")


@pytest.mark.parametrize(
    ("objects", "with_scene"), [("tracked", True), ("tracked", False), ("first", True), (None, False)]
)
def test_a_drawer_moves_with_the_hand_and_is_an_obstacle_where_it_is(arm, start, objects, with_scene, tmp_path):
    foot, pull = np.array([0.4, 0.0, 0.0]), np.array([0, -0.15, 0])
    knob, drawer = foot + np.array([0, 0.02, 0.06]), drawer_at(foot)
    teacher = (
        Teacher(drawer)
        .go(knob + 0.1 * UP, 2)
        .go(knob)
        .go(shut=1, seconds=0.5)
        .go(by=pull, seconds=2, taking=["drawer"])
    )
    teacher.go(shut=0, seconds=0.5).go(by=0.1 * UP)
    scene = sp.Scene([TABLE, drawer])
    skill = sp.learn(teacher.demonstration(objects), scenes=scene if with_scene else None)
    plan = sp.reproduce(skill, arm, start, scene)
    np.testing.assert_allclose(left_at(plan, "drawer"), foot + pull, atol=0.004)
    assert sp.check(saved(plan, tmp_path), arm, scene, skill=skill).ok
    peg = sp.Sphere(0.008, pose=sp.Pose(foot + np.array([0.09, -0.04, 0.01])), name="peg")
    failure = sp.reproduce(skill, arm, start, sp.Scene([TABLE, drawer, peg]), time_budget=0.05).failure
    assert {failure.link, failure.obstacle} == {"drawer", "peg"}


def test_a_taught_contact_holds_only_to_its_depth(arm, start, tmp_path):
    low = np.array([0.4, -0.1, 0.0])
    hand = sp.check(sp.move(arm, start, sp.Pose(low + 0.05 * UP, DOWN)).trajectory, arm, sp.Scene([TABLE]))
    low[2] = 0.05 - hand.clearance - 0.001
    wipe = (
        Teacher().go(low + 0.1 * UP, 2).go(low).go(by=[0, 0.2, 0], seconds=2).go(by=0.1 * UP).demonstration(None, None)
    )
    skill = sp.learn(wipe, scenes=sp.Scene([TABLE]))
    plan = sp.reproduce(skill, arm, start, sp.Scene([TABLE]))
    assert [(event.kind, event.object) for event in plan.events] == [("contact", "table")]
    assert sp.check(saved(plan, tmp_path), arm, plan.scene, skill=skill).ok
    higher = sp.Scene([TABLE.moved(sp.Pose(TABLE.pose.position + 0.01 * UP))])
    assert not sp.reproduce(skill, arm, start, higher, time_budget=0.05).ok
    assert not sp.check(plan.trajectory, arm, higher, skill=skill).ok


def test_a_search_that_needs_a_second_round_does_not_cost_the_nearer_grip():
    skill = sp.learn(pick_and_place.demonstration(), scenes=pick_and_place.teaching_scene())
    plan = sp.reproduce(skill, demo.gripper_robot(), demo.starts()[0], pick_and_place.scene(), time_budget=30)
    assert np.ptp(plan.trajectory.positions[:, -1]) < np.pi / 2
    assert plan.stages[0].end < 1.2 * skill.stages[0].end  # no time is left for the half turn that it spares
