"""Cameras: what the client computes, and that the server computes the same."""

import dataclasses
import pickle

import numpy as np
import pytest

from lenscast import Camera
from oracle.lenses import LENSES
from oracle.raycast import random_rotation, rigid
from support import CAMERA, SQUARE, raises, rectangle

WRONG_CAMERAS = [
    ({"width": 0}, "width"),
    ({"height": 2.5}, "height"),
    ({"fov_x_deg": 180}, "fov_x_deg"),
    ({"fov_x_deg": 60, "fov_y_deg": 40}, "fov_y_deg"),
    ({"fov_x_dge": 60}, "fov_x_deg"),
    ({"K": [[500, 0, 0], [0, 500, 0], [320, 240, 1]]}, "K"),
    ({"K": [[0, 0, 320], [0, 500, 240], [0, 0, 1]]}, "K"),
    ({"K": [500, 500, 320, 240]}, "K"),
    ({"eye": (1, 2, 3)}, "target"),
    ({"eye": (1, 2, 3), "target": (1, 2, 3)}, "target"),
    ({"eye": (0, 0, 0), "target": (1, 0, 0), "up": (2, 0, 0)}, "up"),
    ({"eye": (1, 2), "target": (0, 0, 0)}, "eye"),
    ({"pose": np.diag([2, 2, 2, 1])}, "pose"),
    ({"pose": np.diag([1, 1, -1, 1])}, "pose"),
    ({"pose": rigid(position=(1, 2, 3)).T}, "pose"),
    ({"pose": np.eye(4), "position": (0, 0, 0)}, "position"),
    ({"quat_xyzw": (0, 0, 0, 0)}, "quat_xyzw"),
    ({"rotation": (0, 0, 0)}, "rotation"),
    ({"axes": "unreal"}, "axes"),
    ({"near": 5, "far": 1}, "near"),
    ({"near": 0}, "near"),
    ({"lens": "fishey"}, "fisheye"),
    ({"lens": 3}, "lens"),
    ({"distortion": (0.1, 0, 0)}, "distortion"),
    ({"distortion": "barrel"}, "distortion"),
    ({"distortion": (0,) * 12 + (1.01, 0)}, "tilt"),
    ({"lens": "fisheye", "distortion": (0.1, 0, 0, 0, 0)}, "distortion"),
    ({"lens": "fisheye", "fov_x_deg": 361}, "fov_x_deg"),
    ({"lens": "fisheye", "max_angle_deg": 181}, "max_angle_deg"),
    ({"max_angle_deg": 90}, "max_angle_deg"),
    ({"max_angle_deg": 0}, "max_angle_deg"),
    ({"view_width": 2}, "view_width"),
    ({"lens": "orthographic"}, "view_width"),
    ({"lens": "orthographic", "fov_x_deg": 60}, "orthographic"),
    ({"lens": "orthographic", "view_width": -1}, "view_width"),
    ({"lens": "orthographic", "view_width": 1, "distortion": (0.1, 0, 0, 0)}, "distortion"),
    ({"lens": "equirectangular", "max_angle_deg": 40}, "max_angle_deg"),
    ({"lens": "equirectangular", "fov_y_deg": 181}, "fov_y_deg"),
    ({"elevations_deg": (0,)}, "elevations_deg"),
    ({"lens": "lidar"}, "elevations_deg"),
    ({"lens": "lidar", "elevations_deg": (91,)}, "elevations_deg"),
    ({"lens": "lidar", "elevations_deg": (0, 1), "height": 3}, "height"),
    ({"lens": "lidar", "elevations_deg": (0,), "fov_y_deg": 20}, "fov_y_deg"),
    ({"baseline": -0.1}, "baseline"),
    ({"parent": 7}, "parent"),
]


def test_a_field_of_view_gives_square_centred_pixels():
    expected = [[320, 0, 319.5], [0, 320, 239.5], [0, 0, 1]]
    np.testing.assert_allclose(Camera(width=640, height=480, fov_x_deg=90).K, expected)
    assert Camera(fov_y_deg=90).K[0, 0] == pytest.approx(240)


def test_looking_at_a_point_gives_opencv_axes():
    level = Camera(eye=(0, -1, 2), target=(0, 5, 2)).pose
    np.testing.assert_allclose(level[:3].T, [(1, 0, 0), (0, 0, -1), (0, 1, 0), (0, -1, 2)])
    down = Camera(eye=(0, 0, 1), target=(0, 0, 0)).pose
    np.testing.assert_allclose(down[:3, :3].T, [(1, 0, 0), (0, -1, 0), (0, 0, -1)])


def test_other_axes_are_converted():
    opengl, ros = (Camera(pose=np.eye(4), axes=axes).pose[:3, :3].T for axes in ("opengl", "ros"))
    assert opengl.tolist() == [[1, 0, 0], [0, -1, 0], [0, 0, -1]]
    assert ros.tolist() == [[0, -1, 0], [0, 0, -1], [1, 0, 0]]


