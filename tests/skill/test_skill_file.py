import io
import json
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from skill.simulated import HOME, cluttered_reaches, pick_and_place, pose_near, push, pushes

import skillplan as sp
from skillplan.formats import skill_file

VERSION_1 = Path(__file__).with_name("simulated_version_1.skill")
VERSION_1_MOVED = VERSION_1.with_name("simulated_version_1_moved.skill")  # pushes(2), turned by 90°, from a new start
VERSION_2 = VERSION_1.with_name("simulated_version_2.skill")
HEADER = "skillplan-skill.json"


def with_objects():
    rng = np.random.default_rng(0)
    return sp.learn([pick_and_place(rng, pose_near(rng, HOME + 0.2), pose_near(rng, -HOME)) for _ in range(3)])


def with_routes_and_an_outlier():
    rng = np.random.default_rng(0)
    return sp.learn([push(rng, scatter=0.01, detour=(0, 0, z), name="<é>\n") for z in [0, 0, 0, 0.2, 0.2, -0.3]])


def rewritten(folder, member, change, original=VERSION_1):
    path = folder / "changed.skill"
    with zipfile.ZipFile(original) as source, zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as target:
        for name in source.namelist():
            target.writestr(name, change(source.read(name)) if name == member else source.read(name))
    return path


def npy(array):
    np.save(buffer := io.BytesIO(), array)
    return buffer.getvalue()


@pytest.mark.parametrize(
    "make",
    [with_objects, with_routes_and_an_outlier, lambda: sp.learn(pushes(oriented=True), order=3).condition(goal=HOME)],
)
def test_a_saved_skill_is_the_same_skill(tmp_path, make):
    skill = make()
    skill.save(tmp_path / "a.skill")
    loaded = sp.Skill.load(tmp_path / "a.skill")
    assert repr(loaded) == repr(skill)
    assert [example.route for example in loaded.demonstrations] == [example.route for example in skill.demonstrations]
    moves = {name: sp.Pose(HOME) for name in list(skill.objects)[:1]}
    np.testing.assert_allclose(
        *(each.place(moves).condition(start=HOME).sample(2) for each in (loaded, skill)), atol=1e-6
    )


def test_a_saved_skill_takes_further_demonstrations_and_remembers_its_clutter(tmp_path):
    demos, scenes = cluttered_reaches(np.random.default_rng(0))
    sp.learn(demos[:3], scenes=scenes[:3]).save(tmp_path / "a.skill")
    extended, at_once = (
        sp.Skill.load(tmp_path / "a.skill").extend(demos[3:], scenes=scenes[3:]),
        sp.learn(demos, scenes=scenes),
    )
    np.testing.assert_array_equal(extended.mean(), at_once.mean())
    assert repr(extended) == repr(at_once)


@pytest.mark.parametrize("path", [VERSION_1, VERSION_2], ids=["1", "2"])
def test_a_file_of_each_version_loads_without_scipy(path):
    script = (
        "import sys, numba; before = set(sys.modules); import skillplan as sp\n"
        f"print(*sp.Skill.load({str(path)!r}).routes[0].positions[-1].round(2))\n"
        "print([name for name in set(sys.modules) - before if 'scipy' in name])"
    )
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert printed.replace("-0.0", "0.0").splitlines() == ["0.65 0.0 0.15", "[]"]
    assert len(sp.Skill.load(path).extend(pushes(2)).demonstrations) == 3


@pytest.mark.parametrize("path", [VERSION_1, VERSION_1_MOVED], ids=["as learned", "placed and conditioned"])
def test_a_version_1_file_keeps_its_model_and_gains_stages(path):
    skill = sp.Skill.load(path)
    with np.load(path) as saved:
        np.testing.assert_array_equal(skill.routes[0].positions, saved["routes/0/positions"])
        np.testing.assert_array_equal(skill.routes[0].process.covariances, saved["routes/0/covariances"])
    assert [stage.kind for stage in skill.stages] == ["travel", "work"]
    assert 0.15 < np.linalg.norm(skill.positions(1.0) - skill.positions()[skill.stages[1].first]) < 0.25


def test_the_tolerances_of_a_placed_version_1_file_have_turned_with_it():
    expected = sp.learn(pushes(2)).place(sp.Pose((0, 0.1, 0), (0, 0, 1, 1))).routes[0].bounds[-1]
    loaded = sp.Skill.load(VERSION_1_MOVED).routes[0].bounds[-1]
    np.testing.assert_allclose(loaded.T @ loaded, expected.T @ expected, atol=0.05 * (expected**2).max())


