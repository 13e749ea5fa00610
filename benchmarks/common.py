"""What the benchmarks share: the problem suites, and the unit of time."""

import json
import os
import sys
import time
from pathlib import Path

import numpy as np

import skillplan as sp

ROBOTS = {
    "jaco6": ("jaco2/j2n6s300", "j2n6s300_end_effector"),
    "jaco6s": ("jaco2/j2s6s300", "j2s6s300_end_effector"),
    "jaco7": ("jaco2/j2s7s300", "j2s7s300_end_effector"),
    "panda": ("panda/panda", "panda_grasptarget"),
    "iiwa": ("iiwa/iiwa", "lbr_iiwa_link_7"),
    "sawyer": ("sawyer/sawyer", "right_hand"),
}
SKILL_SUITES = ("jaco6_box", "iiwa_box", "panda_drawer", "jaco6_box_hard", "panda_drawer_hard")
SUITES = (*SKILL_SUITES, "panda_mbm")


def data_folder():
    if "SKILLPLAN_DATA" not in os.environ:
        sys.exit("Set SKILLPLAN_DATA to the folder of public recordings, robots and problem suites.")
    return Path(os.environ["SKILLPLAN_DATA"])


def load_robot(name):
    stem, tool = ROBOTS[name]
    urdf = data_folder() / "robots" / f"{stem}.urdf"
    return sp.Robot.from_urdf(urdf, tool, urdf.with_suffix(".srdf") if urdf.with_suffix(".srdf").exists() else None)


class Suite:
    """A robot, a skill unless the problems have goals, and the problems. `name` may be a path to a suite."""

    def __init__(self, name):
        data = data_folder()
        self.file = Path(name) if name.endswith(".json") else data / "problems" / f"{name}.json"
        self.name, self.content = self.file.stem, json.loads(self.file.read_text())
        srdf = self.content.get("srdf")
        self.robot = sp.Robot.from_urdf(data / self.content["robot"], self.content["tool"], srdf and data / srdf)
        demos = self.content.get("demos")
        self.skill = demos and sp.learn(sp.load_demonstrations(data / demos, robot=self.robot))
        self.problems = self.content["problems"]

    def plan(self, problem, **options):
        """From the obstacle list to a checked plan."""
        scene = sp.Scene.from_dict({"obstacles": problem["obstacles"]})
        if self.skill:
            return sp.reproduce(self.skill, self.robot, problem["start"], scene, **options)
        return sp.move(self.robot, problem["start"], problem["goal"], scene, **options)


def timed(function, *arguments, **options):
    """The result, and the milliseconds that it took."""
    began = time.perf_counter()
    result = function(*arguments, **options)
    return result, 1e3 * (time.perf_counter() - began)


def percentiles(milliseconds, yardstick):
    median, high = np.percentile(milliseconds, [50, 95])
    text = f"median {median:.2f} ms, 95th percentile {high:.1f} ms"
    return text + (f" ({median / yardstick:.1f} and {high / yardstick:.0f} yardsticks)" if yardstick else "")
