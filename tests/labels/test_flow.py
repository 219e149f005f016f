"""Held states, and flow between them."""

import gc

import cv2
import numpy as np
import pytest

import lenscast
from oracle import lenses
from oracle.lenses import (
    LENSES,
    camera_with,
    cluttered,
    each_lens,
    grid,
    moved,
    project,
    rays,
    to_camera,
)
from oracle.raycast import rigid
from support import (
    CAMERA,
    FLAT_LIGHT,
    SQUARE,
    SQUARE_AND_WALL,
    TINY,
    assert_same_pixels,
    raises,
    rectangle,
)
from support.jointed_arm import ELBOW, arm, outside_arm
from support.raw_client import RawClient
from support.stage import ABOVE, FLOOR, Card, X, Y, assert_outline, outside, y_up

FLOW = ("flow", "flow_visible", "instance")


def nudged(random, pose):
    return pose @ rigid(cv2.Rodrigues(random.normal(0, 0.1, 3))[0], random.normal(0, 0.1, 3))


def assert_flow(frame, objects, others, there):
    """Follow each pixel's point from `objects` into `others`, which `there` looks at."""
    camera = frame.camera
    truth, (origins, directions) = lenses.cast(objects, camera), rays(camera)
    hit = (frame["instance"] == truth.instance) & (truth.instance > 0)
    points = moved(camera.pose, origins + directions * truth.depth[..., None])
    for object_id, (old, new) in enumerate(zip(objects, others), 1):
        local = moved(np.linalg.inv(old["pose"]), points[truth.instance == object_id])
        points[truth.instance == object_id] = moved(
            new["pose"], local / old["scale"] * new["scale"]
        )
    points = to_camera(there, points[hit])
    flow, visible = frame["flow"][hit], frame["flow_visible"][hit]

    known = np.isfinite(flow[:, 0])
    within = there.lens != "pinhole" or points[:, 2] > np.hypot(*points[:, :2].T)
    if there.max_angle_deg:
        within = points[:, 2] / np.linalg.norm(points, axis=1) > np.cos(np.radians(139))
    assert known[np.broadcast_to(within, known.shape)].all() and not visible[~known].any()
    pixels = project(there, points[known])
    error = grid(camera)[hit][known] + flow[known] - pixels
    if there.lens == "equirectangular" and there.width == 2 * there.height:
        error[:, 0] = (error[:, 0] + there.width / 2) % there.width - there.width / 2
        assert camera.lens != there.lens or np.abs(flow[:, 0]).max() <= there.width / 2
    assert (np.abs(error) < 0.005 + 1e-5 * np.abs(pixels)).all()

    inside = (
        np.abs(pixels + 0.5 - np.divide([there.width, there.height], 2))
        < np.divide([there.width, there.height], 2)
    ).all(axis=1)
    assert not visible[known][~inside].any()
    reach = np.linalg.norm(points[known][inside] - rays(there, pixels[inside])[0], axis=1)
    first = lenses.cast(others, there, pixels[inside]).depth
    seen = (np.abs(first - reach) < 1e-6) & (
        there.lens != "orthographic" or points[known][inside, 2] > 0
    )
    assert np.count_nonzero(visible[known][inside] != seen) <= 1 + 0.002 * len(seen)
    assert seen.any() and not frame["flow"][frame["instance"] == 0].any()
    assert not frame["flow_visible"][frame["instance"] == 0].any()


@pytest.mark.parametrize(
    ("lens", "other"),
    [
        *((name, name) for name in LENSES if name not in ("lidar", "pincushion", "rational")),
        ("panorama", "plain"),
        ("barrel", "wide fisheye"),
    ],
)
def test_flow_follows_every_point_forward_and_backward(world, lens, other):
    random = np.random.default_rng(6)
    before, first = cluttered(world, lens, place=(3e5, 1e6, 20))
    after = [
        {**entry, "pose": nudged(random, entry["pose"]), "scale": entry["scale"] * (1.1, 0.9, 1)}
        for entry in before
    ]
    second = camera_with(other, pose=nudged(random, first.pose))
    with world.hold() as state:
        world.update({e["name"]: {"pose": e["pose"], "scale": e["scale"]} for e in after})
        assert_flow(world.capture(first, FLOW, at=state, flow_camera=second), before, after, second)
        assert_flow(
            world.capture(second, FLOW, flow_to=state, flow_camera=first), after, before, first
        )


