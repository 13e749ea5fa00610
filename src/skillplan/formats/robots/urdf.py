"""A URDF as a `Description`. urdf_parser_py does the parsing; this file holds what the values mean."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any
from xml.etree import ElementTree

from urdf_parser_py import urdf

from skillplan.errors import SkillplanError, listing
from skillplan.formats.documents import likely_meant
from skillplan.formats.robots.links import link_geometry, pose_of
from skillplan.formats.robots.packages import PackageFinder
from skillplan.formats.robots.urdf_dynamics import inertia_of, with_urdf_limits
from skillplan.geometry.arrays import checked_array, checked_size
from skillplan.geometry.pose import Pose
from skillplan.robot.description import Description, Joint, Mimic

MOST_LINKS = 2_000

_CAPSULES = ("capsule", "drake:capsule")
_LIMITS = {
    "limit": ("lower", "upper", "velocity", "effort", "acceleration", "deceleration", "jerk", "drake:acceleration"),
    "safety_controller": ("soft_lower_limit", "soft_upper_limit"),
    "position_based_velocity_limits": ("velocity_offset", "deceleration_limit"),
}
# element -> (attributes, children) that bear on planning
_USED: dict[str, tuple[tuple[str, ...], tuple[str, ...]]] = {
    "robot": (("name",), ("link", "joint")),
    "link": (("name",), ("collision", "visual")),
    "collision": ((), ("origin", "geometry")),
    "visual": ((), ("origin", "geometry")),
    "geometry": ((), ("box", "sphere", "cylinder", "mesh", *_CAPSULES)),
    "box": (("size",), ()),
    "sphere": (("radius",), ()),
    **dict.fromkeys(("cylinder", *_CAPSULES), (("radius", "length"), ())),
    "mesh": (("filename", "scale"), ()),
    "origin": (("xyz", "rpy", "quat_xyzw"), ()),
    "joint": (("name", "type"), ("origin", "axis", "parent", "child", "mimic", *_LIMITS)),
    "axis": (("xyz",), ()),
    "parent": (("link",), ()),
    "child": (("link",), ()),
    **{tag: (attributes, ()) for tag, attributes in _LIMITS.items()},
    "mimic": (("joint", "multiplier", "offset"), ()),
}
_REPEATABLE = ("link", "joint", "collision", "visual")
# Elsewhere a vendor may add what it likes; in these, anything unknown would change a shape or a pose.
_CLOSED = ("geometry", "origin", "axis", "box", "sphere", "cylinder", *_CAPSULES)
_JOINT_KINDS = ("revolute", "continuous", "prismatic", "fixed")
_FREE_KINDS = ("floating", "planar")  # of a mobile base or a loose object, which stay at the joint's origin


def describe(root: ElementTree.Element, finder: PackageFinder) -> Description:
    if root.tag != "robot" or not 0 < len(root.findall("link")) <= MOST_LINKS:
        raise SkillplanError(f"It is not a URDF: a <robot> element with 1 to {MOST_LINKS:,} <link> elements.")
    names, collision, visual, inertias = [], {}, {}, {}
    for element in (child for child in _children(root, "The robot") if child.tag == "link"):
        name = element.get("name")
        if name is None:
            raise SkillplanError("A <link> has no name.")
        names.append(name)
        link = _pruned(element, f"Link {name!r}")
        if geometry := link_geometry(name, _shapes(link, "collision"), finder):
            collision[name] = geometry
        if geometry := link_geometry(name, _shapes(link, "visual"), finder, exact=False):
            visual[name] = geometry
        if inertia := inertia_of(element):
            inertias[name] = inertia
    joints = [_joint(element) for element in root.findall("joint")]
    if "world" not in names and any(joint.parent == "world" for joint in joints):  # Drake's has no <link>
        names.insert(0, "world")
    _check_tree(names, joints)
    name = root.get("name", "robot")
    return Description(name, tuple(names), _with_idle_mimics_fixed(joints), collision, visual, inertias=inertias)


def _children(element: ElementTree.Element, owner: str) -> list[ElementTree.Element]:
    """The children that bear on planning, having made sure that nothing else was meant to."""
    attributes, tags = _USED[element.tag]
    for found, known in ((element.attrib, attributes), ([child.tag for child in element], tags)):
        for word in set(found).difference(known, ["name"]):
            if meant := likely_meant(word, known):
                raise SkillplanError(f"{owner} has {word!r} in <{element.tag}>; did you mean {meant!r}?")
            if element.tag in _CLOSED or word in ("collision", "geometry", "scale"):
                raise SkillplanError(f"{owner} has {word!r} in <{element.tag}>, which takes {listing(known)}.")
    for child in element:
        if child.tag not in (*tags, "gazebo") and child.find(".//collision/geometry") is not None:
            raise SkillplanError(f"{owner} has a <collision> inside <{child.tag}>, where it would have no effect.")
    children = [child for child in element if child.tag in tags]
    for tag in _repeated(child.tag for child in children):
        if tag not in _REPEATABLE:
            raise SkillplanError(f"{owner} has more than one <{tag}> in <{element.tag}>.")
    return children


def _pruned(element: ElementTree.Element, owner: str) -> ElementTree.Element:
    """A copy without inertia, materials and vendors' additions, whose flaws are no reason to refuse a robot."""
    attributes = {name: value for name, value in element.items() if name in _USED[element.tag][0]}
    copy = ElementTree.Element(element.tag, attributes)
    for child in _children(element, owner):
        if child.tag != "visual" or any(shape.tag in _USED["geometry"][1] for shape in child.findall("geometry/*")):
            copy.append(_pruned(child, owner))
    return copy


