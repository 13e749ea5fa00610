"""A failure says what, where, when and how much; bad input says what is wrong."""

import json

import numpy as np
import pytest

import skillplan as sp
from skillplan import demo


def cage(centre, half):
    sizes = np.where(np.eye(3), 0.005, 2 * half)
    return [
        sp.Box(size, pose=sp.Pose(centre + sign * half * axis))
        for size, axis in zip(sizes, np.eye(3))
        for sign in (1, -1)
    ]


def test_a_start_in_collision(box_skill, jaco, start):
    scene = sp.Scene([sp.Sphere(0.05, pose=jaco.link_poses(start)["hand"], name="lamp")])
    plan = sp.reproduce(box_skill, jaco, start, scene)
    assert (plan.ok, plan.attempts, plan.failure.obstacle, plan.failure.time) == (False, 0, "lamp", 0)
    assert plan.reason.startswith("The start is in collision") and plan.failure.amount > 0.01
    assert plan.unsafe_trajectory is None
    assert json.loads(json.dumps(plan.summary()))["failure"]["kind"] == "collision"
    with pytest.raises(sp.NoPlanError, match="lamp"):
        _ = plan.trajectory


def test_a_start_beyond_a_limit(box_skill, jaco, start):
    failure = sp.reproduce(box_skill, jaco, start * [1, 0, 1, 1, 1, 1]).failure
    assert (failure.kind, failure.link) == ("position", jaco.joint_names[1])
    assert failure.amount == pytest.approx(jaco.lower[1])


def test_a_skill_out_of_reach(box_skill, jaco, start):
    plan = sp.reproduce(box_skill, jaco, start, objects=sp.Pose((1.5, 0, 0)), time_budget=1)
    assert plan.failure.kind == "unreachable" and plan.failure.amount > 0.5 and plan.failure.stage == "stage 2 (work)"


def test_an_obstacle_on_the_constrained_part_is_never_gone_around(box_skill, jaco, start):
    scene = sp.Scene([sp.Sphere(0.04, pose=sp.Pose(box_skill.positions(0.85)), name="mug")])
    plan = sp.reproduce(box_skill, jaco, start, scene)
    assert not plan.ok and plan.failure.obstacle == "mug" and plan.failure.stage == "stage 2 (work)"
    assert "Stage 2 (work) is blocked" in plan.reason and "skill.free(" in plan.reason
    # The failure is the deepest moment of the attempt that it comes with.
    there = plan.unsafe_trajectory.at([plan.failure.time] * 2)
    assert sp.check(sp.Trajectory(jaco.joint_names, [0, 1], there), jaco, scene).failure.amount > 0.04
    assert plan.failure.amount > 0.04


def test_allowed_contact_lets_the_named_link_through(box_skill, jaco, start):
    lid = sp.Box((0.1, 0.1, 0.02), pose=sp.Pose(box_skill.positions(0.85)), name="lid")
    assert not sp.reproduce(box_skill, jaco, start, sp.Scene([lid]), time_budget=0.2).ok
    assert sp.reproduce(box_skill, jaco, start, sp.Scene([lid], [("hand", "lid")])).ok


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"goal": sp.Target([3, 0, 0])}, "The goal is out of reach"),
        ({"via": [sp.Target([0.32, -0.3, 0.14], phase=0.3)]}, "Via-point 1 is blocked"),
    ],
)
def test_a_target_at_fault_is_blamed_and_not_the_skill(box_skill, jaco, start, options, reason):
    assert sp.reproduce(box_skill, jaco, start, demo.scene(), **options).reason.startswith(reason)


def test_a_reversal_between_straight_segments_is_too_abrupt(jaco, start):
    there_and_back = sp.Trajectory(jaco.joint_names, [0, 1, 2], [start, start + 0.4 * np.eye(6)[0], start])
    assert sp.check(there_and_back, jaco).failure.kind == "acceleration"


