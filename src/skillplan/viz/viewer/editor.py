"""A query that keeps changing, and the answer that keeps up with it. Knows nothing of pages."""

from __future__ import annotations

import logging
import threading
from collections.abc import Callable
from dataclasses import replace

from skillplan.errors import SkillplanError
from skillplan.failure import Failure
from skillplan.jit import working_time
from skillplan.planning.planner import move
from skillplan.planning.query import Query
from skillplan.planning.steps import answer
from skillplan.planning.target import as_target
from skillplan.scene.scene import Scene
from skillplan.task.objects import objects_in
from skillplan.viz.motion import Motion

Solver = Callable[[Query], Motion]

_DRAG_BUDGET = 0.03  # s, the least for a first answer


class Editor:
    """Answers the newest query on a thread of its own, and skips those that were replaced meanwhile.

    Attributes:
        lock: hold it to read `query` and `motion` as a pair.
        motion: the answer to `query` as it is now; None while that is being worked out.
        on_change: called with the lock held, after each edit and each answer.
    """

    def __init__(self, query: Query, solve: Solver, motion: Motion | None = None) -> None:
        self.lock = threading.Condition()
        self.query, self._solve = query, solve
        self.motion: Motion | None = motion or solve(query)
        self.on_change: Callable[[], None] = lambda: None
        self._closed = False
        self._usual_seconds = 0.0  # that the last safe answer took
        threading.Thread(target=self._keep_up, name="skillplan planner", daemon=True).start()

    def edit(self, change: Callable[[Query], Query]) -> None:
        with self.lock:
            self.query, self.motion = change(self.query), None
            self.on_change()
            self.lock.notify_all()

    def wait(self) -> Motion:
        """The answer to the newest query, once there is one."""
        with self.lock:
            self.lock.wait_for(lambda: self.motion or self._closed)
            if self.motion is None:
                raise SkillplanError("The viewer was closed before it had a plan.")
            return self.motion

    def close(self) -> None:
        with self.lock:
            self._closed = True
            self.lock.notify_all()

    def _keep_up(self) -> None:
        while True:
            with self.lock:
                self.lock.wait_for(lambda: self.motion is None or self._closed)
                if self._closed:
                    return
                query = self.query
            motion = self._answer(query)
            with self.lock:
                if query is self.query and not self._closed:
                    self.motion = motion
                    self.lock.notify_all()
                    self.on_change()

    def _answer(self, query: Query) -> Motion:
        """A drag passes through places with no plan, and the whole time budget is only for where it stops.

        A search that was cut short may end on another plan than the whole one would, so it is done again too.
        """
        budget = min(query.time_budget, max(_DRAG_BUDGET, 2 * self._usual_seconds))
        motion, seconds = self._attempt(replace(query, time_budget=budget))
        if seconds >= budget and budget < query.time_budget and query is self.query:
            motion, seconds = self._attempt(query)
        if motion.failure is None:
            self._usual_seconds = seconds
        return motion

    def _attempt(self, query: Query) -> tuple[Motion, float]:
        """Also gives the seconds that it took. An error must not end the thread, or the page would wait for ever."""
        began = working_time()
        try:
            motion = self._solve(query)
        except Exception as error:
            if not isinstance(error, SkillplanError):
                logging.getLogger("skillplan").exception("Planning failed: %r", error)
            motion = Motion(query.robot, query.scene or Scene(), None, Failure("invalid", str(error)), None)
        return motion, working_time() - began


def planner(first: Query) -> Solver:
    """Plans each query afresh, so that the page shows what `reproduce` or `move` gives for the saved scene."""
    joints = as_target(first.start, first.robot, "The start").joints

    def solve(query: Query) -> Motion:
        if joints is not None and query.start is not first.start:
            # The arm follows its tool from where it was, rather than jump to whichever posture plans best.
            way = move(query.robot, joints, query.start, time_budget=_DRAG_BUDGET)
            query = replace(query, start=way.trajectory.positions[-1].round(6)) if way.ok else query
        return Motion.of(answer(query))

    return solve


def checker(motion: Motion) -> Solver:
    """Checks one trajectory against each query's scene. The skill follows its objects."""

    def solve(query: Query) -> Motion:
        skill = motion.skill and motion.skill.place(objects_in(motion.skill, query.scene or Scene()))
        return Motion.checked(motion.curve, motion.robot, query.scene, skill)

    return solve