def test_warping_by_flow_turns_one_picture_into_the_other(world):
    random = np.random.default_rng(7)
    texture = cv2.resize(random.integers(0, 255, (4, 4, 3), np.uint8), (64, 64))
    world.configure(lights=FLAT_LIGHT)
    world.spawn("floor", **FLOOR, texture=texture)
    world.spawn("crate", shape="box", position=(0, 0, 0.5), texture=texture[::-1])
    cameras = [camera_with("barrel", eye=(x, -2, 3), target=(0, 0, 0)) for x in (0, 0.6)]
    with world.hold() as before:
        world.update({"crate": {"position": (0.4, 0, 0.5), "rpy_deg": (0, 0, 25)}})
        first = world.capture(cameras[0], ["rgb", *FLOW], at=before, flow_camera=cameras[1])
    second = world.capture(cameras[1], "rgb")["rgb"]
    places = (grid(cameras[0]) + first["flow"]).astype(np.float32)
    error = np.abs(cv2.remap(second, places, None, cv2.INTER_LINEAR) - first["rgb"].astype(int))
    visible, covered = first["flow_visible"], (first["instance"] > 0) & ~first["flow_visible"]
    assert np.median(error[visible]) <= 1 and error[covered].mean() > 5 * error[visible].mean()


@each_lens("plain", "fisheye")
def test_nothing_hides_a_curved_surface_from_itself(world, lens):
    world.spawn("ball", shape="sphere", size=(2, 2, 2), position=(0, 0, 2.5))
    world.spawn("floor", shape="plane", size=(400, 400), position=(0, 1, 0), rpy_deg=(90, 0, 0))
    frame = world.capture(camera_with(lens), FLOW, flow_to=world.hold())
    assert np.array_equal(frame["flow_visible"], frame["instance"] > 0)
    assert np.abs(frame["flow"]).max() < 1e-3


def test_flow_follows_joints_morphs_and_size(world, tmp_path):
    camera = lenscast.Camera(100, 100, lens="orthographic", view_width=4, pose=ABOVE.pose)
    here = X + 1j * Y

    def assert_moves(there, change):
        with world.hold() as before:
            change()
            frames = world.capture([camera, ABOVE], FLOW, at=before)
        for frame in frames:
            flow = (frame["flow"][..., 0] - 1j * frame["flow"][..., 1]) * 0.04
            assert frame.mask("thing").sum() > 300
            np.testing.assert_allclose(flow, (there - here) * frame.mask("thing"), atol=1e-4)
        world.load({})

    world.spawn("thing", model=arm().save(tmp_path), animation=0)
    bent = ELBOW[0] + (here - ELBOW[0]) * np.exp(1j * np.pi / 4)
    assert_moves(np.where(ELBOW[0] < X, bent, here), lambda: world.configure(time=0.5))

    card = Card()
    card.primitive["targets"] = [
        {"POSITION": card.accessor(y_up(np.outer([0, 1, 1, 0], (1, 0, 0))))}
    ]
    card.animate("weights", [0, 1], [0, 1])
    world.spawn("thing", model=card.save(tmp_path), animation=0)
    assert_moves(here + 0.25 * (X + 1) / 2, lambda: world.configure(time=0.25))

    world.spawn("thing", shape="plane", size=(2, 2))
    assert_moves(1.5 * X + 0.5j * Y, lambda: world.update({"thing": {"size": (3, 1)}}))


def test_rays_never_meet_a_pose_of_another_time(world, tmp_path):
    world.spawn("arm", model=arm().save(tmp_path), animation=0)
    camera = camera_with("barrel", eye=(0, 0, 4), target=(0, 0, 0))
    x, y, _ = lenses.on_plane(camera)
    for time in np.random.default_rng(0).random(20):
        with world.hold() as before:
            world.configure(time=time)
            frame = world.capture(camera, FLOW, flow_to=before)
        assert_outline(frame.mask("arm"), outside_arm(90 * time, x, y), 0.005)
        tip = frame.mask("arm") & (np.hypot(x - ELBOW[0], y) > 0.3) & (x > 0)
        there = ELBOW[0] + (x + 1j * y - ELBOW[0])[tip] * np.exp(
            0.5j * np.pi * (before.time - time)
        )
        expected = project(camera, to_camera(camera, np.c_[there.real, there.imag, 0 * there.real]))
        forearm = (x[tip] > ELBOW[0]) | (y[tip] > 0.2)
        np.testing.assert_allclose(
            (grid(camera) + frame["flow"])[tip][forearm], expected[forearm], 0, 0.02
        )
        assert frame["flow_visible"][tip].all()


