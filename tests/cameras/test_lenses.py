"""Lenses: labels and pictures against OpenCV and an independent ray caster."""

import itertools
import re

import numpy as np
import pytest

from lenscast import Camera
from oracle import lenses
from oracle.lenses import (
    KINDS,
    camera_with,
    cluttered,
    each_lens,
    grid,
    moved,
    on_plane,
    project,
    rays,
)
from oracle.raycast import random_rotation, rigid
from support import FLAT_LIGHT, QUAD, assert_same_pixels, pinhole, raises, write_halves
from support.stage import (
    CARD,
    FLOOR,
    SUN_OVERHEAD,
    WHITE,
    Card,
    assert_outline,
    enlarged,
    light,
    outside,
)

GEOMETRY = ("instance", "depth", "distance", "normal", "object_coords")
OVERHEAD = {"eye": (0.1, -0.2, 2.5), "target": (0, 0, 0)}


@pytest.mark.once
@each_lens()
def test_the_client_projects_and_casts_as_opencv_does(lens):
    random = np.random.default_rng(1)
    camera = camera_with(lens, pose=rigid(random_rotation(random), (3, 1, 2)))
    origins, directions = rays(camera)
    np.testing.assert_allclose(camera.rays("camera"), (origins, directions), atol=1e-8)
    sees = np.isfinite(directions[..., 0])
    points = (origins + directions * random.uniform(0.5, 9, (*sees.shape, 1)))[sees]
    np.testing.assert_allclose(project(camera, points), grid(camera)[sees], atol=1e-7)
    np.testing.assert_allclose(
        camera.project(moved(camera.pose, points)), grid(camera)[sees], 0, 1e-7
    )
    np.testing.assert_allclose(
        camera.project(sum(camera.rays()))[sees], grid(camera)[sees], 0, 1e-6
    )


@pytest.mark.once
def test_points_that_a_lens_cannot_project_are_nan():
    folding = pinhole(distortion=(-0.2, 0, 0, 0))  # Beyond a slope of 1.29 it turns back.
    for camera, point in [
        (pinhole(), (0, 0, -1)),
        (pinhole(), (1, 0, 0)),
        (folding, (2, 0, 1)),
        (camera_with("wide fisheye"), (0.1, 0, -1)),
        (camera_with("panorama"), (0, 0, 0)),
    ]:
        assert np.isnan(camera.project(point)).all()
    np.testing.assert_allclose(folding.project((0.8, 0, 2)), (513.1, 239.5))
    with raises("invalid_argument", "3 numbers"):
        folding.project([(1, 2)])
    with raises("invalid_argument", "space"):
        folding.rays("object")


@pytest.mark.parametrize("place", [(1, -2, 3), (4e5, 5.7e6, 300)], ids=["near", "map"])
@each_lens()
def test_every_label_belongs_to_the_pixels_own_ray(world, lens, place):
    objects, camera = cluttered(world, lens, int(place[0]), place)
    frame = world.capture(camera, GEOMETRY, object_info="visible")
    hit = lenses.assert_matches(frame, objects, truth := lenses.cast(objects, camera))
    assert hit.mean() > 0.03
    along = truth.depth * rays(camera)[1][..., 2]
    np.testing.assert_allclose(frame["depth"][hit], along[hit], rtol=1e-5, atol=1e-6)
    for name in GEOMETRY:
        assert not frame[name][frame["instance"] == 0].any(), name
    assert set(np.unique(frame["instance"])) - {0} == {o.id for o in frame.objects.values()}
    for entry in frame.objects.values():
        points = moved(entry.pose_in_camera, frame["object_coords"][entry.mask])
        assert np.abs(project(camera, points) - grid(camera)[entry.mask]).max() < 0.005


@each_lens()
def test_near_and_far_cut_through_surfaces(world, lens):
    objects, camera = cluttered(world, lens, 5, near=2.3, far=3.1)
    frame, truth = world.capture(camera, GEOMETRY), lenses.cast(objects, camera)
    assert lenses.assert_matches(frame, objects, truth).any()
    assert (truth.instance != world.capture(camera_with(lens, pose=camera.pose))["instance"]).any()


