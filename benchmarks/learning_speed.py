"""Time to learn from simulated demonstrations, how it scales, and the time of each query. Best of several, one core.

OMP_NUM_THREADS=1 python benchmarks/learning_speed.py
"""

import sys
import tempfile
import timeit
from dataclasses import replace
from pathlib import Path

import numpy as np

import skillplan as sp
from skillplan.skill.route import Observation

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from skill.simulated import HOME, pushes


def milliseconds(call, repeat=9):
    return 1e3 * min(timeit.repeat(call, number=1, repeat=repeat))


def learning_time(count, samples, oriented):
    """From raw arrays, so that repairs are included."""
    raw = [
        (demo.times, demo.positions, demo.orientations) for demo in pushes(count, samples=samples, oriented=oriented)
    ]
    return milliseconds(lambda: sp.learn([sp.Demonstration(*arrays) for arrays in raw]))


def query_times(folder):
    skill, path = sp.learn(pushes(7, oriented=True)), Path(folder) / "push.skill"
    route, start = skill.routes[0], [Observation(0, HOME + 0.1, (0, 0, 0.1, 1))]
    times = np.arange(1_000_000) / 100
    rows = np.sin(np.outer(times, range(1, 8)))
    return {
        "expected, from a start": lambda: route.expected(start),
        "the same, first time on a route": lambda: replace(route).expected(start),
        "chain of 26 states": lambda: route.chain(np.arange(0, 101, 4)),
        "place": lambda: skill.place(sp.Pose((0.1, 0, 0), (0, 0, 0.3, 1))),
        "condition": lambda: skill.condition(start=HOME),
        "100 samples": lambda: skill.sample(100),
        "score a motion": lambda: skill.score(np.c_[skill.positions(), skill.orientations()]),
        "save": lambda: skill.save(path),
        "load": lambda: sp.Skill.load(path),
        "repair a million poses": lambda: sp.Demonstration(times, rows[:, :3], rows[:, 3:] + 2),
    }


if __name__ == "__main__":
    for oriented in (False, True):
        usual = learning_time(7, 1000, oriented)
        for count, samples in ((7, 1000), (7, 10_000), (70, 1000)):
            time = learning_time(count, samples, oriented) if (count, samples) != (7, 1000) else usual
            label = f"learn {count} x {samples} {'poses' if oriented else 'positions'}"
            print(f"{label:34}{time:9.3f} ms{time / usual:6.1f} x")
    with tempfile.TemporaryDirectory() as folder:
        for label, call in query_times(folder).items():
            print(f"{label:34}{milliseconds(call):9.3f} ms")
