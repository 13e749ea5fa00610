"""What each part of the planner earns: plan the skill suites and the Fetch's moves with that one part taken away.

python benchmarks/ablations.py [EVERY]

Each line gives the plans that are ok, the mean number of attempts, the mean processor time, and how far the tool's
path has moved from that of the whole planner.
"""

import sys
import time
from contextlib import ExitStack
from unittest.mock import patch

import numpy as np
from common import SKILL_SUITES, Suite

from skillplan.factors.corridor import NO_CORRIDOR
from skillplan.factors.skill_prior import NO_PRIOR
from skillplan.planning import candidates, knots, margins, reference, solution


def posterior(change):
    """Solve a posterior in which `change` has replaced some terms."""
    solve = solution.solve
    return patch.object(solution, "solve", lambda graph, *rest: solve(graph._replace(**change(graph)), *rest))


def first_guess_only():
    attempt = candidates.Candidate.attempt

    def once(self):
        result, self.is_exhausted = attempt(self), True
        return result

    return patch.object(candidates.Candidate, "attempt", once)


def unfitted(times, *_):
    """In place of `spline_fit`: the values and the rates as they are."""
    eye, zeros = np.eye(len(times)), np.zeros((len(times), len(times)))
    return np.array([np.hstack([eye, zeros]), np.hstack([zeros, eye]), np.hstack([zeros, zeros])])


def never_denser():
    solve_from = solution.Problem.solve_from
    return patch.object(solution.Problem, "solve_from", lambda self, start, _: solve_from(self, start))


ABLATIONS = {
    "nothing": ExitStack,
    "the learned prior": lambda: posterior(lambda _: {"prior": NO_PRIOR}),
    "the corridor": lambda: posterior(lambda _: {"corridor": NO_CORRIDOR}),
    "tracking in work": lambda: posterior(
        lambda g: {"corridor": g.corridor._replace(tracking=0 * g.corridor.tracking)}
    ),
    "the centre of smoothness": lambda: posterior(
        lambda g: {"smoothness": g.smoothness._replace(shares=0 * g.smoothness.shares)}
    ),
    "foresight of obstacles": lambda: posterior(
        lambda g: {"clearances": g.clearances._replace(reaches=g.clearances.aims)}
    ),
    "fitting the prior's mean": lambda: patch.object(reference, "spline_fit", unfitted),
    "fitting knots to the work": lambda: patch.object(knots, "FIT", np.inf),
    "sampling before solving": lambda: patch.object(margins.Margins, "is_deep", lambda *_: False),
    "the taught first guess": lambda: patch.object(margins.Margins, "is_deep", lambda *_: True),
    "later attempts": first_guess_only,
    "denser later attempts": never_denser,
}


GROUPS = {
    "skills": (SKILL_SUITES, {}),
    "hard skills, 15 mm promised": (SKILL_SUITES[3:], {"clearance": 0.015}),
    "Fetch": (("fetch_mbm",), {}),
}


def run(names, options, every):
    """For each problem: the tool's path or None, the attempts, and the seconds."""
    rows = []
    for suite in map(Suite, names):
        suite.plan(suite.problems[0])
        for problem in suite.problems[::every]:
            began = time.process_time()
            plan = suite.plan(problem, time_budget=0.2, **options)
            spent = time.process_time() - began
            joints = plan.trajectory.at(np.linspace(0, plan.trajectory.duration, 100)) if plan.ok else None
            rows.append((suite.robot.tool_poses(joints)[0] if plan.ok else None, plan.attempts, spent))
    return zip(*rows)


if __name__ == "__main__":
    whole = {}
    for name, ablation in ABLATIONS.items():
        print(f"without {name}")
        for group, (names, options) in GROUPS.items():
            with ablation():
                paths, attempts, seconds = run(names, options, int(sys.argv[1]) if sys.argv[1:] else 1)
            pairs = zip(paths, whole.setdefault(group, paths))
            moved = [np.linalg.norm(a - b, axis=1).max() for a, b in pairs if a is not None and b is not None]
            print(
                f"  {group:28} {sum(path is not None for path in paths)} of {len(paths)} ok,"
                f" {np.mean(attempts):.2f} attempts, {1e3 * np.mean(seconds):.1f} ms,"
                f" moved {1e3 * np.median(moved or [0]):.1f} mm",
                flush=True,
            )
