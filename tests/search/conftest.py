import pytest
from builders import box, joint, link, write_odd_arm, write_robot

import skillplan as sp

# name, offset along the parent's z, axis, span, length of the link
SIX = [
    ("pan", 0.06, "0 0 1", (-2.8, 2.8), 0.08),
    ("lift", 0.1, "0 1 0", (-1.9, 1.9), 0.33),
    ("elbow", 0.35, "0 1 0", (-2.4, 2.4), 0.12),
    ("roll", 0.14, "0 0 1", (-3.1, 3.1), 0.14),
    ("pitch", 0.16, "0 1 0", (-1.9, 1.9), 0.05),
    ("spin", 0.07, "0 0 1", (-6.2, 6.2), 0.08),
]
SEVEN = [*SIX[:2], ("twist", 0.0, "0 0 1", (-2.9, 2.9), 0.0), *SIX[2:]]
FIVE = [*SIX[:3], ("pitch", 0.14, "0 1 0", (-1.9, 1.9), 0.05), ("spin", 0.07, "0 0 1", (-1.0, 1.0), 0.08)]


def stick_arm(folder, rows):
    elements, parent = [link("base")], "base"
    for name, offset, axis, span, length in rows:
        shapes = [box(f"0.03 0.03 {length - 0.02}", f"0 0 {length / 2}")] if length else []
        elements += [link(f"{name}_link", *shapes)]
        elements += [joint(name, "revolute", parent, f"{name}_link", f"0 0 {offset}", axis=axis, span=span)]
        parent = f"{name}_link"
    return sp.Robot.from_urdf(write_robot(folder / f"stick{len(rows)}.urdf", *elements), parent)


@pytest.fixture(scope="session")
def arms(tmp_path_factory):
    """Arms of five, six and seven joints, one with every kind of joint, and a gantry that carries a 10 cm cube."""
    folder = tmp_path_factory.mktemp("arms")
    gantry = write_robot(
        folder / "gantry.urdf",
        *map(link, ("base", "bridge", "trolley")),
        link("cube", box("0.1 0.1 0.1")),
        joint("x", "prismatic", "base", "bridge", axis="1 0 0", span=(-1, 1)),
        joint("y", "prismatic", "bridge", "trolley", axis="0 1 0", span=(-1, 1)),
        joint("z", "prismatic", "trolley", "cube", axis="0 0 1", span=(-1, 1)),
    )
    return {
        **{len(rows): stick_arm(folder, rows) for rows in (FIVE, SIX, SEVEN)},
        "odd": sp.Robot.from_urdf(write_odd_arm(folder), "tool"),
        "gantry": sp.Robot.from_urdf(gantry, "cube"),
    }
