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
from skillplan.geometry.arrays import checked_array, checked_size
from skillplan.robot.description import Description, Joint, Mimic

MOST_LINKS = 2_000

# element -> (attributes, children) that bear on planning
_USED = {
    "robot": (("name",), ("link", "joint")),
    "link": (("name",), ("collision", "visual")),
    "collision": ((), ("origin", "geometry")),
    "visual": ((), ("origin", "geometry")),
    "geometry": ((), ("box", "sphere", "cylinder", "mesh")),
    "box": (("size",), ()),
    "sphere": (("radius",), ()),
    "cylinder": (("radius", "length"), ()),
    "mesh": (("filename", "scale"), ()),
    "origin": (("xyz", "rpy"), ()),
    "joint": (("name", "type"), ("origin", "axis", "parent", "child", "limit", "mimic")),
    "axis": (("xyz",), ()),
    "parent": (("link",), ()),
    "child": (("link",), ()),
    "limit": (("lower", "upper", "velocity", "effort", "acceleration"), ()),
    "mimic": (("joint", "multiplier", "offset"), ()),
}
_REPEATABLE = ("link", "joint", "collision", "visual")
# Elsewhere a vendor may add what it likes; in these, anything unknown would change a shape or a pose.
_CLOSED = ("geometry", "origin", "axis", "box", "sphere", "cylinder")
_JOINT_KINDS = ("revolute", "continuous", "prismatic", "fixed")


def describe(root: ElementTree.Element, finder: PackageFinder) -> Description:
    if root.tag != "robot" or not 0 < len(root.findall("link")) <= MOST_LINKS:
        raise SkillplanError(f"It is not a URDF: a <robot> element with 1 to {MOST_LINKS:,} <link> elements.")
    links = [_link(element) for element in _children(root, "The robot") if element.tag == "link"]
    joints = tuple(_joint(element) for element in root.findall("joint"))
    names = tuple(link.name for link in links)
    _check_tree(names, joints)
    return Description(
        root.get("name", "robot"),
        names,
        joints,
        {link.name: link_geometry(link.name, link.collisions, finder) for link in links if link.collisions},
        {link.name: link_geometry(link.name, link.visuals, finder, exact=False) for link in links if link.visuals},
    )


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
        if child.tag != "visual" or any(child.find(f"geometry/{kind}") is not None for kind in _USED["geometry"][1]):
            copy.append(_pruned(child, owner))
    return copy


def _parsed(kind: Any, element: ElementTree.Element, owner: str) -> Any:
    try:
        return kind.from_xml_string(ElementTree.tostring(element))
    except Exception as error:  # the library raises bare Exceptions and assertions
        raise SkillplanError(f"{owner} is malformed: {' '.join(str(error).split())}.") from error


def _link(element: ElementTree.Element) -> Any:
    owner = f"Link {element.get('name')!r}"
    return _parsed(urdf.Link, _pruned(element, owner), owner)


def _joint(element: ElementTree.Element) -> Joint:
    owner = f"Joint {element.get('name')!r}"
    if element.get("type") not in _JOINT_KINDS:
        raise SkillplanError(f"{owner} has the type {element.get('type')!r}; the types are {listing(_JOINT_KINDS)}.")
    element = _pruned(element, owner)
    acceleration = "0"
    for limit in element.findall("limit"):
        acceleration = limit.attrib.pop("acceleration", "0")  # newer than the library
        limit.attrib = {"velocity": "0", **limit.attrib, "effort": "0"}
    parsed = _parsed(urdf.Joint, element, owner)
    joint = Joint(parsed.name, parsed.type, parsed.parent, parsed.child, pose_of(parsed.origin, owner))
    if joint.kind == "fixed":
        return joint
    x, y, z = checked_array(parsed.axis or joint.axis, f"The axis of joint {joint.name!r}", (3,)).tolist()
    length = checked_size(math.hypot(x, y, z), f"The length of the axis of joint {joint.name!r}")
    joint = replace(joint, axis=(x / length, y / length, z / length), mimic=_mimic(parsed.mimic, owner))
    return _limited(joint, parsed.limit, acceleration)


def _mimic(mimic: Any, owner: str) -> Mimic | None:
    if mimic is None:
        return None
    factors = [1.0 if mimic.multiplier is None else mimic.multiplier, mimic.offset or 0.0]
    return Mimic(mimic.joint, *checked_array(factors, f"{owner}'s <mimic>", (2,)).tolist())


def _limited(joint: Joint, limit: Any, acceleration: Any) -> Joint:
    if limit is None:
        if joint.kind != "continuous":
            raise SkillplanError(f"Joint {joint.name!r} is {joint.kind} and so needs a <limit>.")
        return joint
    if joint.kind != "continuous":
        if not limit.lower <= limit.upper:
            raise SkillplanError(f"Joint {joint.name!r} has the limits {limit.lower} to {limit.upper}: an empty range.")
        joint = replace(joint, lower=float(limit.lower), upper=float(limit.upper))
    return replace(
        joint,
        max_velocity=_rate_limit(limit.velocity, f"The velocity limit of joint {joint.name!r}"),
        max_acceleration=_rate_limit(acceleration, f"The acceleration limit of joint {joint.name!r}"),
    )


def _rate_limit(value: Any, name: str) -> float:
    """CAD exporters write 0 for a limit that nobody filled in, and some simulators -1."""
    return math.inf if value in (-1, math.inf) else checked_size(value, name, allow_zero=True) or math.inf


def _check_tree(links: Sequence[str], joints: Sequence[Joint]) -> None:
    for problem, names in (
        ("Two links are named", links),
        ("Two joints are named", [joint.name for joint in joints]),
        ("Two joints have the child link", [joint.child for joint in joints]),
    ):
        for name in _repeated(names):
            raise SkillplanError(f"{problem} {name!r}.")
    children: dict[str, list[str]] = {link: [] for link in links}
    movable = {joint.name for joint in joints if joint.kind != "fixed"}
    for joint in joints:
        for link in (joint.parent, joint.child):
            if link not in children:
                raise SkillplanError(f"Joint {joint.name!r} names the link {link!r}; the links are {listing(links)}.")
        if joint.mimic and joint.mimic.source not in movable:
            raise SkillplanError(f"Joint {joint.name!r} mimics {joint.mimic.source!r}, which is no moving joint.")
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
