"""Whole tasks and sequences on the demo's arm, from simulated demonstrations."""

import json
import pickle
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
import pytest
from simulated_teacher import UP, Teacher, placed

import skillplan as sp
from skillplan import demo
from skillplan.demo import pick_and_place

START, OPEN, DOWN = demo.starts()[0], 0.04, (1.0, 0.0, 0.0, 0.0)
TABLE = sp.Box((1.6, 1.6, 0.04), pose=sp.Pose((0.2, -0.1, -0.02)), name="table")
BLOCK = sp.Box((0.04, 0.04, 0.06), pose=sp.Pose((0.30, -0.30, 0.03)), name="block", mass=0.1)
SHUT, PULL = np.array([0.42, 0.22, 0.0]), np.array([0.0, -0.18, 0.0])  # the drawer's place and stroke
HANDLE = np.array([0.0, -0.17, 0.06])  # where it is grasped, in the drawer's frame


def part(size, position):
    return sp.Box(size, pose=sp.Pose(position))


DRAWER = sp.Compound(
    [
        part((0.16, 0.20, 0.01), (0, 0, 0.005)),
        *(part((0.01, 0.20, 0.03), (x, 0, 0.025)) for x in (-0.075, 0.075)),
        *(part((0.14, 0.01, 0.03), (0, y, 0.025)) for y in (-0.095, 0.095)),
        part((0.01, 0.06, 0.01), (0, -0.13, 0.015)),
        part((0.03, 0.02, 0.065), (0, -0.17, 0.0425)),
    ],
    pose=sp.Pose(SHUT),
    name="drawer",
)
CABINET = sp.Compound(
    [part((0.22, 0.20, 0.01), (0, 0, 0.105)), *(part((0.01, 0.20, 0.10), (x, 0, 0.05)) for x in (-0.105, 0.105))],
    pose=sp.Pose(SHUT),
    name="cabinet",
)
KITCHEN = sp.Scene([TABLE, CABINET, DRAWER, BLOCK])


def sliding(origin, stroke, *, lets_go=True):
    drawer, handle = DRAWER.moved(sp.Pose(origin)), origin + HANDLE
    teacher = Teacher((0.3, -0.2, 0.3), OPEN, [drawer]).go(handle + 0.1 * UP, 2).by(-0.1 * UP, 1.5)
    teacher.grip(0.0, ["drawer"]).by(stroke, 2)
    if lets_go:
        teacher.grip(OPEN).by(0.1 * UP, 1.5)
    return sp.learn(teacher.demonstration("finger"), scenes=sp.Scene([TABLE, CABINET, drawer]))


@cache
def opening():
    return sliding(SHUT, PULL)


@cache
def closing():
    return sliding(SHUT + PULL, -PULL)


@cache
def stowing():
    drawer, grasp = DRAWER.moved(sp.Pose(SHUT + PULL)), BLOCK.pose.position + 0.015 * UP
    teacher = Teacher((0.3, -0.2, 0.3), OPEN, [BLOCK, drawer]).go(grasp + 0.12 * UP, 2).by(-0.12 * UP, 1.5)
    teacher.grip(0.0, ["block"]).by(0.15 * UP, 1.5).go(SHUT + PULL + (0, -0.01, 0.195), 2.5).by(-0.14 * UP, 1.5)
    teacher.grip(OPEN).by(0.12 * UP, 1.5)
    return sp.learn(teacher.demonstration("finger"), scenes=sp.Scene([TABLE, CABINET, drawer, BLOCK]))


@cache
def placing():
    return sp.learn(pick_and_place.demonstration(), scenes=pick_and_place.teaching_scene())


@pytest.fixture(scope="module")
def robot():
    return demo.gripper_robot()


@pytest.fixture(scope="module")
def tidying(robot):
    return sp.sequence(robot, START, [opening(), stowing(), closing()], KITCHEN)


@pytest.fixture(scope="module")
def carrying(robot):
    return sp.reproduce(placing(), robot, START, pick_and_place.scene(wall=False))


def above_block(x=0.0, z=0.0):
    return sp.Pose(np.add(BLOCK.pose.position, (x, 0, 0.015 + z)), DOWN)


def line(x=0.0, z=0.0):
    return sp.Step(goal=above_block(x, z), straight=0.002)


def grip(value, channel="finger"):
    return sp.Step(gripper={channel: value})


