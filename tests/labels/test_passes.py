"""Classes, parts, normals, object coordinates and disparity, and how they travel."""

import copy
import json

import cv2
import numpy as np
import pytest

from lenscast import Camera, launch, lidar
from oracle.lenses import LENSES, camera_with, cluttered, each_lens, moved, rays, to_camera
from oracle.raycast import random_rotation, rigid
from support import (
    CAMERA,
    QUAD,
    SQUARE,
    TINY,
    WALL,
    assert_same_pixels,
    raises,
    rectangle,
    write_halves,
)
from support.medley import scene_with
from support.raw_client import RawClient, places
from support.stage import ABOVE, Card, X, Y, y_up

LABELS = ("distance", "semantic", "part", "normal", "object_coords", "instance", "depth")
BOTH_PATHS = each_lens("plain", "fisheye")


def classes_along(world):
    frame = world.capture(Camera(4, 1, lens="orthographic", view_width=4), "semantic")
    return frame["semantic"][0].tolist(), frame.labels


def test_a_fixed_list_of_labels_is_only_appended_to(world):
    tiles = [
        {"name": str(index), "shape": "plane", "position": (index - 1.5, 0, 1), "label": label}
        for index, label in enumerate(["mug", None, "théière", "mug"])
    ]
    world.load({"labels": ["bowl", "théière"], "objects": tiles})
    assert classes_along(world) == ([3, 0, 2, 3], ["bowl", "théière", "mug"])
    world.update({"0": {"label": None}, "1": {"label": "fork"}, "3": {"label": "bowl"}})
    with raises("not_found"):
        world.update({"2": {"label": "never"}, "missing": {"label": "never"}})
    assert classes_along(world) == ([0, 4, 2, 1], ["bowl", "théière", "mug", "fork"])
    with world.hold() as before:
        world.configure(labels=["fork"])
        assert classes_along(world) == ([0, 1, 2, 3], ["fork", "théière", "bowl"])
        assert world.capture(TINY, "semantic", at=before).labels[3] == "fork"
    world.load({"objects": tiles})
    assert classes_along(world) == ([1, 0, 2, 1], ["mug", "théière"])
    for wrong in (["a", "a"], [""], [3], "mug"):
        with raises("invalid_argument", "label"):
            world.configure(labels=wrong)


def test_a_class_beyond_sixteen_bits_is_an_error(world):
    world.configure(labels=[str(number) for number in range(1, 65_536)])
    world.spawn("wall", **WALL, label="65535")
    world.spawn("square", **SQUARE, label="one more", visible=False)
    assert (world.capture(TINY, "semantic")["semantic"] == 65_535).all()
    world.update({"square": {"visible": True}})
    with raises("limit_exceeded", "65"):
        world.capture(TINY, "semantic")
    assert world.capture(TINY, object_info="visible").objects["square"].label == "one more"


def test_parts_are_numbered_as_the_object_lists_them(world, tmp_path):
    parts = world.spawn("halves", model=write_halves(tmp_path), position=(0, 0, 2)).parts
    assert parts == world.objects()["halves"].parts
    part = world.capture(CAMERA, "part")["part"]
    assert np.array_equal(part > 0, rectangle())
    for name, where in (("left", rectangle(right=319)), ("right", rectangle(left=320))):
        (number,) = np.unique(part[where])
        assert name in parts[number - 1]


@BOTH_PATHS
def test_normals_are_smooth_and_survive_uneven_and_negative_scale(world, lens):
    pose, radii = rigid(random_rotation(np.random.default_rng(4)), (0.2, 0, 2.5)), (1, 0.6, 0.8)
    world.spawn("egg", shape="sphere", size=(1, 2, 1), scale=(2, -0.6, 1.6), pose=pose)
    frame = world.capture(camera_with(lens), ["normal", "object_coords", "instance"])
    points, normals = (frame[name][frame.mask("egg")] for name in ("object_coords", "normal"))
    np.testing.assert_allclose(np.linalg.norm(points / radii, axis=1), 0.9985, atol=0.002)
    gradient = points / np.square(radii) @ pose[:3, :3].T
    cosines = (normals * gradient).sum(axis=1) / np.linalg.norm(gradient, axis=1)
    assert np.percentile(cosines, 2) > np.cos(np.radians(0.5))  # Flat facets are up to 4 off.
    assert cosines.min() > np.cos(np.radians(6))
    np.testing.assert_allclose(np.linalg.norm(normals, axis=1), 1, atol=1e-6)


