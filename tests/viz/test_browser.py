"""The viewer in headless Chromium, worked by mouse and keyboard. Screenshots are left in pytest's temporary folder."""

import math
import os
import re
import shutil

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

import skillplan as sp
from skillplan import demo, viz
from skillplan.viz.viewer import downloads

MARKUP = '<img src=x onerror="window.hacked=1"> **{1+1}** /a'
ASIDE, IN_THE_PATH = (0.62, -0.30, 0.14), (0.32, -0.30, 0.14)
EYE, FOV, HEIGHT = (0.0, -0.9, 0.9), 0.7, 500  # the camera is this far from the obstacle, and sees x to the right
FLAGS = ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"]
HAND_IS_AT = """([x, y, z]) => __viserMutable.nodeRefFromName["/links/6"].position.distanceTo({x, y, z}) < 1e-4"""
PATIENCE = 90_000  # ms; without a graphics card, a frame can take seconds


@pytest.fixture
def page():
    names = (os.environ.get("SKILLPLAN_BROWSER", "chromium"), "chromium-browser", "google-chrome")
    browser = next(filter(None, map(shutil.which, names)), None)
    if browser is None:
        pytest.skip("no Chromium is on PATH, and SKILLPLAN_BROWSER names none")
    root = hasattr(os, "geteuid") and os.geteuid() == 0
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(
            executable_path=browser, args=[*FLAGS, "--enable-unsafe-swiftshader"], chromium_sandbox=not root
        )
        page = launched.new_page(viewport={"width": 900, "height": HEIGHT})
        page.set_default_timeout(PATIENCE)
        expect.set_options(timeout=PATIENCE)
        yield page
        launched.close()


def download(page, button, folder):
    with page.expect_download() as started:
        page.get_by_role("button", name=button).click()
    path = folder / started.value.suggested_filename
    started.value.save_as(path)
    return path


def drag_obstacle_along_x(page, metres):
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
    page.mouse.move(x + (0.15 + metres) * pixels, y, steps=2)
    page.mouse.up()


def test_a_visit_in_the_browser(page, skill, tmp_path, monkeypatch):
    robot, start = demo.robot(), demo.starts()[0]
    table, box, obstacle = demo.scene().obstacles
    scene = sp.Scene([table, box, obstacle.named(MARKUP).moved(sp.Pose(ASIDE))], [("hand", "box")])
    status, save = page.get_by_role("status"), page.get_by_role("button", name="Save trajectory")
    addresses = []
    page.on("request", lambda request: addresses.append(request.url))
    with viz.Viewer(sp.Query(robot, start, scene, skill=skill), port=0) as viewer:
        eye, target = (",".join(map(str, point)) for point in (np.add(ASIDE, EYE), ASIDE))
        page.goto(f"{viewer.url}?initialCameraPosition={eye}&initialCameraLookAt={target}&initialCameraFov={FOV}")
        expect(status).to_contain_text("Checked and safe")
        before = viewer.motion
        for notice in page.get_by_role("alert").get_by_role("button").all():  # about software rendering
            notice.click()

        # Dragging the obstacle into the path gives a new plan, and what is saved is safe in the saved scene.
        drag_obstacle_along_x(page, IN_THE_PATH[0] - ASIDE[0])
        expect(page.get_by_role("textbox", name="Position (m)")).to_have_value(re.compile(r"^0\.3[123]"))
        expect(status).to_contain_text(viewer.motion.headline)
        page.screenshot(path=tmp_path / "replanned.png")
        saved_scene = sp.Scene.load(download(page, "Save scene", tmp_path))
        saved = sp.Trajectory.load(download(page, "Save trajectory", tmp_path))
        np.testing.assert_allclose(saved_scene.obstacles[2].pose.position, IN_THE_PATH, atol=0.02)
        assert sp.check(before.trajectory, robot, saved_scene).failure.obstacle == MARKUP
        assert sp.check(saved, robot, saved_scene).ok
        np.testing.assert_allclose(robot.tool_pose(saved.positions[-1]).position, skill.positions(1.0), atol=0.01)

        # Playing advances the clock. Scrubbing stops it, with the hand where the saved trajectory has it.
        clock = page.get_by_role("textbox").first
        page.get_by_role("button", name="Play").click()
        expect(clock).not_to_have_value("0")
        page.get_by_role("slider").locator("..").click(force=True)
        expect(page.get_by_role("button", name="Play")).to_be_visible()
        clock.fill("3")
        page.wait_for_function(HAND_IS_AT, arg=list(robot.link_poses(saved.at(3.0))["hand"].position))

        # With the obstacle on the start there is no plan: its name shows as text, and nothing can be saved.
        viewer.move(MARKUP, sp.Pose(robot.tool_pose(start).position))
        expect(status).to_contain_text("Not safe to run")
        assert MARKUP in status.inner_text()
        assert status.locator("img").count() == 0
        assert page.evaluate("window.hacked") is None
        expect(save).to_be_disabled()
        page.screenshot(path=tmp_path / "failed.png")

        # Nor can it by a click that comes before the page has heard of the failure.
        viewer.move(MARKUP, sp.Pose(ASIDE))
        expect(save).to_be_enabled()
        monkeypatch.setattr(downloads.Downloads, "refresh", lambda _: None)
        viewer.move(MARKUP, sp.Pose(robot.tool_pose(start).position))
        save.click()
        expect(page.get_by_text("There is no safe plan for the scene as it is now.")).to_be_visible()
    assert all(address.removeprefix("blob:").startswith((viewer.url, "data:")) for address in addresses)
