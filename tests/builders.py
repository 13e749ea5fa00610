"""Small robots, shapes and poses for tests. They need no oracle."""

import skillplan as sp


def random_pose(rng, spread=0.3):
    return sp.Pose(rng.normal(0, spread, 3), rng.normal(size=4))


def as_mesh(mesh, **placement):
    return sp.Mesh(mesh.vertices, mesh.faces, **placement)


def box(size, at="0 0 0"):
    return f'<collision><origin xyz="{at}"/><geometry><box size="{size}"/></geometry></collision>'


def link(name, *shapes):
    return f'<link name="{name}">{"".join(shapes)}</link>'


def joint(name, kind, parent, child, at="0 0 0", *, rpy="0 0 0", axis="0 0 1", span=(-3, 3), mimic=None):
    about = f'<axis xyz="{axis}"/>' if axis else ""
    follows = '<mimic joint="{}" multiplier="{}" offset="{}"/>'.format(*mimic) if mimic else ""
    return (
        f'<joint name="{name}" type="{kind}"><parent link="{parent}"/><child link="{child}"/>'
        f'<origin xyz="{at}" rpy="{rpy}"/>{about}{follows}'
        f'<limit lower="{span[0]}" upper="{span[1]}" velocity="2" effort="1"/></joint>'
    )


def write_robot(path, *elements):
    """A URDF or an SRDF."""
    path.write_text(f'<robot name="test">{"".join(elements)}</robot>')
    return path


def write_odd_arm(folder):
    """Every kind of joint, on tilted axes, with mimics on and off the chain and a side branch. The tool is "tool"."""
    bar = box("0.16 0.03 0.04", "0.12 0 0")
    return write_robot(
        folder / "odd.urdf",
        *(link(name, bar) for name in ("root", "a", "b", "c", "d", "e", "counterweight", "finger", "thumb")),
        link("bracket"),
        link("tool"),
        joint("turn", "continuous", "root", "a", "0 0 0.2", axis="0 0 -1"),
        joint("slide", "prismatic", "a", "b", "0.25 0 0.1", rpy="0.3 -0.2 1", axis="0.6 0 0.8", span=(-0.1, 0.4)),
        joint("bolt", "fixed", "b", "bracket", "0.25 0.02 0", rpy="1 2 3"),
        joint("bend", "revolute", "bracket", "c", "0 0 0.05", axis="0.48 -0.6 0.64", span=(0.8, 5.4)),
        joint("twin", "revolute", "c", "d", "0.25 0 0", axis="0 1 0", span=(-9, 9), mimic=("bend", -1.5, 0.2)),
        joint("roll", "revolute", "d", "e", "0.25 0 0", rpy="0 0.5 0", axis=None),
        joint("flange", "fixed", "e", "tool", "0.22 0.01 0.03", rpy="0.1 0.2 0.3"),
        joint("balance", "prismatic", "a", "counterweight", "-0.4 0 0", span=(-9, 9), mimic=("slide", -2, 0.1)),
        joint("grip", "revolute", "e", "finger", "0.2 0.05 0", span=(0.2, 1.0)),
        joint("oppose", "revolute", "e", "thumb", "0.2 -0.05 0", mimic=("grip", -1, -0.1)),
    )


def write_pointer(folder, *shapes):
    """One continuous joint "turn" about z, carrying the link "arm": by default a needle along x, 1 m long."""
    arm = link("arm", *(shapes or [box("1 0.002 0.002", "0.5 0 0")]))
    return write_robot(folder / "pointer.urdf", link("root"), arm, joint("turn", "continuous", "root", "arm"))


def standing(robot, q):
    return sp.Trajectory(robot.joint_names, [0, 1], [q, q])
