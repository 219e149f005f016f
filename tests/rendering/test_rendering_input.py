"""Uploading images and grooms, and refusing bad materials, lights, effects and motion."""

import json

import numpy as np
import pytest
from PIL import Image

from support import FLAT_LIGHT, bulky_mesh, raises, write_card
from support.stage import ABOVE, CARD, at, picture, uniform_environment

GREY = np.full((4, 4, 3), 100, np.uint8)
STRANDS = np.arange(18.0).reshape(2, 3, 3)


def cases(*rows):
    """Each row is the bad keys, and a word that the error must hold."""
    return pytest.mark.parametrize(("keys", "word"), rows, ids=[word for _, word in rows])


def test_a_scene_files_images_are_found_beside_it(world, tmp_path):
    (tmp_path / "art").mkdir()
    for name, color in (("a", (255, 255, 0)), ("b", (0, 0, 200)), ("c", (0, 255, 255))):
        Image.new("RGB", (8, 4), color).save(tmp_path / "art" / f"{name}.png")
    scene = {
        "background": {"image": "art/b.png"},
        "lights": [{"type": "environment", "image": "art\\c.png", "background": False}],
        "objects": [{"name": "card", **CARD, "texture": "art/a.png"}],
    }
    (tmp_path / "scene.json").write_text(json.dumps(scene, indent=1))
    world.load(tmp_path / "scene.json")
    seen = picture(world)
    np.testing.assert_allclose([at(seen, 0, 0), seen[0, 0]], [(0, 255, 0), (0, 0, 200)], atol=2)
    (tmp_path / "art" / "c.png").unlink()
    with raises("not_found", r"scene\.json, line \d+: lights\[0\].*c\.png"):
        world.load(tmp_path / "scene.json")


def test_images_and_grooms_are_uploaded_once_and_again_if_they_change(world, uploads):
    pixels = GREY.copy()
    world.configure(lights=FLAT_LIGHT, background=pixels)
    for name in "ab":
        world.spawn(name, **CARD, texture=pixels.copy(), groom={"strands": STRANDS + 9})
    assert uploads == ["model.upload", "groom.make"]
    pixels[:] = 50
    world.update({name: {"texture": pixels} for name in "ab"})
    assert uploads[2:] == ["model.upload"]
    assert (at(picture(world), 0, 0) == 50).all()


def test_evicted_images_and_grooms_are_uploaded_again(launch):
    world = launch(memory_mb=16).world()
    scene = {
        "lights": [uniform_environment(0.5)],
        "objects": [{"name": "card", **CARD, "texture": GREY, "groom": {"count": 50}}],
    }
    world.load(scene)
    before = picture(world)
    for seed in range(10):
        world.load({"objects": [{"name": "soup", "mesh": bulky_mesh(seed)}]})
    world.load(scene)
    assert np.array_equal(picture(world), before)


def test_an_image_spawns_as_a_poster(world, tmp_path):
    Image.fromarray(GREY).save(tmp_path / "grey.png")
    world.configure(lights=FLAT_LIGHT)
    poster = world.spawn("poster", model=tmp_path / "grey.png")
    np.testing.assert_allclose(np.ptp(poster.bounds, axis=0), (1, 1, 0), atol=1e-6)
    np.testing.assert_allclose(at(picture(world), 0, 0), 100, atol=1)


def test_a_texture_must_be_a_readable_image(world, tmp_path):
    Image.fromarray(GREY).save(tmp_path / "grey.png")
    (tmp_path / "broken.png").write_bytes((tmp_path / "grey.png").read_bytes()[:40])
    with raises("invalid_argument", "an image is wanted"):
        world.spawn("card", **CARD, texture=write_card(tmp_path / "card.obj"))
    with raises("bad_model", r"broken\.png"):
        world.spawn("card", **CARD, texture=tmp_path / "broken.png")
    with raises("not_found", r"texture.*absent\.png"):
        world.spawn("card", **CARD, texture=tmp_path / "absent.png")
    assert world.objects() == {}


@cases(
    ({"texture": GREY / 255}, "uint8"),
    ({"texture": GREY[..., :2]}, "texture"),
    ({"texture": GREY[:0]}, "texture"),
    ({"texture": 3}, "texture"),
    ({"texture_repeat": (1, 2, 3)}, "texture_repeat"),
    ({"roughness": 1.5}, "roughness"),
    ({"metalness": -0.1}, "metalness"),
    ({"metallic": 1}, "metalness"),
    ({"emissive": (1, -1, 0)}, "emissive"),
    ({"opacity": 2}, "opacity"),
    ({"glass": "thru"}, "through"),
    ({"velocity": (1, 2)}, "velocity"),
    ({"angular_velocity_deg": "fast"}, "angular_velocity_deg"),
    ({"animation": 0.5}, "animation"),
    ({"animation": {"clip": 0, "sped": 1}}, "speed"),
)
def test_bad_keys_of_an_object(world, keys, word):
    revision = world.load({"objects": [{"name": "card", **CARD}]})
    with raises("invalid_argument", word):
        world.spawn("other", **CARD, **keys)
    with raises("invalid_argument", word):
        world.update({"card": keys})
    assert world.stats()["revision"] == revision