def test_a_version_2_file_keeps_its_corrections():
    stages = sp.Skill.load(VERSION_2).stages
    assert [stage.kind for stage in stages] == ["work", "travel", "work"]
    assert stages[0].evidence == "kept by the user"
    assert stages[0].tolerance == pytest.approx(0.004)
    assert stages[-1].freed == ("z",)


@pytest.mark.parametrize(
    "change", [{"first": 1}, {"last": 5.0}, {"kind": "rest"}, {"tolerance": -1}, {"colour": "red"}], ids=str
)
def test_inconsistent_stages_are_refused(tmp_path, change):
    def changed(content):
        header = json.loads(content)
        header["routes"][0]["stretches"][0] |= change
        return json.dumps(header)

    with pytest.raises(sp.SkillplanError, match=r"damaged|tolerance"):
        sp.Skill.load(rewritten(tmp_path, HEADER, changed, VERSION_2))


def test_any_truncation_is_refused(tmp_path):
    content = VERSION_1.read_bytes()
    for length in np.linspace(2, len(content) - 1, 40).astype(int):
        (tmp_path / "cut.skill").write_bytes(content[:length])
        with pytest.raises(sp.SkillplanError, match="cut short or damaged"):
            sp.Skill.load(tmp_path / "cut.skill")


def test_a_changed_byte_is_refused_or_harmless(tmp_path):
    rng, expected = np.random.default_rng(0), sp.Skill.load(VERSION_2).mean()
    for _ in range(150):
        content = bytearray(VERSION_2.read_bytes())
        content[rng.choice([rng.integers(len(content)), rng.integers(1000), -rng.integers(1, 700)])] ^= rng.integers(
            1, 256
        )
        (tmp_path / "bit.skill").write_bytes(content)
        try:
            np.testing.assert_array_equal(sp.Skill.load(tmp_path / "bit.skill").mean(), expected)
        except sp.SkillplanError as error:
            assert "bit.skill" in str(error)


@pytest.mark.parametrize(
    ("member", "change", "message"),
    [
        (HEADER, lambda old: json.dumps(json.loads(old) | {"version": 3}), "version 3, newer.*upgrade"),
        (HEADER, lambda old: json.dumps(json.loads(old) | {"routes": []}), "damaged"),
        (HEADER, lambda _: "[]", "damaged"),
        ("routes/0/positions.npy", lambda _: npy(np.array([print], dtype=object)), "damaged"),
        ("routes/0/positions.npy", lambda _: npy(np.full((101, 3), np.nan)), "NaN"),
        ("routes/0/covariances.npy", lambda _: npy(np.zeros((101, 6, 6))), "damaged"),
        ("routes/0/transitions.npy", lambda _: npy(np.zeros((5, 6, 6))), "shape"),
    ],
)
def test_a_newer_or_inconsistent_file_is_refused(tmp_path, member, change, message):
    with pytest.raises(sp.SkillplanError, match=message):
        sp.Skill.load(rewritten(tmp_path, member, change))


def test_foreign_and_missing_files_are_refused(tmp_path):
    (tmp_path / "demo.csv").write_text("t,x,y,z\n")
    np.savez(tmp_path / "other.npz", a=[1])
    for name, message in {
        "demo.csv": "not a skill file",
        "other.npz": "not a skill file",
        "none": "Cannot read",
    }.items():
        with pytest.raises(sp.SkillplanError, match=message):
            sp.Skill.load(tmp_path / name)


def test_an_oversized_file_is_refused_before_it_is_unpacked(tmp_path, monkeypatch):
    monkeypatch.setattr(skill_file, "MOST_BYTES", 1_000_000)
    with pytest.raises(sp.SkillplanError, match="limit of 1 MB"):
        sp.Skill.load(rewritten(tmp_path, HEADER, lambda _: bytes(2_000_000)))


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    def full_disk(*_, **__):
        raise OSError(28, "No space left on device")

    (tmp_path / "a.skill").write_text("old")
    monkeypatch.setattr(np, "save", full_disk)
    with pytest.raises(sp.SkillplanError, match="No space left"):
        sp.Skill.load(VERSION_1).save(tmp_path / "a.skill")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
