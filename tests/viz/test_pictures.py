import json
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib import rc_context
from matplotlib.figure import Figure
from PIL import Image, ImageSequence

import skillplan as sp
from skillplan import demo, viz
from skillplan.cli import run

MARKUP = r"_$\nope{$ <b>&"


def axes():
    return Figure(figsize=(3, 2.5)).add_subplot()


def red_pixels(image):
    red, green, blue = np.moveaxis(np.asarray(image)[..., :3].astype(float), -1, 0)
    return (red > 3 * green) & (red > 3 * blue) & (red > 90)


def band_width(ax, time):
    times, values = ax.collections[0].get_paths()[0].vertices.T
    return np.ptp(values[times == times[np.abs(times - time).argmin()]])


@pytest.mark.parametrize(("quantity", "entry"), [("y", 1), ("vz", 5)])
def test_the_prior_is_drawn_as_the_skill_states_it(skill, quantity, entry):
    ax = axes()
    assert viz.plot_prior(skill, quantity, ax) is ax
    times, mean = ax.lines[-1].get_data()
    np.testing.assert_allclose(mean, skill.mean(times / skill.duration)[:, entry], atol=1e-9)
    time = times[len(times) // 3]
    deviation = np.sqrt(skill.covariance(time / skill.duration)[entry, entry])
    assert band_width(ax, time) == pytest.approx(2 * 1.96 * deviation, rel=1e-3)
    assert len(ax.lines) == len(skill.demonstrations) + 1


def test_work_is_shaded_and_drawn_with_its_tolerance(skill):
    ax, route = viz.plot_prior(skill, "z", axes()), skill.routes[0]
    work = [stage for stage in skill.stages if stage.kind == "work"]
    spans = [(patch.get_x(), patch.get_x() + patch.get_width()) for patch in ax.patches]
    np.testing.assert_allclose(spans, [(stage.begin, stage.end) for stage in work])
    drawn = ax.collections[-1].get_paths()[0].vertices[:, 1] - route.positions[:, 2]
    assert (np.isfinite(drawn) == route.work).all()
    # The highest of many points on the edge of what the verdict accepts.
    directions = np.random.default_rng(0).normal(size=(20_000, 3))
    edge = directions / np.linalg.norm(directions @ route.bounds[work[0].first, :3, :3].T, axis=1, keepdims=True)
    assert drawn[work[0].first] == pytest.approx(edge[:, 2].max(), rel=0.01)
    listed = viz.skill_figure(skill).subfigs[0].axes[0].get_xlabel()
    assert all(stage.evidence in listed for stage in skill.stages)


def test_the_band_narrows_in_the_real_slide(data):
    skill = sp.learn(sp.load_demonstrations(data / "demos" / "jaco6_box"))
    for ax in viz.prior_figure(skill).axes[:3]:
        assert band_width(ax, 0.75 * skill.duration) < band_width(ax, 0) / 5


def test_turns_do_not_wrap_and_channels_are_drawn():
    times = np.linspace(0, 4, 200)
    share = (1 - np.cos(np.pi * times / 4)) / 2
    turns = np.column_stack([0 * share, 0 * share, np.sin(2.5 * share), np.cos(2.5 * share)])
    skill = sp.learn(sp.Demonstration(times, np.outer(share, [0.3, 0.1, 0.1]), turns, channels={MARKUP: share}))
    assert viz.plot_prior(skill, "rz").lines[-1].get_ydata()[-1] == pytest.approx(5, abs=0.05)
    channel = viz.plot_prior(skill, MARKUP)
    assert channel.lines[-1].get_ydata()[-1] == pytest.approx(1, abs=0.02)
    channel.figure.draw_without_rendering()


def test_alignment_shows_the_taught_durations_and_then_one(skill):
    def ends(aligned):
        return [line.get_xdata()[-1] for line in viz.plot_alignment(skill, "x", aligned=aligned).lines]

    assert ends(False) == [example.duration for example in skill.demonstrations]
    assert ends(True) == [skill.duration] * 6


def test_joints_are_drawn_by_name_between_their_limits(plan):
    robot, forward = plan.robot, plan.trajectory
    backward = sp.Trajectory(
        forward.joint_names[::-1], forward.times, forward.positions[:, ::-1], forward.velocities[:, ::-1]
    )
    curve, *limits = viz.plot_joint(viz.Motion.checked(backward, robot), "joint_2").lines
    np.testing.assert_allclose(curve.get_ydata(), forward.at(curve.get_xdata())[:, 1])
    assert [line.get_ydata()[0] for line in limits] == [robot.lower[1], robot.upper[1]]
    fastest = max(np.abs(line.get_ydata()).max() for line in viz.plot_rates(plan).lines[:6])
    assert fastest == pytest.approx(100 * (forward.extremes.peak(1) / robot.max_velocity).max())


def test_clearance_is_at_its_least_at_the_marked_moment(crash):
    curve, *_, mark = viz.plot_clearance(crash).lines
    assert mark.get_xdata()[0] == crash.failure.time
    assert np.interp(crash.failure.time, *curve.get_data()) == pytest.approx(-1e3 * crash.failure.amount, abs=1)
    assert curve.get_ydata().min() == pytest.approx(-1e3 * crash.failure.amount, rel=0.1)  # both are sampled


def test_only_a_failure_has_a_red_link_and_it_is_where_the_link_is(plan, crash):
    assert not red_pixels(viz.plot_scene(plan, axes()).images[0].get_array()).any()
    image = viz.plot_scene(crash, axes(), view=(0, 0)).images[0]
    rows, columns = np.nonzero(red_pixels(image.get_array()))
    left, right, bottom, _ = image.get_extent()
    centre = [left, bottom] + np.array([columns.mean(), rows.mean()]) * (right - left) / image.get_array().shape[1]
    hand = crash.robot.link_poses(crash.trajectory.at(crash.failure.time))[crash.failure.link]
    assert np.linalg.norm(centre - hand.apply([0, 0, -0.07])[1:]) < 0.03


def test_the_fingers_stop_on_the_block_and_it_goes_with_them(task):
    motion, (grasp, release) = viz.Motion.of(task), [event.time for event in task.events if event.kind != "contact"]

    def gap(time):
        links = motion.link_poses_at(time)
        return np.linalg.norm(np.subtract(links["left_finger"].position, links["right_finger"].position))

    carrying, end = (grasp + release) / 2, task.trajectory.duration
    assert [gap(0), gap(carrying), gap(end)] == pytest.approx([0.08, 0.04, 0.08], abs=0.005)
    assert motion.caption(grasp + 0.1) == "stage 2 (work): grasps block"
    for time in (0, carrying, end):
        image = viz.plot_scene(task, axes(), time=time, view=(0, 0)).images[0]
        red, green, blue = np.moveaxis(np.asarray(image.get_array())[..., :3].astype(int), -1, 0)
        rows, columns = np.nonzero((red > green + 10) & (blue > red + 20))
        left, right, bottom, _ = image.get_extent()
        centre = [left, bottom] + np.array([columns.mean(), rows.mean()]) * (right - left) / red.shape[1]
        block = task.scene_at(time).obstacles[task.scene.index("block")]
        assert np.linalg.norm(centre - block.pose.position[1:]) < 0.025
    assert {"grasps block", "releases block"} <= {text.get_text() for text in viz.plot_stages(task).texts}


def test_a_saved_task_is_drawn_with_its_load_and_with_a_gripper_in_its_own_units(task):
    curve, (times, gaps) = task.trajectory, task.trajectory.channels["finger"]
    states = curve.positions, curve.velocities, curve.accelerations
    saved = sp.Trajectory(curve.joint_names, curve.times, *states, {"gripper": (times, 255 * (1 - gaps / 0.04))})
    robot = task.robot.driving("finger", channel="gripper", open=0, closed=255)
    planned, checked = viz.Motion.of(task), viz.Motion.checked(saved, robot, task.scene)
    assert checked.failure is None
    for time in np.linspace(0, curve.duration, 60):
        for poses in (viz.Motion.link_poses_at, viz.Motion.object_poses_at):
            ours, theirs = ([pose.position for pose in poses(one, time).values()] for one in (checked, planned))
            np.testing.assert_allclose(ours, theirs, atol=0.004)


def test_a_goal_in_collision_shows_the_arm_at_the_goal(tmp_path):
    robot, (start, _, goal) = demo.robot(), demo.starts()
    scene = sp.Scene([sp.Sphere(0.01, pose=robot.tool_pose(goal), name="ball")])
    failed = sp.move(robot, start, goal, scene)
    np.testing.assert_array_equal(viz.Motion.of(failed).joints_at(0), goal)
    for name in ("failed.png", "failed.gif"):
        viz.save(failed, tmp_path / name)
        assert red_pixels(Image.open(tmp_path / name).convert("RGB"))[100:].any()


def test_names_stay_text_in_an_svg(crash, tmp_path):
    scene = sp.Scene([one.named(MARKUP) if one.name == "obstacle" else one for one in crash.scene.obstacles])
    curve = crash.trajectory
    gripping = sp.Trajectory(
        curve.joint_names, curve.times, curve.positions, curve.velocities, channels={f"grip{MARKUP}": ([0, 5], [0, 1])}
    )
    with rc_context({"svg.fonttype": "none"}):
        viz.save(viz.Motion.checked(gripping, crash.robot, scene), tmp_path / "crash.svg")
    texts = [element.text for element in ElementTree.parse(tmp_path / "crash.svg").iterfind(".//{*}text")]
    assert {MARKUP, f"grip{MARKUP}"} <= set(texts)
    assert any(text.startswith("Not safe") and repr(MARKUP) in text for text in texts)


def test_a_planar_skill_with_odd_names_becomes_a_pdf(tmp_path):
    times = np.linspace(0, 2, 50)
    demos = [sp.Demonstration(times, np.c_[times, size * np.sin(times)], name=MARKUP) for size in (1.0, 1.1)]
    skill = sp.learn(demos)
    assert [text.get_text() for text in viz.skill_figure(skill).subfigs[2].legends[0].texts] == [MARKUP] * 2
    viz.save(skill, tmp_path / "letter.PDF")
    assert (tmp_path / "letter.PDF").read_bytes().startswith(b"%PDF")


def test_a_gif_moves_and_ends_on_the_failure(crash, tmp_path):
    times = np.linspace(crash.failure.time - 0.3, crash.trajectory.duration, 200)
    late = sp.Trajectory(crash.robot.joint_names, times, crash.trajectory.at(times), crash.trajectory.at(times, 1))
    viz.save(viz.Motion.checked(late, crash.robot, crash.scene), tmp_path / "crash.gif")
    frames = [
        np.array(frame.convert("RGB"))[50:] for frame in ImageSequence.Iterator(Image.open(tmp_path / "crash.gif"))
    ]
    assert len(frames) == 6
    assert (frames[0] != frames[-2]).any(axis=2).sum() > 1000
    assert [bool(red_pixels(frame).any()) for frame in frames] == [False] * 5 + [True]


def test_reproductions_get_one_panel_for_each_scene(skill, plan):
    clear = demo.scene(obstacle=False)
    figure = viz.reproductions_figure([*(sp.reproduce(skill, plan.robot, q, clear) for q in demo.starts()), plan])
    assert [ax.get_title()[:16] for ax in figure.axes] == ["3 starts, 3 chec", "Checked and safe"]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda skill, plan: viz.save(plan, "plan.jpeg"), "use .png, .svg, .pdf, .gif"),
        (lambda skill, plan: viz.save(skill, "skill.gif"), "a skill is drawn as"),
        (lambda skill, plan: viz.save(plan.trajectory, "plan.png"), "Motion.checked"),
        (lambda skill, plan: viz.save(plan, "plan.png", scene=sp.Scene()), "takes no other"),
        (lambda skill, plan: viz.save(plan, "plan.png", view=(1, 2, 3)), "must be 2 numbers"),
        (lambda skill, plan: viz.plot_prior(skill, "rx"), "it has: vx, vy, vz, x, y, z"),
        (lambda skill, plan: viz.plot_prior(plan), "A Skill is needed"),
        (lambda skill, plan: viz.plot_joint(plan, "elbow"), "it has: joint_1"),
        (lambda skill, plan: viz.plot_rates(plan, derivative=0), "from 1 to 2"),
        (lambda skill, plan: viz.plot_scene(plan, Figure().add_subplot(projection="3d")), "ordinary 2D axes"),
    ],
)
def test_bad_input_is_named_and_writes_nothing(skill, plan, call, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(sp.SkillplanError, match=message):
        call(skill, plan)
    assert not list(tmp_path.iterdir())


def test_show_reports_an_unsafe_file_and_draws_it(crash, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    crash.trajectory.save("motion.csv")
    crash.scene.save("scene.json")
    arm = ["--robot", str(demo.URDF), "--tool", "tool"]
    assert run(["show", "motion.csv", *arm, "--scene", "scene.json", "-o", "motion.png", "--json"]) == 0
    facts = json.loads(capsys.readouterr().out)
    assert (facts["safe"], facts["failure"]["obstacle"]) == (False, "obstacle")
    assert red_pixels(Image.open("motion.png"))[100:].any()
    assert run(["show", "motion.csv", "-o", "other.png"]) == 2
    assert "--robot" in capsys.readouterr().err


def test_plan_draws_a_failure_and_writes_no_trajectory(skill, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    skill.save("box.skill")
    line = "plan box.skill --tool tool --start 4.2,0.1,1.5,6,0.7,1.3 -o out.csv --picture out.png"
    assert run([*line.split(), "--robot", str(demo.URDF)]) == 1
    assert sorted(path.name for path in tmp_path.iterdir()) == ["box.skill", "out.png"]


def test_show_needs_no_display_whatever_the_backend(skill, tmp_path, monkeypatch):
    skill.save(tmp_path / "box.skill")
    monkeypatch.setenv("MPLBACKEND", "TkAgg")
    monkeypatch.delenv("DISPLAY", raising=False)
    subprocess.run([sys.executable, "-m", "skillplan", "show", "box.skill", "-o", "p.png"], cwd=tmp_path, check=True)
    assert Image.open(tmp_path / "p.png").width > 1000
