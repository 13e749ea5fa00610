"""Time and memory of each reader of recordings, at two sizes, and how quickly oversized files are refused.

Run `python benchmarks/readers.py [FORMAT ...]`. The recordings are simulated. Time is the processor's, best of three,
for the whole of `load_demonstrations`. Memory is the peak that Python and NumPy allocate; Arrow's own is not seen.
"""

import resource
import subprocess
import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np

import skillplan as sp
from skillplan.formats import documents

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from recordings.writers import URDF, WRITERS, Take

# The larger size of each; the smaller is a tenth of it.
SAMPLES = {
    **dict.fromkeys(("pose_csv", "joint_csv", "parquet", "lerobot_v3"), 1_000_000),
    **dict.fromkeys(("npz", "npy", "matlab", "hdf5", "robomimic"), 1_000_000),
    **dict.fromkeys(("json_records", "optitrack", "vicon", "ros2_joints", "ros2_poses", "ros2_tf"), 100_000),
    **dict.fromkeys(("tum", "ur_rtde", "plotjuggler", "rostopic_joints", "rostopic_poses", "rostopic_tf"), 100_000),
    **dict.fromkeys(("ros1_joints", "sqlite_tool", "mcap_arm_tf"), 20_000),
}
MEMORY_CAP = 2_000_000_000


def cost(path: Path, robot: sp.Robot) -> tuple[float, float]:
    """Seconds and megabytes."""
    seconds = []
    for _ in range(3):
        start = time.process_time()
        sp.load_demonstrations(path, robot, units="rad")
        seconds.append(time.process_time() - start)
    tracemalloc.start()
    sp.load_demonstrations(path, robot, units="rad")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return min(seconds), peak / 1e6


def report_scaling(format: str, folder: Path, robot: sp.Robot) -> None:
    large = SAMPLES[format]
    (short, little), (long, much) = (
        cost(WRITERS[format](folder / f"{format}_{size}", Take.simulated(samples=size, rate=500)), robot)
        for size in (large // 10, large)
    )
    print(f"{format:16} {large:>9,} {long:8.2f} {much:6.0f} {long / short:8.1f} {much / little:10.1f}", flush=True)


def report_refusals(folder: Path) -> None:
    row = "0.001,0.412345678,0.412345678,0.412345678\n"
    files = {
        "bytes": ("t,x,y,z\n", row, documents.MOST_TABLE_BYTES // len(row) + 1),
        "rows": ("t,x,y,z\n", row, documents.MOST_TABLE_ROWS + 1),
        "columns": ("", "1,", 100_000_000),
        "line length": ("t,x,y,z\n" + row * 500, "1", 250_000_000),
    }
    for limit, (head, piece, count) in files.items():
        (folder / "oversized.csv").write_text(head + piece * count)
        report_refusal(limit, folder / "oversized.csv")
    report_refusal(
        "Parquet rows", WRITERS["parquet"](folder / "oversized", Take.simulated(samples=documents.MOST_TABLE_ROWS + 1))
    )


def report_container_refusals(folder: Path) -> None:
    """Small files that declare more values than the limit."""
    import h5py

    shape = (documents.MOST_TABLE_CELLS, 3)
    with h5py.File(folder / "oversized.h5", "w") as file:
        file.create_dataset("position", shape, "f8", chunks=True)
    with (folder / "oversized.npy").open("wb") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": "<f8", "fortran_order": False, "shape": shape})
    report_refusal("HDF5 values", folder / "oversized.h5")
    report_refusal("NumPy values", folder / "oversized.npy")


def report_refusal(limit: str, path: Path) -> None:
    """In a process of its own, timed from its start, with its memory capped."""
    start = time.perf_counter()
    run = subprocess.run(
        [sys.executable, "-c", f"import skillplan; skillplan.load_demonstrations({path.name!r})"],
        cwd=path.parent,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP)),
    )
    print(f"past the limit on {limit}: {time.perf_counter() - start:.2f} s, {run.stderr.splitlines()[-1]}")


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "crane.urdf").write_text(URDF)
        robot = sp.Robot.from_urdf(folder / "crane.urdf", tool="tool")
        print(f"{'format':16} {'samples':>9} {'seconds':>8} {'MB':>6} {'time ×':>8} {'memory ×':>10}")
        for name in sys.argv[1:] or [*SAMPLES, "refusals"]:
            if name == "refusals":
                report_refusals(folder)
                report_container_refusals(folder)
            else:
                report_scaling(name, folder, robot)


if __name__ == "__main__":
    main()
