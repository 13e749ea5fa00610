"""A short version of examples/05_mujoco_lid.py, and the controls that show that its physics is real."""

import importlib
from pathlib import Path

import numpy as np
import pytest

import skillplan as sp
from skillplan import demo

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


@pytest.mark.parametrize("seed", range(5))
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
