"""Would a 1 kHz controller accept the motions, and how near to the quickest are they?

    python benchmarks/controller.py [EVERY [PART ...]]   every EVERY-th problem, of moves, low_jerk, skills or replans

A motion is sampled each millisecond, at four offsets of the controller's clock, with rest before and after it. Its
first three differences must keep the limits, and so must Pinocchio's torques. Durations are set beside TOPP-RA's on
the same path, which ignores jerk, and Ruckig's between the same ends, which ignores the obstacles.
"""

import sys
from collections import Counter
from dataclasses import replace

import numpy as np
import pinocchio as pin
from common import SKILL_SUITES, Suite, data_folder
from exact_judge import ExactArm

import skillplan as sp

TICK = 1e-3
KILOGRAMS, IN_PALM = 3.0, (0, 0, -0.05)
PANDA_TOOL = "panda_hand_tcp"


class Controller:
    """Judges positions by a robot's limits, with none of the planner's dynamics."""

    def __init__(self, robot, urdf, kilograms=0.0):
        self.robot, self.arm = robot, ExactArm(urdf, robot.joint_names)
        model = self.arm.model
        tool = model.frames[model.getFrameId(robot.tool)]
        load = pin.Inertia(kilograms, np.array(IN_PALM, float), np.zeros((3, 3)))
        model.appendBodyToJoint(tool.parentJoint, load, tool.placement)
        self.columns = [model.joints[model.getJointId(name)].idx_v for name in robot.joint_names]

    def broken(self, pieces):
        """The limits that are broken by trajectories which take over from each other: [(seconds, trajectory)]."""
        robot, kinds = self.robot, set()
        for offset in (0, 0.25, 0.5, 0.75):
            times = (np.arange(-4, (pieces[-1][0] + pieces[-1][1].duration) / TICK + 4) + offset) * TICK
            q = pieces[0][1].at(times)
            for begin, trajectory in pieces[1:]:
                q[times >= begin] = trajectory.at(times[times >= begin] - begin)
            for order, kind in enumerate(("velocity", "acceleration", "jerk"), 1):
                if (np.abs(np.diff(q, order, axis=0)) > getattr(robot, f"max_{kind}") * TICK**order).any():
                    kinds.add(kind)
        model, data = self.arm.model, self.arm.model.createData()
        rates = np.zeros((2, len(q) - 2, model.nv))
        rates[:, :, self.columns] = (q[2:] - q[:-2]) / (2 * TICK), np.diff(q, 2, axis=0) / TICK**2
        states = zip(self.arm.configurations(q[1:-1:4]), rates[0, ::4], rates[1, ::4])
        if any((np.abs(pin.rnea(model, data, *state)[self.columns]) > robot.max_effort).any() for state in states):
            kinds.add("torque")
        return kinds

    def verdict(self, plan):
        return (self.broken([(0.0, plan.trajectory)]) or ["accepted"]) if plan.ok else ["no plan"]


def real_panda(kilograms=0.0):
    folder = data_folder() / "robots" / "franka"
    files = folder / "panda.urdf", PANDA_TOOL, folder / "panda.srdf"
    robot = sp.Robot.from_urdf(*files, limits=folder / "joint_limits.yaml", rest={"panda_finger_joint1": 0.04})
    if kilograms:
        robot = robot.holding(sp.Sphere(0.001, pose=sp.Pose(IN_PALM), mass=kilograms))
    return Controller(robot, files[0], kilograms)


def peers_seconds(robot, trajectory):
    import ruckig
    import toppra

    velocity, acceleration, jerk = robot.max_velocity.copy(), robot.max_acceleration.copy(), robot.max_jerk
    points = trajectory.at(np.linspace(0, trajectory.duration, 120))
    lengths = np.append(0, np.cumsum(1e-9 + np.linalg.norm(np.diff(points, axis=0), axis=1)))
    along_path = toppra.algorithm.TOPPRA(
        [
            toppra.constraint.JointVelocityConstraint(velocity),
            toppra.constraint.JointAccelerationConstraint(acceleration),
        ],
        toppra.SplineInterpolator(lengths, points),
        gridpoints=np.linspace(0, lengths[-1], 400),
        parametrizer="ParametrizeConstAccel",
    ).compute_trajectory(0, 0)
    query, direct = ruckig.InputParameter(len(jerk)), ruckig.Trajectory(len(jerk))
    query.current_position, query.target_position = points[[0, -1]].tolist()
    query.max_velocity, query.max_acceleration, query.max_jerk = np.array([velocity, acceleration, jerk]).tolist()
    ruckig.Ruckig(len(jerk)).calculate(query, direct)
    return along_path.duration, direct.duration


