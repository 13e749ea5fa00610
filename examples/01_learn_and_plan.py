"""Learn a skill from simulated demonstrations, and repeat it past an obstacle."""

import skillplan as sp
from skillplan import demo, viz

skill = sp.learn(demo.demonstrations())
print(skill)

plan = sp.reproduce(skill, demo.robot(), start=demo.starts()[0], scene=demo.scene())
print(plan)
plan.trajectory.save("open_box.csv")
viz.save(plan, "open_box.png")
