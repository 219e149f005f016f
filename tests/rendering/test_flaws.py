"""A camera's flaws. The right values are closed forms, or come from OpenCV and Pillow."""

import io

import cv2
import numpy as np
import pytest
from PIL import Image

from lenscast import Camera
from support import assert_same_pixels, raises
from support.stage import ABOVE, FLOOR, LABELS, enlarged, light, picture, to_bytes, to_linear

NONE = {
    "defocus": 0,
    "vignetting": 0,
    "shot": 0,
    "read": 0,
    "contrast": 1,
    "sharpening": 0,
    "jpeg_quality": 100,
}
ODD = Camera(67, 53, fov_x_deg=50, eye=(0, 0, 4), target=(0, 0, 0))


def only(**flaws):
    return {"flaws": {**NONE, **flaws}}


def glow(world, radiance):
    world.configure(lights=[])
    world.spawn("floor", **FLOOR | {"color": (0, 0, 0)}, emissive=np.broadcast_to(radiance, 3))


@pytest.fixture
def mosaic(world):
    world.configure(lights=[{"type": "ambient", "intensity": 1}])
    texels = np.random.default_rng(0).integers(40, 220, (12, 12, 3))
    world.spawn("floor", **FLOOR, texture=enlarged(texels))
    return world


@pytest.mark.parametrize("tone", ["none", "neutral", "aces"])
def test_without_any_the_picture_is_the_plain_one(mosaic, tone):
    plain = picture(mosaic, ODD, quality={"tone_mapping": tone}).astype(int)
    assert np.abs(picture(mosaic, ODD, quality={"tone_mapping": tone, **only()}) - plain).max() <= 2


def test_gains_act_on_light_that_would_have_clipped(world):
    glow(world, (3, 0.4, 0.1))
    seen = light(world, quality=only(white_balance=(0.2, 1, 20)))[50, 50]
    assert seen == pytest.approx((0.6, 0.4, 1), rel=0.03)


@pytest.mark.parametrize("radiance", [0.03, 0.3, 3])
def test_automatic_exposure_reaches_its_brightness_and_takes_a_correction(world, radiance):
    glow(world, radiance)
    assert picture(world, quality=only(brightness=0.4)).mean() == pytest.approx(102, abs=1)
    brighter = light(world, quality={"exposure": 1, **only(brightness=0.4)})
    assert brighter.mean() == pytest.approx(2 * to_linear(0.4), rel=0.02)


@pytest.mark.parametrize("deviation", [0.6, 2, 9])
def test_defocus_is_a_gaussian_in_linear_light(mosaic, deviation):
    sharp = light(mosaic, ODD)
    right = cv2.GaussianBlur(sharp, (0, 0), deviation, borderType=cv2.BORDER_REPLICATE)
    errors = np.abs(picture(mosaic, ODD, quality=only(defocus=deviation)) - to_bytes(right))
    assert errors.max() < 3.5 and errors.mean() < 0.7  # Carrying unclipped light in bytes costs 2.


def test_a_highlight_spreads_with_all_its_light(world):
    glow(world, 0)
    world.spawn(
        "lamp",
        shape="plane",
        size=(0.08, 0.08),
        position=(0, 0, 1e-3),
        color=(0, 0, 0),
        emissive=(4, 4, 4),
    )
    assert light(world, quality=only(defocus=3))[..., 0].sum() == pytest.approx(4 * 4, rel=0.06)


def test_contrast_saturation_and_sharpening(mosaic):
    base = picture(mosaic, ODD, quality=only()).astype(float)
    up, down = (base / 255) ** 2, (1 - base / 255) ** 2
    assert np.abs(picture(mosaic, ODD, quality=only(contrast=2)) - 255 * up / (up + down)).max() < 1
    grey = to_bytes(to_linear(base / 255) @ (0.2126, 0.7152, 0.0722))[..., None]
    assert np.abs(picture(mosaic, ODD, quality=only(saturation=0)) - grey).max() < 1.5
    soft = cv2.GaussianBlur(base, (3, 3), 0, borderType=cv2.BORDER_REPLICATE)
    right = np.clip(base + 1.5 * (base - soft), 0, 255)
    assert np.abs(picture(mosaic, ODD, quality=only(sharpening=1.5)) - right).max() < 1


def test_jpeg_is_what_pillow_would_make(mosaic):
    base, file = picture(mosaic, ODD, quality=only()), io.BytesIO()
    Image.fromarray(base).save(file, "JPEG", quality=30, subsampling="4:2:0")
    right = np.asarray(Image.open(file), int)
    assert np.abs(picture(mosaic, ODD, quality=only(jpeg_quality=30)) - right).mean() < 0.5
    assert np.abs(base - right).mean() > 3


def test_noise_has_its_deviation_and_follows_the_seed_and_the_camera(world):
    glow(world, 0.25)
    noisy = only(shot=0.04, read=0.01)
    assert light(world, quality=noisy).std() == pytest.approx(np.hypot(0.02, 0.01), rel=0.05)
    first, second = (frame["rgb"] for frame in world.capture([ABOVE] * 2, "rgb", quality=noisy))
    assert np.array_equal(first, picture(world, quality=noisy))
    moved = Camera(ABOVE.width, ABOVE.height, K=ABOVE.K, eye=(0.001, 0, 4), target=(0.001, 0, 0))
    for other in (
        second,
        picture(world, moved, quality=noisy),
        picture(world, quality=only(shot=0.04, seed=1)),
    ):
        assert abs(np.corrcoef(first.ravel(), other.ravel())[0, 1]) < 0.03


def test_they_change_no_label_and_follow_the_rules_of_quality(mosaic):
    plain = mosaic.capture(ABOVE, ["rgb", *LABELS])
    mosaic.configure(quality={"flaws": {"defocus": 3}})
    assert_same_pixels(
        mosaic.capture(ABOVE, LABELS), mosaic.capture(ABOVE, LABELS, quality="plain")
    )
    assert np.array_equal(mosaic.capture(ABOVE)["depth"], plain["depth"])
    blurred = picture(mosaic)
    assert np.array_equal(picture(mosaic, quality={"fog": False}), blurred)
    assert (blurred != plain["rgb"]).mean() > 0.5
    assert np.array_equal(picture(mosaic, quality="plain"), plain["rgb"])
    with raises("invalid_argument", "defocus"):
        picture(mosaic, quality={"flaws": {"defocus": 21}})


@pytest.mark.parametrize("size", [(1, 1), (1, 40), (40, 1), (17, 97)])
def test_any_size_and_a_photo_can_have_them(world, size):
    glow(world, 0.2)
    camera = Camera(*size, fov_y_deg=1, eye=(0, 0, 0.01), target=(0, 0, 0), near=1e-3)
    for preset in ("fast", "photo"):
        quality = {"preset": preset, **only(defocus=20, sharpening=2, jpeg_quality=95)}
        assert picture(world, camera, quality=quality) == pytest.approx(to_bytes(0.2), abs=2)


def test_every_channel_is_metered_and_what_no_ray_sees_stays_black(world):
    glow(world, (0.3, 0.02, 0.05))
    lens = Camera(
        64, 64, lens="fisheye", fov_x_deg=60, max_angle_deg=25, eye=(0, 0, 4), target=(0, 0, 0)
    )
    frame = world.capture(lens, quality=only(brightness=0.3, read=0.003))
    assert frame["rgb"][frame["depth"] > 0].mean() == pytest.approx(0.3 * 255, abs=2)
    assert (frame["depth"] == 0).any() and not frame["rgb"][frame["depth"] == 0].any()
