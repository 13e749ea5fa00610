import os
from functools import cache
from pathlib import Path

import pytest
from common import ROBOTS

import skillplan as sp
from skillplan import demo


def pytest_addoption(parser):
    parser.addoption(
        "--core", action="store_true", help="skip the tests that need an extra or an oracle which is absent"
    )


def _skip_if_a_package_is_missing(report, error):
    while error is not None and not isinstance(error, ModuleNotFoundError):
        error = error.__cause__
    if error is not None and not (error.name or "skillplan").startswith("skillplan"):
        report.outcome, report.longrepr = "skipped", (report.fspath, 0, f"Skipped: needs {error.name}")


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    report = yield
    if collector.config.getoption("core") and report.failed:
        _skip_if_a_package_is_missing(report, report.call.excinfo.value)
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if item.config.getoption("core") and report.failed and call.excinfo:
        _skip_if_a_package_is_missing(report, call.excinfo.value)
    return report


@pytest.fixture(scope="session")
def data():
    """The folder of public recordings, robots and scenes."""
    folder = os.environ.get("SKILLPLAN_DATA")
    if not folder:
        pytest.skip("SKILLPLAN_DATA does not name the folder of public recordings and robots")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def robot_files(data):
    """name -> (urdf, tool, srdf or None)"""

    def files(name):
        stem, tool = ROBOTS[name]
        srdf = data / "robots" / f"{stem}.srdf"
        return data / "robots" / f"{stem}.urdf", tool, srdf if srdf.exists() else None

    return files


@pytest.fixture(scope="session")
def real_robot(robot_files):
    """name -> Robot, loaded once"""

    @cache
    def load(name):
        urdf, tool, srdf = robot_files(name)
        return sp.Robot.from_urdf(urdf, tool=tool, srdf=srdf)

    return load


@pytest.fixture(params=ROBOTS)
def robot_name(request):
    return request.param


@pytest.fixture(scope="session")
def jaco():
    """The demo's arm, which needs no data."""
    return demo.robot()


@pytest.fixture(scope="session")
def box_skill():
    """Tool positions, from the demo's simulated demonstrations."""
    return sp.learn(demo.demonstrations())
