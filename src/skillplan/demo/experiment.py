"""The demo from end to end, by way of the same files that a user would bring."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import skillplan as sp
from skillplan import demo, viz
from skillplan.demo.inputs import write_box_inputs, write_task_inputs
from skillplan.storage import atomic_write
from skillplan.viz.changes import event_text

Progress = Callable[[str], None]


def run_experiment(folder: Path, progress: Progress) -> tuple[dict[str, sp.Plan], list[Path]]:
    """Learn, plan and draw. Returns the plans by name, and the paths of inputs and results."""
    recordings, urdf, scene_file = inputs = write_box_inputs(folder)
    progress("[1/5] Learning the skill")
    skill = sp.learn(sp.load_demonstrations(recordings))
    skill.save(folder / "box.skill")

    progress("[2/5] Planning from three new starts")
    robot, cluttered = sp.Robot.from_urdf(urdf, tool="tool"), sp.Scene.load(scene_file)
    clear = _without(cluttered, "obstacle")
    plans = {}
    for number, start in enumerate(demo.starts(), 1):
        plans[f"start_{number}"] = plan = sp.reproduce(skill, robot, start, clear)
        progress(f"      {_outcome(plan)}")

    progress("[3/5] Planning past a new obstacle")
    plans["obstacle"] = plan = sp.reproduce(skill, robot, demo.starts()[0], cluttered)
    progress(f"      {_outcome(plan)}")
    trajectories = {folder / f"{name}.csv": plan.trajectory for name, plan in plans.items() if plan.ok}
    for path, trajectory in trajectories.items():
        trajectory.save(path)

    progress("[4/5] Drawing the figures")
    files = [*inputs, folder / "box.skill", *trajectories, *_draw(skill, list(plans.values()), folder)]

    progress("[5/5] Learning a pick-and-place from one demonstration, and planning it over a new wall")
    plans["pick_and_place"], more = _pick_and_place(folder / "pick-and-place", progress)
    return plans, files + more


def _pick_and_place(folder: Path, progress: Progress) -> tuple[sp.Plan, list[Path]]:
    recording, urdf, taught_in, scene = inputs = write_task_inputs(folder)
    robot = sp.Robot.from_urdf(urdf, tool="tool")
    demonstration = sp.load_demonstrations(recording, robot, objects=["block", "tray"])
    skill = sp.learn(demonstration, scenes=sp.Scene.load(taught_in))
    skill.save(folder / "task.skill")
    plan = sp.reproduce(skill, robot, demo.starts()[0], sp.Scene.load(scene))
    progress(f"      {_outcome(plan)}")
    files = [*inputs, folder / "task.skill", _save(viz.plan_figure(plan), folder / "task.png")]
    if plan.ok:
        files.append(folder / "task.csv")
        plan.trajectory.save(files[-1])
    return plan, files


def _without(scene: sp.Scene, name: str) -> sp.Scene:
    obstacles = [obstacle for obstacle in scene.obstacles if obstacle.name != name]
    return sp.Scene(obstacles, [contact for contact in scene.allowed_contacts if contact[1] != name])


def _outcome(plan: sp.Plan) -> str:
    if not plan.ok or plan.clearance is None:
        return f"no safe plan: {plan.reason}"
    events = "".join(f"; {event_text(one)} at {one.time:.1f} s" for one in plan.events if one.kind != "contact")
    return f"safe: {plan.trajectory.duration:.1f} s of motion, {1e3 * plan.clearance:.0f} mm clear{events}"


def _draw(skill: sp.Skill, plans: list[sp.Plan], folder: Path) -> list[Path]:
    return [
        _save(viz.prior_figure(skill), folder / "prior.png"),
        _save(viz.reproductions_figure(plans), folder / "reproductions.png"),
    ]


def _save(figure: Any, path: Path) -> Path:
    figure.text(0.995, 0.995, "simulated demonstrations", ha="right", va="top", color="grey", fontsize="small")
    with atomic_write(path) as scratch:
        figure.savefig(scratch)
    return path
