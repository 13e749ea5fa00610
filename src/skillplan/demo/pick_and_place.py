"""A block, a tray, and a simulated teacher who puts one in the other. Metres, in the frame of the arm's base."""

import math

import numpy as np

from skillplan.demo.teacher import minimum_jerk
from skillplan.geometry.arrays import Floats
from skillplan.geometry.pose import Pose
from skillplan.geometry.shapes import Box, Compound
from skillplan.scene.scene import Scene
from skillplan.skill.demonstration import Demonstration

_TABLE = Box((1.6, 1.6, 0.04), pose=Pose((0.2, -0.1, -0.02)), name="table")
_BLOCK = Box((0.04, 0.04, 0.08), name="block", mass=0.1)
_FLOOR = 0.01  # the thickness of the tray's
_TRAY = Compound(
    [
        Box((0.14, 0.14, _FLOOR), pose=Pose((0, 0, _FLOOR / 2))),
        *(Box((0.008, 0.14, 0.02), pose=Pose((side, 0, 0.02))) for side in (-0.066, 0.066)),
        *(Box((0.124, 0.008, 0.02), pose=Pose((0, side, 0.02))) for side in (-0.066, 0.066)),
    ],
    name="tray",
)
_TAUGHT_BLOCK, _TAUGHT_TRAY = np.array([0.40, -0.20, 0.04]), np.array([0.40, 0.12, 0.0])
_UP = np.array([0.0, 0.0, 1.0])
_DOWN = (1.0, 0.0, 0.0, 0.0)  # the tool's orientation
_OPEN = 0.04  # of the joint `finger`
_RATE = 50.0  # Hz


def teaching_scene() -> Scene:
    """A table with the block and the tray on it, and nothing between them."""
    return Scene([_TABLE, _BLOCK.moved(Pose(_TAUGHT_BLOCK)), _TRAY.moved(Pose(_TAUGHT_TRAY))])


def scene(*, wall: bool = True) -> Scene:
    """The block and the tray, both moved and turned, with a wall between them that is higher than the taught lift."""
    block, tray = Pose((0.36, -0.30, 0.04), _about_z(-0.4)), Pose((0.42, 0.22, 0.0), _about_z(0.3))
    between = [Box((0.44, 0.02, 0.20), pose=Pose((0.40, -0.04, 0.10)), name="wall")] if wall else []
    return Scene([_TABLE, _BLOCK.moved(block), _TRAY.moved(tray), *between])


def demonstration(seed: int = 0) -> Demonstration:
    """One simulated recording of the tool's pose, the command to the joint `finger`, and both objects' poses."""
    times = np.arange(0.0, 12.0, 1 / _RATE)

    def during(begin: float, end: float) -> Floats:
        return minimum_jerk((times[:, None] - begin) / (end - begin))

    start, grasp, hover = np.array([0.25, -0.35, 0.30]), _TAUGHT_BLOCK + 0.02 * _UP, 0.10 * _UP
    across = (_TAUGHT_TRAY - _TAUGHT_BLOCK) * (1, 1, 0)
    carried = hover * during(4.3, 5.8) + across * during(5.3, 8.2) - (hover - _FLOOR * _UP) * during(7.7, 9.4)
    reach = start + (grasp + hover - start) * during(0.0, 2.2) - hover * during(1.8, 3.3)
    tool = reach + carried + hover * during(10.5, 12.0)
    finger = _OPEN * (1 - during(3.4, 4.2) + during(9.5, 10.3))[:, 0]  # told to shut, they stop on the block

    random = np.random.default_rng(seed)
    unturned = np.tile((0.0, 0.0, 0.0, 1.0), (len(times), 1))
    places = {"block": _TAUGHT_BLOCK + carried, "tray": _TAUGHT_TRAY}
    return Demonstration(
        times,
        tool + random.normal(0.0, 0.0001, tool.shape),
        np.tile(_DOWN, (len(times), 1)),
        channels={"finger": finger},
        objects={
            name: np.hstack([at + random.normal(0.0, 0.0001, tool.shape), unturned]) for name, at in places.items()
        },
        name="simulated",
    )


def _about_z(angle: float) -> tuple[float, float, float, float]:
    return 0.0, 0.0, math.sin(angle / 2), math.cos(angle / 2)
