"""Taking over from a motion under way: the rest of its course, from the state that the arm is in."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from skillplan.failure import Failure
from skillplan.geometry.arrays import Floats
from skillplan.geometry.splines import evaluate, states_at
from skillplan.inference.basis import Basis
from skillplan.inference.lanes import padded
from skillplan.planning.attempts import Result, search
from skillplan.planning.candidates import Candidate
from skillplan.planning.course import Course
from skillplan.planning.inference import Start, all_waypoints
from skillplan.planning.joining import joined, rest_of
from skillplan.planning.margins import Margins
from skillplan.planning.query import Objects, Request
from skillplan.planning.schedule import Schedule
from skillplan.planning.settings import AIMED_CLEARANCE, FIRST_REPLAN_KNOT
from skillplan.planning.skill_course import gripped, moved_course, observe, skill_course
from skillplan.planning.solution import Problem, Solution
from skillplan.planning.surroundings import Surroundings
from skillplan.planning.target import TargetError
from skillplan.planning.verdict import judge
from skillplan.scene.scene import Scene
from skillplan.skill.skill import Skill
from skillplan.task.cues import unexplained
from skillplan.task.hand import hand_of
from skillplan.task.script import Script
from skillplan.timing.limits import limit_failure
from skillplan.timing.path import STEP, JointPath
from skillplan.trajectory import Trajectory


@dataclass(frozen=True, eq=False)
class Resumption:
    """Attributes:
    old: the motion under way, with the `scene`, the `skill` and the `objects` that it was planned for.
    at: seconds into it at which the new one takes over.
    position, velocity, acceleration: the arm's joint state then.
    is_measured: whether that state differs from the old motion's own.
    route: which of the skill's routes it follows; a batch's worker has copies of them.
    """

    old: Solution
    scene: Scene
    skill: Skill | None
    objects: Objects
    at: float
    position: Floats
    velocity: Floats
    acceleration: Floats
    is_measured: bool
    route: int

    @property
    def is_moving(self) -> bool:
        return bool(self.velocity.any() or self.acceleration.any())

    @property
    def time(self) -> float:
        """On the nominal clock."""
        return min(float(self.old.timed.timeline.nominal_at(self.at)), self.old.course.span[1] - 1e-4)

    @property
    def derivatives(self) -> Floats:
        """(3, joints) the state by nominal time. The path must set out along the arm's velocity."""
        path, pace = self.old.timed.request.path, self.old.pace
        tangent, bend = (evaluate(*path, np.array([self.time]), order)[0] for order in (1, 2))
        actual = math.hypot(*self.velocity) / (math.hypot(*tangent) + 1e-12)
        if pace < math.inf and abs(self.old.timed.timeline.pace_at(self.at) / pace - 1) < 0.01:
            return np.array([self.position, self.velocity / pace, self.acceleration / pace**2])
        return np.array([self.position, self.velocity / actual if actual else tangent, bend])


def resume(request: Request, resumes: Resumption) -> Result:
    """The old motion stands if it still serves. Else it changes as little as it can, or is planned afresh."""
    old, q, robot = resumes.old, resumes.position, request.robot
    course, script = _course(request, resumes)
    is_same = request.skill is resumes.skill and not resumes.is_measured and _saves_well(request, resumes)
    if is_same and request.scene is resumes.scene:
        return Result(None, _remainder(request, resumes, course, script, None), 1)
    problem = Problem.of(request, joined(course, robot.joints, q, is_moving=resumes.is_moving), script)
    if is_same:
        roomy = _remainder(request, resumes, course, script, problem.surroundings, AIMED_CLEARANCE / 2)
        if roomy.failure is None:
            return Result(None, roomy, 1)
    candidate, tied = Candidate(problem, q), _why_no_lead_in(request, resumes)
    if tied and problem.course.span[0] < course.span[0]:
        return Result(Failure("task", tied, stage=course.stages[0].name), None, 0)
    if failure := candidate.impossible():
        return Result(failure, None, 0)
    nearest = None
    for density in (1.0, 2.0) if problem.course.span[0] == course.span[0] else ():
        nearest = problem.solve_from(warm_start(request, resumes, problem.course), density)
        if nearest.failure is None:
            return Result(None, replace(nearest, knots=old.knots), int(density))
    if is_same and not (cramped := _remainder(request, resumes, course, script, problem.surroundings)).failure:
        return Result(None, cramped, 3)
    return search(request, iter([[candidate]]) if tied else _afresh(candidate), nearest)


def _saves_well(request: Request, resumes: Resumption) -> bool:
    """Whether the old motion's rest keeps the limits as saved, when its samples no longer fall on its knots."""
    if abs(math.remainder(resumes.at, STEP)) < 1e-9:
        return True
    if request.query.then:  # later steps would be off the samples too
        return False
    rest = resumes.old.timed.after(resumes.at)
    # A quintic between samples of one piece is that piece, so the samples beside the knots give the whole saved curve.
    samples = rest.trajectory.sample_times()
    after = samples.searchsorted(rest.trajectory.times).clip(1, len(samples) - 1)
    times = samples[np.union1d(after - 1, after)]
    states = states_at(rest.trajectory.times, rest.trajectory.spline, times)
    return not limit_failure(
        request.robot, Trajectory.from_states(request.robot.joint_names, times, states), rest.loads
    )


