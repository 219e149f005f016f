"""Per-object truth, against ray casting, wider captures and pycocotools."""

import cv2
import numpy as np
import pytest
from pycocotools import mask as coco

from lenscast import Camera
from oracle import lenses
from oracle.lenses import LENSES, camera_with, cluttered, each_lens, moved, project
from oracle.raycast import rigid, triangles_of
from support import CAMERA, SQUARE, TINY, WALL, pinhole, raises
from support.jointed_arm import ELBOW, arm
from support.stage import ABOVE

pytestmark = pytest.mark.filterwarnings("ignore:__array__:DeprecationWarning")  # pycocotools's.


def decoded(png):
    return cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_UNCHANGED)


def assert_describes(mask, pixels, box, rle, png):
    encoded = coco.encode(np.asfortranarray(mask, np.uint8))
    assert rle == {"size": encoded["size"], "counts": encoded["counts"].decode()}
    assert (pixels, list(box)) == (coco.area(encoded), coco.toBbox(encoded).tolist())
    assert np.array_equal(decoded(png), 255 * mask)


def assert_masks(frame):
    for name, truth in frame.objects.items():
        assert np.array_equal(truth.mask, frame.mask(name))
        assert_describes(truth.mask, truth.pixels, truth.box, truth.rle, truth.png)
        amodal = (truth.amodal_pixels, truth.amodal_box, truth.amodal_rle, truth.amodal_png)
        assert_describes(truth.amodal_mask, *amodal)
        assert truth.amodal_mask[truth.mask].all()
        assert truth.visible_fraction == pytest.approx(truth.pixels / truth.amodal_pixels)
        if truth.pixels:
            ring = coco.frPyObjects([truth.polygon.ravel().tolist()], *truth.mask.shape)
            assert np.array_equal(coco.decode(ring)[..., 0], truth.mask), name


def everything(world, camera):
    masks = ["png", "polygon"]
    return world.capture(camera, "instance", object_info="amodal", object_masks=masks)


@each_lens(*(name for name in LENSES if name not in ("lidar", "pincushion", "rational")))
def test_masks_poses_and_boxes_are_those_of_the_geometry(world, lens):
    objects, camera = cluttered(world, lens, 3)
    frame = everything(world, camera)
    assert_masks(frame)
    assert [truth.id for truth in frame.objects.values()] == sorted(
        frame.ids[name] for name in frame.objects
    )
    for entry in objects:
        alone, truth = lenses.cast([entry], camera).instance > 0, frame.objects.get(entry["name"])
        assert (
            np.count_nonzero(alone != (truth.amodal_mask if truth else False))
            <= (lens == "plain") * 2
        )
        if truth:
            np.testing.assert_allclose(camera.pose @ truth.pose_in_camera, entry["pose"], atol=1e-9)
            local = moved(np.linalg.inv(entry["pose"]), triangles_of(entry).reshape(-1, 3))
            np.testing.assert_allclose(
                truth.bounds, [local.min(axis=0), local.max(axis=0)], 0, 1e-6
            )
            corner = [truth.bounds[1, 0], truth.bounds[1, 1], truth.bounds[0, 2]]
            np.testing.assert_allclose(truth.box_3d[3], moved(truth.pose_in_camera, corner))
            known = np.isfinite(truth.box_3d_pixels[:, 0])
            assert np.array_equal(known, np.isfinite(camera.project(truth.box_3d, "camera")[:, 0]))
            if known.any():
                expected = project(camera, truth.box_3d[known])
                np.testing.assert_allclose(truth.box_3d_pixels[known], expected, 1e-6, 1e-4)


