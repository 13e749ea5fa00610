"""Our own scene format, as the dicts and lists that JSON and YAML hold."""

from typing import Any

from skillplan.errors import SkillplanError
from skillplan.geometry.pose import NO_TURN, Pose
from skillplan.geometry.shapes import Box, Cylinder, Sphere
from skillplan.scene.scene import Scene


def scene_from_dict(document: Any) -> Scene:
    return Scene([_obstacle(entry) for entry in document["obstacles"]], document.get("allowed_contacts", ()))


def _obstacle(entry: Any) -> Box | Sphere | Cylinder:
    pose, name = Pose(entry["position"], entry.get("quat_xyzw", NO_TURN)), entry.get("name", "")
    if entry["type"] == "box":
        return Box(entry["size"], pose=pose, name=name)
    if entry["type"] == "sphere":
        return Sphere(entry["radius"], pose=pose, name=name)
    if entry["type"] == "cylinder":
        return Cylinder(entry["radius"], entry["length"], pose=pose, name=name)
    raise SkillplanError(f"Unknown obstacle type {entry['type']!r}.")