@BOTH_PATHS
def test_the_inside_of_a_shape_has_normals_that_face_the_camera(world, lens):
    world.spawn("dome", shape="sphere", size=(6, 6, 6))
    camera = camera_with(lens)
    np.testing.assert_allclose(world.capture(camera, "normal")["normal"], -rays(camera)[1], 0, 2e-3)


@BOTH_PATHS
def test_object_coords_come_after_unit_axis_and_scale(world, lens):
    mesh = {**QUAD, "vertices": np.add(QUAD["vertices"], (0, 0, 0.5)) * 1000}
    pose = rigid(np.array([(1, 0, 0), (0, 0, 1), (0, -1, 0)]), (0.1, 0, 0.5))
    world.spawn("card", mesh=mesh, unit="mm", up_axis="y", scale=(2, 3, 1), pose=pose)
    frame = world.capture(camera := camera_with(lens), LABELS, object_info="visible")
    card = frame.objects["card"]
    points = frame["object_coords"][card.mask]
    np.testing.assert_allclose(card.bounds, [(-1, -1.5, -0.5), (1, -1.5, 0.5)], atol=1e-6)
    np.testing.assert_allclose(points[:, 1], -1.5, atol=1e-6)
    seen = (rays(camera)[1] * frame["distance"][..., None])[card.mask]
    np.testing.assert_allclose(to_camera(camera, moved(pose, points)), seen, atol=1e-5)


def test_object_coords_and_normals_follow_an_animated_surface(world, tmp_path):
    card = Card()
    card.animate("rotation", [0, 1], [(0, 0, 0, 1), (*y_up((0.5**0.5, 0, 0)), 0.5**0.5)])
    world.spawn("card", model=card.save(tmp_path), animation=0)
    world.configure(time=0.5)
    frame = world.capture(ABOVE, LABELS)
    where, shrink = frame.mask("card"), frame["depth"] / 4
    expected = np.stack([X * shrink, Y * shrink, Y * shrink], axis=-1)
    np.testing.assert_allclose(frame["object_coords"][where], expected[where], atol=1e-5)
    np.testing.assert_allclose(frame["normal"][where] - (0, 0.5**0.5, -(0.5**0.5)), 0, atol=1e-3)


def test_disparity_leads_to_the_same_point_in_the_right_camera(world):
    _, camera = cluttered(world, "plain")
    left, right = camera.stereo(0.3)
    frame = world.capture(left, ["disparity", "flow", "depth"], flow_camera=right)
    assert np.array_equal(frame["disparity"] > 0, frame["depth"] > 0)
    np.testing.assert_allclose(frame["flow"], frame["disparity"][..., None] * (-1, 0), atol=1e-4)
    with raises("invalid_argument", "baseline"):
        world.capture(camera, "disparity")
    with raises("invalid_argument", "pinhole"):
        world.capture(camera_with("barrel").stereo(0.1), "disparity")


def test_every_pass_survives_png_and_zstd(world):
    objects, camera = cluttered(world, "wide fisheye")
    world.update({entry["name"]: {"label": entry["shape"]} for entry in objects})
    passes = (*LABELS, "flow", "flow_visible", "rgb_noisy", "depth_noisy")
    options = {"flow_camera": camera_with("fisheye", pose=camera.pose)}
    raw = world.capture(camera, passes, **options)
    zstd = world.capture(camera, passes, compression="zstd", **options)
    png = world.capture(camera, passes, encoding="png", depth_unit=5e-5, **options)
    assert (raw["semantic"].dtype, raw["flow_visible"].dtype) == (np.uint16, bool)
    assert (raw["depth"] < 0).any() and (raw["distance"] > 65_535 * 5e-5).any()
    for name, array in raw.items():
        assert array.tobytes() == zstd[name].tobytes(), name
        assert array.dtype == zstd[name].dtype == png[name].dtype, name
        if name in ("depth", "distance", "depth_noisy"):
            fits = (array > 0) & (array < 65_535.5 * 5e-5)
            np.testing.assert_allclose(png[name], array * fits, atol=2.6e-5)
        else:
            np.testing.assert_array_equal(png[name], array, name)
    file = np.frombuffer(png.encoded("flow_visible"), np.uint8)
    assert np.array_equal(cv2.imdecode(file, cv2.IMREAD_UNCHANGED), 255 * raw["flow_visible"])
    with raises("invalid_argument", "normal"):
        world.capture(camera, "normal", encoding={"normal": "png"})


