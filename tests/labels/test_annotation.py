"""The direct and proxy annotators."""

import numpy as np
import pytest

from lenscast import Camera, palette_color
from support import (
    ALL_PASSES,
    CAMERA,
    DEMO,
    QUAD,
    SQUARE,
    SQUARE_AND_WALL,
    TABLETOP,
    WALL,
    assert_same_pixels,
    needs_assets,
    raises,
    rectangle,
    write_halves,
)

both_modes = pytest.mark.parametrize("mode", ["direct", "proxy"])


def colors(world):
    return world.capture(CAMERA, "instance_color")["instance_color"]


def test_a_world_starts_annotated_in_direct_mode(world):
    world.load(SQUARE_AND_WALL)
    assert world.annotation_mode() == "direct"
    assert world.annotation_colors() == {"square": (0, 0, 255), "wall": (0, 255, 0)}
    assert np.array_equal(colors(world), np.where(rectangle()[..., None], (0, 0, 255), (0, 255, 0)))


@both_modes
def test_one_call_colours_all_meshes_in_the_very_next_capture(world, tmp_path, mode):
    world.set_annotation_mode(mode)
    world.spawn("halves", model=write_halves(tmp_path), position=(0, 0, 2))
    before = world.capture(CAMERA)
    for color in ((1, 2, 3), (254, 127, 128), (0, 0, 0)):
        assert world.set_annotation_color("halves", np.array(color, np.uint8)) == 2
        assert world.annotation_color("halves") == color
        assert np.array_equal(colors(world), rectangle()[..., None] * color)
    assert_same_pixels(before, world.capture(CAMERA))


@both_modes
def test_deannotating_forgets_colours_and_keeps_ids(world, mode):
    world.load(SQUARE_AND_WALL)
    world.set_annotation_mode(mode)
    before = world.capture(CAMERA)
    world.deannotate()
    assert world.annotation_colors() == {}
    assert not colors(world).any()
    assert_same_pixels(before, world.capture(CAMERA))
    world.spawn("late", shape="box", position=(0, 0, -9))
    assert world.annotation_color("late") is None

    # The square has no colour, and still hides the wall.
    world.set_annotation_color("wall", (9, 8, 7))
    assert world.annotation_colors() == {"wall": (9, 8, 7)}
    assert np.array_equal(colors(world), ~rectangle()[..., None] * (9, 8, 7))

    world.annotate()
    expected = {"square": palette_color(1), "wall": (9, 8, 7), "late": palette_color(3)}
    assert world.annotation_colors() == expected


@pytest.mark.parametrize(
    "scene", [DEMO, pytest.param(TABLETOP, marks=needs_assets)], ids=["demo", "scans"]
)
@pytest.mark.once
def test_both_modes_give_identical_pixels(world, scene):
    world.load(scene)
    names = list(world.objects())
    world.set_annotation_color(names[2], (12, 34, 56))
    world.update({names[3]: {"visible": False}, names[4]: {"scale": (-1, 1, 1)}})
    eyes = np.random.default_rng(3).uniform((-0.7, -0.8, 0.05), (0.7, 0.2, 0.7), (6, 3))
    cameras = [Camera(240, 180, eye=eye, target=(0, 0, 0.05)) for eye in eyes]
    table, direct = world.annotation_colors(), world.capture(cameras, ALL_PASSES)
    for mode, options in (("proxy", {"batch_size": 5}), ("direct", {})):
        world.set_annotation_mode(mode, **options)
        assert (world.annotation_mode(), world.annotation_colors()) == (mode, table)
        for expected, frame in zip(direct, world.capture(cameras, ALL_PASSES)):
            assert_same_pixels(expected, frame)
    lookup = np.array([(0, 0, 0), *table.values()])
    assert np.array_equal(direct[0]["instance_color"], lookup[direct[0]["instance"]])


@both_modes
def test_any_choice_of_passes_gives_the_same_pixels(world, mode):
    world.load(DEMO)
    world.set_annotation_mode(mode)
    camera = Camera(160, 100, eye=(0.1, -1.2, 0.6), target=(0, 0, 0.1))
    whole = world.capture(camera, ALL_PASSES)
    for choice in range(1, 15):
        passes = [name for bit, name in enumerate(ALL_PASSES) if choice >> bit & 1]
        frame = world.capture(camera, passes)
        assert sorted(frame) == sorted(passes)
        assert_same_pixels(frame, whole)


