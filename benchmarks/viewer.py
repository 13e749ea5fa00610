"""The viewer's time from a drag to a new checked plan, with everything for the page queued to be sent.

python benchmarks/viewer.py [SUITE ...] [--yardstick MS]

With no suite, the demo's obstacle is dragged across the path and back. In each problem of a suite, the last
obstacle is put half-way along the planned path. No browser is attached, so its drawing is not counted.
"""

import argparse

import numpy as np
from common import Suite, percentiles, timed

import skillplan as sp
from skillplan import demo, viz

PROBLEMS = 30


def drag(viewer, name, pose):
    viewer.move(name, pose)
    return viewer.motion.failure is None


def demo_drags():
    query = sp.Query(demo.robot(), demo.starts()[0], demo.scene(), skill=sp.learn(demo.demonstrations()))
    with viz.Viewer(query, port=0) as viewer:
        for x in 0.45 + 0.15 * np.cos(np.linspace(0, 2 * np.pi, 200)):
            yield timed(drag, viewer, "obstacle", sp.Pose((x, -0.30, 0.14)))


def suite_drags(suite):
    for problem in [one for one in suite.problems if len(one["obstacles"]) > 1][:PROBLEMS]:
        if plan := suite.plan(problem):
            with viz.Viewer(plan, port=0) as viewer:
                path, obstacle = viewer.motion.path, plan.scene.obstacles[-1]
                lengths = np.linalg.norm(np.diff(path, axis=0), axis=1).cumsum()
                middle = path[lengths.searchsorted(lengths[-1] / 2)]
                yield timed(drag, viewer, obstacle.name, sp.Pose(middle, obstacle.pose.orientation))


def report(name, drags, yardstick):
    safe, milliseconds = map(np.array, zip(*drags))
    print(f"{name}: {(milliseconds <= 50).sum()} of {len(safe)} drags answered within 50 ms")
    for outcome, chosen in (("a safe plan", safe), ("no plan", ~safe)):
        if chosen.any():
            print(f"  {chosen.sum()} with {outcome}: {percentiles(milliseconds[chosen], yardstick)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("suites", nargs="*")
    parser.add_argument("--yardstick", type=float, help="milliseconds")
    arguments = parser.parse_args()
    if not arguments.suites:
        report("demo", demo_drags(), arguments.yardstick)
    for name in arguments.suites:
        report(name, suite_drags(Suite(name)), arguments.yardstick)