@each_lens(*KINDS)
def test_depth_stays_exact_on_a_vast_plane_at_a_glancing_angle(world, lens):
    world.spawn("ground", shape="plane", size=(2e6, 2e6), position=(13, 7, 0))
    for metres in (1, 10, 100, 1000):
        camera = camera_with(lens, eye=(0, 0, metres / 50), target=(metres, metres / 3, 0))
        length = on_plane(camera)[2]
        seen = (length > 0.02) & (length < 9000)
        distance = world.capture(camera, "distance")["distance"]
        assert np.abs(distance[seen] / length[seen] - 1).max() < 1e-4


@each_lens()
def test_a_closed_room_leaves_no_pixel_empty(world, lens):
    """Rays run along its edges, through its corners, and between the triangles of its sides."""
    world.configure(lights=FLAT_LIGHT)
    world.spawn("room", shape="box", size=(8, 8, 8), color=(1, 0.6, 0.2))
    cameras = [camera_with(lens), camera_with(lens, eye=(0, 0, 0), target=(1, 1, 1))]
    for frame in world.capture(cameras):
        sees = np.isfinite(rays(frame.camera)[1][..., 0])
        assert np.array_equal(frame["instance"], sees)
        assert np.abs(frame["rgb"] - sees[..., None] * (255, 153, 51)).max() <= 1


@each_lens()
def test_the_pictures_outlines_are_within_half_a_pixel(world, lens):
    objects, camera = cluttered(world, lens, 2)
    world.load({"lights": FLAT_LIGHT, "objects": [{**o, "color": WHITE} for o in objects]})
    white = world.capture(camera, "rgb")["rgb"][..., 1] > 160  # Half way, in light or in bytes.
    odd = white != (lenses.cast(objects, camera).instance > 0)
    assert odd.mean() < 0.02 < white.mean()
    if odd.any():
        nudges = np.array(list(itertools.product((-0.49, -0.25, 0, 0.25, 0.49), repeat=2)))
        around = lenses.cast(objects, camera, grid(camera)[odd] + nudges[:, None]).instance > 0
        assert (around == white[odd]).any(axis=0).all()


@each_lens(*KINDS)
def test_cut_outs_glass_and_one_sided_faces(world, lens):
    camera, clear_left = camera_with(lens, **OVERHEAD), [[(9, 9, 9, 0), (9, 9, 9, 255)]]
    x, y, _ = on_plane(camera, 1)
    world.spawn("floor", **{**FLOOR, "size": (50, 50)})
    raised = {"position": (0, 0, 1)}
    whole, half = outside((1, 1), x=x, y=y), outside((0.5, 1), (0.25, 0), x=x, y=y)
    pane = {"shape": "plane", "opacity": 0.3}
    for keys, outline in [
        ({"shape": "plane", "texture": enlarged(clear_left, 256)}, half),
        (pane, whole),
        ({**pane, "glass": "through"}, None),
        ({**pane, "opacity": 0.01}, None),
        ({"shape": "plane", "visible": False}, None),
        ({"mesh": QUAD, "double_sided": False}, whole),
        ({"mesh": QUAD, "double_sided": False, "scale": (-1, 1, 1)}, whole),
        ({"mesh": QUAD, "double_sided": False, "scale": (1, 1, -1)}, None),
        ({"mesh": QUAD, "double_sided": False, "rpy_deg": (180, 0, 0)}, None),
    ]:
        world.spawn("card", **raised, **keys)
        frame = world.capture(camera, GEOMETRY, object_info="amodal")
        card, floor = frame.mask("card"), frame.mask("floor")
        if outline is None:
            assert not card.any() and "card" not in frame.objects, keys
        else:
            assert_outline(card, outline, 0.004)
            assert np.array_equal(frame.objects["card"].amodal_mask, card)
        assert floor[(whole < 0) & ~card].all()
        for mask, height in ((card, 1), (floor, 0)):
            np.testing.assert_allclose(
                frame["distance"][mask], on_plane(camera, height)[2][mask], 1e-5
            )
        world.remove("card")


