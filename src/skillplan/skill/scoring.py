"""How far a whole motion lies from a route."""

import numpy as np
from numpy.typing import ArrayLike

from skillplan.errors import SkillplanError
from skillplan.geometry.arrays import Floats, checked_array
from skillplan.jit import kernel
from skillplan.skill.demonstration import Demonstration
from skillplan.skill.example import POSITION, QUATERNION, Example
from skillplan.skill.lengths import norms, transposed
from skillplan.skill.quaternions import shortest_turns
from skillplan.skill.route import Route


def as_example(motion: Demonstration | ArrayLike) -> Example:
    if not isinstance(motion, Demonstration):
        if hasattr(motion, "joint_names"):
            raise SkillplanError("A skill knows no joints: score the tool's poses, from robot.tool_poses.")
        rows = checked_array(motion, "A motion", (None, None))
        if rows.shape[1] not in (2, 3, 7):
            raise SkillplanError(f"A motion needs (N, 3) positions or (N, 7) poses, not shape {rows.shape}.")
        orientations = rows[:, QUATERNION] if rows.shape[1] == 7 else None
        motion = Demonstration(np.linspace(0, 1, len(rows)), rows[:, POSITION], orientations, name="to be scored")
    return Example.of(motion, None, "")


def distance(route: Route, motion: Example) -> float:
    """The Fréchet distance in standard deviations: the worst moment, under the timing that suits the motion best."""
    phases = np.linspace(0, 1, len(motion.track))
    covariances = route.process.covariances_at(phases, route.order)
    means = route.path.positions_at(phases)
    costs = _mahalanobis(motion.positions - means[:, None], covariances[:, :3, :3], np.gradient(means, axis=0))
    if motion.orientations is not None and route.orientations is not None:
        means = route.path.orientations_at(phases)
        steps = route.path.orientations_at(phases, 1) / len(phases)
        turns = shortest_turns(means[:, None], motion.orientations)
        costs = np.maximum(costs, _mahalanobis(turns, covariances[:, 3:6, 3:6], steps))
    _accumulate_worst(costs)
    return float(costs[-1, -1])


def _mahalanobis(offsets: Floats, covariances: Floats, steps: Floats) -> Floats:
    """Of (M, N, 3) offsets from M means. Each mean stands for the stretch to its neighbours, `steps` away."""
    widened = covariances + steps[:, :, None] * steps[:, None]
    return norms(offsets @ transposed(np.linalg.inv(np.linalg.cholesky(widened))))


@kernel
def _accumulate_worst(costs: Floats) -> None:
    """Replace each cost by the least worst cost of a monotone path to it."""
    for i in range(costs.shape[0]):
        for j in range(costs.shape[1]):
            if i and j:
                costs[i, j] = max(costs[i, j], min(costs[i - 1, j - 1], min(costs[i - 1, j], costs[i, j - 1])))
            elif i or j:
                costs[i, j] = max(costs[i, j], costs[max(i - 1, 0), max(j - 1, 0)])
