"""A JointTrajectory as the YAML that ROS's command line takes, with any channels in a second file beside it.

A YAML library spends 0.3 ms on a point, so only the names go through it, and the numbers fill a fixed template.
"""

import logging
import re
import textwrap
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from skillplan.errors import SkillplanError
from skillplan.formats.documents import check_size, read_bytes, reading
from skillplan.formats.trajectories.layout import Layout
from skillplan.formats.trajectories.message import (
    ARRAYS,
    NANOSECONDS,
    Message,
    checked_names,
    from_fields,
    from_messages,
    to_messages,
)
from skillplan.formats.yaml_files import MOST_YAML_BYTES, dump_yaml, parse_yaml
from skillplan.storage import atomic_write
from skillplan.trajectory import Trajectory

# It tells our file, which a later trajectory of the same name removes, from anyone else's.
_CHANNELS_MARK = "# skillplan: the channels of the trajectory beside this file"
_NUMBER = re.compile(rb"(-?\d[\d.e+-]*)")
_BARE_EXPONENT = re.compile(r"e(?<=[\[ -]\de)")  # as in 1e-05, which YAML 1.1 takes for text
_ADVICE = "use compact, a bag or a lower rate"


def write(trajectory: Trajectory, path: Path, layout: Layout) -> None:
    arm, channels = to_messages(trajectory, layout)
    beside = channels_path(path)
    with atomic_write(path) as scratch:
        scratch.write_bytes(_encoded(arm, path, layout))
        if channels:
            with atomic_write(beside) as second:
                second.write_bytes(_encoded(channels, beside, layout, f"{_CHANNELS_MARK}\n"))
    if not channels:
        _remove_stale(beside)


def read(path: Path, joint_names: Sequence[str] | None) -> Trajectory:
    arm, beside = _read_message(path), channels_path(path)
    channels = _read_message(beside) if _is_ours(beside) else None
    if channels and not np.array_equal(channels.times[-1:], arm.times[-1:]):
        raise SkillplanError(f"{beside} ends at another time, so it belongs to another motion: remove or correct it.")
    return from_messages(arm, channels, joint_names)


def channels_path(path: Path) -> Path:
    return path.with_suffix(f".channels{path.suffix}")


def _is_ours(beside: Path) -> bool:
    if not beside.is_file():
        return False
    with reading(beside), beside.open("rb") as file:
        return _CHANNELS_MARK.encode() in file.readline(200)


def _remove_stale(beside: Path) -> None:
    """A launcher would send an earlier motion's channels along with the new one."""
    with suppress(SkillplanError, OSError):
        if _is_ours(beside):
            beside.unlink()
    if beside.exists():
        logging.getLogger("skillplan").warning("%s is no part of this trajectory, and was left as it is.", beside)


def _point_template(joints: int, arrays: int, ros1: bool = False) -> str:
    row = ", ".join(["%r"] * joints)
    lines = [*(f"{key}: [{row}]" for key in ARRAYS[:arrays]), f"time_from_start: {_time_template(ros1)}"]
    return "- " + "\n  ".join(lines) + "\n"


def _time_template(ros1: bool) -> str:
    return "{secs: %d, nsecs: %d}" if ros1 else "{sec: %d, nanosec: %d}"


def _encoded(message: Message, path: Path, layout: Layout, comment: str = "") -> bytes:
    template = _point_template(len(message.joint_names), len(message.derivatives), layout.ros1)
    check_size(path, len(template) * len(message.times), MOST_YAML_BYTES, _ADVICE)  # at once, if it is far too long
    rows = np.column_stack([*message.derivatives, *message.stamps()]).tolist()
    points = _BARE_EXPONENT.sub(".0e", "".join([template % tuple(row) for row in rows]))
    header = f"header:\n  stamp: {_time_template(layout.ros1) % message.start}\n" if any(message.start) else ""
    text = f"{header}{dump_yaml({'joint_names': message.joint_names})}points:\n{points}"
    if layout.action:
        text = "trajectory:\n" + textwrap.indent(text, " ")
    content = (comment + text).encode()
    check_size(path, len(content), MOST_YAML_BYTES, _ADVICE)
    return content


def _read_message(path: Path) -> Message:
    with reading(path):
        content = read_bytes(path, MOST_YAML_BYTES)
        if message := _from_own_layout(content):
            return message
        fields = parse_yaml(content)
        if isinstance(fields, Mapping):  # the goal of an action, or MoveIt's RobotTrajectory
            fields = fields.get("trajectory", fields.get("joint_trajectory", fields))
        return from_fields(fields)


def _from_own_layout(content: bytes) -> Message | None:
    """None unless the points are laid out, to the letter, as `_encoded` does it."""
    head, found, points = content.rpartition(b"\npoints:\n")
    first = points[: points.find(b"}")]
    joints, arrays = first.partition(b"]")[0].count(b",") + 1, first.count(b"[")
    if not found or not 0 < arrays <= len(ARRAYS):
        return None
    pieces = _NUMBER.split(points)
    template = _point_template(joints, arrays).replace("%d", "%r").encode()
    if b"%" in points or b"%r".join(pieces[::2]) != template * (len(pieces) // 2 // (joints * arrays + 2)):
        return None
    names = checked_names(parse_yaml(head + b"\npoints: []"))
    if len(names) != joints:
        return None
    rows = np.fromiter(map(float, pieces[1::2]), np.float64).reshape(-1, joints * arrays + 2)
    return Message(names, (rows[:, -2] + rows[:, -1] / NANOSECONDS).round(9), np.hsplit(rows[:, :-2], arrays))
