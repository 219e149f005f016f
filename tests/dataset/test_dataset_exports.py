"""Exports of scenes whose right answers can be worked out by hand."""

import cv2
import numpy as np
import pytest
from pycocotools.coco import COCO

from lenscast import dataset
from support import CAMERA, raises, rectangle, write_card
from support.sets import read_json, write_boxes

pytestmark = pytest.mark.filterwarnings("ignore:__array__:DeprecationWarning")

SCENE = "bop/train/000000"
AHEAD = {"position": (0, 0, 2)}


def cover(width, height):
    """At 1 m, where a pixel is 2 mm."""
    return {"shape": "plane", "size": (width / 500, height / 500), "position": (0, 0, 1)}


# For each image: the square's keys, and what else there is.
IMAGES = [
    (AHEAD, None),
    (AHEAD, cover(50, 50)),
    (AHEAD, cover(20, 200)),
    (AHEAD, cover(200, 200)),
    ({"position": (1.28, 0, 2)}, None),
    ({"position": (0.3, 0.3, 300)}, None),
    ({"position": (0, 0, 70)}, {"shape": "plane", "size": (1e4, 1e4), "position": (0, 0, 1000)}),
    (None, None),
]


def generate(server, out, images, unit="m", **options):
    card = out.with_name(f"square-{unit}.obj")
    if unit == "m":
        write_card(card)
    else:
        write_boxes(card, [((0, 0, 0.0005), (0.4, 0.4, 0.001))], 1000)

    def stage(arrangement, _):
        square, other = images[arrangement.index]
        arrangement.objects.clear()
        if square:
            arrangement.add("square", recipe.models[0], **square)
        if other:
            arrangement.objects["other"] = other
        arrangement.cameras[0] = {**CAMERA.to_dict(), **options.get("camera", {})}

    content = {"quality": "plain", "split": [1], "placement": {"mode": "flying"}}
    content.update(objects={"count": 1}, distractors={"count": 0})
    recipe = dataset.Recipe.load(content, models=card, unit=unit, customise=stage)
    keys = {"format": "coco,bop,yolo,yolo-seg", "servers": [server.address], "progress": False}
    return dataset.generate(recipe, out=out, count=len(images), **keys).folder


@pytest.fixture(scope="module")
def squares(server, tmp_path_factory):
    return generate(server, tmp_path_factory.mktemp("squares") / "set", IMAGES)


def test_coco_entries(squares):
    coco = COCO(squares / "coco/annotations/instances_train.json")
    (whole,), (holed,), (halved,), hidden, (cut,), (dot,), _, empty = (
        coco.imgToAnns[number] for number in range(8)
    )
    assert (whole["bbox"], whole["area"]) == ([270, 190, 100, 100], 10000)
    assert (holed["bbox"], holed["area"]) == (whole["bbox"], 7500)
    assert np.array_equal(coco.annToMask(holed), rectangle() & ~rectangle(295, 344, 215, 264))
    assert np.array_equal(coco.annToMask(halved), rectangle() & ~rectangle(310, 329))
    assert (cut["bbox"], cut["truncation"]) == ([590, 190, 50, 100], 0.5)
    assert (dot["bbox"], dot["area"]) == ([320, 240, 1, 1], 1)
    assert hidden == empty == [] and len(coco.imgs) == 8


def test_yolo_rows(squares):
    labels = [(squares / f"yolo/labels/train/{n:06d}.txt").read_text() for n in range(8)]
    assert labels[0] == labels[2] == "0 0.5 0.5 0.15625 0.208333\n"
    assert labels[3] == labels[7] == "" and (squares / "yolo/images/train/000007.png").exists()
    ring = np.loadtxt(squares / "yolo-seg/labels/train/000000.txt")[1:].reshape(-1, 2)
    corners = (ring * (640, 480)).astype(int).tolist()
    assert sorted(corners) == [[270, 190], [270, 290], [370, 190], [370, 290]]


def test_bop_counts_and_boxes(squares):
    infos = read_json(squares / SCENE / "scene_gt_info.json")
    keys = ("bbox_obj", "bbox_visib", "px_count_all", "px_count_valid", "px_count_visib")
    found = {n: [(*(i[key] for key in keys), i["visib_fract"]) for i in infos[n]] for n in infos}
    square = [270, 190, 99, 99]
    assert found["0"] == [(square, square, 10000, 10000, 10000, 1)]
    assert found["3"] == [([-1] * 4, [-1] * 4, 10000, 10000, 0, 0)]
    assert found["4"] == [([590, 190, 99, 99], [590, 190, 49, 99], 10000, 5000, 5000, 0.5)]
    assert found["5"] == [([320, 240, 0, 0], [320, 240, 0, 0], 1, 1, 1, 1)]
    assert found["7"] == []


def depth_mm(folder, number):
    scale = read_json(folder / SCENE / "scene_camera.json")[str(number)]["depth_scale"]
    stored = cv2.imread(str(folder / SCENE / f"depth/{number:06d}.png"), cv2.IMREAD_UNCHANGED)
    return stored * scale


def test_bop_is_in_millimetres_whatever_the_models_unit(squares, server, tmp_path):
    for folder in (squares, generate(server, tmp_path / "set", IMAGES[:1], "mm")):
        (pose,) = read_json(folder / SCENE / "scene_gt.json")["0"]
        assert (pose["cam_t_m2c"], pose["cam_R_m2c"]) == ([0, 0, 2000], np.eye(3).ravel().tolist())
        assert np.array_equal(depth_mm(folder, 0).round(6), 2000 * rectangle())
        assert read_json(folder / "bop/models/models_info.json")["1"]["size_x"] == pytest.approx(
            400
        )
        camera = read_json(folder / SCENE / "scene_camera.json")["0"]
        assert camera["cam_K"] == [500, 0, 319.5, 0, 500, 239.5, 0, 0, 1]


def test_depth_reaches_everything_however_far(squares):
    assert depth_mm(squares, 5)[240, 320] == 300_000
    assert np.unique(depth_mm(squares, 6)).tolist() == [70_000, 1_000_000]


def test_what_is_near_keeps_a_depth_beside_what_is_very_far(server, tmp_path):
    far = {"shape": "plane", "size": (1e5, 1e5), "position": (0, 0, 9000)}
    out = generate(server, tmp_path / "set", [({"position": (0.2, 0, 0.4)}, far)])
    assert np.unique(depth_mm(out, 0)).tolist() == [1000, 9_000_000]


def test_bop_refuses_what_the_users_function_adds(server, tmp_path):
    with raises("invalid_argument", "scale"):
        generate(server, tmp_path / "set", [({**AHEAD, "scale": np.array([1, 2, 1])}, None)])
    with raises("invalid_argument", "distortion"):
        generate(server, tmp_path / "set", [(None, None)], camera={"distortion": (0.1, 0, 0, 0)})
