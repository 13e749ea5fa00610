import yaml

import skillplan as sp
from skillplan.demo import pick_and_place
from skillplan.demo.inputs import write_task_inputs


def test_a_long_goal_is_reported_and_a_compact_one_fits_in_a_shell_argument(cli, here):
    assert "--compact makes it shorter" in cli("$PLAN -o long.yaml").err
    assert "too long" not in cli("$PLAN -o goal.yaml --compact --action --ros1 --start-time 12.5").err
    assert (here / "goal.yaml").stat().st_size < 128 * 1024
    goal = yaml.safe_load((here / "goal.yaml").read_text())
    assert goal["trajectory"]["header"]["stamp"] == {"secs": 12, "nsecs": 500_000_000}
    cli("check goal.yaml $ARM --scene scene.json")


def test_an_option_for_another_format_is_refused_before_planning(cli, here):
    assert "means nothing for a .csv file" in cli("$MOVE -o out.csv --ros1", status=2).err
    assert not (here / "out.csv").exists()


def test_a_load_that_the_skill_brings_along_does_not_hide_a_missing_scene(cli, here):
    write_task_inputs(here)
    sp.learn(pick_and_place.demonstration(), scenes=pick_and_place.teaching_scene()).save("task.skill")
    assert "No obstacles were given" in cli("plan task.skill --robot robot.urdf --tool tool --start $START").out
