"""Gives each column of a named array the heading that it would have in a table."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skillplan.formats.recordings import naming
from skillplan.formats.recordings.trees import Key
from skillplan.formats.units import split_unit, with_unit
from skillplan.geometry.arrays import Floats

_POSITION = r"positions?|pos|xyz|xy|translations?|trans|points?|path|location|[px]"
_POSE = r"poses?|transforms?|matrix|matrices"
_ROLE = re.compile(
    rf"(?P<owner>.*?) ?\b(?:(?P<position>{_POSITION})|(?P<pose>{_POSE})"
    r"|(?P<rotvec>rotvecs?|rotation vectors?|axis angles?)"
    rf"|(?P<rpy>rpy)|(?P<rotation>(?:{naming.ROTATION_WORDS})(?: mat| matrix| matrices)?|r|rotmat))"
)
_ORDER = re.compile(r"(.*?) ?\b(xyzw|wxyz)")
_WRAPPERS = naming.words("data values obs observation observations samples frames records rows arr")
_XYZ = ["x", "y", "z"]
_MATRIX = [f"r{row}{column}" for row in "123" for column in "123"]


def label_of(key: Key) -> str:
    """An array's name, without the groups that say nothing, such as `data` or `arr_0`."""
    return ".".join(part for part in key if part.lower().rstrip("_0123456789") not in _WRAPPERS)


def is_motion(label: str) -> bool:
    """Whether an array is named like a pose, a part of one, or joints."""
    name = " ".join(naming.words(split_unit(label)[0]))
    return bool(_ROLE.fullmatch(name) or _ORDER.fullmatch(name)) or naming.is_joint_array(name)


def listed_names(key: Key, width: int, name_lists: Mapping[Key, list[str]]) -> list[str] | None:
    """The names of an array's columns, from a list such as `columns` beside it, `state_names` or `joint_names`."""
    own = naming.words(key[-1]) if key else ()
    # Three bare positions are x, y and z, unless a list right beside them says otherwise.
    holds_joints = naming.is_joint_array(" ".join(own)) or (own in (("position",), ("positions",)) and width != 3)
    for where, names in name_lists.items():
        about = naming.words(where[-1])[:-1]
        applies = own[: len(about)] == about if about else where[:-1] in (key, key[:-1])
        if len(set(names)) == len(names) == width and (applies or (about == ("joint",) and holds_joints)):
            return names
    return None


def headed_columns(label: str, values: NDArray[Any], names: Sequence[str] | None) -> list[tuple[str, NDArray[Any]]]:
    """Headings and columns for (N, ...) values. What its name and shape do not explain is numbered: `label[0]`.

    `names` are those that the file gives to the columns.
    """
    name, unit = split_unit(label)
    values = values.reshape(len(values), -1)
    width = values.shape[1]
    if names is not None:
        headings = [f"{name}.{own}".lstrip(".") for own in names]
    elif width == 1:
        return [(label, values[:, 0])]
    elif width == 16 and (pose := _from_transforms(values)) is not None:
        owner = re.sub(rf" ?\b(?:{_POSE}|t)$", "", " ".join(naming.words(name)))
        values, headings = pose, _prefixed(owner, _XYZ + _MATRIX)
    else:
        headings = _by_role(" ".join(naming.words(name)), width) or [f"{name}[{at}]" for at in range(width)]
    # The unit of a pose is that of its position.
    with_units = 3 if naming.words(headings[0])[-1:] == ("x",) else len(headings)
    return [
        (with_unit(heading, unit) if at < with_units else heading, values[:, at]) for at, heading in enumerate(headings)
    ]


def _by_role(name: str, width: int) -> list[str]:
    order = ""
    if ordered := _ORDER.fullmatch(name):
        name, order = ordered[1] if _ROLE.fullmatch(ordered[1]) else f"{ordered[1]} quat".strip(), ordered[2]
    quaternion = [f"q{axis}" for axis in order] or [f"quat[{at}]" for at in range(4)]
    role = _ROLE.fullmatch(name)
    if role is None:
        return _prefixed(name, _XYZ) if name and naming.is_tool(name) and width == 3 and "grip" not in name else []
    if "joint" in role["owner"] or (width == 2 and naming.is_gripper(role["owner"])):
        return []
    angles = [f"rot[{at}]" for at in range(3)]
    fields = {
        "position": {2: _XYZ[:2], 3: _XYZ},
        "pose": {3: _XYZ, 6: _XYZ + angles, 7: _XYZ + quaternion},
        "rotvec": {3: [f"rotvec_{axis}" for axis in _XYZ]},
        "rpy": {3: ["roll", "pitch", "yaw"]},
        "rotation": {3: angles, 4: quaternion, 9: _MATRIX},
    }
    return _prefixed(role["owner"], fields[str(role.lastgroup)].get(width, []))


def _prefixed(owner: str, fields: Sequence[str]) -> list[str]:
    return ["_".join([*owner.split(), field]) for field in fields]


def _from_transforms(values: Floats) -> Floats | None:
    """Position and rotation matrix (N, 12) from 4 × 4 transforms, which Franka and Eigen store column by column."""
    stored = values.reshape(-1, 4, 4)
    for matrices in (stored, stored.transpose(0, 2, 1)):
        if (matrices[:, 3] == [0, 0, 0, 1]).all(axis=1).mean() > 0.5:
            return np.hstack([matrices[:, :3, 3], matrices[:, :3, :3].reshape(-1, 9)])
    return None
