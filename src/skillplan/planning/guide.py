"""One route of a skill, made ready for one query."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from skillplan.factors.band import BandFactor
from skillplan.factors.pose_error import pose_errors, shifted_poses
from skillplan.factors.skill_prior import SkillFactor, whiten
from skillplan.geometry.arrays import Floats
from skillplan.geometry.splines import evaluate
from skillplan.inference.chain import Factor
from skillplan.planning.outline import Outline
from skillplan.planning.verdict import Failure
from skillplan.robot.kinematics import tool_motion
from skillplan.robot.robot import Robot
from skillplan.skill.route import Observation, Route
from skillplan.trajectory import Trajectory

# In standard deviations along each constrained direction.
_HELD = 0.9  # the solver holds the tool within this
KEPT = 2.0  # a plan that strays beyond this has given up the skill
_LONGEST_APPROACH = 0.6  # of the route's clock, for a start outside the band to join it


class Guide:
    """The route from phase `begin` on, bent toward the query's start and targets.

    Attributes:
        phases: (N,) of the chain's states; the first is `begin`.
        poses: (N, 7) where the skill expects the tool then.
        anchored: (N,) whether the position is constrained in every direction then.
    """

    def __init__(self, route: Route, start: Observation, targets: Sequence[Observation]) -> None:
        self.route, self.outline, self.observations = route, Outline.of(route), [start, *targets]
        outline, begin, m = self.outline, start.phase, route.velocities.shape[1]
        self._first = min(round(begin * (len(route.phases) - 1)), len(route.phases) - 2)
        self.knots, self._weights = outline.knots, outline.weights
        if self._first:
            # A very short first segment could not absorb a change of plan.
            gaps = np.diff(outline.knots, append=len(route.phases) * 3)
            later = int(np.argmax(outline.knots >= self._first + gaps / 2)) or len(outline.knots) - 1
            self.knots = np.append(self._first, outline.knots[later:])
            self._weights = np.concatenate([whiten(*route.chain(self.knots[:2])), outline.weights[later:]])
        self.phases = route.phases[self.knots]
        self.phases[0] = begin

        expected = route.expected(self.observations)
        self._expected = expected[self.knots]
        self.poses = shifted_poses(outline.poses[self.knots], self._expected[:, :m])
        # The band follows a moved goal or via-point, but not the start: any start must lead to the same ending.
        self._centres, offsets = outline.poses, expected[:, :m]
        if targets:
            moved = route.expected(targets)[:, :m]
            self._centres, offsets = shifted_poses(outline.poses, moved), offsets - moved
        outside = np.abs(np.matvec(outline.axes[:, :, :m], offsets) * outline.constrained).max(axis=1) > _HELD
        outside &= route.path.clock < _LONGEST_APPROACH
        outside[: self._first] = True
        constrained = outline.constrained.copy()
        constrained[: outside.argmin()] = False
        self._axes = outline.axes * constrained[..., None]
        self.anchored = constrained[self.knots, :3].all(axis=1)

    @property
    def anchors(self) -> Floats:
        """(N, 7) the middle of the band where `anchored`, and the expected pose elsewhere."""
        return np.where(self.anchored[:, None], self._centres[self.knots], self.poses)

    @property
    def leeway(self) -> float:
        """Metres by which a first guess may miss the anchors: about the narrowest spread."""
        return float(self.route.spreads.min())

    def factors(self, duration: float, give: float, *, from_rest: bool) -> list[Factor]:
        """`duration` is seconds per unit phase."""
        m = self.route.velocities.shape[1]
        mean = self._expected.copy()
        mean[:, m:] += self.route.velocities[self.knots]
        # Standing still at the ends is no deviation, even if the recordings were cut in motion.
        mean[[0, -1] if from_rest else -1, m:] = 0
        return [
            SkillFactor(self.outline.poses[self.knots], mean, self._weights, duration),
            BandFactor(self._centres[self.knots], self._axes[self.knots], _HELD, give),
        ]

    def times_of(self, phases: Floats, trajectory: Trajectory) -> Floats:
        times: Floats = (phases - self.phases[0]) * (trajectory.duration / (1 - self.phases[0]))
        return times

    def deviation(self, robot: Robot, trajectory: Trajectory) -> tuple[float, Failure | None]:
        """The worst deviation along a constrained direction in standard deviations, and a failure if too great."""
        first = self._first + 1
        times = self.times_of(self.route.phases[first:], trajectory)
        q = evaluate(trajectory.times, trajectory.spline, times)
        errors = pose_errors(tool_motion(robot.joints, np.hstack([q, q])), self._centres[first:])[0]
        deviations = np.abs(np.matvec(self._axes[first:], errors))
        worst = float(deviations.max())
        if worst <= KEPT:
            return worst, None
        i, axis = divmod(int(deviations.argmax()), 6)
        amount = float(np.linalg.norm(errors[i, :3] if axis < 3 else errors[i, 3:]))
        extent = f"{1e3 * amount:.0f} mm" if axis < 3 else f"{np.degrees(amount):.0f}°"
        message = f"The tool leaves the constrained part of the skill at t = {times[i]:.2f} s, by {extent}."
        return worst, Failure("skill", message, robot.tool, None, float(times[i]), amount)
