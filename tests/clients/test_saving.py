"""Frames as files, read back by OpenCV and NumPy, and as pictures for people."""

import io
import json
from unittest.mock import Mock

import cv2
import numpy as np
import pytest
from PIL import Image

from lenscast import Camera
from lenscast._frame.runs import Runs
from oracle.lenses import camera_with, cluttered
from support import CAMERA, FLAT_LIGHT, ROOT, SQUARE, TINY, raises, rectangle

pytestmark = pytest.mark.once

PASSES = [
    *("rgb", "rgb_noisy", "instance_color", "flow", "flow_visible", "normal", "object_coords"),
    *("depth", "depth_noisy", "distance", "instance", "semantic", "part"),
]


def read(path):
    if path.suffix == ".npy":
        return np.load(path)
    if path.suffix == ".flo":
        flow = cv2.readOpticalFlow(str(path))
        assert np.isfinite(flow).all()
        return np.where(np.abs(flow) > 1e9, np.nan, flow)
    image = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED)
    return image[..., ::-1] if image.ndim == 3 else image


def strict_json(path):
    return json.loads(path.read_text(encoding="utf-8"), parse_constant=pytest.fail)


def test_every_pass_is_saved_without_loss(world, tmp_path):
    objects, camera = cluttered(world, "wide fisheye")
    world.update({o["name"]: {"label": "é", "keypoints": {"k": (0, 0, 9)}} for o in objects[::2]})
    there = camera_with("plain", pose=camera.pose)
    frame = world.capture(camera, PASSES, flow_camera=there, object_info="amodal")
    assert np.isnan(frame["flow"]).any()
    frame.save(folder := tmp_path / "new" / "a.b", depth_unit=5e-5)
    record = strict_json(folder / "frame.json")
    assert Camera(**record["camera"]) == frame.camera and list(record["passes"]) == list(frame)
    assert [entry["rle"] for entry in record["objects"]] == [o.rle for o in frame.objects.values()]
    for name, saved in record["passes"].items():
        array = frame[name] * (255 if name == "flow_visible" else 1)
        np.testing.assert_array_equal(read(folder / saved["file"]), array, name)
        assert ("png" in saved) == (name in PASSES[7:])
        if "png" in saved:
            steps, unit = read(folder / saved["png"]), saved.get("png_unit", 1)
            lost = (array < 0) | (array > 65_535.5 * unit) | ((array > 0) & (array < unit / 2))
            assert steps.dtype == np.uint16 and saved.get("png_lost_pixels", 0) == lost.sum()
            assert np.abs(steps * unit - array * ~lost).max() <= 0.501 * unit
    assert record["passes"]["distance"]["png_lost_pixels"] > 0
    with raises("invalid_argument", "depth_unit"):
        frame.save(folder, depth_unit=0)


def test_frame_json_keeps_its_first_format(world, tmp_path):
    world.spawn("card", **SQUARE, label="paper", keypoints={"pin": (0, 0, 0), "rear": (0, 0, -3)})
    camera = Camera(4, 4, K=[[8, 0, 1.5], [0, 8, 1.5], [0, 0, 1]], baseline=0.25)
    world.capture(camera, ["depth", "disparity", "instance"], object_info="amodal").save(tmp_path)
    saved = json.loads(
        (tmp_path / "frame.json").read_text(), parse_float=lambda n: round(float(n), 5)
    )
    assert saved == strict_json(ROOT / "tests" / "fixtures" / "frame-1.json")
    assert read(tmp_path / "disparity.png")[1, 1] == 256


@pytest.mark.parametrize(
    "options", [{"passes": ["rgb", "instance"]}, {"passes": "rgb", "object_info": "visible"}]
)
def test_a_preview_has_masks_boxes_and_names(world, options):
    world.configure(lights=FLAT_LIGHT)
    world.spawn("square", **SQUARE, color=(0, 0, 0))
    picture = np.array(world.capture(CAMERA, **options).preview()).astype(int)
    assert np.array_equal(picture.any(axis=-1), rectangle())
    border = rectangle() & ~rectangle(271, 368, 191, 288)
    assert (picture[border].max(axis=-1) == 255).all()
    assert 50 < picture[200, 280].max() < 120
    assert (picture[230:250, 295:345].min(axis=-1) > 180).sum() > 20


def test_a_preview_draws_accented_letters_and_not_one_box_for_all(world):
    def preview(name):
        world.load({"objects": [{"name": name, **SQUARE}]})
        return world.capture(CAMERA).preview()

    assert preview("é") != preview("ü")
    assert preview("é") == preview("e\u0301")  # As macOS names files.


