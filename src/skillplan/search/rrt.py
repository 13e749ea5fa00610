"""A short free polyline from a start to one of several goals."""

from __future__ import annotations

import math

import numpy as np

from skillplan.collision.checker import Checker
from skillplan.collision.probe import enter
from skillplan.geometry.arrays import Floats, Ints
from skillplan.jit import kernel, working_time
from skillplan.robot.tool_error import WANTED_SIZE
from skillplan.search.fitting import fit_room, fit_scales
from skillplan.search.growth import grow
from skillplan.search.joint_space import joint_table
from skillplan.search.rules import MARGINS, STATE, Rules
from skillplan.search.shortcuts import try_shortcut
from skillplan.search.trees import FROM_START, Trees, prove, trace

_STEADY_SHARE = 0.7  # of a steady pose's bounds that a path may use
_TRAIL_ROWS, _CONSTRAINTS, _FIRST_CAPACITY = 64, 64, 512
_FIRST_CHECKS = 100  # configurations checked before the first look at the clock
_BETWEEN_LOOKS = 0.002  # s
_NODES_PER_CHECK = 500  # that are searched for the nearest in the time of one check
_NOT_STEADY = np.zeros(WANTED_SIZE), np.zeros((6, 6))


class Search:
    """Two trees that are kept from call to call, so that a way is found in the end if there is one.

    Args:
        start: (joints,), which keeps the margins.
        margins: (checks,) the least distances in metres.
        steady: a wanted pose (10,) and bounds (6, 6). The path keeps |bounds @ error| within 0.7, or within what
            its ends keep, for position and for orientation.
    """

    def __init__(
        self,
        checker: Checker,
        mode: int,
        start: Floats,
        margins: Floats,
        rng: np.random.Generator,
        *,
        steady: tuple[Floats, Floats] | None = None,
    ) -> None:
        dofs, distances, state = len(start), np.empty((5, len(margins))), np.zeros(1, STATE)
        distances[MARGINS] = margins
        state["random"], state["steady_limit"] = rng.bit_generator.random_raw(), _STEADY_SHARE if steady else math.inf
        self._rules = Rules(
            checker.space,
            joint_table(checker.robot),
            np.zeros(dofs),
            distances,
            *((np.array(values, order="C") for values in steady) if steady else _NOT_STEADY),  # type: ignore[call-arg]
            state,
            np.empty((_TRAIL_ROWS, dofs)),
            np.empty((2, dofs)),
            np.empty((dofs + 1, 6)),
            np.empty((_CONSTRAINTS, dofs + 2)),
        )
        self._trees = Trees(np.empty((2, _FIRST_CAPACITY, dofs)), np.empty((2, _FIRST_CAPACITY), np.int64))
        self._trees.nodes[FROM_START, 0] = start
        self._path, self._goals = np.empty((2 * _FIRST_CAPACITY, dofs)), np.empty((0, dofs))
        self._mode, self._state, self._was_proven = int(mode), state[0], False
        self._rate = 0.0  # the most configurations per second so far, which no pause of the thread can lower

    @property
    def checked(self) -> int:
        """How many configurations have been checked so far."""
        return int(self._state["checked"])

    def connect(
        self, goals: Floats, deadline: float, *, effort: float = math.inf, proven: bool = False
    ) -> tuple[Floats, int] | None:
        """A polyline (P, joints) from the start to a goal, and that goal's place among all that were ever given.

        After a success, another call goes on to find another way.

        Args:
            goals: (G, joints) more goals that keep the margins, best first. There may be none after the first call.
            deadline: a reading of `working_time`.
            effort: how many configurations this call may check before it gives up; each takes a few microseconds.
            proven: whether every edge must be proven to keep the margins, not just sampled.
        """
        state, self._goals = self._state, np.concatenate([self._goals, goals])
        if proven and not self._was_proven:  # each goal walks toward the start again, which is often the best way
            self._was_proven, state["admitted"], state["samples"] = True, 0, 0
        state["count"], checks, spent, now = 0, _FIRST_CHECKS, float(self.checked + effort), working_time()
        while len(self._goals):
            before = self.checked
            state["halt"] = before + max((deadline - now) * self._rate, checks) if self._rate else math.inf
            is_done = _search(self._rules, *self._trees, self._goals, self._mode, proven, checks, spent, self._path)
            seconds, now = max((later := working_time()) - now, 1e-9), later
            self._rate = max(self._rate, (self.checked - before) / seconds)
            if is_done or now > deadline:
                break
            checks = int(checks * min(_BETWEEN_LOOKS / seconds, 4)) + 1
            nodes, parents = self._trees
            if state["sizes"].max() + _TRAIL_ROWS >= parents.shape[1]:
                self._trees = Trees(np.hstack([nodes, nodes]), np.hstack([parents, parents]))
                self._path = np.vstack([self._path, self._path])
        return (self._path[: state["count"]].copy(), int(state["goal"])) if state["count"] else None


@kernel
def _search(
    rules: Rules,
    nodes: Floats,
    parents: Ints,
    goals: Floats,
    mode: int,
    proven: bool,
    checks: int,
    spent: float,
    path: Floats,
) -> bool:
    """Grow the trees until they meet or `spent` configurations have been checked in all, then shorten the path.

    Returns False to be called again, once it has made `checks` more or the trees are full.
    """
    state, trees = rules.state[0], Trees(nodes, parents)
    pause, state.is_proving = state.checked + checks, proven
    enter(rules.space, mode)
    if not state.size:
        parents[FROM_START, 0] = -1
        state.sizes[FROM_START] = 1
        fit_scales(rules)
        fit_room(rules, nodes[FROM_START, 0], goals[0])
    while not state.count:
        if state.checked >= spent:
            return True
        if state.checked >= pause or max(state.sizes[0], state.sizes[1]) + len(rules.trail) >= parents.shape[1]:
            return False
        from_start, from_goal = grow(rules, trees, goals)
        state.checked += 1 + (state.sizes[0] + state.sizes[1]) // _NODES_PER_CHECK
        is_free = from_start >= 0
        for tree in range(2 if proven else 0):  # the trees may hold edges from calls that only sampled them
            is_free = is_free and prove(rules, trees, tree, from_goal if tree else from_start)
        if is_free:
            (state.count, state.goal), state.patience = trace(trees, from_start, from_goal, path), 1.0
    while state.patience > 0 and state.count > 2:
        if state.checked >= pause:
            return False
        try_shortcut(rules, path)
    return True
