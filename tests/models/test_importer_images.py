"""lenscast-import: images and arrays as models."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from support import ASSETS, baked, needs_assets
from support.baked import RefusedError, bake
from support.model_files import RED, npy, picture

PIXELS = np.random.default_rng(0).integers(0, 255, (3, 6, 4), "u1")
RADIANCE = b"#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 1 +X 8\n"
RUNS = bytes([2, 2, 0, 8, 136, 128, 136, 64, 2, 0, 32, 134, 16, 136, 131])


def test_an_image_is_a_rectangle_with_its_top_towards_y():
    model = bake({"a.PNG": picture(PIXELS[..., :3])})
    uv = model.attribute("uv")
    assert_array_equal(model.attribute("positions")[:, :2], (uv - 0.5) * (1, -0.5))
    assert_array_equal(model.attribute("normals"), [[0, 0, 1]] * 4)
    assert [level.shape[:2] for level in model.levels()] == [(3, 6), (1, 3), (1, 1)]
    assert_array_equal(model.levels()[0][..., :3], PIXELS[..., :3])


@pytest.mark.parametrize(("alpha", "mode"), [(255, baked.OPAQUE), (254, baked.MASK)])
def test_only_real_alpha_cuts_out(alpha, mode):
    model = bake({"a.png": picture((*RED, alpha))})
    assert (model.material()["alpha"], model.images[0]["has_alpha"]) == (mode, alpha < 255)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("array", [PIXELS[..., 0], PIXELS[..., :3], PIXELS])
def test_bytes_in_an_array_are_like_a_png(array, order):
    model = bake({"a.npy": npy(array.copy(order))})
    assert model.data == bake({"a.png": picture(array)}).data


@pytest.mark.parametrize("kind", ["f4", "f8"])
def test_floats_become_halves(kind):
    array = np.array([[[0, 3e-6, 0.1], [7.3, 1e30, np.inf]]], kind)
    model = bake({"a.npy": npy(array)})
    assert (model.images[0]["half_float"], model.images[0]["srgb"]) == (1, 0)
    assert_array_equal(model.levels()[0][..., :3], array.clip(0, 65504).astype("f2"))


def test_levels_of_odd_sides_keep_the_light():
    array = np.zeros((7, 11, 3), "f4")
    array[2, 4] = 77
    for level in bake({"a.npy": npy(array)}).levels():
        assert_allclose(level.astype(float).mean((0, 1)), 1, rtol=1e-3)


def test_radiance_rows_with_and_without_runs():
    assert_array_equal(bake({"a.hdr": RADIANCE + RUNS}).levels()[0][0, 1], [4, 2, 1, 1])
    plain = RADIANCE + bytes([128, 64, 32, 131] * 8)
    assert_array_equal(bake({"a.hdr": plain}).levels()[0][0], [[4, 2, 1, 1]] * 8)


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.full((2, 2, 3), np.nan), "holds nan"),
        (np.full((2, 2, 3), -1.0), "holds -1"),
        (np.zeros((2, 2)), "must be uint8"),
        (np.zeros((2, 2, 3), "i4"), "must be uint8"),
        (np.zeros((0, 2), "u1"), "2x0 pixels"),
    ],
)
def test_arrays_that_are_not_images(array, message):
    with pytest.raises(RefusedError, match=message):
        bake({"a.npy": npy(array)})


@pytest.mark.parametrize("name", ["a.png", "a.jpg", "a.hdr", "a.npy"])
def test_an_image_that_is_cut_short_is_an_error(name):
    data = {
        "a.png": picture(PIXELS),
        "a.jpg": picture(RED, "JPEG"),
        "a.hdr": RADIANCE + RUNS,
        "a.npy": npy(PIXELS),
    }[name]
    for size in range(1, len(data) * 9 // 10, len(data) // 12):
        with pytest.raises(RefusedError, match=f"{name}: .*(damaged|cut short)"):
            bake({name: data[:size]})


@needs_assets
def test_a_real_panorama_keeps_its_sun():
    pixels = bake({"a.hdr": (ASSETS / "hdr/venice_sunset_1k.hdr").read_bytes()}).levels()[0]
    assert pixels.shape == (512, 1024, 4)
    assert pixels.max() > 100
