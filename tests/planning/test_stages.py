"""A plan that is ok does what was taught. The demonstrations are simulated."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import skillplan as sp
from skillplan import demo
from skillplan.factors.skill_prior import NO_PRIOR
from skillplan.planning import solution
from skillplan.planning.steps import answer

T, UP = np.linspace(0, 9, 450), np.array([0, 0, 1.0])
SWITCH = np.array([0.42, -0.12, 0.2])


def ease(begin, end):
    return 0.5 - 0.5 * np.cos(np.pi * np.clip((T - begin) / (end - begin), 0, 1))[:, None]


def with_posterior(monkeypatch, **changes):
    solve = solution.solve
    monkeypatch.setattr(solution, "solve", lambda posterior, *rest: solve(posterior._replace(**changes), *rest))


@pytest.fixture(scope="module")
def home(jaco, start):
    return np.array(jaco.tool_pose(start).position)


@pytest.fixture(scope="module", params=[1, 2, 4])
def flick(request, home):
    """Reach a switch, press it 8 cm down, and leave."""
    rng, takes = np.random.default_rng(request.param), []
    for _ in range(request.param):
        first, above = home + rng.normal(0, 0.03, 3), SWITCH + 0.08 * UP + rng.normal(0, 0.001, 3)
        path = first + (above - first) * ease(0, 3) - 0.08 * UP * (ease(3, 4) - ease(4.6, 5.6))
        takes.append(sp.Demonstration(T, path + (home - above) * ease(5.6, 9)))
    return sp.learn(takes)


def test_work_in_the_middle_is_done_from_a_far_start(flick, jaco, start, missed):
    plan = sp.reproduce(flick, jaco, start + np.array([0.9, -0.2, 0.2, 0, 0, 0]))
    assert missed(plan, SWITCH) < 0.004 and plan.skill_deviation <= 1
    assert [stage.kind for stage in plan.stages[:2]] == ["travel", "work"]
    assert (plan.stages[0].begin, plan.stages[-1].end) == (0, plan.trajectory.duration)


def test_an_obstacle_on_the_work_is_a_refusal_that_names_the_stage(flick, jaco, start):
    scene = sp.Scene([sp.Sphere(0.04, pose=sp.Pose(SWITCH), name="cup")])
    failure = sp.reproduce(flick, jaco, start, scene, time_budget=0.1).failure
    assert (failure.kind, failure.obstacle, failure.stage) == ("collision", "cup", "stage 2 (work)")


def test_one_plain_reach_goes_round_an_obstacle(jaco, start, home, missed):
    skill = sp.learn(sp.Demonstration(T, home + (SWITCH - home) * ease(0, 9)))
    scene = sp.Scene([sp.Sphere(0.03, pose=sp.Pose(0.6 * home + 0.4 * SWITCH))])
    assert not sp.check(sp.reproduce(skill, jaco, start).trajectory, jaco, scene).ok
    assert missed(sp.reproduce(skill, jaco, start, scene), SWITCH) < 0.003


@pytest.fixture(scope="module")
def wipe(jaco, start, home):
    """To and fro, with the hand held as it is at the start."""
    path = home + [0.06, 0, 0] * (ease(0, 3) - ease(3, 6)) + [0, 0.05, 0] * ease(6, 9)
    return sp.learn(sp.Demonstration(T, path, np.tile(jaco.tool_pose(start).orientation, (len(T), 1))))


@pytest.mark.parametrize("clearance", [None, 0.05])
def test_clearance_never_bends_work(wipe, jaco, start, tool_path, clearance):
    free = sp.reproduce(wipe, jaco, start)
    board = sp.Box((0.2, 0.2, 0.02), pose=sp.Pose(wipe.positions(0.0) - 0.3 * UP))
    for _ in range(4):
        rise = sp.check(free.trajectory, jaco, sp.Scene([board])).clearance - 0.004
        board = board.moved(sp.Pose(rise * UP) @ board.pose)
    plan = sp.reproduce(wipe, jaco, start, sp.Scene([board]), clearance=clearance)
    assert plan.clearance < 0.006 and np.abs(tool_path(plan) - tool_path(free)).max() < 3e-4


def test_the_verdict_holds_the_task_whatever_the_solver_does(wipe, jaco, start, monkeypatch):
    monkeypatch.setattr(solution, "solve", lambda posterior, space, guess, terms: (guess + bump(guess), 0.0))
    assert sp.reproduce(wipe, jaco, start, time_budget=1e-6).failure.kind == "skill"


def bump(controls):
    """About a centimetre, at one control point."""
    change = np.zeros(controls.shape)
    change[-6, 1] = 0.03
    return change


@pytest.mark.parametrize("order", [2, 3])
def test_the_learned_prior_shapes_travel(jaco, start, home, tool_path, monkeypatch, order):
    """Demonstrations that vary only in height: the tool yields upward to a pull, and hardly sideways."""
    rng, across = np.random.default_rng(0), np.cross(SWITCH - home, UP) / np.linalg.norm(np.cross(SWITCH - home, UP))
    line, arch = home + (SWITCH - home) * ease(0, 9), np.sin(np.pi * ease(0, 9))
    heights = np.linspace(-0.05, 0.13, 8)
    skill = sp.learn(
        [sp.Demonstration(T, line + arch * h * UP + rng.normal(0, 0.001, 3)) for h in heights], order=order
    )
    middle = skill.positions(0.45)

    def offset():
        shove = Shove(middle + 0.1 * (UP + across))
        return tool_path(sp.reproduce(skill, jaco, start, factors=[shove]))[90] - middle

    shaped = offset()
    assert shaped[2] > 3 * abs(shaped @ across)
    with_posterior(monkeypatch, prior=NO_PRIOR)
    plain = offset()
    assert plain[2] < 2 * abs(plain @ across)


class Shove:
    """Draws the tool toward a point, at 45% of the motion."""

    def __init__(self, point):
        self.point = point

    def linearize(self, chain):
        stencil = chain.stencil(0.45 * chain.times[-1])
        tool = chain.tool_at(stencil)
        return chain.residuals(
            stencil, (tool.positions - self.point) / 0.015, tool.jacobians.swapaxes(1, 2)[:, :3] / 0.015
        )


def test_a_steady_tilt_comes_right_from_a_tilted_start_and_then_holds(carrying, jaco, start):
    plan = sp.reproduce(carrying, jaco, start + np.array([0, 0, 0, 0.3, 0.2, 0]))
    times = np.linspace(plan.joins_at, plan.trajectory.duration, 200)
    turns = Rotation.from_quat(jaco.tool_poses(plan.trajectory.at(times))[1])
    turns *= Rotation.from_quat(jaco.tool_pose(start).orientation).inv()
    assert 0 < plan.joins_at < 2 and np.arccos(turns.apply(UP)[:, 2].clip(max=1)).max() < np.radians(3)


def test_far_travel_takes_longer_and_work_keeps_its_time(jaco, start, home):
    near = home + np.array([0.1, 0, 0])
    skill = sp.learn(sp.Demonstration(T / 3, home + (near - home) * ease(0, 3) - 0.05 * UP * (ease(3, 6) - ease(6, 9))))
    usual, far = (sp.reproduce(skill, jaco, q) for q in (start, start + np.array([2.0, 0, 0, 0, 0, 0])))
    work = [sum(stage.end - stage.begin for stage in plan.stages if stage.kind == "work") for plan in (usual, far)]
    assert far.trajectory.duration > usual.trajectory.duration + 1 and work[1] == pytest.approx(work[0], abs=0.05)


def test_a_noisy_loop_keeps_the_taught_tolerance(wipe, jaco, start):
    rng, plan, elapsed = np.random.default_rng(1), sp.reproduce(wipe, jaco, start), 0.0
    taught = sp.reproduce(wipe, jaco, start).trajectory
    while plan.trajectory.duration > 5:
        position, velocity = (
            plan.trajectory.at(0.02, k) + rng.normal(0, size, 6) for k, size in enumerate([1e-4, 5e-3])
        )
        plan, elapsed = sp.replan(plan, 0.02, position=position, velocity=velocity), elapsed + 0.02
        here, there = jaco.tool_poses([position, taught.at(taught.duration - plan.trajectory.duration)])[0]
        assert np.linalg.norm(here - there) < wipe.stages[0].tolerance + 5e-4
    assert elapsed == pytest.approx(taught.duration - 5, abs=0.1)


def test_the_query_of_a_replan_is_that_replan(box_skill, jaco, start):
    rest = sp.replan(
        sp.reproduce(box_skill, jaco, start), 6.0, scene=demo.scene(obstacle=False), objects=sp.Pose((0, 0, 0.002))
    )
    again = answer(rest.query)
    assert np.array_equal(again.trajectory.positions, rest.trajectory.positions) and again.trajectory.duration < 5
