"""Damaged files load or are refused with a message; nothing else escapes."""

import json
import os
import random

import pytest
from recordings.writers import TEXT_WRITERS, WRITERS, Bag, Take

import skillplan as sp
from skillplan.formats.recordings import bags, describe_recordings, parquet

ROUNDS = int(os.environ.get("SKILLPLAN_FUZZ_ROUNDS", "60"))
SCRAPS = [
    *(character.encode() for character in ',;\t "\n\r#%/.-_[]()\0é'),
    *(b"nan", b"inf", b"1e308", b"-1e308", b"1e-320", b"0", b"9" * 40, b"\xff\xfe", b"12:30", b"true", b"[mm]"),
    *(b"x", b"t", b"demo", b"gripper", b"object_x", b"waist", b"null", b"{}", b"[]"),
]


def damaged(content, rng):
    for _ in range(rng.choice([1, 1, 2, 5])):
        at = rng.randrange(min(len(content), rng.choice([150, 10**9])) + 1)
        before, after = content[:at], content[at:]
        cell_start, cell_end = max(map(before.rfind, (b",", b" ", b"\n"))) + 1, after.find(b",")
        content = rng.choice(
            [
                before,
                before + after[rng.randrange(1, 60) :],
                before + after[: rng.randrange(200)] + after,
                before + rng.randbytes(1) + after[1:],
                before + rng.choice(SCRAPS) + after,
                before[:cell_start] + rng.choice(SCRAPS) + after[cell_end:],
                content.replace(rng.choice(SCRAPS), rng.choice(SCRAPS)),
            ]
        )
    return content


@pytest.mark.filterwarnings("error::RuntimeWarning:skillplan.formats")
@pytest.mark.parametrize(
    "format",
    [*TEXT_WRITERS, "ros1_joints", "sqlite_tool", "mcap_arm_tf", "lerobot_v3", "parquet", "npz", "json_records"],
)
def test_damage_is_survived(format, tmp_path, crane):
    source = WRITERS[format](tmp_path / "take", Take.simulated(samples=12))
    files = [source] if source.is_file() else sorted(path for path in source.rglob("*") if path.is_file())
    refusals = 0
    for seed in range(ROUNDS if format in TEXT_WRITERS else ROUNDS // 3):
        rng = random.Random(seed)
        file = rng.choice(files)
        original = file.read_bytes()
        file.write_bytes(damaged(original, rng))
        try:
            summary = describe_recordings(source, crane, units="rad")
            json.dumps(summary, allow_nan=False)
            refusals += any(recording["problem"] for recording in summary["recordings"])
        except sp.SkillplanError as error:
            refusals += 1
            assert "take" in str(error) and "\n" not in str(error), seed
            # A library may fail on a damaged file in any way, but our own code must see the fault coming.
            assert format not in TEXT_WRITERS or isinstance(error.__cause__, sp.SkillplanError | None), seed
        file.write_bytes(original)
    assert refusals > 0


@pytest.mark.parametrize(
    ("format", "module", "limit"),
    [
        ("mcap_tool", bags, "MOST_MESSAGES"),
        ("ros1_joints", bags, "MOST_TABLE_CELLS"),
        ("lerobot_v2", parquet, "MOST_TABLE_ROWS"),
    ],
)
def test_limits(format, module, limit, tmp_path, take, monkeypatch):
    monkeypatch.setattr(module, limit, 100)
    with pytest.raises(sp.SkillplanError, match=r"limit (is|of) 100"):
        sp.load_demonstrations(WRITERS[format](tmp_path / "take", take))


def test_a_gripper_on_another_clock_is_refused(tmp_path, take):
    with Bag(tmp_path / "bag") as bag:
        bag.tool(take)
        bag.joints(Take(take.times + 500, take.joints, take.gripper))
    with pytest.raises(sp.SkillplanError, match="different clocks"):
        sp.load_demonstrations(bag.path)