@pytest.mark.parametrize("order", [1, -1])
@each_lens(*KINDS)
def test_the_later_of_two_coplanar_faces_wins_in_labels_and_picture(world, lens, order):
    slab = {"name": "slab", "shape": "box", "size": (9, 9, 0.2), "color": (0, 0, 1)}
    decal = {"name": "decal", **CARD, "color": (1, 0, 0)}
    tilt = rigid(random_rotation(np.random.default_rng(3)), (30, 20, 10))
    slab["pose"], decal["pose"] = tilt @ rigid(position=(0, 0, -0.1)), tilt
    world.load({"lights": FLAT_LIGHT, "objects": [slab, decal][::order]})
    level = camera_with(lens, eye=(0.5, -1, 1.5), target=(0, 0, 0))
    frame = world.capture(camera_with(lens, pose=tilt @ level.pose))
    x, y, _ = on_plane(level)
    within = outside((2, 2), x=x, y=y)
    if order == 1:
        assert_outline(frame.mask("decal"), within)
    else:
        assert not frame.mask("decal").any()
    assert (frame["rgb"][within < -0.4] == [(0, 0, 255), (255, 0, 0)][order == 1]).all()


@pytest.mark.parametrize("mode", ["direct", "proxy"])
def test_cast_rays_and_the_rasteriser_agree_on_every_kind_of_object(world, tmp_path, mode):
    rising = Card()
    rising.animate("scale", [0, 2], [(0.1, 1, 0.1), (0.5, 1, 0.3)])
    things = [
        {"shape": "capsule", "size": (0.3, 0.4, 1), "scale": (1, -1.2, 0.8)},
        {"shape": "cylinder", "size": (0.4, 0.6, 0.5), "double_sided": False, "scale": -1},
        {"shape": "sphere", "size": (0.4, 0.5, 0.6), "groom": {"count": 150, "width": 0.02}},
        {"model": write_halves(tmp_path), "scale": 2},
        {"model": rising.save(tmp_path), "animation": 0, "double_sided": True},
        {"particles": {"type": "snow", "size": (1, 1, 1), "count": 900, "labelled": True}},
    ]
    random = np.random.default_rng(2)
    for index, keys in enumerate(things):
        pose = rigid(random_rotation(random), (index % 3 - 1, index // 3 - 0.5, 3))
        world.spawn(str(index), pose=pose, label=f"kind {index % 4}", **keys)
    world.spawn("rain", particles={"type": "rain"}, position=(0, 0, 2.5))
    world.configure(time=1.3)
    world.set_annotation_mode(mode)
    if mode == "proxy":
        world.set_annotation_color("3", (1, 2, 3), part=2)
        world.set_stand_in("0", shape="box", size=(0.3, 0.3, 0.3))
    passes = (*GEOMETRY, "instance_color", "semantic", "part")
    cameras = [Camera(200, 150, distortion=(k1, 0, 0, 0)) for k1 in (0, 1e-12)]
    drawn, cast = world.capture(cameras, passes)
    assert np.unique(cast["instance"]).tolist() == list(range(7))
    for name in passes:
        difference = np.abs(drawn[name].astype(float) - cast[name]).reshape(150, 200, -1)
        assert np.count_nonzero(difference.max(axis=-1) > 2e-3) < 25, name


@each_lens(*KINDS)
def test_shadows_and_fog_are_where_the_rays_put_them(world, lens):
    camera = camera_with(lens, **OVERHEAD)
    x, y, length = on_plane(camera)
    sun = {**SUN_OVERHEAD, "direction": (0, -1, -1), "intensity": np.pi * 2**0.5, "shadows": True}
    world.configure(lights=[sun])
    world.spawn("floor", **FLOOR)
    world.spawn("shade", **CARD, position=(0, 9, 9))  # Out of sight of the floor's pixels.
    near = outside((3.6, 3.6), x=x, y=y) < 0
    assert_outline(light(world, camera)[near][:, 0] < 0.5, outside((2, 2), x=x, y=y)[near], 0.12)

    world.configure(lights=FLAT_LIGHT, quality={"fog": {"density": 0.3, "color": (0, 0, 0)}})
    np.testing.assert_allclose(light(world, camera)[near][:, 0], np.exp(-0.3 * length[near]), 0.03)


@each_lens(*KINDS)
def test_the_sky_is_where_the_rays_point(world, lens):
    panorama = Camera(256, 128, lens="equirectangular", eye=(0, 0, 0), target=(1, 0, 0))
    towards = rays(panorama)[1] @ panorama.pose[:3, :3].T
    world.configure(lights=[{"type": "environment", "image": 0.5 + 0.4 * towards}])
    camera = camera_with(lens, eye=(0, 0, 0), target=(1, 2, 0.5))
    expected = 0.5 + 0.4 * rays(camera)[1] @ camera.pose[:3, :3].T
    np.testing.assert_allclose(light(world, camera), np.nan_to_num(expected), atol=0.015)


@each_lens(*KINDS)
def test_labels_depend_on_neither_quality_nor_the_other_passes(world, lens):
    _, camera = cluttered(world, lens)
    together = world.capture(camera, ["rgb", *GEOMETRY], quality={"antialias": "msaa"})
    for name in GEOMETRY:
        assert_same_pixels(world.capture(camera, name), together)


@pytest.mark.parametrize(
    ("keys", "degrees"),
    [
        # x (1 - 0.5 x^2) stops rising at x^2 = 2/3, and t (1 - 0.2 t^2) at t^2 = 5/3.
        ({"fov_x_deg": 90, "distortion": (-0.5, 0, 0, 0)}, np.degrees(np.arctan((2 / 3) ** 0.5))),
        ({"lens": "fisheye", "fov_x_deg": 130, "distortion": (-0.2, 0, 0, 0)}, 73.97),
        ({"lens": "fisheye", "fov_x_deg": 330}, 180),
    ],
)
def test_a_lens_that_cannot_be_inverted_is_refused_with_its_limit(world, keys, degrees):
    world.spawn("room", shape="box", size=(8, 8, 8))
    with raises("invalid_argument", "max_angle_deg") as caught:
        world.capture(Camera(64, 48, **keys))
    told = [float(n) for n in re.findall(r"\d+\.?\d*", str(caught.value))]
    (limit,) = {n for n in told if abs(n - degrees) < 0.2}
    with raises("invalid_argument", "max_angle_deg"):
        world.add_camera("named", Camera(64, 48, **keys))

    camera = Camera(64, 48, **keys, max_angle_deg=limit)
    frame = world.capture(camera, ["object_coords", "instance"])
    seen = frame.mask("room")
    assert seen[24, 32] and not seen[0, 0]
    assert np.array_equal(seen, np.isfinite(camera.rays()[1][..., 0]))
    assert np.abs(project(camera, frame["object_coords"][seen]) - grid(camera)[seen]).max() < 0.01


def test_random_calibrations_are_exact_or_refused(world):
    world.spawn("room", shape="box", size=(8, 8, 8))
    random, outcomes = np.random.default_rng(8), []
    spread = np.array([0.4, 0.3, 0.03, 0.03, 0.2, 0.4, 0.2, 0.1, 0.03, 0.02, 0.03, 0.02])
    for count in (4, 5, 8, 12) * 15:
        distortion = random.normal(size=count) * spread[:count]
        camera = Camera(40, 30, fov_x_deg=random.uniform(50, 100), distortion=distortion)
        try:
            points = world.capture(camera, "object_coords")["object_coords"]
        except ValueError as error:
            outcomes.append("max_angle_deg" in str(error) and "refused")
            continue
        outcomes.append(np.abs(project(camera, points) - grid(camera)).max() < 0.01 and "exact")
        slopes = points[..., :2] / points[..., 2:]  # In order, so none is from beyond a fold.
        down, across = np.gradient(slopes, axis=(0, 1))
        assert (np.linalg.det(np.stack([across, down], axis=-1)) > 0).all(), distortion
    assert set(outcomes) == {"exact", "refused"}


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"distortion": [0] * 13 + [1.5]}, "tilt"),
        ({"distortion": [0] * 4, "distortion_model": "modified_brown_conrady"}, "5"),
        ({"lens": "fisheye", "distortion_model": "modified_brown_conrady"}, "pinhole"),
        ({"distortion_model": "plumb_bob"}, "opencv"),
    ],
)
def test_client_and_server_refuse_the_same_models(world, keys, said):
    with raises("invalid_argument", said):
        Camera(**keys)
    with raises("invalid_argument", said):
        world.add_camera("odd", keys)


@each_lens("tilted", "realsense")
def test_the_image_circle_is_at_its_angle(world, lens):
    world.spawn("room", shape="box", size=(8, 8, 8))
    camera = camera_with(lens, max_angle_deg=28)
    seen = world.capture(camera, "instance").mask("room")
    assert 0.5 < seen.mean() < 0.95 and np.array_equal(seen, np.isfinite(rays(camera)[1][..., 0]))
