"""Calibration files, as OpenCV writes them and as ROS and RealSense lay them out."""

import json

import cv2
import numpy as np
import pytest

from lenscast import Camera
from support import raises
from support.calibrations import KALIBR, SIZE, K

pytestmark = pytest.mark.once

FIVE = (-0.2, 0.05, 1e-05, -0.002, 0.01)
PINHOLE = Camera(640, 480, K=K, distortion=FIVE)
MODIFIED = Camera(640, 480, K=K, distortion=FIVE, distortion_model="modified_brown_conrady")
FISHEYE = Camera(640, 480, K=K, lens="fisheye", distortion=FIVE[:4])

ROS = """image_width: 640
image_height: 480
camera_name: "caméra: gauche"
camera_matrix:
  rows: 3
  cols: 3
  data: [612.5, 0., 321.25, 0., 611., 238.5,
         0., 0., 1.]
distortion_model: plumb_bob
distortion_coefficients:
  rows: 1
  cols: 5
  data: [-0.2, 0.05, 1e-05, -0.002, 0.01]
rectification_matrix: {rows: 3, cols: 3, data: [1, 0, 0, 0, 1, 0, 0, 0, 1]}
projection_matrix: {rows: 3, cols: 4, data: [590, 0, 320, 0, 0, 590, 240, 0, 0, 0, 1, 0]}
"""
ECHO = """header:
  stamp: {sec: 17, nanosec: 5}
  frame_id: camera_color_optical_frame
height: 480
width: 640
distortion_model: plumb_bob
d:
- -0.2
- 0.05
- 1.0e-05
- -0.002
- 0.01
k: [612.5, 0.0, 321.25, 0.0, 611.0, 238.5, 0.0, 0.0, 1.0]
r: [1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0]
binning_x: 0
binning_y: 0
roi: {x_offset: 0, y_offset: 0, height: 0, width: 0, do_rectify: false}
---
"""
REPEATS = "n0: &n0 [1]\n" + "".join(f"n{n + 1}: &n{n + 1} [*n{n}, *n{n}]\n" for n in range(60))
NAMED = dict(zip(("K1", "K2", "P1", "P2", "K3"), FIVE))


def realsense(model, coeffs=FIVE):
    keys = {"fx": 612.5, "fy": 611, "ppx": 321.25, "ppy": 238.5, "model": model, "coeffs": coeffs}
    return {**SIZE, **keys}


@pytest.fixture
def load(tmp_path):
    def from_text(content, encoding="utf-8", **keys):
        text = content if isinstance(content, str) else json.dumps(content)
        (path := tmp_path / "ma caméra.YML").write_bytes(text.encode(encoding))
        return Camera.from_file(path, **keys)

    return from_text


def opencv_file(path, distortion, **extra):
    storage = cv2.FileStorage(str(path), cv2.FILE_STORAGE_WRITE)
    entries = {
        "calibration_time": "Mon 3 May 10:15:00 2021",
        "image_width": 640,
        "image_height": 480,
        "camera_matrix": np.array(K),
        "distortion_coefficients": np.array(distortion, float)[:, None],
        "image_points": np.zeros((2, 3, 2), np.float32),
    }
    for key, value in {**entries, **extra}.items():
        storage.write(key, value)
    storage.writeComment("flags: +fix_aspectRatio")
    storage.release()
    return path


