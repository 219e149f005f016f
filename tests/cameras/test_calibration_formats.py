"""Each tool's calibration files, with OpenCV as the judge of where their cameras see a point."""

import pickle
import struct
from pathlib import Path

import cv2
import numpy as np
import pytest

from lenscast import Camera
from oracle.lenses import moved
from support import raises
from support.calibrations import (
    COEFFICIENTS,
    IN_WORLD,
    LEFT_FROM_RIGHT,
    MATRICES,
    PAIR_SIZE,
    PAIRS,
    RIGHT_FROM_LEFT,
    SIZE,
    TURN,
    K,
    T,
    as_json,
    as_npz,
    as_opencv,
    oak_camera,
    orb_matrix,
    write_files,
)

pytestmark = pytest.mark.once

POINTS = np.random.default_rng(0).uniform((-0.6, -0.3, 1), (0.6, 0.3, 2), (30, 3))
FIVE = tuple(COEFFICIENTS[0])
WITH_A_WORLD = ("colmap images", "binary colmap images", "nerfstudio", "bop")


@pytest.fixture
def save(tmp_path):
    def one(name, content):
        is_plain = isinstance(content, (str, bytes))
        return write_files(tmp_path, {name: content if is_plain else as_json(content)})

    return one


def sample(form):
    return next(iter(PAIRS[form][2].values()))


@pytest.mark.parametrize("form", PAIRS)
def test_a_pair_sees_points_where_opencv_does(tmp_path, form):
    names, keys, files = PAIRS[form]
    path = write_files(tmp_path, files)
    aim = {"eye": (1, 2, 3), "target": (0, 0, 1)}
    for placing, pose in (
        ({}, IN_WORLD if form in WITH_A_WORLD else np.eye(4)),
        (aim, Camera(**aim).pose),
    ):
        rig = Camera.rig_from_file(path, **keys, **placing)
        assert tuple(rig) == names
        for side, camera in enumerate(rig.values()):
            lens = MATRICES[side], COEFFICIENTS[side] * (form != "bop")
            pixels = cv2.projectPoints(POINTS, side * TURN, side * T, *lens)[0][:, 0]
            np.testing.assert_allclose(camera.project(moved(pose, POINTS)), pixels, atol=1e-8)
            assert (camera.width, camera.height) == (1280, 720)

    left = Camera.rig_from_file(path, entries=names[::-1], position=(0, 0, 0), **keys)[names[0]]
    np.testing.assert_allclose(left.pose, RIGHT_FROM_LEFT, atol=1e-12)
    keys = {key: value for key, value in keys.items() if key != "unit"}
    alone = Camera.from_file(path, entry=names[1], **keys)
    assert alone == Camera(**{**rig[names[1]].to_dict(), "pose": None})
    with raises("invalid_argument", f"choose.*{names[0]}.*{names[1]}"):
        Camera.from_file(path, **keys)


@pytest.mark.parametrize("form", PAIRS)
def test_a_unit_is_never_guessed(tmp_path, form):
    _, keys, files = PAIRS[form]
    unit, said = (None, "what unit") if "unit" in keys else (0.3, "gives unit as")
    with raises("invalid_argument", said):
        Camera.rig_from_file(write_files(tmp_path, files), **{**keys, "unit": unit})


def test_a_rig_needs_poses_and_one_size(save):
    with raises("invalid_argument", "no pose of its camera '2' relative to '1'"):
        Camera.rig_from_file(save("cameras.txt", sample("colmap")), unit="m")
    with raises("invalid_argument", r"by size: left \(1280x720\), right \(1280x720\), left \(672"):
        Camera.rig_from_file(save("SN1.conf", sample("zed")))
    loop = [[1, oak_camera(0, 2, RIGHT_FROM_LEFT)], [2, oak_camera(1, 1, LEFT_FROM_RIGHT)]]
    with raises("invalid_argument", "relative to itself"):
        Camera.rig_from_file(save("oak.json", {"cameraData": loop}))
    with raises("invalid_argument", "give the intrinsics file"):
        Camera.from_file(save("extrinsics.yml", PAIRS["opencv"][2]["extrinsics.yml"]))


