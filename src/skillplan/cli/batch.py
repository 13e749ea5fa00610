"""`skillplan batch`."""

from __future__ import annotations

import re
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click

import skillplan as sp
from skillplan.cli import values
from skillplan.cli.delivery import NO_SCENE, rate_option
from skillplan.cli.options import merged, required, robot_options, scene_options
from skillplan.cli.output import Status, answer
from skillplan.cli.paths import INPUT, OUTPUT, check_outputs, command
from skillplan.cli.queries import move_options, object_options, query_options
from skillplan.errors import SkillplanError, import_extra
from skillplan.formats.documents import checked_list, checked_mapping, reading, unique_keys
from skillplan.storage import atomic_write

_NUMBERS = ("clearance", "time_budget")
_KEYS = ("id", "start", *values.STEP_KEYS, "seed", "scene", "obstacles", *_NUMBERS)
_WORKERS_START = 3.0  # s, about what it takes them to import and load the kernels
_FILE_NAME = re.compile(r"\w[\w .+-]{0,199}")


@command
@click.argument("queries", type=INPUT)
@click.option("--skill", type=INPUT, help="The skill to reproduce; without one, each query is a move.")
@robot_options
@scene_options
@query_options
@move_options
@object_options
@click.option("-o", "--output", type=OUTPUT, required=True, help="A .parquet file, or a new folder for CSV files.")
@rate_option
def batch(
    queries: Path,
    skill: Path | None,
    robot: sp.Robot | None,
    scene: sp.Scene,
    query: dict[str, Any],
    manner: dict[str, Any],
    objects: dict[str, sp.Pose] | sp.Pose | None,
    output: Path,
    rate: float,
) -> Status:
    """Plan many queries on all cores.

    QUERIES is a JSON or YAML list. Each entry may have id, start, goal, via, objects, duration, straight, level,
    fixed_orientation, clearance, seed and time_budget, which replace the options, and scene or obstacles, which add
    to --scene.
    The plans that are safe get written; the exit status is 1 if any query has none.
    """
    _check_output(output, rate)
    shared = {"robot": required(robot), "skill": skill and sp.Skill.load(skill), "objects": objects, **query, **manner}
    entries = _read_entries(queries)
    requests, summaries = {}, {}
    for name, entry in entries.items():
        try:
            requests[name] = _query(entry, shared, scene, queries.parent)
        except SkillplanError as error:  # one bad query must not lose the others
            summaries[name] = {"ok": False, "reason": str(error)}
    if not requests:
        raise SkillplanError(f"{queries}: {next(iter(summaries.values()))['reason']}")
    check_outputs([output])
    plans = dict(zip(requests, _plan(list(requests.values()))))
    summaries |= {name: plan.summary() for name, plan in plans.items()}
    solved = sum(plan.ok for plan in plans.values())
    if solved:
        _write(plans, output, rate)
    lines = [f"{name}: {summaries[name]['reason']}" for name in entries if not summaries[name]["ok"]]
    if solved and not any(request.scene and request.scene.obstacles for request in requests.values()):
        lines.append(NO_SCENE)
    lines += [f"{solved} of {len(entries)} queries have a safe plan.", *([f"Wrote {output}."] if solved else [])]
    facts = {"ok": solved == len(entries), "solved": solved, "plans": {name: summaries[name] for name in entries}}
    return answer({**facts, "files": [output] if solved else []}, "\n".join(lines))


def _check_output(output: Path, rate: float) -> None:
    from skillplan.geometry.arrays import checked_size

    checked_size(rate, "--rate")
    if output.suffix.lower() == ".parquet":
        import_extra("pyarrow", "parquet")
    elif output.suffix or output.exists():  # in an old folder, a stale plan would pass for a new one
        raise SkillplanError(f"The output must be a .parquet file or a folder that does not exist yet, not {output}.")


def _read_entries(path: Path) -> dict[str, Any]:
    from skillplan.formats.yaml_files import read_json_or_yaml

    with reading(path):
        entries = checked_list(read_json_or_yaml(path), "The queries")
        names = [str(entry.get("id", at) if isinstance(entry, Mapping) else at) for at, entry in enumerate(entries)]
        if not names:
            raise SkillplanError("It holds no queries.")
        for name in names:
            if not _FILE_NAME.fullmatch(name):
                raise SkillplanError(f"The id {name[:80]!r} could not name a file: use letters, digits and _ . + -.")
        unique_keys([(name.casefold(), None) for name in names])
        return dict(zip(names, entries))


def _query(entry: Any, shared: Mapping[str, Any], scene: sp.Scene, folder: Path) -> sp.Query:
    from skillplan.formats.scenes import scene_from_dict

    entry = checked_mapping(entry, "A query", _KEYS)
    own = values.step(entry) | {key: values.number(entry[key]) for key in _NUMBERS if key in entry}
    if "start" in entry:
        own["start"] = values.target(entry["start"])
    if "seed" in entry:
        own["seed"] = entry["seed"]
    scenes = [scene]
    if "scene" in entry:
        source = entry["scene"]
        scenes.append(sp.Scene.load(folder / source) if isinstance(source, str) else scene_from_dict(source, folder))
    if "obstacles" in entry:
        scenes.append(scene_from_dict({"obstacles": entry["obstacles"]}, folder))
    if "start" not in own and "start" not in shared:
        raise SkillplanError("A query needs a start.")
    values.check_targets({**shared, **own}, shared["robot"])
    return sp.Query(**{**shared, **own}, scene=merged(scenes) if scenes[1:] else scene)


def _plan(requests: list[sp.Query]) -> list[sp.Plan]:
    """In this process, for as long as its pace promises to end the batch before workers could start."""
    from skillplan.planning.batch import answer_or_refuse

    plans: list[sp.Plan] = []
    seconds = 0.0
    with click.progressbar(length=len(requests), label="Planning", file=sys.stderr) as bar:
        for done, request in enumerate(requests, 1):
            plans.append(answer_or_refuse(request))
            bar.update(1)
            seconds += plans[-1].seconds
            if done > 1 and seconds / done * len(requests) > _WORKERS_START:
                break
        return plans + sp.plan_batch(requests[done:], progress=lambda more, _: bar.update(done + more - bar.pos))


def _write(plans: Mapping[str, sp.Plan], output: Path, rate: float) -> None:
    if output.suffix:
        sp.save_batch(plans, output, rate)
        return
    with atomic_write(output) as folder:
        folder.mkdir()
        for name, plan in plans.items():
            if plan.ok:
                plan.trajectory.save(folder / f"{name}.csv", rate)
