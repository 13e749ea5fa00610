"""Does the learned prior shape the plan? Plan from each held-out demonstration's start, and compare with it.

python benchmarks/prior.py [--order 3] [SKILL ...]

The error is that of learning_accuracy.py. Beside the planned tool path stand the skill's own prediction, which knows
no robot, and a straight line from the start to the predicted end. Needs the `peers` extra.
"""

import argparse

import numpy as np
from common import load_robot
from learning_accuracy import FINE, HEADLINE, load, millimetres, raw_paths

import skillplan as sp


def fold(robot, demos, truth, held_out, order):
    demo, skill = demos[held_out], sp.learn(demos[:held_out] + demos[held_out + 1 :], order=order)
    place = sp.Target(demo.positions[0], demo.orientations[0] if skill.oriented else None)
    plan = sp.reproduce(skill, robot, place if demo.joints is None else demo.joints[0])
    if not plan.ok:
        print(f"  {demo.name}: {plan.reason}")
        return [np.nan] * 3
    planned = robot.tool_poses(plan.trajectory.at(FINE * plan.trajectory.duration))[0]
    predicted = skill.condition(start=place).positions(FINE)
    return [millimetres(path, truth) for path in (planned, predicted, np.linspace(truth[0], predicted[-1]))]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("skills", nargs="*", default=HEADLINE)
    parser.add_argument("--order", type=int, default=2)
    arguments, rows = parser.parse_args(), []
    for name in arguments.skills:
        robot, demos = load_robot(name.partition("_")[0]), load(name)
        folds = [fold(robot, demos, truth, i, arguments.order) for i, truth in enumerate(raw_paths(name))]
        rows.append(np.nanmean(folds, axis=0))
        print("{}: plan {:.1f} mm, prediction {:.1f} mm, straight line {:.1f} mm".format(name, *rows[-1]))
    means = np.mean(rows, axis=0)
    print("mean: plan {:.1f} mm, prediction {:.1f} mm, straight line {:.1f} mm".format(*means), end="; ")
    print(f"the plan's is {means[0] / means[1]:.2f} times the prediction's")
