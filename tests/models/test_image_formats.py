"""WebP, AVIF, TIFF, OpenEXR, KTX2 and HEIC, and the colour profiles of every format."""

import io
import sys

import numpy as np
import OpenEXR
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageOps
from PIL.PngImagePlugin import PngInfo

import lenscast
from support import baked, raises
from support.baked import RefusedError, bake
from support.image_files import PIXELS, SRGB, SWAPPED, encode, exr, tagged, tiff
from support.model_files import textured
from support.stage import CARD, QUARTERS, Card, picture, quarters_of, to_bytes, to_linear
from support.web_gltf import FOLDER

RANDOM = np.random.default_rng(0)
NOISE = RANDOM.integers(0, 256, (21, 37, 4), "u1")
LIGHT = (RANDOM.random((21, 37, 3)) ** 4 * 900).astype("f2")
FLAT = [{"type": "ambient", "intensity": 1}]
# From ITU-R BT.2087, and the same sum for Display P3.
FROM_2020 = np.linalg.inv(
    [[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.088, 0.8956]]
)
FROM_P3 = np.array([[1.2249, -0.2249, 0], [-0.042, 1.042, 0], [-0.0197, -0.0786, 1.0983]])


def read(data, name="a.png"):
    """Whatever it is named, a file's first bytes tell its format."""
    return bake({name: data}).levels()[0]


def assert_near(pixels, expected, by):
    assert_allclose(pixels[..., :3].astype(float), expected, atol=by, rtol=0)


@pytest.mark.parametrize("kind", ["webp", "avif", "tiff", "exr", "heic"])
def test_a_format_serves_wherever_an_image_does(world, tmp_path, kind):
    (path := tmp_path / f"a.{kind}").write_bytes(encode(kind))
    for name, text in textured(f"map_Kd {path.name}").items():
        if isinstance(text, str):
            (tmp_path / name).write_text(text)
    model = {"model": tmp_path / "a.obj", "position": (-2, -5, -3), "scale": (1, 2, 1)}
    for keys in (CARD | {"texture": path}, model):
        world.load({"lights": FLAT, "objects": [{"name": "card", **keys}]})
        assert_allclose(quarters_of(picture(world)), QUARTERS, atol=4)
    world.load({"background": path})
    assert_allclose(quarters_of(picture(world)), QUARTERS, atol=4)
    (sky := tmp_path / f"sky.{kind}").write_bytes(
        encode(kind, np.tile(QUARTERS[0, 0], (16, 32, 1)))
    )
    world.load({"lights": [{"type": "environment", "image": sky}]})
    assert_allclose(picture(world)[50, 50], QUARTERS[0, 0], atol=4)


def test_heic_without_its_extra_names_the_command(world, tmp_path, monkeypatch):
    (path := tmp_path / "a.heic").write_bytes(encode("heic"))
    with pytest.raises(RefusedError, match="only the Python client reads"):
        read(path.read_bytes(), path.name)
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    with raises("missing_extra", r"a\.heic needs the extra 'heic'.* pip install .pillow-heif"):
        world.configure(background=path)


def test_heic_is_turned_and_its_profile_applied(world, tmp_path):
    (path := tmp_path / "a.heic").write_bytes(tagged("heic"))
    world.configure(background=path)
    assert_allclose(quarters_of(picture(world)), np.rot90(QUARTERS, -1)[..., [1, 0, 2]], atol=6)
    path.write_bytes(tagged("heic")[:-200])
    with raises("bad_model", r"a\.heic: the image is cut short or damaged"):
        world.configure(background=path)


@pytest.mark.parametrize(
    "data",
    [
        encode("webp", NOISE),
        encode("tiff", NOISE, compression="tiff_lzw"),
        tiff(NOISE, tile=(16, 16), compression="zlib", bigtiff=True),
        tiff(NOISE.astype("u2") * 257, byteorder=">"),
        tiff(NOISE.transpose(2, 0, 1), planarconfig="separate"),
    ],
    ids=["webp", "lzw", "tiles", "16 bits", "planes"],
)
def test_lossless_files_keep_every_byte(data):
    assert_array_equal(read(data), NOISE)


def test_a_tiff_in_lab():
    lab = np.array([[(100, 0, 0), (50, 0, 0), (49.9, -5, -22)]]) * (2.55, 1, 1)
    data = tiff(lab.round().astype(int).astype("u1"), "cielab")
    blue = Image.open(io.BytesIO(data)).convert("RGB").getpixel((2, 0))
    assert_near(read(data), [[(255,) * 3, (119,) * 3, blue]], 2)
    card = Card()  # As in a converted USD file.
    card.pbr["baseColorTexture"] = card.texture((0, 0, 0))
    card["images"][0]["bufferView"] = card.view(data)
    assert_array_equal(bake({"a.glb": card.glb()}).levels()[0], read(data))


