import re

import pytest


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("fly", "the commands are demo, learn"),
        ("$PLAN --clearence 1", "--clearance"),
        ("plan gone.skill $ARM --start $START", "gone.skill"),
        ("plan scene.json $ARM --start $START", "scene.json"),
        ("plan box.skill --start $START", "--robot"),
        ("plan box.skill $ARM", "--start"),
        ("plan box.skill --robot jaco2.urdf --start $START", "the robot ends in tool"),
        ("plan box.skill --robot jaco2.urdf --tool flange --start $START", "wrist_1"),
        ("plan box.skill --robot demos --tool tool --start $START", "Cannot read demos"),
        ("plan box.skill $ARM --start 1,2,3", "needs 6 joint values, not 3"),
        ("plan box.skill $ARM --start 1,,3", "'--start'.*not a list of numbers"),
        ("plan box.skill $ARM --start nan,1,1,1,1,1", "NaN"),
        ("$PLAN --goal postion=1,2,3", "did you mean 'position'"),
        ("$PLAN --goal pose=1,2,3", "7 numbers"),
        ("$PLAN --via position=0,0,1:phase=0,5", "not one number"),
        ("$PLAN --base 1,2", "3 or 7 numbers"),
        ("$PLAN --rest finger=1", "finger"),
        ("$PLAN --rest finger", "needs a name, then ="),
        ("$PLAN --allow hand=lid", "no obstacle 'lid'"),
        ("$PLAN --object lid=0,0,0", "no object 'lid'"),
        ("$PLAN --duration -1", "above 0"),
        ("$PLAN --rate nan -o out.csv", "--rate"),
        ("$PLAN --rate 0.5 -o out.csv", "Hz or more"),
        ("$PLAN --samples 2", "needs -o"),
        ("$PLAN -o out.txt", "names no trajectory format"),
        ("$PLAN -o gone/out.csv", "does not exist"),
        ("$PLAN -o demos", "not a regular file"),
        ("$PLAN -o out.csv --covariance out.csv", "two outputs"),
        ("move $ARM --start $START", "--goal"),
        ("check demos/simulated_1.csv $ARM", "lacks joint_1"),
        ("learn demos", "--output"),
        ("learn jaco2.urdf -o out.skill", "jaco2.urdf"),
        ("learn demos --tool tool -o out.skill", "need --robot"),
        ("learn demos --extend box.skill --order 3 -o out.skill", "keeps a skill's order"),
        ("batch scene.json $ARM -o out", "must be a list"),
        ("batch scene.json $ARM -o demos", "does not exist yet"),
        ("inspect gone.csv", "gone.csv"),
        ("demo -o scene.json", "Cannot write"),
        ("learn demos -o demos/simulated_1.csv", "is an input"),
        ("learn demos --extend box.skill -o ./box.skill", "is an input"),
        ("$PLAN --covariance demos/../scene.json", "is an input"),
    ],
)
def test_one_sentence_and_no_change(cli, here, line, complaint):
    before = contents(here)
    result = cli(f"{line} --json", status=2)
    assert re.search(complaint, result.facts["error"])
    assert result.err.endswith(f"Error: {result.facts['error']}\n")
    assert "\n" not in result.facts["error"]
    assert contents(here) == before


def test_an_input_is_safe_behind_a_link_or_inside_a_scene(cli, here):
    (here / "cloud.csv").write_text("x,y,z\n2,2,2\n2,2,3\n")
    (here / "far.yaml").write_text("obstacles: [{type: cloud, file: cloud.csv}]")
    (here / "soft.yaml").symlink_to("far.yaml")
    (here / "hard.yaml").hardlink_to(here / "far.yaml")
    before = contents(here)
    for output in ("cloud.csv", "soft.yaml", "hard.yaml"):
        assert "is an input" in cli(f"$MOVE --scene far.yaml -o {output}", status=2).err
    assert contents(here) == before


@pytest.mark.parametrize("ids", [["../escape"], ["a", "A"]])
def test_a_querys_id_cannot_name_another_file(cli, here, ids):
    (here / "queries.yaml").write_text("".join(f"- id: {name}\n" for name in ids))
    before = contents(here)
    cli("batch queries.yaml $ARM --start $START --goal $GOAL -o plans", status=2)
    assert contents(here) == before
