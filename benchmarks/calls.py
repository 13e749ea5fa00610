"""Time the public calls and the commands on a small and a large simulated input, to find gaps in speed.

    python benchmarks/calls.py [WORD ...]        only the rows whose name holds one of the words

Calls are timed warm, as the best of a few. Commands are timed as whole processes, once their bytecode is compiled.
"""

import contextlib
import itertools
import json
import os
import subprocess
import sys
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import trimesh
from common import timed

import skillplan as sp
from skillplan import demo, viz

MOST_REPEATS = 5
PATIENCE = 150  # ms; a call is repeated only until it has taken this long
SIZES = {
    "demonstrations": (6, 60),
    "obstacles": (10, 10_000),
    "triangles": (320, 327_680),
    "cloud points": (1_000, 1_000_000),
    "waypoints": (1_000, 20_000),
    "samples": (100, 100_000),
    "queries": (8, 200),
    "plans": (1, 20),
    "none": (0,),
}

ROBOT, (START, GOAL, _) = demo.robot(), demo.starts()
ARM = f"--robot {demo.URDF} --tool tool"
FROM = f"--start {','.join(map(str, START))}"
NEVER_SEEN = itertools.count(np.random.default_rng().uniform(0.02, 0.03), 1e-6)  # offsets that no cache knows