def test_the_clearance_of_a_long_trajectory_is_its_least(jaco, start):
    swings = np.r_[np.tile([0, 0.3], 500), 0.5, np.tile([0, 0.3], 100)]
    positions = start + np.outer(swings, np.eye(6)[0])
    scene = sp.Scene([sp.Sphere(0.01, pose=jaco.tool_pose(start + 0.7 * np.eye(6)[0]))])
    whole, nearest = (
        sp.check(sp.Trajectory(jaco.joint_names, 2.0 * np.arange(len(q)), q, 0 * q), jaco, scene).clearance
        for q in (positions, positions[[1000, 1000]])
    )
    assert whole == pytest.approx(nearest, abs=1e-3)


def test_a_walled_in_goal(jaco, start):
    scene = sp.Scene(cage(np.array([0.4, 0.1, 0.3]), 0.2))
    plan = sp.move(jaco, start, sp.Target([0.4, 0.1, 0.3]), scene)
    assert not plan.ok and "The goal is blocked" in plan.reason


def test_free_ends_with_no_way_between_them(jaco):
    """A wall through the base's axis, which only the links on that axis may touch."""
    wall = sp.Box((4, 0.01, 4), name="wall")
    scene = sp.Scene([wall], [("shoulder", "wall"), ("upper_arm", "wall")])
    start = np.array([np.pi / 2, 4.2, 2.5, 0, 0, 0])
    plan = sp.move(jaco, start, start + np.array([np.pi, 0, 0, 0, 0, 0]), scene)
    assert plan.failure.kind == "blocked" and "wall it in" in plan.reason


def test_check_names_the_link_the_time_and_the_depth(jaco, start):
    end = start + np.array([1.0, 0, 0, 0, 0, 0])
    trajectory = sp.Trajectory(jaco.joint_names, [0, 4], [start, end], np.zeros((2, 6)))
    scene = sp.Scene([sp.Sphere(0.01, pose=jaco.link_poses((start + end) / 2)["hand"], name="pin")])
    failure = sp.check(trajectory, jaco, scene).failure
    assert failure.obstacle == "pin" and failure.link in ("hand", "wrist_2") and 1.2 < failure.time < 2
    assert failure.amount > 0.005


@pytest.mark.parametrize(("seconds", "step", "kind"), [(1, 0.6, "velocity"), (0.1, 0.03, "acceleration")])
def test_check_measures_limits_between_waypoints(jaco, start, seconds, step, kind):
    end = start + np.array([0, step, 0, 0, 0, 0])
    failure = sp.check(sp.Trajectory(jaco.joint_names, [0, seconds], [start, end], np.zeros((2, 6))), jaco).failure
    peaks = {"velocity": 1.5 * step / seconds - jaco.max_velocity[1], "acceleration": 6 * step / seconds**2 - 5}
    assert (failure.kind, failure.link) == (kind, jaco.joint_names[1])
    assert failure.amount == pytest.approx(peaks[kind], abs=1e-4)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"start": [1, 2, 3]}, "needs 6 values, not 3"),
        ({"start": [np.nan] * 6}, "NaN"),
        ({"scene": "scene.json"}, "a Scene"),
        ({"clearance": -1}, "clearance must be a number of 0 or more"),
        ({"clearance": 20}, "millimetres"),
        ({"via": [sp.Target([0, 0, 0], phase=0)]}, "strictly between"),
        ({"via": [(0.3, [0, 0, 0])]}, "joint positions, a Pose or a Target"),
        ({"goal": sp.Target([0, 0, 0], phase=0.5)}, "Only a via-point takes a phase"),
        ({"duration": 0}, "duration must be a number above 0"),
        ({"seed": 0.5}, "seed must be a whole number"),
        ({"factors": [len]}, "needs a method linearize"),
        ({"skill": "box.skill"}, "A Skill is needed"),
        ({"scene": sp.Scene([sp.Sphere(1, name="a")], [("claw", "a")])}, "'claw'; its links are"),
    ],
)
def test_bad_input(box_skill, jaco, start, options, message):
    with pytest.raises(sp.SkillplanError, match=message):
        sp.reproduce(**{"skill": box_skill, "robot": jaco, "start": start, **options})


def test_the_callers_arrays_are_never_changed(box_skill, jaco):
    start = demo.starts()[1].copy()
    start.setflags(write=False)
    assert sp.replan(sp.reproduce(box_skill, jaco, start), 0.0, position=start).ok
