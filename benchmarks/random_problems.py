"""Seeded random problems that try to draw a false success out of the planner. A seed is the whole problem."""

from dataclasses import dataclass, field, replace
from functools import cache
from itertools import pairwise

import numpy as np
import trimesh
from common import ROBOTS
from exact_judge import Judge
from scipy.spatial.transform import Rotation

import skillplan as sp

KINDS = ("clutter", "plates", "grazing", "mesh", "cloud", "grid", "held", "impossible")
VERBS = ("move", "constrained", "reproduce", "work", "replan", "check")

_SKILLS = 6  # per robot
_PATH = np.linspace(0, 1, 21)[:, None]
_SETTLED = 12  # the row of _PATH from which all demonstrations agree
_WORK = (  # corners in the tool's frame, in units of a few centimetres: two presses, a letter Z, and a wipe
    np.array([(0, 0, 0), (0, 0, 1), (0, 0, 0), (1, 0, 0), (1, 0, 1), (1, 0, 0)]),
    np.array([(0, 0, 0), (0, 0, 0.5), (1, 0, 0.5), (0, 1, 0.5), (1, 1, 0.5)]),
    np.array([(0, 0, 0), (1, 0, 0), (-1, 0.3, 0), (1, 0.6, 0), (1, 0.6, -1)]),
)


def robot_files(data):
    """(urdf, tool, srdf, limits) of every robot, with its SRDF and without. The first states all of its limits."""
    franka = data / "robots" / "franka"
    files = [(franka / "panda.urdf", "panda_hand_tcp", franka / "panda.srdf", franka / "joint_limits.yaml")] * 2
    for stem, tool in ROBOTS.values():
        urdf, srdf = (data / "robots" / f"{stem}.{ending}" for ending in ("urdf", "srdf"))
        files += [(urdf, tool, srdf, None)] * srdf.exists() + [(urdf, tool, None, None)]
    return files


@cache
def load(urdf, tool, srdf, limits):
    robot = sp.Robot.from_urdf(urdf, tool, srdf, limits=limits)
    return robot, Judge(urdf, tool, srdf, robot.joint_names, limits)


@dataclass
class Problem:
    """`obstacles` is what the planner is given, and `solids` is what they stand for in the judge's eyes.

    The tool must pass the `marks` (M, 3) in order, each within `tolerance` metres, and keep a move's `constraints`.
    """

    kind: str
    verb: str
    robot: sp.Robot
    judge: Judge
    path: np.ndarray  # (21, joints): the motion that ignores the obstacles
    skill: sp.Skill | None
    goal: object
    marks: np.ndarray | None = None
    tolerance: float = 0.0
    constraints: dict = field(default_factory=dict)
    obstacles: list = field(default_factory=list)
    solids: list = field(default_factory=list)
    allowed: list = field(default_factory=list)

    def add(self, solid, stand_in=None):
        name = f"obstacle {len(self.solids)}"
        self.solids.append(solid.named(name))
        self.obstacles.append((stand_in or solid).named(name))

    def shifted(self, offset):
        obstacles, solids = (
            [shape.moved(sp.Pose(offset) @ shape.pose) for shape in shapes] for shapes in (self.obstacles, self.solids)
        )
        return replace(self, obstacles=obstacles, solids=solids)

    def scene(self):
        return sp.Scene(self.obstacles, self.allowed)

    def world(self):
        return self.judge.world(self.solids, self.robot.held, self.allowed)

    @property
    def required(self):
        """The poses that a solution is expected to pass."""
        return self.path[[0, *range(_SETTLED, len(_PATH))] if self.skill else [0, -1]]


def make_problem(rng, files):
    robot, judge = load(*files)
    kind = str(rng.choice(KINDS, p=[0.15, 0.2, 0.2, 0.12, 0.08, 0.03, 0.12, 0.1]))
    verb = str(rng.choice(VERBS, p=[0.22, 0.13, 0.15, 0.15, 0.2, 0.15]))
    first = str(rng.choice(VERBS[:4])) if verb == "replan" else verb
    if first in ("reproduce", "work"):
        skill, taught, *work = _skill(files, int(rng.integers(_SKILLS)), first == "work")
        problem = Problem(kind, verb, robot, judge, _varied(rng, judge, taught), skill, None, *work)
    elif first == "constrained":
        problem = _constrained(rng, Problem(kind, verb, robot, judge, _straight_path(rng, judge, 0.4), None, None))
    else:
        path = _straight_path(rng, judge, rng.uniform(0.2, 1.4))
        problem = Problem(
            kind, verb, robot, judge, path, None, path[-1] if rng.random() < 0.7 else robot.tool_pose(path[-1])
        )
    _FURNISH[kind](rng, problem)
    if kind != "impossible" and rng.random() < 0.1:
        problem.allowed.append((judge.links[rng.choice(judge.moving)], problem.obstacles[0].name))
    return problem


