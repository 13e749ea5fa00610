"""The demo with no files: a modelled JACO2, and simulated demonstrations of opening a box and of a pick-and-place."""

from skillplan.demo import pick_and_place
from skillplan.demo.box import demonstrations, scene
from skillplan.demo.jaco2 import URDF, gripper_robot, gripper_urdf, robot, starts

__all__ = ["URDF", "demonstrations", "gripper_robot", "gripper_urdf", "pick_and_place", "robot", "scene", "starts"]
