"""Move a Franka FR3 out and back with pylibfranka, as quickly as its limits allow.

    python franka_fr3.py ADDRESS URDF

It knows no obstacles, so try it on franka-sim first, and clear the space around a real arm.
"""

import sys
from pathlib import Path

import numpy as np
import pylibfranka

import skillplan as sp


def run(arm, trajectory):
    """Send one position for each tick of the arm's own clock."""
    control = arm.start_joint_position_control(pylibfranka.ControllerMode.JointImpedance)
    positions = trajectory.at(np.arange(0, trajectory.duration + 0.005, 0.001)).tolist()
    tick, last = 0, len(positions) - 1
    while tick < last:
        _, period = control.readOnce()
        tick = min(tick + round(1000 * period.to_sec()), last)  # more than one tick passes if a packet is lost
        command = pylibfranka.JointPositions(positions[tick])
        command.motion_finished = tick == last
        control.writeOnce(command)


if __name__ == "__main__":
    address, urdf = sys.argv[1:]
    robot = sp.Robot.from_urdf(urdf, tool="link8", limits=Path(__file__).with_name("franka_fr3_limits.yaml"))
    # A real arm wants a real-time kernel, and RealtimeConfig.kEnforce.
    arm = pylibfranka.Robot(address, pylibfranka.RealtimeConfig.kIgnore)

    home = np.array(arm.read_once().q_d)
    for goal in (home + np.array([1.5, 0.3, -0.5, 0.4, 1.0, 0.6, -1.5]), home):
        plan = sp.move(robot, arm.read_once().q_d, goal)  # from the commanded joints, since any step aborts
        if not plan.ok:
            sys.exit(plan.reason)
        run(arm, plan.trajectory)
        print(f"Moved in {plan.trajectory.duration:.2f} s.")
