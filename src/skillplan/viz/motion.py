"""What there is to show of a plan or of a trajectory, failed or not."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from skillplan.errors import SkillplanError
from skillplan.failure import Failure
from skillplan.geometry.arrays import Floats
from skillplan.planning.checking import check
from skillplan.planning.clearance import clearances
from skillplan.planning.plan import Plan
from skillplan.planning.query import Query
from skillplan.planning.target import as_target
from skillplan.robot.robot import Robot
from skillplan.scene.scene import Scene
from skillplan.skill.skill import Skill
from skillplan.trajectory import Trajectory

_SAMPLES = 300


@dataclass(frozen=True, eq=False, repr=False)
class Motion:
    """A trajectory in its scene, with its verdict.

    Attributes:
        trajectory: None for a plan that failed before any attempt.
        still: the joint positions to show in that case, if the query has any.
        query: what was asked, if this is a plan.
    """

    robot: Robot
    scene: Scene
    trajectory: Trajectory | None
    failure: Failure | None
    clearance: float | None
    skill: Skill | None = None
    still: Floats | None = None
    query: Query | None = None

    @classmethod
    def checked(
        cls, trajectory: Trajectory, robot: Robot, scene: Scene | None = None, skill: Skill | None = None
    ) -> Motion:
        """Check any trajectory, such as one from a file, in order to draw it."""
        verdict = check(trajectory, robot, scene)
        return cls(robot, scene or Scene(), trajectory, verdict.failure, verdict.clearance, skill)

    @classmethod
    def of(cls, plan: Plan | Motion) -> Motion:
        if isinstance(plan, Motion):
            return plan
        if not isinstance(plan, Plan):
            raise SkillplanError(
                f"A Plan is needed, not {type(plan).__name__}; to draw a trajectory, pass"
                " viz.Motion.checked(trajectory, robot, scene)."
            )
        trajectory = plan.trajectory if plan.ok else plan.unsafe_trajectory
        still = None if trajectory else _telling_joints(plan)
        return cls(plan.robot, plan.scene, trajectory, plan.failure, plan.clearance, plan.skill, still, plan.query)

    @property
    def headline(self) -> str:
        if self.failure or self.trajectory is None:
            return f"Not safe to run. {self.failure.message if self.failure else ''}"
        clear = f"{1e3 * (self.clearance or 0):.0f} mm clear of obstacles" if self.scene.names else "with no obstacles"
        return f"Checked and safe: {self.trajectory.duration:.1f} s, {clear}."

    @property
    def curve(self) -> Trajectory:
        """The trajectory, for plots that cannot do without one."""
        if self.trajectory is None:
            raise SkillplanError(f"This plan has no motion to draw. {self.headline}")
        return self.trajectory

    @property
    def moment(self) -> float | None:
        """When it fails, in seconds."""
        return self.failure.time if self.failure and self.trajectory else None

    @cached_property
    def times(self) -> Floats:
        """Enough to draw curves by, among them the moment of failure and each joint's extremes."""
        if self.trajectory is None:
            return np.zeros(1)
        even = np.linspace(self.trajectory.times[0], self.trajectory.times[-1], _SAMPLES)
        return np.union1d(even, [*self.trajectory.extremes.times.ravel(), self.moment or even[0]])

    @cached_property
    def path(self) -> Floats:
        """(M, 3) tool positions at `times`; none without a trajectory."""
        return self.robot.tool_poses(self.joints(self.times))[0] if self.trajectory else np.empty((0, 3))

    @cached_property
    def clearances(self) -> Floats:
        """(M,) metres from the arm to the nearest obstacle at `times`, up to 1."""
        return clearances(self.curve, self.robot, self.scene, self.times)

    @property
    def telling_time(self) -> float:
        """The one moment to show: the failure, or the closest call."""
        if self.moment is not None:
            return self.moment
        return float(self.times[self.clearances.argmin() if self.trajectory and self.scene.names else -1])

    @cached_property
    def culprits(self) -> tuple[frozenset[str], frozenset[str]]:
        """The names of the links and of the obstacles at fault. A joint stands for the link that it moves."""
        if self.failure is None:
            return frozenset(), frozenset()
        link, other = self.failure.link or "", self.failure.obstacle or ""
        if self.failure.kind in ("position", "velocity", "acceleration"):
            return frozenset(j.child for j in self.robot.description.joints if j.name == link), frozenset()
        if self.failure.kind == "self-collision":
            return frozenset({link, other}), frozenset()
        return frozenset({link}), frozenset({other})

    def joints(self, times: Floats, derivative: int = 0) -> Floats:
        """(M, joints), in the robot's order."""
        order = [self.curve.joint_names.index(name) for name in self.robot.joint_names]
        return self.curve.at(times, derivative)[:, order]

    def joints_at(self, time: float) -> Floats | None:
        """None if nothing says where the arm is."""
        return self.joints(np.array([time]))[0] if self.trajectory else self.still

    def __repr__(self) -> str:
        return f"<Motion: {self.headline}>"


def _telling_joints(plan: Plan) -> Floats | None:
    """Of the joint positions that the query names, the first at which the arm cannot be; or else the first."""
    if plan.failure and plan.failure.kind == "invalid":
        return None
    robot, query = plan.robot, plan.query
    targets = [
        as_target(place, robot, "A target") for place in (query.start, *query.via, query.goal) if place is not None
    ]
    named = [np.array(target.joints) for target in targets if target.joints is not None]
    refused = [q for q in named if not check(Trajectory(robot.joint_names, [0, 1], [q, q]), robot, plan.scene).ok]
    return next(iter(refused + named), None)
