"""Replan part-way through each problem after an obstacle moves 3 cm, beside a fresh plan from the same state.

python benchmarks/replanning.py [SUITE ...] [--yardstick MS]
"""

import argparse

import numpy as np
from common import SUITES, Suite, percentiles, timed

import skillplan as sp
from skillplan.planning.clearance import clearances

SHIFT = 0.03  # m


def nearest_obstacle(plan, times):
    """The one that matters: nearest to the rest of the motion. The first of a skill suite is its table."""
    obstacles = plan.scene.obstacles[1 if plan.skill else 0 :]
    gaps = [clearances(plan.trajectory, plan.robot, sp.Scene([obstacle]), times).min() for obstacle in obstacles]
    return obstacles[np.argmin(gaps)] if obstacles else None


def disturbances(suite):
    """For each problem: its plan, when to replan, and an obstacle's name and new pose."""
    rng = np.random.default_rng(0)
    for plan in filter(None, map(suite.plan, suite.problems)):
        at = rng.uniform(0.05, 0.3) * plan.trajectory.duration
        if obstacle := nearest_obstacle(plan, np.linspace(at, plan.trajectory.duration, 40)):
            direction = rng.normal(size=3)
            yield plan, at, obstacle.name, sp.Pose(SHIFT * direction / np.linalg.norm(direction)) @ obstacle.pose


def replan(plan, at, name, pose):
    return sp.replan(plan, at, scene=plan.scene.moved(name, pose))


def measure(suite, yardstick):
    cases = list(disturbances(suite))
    results = [timed(replan, *case) for case in cases]
    milliseconds, solved, jump = [], 0, 0.0
    for (plan, at, *_), (new, spent) in zip(cases, results):
        here = plan.trajectory.at(at)
        if suite.skill:
            fresh = sp.reproduce(suite.skill, suite.robot, here, new.scene)
        else:
            fresh = sp.move(suite.robot, here, plan.query.goal, new.scene)
        if fresh.ok:
            milliseconds.append(spent)
            solved += new.ok
        if new.ok:
            jump = max(jump, *(np.abs(new.trajectory.at(0, k) - plan.trajectory.at(at, k)).max() for k in (0, 1)))
    times = percentiles(milliseconds, yardstick)
    print(f"{suite.name}: {solved} of {len(milliseconds)}; {times}; largest jump {jump:.0e}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", default=SUITES)
    parser.add_argument("--yardstick", type=float, help="milliseconds")
    arguments = parser.parse_args()
    for name in arguments.suites:
        measure(Suite(name), arguments.yardstick)
