"""Does skillplan ever call a motion safe that exact meshes reject?

    python benchmarks/soundness.py [--first 0] [--count 10000]

Each seed is one problem on one robot. Every ok plan, and every trajectory that `check` passes, goes before a judge
built on Pinocchio and Coal: as its own curve, or as the lines, cubics or quintics that a controller makes of its saved
samples. The exit status is 1 if there is a false success.
"""

import argparse
import sys
import time
from collections import Counter
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from common import data_folder
from exact_motion import CONTROLLERS, Motion
from random_problems import KINDS, VERBS, make_problem, robot_files
from random_tasks import TASK_KINDS, TASK_VERBS, TaskJudge, grippers, intruder, make_task
from scipy.spatial.transform import Rotation

import skillplan as sp

TIME_BUDGET = 0.025  # s
TASK_EVERY = 5  # every fifth seed is a whole task
_PADDING = 0.005  # m by which the planner's models of links may be larger than the links
_TOUCH = 0.002  # m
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
    if seed % TASK_EVERY == 0:
        choices = grippers(robots)
        task = make_task(rng, choices[seed // TASK_EVERY % len(choices)])
        answer, objection = _task(rng, task, 3 * time_budget)
        return Result(seed, task.kind, task.verb, answer.ok, objection, False, answer.reason)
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
    rates = rng.normal(0, 0.02, (rng.integers(3), *positions.shape))
    trajectory = sp.Trajectory(problem.robot.joint_names, times, positions, *rates)
    verdict = sp.check(trajectory, problem.robot, problem.scene())
    if not verdict.ok and verdict.failure.kind == "collision" and problem.kind != "impossible":
        problem = _barely_passing(problem, trajectory, rng.normal(0, 0.2, 3))
        verdict = sp.check(trajectory, problem.robot, problem.scene())
    motion, world = Motion.run_by("knots", trajectory), problem.world()
    objection = _objection(problem, world, motion) if verdict.ok else None
    return verdict, objection, lambda: not world.objection(motion, _ROOMY)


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
    start, controller = problem.path[0], str(rng.choice(CONTROLLERS))
    options = {
        "clearance": [None, None, 0.0, 0.005, 0.02][rng.integers(5)],
        "duration": [None, None, "fastest", rng.uniform(0.5, 6)][rng.integers(4)],
        "time_budget": time_budget,
    }
    if problem.skill:
        plan = sp.reproduce(problem.skill, problem.robot, start, problem.scene(), **options)
    else:
        plan = sp.move(problem.robot, start, problem.goal, problem.scene(), **problem.constraints, **options)
    state, motions = np.array([start, 0 * start, 0 * start]), []
    for _ in range(rng.integers(1, 4) if problem.verb == "replan" else 0):
        if plan.ok and plan.trajectory.duration > 0.1:
            at = rng.uniform(0.05, 0.6) * plan.trajectory.duration
            motions.append(Motion.run_by("knots", plan.trajectory, at))
            state = np.array([motions[-1].at(at, order) for order in range(3)])
            problem, measured = problem.shifted(rng.normal(0, 0.02, 3)), {}
            if rng.random() < 0.4 and not problem.constraints:
                state[0] = np.clip(state[0] + rng.normal(0, 3e-4, len(start)), problem.judge.lower, problem.judge.upper)
                measured["position"] = state[0]
            plan = sp.replan(plan, at, scene=problem.scene(), **measured)
    objection = None
    if plan.ok and rng.random() < 0.1:
        plan = plan.sample(1)[0]
    if plan.ok:
        world, motion = problem.world(), Motion.run_by(controller, plan.trajectory)
        objection = (
            _wrong_ends(problem, plan.trajectory, state)
            or _undone(problem, [*motions, motion])
            or _objection(problem, world, motion)
            or _too_close(problem, world, motion, options["clearance"])
        )
        objection = objection and f"{objection} ({controller})"
    return plan, objection, lambda: not problem.world().contact([state[0], *problem.required[1:]], _ROOMY)


def _wrong_ends(problem, trajectory, state):
    states, goal = np.array([trajectory.positions, trajectory.velocities, trajectory.accelerations]), problem.goal
    if not np.allclose([*(states[:, 0] - state), *states[1:, -1]], 0, atol=1e-6):
        return "it does not begin at the arm's state, or does not end at rest"
    if isinstance(goal, sp.Pose):
        tool = problem.judge.tool_poses(states[0, -1])[0]
        angle = (Rotation.from_matrix(tool[:3, :3]) * Rotation.from_quat(goal.orientation).inv()).magnitude()
        return "it misses the goal" if max(np.linalg.norm(tool[:3, 3] - goal.position), angle) > 1e-3 else None
    return "it misses the goal" if goal is not None and np.abs(states[0, -1] - goal).max() > 1e-3 else None


def _undone(problem, motions):
    """What the tool fails to do, over motions of which each takes over from the one before."""
    if problem.marks is None and not problem.constraints:
        return None
    tools = problem.judge.tool_poses(np.vstack([motion.at(motion.grid(400)) for motion in motions]))
    path = tools[:, :3, 3]
    for number, mark in enumerate(() if problem.marks is None else problem.marks, 1):
        misses = _distances(mark, path[:-1], path[1:])
        if misses.min() > problem.tolerance:
            return f"it misses mark {number} by {1e3 * misses.min():.1f} mm"
        path = path[np.argmax(misses <= problem.tolerance) :]
    turns = tools[:, :3, :3] @ tools[0, :3, :3].T
    errors = {
        "straight": lambda: _distances(path, path[0], np.array(problem.goal.position)),
        "level": lambda: np.hypot(turns[:, 0, 2], turns[:, 1, 2]),
        "fixed_orientation": lambda: Rotation.from_matrix(turns).magnitude(),
    }
    for name, tolerance in problem.constraints.items():
        if (share := errors[name]().max() / tolerance) > 1.001:
            return f"it uses {share:.3f} times the tolerance of {name}"
    return None


def _distances(points, begins, ends):
    """From points to segments, either of which may be one for all."""
    along, offsets = ends - begins, points - begins
    shares = np.sum(offsets * along, axis=-1) / (np.sum(along**2, axis=-1) + 1e-30)
    return np.linalg.norm(offsets - shares.clip(0, 1)[:, None] * along, axis=-1)


def _objection(problem, world, motion):
    """A held shape may touch what it stands on at an end, but must clear it if that is 1 cm lower."""
    held = {shape.name for shape in world.held}
    margins, ends = np.array([_TOUCH * (name in held) for name, _ in world.named_pairs]), motion.at(motion.grid(2))
    if not held or not np.any(touching := [world.near(q, margins) for q in ends]):
        return world.objection(motion)
    lowered = problem.shifted((0, 0, -0.01))
    is_resting = np.any([near & ~lowered.world().near(q, margins) for q, near in zip(ends, touching)], axis=0)
    resting = [pair for pair, rests in zip(world.named_pairs, is_resting) if rests]
    others = [pair for pair in world.named_pairs if pair not in resting]
    worlds = replace(problem, allowed=problem.allowed + resting), replace(lowered, allowed=problem.allowed + others)
    return worlds[0].world().objection(motion) or worlds[1].world().objection(motion)


def _too_close(problem, world, motion, clearance):
    """A move keeps a clearance that was given, except within 0.1 m plus ten clearances of an end that has less."""
    if not clearance or problem.skill or problem.kind == "grid":
        return None
    obstacles = {solid.name for solid in problem.solids}
    margins = np.array([clearance - 1e-4 if other in obstacles else 0.0 for _, other in world.named_pairs])
    qs = motion.at(world.evenly_spaced(motion, motion.begin, motion.end)[::4])
    qs = np.vstack([qs, motion.at(motion.end)])
    padding = _PADDING + 0.02 * (problem.kind == "cloud")
    lacking = [world.near(q, margins + padding * (margins > 0)) & (margins > 0) for q in qs[[0, -1]]]
    if np.any(lacking):
        corners = world.corners(qs)
        away = [np.linalg.norm(corners - corners[end], axis=2).max(axis=1) > 0.1 + 10 * clearance for end in (0, -1)]
        qs = qs[(away[0] | ~lacking[0].any()) & (away[1] | ~lacking[1].any())]
        stuck = {pair[0] for pair, lacks in zip(world.named_pairs, lacking[0]) if lacks}
        stuck &= {pair[0] for pair, lacks in zip(world.named_pairs, lacking[1]) if lacks}
        margins[[link in stuck for link, _ in world.named_pairs]] = 0  # such as a shoulder beside a wall
    contact = len(qs) and world.contact(qs, margins)
    return "{} comes nearer to {} than was promised".format(*contact) if contact else None


def _task(rng, task, time_budget):
    """The answer and any objection. A replan or a check meets a scene that the first plan did not know."""
    judge, controller = TaskJudge(task), str(rng.choice(CONTROLLERS))
    if task.skill is None:
        plan = sp.sequence(task.robot, task.start, task.steps(), task.scene(), time_budget=time_budget)
    else:
        duration = "fastest" if rng.random() < 0.5 else None
        plan = sp.reproduce(
            task.skill, task.robot, task.start, task.scene(), duration=duration, time_budget=time_budget
        )
    if plan.ok and task.verb == "task check":
        task = intruder(rng, task, plan.trajectory, 0.0)
        verdict = sp.check(plan.trajectory, task.robot, task.scene())
        return verdict, judge.objection(Motion.run_by("knots", plan.trajectory), task.obstacles) if verdict.ok else None
    objection = None
    if plan.ok and task.verb == "task replan":
        at = rng.uniform(0.05, 0.9) * plan.trajectory.duration
        objection = judge.objection(Motion.run_by("knots", plan.trajectory, at), task.obstacles)
        is_named = task.skill and task.kind != "unnamed"
        task = judge.nudge(rng) if is_named and rng.random() < 0.5 else intruder(rng, task, plan.trajectory, at)
        measured = plan.trajectory.at(at) + rng.normal(0, 2e-4, len(task.start)) if rng.random() < 0.5 else None
        plan = sp.replan(plan, at, scene=task.scene(), position=measured)
    if plan.ok:
        objection = (
            objection or judge.objection(Motion.run_by(controller, plan.trajectory), task.obstacles) or judge.undone()
        )
    return plan, objection and f"{objection} ({controller})"


def report(results):
    print(f"\n{'':12}{'problems':>10}{'ok':>8}{'false successes':>17}{'failed, looking solvable':>26}")
    for name in (*KINDS, *TASK_KINDS, *VERBS, *TASK_VERBS, "all"):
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
        label = f"seed {seed}, {result.kind}, {result.verb}"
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
