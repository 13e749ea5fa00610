"""The viewer's server, with no browser."""

import io
import itertools
import json
import shlex
import signal
import subprocess
import sys
import threading
import zipfile
from dataclasses import replace
from functools import partial
from urllib.request import ProxyHandler, build_opener

import numpy as np
import psutil
import pytest
import viser
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

import skillplan as sp
from skillplan import demo, viz
from skillplan.cli import run, values
from skillplan.viz.viewer import movables
from skillplan.viz.viewer.arrangement import Arrangement
from skillplan.viz.viewer.downloads import packed
from skillplan.viz.viewer.editor import Editor
from skillplan.viz.viewer.server import start_server, stop_server


def shifted(pose, offset):
    return sp.Pose(np.add(pose.position, offset), pose.orientation)


def test_the_arm_follows_a_dragged_start_in_its_own_posture(plan):
    wanted = shifted(plan.robot.tool_pose(demo.starts()[0]), (-0.03, 0, 0.04))
    with viz.Viewer(plan, port=0) as viewer:
        viewer.move("start", wanted)
        motion = viewer.motion
        assert motion.failure is None
        np.testing.assert_allclose(motion.path[0], wanted.position, atol=2e-4)
        assert np.abs(motion.trajectory.positions[0] - demo.starts()[0]).max() < 0.4
        viewer.move("start", sp.Pose((3, 0, 0)))
        assert viewer.motion.failure.kind == "unreachable"
        with pytest.raises(sp.SkillplanError, match="there are: start, skill, obstacle 1: table"):
            viewer.move("lid", wanted)


@pytest.mark.parametrize("name", ["skill", "lid"])
def test_the_ending_follows_a_dragged_object(name):
    lid = sp.Pose((0.5, -0.09, 0.11))
    objects = {"lid": lid} if name == "lid" else {}
    skill = sp.learn([sp.Demonstration(one.times, one.positions, objects=objects) for one in demo.demonstrations()])
    with viz.Viewer(sp.Query(demo.robot(), demo.starts()[0], skill=skill), port=0) as viewer:
        for offset in ([0, 0.05, 0.05], [-0.05, 0, 0.1]):  # the second does not add to the first
            viewer.move(name, shifted(lid, offset))
            np.testing.assert_allclose(viewer.motion.path[-1], np.add(lid.position, offset), atol=0.01)


def test_an_object_and_its_obstacle_move_as_one():
    lid = sp.Pose((0.5, -0.09, 0.02))
    demos = [sp.Demonstration(one.times, one.positions, objects={"lid": lid}) for one in demo.demonstrations()]
    scene = sp.Scene([sp.Compound([sp.Sphere(0.01), sp.Box((0.04, 0.01, 0.01))], pose=lid, name="lid")])
    with viz.Viewer(sp.Query(demo.robot(), demo.starts()[0], scene, skill=sp.learn(demos)), port=0) as viewer:
        viewer.move("lid", shifted(lid, (0, 0.05, 0.05)))
        np.testing.assert_allclose(viewer.motion.scene.obstacles[0].pose.position, (0.5, -0.04, 0.07))
        np.testing.assert_allclose(viewer.motion.path[-1], (0.5, -0.04, 0.16), atol=0.01)


def test_a_task_is_planned_again_for_a_dragged_tray(task):
    with viz.Viewer(task, port=0) as viewer:
        viewer.move("tray", sp.Pose((0.35, 0.3, 0.0)))
        block = viewer.motion.object_poses_at(viewer.motion.trajectory.duration)["block"]
    np.testing.assert_allclose(block.position, (0.35, 0.3, 0.05), atol=0.004)


def test_labels_sit_on_their_things_and_the_arm_stays_when_the_start_is_out_of_reach(plan):
    cloud = sp.PointCloud(np.add(np.eye(3) / 50, (-0.3, -0.6, 0.1)), name="cloud")
    with viz.Viewer(replace(plan.query, scene=sp.Scene([cloud])), port=0) as viewer:
        node = viewer._server.scene.get_handle_by_name
        hand = plan.robot.link_poses(demo.starts()[0])["hand"].position
        viewer.move("start", sp.Pose((3, 0, 0)))
        viewer.move("cloud", sp.Pose((0, 0, 0.1)))
        assert viewer.motion.trajectory is None
        assert node("/links/6").visible and node("/links/6").position == pytest.approx(hand)
        assert node("/names/0").position == pytest.approx((-0.29, -0.59, 0.21), abs=0.01)
        assert node("/names/marker 0").text == "start"
        assert node("/names/marker 0").position == pytest.approx((3, 0, 0), abs=0.02)


def test_undo_takes_back_one_gesture_and_a_reset_too(plan):
    arrangement, start = Arrangement(plan.query), next(movables.targets(plan.query))
    for height, gesture in [(0.1, "first"), (0.2, "first"), (0.3, "second"), (0.4, "second")]:
        arrangement.move(start, sp.Pose((0.3, 0, height)), gesture)
    arrangement.reset()
    heights = []
    while arrangement.can_undo:
        heights.append(arrangement.pose(start).position[2])
        arrangement.undo()
    assert heights == [start.pose.position[2], 0.4, 0.2]
    assert arrangement.query is plan.query


def test_the_command_names_each_target_as_the_command_line_reads_it():
    via = [sp.Target((0.25, -0.45, 0.3), phase=0.4, tolerance=0.01), sp.Target(orientation=(0, 0.6, 0, 0.8))]
    query = sp.Query(demo.robot(), demo.starts()[0], via=via, goal=sp.Target((-0.1, 0.2, 1e-5), (1, 0, 0, 0)))
    words = shlex.split(viz.CommandLine(["move"]).text(query, None))
    assert words[2::2] == ["--start", "--via", "--via", "--goal"]
    assert [values.target(word) for word in words[3::2]] == [sp.Target(joints=query.start), *via, query.goal]


