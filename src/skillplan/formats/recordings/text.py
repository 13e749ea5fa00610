"""Reads recordings from delimited text: tells its dialect, and knows plain CSV, PlotJuggler, TUM and UR RTDE."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from skillplan.errors import SkillplanError
from skillplan.formats.recordings.columnar import headed, split_recordings
from skillplan.formats.recordings.mocap import read_mocap
from skillplan.formats.recordings.options import Options
from skillplan.formats.recordings.recording import POSE_FIELDS, Recording
from skillplan.formats.recordings.rostopic import ROS2_ROW, read_ros2_echo, read_rostopic
from skillplan.formats.table_layout import Layout, layout_of, read_table_text
from skillplan.formats.tables import Column, parse_rows
from skillplan.geometry.arrays import Floats

_UR_JOINTS = ("shoulder_pan", "shoulder_lift", "elbow", "wrist_1", "wrist_2", "wrist_3")
_UR_POSE = ("x [m]", "y [m]", "z [m]", "rotvec_x [rad]", "rotvec_y [rad]", "rotvec_z [rad]")


def read_text(path: Path, options: Options) -> list[Recording]:
    text = read_table_text(path)
    if not options.headings and (recordings := read_mocap(path, text, options)):
        return recordings
    layout = layout_of(path, text)
    if not options.headings and (row := ROS2_ROW.match(text, 0, 10_000)):
        layout = replace(layout, headings=(), width=3, first_line=text.count("\n", 0, row.start("row")))
        return [read_ros2_echo(path.name, parse_rows(layout, ragged=True), options)]
    if layout.headings[:1] == ("%time",) and layout.headings[-1].startswith("field"):
        return [read_rostopic(path.name, parse_rows(layout, ragged=True), options)]
    columns: Sequence[Column] = parse_rows(layout).columns
    headings = {heading.lower() for heading in layout.headings}
    if options.headings:
        return split_recordings(path.name, "CSV", headed(columns, options.headings), options)
    if not headings:
        return _read_headerless(layout, columns, options)
    if "actual_q_0" in headings or "actual_tcp_pose_0" in headings:
        return [one.in_frame("base_link") for one in split_recordings(path.name, "UR RTDE", _from_ur(columns), options)]
    plotjuggler = "__time" in headings or any(heading.startswith("/") for heading in headings)
    format = "PlotJuggler" if plotjuggler else "TUM" if {"timestamp", "tx", "qw"} <= headings else "CSV"
    return split_recordings(path.name, format, columns, options)


def _read_headerless(layout: Layout, columns: Sequence[Column], options: Options) -> list[Recording]:
    """Only TUM files are known without a header: eight columns between spaces, the last four a unit quaternion."""
    if layout.separator == " " and len(columns) == 8:
        with np.errstate(over="ignore"):
            lengths = np.linalg.norm([column.values[:100] for column in columns[4:]], axis=0)
        if np.mean(np.abs(lengths - 1) < 0.01) > 0.9:
            recordings = split_recordings(layout.path.name, "TUM", headed(columns, ("t", *POSE_FIELDS)), options)
            note = "read the columns in TUM's order, t x y z qx qy qz qw, since there is no header"
            return [replace(recording, notes=(note,)) for recording in recordings]
    raise SkillplanError(
        f"There is no header; name its {len(columns)} columns with the `columns` option, as in t,x,y,z."
    )


def _from_ur(columns: Sequence[Column]) -> list[Column]:
    """Joints under their names in UR's URDFs, and the tool in `base_link`; the rest under a prefix, for channels."""
    found = {column.heading.lower(): column for column in columns}
    named = [found.pop("timestamp")] if "timestamp" in found else []
    for at, joint in enumerate(_UR_JOINTS):
        if column := found.pop(f"actual_q_{at}", None):
            named.append(replace(column, heading=f"/actual_q/{joint}_joint [rad]"))
    pose = [found.pop(f"actual_tcp_pose_{at}") for at in range(6) if f"actual_tcp_pose_{at}" in found]
    if len(pose) == 6:
        turned = _turned_about_z(np.column_stack([column.numbers() for column in pose]))
        named += [Column(f"/actual_TCP_pose/{field}", values) for field, values in zip(_UR_POSE, turned.T)]
    return named + [replace(column, heading=f"/{column.heading}") for column in found.values()]


def _turned_about_z(poses: Floats) -> Floats:
    """Positions and rotation vectors (N, 6) from the controller's `base` to `base_link`, half a turn away."""
    from scipy.spatial.transform import Rotation

    known = np.abs(poses).max(axis=1, keepdims=True) < 1e6
    turns = Rotation.from_rotvec([0, 0, np.pi]) * Rotation.from_rotvec(np.where(known, poses[:, 3:], 0.0))
    return np.where(known, np.hstack([poses[:, :3] * [-1, -1, 1], turns.as_rotvec()]), np.nan)
