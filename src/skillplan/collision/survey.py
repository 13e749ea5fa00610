"""Random poses show which of a robot's links touch by design, and how much room the others have."""

import numpy as np

from skillplan.collision.model import Model
from skillplan.collision.pairs import candidate_pairs, may_touch_by_design, meet_at_one_joint, scene_checks
from skillplan.collision.queries import find_contacts, new_workspace
from skillplan.robot.robot import Robot
from skillplan.scene.scene import Scene

_POSES = 300
_FIRST_POSES = 10  # which show most pairs to have ample room
_TOUCHING = 0.001  # m
_AMPLE = 0.1  # m; links that are ever this far apart have no limit to their room
_USUAL = 0.25  # the share of poses in which links must touch for their design to be suspected


def survey(robot: Robot) -> Model:
    """The robot's model, with its checks."""
    model, pairs = Model(robot), candidate_pairs(robot)
    lower, upper = np.nan_to_num(robot.lower, neginf=-np.pi), np.nan_to_num(robot.upper, posinf=np.pi)
    poses = np.random.default_rng(0).uniform(lower, upper, (_POSES, len(lower)))
    poses[0] = np.clip(0, lower, upper)
    space = new_workspace(model.plain_checks(pairs).arm, Scene())
    widest = find_contacts(space, poses[:_FIRST_POSES], _AMPLE, 0)[0].max(axis=0)
    gaps = find_contacts(space, poses, np.where(widest < _AMPLE, _AMPLE, _TOUCHING), 0)[0]
    widest, touches = np.maximum(widest, gaps.max(axis=0)), gaps < _TOUCHING
    is_usual = (touches.mean(axis=0) >= _USUAL) | touches[0]

    room = dict.fromkeys(scene_checks(robot), np.inf)
    for pair, gap, usual in zip(pairs, widest, is_usual):
        if usual and may_touch_by_design(robot, *pair):
            if gap < _TOUCHING or (robot.description.rules is None and meet_at_one_joint(robot, *pair)):
                continue
            model.usual_contacts.add(pair)
        room[pair] = gap if gap < _AMPLE else np.inf
    model.plain = model.plain_checks(list(room), np.array(list(room.values())))
    return model
