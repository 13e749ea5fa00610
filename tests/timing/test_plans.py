"""Whole plans, as a controller would judge them."""

import re

import numpy as np
import pytest
from timed_paths import Arm, arm_urdf

import skillplan as sp
from skillplan.planning import query
from skillplan.robot import robot as robot_module


def test_a_path_that_gravity_forbids_is_changed(tmp_path):
    arm, start, goal = Arm(tmp_path, effort=(60, 45, 40, 10)), [0, -1.3, 0, 0], [0, 1.3, 0, 0]
    loaded = arm.robot.holding(sp.Sphere(0.01, mass=3.5))
    assert arm.usage(sp.move(arm.robot, start, goal).trajectory, 3.5)["torque"] > 1.1
    assert max(arm.usage(sp.move(loaded, start, goal).trajectory, 3.5).values()) <= 1 + 1e-4

    refused = sp.move(loaded, start, [0, 0, 0, 0])
    assert (refused.failure.kind, refused.attempts) == ("torque", 1) and "The goal is too heavy" in refused.reason


@pytest.mark.parametrize("kind", ["quick", "assumed"])
def test_acceleration_is_continuous_where_a_replan_takes_over(arms, kind):
    arm = arms(kind)
    plan = sp.move(arm.robot, [-2, 0, 0, 0], [2, 0, 0, 0])
    for at in (0.0713, 0.2031):
        ahead = arm.robot.tool_pose(plan.trajectory.at(1.5)).position
        later = sp.replan(plan, at, scene=sp.Scene([sp.Sphere(0.1, pose=sp.Pose(ahead))]))
        assert max(arm.usage(later.trajectory).values()) <= 1 + 1e-4
        for order in range(3):
            np.testing.assert_allclose(later.trajectory.at(0, order), plan.trajectory.at(at, order), atol=1e-12)
        assert np.abs(later.trajectory.at(1.0) - plan.trajectory.at(at + 1.0)).max() > 1e-3
        plan = later


def test_a_duration_past_the_limit_is_refused(arms):
    with pytest.raises(sp.SkillplanError, match="the most is 10000 s"):
        sp.move(arms("quick").robot, [0, 0, 0, 0], [1, 0, 0, 0], duration=1e7)


def test_making_a_new_robots_collision_model_does_not_use_up_the_time_budget(tmp_path, monkeypatch):
    clock, assemble = [0.0], robot_module.assemble

    def slow_assemble(*arguments):
        clock[0] += 5.0
        return assemble(*arguments)

    monkeypatch.setattr(robot_module, "assemble", slow_assemble)
    monkeypatch.setattr(query, "working_time", lambda: clock[0])
    robot = Arm(tmp_path).robot
    request = query.Request(sp.Query(robot, [0, 0, 0, 0], goal=[1, 0, 0, 0]))
    assert robot.body and clock[0] == 5.0 and not request.out_of_time


def test_a_robot_with_no_shapes_can_be_timed(tmp_path):
    (tmp_path / "bare.urdf").write_text(re.sub("<collision>.*?</collision>", "", arm_urdf()))
    assert sp.move(sp.Robot.from_urdf(tmp_path / "bare.urdf", "tool"), [0, 0, 0, 0], [1, 0, 0, 0]).ok
