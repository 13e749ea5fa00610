"""A route as one robot's hand would have done it in the teaching scene, which shows the contacts that are meant."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from skillplan.collision.checker import Checker
from skillplan.geometry.pose import IDENTITY, Pose
from skillplan.geometry.shapes import Shape
from skillplan.scene.scene import Scene
from skillplan.skill.handling.gripper import Hold, names_gripper
from skillplan.skill.handling.record import Handling
from skillplan.skill.handling.transforms import angles, pose_of, poses_at
from skillplan.skill.lengths import norms
from skillplan.skill.route import Route
from skillplan.task.clamping import GIVE, TOUCH
from skillplan.task.cues import Contacts, Cues, Span, gripping, holds_of
from skillplan.task.enactment import Enactment
from skillplan.task.flying import TOOL_POINT, joints_at
from skillplan.task.grips import Grip, back_off, other_grasps, turnable
from skillplan.task.hand import Hand
from skillplan.task.props import Props, radius_of
from skillplan.task.world import WorldState, with_objects

_PUSH_STRIDE = 0.01  # m by which a pushed object moves within one mode
_MOST_PUSH_MODES = 60
_USUAL_RADIUS = 0.2  # m, of an object whose shape is unknown
# Deeper overlaps were not demonstrated: they show that this hand does not fit where the teacher's did.
_DEEPEST_PRESS, _DEEPEST_GRAZE = 0.02, 0.004  # m, in general and around a loose load
_AJAR = 0.05  # of the stroke: fingers that never move, and are closed by more, keep hold of a load


@dataclass(frozen=True, eq=False)
class Rehearsal:
    """All of a script that does not depend on where the objects are."""

    cues: Cues
    grips: tuple[Grip, ...]


def rehearse(route: Route, hand: Hand, scene: Scene | None, state: WorldState) -> Rehearsal:
    """`scene` is the teaching scene, with its objects anywhere. Of `state`, only a load in the hand counts."""
    handling, cues = route.handling, _cues(route, hand, scene, state)
    if handling is None or route.orientations is None:
        return Rehearsal(cues, ())
    turns = (IDENTITY, hand.symmetry.turn) if hand.symmetry else (IDENTITY,)
    grips = [Grip(first, last, turns, tuple(range(len(turns)))) for first, last in turnable(route, cues)]
    if scene is None:
        return Rehearsal(cues, tuple(grips))
    scene = with_objects(scene, handling.objects)
    offsets, props = dict.fromkeys(range(len(route.stages)), IDENTITY), Props(hand, scene)
    gaps = _gaps(route, handling, cues, props, offsets)
    for index, grip in enumerate(grips):
        first, last = route.stages[grip.first].first, route.stages[grip.last].last
        holds = [hold for hold in cues.holds if first <= hold.span(len(route.phases))[0] < last]
        back = back_off(hand, [found for cut, found in gaps.items() if first <= cut < last], holds) or IDENTITY
        offsets.update(dict.fromkeys(range(grip.first, grip.last + 1), back))
        others = other_grasps(hand, handling, scene, holds) if cues.holds == handling.holds else []
        sides = [back, *(other @ back for other in others)]
        grips[index] = grip._replace(alternatives=tuple(side @ turn for side in sides for turn in turns))
    if any(offset is not IDENTITY for offset in offsets.values()):
        gaps = _gaps(route, handling, cues, props, offsets)
    twins = hand.symmetry.twins if hand.symmetry and grips else {}
    taught = {cut: _meant(route, handling, cues, cut, found, twins) for cut, found in gaps.items()}
    # A real load may slide or bounce past what would stop it here, so later falls are compared with these.
    rehearsed = tuple(replace(hold, drop=props.falls.get(hold, hold.drop)) for hold in cues.holds)
    return Rehearsal(replace(cues, taught=taught, holds=rehearsed), tuple(grips))


def _cues(route: Route, hand: Hand, scene: Scene | None, state: WorldState) -> Cues:
    handling, step = route.handling or Handling(np.empty((0, 7))), route.duration / (len(route.phases) - 1)
    gripper, holds = handling.gripper, handling.holds
    if told := gripping(hand, route.channels, step, gripper, state):
        if told != (gripper, handling.sense):
            holds = holds_of(route.channels[told[0]], step, told[1])
        gripper, drive = told[0], hand.drive(told[0])
        if state.loads and not holds and drive and drive.share(route.channels[gripper][0]) > _AJAR:
            holds = (Hold(None, None, loose=True),)
    elif state.loads and (
        steady := [name for name in route.channels if name in state.channels and names_gripper(name)]
    ):
        gripper, before = steady[0], state.channels[steady[0]]  # it never switches, and holds on if it stays as it was
        holds = (Hold(None, None, loose=True),) * math.isclose(
            route.channels[gripper][0], before, rel_tol=0.2, abs_tol=0.005
        )
    in_hand = None
    if holds and holds[0].closing is None and holds[0].object in handling.objects:
        name = str(holds[0].object)
        in_hand = name, pose_of(handling.tool[0]).inverse() @ handling.objects[name]
    spans = tuple(Span(stage.first, stage.last, stage.kind == "work") for stage in route.stages)
    return Cues(route.phases, route.channels, gripper, holds, spans, _push_cuts(handling, scene), in_hand=in_hand)


def _push_cuts(handling: Handling, scene: Scene | None) -> frozenset[int]:
    """Support states between which no point of a pushed object moves much more than `_PUSH_STRIDE`."""
    steps = np.zeros(max(len(handling.tool) - 1, 0))
    for name, first, poses in handling.motions:
        shape = scene.obstacles[scene.index(name)] if scene and name in scene.names else None
        radius = radius_of(shape) if isinstance(shape, Shape) else _USUAL_RADIUS
        moves = norms(np.diff(poses[:, :3], axis=0)) + radius * angles(poses[1:], poses[:-1])
        steps[first : first + len(moves)] = np.maximum(steps[first : first + len(moves)], moves)
    cuts = {end for motion in handling.motions for end in (motion.first, motion.last)}
    stride, moved = max(_PUSH_STRIDE, steps.sum() / _MOST_PUSH_MODES), 0.0
    for state, step in enumerate(steps.tolist()):
        if moved + step > stride and moved:
            cuts.add(state)
        moved = step + (0.0 if state in cuts else moved)
    return frozenset(cuts)


def _gaps(route: Route, handling: Handling, cues: Cues, props: Props, offsets: dict[int, Pose]) -> dict[int, Contacts]:
    """For the first support state of each mode of work, the least signed distance of each pair that comes near."""
    hand, scene = props.hand, props.scene
    owners = {state: index for index, stage in enumerate(route.stages) for state in range(stage.first, stage.last + 1)}
    tools = [pose_of(handling.tool[cut]) @ offsets[owners[cut]] for cut in cues.cuts]
    motions = [motion for motion in handling.motions if motion.object in scene.names]
    modes = Enactment(cues, hand, props, WorldState(), tools, motions).modes
    poses, indices = [], []
    for index, (first, last) in enumerate(zip(cues.cuts, cues.cuts[1:])):
        if route.stages[owners[first]].kind == "work":
            rows = poses_at(handling.tool, np.linspace(first, last, 2 * (last - first) + 1))
            poses += [pose_of(row) @ offsets[owners[first]] for row in rows]
            indices += [index] * len(rows)
    gaps: dict[int, Contacts] = {}
    for row, (link, other, _, gap) in (
        Checker(hand.flying, scene, modes).approaches(joints_at(poses), TOUCH, np.array(indices)) if poses else ()
    ):
        found = gaps.setdefault(cues.cuts[indices[row]], {})
        if link != TOOL_POINT:
            found[link, other] = min(gap, found.get((link, other), math.inf))
    return gaps


def _meant(route: Route, handling: Handling, cues: Cues, cut: int, gaps: Contacts, twins: dict[str, str]) -> Contacts:
    """The contacts of the mode that begins at a support state. The fingers may make them either way round."""
    stage, count = next(stage for stage in route.stages if stage.first <= cut < stage.last), len(route.phases)
    holds = [hold for hold in cues.holds if hold.span(count)[0] <= stage.last and hold.span(count)[1] >= stage.first]
    pushed = {motion.object for motion in handling.motions if motion.first < stage.last and motion.last > stage.first}
    handled = {motion.object for motion in handling.motions} | {hold.object for hold in cues.holds}
    # An object that other work handles may lie anywhere by now, so meeting it here was chance.
    bystanders = handled - pushed - {stage.object, *(hold.object for hold in holds)}
    acts = any(
        h.loose and stage.first <= pair[0] < stage.last for h in holds for pair in (h.closing, h.opening) if pair
    )
    contacts: Contacts = {}
    for (link, other), gap in gaps.items():
        deepest = math.inf if pushed & {link, other} else _DEEPEST_GRAZE if acts else _DEEPEST_PRESS
        if {link, other} <= pushed:  # parts of one mechanism, which move as they were recorded
            contacts[link, other] = math.inf
        elif other not in bystanders and -gap < deepest + GIVE:
            for name in (link, twins.get(link, link)):
                contacts[name, other] = max(GIVE + min(max(-gap, 0.0), deepest), contacts.get((name, other), 0.0))
    return contacts
