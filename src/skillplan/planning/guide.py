"""One route of a skill, made ready for one query."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from skillplan.factors.band import BandFactor
from skillplan.factors.pose_error import pose_errors, shifted_poses
from skillplan.factors.skill_prior import SkillFactor
from skillplan.failure import Failure
from skillplan.geometry.arrays import Bools, Floats, Ints
from skillplan.geometry.splines import evaluate
from skillplan.inference.chain import Chain, Factor
from skillplan.planning.outline import Outline, fade
from skillplan.robot.kinematics import tool_at_rest
from skillplan.robot.robot import Robot
from skillplan.skill.route import Observation, Route
from skillplan.trajectory import Trajectory

# In standard deviations along each constrained direction.
HELD = 0.5  # the solver holds the tool within this
KEPT = 1.5  # a plan that strays beyond this has given up the skill
_WITHIN_REACH = 3.0  # an expected path that strays further is still on its approach

# A lead-in takes as long as these speeds ask, and has this many segments.
_LEAD_IN_SPEED, _LEAD_IN_SPIN, _SHORTEST_LEAD_IN, _LEAD_IN_SEGMENTS = 0.15, 0.4, 0.5, 7  # m/s, rad/s, s
_MOST_HASTE = 2.5  # how much quicker than a lead-in a run-up may have to be
_NO_LEAD_IN = np.empty(0)
_GREATEST_TWIST = 2.0  # rad from the taught orientation, even where that is loose, unless it is nearly free


@dataclass(frozen=True, eq=False)
class Guide:
    """The route from some phase on: a prior mean at the chain's N knots, and a band at the route's K phases.

    A skill with no run-up, or too short a one, is not bent toward a start far from the taught ones: a lead-in, at
    negative phases, takes the tool to its beginning. Rates are per unit phase, and m is 6 for a skill with
    orientation, else 3.
    """

    route: Route
    observations: list[Observation]  # the start, the via-points and any goal
    knots: Ints  # (N,) support states of the route; the first is the last that has been passed
    phases: Floats  # (N,) theirs, except that the first is the start's own
    poses: Floats  # (N, 7) where the tool is expected
    velocities: Floats  # (N, m)
    centres: Floats  # (K, 7) of the band, which follows a moved goal or via-point, but not the start
    axes: Floats  # (K, 6, 6) as `Outline.band`, but zero where the start is still on its approach
    lag: Floats | None = None  # (K, m) offsets of the band, by which a replan catches up with the skill

    @classmethod
    def of(cls, route: Route, start: Observation, targets: Sequence[Observation]) -> Guide:
        outline, m = Outline.of(route), route.velocities.shape[1]
        observations, centres, moved = [start, *targets], outline.poses, np.zeros((len(route.phases), 2 * m))
        if targets:
            moved = route.expected(targets)
            centres = shifted_poses(centres, moved[:, :m])
        expected, axes, lead_in = route.expected(observations), outline.band, _NO_LEAD_IN
        offsets = expected[:, :m] - moved[:, :m]
        if not start.phase and outline.surprise(offsets[0]) > KEPT:
            needed = _lead_in_seconds(offsets[0]) / route.duration
            if needed > _MOST_HASTE * outline.run_up:
                expected, lead_in = moved, np.linspace(-needed, 0, _LEAD_IN_SEGMENTS, endpoint=False)
        knots, phases = outline.knots_from(lead_in[0] if len(lead_in) else start.phase, lead_in)
        poses = shifted_poses(outline.poses[knots], expected[knots, :m])
        velocities = outline.velocities[knots] + expected[knots, m:]
        if len(lead_in):
            shifts, rates = fade(offsets[0], np.zeros(m), phases[0], 0.0, phases)
            poses, velocities = shifted_poses(poses, shifts), np.where(phases[:, None] < 0, rates, velocities)
        elif axes[: (joined := _end_of_approach(outline, knots, offsets))].any():
            axes = np.concatenate([np.zeros((joined, 6, 6)), axes[joined:]])
        return cls(route, observations, knots, phases, poses, velocities, centres, axes)

    def relaxed(self) -> Guide:
        """This guide with the fringe of its band given up to obstacles."""
        return replace(self, axes=self.axes * self.outline.core.any(axis=2, keepdims=True))

    @property
    def outline(self) -> Outline:
        return Outline.of(self.route)

    @property
    def ik_weights(self) -> Floats:
        """(N, 6, 6) for `follow`."""
        return self.outline.ik_weights[self.knots]

    @property
    def anchored(self) -> Bools:
        """(N,) whether the position is constrained in every direction."""
        anchored: Bools = np.abs(self._axes_at_knots[:, :3]).max(axis=2).min(axis=1) > 0
        return anchored

    @property
    def anchors(self) -> Floats:
        """(N, 7) the middle of the band where `anchored`, and the expected pose elsewhere."""
        return np.where(self.anchored[:, None], self._middles(self.knots), self.poses)

    @property
    def leeway(self) -> float:
        """Metres by which a first guess may miss the anchors: about the narrowest spread."""
        return float(self.route.spreads.min())

    @property
    def target_phases(self) -> list[float]:
        """Of the via-points that still lie ahead, and then of any goal."""
        return [seen.phase for seen in self.observations[1:] if seen.phase > self.phases[0]]

    @property
    def joining_phase(self) -> float | None:
        """When the tool is back on the skill, after a lead-in or after missing some of the constrained part."""
        if self.phases[0] < 0:
            return 0.0
        missed = self.outline.core.any(axis=(1, 2)) & ~self.axes.any(axis=(1, 2))
        if self.lag is not None:
            missed |= np.abs(np.matvec(self.axes[..., : self.lag.shape[1]], self.lag)).max(axis=1) > HELD
        last = self.route.phases[missed].max(initial=-np.inf)
        return float(last + self.route.phases[1]) if last > self.phases[0] else None

    def draw(self, rng: np.random.Generator) -> Floats:
        """(N, 7) a sample of the prior that leaves from the same start."""
        weights = self.outline.weights(self.knots, self.route)
        deviations = np.zeros((len(self.knots), weights.shape[-1]))
        for i, (before, after) in enumerate(weights):
            if after.any():  # not in a lead-in
                deviations[i + 1] = np.linalg.solve(after, rng.standard_normal(len(after)) - before @ deviations[i])
        return shifted_poses(self.poses, deviations[:, : self.velocities.shape[1]])

    def factors(self, chain: Chain, give: float, *, between_knots: bool) -> list[Factor]:
        """The prior, and the band: at the knots, or at every support state of the route."""
        duration = float(chain.times[-1] / (1 - self.phases[0]))
        if between_knots:
            ahead = slice(self.knots[0] + 1, None)
            stencil = chain.stencil((self.route.phases[ahead] - self.phases[0]) * duration)
            band = BandFactor(self._middles(ahead), self.axes[ahead], HELD, give, stencil)
        else:
            band = BandFactor(self._middles(self.knots), self._axes_at_knots, HELD, give)
        return [SkillFactor(self.poses, self.velocities, self.outline.weights(self.knots, self.route), duration), band]

    def duration(self, wanted: float | None) -> float:
        """Seconds from the start to the end, by default at the taught pace."""
        return wanted or float(self.route.duration * (1 - self.phases[0]))

    def times_of(self, phases: Floats, trajectory: Trajectory) -> Floats:
        times: Floats = (phases - self.phases[0]) * (trajectory.duration / (1 - self.phases[0]))
        return times

    def deviation(self, robot: Robot, trajectory: Trajectory) -> tuple[float, Failure | None]:
        """The worst deviation along a constrained direction in standard deviations, and a failure if too great."""
        ahead = slice(self.knots[0] + 1, None)
        times = self.times_of(self.route.phases[ahead], trajectory)
        q = evaluate(trajectory.times, trajectory.spline, times)
        errors = pose_errors(tool_at_rest(robot.joints, q), self._middles(ahead))[0]
        deviations = np.abs(np.matvec(self.axes[ahead], errors))
        worst = float(deviations.max())
        if worst <= KEPT:
            return worst, self._wrong_way_round(robot, times, errors[:, 3:]) if self.velocities.shape[1] > 3 else None
        i, axis = divmod(int(deviations.argmax()), 6)
        amount = float(np.linalg.norm(errors[i, :3] if axis < 3 else errors[i, 3:]))
        extent = f"{1e3 * amount:.0f} mm" if axis < 3 else f"{np.degrees(amount):.0f}°"
        message = f"The tool leaves the constrained part of the skill at t = {times[i]:.2f} s, by {extent}."
        return worst, Failure("skill", message, robot.tool, None, float(times[i]), amount)

    def _wrong_way_round(self, robot: Robot, times: Floats, turns: Floats) -> Failure | None:
        """However loose the skill, the tool may not unwind a turn that it was taught."""
        angles = np.sqrt(np.vecdot(turns, turns))
        if angles.max() < _GREATEST_TWIST:
            return None
        # A start may face any way, so what happens before it first comes near the taught orientation is its own.
        angles *= np.logical_or.accumulate(angles < _GREATEST_TWIST / 2)
        angles *= self.outline.widest_angles[-len(angles) :] < _GREATEST_TWIST / 4
        time, angle = float(times[angles.argmax()]), float(angles.max())
        message = f"The tool turns away from the skill at t = {time:.2f} s, by {math.degrees(angle):.0f}°."
        return Failure("skill", message, robot.tool, None, time, angle) if angle > _GREATEST_TWIST else None

    @property
    def _axes_at_knots(self) -> Floats:
        axes = self.axes[self.knots]
        axes[0] = axes[self.phases < 0] = 0  # the start is given, and a lead-in is free
        return axes

    def _middles(self, states: Ints | slice) -> Floats:
        return self.centres[states] if self.lag is None else shifted_poses(self.centres[states], self.lag[states])


def _lead_in_seconds(offset: Floats) -> float:
    return max(math.hypot(*offset[:3]) / _LEAD_IN_SPEED, math.hypot(*offset[3:]) / _LEAD_IN_SPIN, _SHORTEST_LEAD_IN)


def _end_of_approach(outline: Outline, knots: Ints, offsets: Floats) -> int:
    """The support state from which a start that lies `offsets` (K, m) from the band is held to it."""
    first, deadline = int(knots[0]), outline.deadline(int(knots[0]))
    latest = int(knots[np.searchsorted(knots, deadline, "right") - 1])
    latest = latest if latest > first else deadline
    deviations = np.abs(np.matvec(outline.band[first:, :, : offsets.shape[1]], offsets[first:])).max(axis=1)
    joined = (deviations <= HELD) & (np.maximum.accumulate(deviations[::-1])[::-1] <= _WITHIN_REACH)
    joined[latest - first] = True
    return min(int(knots[np.searchsorted(knots, first + joined.argmax())]), latest)
