"""What is to be done, as stages on a nominal clock. Retiming later maps that clock to real time."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from skillplan.factors.corridor import Corridor
from skillplan.factors.skill_prior import SkillPrior
from skillplan.geometry.arrays import Floats
from skillplan.planning.target import Target
from skillplan.skill.route import Observation, Route


class Stage(NamedTuple):
    """Work or travel between two nominal times.

    Attributes:
        knots: (N,) the spline's, from `begin` to `end`. None for travel that is planned afresh.
        poses, weights: (N, 10) and (N, 6, 6), what inverse kinematics follows at the knots.
        prior: of travel that the demonstrations shape.
        is_steady: of travel, that the corridor holds one tilt or height all through it.
    """

    name: str
    is_work: bool
    begin: float
    end: float
    knots: Floats | None = None
    poses: Floats | None = None
    weights: Floats | None = None
    prior: SkillPrior | None = None
    is_steady: bool = False


class Waypoint(NamedTuple):
    """A target, and the nominal time at which it is due."""

    name: str
    time: float
    target: Target


class Lesson(NamedTuple):
    """How a course comes from a skill."""

    route: Route
    phases: Floats  # (M,) of the corridor's samples
    boundaries: Floats  # (stages + 1,) the nominal times of the route's stages
    observations: tuple[Observation, ...]  # the start, the via-points and any goal
    grips: tuple[int, ...]  # which way round the hand is, in each of the task's grips


class Joining(NamedTuple):
    """How a tool that starts off the corridor's middle comes to it."""

    corridor: Corridor  # for the solver
    limit: float = 1.0  # tolerances by which the tool may be off, up to a nominal time
    until: float = -np.inf


@dataclass(frozen=True, eq=False)
class Course:
    """Attributes:
    corridor: the tolerance as it was taught or asked for. It holds from `begin` on; a lead-in comes before.
    waypoints: the via-points and any goal.
    pace: nominal seconds per real second, unless a limit or the task demands less. It may be infinite.
    smoothness: (2,) the weights of the prior on joint velocity and acceleration.
    is_eased: whether the path itself starts and ends at rest. Otherwise retiming sees to that.
    """

    stages: tuple[Stage, ...]
    corridor: Corridor
    begin: float
    waypoints: tuple[Waypoint, ...]
    pace: float
    smoothness: Floats
    is_eased: bool = True
    lesson: Lesson | None = None
    joining: Joining | None = None

    @property
    def span(self) -> tuple[float, float]:
        return self.stages[0].begin, self.stages[-1].end

    def stage_at(self, time: float) -> Stage:
        return next((stage for stage in self.stages if time < stage.end), self.stages[-1])

    def phases_at(self, times: Floats | float) -> Floats:
        """Of the skill, or else from 0 to 1 over the whole. The phase stands still during a lead-in."""
        if self.lesson is None:
            return np.asarray(np.divide(times, self.stages[-1].end))
        return np.asarray(np.interp(np.maximum(times, self.begin), self.corridor.times, self.lesson.phases))

    def times_of(self, phases: Floats | float) -> Floats:
        """The nominal times of phases. Those that have been passed come before `begin`."""
        if self.lesson is None:
            return np.asarray(np.multiply(phases, self.stages[-1].end))
        return np.asarray(np.interp(phases, self.lesson.phases, self.corridor.times))


def smoothness_weights(deviations: tuple[float, float], seconds: float) -> Floats:
    """From the standard deviations of velocity and acceleration, for time in units of `seconds`."""
    return np.array([seconds / deviations[0] ** 2, seconds**3 / deviations[1] ** 2])
