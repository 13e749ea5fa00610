"""The demo's input files. Those that exist are kept and used: they are there to be edited."""

from pathlib import Path

import numpy as np

from skillplan.demo import box, jaco2, pick_and_place
from skillplan.errors import SkillplanError
from skillplan.skill.demonstration import Demonstration
from skillplan.storage import atomic_write

_POSE_COLUMNS = ("x", "y", "z", "qx", "qy", "qz", "qw")


def write_box_inputs(folder: Path) -> tuple[Path, Path, Path]:
    """Returns the folder of recordings, the URDF and the scene."""
    recordings, urdf, scene = folder / "demos", folder / "jaco2.urdf", folder / "scene.json"
    _make(folder)
    if not recordings.exists():
        _write_recordings(box.demonstrations(), recordings)
    if not urdf.exists():
        _write_text(jaco2.URDF.read_text("utf-8"), urdf)
    if not scene.exists():
        box.scene().save(scene)
    return recordings, urdf, scene


def write_task_inputs(folder: Path) -> tuple[Path, Path, Path, Path]:
    """Returns the pick-and-place's recording, the URDF, the teaching scene and the new scene."""
    recording, urdf, taught_in, scene = (
        folder / name for name in ("simulated.csv", "robot.urdf", "taught_in.json", "scene.json")
    )
    _make(folder)
    if not recording.exists():
        _write_recording(pick_and_place.demonstration(), recording)
    if not urdf.exists():
        _write_text(jaco2.gripper_urdf(), urdf)
    for path, made in ((taught_in, pick_and_place.teaching_scene), (scene, pick_and_place.scene)):
        if not path.exists():
            made().save(path)
    return recording, urdf, taught_in, scene


def _make(folder: Path) -> None:
    try:
        folder.mkdir(exist_ok=True)
    except OSError as error:
        raise SkillplanError(f"Cannot write {folder}: {error.strerror}.") from error


def _write_text(text: str, path: Path) -> None:
    with atomic_write(path) as scratch:
        scratch.write_text(text, "utf-8")


def _write_recordings(demonstrations: list[Demonstration], folder: Path) -> None:
    try:
        with atomic_write(folder) as scratch:
            scratch.mkdir()
            for one in demonstrations:
                _write_recording(one, scratch / f"{one.name}.csv")
    except SkillplanError:
        if not folder.is_dir():  # or else another run got there first
            raise


def _write_recording(one: Demonstration, path: Path) -> None:
    tool = one.positions if one.orientations is None else np.hstack([one.positions, one.orientations])
    rows = np.column_stack([one.times, tool, *one.channels.values(), *one.tracks.values()])
    objects = [f"{name}_{column}" for name in one.tracks for column in _POSE_COLUMNS]
    header = ",".join(["t", *_POSE_COLUMNS[: tool.shape[1]], *one.channels, *objects])
    with atomic_write(path) as scratch:
        np.savetxt(scratch, rows, fmt="%.5f", delimiter=",", header=header, comments="")
