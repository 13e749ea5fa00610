"""A small part of benchmarks/soundness.py, and the proof that its judge can say no."""

import builders
import numpy as np
import pytest
import random_problems
import random_tasks
import soundness
import trimesh
from exact_motion import Motion

import skillplan as sp
from skillplan import demo
from skillplan.planning import verdict

DEMO = [(demo.URDF, "tool", None, None)]
TIMES, LINE = np.array([0.0, 10.0]), np.array([demo.starts()[0], demo.starts()[0] + (1, 0, 0, 0, 0, 0)])


def assert_sound(results):
    assert [result for result in results if result.objection] == []
    assert len({result.verb for result in results if result.ok}) > len(random_problems.VERBS)
    assert sum(result.ok for result in results) > len(results) / 3


def test_no_false_success_on_the_demo_robot():
    assert_sound([soundness.run(seed, DEMO, 0.05) for seed in range(60)])


def test_no_false_success_on_real_robots(data):
    robots = random_problems.robot_files(data)[::4]
    assert_sound([soundness.run(seed, robots, 0.05) for seed in range(100, 160)])


def test_a_verdict_that_looks_only_at_waypoints_is_caught(monkeypatch):
    sweep = verdict.sweep

    def blind_sweep(space, knots, spline, *rest):
        standing_still = spline * (np.arange(spline.shape[1]) == 0)[:, None]
        return sweep(space, knots[:2], standing_still[:1], *rest)

    monkeypatch.setattr(verdict, "sweep", blind_sweep)
    assert any(soundness.run(seed, DEMO).objection for seed in range(60))


def test_the_judge_of_tasks_follows_the_fingers_and_the_load():
    gripper = random_tasks.demo_gripper()
    tasks = (random_tasks.make_task(np.random.default_rng(seed), gripper) for seed in range(100))
    task = next(task for task in tasks if task.channel == "finger" and task.thing.bounds.size[2] > 0.1)
    task.obstacles = task.obstacles[:2]
    trajectory = sp.sequence(task.robot, task.start, task.steps(), task.scene()).trajectory
    motion = Motion.run_by("knots", trajectory)

    def verdict_on(motion, *more):
        judge = random_tasks.TaskJudge(task)
        return judge.objection(motion, [*task.obstacles, *more]) or judge.undone()

    assert verdict_on(motion) is None
    assert "hits kerb" in verdict_on(motion, sp.Box((0.5, 0.01, 0.11), pose=sp.Pose((0.45, 0, 0.055)), name="kerb"))
    motion.channels["finger"] = [0, 1], [random_tasks.OPEN] * 2
    assert "from its destination" in verdict_on(motion)
    motion.channels["finger"] = [0, 1], [0.005] * 2
    assert "finger hits thing" in verdict_on(motion)


def test_the_judge_knows_jerk_and_torque(data):
    _, judge = random_problems.load(*random_problems.robot_files(data)[0])
    reaching, still = np.array([[0, 1.2, 0, -0.8, 0, 2.0, 0]] * 2), np.zeros((2, 7))
    standing = Motion(TIMES, reaching, still, still)
    assert judge.broken_limit(standing) is None
    assert "torque" in judge.broken_limit(standing, [sp.Sphere(0.01, mass=10.0)])
    twitch = Motion(TIMES / 10_000, np.add(reaching, [[0], [5e-7]]), still, still)
    assert "jerk" in judge.broken_limit(twitch)


@pytest.fixture
def judge():
    return random_problems.load(*DEMO[0])[1]


def test_the_judge_rejects_a_straight_line_through_a_plate(judge):
    plate = sp.Box((0.05, 0.05, 1e-4), pose=demo.robot().tool_pose(LINE.mean(axis=0)), name="plate")
    assert not judge.world([plate]).contact(LINE)
    assert judge.world([plate]).objection(Motion(TIMES, LINE)) == "hand hits plate"
    assert judge.world([plate], allowed=[("hand", "plate")]).objection(Motion(TIMES, LINE)) is None


def test_the_judge_rejects_every_other_kind_of_fault(judge):
    tomb = builders.as_mesh(trimesh.creation.icosphere(1, 3.0), name="tomb")
    rod = sp.Box((0.02, 0.02, 0.6), name="rod")
    assert judge.world().objection(Motion(TIMES, LINE)) is None
    assert "velocity" in judge.world().objection(Motion(TIMES / 10, LINE))
    assert "range" in judge.world().objection(Motion(TIMES, LINE + 3))
    assert "hits" in judge.world().objection(Motion(TIMES, LINE * (1, 1, 0, 1, 1, 1) + (0, 0, 0.34, 0, 0, 0)))
    assert "tomb" in judge.world([tomb]).objection(Motion(TIMES, LINE))
    assert "rod" in judge.world(held=[rod]).objection(Motion(TIMES, LINE))


def test_the_judges_margin_is_in_metres(judge):
    ball = sp.Sphere(0.01, pose=sp.Pose((0, 0, 0.2755 + 0.043 + 0.01 + 0.004)), name="ball")  # 4 mm over the shoulder
    others = [(link, "ball") for link in judge.links if link != "shoulder"]
    world = judge.world([ball], allowed=others)
    assert world.contact(LINE, 0.0039) is None
    assert world.contact(LINE, 0.0041) == ("shoulder", "ball")
