"""Array types, and the checks that every number from a user passes."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from skillplan.errors import SkillplanError

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Record = Any  # one element of a structured array, as kernels see it
Records = NDArray[Any]


def checked_array(values: ArrayLike, name: str, shape: tuple[int | None, ...]) -> Floats:
    """A finite, C-ordered float copy of `values`. `None` in `shape` allows any length."""
    try:
        array = np.array(values, dtype=np.float64, order="C")
    except (TypeError, ValueError, OverflowError) as error:
        raise SkillplanError(f"{name} must be {_describe(shape)}.") from error
    if array.shape != shape and (
        array.ndim != len(shape) or any(wanted not in (None, got) for wanted, got in zip(shape, array.shape))
    ):
        raise SkillplanError(f"{name} must be {_describe(shape)}, not {_describe(array.shape)}.")
    # Summing a short list is several times quicker than a NumPy reduction, and scenes hold many.
    if not (math.isfinite(sum(array.ravel().tolist())) if array.size < 16 else np.isfinite(array).all()):
        raise SkillplanError(f"{name} holds NaN or infinity.")
    return array


def checked_size(value: float, name: str, *, allow_zero: bool = False) -> float:
    """A finite number above zero, such as a length or a duration."""
    try:
        number = math.nan if isinstance(value, bool) else float(value)
    except (TypeError, ValueError, OverflowError):
        number = math.nan
    if not (0 < number < math.inf or (allow_zero and number == 0)):
        raise SkillplanError(f"{name} must be a number {'of 0 or more' if allow_zero else 'above 0'}, not {value!r}.")
    return number


def _describe(shape: tuple[int | None, ...]) -> str:
    sizes = ["N" if size is None else str(size) for size in shape]
    if len(sizes) > 1:
        return f"an array of shape ({', '.join(sizes)})"
    return f"{sizes[0]} numbers" if sizes else "one number"
