"""Initial guesses for a course: inverse kinematics through its work and its targets, and sampled ways between them."""

from __future__ import annotations

from itertools import takewhile
from typing import NamedTuple

import numpy as np

from skillplan.failure import Failure
from skillplan.geometry.arrays import Floats
from skillplan.planning import settings
from skillplan.planning.anchors import Anchor, DeadEndError, Options
from skillplan.planning.course import Course, Stage, interpolated
from skillplan.planning.margins import Margins
from skillplan.planning.query import Request
from skillplan.search.ik import follow
from skillplan.search.rrt import Search

_IK_STEPS = 6  # from each pose to the next


class Guess(NamedTuple):
    """A polyline in joint space, and the knots of the spline that is to follow it."""

    times: Floats  # (N,) nominal
    path: Floats  # (N, joints)
    centre: Floats  # (N, joints) the motion that the smoothness prior takes for granted, where there is one
    knots: list[Floats]  # for each stage
    is_centred: list[bool]  # for each stage
    is_shaped: list[bool]  # for each stage, whether its knots are those of its prior
    is_sampled: bool  # whether another attempt may differ


class _Leg(NamedTuple):
    times: Floats
    path: Floats
    centre: Floats


class Guesser:
    """Makes one guess after another. Its searches carry on where they stopped, so a way is found if there is one."""

    def __init__(self, request: Request, course: Course, margins: Margins, start: Floats) -> None:
        self._request, self._course, self._margins, self._start = request, course, margins, start
        self._options: dict[float, Options] = {}
        self._searches: dict[float, tuple[Floats, Search, list[Floats]]] = {}

    def guess(self, attempt: int, *, is_blind: bool = False) -> Guess:
        """Travel first follows the skill, then goes round the obstacles, and at last is planned with no prior.

        A guess that `is_blind` follows the course whatever is in the way, to show what that is.
        """
        stages, start = self._course.stages, self._start[None]
        legs, knots, is_centred, is_shaped = [_Leg(np.array([stages[0].begin]), start, start)], [], [], []
        work: Floats | None = None  # the track through the work that travel has led to
        for index, stage in enumerate(stages):
            q = legs[-1].path[-1]
            if stage.is_work:
                assert stage.knots is not None
                track = self._followed(q, stage)[0] if work is None else work[: len(stage.knots)]
                work = None if work is None or len(work) == len(track) else work[len(track) - 1 :]
                legs.append(_Leg(stage.knots, track, track))
                own, centred, shaped = stage.knots, True, False
            else:
                ahead = list(takewhile(lambda later: later.is_work, stages[index + 1 :]))
                shaped = stage.prior is not None and attempt < 3
                new, work, centred = self._travel(stage, ahead, q, attempt, shaped, is_blind)
                own = (
                    stage.knots
                    if shaped and stage.knots is not None
                    else np.unique(np.concatenate([leg.times for leg in new]))
                )
                legs += new
            knots.append(own)
            is_centred.append(centred)
            is_shaped.append(shaped)
        times, path, centre = (np.concatenate([legs[0][i], *(leg[i][1:] for leg in legs[1:])]) for i in range(3))
        return Guess(times, path, centre, knots, is_centred, is_shaped, not all(stage.is_work for stage in stages))

    def _followed(self, q: Floats, stage: Stage) -> tuple[Floats, bool]:
        """A track from `q` through a stage's poses, blind to obstacles, and whether it keeps to them."""
        assert stage.poses is not None and stage.weights is not None
        paths, errors = follow(self._request.robot, q[None], stage.poses, stage.weights, _IK_STEPS)
        paths[0, 0] = q
        return paths[0], bool(errors[0, 1:].max() < settings.FAITHFUL)

    def _travel(
        self, stage: Stage, ahead: list[Stage], q: Floats, attempt: int, is_shaped: bool, is_blind: bool
    ) -> tuple[list[_Leg], Floats | None, bool]:
        """A leg to each target and on to the work `ahead`, that work's track, and whether the legs have a centre."""
        taught, is_faithful = self._followed(q, stage) if stage.prior else (None, False)
        waypoints = [each for each in self._course.waypoints if stage.begin < each.time <= stage.end]
        stops = [each for each in waypoints if each.time < stage.end or not ahead]
        is_open = ahead or not waypoints or waypoints[-1].time < stage.end
        legs, track, time = [], q[None], stage.begin
        for stop in [*stops, *[None] * bool(is_open)]:
            end = stop.time if stop else stage.end
            if taught is None or stage.knots is None:
                times, along = None, None
            else:
                times = np.concatenate([[time], stage.knots[(stage.knots > time) & (stage.knots < end)], [end]])
                along = taught if not stops else interpolated(times, stage.knots, taught)
            near = q if along is None else along[-1]
            if stop and stop.target.joints:
                name, options = stop.name, np.array([[stop.target.joints]])
            else:
                anchor = (
                    Anchor.of_target(stop, self._course)
                    if stop
                    else Anchor.of_work(ahead)
                    if ahead
                    else Anchor.of_end(self._course)
                )
                name, options = anchor.name, self._tracks(anchor, near, is_blind)
            is_taught = is_faithful and attempt == 0 and np.abs(options[0, 0] - near).max() < settings.SAME_BRANCH
            if along is not None and times is not None and (is_taught or is_blind):
                track = options[0]
                shares = ((times - time) / (end - time))[:, None]
                path = along + (q - along[0]) * (1 - shares) + (track[0] - near) * shares
                legs.append(_Leg(times, path, along))
            else:
                way, track = (
                    (np.array([q, options[0, 0]]), options[0]) if is_blind else self._way(stage, end, q, options, name)
                )
                is_faithful &= np.abs(track[0] - near).max() < 3 * settings.SAME_BRANCH
                legs.append(self._leg(way, time, end, attempt, times if is_shaped else None, along))
            q, time = track[0], end
        return legs, track if ahead else None, is_faithful and is_shaped

    def _tracks(self, anchor: Anchor, near: Floats, is_blind: bool) -> Floats:
        """(C, P, joints). Work that ends at a goal in joints is followed back from there."""
        goal, robot = self._request.goal, self._request.robot
        if goal and goal.joints and anchor.is_work and anchor.times[-1] >= self._course.span[1]:
            poses, weights = anchor.poses[::-1].copy(), anchor.weights[::-1].copy()
            return follow(robot, np.array([goal.joints]), poses, weights, _IK_STEPS)[0][:, ::-1]
        if is_blind:
            return follow(robot, near[None], anchor.poses, anchor.weights, 4 * _IK_STEPS)[0]
        time = float(anchor.times[0])
        if time not in self._options:
            self._options[time] = Options(self._request, self._margins, anchor, near)
        return self._options[time].more()

    def _way(self, stage: Stage, end: float, q: Floats, options: Floats, name: str) -> tuple[Floats, Floats]:
        """A free polyline from `q` to one of the tracks that have been offered, and that track."""
        request, margins = self._request, self._margins
        origin = self._stopping_point(q) if q is self._start or (q == self._start).all() else q
        known = self._searches.get(end)
        if known is None or (known[0] != origin).any():
            mode = int(margins.modes_at(np.array([(stage.begin + end) / 2]))[0])
            least = margins.beside(np.vstack([origin, options[:, 0]]), np.full(len(options) + 1, mode)).min(axis=0)
            search = Search(margins.checker, mode, origin, least, request.rng, steady=self._steady(stage))
            known = self._searches[end] = origin, search, []
        _, search, offered = known
        new = [track for track in options if not any((track[0] == old[0]).all() for old in offered[-len(options) :])]
        offered += new
        found = search.connect(
            np.array([track[0] for track in new]).reshape(-1, len(q)), request.deadline, effort=settings.SEARCH_EFFORT
        )
        if found is None:
            cause = "obstacles seem" if request.scene.obstacles else "the arm's own links and limits seem"
            message = f"No way to {name[0].lower()}{name[1:]} was found in the time given: {cause} to wall it in."
            raise DeadEndError(Failure("blocked", message, stage=stage.name))
        way, chosen = found
        return way if origin is q else np.vstack([q, way]), offered[chosen]

    def _stopping_point(self, q: Floats) -> Floats:
        """Where an arm that starts in motion can come to rest, going straight on."""
        robot, resumes = self._request.robot, self._request.query.resumes
        if resumes is None or not resumes.velocity.any():
            return q
        ahead = resumes.velocity * 0.8 * float((np.abs(resumes.velocity) / robot.max_acceleration).max())
        return np.asarray(np.clip(q + ahead, np.minimum(q, robot.lower), np.maximum(q, robot.upper)))

    def _steady(self, stage: Stage) -> tuple[Floats, Floats] | None:
        corridor = self._course.corridor
        if not stage.is_steady:
            return None
        sample = int(corridor.times.searchsorted((stage.begin + stage.end) / 2))
        return corridor.wanted[sample], corridor.bounds[sample]

    def _leg(
        self, way: Floats, begin: float, end: float, attempt: int, times: Floats | None, taught: Floats | None
    ) -> _Leg:
        """A polyline on the clock, at the given `times` or at its own, which get denser with each attempt."""
        lengths = np.zeros(len(way))
        lengths[1:] = np.sqrt(np.square(way[1:] - way[:-1]).sum(axis=1) + 1e-18).cumsum()
        if times is None:
            least = max(settings.LEAST_SEGMENTS // max(len(self._course.waypoints) - 1, 1), 4)
            count = min(
                max(lengths[-1] / settings.KNOT_SPACING, least) * (1 + attempt / 2),
                settings.MOST_SEGMENTS * (1 + attempt / 8),
            )
            times, taught = begin + np.arange(int(count) + 1) * ((end - begin) / int(count)), None
            times[-1] = end
        u = (times - begin) / (end - begin)
        path = interpolated((u * u * (3 - 2 * u) if self._course.is_eased else u) * lengths[-1], lengths, way)
        return _Leg(times, path, path if taught is None else taught)
