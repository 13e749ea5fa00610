"""Learn whole tasks from one demonstration each, plan every layout, and write the trajectories for a physics judge.

python benchmarks/arena.py OUT_FOLDER [TASK ...] [--fastest] [--first-poses] [--every N] [--yardstick MS]

A task is a name under $SKILLPLAN_DATA/problems or the path of a JSON file. Each plan that is ok becomes
OUT_FOLDER/<task>/<id>.csv, which is then loaded and checked again. Times are the processor's.
"""

import argparse
import json
import time
from pathlib import Path

import numpy as np
from common import data_folder, percentiles

import skillplan as sp

TASKS = ("arena_stack", "arena_square", "arena_bins", "arena_door")


def timed(function, *arguments, **options):
    began = time.process_time()
    result = function(*arguments, **options)
    return result, 1e3 * (time.process_time() - began)


def with_first_poses(demo):
    return sp.Demonstration(demo.times, demo.positions, demo.orientations, channels=demo.channels, objects=demo.objects)


def measure(name, options):
    data = data_folder()
    file = Path(name) if name.endswith(".json") else data / "problems" / f"{name}.json"
    suite = json.loads(file.read_text())
    robot = sp.Robot.from_urdf(
        data / suite["robot"], suite["tool"], data / suite["srdf"], limits=data / suite["limits"]
    )
    demos = sp.load_demonstrations(data / suite["demos"], robot, objects=suite["objects"])
    demos = [with_first_poses(demo) for demo in demos] if options.first_poses else demos
    scenes = [sp.Scene.from_dict(scene) for scene in suite["taught_in"]]
    lessons = [timed(sp.learn, demos, scenes=scenes) for _ in range(3)]
    skill, problems = lessons[0][0], suite["problems"][:: options.every]

    def plan(problem):
        scene = sp.Scene.from_dict({"obstacles": problem["obstacles"]})
        return sp.reproduce(skill, robot, problem["start"], scene, duration="fastest" if options.fastest else None)

    plan(problems[0])  # loads the compiled kernels
    results = [timed(plan, problem) for problem in problems]
    folder, refused = options.folder / file.stem, 0
    folder.mkdir(parents=True, exist_ok=True)
    for old in folder.glob("*.csv"):
        old.unlink()
    for problem, (result, _) in zip(problems, results):
        if not result.ok:
            print(f"  {problem['id']}: {result.reason}")
            continue
        result.trajectory.save(saved := folder / f"{problem['id']}.csv")
        if not (verdict := sp.check(sp.Trajectory.load(saved), robot, result.scene, skill=skill)):
            refused += 1
            print(f"  {problem['id']}, saved and loaded: {verdict.reason}")
    shares = [result.trajectory.duration / demos[0].duration for result, _ in results if result.ok] or [np.nan]
    learning = np.median([spent for _, spent in lessons])
    print(
        f"{file.stem}: {sum(result.ok for result, _ in results)} of {len(results)} ok, {refused} refused by check; "
        f"{np.median(shares):.2f} of the taught time, at most {max(shares):.2f}; learned in {learning:.0f} ms; "
        f"planned in {percentiles([spent for _, spent in results], options.yardstick)}"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("tasks", nargs="*", default=TASKS)
    parser.add_argument("--fastest", action="store_true", help='plan with duration="fastest"')
    parser.add_argument("--first-poses", action="store_true", help="cut the objects' poses to the first row")
    parser.add_argument("--every", type=int, default=1, help="plan only every Nth layout")
    parser.add_argument("--yardstick", type=float, help="milliseconds")
    arguments = parser.parse_args()
    for task in arguments.tasks:
        measure(task, arguments)
