"""Where a plan's time goes.

python benchmarks/stages.py [SUITE ...]

Each problem is planned several times, and each step's least processor time is kept, which leaves out other load.
"""

import argparse
import time
from collections import Counter
from functools import wraps

import numpy as np
from common import Suite

import skillplan as sp
from skillplan.planning import anchors, candidates, guess, inference, query, solution, steps, verdict
from skillplan.search.rrt import Search

REPEATS = 5
STEPS = [
    (sp.Scene, "from_dict", "reading the scene"),
    (query.Request, "__init__", "checking the query"),
    (steps, "candidates", "the course and the world"),
    (candidates.Candidate, "impossible", "checking the ends"),
    (anchors.Options, "more", "inverse kinematics"),
    (Search, "connect", "sampling a way"),
    (guess.Guesser, "guess", "the rest of the guess"),
    (inference.Start, "of", "the spline"),
    (solution.Problem, "posterior", "margins and terms"),
    (solution, "solve", "the solve"),
    (solution, "paced", "retiming and limits"),
    (verdict, "first_contact", "the sweep"),
    (solution, "judge", "the rest of the verdict"),
    (Suite, "plan", "the rest"),
]
seconds, inner = Counter(), [0.0]


def watch(owner, name, label):
    """Count the time in a function, less that in other watched functions."""
    function = getattr(owner, name)

    @wraps(function)
    def watched(*arguments, **options):
        inner.append(0.0)
        began = time.thread_time()
        try:
            return function(*arguments, **options)
        finally:
            spent = time.thread_time() - began
            seconds[label] += spent - inner.pop()
            inner[-1] += spent

    setattr(owner, name, watched)


def least_times(suite, problem):
    runs = []
    for _ in range(REPEATS):
        seconds.clear()
        suite.plan(problem)
        runs.append([seconds[label] for *_, label in STEPS])
    return np.min(runs, axis=0)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", default=["jaco6_box", "panda_drawer", "panda_mbm"])
    suites = [Suite(name) for name in parser.parse_args().suites]
    for step in STEPS:
        watch(*step)
    times = [
        1e6 * np.array([least_times(suite, p) for p in suite.problems[:: len(suite.problems) // 40]])
        for suite in suites
    ]
    print(f"{'median microseconds':26}", *(f"{suite.name:>18}" for suite in suites))
    for column, (*_, label) in enumerate(STEPS):
        print(f"{label:26}", *(f"{np.median(rows[:, column]):18.0f}" for rows in times))
    print(f"{'all':26}", *(f"{np.median(rows.sum(axis=1)):18.0f}" for rows in times))