def _why_no_lead_in(request: Request, resumes: Resumption) -> str | None:
    """What keeps the hand from leaving its place to travel back to the work."""
    state, phase, events = request.state, resumes.old.course.phases_at(resumes.time), resumes.old.world.events
    latest = next((each for each in events[::-1] if each.kind != "contact" and each.phase <= phase), None)
    if latest and latest.kind == "release" and latest.object in state.loads:
        return f"The gripper is already letting go of {latest.object!r}, so it cannot be taken anywhere else."
    around = [name for link, name in state.contacts if link not in request.scene.names and name not in state.loads]
    if around and unexplained(hand_of(request.robot), state.channels):
        return (
            f"The hand would have to shift around {around[0]!r}, and nothing says where its fingers are."
            " Say which joint the gripper's channel drives, with robot.driving."
        )
    return None


def _afresh(candidate: Candidate) -> Iterator[list[Candidate]]:
    yield [candidate, *_other_routes(candidate)]
    request, course, script = candidate.problem.request, candidate.problem.course, candidate.problem.script
    if script and course.stages[0].is_work:  # if it cannot carry on, it can stop and come back to the work
        course = joined(course, request.robot.joints, candidate.start, lead_in=True)
        yield [Candidate(Problem.of(request, course, script), candidate.start)]


def _other_routes(candidate: Candidate) -> Iterator[Candidate]:
    """Until the first work begins, the arm may still take another route."""
    request, old, q = candidate.problem.request, candidate.problem.course, candidate.start
    skill, now = request.skill, old.span[0]
    if skill is None or old.lesson is None or old.stages[0].is_work or now >= old.lesson.boundaries[1]:
        return
    for route in skill.routes:
        if route is not old.lesson.route and route.stages[0].kind == "travel":
            course = skill_course(request, skill, route, observe(request, route))
            time = course.stages[0].end * max(now, 0.0) / old.lesson.boundaries[1]
            if all(waypoint.time > time for waypoint in course.waypoints):
                script = Script(skill, route, request.robot, request.scene, state=request.query.world)
                course = rest_of(gripped(course, script.grips, (0,) * len(script.grips)), time)
                course = joined(replace(course, pace=old.pace), request.robot.joints, q, is_moving=True)
                yield Candidate(Problem.of(request, course, script), q)


def _course(request: Request, resumes: Resumption) -> tuple[Course, Script | None]:
    """What is left of the old course, with the objects where they are now."""
    course, skill, script = resumes.old.course, request.skill, None
    if course.lesson and skill and resumes.skill:
        route = skill.routes[resumes.route]
        phase = float(course.phases_at(resumes.time))
        script = Script(skill, route, request.robot, request.scene, state=request.query.world, phase=phase)
        if route is not course.lesson.route:
            course = moved_course(course, skill, route, script.grips)
    course = rest_of(course, resumes.time)
    targets = [target for _, target in request.targets]
    return replace(
        course,
        pace=resumes.old.pace,
        waypoints=tuple(old._replace(target=new) for old, new in zip(course.waypoints, targets)),
    ), script


def _remainder(
    request: Request,
    resumes: Resumption,
    course: Course,
    script: Script | None,
    surroundings: Surroundings | None,
    room: float = 0.0,
) -> Solution:
    """The rest of the old motion, checked in new `surroundings` with at least `room` metres to spare in travel."""
    old, timed = resumes.old, resumes.old.timed.after(resumes.at)
    course = replace(course, joining=old.course.joining)
    if surroundings is None:
        names = [name.removeprefix("The ").lower() for name, *_ in all_waypoints(request, course)]
        ahead = [
            error for name, error in old.findings.target_errors.items() if name != "start" and error.time > resumes.at
        ]
        errors = [TargetError(0.0, 0.0, 0.0), *(error._replace(time=error.time - resumes.at) for error in ahead)]
        return replace(
            old, course=course, timed=timed, findings=old.findings._replace(target_errors=dict(zip(names, errors)))
        )
    world, checker, margins = surroundings.as_run(request, course, script, timed)
    if room and request.clearance is None:
        margins = Margins(checker, margins.mode_times, room)
    trajectory = timed.trajectory
    schedule = Schedule.of(margins, course, timed.timeline.nominal_at(trajectory.times), trajectory.positions.copy())
    findings = judge(checker, course, schedule, all_waypoints(request, course), timed)
    findings = findings._replace(failure=world.failure or findings.failure)
    return replace(old, course=course, world=world, schedule=schedule, timed=timed, findings=findings)


def warm_start(request: Request, resumes: Resumption, course: Course) -> Start:
    """The old path is both the guess and the centre of the prior, so that with nothing changed it is the optimum."""
    path: JointPath = resumes.old.timed.request.path
    (begin, end), dofs = course.span, len(resumes.position)
    first = FIRST_REPLAN_KNOT * min(course.pace, 1.0) * (1 if resumes.is_measured else 4)
    later = resumes.old.knots[resumes.old.knots > begin + first / 2]
    later = later if len(later) else np.array([end])
    early = begin + first * (3.0 ** np.arange(1, 4) - 1) / 2 if resumes.is_measured else np.empty(0)
    knots = np.concatenate([[begin], early[early - begin < (later[0] - begin) / 1.5], later])
    while len(knots) < 6:
        longest = int(np.diff(knots).argmax())
        knots = np.insert(knots, longest + 1, knots[longest : longest + 2].mean())
    basis = Basis.over(knots, False, course.is_eased)
    used = ~basis.unused
    times = basis.centres[used]
    centre = np.zeros((len(used), padded(dofs)))
    centre[used, :dofs] = np.linalg.solve(basis.design(times)[:, used], evaluate(*path, times))
    centre[~used] = centre[-3]
    centre[:, :dofs] += request.robot.whole_turns(resumes.position - centre[0, :dofs])
    return Start(basis, centre.copy(), centre, np.ones((len(knots) - 1, 2)))
