"""The viewer in headless Chromium, worked by mouse and keyboard."""

import math
import os
import re
import shlex
import shutil

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

import skillplan as sp
from skillplan import demo, viz
from skillplan.cli import run
from skillplan.viz.viewer import downloads

MARKUP = '<img src=x onerror="window.hacked=1"> **{1+1}** /a'
ASIDE, IN_THE_PATH = (0.62, -0.30, 0.14), (0.32, -0.30, 0.14)
EYE, FOV, HEIGHT = (0.0, -0.9, 0.9), 0.7, 500  # the camera is this far from the obstacle, and sees x to the right
FLAGS = ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"]
HAND, OBSTACLE = "/links/6", "/obstacles/2"
IS_AT = """([node, x, y, z]) => __viserMutable.nodeRefFromName[node].position.distanceTo({x, y, z}) < 1e-4"""
PATIENCE = 60_000  # ms
# Without a graphics card, filling pixels takes minutes. Clicks and drags find their objects without it.
NO_PIXELS = """for (const name of ["drawArrays", "drawElements", "drawArraysInstanced", "drawElementsInstanced"])
    WebGL2RenderingContext.prototype[name] = () => {};"""


@pytest.fixture(scope="module")
def browser():
    names = (os.environ.get("SKILLPLAN_BROWSER", "chromium"), "chromium-browser", "google-chrome")
    program = next(filter(None, map(shutil.which, names)), None)
    if program is None:
        pytest.skip("no Chromium is on PATH, and SKILLPLAN_BROWSER names none")
    root = hasattr(os, "geteuid") and os.geteuid() == 0
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(
            executable_path=program, args=[*FLAGS, "--enable-unsafe-swiftshader"], chromium_sandbox=not root
        )
        yield launched
        launched.close()


@pytest.fixture
def page(browser):
    with browser.new_page(viewport={"width": 800, "height": HEIGHT}, device_scale_factor=0.5) as page:
        page.set_default_timeout(PATIENCE)
        yield page


def visit(page, url):
    page.add_init_script(NO_PIXELS)
    page.goto(url)
    expect(page.get_by_role("status")).to_contain_text("Checked and safe")
    for notice in page.get_by_role("alert").get_by_role("button").all():  # about software rendering
        notice.click()


def box(page, label):
    return page.get_by_text(label, exact=True).locator("xpath=following::input[1]")


def choose(page, title):
    page.get_by_role("combobox", name="Move").click()
    page.get_by_role("option", name=title).click()


def retype(page, name, text):
    """Key by key: `fill` would hide what a box does to a half-typed number."""
    box(page, name).click()
    page.keyboard.press("ControlOrMeta+a")
    page.keyboard.type(text)


def drawn_at(page, node, position):
    page.wait_for_function(IS_AT, arg=[node, *map(float, position)], polling=100)


def download(page, button, folder):
    with page.expect_download() as started:
        page.get_by_role("button", name=button).click()
    path = folder / started.value.suggested_filename
    started.value.save_as(path)
    return path


def drag_obstacle_along_x(page, metres, half_way):
    """Click the obstacle, which is in the middle of the view, and pull its red arrow."""
    view = page.locator("canvas").first.bounding_box()
    x, y = view["x"] + view["width"] / 2, view["y"] + view["height"] / 2
    pixels = view["height"] / 2 / math.tan(FOV / 2) / math.hypot(*EYE)
    page.mouse.move(x, y - 25)
    page.mouse.click(x, y - 25)
    expect(page.get_by_role("combobox", name="Move")).to_have_value(f"obstacle 3: {MARKUP}")
    page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
    page.mouse.move(x + 0.15 * pixels, y)
    page.mouse.down()
    page.mouse.move(x + (0.15 + metres / 2) * pixels, y)
    half_way()
    page.mouse.move(x + (0.15 + metres) * pixels, y)
    page.mouse.up()


