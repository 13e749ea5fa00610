"""The guide for a replan.

Its prior mean is the old plan itself, so that with nothing changed the old plan is the optimum, however
often it is replanned. The mean moves with the skill's objects, and eases into the state that the arm is in.
"""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from skillplan.factors.pose_error import pose_errors, poses_of, shifted_poses
from skillplan.geometry.arrays import Floats
from skillplan.geometry.rotations import load_quaternion, turn_between
from skillplan.inference.chain import Chain
from skillplan.planning.guide import Guide
from skillplan.planning.outline import Outline, fade
from skillplan.robot.kinematics import tool_motion
from skillplan.skill.route import Route

_CATCHING_UP = 0.2  # of the phase, unless the skill allows less
_LEAST_CATCHING_UP = 0.1  # s
_GENTLE = 1.0  # m/s² or rad/s² of the tool, beyond which catching up takes longer


def resume(old: Guide, route: Route, remainder: Chain, phase: float, state: Floats) -> Guide:
    """`route` is the old guide's, perhaps moved; `remainder` is the old plan on its knots; `state` is the arm's."""
    knots, phases = Outline.of(route).knots_from(phase, old.phases)
    m, duration = route.velocities.shape[1], remainder.times[-1] / (1 - phase)
    tool = remainder.tool
    guide = replace(old, knots=knots, phases=phases, poses=poses_of(tool), velocities=tool.twists[:, :m] * duration)
    if route is not old.route:
        guide = _carried(guide, route)
    elif np.array_equal(state, remainder.states[0]):
        return guide

    actual = tool_motion(remainder.robot.joints, state[None])
    offset = pose_errors(actual, guide.poses[:1])[0][0, :m]
    rate = actual.twists[0, :m] * duration - guide.velocities[0]
    deadline = 0.0 if phase < 0 else route.phases[guide.outline.deadline(int(knots[0]))]
    gentle = max(math.sqrt(6 * math.hypot(*offset) / _GENTLE) / duration, 4 * math.hypot(*rate) / _GENTLE / duration**2)
    joining = min(phase + max(min(deadline - phase, _CATCHING_UP), gentle, _LEAST_CATCHING_UP / duration), 1.0)
    offsets, rates = fade(offset, rate, phase, joining, phases)
    # The band allows for nothing more once a gripper acts, even if the motion must then slow down or fail.
    lag = fade(offset, rate, phase, joining, route.phases)[0] * (route.phases < deadline)[:, None]
    return replace(
        guide,
        poses=shifted_poses(guide.poses, offsets),
        velocities=guide.velocities + rates,
        lag=lag if guide.lag is None else guide.lag + lag,
    )


def _carried(guide: Guide, route: Route) -> Guide:
    """The guide on a moved route. Goals and via-points stay where they are in the world."""
    outline, m = Outline.of(route), route.velocities.shape[1]
    targets = [seen for seen in guide.observations[1:] if seen.phase > guide.phases[0]]
    centres = shifted_poses(outline.poses, route.expected(targets)[:, :m]) if targets else outline.poses
    shifts = centres[:, :m] - guide.centres[:, :m]
    if m == 6:
        turns = zip(map(load_quaternion, guide.centres[:, 3:].tolist()), map(load_quaternion, centres[:, 3:].tolist()))
        shifts[:, 3:] = [turn_between(before, after) for before, after in turns]
    rates = np.gradient(shifts, route.phases[1], axis=0)
    rates[-1] = 0
    at_knots = np.array([np.interp(guide.phases, route.phases, column) for column in np.hstack([shifts, rates]).T]).T
    waived = guide.outline.band.any(axis=(1, 2)) & ~guide.axes.any(axis=(1, 2))
    return replace(
        guide,
        route=route,
        poses=shifted_poses(guide.poses, at_knots[:, :m]),
        velocities=guide.velocities + at_knots[:, m:],
        centres=centres,
        axes=outline.band * ~waived[:, None, None],
    )
