"""Faults that users report in other tools. The right values come from the geometry."""

import threading

import numpy as np
import pytest

import lenscast
from support import (
    ALL_PASSES,
    CAMERA,
    FLAT_LIGHT,
    SQUARE,
    SQUARE_AND_WALL,
    TINY,
    WALL,
    assert_same_pixels,
    pinhole,
    rectangle,
    write_halves,
)


def tiles(count, columns, pitch):
    """Tiles at z = 2 that fill rows from CAMERA's top left corner, each `pitch` pixels a side."""
    side = pitch * 2 / 500
    return [
        {
            "name": f"tile{index}",
            "shape": "plane",
            "size": (side, side),
            "position": (
                (index % columns + 0.5) * side - 1.28,
                (index // columns + 0.5) * side - 0.96,
                2,
            ),
        }
        for index in range(count)
    ]


def test_a_thousand_tiles_give_a_thousand_ids(world):
    world.load({"objects": tiles(1000, 40, 16)})
    expected = np.kron(np.arange(1, 1001).reshape(25, 40), np.ones((16, 16), int))
    assert np.array_equal(world.capture(CAMERA)["instance"][:400], expected)


@pytest.mark.threads
def test_a_hundred_thousand_objects_keep_their_ids(world):
    world.load({"objects": tiles(100_000, 500, 1)})
    frame = world.capture(CAMERA, ALL_PASSES)
    assert np.array_equal(frame["instance"][:200, :500].ravel(), np.arange(1, 100_001))
    assert len(np.unique(frame["instance_color"][:200, :500].reshape(-1, 3), axis=0)) == 100_000
    listed = world.objects("tile0", "tile65536")
    assert [entry.id for entry in listed.values()] == [1, 65_537]
    assert np.argwhere(frame.mask("tile65536")).tolist() == [[131, 36]]
    assert tuple(frame["instance_color"][131, 36]) == lenscast.palette_color(65_537)

    # A format that is too narrow for an id is an error, never a wrap.
    with pytest.raises(lenscast.LimitExceededError, match="65"):
        world.capture(CAMERA, "instance", encoding="png")

    world.update({"tile65536": {"position": (1.002, 0.802, 2)}})
    assert np.argwhere(world.capture(CAMERA).mask("tile65536")).tolist() == [[440, 570]]


def test_labels_are_never_blended_at_a_slanted_edge(world):
    hidden = [{"name": f"spare{i}", "shape": "box", "visible": False} for i in range(18)]
    square = {"name": "square", **SQUARE, "rpy_deg": (0, 0, 30)}
    card = {"name": "card", **WALL, "size": (1, 0.5)}
    world.load({"objects": [*hidden[:9], square, *hidden[9:], card]})
    frame = world.capture(CAMERA, ALL_PASSES)
    assert np.unique(frame["instance"]).tolist() == [0, 10, 20]
    for object_id, depth in ((0, 0), (10, 2), (20, 4)):
        where = frame["instance"] == object_id
        np.testing.assert_allclose(frame["depth"][where], depth, rtol=1e-6)
        assert (frame["instance_color"][where] == lenscast.palette_color(object_id)).all()


@pytest.mark.parametrize("order", [1, -1])
def test_cards_a_millimetre_apart_share_no_pixel(world, order):
    front = {"name": "front", **SQUARE}
    back = {"name": "back", **SQUARE, "position": (0.2, 0, 2.001)}
    world.load({"objects": [front, back][::order]})
    frame = world.capture(CAMERA)
    assert np.array_equal(frame.mask("front"), rectangle())
    assert np.array_equal(frame.mask("back"), rectangle(370, 419))


@pytest.mark.parametrize("mode", ["direct", "proxy"])
def test_a_hidden_object_is_gone_from_every_pass(client, mode):
    hidden, without = client.world(), client.world()
    for world in (hidden, without):
        world.set_annotation_mode(mode)
        world.spawn("wall", **WALL, color=(0.2, 0.5, 0.3))
    hidden.spawn("square", **SQUARE)
    assert hidden.capture(CAMERA).mask("square").any()
    hidden.update({"square": {"visible": False}})
    assert_same_pixels(hidden.capture(CAMERA, ALL_PASSES), without.capture(CAMERA, ALL_PASSES))


def test_depth_is_along_the_axis_and_not_the_ray(world):
    world.spawn("wall", **{**WALL, "position": (0, 0, 2)})
    np.testing.assert_allclose(world.capture(CAMERA)["depth"], 2, rtol=1e-6)


@pytest.mark.parametrize(("shift", "pixels"), [(-0.25, 0), (0.25, 0), (0.75, 1)])
def test_there_is_no_half_pixel_shift(world, shift, pixels):
    world.spawn("square", **SQUARE)
    across, down = world.capture([pinhole(cx=319.5 + shift), pinhole(cy=239.5 + shift)])
    assert np.array_equal(across.mask("square"), rectangle(270 + pixels, 369 + pixels))
    assert np.array_equal(down.mask("square"), rectangle(top=190 + pixels, bottom=289 + pixels))


def test_row_zero_is_the_top(world):
    world.configure(lights=FLAT_LIGHT)
    world.spawn("square", **{**SQUARE, "position": (0.4, -0.4, 2)}, color=(1, 1, 1))
    for name, array in world.capture(CAMERA, ALL_PASSES).items():
        drawn = array.reshape(480, 640, -1).any(axis=-1)
        assert np.array_equal(drawn, rectangle(370, 469, 90, 189)), name


def test_the_intrinsics_reported_are_those_used(world):
    world.spawn("square", **{**SQUARE, "position": (0.002, 0.002, 2)})
    frame = world.capture(pinhole(450, 460, 325, 245))
    assert frame.camera.K.tolist() == [[450, 0, 325], [0, 460, 245], [0, 0, 1]]
    assert np.array_equal(frame.mask("square"), rectangle(281, 370, 200, 291))


def test_skew_is_honoured(world):
    world.spawn("dot", shape="plane", size=(0.04, 0.04), position=(0, 0.4, 2))
    rows, columns = np.nonzero(world.capture(pinhole(skew=50)).mask("dot"))
    assert (columns.mean(), rows.mean()) == (329.5, 339.5)


@pytest.mark.threads
def test_stereo_cameras_stay_in_step_while_another_client_edits(client):
    world = client.world("stereo")
    world.load({"objects": [{"name": "square", **SQUARE}]})
    done = threading.Event()

    def slide():
        with lenscast.connect(*client.address) as other:
            shared, step = other.world("stereo"), 0
            while not done.wait(0.0005):
                step += 1
                shared.update({"square": {"position": (step % 100 * 0.004, 0, 2)}})

    slider = threading.Thread(target=slide)
    slider.start()
    pair, revisions = [CAMERA, pinhole(position=(0.1, 0, 0))], set()
    try:
        while len(revisions) < 25 and slider.is_alive():
            left, right = world.capture(pair, "instance")
            assert left.revision == right.revision
            assert left.mask("square")[240].argmax() - right.mask("square")[240].argmax() == 25
            revisions.add(left.revision)
    finally:
        done.set()
        slider.join()
        world.delete()
    assert len(revisions) == 25


def test_no_frame_is_stale(world):
    world.configure(lights=FLAT_LIGHT)
    world.spawn("wall", **WALL)

    def edits():
        for step in range(1000):
            if step % 100 == 99:
                world.load({"lights": FLAT_LIGHT, "objects": [{"name": "wall", **WALL}]})
            shade = step % 256
            world.update(
                {"wall": {"position": (0, 0, 1 + step / 100), "color": (shade / 255, 0, 0)}}
            )
            world.set_annotation_color("wall", (shade, 1, 2))
            yield TINY

    for step, frame in enumerate(world.capture_many(edits(), ALL_PASSES)):
        assert frame["depth"][6, 8] == pytest.approx(1 + step / 100, rel=1e-5)
        assert frame["rgb"][6, 8, 0] == frame["instance_color"][6, 8, 0] == step % 256
    assert step == 999


def test_an_obj_with_two_textures_shows_both_under_one_id(world, tmp_path):
    world.configure(lights=FLAT_LIGHT)
    world.spawn("halves", model=write_halves(tmp_path), position=(0, 0, 2))
    frame = world.capture(CAMERA)
    assert np.array_equal(frame["instance"], rectangle())
    assert (frame["rgb"][rectangle(270, 319)] == (255, 0, 0)).all()
    assert (frame["rgb"][rectangle(320, 369)] == (0, 0, 255)).all()


def test_rounds_of_loading_and_clearing_give_all_memory_back(world):
    def one_round():
        world.load(SQUARE_AND_WALL)
        world.capture(TINY)
        world.load({})
        return world.stats()["memory_mb"]

    first = one_round()
    assert [one_round() for _ in range(100)] == [first] * 100
