"""How often separate routes are found, and how often one route is split or loses a demonstration.

    SKILLPLAN_DATA=... python benchmarks/learning_routes.py [--trials N] [--seed N]

The simulated motion is a 50 cm reach. Its demonstrations scatter half-way by a stated deviation on each axis, and
start from one place (1 cm) or from many (8 cm). Random subsets of the recorded skills count as one route each.
Endings are tried on a 25 cm reach to a button, from starts that vary by 5 cm, and a retreat.
"""

import argparse
import sys
from itertools import product
from pathlib import Path

import numpy as np
from learning_accuracy import HEADLINE, OTHERS, load

import skillplan as sp

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from skill.simulated import ABOVE, presses, reaches

SPLITS = [(2, 2), (3, 3), (4, 4), (5, 1)]
COUNTS = [2, 3, 4, 6, 8]
STARTS = {"one start": 0.01, "varied starts": 0.08}
SCATTERS = {"1.5 cm": 0.015, "3 cm": 0.03, "5 cm": 0.05, "4 cm in height only": (0.005, 0.005, 0.04)}
FREE_ENDS = {"2 cm": 0.02, "5 cm": 0.05, "10 cm": 0.1, "5 cm in a plane": (0.05, 0.05, 0.002)}
END_SPLITS = [(1, 1), (2, 1), (2, 2), (3, 3), (5, 1)]


def sorted_by_side(demos, sides):
    """Whether demonstrations share a route exactly if they share a side. A lone one is set aside as an outlier."""
    routes = [example.route for example in sp.learn(demos).demonstrations]
    return len(set(zip(routes, sides))) == len(set(routes)) == len(set(sides))


def print_row(label, cells):
    print(f"{label:44}" + "".join(f"{cell:>8}" for cell in cells), flush=True)


def percent(outcomes):
    return f"{100 * np.mean(outcomes):.0f}"


def found(rng, trials):
    print_row("% of splits found", [f"{left}+{right}" for left, right in SPLITS])
    for (metres, scatter), starts in product([(0.05, 0.01), (0.05, 0.015), (0.08, 0.015), (0.12, 0.025)], STARTS):
        rates = []
        for split in SPLITS:
            sides = np.repeat([metres, -metres], split)
            sets = (reaches(rng, sides, scatter, STARTS[starts]) for _ in range(trials))
            rates.append(percent([sorted_by_side(demos, sides) for demos in sets]))
        print_row(f"±{100 * metres:g} cm, scatter {100 * scatter:g} cm, {starts}", rates)


def invented(rng, trials):
    print_row("\n% split or with an outlier, of demonstrations:", COUNTS)
    for scatter, starts in product(SCATTERS, STARTS):
        rates = []
        for sides in map(np.zeros, COUNTS):
            sets = (reaches(rng, sides, SCATTERS[scatter], STARTS[starts]) for _ in range(trials))
            rates.append(percent([not sorted_by_side(demos, sides) for demos in sets]))
        print_row(f"scatter {scatter}, {starts}", rates)
    skills = [load(name) for name in HEADLINE + OTHERS]
    rates = []
    for count in COUNTS:
        sets = [rng.permutation(demos)[:count] for demos in skills * (trials // 3) if len(demos) >= count]
        rates.append(percent([not sorted_by_side(demos, [0] * count) for demos in sets]))
    print_row("recorded skills", rates)
    print(f"whole recorded skills kept as one: {sum(sorted_by_side(d, [0] * len(d)) for d in skills)} of {len(skills)}")


def endings(rng, trials):
    print_row("\n% split or with an outlier, of demonstrations:", COUNTS)
    for label, scatter in FREE_ENDS.items():
        rates = []
        for count in COUNTS:
            sets = (presses(rng, rng.normal(ABOVE, scatter, (count, 3))) for _ in range(trials))
            rates.append(percent([not sorted_by_side(demos, [0] * count) for demos in sets]))
        print_row(f"free ends, scatter {label}", rates)
    print_row("\n% of two destinations found", [f"{left}+{right}" for left, right in END_SPLITS])
    for metres, scatter in [(0.15, 0.005), (0.2, 0.01), (0.4, 0.02)]:
        rates = []
        for split in END_SPLITS:
            sides = np.repeat([metres / 2, -metres / 2], split)
            sets = (presses(rng, rng.normal(ABOVE + np.outer(sides, [0, 1, 0]), scatter)) for _ in range(trials))
            rates.append(percent([sorted_by_side(demos, sides) for demos in sets]))
        print_row(f"{100 * metres:g} cm apart, scatter {100 * scatter:g} cm", rates)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--trials", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    for table in (found, invented, endings):
        table(np.random.default_rng(arguments.seed), arguments.trials)
