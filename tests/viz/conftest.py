import pytest

import skillplan as sp
from skillplan import demo, viz


@pytest.fixture(scope="session")
def skill():
    return sp.learn(demo.demonstrations())


@pytest.fixture(scope="session")
def plan(skill):
    """Past the demo's obstacle."""
    return sp.reproduce(skill, demo.robot(), demo.starts()[0], demo.scene())


@pytest.fixture(scope="session")
def crash(skill):
    """The motion that ignores the demo's obstacle, and hits it."""
    blind = sp.reproduce(skill, demo.robot(), demo.starts()[0], demo.scene(obstacle=False))
    return viz.Motion.checked(blind.trajectory, demo.robot(), demo.scene(), skill)


@pytest.fixture(scope="session")
def task():
    """The block goes over the wall, into the tray."""
    taught = demo.pick_and_place
    skill = sp.learn(taught.demonstration(), scenes=taught.teaching_scene())
    return sp.reproduce(skill, demo.gripper_robot(), demo.starts()[0], taught.scene())