@pytest.mark.parametrize("suffix", ["yml", "xml", "json"])
def test_what_opencv_writes(tmp_path, suffix):
    path = tmp_path / f"camera.{suffix}"
    assert Camera.from_file(opencv_file(path, FIVE)) == PINHOLE
    assert Camera.from_file(opencv_file(path, FIVE[:4]), lens="fisheye") == FISHEYE
    assert Camera.from_file(opencv_file(path, FIVE[:4], fisheye_model=1)) == FISHEYE
    assert Camera.from_file(opencv_file(path, [*FIVE, *[0] * 9])).distortion == FIVE + (0,) * 7
    tilted = (*FIVE, *[0] * 8, 0.01)
    assert Camera.from_file(opencv_file(path, tilted)).distortion == tilted
    with raises("invalid_argument", rf"camera\.{suffix}.*tilt"):
        Camera.from_file(opencv_file(path, [*FIVE, *[0] * 8, 2]))


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (ROS, PINHOLE),
        ("%YAML:1.0\n" + ROS.replace("camera_matrix:", "camera_matrix: !!opencv-matrix"), PINHOLE),
        (ROS.replace("plumb_bob", "equidistant").replace(", 0.01]", "]"), FISHEYE),
        (ECHO * 2, PINHOLE),
        (ECHO.replace("\nd:", "\nD:").replace("\nk:", "\nK:"), PINHOLE),
        (KALIBR, FISHEYE),
        (realsense("distortion.brown_conrady"), PINHOLE),
        (realsense("RS2_DISTORTION_BROWN_CONRADY"), PINHOLE),
        ({"color": realsense(4)}, PINHOLE),
        (realsense("distortion.inverse_brown_conrady"), MODIFIED),
        (realsense(1), MODIFIED),
        (realsense(2, (0.1, 0, 0, 0, 0)), Camera(K=K, distortion=(0.1, 0, 0, 0, 0))),
        ({"camera": MODIFIED.to_dict()}, MODIFIED),
        ({"camera": FISHEYE.to_dict()}, FISHEYE),
        (realsense("Kannala Brandt4", [*FIVE[:4], 0]), FISHEYE),
        (realsense("Inverse Brown Conrady", [0] * 5), Camera(K=K, distortion=[0] * 5)),
        ({**SIZE, "intrinsic_matrix": np.ravel(K, "F").tolist()}, Camera(K=K)),
        ({**SIZE, "intrinsics": {"K": K}, "Lens distortion": NAMED}, PINHOLE),
        (ROS.replace("\n  ", "\n\t"), PINHOLE),
        ({**SIZE, "camera_matrix": K, "dist_coeffs": [FIVE]}, PINHOLE),
        ({**SIZE, "K": K, "distortion_coefficients": "-0.2 0.05 1e-5, -0.002 0.01"}, PINHOLE),
        ({**SIZE, "K": K, "kc": FIVE, "fix_distortion": True}, PINHOLE),
        ({**SIZE, "K": K, "D1": FIVE}, PINHOLE),
        (
            {
                **SIZE,
                "K": K,
                "radial_distortion": (-0.2, 0.05, 0.01),
                "tangential_distortion": FIVE[2:4],
            },
            PINHOLE,
        ),
        (
            {**SIZE, "K": K, "radial": (-0.2, 0.05, 0.01, 0.02), "tangential": (0, 0)},
            Camera(K=K, distortion=(-0.2, 0.05, 0, 0, 0.01, 0.02, 0, 0)),
        ),
        (
            {**SIZE, "K": K, **NAMED, "s2": 1e-3},
            Camera(K=K, distortion=(*FIVE, 0, 0, 0, 0, 1e-3, 0, 0)),
        ),
        ({**realsense(0, ""), "skew": 3}, Camera(K=np.add(K, [[0, 3, 0], [0] * 3, [0] * 3]))),
    ],
)
def test_other_layouts(load, content, expected):
    assert load(content) == expected


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_from_windows(load, encoding):
    assert load(ROS.replace("\n", "\r\n"), encoding) == PINHOLE


def test_ros_binning_and_region_give_the_published_image(load):
    text = ECHO.replace("binning_x: 0", "binning_x: 2").replace("binning_y: 0", "binning_y: 2")
    camera = load(
        text.replace("0, y_offset: 0, height: 0, width: 0", "100, height: 200, width: 300")
    )
    assert (camera.width, camera.height) == (150, 100)
    # The first binned pixel is the mean of columns 100 and 101, and of rows 0 and 1.
    np.testing.assert_allclose(PINHOLE.project(camera.rays()[1][0, 0]), (100.5, 0.5), atol=1e-6)


def test_keys_add_to_a_file_and_choose_among_its_cameras(load):
    placed = load(ROS, eye=(0, -1, 0), target=(0, 0, 0), far=5, width=640)
    assert (placed.pose[1, 3], placed.far, placed.distortion) == (-1, 5, FIVE)
    assert load({"K": K}, **SIZE) == Camera(K=K)
    assert load({"depth": realsense(0, []), "color": realsense(4)}, entry="color") == PINHOLE
    modes = ({**realsense(0, []), "width": 1280, "height": 720}, realsense(0, []))
    viewer = {f"rectified.{n}.{k}": v for n, mode in enumerate(modes) for k, v in mode.items()}
    assert load(viewer, **SIZE) == Camera(K=K)


@pytest.mark.parametrize(
    ("content", "keys", "said"),
    [
        (realsense("none"), {}, "'none', but its coefficients"),
        ({**SIZE, "K": K, "D": FIVE, "model": 1}, {}, "its model is '1'"),
        ({**SIZE, "fx": 600, "fy": 600}, {}, "cx or ppx is missing"),
        (realsense("Ftheta"), {}, "Ftheta"),
        (KALIBR.replace("pinhole", "omni"), {}, "omni"),
        (KALIBR.replace("pinhole", "ds"), {}, "'ds'"),
        (KALIBR.replace("equidistant", "fov"), {}, "'fov'"),
        ({**SIZE, "K": K, "xi": 1.2}, {}, "omnidirectional"),
        (ROS.replace("plumb_bob", "double_sphere"), {}, "double_sphere"),
        (ROS, {"lens": "fisheye"}, "lens as pinhole"),
        (ROS, {"width": 320}, "width as 640"),
        (ROS, {"entry": "left"}, "entry"),
        (KALIBR + KALIBR.replace("cam0", "cam1").replace("611", "610"), {}, "cam0, cam1"),
        ({"K": K}, {}, "width and height"),
        ({**SIZE, "K": K, "D1": FIVE, "D2": FIVE[::-1]}, {}, "twice, as d1 and d2"),
        ({**SIZE, "K": K, "distortion": -0.2}, {}, "distortion"),
        ({**SIZE, "K": [0] * 9}, {}, "not calibrated"),
        ({**SIZE, "K": [1, 2, 3]}, {}, "3 numbers"),
        (ROS.replace("611.", "six"), {}, "camera matrix"),
        (ROS.replace("611.", ".nan"), {}, "camera matrix"),
        (ROS.replace("238.5,", "238.5]]"), {}, "line 7"),
        ("<opencv_storage><K>", {}, "XML"),
        ("", {}, "no calibration"),
        (REPEATS, {}, "no calibration"),
        ("[" * 2000, {}, "nested"),
    ],
)
def test_what_cannot_be_used_is_named(load, content, keys, said):
    with raises("invalid_argument", f"ma caméra.YML.*{said}"):
        load(content, **keys)


