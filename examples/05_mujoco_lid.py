"""Proof in physics: in MuJoCo, a simulated arm follows planned trajectories and pushes a box's lid open.

    pip install ".[mujoco]"
    python examples/05_mujoco_lid.py --scenes 50

Each scene has a new start, and a pillar that stands in the way of the motion planned without it.
"""

import argparse
from typing import NamedTuple

import numpy as np
from lid_world import BOX, HANDLE, LID, RAIL, TABLE, LidWorld

import skillplan as sp
from skillplan import demo

OPEN = 0.07  # m of lid travel; the taught push is 0.10 m long and begins a little short of the handle
ROOM = 0.03  # m that a pillar leaves to the arm where the arm has no choice


class Trial(NamedTuple):
    opened: bool  # with no contact but the hand's on the lid
    story: str


def planning_scene(*obstacles):
    """The lid and its handle fill all the space that they slide through, and only the hand may touch them."""
    sliding = [
        sp.Box(np.add(part.size, (RAIL, 0, 0)), pose=sp.Pose((RAIL / 2, 0, 0)) @ part.pose, name=part.name)
        for part in (LID, HANDLE)
    ]
    return sp.Scene([TABLE, BOX, *sliding, *obstacles], allowed_contacts=[("hand", "lid"), ("hand", "handle")])


def random_start(rng):
    world = LidWorld()
    while world.touches_at(start := rng.choice(demo.starts()) + rng.uniform(-0.25, 0.25, 6)):
        pass
    return start


def random_pillar(rng, unobstructed):
    """It stands under the reach and rises past the hand, but leaves room at the start and for the push.

    MuJoCo alone decides that: the planner is never asked whether it can get past.
    """
    required = unobstructed.at(unobstructed.duration * np.array([0, *np.linspace(0.6, 1, 9)]))
    for _ in range(200):
        x, y, z = demo.robot().tool_pose(unobstructed.at(rng.uniform(0.2, 0.5) * unobstructed.duration)).position
        size = np.array([*rng.uniform(0.03, 0.09, 2), z + rng.uniform(0.0, 0.08)])
        pose = sp.Pose((x, y, size[2] / 2), (0, 0, *rng.normal(size=2)))
        world = LidWorld([sp.Box(size + 2 * ROOM, pose=pose, name="pillar")])
        if not any(other == "pillar" for q in required for _, other in world.touches_at(q)):
            return sp.Box(size, pose=pose, name="pillar")
    return None


def trial(skill, seed):
    rng, pillar = np.random.default_rng(seed), None
    while pillar is None:  # a start right beside the box has no room for one
        start = random_start(rng)
        unobstructed = sp.reproduce(skill, demo.robot(), start, planning_scene())
        if not unobstructed.ok:
            return Trial(False, f"no plan, even with no pillar: {unobstructed.reason}")
        pillar = random_pillar(rng, unobstructed.trajectory)

    world = LidWorld([pillar])
    if not any(other == "pillar" for _, other in world.follow(unobstructed.trajectory).touches):
        return Trial(False, "the pillar is in nobody's way, so the scene proves nothing")
    plan = sp.reproduce(skill, demo.robot(), start, planning_scene(pillar))
    if not plan.ok:
        return Trial(False, f"no plan: {plan.reason}")

    run = world.follow(plan.trajectory)
    touches = ", ".join(f"{link} on {other}" for link, other in sorted(run.touches)) or "none"
    story = (
        f"lid slid {1e3 * world.lid_travel:.0f} mm; contacts: {touches}; tracked within {run.tracking_error:.3f} rad"
    )
    return Trial(world.lid_travel >= OPEN and run.touches == {("hand", "lid")}, story)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--scenes", type=int, default=3, help="how many seeded scenes to simulate")
    scenes = parser.parse_args().scenes
    skill, opened = sp.learn(demo.demonstrations()), 0
    for seed in range(scenes):
        result = trial(skill, seed)
        opened += result.opened
        print(f"scene {seed}: {'open' if result.opened else 'FAILED'}, {result.story}", flush=True)
    print(f"{opened} of {scenes} lids opened, with no contact but the hand's on the lid.")


if __name__ == "__main__":
    main()
