"""Every recorded skill on every robot, among random obstacles: pairings that no suite has.

python benchmarks/unseen.py [--count N] [--seed S]

Each problem is solvable: it is built around a detour that was planned in free space, with obstacles that
clear the detour by 3 cm and block the direct plan.
"""

import argparse

import numpy as np
from common import ROBOTS, data_folder, load_robot, timed
from scipy.spatial.transform import Rotation

import skillplan as sp

SKILLS = (
    "jaco7_reach_joints",
    "panda_door_joints",
    "sawyer_drawer_joints",
    "panda_pouring",
    "panda_scoop",
    "panda_openbox",
    "panda_bottle2shelf",
    "letter_w",
)


def random_obstacle(rng, near):
    pose = sp.Pose(near + rng.normal(0, 0.06, 3), Rotation.random(rng=rng).as_quat())
    return rng.choice(
        [
            sp.Sphere(rng.uniform(0.02, 0.08), pose=pose),
            sp.Box((0.01, *rng.uniform(0.1, 0.35, 2)), pose=pose),
            sp.Cylinder(0.015, rng.uniform(0.3, 0.9), pose=pose),
        ]
    )


def make_problem(rng, skill, robot):
    """A start and a scene, or None if this draw gave none."""
    first = skill.sample(1, 0.0, seed=rng.integers(2**31))[0]
    start = sp.Target(first[:3] + rng.normal(0, 0.05, 3), first[3:7] if skill.oriented else None)
    direct = sp.reproduce(skill, robot, start, seed=rng.integers(2**31), time_budget=0.1)
    if not direct.ok:
        return None
    start = direct.trajectory.positions[0]
    route = skill.routes[0]
    phase = rng.uniform(0.3, 0.7) * route.phases[route.work.argmax()]
    via = robot.tool_pose(direct.trajectory.at(phase * direct.trajectory.duration)).position + rng.normal(0, 0.08, 3)
    detour = sp.reproduce(skill, robot, start, via=[sp.Target(via, phase=max(phase, 0.05))], time_budget=0.05)
    if not detour.ok:
        return None
    obstacles, blocks = [], False
    for _ in range(60):
        centres, _ = robot.spheres(direct.trajectory.at(rng.uniform() * direct.trajectory.duration))
        scene = sp.Scene([random_obstacle(rng, centres[rng.integers(len(centres) // 2, len(centres))])])
        if sp.check(detour.trajectory, robot, scene).clearance > 0.03:
            obstacles.append(scene.obstacles[0].named(""))
            blocks |= not sp.check(direct.trajectory, robot, scene).ok
    return (start, sp.Scene(obstacles)) if blocks else None


def main(count, seed):
    robots = {name: load_robot(name) for name in ROBOTS}
    solved, milliseconds = 0, []
    for name in SKILLS:
        teacher = robots.get(name.split("_")[0])
        skill = sp.learn(sp.load_demonstrations(data_folder() / "demos" / name, robot=teacher))
        row = []
        for robot_name, robot in robots.items():
            rng = np.random.default_rng(seed)
            problems = [problem for _ in range(count) if (problem := make_problem(rng, skill, robot))]
            plans = [timed(sp.reproduce, skill, robot, *problem) for problem in problems]
            for plan, _ in plans:
                if not plan.ok:
                    print(f"  {name} on {robot_name}: {plan.reason}")
            solved += sum(plan.ok for plan, _ in plans)
            milliseconds += [spent for _, spent in plans]
            row.append(f"{robot_name} {sum(plan.ok for plan, _ in plans)}/{len(plans)}")
        print(f"{name:22}", ", ".join(row), flush=True)
    median, high = np.percentile(milliseconds, [50, 95])
    print(f"{solved} of {len(milliseconds)} solved; median {median:.1f} ms, 95th percentile {high:.0f} ms")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=30, help="draws for each pairing")
    parser.add_argument("--seed", type=int, default=0)
    main(**vars(parser.parse_args()))
