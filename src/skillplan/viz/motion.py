"""What there is to show of a plan or of a trajectory, failed or not."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from skillplan.collision.checker import Checker
from skillplan.errors import SkillplanError
from skillplan.failure import Failure
from skillplan.geometry.arrays import Floats
from skillplan.geometry.pose import Pose
from skillplan.planning.checking import check
from skillplan.planning.clearance import gaps
from skillplan.planning.plan import Plan, PlanEvent, PlanStage
from skillplan.planning.query import Query
from skillplan.planning.target import as_target
from skillplan.robot.robot import Robot
from skillplan.scene.scene import Scene
from skillplan.skill.skill import Skill
from skillplan.task.world import WorldState
from skillplan.trajectory import Trajectory
from skillplan.viz.changes import event_text, with_fingers, worth_naming

_SAMPLES = 300
_UNCHANGED = WorldState()
_EVENT_SHOWN = 1.0  # s


@dataclass(frozen=True, eq=False, repr=False)
class Motion:
    """A trajectory in its scene, with its verdict.

    Attributes:
        trajectory: None for a plan that failed before any attempt.
        still: the joint positions to show in that case, if the query has any.
        query: what was asked, if this is a plan.
        stages, events, state_at: as those of a plan.
    """

    robot: Robot
    scene: Scene
    trajectory: Trajectory | None
    failure: Failure | None
    clearance: float | None
    skill: Skill | None = None
    still: Floats | None = None
    query: Query | None = None
    stages: tuple[PlanStage, ...] = ()
    events: tuple[PlanEvent, ...] = ()
    state_at: Callable[[float], WorldState] = lambda _: _UNCHANGED

    @classmethod
    def checked(
        cls, trajectory: Trajectory, robot: Robot, scene: Scene | None = None, skill: Skill | None = None
    ) -> Motion:
        """Check any trajectory, such as one from a file, in order to draw it."""
        verdict = check(trajectory, robot, scene, skill=skill)
        return cls(
            robot, verdict.scene, trajectory, verdict.failure, verdict.clearance, skill,
            events=verdict.events, state_at=verdict.state_at,
        )  # fmt: skip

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
        return cls(
            plan.robot, plan.scene, trajectory, plan.failure, plan.clearance, plan.skill, still, plan.query,
            plan.stages, plan.events, plan.state_at,
        )  # fmt: skip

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
        """Enough to draw curves by, among them the moment of failure, each joint's extremes and the stages' ends."""
        if self.trajectory is None:
            return np.zeros(1)
        even = np.linspace(self.trajectory.times[0], self.trajectory.times[-1], _SAMPLES)
        ends = [min(stage.end, even[-1]) for stage in self.stages]
        return np.union1d(even, [*self.trajectory.extremes.times.ravel(), *ends, self.moment or even[0]])

    @cached_property
    def path(self) -> Floats:
        """(M, 3) tool positions at `times`; none without a trajectory."""
        return self.robot.tool_poses(self.joints(self.times))[0] if self.trajectory else np.empty((0, 3))

    @cached_property
    def clearances(self) -> Floats:
        """(M,) metres at `times` from the arm or its load to the nearest obstacle, up to 1. Meant contact aside."""
        states = [self.state_at(time) for time in self.times]
        numbers = {state: number for number, state in enumerate(dict.fromkeys(states))}
        checker = Checker(self.robot, self.scene, [state.mode for state in numbers])
        return gaps(checker, self.joints(self.times).copy(), np.array([numbers[state] for state in states]))

    @cached_property
    def moving(self) -> tuple[str, ...]:
        """The obstacles that are carried or pushed at any time."""
        last = self.state_at(self.times[-1])
        return tuple(name for name in self.scene.names if name in last.loads or name in last.poses)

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

    def link_poses_at(self, time: float) -> dict[str, Pose]:
        """Every link in the world, with the fingers as commanded; none if nothing says where the arm is."""
        q = self.joints_at(time)
        return {} if q is None else with_fingers(self.robot, self.state_at(time), self.trajectory, time).link_poses(q)

    def object_poses_at(self, time: float) -> dict[str, Pose]:
        """Those of `moving`, in the world."""
        if not self.moving or (q := self.joints_at(time)) is None:
            return {}
        scene = self.state_at(time).scene(self.scene, self.robot.tool_pose(q))
        return {name: scene.obstacles[scene.index(name)].pose for name in self.moving}

    def caption(self, time: float) -> str:
        """The stage at a time, and what has just happened."""
        begun = [stage.name for stage in self.stages if stage.begin <= time]
        recent = [event_text(one) for one in worth_naming(self.events) if 0 <= time - one.time <= _EVENT_SHOWN]
        return ": ".join(begun[-1:] + recent[-1:])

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
