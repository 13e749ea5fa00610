"""How far the tool is from a corridor, in tolerances."""

import math

import numpy as np

from skillplan.factors.corridor import Corridor, is_bounded
from skillplan.geometry.arrays import Floats, Records
from skillplan.geometry.vectors import dot, load, load_frame, store
from skillplan.jit import kernel
from skillplan.robot.kinematics import place_frames
from skillplan.robot.tool_error import WANTED_SIZE, pose_error


def deviations(joints: Records, corridor: Corridor, times: Floats, positions: Floats) -> Floats:
    """For joint positions (M, joints) at nominal times (M,), rows of the tool's error (6) and its size (2).

    The sizes are of the position's and of the orientation's error, in tolerances. Between two of the corridor's
    samples the wanted pose is interpolated, and the wider of their tolerances holds.
    """
    rows = np.zeros((len(times), 8))
    if len(corridor.times):
        places = np.interp(times, corridor.times, np.arange(len(corridor.times), dtype=np.float64))
        frames, wanted = np.empty((len(joints), 4, 3)), np.empty(WANTED_SIZE)
        _measure(joints, corridor.wanted, corridor.bounds, places, positions, frames, wanted, rows)
    return rows


@kernel
def _measure(
    joints: Records,
    poses: Floats,
    bounds: Floats,
    places: Floats,
    positions: Floats,
    frames: Floats,
    wanted: Floats,
    rows: Floats,
) -> None:
    for i in range(len(places)):
        before, after = math.floor(places[i] + 1e-6), math.ceil(places[i] - 1e-6)
        if not (is_bounded(bounds, before) and is_bounded(bounds, after)):
            continue
        place_frames(joints, positions[i], frames)
        for k in range(7):
            wanted[k] = poses[before, k] + (places[i] - before) * (poses[after, k] - poses[before, k])
        length = math.sqrt(dot(load(wanted[3:]), load(wanted[3:])) + wanted[6] ** 2)
        for k in range(3, 7):
            wanted[k] /= length
        rows[i, 6] = rows[i, 7] = math.inf
        for sample in range(before, after + 1):
            store(wanted[7:], load(poses[sample, 7:]))
            errors = pose_error(load_frame(frames[-1]), wanted)
            for part in range(2):
                square = 0.0
                for axis in range(3 * part, 3 * part + 3):
                    square += dot(load(bounds[sample, axis, 3 * part :]), errors[part]) ** 2
                if not math.sqrt(square) >= rows[i, 6 + part]:
                    rows[i, 6 + part] = math.sqrt(square)
                    store(rows[i, 3 * part :], errors[part])
