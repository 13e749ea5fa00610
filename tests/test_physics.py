"""Short versions of the MuJoCo examples, and the controls that show that their physics is real."""

import importlib
from pathlib import Path

import numpy as np
import pytest

import skillplan as sp
from skillplan import demo
from skillplan.demo import pick_and_place

pytest.importorskip("mujoco")


def load_example(name):
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(Path(__file__).parents[1] / "examples")
        return importlib.import_module(name)


@pytest.fixture(scope="module")
def example():
    return load_example("05_mujoco_lid")


@pytest.fixture(scope="module")
def skill():
    return sp.learn(demo.demonstrations())


@pytest.fixture(scope="module")
def opening(example, skill):
    return sp.reproduce(skill, demo.robot(), demo.starts()[0], example.planning_scene()).trajectory


@pytest.mark.parametrize("seed", range(3))
def test_the_lid_opens_from_a_new_start_past_a_new_obstacle(example, skill, seed):
    result = example.trial(skill, seed)
    assert result.opened, result.story


def test_only_contact_moves_the_lid(example, opening):
    world = example.LidWorld()
    world.follow(opening)
    assert world.lid_travel > example.OPEN
    world.model.opt.disableflags |= int(importlib.import_module("mujoco").mjtDisableBit.mjDSBL_CONTACT)
    world.follow(opening)
    assert abs(world.lid_travel) < 1e-6


def test_the_servos_cannot_force_the_arm_through_a_wall(example, opening):
    world = example.LidWorld([sp.Box((1, 0.05, 1), pose=sp.Pose((0.7, -0.2, 0.5)), name="wall")])
    run = world.follow(opening)
    assert {other for _, other in run.touches} == {"wall"} and world.lid_travel < 1e-6 and run.tracking_error > 0.1
    assert (np.abs(world.data.qfrc_actuator[world.arm]) <= [40, 80, 40, 20, 20, 20]).all()


def test_mujoco_and_the_planner_mean_the_same_arm(example):
    world = example.LidWorld()
    for q in np.random.default_rng(0).uniform(1, 5, (5, 6)):
        world.touches_at(q)
        assert np.allclose(world.data.body("tool").xpos, demo.robot().tool_pose(q).position, atol=1e-7)


@pytest.fixture(scope="module")
def placing():
    return load_example("06_mujoco_pick_and_place")


@pytest.fixture(scope="module")
def task():
    return sp.learn(pick_and_place.demonstration(), scenes=pick_and_place.teaching_scene())


@pytest.mark.parametrize("seed", [None, 0, 1])
def test_the_block_gets_into_the_tray_and_the_wall_is_not_touched(placing, task, seed):
    scene = pick_and_place.scene() if seed is None else placing.random_scene(np.random.default_rng(seed))
    result = placing.trial(task, scene, demo.starts()[seed or 0])
    assert result.done, result.story


def test_a_plan_that_ignores_the_wall_hits_it_and_open_fingers_move_nothing(placing, task):
    blind = sp.reproduce(task, demo.gripper_robot(), demo.starts()[0], pick_and_place.scene(wall=False)).trajectory
    run, _ = placing.simulate(blind, pick_and_place.scene())
    assert any("wall" in pair for pair in run.touches)
    blind.channels["finger"] = np.array([0.0, 1.0]), np.array([0.04, 0.04])
    _, miss = placing.simulate(blind, pick_and_place.scene(wall=False))
    assert miss > 0.4
