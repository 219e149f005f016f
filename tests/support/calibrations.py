"""Calibration files of one stereo pair, as each tool saves it, and the numbers in them."""

import io
import json
import struct

import cv2
import numpy as np

K = [[612.5, 0, 321.25], [0, 611, 238.5], [0, 0, 1]]
KALIBR = """cam0:
  camera_model: pinhole
  intrinsics: [612.5, 611, 321.25, 238.5]
  distortion_model: equidistant
  distortion_coeffs: [-0.2, 0.05, 1.0e-05, -0.002]
  resolution: [640, 480]
"""
SIZE = {"width": 640, "height": 480}

# As `stereoCalibrate` gives them: R and T take the left camera's points to the right's, in metres.
PAIR_SIZE = {"width": 1280, "height": 720}
MATRICES = np.array([[[700 + n, 0, 641 - n], [0, 702 + n, 358.5], [0, 0, 1]] for n in (0, 7)])
COEFFICIENTS = np.array([(-0.17, 0.03, 0.001, -0.002, 0.004), (-0.16, 0.02, -0.003, 0.001, 0.002)])
TURN, T = np.array([0.02, -0.05, 0.03]), np.array([-0.12, 0.004, -0.002])
R = cv2.Rodrigues(TURN)[0]
RIGHT_FROM_LEFT = np.block([[R, T[:, None]], [np.eye(4)[3]]])
LEFT_FROM_RIGHT = np.linalg.inv(RIGHT_FROM_LEFT)


def _named(side, shift=0.0):
    (fx, _, cx), (_, fy, cy), _ = MATRICES[side].tolist()
    terms = dict(zip(("k1", "k2", "p1", "p2", "k3"), COEFFICIENTS[side].tolist()))
    return {"fx": fx, "fy": fy, "cx": cx + shift, "cy": cy + shift, **terms}


def as_json(content):
    return json.dumps(content, indent=1, default=np.ndarray.tolist)


def as_npz(**arrays):
    np.savez(stream := io.BytesIO(), **arrays)
    return stream.getvalue()


def as_opencv(suffix, **entries):
    storage = cv2.FileStorage(suffix, cv2.FILE_STORAGE_WRITE | cv2.FILE_STORAGE_MEMORY)
    for key, value in entries.items():
        storage.write(key, value)
    return storage.releaseAndGetString()


def _lines(keys, form):
    return "".join(form.format(*item) + "\n" for item in keys.items())


def orb_matrix(key, matrix):
    head = f"{key}: !!opencv-matrix\n  rows: {len(matrix)}\n  cols: {len(matrix[0])}\n  dt: f\n"
    return f"{head}  data:{np.ravel(matrix).tolist()}\n"


def _orb_slam(left, key, matrix):
    return (
        '%YAML:1.0\n\n# Caméra\nCamera.type: "PinHole"\n'
        + _lines(_named(0), left + ".{}: {}")
        + _lines(_named(1), "Camera2.{}: {}")
        + _lines(PAIR_SIZE, "Camera.{}: {}")
        + orb_matrix(key, matrix)
    )


def _kalibr(key, *matrices):
    cameras = [
        {
            "camera_model": "pinhole",
            "intrinsics": list(_named(side).values())[:4],
            "distortion_model": "radtan",
            "distortion_coeffs": COEFFICIENTS[side],
            "resolution": list(PAIR_SIZE.values()),
            **({} if matrix is None else {key: matrix}),
        }
        for side, matrix in enumerate(matrices)
    ]
    return as_json({"cam0": cameras[0], "cam1": cameras[1]})


def _zed():
    text = ""
    for mode, scale in (("HD", 1), ("VGA", 0.5)):
        for side, word in enumerate(("LEFT", "RIGHT")):
            keys = {key: n * scale if n > 1 else n for key, n in _named(side).items()}
            text += f"[{word}_CAM_{mode}]\n{_lines(keys, '{}={}')}\n"
    shift = dict(zip(("Baseline", "TY", "TZ"), T * (-1000, 1000, 1000)))
    turn = dict(zip(("RX_HD", "CV_HD", "RZ_HD"), TURN))
    return f"{text}[STEREO]\n{_lines({**shift, **turn, 'CV_VGA': 0.5}, '{}={}')}"