def test_flow_follows_labelled_particles(world):
    snow = {"type": "snow", "count": 60, "width": 0.1, "length": 0.1, "sway": 0, "labelled": True}
    world.spawn("snow", particles={**snow, "size": (3, 3, 1), "velocity": (1, 0, 0)})
    camera = lenscast.Camera(100, 100, lens="orthographic", view_width=4, pose=ABOVE.pose)
    with world.hold() as before:
        world.configure(time=0.04)
        frame = world.capture(camera, FLOW, at=before)
    flow = frame["flow"][frame.mask("snow") & (outside((2.6, 4)) < 0)]
    assert len(flow) > 50 and np.abs(flow - (1, 0)).max() < 0.16


@pytest.mark.parametrize("change", ["remove", "hide", "replace"])
def test_an_object_that_is_gone_stays_put_and_is_not_visible(world, change):
    world.load(SQUARE_AND_WALL)
    with world.hold() as before:
        if change == "hide":
            world.update({"square": {"visible": False}})
        else:
            world.remove("square")
        if change == "replace":
            world.spawn("square", **SQUARE)
        forward = world.capture(CAMERA, FLOW, at=before, object_info="visible")
        backward = world.capture(CAMERA, FLOW, flow_to=before)
    assert np.array_equal(forward.mask("square"), rectangle()) and forward.objects["square"].id == 1
    for frame in (forward, backward):
        assert np.abs(frame["flow"]).max() < 1e-3
        assert np.array_equal(frame["flow_visible"], ~rectangle())


def test_a_point_behind_the_other_pinhole_has_no_flow(world):
    world.load(SQUARE_AND_WALL)
    frame = world.capture(
        CAMERA, FLOW, flow_camera={**CAMERA.to_dict(), "pose": rigid(None, (0, 0, 3))}
    )
    assert np.array_equal(np.isnan(frame["flow"]).all(axis=-1), rectangle())
    assert np.array_equal(frame["flow_visible"], rectangle(240, 399, 180, 299) & ~rectangle())


def test_a_held_state_is_drawn_as_it_was(world):
    world.load({**SQUARE_AND_WALL, "time": 2, "cameras": {"eye": TINY}})
    passes = ["rgb", "depth", "instance", "instance_color"]
    then, state = world.capture("eye", passes), world.hold()
    assert (state.revision, state.time) == (then.revision, 2)
    world.set_annotation_color("square", (1, 2, 3))
    world.configure(lights=[], time=3, cameras={"eye": CAMERA})
    world.remove("wall")
    again = world.capture("eye", passes, at=state)
    assert_same_pixels(then, again)
    assert (again.revision, again.time, again.ids) == (then.revision, 2, then.ids)
    assert world.capture(TINY).ids == {"square": 1}

    world.load({"objects": [{"name": "other", **SQUARE}]})
    assert world.capture(TINY).ids == {"other": 1}
    assert world.capture("eye", passes, at=state).ids == then.ids
    assert world.capture(TINY).ids == {"other": 1}
    with raises("invalid_argument", "load"):
        world.capture(TINY, "flow", at=state)


def test_a_state_belongs_to_one_world_and_one_client(client, world):
    state = world.hold()
    with raises("invalid_argument", "world"):
        client.world().capture(TINY, at=state)
    with lenscast.connect(*client.address) as other, raises("invalid_argument", "another client"):
        other.world().capture(TINY, at=state)
    with RawClient(client.address) as raw:
        keys = {"world": raw.open_world(), "cameras": [TINY.to_dict()]}
        assert raw.refusal("capture", at=state._number, **keys) == "not_found"
        assert raw.refusal("world.release", state=state._number) == "not_found"
        assert raw.refusal("capture", at="now", **keys) == "invalid_argument"
    frames = world.capture_many([TINY] * 2, at=state)
    next(frames)
    state.release()
    state.release()
    assert next(frames).revision == state.revision
    with raises("not_found", "released"):
        world.capture(TINY, at=state)


