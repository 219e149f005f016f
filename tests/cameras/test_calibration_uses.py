"""Calibration files in scenes, commands and recipes."""

import json

import numpy as np
import pytest

from lenscast import Camera
from lenscast.dataset import Recipe
from support import SQUARE_AND_WALL, raises, run_command
from support.calibrations import LEFT_FROM_RIGHT, MATRICES, PAIRS, SIZE, K, write_files

pytestmark = pytest.mark.once

AIM = {"eye": (0, -2, 1), "target": (0, 0, 0)}
D455 = {**SIZE, "K": K, "model": "inverse_brown_conrady", "coeffs": (-0.05, 0.06, 4e-4, 7e-4, 0)}


def test_a_scene_file_places_a_rig(world, tmp_path):
    path = write_files(tmp_path, PAIRS["npz"][2])
    write_files(tmp_path, {"d455.json": json.dumps(D455)})
    right = {"path": path.name, "entry": "right", "relative_to": "left", "unit": "m"}
    cameras = {
        "left": {"calibration": {"path": path.name, "entry": "left"}, **AIM},
        "right": {"calibration": right, **AIM},
        "color": {"calibration": "d455.json", "far": 5},
    }
    world.load(write_files(tmp_path, {"scene.json": json.dumps({"cameras": cameras})}))
    loaded = world.cameras()
    np.testing.assert_allclose(loaded["right"].pose, Camera(**AIM).pose @ LEFT_FROM_RIGHT, 0, 1e-12)
    np.testing.assert_array_equal([loaded["left"].K, loaded["right"].K], MATRICES)
    assert loaded["color"].distortion_model == "modified_brown_conrady"
    assert loaded["color"] == Camera.from_file(tmp_path / "d455.json", far=5)

    world.add_camera("more", {"calibration": tmp_path / "d455.json", "far": 5})
    world.save(tmp_path / "saved.lenscast")
    world.load(tmp_path / "saved.lenscast")
    assert world.cameras()["more"] == loaded["color"]


@pytest.mark.parametrize(
    ("calibration", "code", "said"),
    [
        ("nowhere.yml", "not_found", "nowhere"),
        ("stereo.npz", "invalid_argument", "left, right"),
        (3, "invalid_argument", "path"),
        ({"path": "stereo.npz", "entri": "left"}, "invalid_argument", "mean 'entry'"),
        ({"path": "stereo.npz", "unit": "m"}, "invalid_argument", "needs relative_to"),
        ({"path": "stereo.npz", "relative_to": "left"}, "invalid_argument", "needs entry"),
    ],
)
def test_a_scenes_fault_has_its_line(world, tmp_path, calibration, code, said):
    scene = json.dumps({"cameras": {"front": {"calibration": calibration}}}, indent=1)
    with raises(code, f"scene.json, line [34]: camera 'front'.*{said}"):
        world.load(write_files(tmp_path, {"scene.json": scene, **PAIRS["npz"][2]}))


def test_capture_chooses_a_camera(server, tmp_path):
    write_files(tmp_path, {"scene.json": json.dumps(SQUARE_AND_WALL), **PAIRS["zed"][2]})
    words = ["capture", "scene.json", "--out=out", "--server", "{}:{}".format(*server.address)]
    words += ["--passes=depth", "--calibration=SN1234.conf", "--calibration-key=entry=right"]
    done = run_command(*words, "--calibration-key=width=672", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    (camera,) = json.loads((tmp_path / "out" / "cameras.json").read_text())
    assert (camera["height"], camera["K"][0][0]) == (376, MATRICES[1, 0, 0] / 2)
    assert "not 'eye'" in run_command(*words, "--calibration-key=eye=1", cwd=tmp_path).stderr


def test_a_recipe_keeps_the_model(tmp_path):
    folder = write_files(tmp_path, PAIRS["binary colmap"][2]).parent
    assert Recipe.load(calibration={"path": folder, "entry": "2"}).size == (1280, 720)
    recipe = Recipe.load(calibration=write_files(tmp_path, {"d455.json": json.dumps(D455)}))
    assert recipe.keys["camera"]["calibration"]["distortion_model"] == "modified_brown_conrady"
