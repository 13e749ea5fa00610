"""A skill's objects and a scene's obstacles: those of one name are one thing."""

from __future__ import annotations

import numpy as np

from skillplan.geometry.pose import Pose
from skillplan.scene.scene import Scene
from skillplan.skill.skill import Skill
from skillplan.task.clamping import TOUCH


def objects_in(skill: Skill, scene: Scene) -> dict[str, Pose]:
    """The skill's objects where the scene has them."""
    return {name: scene.obstacles[scene.index(name)].pose for name in skill.objects if name in scene.names}


def with_loads(scene: Scene, skill: Skill) -> Scene:
    """The scene with each object that a placed skill carries, in the shape that it had in the teaching scene.

    One that the scene has is left alone, and so is one whose place is taken: that may be the same thing under
    another name.
    """
    added = {}
    for handling in filter(None, (route.handling for route in skill.routes)):
        absent = {hold.object for hold in handling.holds if hold.loose} & skill.objects.keys() - set(scene.names)
        if absent and isinstance(taught := handling.scene, Scene):
            shapes = [each.moved(skill.objects[each.name]) for each in taught.obstacles if each.name in absent]
            added.update({s.name: s for s in shapes if scene.distance(np.array(s.pose.position))[0] > TOUCH})
    return Scene([*scene.obstacles, *added.values()], scene.allowed_contacts) if added else scene
