"""The ways in which numbers describe a rotation."""

import re

import numpy as np

from skillplan.errors import SkillplanError
from skillplan.formats.recordings.recording import typical_peak
from skillplan.geometry.arrays import Bools, Floats

NONE = "none"  # the user wants no orientation
_MAKERS = {"kuka": "ZYX", "fanuc": "xyz", "abb": "wxyz", "ur": "rotvec"}
_WIDTHS = {"xyzw": 4, "wxyz": 4, "rotvec": 3, "matrix": 9, NONE: 0}
_EULER_AXES = re.compile(r"(?!.*(.)\1)(?:[xyz]{1,3}|[XYZ]{1,3})")
CHOICES = {
    1: "the axis, such as z",
    3: "kuka, fanuc, rotvec, or Euler axes such as ZYX (moving) or xyz (fixed)",
    4: "xyzw, or wxyz as ABB has it",
    9: "matrix, for one row after another",
}


def checked_convention(word: object) -> str:
    """One of `_WIDTHS`, or Euler axes as SciPy spells them: capitals for moving axes."""
    if isinstance(word, str):
        convention = _MAKERS.get(word.lower(), word.lower() if word.lower() in _WIDTHS else word)
        if convention in _WIDTHS or _EULER_AXES.fullmatch(convention):
            return convention
    raise SkillplanError(
        f"The `orientation` option must be {', '.join([*_MAKERS, *_WIDTHS])} or Euler axes such as ZYX, not {word!r}."
    )


def width(convention: str) -> int:
    """How many numbers a rotation takes."""
    return _WIDTHS.get(convention, len(convention))


def quaternions(convention: str, values: Floats) -> Floats:
    """(N, 4) xyzw from (N, width) values, with angles in radians. A row that is no rotation stays faulty."""
    if width(convention) == 4:
        with np.errstate(over="ignore"):
            length = typical_peak(np.linalg.norm(values[:: 1 + len(values) // 5000], axis=1))
        if abs(length - 1) > 0.1:
            raise SkillplanError(
                f"The orientation's quaternions have length {length:.3g}, not 1; are the columns named correctly?"
            )
        return values if convention == "xyzw" else np.roll(values, -1, axis=1)

    from scipy.spatial.transform import Rotation

    known: Bools = np.all(np.abs(values) < 1e6, axis=1)
    if convention == "matrix":
        known[known] = are_rotation_matrices(values[known])
        if known.sum() < 0.5 * np.isfinite(values).all(axis=1).sum():
            raise SkillplanError("The orientation's matrices are not rotations; are the columns named correctly?")
    turns = np.full((len(values), 4), np.nan)
    if known.any():
        if convention == "matrix":
            turns[known] = Rotation.from_matrix(values[known].reshape(-1, 3, 3)).as_quat()
        elif convention == "rotvec":
            turns[known] = Rotation.from_rotvec(values[known]).as_quat()
        else:
            turns[known] = Rotation.from_euler(convention, values[known]).as_quat()
    return turns


def are_rotation_matrices(values: Floats) -> Bools:
    """For each of the finite rows (N, 9)."""
    matrices = values.reshape(-1, 3, 3)
    errors = np.abs(matrices @ matrices.transpose(0, 2, 1) - np.eye(3)).max(axis=(1, 2), initial=0.0)
    proper: Bools = (errors < 0.05) & (np.linalg.det(matrices) > 0)
    return proper