def _constrained(rng, problem):
    """A straight move, one that keeps its tilt or its orientation, or both."""
    first, last = (problem.robot.tool_pose(q) for q in problem.path[[0, -1]])
    steady = rng.choice(["", "level", "fixed_orientation"])
    if steady:
        heading = Rotation.from_rotvec([0, 0, rng.uniform(-0.6, 0.6) * (steady == "level")])
        last = sp.Pose(last.position, (heading * Rotation.from_quat(first.orientation)).as_quat())
        problem.constraints[str(steady)] = 10 ** rng.uniform(-2.3, -1)
    if not steady or rng.random() < 0.4:
        problem.constraints["straight"] = 10 ** rng.uniform(-3.3, -2)
    return replace(problem, goal=last)


@cache
def _empty_world(judge):
    return judge.world()


def _straight_path(rng, judge, reach):
    """Between two poses at which the robot does not touch itself; on the way it may."""
    world = _empty_world(judge)
    while True:
        start = judge.random_joints(rng)
        end = np.clip(start + rng.uniform(-reach, reach, len(start)), judge.lower + 0.05, judge.upper - 0.05)
        if not world.contact([start, end]):
            return start + _PATH * (end - start)


def _varied(rng, judge, path):
    fading = np.clip(1 - _PATH / _PATH[_SETTLED], 0, 1) ** 2
    return np.clip(path + fading * rng.normal(0, 0.2, path.shape[1]), judge.lower, judge.upper)