def test_a_goal_and_a_via_point_can_be_dragged():
    start, _, goal = demo.starts()
    query = sp.Query(demo.robot(), start, goal=goal, via=[sp.Target((0.25, -0.45, 0.3))])
    with viz.Viewer(query, port=0) as viewer:
        end = shifted(query.robot.tool_pose(goal), (0, 0, 0.05))
        viewer.move("goal", end)
        viewer.move("via-point 1", sp.Pose((0.3, -0.4, 0.35)))
        path = viewer.motion.path
    np.testing.assert_allclose(path[-1], end.position, atol=2e-4)
    assert np.linalg.norm(path - (0.3, -0.4, 0.35), axis=1).min() < 0.003


def test_a_trajectory_is_checked_again_and_never_changed(crash):
    with viz.Viewer(crash, port=0) as viewer:
        assert viewer.motion.failure.obstacle == "obstacle"
        viewer.move("obstacle", sp.Pose((-0.4, 0.4, 0.14)))
        assert viewer.motion.failure is None
        assert viewer.motion.trajectory is crash.trajectory


def test_an_answer_to_a_replaced_query_is_never_shown(plan):
    began, finish, shown = threading.Event(), threading.Event(), []

    def solve(query):
        began.set()
        finish.wait()
        return replace(viz.Motion.of(plan), clearance=query.seed)

    editor = Editor(plan.query, solve, viz.Motion.of(plan))
    editor.on_change = lambda: shown.append(editor.motion and editor.motion.clearance)
    for seed in (1, 2, 3):
        editor.edit(partial(replace, seed=seed))
        began.wait()
    finish.set()
    editor.wait()
    editor.close()
    assert shown == [None, None, None, 3]


def test_an_answer_that_was_cut_short_gives_way_to_the_whole_one(plan, monkeypatch):
    monkeypatch.setattr("skillplan.viz.viewer.editor.working_time", partial(next, itertools.count(0.0, 0.2)))
    budgets, first = [], viz.Motion.of(plan)
    editor = Editor(plan.query, lambda query: budgets.append(query.time_budget) or first, first)
    for seed in (1, 2):
        editor.edit(partial(replace, seed=seed))
        editor.wait()
    editor.close()
    assert budgets == pytest.approx([0.03, plan.query.time_budget, 0.4])


def test_an_error_in_planning_is_shown_and_the_editor_goes_on(plan):
    editor = Editor(plan.query, lambda query: 1 / query.seed and viz.Motion.of(plan), viz.Motion.of(plan))
    editor.edit(partial(replace, seed=0))
    assert "division by zero" in editor.wait().headline
    editor.edit(partial(replace, seed=1))
    assert editor.wait().failure is None
    editor.close()


def test_a_scene_in_several_files_is_downloaded_whole(tmp_path):
    points = np.random.default_rng(0).uniform(size=(5000, 3))
    name, content = packed("scene.json", sp.Scene([sp.PointCloud(points)]).save)
    assert name == "scene.zip"
    zipfile.ZipFile(io.BytesIO(content)).extractall(tmp_path)
    np.testing.assert_array_equal(sp.Scene.load(tmp_path / "scene.json").obstacles[0].points, points)


def test_only_local_pages_may_connect_and_none_can_share(monkeypatch):
    monkeypatch.setattr(viser.ViserServer, "request_share_url", lambda *_: pytest.fail("a tunnel was asked for"))
    server = start_server(0)
    try:
        port = server.get_port()
        opened = partial(connect, f"ws://127.0.0.1:{port}", subprotocols=[f"viser-v{viser.__version__}"], proxy=None)
        with opened(origin=f"http://localhost:{port}") as page:
            assert page.recv(10)
        for origin in ("https://site.example", "http://localhost.site.example", "null"):
            with pytest.raises(InvalidStatus, match="403"):
                opened(origin=origin)
        assert server.request_share_url() is None
    finally:
        stop_server(server)


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_the_command_listens_on_loopback_alone_and_stops_on_ctrl_c(skill, tmp_path):
    skill.save(tmp_path / "box.skill")
    line = [sys.executable, "-m", "skillplan", "view", "box.skill", "--port", "0", "--json"]
    with subprocess.Popen(line, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            url = json.loads(process.stdout.readline())["url"]
            listening = [one.laddr for one in psutil.Process(process.pid).net_connections() if one.status == "LISTEN"]
            assert [f"http://{ip}:{port}" for ip, port in listening] == [url]
            assert listening[0].ip == "127.0.0.1"
            assert b"<html" in build_opener(ProxyHandler({})).open(url).read()
        finally:
            process.send_signal(signal.SIGINT)
        out, err = process.communicate(timeout=30)
    assert (process.returncode, out) == (130, "")
    assert "Traceback" not in err


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("", "--start"),
        ("box.skill --start 1,2", "--robot"),
        ("box.skill --start 1,2 ARM", "needs 6 values"),
        ("box.skill --port 70000", "from 0 to 64000"),
        ("motion.csv --seed 1 ARM", "takes no --seed"),
    ],
)
def test_bad_options_are_refused(skill, line, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    skill.save("box.skill")
    arm = ["--robot", str(demo.URDF), "--tool", "tool"] if "ARM" in line else []
    assert run(["view", "--port", "0", *line.removesuffix("ARM").split(), *arm]) == 2
    assert message in capsys.readouterr().err
