import json
import shlex
import shutil
from typing import NamedTuple

import pytest

import skillplan as sp
from skillplan import demo
from skillplan.cli import run
from skillplan.demo.inputs import write_box_inputs

ARM = "--robot jaco2.urdf --tool tool"
START = ",".join(map(str, demo.starts()[0]))
GOAL = ",".join(map(str, demo.starts()[2]))
WORDS = {
    "ARM": ARM,
    "START": START,
    "GOAL": GOAL,
    "PLAN": f"plan box.skill {ARM} --scene scene.json --start {START}",
    "MOVE": f"move {ARM} --scene scene.json --start {START} --goal {GOAL}",
}


class Result(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def facts(self):
        return json.loads(self.out, parse_constant=pytest.fail)


@pytest.fixture(scope="session")
def demo_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    write_box_inputs(folder)
    sp.learn(demo.demonstrations()).save(folder / "box.skill")
    return folder


@pytest.fixture
def here(demo_files, tmp_path, monkeypatch):
    """The working folder, with the demo's inputs and skill in it."""
    shutil.copytree(demo_files, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def arguments():
    """A command line as a list. $ARM, $START, $GOAL, $PLAN and $MOVE stand for the usual options."""

    def expand(line):
        for word, meaning in WORDS.items():
            line = line.replace(f"${word}", meaning)
        return shlex.split(line)

    return expand


@pytest.fixture
def cli(here, arguments, capsys):
    """Run a command line in this process, and require an exit status."""

    def run_line(line, status=0):
        result = Result(run(arguments(line)), *capsys.readouterr())
        assert result.status == status, result
        return result

    return run_line
