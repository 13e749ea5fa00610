"""Where a plan's time goes, beside the time that its unavoidable arithmetic would take.

python benchmarks/stages.py [SUITE]

A floor is a count of multiply-adds over the rate at which this core multiplies large matrices. It leaves out
whatever depends on the data, such as exact distances and repeated solves, so no code could reach it.
"""

import argparse
import time
import timeit
from collections import Counter
from functools import wraps

import numpy as np
from common import Suite

import skillplan as sp
from skillplan.factors.collision import CollisionFactor
from skillplan.factors.skill_prior import SkillFactor
from skillplan.inference import solver
from skillplan.planning import refine, skill_seeds, verdict

FRAME = 50  # multiply-adds to place one joint's frame
SPHERE = 25  # to measure one sphere against one obstacle

seconds, products, inner = Counter(), Counter(), [0.0]


def watch(owner, name, stage, count=lambda *_: 0):
    """Charge a function's time, less that of the watched ones that it calls, to a stage."""
    function = getattr(owner, name)

    @wraps(function)
    def watched(*arguments, **options):
        inner.append(0.0)
        began = time.perf_counter()
        try:
            return function(*arguments, **options)
        finally:
            seconds[stage] += time.perf_counter() - began - inner.pop()
            products[stage] += count(*arguments)
            inner[-1] += time.perf_counter() - began

    setattr(owner, name, watched)


def per_pose(space):
    return FRAME * len(space.arm.joints) + SPHERE * len(space.arm.links) * len(space.scene.obstacles)


def sweep_products(space, knots, spline, *_):
    """One pose for each 2 cm that the fastest link can move."""
    return per_pose(space) * (np.abs(spline[:, 1:].sum(axis=1)).sum(axis=0) @ space.arm.levers.T).max() / 0.02


def skill_products(factor, chain):
    size = 2 * factor._velocities.shape[1]
    return len(chain.times) * (4 * FRAME * chain.dofs + 4 * size * size * chain.dofs)


def main(name):
    suite = Suite(name)
    watch(sp.Scene, "from_dict", "Read the obstacles")
    watch(
        skill_seeds,
        "follow",
        "Seed by inverse kinematics",
        lambda robot, _, poses, *__: 2 * len(poses) * 4 * FRAME * len(robot.joints),
    )
    watch(refine, "make_factors", "Set up the factors")
    watch(SkillFactor, "linearize", "Linearise the skill", skill_products)
    watch(
        CollisionFactor,
        "linearize",
        "Linearise collisions",
        lambda factor, _: len(factor._reach) * per_pose(factor._space),
    )
    watch(
        solver,
        "accumulate",
        "Form the normal equations",
        lambda _, __, values, rows: np.count_nonzero(rows, axis=1) @ np.count_nonzero(rows, axis=1) / 2,
    )
    watch(solver, "minimize", "Solve them", lambda grams, *_: len(grams) * 7 / 6 * (grams.shape[1] / 2) ** 3)
    watch(refine, "solve", "Other factors, and the loop")
    watch(verdict, "sweep", "Sweep for collisions", sweep_products)
    watch(refine, "judge", "Time, and check limits and skill")
    watch(suite, "plan", "Everything else")

    runs = []
    for _ in range(4):  # the first loads the kernels
        seconds.clear(), products.clear()
        for problem in suite.problems:
            suite.plan(problem)
        runs.append(dict(seconds))
    square = np.ones((600, 600))
    rate = 600**3 / min(timeit.repeat(lambda: square @ square, number=1, repeat=10))
    print(f"{suite.name}, mean µs per plan; floors at {rate / 1e9:.0f} multiply-adds per ns")
    for stage in seconds:
        spent, floor = (
            1e6 * value / len(suite.problems) for value in (min(run[stage] for run in runs), products[stage] / rate)
        )
        print(f"{stage:34}{spent:6.0f}{f'{floor:8.1f}' if floor else ''}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", nargs="?", default="panda_drawer")
    main(parser.parse_args().suite)
