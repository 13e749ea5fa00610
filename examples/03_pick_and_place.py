"""Teach a pick-and-place once, on an open table. Then repeat it with both objects elsewhere and a wall between them.

The demonstration is simulated. 06_mujoco_pick_and_place.py runs the same task in physics.
"""

import skillplan as sp
from skillplan import demo, viz
from skillplan.demo import pick_and_place

# One recording of the tool, the gripper, the block and the tray, and the scene that it was made in.
skill = sp.learn(pick_and_place.demonstration(), scenes=pick_and_place.teaching_scene())
print(skill)

# Obstacles that are named like the skill's objects are those objects.
scene = pick_and_place.teaching_scene()
scene = scene.moved("block", sp.Pose((0.35, -0.32, 0.04))).moved("tray", sp.Pose((0.45, 0.25, 0.0)))
wall = sp.Box((0.44, 0.02, 0.20), pose=sp.Pose((0.40, -0.04, 0.10)), name="wall")
scene = sp.Scene([*scene.obstacles, wall])

plan = sp.reproduce(skill, demo.gripper_robot(), demo.starts()[0], scene)
print(plan)
plan.trajectory.save("pick_and_place.csv")  # the finger's command is a further column
viz.save(plan, "pick_and_place.png")

afterwards = plan.scene_at(plan.trajectory.duration)
print("The block ends at", afterwards.obstacles[afterwards.index("block")].pose)
