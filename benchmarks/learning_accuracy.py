"""Leave-one-out accuracy and calibration of learned skills, beside other methods.

    SKILLPLAN_DATA=... python benchmarks/learning_accuracy.py [--no-peers] [--peer-alignment HOW] [SKILL ...]

Each demonstration in turn is held out and predicted from its start position alone (DMP also gets its goal). The
path error is the mean distance between DTW-matched points of the prediction and of the recording as it is in its
file, both resampled by arc length; the orientation error is the mean angle over such matches, predicted from the
start pose. "Seen" is no prediction: it is skillplan's error when it has learned from the held-out path as well.

The peers are given the demonstrations that skillplan aligned, or else ones warped plainly onto the first, from
samples even in time or in length. Needs the `peers` extra.
"""

import argparse
import os
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np
from dtaidistance import dtw_ndim
from scipy.spatial.transform import Rotation
from scipy.stats import chi2, gmean, norm

import skillplan as sp
from skillplan.skill.alignment import align
from skillplan.skill.example import stacked
from skillplan.skill.route import Observation

HEADLINE = ["jaco6_box", "jaco7_reach_joints", "panda_drawer_joints", "panda_door_joints", "sawyer_drawer_joints"]
OTHERS = ["panda_openbox", "panda_pouring", "panda_bottle2shelf", "panda_scoop", "letter_h", "letter_w"]
ROBOTS = {
    "jaco7": ("jaco2/j2s7s300.urdf", "j2s7s300_end_effector"),
    "panda": ("panda/panda.urdf", "panda_grasptarget"),
    "sawyer": ("sawyer/sawyer.urdf", "right_hand"),
}
PHASES = np.linspace(0, 1, 101)
FINE = np.linspace(0, 1, 401)


def source(name):
    """A skill's folder, and its robot if it holds joint recordings."""
    data, robot = Path(os.environ["SKILLPLAN_DATA"]), None
    if name.endswith("_joints"):
        urdf, tool = ROBOTS[name.partition("_")[0]]
        robot = sp.Robot.from_urdf(data / "robots" / urdf, tool=tool)
    return data / "demos" / name, robot


def load(name):
    folder, robot = source(name)
    return sp.load_demonstrations(folder, robot=robot)


def raw_paths(name):
    """Tool positions for every row of each file, with no repair and no trimming."""
    folder, robot = source(name)
    tables = [np.genfromtxt(file, delimiter=",", names=True) for file in sorted(folder.glob("*.csv"))]
    if robot:
        return [robot.tool_poses(np.column_stack([table[name] for name in robot.joint_names]))[0] for table in tables]
    return [in_space(np.column_stack([table[axis] for axis in "xyz" if axis in table.dtype.names])) for table in tables]


def in_space(positions):
    return np.pad(positions, ((0, 0), (0, 3 - positions.shape[1])))


def by_arc_length(positions, count=200):
    """Evenly spaced points, and the index of the sample nearest to each."""
    lengths = np.r_[0, np.cumsum(np.linalg.norm(np.diff(positions, axis=0), axis=1))]
    even = np.linspace(0, lengths[-1], count)
    points = np.stack([np.interp(even, lengths, column) for column in positions.T], axis=1)
    return points, np.interp(even, lengths, np.arange(len(lengths))).round().astype(int)


def matches(predicted, truth):
    """Distances between DTW-matched points, and their indices in each path."""
    (a, in_a), (b, in_b) = by_arc_length(predicted), by_arc_length(truth)
    i, j = np.array(dtw_ndim.warping_path(a, b, use_c=True)).T
    return np.linalg.norm(a[i] - b[j], axis=1), in_a[i], in_b[j]


def at(phases, rows):
    """Evenly spaced rows, interpolated."""
    return np.column_stack([np.interp(phases, np.linspace(0, 1, len(rows)), column) for column in rows.T])


def warped_onto(reference, path):
    """For each point of the reference, the mean of its DTW matches in the path."""
    i, j = np.array(dtw_ndim.warping_path(reference, path, use_c=True)).T
    return np.array([path[j[i == k]].mean(axis=0) for k in range(len(reference))])


def aligned_for_peers(skill, paths, how):
    if how == "skillplan":
        tracks = align(stacked(skill.demonstrations), []).tracks
        return np.array([at(PHASES, track[:, :3]) for track in tracks])
    even = [at(FINE, path) if how == "time" else by_arc_length(path, len(FINE))[0] for path in paths]
    return np.array([at(PHASES, warped_onto(even[0], path)) for path in even])


def millimetres(predicted, truth):
    return 1e3 * matches(predicted, truth)[0].mean()


def orientation_error(skill, demo):
    posed = skill.condition(start=sp.Pose(demo.positions[0], demo.orientations[0]))
    _, i, j = matches(posed.positions(FINE), demo.positions)
    turns = Rotation.from_quat(posed.orientations(FINE)[i]) * Rotation.from_quat(demo.orientations[j]).inv()
    return np.degrees(turns.magnitude().mean())


