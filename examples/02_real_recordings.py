"""The paper's experiment on a folder of real recordings of the box skill, and a real JACO2's URDF.

    python examples/02_real_recordings.py RECORDINGS j2n6s300.urdf [j2n6s300.srdf]

The six recordings by the paper's authors are in GT-RAIL/clamp, and the robot in Kinovarobotics/kinova-ros.
"""

import argparse

import skillplan as sp
from skillplan import viz

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("recordings")
parser.add_argument("urdf")
parser.add_argument("srdf", nargs="?")
arguments = parser.parse_args()

robot = sp.Robot.from_urdf(arguments.urdf, tool="j2n6s300_end_effector", srdf=arguments.srdf)
skill = sp.learn(sp.load_demonstrations(arguments.recordings))
print(skill)

# The first start and the obstacle are those of the authors' example.
starts = [sp.Target(position) for position in [(0.2054, -0.4722, 0.2625), (0.1, -0.35, 0.4), (0.3, -0.55, 0.15)]]
obstacle = sp.Box((0.09, 0.06, 0.28), pose=sp.Pose((0.32, -0.32, 0.13)), name="obstacle")
plans = {f"start_{number}": sp.reproduce(skill, robot, start) for number, start in enumerate(starts, 1)}
plans["obstacle"] = sp.reproduce(skill, robot, starts[0], sp.Scene([obstacle]))

for name, plan in plans.items():
    print(name, plan)
    plan.trajectory.save(f"{name}.csv")
viz.prior_figure(skill).savefig("prior.png")
viz.reproductions_figure(list(plans.values())).savefig("reproductions.png")
