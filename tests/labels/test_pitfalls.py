"""Faults that users report in other tools. The right values come from the geometry."""

import itertools
import json
import threading

import cv2
import numpy as np
import pytest

import lenscast
from oracle.bounces import SEEN, card, facing, glass, load
from oracle.raycast import rigid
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
    raises,
    rectangle,
    write_halves,
)
from support.stage import enlarged

SMOOTH = {"antialias": "msaa"}
EVERY_PASS = (*ALL_PASSES, "distance", "semantic", "part", "normal", "object_coords")
BARREL = pinhole(distortion=(-0.2, 0, 0, 0))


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
def test_a_hundred_thousand_objects_keep_their_ids(world, tmp_path):
    world.load({"objects": tiles(100_000, 500, 1)})
    frame = world.capture(CAMERA, ALL_PASSES)
    assert np.array_equal(frame["instance"][:200, :500].ravel(), np.arange(1, 100_001))
    assert len(np.unique(frame["instance_color"][:200, :500].reshape(-1, 3), axis=0)) == 100_000
    listed = world.objects("tile0", "tile65536")
    assert [entry.id for entry in listed.values()] == [1, 65_537]
    assert np.argwhere(frame.mask("tile65536")).tolist() == [[131, 36]]
    assert tuple(frame["instance_color"][131, 36]) == lenscast.palette_color(65_537)

    # A format that is too narrow for an id is an error, never a wrap.
    with raises("limit_exceeded", "65"):
        world.capture(CAMERA, "instance", encoding="png")
    world.capture(lenscast.Camera(1, 1, rpy_deg=(180, 0, 0)), "instance").save(tmp_path)
    assert (tmp_path / "instance.png").exists()
    frame.save(tmp_path)
    assert not (tmp_path / "instance.png").exists()
    assert np.load(tmp_path / "instance.npy")[131, 36] == 65_537

    world.update({"tile65536": {"position": (1.002, 0.802, 2)}})
    assert np.argwhere(world.capture(CAMERA).mask("tile65536")).tolist() == [[440, 570]]


def test_ids_survive_saving_as_numbers(world, tmp_path):
    world.load({"objects": tiles(300, 20, 16)})
    world.capture(CAMERA, "instance").save(tmp_path)
    saved = cv2.imread(str(tmp_path / "instance.png"), cv2.IMREAD_UNCHANGED)
    assert saved[:240:16, :320:16].ravel().tolist() == list(range(1, 301))


@pytest.mark.parametrize("k1", [0, -0.2])
def test_labels_are_never_blended_at_a_slanted_edge(world, k1):
    hidden = [{"name": f"spare{i}", "shape": "box", "visible": False} for i in range(18)]
    square = {"name": "square", **SQUARE, "rpy_deg": (0, 0, 30)}
    card = {"name": "card", **WALL, "size": (1, 0.5)}
    world.load({"objects": [*hidden[:9], square, *hidden[9:], card]})
    frame = world.capture(pinhole(distortion=(k1, 0, 0, 0)), ALL_PASSES, quality=SMOOTH)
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
    hidden.spawn("square", **SQUARE, label="card")
    assert hidden.capture(CAMERA).mask("square").any()
    hidden.update({"square": {"visible": False}})
    assert_same_pixels(hidden.capture(CAMERA, EVERY_PASS), without.capture(CAMERA, EVERY_PASS))


def test_a_hidden_object_is_gone_from_mirrors_and_their_shadows(world):
    passes, wall = ("rgb", *EVERY_PASS, *SEEN), card("wall", (0, 0, -3), (20, 20), (1, 1, 1))
    sun = {"lights": [{"type": "sun", "direction": (0.2, 0, -1), "shadows": True}]}
    camera = lenscast.Camera(64, 48)
    load(world, glass(), wall, **sun)
    without = world.capture(camera, passes)
    world.spawn(**card("card", (0, 0, -1)))
    assert world.capture(camera, passes).mask("card", seen=True).any()
    world.update({"card": {"visible": False}})
    assert_same_pixels(world.capture(camera, passes), without)


def test_mirrors_have_labels_for_the_surface_and_for_what_is_seen(world):
    load(world, glass(), card("card", (0.5, 0, -1), (0.4, 0.4)))
    frame = world.capture(CAMERA, ["rgb", "instance", "depth", *SEEN])
    seen = rectangle(350, 389, 220, 259)
    assert np.array_equal(frame.mask("card", seen=True), seen)
    assert np.array_equal(frame["rgb"].any(axis=-1), seen)
    assert frame.mask("glass")[seen].all() and (frame["bounces"][seen] == 1).all()
    assert np.allclose(frame["depth"][seen], 2) and np.allclose(frame["seen_depth"][seen], 5)


