"""The demo from end to end, by way of the same files that a user would bring."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import skillplan as sp
from skillplan import demo
from skillplan.errors import SkillplanError
from skillplan.storage import atomic_write

Progress = Callable[[str], None]


def run_experiment(folder: Path, progress: Progress) -> tuple[dict[str, sp.Plan], list[Path]]:
    """Learn, plan and draw. Returns the plans by name, and the paths of inputs and results."""
    recordings, urdf, scene_file = inputs = write_missing_inputs(folder)
    progress("[1/4] Learning the skill")
    skill = sp.learn(sp.load_demonstrations(recordings))
    skill.save(folder / "box.skill")

    progress("[2/4] Planning from three new starts")
    robot, cluttered = sp.Robot.from_urdf(urdf, tool="tool"), sp.Scene.load(scene_file)
    clear = _without(cluttered, "obstacle")
    plans = {}
    for number, start in enumerate(demo.starts(), 1):
        plans[f"start_{number}"] = plan = sp.reproduce(skill, robot, start, clear)
        progress(f"      {_outcome(plan)}")

    progress("[3/4] Planning past a new obstacle")
    plans["obstacle"] = plan = sp.reproduce(skill, robot, demo.starts()[0], cluttered)
    progress(f"      {_outcome(plan)}")
    trajectories = {folder / f"{name}.csv": plan.trajectory for name, plan in plans.items() if plan.ok}
    for path, trajectory in trajectories.items():
        trajectory.save(path)

    progress("[4/4] Drawing the figures")
    return plans, [*inputs, folder / "box.skill", *trajectories, *_draw(skill, list(plans.values()), folder)]


def write_missing_inputs(folder: Path) -> tuple[Path, Path, Path]:
    """Inputs that exist are kept and used: they are there to be edited."""
    recordings, urdf, scene_file = folder / "demos", folder / "jaco2.urdf", folder / "scene.json"
    try:
        folder.mkdir(exist_ok=True)
    except OSError as error:
        raise SkillplanError(f"Cannot write {folder}: {error.strerror}.") from error
    if not recordings.exists():
        _write_recordings(recordings)
    if not urdf.exists():
        with atomic_write(urdf) as scratch:
            scratch.write_bytes(demo.URDF.read_bytes())
    if not scene_file.exists():
        demo.scene().save(scene_file)
    return recordings, urdf, scene_file


def _write_recordings(recordings: Path) -> None:
    try:
        with atomic_write(recordings) as scratch:
            scratch.mkdir()
            for one in demo.demonstrations():
                rows = np.column_stack([one.times, one.positions])
                np.savetxt(scratch / f"{one.name}.csv", rows, fmt="%.5f", delimiter=",", header="t,x,y,z", comments="")
    except SkillplanError:
        if not recordings.is_dir():  # or else another run got there first
            raise


def _without(scene: sp.Scene, name: str) -> sp.Scene:
    obstacles = [obstacle for obstacle in scene.obstacles if obstacle.name != name]
    return sp.Scene(obstacles, [contact for contact in scene.allowed_contacts if contact[1] != name])


def _outcome(plan: sp.Plan) -> str:
    if not plan.ok or plan.clearance is None:
        return f"no safe plan: {plan.reason}"
    return f"safe: {plan.trajectory.duration:.1f} s of motion, {1e3 * plan.clearance:.0f} mm clear"


def _draw(skill: sp.Skill, plans: list[sp.Plan], folder: Path) -> list[Path]:
    from skillplan.viz.paper import prior_figure, reproductions_figure

    return [
        _save(prior_figure(skill), folder / "prior.png"),
        _save(reproductions_figure(plans), folder / "reproductions.png"),
    ]


def _save(figure: Any, path: Path) -> Path:
    figure.text(0.995, 0.995, "simulated demonstrations", ha="right", va="top", color="grey", fontsize="small")
    with atomic_write(path) as scratch:
        figure.savefig(scratch)
    return path
