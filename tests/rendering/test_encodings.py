"""PNG, JPEG and zstd, read back by Pillow and zstandard."""

import io

import numpy as np
import pytest
import zstandard
from PIL import Image

from lenscast import Camera
from support import (
    ALL_PASSES,
    CAMERA,
    DEMO,
    SQUARE,
    SQUARE_AND_WALL,
    assert_same_pixels,
    raises,
    rectangle,
)
from support.raw_client import RawClient

VIEW = Camera(321, 203, eye=(0.1, -1.2, 0.6), target=(0, 0, 0.1))


def read(frame, name):
    return Image.open(io.BytesIO(frame.encoded(name)))


def test_png_is_lossless(world):
    world.load(DEMO)
    raw, packed = (world.capture(VIEW, ALL_PASSES, encoding=kind) for kind in ("raw", "png"))
    for name in ("rgb", "instance", "instance_color"):
        assert read(packed, name).format == "PNG"
        assert np.array_equal(read(packed, name), raw[name])
        assert np.array_equal(packed[name], raw[name]) and packed[name].dtype == raw[name].dtype
    np.testing.assert_allclose(read(packed, "depth"), raw["depth"] * 1000, rtol=0, atol=0.501)
    np.testing.assert_allclose(packed["depth"], raw["depth"], rtol=0, atol=0.000501)
    with raises("invalid_argument", "encoding='png'"):
        raw.encoded("rgb")


def test_depth_that_does_not_fit_a_given_unit_is_zero_and_never_wraps(world):
    world.spawn("near", **{**SQUARE, "position": (0, 0, 1.234)})
    world.spawn("far", shape="plane", size=(40, 40), position=(0, 0, 70))
    millimetres = np.array(
        read(world.capture(CAMERA, "depth", encoding="png", depth_unit=0.001), "depth")
    )
    assert np.unique(millimetres).tolist() == [0, 1234]
    frame = world.capture(CAMERA, "depth", encoding="png", depth_unit=0.01)
    assert np.unique(read(frame, "depth")).tolist() == [0, 123, 7000]
    assert frame["depth"].max() == pytest.approx(70)
    with RawClient(world._client.address) as raw:
        keys = {"cameras": [CAMERA.to_dict()], "passes": ["depth"], "encoding": "png"}
        reply = raw.ask("capture", world=raw.open_world(SQUARE_AND_WALL), depth_unit=1e-5, **keys)
    assert reply["result"]["frames"][0]["passes"]["depth"]["longest"] == pytest.approx(4)


@pytest.mark.parametrize(
    ("metres", "unit"), [(65.535, 0.001), (65.5361, 0.002), (79.5, 0.002), (5000, 0.077)]
)
def test_depth_takes_the_fewest_millimetres_that_reach(world, metres, unit):
    world.spawn("wall", shape="plane", size=(900, 900), position=(0, 0, metres))
    camera, lengths = Camera(8, 6, fov_x_deg=0.001), ("depth", "distance", "seen_depth")
    with world.stream(camera, lengths, encoding="png") as stream:
        frames = [stream.get(), world.capture(camera, lengths, encoding="png")]
    for frame in frames:
        for name in lengths:
            image = read(frame, name)
            assert frame.depth_unit(name) == float(image.info["depth_unit"]) == unit
            assert (np.array(image) == round(metres / unit)).all()
            np.testing.assert_allclose(frame[name], metres, atol=0.501 * unit)


def test_depth_that_no_png_holds_comes_raw(world):
    world.spawn("near", **SQUARE)
    world.spawn("far", shape="plane", size=(9000, 9000), position=(0, 0, 5000))
    for camera in (CAMERA, Camera(40, 20, lens="equirectangular", rpy_deg=(0, 180, 0))):
        frame = world.capture(camera, "depth", encoding="png")
        assert frame["depth"].any() and frame.depth_unit() is None
        assert_same_pixels(frame, world.capture(camera, "depth"))
        with raises("invalid_argument", "depth_unit"):
            frame.encoded("depth")


def test_ids_above_255_survive_png(world):
    spares = [{"name": str(i), "shape": "box", "visible": False} for i in range(299)]
    world.load({"objects": [*spares, {"name": "square", **SQUARE}]})
    frame = world.capture(CAMERA, "instance", encoding="png")
    assert np.array_equal(read(frame, "instance"), 300 * rectangle())
    assert np.array_equal(frame.mask("square"), rectangle())


def test_jpeg_is_for_rgb_alone(world):
    world.load(DEMO)
    raw = world.capture(VIEW)
    fine, coarse = (world.capture(VIEW, encoding={"rgb": "jpeg"}, jpeg_quality=q) for q in (95, 20))
    assert read(fine, "rgb").format == "JPEG"
    assert len(coarse.encoded("rgb")) < len(fine.encoded("rgb")) / 2
    assert np.abs(fine["rgb"].astype(int) - raw["rgb"]).mean() < 4
    assert_same_pixels(raw, fine, ("depth", "instance"))
    with raises("invalid_argument", "jpeg"):
        world.capture(VIEW, encoding={"instance": "jpeg"})


def test_zstd_is_lossless(world):
    world.load(DEMO)
    frames = world.capture([VIEW, CAMERA], ALL_PASSES, compression="zstd")
    for raw, frame in zip(world.capture([VIEW, CAMERA], ALL_PASSES), frames):
        assert_same_pixels(raw, frame)
        assert all(array.flags.writeable for array in frame.values())


def test_zstd_shrinks_what_crosses_the_wire(server):
    with RawClient(server.address) as raw:
        keys = {"cameras": [CAMERA.to_dict()], "passes": ["instance"], "compression": "zstd"}
        (packed,) = raw.ask("capture", world=raw.open_world(SQUARE_AND_WALL), **keys)["attachments"]
    assert len(packed) < 20_000
    assert zstandard.decompress(packed) == np.where(rectangle(), 1, 2).astype("<u4").tobytes()
