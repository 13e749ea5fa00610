"""What a controller makes of waypoints, worked out with SciPy."""

import numpy as np
from scipy.interpolate import PPoly

from skillplan.formats.trajectories.columns import DERIVATIVES, TIME, to_columns

CONTROLLERS = ("knots", "lines", "cubics", "quintics")

# From the values at both ends of a segment of length 1, by rising derivative, to the coefficients of u^0, u^1, ...
_HERMITE = {
    count: np.linalg.inv(
        [
            [np.polynomial.Polynomial.basis(power).deriv(order)(end) for power in range(2 * count)]
            for order in range(count)
            for end in (0.0, 1.0)
        ]
    )
    for count in (1, 2, 3)
}


class Motion:
    """Straight lines through positions, cubics with velocities, or quintics with accelerations too."""

    def __init__(self, times, *derivatives, channels=()):
        self.times, self.derivatives, self.channels = np.asarray(times), derivatives, dict(channels)
        self.begin, self.end = self.times[[0, -1]]
        steps = np.diff(times)[:, None]
        ends = [end * steps**order for order, rows in enumerate(derivatives) for end in (rows[:-1], rows[1:])]
        first = ends[0]
        ends[:2] = np.zeros_like(first), ends[1] - first  # or rounding would swamp the jerk
        coefficients = np.einsum("pe,esj->psj", _HERMITE[len(derivatives)], ends)
        coefficients[0] += first
        self.at = PPoly((coefficients / steps ** np.arange(len(coefficients))[:, None, None])[::-1], times)

    @classmethod
    def run_by(cls, controller, trajectory, until=None):
        """One of CONTROLLERS. It gets the planner's own knots, or the columns that every saved file holds."""
        if controller == "knots":
            rows = (trajectory.positions, trajectory.velocities, trajectory.accelerations)
            motion = cls(trajectory.times, *(each for each in rows if each is not None), channels=trajectory.channels)
        else:
            columns = to_columns(trajectory, 100.0)
            rows = [
                np.column_stack([columns[joint + suffix] for joint in trajectory.joint_names])
                for suffix in DERIVATIVES[: CONTROLLERS.index(controller)]
            ]
            channels = {name: (columns[TIME], columns[name]) for name in trajectory.channels}
            motion = cls(columns[TIME], *rows, channels=channels)
        motion.end = motion.end if until is None else until
        return motion

    def grid(self, count):
        """Evenly spaced times."""
        return np.linspace(self.begin, self.end, count)

    def rates(self):
        """Times, and position, velocity, acceleration and jerk there as far as the controller defines them.

        Along straight lines the last two are differences. A cubic's acceleration steps, so it has no jerk, and
        between samples at most 10 ms or so apart, its mean over each step counts.
        """
        if len(self.derivatives) == 1:
            rows, times = [self.derivatives[0]], self.times
            for _ in range(3 if np.diff(times).max() < 0.1 else 1):
                rows.append(np.diff(rows[-1], axis=0) / np.diff(times)[:, None])
                times = (times[1:] + times[:-1]) / 2
            return None, rows
        times = np.linspace(self.times[:-1], self.times[1:] - 1e-12, 3 + 1500 // len(self.times)).T.ravel()
        rows = [self.at(times, order) for order in range(len(self.derivatives) + 1)]
        if len(self.derivatives) == 2 and np.diff(self.times).max() < 0.011:
            rows[2] = self.at((self.times[1:] + self.times[:-1]) / 2, 2).repeat(len(times) // (len(self.times) - 1), 0)
        return times, rows