@pytest.mark.parametrize(("seed", "share"), [(0, 0.1), (1, 0.5), (2, 0.6), (3, 0.9), (4, 1)])
def test_masks_of_any_shape_are_encoded_exactly(world, seed, share):
    """Holes, islands in holes, and pixels that touch only at a corner."""
    pattern = np.random.default_rng(seed).random((23, 31)) < share
    corners = np.argwhere(pattern)[:, None, ::-1] + [(0, 0), (1, 0), (1, 1), (0, 1)] - 0.5
    vertices = np.column_stack([corners.reshape(-1, 2), np.ones(corners.size // 2)])
    faces = 4 * np.arange(len(corners))[:, None, None] + [(0, 1, 2), (0, 2, 3)]
    world.spawn("lace", mesh={"vertices": vertices, "faces": faces.reshape(-1, 3)})
    frame = everything(world, Camera(31, 23, K=np.eye(3)))
    assert np.array_equal(frame.objects["lace"].mask, pattern)
    assert_masks(frame)


def test_long_runs_are_encoded_exactly(world):
    world.spawn("square", **SQUARE)
    world.spawn("wall", **WALL)
    assert_masks(everything(world, CAMERA))


@pytest.mark.parametrize("zoom", [1, 5])
@each_lens("plain", "orthographic")
def test_what_is_outside_equals_a_wider_capture_of_the_object_alone(client, world, lens, zoom):
    K = np.diag([zoom, zoom, 1]) @ camera_with(lens).K
    width, height = 96 * zoom, 72 * zoom
    camera = camera_with(lens, width=width, height=height, K=K)
    canvas = camera_with(
        lens, width=3 * width, height=3 * height, K=K + np.outer((width, height, 0), (0, 0, 1))
    )
    side = 2.3 if lens == "orthographic" else 1.7
    things = {
        "ball": {"shape": "sphere", "size": (2, 1.5, 1), "position": (side, 0.3, 3)},
        "rod": {"shape": "capsule", "size": (0.3, 0.3, 2), "position": (-side, -1.2, 3)},
        "crate": {"shape": "box", "position": (0.2, 1.6, 3)},
        "whole": {"shape": "cylinder", "position": (0, 0, 4)},
    }
    for name, keys in things.items():
        world.spawn(name, rpy_deg=(70, 20, 40), **keys)
    for name, truth in world.capture(camera, [], object_info="amodal").objects.items():
        alone = client.world()
        alone.spawn(name, rpy_deg=(70, 20, 40), **things.pop(name))
        wide = alone.capture(canvas, "instance").mask(name)
        inside = wide[height:-height, width:-width]
        slack = 2 + 0.001 * wide.sum()
        assert np.count_nonzero(truth.amodal_mask != inside) <= slack
        assert abs(truth.canvas_pixels - wide.sum()) <= slack
        box = np.subtract(cv2.boundingRect(wide.view(np.uint8)), (width, height, 0, 0))
        assert truth.canvas_box == tuple(box)
        assert truth.truncation == pytest.approx(1 - inside.sum() / wide.sum(), abs=0.003)
        assert (truth.truncation == 0) == (name == "whole")
    assert not things


def test_the_canvas_counts_specks_far_from_the_rest(world):
    places = np.random.default_rng(0).integers((-200, -150), (400, 300), (60, 2))
    places = np.unique([(100, 75), *places], axis=0)
    corners = places[:, None] + np.array([(-0.3, -0.3), (0.3, -0.3), (0, 0.3)])
    vertices = np.column_stack([corners.reshape(-1, 2), np.ones(corners.size // 2)])
    faces = np.arange(len(vertices)).reshape(-1, 3)
    world.spawn("specks", mesh={"vertices": vertices, "faces": faces})
    specks = world.capture(Camera(200, 150, K=np.eye(3)), [], object_info="amodal").objects[
        "specks"
    ]
    assert specks.canvas_pixels == len(places)
    assert specks.canvas_box == (*places.min(axis=0), *(np.ptp(places, axis=0) + 1))
    assert specks.truncation == pytest.approx(1 - specks.pixels / len(places))


def test_truncation_reaches_beyond_the_canvas(world):
    world.spawn("strip", shape="plane", size=(2.56 * 10, 0.4), position=(0, 0, 2))
    world.spawn("floor", shape="plane", size=(50, 50), position=(0, 1, 0), rpy_deg=(90, 0, 0))
    strip, floor = world.capture(CAMERA, [], object_info="amodal").objects.values()
    assert (strip.canvas_pixels, strip.canvas_box) == (192_000, (-640, 190, 1920, 100))
    assert strip.truncation == pytest.approx(0.9, abs=0.002)
    assert floor.canvas_box == (-640, 260, 1920, 700) and 0.99 < floor.truncation <= 1


@pytest.mark.parametrize(
    ("keys", "angle", "share"),
    [
        ({"lens": "equirectangular"}, 180, 0),
        ({"lens": "equirectangular", "fov_x_deg": 120}, 60, 0.5),
        ({"lens": "fisheye", "fov_x_deg": 200}, 100, 0.48),
        ({"lens": "fisheye", "fov_x_deg": 200}, 40, 0),
        ({"lens": "fisheye", "fov_x_deg": 200, "max_angle_deg": 60}, 60, 0.51),
    ],
)
def test_wide_lenses_estimate_truncation_by_solid_angle(world, keys, angle, share):
    position = 4 * np.array([np.sin(np.radians(angle)), 0, np.cos(np.radians(angle))])
    world.spawn("ball", shape="sphere", position=position)
    ball = world.capture(Camera(120, 90, **keys), [], object_info="amodal").objects["ball"]
    assert ball.truncation == pytest.approx(share, abs=0.04 * share)
    assert ball.canvas_pixels is ball.canvas_box is None


def test_amodal_masks_keep_cut_outs_and_the_near_plane(world):
    holes = np.kron([[(9, 9, 9, 0), (9, 9, 9, 255)]], np.ones((64, 64, 1), int))
    world.spawn("cover", **{**WALL, "position": (0, 0, 1.6)})
    world.spawn("lace", **SQUARE, texture=holes)
    world.spawn("ramp", shape="plane", size=(3, 0.5), position=(0, 0.6, 2), rpy_deg=(0, 50, 0))
    world.spawn("ghost", **SQUARE, visible=False)
    camera = pinhole(near=1.5, far=2.5)
    covered = world.capture(camera, [], object_info="amodal").objects
    world.remove("cover")
    bare = world.capture(camera, "instance")
    assert list(covered) == ["cover", "lace", "ramp"]
    for name in ("lace", "ramp"):
        assert np.count_nonzero(covered[name].amodal_mask != bare.mask(name)) <= 3


@each_lens("plain", "barrel")
def test_resting_on_a_floor_hides_nothing(world, lens):
    random = np.random.default_rng(0)
    world.spawn("floor", shape="box", size=(9, 9, 1), position=(0, 0, -0.5))
    for shape in ("box", "cylinder", "sphere"):
        world.spawn("thing", shape=shape, position=(0, 0, 0.5))
        eyes = np.c_[random.normal(0, 1.5, (8, 2)), random.uniform(1.5, 2.5, 8)]
        cameras = [camera_with(lens, eye=eye, target=(0, 0, 0.5)) for eye in eyes]
        frames = world.capture(cameras, [], object_info="amodal")
        assert [frame.objects["thing"].visible_fraction for frame in frames] == [1] * 8
        world.remove("thing")


def test_depth_pixels_count_the_depth_as_it_was_sent(world):
    world.spawn("square", **SQUARE)
    world.spawn("cover", shape="plane", size=(0.2, 0.3), position=(-0.1, 0, 1))

    def count(passes, **options):
        frame = world.capture(CAMERA, passes, object_info="amodal", **options)
        return frame.objects["square"].depth_pixels

    assert count("depth") == 10_000
    assert count("depth", encoding="png", depth_unit=2e-5) == 5000
    assert count(["depth", "depth_noisy"], noise={"min_depth": 1.5, "edge_dropout": 0}) == 5000


@each_lens("plain", "barrel", "fisheye", "orthographic")
def test_keypoints_are_seen_covered_or_outside(world, lens):
    points = {
        "front": ((0.1, 0.2, -0.5), 2),
        "corner": ((0.5, 0.5, -0.5), 2),
        "just under": ((0.1, 0.2, -0.48), 2),
        "in the air": ((0.9, 0, 0), 2),
        "middle": ((0, 0.2, 0), 1),
        "back": ((0.1, 0.2, 0.5), 1),
        "behind the pane": ((-0.3, -0.3, -0.5), 1),
        "aside": ((30, 0, 0), 0),
        "behind the camera": ((0, 0.1, -9), 0),
    }
    keypoints = {name: point for name, (point, _) in points.items()}
    camera = camera_with(lens, position=(5, 0, 0))
    world.spawn("box", shape="box", position=(5, 0, 3), scale=(2, 1, 1), keypoints=keypoints)
    world.spawn("pane", shape="plane", size=(0.4, 0.4), position=(4.4, -0.3, 2.49))
    found = world.capture(camera, [], object_info="visible").objects["box"].keypoints
    assert {name: point.visibility for name, point in found.items()} == {
        name: visibility for name, (_, visibility) in points.items()
    }
    for name, (position, pixel, visibility) in found.items():
        expected = np.add(np.multiply(keypoints[name], (2, 1, 1)), (0, 0, 3))
        np.testing.assert_allclose(position, expected, atol=1e-9)
        if visibility:
            np.testing.assert_allclose(pixel, project(camera, expected), atol=1e-4)
    assert np.isnan(found["behind the camera"].pixel).all() == (lens != "orthographic")


def test_keypoints_can_be_changed_and_are_checked(world):
    world.spawn("wall", **WALL, keypoints={"a": (0, 0, 0)})
    for keypoints in ({'"é\\': (1, 0, 0)}, {str(n): (0, 0, 0) for n in range(1024)}, None):
        world.update({"wall": {"keypoints": keypoints}})
        found = world.capture(TINY, object_info="visible").objects["wall"].keypoints
        assert list(found) == list(keypoints or ())
    for wrong in ({"a": (1, 2)}, [(0, 0, 0)], {"": (0, 0, 0)}):
        with raises("invalid_argument", "keypoint"):
            world.update({"wall": {"keypoints": wrong}})
    for names, limit in ((map(str, range(1025)), "1,?024"), (["a" * 64], "63")):
        with raises("limit_exceeded", limit):
            world.update({"wall": {"keypoints": dict.fromkeys(names, (0, 0, 0))}})


def test_bounds_follow_animation(world, tmp_path):
    world.spawn("arm", model=arm().save(tmp_path), animation={"clip": 0, "loop": False})
    world.configure(time=1)
    truth = world.capture(ABOVE, [], object_info="amodal").objects["arm"]
    np.testing.assert_allclose(truth.bounds - ELBOW, [(-1.2, -0.2, 0), (0.2, 1.2, 0)], atol=1e-5)
    assert truth.box == truth.amodal_box == (25, 20, 35, 35)


def test_names_and_labels_are_those_of_the_frames_revision(world):
    names = ["1", "a b", "21", *(f"ü{n}" for n in range(297))]
    tiles = [
        {"name": name, "shape": "plane", "pose": rigid(None, (index, 0, 1)), "label": None}
        for index, name in enumerate(names)
    ]
    world.load({"objects": tiles})
    world.update({name: {"label": "tile"} for name in names[:3]})
    camera = Camera(300, 1, K=np.eye(3))
    all_of_them = world.capture(camera, [], object_info="visible")
    world.remove("1")
    world.spawn(**{**tiles[0], "label": "new"})
    labelled = world.capture(camera, [], object_info="visible", only_labelled=True).objects
    assert [(n, o.id, o.box[0]) for n, o in all_of_them.objects.items()] == list(
        zip(names, range(1, 301), range(300))
    )
    assert {name: (o.id, o.label) for name, o in labelled.items()} == {
        "a b": (2, "tile"),
        "21": (3, "tile"),
        "1": (301, "new"),
    }
    assert labelled["1"].amodal_mask is labelled["1"].png is None
    with raises("not_found", "object_info"):
        _ = world.capture(TINY).objects


def test_bounds_hold_the_hair(world):
    strands = [[(0, 0, 0), (0.9, 0, 0)], [(0, 0, 0), (0, 0, -0.8)]]
    world.spawn("brush", shape="box", position=(0, 0, 3), groom={"strands": strands})
    bounds = world.capture(TINY, object_info="visible").objects["brush"].bounds
    np.testing.assert_allclose(bounds, [(-0.5, -0.5, -0.8), (0.9, 0.5, 0.5)], atol=0.002)


def test_an_amodal_mask_reaches_under_a_tied_face(world):
    world.spawn("square", **SQUARE)
    world.spawn("decal", shape="plane", size=(0.2, 0.2), position=(0, 0, 2.000003))
    square = world.capture(CAMERA, [], object_info="amodal").objects["square"]
    assert (square.pixels, square.amodal_pixels) == (7500, 10_000)


def test_slight_distortion_hardly_changes_truncation(world):
    world.spawn("plank", shape="plane", size=(2, 0.6), position=(1.28, 0, 2))
    frame = world.capture(pinhole(distortion=(1e-6, 0, 0, 0)), [], object_info="amodal")
    assert frame.objects["plank"].truncation == pytest.approx(0.5, abs=0.03)
