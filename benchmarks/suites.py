"""Plan problem suites with default settings, time them, and write the trajectories for an outside judge.

python benchmarks/suites.py OUT_FOLDER [SUITE ...] [--yardstick MS]

A suite is a name under $SKILLPLAN_DATA/problems or the path of a JSON file. Each solved problem becomes
OUT_FOLDER/<suite>/<id>.csv.
"""

import argparse
from pathlib import Path

from common import SUITES, Suite, percentiles, timed


def measure(suite, folder, yardstick, seed):
    folder.mkdir(parents=True, exist_ok=True)
    for problem in suite.problems[:: max(len(suite.problems) // 10, 1)]:  # loads the compiled kernels
        suite.plan(problem)
    results = [timed(suite.plan, problem, seed=seed) for problem in suite.problems]
    for problem, (plan, _) in zip(suite.problems, results):
        file = folder / f"{problem['id']}.csv"
        file.unlink(missing_ok=True)
        if plan.ok:
            plan.trajectory.save(file)
        else:
            print(f"  {problem['id']}: {plan.reason}")
    solved = sum(plan.ok for plan, _ in results)
    print(f"{suite.name}: {solved} of {len(results)} ok; {percentiles([spent for _, spent in results], yardstick)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("suites", nargs="*", default=(*SUITES, "fetch_mbm"))
    parser.add_argument("--yardstick", type=float, help="milliseconds")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    for name in arguments.suites:
        suite = Suite(name)
        measure(suite, arguments.folder / suite.name, arguments.yardstick, arguments.seed)
