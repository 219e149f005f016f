"""glTF's materials, and the keys of an object that override them."""

import numpy as np
import pytest
from PIL import Image

from support import FLAT_LIGHT, QUAD
from support.stage import (
    CARD,
    QUARTERS,
    SUN_OVERHEAD,
    WHITE,
    Card,
    X,
    Y,
    at,
    enlarged,
    light,
    outside,
    picture,
    quarters_of,
    to_bytes,
    to_linear,
    uniform_environment,
    y_up,
)

ON_CARD = outside((2, 2)) < 0
ON_BALL = np.hypot(X, Y) < 0.95


@pytest.fixture
def world(world):
    world.configure(lights=FLAT_LIGHT)
    return world


@pytest.mark.parametrize(
    ("roughness", "metalness", "tolerance"),
    [(1, 0, 0.01), (0, 1, 0.02), (0.5, 1, 0.05), (1, 1, 0.05), (0.3, 0, 0.05)],
)
def test_a_white_ball_vanishes_in_a_white_furnace(world, roughness, metalness, tolerance):
    world.configure(lights=[uniform_environment(0.5)])
    finish = {"roughness": roughness, "metalness": metalness}
    world.spawn("ball", shape="sphere", size=(2, 2, 2), color=WHITE, **finish)
    seen = light(world)
    np.testing.assert_allclose(seen[0, 0], 0.5, rtol=0.01)
    np.testing.assert_allclose(seen[ON_BALL], 0.5, rtol=tolerance)


def test_head_on_a_metal_reflects_its_colour_and_other_things_four_percent(world):
    gold = (1, 0.8, 0.4)
    world.configure(lights=[uniform_environment(0.8)])
    world.spawn("card", **CARD, color=gold, roughness=0, metalness=1)
    np.testing.assert_allclose(at(light(world), 0, 0), 0.8 * to_linear(gold), atol=0.02)
    world.update({"card": {"color": (0, 0, 0), "metalness": 0}})
    np.testing.assert_allclose(at(light(world), 0, 0), 0.8 * 0.04, atol=0.006)


@pytest.mark.parametrize("roughness", [0.3, 0.5])
def test_a_highlight_lies_at_the_mirror_angle_and_is_as_bright_as_ggx_says(world, roughness):
    alpha = roughness**2
    # Near the normal the lobe's peak is D / 4, with D = 1 / (pi alpha^2).
    sun = {"type": "sun", "direction": (0.5, 0, -4), "intensity": 0.5 * 4 * np.pi * alpha**2}
    world.configure(lights=[sun])
    world.spawn("card", **CARD, color=WHITE, roughness=roughness, metalness=1)
    seen = light(world)[..., 0]
    top = seen == seen.max()
    np.testing.assert_allclose((X[top].mean(), Y[top].mean()), (-0.5, 0), atol=0.08)
    assert seen.max() == pytest.approx(0.5, rel=0.12)


def test_roughness_and_metalness_replace_the_map_until_they_are_taken_away(world, tmp_path):
    card = Card()
    # Green is roughness and blue is metalness: a mirror on the left, matt on the right.
    finish = card.texture(enlarged([[(0, 0, 255), (0, 255, 0)]]))
    card.pbr.update(metallicFactor=1, metallicRoughnessTexture=finish)
    world.configure(lights=[{"type": "sun", "direction": (0, 3**0.5, -1), "intensity": np.pi}])
    world.spawn("card", model=card.save(tmp_path))
    own = light(world)
    assert at(own, -0.5, 0).max() < 0.01
    np.testing.assert_allclose(at(own, 0.5, 0), 0.5, atol=0.03)
    world.update({"card": {"roughness": 1, "metalness": 0}})
    np.testing.assert_allclose(light(world)[ON_CARD], 0.5, atol=0.01)
    world.update({"card": {"roughness": None, "metalness": None}})
    assert np.array_equal(light(world), own)


@pytest.mark.parametrize("source", ["array", "file", "mesh"])
def test_a_texture_is_upright(world, tmp_path, source):
    texture, body = enlarged(QUARTERS), CARD
    if source == "file":
        Image.fromarray(texture).save(texture := tmp_path / "quarters.png")
    if source == "mesh":
        body = {"mesh": {**QUAD, "uv": Card.UV}, "scale": 2}
    world.spawn("card", **body, texture=texture)
    np.testing.assert_allclose(quarters_of(picture(world)), QUARTERS, atol=1)


def test_a_texture_replaces_the_models_and_color_tints_it(world, tmp_path):
    card = Card()
    card.pbr["baseColorTexture"] = card.texture((0, 255, 0))
    world.spawn("card", model=card.save(tmp_path))
    world.update({"card": {"texture": np.full((3, 5), 200, np.uint8)}})
    np.testing.assert_allclose(picture(world)[ON_CARD], 200, atol=1)
    world.update({"card": {"color": (1, 0.5, 0)}})
    tinted = to_bytes(to_linear(200 / 255) * to_linear((1, 0.5, 0)))
    np.testing.assert_allclose(at(picture(world), 0, 0), tinted, atol=1)
    world.update({"card": {"color": None, "texture": None}})
    assert (picture(world)[ON_CARD] == (0, 255, 0)).all()


