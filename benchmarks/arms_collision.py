"""Is a pose refused just when it should be? Arms of `example-robot-data`, judged by Coal on their exact meshes.

Half of the poses are random. The others lie at a random distance within about 3 mm of first contact, where a wrong
answer is likeliest. Each arm is tried by itself and among obstacles. Coal sees only the surface of a mesh, so a thing
that lies wholly inside another is counted apart: it is rightly refused.
"""

import argparse
import sys
from collections import Counter
from dataclasses import replace

import numpy as np
import trimesh
from exact_judge import se3
from example_arms import ARMS, load_arm

import skillplan as sp
from skillplan.geometry.shapes import triangulate

CLEAR = 0.001  # m


def random_obstacles(judge, rng):
    """Small things near the arm in some pose: a box, a rod, a ball and a ring of triangles."""
    points = np.vstack(judge.outlines(judge.random_joints(rng)))
    size = np.ptp(points, axis=0).max()
    ring = trimesh.creation.torus(0.12 * size, 0.02 * size, 16, 6)
    shapes = [
        sp.Box(rng.uniform(0.005, 0.3, 3) * size, name="box"),
        sp.Cylinder(0.01 * size, 0.5 * size, name="rod"),
        sp.Sphere(rng.uniform(0.003, 0.08) * size, name="ball"),
        sp.Mesh(ring.vertices, ring.faces, name="ring"),
    ]
    return [
        shape.moved(sp.Pose(rng.choice(points) + rng.normal(0, 0.2 * size, 3), rng.normal(size=4))) for shape in shapes
    ]


def touches(world, q, margin=0.0):
    for request in world.state.collisionRequests:
        request.security_margin, request.enable_contact = margin, False
    return world.collides(world.judge.configurations(q)[0])


def near_contact(world, free, blocked, rng):
    """A pose on the line between two, a little to either side of a first contact."""
    direction = (free - blocked) / np.linalg.norm(free - blocked)
    for _ in range(11):
        middle = (free + blocked) / 2
        free, blocked = (free, middle) if touches(world, middle) else (middle, blocked)
    return np.clip(free + direction * rng.uniform(-0.003, 0.015), world.judge.lower, world.judge.upper)


def point_of_each_piece(mesh):
    pieces = trimesh.graph.connected_component_labels(mesh.face_adjacency, len(mesh.faces))
    return mesh.triangles[np.unique(pieces, return_index=True)[1], 0]


def is_buried(judge, q, obstacles, first, second):
    """Whether a piece of one of two things lies inside the other, by the winding number."""
    links, surfaces = judge.link_matrices(q), {first: [], second: []}
    for link, mesh in zip(judge.links, judge.meshes):
        if link in surfaces:
            surfaces[link].append(mesh.copy().apply_transform(links[link]))
    for shape in obstacles:
        if shape.name in surfaces:
            mesh = trimesh.Trimesh(*triangulate(shape))
            surfaces[shape.name].append(mesh.apply_transform(se3(shape.pose).homogeneous))
    for inner, outer in ((first, second), (second, first)):
        for point in (point for mesh in surfaces[inner] for point in point_of_each_piece(mesh)):
            for mesh in surfaces[outer]:
                rays = mesh.triangles - point
                a, b, c = (rays / np.linalg.norm(rays, axis=2, keepdims=True)).swapaxes(0, 1)
                angles = np.arctan2((a * np.cross(b, c)).sum(axis=1), 1 + (a * b + b * c + c * a).sum(axis=1))
                if abs(angles.sum()) > np.pi:
                    return True
    return False


def trial(name, scenes, poses, rng):
    """Counts of what became of the poses, and a line for each wrong answer."""
    robot, judge = load_arm(name)
    robot = sp.Robot(replace(robot.description, visual={}), robot.tool)  # the judge has the collision shapes alone
    counts, faults = Counter(), []
    for index in range(scenes):
        obstacles = random_obstacles(judge, rng) if index % 2 else []
        world, scene = judge.world(obstacles), sp.Scene(obstacles)
        qs = np.clip(judge.random_joints(rng, poses), robot.lower, robot.upper)
        hits = np.array([touches(world, q) for q in qs])
        if hits.any() and not hits.all():
            ends = zip(rng.choice(qs[~hits], poses), rng.choice(qs[hits], poses))
            qs = np.vstack([qs, [near_contact(world, *pair, rng) for pair in ends]]).clip(robot.lower, robot.upper)
        for q in qs:
            failure = sp.check(sp.Trajectory(robot.joint_names, [0, 1], [q, q]), robot, scene).failure
            refused = failure is not None and failure.kind in ("collision", "self-collision")
            if touches(world, q):
                outcome = "colliding" if refused else "PASSED"
            elif touches(world, q, CLEAR):
                outcome = "within 1 mm"
            elif refused:
                outcome = "buried" if is_buried(judge, q, obstacles, failure.link, failure.obstacle) else "REFUSED"
            else:
                outcome = "clear"
                counts["of those, within 3 mm"] += touches(world, q, 3 * CLEAR)
            counts[outcome] += 1
            if outcome.isupper():
                faults.append(
                    f"{outcome} {name} {q.round(5).tolist()}: {failure.message if refused else world.contact(q)}"
                )
    return counts, faults


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("arms", nargs="*", default=list(ARMS))
    parser.add_argument("--scenes", type=int, default=6)
    parser.add_argument("--poses", type=int, default=50, help="random ones in each scene")
    parser.add_argument("--seed", type=int, default=0)
    options, total = parser.parse_args(), Counter()
    for name in options.arms:
        counts, faults = trial(name, options.scenes, options.poses, np.random.default_rng(options.seed))
        print(f"{name}: {dict(sorted(counts.items()))}", *faults[:5], sep="\n    ", flush=True)
        total += counts
    print(f"all: {dict(sorted(total.items()))}")
    print(f"Passed though in collision: {total['PASSED']}. Refused though 1 mm clear: {total['REFUSED']}.")
    sys.exit(total["PASSED"] + total["REFUSED"] > 0)


if __name__ == "__main__":
    main()
