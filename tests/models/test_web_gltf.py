"""glTF as the web ships it: compressed meshes and textures, variants and lights."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import lenscast
from support import baked, raises, stage
from support.baked import RefusedError, bake
from support.image_files import PIXELS, encode
from support.model_files import BLUE, GREEN, RED
from support.stage import Card, picture, to_bytes, y_up
from support.web_gltf import FOLDER, LAMP, with_lights, with_variants

TORI = ["draco.gltf", "meshopt-ext.gltf", "meshopt-khr.gltf"]
COLOR = to_bytes(np.array(LAMP["color"])) / 255


def write(folder, gltf):
    (path := folder / "a.glb").write_bytes(gltf.glb())
    return path


@pytest.mark.parametrize("name", TORI)
def test_a_compressed_torus_has_every_attribute(name):
    """Its radii are 1 and 0.25, and each attribute follows from the position."""
    model = bake({name: (FOLDER / name).read_bytes()})
    points = model.triangles()
    assert points.shape == (2 * 24 * 12, 3, 3) and model.warnings == []
    across = points * (1, 1, 0)
    outwards = (points - across / np.linalg.norm(across, axis=-1, keepdims=True)) / 0.25
    assert_allclose(np.linalg.norm(outwards, axis=-1), 1, atol=0.002)
    assert_allclose(model.corners("normals"), outwards, atol=0.02)
    assert_allclose(model.corners("uv"), points[..., :2] / 2.5 + 0.5, atol=0.001)
    assert_allclose(model.corners("colors")[..., :3], outwards / 2 + 0.5, atol=0.01)
    fronts = np.cross(points[:, 1] - points[:, 0], points[:, 2] - points[:, 0])
    assert ((fronts * outwards[:, 0]).sum(1) > 0).all()
    assert baked.area(points) == pytest.approx(np.pi**2, rel=0.03)


@pytest.mark.parametrize("name", TORI)
def test_compressed_data_that_is_damaged_is_named(name):
    document = json.loads((FOLDER / name).read_text())
    for view in document["bufferViews"]:
        for each in view.get("extensions", {"": view}).values():
            each["byteLength"] //= 2
    with pytest.raises(RefusedError, match=r"its (Draco|meshopt) data is .*damaged"):
        bake({name: json.dumps(document)})


@pytest.mark.parametrize(
    "extension", ["EXT_texture_webp", "EXT_texture_avif", "KHR_texture_basisu"]
)
def test_a_texture_that_only_an_extension_names(world, tmp_path, extension):
    kind = extension.rpartition("_")[2].replace("basisu", "ktx2")
    data = (FOLDER / "etc1s.ktx2").read_bytes() if kind == "ktx2" else encode(kind)
    expected = np.array(Image.open(FOLDER / "etc1s.png"))[..., :3] if kind == "ktx2" else PIXELS
    card = Card()
    card.pbr["baseColorTexture"] = {"index": 0}
    card.update(extensionsUsed=[extension], extensionsRequired=[extension])
    card.update(
        images=[{"uri": f"a.{kind}"}], textures=[{"extensions": {extension: {"source": 0}}}]
    )
    (tmp_path / f"a.{kind}").write_bytes(data)
    model = baked.load(write(tmp_path, card))
    assert model.warnings == []
    assert_allclose(model.levels()[0][..., :3].astype(int), expected, atol=3 * (kind == "avif"))


def test_the_fallback_serves_where_the_extensions_image_is_missing():
    card = Card()
    card.pbr["baseColorTexture"] = card.texture(RED, extensions={"EXT_texture_webp": {"source": 1}})
    card["images"].append({"uri": "a.webp"})
    assert tuple(bake({"a.glb": card.glb()}).levels()[0][0, 0, :3]) == RED


def test_each_object_has_its_own_variant(world, tmp_path):
    path = write(tmp_path, with_variants())
    colours = {None: RED, "green": GREEN, "blue": BLUE, "unmapped": RED}
    places = [(x, y, 0) for y in (0.5, -0.5) for x in (-0.5, 0.5)]
    objects = [
        {"name": str(variant), "model": path, "variant": variant, "position": place, "scale": 0.4}
        for variant, place in zip(colours, places)
    ]
    world.load({"lights": [{"type": "ambient", "intensity": 1}], "objects": objects})
    seen = np.reshape(stage.quarters_of(picture(world)), (4, 3))
    assert_array_equal(seen > 128, np.array([*colours.values()]) > 128)


def test_a_variant_that_is_not_there_is_refused(world, tmp_path):
    with raises("bad_model", "no variant 'Blue'; its variants are 'blue', 'unmapped', 'green'"):
        world.spawn("a", model=write(tmp_path, with_variants()), variant="Blue")
    with raises("bad_model", "no variant 'blue'; it has none"):
        world.spawn("a", model=write(tmp_path, Card()), variant="blue")
    with raises("invalid_argument", "variant needs a model"):
        world.spawn("a", shape="box", variant="blue")
    (tmp_path / "a.webp").write_bytes(encode("webp"))
    with raises("invalid_argument", "variant needs a model that is glTF"):
        world.spawn("a", model=tmp_path / "a.webp", variant="blue")
    assert not world.objects()


SPOT = {"type": "spot", "spot": {"innerConeAngle": 0.3, "outerConeAngle": 0.7}}


@pytest.mark.parametrize(
    ("own", "same"),
    [
        ({}, {"type": "point"}),
        (SPOT, {"type": "spot", "inner_angle_deg": np.degrees(0.3), "angle_deg": np.degrees(0.7)}),
        ({"type": "directional"}, {"type": "sun"}),
    ],
    ids=["point", "spot", "sun"],
)
def test_own_lights_are_the_worlds_lights_in_the_objects_frame(world, tmp_path, own, same):
    path = write(tmp_path, with_lights(LAMP | own))
    card = {"name": "card", "model": path, "scale": 1.5, "position": (0, 0.2, 0)}
    card["rpy_deg"] = (30, 0, 0)
    world.load({"lights": [], "objects": [card]})
    assert not picture(world)[world.capture(stage.ABOVE).mask("card")].any()
    up = np.array([0, -0.5, 0.75**0.5])
    lamp = {**same, "color": COLOR, "intensity": 0.5 * LAMP["intensity"]}
    if same["type"] != "sun":
        lamp.update(position=np.add((0.75, 0.2, 0), 1.5 * up), intensity=lamp["intensity"] * 1.5**2)
    if same["type"] != "point":
        lamp.update(direction=-up)
    world.configure(lights=[lamp])
    expected = picture(world).astype(int)
    world.load({"lights": [], "objects": [card | {"own_lights": 0.5}]})
    assert expected[45, 60, 0] > 100
    assert_allclose(picture(world), expected, atol=1)


def brightest_x(world):
    return stage.X[stage.light(world)[..., 0] == stage.light(world)[..., 0].max()].mean()


def test_own_lights_follow_their_object_and_its_clip_and_are_saved(client, world, tmp_path):
    card = with_lights()
    card.animate("translation", [0, 2], y_up([(0.5, 0, 1), (-1.5, 0, 1)]), node=1)
    world.configure(lights=[], background=(0, 0, 0))
    world.spawn("floor", **stage.FLOOR, position=(0, 0, -0.01))
    world.spawn("lamp", model=write(tmp_path, card), own_lights=True, animation=0)
    assert brightest_x(world) == pytest.approx(0.5, abs=0.12)
    world.configure(time=1)
    assert brightest_x(world) == pytest.approx(-0.5, abs=0.12)
    world.step(["lamp"], [[[1, 0, 0, 1], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]]])
    assert brightest_x(world) == pytest.approx(0.5, abs=0.12)
    world.save(tmp_path / "a.lenscast")
    (again := client.world()).load(tmp_path / "a.lenscast")
    assert_array_equal(picture(again), picture(world))
    world.update({"lamp": {"visible": False}})
    again.remove("lamp")
    assert not picture(world).any() and not picture(again).any()


def test_own_lights_count_towards_the_limit(world, tmp_path):
    lamp = {"name": "lamp", "model": write(tmp_path, with_lights(count=8)), "own_lights": True}
    world.spawn(**lamp)
    with raises("limit_exceeded", "17 suns, point lights and spots, 16 of them"):
        world.spawn(**lamp | {"name": "other"})
    with raises("limit_exceeded", "17 suns"):
        world.configure(lights=[{"type": "sun"}] * 9)
    with raises("limit_exceeded", "17 suns"):
        world.load({"objects": [lamp, lamp | {"name": "other"}]})
    assert list(world.objects()) == ["lamp"]
    world.load({"lights": [], "objects": [lamp, lamp | {"name": "other"}]})
    with raises("invalid_argument", "needs a model with lights"):
        world.spawn("box", shape="box", own_lights=True)


def test_a_damaged_light_costs_only_a_warning(world, tmp_path):
    with pytest.warns(lenscast.ModelWarning, match="a light is left out: .*'area'"):
        world.spawn("card", model=write(tmp_path, with_lights({"type": "area"})))
    assert world.capture(stage.ABOVE).mask("card").sum() == 50 * 50
