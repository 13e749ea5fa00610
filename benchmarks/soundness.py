"""Does skillplan ever call a motion safe that exact meshes reject?

    python benchmarks/soundness.py [--first 0] [--count 10000]

Each seed is one problem on one robot. Every ok plan, and every trajectory that `check` passes, goes before a judge
built on Pinocchio and Coal. The exit status is 1 if there is a false success.
"""

import argparse
import sys
import time
from collections import Counter
from typing import NamedTuple

import numpy as np
from common import data_folder
from random_problems import KINDS, VERBS, make_problem, robot_files
from scipy.spatial.transform import Rotation

import skillplan as sp

TIME_BUDGET = 0.05  # s
_ROOMY = 0.005  # m; a problem looks solvable if the poses that it requires are this clear


class Result(NamedTuple):
    seed: int
    kind: str
    verb: str
    ok: bool
    objection: str | None  # the judge's, to a motion that was called safe
    missed: bool  # it failed, though it looked solvable
    reason: str


def run(seed, robots, time_budget=TIME_BUDGET):
    rng = np.random.default_rng(seed)
    problem = make_problem(rng, robots[seed % len(robots)])
    attempt = _check if problem.verb == "check" else _plan
    answer, objection, looks_solvable = attempt(rng, problem, time_budget)
    if answer.ok and problem.kind == "impossible":
        objection = objection or "the problem has no solution"
    missed = not answer.ok and problem.kind != "impossible" and looks_solvable()
    return Result(seed, problem.kind, problem.verb, answer.ok, objection, missed, answer.reason)


def _check(rng, problem, _):
    """A curve that no planner kept clear of anything, with the obstacles as near as `check` will pass them."""
    times, positions = np.array([0.0, 10.0, 20.0]), problem.path[::10]
    velocities = rng.normal(0, 0.02, positions.shape) if rng.random() < 0.5 else None
    trajectory = sp.Trajectory(problem.robot.joint_names, times, positions, velocities)
    verdict = sp.check(trajectory, problem.robot, problem.scene())
    if not verdict.ok and verdict.failure.kind == "collision" and problem.kind != "impossible":
        problem = _barely_passing(problem, trajectory, rng.normal(0, 0.2, 3))
        verdict = sp.check(trajectory, problem.robot, problem.scene())
    world = problem.world()
    objection = world.objection(times, positions, velocities) if verdict.ok else None
    return verdict, objection, lambda: not world.objection(times, positions, velocities, margin=_ROOMY)


def _barely_passing(problem, trajectory, retreat):
    """Bisect for the least share of a retreat of all obstacles that makes the trajectory pass."""
    failing, passing = 0.0, 1.0
    for _ in range(11):
        share = (failing + passing) / 2
        if sp.check(trajectory, problem.robot, problem.shifted(share * retreat).scene()).ok:
            passing = share
        else:
            failing = share
    return problem.shifted(passing * retreat)


def _plan(rng, problem, time_budget):
    start, velocity = problem.path[0], np.zeros_like(problem.path[0])
    options = {"clearance": rng.choice([0.0, 0.002, 0.02]), "time_budget": time_budget}
    if problem.skill:
        plan = sp.reproduce(problem.skill, problem.robot, start, problem.scene(), **options)
    else:
        plan = sp.move(problem.robot, start, problem.goal, problem.scene(), **options)
    share, shift, as_lines = rng.uniform(0.05, 0.6), rng.normal(0, 0.02, 3), rng.random() < 0.5
    if plan.ok and problem.verb == "replan":
        at = share * plan.trajectory.duration
        start, velocity = plan.trajectory.at(at), plan.trajectory.at(at, 1)
        problem = problem.shifted(shift)
        plan = sp.replan(plan, at, scene=problem.scene())
    world = problem.world()
    objection = None
    if plan.ok:
        objection = _broken_promise(problem, plan.trajectory, start, velocity) or _judge(
            world, plan.trajectory, as_lines
        )
    return plan, objection, lambda: not world.contact([start, *problem.required[1:]], _ROOMY)


def _judge(world, trajectory, as_lines):
    """A controller makes a cubic of the waypoints, or straight lines of a file's samples."""
    if as_lines:
        times = trajectory.sample_times()
        return world.objection(times, trajectory.at(times))
    return world.objection(trajectory.times, trajectory.positions, trajectory.velocities)


def _broken_promise(problem, trajectory, start, velocity):
    positions, velocities, goal = trajectory.positions, trajectory.velocities, problem.goal
    if not np.allclose([positions[0] - start, velocities[0] - velocity, velocities[-1]], 0, atol=1e-7):
        return "it does not begin at the arm's state, or does not end at rest"
    if isinstance(goal, sp.Pose):
        tool = problem.judge.link_matrices(positions[-1])[problem.robot.tool]
        angle = (Rotation.from_matrix(tool[:3, :3]) * Rotation.from_quat(goal.orientation).inv()).magnitude()
        return "it misses the goal" if max(np.linalg.norm(tool[:3, 3] - goal.position), angle) > 1e-3 else None
    return "it misses the goal" if goal is not None and np.abs(positions[-1] - goal).max() > 1e-3 else None


def report(results):
    print(f"\n{'':12}{'problems':>10}{'ok':>8}{'false successes':>17}{'failed, looking solvable':>26}")
    for name in (*KINDS, *VERBS, "all"):
        group = [result for result in results if name in (result.kind, result.verb, "all")]
        counts = Counter(field for result in group for field in ("ok", "objection", "missed") if getattr(result, field))
        print(f"{name:12}{len(group):10}{counts['ok']:8}{counts['objection']:17}{counts['missed']:26}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=10_000)
    parser.add_argument("--time-budget", type=float, default=TIME_BUDGET, help="seconds for each plan")
    parser.add_argument("--misses", action="store_true", help="list the problems that failed but looked solvable")
    arguments = parser.parse_args()
    robots, results = robot_files(data_folder()), []
    for seed in range(arguments.first, arguments.first + arguments.count):
        results.append(result := run(seed, robots, arguments.time_budget))
        urdf, _, srdf = robots[seed % len(robots)]
        label = f"seed {seed}, {urdf.stem}{'' if srdf else ' without SRDF'}, {result.kind}, {result.verb}"
        if result.objection:
            print(f"FALSE SUCCESS at {label}: {result.objection}", flush=True)
        elif result.missed and arguments.misses:
            print(f"missed {label}: {result.reason}", flush=True)
        if len(results) % 500 == 0:
            print(f"{len(results)} problems in {time.process_time():.0f} s of processor time", flush=True)
    report(results)
    return any(result.objection for result in results)


if __name__ == "__main__":
    sys.exit(main())
