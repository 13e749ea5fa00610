"""An obstacle drifts while the arm moves. Replan twice a second, each time from the state that the arm is in."""

import skillplan as sp
from skillplan import demo

PERIOD = 0.5  # s

scene = demo.scene()
plan = sp.reproduce(sp.learn(demo.demonstrations()), demo.robot(), demo.starts()[0], scene)

for step in range(1, 7):
    scene = scene.moved("obstacle", sp.Pose((0.32 - 0.005 * step, -0.30, 0.14)))
    plan = sp.replan(plan, at=PERIOD, scene=scene)
    print(f"t = {step * PERIOD:.1f} s: {plan}")
    if not plan.ok:
        raise SystemExit("Stop the arm: the old plan has not been checked in the new scene.")
