"""Lamps, shadows, environments and backgrounds."""

import numpy as np
import pytest
from PIL import Image

from lenscast import Camera
from support.stage import (
    ABOVE,
    CARD,
    FLOOR,
    QUARTERS,
    SUN_OVERHEAD,
    WHITE,
    X,
    Y,
    assert_outline,
    at,
    enlarged,
    light,
    outside,
    picture,
    to_linear,
    uniform_environment,
)

LAMP = np.array([-1.2, 0.3, 2.5])
CASTERS = {
    "sun": {"type": "sun", "direction": -LAMP},
    "point": {"type": "point", "position": LAMP},
    "spot": {"type": "spot", "position": LAMP, "direction": (0.4, 0, -1), "angle_deg": 70},
}
SHADE = {"shape": "plane", "size": (0.8, 0.6), "position": (-0.4, 0, 1), "rpy_deg": (0, 0, 20)}
COMPASS = {
    (1, 0, 0): (0.8, 0, 0),
    (0, 1, 0): (0, 0.8, 0),
    (-1, 0, 0): (0, 0, 0.8),
    (0, -1, 0): (0.8, 0.8, 0),
    (0, 0, 1): (0.8, 0, 0.8),
    (0, 0, -1): (0, 0.8, 0.8),
}


def irradiance(position, intensity):
    """What a white floor shows under a point light."""
    x, y, z = position
    return intensity / np.pi * z / np.sqrt((X - x) ** 2 + (Y - y) ** 2 + z**2) ** 3


def compass():
    """A panorama with COMPASS's colours. Seen from within, +Y is to the left of +X."""
    image = np.empty((64, 128, 3), np.float32)
    for column, direction in enumerate([(-1, 0, 0), (0, 1, 0), (1, 0, 0), (0, -1, 0)]):
        image[:, 32 * column : 32 * column + 32] = COMPASS[direction]
    image[:16], image[48:] = COMPASS[0, 0, 1], COMPASS[0, 0, -1]
    return np.roll(image, -16, axis=1)


def seen_towards(world, direction):
    return light(world, Camera(9, 9, fov_x_deg=10, eye=(0, 0, 0), target=direction))[4, 4]


@pytest.mark.parametrize("height", [1, 2])
def test_a_point_light_falls_off_with_the_square_of_the_distance(world, height):
    position, tint = (0.3, -0.2, height), (1, 0.8, 0.5)
    lamp = {"type": "point", "position": position, "intensity": 3, "color": tint}
    world.configure(lights=[lamp])
    world.spawn("floor", **FLOOR)
    expected = irradiance(position, 3)[..., None] * to_linear(tint)
    np.testing.assert_allclose(light(world), expected, rtol=0.02, atol=0.002)


def test_a_spot_is_a_point_light_within_its_cone_and_fades_to_its_rim(world):
    spot = {"type": "spot", "position": (0, 0, 2), "angle_deg": 40, "inner_angle_deg": 20}
    world.configure(lights=[spot])
    world.spawn("floor", **FLOOR)
    share = light(world)[..., 0] / irradiance((0, 0, 2), 10)
    angle = np.degrees(np.arctan(np.hypot(X, Y) / 2))
    np.testing.assert_allclose(share[angle < 20], 1, atol=0.02)
    assert not share[angle > 40].any()
    rings = [share[np.abs(angle - ring) < 1].mean() for ring in (19, 25, 30, 35, 41)]
    assert (np.diff(rings) < -0.03).all()


@pytest.mark.parametrize("kind", CASTERS)
def test_a_shadows_outline(world, kind):
    world.configure(lights=[{**CASTERS[kind], "shadows": True}])
    world.spawn("floor", **FLOOR)
    world.spawn("shade", **SHADE)
    # Where the way from each point of the floor to the light crosses z = 1.
    spread = kind != "sun"
    x, y = X + (LAMP[0] - spread * X) / LAMP[2], Y + (LAMP[1] - spread * Y) / LAMP[2]
    distance = outside((0.8, 0.6), (-0.4, 0), 20, x, y)
    floor = world.capture(ABOVE).mask("floor")
    shaded, open_ = light(world)[..., 0], light(world, quality={"shadows": False})[..., 0]
    assert (distance[floor] < -0.04).sum() > 100
    assert not shaded[floor & (distance < -0.04)].any()
    assert open_[floor & (distance < 0)].min() > 0.1
    np.testing.assert_allclose(shaded[distance > 0.04], open_[distance > 0.04], atol=0.01)