PICK = [grip(OPEN), above_block(z=0.1), line(), grip(0.0)]
SHELF = sp.Box((0.1, 0.1, 0.02), pose=sp.Pose((0.45, -0.30, 0.01)), name="shelf")
BENCH = sp.Scene([TABLE, BLOCK, SHELF])


@pytest.fixture(scope="module")
def shelving(robot):
    steps = [*PICK, line(z=0.1), above_block(0.15, 0.1), line(0.15, 0.02), grip(OPEN), line(0.15, 0.1), START]
    return sp.sequence(robot, START, steps, BENCH)


def position(plan, name, time=None):
    scene = plan.scene_at(plan.trajectory.duration if time is None else time)
    return np.array(scene.obstacles[scene.index(name)].pose.position)


def changed(scene, *added, without=(), **poses):
    kept = [each.moved(poses.get(each.name, each.pose)) for each in scene.obstacles if each.name not in without]
    return sp.Scene([*kept, *added])


def happenings(plan):
    return [(event.kind, event.object) for event in plan.events if event.kind != "contact"]


def time_of(plan, kind, name="block"):
    return next(event.time for event in plan.events if (event.kind, event.object) == (kind, name))


def middle_of(plan, name):
    return next((stage.begin + stage.end) / 2 for stage in plan.stages if stage.name.startswith(name))


def test_a_drawer_is_opened_filled_and_closed_with_what_is_in_it(tidying):
    handled = [(kind, name) for name in ("drawer", "block", "drawer") for kind in ("grasp", "release")]
    assert happenings(tidying) == handled
    assert position(tidying, "drawer", middle_of(tidying, "step 2, stage 3")) == pytest.approx(SHUT + PULL, abs=0.003)
    assert position(tidying, "drawer") == pytest.approx(SHUT, abs=0.003)
    assert position(tidying, "block") == pytest.approx(np.add(SHUT, (0, -0.01, 0.04)), abs=0.004)


def test_what_rides_in_a_drawer_can_be_too_tall_for_its_cabinet(robot):
    bottle = sp.Cylinder(0.015, 0.12, pose=sp.Pose(SHUT + PULL + (0, 0.03, 0.07)), name="bottle", mass=0.3)
    plan = sp.reproduce(closing(), robot, START, changed(KITCHEN, bottle, drawer=sp.Pose(SHUT + PULL)), time_budget=0.1)
    assert {plan.failure.link, plan.failure.obstacle} == {"bottle", "cabinet"}


def test_stages_cover_the_trajectory_which_rests_between_steps(tidying):
    stages, trajectory = tidying.stages, tidying.trajectory
    assert [stage.begin for stage in stages] == pytest.approx([0, *(stage.end for stage in stages[:-1])])
    assert stages[-1].end == pytest.approx(trajectory.duration)
    seams = [stage.begin for stage in stages if "stage 1" in stage.name]
    assert len(seams) == 3
    assert np.abs([trajectory.at(seams, order) for order in (1, 2)]).max() < 1e-9
    for event in tidying.events:
        assert any(stage.begin <= event.time <= stage.end for stage in stages if stage.kind == "work")


def test_a_saved_sequence_passes_check_with_its_skills(tidying, robot, tmp_path):
    tidying.trajectory.save(tmp_path / "task.csv")
    saved = sp.Trajectory.load(tmp_path / "task.csv")
    assert sp.check(saved, robot, KITCHEN, skill=[opening(), stowing(), closing()]).ok


def test_a_sequence_survives_a_batch_and_json(tidying, robot):
    copy = pickle.loads(pickle.dumps(tidying))
    assert (copy.stages, copy.events) == (tidying.stages, tidying.events)
    assert len(json.loads(json.dumps(tidying.summary()))["stages"]) == len(tidying.stages)


def test_a_failure_names_its_step_and_stage(robot):
    plan = sp.sequence(robot, START, [above_block(z=0.2), stowing()], KITCHEN, time_budget=0.1)
    assert (plan.failure.stage, plan.failure.obstacle) == ("step 2, stage 4 (work)", "cabinet")
    assert plan.reason.startswith("Step 2")


def test_moves_and_commands_put_a_block_on_a_shelf(shelving, robot):
    assert happenings(shelving) == [("grasp", "block"), ("release", "block")]
    assert position(shelving, "block") == pytest.approx((0.45, -0.30, 0.05), abs=0.001)
    assert position(shelving, "block", middle_of(shelving, "step 6"))[2] > 0.1
    assert sp.check(shelving.trajectory, robot, BENCH).ok