@pytest.mark.parametrize("empty", [False, True])
def test_a_frame_shows_itself_whatever_its_passes(world, empty):
    _, camera = cluttered(world, "plain", baseline=0.1)
    if empty:
        world.load({})
    there = camera.stereo(0.1)[1]
    for name in [*PASSES, "disparity"]:
        frame = world.capture(camera, name, flow_camera=there if "flow" in name else None)
        sheet = np.array(Image.open(io.BytesIO(frame._repr_png_())))
        assert sheet.shape == (508, 640, 3)
        assert empty or name == "semantic" or sheet[28:].std(axis=(0, 1)).max() > 5, name
    for odd in (TINY, Camera(1, 900), camera_with("lidar")):
        frame = world.capture(odd, [], object_info="visible")
        assert frame.sheet().height > 28 and frame.preview().width % odd.width == 0


def test_a_saved_png_reaches_every_value(world, tmp_path):
    world.spawn("near", shape="plane", size=(0.01, 0.01), position=(0, 0, 0.05))
    world.spawn("far", shape="plane", size=(9000, 9000), position=(0, 0, 9000))
    frame = world.capture(Camera(64, 48, baseline=0.5), ["depth", "distance", "disparity"])
    frame.save(tmp_path)
    for name, saved in strict_json(tmp_path / "frame.json")["passes"].items():
        steps, unit = read(tmp_path / saved["png"]), saved["png_unit"]
        assert np.array_equal(steps > 0, frame[name] > 0) and steps.max() > 40_000
        assert np.abs(steps * unit - frame[name]).max() < unit
        assert list(Image.open(tmp_path / saved["png"]).info.values()) == [str(unit)]
    world.spawn("room", shape="box")
    world.capture(Camera(8, 4, lens="equirectangular"), "depth").save(tmp_path)
    assert sorted(contents(tmp_path)) == ["depth.npy", "frame.json"]  # A PNG has no negatives.


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def test_a_frame_replaces_an_earlier_one_and_nothing_else(world, tmp_path):
    whole, picture = world.capture(TINY), world.capture(TINY, "rgb")
    whole.save(tmp_path)
    (tmp_path / "normal.npy").write_text("mine")
    picture.save(tmp_path)
    assert sorted(contents(tmp_path)) == ["frame.json", "normal.npy", "rgb.png"]
    for name in ("depth.png", "frame.json"):
        (tmp_path / name).write_text("{}")
        before = contents(tmp_path)
        with raises("invalid_argument", "would be overwritten"):
            whole.save(tmp_path)
        assert contents(tmp_path) == before


def test_a_record_cannot_have_files_elsewhere_removed(world, tmp_path):
    frame, folder = world.capture(TINY, "rgb"), tmp_path / "frame"
    frame.save(folder)
    (tmp_path / "mine.png").write_text("mine")
    record = strict_json(folder / "frame.json")
    (folder / "frame.json").write_text(json.dumps({**record, "extras": ["../mine.png"]}))
    frame.save(folder)
    assert (tmp_path / "mine.png").exists()


def test_a_save_that_was_cut_short_can_be_done_again(world, tmp_path, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(OSError):
        patch.setattr("pathlib.Path.replace", Mock(side_effect=OSError))
        world.capture(TINY).save(tmp_path)
    assert "depth.npy" in contents(tmp_path) and "frame.json" not in contents(tmp_path)
    world.capture(TINY, "rgb").save(tmp_path)
    assert sorted(contents(tmp_path)) == ["frame.json", "rgb.png"]


def test_clouds_and_worlds_replace_only_their_own_kind(world, tmp_path):
    cloud = world.capture(TINY, ["rgb", "depth", "normal", "instance", "semantic"]).point_cloud()
    scan = "ply\nformat ascii 1.0\nelement vertex 0\nend_header\n"
    for thing, name, text in ((cloud, "a.ply", scan), (world, "scene.json", "{}")):
        for _ in range(2):
            thing.save(tmp_path / name)
        (tmp_path / name).write_text(text)
        with raises("invalid_argument", f"{name} would be overwritten"):
            thing.save(tmp_path / name)
        assert (tmp_path / name).read_text() == text


@pytest.mark.parametrize("seed", range(5))
def test_runs_give_the_boxes_and_colours_that_pixels_do(seed):
    random = np.random.default_rng(seed)
    image = random.choice([0, 3, 7, 2**31], random.integers(1, 9, 2)).repeat(seed + 1, axis=1)
    runs = Runs(image.astype(np.uint32))
    assert np.array_equal(runs.painted(runs.ids), image)
    places = {number: np.argwhere(image == number)[:, ::-1] for number in {*image.flat} - {0}}
    order = sorted(places, key=lambda number: (-len(places[number]), number))[:2]
    boxes = [(number, [*places[number].min(0), *places[number].max(0)]) for number in order]
    assert list(runs.largest(2).items()) == boxes