def coverage(skill, truth):
    """The shares of a held-out path inside the 95% ellipsoid and each axis's 95% band of its likeliest route."""
    start = [Observation(0, truth[0])]
    route = max(skill.routes, key=lambda route: route.log_likelihood(start))
    matched = at(route.phases, warped_onto(route.path.positions_at(FINE), at(FINE, truth)))
    offsets, covariances = matched - route.positions, route.covariances[:, :3, :3]
    squares = np.einsum("ki,kij,kj->k", offsets, np.linalg.inv(covariances), offsets)
    inside = np.abs(offsets) < norm.ppf(0.975) * np.sqrt(np.einsum("kii->ki", covariances))
    return np.mean(squares < chi2.ppf(0.95, 3)), inside.mean()


def promp(aligned, truth):
    from movement_primitives.promp import ProMP

    model = ProMP(3, 20)
    model.imitate(np.tile(PHASES, (len(aligned), 1)), aligned)
    return model.condition_position(truth[0], 1e-6 * np.eye(3), t=0.0).mean_trajectory(PHASES)


def dmp(aligned, truth, **options):
    from movement_primitives.dmp import DMP

    model = DMP(3, execution_time=1.0, dt=0.01, n_weights_per_dim=20, **options)
    model.imitate(PHASES, aligned.mean(axis=0))
    model.configure(start_y=truth[0].copy(), goal_y=truth[-1].copy())
    return model.open_loop()[1]


def gmr(aligned, truth):
    """A mixture over (phase, start, position), regressed on phase and start."""
    from gmr import GMM

    count = len(aligned)
    rows = np.c_[np.tile(PHASES, count), aligned[:, 0].repeat(len(PHASES), axis=0), aligned.reshape(-1, 3)]
    rows += np.random.default_rng(0).normal(0, 1e-3, rows.shape)  # keeps the covariances invertible
    model = GMM(n_components=6, random_state=0).from_samples(rows, init_params="kmeans++")
    model.covariances += 1e-4 * np.eye(7)
    return model.predict(np.arange(4), np.c_[PHASES, np.tile(truth[0], (len(PHASES), 1))])


def per_axis(aligned, truth):
    """The paper's ridge regression of each state on the one before, each axis alone, with λ = 1e-10."""
    states = np.stack([aligned, np.gradient(aligned, PHASES, axis=1)], axis=-1).transpose(1, 2, 0, 3)
    state = np.c_[truth[0], states[0, :, :, 1].mean(axis=1)]
    path = [truth[0]]
    for now, following in pairwise(states):
        inputs = np.concatenate([np.ones((3, len(aligned), 1)), now], axis=-1)
        model = np.linalg.solve(inputs.swapaxes(1, 2) @ inputs + 1e-10 * np.eye(3), inputs.swapaxes(1, 2) @ following)
        state = (np.c_[np.ones(3), state][:, None] @ model)[:, 0]
        path.append(state[:, 0])
    return np.array(path)


PEERS = {"ProMP": promp, "DMP": dmp, "scaled DMP": partial(dmp, smooth_scaling=True), "GMR": gmr, "per axis": per_axis}


def fold(demos, paths, held_out, peers, alignment):
    """One row of figures, with one demonstration held out."""
    others = [i for i in range(len(demos)) if i != held_out]
    demo, truth, skill = demos[held_out], paths[held_out], sp.learn([demos[i] for i in others])
    row = {"skillplan": millimetres(skill.condition(start=truth[0]).positions(FINE), truth)}
    if peers:
        aligned = aligned_for_peers(skill, [paths[i] for i in others], alignment)
        row |= {name: millimetres(predict(aligned, truth), truth) for name, predict in peers.items()}
    row["seen"] = millimetres(sp.learn(demos).condition(start=truth[0]).positions(FINE), truth)
    row["degrees"] = orientation_error(skill, demo) if skill.oriented else np.nan
    row["ellipsoid %"], row["band %"] = 100 * np.array(coverage(skill, truth))
    return row


def report(names, peers, alignment):
    folds = {}
    for name in names:
        demos, paths = load(name), raw_paths(name)
        rows = [fold(demos, paths, i, peers, alignment) for i in range(len(demos))]
        if not folds:
            print(f"{'path error in mm':24}" + "".join(f"{column:>12}" for column in rows[0]))
        folds[name] = np.array([list(row.values()) for row in rows])
        print(f"{name:24}" + "".join(f"{value:12.1f}" for value in folds[name].mean(axis=0)), flush=True)
    errors = gmean([table[:, :-2].mean(axis=0) for table in folds.values()], nan_policy="omit")
    pooled = np.concatenate(list(folds.values()))[:, -2:].mean(axis=0)
    print(f"{'geometric mean; pooled':24}" + "".join(f"{value:12.1f}" for value in [*errors, *pooled]), end="\n\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("skills", nargs="*")
    parser.add_argument("--no-peers", action="store_true")
    parser.add_argument("--peer-alignment", choices=["skillplan", "time", "length"], default="skillplan")
    arguments = parser.parse_args()
    for names in [arguments.skills] if arguments.skills else [HEADLINE, OTHERS]:
        report(names, {} if arguments.no_peers else PEERS, arguments.peer_alignment)