def oak_camera(side, to_socket, transform, **keys):
    link = {
        "rotationMatrix": transform[:3, :3],
        "translation": dict(zip("xyz", 100 * transform[:3, 3])),
        "specTranslation": {"x": -12, "y": 0, "z": 0},
        "toCameraSocket": to_socket,
    }
    lens = {"intrinsicMatrix": MATRICES[side], "distortionCoeff": [*COEFFICIENTS[side], *[0] * 9]}
    return {"cameraType": 0, **PAIR_SIZE, **lens, "extrinsics": link, **keys}


def _nerf_frame(side, pose):
    keys = _named(side, 0.5)
    keys.update(fl_x=keys.pop("fx"), fl_y=keys.pop("fy"))
    return {"file_path": f"{side}.png", "transform_matrix": pose * (1, -1, -1, 1), **keys}


def _colmap_pose(transform):
    vector = cv2.Rodrigues(transform[:3, :3])[0].ravel()
    angle = np.linalg.norm(vector)
    return [np.cos(angle / 2), *vector / angle * np.sin(angle / 2), *transform[:3, 3]]


def _words(*words):
    return " ".join(map(str, words)) + "\n"


# Where the files that have a world put the left camera.
IN_WORLD = np.block(
    [[cv2.Rodrigues(np.array([1.0, 2, -0.5]))[0], np.c_[[3, -1, 2]]], [np.eye(4)[3]]]
)
_FROM_WORLD = [np.linalg.inv(IN_WORLD), RIGHT_FROM_LEFT @ np.linalg.inv(IN_WORLD)]
_FULL = [[*_named(side, 0.5).values(), 0, 0, 0] for side in (0, 1)]
_CAMERAS_TXT = "# Camera list\n" + "".join(
    _words(side + 1, "FULL_OPENCV", 1280, 720, *_FULL[side]) for side in (0, 1)
)
_CAMERAS_BIN = struct.pack("<Q", 2) + b"".join(
    struct.pack("<IiQQ12d", side + 1, 6, 1280, 720, *_FULL[side]) for side in (0, 1)
)
_INTRINSICS = {"M1": MATRICES[0], "D1": COEFFICIENTS[:1], "M2": MATRICES[1], "D2": COEFFICIENTS[1:]}

