"""Anti-aliasing, post-processing, fog, occlusion, bounced light, motion blur and presets."""

import itertools

import numpy as np
import pytest

from lenscast import Camera
from support import ALL_PASSES, FLAT_LIGHT, assert_same_pixels
from support.stage import (
    ABOVE,
    CARD,
    FLOOR,
    LABELS,
    SUN_OVERHEAD,
    WHITE,
    X,
    Y,
    at,
    light,
    outside,
    picture,
    to_linear,
)

EFFECTS = {
    "shadows": {"shadows": True},
    "fxaa": {"antialias": "fxaa"},
    "msaa": {"antialias": "msaa"},
    "exposure": {"exposure": -1},
    "tone_mapping": {"tone_mapping": "aces"},
    "fog": {"fog": True},
    "bloom": {"bloom": True},
    "ambient_occlusion": {"ambient_occlusion": True},
    "indirect_light": {"indirect_light": True},
    "motion_blur": {"motion_blur": True},
    "fast": "fast",
    "high": "high",
    "best": "best",
}
STILL_LIFE = {
    "lights": [{"type": "sun", "direction": (1, 0.4, -1)}, {"type": "ambient"}],
    "objects": [
        {"name": "floor", **FLOOR, "size": (3.5, 3.5), "color": (0.7, 0.7, 0.7)},
        {"name": "crate", "shape": "box", "position": (0.7, 0.7, 0.5), "rpy_deg": (0, 0, 25)},
        {"name": "ball", "shape": "sphere", "position": (-0.8, 0, 0.5), "velocity": (0, 9, 0)},
        {"name": "lamp", "shape": "box", "scale": 0.2, "position": (0, -1, 0), "emissive": [9] * 3},
    ],
}
# It stands on the floor along x = 1, and ABOVE sees its face.
WALL = {"shape": "plane", "size": (2, 5), "position": (1, 0, 1), "rpy_deg": (0, -90, 0)}


def glowing(world, radiance, **keys):
    world.configure(lights=[])
    world.spawn("card", **{**CARD, "emissive": np.broadcast_to(radiance, 3), **keys})


@pytest.mark.parametrize("effect", EFFECTS)
def test_an_effect_changes_rgb_only_and_is_repeatable(world, effect):
    world.load(STILL_LIFE)
    plain = world.capture(ABOVE, ALL_PASSES)
    first, *others = world.capture_many([ABOVE] * 4, ALL_PASSES, quality=EFFECTS[effect])
    assert np.count_nonzero(first["rgb"] != plain["rgb"]) > 50
    assert_same_pixels(first, plain, LABELS)
    for other in others:
        assert_same_pixels(first, other)
    assert np.array_equal(picture(world, quality=EFFECTS[effect]), first["rgb"])
    assert_same_pixels(plain, world.capture(ABOVE, ALL_PASSES))


def test_a_preset_is_its_effects(world):
    world.load(STILL_LIFE)
    fast = {"shadows": True, "antialias": "fxaa"}
    high = {**fast, "antialias": "msaa", "ambient_occlusion": True, "tone_mapping": "neutral"}
    best = {**high, "bloom": True, "indirect_light": True, "shadow_size": 2048}
    for preset, effects in (("fast", fast), ("high", high), ("best", best), ("plain", {})):
        assert np.array_equal(picture(world, quality=preset), picture(world, quality=effects))


def test_a_request_overrides_the_worlds_quality_effect_by_effect(world):
    world.load(STILL_LIFE)
    plain, dimmed = picture(world), picture(world, quality={"shadows": True, "exposure": -1})
    world.configure(quality={"preset": "fast", "exposure": -1})
    assert np.array_equal(picture(world, quality={"antialias": "none"}), dimmed)
    assert np.array_equal(picture(world, quality="plain"), plain)
    with world.stream(ABOVE, "rgb", fps=1, quality={"antialias": "none"}) as frames:
        assert np.array_equal(frames.get()["rgb"], dimmed)