def test_the_interactive_tools_deviations_are_not_coefficients(save):
    text = as_opencv(
        ".xml",
        cameraResolution=np.array([[640, 480]], np.int32),
        cameraMatrix=np.array(K),
        cameraMatrix_std_dev=np.full((4, 1), 0.5),
        dist_coeffs=COEFFICIENTS[:1],
        dist_coeffs_std_dev=np.full((5, 1), 0.003),
    )
    assert Camera.from_file(save("cameraParameters.xml", text)) == Camera(K=K, distortion=FIVE)


class Trap:
    """Unpickling it makes a file."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_nothing_is_unpickled(save, tmp_path):
    trap = np.array([Trap(tmp_path / "sprung")])
    spare = {"rvecs": trap, "map_x": np.zeros((480, 640)), "note": "left", "raw": b"\1"}
    whole = as_npz(camMatrix=K, distCoef=[[FIVE]], **SIZE, **spare)
    assert Camera.from_file(save("a.npz", whole)) == Camera(K=K, distortion=FIVE)
    for content in as_npz(mtx=K, dist=trap), as_npz(mtx=trap), as_npz(all=trap), pickle.dumps(trap):
        with raises("invalid_argument", "pickle.*never loaded"):
            Camera.from_file(save("a.npz", content), **SIZE)
    assert not (tmp_path / "sprung").exists()


@pytest.mark.parametrize(
    ("line", "lens", "distortion"),
    [
        ("SIMPLE_PINHOLE 600 320 240", "pinhole", []),
        ("PINHOLE 600 600 320 240", "pinhole", []),
        ("SIMPLE_RADIAL 600 320 240 .1", "pinhole", [0.1, 0, 0, 0, 0]),
        ("RADIAL 600 320 240 .1 .2", "pinhole", [0.1, 0.2, 0, 0, 0]),
        ("OPENCV 600 600 320 240 .1 .2 .3 .4", "pinhole", [0.1, 0.2, 0.3, 0.4, 0]),
        ("FULL_OPENCV 600 600 320 240 1 2 3 4 5 6 7 8", "pinhole", range(1, 9)),
        ("FOV 600 600 320 240 0", "pinhole", []),
        ("SIMPLE_FISHEYE 600 320 240", "fisheye", [0] * 4),
        ("FISHEYE 600 600 320 240", "fisheye", [0] * 4),
        ("SIMPLE_RADIAL_FISHEYE 600 320 240 .1", "fisheye", [0.1, 0, 0, 0]),
        ("RADIAL_FISHEYE 600 320 240 .1 .2", "fisheye", [0.1, 0.2, 0, 0]),
        ("OPENCV_FISHEYE 600 600 320 240 1 2 3 4", "fisheye", range(1, 5)),
        ("THIN_PRISM_FISHEYE 600 600 320 240 1 2 0 0 3 4 0 0", "fisheye", range(1, 5)),
    ],
)
def test_colmaps_models_have_the_middle_half_a_pixel_on(save, line, lens, distortion):
    folder = save("cameras.txt", "7 " + line.replace(" ", " 640 480 ", 1)).parent
    middle = [[600, 0, 319.5], [0, 600, 239.5], [0, 0, 1]]
    assert Camera.from_file(folder) == Camera(K=middle, lens=lens, distortion=distortion)


def test_panoramas_cover_the_sphere(save):
    nerf = {"w": 64, "h": 32, "fl_x": 32, "fl_y": 32, "camera_model": "EQUIRECTANGULAR"}
    for path in save("cameras.txt", "1 EQUIRECTANGULAR 64 32 64 32"), save("nerf.json", nerf):
        assert Camera.from_file(path) == Camera(64, 32, lens="equirectangular")


def test_the_dialects_of_transforms_json(save):
    frames = [{"file_path": f"r_{n}", "transform_matrix": np.eye(4)} for n in range(3)]
    path = save("transforms.json", {"camera_angle_x": np.pi / 3, "frames": frames})
    np.testing.assert_allclose(Camera.from_file(path, **SIZE).K, Camera(fov_x_deg=60).K)
    keys = {
        "w": 640.0,
        "h": 480.0,
        "fl_x": 612.5,
        "fl_y": 611,
        "cx": 321.75,
        "cy": 239,
        "frames": frames,
    }
    for more, lens, distortion in [
        (
            {"is_fisheye": True, "k1": 1, "k2": 2, "k3": 3, "k4": 4, "p1": 0},
            "fisheye",
            (1, 2, 3, 4),
        ),
        ({"camera_model": "OPENCV_FISHEYE", "k1": 1}, "fisheye", (1, 0, 0, 0)),
        ({"distortion_params": (1, 2, 3, 0, 4, 5)}, "pinhole", (1, 2, 4, 5, 3)),
    ]:
        camera = Camera.from_file(save("transforms.json", {**keys, **more}))
        assert camera == Camera(K=K, lens=lens, distortion=distortion)


def test_bops_other_files(save):
    keys = {"fx": 612.5, "fy": 611, "cx": 321.25, "cy": 238.5, "depth_scale": 0.1, **SIZE}
    model = {"image_width": 640, "image_height": 480, "projection_model_type": "PinholePlane"}
    image = {"cam_model": {**model, "projection_params": list(keys.values())[:4]}}
    for content in keys, {"cam_K": np.ravel(K), **SIZE}, {"0": image, "1": image}:
        assert Camera.from_file(save("camera.json", content)) == Camera(K=K)


ORB = "%YAML:1.0\nCamera.width: 640\nCamera.height: 480\n" + "".join(
    f"Camera.{key}: {value}\n"
    for key, value in zip(("fx", "fy", "cx", "cy"), (612.5, 611, 321.25, 238.5))
)


def test_orb_slams_other_types(save):
    terms = "".join(f"Camera.k{n}: {n}\n" for n in range(1, 5))
    fisheye = Camera.from_file(save("a.yaml", f"{ORB}{terms}Camera.type: KannalaBrandt8"))
    assert fisheye == Camera(K=K, lens="fisheye", distortion=(1, 2, 3, 4))
    for more in "Camera.bf: 306.25", f"{terms}Camera.type: Rectified\nStereo.b: 0.5":
        rig = Camera.rig_from_file(save("a.yaml", ORB + more))
        assert rig == {"Camera": Camera(K=K), "Camera2": Camera(K=K, position=(0.5, 0, 0))}
    depth_camera = save("a.yaml", f"{ORB}Camera.bf: 40\nDepthMapFactor: 1000")
    assert list(Camera.rig_from_file(depth_camera)) == ["Camera"]


def test_orb_slams_raw_cameras_are_where_opencv_rectified_them_from(save):
    lenses = MATRICES[0], COEFFICIENTS[0], MATRICES[1], COEFFICIENTS[1]
    rectified = cv2.stereoRectify(*lenses, (1280, 720), RIGHT_FROM_LEFT[:3, :3], T[:, None])
    text = ORB
    for side, word in enumerate(("LEFT", "RIGHT")):
        matrices = MATRICES[side], COEFFICIENTS[side, None], rectified[side], rectified[2 + side]
        text += f"{word}.width: 1280\n{word}.height: 720\n"
        text += "".join(orb_matrix(f"{word}.{key}", one) for key, one in zip("KDRP", matrices))
    rig = Camera.rig_from_file(save("a.yaml", text), entries=["LEFT.K", "RIGHT.K"])
    np.testing.assert_allclose(rig["RIGHT.K"].pose, LEFT_FROM_RIGHT, atol=1e-9)
    assert rig["LEFT.K"] == Camera(1280, 720, K=MATRICES[0], distortion=FIVE)


def test_a_zeds_finer_distortion_comes_first(save):
    radial = "\n[LEFT_DISTO]\nk1=1\nk2=2\nk3=3\nk4=4\nk5=0\nk6=0\np1=0\np2=0\n"
    for section, lens, distortion in [
        (radial, "fisheye", (1, 2, 3, 4)),
        (radial.replace("k5=0", "k5=5"), "pinhole", (1, 2, 0, 0, 3, 4, 5, 0)),
    ]:
        camera = Camera.from_file(save("SN1.conf", sample("zed") + section), entry="LEFT_CAM_HD")
        assert camera == Camera(**PAIR_SIZE, K=MATRICES[0], lens=lens, distortion=distortion)


def test_an_oaks_chain_of_cameras(save):
    tilted = [*FIVE, *[0] * 7, 0.01, -0.02]
    cameras = [
        [2, oak_camera(1, 0, np.linalg.inv(IN_WORLD), distortionCoeff=tilted)],
        [1, oak_camera(0, 2, RIGHT_FROM_LEFT, cameraType=1)],
        [0, oak_camera(0, -1, np.eye(4))],
        [3, oak_camera(0, -1, np.eye(4), intrinsicMatrix=[])],
    ]
    path = save("oak.json", {"cameraData": cameras})
    rig = Camera.rig_from_file(path, entries=["rgb", "left", "right"])
    np.testing.assert_allclose(
        rig["left"].pose, np.linalg.inv(IN_WORLD) @ RIGHT_FROM_LEFT, 0, 1e-12
    )
    assert (rig["left"].lens, rig["left"].distortion) == ("fisheye", FIVE[:4])
    assert rig["right"].distortion == tuple(tilted)
    with raises("invalid_argument", "not calibrated"):
        Camera.from_file(path, entry="CAM_D")


NERF = {"w": 64, "h": 48, "fl_x": 50, "frames": []}


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        ("cameras.txt", "1 FOV 64 48 50 50 32 24 0.9", "FOV.*omega"),
        ("cameras.txt", "1 THIN_PRISM_FISHEYE 64 48 50 50 32 24 0 0 1 0 0 0 0 1", "p1, sy1"),
        ("cameras.txt", "1 NEWER 64 48 50", "'NEWER'"),
        ("cameras.txt", "1 PINHOLE 64 48 50 32 24", "3 numbers, not 4"),
        ("cameras.txt", "1 PINHOLE 64 48 50 50 32 24\nthe end", "line 2"),
        ("cameras.bin", sample("binary colmap")[:-1], "ends too soon"),
        ("cameras.bin", sample("binary colmap") + b"\0", "after its last"),
        ("cameras.bin", struct.pack("<QIiQQ", 2**60, 1, 99, 64, 48), "model 99"),
        ("a.json", {**NERF, "k1": 0.1, "k4": 0.1}, "k4"),
        ("a.json", {**NERF, "is_fisheye": True, "p1": 0.1}, "has p1"),
        ("a.json", {**NERF, "camera_model": "FISHEYE624"}, "FISHEYE624"),
        ("a.json", {**NERF, "ftheta_p0": 0}, "ftheta"),
        ("a.json", {"cam_model": {"projection_model_type": "FISHEYE624"}}, "FISHEYE624"),
        ("a.json", {"cameraData": [[0, oak_camera(0, -1, np.eye(4), cameraType=3)]]}, "Division"),
        ("a.yaml", f"{ORB}Camera.type: Omni", "'Omni'"),
        ("a.conf", "[LEFT_CAM_HD]\nfx=700,5", "fx must be a number"),
        ("a.conf", "[LEFT_CAM_HD]\nfx=700\nfy=700\ncx=640\ncy=360", "k1 is missing"),
        ("a.conf", "[LEFT_CAM_HD]\nfx=1\nfx=2", "line 3"),
        ("a.npz", sample("npz")[:-40], "archive cannot be read"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_what_cannot_be_drawn_exactly_or_is_damaged_is_named(save, name, content, said):
    with raises("invalid_argument", f"{name}.*{said}"):
        Camera.from_file(save(name, content))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("photo.jpg", cv2.imencode(".jpg", np.zeros((8, 8), np.uint8))[1].tobytes()),
        ("weights.bin", bytes(range(256))),
        ("corners.npz", as_npz(corners=np.zeros((9, 2)))),
        ("settings.ini", "[camera]\nname: left\nfocal=3\n[other]\n"),
        ("notes.txt", "Note: one\n  two: three\n\xe9".encode("latin-1")),
        ("calib.txt", "P0: 7 0 6 0\nP1: 7 0 6 -3\n"),
        ("table.csv", "fx,fy\n600,600\n"),
        ("scene.json", {"objects": [{"name": "fx", "fx": "smoke"}], "frames": [{"k": 1}]}),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 14 else "",
)
def test_an_unknown_file_gets_no_false_cause(save, name, content):
    with raises("invalid_argument", f"{name}: found no calibration in it.*COLMAP"):
        Camera.from_file(save(name, content))