def test_a_load_is_not_dragged_over_what_it_stood_on(robot):
    scene = sp.Scene([TABLE, BLOCK])
    assert sp.sequence(robot, START, [*PICK, line(0.25)], scene, time_budget=0.1).failure.obstacle == "table"
    plan = sp.sequence(robot, START, [*PICK, above_block(0.25)], scene)
    assert position(plan, "block", middle_of(plan, "step 5"))[2] > 0.035


def test_a_contact_that_has_ended_is_no_longer_meant(robot):
    nudge = sp.Pose(np.add(above_block().position, (0, 0.021, 0)), DOWN)  # a finger is 1 mm into the block
    plan = sp.sequence(robot, START, [*PICK, grip(OPEN), line(z=0.1), nudge], BENCH, time_budget=0.1)
    assert (plan.failure.stage[:6], plan.failure.obstacle) == ("step 7", "block")


def test_fingers_are_checked_where_the_trajectory_has_them_before_their_first_command(robot):
    post = sp.Box((0.02, 0.02, 0.02), pose=sp.Pose(np.add(above_block(z=0.1).position, (0, 0.045, 0))), name="post")
    steps, scene = [above_block(z=0.1), above_block(z=0.2), grip(0.0)], sp.Scene([post])
    assert sp.sequence(robot, START, steps[:2], scene).ok  # shut fingers miss it
    assert sp.sequence(robot, START, steps, scene, time_budget=0.1).failure.obstacle == "post"


def test_fingers_that_no_channel_is_known_to_drive_are_said_to_be_so(robot):
    steps = [grip(0, "gripper"), *PICK[1:3], grip(1, "gripper")]
    assert "robot.driving('finger'" in sp.sequence(robot, START, steps, BENCH, time_budget=0.1).reason
    driven = robot.driving("finger", channel="gripper", open=0, closed=1)
    assert happenings(sp.sequence(driven, START, steps, BENCH)) == [("grasp", "block")]


@pytest.mark.parametrize("seen", ["where it was", "where it is", "not at all"])
def test_a_replan_takes_its_load_over_a_new_wall(carrying, seen):
    at, wall = time_of(carrying, "grasp") + 1.2, pick_and_place.scene().obstacles[-1]
    scene = carrying.scene_at(at) if seen == "where it is" else carrying.scene
    plan = sp.replan(carrying, at, scene=changed(scene, wall, without=["block"] * (seen == "not at all")))
    assert happenings(plan) == [("release", "block")]
    assert position(plan, "block") == pytest.approx(position(carrying, "block"), abs=0.002)
    path = np.array([position(plan, "block", time) for time in np.linspace(0, plan.trajectory.duration, 150)])
    over = path[(np.abs(path[:, 1] + 0.04) < 0.03) & (np.abs(path[:, 0] - 0.4) < 0.22)]
    assert (over[:, 2] > 0.2 + 0.04).all()


def test_a_replan_follows_a_destination_that_has_moved(carrying):
    plan = sp.replan(carrying, time_of(carrying, "grasp") + 1.5, objects={"tray": placed((0.35, 0.25, 0.0))})
    assert position(plan, "block") == pytest.approx((0.35, 0.25, 0.05), abs=0.003)


def test_a_scene_that_moves_an_object_outdates_an_earlier_objects_argument(robot):
    scene, said, seen = pick_and_place.scene(wall=False), (0.35, 0.25, 0.0), (0.42, 0.16, 0.0)
    plan = sp.reproduce(placing(), robot, START, scene, objects={"tray": placed(said)})
    unmoved = sp.replan(sp.replan(plan, 0.2), 0.2, scene=changed(scene))
    assert position(unmoved, "block") == pytest.approx((*said[:2], 0.05), abs=0.003)
    moved = sp.replan(unmoved, 0.2, scene=changed(scene, tray=placed(seen)))
    assert position(moved, "tray") == pytest.approx(seen)
    assert position(moved, "block") == pytest.approx((*seen[:2], 0.05), abs=0.003)


def test_a_new_scene_also_outdates_the_objects_of_a_later_step(robot):
    scene, seen = pick_and_place.scene(wall=False), (0.42, 0.16, 0.0)
    steps = [START + 0.1, sp.Step(skill=placing(), objects={"tray": placed((0.35, 0.25, 0.0))})]
    moved = sp.replan(sp.sequence(robot, START, steps, scene), 0.05, scene=changed(scene, tray=placed(seen)))
    assert position(moved, "block") == pytest.approx((*seen[:2], 0.05), abs=0.003)