@pytest.mark.parametrize("kind", ["fxaa", "msaa"])
def test_antialiasing_brings_edges_nearer_their_coverage_and_blends_no_labels(world, kind):
    world.configure(lights=FLAT_LIGHT)
    world.spawn("card", **CARD, rpy_deg=(0, 0, 12), color=WHITE)
    world.spawn("floor", **{**FLOOR, "color": (0, 0, 0)}, position=(0, 0, -0.5))
    steps = (np.arange(8) - 3.5) / 8 * 0.04
    inside = [outside((2, 2), offset, 12) < 0 for offset in itertools.product(steps, steps)]
    coverage, distance = np.mean(inside, axis=0), outside((2, 2), turn_deg=12)
    frame = world.capture(ABOVE, quality={"antialias": kind})
    smooth, jagged = to_linear(frame["rgb"][..., 0] / 255), light(world)[..., 0]
    assert np.square(smooth - coverage).sum() < 0.7 * np.square(jagged - coverage).sum()
    assert np.array_equal(smooth[np.abs(distance) > 0.1], jagged[np.abs(distance) > 0.1])
    assert np.array_equal(frame["instance"], np.where(jagged, 1, 2))
    np.testing.assert_allclose(frame["depth"], np.where(jagged, 4, 4.5), rtol=1e-5)


@pytest.mark.parametrize(
    ("radiance", "quality", "expected"),
    [
        (0.2, {"exposure": 1}, 0.4),
        (4, {"exposure": -3}, 0.5),
        (3, {"tone_mapping": "none"}, 1),
        (3, {"tone_mapping": "reinhard"}, 0.75),
        (0.5, {"tone_mapping": "reinhard", "exposure": 1}, 0.5),
    ],
)
def test_exposure_and_tone_mapping(world, radiance, quality, expected):
    glowing(world, radiance)
    np.testing.assert_allclose(at(light(world, quality=quality), 0, 0), expected, atol=0.01)


@pytest.mark.parametrize("curve", ["neutral", "aces"])
def test_a_tone_curve_keeps_highlights_apart(world, curve):
    glowing(world, 0.5)
    levels = [
        at(light(world, quality={"tone_mapping": curve, "exposure": stops}), 0, 0)[0]
        for stops in range(-2, 4)
    ]
    assert (np.diff(levels) > 0).all()
    if curve == "neutral":
        np.testing.assert_allclose(levels[:3], (0.125, 0.25, 0.5), atol=0.05)


@pytest.mark.parametrize("falloff", [0, 0.7])
def test_fog_follows_the_beer_lambert_law(world, falloff):
    world.configure(lights=FLAT_LIGHT)
    world.spawn("floor", **{**FLOOR, "color": (1, 0, 0)})
    fog = {"density": 0.2, "height": 1, "falloff": falloff, "color": (0, 0, 1)}
    heights = (np.arange(1000) + 0.5) / 1000 * 4
    mean_density = 0.2 * np.exp(-falloff * (heights - 1)).mean()
    passed = np.exp(-mean_density * np.sqrt(X**2 + Y**2 + 16))
    expected = np.stack([passed, 0 * passed, 1 - passed], axis=-1)
    np.testing.assert_allclose(light(world, quality={"fog": fog}), expected, atol=0.01)


def test_bloom_spreads_evenly_from_what_is_above_its_threshold(world):
    glowing(world, 8, size=(0.4, 0.4))
    halo = light(world, quality={"bloom": True})[..., 0]
    assert at(halo, 0.3, 0) > at(halo, 0.6, 0) > at(halo, 1.9, 0)
    halo[outside((0.4, 0.4)) < 0] = 0
    centre = [np.average(axis, weights=halo) for axis in (X, Y)]
    np.testing.assert_allclose(centre, 0, atol=0.04)
    assert np.array_equal(picture(world, quality={"bloom": {"threshold": 20}}), picture(world))


def test_ambient_occlusion_darkens_ambient_light_in_corners_only(world):
    quality = {"ambient_occlusion": {"radius": 0.5}}
    world.configure(lights=[{"type": "ambient", "intensity": 0.8}])
    world.spawn("floor", **FLOOR)
    world.spawn("wall", **WALL, color=WHITE)
    share = light(world, quality=quality)[..., 0] / 0.8
    # The wall hides half of the sky from its foot.
    assert 0.45 < share[(np.abs(X - 0.94) < 0.05) & (np.abs(Y) < 1)].mean() < 0.88
    np.testing.assert_allclose(share[X < 0.3], 1, atol=0.02)
    world.configure(lights=[{"type": "sun", "direction": (1, 0, -1)}])
    np.testing.assert_allclose(picture(world, quality=quality), picture(world), atol=1)


