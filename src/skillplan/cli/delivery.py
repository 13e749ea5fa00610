"""What `plan`, `move` and `sequence` do with a plan: write it, draw it and report on it."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import click

import skillplan as sp
from skillplan import viz
from skillplan.cli.options import option_group
from skillplan.cli.output import Status, answer, tell
from skillplan.cli.paths import OUTPUT, check_outputs
from skillplan.errors import SkillplanError, listing

if TYPE_CHECKING:
    from skillplan.formats.trajectories import Layout

_LONGEST_ARGUMENT = 128 * 1024  # bytes, on Linux
_MOST_SLOWDOWNS = 3  # that the answer spells out

NO_SCENE = "No obstacles were given (--scene), so only self-collision and the joints' limits were checked."

rate_option = click.option(
    "--rate", type=float, default=100.0, show_default=True, metavar="HZ", help="Samples per second in the output."
)


class Delivery(NamedTuple):
    output: Path | None
    rate: float
    samples: int
    covariance: Path | None
    picture: Path | None
    compact: bool
    action: bool
    ros1: bool
    start_time: float | None

    def check(self) -> None:
        """Refuse now what could not be written after planning."""
        from skillplan.formats.trajectories import check_layout, companions
        from skillplan.geometry.arrays import checked_size

        checked_size(self.rate, "--rate")
        if self.samples and not self.output:
            raise SkillplanError("--samples needs -o, after which the files are named.")
        paths = [self.output, *self._sample_paths()] if self.output else []
        for path in paths:
            check_layout(path, self._layout())
        check_outputs([*paths, *(extra for path in paths for extra in companions(path)), self.covariance, self.picture])

    def deliver(self, plan: sp.Plan, scene: sp.Scene, seed: int) -> Status:
        """`scene` is the one that the user gave. The plan's own may have gained the skill's loads."""
        files = self._draw(plan)  # first: a failed plan is worth seeing too, and a bad picture then stops the rest
        if plan.ok:
            files += self._write(plan, seed)
        for path in (self.output, *self._sample_paths()):
            if path and path not in files and path.exists():
                tell(f"{path} is from an earlier run, and was left as it is.")
        written = "".join(f"\nWrote {path}." for path in files)
        facts = {**plan.summary(), "obstacles": len(scene.obstacles), "files": files}
        return answer(facts, f"{_sentences(plan, scene)}{written}")

    def _layout(self) -> Layout:
        from skillplan.formats.trajectories import Layout

        return Layout(self.rate, self.compact, self.action, self.ros1, self.start_time)

    def _sample_paths(self) -> list[Path]:
        path = self.output
        return [path.with_stem(f"{path.stem}_sample_{at + 1}") for at in range(self.samples)] if path else []

    def _write(self, plan: sp.Plan, seed: int) -> list[Path]:
        from skillplan.formats.trajectories import companions, save_trajectory

        plans = [(self.output, plan)] if self.output else []
        if self.samples:
            varied = [sample for sample in plan.sample(self.samples, seed) if sample.ok]
            plans += zip(self._sample_paths(), varied)
            if len(varied) < self.samples:
                tell(f"{len(varied)} of the {self.samples} samples passed the check.")
        files = []
        for path, one in plans:
            save_trajectory(one.trajectory, path, self._layout())
            files += [path, *(companions(path) if one.trajectory.channels else ())]
        for path in files:
            if path.suffix.lower() in (".yaml", ".yml") and path.stat().st_size >= _LONGEST_ARGUMENT:
                advice = "send it from a program" if self.compact else "--compact makes it shorter"
                tell(f"{path} is too long to pass to a `ros2` command as an argument; {advice}.")
        if self.covariance:
            _save_array(plan.covariance(), self.covariance)
            files.append(self.covariance)
        return files

    def _draw(self, plan: sp.Plan) -> list[Path]:
        if self.picture is None:
            return []
        viz.save(plan, self.picture)
        return [self.picture]


def _sentences(plan: sp.Plan, scene: sp.Scene) -> str:
    if not plan.ok:
        return f"No safe plan. {plan.reason}"
    sentences = [f"Found a safe plan: {', '.join(plan.facts)}."]
    longest = sorted(plan.slowdowns, key=lambda slowdown: slowdown.begin - slowdown.end)[:_MOST_SLOWDOWNS]
    sentences += map(str, sorted(longest, key=lambda slowdown: slowdown.begin))
    if more := len(plan.slowdowns) - len(longest):
        sentences.append(f"--json lists {more} shorter {'slowdowns' if more > 1 else 'slowdown'} too.")
    sentences += _assumptions(plan.robot)
    if not scene.obstacles:
        sentences.append(NO_SCENE)
    return "\n".join(sentences)


def _assumptions(robot: sp.Robot) -> list[str]:
    """What was planned with a default, or left unchecked, because the robot's files do not state it."""
    whose = {
        quantity: quantity if set(names) >= set(robot.joint_names) else f"{quantity} ({listing(names)})"
        for quantity, names in robot.assumed_limits.items()
    }
    sentences = []
    if defaults := [whose[quantity] for quantity in ("velocity", "acceleration", "jerk") if quantity in whose]:
        sentences.append(f"These limits were assumed: {', '.join(defaults)}. Give the real ones with --limits.")
    if lacking := [whose[quantity] for quantity in ("effort", "inertia") if quantity in whose]:
        sentences.append(f"Torque is not checked where the files give no usable {' or '.join(lacking)}.")
    return sentences


def _save_array(array: Any, path: Path) -> None:
    import numpy as np

    from skillplan.storage import atomic_write

    with atomic_write(path) as scratch, scratch.open("wb") as file:
        np.save(file, array)


delivery_options = option_group(
    "delivery",
    click.option(
        "-o", "--output", type=OUTPUT, help="The trajectory: .csv, .yaml (JointTrajectory), .mcap, .db3 or .parquet."
    ),
    rate_option,
    click.option(
        "--samples", type=click.IntRange(0, 1000), default=0, metavar="N", help="Also write N varied, checked plans."
    ),
    click.option("--covariance", type=OUTPUT, help="Write the posterior covariances as .npy."),
    click.option("--picture", type=OUTPUT, help="Draw the plan: .png, .svg, .pdf or .gif."),
    click.option("--compact", is_flag=True, help="Write only the knots, for ros2_control's trajectory controller."),
    click.option("--action", is_flag=True, help="Write YAML as the goal of a FollowJointTrajectory action."),
    click.option("--ros1", is_flag=True, help="Spell the YAML's times as ROS 1 does."),
    click.option("--start-time", type=float, metavar="SECONDS", help="When to start, on the controller's clock."),
)(Delivery)