def test_streams_carry_the_new_passes_and_truth(world):
    objects, camera = cluttered(world, "fisheye")
    world.update({objects[1]["name"]: {"label": "thing"}})
    options = {"object_info": "amodal", "only_labelled": True, "object_masks": "png"}
    still = world.capture(camera, LABELS, **options)
    with world.stream(camera, [*LABELS[:-2], "rgb_noisy"], fps=100, **options) as frames:
        first, second = frames.get(), frames.get()
    assert_same_pixels(second, still, LABELS[:-2])
    assert second.labels == ["thing"] and list(second.objects) == ["thing1"]
    assert second.objects["thing1"].png == still.objects["thing1"].png
    assert (first["rgb_noisy"] != second["rgb_noisy"]).any()
    with raises("invalid_argument", "flow"):
        world.stream(camera, "flow")
    with raises("invalid_argument", "lidar"):
        world.stream(camera_with("lidar"), adaptive=True)
    with raises("invalid_argument", "present"):
        world.stream(camera, at=world.hold())


@each_lens("prism", "wide fisheye", "orthographic", "panorama")
def test_an_adaptive_stream_reports_the_lens_that_it_drew_with(world, lens):
    world.spawn("room", shape="box", size=(8, 8, 8))
    small = camera_with(lens)
    K = [[10, 0, 4.5], [0, 10, 4.5], [0, 0, 1]] @ small.K
    camera = camera_with(lens, width=10 * small.width, height=10 * small.height, K=K)
    with world.stream(camera, "object_coords", adaptive=True, coverage=0, facing=0) as frames:
        frame = frames.get()
    origins, directions = rays(frame.camera)
    aside = np.cross(frame["object_coords"] - origins, directions)
    assert np.nanmax(np.abs(aside)) < 1e-5 and frame.camera.width < camera.width
    ratio = frame.camera.width / camera.width
    assert frame.camera.K[0, 2] + 0.5 == pytest.approx((K[0, 2] + 0.5) * ratio)


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"passes": "normals"}, "normal"),
        ({"passes": []}, "passes"),
        ({"passes": "flow"}, "flow_to"),
        ({"passes": "flow", "flow_camera": [TINY, TINY]}, "flow_cameras"),
        ({"passes": "flow", "flow_camera": camera_with("lidar")}, "lidar"),
        ({"flow_camera": TINY}, "flow"),
        ({"at": 1}, "hold"),
        ({"object_info": "all"}, "amodal"),
        ({"object_info": True}, "object_info"),
        ({"object_masks": "png"}, "object_info"),
        ({"only_labelled": True}, "object_info"),
        ({"object_info": "visible", "object_masks": ["jpeg"]}, "jpeg"),
        ({"noise": {"seed": 1}}, "noisy"),
        ({"passes": "rgb_noisy", "noise": {"sead": 1}}, "seed"),
        ({"passes": "rgb_noisy", "noise": {"seed": -1}}, "seed"),
        ({"passes": "rgb_noisy", "noise": {"shot": -1}}, "shot"),
        ({"passes": "rgb_noisy", "noise": 0.1}, "noise"),
        ({"passes": "depth_noisy", "noise": {"edge_dropout": 2}}, "edge_dropout"),
        ({"passes": "depth_noisy", "noise": {"min_depth": 3, "max_depth": 2}}, "min_depth"),
        ({"passes": "depth_noisy", "encoding": {"depth_noisy": "jpeg"}}, "jpeg"),
    ],
)
def test_a_wrong_request_names_its_cause(world, options, named):
    with raises("invalid_argument", named):
        world.capture(TINY, **options)