# The names of the left and the right camera, what the user must add, and the files, the one to
# open being first.
PAIRS = {
    "opencv": (
        ("1", "2"),
        {**PAIR_SIZE, "unit": 0.025},
        {
            "intrinsics.yml": as_opencv(".yml", **_INTRINSICS),
            "extrinsics.yml": as_opencv(".yml", R=R, T=T[:, None] / 0.025, R1=R, Q=np.eye(4)),
        },
    ),
    "opencv xml": (
        ("left", "right"),
        {"unit": "mm"},
        {
            "stereo.xml": as_opencv(
                ".xml",
                Size=np.array([[1280, 720]], np.int32),
                **{"K_LEFT": MATRICES[0], "D_LEFT": COEFFICIENTS[:1]},
                **{"K_RIGHT": MATRICES[1], "D_RIGHT": COEFFICIENTS[1:]},
                R=TURN[:, None],
                T=1000 * T[:, None],
            )
        },
    ),
    "npz": (
        ("left", "right"),
        {"unit": "m"},
        {
            "stereo.npz": as_npz(
                **{"mtxL": MATRICES[0], "distL": COEFFICIENTS[:1], "R": R, "T": T[:, None]},
                **{"mtxR": MATRICES[1], "distR": COEFFICIENTS[1:], "image_size": (1280, 720)},
            )
        },
    ),
    "kalibr": (("cam0", "cam1"), {}, {"chain.yaml": _kalibr("T_cn_cnm1", None, RIGHT_FROM_LEFT)}),
    "kalibr imu": (("cam0", "cam1"), {}, {"chain.yaml": _kalibr("T_cam_imu", *_FROM_WORLD)}),
    "openvins": (
        ("cam0", "cam1"),
        {},
        {"chain.yaml": _kalibr("T_imu_cam", IN_WORLD, IN_WORLD @ LEFT_FROM_RIGHT)},
    ),
    "orb-slam": (
        ("Camera1", "Camera2"),
        {},
        {"orb.yaml": _orb_slam("Camera1", "Stereo.T_c1_c2", LEFT_FROM_RIGHT)},
    ),
    "older orb-slam": (
        ("Camera", "Camera2"),
        {},
        {"orb.yaml": _orb_slam("Camera", "Tlr", LEFT_FROM_RIGHT[:3])},
    ),
    "zed": (("left", "right"), PAIR_SIZE, {"SN1234.conf": _zed()}),
    "oak": (
        ("CAM_B", "CAM_C"),
        {},
        {
            "calib.json": as_json(
                {
                    "cameraData": [
                        [1, oak_camera(0, 2, RIGHT_FROM_LEFT)],
                        [2, oak_camera(1, -1, np.zeros((4, 4)))],
                    ]
                }
            )
        },
    ),
    "colmap": (
        ("1", "2"),
        {"unit": "m"},
        {
            "cameras.txt": _CAMERAS_TXT,
            "rigs.txt": _words(1, 3, "CAMERA 1 IMU 2 0 CAMERA 2 1", *_colmap_pose(RIGHT_FROM_LEFT)),
        },
    ),
    "binary colmap": (
        ("1", "2"),
        {"unit": "m"},
        {
            "cameras.bin": _CAMERAS_BIN,
            "rigs.bin": struct.pack(
                "<QIIiIiIB7d", 1, 1, 2, 0, 1, 0, 2, 1, *_colmap_pose(RIGHT_FROM_LEFT)
            ),
        },
    ),
    "colmap images": (
        ("shot #0.png", "shot #1.png"),
        {"unit": "m"},
        {
            "images.txt": "".join(
                _words(side + 5, *_colmap_pose(pose), side + 1, f"shot #{side}.png") + points
                for side, (pose, points) in enumerate(zip(_FROM_WORLD, ("\n", "1 2 -1\n")))
            ),
            "cameras.txt": _CAMERAS_TXT,
        },
    ),
    "binary colmap images": (
        ("0.png", "1.png"),
        {"unit": "m"},
        {
            "images.bin": struct.pack("<Q", 2)
            + b"".join(
                struct.pack(
                    "<I7dI6sQddq", 9 - n, *_colmap_pose(pose), n + 1, b"%d.png" % n, 1, 2, 3, -1
                )
                for n, pose in enumerate(_FROM_WORLD)
            ),
            "cameras.bin": _CAMERAS_BIN,
        },
    ),
    "nerfstudio": (
        ("0.png", "1.png"),
        {"unit": "m"},
        {
            "transforms.json": as_json(
                {
                    **{"w": 1280, "h": 720, "camera_model": "OPENCV"},
                    "frames": [
                        _nerf_frame(0, IN_WORLD),
                        _nerf_frame(1, IN_WORLD @ LEFT_FROM_RIGHT),
                    ],
                }
            )
        },
    ),
    "bop": (
        ("0", "1"),
        PAIR_SIZE,
        {
            "scene_camera.json": as_json(
                {
                    side: {
                        "cam_K": MATRICES[side].ravel(),
                        "depth_scale": 0.1,
                        "cam_R_w2c": pose[:3, :3].ravel(),
                        "cam_t_w2c": 1000 * pose[:3, 3],
                    }
                    for side, pose in enumerate(_FROM_WORLD)
                }
            )
        },
    ),
}


def write_files(folder, files):
    """Returns the path of the first."""
    for name, content in files.items():
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder / next(iter(files))
