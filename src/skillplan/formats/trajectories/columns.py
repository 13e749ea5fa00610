"""A trajectory as named columns: t, the joints, their velocities and accelerations, then the channels."""

from collections.abc import Mapping, Sequence

import numpy as np

from skillplan.errors import SkillplanError, listing
from skillplan.geometry.arrays import Floats
from skillplan.trajectory import Trajectory

TIME = "t"
DERIVATIVES = ("", "_velocity", "_acceleration")  # what follows a joint's name

_NANOSECOND_DIGITS = 9


def sample(trajectory: Trajectory, exact: Floats) -> tuple[Floats, list[Floats]]:
    """The times (N,) in whole nanoseconds, and the positions and each derivative that it has there, (N, joints)."""
    # Rounding after sampling would part times from values, and a controller would see that as jolts.
    times = np.unique(exact.round(_NANOSECOND_DIGITS))
    given = (trajectory.positions, trajectory.velocities, trajectory.accelerations)
    derivatives = []
    for order, waypoints in enumerate(array for array in given if array is not None):
        values = trajectory.at(times, order)
        values[[0, -1]] = waypoints[[0, -1]]  # controllers want the start, and a last velocity of zero, exactly
        derivatives.append(values + 0.0)  # no negative zeros
    return times, derivatives


def to_columns(trajectory: Trajectory, rate: float) -> dict[str, Floats]:
    times, derivatives = sample(trajectory, trajectory.sample_times(rate, knots=trajectory.velocities is None))
    columns = [(TIME, times)]
    for ending, values in zip(DERIVATIVES, derivatives):
        columns += [(name + ending, column) for name, column in zip(trajectory.joint_names, values.T)]
    columns += [(name, trajectory.channel_at(name, times)) for name in trajectory.channels]
    return distinct(columns)


def from_columns(columns: Mapping[str, Floats], joint_names: Sequence[str] | None) -> Trajectory:
    """The joints are those named and the columns that have velocities; failing both, all the columns."""
    rest = dict(columns)
    if TIME not in rest:
        raise SkillplanError(f"It has no column {TIME!r} of times; its columns are {listing(rest)}.")
    times = rest.pop(TIME)
    moving = [name for name in rest if name + DERIVATIVES[1] in rest]
    joints = list(dict.fromkeys([*(joint_names or ()), *moving]) or rest)
    derivatives = []
    for ending in DERIVATIVES:
        missing = [name + ending for name in joints if name + ending not in rest]
        if ending and len(missing) == len(joints):
            break
        if missing:
            raise SkillplanError(f"It lacks {listing(missing)}; it has {listing(columns)}.")
        derivatives.append(np.transpose([rest.pop(name + ending) for name in joints]))
    rates = {name + ending for name in columns for ending in DERIVATIVES[1:]}
    channels = {name: (times, values) for name, values in rest.items() if name not in rates}
    positions, velocities, accelerations = [*derivatives, None, None][:3]
    return Trajectory(joints, times, positions, velocities, accelerations, channels)  # type: ignore[arg-type]


def distinct(columns: Sequence[tuple[str, Floats]]) -> dict[str, Floats]:
    named: dict[str, Floats] = {}
    for name, values in columns:
        if name in named:
            raise SkillplanError(f"Two columns are named {name!r}.")
        named[name] = values
    return named
