"""`skillplan demo`."""

from pathlib import Path

import click

from skillplan.cli.output import Status, answer, tell
from skillplan.cli.paths import OUTPUT, command


@command
@click.option("-o", "--output", "folder", type=OUTPUT, default="skillplan-demo", show_default=True, help="A folder.")
def demo(folder: Path) -> Status:
    """Learn and plan two tasks, from simulated demonstrations.

    A JACO2 learns to open a box, and does so from new starts and past a new obstacle. From one demonstration it
    then learns a pick-and-place, and does it over a new wall. It needs no files or network.
    """
    tell("Starting the demo. The demonstrations are simulated.")
    from skillplan.demo.experiment import run_experiment

    plans, files = run_experiment(folder, tell)
    facts = {
        "ok": all(plan.ok for plan in plans.values()),
        "simulated": True,
        "plans": {name: plan.summary() for name, plan in plans.items()},
        "files": files,
    }
    return answer(facts, f"Wrote into {folder}: {', '.join(path.relative_to(folder).as_posix() for path in files)}.")