@pytest.mark.parametrize(
    "four",
    [
        {"D": FIVE[:4]},
        {"camera_model": "pinhole", "distortion_coeffs": FIVE[:4]},
        {"dist_coeffs": [[value] for value in FIVE[:4]]},
        {"radial": FIVE[:4]},
        dict(zip(("k1", "k2", "k3", "k4"), FIVE)),
    ],
)
def test_four_coefficients_need_a_lens(load, four):
    with raises("invalid_argument", "fisheye.*lens"):
        load({**SIZE, "K": K, **four})
    assert load({**SIZE, "K": K, **four}, lens="fisheye") == FISHEYE


def test_what_decides_about_four_coefficients(load):
    four, zeros = ({**SIZE, "K": K, "D": values} for values in (FIVE[:4], [0] * 4))
    pinhole = Camera(K=K, distortion=FIVE[:4])
    assert load(four, lens="pinhole") == load({**four, "model_type": "pinhole"}) == pinhole
    assert load({**four, "fisheye_model": 0}) == pinhole and load(zeros).lens == "pinhole"
    for hint in ({"name": "left_fisheye"}, {"K": [150, 0, 320, 0, 150, 240, 0, 0, 1]}):
        with raises("invalid_argument", "give lens"):
            load({**zeros, **hint})


MATLAB_K = np.array([[612.5, 0.5, 322.25], [0, 611, 239.5], [0, 0, 1]])
MATLAB_PARTS = {"FocalLength": (612.5, 611), "PrincipalPoint": (322.25, 239.5), "Skew": 0.5}


@pytest.mark.parametrize(
    "matrix",
    [
        {"K": MATLAB_K.tolist()},
        {"K": MATLAB_K.ravel("F").tolist()},
        {"IntrinsicMatrix": MATLAB_K.T.tolist()},
        {"K": MATLAB_K.tolist(), "IntrinsicMatrix": MATLAB_K.T.tolist(), **MATLAB_PARTS},
        MATLAB_PARTS,
    ],
)
def test_matlab_counts_from_1_and_gives_rows_first(load, matrix):
    lens = {"RadialDistortion": (*FIVE[:2], FIVE[4]), "TangentialDistortion": FIVE[2:4], **matrix}
    expected = Camera(K=[[612.5, 0.5, 321.25], *K[1:]], distortion=FIVE)
    assert load({**lens, "ImageSize": (480, 640)}) == expected
    assert load({**lens, "ImageSize": []}, **SIZE) == expected
    pair = {f"CameraParameters{n}": {**lens, "ImageSize": (480, 640)} for n in (1, 2)}
    assert load(pair, entry="CameraParameters2") == expected
    with raises("invalid_argument", "size 480x640"):
        load({**lens, "ImageSize": (640, 480)})


def test_a_size_is_held_against_the_principal_point(load):
    swapped = {"width": 480, "height": 640}
    for size, keys in (({"image_size": (480, 640)}, {}), (swapped, {}), ({}, swapped)):
        with raises("invalid_argument", "size 480x640.*middle of 640x480"):
            load({"K": K, **size}, **keys)
    assert load({"K": K, **swapped}, **swapped) == Camera(480, 640, K=K)
    assert load({"K": K, "ImageSize": (640, 480)}) == Camera(K=K)
    with pytest.warns(UserWarning, match="size 320x200 does not suit"):
        load({"K": K, "resolution": (320, 200)})


def test_what_may_be_distortion_is_not_passed_over_in_silence(load):
    with pytest.warns(UserWarning, match="no distortion, and left 'verzeichnung' unread"):
        load({**SIZE, "K": K, "Verzeichnung": FIVE})


def test_a_missing_file_is_named(tmp_path):
    with raises("not_found", "nowhere"):
        Camera.from_file(tmp_path / "nowhere.yml")


def test_a_comment_may_come_before_opencvs_header(tmp_path):
    text = "# Caméra 2\n%YAML:1.0\n---\nwidth: 64\nheight: 48\nK: [50, 0, 32, 0, 51, 24, 0, 0, 1]\n"
    (tmp_path / "camera.yaml").write_text(text, "utf-8")
    assert Camera.from_file(tmp_path / "camera.yaml").K[1].tolist() == [0, 51, 24]
