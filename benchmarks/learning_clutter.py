"""What knowing the teacher's obstacles is worth: the error on simulated reaches, and a picture of `jaco7_reach`.

    python benchmarks/learning_clutter.py [PICTURE.png]

The picture needs SKILLPLAN_DATA.
"""

import os
import sys
from itertools import product
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

import skillplan as sp

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from skill.simulated import PHASES, cluttered_reaches, distances, free_reach


def errors(count, width, seed):
    """Mean millimetres from the unobstructed path, without and with the scenes."""
    demos, scenes = cluttered_reaches(np.random.default_rng(seed), count, width)
    return [
        1e3 * distances(sp.learn(demos, scenes=known).positions(), free_reach(PHASES)).mean()
        for known in (None, scenes)
    ]


def picture():
    folder = Path(os.environ["SKILLPLAN_DATA"]) / "demos"
    demos = sp.load_demonstrations(folder / "jaco7_reach")
    boxes = np.loadtxt(folder / "jaco7_reach_obstacles.csv", delimiter=",", skiprows=1)
    scene = sp.Scene([sp.Box(box[3:], pose=sp.Pose(box[:3])) for box in boxes])
    skills = {"scene unknown": sp.learn(demos), "scene known": sp.learn(demos, scenes=scene)}
    starts = [demo.positions[0] for demo in demos if demo.positions[0, 0] > 0][::2]
    figure = Figure(figsize=(11, 4.5), layout="constrained")
    figure.suptitle("jaco7_reach: the skill from three of the starts behind the boxes")
    for axes, view in zip(figure.subplots(1, 2), ([0, 1], [1, 2])):
        for box in boxes:
            axes.add_patch(Rectangle((box[:3] - box[3:] / 2)[view], *box[3:][view], color="tan", alpha=0.6))
        for demo in demos:
            (taught,) = axes.plot(*demo.positions[:, view].T, color="0.75", linewidth=1)
        lines = {"demonstrations": taught}
        for (label, colour), start in product(zip(skills, ("C3", "C0")), starts):
            (lines[label],) = axes.plot(*skills[label].condition(start=start).positions()[:, view].T, color=colour)
        axes.set(xlabel=f"{'xyz'[view[0]]} (m)", ylabel=f"{'xyz'[view[1]]} (m)", aspect="equal")
    figure.legend(lines.values(), lines, loc="outside lower center", ncols=3)
    return figure


if __name__ == "__main__":
    print("demonstrations  detour width  plain mm  weighted mm  worst ratio")
    for count, width in product((3, 6, 10), (0.13, 0.25)):
        table = np.array([errors(count, width, seed) for seed in range(10)])
        plain, weighted = table.mean(axis=0)
        print(f"{count:14}{width:14}{plain:10.1f}{weighted:13.1f}{(table[:, 1] / table[:, 0]).max():13.2f}")
    if len(sys.argv) > 1:
        picture().savefig(sys.argv[1], dpi=110)
