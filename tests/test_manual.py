"""The examples, and the Python in the README and the docs, run as a user would run them."""

import re
import runpy
import shutil
import sys
from pathlib import Path

import pytest

import skillplan as sp
from skillplan import cli

ROOT = Path(__file__).parents[1]
PAGES = {page.name: page for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]}
CODE = {
    name: re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.S | re.M) for name, page in PAGES.items()
}


@pytest.fixture(scope="module")
def demo_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("manual") / "skillplan-demo"
    assert cli.run(["demo", "-o", str(folder)]) == 0
    return folder


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")


def run_example(monkeypatch, name, *arguments):
    monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
    return runpy.run_path(str(ROOT / "examples" / name), run_name="__main__")


@pytest.mark.parametrize("name", [name for name, blocks in CODE.items() if blocks])
def test_the_python_on_a_page_runs_and_its_plans_are_ok(name, demo_files):
    shutil.copytree(demo_files, "skillplan-demo")
    names = {}
    for block in CODE[name]:
        exec(compile(block, name, "exec"), names)
        assert all(value.ok for value in names.values() if isinstance(value, sp.Plan))


@pytest.mark.parametrize("name", ["01_learn_and_plan.py", "03_pick_and_place.py", "04_replanning.py"])
def test_examples(name, monkeypatch):
    names = run_example(monkeypatch, name)
    assert (names["trajectory"] if "trajectory" in names else names["plan"].trajectory).duration > 5


def test_the_example_on_real_recordings(data, robot_files, monkeypatch):
    urdf, _, srdf = robot_files("jaco6")
    run_example(monkeypatch, "02_real_recordings.py", data / "demos/jaco6_box", urdf, srdf)
    assert {"prior.png", "reproductions.png", "obstacle.csv"} <= {file.name for file in Path().iterdir()}


def test_raw_sawyer_recordings_become_a_joint_trajectory_by_the_manuals_commands(data, robot_files):
    urdf, tool, srdf = robot_files("sawyer")
    paths = {"drawer/": data / "demos/sawyer_drawer_joints", "sawyer.urdf": urdf, "sawyer.srdf": srdf}
    script = re.search(r"```sh\n(.*?)```", PAGES["your-arm.md"].read_text("utf-8"), re.S)[1]
    for command in script.replace("\\\n", "").splitlines():
        assert cli.run([str(paths.get(word, word)) for word in command.split()[1:]]) == 0
    assert Path("drawer.png").exists()
    assert sp.check(sp.Trajectory.load("drawer.yaml"), sp.Robot.from_urdf(urdf, tool, srdf)).ok


@pytest.mark.parametrize("name", PAGES)
def test_links_lead_somewhere(name):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", PAGES[name].read_text("utf-8")):
        target = PAGES[name].parent / (path or name)
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_the_api_page_names_everything_public():
    text = PAGES["api.md"].read_text("utf-8")
    assert [name for name in sp.__all__ if f"`{name}" not in text] == []
