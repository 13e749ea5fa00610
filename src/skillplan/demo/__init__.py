"""The paper's experiment with no files: a modelled JACO2, and simulated demonstrations of opening a box."""

from skillplan.demo.box import demonstrations, scene
from skillplan.demo.jaco2 import URDF, robot, starts

__all__ = ["URDF", "demonstrations", "robot", "scene", "starts"]