@cases(
    ("long", "groom"),
    ({"strands": STRANDS[0]}, "strands"),
    ({"strands": STRANDS[:, :1]}, "strands"),
    ({"strands": STRANDS * np.nan}, "finite"),
    ({"strands": STRANDS, "width": np.ones((3, 2))}, "width"),
    ({"strands": STRANDS, "width": -np.ones((2, 3))}, "width"),
    ({"width": -1}, "width"),
    ({"tip_width": -1}, "tip_width"),
    ({"color": (2, 0, 0)}, "color"),
    ({"count": -5}, "count"),
    ({"seed": 0.5}, "seed"),
    ({"length": -1}, "length"),
    ({"lenght": 1}, "length"),
    ({"segments": 0}, "segments"),
    ({"droop": 2}, "droop"),
    ({"frizz": -1}, "frizz"),
)
def test_bad_grooms(world, keys, word):
    with raises("invalid_argument", word):
        world.spawn("ball", shape="sphere", groom=keys)


def test_a_groom_has_a_size_limit(world):
    with raises("limit_exceeded", "segments"):
        world.spawn("ball", shape="sphere", groom={"count": 1_000_000, "segments": 5})


@cases(
    ({"type": "hail"}, "rain"),
    ({"count": 500_001}, "count"),
    ({"size": (1, -1, 1)}, "size"),
    ({"seed": "x"}, "seed"),
    ({"velocity": 3}, "velocity"),
    ({"width": -1}, "width"),
    ({"length": -1}, "length"),
    ({"sway": -1}, "sway"),
    ({"labeled": True}, "labelled"),
)
def test_bad_particles(world, keys, word):
    with raises("invalid_argument", word):
        world.spawn("weather", particles={"type": "snow", **keys})


def test_particles_take_the_place_of_a_shape(world):
    with raises("invalid_argument", "particles"):
        world.spawn("weather", shape="box", particles={"type": "snow"})


@cases(
    ([{"type": "point", "position": (0, 0)}], "position"),
    ([{"type": "point", "position": (0, 0, 1), "intensity": -1}], "intensity"),
    ([{"type": "spot", "position": (0, 0, 1), "angle_deg": 85}], "angle_deg"),
    ([{"type": "spot", "position": (0, 0, 1), "inner_angle_deg": 60}], "inner_angle_deg"),
    ([{"type": "spot", "position": (0, 0, 1), "direction": (0, 0, 0)}], "direction"),
    ([{"type": "sun", "softness": 17}], "softness"),
    ([{"type": "sun", "shadows": "yes"}], "shadows"),
    ([{"type": "sun", "dynamic": 2}], "dynamic"),
    ([{"type": "ambient", "shadows": True}], "shadows"),
    ([{"type": "environment"}], "image"),
    ([uniform_environment(np.inf)], "finite"),
    ([{**uniform_environment(1), "rotation_deg": "north"}], "rotation_deg"),
    ([{"type": "sky", "haze": 2}], "haze"),
    ([{"type": "sky", "ground": 1}], "ground"),
    ([{"type": "sky", "background": "no"}], "background"),
    ([{"type": "sky"}, uniform_environment(1)], "sky"),
)
def test_bad_lights(world, keys, word):
    with raises("invalid_argument", word):
        world.configure(lights=keys)


@cases(
    ({"time": "noon"}, "time"),
    ({"background": {"imag": "a.png"}}, "image"),
    ({"background": GREY / 255}, "uint8"),
)
def test_bad_settings(world, keys, word):
    with raises("invalid_argument", word):
        world.configure(**keys)


@cases(
    ("hihg", "high"),
    (3, "quality"),
    ({"preset": "ultra"}, "preset"),
    ({"shadow": True}, "shadows"),
    ({"shadow_size": 64}, "shadow_size"),
    ({"dynamic_lights": "no"}, "dynamic_lights"),
    ({"antialias": "taa"}, "msaa"),
    ({"exposure": 21}, "exposure"),
    ({"tone_mapping": "filmic"}, "aces"),
    ({"fog": {"density": -1}}, "density"),
    ({"fog": 0.5}, "fog"),
    ({"bloom": {"strenght": 1}}, "strength"),
    ({"ambient_occlusion": {"radius": 0}}, "radius"),
    ({"indirect_light": {"strength": -1}}, "strength"),
    ({"motion_blur": {"samples": 65}}, "samples"),
    ({"motion_blur": {"shutter_s": -1}}, "shutter_s"),
    ({"motion_blur": {"camera_velocity": 1}}, "camera_velocity"),
)
def test_bad_quality(world, keys, word):
    with raises("invalid_argument", word):
        world.configure(quality=keys)
    with raises("invalid_argument", word):
        world.capture(ABOVE, quality=keys)
    with raises("invalid_argument", word):
        world.stream(ABOVE, quality=keys)


def test_bad_annotation_and_profile_settings(client, world):
    with raises("invalid_argument", "skinned"):
        world.set_annotation_mode("proxy", skinned="no")
    with raises("invalid_argument", "shadows"):
        client.configure_budget(profiles={"low": {"effects": ["shadow"]}})