@pytest.mark.parametrize("portals", [False, True])
def test_facing_mirrors_and_portals_stop_at_the_bounce_limit(world, portals):
    ends = {"ahead": facing(), "behind": facing(0, 0, -1, 180)}
    objects = [glass(name, pose, (40, 40)) for name, pose in ends.items()]
    for entry, other in zip(objects, reversed(ends)) if portals else ():
        entry["surface"] = {"mode": "portal", "target": other}
    load(world, *objects)
    frame = world.capture(TINY, ["rgb", *SEEN])
    assert (frame["bounces"] == 3).all() and np.allclose(frame["seen_depth"], 11)
    assert frame.mask("ahead" if portals else "behind", seen=True).all()
    assert (frame["rgb"] == 102).all()  # The last one's own grey.


def test_a_cut_out_shows_the_walls_id_depth_and_normal(world):
    world.spawn("square", **SQUARE, texture=enlarged([[(9, 9, 9, 0), (9, 9, 9, 255)]], 64))
    world.spawn("wall", **WALL, rpy_deg=(0, 30, 0))
    frame = world.capture(CAMERA, ["instance", "depth", "normal"], object_info="amodal")
    assert frame.objects["square"].pixels == frame.objects["square"].amodal_pixels == 5000
    hole = rectangle(right=319)
    slopes = (np.nonzero(hole)[1] - 319.5) / 500
    assert frame.mask("wall")[hole].all()
    np.testing.assert_allclose(frame["depth"][hole], 4 / (1 + slopes / 3**0.5), rtol=1e-6)
    np.testing.assert_allclose(frame["normal"][hole] - (-0.5, 0, -(0.75**0.5)), 0, atol=1e-6)


@pytest.mark.parametrize(("glass", "seen", "depth"), [("stop", 2, 1), ("through", 1, 2)])
def test_glass_is_alike_in_every_pass(world, glass, seen, depth):
    world.spawn("square", **SQUARE, label="card")
    world.spawn("pane", **{**SQUARE, "position": (0, 0, 1)}, opacity=0.3, glass=glass, label="pane")
    frame = world.capture(CAMERA, EVERY_PASS, object_info="visible")
    assert [truth.id for truth in frame.objects.values()] == [seen]
    for name, value in (("instance", seen), ("semantic", seen), ("depth", depth)):
        np.testing.assert_allclose(frame[name][rectangle()], value, rtol=1e-6)
    np.testing.assert_allclose(frame["object_coords"][240, 369, 0], 49.5 / 500 * depth, rtol=1e-5)


@pytest.mark.parametrize(("cover_x", "pixels"), [(-0.1, 5000), (0, 0)])
def test_a_covered_object_keeps_its_amodal_mask(world, cover_x, pixels):
    world.spawn("square", **SQUARE)
    world.spawn("cover", shape="plane", size=(0.2, 0.3), position=(cover_x, 0, 1))
    square = world.capture(CAMERA, [], object_info="amodal").objects["square"]
    assert (square.pixels, square.amodal_pixels) == (pixels, 10_000)
    assert (square.visible_fraction, square.truncation) == (pixels / 10_000, 0)
    assert square.box == ((320, 190, 50, 100) if pixels else (0, 0, 0, 0))
    assert square.amodal_box == (270, 190, 100, 100)
    assert np.array_equal(square.amodal_mask, rectangle())
    assert ("square" in world.capture(CAMERA, [], object_info="visible").objects) == bool(pixels)


def test_depth_is_along_the_axis_and_distance_along_the_ray(world):
    world.spawn("wall", **{**WALL, "position": (0, 0, 2)})
    frame = world.capture(CAMERA, ["depth", "distance"])
    np.testing.assert_allclose(frame["depth"], 2, rtol=1e-6)
    assert frame["distance"][0, 0] == pytest.approx(2.5595, abs=5e-5)


def test_saved_depth_does_not_wrap(world, tmp_path):
    world.spawn("square", **{**SQUARE, "position": (0, 0, 1.234)})
    world.spawn("far", **{**WALL, "size": (40, 40), "position": (0, 0, 70)})
    world.capture(CAMERA, "depth").save(tmp_path)
    steps = cv2.imread(str(tmp_path / "depth.png"), cv2.IMREAD_UNCHANGED)
    assert np.unique(steps).tolist() == [0, 617, 35_000]  # Of 2 mm.
    assert np.load(tmp_path / "depth.npy")[240, 200] == 70


@pytest.mark.parametrize("turn", [0, 180])
def test_normals_are_linear_and_in_camera_axes(world, turn):
    world.spawn("square", **SQUARE, rpy_deg=(turn, 0, 0))
    frame = world.capture(CAMERA, "normal")
    np.testing.assert_allclose(frame["normal"], rectangle()[..., None] * (0, 0, -1), atol=1e-6)
    assert frame.preview().getpixel((320, 240))[:2] in itertools.product((127, 128), repeat=2)


