from itertools import pairwise

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import skillplan as sp
from skillplan.collision.checker import Checker
from skillplan.search import rrt
from skillplan.search.rrt import Search

MARGIN = 0.001
EFFORT = 2_000_000
LEFT, RIGHT = np.array([[1.0, 0.5, 1.2, 0, 1.44, 0], [-1.0, 0.5, 1.2, 0, 1.44, 0]])
POST = sp.Box((0.2, 0.05, 0.7), pose=sp.Pose((0.45, 0, 0.1)))


def search(robot, start, obstacles, seed=0, **options):
    checker = Checker(robot, sp.Scene(obstacles))
    margins = np.full(len(checker.is_self), MARGIN)
    return Search(checker, 0, np.array(start, float), margins, np.random.default_rng(seed), **options)


def way(robot, start, goal, obstacles, seed=0, proven=False, **options):
    trees, goals = search(robot, start, obstacles, seed, **options), np.array([goal], float)
    path, _ = trees.connect(goals, np.inf, effort=EFFORT)
    if proven:
        path, _ = trees.connect(goals[:0], np.inf, effort=EFFORT, proven=True)
    np.testing.assert_array_equal(path[[0, -1]], [start, goal])
    assert (path >= robot.lower).all() and (path <= robot.upper).all()
    return path


def densely(path):
    return np.vstack([np.linspace(a, b, 2 + int(np.abs(b - a).max() / 0.002)) for a, b in pairwise(path)])


def wall(hole, thickness, at=(0.5, -0.4)):
    """Across the gantry's range at x = 0, with a square hole."""
    offsets = (hole / 2 + 1.5) * np.array([[1, 0], [-1, 0], [0, 1], [0, -1]])
    return [sp.Box((thickness, 3, 3), pose=sp.Pose((0, *(offset + at)))) for offset in offsets]


def test_a_free_line_is_the_way_even_if_it_has_no_length(arms):
    assert len(way(arms[6], LEFT, RIGHT, [])) == len(way(arms[6], LEFT, LEFT, [])) == 2


@pytest.mark.parametrize("seed", range(5))
def test_the_way_round_a_post_is_short_and_has_room(arms, seed):
    path = way(arms[6], LEFT, RIGHT, [POST], seed)
    assert np.linalg.norm(np.diff(path, axis=0), axis=1).sum() < 1.7 * np.linalg.norm(RIGHT - LEFT)
    checker = Checker(arms[6], sp.Scene([POST]))
    assert checker.distances(path, 0.1)[:, ~checker.is_self].min() > 2 * MARGIN


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("thickness", "spare"), [(0.002, 0.01), (0.3, 0.003)])
def test_a_cube_finds_the_one_hole_in_a_wall(arms, thickness, spare, seed):
    path = densely(way(arms["gantry"], [-0.6, 0, 0], [0.6, 0, 0], wall(0.1 + 2 * spare, thickness), seed, proven=True))
    inside = path[np.abs(path[:, 0]) < 0.05 + thickness / 2]
    assert len(inside) and np.abs(inside[:, 1:] - [0.5, -0.4]).max() <= spare - 0.95 * MARGIN


@pytest.mark.parametrize("seed", range(8))
def test_a_proven_way_keeps_its_margins_among_wires(arms, seed):
    rng, robot = np.random.default_rng(seed), arms[6]
    wires = [
        sp.Cylinder(0.001, 0.6, pose=sp.Pose(rng.normal([0.4, 0, 0.4], 0.15), rng.normal(size=4))) for _ in range(12)
    ]
    wires = [wire for wire in wires if Checker(robot, sp.Scene([wire])).distances([LEFT, RIGHT], 0.1).min() > 0.003]
    path = way(robot, LEFT, RIGHT, wires, seed, proven=True)
    assert Checker(robot, sp.Scene(wires)).distances(densely(path), 0.1).min() > 0.95 * MARGIN


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("height_bound", [np.inf, 0.002])
def test_a_level_cup_stays_level_and_keeps_its_height(arms, height_bound, seed):
    robot, pose, tilt_bound = arms[6], arms[6].tool_pose(LEFT), np.radians(2)
    bounds = np.diag([0, 0, 1 / height_bound, *[1 / tilt_bound] * 3])
    steady = np.array([*pose.position, *pose.orientation, 0, 0, 1]), bounds
    post = sp.Box((0.2, 0.05, 0.7), pose=sp.Pose((0.53, 0, 0.1)))
    positions, orientations = robot.tool_poses(densely(way(robot, LEFT, RIGHT, [post], seed, steady=steady)))
    up = (Rotation.from_quat(orientations) * Rotation.from_quat(pose.orientation).inv()).apply([0, 0, 1])
    assert np.arccos(up[:, 2].clip(max=1)).max() < tilt_bound
    assert np.abs(positions[:, 2] - pose.position[2]).max() < height_bound


def test_effort_and_the_deadline_end_a_hopeless_search_and_a_later_goal_is_taken_up(arms):
    trees, behind = search(arms["gantry"], [-0.6, 0, 0], wall(0.09, 0.1)), np.array([[0.6, 0, 0]])
    assert trees.connect(behind, np.inf, effort=20_000) is None and 20_000 <= trees.checked < 22_000
    assert trees.connect(behind[:0], 0.0) is None and trees.checked < 24_000
    path, goal = trees.connect(np.array([[-0.5, 0.5, 0]]), np.inf, effort=EFFORT)
    assert goal == 1 and path[-1].tolist() == [-0.5, 0.5, 0]


def test_further_calls_lead_to_the_other_goals_too(arms):
    trees, goals = search(arms["gantry"], [0, 0, 0], []), np.array([[0.2, 0, 0], [0, 0.5, 0], [0, 0, 0.9]])
    chosen = [trees.connect(goals[: 3 * (call == 0)], np.inf)[1] for call in range(6)]
    assert chosen[0] == 0 and set(chosen) == {0, 1, 2}


def test_the_way_does_not_depend_on_how_often_the_clock_is_read(arms, monkeypatch):
    arguments = arms["gantry"], [-0.6, 0, 0], [0.6, 0, 0], wall(0.12, 0.3)
    expected = way(*arguments)
    monkeypatch.setattr(rrt, "_FIRST_CHECKS", 1)
    monkeypatch.setattr(rrt, "_BETWEEN_LOOKS", 0.0)
    np.testing.assert_array_equal(way(*arguments), expected)


def test_a_peg_is_moved_deep_into_a_socket_with_three_millimetres_to_spare(arms):
    robot = arms[6].holding(sp.Box((0.03, 0.03, 0.15), pose=sp.Pose((0, 0, 0.15)), name="peg"))
    X_WS = robot.tool_pose(RIGHT) @ sp.Pose((0, 0, 0.17))
    sides = [((0.02, 0.2, 0.16), (x, 0, 0)) for x in (-0.028, 0.028)]
    sides += [((0.2, 0.02, 0.16), (0, y, 0)) for y in (-0.028, 0.028)]
    scene = sp.Scene([sp.Box(size, pose=X_WS @ sp.Pose(at)) for size, at in sides])
    plan = sp.move(robot, LEFT, RIGHT, scene, time_budget=60)
    assert plan.ok, plan.reason
    checker = Checker(robot, scene)
    positions = plan.trajectory.at(np.linspace(0, plan.trajectory.duration, 5000))
    assert checker.distances(positions, 0.01)[:, ~checker.is_self].min() > 0.95 * MARGIN