def test_a_texture_repeats(world):
    world.spawn("card", **CARD, texture=enlarged(QUARTERS), texture_repeat=(2, 1))
    seen = picture(world)
    rows = [[at(seen, x, y) for x in (-0.75, -0.25, 0.25, 0.75)] for y in (0.5, -0.5)]
    np.testing.assert_allclose(rows, np.tile(QUARTERS, (1, 2, 1)), atol=1)


def test_emitted_light_adds_to_reflected_light_and_lights_nothing(world):
    world.configure(lights=[{"type": "ambient", "intensity": 0.2}])
    world.spawn("floor", shape="plane", size=(5, 5), position=(0, 0, -0.1), color=WHITE)
    world.spawn("card", **CARD, color=WHITE, emissive=(0.5, 0.1, 0))
    seen = light(world)
    np.testing.assert_allclose(at(seen, 0, 0), (0.7, 0.3, 0.2), atol=0.01)
    np.testing.assert_allclose(seen[~ON_CARD], 0.2, atol=0.01)


def test_an_emissive_map_is_srgb_and_scaled_by_its_factor(world, tmp_path):
    card = Card()
    card.material.update(
        emissiveTexture=card.texture(enlarged(QUARTERS)), emissiveFactor=[1, 0.5, 0.25]
    )
    world.configure(lights=[])
    world.spawn("card", model=card.save(tmp_path))
    expected = to_bytes(to_linear(QUARTERS / 255) * (1, 0.5, 0.25))
    np.testing.assert_allclose(quarters_of(picture(world)), expected, atol=1.5)


@pytest.mark.parametrize("tangents", [False, True])
def test_a_normal_map_has_red_to_the_right_and_green_up(world, tmp_path, tangents):
    normals = np.array([[(0.6, 0, 0.8), (-0.6, 0, 0.8)], [(0, 0.6, 0.8), (0, -0.6, 0.8)]])
    card = Card()
    card.material["normalTexture"] = card.texture(enlarged(np.rint(127.5 + 127.5 * normals)))
    if tangents:
        card.attributes["TANGENT"] = card.accessor([(*y_up((1, 0, 0)), 1)] * 4)
    towards_sun = np.array([2, 3, 6]) / 7
    world.configure(lights=[{**SUN_OVERHEAD, "direction": -towards_sun}])
    world.spawn("card", model=card.save(tmp_path))
    seen = quarters_of(light(world)[..., 0])
    np.testing.assert_allclose(seen, normals @ towards_sun, atol=0.02)


def test_an_occlusion_map_darkens_ambient_light_only(world, tmp_path):
    card = Card()
    card.material["occlusionTexture"] = {**card.texture((51, 255, 255)), "strength": 0.5}
    sun = {**SUN_OVERHEAD, "intensity": 0.3 * np.pi}
    world.configure(lights=[sun, {"type": "ambient", "intensity": 0.5}])
    world.spawn("card", model=card.save(tmp_path))
    np.testing.assert_allclose(light(world)[ON_CARD], 0.3 + 0.5 * (1 + 0.5 * (0.2 - 1)), atol=0.01)


def test_a_map_may_use_the_second_uv_set(world, tmp_path):
    card = Card()
    card.attributes["TEXCOORD_1"] = card.accessor(1 - Card.UV)
    card.pbr["baseColorTexture"] = card.texture(enlarged(QUARTERS))
    card.material["occlusionTexture"] = {**card.texture(enlarged(QUARTERS)), "texCoord": 1}
    world.spawn("card", model=card.save(tmp_path))
    expected = to_bytes(to_linear(QUARTERS / 255) * QUARTERS[::-1, ::-1, :1] / 255)
    np.testing.assert_allclose(quarters_of(picture(world)), expected, atol=1.5)


@pytest.mark.parametrize(
    ("wrap", "expected"),
    [(10497, [0, 255, 0, 255]), (33071, [0, 255, 255, 255]), (33648, [0, 255, 255, 0])],
    ids=["repeat", "clamp", "mirror"],
)
def test_wrap_modes(world, tmp_path, wrap, expected):
    card = Card()
    card.attributes["TEXCOORD_0"] = card.accessor(2 * Card.UV)
    card["samplers"] = [{"wrapS": wrap}]
    card.pbr["baseColorTexture"] = card.texture(enlarged([[0, 255]]), sampler=0)
    world.spawn("card", model=card.save(tmp_path))
    seen = picture(world)
    assert [at(seen, x, 0)[0] for x in (-0.75, -0.25, 0.25, 0.75)] == expected


def test_a_texture_transform(world, tmp_path):
    card = Card()
    moved = {"KHR_texture_transform": {"offset": [0.5, 0], "scale": [0.5, 1]}}
    card.pbr["baseColorTexture"] = {**card.texture(enlarged(QUARTERS)), "extensions": moved}
    world.spawn("card", model=card.save(tmp_path))
    np.testing.assert_allclose(quarters_of(picture(world)), QUARTERS[:, [1, 1]], atol=1)


def test_an_unlit_material_shows_factor_times_vertex_colour_in_the_dark(world, tmp_path):
    card = Card()
    card.material["extensions"] = {"KHR_materials_unlit": {}}
    card.pbr["baseColorFactor"] = [1, 0.5, 0.5, 1]
    card.attributes["COLOR_0"] = card.accessor([(0.8, 0.8, 0.2)] * 4)
    world.configure(lights=[])
    world.spawn("card", model=card.save(tmp_path))
    np.testing.assert_allclose(at(light(world), 0, 0), (0.8, 0.4, 0.1), atol=0.01)