@pytest.mark.parametrize("mode", ["1", "L", "P", "LA", "CMYK"])
def test_the_modes_of_tiff(mode):
    data = encode("tiff", NOISE[..., :3] if mode == "P" else NOISE, mode)
    assert_allclose(read(data), Image.open(io.BytesIO(data)).convert("RGBA"), atol=1)


@pytest.mark.parametrize(
    "data",
    [
        tiff(LIGHT, rowsperstrip=4),
        tiff(LIGHT.astype("f4"), tile=(16, 16), compression="zlib"),
        tiff(LIGHT.astype("f8").transpose(2, 0, 1), planarconfig="separate", byteorder=">"),
        exr({"RGB": LIGHT}, compression=OpenEXR.PIZ_COMPRESSION),
        exr({"RGB": LIGHT.astype("f4")}),
        exr({f"Layer.Combined.{c}": LIGHT[..., i] for i, c in enumerate("RGB")}),
    ],
    ids=["strips", "tiles", "planes", "piz", "zip", "blender"],
)
def test_floats_keep_light_above_one(data):
    assert_array_equal(read(data)[..., :3], LIGHT)


def test_light_that_is_impossible_is_limited():
    data = exr({"RGB": np.float32([[(np.nan, -1, np.inf), (1e9, 0.5, 0)]])})
    assert_array_equal(read(data)[0, :, :3], [(0, 0, 65504), (65504, 0.5, 0)])


def test_light_in_other_primaries_is_converted():
    wide = (0.708, 0.292, 0.17, 0.797, 0.131, 0.046, 0.3127, 0.329)
    light = np.float32([[(3, 2, 1), (0.5, 0.6, 0.7)]])
    assert_near(read(exr({"RGB": light}, chromaticities=wide)), light @ FROM_2020.T, 0.005)


@pytest.mark.parametrize("kind", ["png", "jpeg", "webp", "avif", "tiff"])
def test_a_picture_is_turned_and_its_profile_applied(kind):
    for orientation in range(1, 9):
        image = Image.fromarray(PIXELS[..., [1, 0, 2]])
        image.getexif()[0x112] = orientation
        assert_near(read(tagged(kind, orientation)), ImageOps.exif_transpose(image), 4)


@pytest.mark.parametrize("profile", [SRGB, SWAPPED[:200], b"junk"], ids=["sRGB", "short", "junk"])
def test_a_plain_or_damaged_profile_changes_nothing(profile):
    assert_array_equal(read(encode("png", NOISE, icc_profile=profile)), NOISE)


def test_colours_that_are_named_by_code_points():
    chunks = PngInfo()
    chunks.add(b"cICP", bytes([12, 13, 0, 1]))
    expected = to_bytes(to_linear(PIXELS / 255) @ FROM_P3.T)
    assert_near(read(encode("png", pnginfo=chunks)), expected, 2)


def test_a_profile_applies_to_colours_but_not_to_normals_or_in_gltf():
    data = encode("png", icc_profile=SWAPPED)
    model = bake(textured("map_Kd a.png\nnorm a.png", png=data))
    assert_near(model.levels()[0], PIXELS[..., [1, 0, 2]], 2)
    assert_near(model.levels(slot=baked.NORMAL)[0], PIXELS, 0)
    card = Card()
    card.pbr["baseColorTexture"] = card.texture((0, 0, 0))
    card["images"][0]["bufferView"] = card.view(data)
    assert_near(bake({"a.glb": card.glb()}).levels()[0], PIXELS, 0)


@pytest.mark.parametrize("path", sorted(FOLDER.glob("*.ktx2")), ids=lambda path: path.stem)
def test_basis_is_decoded_as_its_own_transcoder_does(path):
    expected = Image.open(path.with_suffix(".png"))
    assert_array_equal(read(path.read_bytes(), path.name), expected)


DAMAGED = {kind: encode(kind, NOISE[..., :3]) for kind in ("webp", "avif", "tiff", "exr")}
DAMAGED |= {path.stem: path.read_bytes() for path in FOLDER.glob("*.ktx2")}


@pytest.mark.parametrize("kind", sorted(DAMAGED))
def test_damage_is_an_error_for_a_picture_and_a_warning_in_a_model(kind):
    data, random = DAMAGED[kind], np.random.default_rng(1)
    for size in (20, len(data) // 2, len(data) - 30):
        with pytest.raises(RefusedError, match=r"a\.png: the image .*(damaged|cut short)"):
            read(data[:size])
    for _ in range(8):
        changed = bytearray(data)
        changed[random.integers(min(len(data), 400))] = random.integers(256)
        baked.bake_or_refuse({"a.png": bytes(changed)})
    (warning,) = bake(textured(png=data[:20])).warnings
    assert "texture 'a.png' is" in warning and "damaged" in warning


def test_a_large_picture_is_refused_before_it_is_decoded(world, tmp_path):
    (path := tmp_path / "a.tif").write_bytes(tiff(np.zeros((1, 16385, 3), "u1")))
    with pytest.raises(lenscast.Error, match="16385x1 pixels"):
        world.configure(background=path)
