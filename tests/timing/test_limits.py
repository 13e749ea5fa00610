import numpy as np
import pytest
from timed_paths import Arm, random_move

import skillplan as sp
from skillplan.inference import Chain, jacobian_error
from skillplan.timing.envelope import TOOL_SPEED, TORQUE, follow_envelope
from skillplan.timing.gravity import GravityFactor
from skillplan.timing.limits import foreign_failure, limit_failure, state_failure
from skillplan.timing.path import load_table
from skillplan.timing.retime import retime

NAMES = ("joint1", "joint2", "joint3", "joint4")


def resting_at(times, positions):
    """A quintic that stops at each waypoint."""
    return sp.Trajectory(NAMES, times, positions, np.zeros_like(positions), np.zeros_like(positions))


def first_joint(*values):
    return np.outer(values, [1.0, 0, 0, 0])


def test_the_verdict_agrees_with_a_controller_on_either_side_of_every_limit(arm):
    rng, verdicts = np.random.default_rng(0), set()
    for _ in range(2):
        path = random_move(rng)
        quickest = retime(arm.robot, path, np.full(12, np.inf)).trajectory
        for rate in (0.95, 1.004, 1.02, 1.6):
            states = quickest.positions, quickest.velocities * rate, quickest.accelerations * rate**2
            trajectory = sp.Trajectory(NAMES, quickest.times / rate, *states)
            usage, failure = arm.usage(trajectory), limit_failure(arm.robot, trajectory)
            assert usage[failure.kind] > 0.995 if failure else max(usage.values()) <= 1 + 1e-4
            verdicts.add(failure is None)
    assert verdicts == {True, False}


def test_a_brief_peak_between_distant_knots_is_found(tmp_path):
    rng = np.random.default_rng(1)
    for _ in range(12):
        trajectory = sp.Trajectory(NAMES, rng.uniform(0.3, 2, 4).cumsum(), *rng.uniform(-1, 1, (3, 4, 4)))
        times = np.linspace(trajectory.times[0], trajectory.times[-1], 1500)
        states = [trajectory.at(times, order) for order in range(3)]
        peaks = np.abs(Arm(tmp_path).torques(states, 2.0)).max(axis=0)
        tool = Arm(tmp_path).robot.tool_poses(states[0])[0]
        speed = np.linalg.norm(np.diff(tool, axis=0), axis=1).max() / (times[1] - times[0])
        robot = Arm(tmp_path, effort=0.998 * peaks, max_tool_speed=0.998 * speed).robot
        amounts = follow_envelope(robot, trajectory, load_table([(0, 99, 2.0, (0, 0, 0))])).amounts
        assert (amounts[TORQUE] > 0).all() and amounts[TOOL_SPEED, 0] > 0


def test_a_load_counts_only_while_it_is_held(arms):
    robot = arms("quick").robot
    lowering = resting_at([0, 3, 6], [[0, 0, 0, 0], [0, 1.5, 0, 0], [0, 1.5, 0, 0]])
    assert limit_failure(robot, lowering, [(3, 6, 9.0, (0, 0, 0))]) is None
    failure = limit_failure(robot, lowering, [(0.2, 0.21, 9.0, (0, 0, 0))])
    assert (failure.kind, failure.link) == ("torque", "joint2") and 0.2 <= failure.time <= 0.21


def test_a_start_outside_the_range_must_move_inward(tmp_path):
    robot = Arm(tmp_path, more='<safety_controller k_velocity="1" soft_lower_limit="-2" soft_upper_limit="2"/>').robot
    assert state_failure(robot, first_joint(2.1)[0], None, "The goal").kind == "position"
    assert state_failure(robot, first_joint(2.504)[0], None, "The start", is_start=True) is None
    assert "-2.5 to 2.5" in state_failure(robot, first_joint(2.51)[0], None, "The start", is_start=True).message
    for sign in (1, -1):
        for waypoints, accepted in {
            (2.504, 2.2, 0): True,
            (2.1, 2.1, 1.9): True,
            (2.51, 2.2, 0): False,
            (2.1, 2.101, 0): False,
            (2.1, 2.1, 2.1): False,
            (2.1, 1.5, 2.05, 0): False,
            (1.9, 2.01, 0): False,
        }.items():
            failure = limit_failure(robot, resting_at(5 * np.arange(len(waypoints)), sign * first_joint(*waypoints)))
            assert (failure is None) if accepted else failure.kind == "position", waypoints


def test_other_peoples_curves_are_held_to_stated_jerk_limits_only(arms):
    positions, still = first_joint(0, 0.2, 0.2), np.zeros((3, 4))
    cubic, abrupt = sp.Trajectory(NAMES, [0, 1, 2], positions, still), resting_at([0, 0.03], first_joint(0, 5e-4))
    assert foreign_failure(arms("assumed").robot, cubic) is None
    assert foreign_failure(arms("low jerk").robot, cubic).kind == "jerk"
    assert foreign_failure(arms("assumed").robot, abrupt) is None
    assert limit_failure(arms("assumed").robot, abrupt).kind == "jerk"


@pytest.mark.parametrize(("kind", "broken"), [("quick", None), ("weak", "torque"), ("assumed", "acceleration")])
def test_corners_of_straight_segments_are_measured_by_differences(arms, kind, broken):
    times = np.linspace(0, 1, 101)
    failure = foreign_failure(
        arms(kind).robot, sp.Trajectory(NAMES, times, first_joint(*0.2 * np.cos(2 * np.pi * times)))
    )
    assert (failure and failure.kind) == broken


def test_the_gravity_cost_is_on_heavy_poses_and_has_the_right_slopes(arms):
    robot, loads = arms("quick").robot, [(0, 1.2, 9.0, (0, 0, 0.05))]
    states = np.random.default_rng(2).uniform(-0.3, 0.3, (5, 8))
    chain = Chain(robot, np.linspace(0, 2, 5), states)
    assert (
        GravityFactor(robot).linearize(chain).values.max()
        < 0
        < GravityFactor(robot, loads).linearize(chain).values.max()
    )
    assert jacobian_error(GravityFactor(robot, loads), chain) < 1e-5