def test_a_visit_in_the_browser(browser, page, skill, tmp_path, monkeypatch):
    robot, start = demo.robot(), demo.starts()[0]
    *others, obstacle = demo.scene().obstacles
    scene = sp.Scene([*others, obstacle.named(MARKUP).moved(sp.Pose(ASIDE))], [("hand", "box")])
    status, save = page.get_by_role("status"), page.get_by_role("button", name="Save trajectory")
    addresses = []
    page.on("request", lambda request: addresses.append(request.url))
    with viz.Viewer(sp.Query(robot, start, scene, skill=skill), port=0) as viewer:
        eye, target = (",".join(map(str, point)) for point in (np.add(ASIDE, EYE), ASIDE))
        visit(page, f"{viewer.url}?initialCameraPosition={eye}&initialCameraLookAt={target}&initialCameraFov={FOV}")
        before = viewer.motion

        # Dragging the obstacle into the path gives a new plan, and what is saved is safe in the saved scene.
        # What a second page chooses meanwhile is that page's own affair.
        with browser.new_page(viewport={"width": 700, "height": HEIGHT}, device_scale_factor=0.25) as second:
            visit(second, viewer.url)
            drag_obstacle_along_x(page, IN_THE_PATH[0] - ASIDE[0], lambda: choose(second, "obstacle 2"))
            expect(box(second, "Position (m)")).to_have_value("0.45, -0.09, 0.035")
        expect(box(page, "Position (m)")).to_have_value(re.compile(r"^0\.3[123]"))
        expect(status).to_contain_text(viewer.motion.headline)
        saved_scene = sp.Scene.load(download(page, "Save scene", tmp_path))
        saved = sp.Trajectory.load(download(page, "Save trajectory", tmp_path))
        np.testing.assert_allclose(saved_scene.obstacles[2].pose.position, IN_THE_PATH, atol=0.02)
        assert sp.check(before.trajectory, robot, saved_scene).failure.obstacle == MARKUP
        assert sp.check(saved, robot, saved_scene).ok
        np.testing.assert_allclose(robot.tool_pose(saved.positions[-1]).position, skill.positions(1.0), atol=0.01)

        # A click on the bar during play stops the arm, the bar and the clock, all at that time.
        clock, bar = box(page, "Time (s)"), page.get_by_role("slider")
        page.get_by_role("button", name="Play").click()
        expect(clock).not_to_have_value("0.00")
        track = bar.locator("..").bounding_box()
        page.mouse.click(track["x"] + 0.75 * track["width"], track["y"] + track["height"] / 2)
        expect(page.get_by_role("button", name="Play")).to_be_visible()
        seconds = float(clock.input_value())
        assert seconds == float(bar.get_attribute("aria-valuenow")) == pytest.approx(0.75 * saved.duration, rel=0.1)
        drawn_at(page, HAND, robot.link_poses(saved.at(seconds))["hand"].position)
        retype(page, "Time (s)", "3.2")
        page.keyboard.press("Backspace")
        page.keyboard.type("05")
        drawn_at(page, HAND, robot.link_poses(saved.at(3.05))["hand"].position)

        # With the obstacle on the start there is no plan: its name shows as text, and nothing can be saved.
        viewer.move(MARKUP, sp.Pose(robot.tool_pose(start).position))
        expect(status).to_contain_text("Not safe to run")
        assert MARKUP in status.inner_text()
        assert status.locator("img").count() == 0
        assert page.evaluate("window.hacked") is None
        expect(save).to_be_disabled()

        # Nor can it by a click that comes before the page has heard of the failure.
        viewer.move(MARKUP, sp.Pose(ASIDE))
        expect(save).to_be_enabled()
        monkeypatch.setattr(downloads.Downloads, "refresh", lambda _: None)
        viewer.move(MARKUP, sp.Pose(robot.tool_pose(start).position))
        save.click()
        expect(page.get_by_text("There is no safe plan for the scene as it is now.")).to_be_visible()
    assert all(address.removeprefix("blob:").startswith((viewer.url, "data:")) for address in addresses)


def test_typing_key_by_key_and_the_command_that_gives_the_plan(page, skill, tmp_path, monkeypatch):
    def use(viewer):
        visit(page, viewer.url)
        status, position = page.get_by_role("status"), box(page, "Position (m)")

        # Half-typed numbers, such as "-0" and "0.", stay as they are typed.
        choose(page, "obstacle 3")
        expect(position).to_have_value("0.32, -0.3, 0.14")
        retype(page, "Position (m)", "0.6, -0.25")
        expect(page.get_by_text("Each box takes three numbers")).to_be_visible()
        page.keyboard.type(", 0.3")
        drawn_at(page, OBSTACLE, (0.6, -0.25, 0.3))
        page.keyboard.press("Backspace")
        page.keyboard.type("25")
        drawn_at(page, OBSTACLE, (0.6, -0.25, 0.25))
        expect(position).to_have_value("0.6, -0.25, 0.25")

        # With the obstacle on the work, the clock stops where the arm is deepest in it.
        retype(page, "Position (m)", "0.47,-0.09,0.14")
        drawn_at(page, OBSTACLE, (0.47, -0.09, 0.14))
        failed = viewer.motion
        expect(status).to_contain_text(failed.headline)
        expect(box(page, "Time (s)")).to_have_value(f"{failed.moment:.2f}")
        drawn_at(page, HAND, failed.link_poses_at(failed.moment)["hand"].position)
        assert failed.failure.amount == pytest.approx(-failed.clearances.min(), abs=0.002)
        assert failed.failure.amount > 0.05

        # All that typing is one step back.
        page.get_by_role("button", name="Undo").click()
        expect(position).to_have_value("0.32, -0.3, 0.14")
        expect(page.get_by_role("button", name="Reset")).to_be_disabled()

        # The page's command, with the page's scene, gives the page's plan.
        retype(page, "Roll, pitch, yaw (°)", "0 0 -90")
        expect(page.locator("code")).to_contain_text("--scene scene-")
        choose(page, "skill")
        expect(position).to_have_value(re.compile(r"^0\.[45]"))
        retype(page, "Position (m)", "0.48,-0.07,0.13")
        drawn_at(page, "/markers/1", (0.48, -0.07, 0.13))
        shown = viewer.motion
        expect(status).to_contain_text(shown.headline)
        scene = sp.Scene.load(download(page, "Save scene", tmp_path))
        np.testing.assert_allclose(scene.obstacles[2].pose.apply((1, 0, 0)), (0.32, -1.3, 0.14), atol=1e-9)
        assert run([*shlex.split(page.locator("code").inner_text())[1:], "-o", "again.csv"]) == 0
        again = sp.Trajectory.load("again.csv")
        np.testing.assert_allclose(again.positions, shown.trajectory.at(again.times), atol=1e-5)
        np.testing.assert_allclose(shown.path[-1], (0.48, -0.07, 0.13), atol=0.01)

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(viz.Viewer, "wait", use)
    skill.save("my box.skill")
    demo.scene().save("scene.json")
    options = "--tool tool --scene scene.json --start 4.2,3.68,1.53,5.97,0.74,1.32 --object 0,0,0.01 --duration 12"
    assert run(["view", "my box.skill", "--robot", str(demo.URDF), *options.split(), "--port", "0"]) == 0
