import numpy as np
import pytest
from recordings import writers

import skillplan as sp


@pytest.fixture(scope="session")
def crane(tmp_path_factory):
    urdf = tmp_path_factory.mktemp("crane") / "crane.urdf"
    urdf.write_text(writers.URDF)
    return sp.Robot.from_urdf(urdf, tool="tool")


@pytest.fixture
def take():
    return writers.Take.simulated()


@pytest.fixture
def assert_is_take(take):
    """Checks that the demonstrations are one, and that it is the simulated take."""

    def check(demonstrations, take=take):
        (demonstration,) = demonstrations
        np.testing.assert_allclose(demonstration.times, take.times, atol=1e-5)
        np.testing.assert_allclose(demonstration.positions, take.positions, atol=1e-5)
        agreement = np.abs(np.sum(demonstration.orientations * take.turns.as_quat(), axis=1))
        np.testing.assert_allclose(agreement, 1, atol=1e-8)
        return demonstration

    return check