@cache
def _skill(files, number, has_work):
    """A reach from varied starts, simulated, and perhaps work after it. Every other skill has orientations.

    Returns the skill, the joints' path of the reach, and the marks that the tool must pass with their tolerance.
    """
    (robot, judge), rng = load(*files), np.random.default_rng([number, has_work])
    while _empty_world(judge).contact(path := _straight_path(rng, judge, 0.8), 0.001):
        pass
    times = np.linspace(0, 1, 101)
    progress = times**2 * (3 - 2 * times)
    corners = _WORK[number // 2] * rng.uniform(0.03, 0.06) if has_work else np.zeros((1, 3))
    scatter, end, demonstrations = 0.0003 if has_work else 0.005, robot.tool_pose(path[-1]), []
    for _ in range((1, 2, 4)[number % 3] if has_work else 5):
        joints = np.column_stack([np.interp(progress, _PATH[:, 0], column) for column in _varied(rng, judge, path).T])
        positions, orientations = robot.tool_poses(joints + rng.normal(0, scatter, joints.shape[1]))
        legs = [a + progress[4::4, None] * (b - a) for a, b in pairwise(corners)]
        work = sp.Pose(positions[-1], orientations[-1]).apply(np.vstack([np.zeros((1, 3)), *legs]))[1:]
        positions, orientations = (
            np.vstack([positions, work]),
            np.vstack([orientations, *[orientations[-1]] * len(work)]),
        )
        demonstrations.append(
            sp.Demonstration(0.04 * np.arange(len(positions)), positions, orientations if number % 2 else None)
        )
    marks = end.apply(corners[1:] if has_work else corners)
    return sp.learn(demonstrations), path, marks, 0.004 if has_work else 0.025


def _turn(rng):
    return Rotation.from_quat(rng.normal(size=4))


def _near_path(rng, problem):
    """A pose beside one of the outer links, somewhere in the middle of the motion."""
    outlines = problem.judge.outlines(problem.path[rng.integers(4, _SETTLED if problem.skill else 17)])
    outline = outlines[rng.integers(len(outlines) // 2, len(outlines))]
    return sp.Pose(rng.choice(outline) + rng.normal(0, 0.06, 3), _turn(rng).as_quat())


def _primitive(rng, pose, largest=0.2):
    a, b, c = rng.uniform(0.1, 1, 3) * largest
    return (sp.Box((a, b, c)), sp.Sphere(a / 2), sp.Cylinder(a / 3, 2 * b))[rng.integers(3)].moved(pose)


def _plate(rng, pose):
    """A sheet or a wire, 0.1 to 3 mm thick."""
    thickness, (a, b) = 10 ** rng.uniform(-4, -2.5), rng.uniform(0.05, 0.4, 2)
    return (sp.Box((a, b, thickness)) if rng.random() < 0.7 else sp.Cylinder(thickness / 2, 2 * a)).moved(pose)


def _as_mesh(mesh, pose):
    return sp.Mesh(mesh.vertices, mesh.faces, pose=pose)


def _mesh(rng, pose):
    """A ring, a spiky ball, or loose triangles with no thickness."""
    size, choice = rng.uniform(0.04, 0.15), rng.integers(3)
    if choice == 0:
        return _as_mesh(trimesh.creation.torus(size, size / 8, 12, 6), pose)
    if choice == 1:
        ball = trimesh.creation.icosphere(1, size)
        return sp.Mesh(ball.vertices * rng.uniform(0.3, 1, (len(ball.vertices), 1)), ball.faces, pose=pose)
    return sp.Mesh(rng.uniform(-size, size, (9, 3)), np.arange(9).reshape(3, 3), pose=pose)


def _placed(rng, problem, make):
    """A shape near the motion. Most that would touch a required pose are drawn again."""
    for _ in range(6):
        shape = make(rng, _near_path(rng, problem))
        if not problem.judge.world([shape], problem.robot.held).contact(problem.required):
            break
    return shape


def _scatter(make, most):
    def furnish(rng, problem):
        for _ in range(rng.integers(1, most + 1)):
            problem.add(_placed(rng, problem, make))

    return furnish


def _grazing(rng, problem):
    """A face, a ball or a mesh from 1 mm inside to 3 mm clear of the arm: at the start, the end or on the way."""
    for row in {0, int(rng.choice([0, 10, 20]))}:
        points, turn = np.vstack(problem.judge.outlines(problem.path[row])), _turn(rng)
        if (turn.apply([0, 0, 1]) @ (points.mean(axis=0) - points[0])) < 0:  # away from the shoulder
            turn = turn * Rotation.from_euler("x", np.pi)
        outward, size = turn.apply([0, 0, 1]), rng.uniform(0.01, 0.2)
        centre = points[(points @ outward).argmax()] + outward * (rng.uniform(-0.001, 0.003) + size / 2)
        pose = sp.Pose(centre, turn.as_quat())
        shapes = sp.Box((0.3, 0.3, size)), sp.Sphere(size / 2), _as_mesh(trimesh.creation.box([size] * 3), pose)
        problem.add(shapes[rng.integers(3)].moved(pose))


def _cloud(rng, problem):
    """A sheet seen as points, so close together that the cloud's padding must close the gaps."""
    sheet = _placed(rng, problem, lambda rng, pose: sp.Box((*rng.uniform(0.05, 0.3, 2), 1e-6), pose=pose))
    resolution = rng.choice([0.005, 0.01, 0.02])
    x, y = (np.linspace(-edge / 2, edge / 2, int(edge / resolution / 0.7) + 2) for edge in sheet.size[:2])
    points = np.stack(np.meshgrid(x, y, [0.0]), axis=-1).reshape(-1, 3)
    problem.add(sheet, sp.PointCloud(sheet.pose.apply(points), resolution))


def _grid(rng, problem):
    """Sampled far more coarsely than its shape is thick; sometimes too small for the motion."""
    shape = _placed(rng, problem, _plate if rng.random() < 0.5 else _primitive)
    points = np.vstack([outline for q in problem.path[::5] for outline in problem.judge.outlines(q)])
    border = rng.choice([0.3, 0.3, 0.3, -0.02])
    problem.add(shape, sp.Scene([shape]).to_grid(points.min(axis=0) - border, points.max(axis=0) + border, 0.025))


def _held(rng, problem):
    pose = sp.Pose(rng.normal((0, 0, 0.1), 0.04), _turn(rng).as_quat())
    shape = (_primitive, _plate, _mesh)[rng.integers(3)](rng, pose)
    is_weighed = problem.judge.max_effort is not None and not isinstance(shape, sp.Mesh)
    problem.robot = problem.robot.holding(replace(shape, mass=rng.uniform(1, 5)) if is_weighed else shape)
    _scatter(_primitive if rng.random() < 0.5 else _plate, 3)(rng, problem)


def _impossible(rng, problem):
    """The arm buried in a closed mesh, a speck on a link at the start, or the tool's destination walled in."""
    choice = rng.integers(3)
    if choice == 0:
        problem.add(_as_mesh(trimesh.creation.icosphere(1, 3.0), sp.Pose()))
    elif choice == 1:
        outlines = problem.judge.outlines(problem.path[0])
        problem.add(sp.Sphere(0.0005, pose=sp.Pose(rng.choice(outlines[rng.integers(len(outlines))]))))
    else:
        centre = problem.judge.link_matrices(problem.path[-1])[problem.robot.tool][:3, 3]
        for axis in np.vstack([np.eye(3), -np.eye(3)]):
            problem.add(sp.Box(0.3 - 0.2998 * np.abs(axis), pose=sp.Pose(centre + 0.15 * axis)))


_FURNISH = {
    "clutter": _scatter(_primitive, 5),
    "plates": _scatter(_plate, 4),
    "grazing": _grazing,
    "mesh": _scatter(_mesh, 3),
    "cloud": _cloud,
    "grid": _grid,
    "held": _held,
    "impossible": _impossible,
}
