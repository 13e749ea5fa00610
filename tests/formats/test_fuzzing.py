"""Damaged files either load or get one of our own messages; never an exception from deep inside a reader."""

import copy
import os
import random
from contextlib import suppress
from xml.etree import ElementTree

import pytest

import skillplan as sp
from skillplan import demo
from skillplan.cli import values
from skillplan.formats.robots.packages import PackageFinder
from skillplan.formats.robots.urdf import describe
from skillplan.formats.trajectories.message import from_fields, from_messages

ROUNDS = int(os.environ.get("SKILLPLAN_FUZZ_ROUNDS", "400"))
ODD_VALUES = [
    *(None, True, 0, -1, 2.5, 1e308, 10**400, float("nan"), float("inf")),
    *("", "a", "1", "\0", "box", b"x"),
    *([], [[]], [1, [2]], [0, 0, 0], ["a", "b"], [None], {}, {1: 2}, {"x": {}}, [{}]),
]
POSE = {"position": {"x": 1, "y": 0, "z": 0}, "orientation": [0, 0, 0, 1]}
TRIANGLE = [[0, 0, 0], [1, 0, 0], [0, 1, 0]]
NATIVE = {
    "units": "m",
    "obstacles": [
        {"type": "box", "name": "a", "position": [0, 0, 1], "quat_xyzw": [0, 0, 0, 1], "size": [1, 1, 1]},
        {"type": "cylinder", "position": [0, 0, 1], "radius": 1, "length": 1},
        {"type": "mesh", "vertices": TRIANGLE, "faces": [[0, 1, 2]]},
        {"type": "cloud", "points": TRIANGLE, "resolution": 0.1},
        {"type": "grid", "values": [[[1, 1], [1, 1]], [[1, 1], [1, 1]]], "resolution": 0.1},
    ],
    "allowed_contacts": [["hand", "a"]],
}
MOVEIT = {
    "robot_state": {"multi_dof_joint_state": {"transforms": [{"translation": [0, 0, 0]}]}},
    "fixed_frame_transforms": [{"header": {"frame_id": "world"}, "child_frame_id": "f", "transform": POSE}],
    "allowed_collision_matrix": {"entry_names": ["hand", "a"], "entry_values": [[False, True], [True, False]]},
    "link_padding": [{"padding": 0}],
    "world": {
        "collision_objects": [
            {
                "id": "a",
                "header": {"frame_id": "f"},
                "pose": POSE,
                "operation": 0,
                "primitives": [{"type": 1, "dimensions": [1, 1, 1]}, {"type": "cone", "dimensions": [1, 1]}],
                "meshes": [{"vertices": TRIANGLE, "triangles": [{"vertex_indices": [0, 1, 2]}]}],
                "mesh_poses": [POSE],
                "planes": [{"coef": [0, 0, 1, 0]}],
            }
        ]
    },
}
JOINT_TRAJECTORY = {
    "joint_names": ["a", "b"],
    "points": [
        {"positions": [t, 1], "velocities": [0, 0], "time_from_start": {"sec": t, "nanosec": 5}} for t in (0, 1)
    ],
}
TARGET = {"pose": [0, 0, 0, 0, 0, 0, 1], "phase": 0.5, "tolerance": "0.1"}


def places(node):
    for key in node if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from places(node[key])


def damaged(document, chance):
    document = copy.deepcopy(document)
    parent, key = chance.choice(list(places(document)))
    if chance.random() < 0.15:
        del parent[key]
    else:
        parent[key] = chance.choice(ODD_VALUES)
    return document


@pytest.mark.parametrize(
    ("read", "document"),
    [
        (sp.Scene.from_dict, NATIVE),
        (sp.Scene.from_dict, MOVEIT),
        (lambda message: from_messages(from_fields(message), None, None), JOINT_TRAJECTORY),
        (values.target, TARGET),
    ],
    ids=["scene", "moveit", "trajectory", "target"],
)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_documents(read, document):
    read(document)
    chance, loaded = random.Random(0), 0
    for _ in range(ROUNDS):
        with suppress(sp.SkillplanError):
            read(damaged(document, chance))
            loaded += 1
    assert 0 < loaded < ROUNDS


def test_urdf():
    chance, loaded = random.Random(0), 0
    for _ in range(ROUNDS // 4):
        root = ElementTree.parse(demo.URDF).getroot()
        element = chance.choice(list(root.iter()))
        key = chance.choice([*element.attrib, None])
        if key is None:
            element[:] = chance.choice([element[1:], element[:] * 2, [copy.deepcopy(chance.choice(list(root.iter())))]])
        elif chance.random() < 0.2:
            del element.attrib[key]
        else:
            element.set(
                key, chance.choice(["", "nan", "inf inf inf", "-1", "0 0 0", "1e308 1e308 1e308", "base", "1,2"])
            )
        with suppress(sp.SkillplanError):
            description = describe(root, PackageFinder(demo.URDF.parent))
            shapes = [shape for geometry in description.collision.values() for shape in geometry.read()]
            assert len(shapes) == len(root.findall(".//collision"))
            loaded += 1
    assert 0 < loaded < ROUNDS // 4
