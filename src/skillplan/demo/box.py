"""A box with a sliding lid, and a simulated teacher who opens it. Metres, in the frame of the arm's base."""

import numpy as np

from skillplan.demo.teacher import minimum_jerk
from skillplan.geometry.arrays import Floats
from skillplan.geometry.pose import Pose
from skillplan.geometry.shapes import Box
from skillplan.scene.scene import Scene
from skillplan.skill.demonstration import Demonstration

_LID_CLOSED = np.array([0.40, -0.09, 0.11])  # where the tool meets the lid's knob
_LID_OPEN = np.array([0.50, -0.09, 0.11])
_TAUGHT_STARTS = np.array(
    [
        [0.11, -0.44, 0.23],
        [0.25, -0.49, 0.19],
        [0.33, -0.47, 0.30],
        [0.08, -0.33, 0.15],
        [0.17, -0.52, 0.42],
        [0.27, -0.59, 0.37],
    ]
)
_RATE = 50.0  # Hz
_REACH_SHARE = 0.7  # of the duration, on average


def scene(*, obstacle: bool = True) -> Scene:
    """A table, the box, which the hand may touch, and an obstacle in the way of the taught reach."""
    things = [
        Box((1.6, 1.6, 0.04), pose=Pose((0.2, -0.1, -0.02)), name="table"),
        Box((0.18, 0.12, 0.07), pose=Pose((0.45, -0.09, 0.035)), name="box"),
    ]
    if obstacle:
        things.append(Box((0.09, 0.06, 0.28), pose=Pose((0.32, -0.30, 0.14)), name="obstacle"))
    return Scene(things, allowed_contacts=[("hand", "box")])


def demonstrations(seed: int = 0) -> list[Demonstration]:
    """Six simulated box openings, as tool positions: a loose reach from varied starts, then a precise slide."""
    random = np.random.default_rng(seed)
    return [_opening(start, random, f"simulated_{number}") for number, start in enumerate(_TAUGHT_STARTS, 1)]


def _opening(start: Floats, random: np.random.Generator, name: str) -> Demonstration:
    times = np.arange(0.0, random.uniform(8.5, 11.5), 1 / _RATE)
    phases = times[:, None] / times[-1]
    arrival = _REACH_SHARE + random.uniform(-0.04, 0.04)
    grip = _LID_CLOSED + random.normal(0.0, 0.002, 3)
    # A cubic Bézier curve that swings wide as it pleases, but always comes down on the knob from above.
    swing = start + (grip - start) / 3 + random.normal((0.0, 0.0, 0.08), 0.04)
    above = grip + random.normal((-0.02, -0.02, 0.15), 0.015)
    s = minimum_jerk(phases / arrival)
    reach = (1 - s) ** 3 * start + 3 * s * (1 - s) ** 2 * swing + 3 * s**2 * (1 - s) * above + s**3 * grip
    slide = minimum_jerk((phases - arrival) / (1 - arrival)) * (_LID_OPEN - _LID_CLOSED) * random.uniform(0.96, 1.04)
    return Demonstration(times, reach + slide + random.normal(0.0, 0.0001, reach.shape), name=name)