def test_states_are_limited_and_freed_when_collected(client, world):
    states = [world.hold() for _ in range(1024)]
    with raises("limit_exceeded", "1,?024"):
        world.hold()
    del states[0]
    gc.collect()
    states.append(world.hold())
    world.delete()
    states.clear()
    assert client.world().hold().time == 0


def test_a_speck_that_comes_back_on_the_other_side_is_not_the_same_one(world):
    snow = {"type": "snow", "count": 300, "width": 0.1, "length": 0.1, "sway": 0, "labelled": True}
    world.spawn("snow", particles={**snow, "size": (3, 3, 1), "velocity": (1, 0, 0)})
    with world.hold() as before:
        world.configure(time=0.2)
        frame = world.capture(ABOVE, FLOW, at=before)
    assert frame["flow"][frame["flow_visible"]][:, 0].min() > 0


def test_a_still_outline_hides_nothing(world):
    world.spawn("wall", **{**SQUARE, "size": (9, 9), "position": (0, 0, 3)})
    for index, x in enumerate((0.002 + 4e-6, 0.002 - 4e-6)):  # 1/1000 pixel from the centres.
        world.spawn(str(index), **{**SQUARE, "position": (x, index - 0.5, 2)})
    assert world.capture(CAMERA, FLOW, at=world.hold())["flow_visible"].all()


HOLES = np.full((8, 8, 4), 255, np.uint8)
HOLES[..., 3] *= np.random.default_rng(5).random((8, 8)) < 0.5
DOWN = lenscast.Camera(61, 47, eye=(0.013, 0.021, 3), target=(0.013, 0.021, 0))
CHANGES = {
    "holes": {"texture": HOLES},
    "other holes": {"texture": HOLES, "texture_repeat": (2, 3)},
    "faint": {"opacity": 0.01},
    "glass": {"opacity": 0.5, "glass": "through"},
    "one side": {"double_sided": False},
    "none": {},
}


def add_subject(world, kind):
    """Something called "it", which DOWN sees from its back unless it is a terrain."""
    card = {"shape": "plane", "rpy_deg": (180, 0, 0)}
    if kind == "object":
        return world.spawn("it", size=(2, 2), **card)
    world.add_terrain("it" if kind == "terrain" else "ground", np.zeros((5, 5)), (2, 2))
    if kind == "scatter":
        world.add_scatter(
            "it", "ground", grid=(1, 1), size=(0.6, 0.6), position=(0, 0, 0.1), **card
        )


@pytest.mark.parametrize("kind", ["object", "scatter", "terrain"])
@pytest.mark.parametrize("lens", [{}, {"lens": "fisheye"}])
def test_a_point_is_visible_just_where_the_other_state_draws_it(world, kind, lens):
    camera = lenscast.Camera(**DOWN.to_dict(), **lens)
    for name, change in CHANGES.items():
        world.load({})
        add_subject(world, kind)
        if name in ("other holes", "none"):
            world.update({"it": {"texture": HOLES}})
        with world.hold() as before:
            world.update({"it": change})
            after = world.capture(camera, "instance")["instance"]
            forward = world.capture(camera, FLOW, at=before)
            backward = world.capture(camera, FLOW, flow_to=before)
        same = (forward["instance"] == after) & (after > 0)
        assert forward.mask("it").sum() > 100
        assert np.array_equal(forward["flow_visible"], same), name
        assert np.array_equal(backward["flow_visible"], same), name


def test_ground_that_is_painted_with_holes_is_not_visible_there(world):
    layers = [{"name": "soil"}, {"name": "grate", "texture": HOLES}]
    world.add_terrain("ground", np.zeros((9, 9)), (2, 2), layers=layers)
    with world.hold() as before:
        world.paint("ground", (0.2, 0), 0.7, "grate")
        visible = world.capture(DOWN, "flow_visible", at=before)["flow_visible"]
    assert np.array_equal(visible, world.capture(DOWN).mask("ground"))
