"""Trajectory files. A path's suffix names the format, and all that is written can be read back."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from skillplan.errors import SkillplanError, listing
from skillplan.formats.documents import reading
from skillplan.formats.trajectories import bag, csv, joint_trajectory, parquet
from skillplan.formats.trajectories.layout import Layout
from skillplan.formats.trajectories.parquet import load_batch, save_batch
from skillplan.storage import PathLike
from skillplan.trajectory import Trajectory

__all__ = [
    "Layout",
    "check_layout",
    "check_suffix",
    "companions",
    "load_batch",
    "load_trajectory",
    "save_batch",
    "save_trajectory",
]


class _Format(NamedTuple):
    write: Callable[[Trajectory, Path, Layout], None]
    read: Callable[[Path, Sequence[str] | None], Trajectory]
    options: tuple[str, ...] = ()  # of a Layout, besides the rate


_FORMATS = {
    ".csv": _Format(csv.write, csv.read),
    **dict.fromkeys((".yaml", ".yml"), _Format(joint_trajectory.write, joint_trajectory.read, Layout._fields)),
    **dict.fromkeys((".mcap", ".db3", ""), _Format(bag.write, bag.read, ("compact", "start_time"))),
    ".parquet": _Format(parquet.write, parquet.read),
}


def save_trajectory(trajectory: Trajectory, path: PathLike, layout: Layout) -> None:
    """Write it whole or not at all."""
    check_layout(path, layout)
    _FORMATS[check_suffix(path)].write(trajectory, Path(path), layout)


def check_layout(path: PathLike, layout: Layout) -> None:
    suffix = check_suffix(path)
    layout.check(suffix, _FORMATS[suffix].options)


def load_trajectory(path: PathLike, joint_names: Sequence[str] | None = None) -> Trajectory:
    """Read a trajectory. It starts with any `joint_names`, which also tell joints from channels in a table."""
    with reading(path):
        return _FORMATS["" if Path(path).is_dir() else check_suffix(path)].read(Path(path), joint_names)


def check_suffix(path: PathLike) -> str:
    suffix = Path(path).suffix.lower()
    if suffix not in _FORMATS:
        raise SkillplanError(
            f"{path} names no trajectory format: use {listing(filter(None, _FORMATS))},"
            " or no suffix for the folder of a ROS 2 bag."
        )
    return suffix


def companions(path: Path) -> list[Path]:
    """What is written besides `path` for a trajectory that has channels."""
    return [joint_trajectory.channels_path(path)] if path.suffix.lower() in (".yaml", ".yml") else []