def test_a_replan_believes_a_scene_that_moves_what_the_plan_put_down(shelving):
    at = next(stage.begin for stage in shelving.stages if stage.name.startswith("step 10"))
    in_the_way = sp.Pose(shelving.robot.tool_pose(START).position + 0.05 * UP)
    assert sp.replan(shelving, at, scene=changed(BENCH)).ok
    assert sp.replan(shelving, at, scene=changed(BENCH, without=["block"])).ok
    assert sp.replan(shelving, at, scene=changed(BENCH, block=in_the_way)).failure.obstacle == "block"


def test_a_replan_tells_later_steps_where_their_objects_are(tidying):
    moved = placed((0.36, -0.25, 0.03), 0.3)
    plan = sp.replan(tidying, 1.0, objects={"block": moved})
    assert position(plan, "block", time_of(plan, "grasp") - 0.5) == pytest.approx(moved.position)
    assert position(plan, "block") == pytest.approx(position(tidying, "block"), abs=0.003)


def test_a_replan_during_a_command_starts_where_the_arm_is_and_grasps_what_is_there(shelving):
    at = middle_of(shelving, "step 4") - 0.2
    measured = shelving.trajectory.at(at) + 0.001
    plan = sp.replan(shelving, at, position=measured, velocity=np.full(6, 1e-3))
    assert plan.trajectory.positions[0] == pytest.approx(measured)
    assert plan.trajectory.channel_at("finger", 0) == pytest.approx(shelving.trajectory.channel_at("finger", at))
    assert happenings(plan) == happenings(shelving)
    assert happenings(sp.replan(shelving, at, scene=changed(BENCH, block=sp.Pose((0.2, 0.3, 0.03))))) == []


@pytest.mark.parametrize("name", ["tidying", "shelving"])
def test_a_chain_of_replans_from_measured_states_ends_alike(name, request):
    first = plan = request.getfixturevalue(name)
    rng, step = np.random.default_rng(0), first.trajectory.duration / 11.3
    for _ in range(10):
        old = plan.trajectory
        measured = old.at(step) + rng.normal(0, 2e-4, 6)
        plan = sp.replan(plan, step, scene=changed(first.scene), position=measured)
        assert plan.trajectory.positions[0] == pytest.approx(measured)
        assert plan.trajectory.channel_at("finger", 0) == pytest.approx(old.channel_at("finger", step), abs=1e-3)
    assert position(plan, "block") == pytest.approx(position(first, "block"), abs=0.004)


@pytest.mark.parametrize(("channel", "opened", "shut"), [("finger", OPEN, 0), ("gripper", 0, 1), ("suction", 0, 1)])
def test_a_load_stays_in_the_hand_from_one_skill_to_the_next(robot, channel, opened, shut):
    robot = demo.robot() if channel == "suction" else robot
    grasp = np.array(above_block(z=0.035 * (channel == "suction")).position)
    teacher = Teacher((0.3, -0.2, 0.3), opened, [BLOCK]).go(grasp + 0.1 * UP, 1.5).by(-0.1 * UP, 1)
    lifting = sp.learn(teacher.grip(shut, ["block"]).by(0.1 * UP, 1).demonstration(channel))

    def shaking(command):
        teacher = Teacher(grasp + 0.1 * UP, command).by((0.05, 0, 0), 1).by((-0.05, 0, 0), 1).by((0.05, 0, 0), 1)
        return sp.learn(teacher.demonstration(channel))

    plan = sp.sequence(robot, START, [lifting, shaking(shut)], BENCH)
    assert position(plan, "block") == pytest.approx((0.35, -0.3, 0.13), abs=0.003)
    assert sp.replan(plan, plan.trajectory.duration - 1.5, scene=changed(BENCH)).ok
    assert "would drop 'block'" in sp.sequence(robot, START, [lifting, shaking(opened)], BENCH).reason


def test_a_replan_takes_over_from_noisy_velocities_at_rest_and_at_the_limit(robot):
    wiping = sp.learn(Teacher((0.3, -0.3, 0.2)).by((0.1, 0, 0), 1).by((0, 0.1, 0), 1).demonstration())
    plan, rng = sp.reproduce(wiping, robot, START), np.random.default_rng(0)
    assert plan.stages[0].name == "the lead-in"
    assert {sp.replan(plan, 0, velocity=rng.normal(0, 1e-3, 6)).attempts for _ in range(4)} == {1}
    swing = sp.move(robot, START, START + np.eye(6)[0])
    assert sp.replan(swing, 0.8, velocity=1.005 * swing.trajectory.at(0.8, 1)).ok