class Inputs:
    """The small or the large inputs, each made on first use."""

    def __init__(self, large):
        self.size = {name: sizes[-1] if large else sizes[0] for name, sizes in SIZES.items()}
        self.rng = np.random.default_rng(0)
        self.phases = np.linspace(0, 1, self.size["samples"])
        self.joints = self.rng.uniform(1, 2, (self.size["samples"], 6))
        self.points = self.rng.uniform(-1, 1, (self.size["samples"], 3))
        self.demos = [one for seed in range(self.size["demonstrations"] // 6) for one in demo.demonstrations(seed)]
        self.skill = sp.learn(self.demos)
        self.plan = sp.reproduce(self.skill, ROBOT, START, demo.scene())
        self.plans = [self.plan] * self.size["plans"]

    def on_a_wall(self, count):
        return self.rng.uniform((-1, 0.7, 0), (1, 0.71, 1), (count, 3))

    @cached_property
    def document(self):
        """Boxes that the hand may touch, behind the arm."""
        places = self.on_a_wall(self.size["obstacles"]).tolist()
        boxes = [{"name": f"b{i}", "type": "box", "position": p, "size": [0.02] * 3} for i, p in enumerate(places)]
        return {"obstacles": boxes, "allowed_contacts": [["hand", box["name"]] for box in boxes]}

    @cached_property
    def boxes(self):
        return sp.Scene.from_dict(self.document)

    @cached_property
    def part(self):
        """A ring, as a scan of a part would be."""
        rings = round((self.size["triangles"] / 2 * 1.6) ** 0.5)
        return trimesh.creation.torus(0.06, 0.015, rings, self.size["triangles"] // 2 // rings)

    def mesh(self, height=0.02):
        return sp.Mesh(self.part.vertices + np.array([0, 0, height]), self.part.faces)

    @cached_property
    def scan(self):
        return self.on_a_wall(self.size["cloud points"])

    @cached_property
    def cloud(self):
        return sp.Scene([sp.PointCloud(self.scan)])

    @cached_property
    def motion(self):
        """The plan, slowed until it has the wanted number of waypoints at 100 Hz."""
        curve, count = self.plan.trajectory, self.size["waypoints"]
        times, stretch = np.linspace(0, curve.duration, count), (count - 1) / 100 / curve.duration
        return sp.Trajectory(ROBOT.joint_names, times * stretch, curve.at(times), curve.at(times, 1) / stretch)

    def queries(self, count, scene):
        return [sp.Query(ROBOT, START + 1e-4 * i, scene(), skill=self.skill) for i in range(count)]

    def write_files(self):
        Path("demos").mkdir()
        for number, one in enumerate(self.demos):
            rows = np.column_stack([one.times, one.positions])
            np.savetxt(f"demos/{number}.csv", rows, "%.6f", ",", header="t,x,y,z", comments="")
        starts = [{"start": (START + 1e-4 * i).tolist()} for i in range(self.size["queries"])]
        Path("queries.json").write_text(json.dumps(starts))
        self.skill.save("a.skill")
        self.part.export("part.stl")
        np.save("cloud.npy", self.scan)
        sp.save_batch(self.plans, "plans.parquet")
        for suffix in ("json", "yaml"):
            self.boxes.save(f"boxes.{suffix}")
        for suffix in TRAJECTORY_SUFFIXES:
            self.motion.save(f"motion.{suffix}")


TRAJECTORY_SUFFIXES = ("csv", "yaml", "mcap", "parquet")
# What grows -> the name of a row -> a call on `Inputs`, or a command line.
ROWS = {
    "none": {
        "Robot.from_urdf": lambda x: sp.Robot.from_urdf(demo.URDF, "tool").body,
        "Robot.tool_pose": lambda x: ROBOT.tool_pose(START),
        "Robot.jacobian": lambda x: ROBOT.jacobian(START),
        "Robot.link_poses": lambda x: ROBOT.link_poses(START),
        "Robot.spheres": lambda x: ROBOT.spheres(START),
        "Plan.covariance": lambda x: x.plan.covariance(),
        "Plan.summary": lambda x: x.plan.summary(),
        "viz.save, a plan": lambda x: viz.save(x.plan, "out.png"),
        "skillplan --help": "--help",
        "skillplan demo": "demo",
    },
    "demonstrations": {
        "load_demonstrations": lambda x: sp.load_demonstrations("demos"),
        "learn": lambda x: sp.learn(x.demos),
        "Skill.extend": lambda x: x.skill.extend(x.demos[:1]),
        "Skill.condition": lambda x: x.skill.condition(start=(0.2, -0.45, 0.3)),
        "Skill.place": lambda x: x.skill.place(sp.Pose((0.05, 0, 0))),
        "Skill.save": lambda x: x.skill.save("out.skill"),
        "Skill.load": lambda x: sp.Skill.load("a.skill"),
        "viz.save, a skill": lambda x: viz.save(x.skill, "out.png"),
        "skillplan learn": "learn demos -o out.skill",
        "skillplan inspect": "inspect demos",
    },
    "samples": {
        "Skill.mean": lambda x: x.skill.mean(x.phases),
        "Skill.covariance": lambda x: x.skill.covariance(x.phases),
        "Skill.sample": lambda x: x.skill.sample(10, x.phases),
        "Skill.score": lambda x: x.skill.score(x.skill.positions(x.phases)),
        "Robot.tool_poses": lambda x: ROBOT.tool_poses(x.joints),
        "Trajectory.at": lambda x: x.plan.trajectory.at(x.phases),
        "Scene.distance": lambda x: x.plan.scene.distance(x.points),
        "Scene.to_grid": lambda x: x.plan.scene.to_grid((0, 0, 0), (1, 1, 1), len(x.points) ** (-1 / 3)),
    },
    "obstacles": {
        "Scene": lambda x: sp.Scene(x.boxes.obstacles, x.boxes.allowed_contacts),
        "Scene.from_dict": lambda x: sp.Scene.from_dict(x.document),
        "Scene.moved": lambda x: x.boxes.moved("b0", sp.Pose((0, 1, 0))),
        "Scene.save .json": lambda x: x.boxes.save("out.json"),
        "Scene.load .json": lambda x: sp.Scene.load("boxes.json"),
        "Scene.save .yaml": lambda x: x.boxes.save("out.yaml"),
        "Scene.load .yaml": lambda x: sp.Scene.load("boxes.yaml"),
        "reproduce": lambda x: sp.reproduce(x.skill, ROBOT, START, x.boxes),
        "move": lambda x: sp.move(ROBOT, START, GOAL, x.boxes),
        "replan": lambda x: sp.replan(x.plan, 1.0, scene=x.boxes),
        "skillplan plan": f"plan a.skill {ARM} {FROM} --scene boxes.json -o out.yaml",
        "skillplan show": f"show motion.parquet {ARM} --scene boxes.json -o out.png",
    },
    "triangles": {
        "Scene.load .stl": lambda x: sp.Scene.load("part.stl"),
        "Robot.holding, a new mesh": lambda x: ROBOT.holding(x.mesh(next(NEVER_SEEN))).body,
        "Robot.holding, a known mesh": lambda x: ROBOT.holding(x.mesh()).body,
    },
    "cloud points": {
        "Scene.load .npy": lambda x: sp.Scene.load("cloud.npy"),
        "reproduce, in a cloud": lambda x: sp.reproduce(x.skill, ROBOT, START, x.cloud),
        "plan_batch, 32 in one cloud": lambda x: sp.plan_batch(x.queries(32, lambda: x.cloud)),
        "skillplan move": f"move {ARM} {FROM} --goal position=0.3,0.2,0.3 --scene cloud.npy -o out.csv",
    },
    "waypoints": {
        **{f"Trajectory.save .{s}": lambda x, s=s: x.motion.save(f"out.{s}") for s in TRAJECTORY_SUFFIXES},
        **{f"Trajectory.load .{s}": lambda x, s=s: sp.Trajectory.load(f"motion.{s}") for s in TRAJECTORY_SUFFIXES},
        "check": lambda x: sp.check(x.motion, ROBOT, x.plan.scene).clearance,
        "skillplan check": f"check motion.yaml {ARM}",
    },
    "plans": {
        "Plan.sample": lambda x: x.plan.sample(len(x.plans)),
        "save_batch": lambda x: sp.save_batch(x.plans, "out.parquet"),
        "load_batch": lambda x: sp.load_batch("plans.parquet"),
    },
    "queries": {
        "plan_batch, a scene each": lambda x: sp.plan_batch(x.queries(x.size["queries"], demo.scene)),
        "skillplan batch": f"batch queries.json --skill a.skill {ARM} --scene cloud.npy -o out.parquet",
    },
}


def run(line, bytecode):
    """A command that keeps bytecode in a folder, which a shell may forbid and some installers leave out."""
    variables = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": bytecode}
    subprocess.run([sys.executable, "-m", "skillplan", *line.split()], check=True, capture_output=True, env=variables)


def milliseconds(call, inputs, warm_up):
    if warm_up:
        call(inputs)
    times = []
    while len(times) < MOST_REPEATS and sum(times) < PATIENCE:
        times.append(timed(call, inputs)[1])
    return min(times)


@contextlib.contextmanager
def working_in(folder):
    before = Path.cwd()
    os.chdir(folder)
    try:
        yield
    finally:
        os.chdir(before)


def main(words):
    with TemporaryDirectory() as small, TemporaryDirectory() as large, TemporaryDirectory() as bytecode:
        cases = {small: Inputs(large=False), large: Inputs(large=True)}
        for folder, inputs in cases.items():
            with working_in(folder):
                inputs.write_files()
        print("| Call | Input | Small, ms | Large, ms |\n|---|---|--:|--:|")
        for grows, rows in ROWS.items():
            sizes = " and ".join(f"{size:,}" for size in SIZES[grows])
            for name, row in rows.items():
                if words and not any(word in name for word in words):
                    continue
                call = row if callable(row) else lambda _, line=row: run(line, bytecode)
                cells = ["", ""]
                for column, (folder, _) in enumerate(zip(cases, SIZES[grows])):
                    with working_in(folder):
                        time = milliseconds(call, cases[folder], warm_up=folder == small or "known" in name)
                    cells[column] = f"{time:,.0f}" if time >= 10 else f"{time:.2g}"
                print(f"| {name} | {'' if grows == 'none' else f'{sizes} {grows}'} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
