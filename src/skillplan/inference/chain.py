"""The unknowns: joint states at support times, joined by cubic Hermite segments."""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike

from skillplan.geometry.arrays import Floats, Ints
from skillplan.geometry.splines import cubic_weights
from skillplan.robot.kinematics import ToolMotion, tool_at_rest, tool_motion
from skillplan.robot.robot import Robot


class Residuals(NamedTuple):
    """R errors, each divided by its standard deviation. Each costs half its square.

    Row r depends on the two states of `segments[r]` alone. If `one_sided`, only positive values cost,
    and negative ones tell the solver how near a bound is.
    """

    segments: Ints  # (R,)
    values: Floats  # (R,)
    jacobian: Floats  # (R, 4 × joints): by q and q̇ at the segment's start, then at its end
    one_sided: bool = False


class Factor(Protocol):
    """One term of the posterior. It is called once per iteration, for all its times together."""

    def linearize(self, chain: Chain) -> Residuals: ...


class Stencil(NamedTuple):
    """Where M times fall in a chain: the position at each is `weights` (M, 4) times its segment's ends."""

    segments: Ints
    weights: Floats


class Chain:
    """One estimate of the trajectory. It never changes, so factors share what is computed from it.

    Attributes:
        times: (N,) seconds.
        states: (N, 2 × joints): positions, then velocities.
    """

    def __init__(self, robot: Robot, times: Floats, states: Floats) -> None:
        self.robot, self.times, self.states = robot, times, states
        self.dofs = states.shape[1] // 2

    @property
    def positions(self) -> Floats:
        """(N, joints)."""
        return self.states[:, : self.dofs]

    @property
    def velocities(self) -> Floats:
        """(N, joints)."""
        return self.states[:, self.dofs :]

    @cached_property
    def ends(self) -> Floats:
        """(N − 1, 4, joints): each segment's q and q̇ at its start, then at its end."""
        return np.concatenate([self.states[:-1], self.states[1:]], axis=1).reshape(-1, 4, self.dofs)

    @cached_property
    def tool(self) -> ToolMotion:
        """The tool's pose, twist and Jacobians at the support states."""
        return tool_motion(self.robot.joints, self.states)

    def __reduce__(self) -> tuple[type[Chain], tuple[Robot, Floats, Floats]]:
        """Leaves behind what was computed from the states."""
        return Chain, (self.robot, self.times, self.states)

    def with_states(self, states: Floats) -> Chain:
        return Chain(self.robot, self.times, states)

    def stencil(self, times: ArrayLike) -> Stencil:
        """For evaluating a factor at any times in seconds, on or between the support states."""
        return Stencil(*cubic_weights(self.times, np.ravel(times)))

    def positions_at(self, stencil: Stencil) -> Floats:
        """(M, joints)."""
        return (stencil.weights[:, None] @ self.ends[stencil.segments])[:, 0]

    def tool_at(self, stencil: Stencil) -> ToolMotion:
        """The tool's pose and Jacobian at a stencil's times. Its twists are left at zero."""
        return tool_at_rest(self.robot.joints, self.positions_at(stencil))

    def residuals(self, stencil: Stencil, values: Floats, jacobians: Floats, *, one_sided: bool = False) -> Residuals:
        """From errors (M, E) at a stencil's times, and their Jacobians (M, E, joints) by the positions there."""
        jacobian = stencil.weights[:, None, :, None] * jacobians[:, :, None, :]
        segments = stencil.segments.repeat(values.shape[1])
        return Residuals(segments, values.ravel(), jacobian.reshape(len(segments), 4 * self.dofs), one_sided)