def test_a_point_light_casts_shadows_on_every_side(world):
    world.configure(lights=[{"type": "point", "position": (0, 0, 0.5), "shadows": True}])
    world.spawn("floor", **FLOOR)
    world.spawn("shade", shape="plane", size=(1.6, 1.2), position=(0, 0, 0.25))
    frame = world.capture(ABOVE)
    floor = frame.mask("floor")
    assert_outline(frame["rgb"][floor, 0] == 0, outside((3.2, 2.4))[floor], 0.06)


@pytest.mark.parametrize("kind", CASTERS)
@pytest.mark.parametrize("elevation_deg", [3, 15])
def test_grazing_light_leaves_no_acne(world, kind, elevation_deg):
    place = np.array([-4, -3, 5 * np.tan(np.radians(elevation_deg))])
    keys = {"position": place, "direction": -place}
    lamp = {key: keys.get(key, value) for key, value in CASTERS[kind].items()}
    world.configure(lights=[{**lamp, "intensity": 10 if kind == "sun" else 150}])
    world.spawn("floor", **FLOOR)
    plain = light(world)
    assert plain.min() > 0.02
    np.testing.assert_allclose(light(world, quality={"shadows": True}), plain, rtol=0.03)


def test_a_ball_does_not_shadow_its_own_lit_side(world):
    world.configure(lights=[{**SUN_OVERHEAD, "direction": (1, 0, -0.5)}])
    world.spawn("ball", shape="sphere", size=(3, 3, 3), color=WHITE)
    np.testing.assert_allclose(light(world, quality={"shadows": True}), light(world), atol=0.04)


def test_softness_widens_a_shadows_edge(world):
    world.spawn("floor", **FLOOR)
    world.spawn("shade", **SHADE)
    floor, partly = world.capture(ABOVE).mask("floor"), []
    for softness in (1, 8):
        world.configure(lights=[{**CASTERS["sun"], "softness": softness}])
        share = light(world, quality={"shadows": True, "shadow_size": 256}) / light(world)
        partly.append(np.count_nonzero(np.abs(share[floor, 0] - 0.5) < 0.4))
    assert partly[1] > 2.5 * partly[0] > 0


def test_a_small_shadow_near_the_camera_is_sharp_in_a_large_scene(world):
    world.configure(lights=[{**SUN_OVERHEAD, "direction": (0, -1.5, -1), "shadows": True}])
    world.spawn("floor", **{**FLOOR, "size": (400, 400)})
    world.spawn("far", shape="box", size=(5, 5, 5), position=(190, 190, 2.5))
    world.spawn("shade", shape="plane", size=(2, 0.8), position=(0, 0.6, 1))
    frame = world.capture(ABOVE)
    dark = frame.mask("floor") & (frame["rgb"][..., 0] < 140)
    assert_outline(dark, outside((2, 0.8), (0, -0.9)), 0.12)


def test_shadow_maps_are_drawn_once_for_a_revision(launch):
    client = launch()
    world = client.world()
    world.configure(lights=[CASTERS["spot"], CASTERS["point"]])
    world.spawn("floor", **FLOOR)
    world.spawn("shade", **SHADE)

    def maps_drawn(**options):
        before = client.stats()["shadow_maps"]
        for x in (-2, 0, 2):
            world.capture(Camera(32, 24, eye=(x, -4, 4), target=(0, 0, 0)), **options)
        return client.stats()["shadow_maps"] - before

    shadows = {"shadows": True, "shadow_size": 128}
    assert maps_drawn() == 0
    assert maps_drawn(passes="depth", quality=shadows) == 0
    assert maps_drawn(quality=shadows) == 7
    assert maps_drawn(quality=shadows) == 0
    world.update({"shade": {"position": (0, 0, 1)}})
    assert maps_drawn(quality=shadows) == 7


def test_worlds_at_the_same_revision_do_not_share_shadows(client):
    worlds = {x: client.world() for x in (-1, 1)}
    for x, world in worlds.items():
        world.configure(lights=[{**SUN_OVERHEAD, "direction": (0, -1, -1), "shadows": True}])
        world.spawn("floor", **FLOOR)
        world.spawn("shade", shape="plane", size=(0.5, 0.5), position=(x, 0, 1))
    for x, world in [*worlds.items()] * 3:
        seen = light(world)[..., 0]
        assert at(seen, x, -1) == 0 and at(seen, -x, -1) > 0.6