def test_proxies_come_in_batches_and_go_with_the_annotation(world):
    def proxies():
        stats = world.stats()
        return stats["proxies"], stats["proxy_batches"]

    world.load({"objects": [{"name": str(i), "shape": "box"} for i in range(10)]})
    assert proxies() == (0, 0)
    world.set_annotation_mode("proxy", batch_size=4)
    assert proxies() == (10, 3)
    world.set_annotation_color("3", (1, 1, 1))
    assert proxies() == (10, 3)
    world.deannotate()
    assert proxies() == (0, 0)
    world.annotate()
    assert proxies() == (10, 3)
    world.set_annotation_mode("direct")
    assert proxies() == (0, 0)


def test_proxies_follow_their_objects(world):
    world.set_annotation_mode("proxy")
    world.spawn("square", **SQUARE)
    world.update({"square": {"position": (0.4, 0, 2)}})
    assert np.array_equal(colors(world).any(axis=-1), rectangle(370, 469))
    world.remove("square")
    assert not colors(world).any()
    assert world.stats()["proxies"] == 0


def test_one_part_can_have_its_own_colour(world, tmp_path):
    world.spawn("halves", model=write_halves(tmp_path), position=(0, 0, 2))
    part = 1 + ["right" in name for name in world.objects(parts=True)["halves"].parts].index(True)
    before = world.capture(CAMERA)
    with raises("wrong_mode", "proxy"):
        world.set_annotation_color("halves", (5, 6, 7), part=part)
    world.set_annotation_mode("proxy")
    assert world.set_annotation_color("halves", (5, 6, 7), part=part) == 1
    assert world.annotation_color("halves", part=part) == (5, 6, 7)
    assert (colors(world)[rectangle(270, 319)] == palette_color(1)).all()
    assert (colors(world)[rectangle(320, 369)] == (5, 6, 7)).all()
    assert_same_pixels(before, world.capture(CAMERA, ALL_PASSES), before)
    with raises("invalid_argument", "part"):
        world.set_annotation_color("halves", (5, 6, 7), part=3)


@pytest.mark.parametrize(
    "geometry", [{"shape": "plane", "size": (0.8, 0.4)}, {"mesh": QUAD, "scale": (0.8, 0.4, 1)}]
)
def test_a_stand_in_changes_only_instance_color(world, geometry):
    world.spawn("square", **SQUARE)
    world.spawn("wall", **WALL)
    before = world.capture(CAMERA, ALL_PASSES)
    with raises("wrong_mode"):
        world.set_stand_in("square", **geometry)
    world.set_annotation_mode("proxy")
    world.set_stand_in("square", **geometry, position=(0, 0.4, 0))
    frame = world.capture(CAMERA, ALL_PASSES)
    assert_same_pixels(before, frame, ("rgb", "depth", "instance"))
    stand_in = rectangle(220, 419, 290, 389)[..., None]
    assert np.array_equal(frame["instance_color"], np.where(stand_in, (0, 0, 255), (0, 255, 0)))
    world.clear_stand_in("square")
    assert_same_pixels(before, world.capture(CAMERA, ALL_PASSES))


@pytest.mark.parametrize("color", [(256, 0, 0), (-1, 0, 0), (0.5, 0.5, 0.5), (1, 2), "red"])
def test_a_wrong_colour_is_refused(world, color):
    world.spawn("square", **SQUARE)
    with raises("invalid_argument", "color"):
        world.set_annotation_color("square", color)
    assert world.annotation_color("square") == palette_color(1)


def test_unknown_objects_and_modes_are_refused(world):
    with raises("not_found", "ghost"):
        world.set_annotation_color("ghost", (1, 2, 3))
    with raises("not_found", "ghost"):
        world.annotation_color("ghost")
    with raises("invalid_argument", "proxy"):
        world.set_annotation_mode("indirect")
