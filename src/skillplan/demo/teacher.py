"""How the simulated teacher moves."""

import numpy as np

from skillplan.geometry.arrays import Floats


def minimum_jerk(progress: Floats) -> Floats:
    """How people move between two rests: from 0 to 1 with no velocity or acceleration at either end."""
    s = np.clip(progress, 0.0, 1.0)
    return s**3 * (10 - 15 * s + 6 * s**2)
