"""One route of a skill, made ready for one query."""

from __future__ import annotations

from collections.abc import Sequence
from copy import copy

import numpy as np

from skillplan.factors.band import BandFactor
from skillplan.factors.pose_error import pose_errors, shifted_poses
from skillplan.factors.skill_prior import SkillFactor
from skillplan.geometry.arrays import Bools, Floats
from skillplan.geometry.splines import evaluate
from skillplan.inference.chain import Factor
from skillplan.planning.outline import Outline
from skillplan.planning.verdict import Failure
from skillplan.robot.kinematics import tool_motion
from skillplan.robot.robot import Robot
from skillplan.skill.route import Observation, Route
from skillplan.trajectory import Trajectory

# In standard deviations along each constrained direction.
_HELD = 0.5  # the solver holds the tool within this
KEPT = 1.5  # a plan that strays beyond this has given up the skill
_WITHIN_REACH = 3.0  # an expected path that strays further is still on its approach
_LONGEST_APPROACH = 0.6  # of what is left of the route's clock, for a start outside the band to join it


class Guide:
    """The route from the start's phase on, bent toward the query's start and targets.

    Attributes:
        knots: (N,) the route's support states that the chain has.
        phases: (N,) their phases, except that the first is the start's own.
    """

    def __init__(self, route: Route, start: Observation, targets: Sequence[Observation]) -> None:
        self.route, self.observations = route, [start, *targets]
        self._begin_at(start.phase)
        outline, m = self.outline, route.velocities.shape[1]
        self._expected = route.expected(self.observations)
        # The band follows a moved goal or via-point, but not the start: any start must lead to the same ending.
        self._centres, offsets = outline.poses, self._expected[:, :m]
        if targets:
            moved = route.expected(targets)[:, :m]
            self._centres, offsets = shifted_poses(outline.poses, moved), offsets - moved
        self._axes = outline.band.copy()
        self._axes[: self._approach(offsets)] = 0

    def resumed(self, phase: float) -> Guide:
        """The rest of this guide, which holds a replan to the same band as its plan."""
        rest = copy(self)
        rest._begin_at(phase)
        return rest

    def relaxed(self) -> Guide:
        """This guide with the fringe of its band given up to obstacles."""
        relaxed = copy(self)
        relaxed._axes = self._axes * self.outline.core.any(axis=2, keepdims=True)
        return relaxed

    def _begin_at(self, phase: float) -> None:
        phases = self.route.phases
        first = min(round(phase * (len(phases) - 1)), len(phases) - 2)
        self.knots, self._weights = self.outline.chain_from(first, self.route)
        self.phases = phases[self.knots]
        self.phases[0] = phase

    def _approach(self, offsets: Floats) -> int:
        """The knot at which a start from outside the band must have joined it."""
        first, clock = int(self.knots[0]), self.route.path.clock
        deviations = np.abs(np.matvec(self.outline.band[first:, :, : offsets.shape[1]], offsets[first:])).max(axis=1)
        joined = (deviations <= _HELD) & (np.maximum.accumulate(deviations[::-1])[::-1] <= _WITHIN_REACH)
        late = clock[first:] >= clock[first] + _LONGEST_APPROACH * (1 - clock[first])
        joining = first + int((joined | late).argmax())
        return int(self.knots[np.searchsorted(self.knots, joining)])

    @property
    def outline(self) -> Outline:
        return Outline.of(self.route)

    @property
    def ik_weights(self) -> Floats:
        """(N, 6, 6) for `follow`."""
        return self.outline.ik_weights[self.knots]

    def draw(self, rng: np.random.Generator) -> Floats:
        """(N, m) offsets from `poses`: a sample of the prior that leaves from the same start."""
        deviations = np.zeros((len(self.knots), self._weights.shape[-1]))
        for i, (before, after) in enumerate(self._weights):
            deviations[i + 1] = np.linalg.solve(after, rng.standard_normal(len(after)) - before @ deviations[i])
        return deviations[:, : deviations.shape[1] // 2]

    @property
    def poses(self) -> Floats:
        """(N, 7) where the skill expects the tool."""
        m = self.route.velocities.shape[1]
        return shifted_poses(self.outline.poses[self.knots], self._expected[self.knots, :m])

    @property
    def anchored(self) -> Bools:
        """(N,) whether the position is constrained in every direction."""
        anchored: Bools = self._axes[self.knots, :3].any(axis=2).all(axis=1)
        return anchored

    @property
    def target_phases(self) -> list[float]:
        """Of the via-points that still lie ahead, and then of any goal."""
        begun = self.phases[0]
        return [seen.phase for seen in self.observations[1:] if seen.phase > begun or begun == 0]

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
        mean = self._expected[self.knots]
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
        first = self.knots[0] + 1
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