def scene_of(problem):
    return sp.Scene.from_dict({"obstacles": problem["obstacles"]})


def moves(every):
    for kilograms in (0.0, KILOGRAMS):
        panda, tally, ratios = real_panda(kilograms), Counter(), []
        for problem in Suite("panda_mbm").problems[::every]:
            plan = sp.move(panda.robot, problem["start"], problem["goal"], scene_of(problem))
            tally.update(panda.verdict(plan) if plan.attempts else ["an end is invalid"])
            if plan.ok and not kilograms:
                ratios.append(plan.trajectory.duration / np.array(peers_seconds(panda.robot, plan.trajectory)))
        print(f"moves with {kilograms:g} kg: {dict(tally)}", flush=True)
        for peer, column in zip(("TOPP-RA", "Ruckig"), np.transpose(ratios)):
            median, high = np.percentile(column, [50, 95])
            print(f"  duration over {peer}'s: median {median:.3f}, 95th percentile {high:.3f}")


def low_jerk(every):
    panda = real_panda().robot
    for jerk in (300.0, 20.0):
        joints = tuple(replace(joint, max_jerk=jerk) for joint in panda.description.joints)
        robot = sp.Robot(replace(panda.description, joints=joints), panda.tool, rest=panda.rest)
        plans = [
            sp.move(robot, each["start"], each["goal"], scene_of(each)) for each in Suite("panda_mbm").problems[::every]
        ]
        ratios = [plan.trajectory.duration / peers_seconds(robot, plan.trajectory)[1] for plan in plans if plan.ok]
        print(f"jerk limit {jerk:g}: median duration over Ruckig's {np.median(ratios):.3f}", flush=True)


def skills(every):
    for name in SKILL_SUITES:
        suite = Suite(name)
        controller = Controller(suite.robot, data_folder() / suite.content["robot"])
        for duration in (None, "fastest"):
            plans = [suite.plan(problem, duration=duration) for problem in suite.problems[::every]]
            tally = Counter(kind for plan in plans for kind in controller.verdict(plan))
            share = np.median([plan.trajectory.duration for plan in plans if plan.ok]) / suite.skill.duration
            print(f"{name}, duration={duration}: {dict(tally)}; median {share:.2f} of the taught time", flush=True)


def chain(controller, plan, rng, tally):
    """Replan at five random moments. A skill's task has shifted by millimetres; a move finds a ball on its way."""
    pieces, shift, scene = [(0.0, plan.trajectory)], np.zeros(3), plan.scene
    for _ in range(5):
        at = rng.uniform(0.05, 0.2) * plan.trajectory.duration
        if plan.skill:
            shift += rng.normal(0, 0.003, 3)
            later = sp.replan(plan, at, objects=sp.Pose(shift))
        else:
            ahead = plan.robot.tool_pose(plan.trajectory.at(at + 0.45 * plan.trajectory.duration)).position
            ball = sp.Sphere(0.02, pose=sp.Pose(ahead + rng.normal(0, 0.02, 3)), name="ball")
            later = sp.replan(plan, at, scene=sp.Scene([*scene.obstacles, ball]))
        tally["replans" if later.ok else f"refused: {later.failure.kind if later.attempts else 'impossible'}"] += 1
        if later.ok:
            plan = later
            tally["of them on a new path"] += plan.attempts > 0 and not is_remainder(pieces[-1][1], at, plan.trajectory)
            pieces.append((pieces[-1][0] + at, plan.trajectory))
    tally.update(f"chains {kind}" for kind in controller.broken(pieces) or ["accepted"])


def is_remainder(old, at, new):
    return np.allclose(old.at(new.times + at), new.positions, atol=1e-9)


def replans(every):
    rng, panda, tally = np.random.default_rng(0), real_panda(KILOGRAMS), Counter()
    for problem in Suite("panda_mbm").problems[::every]:
        if plan := sp.move(panda.robot, problem["start"], problem["goal"], scene_of(problem)):
            chain(panda, plan, rng, tally)
    print(f"moves with {KILOGRAMS:g} kg: {dict(tally)}", flush=True)
    for name in SKILL_SUITES:
        suite = Suite(name)
        controller = Controller(suite.robot, data_folder() / suite.content["robot"])
        for duration in (None, "fastest"):
            tally = Counter()
            for problem in suite.problems[::every]:
                if plan := suite.plan(problem, duration=duration):
                    chain(controller, plan, rng, tally)
            print(f"{name}, duration={duration}: {dict(tally)}", flush=True)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (moves, low_jerk, skills, replans)}
    for name in sys.argv[2:] or parts:
        parts[name](int(sys.argv[1]) if sys.argv[1:] else 3)
