"""Planar reflectors: which one is chosen, what its picture holds, and who shows it."""

import numpy as np
import pytest

from lenscast import Camera
from oracle.bounces import (
    BEHIND,
    BLUE,
    CARD_AREA,
    EYE,
    LABELS,
    PASSES,
    RED,
    card,
    facing,
    glass,
    inside,
    load,
)
from oracle.lenses import camera_with
from oracle.raycast import rigid
from support import assert_same_pixels, raises
from support.stage import picture, to_linear

# EYE looks straight at this floor, and sees in it what is behind itself.
STEEL = card("floor", facing(), (30, 30), (1, 1, 1), roughness=0, metalness=1)
POOL = {"pose": facing()}
ASIDE = {"pose": facing(9)}


def reddish(image):
    return image[..., 0] > image[..., 1:].max(axis=-1).astype(int) + 60


def chosen(world, camera=EYE, **quality):
    return world.capture(camera, "rgb", quality=quality).reflector


def test_a_glossy_floor_shows_the_mirrored_picture_and_no_label_changes(world):
    load(world, STEEL, BEHIND, card("below", (0, 0, 2.5), (9, 9), RED))
    plain = world.capture(EYE, PASSES)
    world.configure(reflectors=[POOL])
    frame = world.capture(EYE, PASSES)
    assert (plain.reflector, frame.reflector) == (None, ("reflectors", 0))
    assert not reddish(plain["rgb"]).any() and np.array_equal(reddish(frame["rgb"]), CARD_AREA)
    assert_same_pixels(frame, plain, LABELS)
    assert world.capture(EYE, "depth").reflector is None


@pytest.mark.parametrize("lens", ["plain", "barrel", "orthographic"])
@pytest.mark.parametrize("place", [(0, 0, 0), (512_345.678, 5_412_345.678, 321.5)])
def test_it_shows_what_a_mirror_in_its_plane_would(world, lens, place):
    there = rigid(None, place)
    pose, camera = there @ facing(turn_deg=50), camera_with(lens, pose=there)
    box = card("box", pose @ rigid(None, (0, 0, 0.25)), (0.2, 0.3, 0.5), shape="box")
    load(world, glass(pose=pose, size=(30, 30)), box)
    truth = world.capture(camera, "seen_instance").mask("box", seen=True)
    load(world, STEEL | {"pose": pose}, box, reflectors=[{"pose": pose}])
    frame = world.capture(camera)
    assert truth.sum() > 1.3 * frame.mask("box").sum()
    assert np.array_equal(reddish(frame["rgb"])[inside(truth)], truth[inside(truth)])


@pytest.mark.parametrize(
    ("keys", "shows"),
    [
        ({"pose": facing(z=2.015)}, True),
        ({"pose": facing(z=1.985)}, True),
        ({"pose": facing(z=2.03)}, False),
        ({"roughness": 0.3}, True),
        ({"roughness": 0.7}, False),
        ({"roughness": 1, "metalness": 0}, False),
    ],
)
def test_only_glossy_materials_in_its_plane_show_it(world, keys, shows):
    load(world, STEEL | keys, BEHIND, reflectors=[POOL])
    assert (
        np.array_equal(picture(world, EYE), picture(world, EYE, quality={"reflections": 0}))
        != shows
    )


def test_a_floor_that_is_not_metal_reflects_four_percent_head_on(world):
    load(world, STEEL | {"metalness": 0, "color": (0, 0, 0)}, BEHIND, reflectors=[POOL])
    assert to_linear(picture(world, EYE)[24, 33] / 255) == pytest.approx((0.04, 0, 0), abs=0.01)


def test_the_first_active_one_in_view_is_used_and_static_ones_are_the_fallback(world):
    load(world, STEEL, BEHIND, static_reflectors=[ASIDE, POOL, POOL])
    assert chosen(world) == ("static_reflectors", 1)
    world.configure(reflectors=[POOL | {"active": False}, ASIDE, {"pose": facing(z=3)}, POOL])
    assert chosen(world) == ("reflectors", 2) and not reddish(picture(world, EYE)).any()
    world.configure(reflectors=[ASIDE])
    assert chosen(world) == ("static_reflectors", 1)
    world.configure(static_reflectors=None)
    assert chosen(world) is None
    world.configure(reflectors=[POOL], classic={})
    assert chosen(world) is None


# At depth 2 the image ends at x = 1.28.
@pytest.mark.parametrize(
    ("keys", "in_view"),
    [
        ({"pose": facing(3.27)}, True),
        ({"pose": facing(3.29)}, False),
        ({"pose": facing(3.29), "smooth": True}, True),
        ({"position": (4, 0, 2), "rpy_deg": (180, 0, 45)}, True),
        ({"pose": facing(z=-2, turn_deg=180)}, False),
        ({"pose": facing(9), "polygon": [(-9, 0), (0, 1), (0, -1)]}, True),
        ({**POOL, "polygon": [(-5, -5), (5, -5), (5, 5), (4, 5), (4, -4), (-5, -4)]}, False),
        ({**POOL, "polygon": [(-50, -50), (50, -50), (0, 50)]}, True),
    ],
)
def test_the_polygon_only_says_whether_it_is_in_view(world, keys, in_view):
    load(world, STEEL, BEHIND, reflectors=[keys])
    frame = world.capture(EYE, "rgb")
    assert (frame.reflector is not None) == in_view
    assert np.array_equal(reddish(frame["rgb"]), CARD_AREA & in_view)


