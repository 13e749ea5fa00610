"""What a path must keep to, and the test of a straight edge against that."""

import math
from typing import NamedTuple

import numpy as np

from skillplan.collision.probe import Workspace, probe
from skillplan.collision.sweep import TOUCH
from skillplan.geometry.arrays import Floats, Records
from skillplan.geometry.vectors import load_frame
from skillplan.jit import subroutine
from skillplan.native import pinned
from skillplan.robot.tool_error import pose_error

_RESOLUTION = 0.1  # spans that a step between samples goes beyond what is proven free
_MOST_SAMPLES = 2000  # of an edge; a proof that creeps along a margin ends there

# The rows of `Rules.distances`.
MARGINS = 0  # the least that a path may keep
ROOMY = 1  # what a straight run keeps, so that a path has room to spare where there is any
FORESIGHT = 2  # within which an obstacle deflects a step
ROUGH = 3  # what a bold step keeps, so that the links' cells can judge it without their triangles
SPEEDS = 4  # scratch

STATE = np.dtype(
    [
        ("random", np.uint64),
        ("checked", np.int64),  # configurations, which is the measure of effort
        ("halt", np.float64),  # the count at which time will be up, and every edge fails
        ("size", np.float64),  # m: the arm's reach, or 1 if that is more
        ("is_proving", np.bool_),  # whether edges are proven free, not just sampled
        ("steady_limit", np.float64),  # the share of the steady pose's bounds that may be used; infinite for no pose
        ("sizes", np.int64, 2),  # of the trees
        ("in_passages", np.int64),  # how many of those checked were to find narrow passages
        ("samples", np.int64),
        ("admitted", np.int64),  # how many goals have joined their tree
        ("count", np.int64),  # the rows of the path, once one is found
        ("goal", np.int64),  # to which it leads
        ("patience", np.float64),  # the share that is left of the tries to shorten it
    ],
    align=True,
)


@pinned
class Rules(NamedTuple):
    """Joint motion is measured in spans: a span moves the arm by about its `size`."""

    space: Workspace
    table: Floats  # the robot's joint table
    scales: Floats  # (joints,) spans per radian or metre
    distances: Floats  # (5, checks)
    wanted: Floats  # (10,) the steady pose
    bounds: Floats  # (6, 6) turn its error into shares of what is allowed
    state: Records  # (1,)
    trail: Floats  # (rows, joints): a walk
    points: Floats  # (2, joints) scratch: a sample of an edge, and the target of a walk
    rows: Floats  # (joints + 1, 6) scratch: the steady pose's linearised error
    constraints: Floats  # (rows, joints + 2) scratch


@subroutine
def random(rules: Rules) -> float:
    """Uniform in [0, 1], from Knuth's 64-bit linear congruential generator."""
    state = rules.state[0]
    state.random = state.random * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return float(state.random) / 2.0**64


@subroutine
def distance(scales: Floats, a: Floats, b: Floats) -> float:
    square = 0.0
    for dof in range(len(a)):
        square += (scales[dof] * (b[dof] - a[dof])) ** 2
    return math.sqrt(square)


@subroutine
def copy(source: Floats, q: Floats) -> None:
    for dof in range(len(q)):
        q[dof] = source[dof]


@subroutine
def blend(a: Floats, b: Floats, share: float, q: Floats) -> None:
    """Fill `q` with the point a share of the way from `a` to `b`, which is exactly `b` for 1."""
    for dof in range(len(a)):
        q[dof] = b[dof] if share == 1 else a[dof] + share * (b[dof] - a[dof])


@subroutine
def steady_share(rules: Rules) -> float:
    """The greater share of the steady pose's bounds, in position or in orientation, that the latest probe used."""
    offset, turn = pose_error(load_frame(rules.space.frames[-1]), rules.wanted)
    error, position, orientation = offset + turn, 0.0, 0.0
    for a in range(3):
        shift, tilt = 0.0, 0.0
        for b in range(6):
            shift, tilt = shift + rules.bounds[a, b] * error[b], tilt + rules.bounds[3 + a, b] * error[b]
        position, orientation = position + shift * shift, orientation + tilt * tilt
    return math.sqrt(max(position, orientation))


@subroutine
def is_unsteady(rules: Rules) -> bool:
    """Whether the latest probe strays too far from the steady pose, if there is one."""
    limit: float = rules.state[0].steady_limit
    return limit < math.inf and steady_share(rules) > limit


@subroutine
def free_share(rules: Rules, a: Floats, b: Floats, margins: Floats) -> float:
    """How much of the straight line from `a` to `b` keeps `margins` (checks,) and the steady pose."""
    space, state, speeds, q = rules.space, rules.state[0], rules.distances[SPEEDS], rules.points[0]
    slack, levers, is_proof = space.slack, space.arm.levers_by_dof, state.is_proving
    for check in range(len(speeds)):
        speeds[check] = 1e-12
    for dof in range(len(a)):
        for check in range(len(speeds)):
            speeds[check] += levers[dof, check] * abs(b[dof] - a[dof])
    length, is_steady = distance(rules.scales, a, b) + 1e-12, state.steady_limit < math.inf
    unproven, longest = (not is_proof) * _RESOLUTION / length, min(0.5, _RESOLUTION / length) if is_steady else 1.0
    free, share = 0.0, min(unproven, longest)
    for _ in range(_MOST_SAMPLES):
        if state.checked > state.halt:
            break
        blend(a, b, share, q)
        state.checked += 1
        if probe(space, q, rules.distances[FORESIGHT] if is_proof else margins, not is_proof) and not is_proof:
            return free
        if is_unsteady(rules):
            return free
        step = longest
        for check in range(len(speeds)):
            spare = slack[check] - margins[check]  # not a number for a check that is skipped, which fails both tests
            if is_proof and spare < TOUCH / 2:
                return free
            if spare < step * speeds[check]:
                step = max(spare, 0.0) / speeds[check]
        if share == 1:
            return 1.0
        free, share = share, min(share + min(step + unproven, longest), 1.0)
    return free
