"""How a trajectory is to be written, for the controller that will read it."""

from __future__ import annotations

from typing import NamedTuple

from skillplan.errors import SkillplanError
from skillplan.geometry.arrays import checked_size
from skillplan.trajectory import DEFAULT_RATE

LATEST_TIME = 2**31  # s; a ROS time holds no more


class Layout(NamedTuple):
    """The arguments of `Trajectory.save`."""

    rate: float = DEFAULT_RATE
    compact: bool = False
    action: bool = False
    ros1: bool = False
    start_time: float | None = None

    def check(self, suffix: str, understood: tuple[str, ...]) -> None:
        """Refuse what a format would have to ignore."""
        checked_size(self.rate, "The rate")
        for option, default in self._field_defaults.items():
            if option not in ("rate", *understood) and getattr(self, option) is not default:
                kind = f"a {suffix} file" if suffix else "a bag"
                raise SkillplanError(f"{option} means nothing for {kind}; it is for a JointTrajectory, as in .yaml.")
        if self.start_time is not None and checked_size(self.start_time, "start_time", allow_zero=True) >= LATEST_TIME:
            raise SkillplanError(f"start_time must be in seconds, and {self.start_time:g} is too many.")
