"""The check of a trajectory from anywhere."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from skillplan.collision.checker import EMPTY_SCENE, Checker
from skillplan.collision.meeting import fit_scene
from skillplan.errors import SkillplanError
from skillplan.failure import Failure, Judged
from skillplan.geometry.arrays import checked_array
from skillplan.planning.clearance import in_order_of, least_clearance
from skillplan.planning.margins import Margins
from skillplan.planning.plan import PlanEvent
from skillplan.planning.schedule import Schedule
from skillplan.planning.settings import GREATEST_CLEARANCE
from skillplan.planning.verdict import first_contact
from skillplan.robot.robot import Robot
from skillplan.scene.scene import Scene
from skillplan.skill.skill import Skill
from skillplan.task.replay import replay
from skillplan.task.world import World, WorldState
from skillplan.timing.limits import foreign_failure
from skillplan.timing.path import Load
from skillplan.trajectory import Trajectory


@dataclass(frozen=True, eq=False)
class Verdict(Judged):
    """The result of `check`.

    Attributes:
        clearance: the least distance in metres from a moving link or a load to an obstacle, meant contact aside.
        world: what the trajectory does to the scene, over its times.
    """

    failure: Failure | None
    clearance: float
    trajectory: Trajectory = field(repr=False)
    robot: Robot = field(repr=False)
    scene: Scene = field(repr=False)
    world: World = field(repr=False)

    @property
    def events(self) -> tuple[PlanEvent, ...]:
        """Grasps, releases and pushes, in order."""
        return tuple(PlanEvent(event.kind, event.phase, event.object) for event in self.world.events)

    def state_at(self, time: float) -> WorldState:
        """The fingers, the loads and the moved objects at a time of the trajectory."""
        time = float(checked_array(time, "The time", ()))
        return self.world.states[-1] if time >= self.trajectory.times[-1] else self.world.state_in(time)

    def scene_at(self, time: float) -> Scene:
        """The scene with every object where it is at a time of the trajectory."""
        return self.state_at(time).scene(self.scene, self.robot.tool_pose(self.trajectory.at(time)))

    def __repr__(self) -> str:
        room = f", clearance {1e3 * self.clearance:.0f} mm" if self.clearance < GREATEST_CLEARANCE else ""
        return f"<Verdict: {self.reason or 'safe' + room}>"


def check(
    trajectory: Trajectory, robot: Robot, scene: Scene | None = None, *, skill: Skill | Sequence[Skill] | None = None
) -> Verdict:
    """Check a trajectory in continuous time against obstacles, the robot itself and its limits.

    The fingers follow the trajectory's channels, and what they close on is carried and put down.

    Args:
        skill: the skill that the trajectory repeats, or several in order. Where it does their work, objects are
            pushed as they were taught to be, and the taught contacts are allowed.
    """
    skills = [] if skill is None else list(skill) if isinstance(skill, Sequence) else [skill]
    if not all(isinstance(each, Skill) for each in skills):
        raise SkillplanError("skill must be a Skill or a list of them; Skill.load reads one from a file.")
    scene = fit_scene(scene or EMPTY_SCENE, robot)
    trajectory = in_order_of(robot, trajectory)
    scene = fit_scene(scene, robot, trajectory.positions[0])
    world = replay(trajectory, robot, scene, skills)
    checker = Checker(robot, scene, world.modes)
    limit, contact = foreign_failure(robot, trajectory, [Load(*load) for load in world.loads]), None
    ends, modes, margins, _ = Schedule.of_recording(Margins(checker, world.begins, 0.0), trajectory)
    if limit is None or limit.kind not in ("position", "invalid"):
        contact = first_contact(checker, trajectory, ends, modes, margins)[0]
    depth = contact.amount if contact and contact.kind == "collision" else None
    clearance = least_clearance(checker, trajectory, ends, modes, collides=depth is not None)
    clearance = clearance if depth is None else min(clearance, -depth)
    return Verdict(contact or limit or world.failure, clearance, trajectory, robot, scene, world)
