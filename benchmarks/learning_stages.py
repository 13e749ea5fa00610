"""How well work is told from travel on real demonstrations, and what each rule contributes.

    SKILLPLAN_DATA=... python benchmarks/learning_stages.py [--ablate]

A skill is learned from every choice of one, two or all of a person's demonstrations of a task. It "keeps the task"
if its work passes every point that the suite says must be visited, within the suite's tolerance. It "leaves room" if
its work stays 4 cm clear of the ball that the suite puts in the approach, as the hand needs. No planner is involved.
The second figure is for the drawers and the box lid, each learned from one demonstration at a time: how much of the
path that is work when all are learned together is still work.
"""

import argparse
import json
import os
from contextlib import nullcontext
from itertools import combinations
from pathlib import Path
from unittest.mock import patch

import numpy as np
from learning_accuracy import load

import skillplan as sp
from skillplan.skill.lengths import distances

ROOM = 0.04
CONTACTS = ["panda_drawer_joints", "sawyer_drawer_joints", "jaco6_box", "panda_openbox"]
PHASES = np.linspace(0, 1, 1001)
ABLATIONS = {
    "no plain reaches": ("evidence._Evidence._sets_out", lambda *_: None),
    "no surfaces": ("reaches._surface", lambda *_: None),
    "no shapes": ("reaches._shape", lambda *_: ""),
    "no convergence": ("evidence._Evidence._converged", lambda *_: np.False_),
    "no closing push": ("reaches._PUSH_SLOPE", 0.0),
    "a reach ends only at rest": ("reaches.SLOW", 0.05),
}


def tasks():
    """Each person's demonstrations of each task, with its problem that has a ball in the approach."""
    data = Path(os.environ["SKILLPLAN_DATA"])
    problems = json.loads((data / "problems/sawyer_rail.json").read_text())["problems"]
    folders = {Path(problem["demos"][0]).parent: problem for problem in problems if problem["id"].endswith("detour")}
    return [(sp.load_demonstrations(data / folder), problem) for folder, problem in folders.items()]


def judged(skill, problem):
    """The furthest miss of the task, as a share of its tolerance, and the metres between the work and the ball."""
    work = [route.path.positions_at(PHASES[np.interp(PHASES, route.phases, route.work) == 1]) for route in skill.routes]
    if not all(map(len, work)):
        return np.inf, np.inf
    miss = max(distances(np.array(problem["visit"]), path).min(axis=1).max() for path in work)
    ball = problem["obstacles"][0]
    return miss / problem["metres"], distances(np.array([ball["position"]]), np.vstack(work)).min() - ball["radius"]


def work_length(skill):
    route = skill.routes[0]
    return np.diff(route.path.lengths)[route.work[1:] & route.work[:-1]].sum()


def report(label, taught, contacts):
    misses, rooms = np.transpose(
        [
            judged(sp.learn(chosen), problem)
            for demos, problem in taught
            for count in (1, 2, len(demos))
            for chosen in combinations(demos, count)
        ]
    )
    shares = np.array([work_length(sp.learn(demo)) / length for demos, length in contacts for demo in demos])
    print(
        f"{label:28}of {len(misses)}: {(misses <= 1).sum()} keep the task, {(rooms >= ROOM).sum()} leave room; "
        f"of {len(shares)}: {(shares > 0.8).sum()} keep 80% of the work, and the worst {shares.min():.0%}"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--ablate", action="store_true")
    variants = {"all rules": None, **(ABLATIONS if parser.parse_args().ablate else {})}
    taught = tasks()
    contacts = [(demos, work_length(sp.learn(demos))) for demos in map(load, CONTACTS)]
    for label, change in variants.items():
        with patch(f"skillplan.skill.{change[0]}", change[1]) if change else nullcontext():
            report(label, taught, contacts)