@pytest.mark.parametrize(("step", "flow"), [((0.04, 0), (10, 0)), ((0, 0.04), (0, 10))])
def test_flow_is_in_pixels_right_and_down(world, step, flow):
    world.load(SQUARE_AND_WALL)
    with world.hold() as before:
        world.update({"square": {"position": (*step, 2)}})
        forward = world.capture(CAMERA, ["flow", "instance"], at=before)
        backward = world.capture(CAMERA, ["flow", "instance"], flow_to=before)
    assert np.array_equal(forward.mask("square"), rectangle())
    for frame, sign in ((forward, 1), (backward, -1)):
        expected = sign * frame.mask("square")[..., None] * flow
        np.testing.assert_allclose(frame["flow"], expected, atol=1e-4)


def test_flow_sees_objects_and_cameras_placed_by_pose(world):
    world.load({**SQUARE_AND_WALL, "cameras": {"eye": CAMERA}})
    with world.hold() as before:
        world.update({"square": {"pose": rigid(position=(0.04, 0, 2))}})
        world.add_camera("eye", pinhole(pose=rigid(position=(0.04, 0, 0))))
        flow = world.capture("eye", "flow", at=before)["flow"]
    np.testing.assert_allclose(flow, ~rectangle()[..., None] * (-5, 0), atol=1e-4)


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


def test_the_intrinsics_reported_are_those_used(world, tmp_path):
    world.spawn("square", **{**SQUARE, "position": (0.002, 0.002, 2)})
    frame = world.capture(pinhole(450, 460, 325, 245))
    assert frame.camera.K.tolist() == [[450, 0, 325], [0, 460, 245], [0, 0, 1]]
    assert np.array_equal(frame.mask("square"), rectangle(281, 370, 200, 291))
    frame.save(tmp_path)
    assert (
        json.loads((tmp_path / "frame.json").read_text())["camera"]["K"] == frame.camera.K.tolist()
    )


def test_skew_is_honoured(world):
    world.spawn("dot", shape="plane", size=(0.04, 0.04), position=(0, 0.4, 2))
    rows, columns = np.nonzero(world.capture(pinhole(skew=50)).mask("dot"))
    assert (columns.mean(), rows.mean()) == (329.5, 339.5)


def test_distortion_reaches_every_pass_and_box(world, tmp_path):
    world.configure(lights=FLAT_LIGHT)
    dot = {"shape": "plane", "size": (0.04, 0.04), "position": (0.8, 0, 2), "color": (1, 1, 1)}
    world.spawn("dot", **dot, label="dot", keypoints={"middle": (0, 0, 0)})
    frame = world.capture(BARREL, EVERY_PASS, object_info="amodal")
    # Its sides are at 0.39 and 0.41 before distortion, and at columns 508.6 and 517.6 after it.
    for name, array in frame.items():
        drawn = (array > 160 if name == "rgb" else array).reshape(480, 640, -1).any(axis=-1)
        assert np.flatnonzero(drawn[240]).tolist() == list(range(509, 518)), name
    truth = frame.objects["dot"]
    assert truth.box == truth.amodal_box == (509, 235, 9, 10)
    np.testing.assert_allclose(truth.keypoints["middle"].pixel, (513.1, 239.5))
    np.testing.assert_allclose(truth.box_3d_pixels[:2, 0], (508.56, 517.60), atol=0.01)
    frame.save(tmp_path)
    assert json.loads((tmp_path / "frame.json").read_text())["camera"]["distortion"][0] == -0.2


def test_distortion_leaves_no_black_rim(world):
    world.configure(lights=FLAT_LIGHT)
    world.spawn("wall", **{**WALL, "size": (1e4, 1e4)}, color=(1, 1, 1))
    world.spawn("square", **SQUARE, rpy_deg=(20, 30, 40))
    frame = world.capture(BARREL)
    assert frame["depth"].all() and (frame["rgb"][~rectangle(200, 440, 120, 360)] == 255).all()
    assert_same_pixels(*world.capture([CAMERA, pinhole(distortion=[0] * 5)], EVERY_PASS))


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
    pair, revisions = CAMERA.stereo(0.1), set()
    try:
        while len(revisions) < 25 and slider.is_alive():
            left, right = world.capture(pair, ["instance", "disparity"])
            assert left.revision == right.revision
            assert left.mask("square")[240].argmax() - right.mask("square")[240].argmax() == 25
            np.testing.assert_allclose(left["disparity"], 25 * left.mask("square"), rtol=1e-6)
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
