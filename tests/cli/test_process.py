"""What only a whole process shows."""

import os
import signal
import subprocess
import sys

import pytest


def start(arguments, *, options=(), **environment):
    return subprocess.Popen(
        [sys.executable, *options, "-m", "skillplan", *arguments],
        env=os.environ | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def imported_by(arguments):
    process = start(arguments, options=["-X", "importtime"])
    _, log = process.communicate()
    assert process.returncode == 0, log
    return {line.rpartition("|")[2].strip().partition(".")[0] for line in log.splitlines()}


@pytest.mark.parametrize("line", ["--help", "plan --help"])
def test_help_imports_nothing_heavy(line):
    assert imported_by(line.split()).isdisjoint({"numpy", "numba", "matplotlib", "yaml"})


def test_planning_imports_no_library_for_meshes_pictures_or_bags(cli, arguments):
    cli("$PLAN")  # fills the caches
    assert imported_by(arguments("$PLAN -o out.csv")).isdisjoint({"trimesh", "matplotlib", "pyarrow", "rosbags"})


@pytest.mark.skipif(sys.platform == "win32", reason="signals are POSIX's")
def test_a_first_run_says_that_it_compiles_and_stops_on_ctrl_c(here, arguments):
    before = set(here.iterdir())
    with start(arguments("$PLAN -o out.csv"), SKILLPLAN_CACHE=str(here / "cache")) as process:
        assert any("Compiling" in line for line in process.stderr)
        process.send_signal(signal.SIGINT)
        process.communicate(timeout=20)
    assert process.returncode == 130
    assert set(here.iterdir()) == before | {here / "cache"}


def test_a_cache_folder_that_cannot_be_made_stops_nothing(here):
    process = start(["inspect", "scene.json"], SKILLPLAN_CACHE=str(here / "scene.json" / "cache"))
    answer, _ = process.communicate()
    assert (process.returncode, "table" in answer) == (0, True)