def test_dynamic_lights_can_be_left_out(world):
    dim = {**SUN_OVERHEAD, "intensity": 0.25 * np.pi}
    world.configure(lights=[dim, {**dim, "dynamic": True}])
    world.spawn("floor", **FLOOR)
    np.testing.assert_allclose(light(world), 0.5, atol=0.01)
    np.testing.assert_allclose(light(world, quality={"dynamic_lights": False}), 0.25, atol=0.01)


def test_an_environment_has_x_in_its_middle_and_z_on_top(world):
    world.configure(lights=[{"type": "environment", "image": compass(), "intensity": 0.5}])
    for direction, color in COMPASS.items():
        np.testing.assert_allclose(seen_towards(world, direction), np.divide(color, 2), atol=0.01)
    assert not world.capture(ABOVE)["depth"].any()


def test_an_environment_turns_with_its_reflections(world):
    world.configure(lights=[{"type": "environment", "image": compass(), "rotation_deg": 90}])
    np.testing.assert_allclose(seen_towards(world, (0, 1, 0)), COMPASS[1, 0, 0], atol=0.01)
    # This mirror sends a look downwards on to +Y.
    world.spawn("mirror", **CARD, rpy_deg=(-45, 0, 0), color=WHITE, roughness=0, metalness=1)
    np.testing.assert_allclose(at(light(world), 0, 0), COMPASS[1, 0, 0], atol=0.04)


@pytest.mark.parametrize(("rotation_deg", "tilt"), [(0, (0, 60, 0)), (90, (-60, 0, 0))])
def test_half_an_environment_lights_a_surface_by_the_share_that_it_faces(world, rotation_deg, tilt):
    image = np.zeros((32, 64, 3), np.float32)
    image[:, 16:48] = 0.8
    world.configure(lights=[{"type": "environment", "image": image, "rotation_deg": rotation_deg}])
    world.spawn("card", **CARD, rpy_deg=tilt, color=WHITE)
    expected = 0.8 * (1 + np.cos(np.radians(30))) / 2
    np.testing.assert_allclose(at(light(world), 0, 0), expected, atol=0.02)


def test_a_radiance_file_keeps_light_above_one(world, tmp_path):
    # The mantissas over 256, times 2 to the power of 132 - 128.
    pixels = bytes([192, 128, 64, 132]) * 8
    (tmp_path / "a.hdr").write_bytes(b"#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 2 +X 4\n" + pixels)
    lamp = {"type": "environment", "image": tmp_path / "a.hdr", "intensity": 0.05}
    world.configure(lights=[lamp])
    world.spawn("card", **CARD, color=WHITE)
    np.testing.assert_allclose(light(world) / (0.6, 0.4, 0.2), 1, atol=0.03)


def test_an_environment_need_not_be_the_background(world):
    world.configure(lights=[{**uniform_environment(0.5), "background": False}])
    world.configure(background=(0, 0, 1))
    world.spawn("card", **CARD, color=WHITE)
    seen = light(world)
    np.testing.assert_allclose([at(seen, 0, 0), seen[0, 0]], [[0.5] * 3, (0, 0, 1)], atol=0.01)


def test_the_sky_is_blue_above_its_ground_and_brightest_towards_the_sun(world):
    sun = {"type": "sun", "direction": (-1, 0, -1)}
    world.configure(lights=[sun, {"type": "sky", "ground": (0, 0.5, 0), "intensity": 0.5}])
    red, green, blue = seen_towards(world, (0, 0, 1))
    assert blue > green > red > 0
    red, green, blue = seen_towards(world, (0, 0, -1))
    assert green > 10 * max(red, blue)
    assert seen_towards(world, (1, 0.2, 1)).sum() > 1.1 * seen_towards(world, (-1, 0.2, 1)).sum()


@pytest.mark.parametrize("form", ["array", "path", "dict"])
@pytest.mark.parametrize("margins", [((0, 0), (32, 32)), ((32, 32), (0, 0))], ids=["wide", "tall"])
def test_a_photograph_is_cropped_about_its_middle_to_fill_the_frame(world, tmp_path, form, margins):
    photograph = np.pad(enlarged(QUARTERS, 32), (*margins, (0, 0)))
    Image.fromarray(photograph).save(path := tmp_path / "photograph.png")
    world.configure(background={"array": photograph, "path": path, "dict": {"image": path}}[form])
    frame = world.capture(ABOVE)
    for places in ([3, 96], [46, 53]):
        np.testing.assert_allclose(frame["rgb"][np.ix_(places, places)], QUARTERS, atol=1)
    assert not frame["depth"].any() and not frame["instance"].any()
    world.spawn("floor", **{**FLOOR, "color": (0, 0, 0)})
    assert not picture(world).any()
