"""How cost grows with support states, obstacles, cloud size, cores and the number of plans. Needs no data.

python benchmarks/scaling.py
"""

import resource
import time
import timeit

import numpy as np
from common import timed
from loky import get_reusable_executor

import skillplan as sp
from skillplan import demo
from skillplan.factors.posterior import solve
from skillplan.inference.basis import Basis
from skillplan.planning.candidates import candidates
from skillplan.planning.inference import Start
from skillplan.planning.query import Request

ROBOT, START, SKILL = demo.robot(), demo.starts()[0], sp.learn(demo.demonstrations())
rng = np.random.default_rng(0)


def megabytes():
    """The peak resident size so far."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def clutter(count):
    return sp.Scene(
        sp.Box((0.03, 0.03, 0.03), pose=sp.Pose(rng.uniform(-0.7, 0.7, 3), rng.normal(size=4))) for _ in range(count)
    )


def iteration_microseconds(segments, scene):
    """One linearisation and solve of the demo's plan, on a spline of so many segments, without the learned prior."""
    trajectory = sp.reproduce(SKILL, ROBOT, START).trajectory
    problem = candidates(Request(sp.Query(ROBOT, START, scene, skill=SKILL)), START)[0].problem
    basis = Basis.over(np.linspace(*problem.course.span, segments + 1), True, True)
    controls = np.pad(trajectory.at(basis.centres), ((0, 0), (0, 2)))
    posterior, _ = problem.posterior(Start(basis, controls, controls, np.ones((segments, 2))))
    space = problem.surroundings.checker.space
    return 1e6 * min(timeit.repeat(lambda: solve(posterior, space, controls, iterations=1), number=20, repeat=7)) / 20


def growth():
    for name, small, large in [
        ("10 and 100 segments", (10, demo.scene()), (100, demo.scene())),
        ("10 and 100 obstacles", (20, clutter(10)), (20, clutter(100))),
        ("100 and 1,000 obstacles", (20, clutter(100)), (20, clutter(1000))),
    ]:
        low, high = iteration_microseconds(*small), iteration_microseconds(*large)
        print(f"An iteration with {name}: {low:.0f} and {high:.0f} µs, {high / low:.1f} times")


def memory():
    scene, peaks = demo.scene(), []
    for count in (1000, 9000):
        for _ in range(count):
            sp.reproduce(SKILL, ROBOT, START + rng.normal(0, 0.05, 6), scene, time_budget=0.05)
        peaks.append(megabytes())
    print(f"Peak memory after 1,000 and 10,000 plans: {peaks[0]:.1f} and {peaks[1]:.1f} MB")


def cloud():
    table = rng.uniform((-1, -1, -0.002), (1, 1, 0), (200_000, 3))
    wall = rng.uniform((-0.8, -1, 0), (-0.798, 1, 1.5), (90_000, 3))
    pillar = rng.uniform((0.275, -0.33, 0), (0.365, -0.27, 0.28), (10_000, 3))
    for name, points in [
        ("surfaces", np.vstack([table, wall, pillar])),
        ("one to a voxel", np.vstack([pillar, rng.uniform((-2, -2, -2), (2, 2, -0.01), (290_000, 3))])),
    ]:
        sp.reproduce(SKILL, ROBOT, START, sp.Scene([sp.PointCloud(points[::100])]))  # loads the kernels
        scene, ready = timed(lambda: sp.Scene([sp.PointCloud(points, resolution=0.01)]))  # noqa: B023
        plan = sp.reproduce(SKILL, ROBOT, START, scene)
        print(f"300,000 points, {name}: ready in {ready:.0f} ms, process peak {megabytes():.0f} MB; {plan}")


def cores():
    scene = demo.scene()
    queries = [sp.Query(ROBOT, START + rng.normal(0, 0.03, 6), scene, skill=SKILL) for _ in range(3000)]
    rates = {
        "a plain loop": len(queries) / timed(lambda: [sp.reproduce(SKILL, ROBOT, q.start, scene) for q in queries])[1]
    }
    for workers in (1, 2):
        executor = get_reusable_executor(workers, env={"OMP_NUM_THREADS": "1"})
        sp.plan_batch(queries[:600], executor)
        time.sleep(1)
        rates[f"{workers} worker{'s' * (workers > 1)}"] = len(queries) / timed(sp.plan_batch, queries, executor)[1]
    print("Plans per second:", ", ".join(f"{1e3 * rate:.0f} with {name}" for name, rate in rates.items()))


if __name__ == "__main__":
    for part in (growth, memory, cloud, cores):
        part()
