import pytest

from skillplan import demo


@pytest.fixture(scope="session")
def arm():
    return demo.gripper_robot()


@pytest.fixture(scope="session")
def start():
    return demo.starts()[0]
