"""Named arrays, as people lay them out in HDF5, MATLAB, NumPy and JSON files."""

import json

import h5py
import numpy as np
import pytest
from recordings import writers
from recordings.writers import JOINTS, Take
from scipy.io import savemat

import skillplan as sp
from skillplan.formats.recordings import trees

FIELDS = ["t", "x", "y", "z", "qx", "qy", "qz", "qw"]


def save_hdf5(path, tree):
    def fill(group, tree):
        for name, item in tree.items():
            fill(group.create_group(name), item) if isinstance(item, dict) else group.create_dataset(name, data=item)

    with h5py.File(path, "w") as file:
        fill(file, tree)


def save_json(path, tree):
    path.write_text(json.dumps(tree, default=np.ndarray.tolist))


def save_npz(path, tree):
    def flat(tree, prefix=""):
        for name, item in tree.items():
            yield from flat(item, f"{prefix}{name}/") if isinstance(item, dict) else [(prefix + name, item)]

    np.savez(path, **dict(flat(tree)))


SAVERS = {".h5": save_hdf5, ".json": save_json, ".npz": save_npz, ".mat": savemat}


@pytest.fixture(params=SAVERS)
def load(request, tmp_path):
    def load(tree, **options):
        SAVERS[request.param](tmp_path / f"a{request.param}", tree)
        return sp.load_demonstrations(tmp_path / f"a{request.param}", **options)

    return load


def transforms(take):
    matrices = np.tile(np.eye(4), (len(take.times), 1, 1))
    matrices[:, :3, :3], matrices[:, :3, 3] = take.turns.as_matrix(), take.positions
    return matrices


