"""Proof in physics: in MuJoCo, a simulated arm picks a block up, carries it over a wall and puts it in a tray.

    pip install ".[mujoco]"
    python examples/06_mujoco_pick_and_place.py --scenes 50

The skill comes from one simulated demonstration, which had no wall. Only friction holds the block in the fingers.
"""

import argparse
from typing import NamedTuple

import numpy as np
from physics import Simulation, add_body, arm_spec, mujoco

import skillplan as sp
from skillplan import demo
from skillplan.demo import pick_and_place

FINGERS = {"finger": "finger", "other_finger": "finger"}  # each joint's channel
MEANT = {("left_finger", "block"), ("right_finger", "block"), ("table", "block"), ("block", "tray")}
IN_THE_TRAY = (0.0, 0.0, 0.05)  # where the block's middle belongs, in the tray's frame
NEAR = 0.005  # m


class Trial(NamedTuple):
    done: bool  # with no contact but those that are meant
    story: str


def simulate(trajectory, scene):
    """The run, and the metres by which the block ends up off its place."""
    spec = arm_spec(demo.gripper_urdf())
    spec.option.cone, spec.option.impratio = mujoco.mjtCone.mjCONE_ELLIPTIC, 10  # or else a held block creeps
    bodies = {obstacle.name: add_body(spec, obstacle) for obstacle in scene.obstacles}
    bodies["block"].add_freejoint()
    world = Simulation(spec, demo.gripper_robot())
    run = world.follow(trajectory, FINGERS)
    place = scene.obstacles[scene.index("tray")].pose.apply(IN_THE_TRAY)
    return run, float(np.linalg.norm(world.data.body("block").xpos - place))


def random_scene(rng):
    """The demo's scene, with the block and the tray shifted by up to 6 cm and turned any way."""
    scene = pick_and_place.scene()
    for name in ("block", "tray"):
        position = np.add(scene.obstacles[scene.index(name)].pose.position, [*rng.uniform(-0.06, 0.06, 2), 0])
        scene = scene.moved(name, sp.Pose(position, (0, 0, *rng.normal(size=2))))
    return scene


def trial(skill, scene, start):
    plan = sp.reproduce(skill, demo.gripper_robot(), start, scene)
    if not plan.ok:
        return Trial(False, f"no plan: {plan.reason}")
    run, miss = simulate(plan.trajectory, scene)
    stray = ", ".join(f"{one} on {other}" for one, other in sorted(run.touches - MEANT))
    story = f"block {1e3 * miss:.1f} mm from its place; stray contacts: {stray or 'none'}"
    return Trial(miss < NEAR and not stray, story)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--scenes", type=int, default=3, help="how many seeded scenes to simulate")
    scenes = parser.parse_args().scenes
    skill, done = sp.learn(pick_and_place.demonstration(), scenes=pick_and_place.teaching_scene()), 0
    for seed in range(scenes):
        rng = np.random.default_rng(seed)
        result = trial(skill, random_scene(rng), rng.choice(demo.starts()))
        done += result.done
        print(f"scene {seed}: {'done' if result.done else 'FAILED'}, {result.story}", flush=True)
    print(f"{done} of {scenes} blocks put in the tray, with the wall untouched.")


if __name__ == "__main__":
    main()
