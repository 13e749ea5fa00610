"""Teach with two objects and a gripper, then repeat the skill with both objects elsewhere."""

import numpy as np

import skillplan as sp
from skillplan import demo

robot, start = demo.robot(), demo.starts()[0]
rng = np.random.default_rng(0)
t = np.linspace(0, 12, 600)


def ease(begin, end):
    return 0.5 - 0.5 * np.cos(np.pi * np.clip((t - begin) / (end - begin), 0, 1))[:, None]


def simulated_demonstration():
    """Down onto the cup, close, over to the tray, down, open."""
    home = rng.normal([0.15, -0.45, 0.35], 0.04)
    cup, tray = (np.append(rng.normal(centre, 0.05), 0.1) for centre in ([0.35, -0.3], [0.35, 0.2]))
    up = np.array([0, 0, 0.15])
    path = home + (cup + up - home) * ease(0, 3) + (tray - cup) * ease(6, 9.5)
    path += up * (ease(5, 6.5) - ease(2.5, 4) - ease(9, 10.5))
    gripper = (ease(4.2, 4.8) - ease(11, 11.6))[:, 0]
    return sp.Demonstration(
        t, path, channels={"gripper": gripper}, objects={"cup": sp.Pose(cup), "tray": sp.Pose(tray)}
    )


skill = sp.learn([simulated_demonstration() for _ in range(6)])
objects = {"cup": sp.Pose([0.45, -0.15, 0.1]), "tray": sp.Pose([0.2, 0.4, 0.15])}
trajectory = sp.reproduce(skill, robot, start, objects=objects).trajectory
trajectory.save("pick_and_place.csv")  # the gripper is a further column

times = np.linspace(0, trajectory.duration, 1000)
closed = times[trajectory.channel_at("gripper", times) > 0.5]
for (name, pose), time in zip(objects.items(), closed[[0, -1]]):
    miss = np.linalg.norm(np.subtract(robot.tool_pose(trajectory.at(time)).position, pose.position))
    print(f"The gripper switches at {time:.1f} s, {1e3 * miss:.1f} mm from the {name}.")
    assert miss < 0.005
