"""The variety among motion capture exports. The values are simulated."""

import numpy as np
import pytest
from recordings import writers

import skillplan as sp


def test_motive_with_euler_angles_and_unlabelled_header_rows(tmp_path, take, assert_is_take):
    rows = ["Format Version,1.21,Rotation Type,XYZ,Length Units,Meters", "", "," + ",Rigid Body" * 6, "," + ",wand" * 6]
    rows += ["," + ",1" * 6, "," + ",Rotation" * 3 + ",Position" * 3, "Frame,Time,X,Y,Z,X,Y,Z"]
    angles = take.turns.as_euler("XYZ", degrees=True)
    path = writers.table(tmp_path / "a.csv", "\n".join(rows), np.arange(120), take.times, angles, take.positions)
    with pytest.raises(sp.SkillplanError, match="may be an orientation"):
        sp.load_demonstrations(path)
    assert "y is up" in assert_is_take(sp.load_demonstrations(path, orientation="XYZ")).repairs[0]


def test_the_origin_places_the_cameras_frame(tmp_path, take):
    y_up = sp.Pose((1, 0, 0), (0.5**0.5, 0, 0, 0.5**0.5))
    (demonstration,) = sp.load_demonstrations(writers.optitrack(tmp_path / "a", take), origin=y_up)
    x, y, z = take.positions.T
    np.testing.assert_allclose(demonstration.positions, np.column_stack([x + 1, -z, y]), atol=1e-8)
    assert demonstration.repairs == ()


def test_a_marker_beside_a_rigid_body_is_read_when_asked_for(tmp_path, take):
    path = writers.optitrack(tmp_path / "a", take)
    (demonstration,) = sp.load_demonstrations(path, topic="Rigid Body 1:Marker1")
    assert demonstration.orientations is None
    np.testing.assert_allclose(demonstration.positions, take.positions[np.arange(120) % 7 > 0], atol=1e-8)


def test_vicon_markers_with_rows_that_end_early(tmp_path, take):
    lines = ["Trajectories", "50", ";;Ann:tip;;;Ann:cup;;", "Frame;Sub Frame;X;Y;Z;X;Y;Z", ";" + ";mm" * 6]
    for at, position in enumerate(1000 * take.positions):
        cells = [at + 1, 0, *position.round(6), *([500.5, 0, 0] if at % 10 else [])]
        lines.append(";".join(map(str, cells)).replace(".", ","))
    lines += ["", "Joints", "50", ";;Ann:knee", "Frame;Sub Frame;RX", ";;deg", "1;0;3"]
    (tmp_path / "a.csv").write_text("\n".join(lines))
    (demonstration,) = sp.load_demonstrations(tmp_path, objects={"cup": "Ann:cup"})
    np.testing.assert_allclose(demonstration.times, take.times, atol=1e-9)
    np.testing.assert_allclose(demonstration.positions, take.positions, atol=1e-8)
    np.testing.assert_allclose(demonstration.objects["cup"].position, (0.5005, 0, 0))