LAYOUTS = {
    "a column each": lambda take: dict(zip(FIELDS, [take.times, *take.poses.T])),
    "transposed": lambda take: {"t": take.times[None], "pos": take.positions.T, "rpy": take.turns.as_euler("xyz").T},
    "transforms": lambda take: {"timestamps": take.times, "poses": transforms(take)},
    "franka": lambda take: {"time": take.times, "O_T_EE": transforms(take).transpose(0, 2, 1).reshape(-1, 16)},
    "matrices": lambda take: {"t": take.times, "tool": {"p": take.positions, "R": take.turns.as_matrix()}},
    "units": lambda take: {"t_ms": 1e3 * take.times, "xyz_mm": 1e3 * take.positions, "rotvec": take.turns.as_rotvec()},
    "a rate": lambda take: {"fps": 50, "tcp_pose_xyzw": take.poses},
    "named columns": lambda take: {"columns": FIELDS, "data": np.column_stack([take.times, take.poses])},
    "named joints": lambda take: {"t": take.times, "joint_names": list(JOINTS[::-1]), "q": take.joints[:, ::-1]},
    "a joint state": lambda take: {
        "t": take.times,
        "name": list(JOINTS),
        "position": take.joints,
        "velocity": take.joints + 1,
    },
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(layout, load, take, crane, assert_is_take):
    assert_is_take(load(LAYOUTS[layout](take), robot=crane))


def test_what_is_open_is_asked_for(load, take, crane, assert_is_take):
    with pytest.raises(sp.SkillplanError, match=r"may be an orientation.*xyzw, or wxyz"):
        load({"t": take.times, "pose": take.poses})
    assert_is_take(load({"t": take.times, "pose": take.poses}, orientation="xyzw"))
    with pytest.raises(sp.SkillplanError, match='"q=waist shoulder slide"'):
        load({"t": take.times, "q": take.joints}, robot=crane)
    assert_is_take(load({"t": take.times, "q": take.joints}, robot=crane, columns="q=waist shoulder slide"))
    with pytest.raises(sp.SkillplanError, match="`rate`"):
        load({"position": take.positions})
    with pytest.raises(sp.SkillplanError, match="rpy has 119 samples"):
        load({"t": take.times, "position": take.positions, "rpy": take.turns.as_euler("xyz")[1:]})


def test_unnamed_joints_whose_order_is_beyond_doubt(load, take, tmp_path, assert_is_take):
    urdf = writers.URDF.replace('"waist"', '"j1"').replace('"shoulder"', '"j2"').replace('"slide"', '"j3"')
    (tmp_path / "a.urdf").write_text(urdf)
    assert_is_take(load({"t": take.times, "qpos": take.joints}, robot=sp.Robot.from_urdf(tmp_path / "a.urdf", "tool")))


def test_groups_and_stacks_are_takes(load, assert_is_take):
    takes = [Take.simulated(seed) for seed in range(3)]
    groups = {f"demo_{at}": {"t": take.times, "pose_xyzw": take.poses} for at, take in zip((1, 2, 10), takes)}
    stack = {"t": takes[0].times, "pose_xyzw": np.array([take.poses for take in takes])}
    for tree in ({"data": groups}, stack):
        for take, demonstration in zip(takes, load(tree), strict=True):
            assert_is_take([demonstration], take)


def test_each_stream_keeps_its_own_clock(load, take, assert_is_take):
    turns = take.turns.as_quat() * np.where(np.arange(120) % 2, -1, 1)[:, None]
    tree = {"arm": {"t": take.times, "pos": take.positions, "xyzw": turns}}
    tree |= {"gripper_time": take.times[::7], "gripper_width": take.gripper[::7]}
    assert np.allclose(assert_is_take(load(tree)).channels["gripper_width"], take.gripper)


@pytest.mark.parametrize("suffix", [".json", ".mat"])
def test_a_list_of_takes(suffix, tmp_path, assert_is_take):
    takes = [Take.simulated(seed, samples=60 + seed) for seed in range(6)]
    SAVERS[suffix](tmp_path / f"a{suffix}", {"demos": [{"t": take.times, "pose_xyzw": take.poses} for take in takes]})
    for take, demonstration in zip(takes, sp.load_demonstrations(tmp_path), strict=True):
        assert_is_take([demonstration], take)


def test_json_as_loggers_and_pandas_write_it(tmp_path, take, crane, assert_is_take):
    messages = [
        {"header": {"stamp": {"sec": stamp // 10**9, "nanosec": stamp % 10**9}}, "name": names, "position": values}
        for stamp, names, values in writers._joint_messages(take)
    ]
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, messages)))
    assert "finger" in assert_is_take(sp.load_demonstrations(tmp_path / "a.jsonl", crane)).channels
    columns = dict(zip(FIELDS, np.vstack([take.times, take.poses.T]).tolist()))
    dates = {"t": np.array(take.stamps, "datetime64[ns]").astype("datetime64[ms]").astype(str)}
    for tree in ({name: dict(enumerate(values)) for name, values in columns.items()}, columns | dates):
        save_json(tmp_path / "b.json", tree)
        assert_is_take(sp.load_demonstrations(tmp_path / "b.json"))


def test_a_faulty_row_never_costs_a_whole_array(tmp_path, take):
    def load(row, **more):
        angles = take.turns.as_euler("xyz").tolist()
        save_json(tmp_path / "a.json", {"t": take.times, "position": take.positions, "rpy": [row, *angles[1:]]} | more)
        return sp.load_demonstrations(tmp_path)[0]

    for row in (None, [0, 0], ["n/a", 0, 0]):
        assert load(row).orientations.shape == (119, 4)
    with pytest.raises(sp.SkillplanError, match="Sample 1 of roll, 'about 1', is not a number"):
        load(["about 1", 0, 0])
    with pytest.raises(sp.SkillplanError, match="gripper has 119 samples"):
        load(None, gripper=take.gripper[1:])


def test_lists_in_a_parquet_table(tmp_path, take, assert_is_take):
    import pyarrow as pa
    import pyarrow.parquet as pq

    columns = {"t": take.times, "position": take.positions.tolist(), "rpy": take.turns.as_euler("xyz").tolist()}
    pq.write_table(pa.table(columns), tmp_path / "a.parquet")
    assert_is_take(sp.load_demonstrations(tmp_path))


def test_a_bare_matrix_needs_names(tmp_path, take, assert_is_take):
    np.save(tmp_path / "a.npy", np.column_stack([take.times, take.poses]))
    with pytest.raises(sp.SkillplanError, match=r"8 columns have no names.*`columns`"):
        sp.load_demonstrations(tmp_path)
    assert_is_take(sp.load_demonstrations(tmp_path, columns=FIELDS))


def test_a_matlab_file_of_version_7_3(tmp_path, take, assert_is_take):
    """It is HDF5 behind a header, with its axes reversed."""
    with h5py.File(tmp_path / "a.mat", "w", userblock_size=512) as file:
        for name, values in {"t": take.times[:, None], "pose": transforms(take).transpose(1, 2, 0)}.items():
            file.create_dataset(name, data=values.T).attrs["MATLAB_class"] = np.bytes_("double")
    with (tmp_path / "a.mat").open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")
    assert_is_take(sp.load_demonstrations(tmp_path))


def test_an_hdf5_datasets_attributes(tmp_path, take, crane, assert_is_take):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.update({"t": 1000 * take.times, "position": 100 * take.positions, "xyzw": take.turns.as_quat()})
        file["t"].attrs["units"], file["position"].attrs["unit"] = "ms", np.bytes_("cm")
    with h5py.File(tmp_path / "b.h5", "w") as file:
        file.attrs["rate"] = 50
        file.create_dataset("state", data=take.joints).attrs["columns"] = JOINTS
    for demonstration in sp.load_demonstrations(tmp_path, crane):
        assert_is_take([demonstration])


def test_robomimic_takes_come_in_natural_order(tmp_path, assert_is_take):
    takes = [Take.simulated(seed, samples=40) for seed in range(11)]
    for take, demonstration in zip(
        takes, sp.load_demonstrations(writers.robomimic(tmp_path / "a", *takes)), strict=True
    ):
        assert_is_take([demonstration], take)


def test_nothing_is_unpickled_or_fetched_from_another_file(tmp_path, take):
    np.save(tmp_path / "a.npy", {"t": take.times, "position": take.positions})
    with h5py.File(tmp_path / "b.h5", "w") as file:
        file["linked"] = h5py.ExternalLink(writers.hdf5(tmp_path / "c", take), "/")
        file["loop"] = file
    for name in ("a.npy", "b.h5"):
        with pytest.raises(sp.SkillplanError, match="no arrays of samples"):
            sp.load_demonstrations(tmp_path / name)


@pytest.mark.parametrize("format", ["npz", "hdf5", "npy"])
def test_the_limit_on_values(format, tmp_path, take, monkeypatch):
    monkeypatch.setattr(trees, "MOST_TABLE_CELLS", 100)
    with pytest.raises(sp.SkillplanError, match="past the limit"):
        sp.load_demonstrations(writers.WRITERS[format](tmp_path / "a", take))
