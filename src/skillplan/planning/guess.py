"""Initial guesses for a course: inverse kinematics through its work and its targets, and ways between them."""

from __future__ import annotations

from itertools import takewhile
from typing import NamedTuple

import numpy as np

from skillplan.geometry.arrays import Floats
from skillplan.geometry.polylines import arc_lengths, interpolated, joined_up
from skillplan.planning import settings
from skillplan.planning.anchors import Anchor, Options
from skillplan.planning.course import Course, Stage, Waypoint
from skillplan.planning.margins import Margins
from skillplan.planning.query import Request
from skillplan.planning.ways import Ways
from skillplan.search.ik import follow


class Piece(NamedTuple):
    """The guess for one stage: a polyline in joint space, and the knots of the spline that is to follow it."""

    knots: Floats
    times: Floats  # (N,) nominal
    path: Floats  # (N, joints)
    centre: Floats | None  # (N, joints) the motion that the smoothness prior takes for granted, if any
    is_shaped: bool = False  # whether the knots are those of the stage's prior
    is_proven: bool = False  # whether the spline of the guess itself is proven free, with a stop at each corner


class Guesser:
    """Makes one guess after another."""

    def __init__(self, request: Request, course: Course, margins: Margins, start: Floats) -> None:
        self._request, self._course, self._margins, self._start = request, course, margins, start
        self._options: dict[float, Options] = {}
        self._ways = Ways(request, course, margins)
        self._as_taught: set[float] = set()  # the ends of the legs that have been guessed so

    def guess(self, attempt: int, *, is_blind: bool = False) -> list[Piece]:
        """Travel follows the skill once, first if that is nearly free. Otherwise it goes round, at last with no prior.

        A guess that `is_blind` follows the course whatever is in the way, to show what that is.
        """
        stages, q, pieces = self._course.stages, self._start, []
        work: Floats | None = None  # what is left of the track through the work that travel has led to
        for index, stage in enumerate(stages):
            if stage.is_work:
                assert stage.knots is not None
                track = self._followed(q, stage)[0] if work is None else work[: len(stage.knots)]
                work = None if work is None else work[len(track) - 1 :]
                piece = Piece(stage.knots, stage.knots, track, track)
            else:
                ahead = list(takewhile(lambda later: later.is_work, stages[index + 1 :]))
                piece, work = self._travel(stage, ahead, q, attempt, is_blind)
            pieces.append(piece)
            q = piece.path[-1]
        return pieces

    def _followed(self, q: Floats, stage: Stage) -> tuple[Floats, bool]:
        """A track from `q` through a stage's poses, blind to obstacles, and whether it keeps to them."""
        assert stage.poses is not None and stage.weights is not None
        enough = settings.TOLERANCE_METRES / 2  # near a singularity, the tolerance spares the joints a wild turn
        paths, errors = follow(self._request.robot, q[None], stage.poses, stage.weights, settings.IK_STEPS, enough)
        paths[0, 0] = q
        return paths[0], max(errors[0, 1:].tolist()) < settings.TOLERANCE_METRES

    def _travel(
        self, stage: Stage, ahead: list[Stage], q: Floats, attempt: int, is_blind: bool
    ) -> tuple[Piece, Floats]:
        """Through the stage's targets and on to the work `ahead`. Also gives that work's track."""
        knots = stage.knots if stage.prior and attempt < settings.TRIES else None
        taught, is_faithful = (None, False) if knots is None else self._followed(q, stage)
        is_proven = attempt >= settings.TRIES and attempt % 2 == 1 and not is_blind
        legs, time, track = [], stage.begin, q[None]
        for stop in self._stops(stage, ahead):
            end = stop.time if stop else stage.end
            times, along = knots, taught
            if knots is not None and taught is not None and (time, end) != (stage.begin, stage.end):
                times = np.concatenate([[time], knots[(knots > time) & (knots < end)], [end]])
                along = interpolated(times, knots, taught)
            near = q if along is None else along[-1]
            name, tracks = self._tracks(stop, ahead, near, is_blind)
            path, track = None, tracks[0]
            if times is not None and along is not None and (is_blind or (is_faithful and end not in self._as_taught)):
                path = self._along(times, along, q, track[0], is_blind, may_be_deep=attempt > 0)
                self._as_taught.update([end] if path is not None else ())
            if path is None:
                way = np.array([q, track[0]])
                if not is_blind:
                    way, track = self._ways.find(stage, (time, end), q, tracks, name, proven=is_proven)
                is_faithful = is_faithful and np.abs(track[0] - near).max() < 3 * settings.SAME_BRANCH
                if is_proven:  # a cubic B-spline runs straight between control points that are each given three times
                    times, path = np.linspace(time, end, 3 * len(way)), np.repeat(way, 3, axis=0)
                else:
                    times, path = self._on_clock(way, (time, end), attempt, times)
            assert times is not None
            legs.append((times, path, path if along is None else along))
            q, time = track[0], end
        times, path, centre = legs[0] if len(legs) == 1 else map(joined_up, zip(*legs))
        own = times if knots is None else knots
        return Piece(own, times, path, centre if is_faithful else None, knots is not None, is_proven), track

    def _stops(self, stage: Stage, ahead: list[Stage]) -> list[Waypoint | None]:
        """The targets within a stage, then its end: a target there, or else None."""
        stops = [each for each in self._course.waypoints if stage.begin < each.time <= stage.end]
        if stops and stops[-1].time == stage.end and not ahead:
            return list(stops)
        return [*(each for each in stops if each.time < stage.end), None]

    def _tracks(self, stop: Waypoint | None, ahead: list[Stage], near: Floats, is_blind: bool) -> tuple[str, Floats]:
        """The name of what travel leads to, and tracks (C, P, joints) through it."""
        course, goal, robot = self._course, self._request.goal, self._request.robot
        if stop and stop.target.joints:
            return stop.name, np.array([[stop.target.joints]])
        anchor = Anchor.of_target(stop, course) if stop else Anchor.of_work(ahead) if ahead else Anchor.of_end(course)
        if goal and goal.joints and anchor.times[-1] >= course.span[1]:  # work that is followed back from its goal
            poses, weights = anchor.poses[::-1].copy(), anchor.weights[::-1].copy()
            return anchor.name, follow(robot, np.array([goal.joints]), poses, weights, settings.IK_STEPS)[0][:, ::-1]
        if is_blind:
            return anchor.name, follow(robot, near[None], anchor.poses, anchor.weights, 4 * settings.IK_STEPS)[0]
        time = float(anchor.times[0])
        if time not in self._options:
            self._options[time] = Options(self._request, self._margins, anchor, near)
        return anchor.name, self._options[time].more()

    def _along(
        self, times: Floats, taught: Floats, first: Floats, last: Floats, is_blind: bool, *, may_be_deep: bool
    ) -> Floats | None:
        """The taught track, bent to its ends; None if it leads to another branch or deep into an obstacle."""
        shifts = np.array([first - taught[0], last - taught[-1]])
        path = taught + interpolated(times, times[:: len(times) - 1].copy(), shifts)
        if is_blind:
            return path
        is_near = np.abs(shifts[1]).max() < settings.SAME_BRANCH
        return path if is_near and (may_be_deep or not self._margins.is_deep(path, times[len(times) // 2])) else None

    def _on_clock(
        self, way: Floats, span: tuple[float, float], attempt: int, times: Floats | None
    ) -> tuple[Floats, Floats]:
        """A polyline at the given `times`, or else at its own, which get denser with each attempt."""
        lengths, (begin, end) = arc_lengths(way), span
        if times is None:
            least = max(settings.LEAST_SEGMENTS // max(len(self._course.waypoints) - 1, 1), 4)
            count = max(float(lengths[-1]) / settings.KNOT_SPACING, least) * (1 + attempt / 2)
            count = int(min(count, settings.MOST_SEGMENTS * (1 + attempt / 8)))
            times = np.array([begin + (end - begin) * i / count for i in range(count)] + [end])
        u = (times - begin) / (end - begin)
        return times, interpolated((u * u * (3 - 2 * u) if self._course.is_eased else u) * lengths[-1], lengths, way)