def test_a_camera_is_an_immutable_value():
    pose = np.eye(4)
    camera = Camera(pose=pose)
    pose[0, 3] = camera.pose[1, 3] = camera.K[0, 0] = 7
    with pytest.raises(dataclasses.FrozenInstanceError):
        camera.width = 3
    assert {camera, pickle.loads(pickle.dumps(camera)), Camera(**camera.to_dict())} == {Camera()}


def test_the_server_reads_every_form_as_the_client_does(world):
    random = np.random.default_rng(1)
    forms = [{}, {"eye": (1, 2, 3), "target": (1, 2, 0)}, {"eye": (1, 2, 3), "target": (1, 2, 9)}]
    forms += [{"eye": (0, 0, 1), "target": (10.0**-n, 0, 0)} for n in range(2, 16)]
    for axes in ("opencv", "opengl", "ros"):
        point, other, up = random.normal(size=(3, 3))
        forms += [
            {"width": 33, "height": 71, "fov_y_deg": random.uniform(10, 170), "axes": axes},
            {"eye": point, "target": other, "fov_x_deg": random.uniform(10, 170)},
            {"eye": point, "target": other, "up": up, "near": 0.5, "far": 20},
            {"pose": rigid(random_rotation(random), point), "axes": axes},
            {"position": point, "rpy_deg": random.uniform(-180, 180, 3), "axes": axes},
            {"position": point, "quat_xyzw": random.normal(size=4), "axes": axes},
            {"quat_wxyz": random.normal(size=4), "axes": axes},
        ]
    world.configure(cameras={str(index): form for index, form in enumerate(forms)})
    served = world.cameras()
    for index, form in enumerate(forms):
        for key, value in Camera(**form).to_dict().items():
            theirs = getattr(served[str(index)], key)
            np.testing.assert_allclose(theirs, value, atol=1e-9, err_msg=str(form))


def test_the_server_reads_every_lens_as_the_client_does(world):
    forms = [
        *LENSES.values(),
        {"lens": "fisheye"},
        {"lens": "fisheye", "fov_y_deg": 100, "distortion": (0.1, 0, 0, 0), "baseline": 0.2},
        {"lens": "orthographic", "view_width": 3},
        {"lens": "equirectangular", "fov_y_deg": 100},
        {"lens": "lidar", "elevations_deg": (1, 2), "fov_x_deg": 100, "axes": "ros"},
        {"distortion": (0.1, 0, 0, 0, 0), "max_angle_deg": 25, "fov_y_deg": 50},
    ]
    world.configure(cameras={str(index): form for index, form in enumerate(forms)})
    served = world.cameras()
    for index, form in enumerate(forms):
        ours, theirs = Camera(**form).to_dict(), served[str(index)].to_dict()
        np.testing.assert_allclose(theirs.pop("K"), ours.pop("K"), 1e-12, err_msg=str(form))
        assert theirs == ours
        assert pickle.loads(pickle.dumps(Camera(**form))) == Camera(**Camera(**form).to_dict())


def test_other_lenses_have_stated_defaults():
    def focals(**keys):
        return Camera(400, **keys).K.diagonal()[:2] * np.pi

    np.testing.assert_allclose(focals(lens="fisheye"), 400)
    np.testing.assert_allclose(focals(lens="equirectangular"), (200, 480))
    np.testing.assert_allclose(focals(lens="lidar", elevations_deg=[0]), (200, np.pi))
    np.testing.assert_allclose(focals(lens="orthographic", view_width=np.pi), 400)


def test_a_frame_reports_the_camera_to_the_last_digit(world):
    camera = Camera(16, 12, fov_x_deg=47.3, eye=(0.1, 1e6 / 3, 0.7), target=(0, 0, 0))
    reported = world.capture(camera).camera
    assert np.array_equal(reported.K, camera.K)
    assert np.array_equal(reported.pose[:, 3], camera.pose[:, 3])
    np.testing.assert_allclose(reported.pose, camera.pose, rtol=0, atol=1e-15)


@pytest.mark.parametrize(("keys", "named"), WRONG_CAMERAS)
def test_client_and_server_refuse_the_same_cameras(world, keys, named):
    with raises("invalid_argument", named):
        Camera(**keys)
    with raises("invalid_argument", named):
        world.capture(keys)


def test_nan_in_a_camera_names_its_key():
    with raises("invalid_argument", "target.*NaN"):
        Camera(eye=(0, 0, 0), target=np.array([0, np.nan, 1]))


def test_named_cameras(world):
    world.spawn("square", **SQUARE)
    world.add_camera("front", Camera(8, 8))
    world.add_camera("front", CAMERA)
    assert world.cameras() == {"front": CAMERA}
    named, small = world.capture(("front", Camera(8, 8)))
    assert np.array_equal(named.mask("square"), rectangle())
    assert small["depth"].shape == (8, 8)
    world.remove_camera("front")
    with raises("not_found", "front"):
        world.capture("front")