@pytest.mark.parametrize("force_on", [False, True])
def test_the_setting(world, force_on):
    first = POOL | {"force_on": True} if force_on else POOL
    load(world, STEEL, BEHIND, reflectors=[first, POOL | {"force_on": True}])
    ran = [chosen(world, reflections=setting) is not None for setting in range(4)]
    assert ran == [False, force_on, True, True]
    world.configure(quality={"reflections": 0})
    assert chosen(world) is None and chosen(world, reflections=2)


WALL = card("wall", (0, 0, -3), (30, 30), (1, 1, 1))
SUN = {"type": "sun", "direction": (-0.8, 0, -1)}
FLAKES = {"type": "snow", "size": (3, 3, 1), "count": 100, "width": 0.2, "length": 0.2}
SNOW = {"name": "snow", "position": (0, 0, -2), "particles": FLAKES}
SKY = {"type": "environment", "image": np.full((8, 16, 3), (0, 0, 1), np.float32)}
# What each needs to show, all of it behind the camera; then its default, and its value under 2.
OPTIONS = {
    "sun_shadow": ([WALL], {"lights": [SUN | {"shadows": True}]}, True, False),
    "environment": ([], {"lights": [SKY]}, True, True),
    "particles": ([SNOW], {}, True, True),
    "ssao": ([WALL], {"quality": {"ambient_occlusion": {"radius": 3}}}, True, False),
    "dynamic_lighting": ([WALL], {"lights": [SUN | {"dynamic": True}]}, False, False),
}


@pytest.mark.parametrize("option", OPTIONS)
def test_its_own_options_count_under_setting_1_alone(world, option):
    objects, settings, default, under_two = OPTIONS[option]
    load(world, STEEL, BEHIND, *objects, **settings)

    def shown(setting, **keys):
        world.configure(reflectors=[POOL | {"force_on": True, **keys}])
        return picture(world, EYE, quality={"reflections": setting}).tobytes()

    pictures = {value: shown(1, **{option: value}) for value in (False, True)}
    assert pictures[False] != pictures[True] and shown(1) == pictures[default]
    assert shown(2, **{option: not under_two}) == pictures[under_two]


def test_its_picture_is_a_percentage_of_the_image(world):
    stripes = np.tile(np.uint8([0, 255]).repeat(4), (4, 16))  # Two pixels each.
    wall = card("wall", (0, 0, -1), (6.4, 5), (1, 1, 1), texture=stripes)
    load(world, STEEL, wall, reflectors=[POOL])
    qualities = ({}, {"reflection_percent": 100}, {"reflection_percent": 20})
    rows = [picture(world, EYE, quality=quality)[24, :, 0] for quality in qualities]
    edges = [np.count_nonzero(np.diff(row > 127)) for row in rows]
    assert edges[0] == edges[1] == 31 and edges[2] < 13 and rows[2].any()


def test_a_mirror_and_a_reflector_share_a_view(world):
    mirror = glass(pose=facing(-0.5, 0, 1), size=(0.2, 0.2))
    load(world, STEEL, mirror, BEHIND, card("wall", (0, 0, -3), (30, 30), BLUE), reflectors=[POOL])
    frame = world.capture(EYE)
    assert np.array_equal(reddish(frame["rgb"]), CARD_AREA)
    assert (frame["rgb"][frame.mask("glass")] == (0, 0, 255)).all()


def test_one_that_is_seen_from_below_is_not_drawn(world):
    load(world, STEEL, BEHIND, reflectors=[{"pose": facing(turn_deg=180)}])
    assert chosen(world) is None and chosen(world, Camera(64, 48, pose=facing(z=4)))


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"polygon": [(0, 0), (1, 1)]}, "polygon"),
        ({"polygon": [(0, 0, 0)] * 3}, "polygon"),
        ({"force": True}, "force_on"),
        ({"ssao": 1}, "ssao"),
        ({"pose": np.diag([2, 2, 2, 1])}, "pose"),
        (3, "object"),
    ],
)
def test_a_bad_reflector_changes_nothing(world, keys, cause):
    load(world, STEEL, reflectors=[POOL])
    with raises("invalid_argument", rf"reflectors\[1\].*{cause}"):
        world.configure(reflectors=[ASIDE, keys])
    assert chosen(world) == ("reflectors", 0)


def test_limits(world):
    for reflectors in ([POOL] * 65, [{"polygon": [(0, 0)] * 65}]):
        with raises("limit_exceeded", "64"):
            world.configure(static_reflectors=reflectors)
    for quality in ({"reflections": -1}, {"reflection_percent": 0}, {"reflection_percent": 101}):
        with raises("invalid_argument", next(iter(quality))):
            world.capture(EYE, quality=quality)
