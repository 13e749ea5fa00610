"""Pose goals on the arms of `example-robot-data`, judged by Coal on the exact meshes. It needs nothing but PyPI.

python benchmarks/arms.py [ARM ...] [--problems 100] [--seed 0]

Each problem is built round a free motion of two straight legs between random joint positions, so it can be solved.
The planner gets the motion's start and the tool's pose at its end. Every other problem has obstacles that come within
1 cm of the motion, and that block the straight line between its ends where they can.
"""

import argparse
import time
from itertools import pairwise

import numpy as np
import pinocchio as pin
from exact_judge import se3
from exact_motion import Motion
from example_arms import ARMS, load_arm

import skillplan as sp
from skillplan.collision.checker import Checker

_SELF_ROOM, _ROOM = 0.002, 0.01  # m that the known motion keeps from the arm itself, and from obstacles
_HOLDING = 0.9  # of each effort limit, which gravity may take along it
_STEP = 0.04  # rad or m between the poses at which it is tested
_OBSTACLES, _TRIES = 8, 30
_OVERLAP_BY_DESIGN = {"torso_fixed_column_link", "torso_lift_link"}  # TIAGo's lift slides over its column
_MET = 1e-3  # m and rad


def poses_along(corners):
    return np.vstack([np.linspace(a, b, 2 + int(np.abs(b - a).max() / _STEP)) for a, b in pairwise(corners)])


def free_motion(rng, robot, judge, world):
    """Three corners, within the soft limits. A leg is cut short where the arm would touch itself or be too heavy."""
    lower, upper = np.nan_to_num([robot.lower, robot.upper], neginf=-np.pi, posinf=np.pi)
    columns = [judge.model.joints[judge.model.getJointId(name)].idx_v for name in robot.joint_names]

    def is_barred(q):
        torques = pin.computeGeneralizedGravity(judge.model, judge.data, judge.configurations(q)[0])[columns]
        return (np.abs(torques) > _HOLDING * robot.max_effort).any() or world.contact([q], _SELF_ROOM)

    corners = [next(q for q in rng.uniform(lower, upper, (1000, len(lower))) if not is_barred(q))]
    for _ in range(2):
        leg = poses_along([corners[-1], rng.uniform(lower, upper)])
        blocked = next((row for row, q in enumerate(leg) if is_barred(q)), len(leg))
        corners.append(leg[max(blocked - 1, 0)])
    return np.array(corners)


def clutter(rng, judge, corners):
    """Boxes, plates, poles and balls, in proportion to the arm, where it would be between the motion's ends."""
    known, obstacles = rng.permutation(poses_along(corners)), []
    size = np.ptp(np.vstack([np.vstack(judge.outlines(q)) for q in corners]), axis=0).max().clip(max=1.2)
    for attempt in range(_TRIES):
        points = np.vstack(judge.outlines(corners[0] + rng.random() * (corners[-1] - corners[0]))[-3:])
        pose = sp.Pose(rng.choice(points) + rng.normal(0, 0.1 * size, 3), rng.normal(size=4))
        a, b, c = size * rng.uniform(0.05, 0.3, 3)
        shapes = sp.Box((a, b, c)), sp.Box((1.5 * a, 1.5 * b, 0.005)), sp.Cylinder(a / 8, 3 * b), sp.Sphere(a / 2)
        shape = shapes[attempt % 4].moved(pose).named(f"obstacle {attempt}")
        if not judge.world([shape], with_self=False).contact(known, _ROOM):
            obstacles.append(shape)
        if len(obstacles) == _OBSTACLES:
            break
    return obstacles


def problem(rng, robot, judge, world, is_cluttered):
    """The corners of a free motion, and obstacles.

    The planner also avoids links that have only a visual shape. The judge lacks those, so skillplan measures them here.
    """
    unjudged = [index for index, name in enumerate(robot.body.names) if name not in judge.links]
    while True:
        corners = free_motion(rng, robot, judge, world)
        obstacles = clutter(rng, judge, corners) if is_cluttered else []
        if not unjudged:
            return corners, obstacles
        checker = Checker(robot, sp.Scene(obstacles))
        reach = np.where(np.isin(checker.arm.checks, unjudged).any(axis=1), _SELF_ROOM, -np.inf)
        if (checker.distances(poses_along(corners), reach) >= reach).all():
            return corners, obstacles


def objection(judge, obstacles, goal, trajectory):
    reached = np.linalg.solve(se3(goal).homogeneous, judge.link_matrices(trajectory.positions[-1])[judge.tool])
    if np.abs(reached - np.eye(4)).max() > _MET:
        return "the goal is missed"
    times = np.linspace(0, trajectory.duration, 2 + int(1000 * trajectory.duration))  # as a 1 kHz controller reads it
    return judge.world(obstacles).objection(Motion(times, trajectory.at(times)))


def measure(name, count, seed):
    """Prints the arm's figures, and returns how many problems were solved and how many plans were unsafe."""
    (robot, judge), solved, unsafe, milliseconds = load_arm(name), 0, 0, []
    judge.pairs = [pair for pair in judge.pairs if {judge.links[part] for part in pair} != _OVERLAP_BY_DESIGN]
    world = judge.world()
    for number in range(count):
        corners, obstacles = problem(np.random.default_rng([seed, number]), robot, judge, world, number % 2)
        goal = robot.tool_pose(corners[-1])
        if not number:  # loads the kernels and the collision model
            sp.move(robot, corners[0], goal)
        began = time.thread_time()
        plan = sp.move(robot, corners[0], goal, sp.Scene(obstacles))
        milliseconds.append(1e3 * (time.thread_time() - began))
        wrong = plan.ok and objection(judge, obstacles, goal, plan.trajectory)
        solved, unsafe = solved + (plan.ok and not wrong), unsafe + bool(wrong)
        if wrong or not plan.ok:
            print(f"  {name} {number}: {f'UNSAFE: {wrong}' if wrong else plan.reason}")
    median, high = np.percentile(milliseconds, [50, 95])
    times = f"median {median:.1f} ms, 95th percentile {high:.1f} ms"
    print(f"{name} ({len(robot.joint_names)} joints): {solved} of {count} solved, {unsafe} unsafe; {times}", flush=True)
    return solved, unsafe


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("arms", nargs="*", default=list(ARMS), help=", ".join(ARMS))
    parser.add_argument("--problems", type=int, default=100, help="for each arm")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    solved, unsafe = np.sum([measure(name, arguments.problems, arguments.seed) for name in arguments.arms], axis=0)
    print(f"In all: {solved} of {len(arguments.arms) * arguments.problems} solved, {unsafe} unsafe")