def _parsed(kind: Any, element: ElementTree.Element, owner: str) -> Any:
    try:
        return kind.from_xml_string(ElementTree.tostring(element))
    except Exception as error:  # the library raises bare Exceptions and assertions
        raise SkillplanError(f"{owner} is malformed: {' '.join(str(error).split())}.") from error


def _shapes(link: ElementTree.Element, tag: str) -> list[tuple[Any, Pose]]:
    """The geometry of each <collision> or <visual>, and its pose. A capsule is a cylinder and two balls."""
    owner, shapes = f"Link {link.get('name')!r}", []
    for element in link.findall(tag):
        pose = _taken_origin(element, owner)
        capsules = [shape for shape in element.findall("geometry/*") if shape.tag in _CAPSULES]
        for capsule in capsules:
            capsule.tag = "cylinder"
        shape = _parsed(urdf.Collision if tag == "collision" else urdf.Visual, element, owner).geometry
        shapes.append((shape, pose))
        if capsules:
            shapes += [(urdf.Sphere(shape.radius), pose @ Pose((0, 0, end * shape.length))) for end in (-0.5, 0.5)]
    return shapes


def _taken_origin(element: ElementTree.Element, owner: str) -> Pose:
    """The element's <origin>, which is removed from it, since the library knows no quaternions."""
    origin = element.find("origin")
    if origin is not None:
        element.remove(origin)
    return pose_of(origin, owner)


def _joint(element: ElementTree.Element) -> Joint:
    owner, kinds = f"Joint {element.get('name')!r}", _JOINT_KINDS + _FREE_KINDS
    if element.get("type") not in kinds:
        raise SkillplanError(f"{owner} has the type {element.get('type')!r}; the types are {listing(kinds)}.")
    element = _pruned(element, owner)
    origin = _taken_origin(element, owner)
    without_limits = ElementTree.Element("joint", element.attrib)
    without_limits.extend(child for child in element if child.tag not in _LIMITS)
    parsed = _parsed(urdf.Joint, without_limits, owner)
    joint = Joint(
        parsed.name, "fixed" if parsed.type in _FREE_KINDS else parsed.type, parsed.parent, parsed.child, origin
    )
    if joint.kind == "fixed":
        return joint
    x, y, z = checked_array(parsed.axis or joint.axis, f"The axis of joint {joint.name!r}", (3,)).tolist()
    length = checked_size(math.hypot(x, y, z), f"The length of the axis of joint {joint.name!r}")
    joint = replace(joint, axis=(x / length, y / length, z / length), mimic=_mimic(parsed.mimic, owner))
    return with_urdf_limits(joint, element)


def _mimic(mimic: Any, owner: str) -> Mimic | None:
    if mimic is None:
        return None
    factors = [1.0 if mimic.multiplier is None else mimic.multiplier, mimic.offset or 0.0]
    return Mimic(mimic.joint, *checked_array(factors, f"{owner}'s <mimic>", (2,)).tolist())


def _with_idle_mimics_fixed(joints: Sequence[Joint]) -> tuple[Joint, ...]:
    """A joint that mimics a fixed one never moves either."""
    values = {joint.name: 0.0 for joint in joints if joint.kind == "fixed"}
    while idle := {j.name: j.mimic for j in joints if j.mimic and j.mimic.source in values and j.name not in values}:
        values |= {name: mimic.multiplier * values[mimic.source] + mimic.offset for name, mimic in idle.items()}
    return tuple(j.fixed_at(values[j.name]) if j.mimic and j.name in values else j for j in joints)


def _check_tree(links: Sequence[str], joints: Sequence[Joint]) -> None:
    for problem, names in (
        ("Two links are named", links),
        ("Two joints are named", [joint.name for joint in joints]),
        ("Two joints have the child link", [joint.child for joint in joints]),
    ):
        for name in _repeated(names):
            raise SkillplanError(f"{problem} {name!r}.")
    children: dict[str, list[str]] = {link: [] for link in links}
    known = {joint.name for joint in joints}
    for joint in joints:
        for link in (joint.parent, joint.child):
            if link not in children:
                raise SkillplanError(f"Joint {joint.name!r} names the link {link!r}; the links are {listing(links)}.")
        if joint.mimic and joint.mimic.source not in known:
            raise SkillplanError(f"Joint {joint.name!r} mimics {joint.mimic.source!r}, which is no joint.")
        children[joint.parent].append(joint.child)
    reached = sorted(set(links).difference(joint.child for joint in joints))
    if len(reached) > 1:
        raise SkillplanError(f"The links must form one tree, but no joint leads to any of {listing(reached)}.")
    for link in reached:  # grows as it is walked
        reached.extend(children[link])
    if len(reached) < len(links):
        raise SkillplanError(f"The joints form a loop through {listing(sorted(set(links).difference(reached)))}.")


def _repeated(names: Iterable[str]) -> list[str]:
    return [name for name, count in Counter(names).items() if count > 1]
