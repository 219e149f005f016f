"""Each format, through the field's own readers and against geometry."""

import io
import os
import tarfile

import cv2
import numpy as np
import pytest
import trimesh
import webdataset
import yaml
from PIL import Image
from pycocotools import mask as coco_mask
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from lenscast import dataset
from oracle.set_readers import (
    assert_bop_reprojects,
    bop_images,
    coco_images,
    extent,
    pixels,
    rows_of,
)
from support import raises
from support.sets import CLASSES, HEIGHT, PARTS, WIDTH, corners_of, hashes, read_json, write_boxes

pytest_plugins = ["support.sets"]
pytestmark = [pytest.mark.once, pytest.mark.filterwarnings("ignore:__array__:DeprecationWarning")]

SPLITS = ("train", "val", "test")


def test_coco_is_consistent_and_scores_itself_perfectly(reference):
    image_ids, annotation_ids, splits_of, empty = [], [], {}, 0
    for split, image, found, masks in coco_images(reference):
        assert pixels(reference / "coco" / split / image["file_name"]).shape == (HEIGHT, WIDTH, 3)
        image_ids.append(image["id"])
        splits_of.setdefault(image["id"] // 2, set()).add(split)
        empty += not found
        for annotation, mask in zip(found, masks):
            annotation_ids.append(annotation["id"])
            assert annotation["bbox"] == np.add(extent(mask), (0, 0, 1, 1)).tolist()
            assert (annotation["area"], annotation["iscrowd"]) == (mask.sum(), 0)
        assert np.max(sum(masks)) <= 1
    assert sorted(image_ids) == list(range(16)) and empty
    assert sorted(annotation_ids) == list(range(1, len(annotation_ids) + 1))
    assert {len(splits) for splits in splits_of.values()} == {1}

    for split in SPLITS:
        truth = COCO(reference / f"coco/annotations/instances_{split}.json")
        assert {n: c["name"] for n, c in truth.cats.items()} == dict(enumerate(CLASSES, 1))
        keys = ("image_id", "category_id", "segmentation")
        results = [{"score": 1, **{key: one[key] for key in keys}} for one in truth.anns.values()]
        scoring = COCOeval(truth, truth.loadRes(results), "segm")
        scoring.evaluate(), scoring.accumulate(), scoring.summarize()
        assert scoring.stats[0] == pytest.approx(1)


def test_bop_models_keep_their_origin_axes_and_ids(reference):
    infos = read_json(reference / "bop/models/models_info.json")
    assert list(infos) == ["1", "2", "6"]
    for number, name in zip(infos, CLASSES):
        corners = 1000 * corners_of(PARTS[f"{name}.obj"])
        mesh = trimesh.load(reference / f"bop/models/obj_{int(number):06d}.ply", process=False)
        assert mesh.bounds == pytest.approx(np.array([corners.min(0), corners.max(0)]), abs=1e-3)
        assert infos[number]["min_x"] == pytest.approx(corners[:, 0].min(), abs=1e-3)
        diameter = np.linalg.norm(corners - corners[:, None], axis=-1).max()
        assert infos[number]["diameter"] == pytest.approx(diameter, abs=1e-3)
        even = trimesh.load(reference / f"bop/models_eval/obj_{int(number):06d}.ply", process=False)
        assert even.bounds == pytest.approx(mesh.bounds) and len(even.vertices) > 5000
    assert read_json(reference / "bop/models_eval/models_info.json") == infos


def test_bop_models_and_poses_reproject_onto_its_depth_and_masks(reference):
    seen = assert_bop_reprojects(reference)
    assert any(cut for _, cut in seen)
    assert any(info["visib_fract"] < 0.7 and not cut for info, cut in seen)


def test_bop_world_poses_put_an_object_in_one_place_from_both_views(reference):
    places = {}
    for _, _, camera, poses, _ in bop_images(reference):
        for pose in poses:
            offset = np.subtract(pose["cam_t_m2c"], camera["cam_t_w2c"])
            key = (camera["arrangement"], pose["track_id"])
            places.setdefault(key, []).append(offset @ np.reshape(camera["cam_R_w2c"], (3, 3)))
    pairs = np.array([pair for pair in places.values() if len(pair) == 2])
    assert len(pairs) > 10 and pairs[:, 0] == pytest.approx(pairs[:, 1], abs=1e-3)


def test_bops_coco_file_and_targets_follow_its_other_files(reference):
    targets = {}
    for scene, number, _, poses, infos in bop_images(reference):
        coco = COCO(scene / "scene_gt_coco.json")
        assert (scene / coco.imgs[number]["file_name"]).is_file()
        places = [place for place, info in enumerate(infos) if info["px_count_visib"]]
        assert len(places) == len(coco.imgToAnns[number])
        for place, annotation in zip(places, coco.imgToAnns[number]):
            name, obj_id = f"{number:06d}_{place:06d}.png", poses[place]["obj_id"]
            assert np.array_equal(
                coco.annToMask(annotation) * 255, pixels(scene / "mask_visib" / name)
            )
            amodal = np.add(extent(pixels(scene / "mask" / name)), (0, 0, 1, 1))
            assert (annotation["bbox"], annotation["category_id"]) == (amodal.tolist(), obj_id)
            assert annotation["ignore"] == (infos[place]["visib_fract"] < 0.1)
            if scene.parent.name == "test" and not annotation["ignore"]:
                targets[0, number, obj_id] = targets.get((0, number, obj_id), 0) + 1
    listed = read_json(reference / "bop/test_targets_bop19.json")
    assert targets == {(t["scene_id"], t["im_id"], t["obj_id"]): t["inst_count"] for t in listed}
    assert targets and read_json(reference / "bop/camera.json")["width"] == WIDTH
    tested = sorted(int(file.stem) for file in reference.glob("bop/test/000000/rgb/*"))
    listed = read_json(reference / "bop/test_targets_bop24.json")
    assert listed == [{"scene_id": 0, "im_id": number} for number in tested]


@pytest.mark.parametrize(
    ("count", "split", "train", "val"),
    [
        (1, "8,1,1", "images/train", None),
        (4, "1,0,1", "images/train", "images/test"),
        (1, "0,1,0", None, "images/val"),
    ],
)
def test_yolo_never_validates_on_its_training_images(make, tmp_path, count, split, train, val):
    make(tmp_path, count, split=split, format="yolo")
    data = yaml.safe_load((tmp_path / "yolo/data.yaml").read_text())
    assert (data["train"], data["val"]) == (train, val)


def test_yolo_boxes_and_polygons_are_cocos(reference):
    for split, image, found, masks in coco_images(reference):
        name = f"labels/{split}/{image['id']:06d}.txt"
        boxes, rings = (rows_of(reference / kind / name) for kind in ("yolo", "yolo-seg"))
        assert len(boxes) == len(rings) == len(found)
        for box, ring, annotation, mask in zip(boxes, rings, found, masks):
            assert box[0] == ring[0] == annotation["category_id"] - 1
            x, y, w, h = np.multiply(box[1:], (WIDTH, HEIGHT) * 2)
            assert [x - w / 2, y - h / 2, w, h] == pytest.approx(annotation["bbox"], abs=1e-3)
            corners = np.reshape(ring[1:], (-1, 2)) * (WIDTH, HEIGHT)
            (drawn,) = coco_mask.frPyObjects([corners.ravel().tolist()], HEIGHT, WIDTH)
            assert np.array_equal(coco_mask.decode(drawn), mask)
    for kind in ("yolo", "yolo-seg"):
        assert yaml.safe_load((reference / kind / "data.yaml").read_text()) == {
            **{split: f"images/{split}" for split in SPLITS},
            "nc": 3,
            "names": dict(enumerate(CLASSES)),
        }


def test_webdataset_holds_cocos_images_and_bops_depth(reference):
    expected = {image["id"]: rest for _, image, *rest in coco_images(reference)}
    for split in SPLITS:
        tar = str(reference / f"webdataset/{split}-000000.tar")
        for sample in webdataset.WebDataset(tar, shardshuffle=False).decode("rgb8"):
            key, described = sample["__key__"], sample["json"]
            found, masks = expected.pop(int(key))
            assert np.array_equal(sample["png"], Image.open(reference / f"coco/{split}/{key}.png"))
            depth = reference / f"bop/{split}/000000/depth/{key}.png"
            assert sample["depth.png16"] == depth.read_bytes()
            assert [o["class"] + 1 for o in described["objects"]] == [
                a["category_id"] for a in found
            ]
            for entry, mask in zip(described["objects"], masks):
                assert np.array_equal(coco_mask.decode(entry["rle"]), mask)
        with tarfile.open(tar) as archive:
            assert {(m.mtime, m.uid, m.uname) for m in archive} == {(0, 0, "")}
    assert not expected and not list(reference.glob("records/**/*.tar"))


def test_an_image_is_stored_once_or_copied_where_links_fail(reference, make, tmp_path, monkeypatch):
    assert (reference / "coco/train/000000.png").stat().st_nlink == 4

    def refuse(*_):
        raise PermissionError

    monkeypatch.setattr(os, "link", refuse)
    assert hashes(make(tmp_path)) == hashes(reference)
    assert (tmp_path / "coco/train/000000.png").stat().st_nlink == 1


def test_min_visible_drops_labels_but_no_bop_entry(reference, make, tmp_path):
    make(tmp_path, format="coco,bop,yolo", min_visible=0.8)
    assert hashes(tmp_path / "bop") == hashes(reference / "bop")
    kept, dropped = {image["id"]: masks for _, image, _, masks in coco_images(tmp_path)}, 0
    for scene, number, _, _, infos in bop_images(tmp_path):
        wholes = (pixels(file) for file in sorted(scene.glob(f"mask/{number:06d}_*")))
        areas = [(i["px_count_visib"], np.count_nonzero(w)) for i, w in zip(infos, wholes)]
        enough = [seen for seen, whole in areas if seen / whole >= 0.8]
        assert [mask.sum() for mask in kept[number]] == enough
        labels = tmp_path / f"yolo/labels/{scene.parent.name}/{number:06d}.txt"
        assert len(rows_of(labels)) == len(enough)
        dropped += len(areas) - len(enough)
    assert dropped


def test_awkward_class_names_stay_text(make, tmp_path):
    names = sorted(["007", "no", "1e3", "a: #b", "<script>&\"'", "süß 杯", "download: x"])
    (tmp_path / "models").mkdir()
    for name in names:
        write_boxes(tmp_path / "models" / f"{name}.OBJ", PARTS["ledge.obj"])
    options = {"format": "coco,yolo,webdataset", "image_format": "jpg", "split": "100,0,0"}
    out = make(tmp_path / "set", 2, models=tmp_path / "models", **options)
    data = yaml.safe_load((out / "yolo/data.yaml").read_text())
    assert list(data["names"].values()) == names
    assert Image.open(out / "yolo" / data["train"] / "000000.jpg").format == "JPEG"
    coco = COCO(out / "coco/annotations/instances_train.json")
    assert [category["name"] for category in coco.cats.values()] == names
    page = (out / "report.html").read_text("utf-8")
    assert "<script" not in page and "&lt;script&gt;&amp;&quot;" in page and "süß 杯" in page


LENS = {"width": WIDTH, "height": HEIGHT, "K": [[45, 0, 32.5], [0, 46, 24.5], [0, 0, 1]]}


@pytest.mark.parametrize(
    ("changes", "cause", "key", "value"),
    [
        ({"distortion": [-0.05, 0, 0, 0]}, "distortion", "distortion", [-0.05, 0, 0, 0]),
        ({"lens": "fisheye"}, "lens", "lens", "fisheye"),
    ],
)
def test_a_lens_is_exported_or_refused(make, tmp_path, changes, cause, key, value):
    with raises("invalid_argument", cause):
        make(tmp_path / "set", 1, calibration={**LENS, **changes}, format="coco,bop")
    assert not (tmp_path / "set").exists()
    make(tmp_path / "set", 1, calibration={**LENS, **changes}, format="coco")
    ((_, image, found, _),) = coco_images(tmp_path / "set")
    assert found and (image["K"], image[key]) == (LENS["K"], value)


def test_an_instances_scale_is_exported_or_refused(make, tmp_path):
    changes = {"objects": {"scale": 1.5}}
    with raises("invalid_argument", "scale"):
        make(tmp_path, 1, changes, format="bop")
    ((_, _, found, _),) = coco_images(make(tmp_path, 1, changes, format="coco"))
    assert {annotation["scale"] for annotation in found} == {1.5}


def test_noisy_depth_counts_only_valid_pixels(make, tmp_path):
    make(tmp_path, 2, {"noise": {"edge_dropout": 1}}, format="bop")
    lost = 0
    for scene, number, _, _, infos in bop_images(tmp_path):
        valid = pixels(scene / f"depth/{number:06d}.png") > 0
        for place, info in enumerate(infos):
            whole = pixels(scene / f"mask/{number:06d}_{place:06d}.png") > 0
            assert info["px_count_valid"] == np.count_nonzero(whole & valid)
            lost += np.count_nonzero(whole & ~valid)
    assert lost


def test_a_clips_flow_leads_each_track_to_its_next_pose(make, tmp_path):
    changes = {"clip": {"speed": 0.2}, "views": 3, "placement": {"mode": "flying"}}
    make(tmp_path, 3, changes)
    (scene, _, camera, poses, _), (_, _, next_camera, next_poses, _), _ = bop_images(tmp_path)
    _, image, found, _ = next(coco_images(tmp_path))
    flow = cv2.readOpticalFlow(str(tmp_path / "coco" / image["flow_file"]))
    depth = pixels(scene / "depth/000000.png") * camera["depth_scale"]
    K, next_K = (np.reshape(one["cam_K"], (3, 3)) for one in (camera, next_camera))
    later, moves = {pose["track_id"]: pose for pose in next_poses}, []
    for place, pose in enumerate(poses):
        rows, columns = np.nonzero(pixels(scene / f"mask_visib/000000_{place:06d}.png"))
        if after := later.get(pose["track_id"]):
            start = np.stack([columns, rows, np.ones_like(rows)], axis=-1)
            points = start @ np.linalg.inv(K).T * depth[rows, columns, None]
            local = (points - pose["cam_t_m2c"]) @ np.reshape(pose["cam_R_m2c"], (3, 3))
            end = (local @ np.reshape(after["cam_R_m2c"], (3, 3)).T + after["cam_t_m2c"]) @ next_K.T
            moves.extend(move := end[:, :2] / end[:, 2:] - start[:, :2])
            assert flow[rows, columns] == pytest.approx(move, abs=0.02)
    assert np.abs(moves).max() > 0.5

    tracks = (tmp_path / "yolo/tracks/train/000000.txt").read_text().split()
    assert list(map(int, tracks)) == [annotation["track_id"] for annotation in found]
    assert len({file.read_bytes() for file in tmp_path.glob("*/**/000000.flo")}) == 1
    with tarfile.open(tmp_path / "webdataset/train-000000.tar") as archive:
        assert np.array_equal(
            np.load(io.BytesIO(archive.extractfile("000000.flow.npy").read())), flow
        )
    assert not list(dataset.check(tmp_path))
