"""Independent answers for the tests."""

import coal
import numpy as np
from exact_judge import ExactArm, Judge, coal_shape, se3
from scipy.optimize import nnls

__all__ = ["ExactArm", "Judge", "coal_shape", "se3"]


def coal_distance(a, b, pose):
    """Between two of Coal's shapes, the second at `pose` in the frame of the first."""
    placed, request = se3(pose), coal.DistanceRequest()
    request.gjk_tolerance = 1e-9
    X_AB = coal.Transform3s(placed.rotation, placed.translation)
    return coal.distance(a, coal.Transform3s(), b, X_AB, request, coal.DistanceResult())


def distance_to_hull(vertices, point):
    """By non-negative least squares, with a heavy row that makes the weights sum to one."""
    weights = nnls(np.vstack([(vertices - point).T, np.full(len(vertices), 100.0)]), [0, 0, 0, 100.0])[0]
    return np.linalg.norm(weights @ vertices / weights.sum() - point)