def test_a_slanted_floor_does_not_occlude_or_light_itself(world):
    world.configure(lights=[{"type": "ambient", "intensity": 0.5}])
    world.spawn("floor", **FLOOR)
    low = Camera(100, 100, eye=(0.3, -2, 0.4), target=(0, 0, 0))
    seen = light(world, low, quality={"ambient_occlusion": True, "indirect_light": True})
    np.testing.assert_allclose(seen, light(world, low), atol=0.02)


def test_a_red_wall_bleeds_onto_a_white_floor(world):
    world.configure(lights=[{**SUN_OVERHEAD, "direction": (0.96, 0, -0.28)}])
    world.spawn("floor", **FLOOR)
    world.spawn("wall", **WALL, color=(1, 0, 0))
    gain = light(world, quality={"indirect_light": True}) - light(world)
    red, green, blue = gain[(np.abs(X - 0.85) < 0.1) & (np.abs(Y) < 1)].mean(axis=0)
    # The wall shows 0.96, and fills at most half of what the floor sees.
    assert 0.08 < red < 0.5
    assert abs(green) < 0.015 and abs(blue) < 0.015
    assert np.abs(gain[X < -0.5]).max() < 0.02


@pytest.mark.parametrize("mover", ["object", "camera"])
def test_motion_blur_spans_speed_times_shutter(world, mover):
    blur = {"shutter_s": 0.1, "samples": 20}
    glowing(world, 1, size=(1.2, 1.2))
    if mover == "object":
        world.update({"card": {"velocity": (8, 0, 0)}})
    else:
        blur["camera_velocity"] = (8, 0, 0)
    frame = world.capture(ABOVE, quality={"motion_blur": blur})
    covered = np.clip((1 - np.abs(X)) / 0.8, 0, 1) * (np.abs(Y) < 0.6)
    np.testing.assert_allclose(to_linear(frame["rgb"][..., 0] / 255), covered, atol=0.06)
    assert np.array_equal(frame.mask("card"), outside((1.2, 1.2)) < 0)


@pytest.mark.parametrize("mover", ["object", "camera"])
def test_motion_blur_sweeps_a_turn(world, mover):
    blur = {"shutter_s": 0.1, "samples": 20}
    glowing(world, 1, size=(3, 0.4))
    if mover == "object":
        world.update({"card": {"angular_velocity_deg": (0, 0, 600)}})
    else:
        blur["camera_angular_velocity_deg"] = (0, 0, 600)
    turns = np.linspace(-30, 30, 200)
    covered = np.mean([outside((3, 0.4), turn_deg=turn) < 0 for turn in turns], axis=0)
    seen = light(world, quality={"motion_blur": blur})[..., 0]
    np.testing.assert_allclose(seen, covered, atol=0.08)


def test_a_tier_allows_only_its_profiles_effects(launch):
    client = launch()
    world = client.world()
    lamp = {"type": "point", "position": (0, 0, 2), "intensity": 3, "dynamic": True}
    world.load({**STILL_LIFE, "lights": [*STILL_LIFE["lights"], lamp]})
    low = {"exposure": -1, "fog": True, "dynamic_lights": False}
    medium = {**low, "dynamic_lights": True, "shadows": True, "antialias": "fxaa"}
    high = {**medium, "antialias": "msaa", "bloom": True, "ambient_occlusion": True}
    hero = {**high, "indirect_light": True, "motion_blur": {"samples": 2}}

    def streamed(tier, quality):
        client.configure_budget(force=tier)
        with world.stream(ABOVE, "rgb", fps=0.1, adaptive=True, quality=quality) as frames:
            frame = frames.get()
        assert frame.tier == tier
        return frame["rgb"]

    for tier, allowed in {"low": low, "medium": medium, "high": high, "hero": hero}.items():
        assert np.array_equal(streamed(tier, hero), picture(world, quality=allowed)), tier
    assert np.array_equal(streamed("hero", None), picture(world))
    client.configure_budget(profiles={"low": {"effects": ["shadows"]}})
    only_shadows = {"shadows": True, "dynamic_lights": False}
    assert np.array_equal(streamed("low", hero), picture(world, quality=only_shadows))