@pytest.mark.parametrize(
    "step", [[1, 2], grip("shut"), sp.Step(gripper={"finger": 0}, via=[START]), sp.Step(skill="x"), grip(0, "joint_1")]
)
def test_a_bad_step_is_refused_with_its_number_or_its_channel(robot, step):
    with pytest.raises(sp.SkillplanError, match=r"^Step 2: |'finger'"):
        sp.sequence(robot, START, [START, step])


def test_a_task_ends_at_a_goal_however_the_hand_grips(robot, carrying):
    plan = sp.reproduce(placing(), robot, START, carrying.scene, goal=START)
    assert plan.trajectory.positions[-1] == pytest.approx(START)
    assert position(plan, "block") == pytest.approx(position(carrying, "block"), abs=0.002)


def test_a_held_shape_may_be_put_on_a_table_but_not_into_a_wall(robot):
    held, goal = robot.holding(sp.Box((0.1, 0.02, 0.02), pose=sp.Pose((0, 0, 0.04)), name="bar")), above_block(z=0.1)
    table, wall = (
        sp.Scene([sp.Box((0.02,) * 3, pose=goal @ sp.Pose(offset))]) for offset in ((0, 0, 0.0595), (0.0595, 0, 0.04))
    )
    plan = sp.move(held, START, goal, table)
    assert sp.check(plan.trajectory, held, table).ok
    assert sp.check(plan.trajectory, held, wall).failure.link == "bar"
    assert sp.move(held, START, goal, wall, time_budget=0.05).failure.link == "bar"


def test_the_arm_leaves_a_drawer_only_after_letting_go(robot):
    pulling = sliding(SHUT, PULL, lets_go=False)
    assert "still shut on 'drawer'" in sp.sequence(robot, START, [pulling, START], KITCHEN).reason
    plan = sp.sequence(robot, START, [pulling, grip(OPEN), START], KITCHEN)
    assert happenings(plan) == [("grasp", "drawer"), ("release", "drawer")]
    assert position(plan, "drawer") == pytest.approx(SHUT + PULL, abs=0.003)


def test_a_load_that_is_being_let_go_is_taken_nowhere_else(carrying):
    at, moved = time_of(carrying, "release") + 0.3, {"tray": placed((0.44, 0.22, 0.0), 0.3)}
    assert "already letting go of 'block'" in sp.replan(carrying, at, objects=moved).reason
    assert sp.replan(carrying, at, position=carrying.trajectory.at(at) + 1e-4).ok


def test_the_queries_of_replans_can_be_batched(plan, carrying, tidying):
    rests = [sp.replan(each, 8.0, position=each.trajectory.at(8.0) + 1e-4) for each in (plan, carrying, tidying)]
    with ThreadPoolExecutor(1) as executor:
        copies = sp.plan_batch([rest.query for rest in rests], executor)
    for rest, copy in zip(rests, copies):
        assert copy.trajectory.positions[-1] == pytest.approx(rest.trajectory.positions[-1], abs=0.01)
        assert sp.replan(copy, 0.5, scene=changed(copy.scene)).ok


def test_fingers_whose_place_is_unknown_do_not_shift_around_an_object(robot):
    grasp = np.array(above_block().position)
    teacher = Teacher((0.3, -0.2, 0.3), 0, [BLOCK]).go(grasp + 0.1 * UP, 1.5).by(-0.1 * UP, 1).grip(1, ["block"])
    skill = sp.learn(teacher.by(0.1 * UP, 1).demonstration("gripper"))
    plan = sp.reproduce(skill, robot, START, BENCH)
    nudged = changed(BENCH, block=sp.Pose(np.add(BLOCK.pose.position, (0, 0.025, 0))))  # into an open finger
    assert "robot.driving" in sp.replan(plan, time_of(plan, "grasp") - 0.9, scene=nudged).reason
    assert sp.replan(plan, 1.0, scene=nudged).ok


@pytest.mark.parametrize("at", [0.333, 2.004])
def test_later_steps_keep_their_knots_on_the_saved_samples_after_a_replan(shelving, at):
    steps = 100 * sp.replan(shelving, at).trajectory.times
    assert steps == pytest.approx(steps.round(), abs=1e-6)