def test_any_value_in_any_new_place_gets_an_answer(server):
    random = np.random.default_rng(5)
    odd = [None, True, 0, -1, 0.5, 3, 90, 1e-300, 1e-6, 1e9, -1e9, 1e308, "", "box", [], {}, [[]]]
    box = {"name": "box", "shape": "box", "position": [0, 0, 1], "scale": [1, 1, 1], "label": "a"}
    scene = {"labels": ["b"], "objects": [{**box, "keypoints": {"k": [0, 0, 0]}}]}
    noise = {"seed": 1, "read": 0, "baseline": 1, "disparity_step": 1, "grazing_deg": 9}
    options = {"object_info": "amodal", "object_masks": ["png", "polygon"], "noise": noise}
    cameras = [
        {**keys, "width": 9, "height": 9, "parent": "box", "position": [0, 0, -1], "near": 0.1}
        for keys in json.loads(json.dumps(list(LENSES.values())))
    ]
    answered = 0
    with RawClient(server.address) as raw:
        world = raw.open_world(scene)
        for first, second in random.choice(cameras, (250, 2)):
            capture = {"cameras": [first], "flow_cameras": [second], "only_labelled": True}
            capture.update(options, passes=["normal", "flow_visible", "depth_noisy"])
            load, capture = copy.deepcopy([scene, capture])
            spots = [*places(load), *places(capture)]
            container, key = spots[random.integers(len(spots))]
            container[key] = odd[random.integers(len(odd))]
            raw.ask("world.load", world=world, scene=load)
            reply = raw.ask("capture", world=world, **capture)
            code = reply.get("error", {}).get("code")
            assert code not in ("internal", "render_failed"), (load, capture)
            answered += code is None
    assert answered > 25


@pytest.mark.once
def test_a_20_megapixel_camera_has_object_truth(world):
    world.spawn("card", shape="plane", size=(1, 0.5), position=(0, 0, 2))
    camera = Camera(5472, 3648, K=[[4000, 0, 2735.5], [0, 4000, 1823.5], [0, 0, 1]])
    truth = world.capture(camera, [], object_info="visible").objects["card"]
    assert truth.box == (1736, 1324, 2000, 1000)


@pytest.mark.parametrize(
    "camera",
    [
        Camera(34, 17, lens="equirectangular"),
        Camera(21, 21, lens="fisheye", fov_x_deg=189),
        Camera(21, 21, lens="fisheye", fov_x_deg=189.00001, distortion=(1e-9, 0, 0, 0)),
        lidar([90, 0, -30], 18),
    ],
)
def test_a_cloud_has_the_points_at_right_angles_to_the_axis(world, camera):
    world.spawn("room", shape="box", size=(4, 4, 4))
    assert (np.abs(camera.rays("camera")[1][..., 2]) < 1e-6).any()
    frame = world.capture(
        camera, ["depth", "depth_noisy"], noise={"disparity_step": 0, "edge_dropout": 0}
    )
    for source in frame:
        points = frame.point_cloud(source=source).points
        assert len(points) == camera.width * camera.height
        np.testing.assert_allclose(np.abs(points).max(axis=1), 2, rtol=1e-5)
    with raises("invalid_argument", "distance"):
        world.capture(camera, encoding="png", depth_unit=0.001).point_cloud()


@pytest.mark.threads
@pytest.mark.own_devices
def test_labels_are_the_same_when_threads_share_a_capture(tmp_path):
    passes = ["normal", "flow", "flow_visible", "seen_instance", "seen_depth", "depth_noisy"]
    here, there = (Camera(800, 600, eye=(x, -2.5, 1.5), target=(0, 0, 0.4)) for x in (1, 0))
    results = []
    for workers in (1, 2):
        with launch(device="cpu", workers=workers, timeout=120) as server:
            world = server.world()
            world.load(scene_with("surfaces", tmp_path))
            options = {"flow_camera": there, "object_info": "amodal", "noise": {"seed": 1}}
            frame = world.capture(here, passes, **options)
            assert frame["flow_visible"].any() and len(frame.objects) > 2
            truths = [(o.amodal_rle, o.canvas_pixels) for o in frame.objects.values()]
            results.append([truths, *(frame[name].tobytes() for name in passes)])
    assert results[0] == results[1]
