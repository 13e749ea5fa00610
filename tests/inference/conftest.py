import numpy as np
import pytest

import skillplan as sp
from skillplan.collision.checker import Checker
from skillplan.factors.collision import Clearances
from skillplan.factors.corridor import NO_CORRIDOR
from skillplan.factors.posterior import Posterior
from skillplan.factors.skill_prior import NO_PRIOR
from skillplan.factors.smoothness import Smoothness
from skillplan.inference.lanes import padded


@pytest.fixture(scope="session")
def graph():
    """robot, basis, terms -> a posterior of those terms alone, and its workspace"""

    def build(robot, basis, scene=None, reach=-np.inf, **terms):
        checker, shape = Checker(robot, scene or sp.Scene()), (len(basis.centres), len(robot.joint_names))
        distances = np.where(checker.is_self, -np.inf, reach)[None]
        empty = Posterior(
            basis,
            np.zeros(shape, bool),
            robot.joints,
            np.outer([-100.0, 100.0], np.ones(shape[1])),
            Smoothness(np.zeros(2), np.zeros((len(basis.matrices), 2)), np.zeros((shape[0], padded(shape[1])))),
            NO_PRIOR,
            NO_CORRIDOR,
            0.0,
            NO_CORRIDOR,
            Clearances(
                basis.knots[-1:].copy(),
                np.zeros(1, int),
                np.full(distances.shape, -1.0),
                distances,
                distances + 1,
                np.ones(1),
                np.zeros(shape[1]),
            ),
            np.empty(0),
        )
        return empty._replace(**terms), checker.space

    return build
